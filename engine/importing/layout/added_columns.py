"""What a sheet says outside its columns, made into columns at its right: notes on cells, and the headings of groups."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from engine.core.columns import Objects, known, repeated
from engine.importing.cell_parsers.dates import is_count_of_days, looks_like_a_date
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.cell_parsers.known_words import mentions
from engine.importing.layout.cumulative_reports import OF_THE_WOMAN
from engine.importing.layout.header_rows import Header
from engine.importing.readers.cells import Cell, Sheet, cell_text

NOTES, NAME = "Notes on cells", "Name"
MOST_WORDS_IN_A_LABEL = 4
_BEFORE_A_COLON = re.compile(r"(?:[^\W\d_]+\.? )*[^\W\d_]+\.?\s?:")
MOST_PARTS_OF_AN_ID = 4
_ID, _WORD = r"(?P<id>(?:[A-Z]{1,3} )?[\w/-]*\d[\w/-]*(?: \d+)*)", r"[^\W\d_](?:[^\W\d_]|['’.-])*"
_ID_THEN_NAME = re.compile(rf"{_ID}[ ,;|–-]+\(?(?P<name>(?=\D{{3}}){_WORD}(?:,? {_WORD})*)\)?")
_NAME_THEN_ID = re.compile(rf"(?P<name>{_WORD}(?:,? {_WORD})+?)[ ,;|–-]+[(\[#]?{_ID}[)\]]?")
_NAME_AMONG_MORE = re.compile(r"[^\W\d_]{2},? [^\W\d_]{2}")


def _with_columns(sheet: Sheet, header: Header, added: Mapping[str, Objects]) -> tuple[Sheet, Header]:
    right = np.column_stack(list(added.values()))
    right[header.rows[-1]] = list(added)
    return replace(sheet, cells=np.hstack([sheet.cells, right])), replace(header, labels=[*header.labels, *added])


def with_notes_in_a_column(sheet: Sheet, header: Header) -> tuple[Sheet, Header]:
    """A note on any cell of a row is a comment on that row."""
    notes = defaultdict(list)
    for (row, _), text in sorted(sheet.notes.items()) if header.rows else ():
        if header.rows[-1] < row < len(sheet.cells) and known(sheet.cells[row]).any():
            notes[row].append(text)
    if not notes:
        return sheet, header
    column = repeated("", len(sheet.cells))
    column[list(notes)] = ["; ".join(texts) for texts in notes.values()]
    return _with_columns(sheet, header, {NOTES: column})


def _role(label: str, vocabulary: Vocabulary) -> str:
    meaning = vocabulary.meaning(label)
    return meaning.role if meaning else ""


def _labelled_parts(text: str, vocabulary: Vocabulary) -> Iterator[tuple[str, str]]:
    """Split "Name: Ada Ash Date of birth: 1957-04-18". A later label is its last word, unless more make a known one."""
    starts = []
    for found in _BEFORE_A_COLON.finditer(text):
        words = found[0][:-1].split()
        endings = (" ".join(words[-count:]) for count in range(MOST_WORDS_IN_A_LABEL, 0, -1))
        label = next((each for each in endings if _role(each, vocabulary)), words[-1])
        label = " ".join(words) if not found.start() else label
        starts.append((text.rindex(label, 0, found.end()), found.end(), label))
    for (_, end, label), following in zip(starts, [*(start for start, _, _ in starts[1:]), len(text)], strict=False):
        yield label, text[end:following].strip(" ,;|")


def _id_apart_from_name(text: str) -> tuple[str, str]:
    """Split "W0 Ann Ash" or "ASH, Ann (W0)". With yet more in the text, no part is known to be her ID."""
    if not (found := _ID_THEN_NAME.fullmatch(text) or _NAME_THEN_ID.fullmatch(text)):
        return "" if len(text.split()) > MOST_PARTS_OF_AN_ID or _NAME_AMONG_MORE.search(text) else text, ""
    return found["id"], found["name"]


def _with_her_name_apart(said: dict[str, Cell], vocabulary: Vocabulary) -> dict[str, Cell]:
    roles = {_role(label, vocabulary): label for label in said}
    label = roles.get("patient_id", "")
    if not isinstance(text := said.get(label), str) or not any(map(str.isdigit, text)):
        return said
    her, name = _id_apart_from_name(text)
    return ({NAME: name} if roles.keys().isdisjoint(("name", "family_name")) else {}) | said | {label: her}


def _said_in(line: Objects, vocabulary: Vocabulary) -> dict[str, Cell]:
    """Read a heading as labels and values. A value stands after a colon, or in the next cell."""
    said: dict[str, Cell] = {}
    label = ""
    for cell in line[known(line)]:
        text = " ".join(cell.split()) if isinstance(cell, str) else ""
        if parts := dict(_labelled_parts(text, vocabulary)):
            said |= parts
            label = next((name for name, value in parts.items() if not value), "")
        elif label:
            said[label], label = cell, ""
        elif _role(text, vocabulary) in OF_THE_WOMAN:
            label = text
    return {name: value for name, value in _with_her_name_apart(said, vocabulary).items() if value != ""}


def _without_names_as_ids(headings: dict[int, dict[str, Cell]], vocabulary: Vocabulary) -> None:
    """Where headings give an ID and a name together, one with no digit has only her name."""
    labels = {label for said in headings.values() for label in said if _role(label, vocabulary) == "patient_id"}
    for label in labels:
        stating = [(said, cell_text(said[label])) for said in headings.values() if label in said]
        if any(NAME in said and any(map(str.isdigit, text)) for said, text in stating):
            for said, text in stating:
                if NAME not in said and not any(map(str.isdigit, text)):
                    said[label], said[NAME] = "", text


def masked(line: Objects) -> list[str]:
    """Give what stays the same when a line is printed on each page."""
    return [re.sub(r"\d+", "9", cell_text(cell)) for cell in line]


def _labels_of_groups(headings: Mapping[int, Mapping[str, Cell]], top: int, vocabulary: Vocabulary) -> list[str]:
    """List the labels that say who she is, or that head several groups, if one of them could be her ID."""
    counts = Counter(label for said in headings.values() for label in said)
    below = {label for row, said in headings.items() if row >= top for label in said}
    recurring = [label for label in counts if counts[label] > 1 and label in below]
    roles = {label: _role(label, vocabulary) for label in counts}
    has_id = bool(recurring) or not {"patient_id", "national_id"}.isdisjoint(roles.values())
    weighty = [label for label in counts if mentions(label, "sex_headers", "death_words", "gene_words")]
    return [label for label in counts if has_id and (label in (*recurring, *weighty) or roles[label] in OF_THE_WOMAN)]


def with_headings_in_columns(sheet: Sheet, header: Header, vocabulary: Vocabulary) -> tuple[Sheet, Header]:
    """In a report that is grouped by woman, give each row what its heading says.

    Any line that is not understood ends the group, since it may name the next woman. The rows after it have no ID.
    """
    roles: Sequence[str] = [_role(label, vocabulary) for label in header.labels]
    times = [column for column, role in enumerate(roles) if role in ("sample_date", "age")]
    if not times or "patient_id" in roles or "national_id" in roles:
        return sheet, header
    cells, top = sheet.cells.copy(), header.rows[-1] + 1
    furniture = [masked(line) for line in cells[:top]]
    rows = [row for row in np.flatnonzero(known(cells).any(axis=1)).tolist() if row not in header.rows]
    when = {row: cells[row, times[0]] for row in rows}
    timed = {row for row in rows if row >= top and (is_count_of_days(when[row]) or looks_like_a_date(when[row]))}
    is_header = {row for row in rows if (cells[row] == cells[top - 1]).all()}
    headings = {row: _said_in(cells[row], vocabulary) for row in rows if row not in timed and row not in is_header}
    _without_names_as_ids(headings, vocabulary)
    if not (labels := _labels_of_groups(headings, top, vocabulary)):
        return sheet, header

    added = {label: repeated("", len(cells)) for label in labels}
    hers: dict[str, Cell] = {}
    follows_results = False
    for row in rows:
        said = {label: value for label, value in headings.get(row, {}).items() if label in added}
        is_alone = np.count_nonzero(known(cells[row])) == 1
        if said and not said.items() <= hers.items():
            hers = said if follows_results or said.keys() & hers.keys() else hers | said
            follows_results = False
        if said or row in is_header:
            cells[row] = ""
        elif row < top or (row not in timed and masked(cells[row]) in furniture):
            continue
        elif not is_alone and (row in timed or when[row] == ""):
            follows_results = True
            for label, value in hers.items():
                added[label][row] = value
        else:
            hers = {}
    return _with_columns(replace(sheet, cells=cells), header, added)

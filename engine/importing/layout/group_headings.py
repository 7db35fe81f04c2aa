"""Read the heading of a woman's group of rows as labels and values."""

import re
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from engine.core.columns import Objects, known
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.layout.cumulative_reports import OF_THE_WOMAN
from engine.importing.readers.cells import Cell, cell_text, column_letters

NAME = "Name"
REST_OF_A_HEADING = "Heading in column"
MOST_WORDS_IN_A_LABEL = 4
_BEFORE_A_COLON = re.compile(r"(?:[^\W\d_]+\.? )*[^\W\d_]+\.?\s?:")
MOST_PARTS_OF_AN_ID = 4
_ID, _WORD = r"(?P<id>(?:[A-Z]{1,3} )?[\w/-]*\d[\w/-]*(?: \d+)*)", r"[^\W\d_](?:[^\W\d_]|['’.-])*"
_ID_THEN_NAME = re.compile(rf"{_ID}[ ,;|–-]+\(?(?P<name>(?=\D{{3}}){_WORD}(?:,? {_WORD})*)\)?")
_NAME_THEN_ID = re.compile(rf"(?P<name>{_WORD}(?:,? {_WORD})+?)[ ,;|–-]+[(\[#]?{_ID}[)\]]?")
_NAME_AMONG_MORE = re.compile(r"[^\W\d_]{2},? [^\W\d_]{2}")


def role_of(label: str, vocabulary: Vocabulary) -> str:
    meaning = vocabulary.meaning(label)
    return meaning.role if meaning else ""


def _labelled_parts(text: str, vocabulary: Vocabulary) -> Iterator[tuple[str, str]]:
    """Split "Name: Ada Ash Date of birth: 1957-04-18". A later label is its last word, unless more make a known one."""
    starts = []
    for found in _BEFORE_A_COLON.finditer(text):
        words = found[0][:-1].split()
        endings = (" ".join(words[-count:]) for count in range(MOST_WORDS_IN_A_LABEL, 0, -1))
        label = next((each for each in endings if role_of(each, vocabulary)), words[-1])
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
    roles = {role_of(label, vocabulary): label for label in said}
    label = roles.get("patient_id", "")
    if not isinstance(text := said.get(label), str) or not any(map(str.isdigit, text)):
        return said
    her, name = _id_apart_from_name(text)
    return ({NAME: name} if roles.keys().isdisjoint(("name", "family_name")) else {}) | said | {label: her}


def said_in(line: Objects, vocabulary: Vocabulary) -> dict[str, Cell]:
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
        elif role_of(text, vocabulary) in OF_THE_WOMAN:
            label = text
    return {name: value for name, value in _with_her_name_apart(said, vocabulary).items() if value != ""}


def without_names_as_ids(headings: dict[int, dict[str, Cell]], vocabulary: Vocabulary) -> None:
    """Where headings give an ID and a name together, one with no digit has only her name."""
    labels = {label for said in headings.values() for label in said if role_of(label, vocabulary) == "patient_id"}
    for label in labels:
        stating = [(said, cell_text(said[label])) for said in headings.values() if label in said]
        if any(NAME in said and any(map(str.isdigit, text)) for said, text in stating):
            for said, text in stating:
                if NAME not in said and not any(map(str.isdigit, text)):
                    said[label], said[NAME] = "", text


def rest_of(line: Objects, said: Mapping[str, Cell], labels: Collection[str]) -> dict[str, Cell]:
    """Give what each cell says besides the `labels` and the values that were taken, under a name for its column."""
    taken = sorted({*labels, *map(cell_text, said.values())}, key=len, reverse=True)
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, taken))})(?!\w)")
    rests: dict[str, Cell] = {}
    for column in np.flatnonzero(known(line)).tolist():
        rest = pattern.sub(" ", " ".join(cell_text(line[column]).split()))
        if re.search(r"[^\s:,;|()\[\]#–-]", rest):
            rests[f"{REST_OF_A_HEADING} {column_letters(column)}"] = " ".join(rest.split()).strip(" :,;|")
    return rests

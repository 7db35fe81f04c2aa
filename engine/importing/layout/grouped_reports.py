"""A report that is grouped by woman, rewritten so that each row has what her heading says."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, pairwise

import numpy as np

from engine.core.columns import Objects, known, repeated
from engine.importing.cell_parsers.dates import is_count_of_days, looks_like_a_date
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.cell_parsers.known_words import mentions
from engine.importing.cell_parsers.numbers import read_result, says_no_result
from engine.importing.layout.added_columns import with_columns
from engine.importing.layout.captions import is_plain_title
from engine.importing.layout.cumulative_reports import OF_THE_WOMAN
from engine.importing.layout.group_headings import rest_of, role_of, said_in, without_names_as_ids
from engine.importing.layout.group_runs import Line, Row, rows_in_doubt
from engine.importing.layout.header_rows import Header
from engine.importing.readers.cells import Cell, Sheet, cell_text

IDS = frozenset({"patient_id", "national_id"})
_PAGE_NUMBER = re.compile(r"\b(page|seite|p[aá]gina):? ?(\d+)(?: ?(?:of|von|de|di|van|sur|/) ?\d+)?", re.I)
_TIME = re.compile(r"\b\d\d?:\d\d(?::\d\d)?\b")
_DATE = re.compile(r"\b(?:\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-]\d{2,4}|\d\d?[ -][^\W\d_]{3,9}[ -]\d{4})\b")


@dataclass
class _Group:
    said: dict[str, Cell] = field(default_factory=dict)
    rests: list[dict[str, Cell]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # of its heading
    rows: list[int] = field(default_factory=list)


def _on_every_page(line: Objects) -> str:
    """Give a line less its page number and time. Any other number stays, since it may be an ID."""
    return _TIME.sub("", _PAGE_NUMBER.sub(r"\1", " ".join(map(cell_text, line[known(line)]))))


def _is_a_page_break(text: str) -> bool:
    """Tell a line such as "Printed 2027-01-03, page 1 of 2", which has no room for another woman."""
    words = _DATE.sub(" ", text)
    return not re.search(r"\d", words) and mentions(words, "furniture_words") and is_plain_title(words)


def _beside_a_missing_page(cells: Objects, rows: Collection[int]) -> set[int]:
    """Find the page numbers on each side of a gap. Both count, since they may head their pages or end them."""
    found = ((row, _PAGE_NUMBER.search(" ".join(map(cell_text, cells[row])))) for row in sorted(rows))
    pages = [(row, int(page[2])) for row, page in found if page]
    return {row for (one, earlier), (other, later) in pairwise(pages) if later > earlier + 1 for row in (one, other)}


def _labels_of_groups(headings: Mapping[int, Mapping[str, Cell]], top: int, vocabulary: Vocabulary) -> list[str]:
    """List the labels that say who she is, or that head several groups, if one of them could be her ID."""
    counts = Counter(label for said in headings.values() for label in said)
    below = {label for row, said in headings.items() if row >= top for label in said}
    recurring = [label for label in counts if counts[label] > 1 and label in below]
    roles = {label: role_of(label, vocabulary) for label in counts}
    has_id = bool(recurring) or not IDS.isdisjoint(roles.values())
    weighty = [label for label in counts if mentions(label, "sex_headers", "death_words", "gene_words")]
    return [label for label in counts if has_id and (label in (*recurring, *weighty) or roles[label] in OF_THE_WOMAN)]


def _is_a_result(cell: Cell) -> bool:
    return cell != "" and (bool(np.isfinite(read_result(cell, ".").value)) or says_no_result(cell_text(cell)))


def _shape(cell: Cell) -> str:
    return re.sub(r"\d", "9", cell_text(cell))


def _rows_of_the_table(
    cells: Objects, rows: Sequence[int], timed: set[int], header: Header, vocabulary: Vocabulary
) -> set[int]:
    """Find the rows that cannot be a heading: they have a result, or their cells look like those beside one."""
    meanings = {column: each for column, each in enumerate(map(vocabulary.meaning, header.labels)) if each}
    results = [column for column, each in meanings.items() if each.is_marker or each.role == "result"]
    tests = [column for column, each in meanings.items() if each.role in ("test", "test_code")]
    has_a_result = {row for row in rows if any(map(_is_a_result, cells[row, results]))}
    named = {row for row in rows if known(cells[row, tests]).any()}
    sure = (timed & has_a_result) | (named & (timed | has_a_result)) if results else timed
    beside = [column for column in range(cells.shape[1]) if column not in results]
    usual = {column: {"", *(_shape(cells[row, column]) for row in sure)} for column in beside}
    return sure | {
        row
        for row in {*timed, *has_a_result} - sure
        if all(_shape(cells[row, column]) in usual[column] for column in beside)
    }


def _opening_labels(headings: Mapping[int, Mapping[str, Cell]], labels: list[str], vocabulary: Vocabulary) -> set[str]:
    """Give those that may start a heading. Under a result, a line such as "Comment: …" is about that result."""
    roles = {label: role_of(label, vocabulary) for label in labels}
    hers = {label for label in labels if roles[label] in OF_THE_WOMAN}
    first = next(said.keys() & labels for said in headings.values() if said.keys() & labels)
    return hers | first if IDS.isdisjoint(roles.values()) or first.isdisjoint(hers) else hers


def _without_rows_in_doubt(
    cells: Objects, groups: list[_Group], naming: set[int], lines: Mapping[int, Line], roles: list[str], time: int
) -> None:
    """Take out of each group the rows that may be the next woman's. `naming` has the lines that give an ID."""
    tests = [column for column, role in enumerate(roles) if role in ("test", "test_code", "specimen_type")]
    samples = cells[:, roles.index("sample_id")] if "sample_id" in roles else repeated("", len(cells))
    runs = []
    for group in groups:
        starts = [line for line in group.lines if line in naming]
        for mentions_so_far, own in groupby(group.rows, partial(bisect, starts)):
            if mentions_so_far:
                runs.append([Row(row, cells[row, time], tuple(cells[row, tests]), samples[row]) for row in own])
    doubted = rows_in_doubt(runs, lines, roles[time] == "age")
    for group in groups:
        group.rows = [row for row in group.rows if row not in doubted]


def _with_groups(
    sheet: Sheet, header: Header, groups: list[_Group], labels: list[str], ids: set[str]
) -> tuple[Sheet, Header]:
    cells = sheet.cells.copy()
    added = defaultdict(lambda: repeated("", len(cells)), {label: repeated("", len(cells)) for label in labels})
    # With results before the first heading and none after the last, each ID may stand under its rows.
    is_in_doubt = bool(groups[0].rows) and bool(groups[-1].lines) and not groups[-1].rows
    for group in groups:
        names_her = not (is_in_doubt or ids.isdisjoint(group.said))
        if names_her and not (group.rows or any(group.rests)) and group.lines[-1] > header.rows[-1]:
            group.rows = group.lines[-1:]  # she has no results, and her heading may say why
        if group.rows or not (names_her or any(group.rests)):  # or else its words would be lost
            cells[group.lines] = ""
        said = {} if is_in_doubt else dict(group.said)
        for name in dict.fromkeys(name for rest in group.rests for name in rest) if group.rows else ():
            said[name] = "; ".join(dict.fromkeys(cell_text(rest[name]) for rest in group.rests if name in rest))
        for label, value in said.items():
            added[label][group.rows] = value
    return with_columns(replace(sheet, cells=cells, is_grouped=True), header, added)


def with_headings_in_columns(sheet: Sheet, header: Header, vocabulary: Vocabulary) -> tuple[Sheet, Header]:
    """In a report that is grouped by woman, give each row all that its heading says.

    Any line that is not understood ends the group, since it may name the next woman, and so does any sign that
    her heading is missing. The rows after that have no ID.
    """
    roles = [role_of(label, vocabulary) for label in header.labels]
    times = [column for column, role in enumerate(roles) if role in ("sample_date", "age")]
    if not times or not IDS.isdisjoint(roles):
        return sheet, header
    cells, top = sheet.cells.copy(), header.rows[-1] + 1
    rows = [row for row in np.flatnonzero(known(cells).any(axis=1)).tolist() if row not in header.rows]
    repeats = {row for row in rows if (cells[row] == cells[top - 1]).all()}
    cells[list(repeats)] = ""
    when = {row: cells[row, times[0]] for row in rows if row not in repeats}
    timed = {row for row, cell in when.items() if row >= top and (is_count_of_days(cell) or looks_like_a_date(cell))}
    of_the_table = _rows_of_the_table(cells, [row for row in when if row >= top], timed, header, vocabulary)
    breaks = {row for row in when.keys() - of_the_table if _is_a_page_break(_on_every_page(cells[row]))}
    headings = {row: said_in(cells[row], vocabulary) for row in when if row not in of_the_table and row not in breaks}
    for row in timed & headings.keys():  # her date of birth may happen to stand under the sample's date
        if IDS.isdisjoint(role_of(label, vocabulary) for label in headings[row]):
            del headings[row]
    without_names_as_ids(headings, vocabulary)
    if not (labels := _labels_of_groups(headings, top, vocabulary)):
        return sheet, header

    opening = _opening_labels(headings, labels, vocabulary)
    banners = {_on_every_page(cells[row]) for row in when if row < top}
    groups = [_Group()]
    gaps = _beside_a_missing_page(cells, when.keys() - of_the_table)
    for row in when:
        if row in gaps and (groups[-1].rows or row in breaks):  # the missing page may have named the next woman
            groups.append(_Group())
        if row in breaks:
            continue
        hers, said = groups[-1], {label: value for label, value in headings.get(row, {}).items() if label in labels}
        is_again = said.items() <= hers.said.items()
        is_in_a_heading = bool(hers.lines) and not hers.rows
        if said and (is_again or is_in_a_heading or said.keys() & opening):
            if not is_again and (hers.rows or said.keys() & hers.said.keys()):
                groups.append(hers := _Group())
            hers.said |= said
            hers.lines.append(row)
            hers.rests.append(rest_of(cells[row], said, labels))
        elif row >= top and (row in timed or _on_every_page(cells[row]) not in banners):
            is_a_row = np.count_nonzero(known(cells[row])) > 1 and (row in timed or when[row] == "")
            hers.rows += [row] if is_a_row else []
            if not is_a_row or row not in of_the_table:
                groups.append(_Group())
    ids = {label for label in labels if role_of(label, vocabulary) in IDS}
    lines = dict.fromkeys(when, Line.OTHER) | dict.fromkeys(repeats, Line.HEADER)
    for row in when.keys() - of_the_table - {line for group in groups for line in group.lines}:
        text = _on_every_page(cells[row])
        if text in banners or (row in breaks and not mentions(text, "closing_words")):
            lines[row] = Line.PAGE
    naming = {row for row, said in headings.items() if not (ids or set(labels)).isdisjoint(said)}
    _without_rows_in_doubt(cells, groups, naming, lines, roles, times[0])
    return _with_groups(replace(sheet, cells=cells), header, groups, labels, ids)

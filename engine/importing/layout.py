"""From sheets to one table: headers found, page furniture set aside, and sheets of one shape stacked."""

import datetime as dt
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from engine.columns import Ints, Mask, Objects, known, map_distinct, repeated
from engine.errors import RefusalError
from engine.formatting import listed, quoted, spelling_key
from engine.importing.cells import Cell, Fault, Sheet, Source, cell_text, column_letters
from engine.importing.dates import Calendar, read_date
from engine.importing.header_rows import ROWS_SEARCHED, Header, find_header
from engine.importing.headers import STATED, Meaning, Vocabulary
from engine.importing.options import QuestionError, RowKey

DETAIL_ROLES = {"risk_group", "outcome", "diagnosis_date", "diagnosis_age", "date_of_birth", "menopause"}
SHAPE_ROLES = {"sample_date", "age", "test", "test_code"}


@dataclass(frozen=True)
class Table:
    name: str
    digest: str
    labels: list[str]
    cells: Objects  # the rows under the header that are not blank
    sheets: Objects
    rows: Ints  # numbered as Excel shows them
    has_visits: Mask  # false in a sheet that only gives details of women
    letters: dict[str, list[str]]  # for each sheet, where each column stands in it
    separator: str = ""
    from_1904: bool = False
    is_extract: bool = False  # rows picked out of a file, so that none has a neighbour to go by
    notices: list[str] = field(default_factory=list)
    synonyms: list[str] = field(default_factory=list)  # later sheets' own names for the columns

    def __len__(self) -> int:
        return len(self.rows)

    def with_notice(self, notice: str) -> "Table":
        return replace(self, notices=[*self.notices, notice])

    def key(self, index: int) -> RowKey:
        return self.sheets[index], int(self.rows[index])

    def address(self, index: int, column: int) -> str:
        sheet = self.sheets[index]
        letter = self.letters[sheet][column] if column >= 0 else ""
        place = f"{letter}{self.rows[index]}" if letter else f"Row {self.rows[index]}"
        return f"{sheet}!{place}" if len(self.letters) > 1 and sheet else place


@dataclass(frozen=True, eq=False)
class _Page:
    sheet: Sheet
    filled: Mask
    header: Header
    meanings: list[Meaning | None]

    @property
    def roles(self) -> set[str]:
        return {meaning.role for meaning in self.meanings if meaning}

    @property
    def has_results(self) -> bool:
        return "result" in self.roles or any(meaning and meaning.is_marker for meaning in self.meanings)

    @property
    def width(self) -> int:
        return int(self.filled.any(axis=0).sum())

    def resembles(self, read: "_Page") -> bool:
        """Whether it may carry on a sheet of results, with a column named otherwise or with no header."""
        if not self.header.rows:
            return self.width == read.width
        if not self.has_results:
            fields = {meaning.role for meaning in read.meanings if meaning and not meaning.is_marker}
            return self.width == read.width and self.roles == fields
        is_timed = bool(self.roles & SHAPE_ROLES) or any(
            meaning is None and any(map(_is_date, self.sheet.cells[:ROWS_SEARCHED, column]))
            for column, meaning in enumerate(self.meanings)
        )
        is_of_women = bool(self.roles & {"patient_id", "date_of_birth", "age"})
        return (is_timed and is_of_women) or (
            self.width == read.width and len(read.roles - self.roles) == 1 and None in self.meanings
        )

    @property
    def has_details(self) -> bool:
        return "patient_id" in self.roles and bool(self.roles & DETAIL_ROLES) and not self.has_results

    @property
    def is_only_details(self) -> bool:
        """An ID and a birth date beside unknown columns are more likely results that need mapping."""
        unknown = any(meaning is None and self.filled[:, column].any() for column, meaning in enumerate(self.meanings))
        return not self.roles & SHAPE_ROLES and not (
            unknown and self.roles & DETAIL_ROLES <= {"date_of_birth", "menopause"}
        )


def _is_date(cell: Cell) -> bool:
    written = read_date(cell, Calendar(dt.date.today().year, from_1904=False))
    return not isinstance(cell, int | float) and bool(written.dmy or written.mdy)


def _page(sheet: Sheet, vocabulary: Vocabulary) -> _Page:
    filled = known(sheet.cells)
    header = find_header(sheet.cells, np.flatnonzero(filled.any(axis=1)), vocabulary)
    return _Page(sheet, filled, header, [vocabulary.meaning(label) for label in header.labels])


def _candidates(source: Source, wanted: str) -> list[Sheet]:
    if wanted and source.sheets[0:1] and source.sheets[0].name:
        named = [sheet for sheet in source.sheets if sheet.name.strip().casefold() == wanted.strip().casefold()]
        if not named:
            names = listed([quoted(sheet.name) for sheet in source.sheets])
            raise RefusalError(f"{source.name} has no sheet {quoted(wanted)}.", f"It has {names}.")
        return named
    return [sheet for sheet in source.sheets if not sheet.hidden]


def find_table(source: Source, details: list[Source], vocabulary: Vocabulary, sheet: str = "") -> Table:
    """`details` are further files that give risk groups or outcomes by ID."""
    pages = [page for s in _candidates(source, sheet) if (page := _page(s, vocabulary)).filled.any()]
    if not pages:
        hidden = [quoted(s.name) for s in source.sheets if s.hidden and s.cells.size]
        advice = f"Choose the hidden sheet {listed(hidden, last_joint='or')} by name (--sheet)." if hidden else ""
        raise RefusalError(f"{source.name} is empty: it shows no cells.", advice or "Export the results again.")

    visits, of_women = _sorted_by_kind(pages)
    notices = _sheet_notices(source, {page.sheet.name for page in visits + of_women})
    notices += [] if visits else ["No column holds results, so this is read as a list of women."]
    of_women += [page for other in details for page in _detail_pages(other, vocabulary)]
    return _stack(source, visits, of_women, vocabulary, notices)


def _pages_of_results(pages: list[_Page]) -> list[_Page]:
    found = [page for page in pages if page.has_results and "patient_id" in page.roles]
    found = [page for page in found if page.roles & SHAPE_ROLES] or found
    if len({frozenset(page.roles & SHAPE_ROLES) for page in found}) > 1:
        names = [page.sheet.name for page in found]
        raise QuestionError(
            f"The sheets {listed(list(map(quoted, names)))} hold results in different layouts. Which is to be read?",
            "sheet",
            {name: name for name in names},
        )
    if found and (alike := [page.sheet.name for page in pages if page not in found and page.resembles(found[0])]):
        raise QuestionError(
            f"There seem to be more results in {listed(list(map(quoted, alike)))}, without the headers of "
            f"{quoted(found[0].sheet.name)}. Give every sheet the same headers, or read one at a time. Which?",
            "sheet",
            {name: name for name in (*(page.sheet.name for page in found), *alike)},
        )
    return found


def _sorted_by_kind(pages: list[_Page]) -> tuple[list[_Page], list[_Page]]:
    """Those of visits, and those that only give details of women. With no clear results, the likeliest is offered."""
    visits = _pages_of_results(pages)
    of_women = [page for page in pages if page.has_details and (visits or page.is_only_details)]
    if not visits and (others := [page for page in pages if page not in of_women]):
        likeliest = max(others, key=lambda page: (page.has_results, len(page.roles)))
        if likeliest.roles or not of_women:
            visits = [likeliest]
    return visits, of_women


def _sheet_notices(source: Source, read: set[str]) -> list[str]:
    unread = [quoted(s.name) + " (hidden)" * s.hidden for s in source.sheets if s.name not in read and s.cells.size]
    notices = [f"Sheets read: {listed([quoted(name) for name in sorted(read)])}."] if len(read) > 1 else []
    return [*notices, f"Sheets not read: {listed(unread)}."] if unread else notices


def _detail_pages(source: Source, vocabulary: Vocabulary) -> list[_Page]:
    sheets = [
        Sheet(f"{source.name} {sheet.name}".strip(), sheet.cells, False, sheet.merged, sheet.lengths)
        for sheet in _candidates(source, "")
    ]
    pages = [page for sheet in sheets if (page := _page(sheet, vocabulary)).has_details]
    if not pages:
        raise RefusalError(
            f"{source.name} is not a list of women.",
            "It needs a patient_id column beside risk_group, outcome or date_of_birth, and no results.",
        )
    return pages


def _body(page: _Page, notices: list[str]) -> Ints:
    """The rows under the header, less blank ones and the header's repeats."""
    cells, header = page.sheet.cells, page.header
    rows = np.flatnonzero(page.filled.any(axis=1))
    if not header.rows:
        return rows
    where = f" of {quoted(page.sheet.name)}" if page.sheet.name else ""
    if rows[0] < header.rows[0]:
        notices.append(f"The header{where} is on row {header.rows[0] + 1}; the rows above it are not read.")
    rows = rows[rows > header.rows[-1]]
    repeats = np.zeros(len(rows), dtype=bool)
    for row in header.rows:
        names = [spelling_key(cell_text(cell)) for cell in cells[row]]
        named = [column for column, name in enumerate(names) if name and page.meanings[column]]
        for column in named[:1]:
            alike = map_distinct(cells[rows, column], partial(_is_named, {names[index] for index in named}), bool)
            for position in np.flatnonzero(alike):
                found = [spelling_key(cell_text(cell)) for cell in cells[rows[position]]]
                if found == names:
                    repeats[position] = True
                elif len(set(found) & set(names) - {""}) > 1:
                    raise RefusalError(
                        f"Row {rows[position] + 1}{where} starts a second table with different columns.",
                        "Put each table on a sheet of its own.",
                    )
    if repeats.any():
        notices.append(f"The header{where} is repeated on {repeats.sum():,} of the rows, which are not counted.")
    return rows[~repeats]


def _is_named(names: set[str], cell: Cell) -> bool:
    return isinstance(cell, str) and not cell[:1].isdigit() and spelling_key(cell) in names


def _mended(page: _Page, body: Ints) -> Objects:
    """The body's cells, with merged cells copied down and overlong lines marked."""
    sheet, cells = page.sheet, page.sheet.cells[body]
    for (top, left), (bottom, _) in sheet.merged:
        meaning = page.meanings[left] if left < cells.shape[1] else None
        if meaning and not meaning.is_marker and meaning.role != "result" and top > max(page.header.rows, default=-1):
            covered = slice(*np.searchsorted(body, (top, bottom + 1)))
            cells[covered, left] = sheet.cells[top, left] if top < len(sheet.cells) else ""
    if sheet.lengths is not None and page.header.rows:
        width = int(sheet.lengths[page.header.rows].max())
        for position in np.flatnonzero(page.filled[body, width:].any(axis=1)):
            cells[position, width - 1] = Fault(
                " | ".join(filter(None, cells[position, width - 1 :])),
                "This row has more cells than the header, so they may have shifted. Look for a stray separator.",
                spoils_row=True,
            )
            cells[position, width:] = ""
    return cells


def _identities(page: _Page, cells: Objects, vocabulary: Vocabulary) -> dict[int, Hashable]:
    """For each column that is not empty, what it means and how many with a clearer name mean the same."""
    seen: Counter[Hashable] = Counter()
    columns: dict[int, Hashable] = {}
    for column in np.argsort([meaning.rank if meaning else STATED for meaning in page.meanings], kind="stable"):
        label, meaning = page.header.labels[column], page.meanings[column]
        if page.filled[page.header.rows, column].any() or known(cells[:, column]).any():
            kind = vocabulary.identity(meaning) if meaning and meaning.role else label.casefold()
            seen[kind] += 1
            columns[int(column)] = (kind, seen[kind])
    return columns


def _stack(
    source: Source, visits: list[_Page], of_women: list[_Page], vocabulary: Vocabulary, notices: list[str]
) -> Table:
    """Columns of different sheets line up by what they mean, whatever their order and spelling."""
    pages = visits + of_women
    labels: dict[Hashable, str] = {}
    blocks = []
    for page in pages:
        body = _body(page, notices)
        cells = _mended(page, body)
        columns = _identities(page, cells, vocabulary)
        for column, identity in sorted(columns.items()):
            label = page.header.labels[column]
            taken = label in labels.values()
            labels.setdefault(identity, f"{label} (column {column_letters(column)})" if taken else label)
        blocks.append((page, body, cells, columns))

    position = {identity: index for index, identity in enumerate(labels)}
    stacked = np.full((sum(len(body) for _, body, _, _ in blocks), len(labels)), "", dtype=object)
    letters, top = {}, 0
    for page, body, cells, columns in blocks:
        letters[page.sheet.name] = [""] * len(labels)
        for column, identity in columns.items():
            stacked[top : top + len(body), position[identity]] = cells[:, column]
            letters[page.sheet.name][position[identity]] = column_letters(column)
        top += len(body)
    return Table(
        source.name,
        source.digest,
        list(labels.values()),
        stacked,
        np.concatenate([repeated(page.sheet.name, len(body)) for page, body, _, _ in blocks]),
        np.concatenate([body + 1 for _, body, _, _ in blocks]),
        np.concatenate([np.full(len(block[1]), number < len(visits)) for number, block in enumerate(blocks)]),
        letters,
        source.separator,
        source.from_1904,
        notices=notices,
        synonyms=[label for page in pages for label in page.header.labels if label not in labels.values()],
    )

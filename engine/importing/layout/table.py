"""From sheets to one table: headers found, page furniture set aside, and sheets of one shape stacked."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from engine.core.columns import Ints, Mask, Objects, known, repeated
from engine.core.formatting import listed, quoted
from engine.importing.cell_parsers.headers import STATED, Vocabulary
from engine.importing.cell_parsers.known_words import has_word, is_one_of
from engine.importing.incoming import CAPTION, HEADING, HIDDEN, STRUCK_OUT, UNEXPLAINED
from engine.importing.layout.captions import Caption, standing_words, with_its_question
from engine.importing.layout.header_notes import notes_on_headers
from engine.importing.layout.page_furniture import find_banners, find_headers, refuse_results_above
from engine.importing.layout.sheets import Page, choose_pages, detail_pages, other_pages
from engine.importing.layout.unread_sheets import (
    Critical,
    critical_hidden_rows,
    is_hidden_twin,
    warnings_of_unread_cells,
)
from engine.importing.options import RowKey
from engine.importing.readers.cells import Source, cell_text, column_letters

MESSAGES = "HL7 messages"  # each is a sheet, and all have the letters that stand under this name
VITAL_FIELDS = ("patient_id", "sample_date", "age", "sample_id", "test", "result", "risk_group", "outcome")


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
    concealed: dict[RowKey, str] = field(default_factory=dict)  # the rows that are hidden or struck out, and which
    unread_sheets: list[str] = field(default_factory=list)
    grouped_sheets: list[str] = field(default_factory=list)  # those with a heading for each woman
    captions: list[Caption] = field(default_factory=list)
    titles: list[tuple[str, int, str]] = field(default_factory=list)  # the sheet, row and words of each
    unread_pages: list[Page] = field(default_factory=list)
    strays: set[RowKey] = field(default_factory=set)  # rows that stand for a result from outside the table

    def __len__(self) -> int:
        return len(self.rows)

    def key(self, index: int) -> RowKey:
        return self.sheets[index], int(self.rows[index])

    @property
    def is_of_messages(self) -> bool:
        return MESSAGES in self.letters

    def place_in_messages(self, label: str) -> str:
        """Give the field or segment that a column is from, if it is from any."""
        return self.letters[MESSAGES][self.labels.index(label)] if self.is_of_messages else ""

    def letters_of(self, sheet: str) -> list[str]:
        return self.letters[sheet if sheet in self.letters else MESSAGES]

    def address(self, index: int, column: int) -> str:
        sheet = self.sheets[index]
        letter = self.letters_of(sheet)[column] if column >= 0 else ""
        if sheet not in self.letters:
            return f"{sheet}, segment {self.rows[index]}" + (f", {letter}" if letter else "")
        place = f"{letter}{self.rows[index]}" if letter else f"Row {self.rows[index]}"
        return f"{sheet}!{place}" if len(self.letters) > 1 and sheet else place


def find_table(source: Source, details: list[Source], vocabulary: Vocabulary, sheet: str, critical: Critical) -> Table:
    """`details` are further files that give risk groups or outcomes by ID."""
    visits, of_women = choose_pages(source, vocabulary, sheet)
    others = list(other_pages(source, visits + of_women, vocabulary)) if critical else []
    hidden = [] if sheet else list(critical_hidden_rows(others, visits, vocabulary, critical))
    notices = _sheet_notices(source, {page.sheet.name for page in visits + of_women})
    taken = [page.sheet.name for page in hidden]
    notices += [f"Rows of {quoted(name)} that may be critical are read all the same." for name in taken]
    notices += warnings_of_unread_cells([each for each in others if each.sheet.name not in taken], vocabulary, critical)
    notices += [] if visits else ["No column holds results, so this is read as a list of women."]
    is_one_of_lists = not visits and len(of_women) > len({frozenset(page.roles) for page in of_women})
    of_women += [page for other in details for page in detail_pages(other, vocabulary)]
    read = {page.sheet.name for page in visits + of_women}
    for kind in sorted({page.sheet.values_only for page in visits + of_women} - {""}):
        notices.append(
            f"Hidden or struck-out rows, notes on cells and signs in number formats cannot be seen in an {kind} file. "
            "If it has any, save it as .xlsx and use that instead."
        )
    unread = [sheet.name for sheet in source.sheets if sheet.name not in read and sheet.cells.size]
    captions = [caption for page in visits + of_women for caption in _captions(page, is_one_of_lists, vocabulary)]
    return replace(
        _stack(source, visits + hidden, of_women, vocabulary, notices),
        unread_sheets=unread,
        grouped_sheets=[page.sheet.name for page in visits + hidden if page.sheet.is_grouped],
        captions=captions,
        titles=[title for page in visits + of_women for title in _titles(page)],
        unread_pages=[page for page in others if sheet or not is_hidden_twin(page, visits)],
    )


def _titles(page: Page) -> Iterator[tuple[str, int, str]]:
    """Give the lines above the header and in the margins, and the notes on cells that are in no row of the table."""
    sheet, header = page.sheet, page.header.rows
    lines = [(row, " ".join(map(cell_text, sheet.cells[row]))) for row in range(min(header, default=0))]
    if len(header) > 1:  # the words of its upper row that no label has taken
        upper = zip(map(cell_text, sheet.cells[header[0]]), page.header.labels, strict=True)
        lines += [(header[0], text) for text, label in upper if " ".join(text.split()) not in label]
    lines += [(-1, text) for text in sheet.margins]
    for (row, _), text in sheet.notes.items() if header else ():
        if row <= header[-1] or not page.filled[row : row + 1].any():
            lines.append((row, text))
    yield from ((sheet.name, row + 1, " ".join(text.split())) for row, text in lines if has_word(text))


def _captions(page: Page, is_one_of_lists: bool, vocabulary: Vocabulary) -> Iterator[Caption]:
    """Give a sheet's name, and any doubt that all of it was read. A name may part like lists on several sheets."""
    sheet, name = page.sheet, standing_words(page.sheet.name, vocabulary.spellings)
    if has_word(name):
        is_plain = is_one_of(name.rstrip("0123456789"), "plain_sheet_names")
        kind = HEADING if is_one_of_lists and not is_plain else CAPTION
        yield from with_its_question(Caption(kind, "The sheet's name", name, sheet.name, 0, len(sheet.cells)))
    yield from notes_on_headers(page, vocabulary)
    if kind := sheet.values_only:
        doubt = "Struck-out rows, notes and signs cannot be seen"
        yield Caption(
            UNEXPLAINED, f"Struck-out rows, notes and signs in an {kind} file", doubt, sheet.name, 0, len(sheet.cells)
        )
    meaning = None if sheet.open_column is None else page.meanings[sheet.open_column]
    if meaning and (meaning.is_marker or meaning.role == "result"):
        doubt = f"Her result, {cell_text(sheet.cells[-1][sheet.open_column])}, may be cut short"
        yield Caption(
            UNEXPLAINED, "A last line with no line end", doubt, sheet.name, len(sheet.cells), len(sheet.cells)
        )


def _sheet_notices(source: Source, read: set[str]) -> list[str]:
    unread = [
        quoted(s.name) + (" (hidden)" if s.hidden else "") for s in source.sheets if s.name not in read and s.cells.size
    ]
    notices = [f"Sheets read: {listed([quoted(name) for name in sorted(read)])}."] if len(read) > 1 else []
    return [*notices, f"Sheets not read: {listed(unread)}."] if unread else notices


def _body(page: Page, vocabulary: Vocabulary, notices: list[str]) -> Ints:
    """The rows under the header, less blank ones and the repeats of the header and its titles."""
    header = page.header
    rows = np.flatnonzero(page.filled.any(axis=1))
    if not header.rows:
        return rows
    where = f" of {quoted(page.sheet.name)}" if page.sheet.name else ""
    if rows[0] < header.rows[0]:
        refuse_results_above(page)
        notices.append(f"The header{where} is on row {header.rows[0] + 1}; the rows above it are not read.")
    rows = rows[rows > header.rows[-1]]
    repeats = find_headers(page, rows, vocabulary) | find_banners(page, rows)
    if repeats.any():
        notices.append(
            f"The header{where}, or a title, is repeated on {repeats.sum():,} of the rows, which are not counted."
        )
    return rows[~repeats]


def _mended(page: Page, body: Ints) -> Objects:
    """The body's cells, with what their formats and styles show, and merged cells copied down."""
    sheet, cells = page.sheet, page.sheet.cells[body]
    for (row, column), shown in sheet.shown.items():
        meaning, at = page.meanings[column], np.searchsorted(body, row)
        if meaning and (meaning.is_marker or meaning.role == "result") and row in body[at : at + 1]:
            cells[at, column] = shown
    for (row, column), fault in sheet.marked.items():
        meaning, at = page.meanings[column], np.searchsorted(body, row)
        if meaning and (meaning.is_marker or meaning.role in VITAL_FIELDS) and row in body[at : at + 1]:
            cells[at, column] = fault
    for (top, left), (bottom, _) in sheet.merged:
        meaning = page.meanings[left] if left < cells.shape[1] else None
        if meaning and not meaning.is_marker and meaning.role != "result" and top > max(page.header.rows, default=-1):
            covered = slice(*np.searchsorted(body, (top, bottom + 1)))
            cells[covered, left] = sheet.cells[top, left] if top < len(sheet.cells) else ""
    return cells


def _concealed(page: Page, body: Ints) -> dict[RowKey, str]:
    """A name or a comment that is struck out takes nothing from a result. In a list, a name is the woman."""
    sheet = page.sheet
    fields = VITAL_FIELDS if page.has_results else (*VITAL_FIELDS, "name", "family_name")
    vital = {
        column
        for column, meaning in enumerate(page.meanings)
        if meaning and (meaning.is_marker or meaning.role in fields)
    }
    struck = [row for row, column in sheet.struck_out if column in vital and page.filled[row : row + 1, column].any()]
    ways = dict.fromkeys(sheet.hidden_rows, HIDDEN) | dict.fromkeys(struck, STRUCK_OUT)
    return {(sheet.name, row + 1): ways[row] for row in (np.intersect1d(body, list(ways)).tolist() if ways else ())}


def _identities(page: Page, cells: Objects, vocabulary: Vocabulary) -> dict[int, Hashable]:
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
    source: Source, visits: list[Page], of_women: list[Page], vocabulary: Vocabulary, notices: list[str]
) -> Table:
    """Columns of different sheets line up by what they mean, whatever their order and spelling."""
    pages = visits + of_women
    labels: dict[Hashable, str] = {}
    blocks = []
    for page in pages:
        body = _body(page, vocabulary, notices)
        cells = _mended(page, body)
        columns = _identities(page, cells, vocabulary)
        for column, identity in sorted(columns.items()):
            label = page.header.labels[column]
            taken = label in labels.values()
            labels.setdefault(identity, f"{label} (column {column_letters(column)})" if taken else label)
        blocks.append((page, body, cells, columns))

    position = {identity: index for index, identity in enumerate(labels)}
    height = sum(len(body) for _, body, _, _ in blocks)
    stacked = repeated("", height * len(labels)).reshape(height, len(labels))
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
        concealed={key: way for page, body, _, _ in blocks for key, way in _concealed(page, body).items()},
        synonyms=[label for page in pages for label in page.header.labels if label not in labels.values()],
    )

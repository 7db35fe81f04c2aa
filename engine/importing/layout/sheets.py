"""Which sheets hold visits, and which only give details of women."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from engine.core.columns import Mask, known
from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted
from engine.importing.advice import sheet_option
from engine.importing.cell_parsers.dates import looks_like_a_date
from engine.importing.cell_parsers.headers import Meaning, Vocabulary
from engine.importing.cell_parsers.known_words import mentions
from engine.importing.cell_parsers.numbers import read_result
from engine.importing.layout.added_columns import with_notes_in_a_column
from engine.importing.layout.cumulative_reports import with_dates_in_columns
from engine.importing.layout.grouped_reports import with_headings_in_columns
from engine.importing.layout.header_rows import ROWS_SEARCHED, Header, find_header
from engine.importing.layout.split_numbers import with_split_numbers_marked
from engine.importing.layout.whole_rows import with_broken_lines_marked
from engine.importing.options import QuestionError
from engine.importing.readers.cells import Cell, Sheet, Source

OUTCOME_ROLES = {"outcome", "diagnosis_date", "diagnosis_age", "histology", "followed_to", "followed_to_age"}
BESIDE_RESULTS_TOO = {"date_of_birth", "menopause", "histology", "address", "gp", "consultant"}
DETAIL_ROLES = {
    "risk_group",
    "death",
    "withdrawal",
    "cancer_site",
    "phone",
    "email",
    "gp_phone",
    "gp_email",
    *BESIDE_RESULTS_TOO,
    *OUTCOME_ROLES,
}
SHAPE_ROLES = {"sample_date", "age", "test", "test_code"}


def _is_number(cell: Cell) -> bool:
    return bool(np.isfinite(read_result(cell, ".").value))


_TESTS = {"sample_date": looks_like_a_date, "date_of_birth": looks_like_a_date, "age": _is_number}


@dataclass(frozen=True, eq=False)
class Page:
    sheet: Sheet
    filled: Mask
    header: Header
    meanings: list[Meaning | None]

    @property
    def roles(self) -> set[str]:
        """A national number can serve as the ID."""
        roles = {meaning.role for meaning in self.meanings if meaning}
        return roles | {"patient_id"} if "national_id" in roles else roles

    @property
    def has_results(self) -> bool:
        return "result" in self.roles or any(meaning and meaning.is_marker for meaning in self.meanings)

    @property
    def width(self) -> int:
        return int(self.filled.any(axis=0).sum())

    def mostly(self, column: int, holds: Callable[[Cell], bool]) -> bool:
        top = max(self.header.rows, default=-1) + 1
        cells = [
            cell for cell in self.sheet.cells[top : top + ROWS_SEARCHED, column : column + 1].ravel() if cell != ""
        ]
        return 2 * sum(map(holds, cells)) > len(cells)

    def resembles(self, read: "Page") -> bool:
        """Whether it may carry on a sheet of results, with a column named otherwise or with no header."""
        is_as_wide = self.width == read.width
        if not self.header.rows:
            tests = {column: _TESTS.get(m.role) for column, m in enumerate(read.meanings) if m}
            return is_as_wide and all(self.mostly(column, test) for column, test in tests.items() if test)
        unknown = [column for column, meaning in enumerate(self.meanings) if meaning is None]
        if not self.has_results:
            fields = {meaning.role for meaning in read.meanings if meaning and not meaning.is_marker}
            return is_as_wide and self.roles == fields and any(self.mostly(column, _is_number) for column in unknown)
        is_timed = bool(self.roles & SHAPE_ROLES) or any(self.mostly(column, looks_like_a_date) for column in unknown)
        is_of_women = bool(self.roles & {"patient_id", "date_of_birth", "age"})
        return (is_timed and is_of_women) or (is_as_wide and len(read.roles - self.roles) == 1 and bool(unknown))

    @property
    def has_details(self) -> bool:
        is_described = bool(self.roles & DETAIL_ROLES) or {"name", "age"} <= self.roles
        return "patient_id" in self.roles and is_described and not self.has_results

    @property
    def speaks_of_women(self) -> bool:
        """It lists IDs beside comments, or beside a column that may be a gene, a death or a withdrawal."""
        lists = ("comment_headers", "gene_words", "death_words", "withdrawal_words")
        is_telling = any(mentions(label, *lists) for label in self.header.labels)
        return "patient_id" in self.roles and is_telling and not (self.has_results or self.roles & SHAPE_ROLES)

    def _has_unknown(self, holds: Callable[[Cell], bool]) -> bool:
        return any(
            meaning is None and not mentions(label, "clerical_headers") and self.mostly(column, holds)
            for column, (label, meaning) in enumerate(zip(self.header.labels, self.meanings, strict=True))
        )

    @property
    def is_only_details(self) -> bool:
        """A list may have any numbers. With a time beside them, they are more likely results that need mapping."""
        shape = self.roles & SHAPE_ROLES - {"age"}
        is_aged = "age" in self.roles and "date_of_birth" not in self.roles
        if shape or not (is_aged or self.roles & DETAIL_ROLES <= BESIDE_RESULTS_TOO):
            return not shape
        unknown = [column for column, meaning in enumerate(self.meanings) if meaning is None]
        is_timed = "age" in self.roles or any(self.mostly(column, looks_like_a_date) for column in unknown)
        return not (is_timed and self._has_unknown(lambda cell: _is_number(cell) and not looks_like_a_date(cell)))


def _as_other_results(label: str, vocabulary: Vocabulary) -> Meaning | None:
    """A number is in its place under a header such as "HE4 (diluted)", though that is no marker's own column."""
    is_of_results = vocabulary.markers_in(label) and mentions(label, "dilution_words", "rerun_words", "earlier_words")
    return Meaning("result") if is_of_results else None


def _page(sheet: Sheet, vocabulary: Vocabulary) -> Page:
    sheet = with_dates_in_columns(sheet, vocabulary)
    filled = known(sheet.cells)
    header = find_header(sheet.cells, np.flatnonzero(filled.any(axis=1)), vocabulary)
    named = map(vocabulary.meaning, header.labels) if sheet.lengths is not None else ()
    roles = ["" if each is None else "result" if each.is_marker else each.role for each in named]
    whole = with_broken_lines_marked(sheet, header.rows, roles)
    whole, header = with_notes_in_a_column(*with_headings_in_columns(whole, header, vocabulary))
    filled = filled if whole.cells is sheet.cells else known(whole.cells)
    meanings = [vocabulary.meaning(label) for label in header.labels]
    likely = [_as_other_results(label, vocabulary) or each for label, each in zip(header.labels, meanings, strict=True)]
    return Page(with_split_numbers_marked(whole, header.rows, likely), filled, header, meanings)


def _candidates(source: Source, wanted: str) -> list[Sheet]:
    if wanted and source.sheets[0:1] and source.sheets[0].name:
        named = [sheet for sheet in source.sheets if sheet.name.strip().casefold() == wanted.strip().casefold()]
        if not named:
            names = listed([quoted(sheet.name) for sheet in source.sheets])
            raise RefusalError(f"{source.name} has no sheet {quoted(wanted)}.", f"It has {names}.")
        return named
    return [sheet for sheet in source.sheets if not sheet.hidden]


def _pages_of_results(pages: list[Page]) -> list[Page]:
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


def _sorted_by_kind(pages: list[Page]) -> tuple[list[Page], list[Page]]:
    """Those of visits, and those that only give details of women. With no clear results, the likeliest is offered."""
    visits = _pages_of_results(pages)
    of_women = [page for page in pages if page.speaks_of_women or page.has_details]
    of_women = [page for page in of_women if visits or page.is_only_details]
    if not visits and (others := [page for page in pages if page not in of_women]):
        likeliest = max(others, key=lambda page: (page.has_results, len(page.roles)))
        if likeliest.roles or not of_women:
            visits = [likeliest]
    return visits, of_women


def choose_pages(source: Source, vocabulary: Vocabulary, sheet: str) -> tuple[list[Page], list[Page]]:
    """Those of visits, and those of women."""
    pages = [page for s in _candidates(source, sheet) if (page := _page(s, vocabulary)).filled.any()]
    if not pages:
        hidden = [quoted(s.name) for s in source.sheets if s.hidden and s.cells.size]
        advice = "Export the results again."
        if hidden:
            advice = f"Choose the hidden sheet {listed(hidden, last_joint='or')} by name ({sheet_option()})."
        raise RefusalError(f"{source.name} is empty: it shows no cells.", advice)

    visits, of_women = _sorted_by_kind(pages)
    if sheet and visits:  # naming the sheet of results must not cost the carriers their risk group
        others = (_page(other, vocabulary) for other in _candidates(source, "") if other.name != visits[0].sheet.name)
        of_women += [page for page in others if page.has_details and not page.resembles(visits[0])]
    return visits, of_women


def other_pages(source: Source, read: list[Page], vocabulary: Vocabulary) -> Iterator[Page]:
    """Give the sheets that are not read, hidden or not. What is wrong with one of those refuses nothing."""
    names = {page.sheet.name for page in read}
    for sheet in (sheet for sheet in source.sheets if sheet.name not in names and sheet.cells.size):
        with suppress(RefusalError):
            yield _page(sheet, vocabulary)


def detail_pages(source: Source, vocabulary: Vocabulary) -> list[Page]:
    sheets = [replace(sheet, name=f"{source.name} {sheet.name}".strip()) for sheet in _candidates(source, "")]
    pages = [page for sheet in sheets if (page := _page(sheet, vocabulary)).has_details]
    if not pages:
        raise RefusalError(
            f"{source.name} is not a list of women.",
            "It needs a patient_id column beside risk_group, outcome or date_of_birth, and no results.",
        )
    return pages

"""The result cells of a table, as values in the catalogue's units."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.core.columns import (
    Ints,
    Mask,
    Objects,
    distinct,
    examples,
    group_by,
    known,
    map_distinct,
    objects,
    repeated,
)
from engine.core.formatting import quoted
from engine.domain.catalogue import Catalogue, Marker
from engine.domain.records import Results
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.cell_parsers.known_words import mentions
from engine.importing.cell_parsers.numbers import (
    MARKS,
    decimal_evidence,
    read_feature,
    read_result,
    too_exact_for_its_column,
)
from engine.importing.cell_parsers.units import in_catalogue_unit
from engine.importing.cell_parsers.words import is_blank, read_text
from engine.importing.incoming import NOWHERE, ReadResults
from engine.importing.layout.grid import Grid
from engine.importing.options import ImportOptions, QuestionError
from engine.importing.readers.cells import Cell, cell_text


@dataclass(frozen=True)
class ResultCells:
    """The result cells that are not blank, before they are read."""

    entry: Ints
    column: Ints
    marker: Objects
    cells: Objects
    units: Objects
    flags: Objects
    other_test: Mask  # for each entry: it is of a test that is no marker
    tested: Objects  # for each entry: its marker, where a row is one result


def _unless_anothers(marker: Marker, sharers: list[Marker], unit: str) -> str:
    """One unit column beside several markers speaks for those that can be in that unit."""
    return "" if marker.factor_from(unit) is None and any(other.factor_from(unit) for other in sharers) else unit


def _says_more(vocabulary: Vocabulary, test: Cell) -> bool:
    return bool(vocabulary.markers_in(cell_text(test))) or mentions(cell_text(test), "other_specimens")


def gather(grid: Grid, vocabulary: Vocabulary, catalogue: Catalogue) -> ResultCells:
    tested, test_units = grid.read("test", lambda cell: vocabulary.marker(cell_text(cell)))
    if grid.has("test_code"):  # it cannot overrule a name that says more, such as "CA125 (ascites)"
        coded = grid.read("test_code", lambda cell: vocabulary.marker(cell_text(cell)))[0]
        says_more = map_distinct(grid.field("test"), partial(_says_more, vocabulary), bool)
        tested = np.where(known(tested) | says_more, tested, coded)
    parts = [[np.empty(0, int)] * 2 + [np.empty(0, object)] * 4]
    for number, slot in enumerate(grid.slots):
        entries = np.flatnonzero((grid.slot == number) & grid.table.has_visits[grid.row])
        sharers = [catalogue[source.marker] for source in slot.results if source.marker]
        for source in slot.results:
            marker = repeated(source.marker, len(entries)) if source.marker else tested[entries]
            cells = grid.cells[grid.row[entries], source.column]
            wanted = ~map_distinct(cells, is_blank, bool) & known(marker)
            chosen = entries[wanted]
            units, flags = (
                map_distinct(grid.cells[grid.row[chosen], column], lambda cell: read_text(cell)[0])
                if column != NOWHERE
                else repeated("", len(chosen))
                for column in (source.unit_column, source.flag_column)
            )
            if source.marker and sum(other.unit_column == source.unit_column != NOWHERE for other in slot.results) > 1:
                units = map_distinct(units, partial(_unless_anothers, catalogue[source.marker], sharers))
            stated = repeated(source.header_unit, len(chosen)) if source.marker else test_units[chosen]
            stated[~known(stated)] = source.header_unit
            units = np.where(known(units), units, stated)
            parts.append([chosen, np.full(len(chosen), source.column), marker[wanted], cells[wanted], units, flags])
    entry, column, marker, cells, units, flags = (np.concatenate(pieces) for pieces in zip(*parts, strict=True))
    other_test = np.zeros(len(grid), dtype=bool)
    if grid.has("test"):
        other_test = known(grid.field("test")) & ~known(tested) & (np.bincount(entry, minlength=len(grid)) == 0)
    return ResultCells(entry, column, marker, cells, units, flags, other_test, tested)


def _decimal_marks(grid: Grid, found: ResultCells, catalogue: Catalogue, stated: str) -> tuple[dict[str, str], str]:
    """For each marker, whether 1,250 is over a thousand: by its other cells, then by the rest of the file."""
    codes, markers = distinct(found.marker)
    cells = {name: distinct(found.cells[codes == code])[1] for code, name in enumerate(markers)}
    evidence = {name: decimal_evidence(own) for name, own in cells.items()}
    in_file = decimal_evidence(distinct(grid.field("age"))[1])[0].union(*(proved for proved, _ in evidence.values()))
    marks, settled_by = {}, stated
    for marker, (proved, doubtful) in evidence.items():
        proved = {MARKS[stated]} if stated else proved or in_file
        if not proved and grid.table.separator == "," and "." in doubtful:
            proved = {"."}  # since commas part the cells
        if doubtful and len(proved) == 1 and not stated:
            is_coarse = bool(catalogue[marker].healthy_limit)
            if odd := too_exact_for_its_column(cells[marker], min(proved), is_coarse):
                proved, doubtful = set(), odd
        if doubtful and len(proved) != 1:
            as_point, as_comma = (read_result(doubtful, mark).reported for mark in MARKS.values())
            raise QuestionError(
                f"The {marker} result {quoted(doubtful)} is ambiguous: it could be {as_point} or {as_comma}. "
                "Which decimal mark does the file use?",
                "decimal",
                {"point": f"Point: it is {as_point}", "comma": f"Comma: it is {as_comma}"},
            )
        marks[marker] = min(proved, default=".")
        if doubtful:
            settled_by = "point" if marks[marker] == "." else "comma"
    return marks, settled_by


def read_results(
    grid: Grid, found: ResultCells, catalogue: Catalogue, options: ImportOptions
) -> tuple[ReadResults, str]:
    """Read the cells. Also give the decimal mark that settled doubtful numbers, if one did."""
    marks, decimal = _decimal_marks(grid, found, catalogue, options.decimal)
    kinds = distinct(group_by(found.marker, found.cells, found.units, found.flags))[0]
    typical = examples(kinds, kinds.max(initial=-1) + 1)
    markers = {name: catalogue[name] for name in marks}
    readings = []
    for name, cell, unit, flag in zip(
        *(a[typical] for a in (found.marker, found.cells, found.units, found.flags)), strict=True
    ):
        reading = (read_feature if markers[name].takes_words else read_result)(cell, marks[name])
        readings.append(
            in_catalogue_unit(reading, markers[name], options.units.get(name) or reading.unit or unit, flag)
        )

    def each(part: str) -> Objects:
        return objects(getattr(reading, part) for reading in readings)

    written = found.cells if not options.fixes else grid.table.cells[grid.row[found.entry], found.column]
    results = Results.of(
        len(kinds),
        entry=found.entry,
        marker=found.marker,
        value=each("value").astype(float)[kinds],
        qualifier=each("qualifier")[kinds],
        flag=each("flag")[kinds],
        reported=each("reported")[kinds],
        raw=map_distinct(written, cell_text),
        column=_letters(grid, found),
    )
    converted, in_unknown_unit = known(each("unit"))[kinds], each("in_unknown_unit").astype(bool)[kinds]
    return ReadResults(results, found.column, each("cause")[kinds], converted, in_unknown_unit), decimal


def _letters(grid: Grid, found: ResultCells) -> Objects:
    codes, sheets = distinct(grid.table.sheets)
    letters = np.array([grid.table.letters_of(sheet) for sheet in sheets], dtype=object)
    return letters[codes[grid.row[found.entry]], found.column] if len(sheets) else repeated("", 0)

"""Tests that may be a marker under another name. Each is asked about once."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.core.columns import Mask, Objects, any_in_group, distinct, group_by, known, map_distinct, repeated
from engine.core.formatting import quoted
from engine.domain.catalogue import Marker
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.cell_parsers.known_words import mentions
from engine.importing.cell_parsers.possible_levels import level_in_result
from engine.importing.cell_parsers.words import fault_in, is_blank, read_text
from engine.importing.layout.grid import Grid
from engine.importing.options import IGNORE
from engine.importing.questions import Question, Questions, question_key
from engine.importing.readers.cells import cell_text
from engine.importing.values.result_cells import ResultCells

OTHER, ALL_TESTS = "other", "tests"
FEWEST_OF_A_ROUTINE_TEST, SHARE_OF_A_ROUTINE_TEST = 5, 0.1
_OF_ANOTHER_QUANTITY = re.compile(
    r"[mµμunpf]?(?:mol|g|eq|osm|kat)/\w+|[mµμu]i?u/m?l|.*10\W?[e*^]?\d+/\w+|/\w+|ml/min.*|%|fl|pg|s|sec|mm/hr?|mmhg|kpa|kg|cm",
    re.I,
)


@dataclass(frozen=True)
class UnclearTests:
    causes: Objects  # why each entry cannot be told to be of a marker, or of another test
    likely: Objects  # the marker that it may be of, if any
    answered: dict[str, str]  # the role that a person has given to each name


def _question(name: str, marker: str) -> Question:
    choices = {marker: f"It is {marker}", OTHER: "It is another test"}
    return Question(question_key("test", name), f"Is the test {quoted(name)} {marker}?", choices, choices)


def _called_by_the_lab(name: str, markers: list[Marker], questions: Questions) -> str:
    """Give the marker that a test has been said to be. That holds for its low results too, which raise no question."""
    choices = {marker.name: marker.name for marker in markers} | {OTHER: OTHER}
    choice = questions.answer_to(Question(question_key("test", name), "", choices, choices))
    return "" if choice == OTHER else choice


def _allows(lead: Marker, unit: str) -> bool:
    """Only a unit that is known can rule the marker out."""
    factor = lead.factor_from(unit)
    return not _OF_ANOTHER_QUANTITY.fullmatch(unit.replace(" ", "")) if factor is None else factor == 1


def _could_be(lead: Marker, grid: Grid) -> Mask:
    """Find the entries that have a result, in no unit that rules the marker out."""
    could_be = np.zeros(len(grid), dtype=bool)
    for number, slot in enumerate(grid.slots):
        for source in slot.results:
            units = map_distinct(grid.cells[grid.row, source.unit_column], lambda cell: read_text(cell)[0])
            fits = map_distinct(units, lambda unit: _allows(lead, unit), bool)
            could_be |= (
                (grid.slot == number) & fits & ~map_distinct(grid.cells[grid.row, source.column], is_blank, bool)
            )
    return could_be


def _high_results(marker: Marker, grid: Grid, among: Mask, fits: Callable[[str], bool]) -> Mask:
    """Find the results that would be high for the marker, and whose unit `fits`."""
    # If its disease gives it a unit and no level, any result may be high.
    level = marker.high_from or (0 if marker.unit and marker.disease != "none" else np.inf)
    is_high = np.zeros(len(grid), dtype=bool)
    for number, slot in enumerate(grid.slots):
        for source in slot.results:
            entries = np.flatnonzero(among & (grid.slot == number))
            units = map_distinct(grid.cells[grid.row[entries], source.unit_column], lambda cell: read_text(cell)[0])
            entries = entries[map_distinct(units, fits, bool)]
            texts = map_distinct(grid.cells[grid.row[entries], source.column], cell_text)
            is_high[entries] |= map_distinct(texts, level_in_result, float) >= level
    return is_high


def _is_high_in_its_unit(marker: Marker, grid: Grid, among: Mask) -> Mask:
    return _high_results(marker, grid, among, lambda unit: bool(unit) and marker.factor_from(unit) == 1)


def _may_be_a_rerun(lead: Marker, grid: Grid, among: Mask, samples: int) -> Mask:
    """Find the high results that no unit rules out. With no unit to go by, a test that is often high is another."""
    is_high, tests = _high_results(lead, grid, among, partial(_allows, lead)), distinct(grid.field("test"))[0]
    times_high = np.bincount(tests, weights=is_high)[tests]
    is_rare = times_high < max(FEWEST_OF_A_ROUTINE_TEST, SHARE_OF_A_ROUTINE_TEST * samples)
    return (is_high & is_rare) | _is_high_in_its_unit(lead, grid, among)


def _in_place_of(lead: Marker, grid: Grid, found: ResultCells, ids: Objects, is_a_lab: bool) -> tuple[Mask, Mask]:
    """Find the unknown tests of samples that lack the leading marker, and those of them that have another marker.

    One that may be a high result of the leading marker is among both, whatever else its sample has.
    """
    sample = group_by(ids, *(map_distinct(grid.field(role), cell_text) for role in ("sample_date", "age")))
    is_lead = found.tested == lead.name
    has_lead = any_in_group(sample, is_lead)
    is_beside_another = any_in_group(sample, known(found.tested))
    is_unknown = found.other_test & ~any_in_group(distinct(grid.field("test"))[0], has_lead) & _could_be(lead, grid)
    is_rerun = _may_be_a_rerun(lead, grid, found.other_test & has_lead, int(is_lead.sum()))
    is_likely = (is_unknown & is_beside_another) | is_rerun
    return is_likely | (is_unknown & (is_a_lab or (grid.table.is_extract and not grid.table.is_of_messages))), is_likely


def _suspects(
    needed: list[Marker], grid: Grid, found: ResultCells, ids: Objects, is_a_lab: bool
) -> tuple[Objects, Mask]:
    """Give the marker that each unknown test may be, if any, and say where that is likely."""
    suspects, is_likely = repeated("", len(grid)), np.zeros(len(grid), dtype=bool)
    for lead in needed[:1]:
        may_be_lead, is_likely = _in_place_of(lead, grid, found, ids, is_a_lab)
        suspects[may_be_lead] = lead.name
    for marker in needed[1:]:
        is_high = _is_high_in_its_unit(marker, grid, found.other_test & ~known(suspects))
        suspects[is_high], is_likely = marker.name, is_likely | is_high
    return suspects, is_likely


def note_unnamed_tests(unclear: UnclearTests, grid: Grid, lack_results: Mask, needed: list[Marker]) -> None:
    """A result whose test is left blank may be the leading marker's."""
    if (unnamed := ~known(grid.field("test")) & lack_results).any():
        unclear.causes[unnamed] = "The test is not named."
        for lead in needed[:1]:
            unclear.likely[unnamed & _could_be(lead, grid)] = lead.name


def find_unclear_tests(
    grid: Grid,
    found: ResultCells,
    ids: Objects,
    vocabulary: Vocabulary,
    needed: list[Marker],
    is_a_lab: bool,
    questions: Questions,
) -> UnclearTests:
    """Find the tests that must not be passed over: "CA125 rerun", or an unknown one that is high or has no CA125.

    The first marker that is `needed` leads.
    """
    unclear = UnclearTests(repeated("", len(grid)), repeated("", len(grid)), {})
    if not found.other_test.any():
        return unclear
    suspects, is_likely = _suspects(needed, grid, found, ids, is_a_lab)
    codes, tests = distinct(grid.field("test"))
    together = Question(ALL_TESTS, "Several tests are not known. Are they all other tests?", {OTHER: "They all are"})
    waiting = []
    for code in np.unique(codes[found.other_test]).tolist():
        name, own = cell_text(tests[code]), found.other_test & (codes == code)
        alike = [marker.name for marker in needed if marker.name in vocabulary.markers_in(name)]
        if cause := fault_in(tests[code]):
            unclear.causes[own] = cause
        elif vocabulary.is_stated(name) or mentions(name, "other_specimens"):
            continue
        elif not alike and (marker := _called_by_the_lab(name, needed, questions)):
            unclear.answered[name] = marker
        elif alike or ((own := own & known(suspects)).any() and not mentions(name, "other_tests")):
            marker, entries = alike[0] if alike else suspects[own][0], np.flatnonzero(own)
            is_apart = bool(alike) or is_likely[own].any()  # too likely to be answered for among the rest
            choice = questions.ask(_question(name, marker), entries, "" if is_apart else questions.answer_to(together))
            if choice:
                unclear.answered[name] = IGNORE if choice == OTHER else marker
            else:
                unclear.causes[own] = f"The test {quoted(name)} may be {marker}. Map it to that marker, or ignore it."
                unclear.likely[own] = marker
                waiting += [] if is_apart else [entries]
    questions.ask_of_all(together, waiting)
    return unclear

"""Numbers and dates that systems write where they have none: 9999999, 999 for every marker, 1 January 1970."""

import datetime as dt
import re

import numpy as np

from engine.core.columns import Floats, Ints, Mask, disagrees, group_by, is_among, known, map_distinct
from engine.core.formatting import long_date, plain_number, to_day
from engine.domain.catalogue import Catalogue
from engine.importing.layout.grid import Grid, Holds
from engine.importing.questions import Question, Questions, question_key
from engine.importing.values.result_cells import ReadResults

EARLIEST_SAMPLE = dt.date(1980, 1, 1)  # CA125 was found in 1981
LEAST_CODE, BEYOND_ANY_ASSAY = 555, 1_000_000
MEASURED, MISSING, EARLY_DATES = "measured", "missing", "early-dates"
_ALL_NINES = re.compile(r"9{4,}(\.9+)?")
_LIKE_A_CODE = re.compile(r"([5-9])\1{2,}(\.\1+)?|99+[5-8]")


def _codes_in(read: ReadResults, suspects: Ints, woman: Ints, time: Floats) -> set[float]:
    entry, value = read.results.entry[suspects], read.results.value[suspects]
    is_shared = disagrees(group_by(woman[entry], time[entry], value), read.results.marker[suspects], known(value))
    is_nines = map_distinct(value, lambda number: bool(_ALL_NINES.fullmatch(plain_number(number))), bool)
    return set(value[is_shared | is_nines | (value >= BEYOND_ANY_ASSAY)].tolist())


def doubt_codes(
    read: ReadResults, woman: Ints, time: Floats, catalogue: Catalogue, earlier: frozenset[float], questions: Questions
) -> frozenset[float]:
    """Set aside each number that is more likely a code than a measurement, and return those numbers."""
    results = read.results
    high = np.flatnonzero(results.value >= LEAST_CODE)
    high = high[~known(results.qualifier[high]) & map_distinct(results.marker[high], lambda m: catalogue[m].unit, bool)]
    looks_coded = map_distinct(results.value[high], lambda n: bool(_LIKE_A_CODE.fullmatch(plain_number(n))), bool)
    has_scale = is_among(results.marker[high], (marker.name for marker in catalogue.markers if marker.scale))
    suspects = high[looks_coded | (has_scale & (results.value[high] >= BEYOND_ANY_ASSAY))]
    if not len(suspects):
        return earlier
    codes = earlier | _codes_in(read, suspects, woman, time)
    for code in sorted(codes):
        chosen, number = suspects[results.value[suspects] == code], plain_number(code)
        cause = f"{number} looks like a code for a missing result, not a measurement."
        choices = {MISSING: "A code: there is no result", MEASURED: "It was measured"}
        question = Question(question_key("number", number), f"{cause} Which is it?", choices, [MISSING])
        choice = questions.ask(question, results.entry[chosen])
        if choice != MEASURED:
            read.set_aside(chosen, "" if choice else cause)
        if choice == MISSING:
            results.reported[chosen] = "missing"
    return codes


def hold_early_samples(grid: Grid, holds: Holds, day: Floats, among: Mask, questions: Questions) -> None:
    early = (day < to_day(EARLIEST_SAMPLE)) & among
    if not early.any():
        return
    question = Question(
        EARLY_DATES,
        f"Some samples are dated before {EARLIEST_SAMPLE.year}, such as {long_date(day[early][0])}. Correct them, "
        "unless they are truly so old.",
        {"right": "The dates are right"},
    )
    if not questions.ask(question, np.flatnonzero(early)):
        holds.where(
            early,
            grid.columns("sample_date"),
            lambda e: f"The sample date, {long_date(day[e])}, is too early to be likely.",
        )

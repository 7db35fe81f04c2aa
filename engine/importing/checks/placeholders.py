"""Numbers that systems write where they have none: 9999999, or 999 for every marker."""

import re

import numpy as np

from engine.core.columns import Floats, Ints, disagrees, group_by, is_among, known, map_distinct
from engine.core.formatting import plain_number
from engine.domain.catalogue import Catalogue
from engine.importing.cell_parsers.possible_levels import BEYOND_ANY_ASSAY
from engine.importing.incoming import Incoming, ReadResults
from engine.importing.questions import Question, question_key

LEAST_CODE = 555
MEASURED, MISSING = "measured", "missing"
_ALL_NINES = re.compile(r"9{4,}(\.9+)?")
_LIKE_A_CODE = re.compile(r"([5-9])\1{2,}(\.\1+)?|99+[5-8]")


def _codes_in(read: ReadResults, suspects: Ints, woman: Ints, time: Floats) -> set[float]:
    entry, value = read.results.entry[suspects], read.results.value[suspects]
    is_shared = disagrees(group_by(woman[entry], time[entry], value), read.results.marker[suspects], known(value))
    is_nines = map_distinct(value, lambda number: bool(_ALL_NINES.fullmatch(plain_number(number))), bool)
    return set(value[is_shared | is_nines | (value >= BEYOND_ANY_ASSAY)].tolist())


def doubt_codes(incoming: Incoming, woman: Ints, catalogue: Catalogue) -> frozenset[float]:
    """Set aside each number that is more likely a code than a measurement, and return those numbers."""
    read, results, earlier = incoming.read, incoming.read.results, incoming.options.codes
    high = np.flatnonzero(results.value >= LEAST_CODE)
    high = high[~known(results.qualifier[high]) & map_distinct(results.marker[high], lambda m: catalogue[m].unit, bool)]
    looks_coded = map_distinct(results.value[high], lambda n: bool(_LIKE_A_CODE.fullmatch(plain_number(n))), bool)
    has_scale = is_among(results.marker[high], (marker.name for marker in catalogue.markers if marker.scale))
    suspects = high[looks_coded | (has_scale & (results.value[high] >= BEYOND_ANY_ASSAY))]
    if not len(suspects):
        return earlier
    codes = earlier | _codes_in(read, suspects, woman, incoming.entries.time)
    for code in sorted(codes):
        chosen, number = suspects[results.value[suspects] == code], plain_number(code)
        cause = f"{number} looks like a code for a missing result, not a measurement."
        choices = {MISSING: "A code: there is no result", MEASURED: "It was measured"}
        question = Question(question_key("number", number), f"{cause} Which is it?", choices, [MISSING])
        choice = incoming.questions.ask(question, results.entry[chosen])
        if choice != MEASURED:
            read.set_aside(chosen, "" if choice else cause)
        if choice == MISSING:
            results.reported[chosen] = "missing"
        if choice == MISSING or (code >= BEYOND_ANY_ASSAY and not choice):
            incoming.end_alarms(chosen)
    return codes

"""Which platform and lot gave each result, and which of a woman's results can be compared with each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Columns, Floats, Ints, Mask, Objects, distinct, first_row, known, previous_row, repeated
from engine.core.formatting import spelling_key
from engine.domain.catalogue import Marker
from engine.domain.records import Conversion, Records, Results

LEAST_SHARE_KEPT = 0.1  # a negative intercept must not take a concentration to zero


@dataclass
class Assays(Columns):
    """One marker, at each visit."""

    platform: Objects  # as its row gave it
    lot: Objects
    usable: Mask  # the visit has a result that a model may use
    value: Floats  # after any conversion
    converted: Mask
    scale: Ints  # of her latest usable result. Results with the same number can be compared
    earlier: Ints  # the visit of her usable result before this one, or -1
    restarts: Mask  # that result is on another scale


def resolve(conversions: Sequence[Conversion], marker: str, platform: str) -> tuple[str, float, float]:
    """The scale that a platform's results end on, by a chain of conversions, with the whole slope and intercept."""
    steps = {spelling_key(each.platform): each for each in conversions if each.marker == marker}
    scale, slope, intercept = spelling_key(platform), 1.0, 0.0
    while step := steps.pop(scale, None):
        scale, slope, intercept = spelling_key(step.onto), step.slope * slope, step.slope * intercept + step.intercept
    return scale, slope, intercept


def _stated(records: Records, column: Objects, visit: Ints, results: Results) -> Objects:
    """From each result's own row, or else from a row that only describes its visit."""
    stated, says = repeated("", len(results)), known(column)
    if not says.any():
        return stated
    describes = says & ~records.entries.held & (visit >= 0)
    describes[records.results.entry[~records.results.replaced]] = False
    stated[visit[describes]] = column[describes]
    own = np.where(known(column[results.entry]), column[results.entry], stated)
    return np.where(results.entry >= 0, own, "")


def assays_of(records: Records, visit: Ints, woman: Ints, marker: Marker, results: Results, exact: Mask) -> Assays:
    """`visit` is each entry's, and `woman` each visit's. A result that names no platform is on her previous one."""
    platform, lot = (
        _stated(records, column, visit, results) for column in (records.entries.platform, records.entries.lot)
    )
    count, usable = len(results), known(results.value) & exact
    latest = previous_row(woman, usable)
    earlier = np.where(np.diff(woman, prepend=-1) == 0, np.roll(latest, 1), -1)
    named, never = known(platform), np.zeros(count, dtype=bool)
    if not named.any():
        return Assays(platform, lot, usable, results.value, never, np.zeros(count, dtype=np.int64), earlier, never)

    codes, names = distinct(platform)
    ends = [resolve(records.context.conversions, marker.name, name) for name in names]
    scales = distinct(np.array([scale for scale, _, _ in ends], dtype=object))[0]
    slopes, intercepts = np.array([line for _, *line in ends], dtype=float).T
    carried = previous_row(woman, named & usable)
    on = codes[np.where(named | (carried < 0), np.arange(count), carried)]
    scaled = slopes[on] * results.value
    value = (
        scaled + intercepts[on] if marker.log_scale else np.maximum(scaled + intercepts[on], LEAST_SHARE_KEPT * scaled)
    )
    # Nothing is known to have changed between results that name no platform and her first that does.
    source = np.where(carried < 0, first_row(woman, named & usable), carried)
    scale = np.where(source < 0, 0, scales[codes[source]] + 1)
    converted = known(value) & ((slopes != 1) | (intercepts != 0))[on]
    restarts = usable & (earlier >= 0) & (scale != scale[earlier])
    return Assays(platform, lot, usable, value, converted, scale, earlier, restarts)

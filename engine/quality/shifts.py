"""Platforms, lots, sites and months whose results are out of step with the rest of the lab's.

Each routine result is set against what her age and her own earlier results predict, so the check works from a
lab's first round and sharpens once women return. No model is involved.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import Columns, Floats, Ints, Mask, Objects, distinct, known, map_distinct, previous_row
from engine.core.formatting import iso_date, spelling_key
from engine.domain.cohort import SHORTEST_ROUTINE_GAP
from engine.domain.visits import Visits

GROUPINGS = ("month", "lot", "site", "platform")
# The least shift, on the log scale, and the least z. Both are high, because every group is looked at again after
# every import; and higher for months and sites, which are many and are seldom the cause.
LIMITS = {"month": (0.125, 4.5), "site": (0.125, 4.5), "lot": (0.11, 3.7), "platform": (0.11, 3.7)}
FEWEST_RESULTS = 20
MOST_SHIFTS = 12
CLIP_SDS = 3.0
USUAL_WITHIN_SHARE = 0.4  # of the SD over all women, until enough of them have returned
LEAST_SD = 0.02
MAD_TO_SD = 1.4826


@dataclass
class RoutineResults(Columns):
    """One marker's routine results, by woman and time."""

    visit: Ints
    woman: Ints
    day: Floats
    value: Floats
    level: Floats  # the value on a log scale
    trend: Floats  # the lab's usual level, at her age
    month: Objects
    lot: Objects
    site: Objects
    platform: Objects


@dataclass(frozen=True)
class Shift:
    grouping: str
    group: str
    size: float  # on the log scale
    results: int
    last_day: float


def spread(values: Floats) -> float:
    """An SD that cancers and benign spikes do not inflate."""
    return max(MAD_TO_SD * float(np.median(np.abs(values - np.median(values)))), LEAST_SD)


def is_routine(visits: Visits) -> Mask:
    rows = visits.rows
    follows = np.diff(rows.woman, prepend=-1) == 0
    return np.asarray(
        rows.accepted & known(rows.age) & ~(follows & (np.diff(rows.age, prepend=0) < SHORTEST_ROUTINE_GAP))
    )


def _one_spelling(names: Objects) -> Objects:
    spellings = {spelling_key(name): name for name in distinct(names)[1][::-1]}
    return map_distinct(names, lambda name: spellings[spelling_key(name)])


def series_of(visits: Visits, marker: str) -> RoutineResults:
    rows, assays, is_log = visits.rows, visits.assays[marker], visits.catalogue[marker].log_scale
    chosen = np.flatnonzero(is_routine(visits) & assays.usable & (is_log | (assays.value > 0)))
    value = assays.value[chosen]
    level, trend = value if is_log else np.log(value), np.zeros(len(chosen))
    if len(chosen):
        design = np.column_stack([np.ones(len(chosen)), rows.age[chosen] - 60, rows.premenopausal[chosen]])
        reach = CLIP_SDS * spread(level)
        trend = design @ np.linalg.lstsq(design, np.clip(level, np.median(level) - reach, np.median(level) + reach))[0]
    month = map_distinct(rows.day[chosen], lambda day: iso_date(day)[:7])
    site = visits.records.entries.site[rows.entry[chosen]]
    lot, site, platform = map(_one_spelling, (assays.lot[chosen], site, assays.platform[chosen]))
    return RoutineResults(chosen, rows.woman[chosen], rows.day[chosen], value, level, trend, month, lot, site, platform)


def earlier_means(woman: Ints, values: Floats) -> tuple[Floats, Ints]:
    """The mean of her earlier values, and how many there are."""
    first = previous_row(woman, np.diff(woman, prepend=-1) != 0)
    before, count = np.cumsum(values) - values, np.arange(len(values)) - first
    return (before - before[first]) / np.maximum(count, 1), count


def _surprises(woman: Ints, level: Floats) -> tuple[Floats, Floats]:
    """How far each level is from that predicted, and the inverse of the variance of that."""
    level = level - np.median(level)
    total, steps = spread(level), np.diff(level)[np.diff(woman) == 0]
    within = spread(steps) / np.sqrt(2) if len(steps) >= 2 * FEWEST_RESULTS else USUAL_WITHIN_SHARE * total
    between = max(total**2 - within**2, 0.1 * total**2)
    mean, count = earlier_means(woman, level)
    trust = count / (count + within**2 / between)
    sd = np.sqrt(within**2 + between * (1 - trust))
    return np.clip(level - trust * mean, -CLIP_SDS * sd, CLIP_SDS * sd), 1 / sd**2


def _compare(group: Ints, day: Floats, surprise: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Each group's shift from the other results, and that in standard errors.

    It must hold against those up to the group's last day, so that an old group is not blamed for a new one's fault,
    and against them all, so that an odd first lot does not put the blame on every later one.
    """
    order, ends = np.argsort(day), np.full(group.max() + 1, -np.inf)
    np.maximum.at(ends, group, day)
    stop = np.searchsorted(day[order], ends, side="right") - 1
    columns = np.array([np.ones(len(day)), weight, weight * surprise])
    own, running = np.array([np.bincount(group, column) for column in columns]), np.cumsum(columns[:, order], axis=1)
    earlier, others = running[:, stop] - own, running[:, -1:] - own
    enough = (own[0] >= FEWEST_RESULTS) & (earlier[0] >= FEWEST_RESULTS)
    earlier[1, ~enough] = others[1, ~enough] = 1
    sizes = [own[2] / own[1] - rest[2] / rest[1] for rest in (earlier, others)]
    size = np.where(enough, np.median([*sizes, np.zeros(len(ends))], axis=0), 0)  # the lesser, if they agree in sign
    heavy_tails = max(float(np.std(surprise * np.sqrt(weight))), 1)
    return size, np.abs(size) / (heavy_tails * np.sqrt(1 / own[1] + 1 / earlier[1]))


def find_shifts(series: RoutineResults) -> list[Shift]:
    """The clearest first. Each is taken out before the next is sought, so that one cause makes one alert, and a
    bad lot in women's baselines does not put the blame on next year's."""
    if len(series) < 2 * FEWEST_RESULTS:
        return []
    level, day = series.level - series.trend, np.nan_to_num(series.day)
    groupings = {name: distinct(getattr(series, name)) for name in GROUPINGS}
    found: dict[tuple[str, str], Shift] = {}
    for _ in range(MOST_SHIFTS):
        surprise, weight = _surprises(series.woman, level)
        candidates = []
        for name, (group, labels) in groupings.items():
            size, z = _compare(group, day, surprise, weight)
            least_size, least_z = LIMITS[name]
            z = np.where(known(labels) & (np.abs(size) > least_size), z, 0)
            best = int(np.argmax(z))
            if z[best] > least_z:
                candidates.append((z[best] / least_z, name, labels[best], size[best], group == best))
        if not candidates:
            break
        _, name, label, shift, members = max(
            candidates[::-1], key=lambda candidate: candidate[0]
        )  # a platform before its lot
        level = level - shift * members
        earlier = found[name, label].size if (name, label) in found else 0.0
        found[name, label] = Shift(name, label, earlier + float(shift), int(members.sum()), float(day[members].max()))
    return list(found.values())

"""Each visit's place in a climb, for histories as labs have them: with limits, platforms and held rows."""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import Columns, Floats, Ints, Mask, Objects, known, previous_row
from engine.domain.climbs import climbs
from engine.domain.visits import Visits, starts_of
from engine.triage.platforms import LARGEST_STEP


@dataclass
class Steps(Columns):
    """By visit. Outside a climb the count is 0, a visit is -1, and a level is NaN."""

    count: Ints  # the steps of her climb so far
    first: Ints  # the visit of its first step
    latest: Ints  # that of its latest, which may be this one
    before: Ints  # at a step, the visit of the step before it
    level: Floats  # her result, as it is compared with the others
    baseline: Floats
    platform_factor: Floats  # takes those two to the scale of her result

    @property
    def is_step(self) -> Mask:
        return np.asarray(self.latest == np.arange(len(self)))


def _histories(visits: Visits, marker: str) -> tuple[Ints, Ints, Ints]:
    """Lay out each woman's accepted results, and then each held one after a copy of the accepted ones before it.

    So a held result is judged as if it were hers, and bears on no other. Returns where each history starts, the visit
    at each place, and the places that are not copies.
    """
    rows = visits.rows
    usable = (visits.scorable(marker) > 0) & known(rows.age)
    accepted, held = np.flatnonzero(usable & rows.accepted), np.flatnonzero(usable & ~rows.accepted)
    firsts, stops = np.searchsorted(rows.woman[accepted], rows.woman[held]), np.searchsorted(accepted, held)
    copies = [np.append(accepted[first:stop], visit) for first, stop, visit in zip(firsts, stops, held, strict=True)]
    ends = len(accepted) + np.cumsum(stops - firsts + 1)
    starts = np.append(starts_of(rows.woman[accepted]), ends)
    return starts, np.concatenate([accepted, *copies]), np.append(np.arange(len(accepted)), ends - 1)


def _within_limits(values: Floats, qualifier: Objects, history: Ints) -> Floats:
    """Take each limit for the nearest that it allows to her result before: ">100" after 150 shows no fall."""
    values, follows = values.copy(), np.diff(history, prepend=-1) == 0
    for place in np.flatnonzero(follows & known(qualifier)).tolist():
        nearer = max if qualifier[place] == ">" else min
        values[place] = nearer(values[place], values[place - 1])
    return values


def _platform_factors(values: Floats, scales: Ints, history: Ints) -> Floats:
    """Give how high each result's platform may read, against her first.

    The factor is fixed at her first result on a platform, so going back and forth between two hides no rise.
    """
    changes = (np.diff(history, prepend=-1) == 0) & (scales != np.roll(scales, 1))
    factors, factor_at = dict[tuple[int, int], float](), np.ones(len(values))
    for place in np.flatnonzero(changes).tolist():
        former = factors.setdefault((history[place], scales[place - 1]), 1.0)
        allowed = min(max(values[place] / values[place - 1], 1 / LARGEST_STEP), LARGEST_STEP)
        factor_at[place] = factors.setdefault((history[place], scales[place]), former * allowed)
    change = previous_row(history, changes)
    return np.where(change < 0, 1, factor_at[change])


def find_steps(visits: Visits, marker: str) -> Steps:
    """Find each woman's climbs in a marker. No visit's place depends on a later one."""
    size = len(visits)
    steps = Steps(np.zeros(size, dtype=np.int64), *np.full((3, size), -1), *np.full((3, size), np.nan))
    if marker not in visits.results or visits.catalogue[marker].log_scale:
        return steps
    starts, visit, own = _histories(visits, marker)
    history = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    values = _within_limits(visits.scorable(marker)[visit], visits.results[marker].qualifier[visit], history)
    factors = _platform_factors(values, visits.assays[marker].scale[visit], history)
    levels = values / factors
    found = climbs(starts, visits.rows.age[visit], levels)
    latest = previous_row(history, found.is_step)

    own = own[found.steps[own] > 0]
    at, is_later_step = visit[own], found.is_step[own] & (found.steps[own] > 1)
    steps.count[at], steps.level[at], steps.baseline[at] = found.steps[own], levels[own], found.baseline[own]
    steps.first[at], steps.latest[at] = visit[found.first_step[own]], visit[latest[own]]
    steps.platform_factor[at] = factors[own]
    steps.before[at] = np.where(is_later_step, visit[latest[own - 1]], -1)
    return steps

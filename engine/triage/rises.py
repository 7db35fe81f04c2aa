"""The critical rules for a rise in CA125: a climb under any model, and a leap that a risk may not show."""

from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

import numpy as np

from engine.core.columns import Ints, Mask
from engine.domain.visits import Visits
from engine.triage.critical import CA125, Floor, already_assessed, concentrations, earlier_results, is_above, reaches
from engine.triage.long_rises import doubled_ca125, find_long_rises, unrepeated_he4
from engine.triage.protocol import Category, CriticalRules
from engine.triage.steps import Steps

RESTING = (
    "CA125 is above her earlier level, but she has been assessed at such a level, so the rule does not call her again."
)
RECENT_RESULTS = 2  # a leap may be from these, since an old spike or its own first step raises her median
YOUNG = 40  # under this age the incidence is so low that one leap seldom takes a risk far


def _long_climbs(visits: Visits, steps: Steps, rules: CriticalRules) -> Mask:
    is_late_step = steps.is_step & (steps.count >= rules.climb_steps)
    is_high = is_above(visits, rules.climb_ca125) & reaches(steps.level, rules.climb_times_baseline * steps.baseline)
    return is_late_step & is_high


class Leaps(NamedTuple):
    elevated: Mask  # by the lesser of the two rules, or by either
    severe: Mask
    beside_a_risk: Mask  # as large as a severe one, from her median or, to a new high, from her lowest


def _leaps(visits: Visits, rules: CriticalRules) -> Leaps:
    leaps = Leaps(*np.zeros((3, len(visits)), dtype=bool))
    times, severe_times = rules.leap_times_median, rules.severe_leap_times_median
    is_high, is_very_high = is_above(visits, rules.leap_ca125), is_above(visits, rules.severe_leap_ca125)
    for visit, value, _, earlier in earlier_results(visits, CA125, is_high | is_very_high, min(times, severe_times)):
        usual = median(earlier)
        start = min(usual, *earlier[-RECENT_RESULTS:])
        leaps.severe[visit] = is_very_high[visit] and reaches(value, severe_times * start)
        leaps.elevated[visit] = leaps.severe[visit] or (is_high[visit] and reaches(value, times * start))
        start = min(earlier) if value > max(earlier) else usual
        leaps.beside_a_risk[visit] = is_very_high[visit] and reaches(value, severe_times * start)
    return leaps


def _assessed_in_this_climb(visits: Visits, steps: Steps, rules: CriticalRules) -> Mask:
    return already_assessed(visits, CA125, steps.is_step, rules, since=steps.first)


def rise_floors(visits: Visits, steps: Steps, lacks_risk: Mask, rules: CriticalRules) -> Iterator[Floor]:
    """Yield the rules that go by her results alone. `lacks_risk` are the visits whose CA125 no risk has weighed."""
    long_climb = _long_climbs(visits, steps, rules)
    leap, severe_leap, far_rise = _leaps(visits, rules)
    is_young = visits.rows.age < YOUNG
    is_short_of_critical = ~reaches(concentrations(visits, CA125), rules.ca125)
    climbed = f"CA125 has climbed by {rules.climb_steps} or more steps"
    high = f"above {rules.climb_ca125:,g} U/mL and at least {rules.climb_times_baseline:g} times her baseline"
    far, less_far = (
        f"above {level:,g} U/mL and at least {times:g} times her"
        for level, times in (
            (rules.severe_leap_ca125, rules.severe_leap_times_median),
            (rules.leap_ca125, rules.leap_times_median),
        )
    )
    start = "median or one of her last two results"
    no_risk, young = "no risk rests on this CA125, and it is", f"she is under {YOUNG}, and CA125 is"
    said, resting = np.zeros((2, len(visits)), dtype=bool)
    for category, reached, where, why in (
        (Category.SEVERE, long_climb, True, f"{climbed}, to {high}"),
        (Category.SEVERE, severe_leap, lacks_risk, f"{no_risk} {far} {start}"),
        (Category.SEVERE, severe_leap, is_young, f"{young} {far} {start}"),
        (Category.ELEVATED, far_rise, is_short_of_critical, f"CA125 is {far} earlier level"),
        (Category.ELEVATED, leap, lacks_risk, f"{no_risk} {less_far} {start}"),
        (Category.ELEVATED, leap, is_young, f"{young} {less_far} {start}"),
    ):
        applies, assessed = reached & where, already_assessed(visits, CA125, reached, rules)
        least = category.word if category == Category.SEVERE else f"at least {category.word}"
        yield Floor(category, applies & ~assessed & ~said, f"Critical result: {why}, so this visit is {least}.")
        said |= applies & ~assessed
        resting |= applies & assessed
    yield Floor(Category.NONE, resting & ~said, RESTING)


def has_come_down(visits: Visits, out_of_range: Mask, rules: CriticalRules) -> Mask:
    """Find where CA125 falls back from the level of a leap, at ages that have no risk to say that it has."""
    if CA125 not in visits.results or not out_of_range.any():
        return np.zeros(len(visits), dtype=bool)
    assays, is_high = visits.assays[CA125], is_above(visits, rules.leap_ca125)
    was_above = (assays.earlier >= 0) & is_high[assays.earlier]
    return np.asarray(was_above & assays.usable & ~is_high & out_of_range & ~visits.rows.blocked & ~assays.restarts)


def _highest_at_a_step(steps: Steps, category: Ints) -> Ints:
    """At each step, give the highest category of her climb's steps so far."""
    highest, later_steps = category.copy(), np.flatnonzero(steps.before >= 0)
    for count in np.unique(steps.count[later_steps]).tolist():
        visits = later_steps[steps.count[later_steps] == count]
        highest[visits] = np.maximum(highest[visits], highest[steps.before[visits]])
    return highest


def kept_in_a_climb(visits: Visits, steps: Steps, category: Ints, rules: CriticalRules) -> list[Floor]:
    """At a step, her category is no lower than at any earlier step of the climb. A visit is never made Normal."""
    highest = _highest_at_a_step(steps, category)
    falls = (highest > category) & reaches(steps.level, rules.climb_keeps_times_baseline * steps.baseline)
    falls &= ~_assessed_in_this_climb(visits, steps, rules)
    return [
        Floor(level, falls & (highest == level), f"CA125 is still climbing, so she stays {level.word}.")
        for level in (Category.INTERMEDIATE, Category.ELEVATED, Category.SEVERE)
    ]


def rises_assessed(visits: Visits, steps: Steps, rules: CriticalRules) -> Ints:
    """At each visit, give a bit for each of these rules that a review has lifted."""
    reached = (_long_climbs(visits, steps, rules), *_leaps(visits, rules), doubled_ca125(visits, rules)[0])
    lifted = [already_assessed(visits, CA125, each, rules) for each in reached]
    lifted += [rises.assessed(visits, rules) for rises in find_long_rises(visits, rules)]
    lifted.append(unrepeated_he4(visits, rules)[1])
    lifted.append(_assessed_in_this_climb(visits, steps, rules))
    return np.asarray(2 ** np.arange(len(lifted)) @ np.array(lifted), np.int64)

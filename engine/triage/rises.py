"""The critical rules for a rise in CA125: a climb under any model, and a leap that a risk may not show."""

from collections.abc import Iterator

import numpy as np

from engine.core.columns import Ints, Mask, group_minimum, known, previous_row
from engine.domain.climbs import STEP_RATIO
from engine.domain.visits import Visits
from engine.triage.critical import CA125, Floor, already_assessed, concentrations, reaches, times_her_median
from engine.triage.protocol import Category, CriticalRules
from engine.triage.steps import Steps

RESTING = "CA125 has risen, but she has been assessed at such a level, so the rule does not call her again."
RECENT_RESULTS = 2  # a leap may be from these, since an old spike or its own first step raises her median
LEVEL_RESULTS = 4  # running, within a fifth of each other, make a level
FAR_UP = STEP_RATIO**2  # two steps above her lowest
YOUNG = 40  # under this age the incidence is so low that one leap seldom takes a risk far


def _is_above(visits: Visits, level: float) -> Mask:
    values = concentrations(visits, CA125)
    above = values > level
    if (is_level := values == level).any():
        above |= is_level & (visits.results[CA125].qualifier == ">")
    return above


def _long_climbs(visits: Visits, steps: Steps, rules: CriticalRules) -> Mask:
    is_late_step = steps.is_step & (steps.count >= rules.climb_steps)
    is_high = _is_above(visits, rules.climb_ca125) & reaches(steps.level, rules.climb_times_baseline * steps.baseline)
    return is_late_step & is_high


def _leaps(visits: Visits, rules: CriticalRules) -> tuple[Mask, Mask]:
    """Find the leaps that are Severe, and those that are at least Elevated."""
    severe, elevated = (
        times_her_median(visits, CA125, times, _is_above(visits, level), RECENT_RESULTS)
        for level, times in (
            (rules.severe_leap_ca125, rules.severe_leap_times_median),
            (rules.leap_ca125, rules.leap_times_median),
        )
    )
    return severe, elevated | severe


def _assessed_in_this_climb(visits: Visits, steps: Steps, rules: CriticalRules) -> Mask:
    return already_assessed(visits, CA125, steps.is_step, rules, since=steps.first)


def _is_unsettled(visits: Visits, rules: CriticalRules) -> Mask:
    """Find where CA125 is high, is far above her lowest, and has not yet held one level."""
    rows, unsettled = visits.rows, np.zeros(len(visits), dtype=bool)
    if not (is_high := _is_above(visits, rules.climb_ca125)).any():
        return unsettled
    values = visits.scorable(CA125)
    accepted = np.where(rows.accepted, values, np.nan)
    possible = np.flatnonzero(is_high & reaches(values, FAR_UP * group_minimum(rows.woman, accepted)))
    for visit, first in zip(possible.tolist(), np.searchsorted(rows.woman, rows.woman[possible]).tolist(), strict=True):
        hers = [*accepted[first:visit][known(accepted[first:visit])].tolist(), values[visit]]
        latest = hers[-LEVEL_RESULTS:]
        is_far_up = reaches(hers[-1], FAR_UP * min(hers))
        unsettled[visit] = is_far_up and max(latest) >= STEP_RATIO * min(latest)
    return unsettled


def kept_until_settled(visits: Visits, category: Ints, lacks_risk: Mask, rules: CriticalRules) -> Floor:
    """A flag stays while CA125 is unsettled, whatever its dips. Where there is no risk, that alone is a flag."""
    woman, accepted, unsettled = visits.rows.woman, visits.rows.accepted, _is_unsettled(visits, rules)
    unsettled &= ~already_assessed(visits, CA125, unsettled, rules)
    last_flag = previous_row(woman, unsettled & accepted & (category > Category.NORMAL))
    last_calm = previous_row(woman, ~unsettled & accepted & known(concentrations(visits, CA125)))
    return Floor(
        Category.INTERMEDIATE,
        unsettled & ((last_flag > last_calm) | lacks_risk) & (category < Category.INTERMEDIATE),
        f"CA125 is above {rules.climb_ca125:,g} U/mL, well above her lowest and not yet level, "
        "so this visit is at least Intermediate.",
    )


def rise_floors(visits: Visits, steps: Steps, lacks_risk: Mask, rules: CriticalRules) -> Iterator[Floor]:
    """Yield the rules that go by her results alone. `lacks_risk` are the visits whose CA125 no risk has weighed."""
    long_climb = _long_climbs(visits, steps, rules)
    severe_leap, leap = _leaps(visits, rules)
    is_young = visits.rows.age < YOUNG
    is_short_of_critical = severe_leap & ~reaches(concentrations(visits, CA125), rules.ca125)
    is_from_median = times_her_median(visits, CA125, rules.severe_leap_times_median, is_short_of_critical)
    climbed = f"CA125 has climbed by {rules.climb_steps} or more steps"
    high = f"above {rules.climb_ca125:,g} U/mL and at least {rules.climb_times_baseline:g} times her baseline"
    far, less_far = (
        f"above {level:,g} U/mL and at least {times:g} times her median or one of her last two results"
        for level, times in (
            (rules.severe_leap_ca125, rules.severe_leap_times_median),
            (rules.leap_ca125, rules.leap_times_median),
        )
    )
    no_risk, young = "no risk rests on this CA125, and it is", f"she is under {YOUNG}, and CA125 is"
    said, resting = np.zeros((2, len(visits)), dtype=bool)
    for category, reached, where, why in (
        (Category.SEVERE, long_climb, True, f"{climbed}, to {high}"),
        (Category.SEVERE, severe_leap, lacks_risk, f"{no_risk} {far}"),
        (Category.SEVERE, severe_leap, is_young, f"{young} {far}"),
        (Category.ELEVATED, severe_leap, is_from_median, f"CA125 is {far}"),
        (Category.ELEVATED, leap, lacks_risk, f"{no_risk} {less_far}"),
        (Category.ELEVATED, leap, is_young, f"{young} {less_far}"),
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
    assays, is_above = visits.assays[CA125], _is_above(visits, rules.leap_ca125)
    was_above = (assays.earlier >= 0) & (is_above & out_of_range)[assays.earlier]
    return np.asarray(was_above & assays.usable & ~is_above & out_of_range & ~visits.rows.blocked & ~assays.restarts)


def highest_at_a_step(steps: Steps, category: Ints) -> Ints:
    """At each step, give the highest category of her climb's steps so far."""
    highest, later_steps = category.copy(), np.flatnonzero(steps.before >= 0)
    for count in np.unique(steps.count[later_steps]).tolist():
        visits = later_steps[steps.count[later_steps] == count]
        highest[visits] = np.maximum(highest[visits], highest[steps.before[visits]])
    return highest


def kept_in_a_climb(visits: Visits, steps: Steps, category: Ints, rules: CriticalRules) -> list[Floor]:
    """At a step, her category is no lower than at any earlier step of the climb. A visit is never made Normal."""
    highest = highest_at_a_step(steps, category)
    falls = (highest > category) & reaches(steps.level, rules.climb_keeps_times_baseline * steps.baseline)
    falls &= ~_assessed_in_this_climb(visits, steps, rules)
    return [
        Floor(level, falls & (highest == level), f"CA125 is still climbing, so she stays {level.word}.")
        for level in (Category.INTERMEDIATE, Category.ELEVATED, Category.SEVERE)
    ]


def rises_assessed(visits: Visits, steps: Steps, rules: CriticalRules) -> Ints:
    """At each visit, give a bit for each of these rules that a review has lifted."""
    reached = (_long_climbs(visits, steps, rules), *_leaps(visits, rules), _is_unsettled(visits, rules))
    lifted = [already_assessed(visits, CA125, each, rules) for each in reached]
    return np.asarray(np.packbits([*lifted, _assessed_in_this_climb(visits, steps, rules)], axis=0)[0], np.int64)

"""The critical rules for a rise in CA125: a climb under any model, and a leap where there is no risk."""

from collections.abc import Iterator

import numpy as np

from engine.core.columns import Ints, Mask
from engine.domain.visits import Visits
from engine.triage.critical import CA125, Floor, already_assessed, concentrations, reaches, times_her_median
from engine.triage.protocol import Category, CriticalRules
from engine.triage.steps import Steps

RESTING = "CA125 has risen, but she has been assessed at such a level, so the rule does not call her again."
YOUNG = 40  # under this age the incidence is so low that one leap seldom takes a risk to Severe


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


def _leaps(visits: Visits, rules: CriticalRules, among: Mask) -> tuple[Mask, Mask]:
    """Find the leaps that are Severe, and those that are at least Elevated."""
    severe, elevated = (
        times_her_median(visits, CA125, times, among & _is_above(visits, level))
        for level, times in (
            (rules.severe_leap_ca125, rules.severe_leap_times_median),
            (rules.leap_ca125, rules.leap_times_median),
        )
    )
    return severe, elevated | severe


def _assessed_in_this_climb(visits: Visits, steps: Steps, rules: CriticalRules) -> Mask:
    return already_assessed(visits, CA125, steps.is_step, rules, since=steps.first)


def rise_floors(visits: Visits, steps: Steps, lacks_risk: Mask, rules: CriticalRules) -> Iterator[Floor]:
    """Yield the rules that go by her results alone. `lacks_risk` are the visits whose CA125 no risk has weighed."""
    long_climb = _long_climbs(visits, steps, rules)
    # She may have been assessed at a leap that did have a risk.
    has_events = bool(visits.records.context.events)
    is_young = visits.rows.age < YOUNG
    severe_leap, leap = _leaps(visits, rules, lacks_risk | is_young | has_events)
    no_risk, median = "no risk rests on this CA125, and it is above", "times the median of her earlier results"
    said, resting = np.zeros((2, len(visits)), dtype=bool)
    for category, reached, applies, why in (
        (
            Category.SEVERE,
            long_climb,
            long_climb,
            f"CA125 has climbed by {rules.climb_steps} or more steps, to above {rules.climb_ca125:,g} U/mL and at "
            f"least {rules.climb_times_baseline:g} times her baseline, so this visit is Severe",
        ),
        (
            Category.SEVERE,
            severe_leap,
            severe_leap & lacks_risk,
            f"{no_risk} {rules.severe_leap_ca125:,g} U/mL and at least {rules.severe_leap_times_median:g} {median}, "
            "so this visit is Severe",
        ),
        (
            Category.SEVERE,
            severe_leap,
            severe_leap & is_young,
            f"she is under {YOUNG}, and CA125 is above {rules.severe_leap_ca125:,g} U/mL and at least "
            f"{rules.severe_leap_times_median:g} {median}, so this visit is Severe",
        ),
        (
            Category.ELEVATED,
            leap,
            leap & lacks_risk,
            f"{no_risk} {rules.leap_ca125:,g} U/mL and at least {rules.leap_times_median:g} {median}, "
            "so this visit is at least Elevated",
        ),
    ):
        assessed = already_assessed(visits, CA125, reached, rules)
        yield Floor(category, applies & ~assessed & ~said, f"Critical result: {why}.")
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
    reached = (_long_climbs(visits, steps, rules), *_leaps(visits, rules, np.ones(len(visits), dtype=bool)))
    lifted = [already_assessed(visits, CA125, each, rules) for each in reached]
    return np.asarray(np.packbits([*lifted, _assessed_in_this_climb(visits, steps, rules)], axis=0)[0], np.int64)

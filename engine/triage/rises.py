"""The critical rules for a rise in the leading marker: a climb under any model, and a leap that a risk may not show."""

from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

import numpy as np

from engine.core.columns import Ints, Mask
from engine.domain.critical_rules import CriticalRules, LeadRules
from engine.domain.protocol import Category
from engine.domain.visits import Visits
from engine.triage.critical import (
    Floor,
    already_assessed,
    assessed_at_level,
    concentrations,
    earlier_results,
    is_above,
    reaches,
    with_unit,
)
from engine.triage.kept_flags import unrepeated, ways_up
from engine.triage.long_rises import FAR_UP, find_long_rises
from engine.triage.steps import Steps

RESTING = "is above her earlier level, but she has been assessed at such a level, so the rule does not call her again."
QUICK_YEARS = 0.5  # a model may put a leap in this time down to a benign episode, where only a repeat can tell
RECENT_RESULTS = 2  # a leap may be from these, since an old spike or its own first step raises her median


def _long_climbs(visits: Visits, steps: Steps, lead: LeadRules) -> Mask:
    is_late_step = steps.is_step & (steps.count >= lead.climb_steps)
    is_high = is_above(visits, lead.marker, lead.climb_level) & reaches(
        steps.level, lead.climb_times_baseline * steps.baseline
    )
    return is_late_step & is_high


class Leaps(NamedTuple):
    elevated: Mask  # by the lesser of the two rules, or by either
    severe: Mask
    beside_a_risk: Mask  # as large as a severe one, from her median or, to a new high, from her lowest
    quick: Mask  # the lesser of the two, from a result of the last six months
    quick_and_steep: Mask  # and to the level of a severe one, or by as many times


def _leaps(visits: Visits, lead: LeadRules) -> Leaps:
    leaps = Leaps(*np.zeros((len(Leaps._fields), len(visits)), dtype=bool))
    times, severe_times = lead.leap_times_median, lead.severe_leap_times_median
    is_high, is_very_high = (
        is_above(visits, lead.marker, lead.leap_level),
        is_above(visits, lead.marker, lead.severe_leap_level),
    )
    least_times, ages = min(times, severe_times), visits.rows.age
    for visit, value, earlier_visits, earlier in earlier_results(
        visits, lead.marker, is_high | is_very_high, least_times
    ):
        usual = median(earlier)
        start = min(usual, *earlier[-RECENT_RESULTS:])
        leaps.severe[visit] = is_very_high[visit] and reaches(value, severe_times * start)
        leaps.elevated[visit] = leaps.severe[visit] or (is_high[visit] and reaches(value, times * start))
        start = min(earlier) if value > max(earlier) else usual
        leaps.beside_a_risk[visit] = is_very_high[visit] and reaches(value, severe_times * start)
        is_recent = ages[visit] - ages[earlier_visits] <= QUICK_YEARS
        if is_high[visit] and is_recent.any():
            start = max(usual, np.array(earlier)[is_recent].min())
            leaps.quick[visit] = reaches(value, times * start)
            leaps.quick_and_steep[visit] = reaches(value, (times if is_very_high[visit] else severe_times) * start)
    return leaps


def _rebounds(visits: Visits, lead: LeadRules) -> tuple[Mask, Mask]:
    """Find where she has doubled since old highs came down, and where she has gone on from there to a leap.

    Those highs hold her median up, and a model may take them for her baseline.
    """
    has_doubled, has_leapt = np.zeros((2, len(visits)), dtype=bool)
    is_high, times = is_above(visits, lead.marker, lead.leap_level), lead.climb_times_baseline
    for visit, value, _, earlier in earlier_results(visits, lead.marker, is_high, times):
        # Her median alone would not do, since the first result of the new rise may pass it.
        highs = sorted(each for each in earlier if each > lead.leap_level)
        old_level = max([median(earlier), *highs[-2:-1]])
        last_high = max(place for place, each in enumerate(earlier) if each >= min(old_level, value))
        lowest_since = min(earlier[last_high:])
        if last_high > 0 and reaches(old_level, FAR_UP * lowest_since):
            has_doubled[visit] = reaches(value, times * lowest_since)
            is_second_rise = earlier[-1] > lowest_since
            has_leapt[visit] = is_second_rise and reaches(value, lead.leap_times_median * lowest_since)
    return has_doubled, has_leapt


def _assessed_in_this_climb(visits: Visits, steps: Steps, rules: CriticalRules) -> Mask:
    return already_assessed(visits, rules.lead.marker, steps.is_step, rules, since=steps.first)


def rise_floors(
    visits: Visits, steps: Steps, lacks_risk: Mask, rules: CriticalRules, young_age: int
) -> Iterator[Floor]:
    """Yield the rules that go by her results alone. No risk has weighed the leading marker where it `lacks_risk`."""
    lead, marker = rules.lead, rules.lead.marker
    long_climb = _long_climbs(visits, steps, lead)
    leap, severe_leap, far_rise, quick_leap, steep_leap = _leaps(visits, lead)
    rebound, steep_rebound = _rebounds(visits, lead)
    is_young = visits.rows.age < young_age
    is_short_of_critical = ~reaches(concentrations(visits, marker), lead.severe_level)
    climbed = f"{marker} has climbed by {lead.climb_steps} or more steps"
    high = f"above {with_unit(visits, marker, lead.climb_level)} and at least "
    high += f"{lead.climb_times_baseline:g} times her baseline"
    far, less_far = (
        f"above {with_unit(visits, marker, level)} and at least {times:g} times her"
        for level, times in (
            (lead.severe_leap_level, lead.severe_leap_times_median),
            (lead.leap_level, lead.leap_times_median),
        )
    )
    quick = f"within six months, {marker} has gone {less_far} median"
    back = f"{marker} came down from her earlier level, and has since gone up by at least"
    start = "median or one of her last two results"
    no_risk, young = f"no risk rests on this {marker}, and it is", f"she is under {young_age}, and {marker} is"
    said, resting = np.zeros((2, len(visits)), dtype=bool)
    for category, reached, where, why in (
        (Category.SEVERE, long_climb, True, f"{climbed}, to {high}"),
        (Category.SEVERE, severe_leap, lacks_risk, f"{no_risk} {far} {start}"),
        (Category.SEVERE, severe_leap, is_young, f"{young} {far} {start}"),
        (Category.ELEVATED, far_rise, is_short_of_critical, f"{marker} is {far} earlier level"),
        (Category.ELEVATED, leap, lacks_risk, f"{no_risk} {less_far} {start}"),
        (Category.ELEVATED, leap, is_young, f"{young} {less_far} {start}"),
        (Category.ELEVATED, steep_leap, is_short_of_critical, f"{quick}, and is very high or has risen steeply"),
        (Category.ELEVATED, steep_rebound, is_short_of_critical, f"{back} {lead.leap_times_median:g} times"),
        (Category.INTERMEDIATE, rebound, is_short_of_critical, f"{back} {lead.climb_times_baseline:g} times"),
        (Category.INTERMEDIATE, quick_leap, is_short_of_critical, quick),
    ):
        applies, assessed = reached & where, already_assessed(visits, marker, reached, rules)
        least = category.word if category == Category.SEVERE else f"at least {category.word}"
        yield Floor(category, applies & ~assessed & ~said, f"Critical result: {why}, so this visit is {least}.")
        said |= applies & ~assessed
        resting |= applies & assessed
    yield Floor(Category.NONE, resting & ~said, f"{marker} {RESTING}")


def has_come_down(visits: Visits, out_of_range: Mask, lead: LeadRules) -> Mask:
    """Find where the marker falls back from the level of a leap, at ages that have no risk to say that it has."""
    if lead.marker not in visits.results or not out_of_range.any():
        return np.zeros(len(visits), dtype=bool)
    assays, is_high = visits.assays[lead.marker], is_above(visits, lead.marker, lead.leap_level)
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
    lead, highest = rules.lead, _highest_at_a_step(steps, category)
    falls = (highest > category) & reaches(steps.level, lead.climb_keeps_times_baseline * steps.baseline)
    falls &= ~_assessed_in_this_climb(visits, steps, rules)
    return [
        Floor(level, falls & (highest == level), f"{lead.marker} is still climbing, so she stays {level.word}.")
        for level in (Category.INTERMEDIATE, Category.ELEVATED, Category.SEVERE)
    ]


def rises_assessed(visits: Visits, steps: Steps, rules: CriticalRules, young_age: int) -> Ints:
    """At each visit, give a bit for each of these rules that a review has lifted."""
    lead = rules.lead
    reached = (_long_climbs(visits, steps, lead), *_leaps(visits, lead), *_rebounds(visits, lead))
    lifted = [already_assessed(visits, lead.marker, each, rules) for each in reached]
    lifted += [way.is_reviewed for way in ways_up(visits, find_long_rises(visits, rules, young_age), rules)]
    lifted += [unrepeated(visits, each)[1] for each in rules.supporting]
    lifted.append(_assessed_in_this_climb(visits, steps, rules))
    lifted += [assessed_at_level(visits, each, rules) for each in rules.supporting]
    return np.asarray(2 ** np.arange(len(lifted)) @ np.array(lifted), np.int64)

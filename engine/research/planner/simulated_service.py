"""Run one strategy on simulated women. A lab's own triage and pathway say what each needs next, and when.

This plays only the people: the woman who comes or does not, the sonographer and the clinician.

To score her after every test would read her history over and over. So each round supposes that all her remaining
tests will be routine, scores them together, and keeps them as far as the first that is not. No visit's category
depends on a later one, so that gives what a lab would.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.columns import Columns, Floats, Ints, Mask, first_row, known, objects
from engine.core.formatting import DAYS_A_YEAR
from engine.core.progress import Progress, portion
from engine.domain.records import Context, Entries, Event, EventKind, Records, Results
from engine.pathway.calls import Call, Need
from engine.pathway.journey import Journey, journeys, own_needs
from engine.pathway.next_step import next_step
from engine.pathway.transitions import advance
from engine.research.planner.population import MOST_TURNS, YEARS_TO_FINISH, Population
from engine.research.planner.settings import PlanSettings
from engine.research.planner.strategies import Strategy
from engine.triage.assessment import Assessments

LEAST_GAP_DAYS = 7  # between any two of her appointments
DAYS_TO_ASK_AGAIN = 28  # after she has missed anything but a routine test


@dataclass
class Tests(Columns):
    woman: Ints
    day: Floats
    category: Ints  # as it was when the test was taken

    @classmethod
    def unscored(cls, woman: Ints, day: Floats) -> "Tests":
        return cls(woman, day, np.zeros(len(woman), dtype=np.int64))

    def in_order(self) -> "Tests":
        return self.take(np.lexsort((self.day, self.woman)))


@dataclass
class Outcomes(Columns):
    """What became of each woman."""

    weight: Floats
    years: Floats  # under screening, until she left, was operated on or had symptoms
    tests: Ints
    scans: Ints
    assessments: Ints
    operations: Mask
    screen_detected: Mask
    interval_cancers: Mask
    lead_months: Floats  # NaN unless her cancer was screen-detected


def _sample_key(day: Floats) -> Ints:
    """Number a change as a lab would: in order of time, with her blood recorded before that day's event."""
    return (2 * day).astype(np.int64)


class SimulatedService:
    def __init__(self, women: Population, strategy: Strategy, settings: PlanSettings) -> None:
        self.women, self.strategy, self.settings, count = women, strategy, settings, len(women)
        self.routine = strategy.scorer.rules.protocol_for(settings.risk_group).normal
        self.tests = Tests.unscored(np.zeros(0, dtype=np.int64), np.zeros(0))
        self.events: dict[str, list[Event]] = {}
        self.calls: dict[str, list[Call]] = {}
        self.need = np.full(count, Need.ROUTINE)
        self.next_day = women.entry_day.copy()  # on which she will come. Infinite once she never will
        self._followed_to = women.last_day.copy()
        self._awaiting_assessment: dict[int, Journey] = {}
        self._scans, self._assessments = np.zeros((2, count), dtype=np.int64)
        self._operation_day, self._is_found = np.full(count, np.inf), np.zeros(count, dtype=bool)

    def run(self, progress: Progress) -> Outcomes:
        while len(coming := np.flatnonzero(np.isfinite(self.next_day))):
            done = 1 - len(coming) / len(self.women)
            progress("", done)
            if self._awaiting_assessment:
                self._assess()
            else:
                self._take_blood(coming, portion(progress, done, done))
        return self._outcomes()

    def _attended(self, who: Ints, need: Ints, due: Floats, last_seen: Floats) -> Floats:
        """Give the day on which each would come, if she stayed well and her screening went on."""
        women, settings, is_routine = self.women, self.settings, need == Need.ROUTINE
        attendance = np.where(is_routine, settings.attendance, settings.follow_up_attendance) / 100
        due, asked = np.fmax(due, last_seen), np.arange(len(who))
        while len(asked):
            misses = women.coming.at(who[asked], women.years(who[asked], due[asked])) >= attendance[asked]
            asked = asked[misses & (due[asked] < self._given_up_on(who[asked], is_routine[asked]))]
            due[asked] = np.where(is_routine[asked], self.routine.due(due[asked]), due[asked] + DAYS_TO_ASK_AGAIN)
        late = np.round(2 * settings.days_late * women.lateness.at(who, women.years(who, due)))
        return np.asarray(np.maximum(due + late, last_seen + LEAST_GAP_DAYS))

    def _given_up_on(self, who: Ints, is_routine: Mask | bool) -> Floats:
        """Routine tests stop a little early, or a punctual woman's sixth annual test could fall within five years."""
        beyond = np.where(is_routine, -LEAST_GAP_DAYS, YEARS_TO_FINISH * DAYS_A_YEAR)
        return np.asarray(self.women.last_day[who] + beyond)

    def _comes(self, who: Ints, day: Floats, is_routine: Mask | bool) -> Mask:
        return day < np.minimum(self._given_up_on(who, is_routine), self.women.symptoms_day[who])

    def _invite(self, who: Ints, need: Ints, due: Floats, last_seen: Floats) -> None:
        day, is_routine = self._attended(who, need, due, last_seen), need == Need.ROUTINE
        self.need[who], self.next_day[who] = need, np.where(self._comes(who, day, is_routine), day, np.inf)
        awaited_to = np.minimum(day + 1, self._given_up_on(who, is_routine))
        self._followed_to[who] = np.maximum(self._followed_to[who], awaited_to)

    def _tests_ahead(self, who: Ints) -> Tests:
        """Give each woman's next test and, unless she comes for a scan, the routine ones that may follow it."""
        ahead = [Tests.unscored(who, self.next_day[who])]
        who = who[self.need[who] != Need.SCAN]
        day = self.next_day[who]
        while len(who):
            day = self._attended(who, np.full(len(who), Need.ROUTINE), self.routine.due(day), day)
            comes = self._comes(who, day, is_routine=True)
            who, day = who[comes], day[comes]
            ahead.append(Tests.unscored(who, day))
        return Tests.join(ahead)

    def records(self, tests: Tests) -> Records:
        """Give what a lab would hold of these tests, with an entry for each."""
        women, markers, who, count = self.women, self.strategy.markers, tests.woman, len(tests)
        entries = Entries.of(
            count,
            origin=_sample_key(tests.day),  # a call needs only to tell her own samples apart
            source=_sample_key(tests.day),
            patient_id=women.ids[who],
            filed_under=women.ids[who],
            birth_day=women.birth_day[who],
            risk_group=women.risk_group[who],
            menopause=women.stated_menopause(who, tests.day),
            is_visit=np.ones(count, dtype=bool),
            day=tests.day,
        )
        values = np.concatenate([women.results(marker, who, tests.day) for marker in markers])
        given = np.flatnonzero(known(values))
        results = Results.of(
            len(given), entry=given % count, marker=objects(markers)[given // count], value=values[given]
        )
        events = {her: self.events[her] for her in women.ids[np.unique(who)] if her in self.events}
        return Records(entries, results, Context(events=events))

    def _take_blood(self, who: Ints, progress: Progress) -> None:
        scorer = self.strategy.scorer
        tests = Tests.join([self.tests.take(np.isin(self.tests.woman, who)), self._tests_ahead(who)]).in_order()
        assessed = scorer.judge(scorer.visits(self.records(tests)), progress)
        tests.category, needs = assessed.category, own_needs(assessed)

        is_new = tests.day >= self.next_day[tests.woman]
        is_as_supposed = (needs == Need.ROUTINE) & (assessed.due_day == self.routine.due(tests.day))
        is_her_last = np.diff(tests.woman, append=-1) != 0
        her_latest = first_row(tests.woman, is_new & (~is_as_supposed | is_her_last))
        is_taken, latest = np.arange(len(tests)) <= her_latest, her_latest[is_her_last]
        self.tests = Tests.join([self.tests, tests.take(is_new & is_taken)])

        is_called = (needs[latest] >= Need.SCAN) | (self.need[who] == Need.SCAN)
        uncalled = latest[~is_called]
        self._invite(tests.woman[uncalled], needs[uncalled], assessed.due_day[uncalled], tests.day[uncalled])
        if is_called.any():
            theirs = is_taken & np.isin(tests.woman, who[is_called])
            self._follow_the_pathway(tests.take(theirs), assessed.take(theirs), progress)

    def _follow_the_pathway(self, tests: Tests, assessed: Assessments, progress: Progress) -> None:
        """Open the calls that their latest tests raise, and scan those who came for that."""
        scorer, who = self.strategy.scorer, np.unique(tests.woman)
        visits = scorer.visits(self.records(tests))
        theirs = list(journeys(visits, assessed, _sample_key(tests.day), scorer.rules, {}, {}, also=True))
        for place, (her, journey) in enumerate(zip(who.tolist(), theirs, strict=True)):
            if place % 256 == 0:
                progress("", 0)
            sample, calls = journey.samples[-1], self.calls.get(journey.patient_id, [])
            self.calls[journey.patient_id] = advance(journey, calls, sample.raised_by, {sample.visit}, {sample.visit})
            if self.need[her] == Need.SCAN:
                theirs[place] = self._record(journey, self._scan(her, sample.day), sample.day)
        self._invite_as_listed(who, theirs, np.array([journey.samples[-1].day for journey in theirs]))

    def _scan(self, her: int, day: float) -> EventKind:
        shows = self.women.has_findable_tumour(her, day) and not self.women.hidden.is_hidden[her]
        abnormal = self.settings.scan_sensitivity if shows else 100 - self.settings.scan_specificity
        luck = self.women.scan_luck[her, self._scans[her] % MOST_TURNS]
        self._scans[her] += 1
        return EventKind.SCAN_ABNORMAL if 100 * luck < abnormal else EventKind.SCAN_NORMAL

    def _record(self, journey: Journey, kind: EventKind, day: float) -> Journey:
        her, key = journey.patient_id, int(_sample_key(np.array(day))) + 1
        self.events[her] = [*journey.events, Event(key, kind, day, day, math.nan, "", her)]
        journey = replace(journey, events=self.events[her])
        self.calls[her] = advance(journey, self.calls[her], key, (), ())
        return journey

    def _invite_as_listed(self, who: Ints, theirs: Sequence[Journey], last_seen: Floats) -> None:
        steps = [next_step(journey, self.calls[journey.patient_id]) for journey in theirs]
        needs = np.array([step.need for step in steps], dtype=np.int64)
        self._invite(who, needs, np.array([step.due_day for step in steps]), last_seen)
        for her, journey in zip(who.tolist(), theirs, strict=True):
            if self.need[her] == Need.ASSESSMENT and math.isfinite(self.next_day[her]):
                self._awaiting_assessment[her] = journey

    def _assess(self) -> None:
        """A clinician sends her for surgery, which ends her screening, or returns her to routine."""
        women, settings, returned = self.women, self.settings, {}
        for her, journey in self._awaiting_assessment.items():
            day = float(self.next_day[her])
            has_cancer = women.has_findable_tumour(her, day)
            luck = women.assessment_luck[her, self._assessments[her] % MOST_TURNS]
            self._assessments[her] += 1
            if 100 * luck < (settings.surgery_with_cancer if has_cancer else settings.surgery_without_cancer):
                self._operation_day[her] = day = min(day + 7 * settings.weeks_to_surgery, women.symptoms_day[her])
                self._is_found[her], self.next_day[her] = women.has_findable_tumour(her, day), np.inf
                self._record(journey, EventKind.SURGERY, day)
            else:
                returned[her] = self._record(journey, EventKind.ASSESSED, day)
        self._awaiting_assessment = {}
        who = np.array(list(returned), dtype=np.int64)
        self._invite_as_listed(who, list(returned.values()), self.next_day[who])

    def _outcomes(self) -> Outcomes:
        women, is_operated = self.women, np.isfinite(self._operation_day)
        end = np.minimum.reduce([women.last_day, women.symptoms_day, self._operation_day])
        lead_days = women.symptoms_day - np.where(self._is_found, self._operation_day, np.nan)
        return Outcomes(
            weight=women.weight,
            years=(end - women.entry_day) / DAYS_A_YEAR,
            tests=np.bincount(self.tests.woman, minlength=len(women)),
            scans=self._scans,
            assessments=self._assessments,
            operations=is_operated,
            screen_detected=self._is_found,
            interval_cancers=~is_operated & (women.symptoms_day < self._followed_to),
            lead_months=12 * lead_days / DAYS_A_YEAR,
        )

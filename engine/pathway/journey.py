"""One woman's samples and events in order of time, as the pathway reads them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.core.columns import Ints, Mask, any_in_group, is_among, known
from engine.domain.facts import CASE, Facts
from engine.domain.records import Event, EventKind, Records
from engine.domain.unsampled import first_due_day, unsampled
from engine.domain.visits import Visits
from engine.pathway.calls import Call, Finding, Need
from engine.pathway.events import STOPS
from engine.triage.assessment import Assessments
from engine.triage.protocol import Category, Protocol
from engine.triage.rules import Rules

SCAN_PAIRING_DAYS = 14  # blood taken this soon after a scan belongs to the same repeat
_NEED_OF_CATEGORY = np.array([Need.RESULT, Need.ROUTINE, Need.REPEAT, Need.SCAN, Need.ASSESSMENT])


class Sample(NamedTuple):
    """A visit, with what its stored risk asks for."""

    visit: int  # its position among the visits
    time: float
    day: float
    age: float
    is_accepted: bool
    is_complete: bool  # it has a full risk
    category: int
    need: int  # by its own results: a flag that it only carries forward calls for nothing new
    need_of_action: int  # with any such flag
    due_day: float
    action: str
    raised_by: int  # the change with which it reached its category
    file_hash: str
    is_history: bool  # it was loaded as already reported
    origins: tuple[int, ...]  # of its accepted entries; a call knows its sample by one of them
    filed_under: str


@dataclass(frozen=True)
class Journey:
    patient_id: str
    samples: Sequence[Sample]
    events: Sequence[Event]  # with her diagnosis, if she has one
    protocol: Protocol
    has_held_row: bool
    merged_by: int  # the latest change that merged another ID into hers, or 0
    first_due_day: float = math.nan  # if she has given no sample
    diagnosis_first_told: int = 0  # the change that did so, if her recall has ever been resumed

    def sample(self, origin: int | None) -> Sample | None:
        return next((sample for sample in self.samples if origin in sample.origins), None)

    def event(self, key: int | None) -> Event | None:
        return next((event for event in self.events if event.key == key), None)

    def judged_with(self, scan: Event) -> Sample | None:
        """Find the sample that goes with a scan: her latest, up to a fortnight after it."""
        judged = None
        for sample in self.samples:
            if not sample.time <= scan.time:
                is_soon = sample.day - scan.day <= SCAN_PAIRING_DAYS
                if not (is_soon and sample.is_complete and sample.need < Need.ASSESSMENT):
                    break
            judged = sample
        return judged

    def finding(self, event: Event) -> Finding | None:
        """Say what an event amounts to as an answer. A pause is none, nor a stop that is a clerk's or has ended."""
        if event.kind == EventKind.SCAN_NORMAL:
            judged = self.judged_with(event)
            return Finding.STILL_ELEVATED if judged and judged.category >= Category.ELEVATED else Finding.CLEAR
        if event.kind in STOPS:
            holds = event.may_answer and not self.has_ended(event) and not self.is_flagged_since(event)
            return Finding.STOP if holds else None
        return {
            EventKind.SCAN_UNSATISFACTORY: Finding.UNSATISFACTORY,
            EventKind.SCAN_ABNORMAL: Finding.ABNORMAL,
            EventKind.REFERRED: Finding.REFERRAL,
            EventKind.INVESTIGATING: Finding.REFERRAL,
            EventKind.REVIEW: Finding.REVIEW,
            EventKind.ASSESSED: Finding.REVIEW,
        }.get(event.kind)

    def has_ended(self, event: Event) -> bool:
        """Say whether recall has been resumed since a pause or a stop. Nobody ends a stop that is yet to be told."""
        later = self.events[self.events.index(event) + 1 :]
        told_by = self.diagnosis_first_told if event.kind == EventKind.DIAGNOSIS else event.key
        return event.kind != EventKind.DEATH and any(
            each.kind == EventKind.RESUME and (event.kind not in STOPS or each.key > told_by) for each in later
        )

    def is_flagged_since(self, event: Event) -> bool:
        """Say whether she has a flag that was taken after the event, or that reached the lab after it was recorded."""
        for sample in self.samples:
            is_later = not sample.time <= event.time
            least = Need.REPEAT if is_later or sample is self.samples[-1] else Need.SCAN
            if sample.need >= least and (is_later or not was_known(sample.raised_by, event)):
                return True
        return False

    def had_in_view(self, event: Event, call: Call) -> bool:
        """Say whether whoever recorded the event could have known of the call."""
        is_her_record = event.filed_under == call.filed_under or event.key > self.merged_by
        return event.kind == EventKind.DIAGNOSIS or (is_her_record and was_known(call.raised_by, event))


def was_known(change: int, event: Event) -> bool:
    """Say whether the lab had a change when the event was recorded. A diagnosis explains all that came before it."""
    return change < event.key or event.kind == EventKind.DIAGNOSIS


def own_needs(assessed: Assessments) -> Ints:
    """Give what each visit asks for by its own results."""
    by_category = _NEED_OF_CATEGORY[assessed.flagged_as]
    return np.where(assessed.complete, by_category, np.maximum(by_category, Need.RESULT))


def is_diagnosed(facts: Facts) -> Mask:
    return np.asarray((facts.outcome == CASE) & known(facts.diagnosis_day))


def _with_diagnosis(events: Sequence[Event], facts: Facts, her: int, patient_id: str, is_dated: bool) -> list[Event]:
    hers, day = list(events), float(facts.diagnosis_day[her])
    if facts.outcome[her] == CASE and not math.isnan(day):
        source, time = int(facts.diagnosis_source[her]), day if is_dated else math.inf
        hers.append(Event(source, EventKind.DIAGNOSIS, day, time, math.nan, "", patient_id))
    return sorted(hers, key=lambda event: event.time)


def _diagnosis_first_told(records: Records, patient_id: str, day: float) -> int:
    """Files repeat a diagnosis, and its stage is added later: neither stops her recall a second time."""
    if math.isnan(day) or all(each.kind != EventKind.RESUME for each in records.context.events.get(patient_id, ())):
        return 0
    entries = records.entries
    return int(entries.source[(entries.diagnosis_day == day) & (entries.patient_id == patient_id)].min())


def journeys(
    visits: Visits,
    assessed: Assessments,
    raised_by: Ints,
    rules: Rules,
    calls: Mapping[str, Sequence[Call]],
    merged_by: Mapping[str, int],
    also: Mask | bool = False,
) -> Iterator[Journey]:
    """Yield the journey of each woman who has had more than blood tests, needs more, or has had none.

    `also` are visits whose women are wanted in any case.
    """
    rows, entries, events = visits.rows, visits.records.entries, visits.records.context.events
    needs, diagnosed = own_needs(assessed), is_diagnosed(visits.facts)
    is_eventful = any_in_group(rows.woman, (needs >= Need.SCAN) | (assessed.managed_as >= Category.ELEVATED) | also)
    is_eventful |= rows.waiting | diagnosed | is_among(rows.patient_id, {*events, *calls})
    is_eventful &= known(rows.patient_id)
    chosen = np.flatnonzero(is_eventful)
    origins: dict[int, tuple[int, ...]] = dict.fromkeys(chosen.tolist(), ())
    theirs = np.append(is_eventful, False)[visits.of_entry] & ~entries.held
    for visit, origin in zip(visits.of_entry[theirs].tolist(), entries.origin[theirs].tolist(), strict=True):
        origins[visit] += (origin,)
    columns = (
        *(column[chosen] for column in (rows.time, rows.day, rows.age, rows.accepted, assessed.complete)),
        *(column[chosen] for column in (assessed.category, needs, _NEED_OF_CATEGORY[assessed.managed_as])),
        *(column[chosen] for column in (assessed.due_day, assessed.action, raised_by)),
        *(column[rows.entry[chosen]] for column in (entries.file_hash, entries.is_history)),
    )
    filed_under = entries.filed_under[rows.entry[chosen]]
    fields = zip(origins, *(column.tolist() for column in columns), origins.values(), filed_under, strict=True)
    by_woman: dict[str, list[Sample]] = {}
    for patient_id, sample in zip(rows.patient_id[chosen], map(Sample._make, fields), strict=True):
        by_woman.setdefault(patient_id, []).append(sample)

    protocols = {group: rules.protocol_for(group) for group in set(rows.risk_group[chosen])}
    for patient_id, samples in by_woman.items():
        last, is_dated = samples[-1].visit, not all(math.isnan(sample.day) for sample in samples)
        yield Journey(
            patient_id,
            samples,
            _with_diagnosis(events.get(patient_id, ()), visits.facts, last, patient_id, is_dated),
            protocols[rows.risk_group[last]],
            bool(rows.waiting[last]),
            merged_by.get(patient_id, 0),
            diagnosis_first_told=_diagnosis_first_told(visits.records, patient_id, visits.facts.diagnosis_day[last]),
        )
    yield from _without_samples(visits, rules, merged_by)


def _without_samples(visits: Visits, rules: Rules, merged_by: Mapping[str, int]) -> Iterator[Journey]:
    women, events = unsampled(visits), visits.records.context.events
    protocols = {group: rules.protocol_for(group) for group in set(women.facts.risk_group)}
    for her, patient_id in enumerate(women.patient_id):
        yield Journey(
            patient_id,
            (),
            _with_diagnosis(events.get(patient_id, ()), women.facts, her, patient_id, is_dated=True),
            protocols[women.facts.risk_group[her]],
            False,
            merged_by.get(patient_id, 0),
            first_due_day(visits.records, patient_id),
            _diagnosis_first_told(visits.records, patient_id, women.facts.diagnosis_day[her]),
        )

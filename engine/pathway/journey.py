"""One woman's samples and events in order of time, as the pathway reads them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median
from typing import NamedTuple

import numpy as np

from engine.core.columns import Ints, Mask, any_in_group, is_among, known, rows_by_value
from engine.domain.facts import CASE, Facts, is_of_unknown_site
from engine.domain.protocol import Category, Protocol
from engine.domain.records import BY_HAND, Entries, Event, EventKind, Level, Records, Seen
from engine.domain.unsampled import first_due_day, unsampled
from engine.domain.visits import Visits
from engine.pathway.calls import RESTORED_CAUSES, Call, Finding, Need
from engine.pathway.events import DEPARTURES, OPERATIONS, REFERRALS, SCANS, SIGNS_OF_HER, STOPS
from engine.triage.assessment import Assessments
from engine.triage.rules import Rules
from engine.triage.worsening import is_worse, levels_at, levels_seen

SCAN_PAIRING_DAYS = 14  # blood taken this soon after a scan belongs to the same repeat
# A kind of event that is not here answers nothing.
_FINDINGS = {
    EventKind.SCAN_UNSATISFACTORY: Finding.UNSATISFACTORY,
    EventKind.SCAN_ABNORMAL: Finding.ABNORMAL,
    EventKind.REFERRED: Finding.REFERRAL,
    EventKind.INVESTIGATING: Finding.REFERRAL,
    EventKind.REVIEW: Finding.REVIEW,
    EventKind.ASSESSED: Finding.REVIEW,
    EventKind.DECLINED: Finding.DECLINED,
    EventKind.TRANSFERRED: Finding.TRANSFERRED,
    EventKind.LOST: Finding.LOST,
    **dict.fromkeys((EventKind.SURGERY, EventKind.DEATH, EventKind.DIAGNOSIS), Finding.STOP),
}
ANSWERS = (EventKind.SCAN_NORMAL, *_FINDINGS)
_ACCEPTANCES = (EventKind.SCAN_BOOKED, *SCANS, *REFERRALS)  # each shows that she no longer declines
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
    arrived_by: int  # the change that brought the latest of its entries
    levels: Mapping[str, Level]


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
    seen: Mapping[int, Seen] = field(default_factory=dict)  # by the change that recorded an event or closed a call
    enrolled_anew_by: int = 0  # the latest change that enrolled an ID of hers with no sample, if she has been merged
    without_histology: Sequence[Event] = ()  # her operations whose outcome nobody has recorded
    has_cancer_of_unknown_site: bool = False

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
        """Say what an event amounts to as an answer. A stop that is a clerk's, or has ended, is none."""
        if event.kind == EventKind.SCAN_NORMAL:
            judged = self.judged_with(event)
            return Finding.STILL_ELEVATED if judged and judged.category >= Category.ELEVATED else Finding.CLEAR
        if event.kind in STOPS and (not event.may_answer or self.has_ended(event) or self.is_flagged_since(event)):
            return None
        if event.kind == EventKind.DECLINED and self._has_changed_her_mind(event):
            return None
        return _FINDINGS.get(event.kind)

    def _has_changed_her_mind(self, declined: Event) -> bool:
        """Say whether a booking, a scan or a referral followed, before any other answer had taken its place."""
        later = (each for each in self.events if each.key > declined.key and each.time >= declined.time)
        return next((each.kind for each in later if each.kind in (*_ACCEPTANCES, *ANSWERS)), None) in _ACCEPTANCES

    @property
    def is_diagnosed(self) -> bool:
        """Say whether she has a dated cancer of a screened site, and her recall has not been resumed since."""
        return any(event.kind == EventKind.DIAGNOSIS and not self.has_ended(event) for event in self.events)

    def has_ended(self, event: Event) -> bool:
        """Say whether a pause or a stop is over. Nobody resumes recall after a stop that is yet to be told."""
        later = self.events[self.events.index(event) + 1 :]
        told_by = self.diagnosis_first_told if event.kind == EventKind.DIAGNOSIS else event.key
        is_resumed = event.kind != EventKind.DEATH and any(
            each.kind == EventKind.RESUME and (event.kind not in STOPS or each.key > told_by) for each in later
        )
        return is_resumed or (event.kind in DEPARTURES and self._has_come_back(event))

    def _has_come_back(self, departure: Event) -> bool:
        """Any sample or sign of her finds a woman who was lost. Any other must come back under an ID since merged."""
        recorded = (departure.time, departure.key)
        later = [each for each in self.samples if each.is_accepted and (each.time, each.arrived_by) > recorded]
        is_heard_of = any(each.kind in SIGNS_OF_HER and (each.time, each.key) > recorded for each in self.events)
        if departure.kind == EventKind.LOST and (later or is_heard_of or self._had_a_sample_on_its_way(departure)):
            return True
        has_other_id = any(sample.filed_under != departure.filed_under for sample in later)
        return departure.key < self.merged_by and (has_other_id or self.enrolled_anew_by > departure.key)

    def _had_a_sample_on_its_way(self, event: Event) -> bool:
        """Say whether her latest sample, whatever its date, is one that whoever recorded the event did not see."""
        seen, accepted = self.seen.get(event.key), [each for each in self.samples if each.is_accepted]
        return seen is not None and any(
            each.arrived_by > event.key and not each.is_history and levels_seen(seen, each.origins) is None
            for each in accepted[-1:]
        )

    def is_flagged_since(self, event: Event) -> bool:
        """Say whether she has a flag that was taken after the event, or that whoever recorded it did not see."""
        for sample in self.samples:
            is_later = not sample.time <= event.time
            least = Need.REPEAT if is_later or sample is self.samples[-1] else Need.SCAN
            if sample.need >= least and (is_later or not self.saw(event, sample)):
                return True
        return False

    def is_worse_since(self, change: int | None, sample: Sample | None) -> bool:
        """Say whether a flagged sample's results are worse than those that a person saw at that change.

        A higher category is not asked about here: it renews the sample's `raised_by`, and opens a call of its own.
        """
        if change is None or sample is None or sample.need == Need.ROUTINE:
            return False
        was = levels_seen(self.seen.get(change), sample.origins)
        return was is not None and any(
            is_worse(was.get(marker), now, self._critical_levels(marker, sample))
            for marker, now in sample.levels.items()
        )

    def _critical_levels(self, marker: str, sample: Sample) -> list[float]:
        rules = self.protocol.critical
        if marker == rules.lead.marker:
            return [rules.lead.severe_level]
        earlier = [
            each.levels[marker].value for each in self.samples if each.visit < sample.visit and marker in each.levels
        ]
        own = [each for each in rules.supporting if each.marker == marker]
        return [each.elevated_level for each in own] + [each.times_median * median(earlier) for each in own if earlier]

    def saw(self, event: Event, sample: Sample) -> bool:
        """Say whether whoever recorded the event saw the sample as it is now, or no better."""
        if event.kind == EventKind.DIAGNOSIS:  # which explains all that came before it
            return True
        # A merge is refused if the other ID's stop would hide her flag, so a stop is on her record whatever its ID.
        is_her_record = event.kind in STOPS or self._is_on_the_record_of(event, sample.filed_under)
        return is_her_record and sample.raised_by < event.key and not self.is_worse_since(event.key, sample)

    def _is_on_the_record_of(self, event: Event, filed_under: str) -> bool:
        return event.filed_under == filed_under or event.key > self.merged_by

    def had_in_view(self, event: Event, call: Call) -> bool:
        """Say whether whoever recorded the event could have known of the call, and saw its results as they are."""
        if event.kind == EventKind.DIAGNOSIS:  # one that a restore brings back had not answered her call
            return call.cause not in RESTORED_CAUSES or call.raised_by < event.key
        is_her_record = self._is_on_the_record_of(event, call.filed_under)
        is_worse_now = self.is_worse_since(event.key, self.sample(call.sample))
        return is_her_record and call.raised_by < event.key and not is_worse_now

    def is_about(self, event: Event, call: Call) -> bool:
        """Say whether the event had the call in view, and is not an old one that was typed in late."""
        return call.time <= event.time and self.had_in_view(event, call)

    def outgrown_answer(self, call: Call) -> Event | None:
        """Find the latest answer to a call that no longer holds, because its results have become worse."""
        answers = (each for each in reversed(self.events) if each.kind in ANSWERS and each.key > call.raised_by)
        return next((each for each in answers if self.is_worse_since(each.key, self.sample(call.sample))), None)

    def as_seen_now(self) -> Seen:
        return Seen({sample.origins[0]: sample.levels for sample in self.samples if sample.origins})


def own_needs(assessed: Assessments) -> Ints:
    """Give what each visit asks for by its own results."""
    by_category = _NEED_OF_CATEGORY[assessed.flagged_as]
    return np.where(assessed.complete, by_category, np.maximum(by_category, Need.RESULT))


def is_diagnosed(facts: Facts) -> Mask:
    return np.asarray((facts.outcome == CASE) & known(facts.diagnosis_day))


@dataclass(frozen=True)
class _ByWoman:
    """Gives one woman's entries without a search of everyone's."""

    records: Records

    @cached_property
    def _rows(self) -> dict[str, Ints]:
        return rows_by_value(self.records.entries.patient_id)

    def entries_of(self, patient_id: str) -> Entries:
        return self.records.entries.take(self._rows[patient_id])

    def events_of(self, patient_id: str) -> Sequence[Event]:
        return self.records.context.events.get(patient_id, ())


def _diagnosis_first_told(women: _ByWoman, patient_id: str, day: float) -> int:
    """Files repeat a diagnosis, and its stage is added later: neither stops her recall a second time."""
    if math.isnan(day) or all(each.kind != EventKind.RESUME for each in women.events_of(patient_id)):
        return 0
    entries = women.entries_of(patient_id)
    return int(entries.source[entries.diagnosis_day == day].min())


def _without_histology(women: _ByWoman, patient_id: str, merged_by: int) -> list[Event]:
    """Only a person's record of her outcome counts, and only if the operation was on the record that they saw.

    A file may call every woman a control until it is told better.
    """
    events, first = women.events_of(patient_id), women.records.context.first_operations
    operations = [e for e in events if e.kind in OPERATIONS and (e.key > first.upgrade or e.day >= first.day)]
    if not operations:
        return []
    entries = women.entries_of(patient_id)
    stated = (entries.file_name == BY_HAND) & known(entries.outcome)

    def has_outcome(operation: Event) -> bool:
        is_her_record = (entries.filed_under == operation.filed_under) | (entries.source > merged_by)
        return bool((stated & is_her_record & (entries.source > operation.key)).any())

    return [each for each in operations if not has_outcome(each)]


def _enrolled_anew_by(women: _ByWoman, patient_id: str) -> int:
    entries = women.entries_of(patient_id)
    without_samples = set(entries.filed_under) - set(entries.filed_under[entries.is_visit])
    return max((int(entries.source[entries.filed_under == each].min()) for each in without_samples), default=0)


def _journey(
    women: _ByWoman,
    patient_id: str,
    samples: Sequence[Sample],
    facts: Facts,
    her: int,
    protocol: Protocol,
    has_held_row: bool,
    merged_by: int,
) -> Journey:
    """`her` is her place among the `facts`."""
    records = women.records
    events, day = list(women.events_of(patient_id)), float(facts.diagnosis_day[her])
    is_unplaced = facts.outcome[her] == CASE and is_of_unknown_site(records, patient_id)
    is_case = facts.outcome[her] == CASE and not is_unplaced
    if is_case and not math.isnan(day):
        is_dated = not samples or not all(math.isnan(sample.day) for sample in samples)
        source, time = int(facts.diagnosis_source[her]), day if is_dated else math.inf
        events.append(Event(source, EventKind.DIAGNOSIS, day, time, math.nan, "", patient_id))
    return Journey(
        patient_id,
        samples,
        sorted(events, key=lambda event: event.time),
        protocol,
        has_held_row,
        merged_by,
        first_due_day(records, patient_id),
        _diagnosis_first_told(women, patient_id, day),
        records.context.seen,
        _enrolled_anew_by(women, patient_id) if merged_by else 0,
        () if is_case else _without_histology(women, patient_id, merged_by),
        bool(is_unplaced),
    )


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
    arrivals = dict.fromkeys(origins, 0)
    theirs = np.append(is_eventful, False)[visits.of_entry] & ~entries.held
    of_entries = (column[theirs].tolist() for column in (visits.of_entry, entries.origin, entries.source))
    for visit, origin, source in zip(*of_entries, strict=True):
        origins[visit] += (origin,)
        arrivals[visit] = max(arrivals[visit], source)
    columns = (
        *(column[chosen] for column in (rows.time, rows.day, rows.age, rows.accepted, assessed.complete)),
        *(column[chosen] for column in (assessed.category, needs, _NEED_OF_CATEGORY[assessed.managed_as])),
        *(column[chosen] for column in (assessed.due_day, assessed.action, raised_by)),
        *(column[rows.entry[chosen]] for column in (entries.file_hash, entries.is_history)),
    )
    filed_under = entries.filed_under[rows.entry[chosen]]
    own = (origins.values(), filed_under, arrivals.values(), (levels_at(visits, visit) for visit in origins))
    fields = zip(origins, *(column.tolist() for column in columns), *own, strict=True)
    by_woman: dict[str, list[Sample]] = {}
    for patient_id, sample in zip(rows.patient_id[chosen], map(Sample._make, fields), strict=True):
        by_woman.setdefault(patient_id, []).append(sample)

    women = _ByWoman(visits.records)
    protocols = {group: rules.protocol_for(group) for group in set(rows.risk_group[chosen])}
    for patient_id, samples in by_woman.items():
        last = samples[-1].visit
        protocol, waits, merge = (
            protocols[rows.risk_group[last]],
            bool(rows.waiting[last]),
            merged_by.get(patient_id, 0),
        )
        yield _journey(women, patient_id, samples, visits.facts, last, protocol, waits, merge)
    yield from _without_samples(visits, rules, merged_by)


def _without_samples(visits: Visits, rules: Rules, merged_by: Mapping[str, int]) -> Iterator[Journey]:
    women, by_woman = unsampled(visits), _ByWoman(visits.records)
    protocols = {group: rules.protocol_for(group) for group in set(women.facts.risk_group)}
    for her, patient_id in enumerate(women.patient_id):
        protocol, merge = protocols[women.facts.risk_group[her]], merged_by.get(patient_id, 0)
        yield _journey(by_woman, patient_id, (), women.facts, her, protocol, False, merge)

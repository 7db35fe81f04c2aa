"""What each woman needs next, from her visits and from the scans, reviews and changes recorded between them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from engine.columns import Columns, Floats, Ints, Objects, any_in_group, is_among, known, last_known, repeated
from engine.formatting import long_date
from engine.records import Event, EventKind
from engine.triage.assessment import Assessments
from engine.triage.protocol import Category, Protocol, Step
from engine.triage.rules import Rules
from engine.visits import Visits, women_in_id_order

SCAN_PAIRING_DAYS = 14  # blood taken this soon after a scan belongs to the same repeat
HISTORY_YEARS = 0.5
SEEN_EVERYTHING = 2**62
PAUSES = (EventKind.PREGNANCY, EventKind.PAUSE)
SCANS = (EventKind.SCAN_NORMAL, EventKind.SCAN_UNSATISFACTORY, EventKind.SCAN_ABNORMAL)
STOPS = (EventKind.SURGERY, EventKind.WITHDRAWAL, EventKind.DEATH)
REPORTED_EVENTS = (*SCANS, EventKind.REVIEW)  # each calls for a new report
EVENT_WORDS = {
    EventKind.SCAN_NORMAL: "Scan normal",
    EventKind.SCAN_UNSATISFACTORY: "Scan unsatisfactory",
    EventKind.SCAN_ABNORMAL: "Scan abnormal",
    EventKind.REVIEW: "Reviewed, back to routine",
    EventKind.PREGNANCY: "Pregnant",
    EventKind.PAUSE: "Paused",
    EventKind.SURGERY: "Both ovaries removed",
    EventKind.WITHDRAWAL: "Withdrawn",
    EventKind.DEATH: "Died",
    EventKind.RESUME: "Recall resumed",
    EventKind.DIAGNOSIS: "Cancer diagnosed",
}


class Need(IntEnum):
    """In order of urgency."""

    STOPPED = 0
    ROUTINE = 1
    REPEAT = 2
    RESULT = 3  # a row is held back, or her latest visit has no full risk
    SCAN = 4
    ASSESSMENT = 5

    @property
    def word(self) -> str:
        return ("Stopped", "Routine test", "Repeat test", "New result", "Test and scan", "Assessment")[self]


@dataclass
class Recalls(Columns):
    """One for each woman."""

    need: Ints
    due_day: Floats
    paused_until: Floats
    pathway: Objects  # what to do and why, where that is not simply the action of her latest visit


@dataclass(frozen=True)
class _Call:
    need: Need
    due: float
    words: str = ""


def _own_needs(assessed: Assessments) -> Ints:
    by_category = np.array([Need.RESULT, Need.ROUTINE, Need.REPEAT, Need.SCAN, Need.ASSESSMENT])[assessed.managed_as]
    return np.where(assessed.complete, by_category, np.maximum(by_category, Need.RESULT))


def _after(step: Step, day: float) -> float:
    return float(step.due(np.array([day]))[0])


def _told(event: Event) -> str:
    return f"{EVENT_WORDS[event.kind]}, {long_date(event.day)}"


class _Walk:
    """One woman's visits and events, in order of time."""

    def __init__(
        self, visits: Visits, assessed: Assessments, needs: Ints, raised_by: Ints, hers: range, protocol: Protocol
    ) -> None:
        self.rows, self.files = visits.rows, visits.records.entries.file_hash
        self.assessed, self.needs, self.raised_by, self.hers, self.protocol = assessed, needs, raised_by, hers, protocol
        self.blood = _Call(Need.RESULT, math.nan)
        self.request: _Call | None = None  # a scan or an assessment, which no blood result alone answers
        self.asked_at: int | None = None  # the last visit behind it, while that could turn out to be history
        self.is_second_round = False
        self.paired = self.latest = -1  # the last visit that a scan has been judged with, and the last so far
        self.abnormal: list[Event] = []
        self.stop: Event | None = None
        self.pause: Event | None = None
        self.news_since_stop = self.news_since_pause = False  # she has been flagged since

    def follow(self, events: Sequence[Event]) -> tuple[_Call, float]:
        waiting = list(events)
        for visit in self.hers:
            while waiting and not waiting[0].time >= self.rows.time[visit]:
                self.happen(waiting.pop(0))
            self.latest = visit
            if visit > self.paired:
                self.attend(visit)
        for event in waiting:
            self.happen(event)
        return self.outcome()

    def attend(self, visit: int) -> None:
        need, due = Need(self.needs[visit]), float(self.assessed.due_day[visit])
        if self.asked_at is not None and self.is_history(self.asked_at, visit):
            self.request = self.asked_at = None
        if visit == self.latest:
            self.blood = _Call(min(need, Need.REPEAT) if self.assessed.complete[visit] else Need.RESULT, due)
        if need > Need.ROUTINE:
            self.news_since_stop = self.news_since_pause = True
        if need >= Need.SCAN:
            # A request that has been on the lists since an earlier import never lapses.
            is_new = self.request is None or (self.asked_at is not None and self.came_together(self.asked_at, visit))
            if self.request is None or need > self.request.need:
                self.request, self.is_second_round = _Call(need, due), False
            self.asked_at = visit if is_new else None

    def came_together(self, flagged: int, visit: int) -> bool:
        """In one file, with neither raised since by a later result or an amendment."""
        hers = np.array(self.hers)
        files = self.files[self.rows.entry[[flagged, visit]]]
        arrival = self.raised_by[hers[self.files[self.rows.entry[hers]] == files[0]]].min()
        return bool(files[0] == files[1] and self.raised_by[flagged] == self.raised_by[visit] == arrival)

    def is_history(self, flagged: int, visit: int) -> bool:
        """A flag that came in one file with a result from months later was dealt with before the lab had either."""
        is_later = self.rows.age[visit] - self.rows.age[flagged] >= HISTORY_YEARS
        return bool(self.assessed.complete[visit] and is_later and self.came_together(flagged, visit))

    def happen(self, event: Event) -> None:
        if event.kind in SCANS:
            self.scan(event)
            return
        if event.kind == EventKind.RESUME:
            self.stop, self.pause = self.stop if self.stop and self.stop.kind == EventKind.DEATH else None, None
            return
        if event.kind == EventKind.REVIEW:
            self.request = self.asked_at = None
            scored = [visit for visit in range(self.hers.start, self.latest + 1) if self.assessed.complete[visit]]
            due = _after(self.protocol.normal, self.rows.day[scored[-1]] if scored else event.day)
            self.blood = _Call(Need.ROUTINE, due if math.isnan(event.until) else event.until, f"{_told(event)}.")
        elif event.kind in PAUSES:
            self.pause = event
        elif self.stop is None or self.stop.kind != EventKind.DEATH:
            self.stop = event
        self.news_since_pause = False
        self.news_since_stop &= event.kind in PAUSES
        self.paired = min(self.paired, self.latest)  # later blood no longer rests on a scan that this has overtaken
        # Whoever recorded it cannot have weighed a flag that reached the lab afterwards.
        for visit in range(self.hers.start, self.latest + 1):
            least = Need.REPEAT if visit == self.latest else Need.SCAN
            if self.raised_by[visit] > event.key and self.needs[visit] >= least:
                self.attend(visit)
        for scan in [scan for scan in self.abnormal if scan.key > event.key]:
            self.scan(scan)

    def scan(self, event: Event) -> None:
        asked = self.request.need if self.request else None
        if event.kind == EventKind.SCAN_ABNORMAL:
            self.abnormal.append(event)
            self.ask(Need.ASSESSMENT, event.day, f"{_told(event)}: clinical assessment now.")
            return
        if self.request and asked == Need.ASSESSMENT:
            if event.kind == EventKind.SCAN_NORMAL and not self.request.words:
                words = f"Clinical assessment now: the normal scan of {long_date(event.day)} does not take its place."
                self.request = replace(self.request, words=words)
            return
        if asked is None and event.kind == EventKind.SCAN_NORMAL:
            return
        rows, visit = self.rows, self.latest
        for later in range(max(self.latest + 1, self.hers.start), self.hers.stop):
            is_soon = rows.day[later] - event.day <= SCAN_PAIRING_DAYS
            if not (is_soon and self.assessed.complete[later] and self.needs[later] < Need.ASSESSMENT):
                break
            visit = self.paired = later
            self.blood = _Call(min(Need(self.needs[later]), Need.REPEAT), float(self.assessed.due_day[later]))
        is_normal = event.kind == EventKind.SCAN_NORMAL
        why = _told(event) + (", with her risk still Elevated" if is_normal else "")
        if is_normal and self.assessed.category[visit] < Category.ELEVATED:
            self.request = self.asked_at = None
            if self.assessed.complete[visit]:
                due = _after(self.protocol.normal, rows.day[visit])
                self.blood = _Call(Need.ROUTINE, due, f"{_told(event)}: back to routine screening.")
        elif asked and self.is_second_round:
            self.ask(Need.ASSESSMENT, event.day, f"{why}, after a second repeat: clinical assessment now.")
        else:
            self.ask(
                Need.SCAN, _after(self.protocol.elevated, event.day), f"{why}: repeat the blood test and the scan."
            )
            self.is_second_round = True

    def ask(self, need: Need, due: float, words: str) -> None:
        self.request, self.asked_at = _Call(need, due, words), None
        self.news_since_stop = self.news_since_pause = True

    def outcome(self) -> tuple[_Call, float]:
        call, last = self.request or self.blood, self.hers[-1]
        if self.request and not call.words:
            what = "scan" if call.need == Need.SCAN else "clinical assessment"
            if self.needs[last] != call.need:
                call = replace(call, words=f"Arrange the {what} that an earlier result called for: none is recorded.")
            elif self.assessed.due_day[last] > call.due:
                call = replace(call, words=f"{self.assessed.action[last]}. An earlier result called for it too.")
        is_flagged = call.need > Need.ROUTINE
        stop = None if self.news_since_stop and is_flagged else self.stop
        pause = None if self.news_since_pause and is_flagged else self.pause
        if self.rows.waiting[last] and (call.need < Need.RESULT or stop):
            return _Call(Need.RESULT, math.nan), math.nan
        if stop:
            return _Call(Need.STOPPED, math.nan, f"{_told(stop)}: recall is stopped."), math.nan
        if pause and call.need < Need.ASSESSMENT and not call.due >= pause.until:
            words = f"{_told(pause)}: recall is put off. Next: {call.need.word.lower()}."
            return _Call(call.need, pause.until, words), pause.until
        if self.stop:
            words = f"{call.words or self.assessed.action[last] + '.'} This came after recall was stopped"
            return replace(call, words=f"{words} ({_told(self.stop)})."), math.nan
        return call, math.nan


def diagnoses(visits: Visits) -> Floats:
    """At each visit, the day on which she was diagnosed, if her outcome is a case."""
    entries = visits.records.entries
    if not known(entries.diagnosis_day).any():
        return np.full(len(visits), np.nan)
    woman, accepted = women_in_id_order(entries.patient_id), ~entries.held
    is_case = last_known(woman, np.where(accepted, entries.outcome, "")) == "case"
    day = last_known(woman, np.where(accepted, entries.diagnosis_day, np.nan))
    return np.asarray(np.where(is_case, day, np.nan)[visits.rows.entry])


def recalls(visits: Visits, assessed: Assessments, raised_by: Ints, rules: Rules) -> Recalls:
    """`raised_by` is the audit record with which each visit reached its category."""
    rows, starts, events = visits.rows, visits.starts, visits.records.context.events
    last, needs, diagnosed = starts[1:] - 1, _own_needs(assessed), diagnoses(visits)
    made = Recalls(needs[last], assessed.due_day[last], np.full(len(last), np.nan), repeated("", len(last)))
    eventful = any_in_group(rows.woman, needs >= Need.SCAN) | rows.waiting | known(diagnosed)
    for her in np.flatnonzero(eventful[last] | is_among(rows.patient_id[last], events)).tolist():
        visit, hers = last[her], list(events.get(rows.patient_id[last[her]], ()))
        if not math.isnan(day := diagnosed[visit]):
            time = day if known(rows.day[starts[her] : visit + 1]).any() else math.inf
            hers.append(Event(SEEN_EVERYTHING, EventKind.DIAGNOSIS, day, time, math.nan, ""))
        walk = _Walk(
            visits,
            assessed,
            needs,
            raised_by,
            range(starts[her], visit + 1),
            rules.protocol_for(rows.risk_group[visit]),
        )
        call, made.paused_until[her] = walk.follow(sorted(hers, key=lambda event: event.time))
        made.need[her], made.due_day[her], made.pathway[her] = call.need, call.due, call.words
    return made

"""A letter of referral or transfer, which carries her history and her chart to another service."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from typing import ClassVar

from engine.core.columns import known
from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted, to_date, today, written_date
from engine.core.outputs import safe_stem
from engine.core.progress import Progress
from engine.domain.details import Detail
from engine.domain.disease import Disease
from engine.domain.facts import CASE
from engine.domain.records import Event, EventKind
from engine.pathway.calls import CallState, Cause, Finding, Need
from engine.pathway.clinic import last_recorded
from engine.pathway.events import EVENT_WORDS, SCANS, STOPS
from engine.pathway.worklist import Worklist
from engine.reports import doctor_letters
from engine.reports import letters as wording
from engine.reports.call_wording import called_for
from engine.reports.history import History
from engine.reports.letter_steps import Step
from engine.reports.letters import WORDINGS, Handover, Letter, LetterKind
from engine.reports.pdf import Section, letters_pdf
from engine.reports.wording import small_print
from engine.service.lab import Lab, Overview
from engine.service.letters.owed import letters_owed
from engine.service.letters.passed_on import had_she_stayed
from engine.service.letters.sending import LetterCopies, contact_line, letter_fields, letters_to_send, reference_line
from engine.service.reporting import case_history
from engine.service.reporting.cautions import refuse_unprintable
from engine.service.reporting.documents import Batch, Bundle, Document, letterhead, patient_reports
from engine.service.reporting.patients import Patient, find_woman, open_patient
from engine.service.reporting.report_contents import ReportReader
from engine.service.waiting import holding_a_letter, read_waits
from engine.store import audit
from engine.store.events import read_events
from engine.store.letters import SentLetter, add_letters
from engine.store.permissions import Permission
from engine.store.worklist import read_worklist
from engine.triage.standing import Standing

_USUALLY_TO = {Handover.REFERRAL: "The consultant", Handover.TRANSFER: "The receiving service"}
NO_REFERRAL = "No referral is on her record for this. Record one, so that she stays listed until its result is known."
RESULT_CHANGED = "was Severe when we asked for her assessment, but our record of it has since changed."
NO_TRANSFER = "Once the other service has accepted her, record that she is transferred."


def _refuse_unless_fit_to_send(lab: Lab, kind: Handover, seen: Patient) -> None:
    patient_id = seen.page.patient_id
    with lab.database.reading() as connection:
        her = find_woman(connection, patient_id)
        waits = holding_a_letter(read_waits(connection, her).get(patient_id, ()), reassures=False, is_routine=False)
        has_died = last_recorded(read_events(connection, her).get(patient_id, ()), (EventKind.DEATH,))
        is_changed = read_worklist(connection, [patient_id]).as_shown != seen.as_shown
    if has_died or waits:
        why = "She is recorded as having died." if has_died else " ".join(wait.why for wait in waits)
        raise RefusalError(f"No {kind} letter can go for {quoted(patient_id)}.", why)
    if is_changed:
        raise RefusalError(
            f"The record of {quoted(patient_id)} has changed since the letter was written.",
            "Nothing was sent. Write it again.",
        )


@dataclass(frozen=True)
class HandoverLetter(LetterCopies):
    is_logged: ClassVar[bool] = True
    kind: Handover = field(kw_only=True)
    patient: Patient = field(kw_only=True)
    content: Letter = field(kw_only=True)

    @property
    def still_to_record(self) -> str:
        """A letter records nothing by itself."""
        if self.kind == Handover.REFERRAL:
            return "" if self.patient.listed.is_referred[0] else NO_REFERRAL
        return "" if self.patient.listed.is_stopped[0] else NO_TRANSFER

    def _log(self, destination: object) -> None:
        """Its words and tables are kept. Its charts are not, as their form may change between releases."""
        patient_id, kind = self.patient.page.patient_id, self.kind.value
        tables = [{**section, "charts": []} for section in self.content.enclosure if section["rows"]]
        with self.lab.database.changing(Permission.LETTERS) as change:
            her = find_woman(change.connection, patient_id)
            change.record(audit.Kind.LETTER, f"Sent a {kind} letter to {destination}", her.keys, patient_id)
            content = json.dumps([asdict(replace(self.content, enclosure=tables))])
            add_letters(change, [her.key_of[patient_id]], [SentLetter(kind, kind, "", today())], [content])

    @contextmanager
    def leaving(self, destination: object) -> Iterator[list[int]]:
        self.lab.actor.require(Permission.LETTERS)
        _refuse_unless_fit_to_send(self.lab, self.kind, self.patient)
        with super().leaving(destination) as gone:
            try:
                yield gone
            finally:
                if gone:
                    self._log(destination)


def _planned_surgery(patient: Patient) -> list[str]:
    day = patient.listed.surgery_day[0]
    if patient.facts.outcome[0] == CASE or not (planned := written_date(day, patient.date_format)):
        return []
    if day < today():
        return [f"Risk-reducing surgery was planned for {planned}, but we have no record of whether she had it."]
    return [f"Risk-reducing surgery is planned for {planned}."]


def _latest(patient: Patient, kinds: Collection[EventKind]) -> Event | None:
    return next((event for event in reversed(patient.events) if event.kind in kinds), None)


def _stop(patient: Patient) -> Event | None:
    """A diagnosis is said with her figures."""
    is_by_an_event = patient.listed.is_stopped[0] and patient.facts.outcome[0] != CASE
    return _latest(patient, STOPS) if is_by_an_event else None


def _has_gone_elsewhere(patient: Patient) -> bool:
    """Her transfer or loss takes what she needs off the lab's lists, so a letter must pass it on."""
    stop = _stop(patient)
    return patient.need == Need.STOPPED and stop is not None and stop.kind in (EventKind.TRANSFERRED, EventKind.LOST)


def _where_she_stands(patient: Patient, her: Worklist, scan: str) -> list[str]:
    """Give her next step and what it may rest on, with none of the worklist's orders to the lab's own staff."""
    style, is_stopped = patient.date_format, patient.need == Need.STOPPED
    said = ["We no longer recall her."] if is_stopped else []
    if her.need[0] != Need.STOPPED:
        whose = "Her next step, had she stayed with us" if is_stopped else "Next step on our record"
        said.append(f"{whose}: {Step(her, 0, today(), style, says_how_late=True).for_her_doctor(scan)}")
    declined = _latest(patient, (EventKind.DECLINED,)) if her.answer[0] == EventKind.DECLINED else None
    scanned = _latest(patient, SCANS) if declined or her.need[0] >= Need.SCAN else None
    if scanned and scanned.kind == EventKind.SCAN_NORMAL:  # beside a flag, it would pass for the answer to that
        scanned = None
    for event in filter(None, (scanned, declined, _stop(patient))):
        said.append(f"{EVENT_WORDS[event.kind]}, {written_date(event.day, style)}.")
    if known(her.histology_due_day)[0]:
        said.append("The histology of her operation is awaited.")
    return said


def _urgency(patient: Patient, her: Worklist) -> list[str]:
    """Say what result calls for her assessment, where her latest would not explain it."""
    if her.need[0] != Need.ASSESSMENT:
        return []
    if her.standing[0] == Standing.SEVERE:
        return ["This is urgent: her screening result is Severe."]
    return [
        f"{line.why} {RESULT_CHANGED if line.call.state == CallState.CAUSE_GONE else 'was Severe.'}"
        for line in patient.calls
        if line.call.is_open and line.call.need == Need.ASSESSMENT and line.call.cause == Cause.RESULT
    ]


def _why_she_is_referred(patient: Patient, her: Worklist, scan: str) -> list[str]:
    if referral := patient.referral:
        stop = "." if referral.note[-1:].isalnum() else ""
        return [f"We referred her on {written_date(referral.day, patient.date_format)}: {referral.note}{stop}"]
    return [*_where_she_stands(patient, her, scan), *_planned_surgery(patient)]


def _what_is_handed_over(patient: Patient, her: Worklist, scan: str) -> list[str]:
    said = _where_she_stands(patient, her, scan)
    passed_on = [called_for(line.call) for line in patient.calls if line.call.answer == Finding.TRANSFERRED]
    if passed_on:
        said.append(f"When she was transferred she still needed {listed(list(dict.fromkeys(passed_on)))}.")
    if not patient.listed.is_stopped[0]:
        said.append("We will go on recalling her until you tell us that you have accepted her.")
    return said


def _why_no_risk_is_given(patient: Patient) -> str:
    """Her sample's risk was for a woman with her ovaries and no diagnosis."""
    if patient.facts.outcome[0] == CASE:
        return "She has a diagnosis of cancer on our record, so her screening risk no longer applies."
    if last_recorded(patient.events, (EventKind.SURGERY,)):
        return "Her screening risk makes no allowance for her operation."
    return ""


def _figures(patient: Patient, history: History | None) -> list[str]:
    her, figures = patient.listed, [case_history.latest_result(patient)]
    if history is None or her.waiting[0]:
        return figures
    return [*figures, *doctor_letters.findings(history, her.marker[0], _why_no_risk_is_given(patient))]


def _enclosure(patient: Patient, disease: Disease) -> list[Section]:
    facts = [list(fact) for fact in case_history.about_her(patient, with_contacts=True)]
    sections = [Section("Her history", [], facts, small_print(disease)), case_history.events_section(patient)]
    if patient.page.visits:
        sections += [Section("Her chart", [], [], charts=patient.page.charts), case_history.results_section(patient)]
    return sections


def handover_letter(lab: Lab, overview: Overview, kind: Handover, patient_id: str, to: str = "") -> HandoverLetter:
    """Write it from her record as it stands. `to` is a name and an address, with commas between the lines."""
    patient, settings, day = open_patient(lab, patient_id), overview.settings, today()
    _refuse_unless_fit_to_send(lab, kind, patient)
    with lab.database.reading() as connection:  # as her report would print, which may be without the second opinion
        printed, history = ReportReader(lab, connection, find_woman(connection, patient_id), True).read(patient_id)
        needs = had_she_stayed(lab, connection, patient.listed) if _has_gone_elsewhere(patient) else patient.listed
    patient = replace(patient, page=printed.page)
    details = {detail: each.value for detail, each in patient.details.items()}
    heading, her = letterhead(lab), patient.listed
    refuse_unprintable("No letter was written", heading.name, heading.address, to, her.name[0], *details.values())
    consultant = details.get(Detail.CONSULTANT, "") if kind == Handover.REFERRAL else ""
    text = (wording.usual_wordings(overview.disease) | settings.letters)[kind]
    scan = overview.disease.words.scan
    purpose = (_why_she_is_referred if kind == Handover.REFERRAL else _what_is_handed_over)(patient, needs, scan)
    more = [
        _urgency(patient, needs),
        purpose,
        *([each] for each in _figures(patient, history)),
        case_history.doubts(patient),
    ]
    said = partial(overview.disease.people.reworded_throughout, users_words=patient.users_words)
    content = Letter(
        to=wording.address_lines("", to.strip() or consultant or _USUALLY_TO[kind]),
        date=written_date(day, settings.date_format),
        heading=WORDINGS[kind][1],
        reference=reference_line(her, 0, settings.date_format),
        paragraphs=[*wording.filled(text, letter_fields(overview, her, 0, details, day)), *filter(None, said(more))],
        symptoms=[],
        caution=patient.page.caution or overview.caution,
        contact=contact_line(overview),
        enclosure=[vars(section) for section in said(_enclosure(patient, overview.disease))],
    )

    @cache
    def document() -> Document:
        name = f"{safe_stem(patient_id)}_{kind}_{to_date(day)}.pdf"
        return Document(name, letters_pdf([content], heading, to_date(day)))

    return HandoverLetter(
        lab, f"1 {kind} letter", [document], [patient_id], kind=kind, patient=patient, content=content
    )


def papers_for_a_severe(lab: Lab, patient_id: str, to: str, progress: Progress) -> tuple[Batch, list[str]]:
    """Gather her issued report, her referral and her result letters, and say why any of those is left out."""
    overview, patient = lab.overview([patient_id]), open_patient(lab, patient_id)
    parts, left_out = list[Batch](), []
    if patient.current_report:
        parts.append(patient_reports(lab, [patient_id]))
    else:
        left_out.append("Her report and her letter wait until the report is authorised.")
    progress("Writing", 0.3)
    if patient.listed.is_referred[0]:
        parts.append(handover_letter(lab, overview, Handover.REFERRAL, patient_id, to))
    owed = letters_owed(lab, [LetterKind.RESULT], today(), patient_id)[LetterKind.RESULT]
    if owed.letters:
        parts.append(letters_to_send(lab, overview, owed, owed.letters))
    return Bundle.of(lab, parts), [*left_out, *(f"No letter goes to her yet. {why}" for why in owed.withheld.values())]

"""One woman's history on paper, for a colleague: the meeting's agenda and a referral or transfer carry it."""

from engine.core.columns import known
from engine.core.formatting import counted, today, written_date
from engine.domain.details import CONTACT_DETAILS, Detail
from engine.domain.facts import CASE
from engine.domain.records import Event, EventKind
from engine.pathway.calls import RESTORED_CAUSES, Finding, Need
from engine.pathway.events import EVENT_WORDS, OPERATIONS, PAUSES, REPORTED_EVENTS, STOPS, until_in_words
from engine.reports.actions import what_to_do
from engine.reports.clinic_wording import clinic_lines
from engine.reports.pdf import Section
from engine.reports.register_wording import register_lines
from engine.service.reporting.held_rows import without_causes
from engine.service.reporting.patients import Patient

_WITH_THEIR_NOTES = (*REPORTED_EVENTS, EventKind.DECISION)  # whoever writes one is told that it is printed
_OF_HER_HISTORY = (*_WITH_THEIR_NOTES, *OPERATIONS, *PAUSES, *STOPS, EventKind.RESUME)
_PLANS = (EventKind.SURGERY_PLANNED, EventKind.SURGERY_CANCELLED)
_WITHOUT_A_FINDING = (Finding.DECLINED, Finding.TRANSFERRED, Finding.LOST)
IS_HELD = "A result that may be hers is held back and has not been scored, so this history may be incomplete."
IS_RESTORED = (
    "Our records were restored from a backup that lacks what called for her scan or assessment, so a result here may "
    "be missing or wrong."
)
IS_DRAFT = "Her latest report has not been authorised."
HAS_QUERIES = "Our laboratory has yet to settle the following."


def next_step(patient: Patient) -> str:
    """Say what she needs, with its date: an interval runs from her sample, and paper is read later."""
    her = patient.listed
    words = without_causes(what_to_do(her, 0, today(), patient.date_format), patient.private_causes)
    words, due = words.removesuffix(".") + ".", written_date(her.due_day[0], patient.date_format)
    if not due or due in words or patient.need in (Need.STOPPED, Need.ASSESSMENT):
        return words
    return f"{words} {'Overdue since' if her.due_day[0] < today() else 'Due'} {due}."


def latest_result(patient: Patient) -> str:
    page = patient.page
    if not page.visits:
        return "She has given no sample yet."
    results = "".join(f", {marker} {result}" for marker, result in page.latest)
    is_held = all(visit.time is None for visit in page.visits if visit.when == page.sample)
    which = "Latest sample, which is held back and may not be hers" if is_held else "Latest sample"
    risk = f", with a risk of {page.risk}" if page.risk else ""
    return f"{which}: {page.sample}{results}. {page.badge.word}{risk}."


def doubts(patient: Patient) -> list[str]:
    """Say what is not yet settled, so that her history does not reassure more than the lab can."""
    her = patient.listed
    is_restored = any(line.call.is_open and line.call.cause in RESTORED_CAUSES for line in patient.calls)
    states = {IS_RESTORED: is_restored, IS_HELD: her.waiting[0], IS_DRAFT: her.is_draft[0]}
    states[HAS_QUERIES] = bool(patient.cautions)
    return [*(words for words, holds in states.items() if holds), *patient.cautions]


def _is_cancer_in_question(patient: Patient) -> bool:
    """Say whether she is flagged, awaits histology, or had a request that ended with nobody having looked."""
    was_never_seen = any(line.call.answer in _WITHOUT_A_FINDING for line in patient.calls)
    return patient.need > Need.ROUTINE or bool(known(patient.listed.histology_due_day)[0]) or was_never_seen


def about_her(patient: Patient, with_contacts: bool) -> list[tuple[str, str]]:
    """List who she is and what the register says of her, each with its title."""
    left_out = () if with_contacts else (Detail.ADDRESS, *CONTACT_DETAILS)
    details = {detail: each for detail, each in patient.details.items() if detail not in left_out}
    # That she had no cancer has no date, so it would pass for the answer to a later question.
    is_current = patient.facts.outcome[0] == CASE or not _is_cancer_in_question(patient)
    return [
        *patient.page.facts,
        *([("Outcome", patient.outcome)] if patient.outcome and is_current else []),
        *register_lines(details, patient.date_format),
        *clinic_lines(patient.listed, patient.events, patient.date_format),
    ]


def _latest(heading: str, headers: list[str], rows: list[list[str]], most: int | None) -> Section:
    about = f"The latest {most} of {len(rows):,}." if most and len(rows) > most else ""
    return Section(heading, headers, rows[:most], about)


def results_section(patient: Patient, most: int | None = None) -> Section:
    page = patient.page
    rows = [
        [visit.when, visit.age, *visit.results, visit.risk, visit.badge.word, _remarks(visit.time, visit.assay)]
        for visit in page.visits
    ]
    headers = [
        "Sample",
        "Age",
        *page.markers,
        "Risk",
        "Category",
        "Platform and lot" if any(r[-1] for r in rows) else "",
    ]
    return _latest(f"Her {counted(len(rows), 'sample')}", headers, rows, most)


def _remarks(time: float | None, assay: str) -> str:
    return "Held back: it may not be hers" if time is None else assay


def _event_row(patient: Patient, event: Event) -> list[str]:
    until = written_date(event.until, patient.date_format)
    what = EVENT_WORDS[event.kind] + (until_in_words(event.kind, until) if until else "")
    note = event.note if event.kind in _WITH_THEIR_NOTES else ""
    return [written_date(event.day, patient.date_format), ": ".join(filter(None, [what, note]))]


def events_section(patient: Patient, most: int | None = None) -> Section:
    # Her diagnosis has no row here, so a plan that it ended would seem to stand.
    kinds = _OF_HER_HISTORY if patient.facts.outcome[0] == CASE else (*_OF_HER_HISTORY, *_PLANS)
    rows = [_event_row(patient, event) for event in reversed(patient.events) if event.kind in kinds]
    return _latest("Scans, assessments and surgery", [], rows, most)

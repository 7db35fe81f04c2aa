"""The weekly meeting: who is to be discussed, and its agenda."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.core.formatting import counted, today, written_date
from engine.domain.records import EventKind
from engine.pathway.clinic import DAYS_TO_A_MEETING, questions_for_the_meeting
from engine.pathway.worklist import Worklist
from engine.reports.pdf import Printout, Section
from engine.reports.register_wording import group_name
from engine.reports.wording import small_print
from engine.service.lab import Lab, Overview
from engine.service.reporting import case_history
from engine.service.reporting.documents import Batch, printed_sheet
from engine.service.reporting.patients import Patient, open_patient

TITLE = "Meeting agenda"
MOST_SAMPLES, MOST_EVENTS = 5, 4  # so that she keeps to a page
CHART_HEIGHT, ROOM_FOR_THE_DECISION = 24, 20  # millimetres


def next_meeting(overview: Overview, today: float) -> Worklist:
    """List those who are to be discussed within a week or, if nobody is, on the first day after that. Worst first."""
    days = overview.worklist.meeting_day
    last_day = np.fmax(today + DAYS_TO_A_MEETING, np.fmin.reduce(days, initial=np.nan))
    return overview.worklist.take(days <= last_day)


def _questions(patient: Patient) -> list[str]:
    openings = {EventKind.DISCUSS: "Asked on", EventKind.DECISION: "To look again at the decision of"}
    return [
        f"{openings[event.kind]} {written_date(event.day, patient.date_format)}: {event.note}"
        for event in questions_for_the_meeting(patient.events)
    ]


def _her_page(number: int, patient: Patient) -> Iterator[Section]:
    page = patient.page
    facts = "  ·  ".join(f"{title}: {text}" for title, text in case_history.about_her(patient, with_contacts=False))
    standing = [case_history.latest_result(patient), f"Next step: {case_history.next_step(patient)}"]
    untold = ["Nobody has been told of her Severe result."] if patient.listed.is_urgent[0] else []
    yield Section(
        f"{number}. {'  ·  '.join(filter(None, [page.patient_id, page.name]))}",
        [],
        [],
        facts,
        page.charts,
        paragraphs=[*_questions(patient), *standing, *untold, *case_history.doubts(patient)],
        starts_page=True,
        chart_height=CHART_HEIGHT,
    )
    tables = (case_history.results_section(patient, MOST_SAMPLES), case_history.events_section(patient, MOST_EVENTS))
    yield from (table for table in tables if table.rows)
    yield Section("Decision", [], [], room_to_write=ROOM_FOR_THE_DECISION)


def _line(number: int, patient: Patient) -> list[str]:
    page = patient.page
    stop = case_history.next_step(patient) if patient.listed.is_stopped[0] else ""
    return [
        str(number),
        "\n".join(filter(None, [page.name, page.patient_id])),
        group_name(patient.listed.risk_group[0]),
        "\n".join(filter(None, [page.verdict, stop])),
        written_date(patient.listed.meeting_day[0], patient.date_format),
        "\n".join(_questions(patient)),
    ]


def agenda(lab: Lab, overview: Overview, women: Worklist) -> Batch:
    """Give the list of these women, followed by a page for each."""

    def sheet() -> Printout:
        numbered = list(enumerate((open_patient(lab, patient_id) for patient_id in women.patient_id), 1))
        headers = ["", "Woman", "Group", "Latest result", "Listed for", "Question"]
        sections = [Section("", headers, [_line(number, patient) for number, patient in numbered])]
        sections += [section for number, patient in numbered for section in _her_page(number, patient)]
        about = (
            f"{counted(len(women), 'woman', 'women')} to discuss, the most urgent first, as the records stood on "
            f"{written_date(today(), overview.settings.date_format)}. Record each decision in OvScreen afterwards, "
            f"and any referral or review that follows from it. {small_print(overview.disease)}"
        )
        users_words = [words for _, patient in numbered for words in patient.users_words]
        return Printout(TITLE, about, sections, overview.caution, users_words=users_words)

    return replace(printed_sheet(lab, TITLE, sheet), patient_ids=women.patient_id.tolist())

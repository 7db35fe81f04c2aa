"""A simulated lab to look around in: years of history, this week's results, and a service in mid-flow."""

import datetime as dt
from pathlib import Path

import numpy as np

from engine.core.columns import Array, Mask, is_among, map_distinct
from engine.core.formatting import DAYS_A_YEAR, today
from engine.core.outputs import Column, Days, write_table
from engine.core.progress import Progress, silent
from engine.domain.details import Found
from engine.domain.records import POPULATION, EventKind
from engine.importing.options import ImportOptions
from engine.pathway.calls import Need
from engine.reports.letters import LetterKind
from engine.service.follow_up.outcomes import Cancer, record_outcome
from engine.service.follow_up.recall import urgent_women
from engine.service.follow_up.recording import record_event
from engine.service.imports.reading import open_upload
from engine.service.imports.storing import commit_import, preview_import
from engine.service.lab import Lab
from engine.service.letters.owed import letters_owed
from engine.service.letters.sending import letters_to_send
from engine.service.register.enrolment import enrol
from engine.service.reporting.signing import authorise, routine_drafts
from engine.simulation.invented_people import invented_details, invented_requests
from engine.simulation.presets import working_lab

LOT_DAYS = 180
SITES = ("North clinic", "South clinic")
NEXT_MORNING = 1.4375  # days
NEW_RESULT_DAYS = 21
SIGNED_ALREADY, SENT_ALREADY = 5, 2
FIRST_TESTS_IN_DAYS = (-40, 7, 21)


def _results(women: int) -> dict[str, Array]:
    table = working_lab(women, dt.date.today(), seed=6)
    columns = {name: each.days if isinstance(each, Days) else np.asarray(each) for name, each in table.items()}
    patient_ids, sampled = columns["patient_id"], columns["sample_date"]
    del columns["outcome"]  # a service does not know who will have cancer
    columns["lot"] = map_distinct(sampled // LOT_DAYS, lambda number: f"L{number:.0f}")
    columns["site"] = map_distinct(patient_ids, lambda patient_id: SITES[int(patient_id[-1]) % len(SITES)])
    return columns | invented_details(patient_ids) | invented_requests(sampled, columns["site"])


def _import(lab: Lab, path: Path, columns: dict[str, Array], rows: Mask, is_history: bool, progress: Progress) -> None:
    dates = ("sample_date", "date_of_birth")
    table: dict[str, Column] = {
        name: Days(each[rows]) if name in dates else each[rows] for name, each in columns.items()
    }
    write_table(path, table, progress)
    seen = preview_import(lab, open_upload(path, progress), ImportOptions(is_history=is_history), progress)
    commit_import(lab, seen, progress)


def _follow_up(lab: Lab, returning: Array) -> None:
    """Take some of those who await a scan, and have no sample still to come, through each later step."""
    women = lab.overview().worklist
    women = women.take((women.need == Need.SCAN) & ~is_among(women.patient_id, returning))
    steps = (
        [
            (6, EventKind.SCAN_ABNORMAL, "Complex left adnexal mass"),
            (7, EventKind.REFERRED, "To gynaecological oncology"),
        ],
        [(12, EventKind.SCAN_ABNORMAL, "Simple cyst, 4 cm"), (20, EventKind.ASSESSED, "A benign cyst; discharged")],
        [(14, EventKind.MISSED, "Did not come for her scan"), (15, EventKind.NOTE, "Left a message on her mobile")],
        [(10, EventKind.REFERRED, "Bloating for six weeks")],
    )
    for her, sampled, hers in zip(women.patient_id, women.day.tolist(), steps, strict=False):
        for days_later, kind, note in hers:
            record_event(lab, [her], kind, min(sampled + days_later, today()), silent, note=note)
    for her, sampled in zip(women.patient_id[:1], women.day.tolist(), strict=False):
        record_outcome(
            lab, her, Cancer(min(sampled + 24, today()), "ovary", "IC", "High-grade serous", Found.SCREENING)
        )
    for her in women.patient_id[len(steps) : len(steps) + 1]:
        record_event(lab, [her], EventKind.SCAN_BOOKED, today(), silent, until=today() + 9)


def _hold_a_clinic(lab: Lab) -> None:
    """Put those who are referred on the meeting's list, and plan one carrier's surgery."""
    women = lab.overview().worklist
    if referred := women.patient_id[women.is_referred].tolist():
        record_event(lab, referred, EventKind.DISCUSS, today(), silent, note="Surgery, or another scan first?")
    carriers = women.patient_id[(women.risk_group != POPULATION) & (women.need == Need.ROUTINE)].tolist()
    record_event(lab, carriers[:1], EventKind.SURGERY_PLANNED, today(), silent, until=today() + 45)


def _enrol_some(lab: Lab, after: int) -> None:
    patient_ids = np.array([f"SIM-{after + 1 + place:05}" for place in range(len(FIRST_TESTS_IN_DAYS))], dtype=object)
    details = invented_details(patient_ids)
    for place, days in enumerate(FIRST_TESTS_IN_DAYS):
        born = today() - round((52 + 3.3 * place) * DAYS_A_YEAR)
        enrol(lab, patient_ids[place], born, today() + days, {name: each[place] for name, each in details.items()})


def build_demo(folder: Path, progress: Progress, women: int = 240) -> Lab:
    """Make a simulated lab in a scratch `folder`. Cancers are far commoner than in life, so every category appears."""
    lab, results = Lab(folder / "lab"), _results(women)
    lab.change(name="Demo lab", address="Every woman, name and result here is invented")
    is_new = results["sample_date"] > today() - NEW_RESULT_DAYS
    _import(lab, folder / "simulated-history.csv", results, ~is_new, True, progress)
    progress("Following up", 0.8)
    urgent = urgent_women(lab)
    for her, sampled in zip(urgent.patient_id, urgent.day.tolist(), strict=True):
        record_event(lab, [her], EventKind.TOLD, sampled + NEXT_MORNING, silent, note="Her GP")
    _follow_up(lab, results["patient_id"][is_new])
    _import(lab, folder / "simulated-results.csv", results, is_new, False, progress)
    _hold_a_clinic(lab)
    _enrol_some(lab, women)
    signed = routine_drafts(lab)
    authorise(lab, signed.take(np.argsort(signed.day)[:SIGNED_ALREADY]).as_shown, "Demo signer", "", progress)
    for owed in letters_owed(lab, (LetterKind.RESULT, LetterKind.REMINDER), today()).values():
        letters_to_send(lab, lab.overview(), owed, owed.letters[:SENT_ALREADY]).save_in(folder / "letters", silent)
    return lab

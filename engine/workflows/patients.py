"""One woman's page, and her report as a file or as pictures."""

import bisect
import datetime as dt
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from engine.cohort import Cohort
from engine.columns import known
from engine.errors import RefusalError
from engine.formatting import DAYS_A_YEAR, quoted
from engine.outputs import replacing, safe_stem
from engine.progress import Progress, in_parallel
from engine.reports.history import History, NextStep, SecondOpinion
from engine.reports.patient import PatientPage, patient_page
from engine.reports.pdf import Letterhead, report_images, report_pdf
from engine.store import ledger
from engine.store.risks import read_risks
from engine.store.settings import read_settings
from engine.triage.assessment import Assessments
from engine.triage.guards import FLOORS, LEAD_MARKER
from engine.triage.protocol import Category
from engine.triage.standing import Standing, standings
from engine.visits import USUAL_MENOPAUSE_AGE, Visits
from engine.workflows.lab import Lab, stored_for
from engine.workflows.scorer import Scorer

HIGHEST_RESULT_TRIED = 10_000


def open_patient(lab: Lab, patient_id: str) -> PatientPage:
    with lab.database.reading() as connection:
        records = ledger.read_records(connection, [patient_id])
        records = records.keep((records.entries.patient_id == patient_id) & known(records.entries.patient_id))
        stored = read_risks(connection, [patient_id])
        hers = np.flatnonzero(np.isin(stored.entry_id, records.entries.key))
        if not len(hers):
            raise RefusalError(
                f"The lab has no results for the ID {quoted(patient_id)}.",
                "Check it, with any leading zeros.",
            )
        newest = hers[np.argmax(stored.id[hers])]
        scorer = lab.scorer_of(connection, int(stored.model_id[newest]), int(stored.rules_id[newest]))
        second = lab.scorer_of(connection, int(stored.second_model_id[newest]), int(stored.rules_id[newest]))
    visits = scorer.visits(records)
    assessed = stored_for(visits, stored)
    second_risk = np.where(assessed.second_model_id == stored.second_model_id[newest], assessed.second_risk, np.nan)
    opinion = SecondOpinion(second.model.card, second.fingerprint, second_risk, assessed.second_category)

    cohort, positions = visits.cohort(scorer.model.markers)
    scored = np.flatnonzero(known(assessed.score[positions])).max(initial=-1) + 1
    cohort = cohort.first_visits(scored)
    history = History(
        visits,
        assessed,
        Standing(standings(visits, assessed)[1][0]),
        scorer.model,
        scorer.fingerprint,
        scorer.disease,
        scorer.rules,
        stored.software[newest],
        scorer.model.explain(cohort) if scored else {},
        positions[:scored],
        _next_step(scorer, visits, assessed, cohort),
        opinion if known(second_risk).any() else None,
    )
    return patient_page(history)


def _next_step(scorer: Scorer, visits: Visits, assessed: Assessments, cohort: Cohort) -> NextStep | None:
    """Search for the lowest whole CA125, measured alone when she is due, that reaches the next category."""
    rows = visits.rows
    protocol = scorer.rules.protocol_for(rows.risk_group[-1])
    applies = LEAD_MARKER in scorer.model.markers and scorer.disease == "ovarian" and assessed.complete[-1]
    if (
        not applies
        or rows.waiting[-1]
        or assessed.category[-1] >= max(protocol.flagged)
        or scorer.model.card.transform != "log"
    ):
        return None
    target = Category(assessed.category[-1] + 1)
    step = protocol.steps[Category(assessed.managed_as[-1])]
    days = assessed.due_day[-1] - rows.day[-1]
    age = rows.age[-1:] + (days / DAYS_A_YEAR if days == days else step.months / 12 + 7 * step.weeks / DAYS_A_YEAR)
    prior = scorer.rules.incidence.ovarian.annual(age, rows.risk_group[-1:])
    if not known(prior)[0] or age[0] <= rows.age[-1]:
        return None
    threshold = protocol.flagged[target].threshold(prior)
    needed = np.log(threshold / (1 - threshold) * (1 - prior) / prior)[0]
    turns_fifty = rows.age[-1] < USUAL_MENOPAUSE_AGE <= age[0] and not known(visits.records.entries.menopause).any()

    def reaches(value: int) -> bool:
        future = cohort.with_visit(
            float(age[0]), bool(rows.premenopausal[-1] and not turns_fifty), {LEAD_MARKER: value}
        )
        scores = scorer.model.score(future, np.arange(len(future)) == len(cohort))
        return bool(scorer.model.log_factor(scores)[-1] >= needed)

    limit = FLOORS.get(target, HIGHEST_RESULT_TRIED)
    value = bisect.bisect_left(range(limit), True, lo=1, key=reaches)
    return NextStep(LEAD_MARKER, value if value < HIGHEST_RESULT_TRIED else None, target.word)


def letterhead(lab: Lab) -> Letterhead:
    with lab.database.reading() as connection:
        settings = read_settings(connection)
    return Letterhead(settings.name, settings.address, settings.paper)


def report_name(page: PatientPage) -> str:
    return f"{safe_stem(page.patient_id)}_{page.sample_key}.pdf"


def save_report(lab: Lab, page: PatientPage, path: Path) -> Path:
    content = report_pdf(page, letterhead(lab), dt.date.today())
    with replacing(path) as temporary:
        temporary.write_bytes(content)
    return path


def save_reports(
    lab: Lab, patient_ids: Sequence[str], folder: Path, progress: Progress, overwrite: bool = False
) -> list[Path]:
    """One PDF a woman. Unless `overwrite` is set, a report already there is kept, and the new one numbered."""

    def save(patient_id: str) -> Path:
        page = open_patient(lab, patient_id)
        path = folder / report_name(page)
        names: Iterator[Path] = itertools.chain(
            [path], (path.with_stem(f"{path.stem} ({n})") for n in itertools.count(2))
        )
        return save_report(lab, page, next(name for name in names if overwrite or not name.exists()))

    return in_parallel(save, patient_ids, "Writing reports", progress)


def report_pages(lab: Lab, patient_id: str, dots_an_inch: float) -> list[bytes]:
    return report_images(open_patient(lab, patient_id), letterhead(lab), dt.date.today(), dots_an_inch)

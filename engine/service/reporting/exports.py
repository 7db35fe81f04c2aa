"""The lab's visits as a table: in full, or with no identifiers."""

import hmac
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from engine.core.columns import Ints, group_by, is_among, known, map_distinct, objects
from engine.core.formatting import counted, plain_number
from engine.core.outputs import Column, Reported, check_table_path, write_table
from engine.core.progress import Progress
from engine.domain.protocol import Category
from engine.domain.records import POPULATION
from engine.domain.visits import followed_to, menopause_to_write, outcomes_of
from engine.pathway.clinic import objectors
from engine.reports.clinic_wording import objectors_left_out
from engine.service.imports.remembered_answers import customs_of
from engine.service.lab import Lab
from engine.service.scoring.score_table import Scores
from engine.simulation.presets import ID_PREFIX
from engine.store.permissions import Permission
from engine.store.settings import keep_pseudonym_key

PSEUDONYMISED = (
    "Pseudonymised: no IDs, names, dates, sites or free text. The lab can still link each code to its woman, "
    "so this remains personal data."
)


def _pseudonym_key(lab: Lab) -> bytes:
    """Kept in the lab, so that a woman has one code in every export and nobody else can work it out."""
    with lab.database.changing(Permission.EXPORT) as change:
        return keep_pseudonym_key(change)


def _for_research(scores: Scores) -> Ints:
    rows = scores.visits.rows
    return np.flatnonzero(rows.accepted & ~is_among(rows.patient_id, objectors(scores.visits.records)))


def _pseudonymised(scores: Scores, key: bytes, risk_groups: Sequence[str]) -> dict[str, Column]:
    visits, rows, assessed = scores.visits, scores.visits.rows, scores.assessed

    def code(patient_id: str) -> str:
        # A model fitted to simulated women must still know that it was.
        prefix = ID_PREFIX if patient_id.startswith(ID_PREFIX) else "P-"
        return f"{prefix}{hmac.digest(key, patient_id.encode(), 'sha256').hex()[:16].upper()}"

    outcome, diagnosis, is_disputed = outcomes_of(visits)
    outcome = np.where(is_disputed, "", outcome)
    # The words in a result's cell could be anything, so only its number goes.
    results = {
        marker: np.where(
            known(assays.value), visits.results[marker].qualifier + map_distinct(assays.value, plain_number), ""
        )
        for marker, assays in visits.assays.items()
    }
    scales = group_by(*(assays.scale for assays in visits.assays.values()))
    restarts = any(assays.restarts.any() for assays in visits.assays.values())
    details = {
        "menopause": menopause_to_write(visits),
        # A group that the lab has not defined is as a file wrote it, which could be anything.
        "risk_group": np.where(is_among(rows.risk_group, risk_groups), rows.risk_group, POPULATION),
        "platform": map_distinct(scales, lambda scale: f"Scale {scale}" if restarts else ""),
        "outcome": outcome,
        "diagnosis_age": np.where(outcome == "control", np.nan, diagnosis).round(3),
        "score": assessed.score,
        "risk": assessed.risk,
        "category": objects(category.word for category in Category)[assessed.category],
    }
    optional = {"followed_to_age": followed_to(visits).round(3), "visit_type": visits.facts.visit_type}
    details |= {name: values for name, values in optional.items() if known(values).any()}
    codes = map_distinct(rows.patient_id, code)
    # Sorted by code, since the order of the IDs would give them away.
    chosen = _for_research(scores)
    order = chosen[np.argsort(codes[chosen].astype(str), kind="stable")]
    return {
        "patient_id": codes[order],
        "age": rows.age.round(3)[order],
        **{marker: Reported(values[order]) for marker, values in results.items()},
        **{name: values[order] for name, values in details.items()},
    }


def export_visits(lab: Lab, path: Path, progress: Progress, pseudonymised: bool = False) -> str:
    """Write the lab's visits and stored risks as a table, audit that, and say what was written."""
    check_table_path(path)
    scores = lab.scores(progress)
    if pseudonymised:
        table = _pseudonymised(scores, _pseudonym_key(lab), customs_of(lab).risk_groups)
        tally = counted(len(_for_research(scores)), "visit")
        left_out = objectors_left_out(len(objectors(scores.visits.records)))
        with lab.exporting(f"Every visit, pseudonymised, to {path}: {tally}"):
            write_table(path, table, progress, [PSEUDONYMISED, *scores.about, *left_out])
    else:
        tally, left_out = scores.tally, []
        with lab.exporting(f"Every visit to {path}: {tally}"):
            scores.save(path, progress)
    return " ".join([f"Wrote {path}: {tally}.", *left_out, *scores.about[:-1]])


def export_women(lab: Lab, patient_ids: Sequence[str], path: Path, progress: Progress) -> str:
    """Write these women's visits as a table, audit that, and say how many were written."""
    check_table_path(path)
    scores = lab.scores(progress, patient_ids)
    written = len(set(scores.visits.rows.patient_id.tolist()) - {""})
    tally = f"{counted(len(scores.visits), 'visit')} of {counted(written, 'woman', 'women')}"
    with lab.exporting(f"{tally} to {path}", patient_ids):
        scores.save(path, progress)
    without = len(patient_ids) - written
    left_out = f" {counted(without, 'woman has', 'women have')} no sample, and so no row." if without > 0 else ""
    return f"Saved {tally} to {path}.{left_out}"

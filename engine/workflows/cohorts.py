"""From visits to a training cohort: who is a case, and which samples may be used."""

from dataclasses import dataclass

import numpy as np

from engine.cohort import Cohort
from engine.columns import Array, Floats, Ints, Mask, any_in_group, disagrees, group_by, known, last_known
from engine.errors import RefusalError
from engine.formatting import DAYS_A_YEAR, counted
from engine.methods.training import FitSettings, Training
from engine.visits import Visits, starts_of, women_in_id_order

FEWEST_RESULTS = 10
SAME_DAY = 0.002  # years


@dataclass(frozen=True)
class Selection:
    training: Training
    visits: Ints  # the positions of those used
    left_out: list[str]


def _outcomes(visits: Visits) -> tuple[Array, Floats, Mask]:
    """At each visit: her latest recorded outcome, her age at diagnosis, and whether one file gives her two outcomes."""
    entries, rows = visits.records.entries, visits.rows
    woman, accepted = women_in_id_order(entries.patient_id), ~entries.held

    def hers(values: Array, blank: str | float) -> Array:
        return np.asarray(last_known(woman, np.where(accepted, values, blank))[rows.entry])

    torn = disagrees(group_by(woman, entries.file_hash), entries.outcome, accepted & known(entries.outcome))
    from_date = rows.age + (hers(entries.diagnosis_day, np.nan) - rows.day) / DAYS_A_YEAR
    diagnosis = np.where(known(from_date), from_date, hers(entries.diagnosis_age, np.nan))
    return hers(entries.outcome, ""), diagnosis, any_in_group(woman, torn)[rows.entry]


def select(visits: Visits, settings: FitSettings) -> Selection:
    rows = visits.rows
    outcome, diagnosis, torn = _outcomes(visits)
    outcome = np.where(torn, "", outcome)
    has_cancer = outcome == "case"
    results = {marker: visits.scorable(marker) for marker in settings.markers}
    used, left_out = np.ones(len(rows), dtype=bool), []
    for unusable, why in (
        (rows.blocked | ~known(rows.age), "held back, or after a held row"),
        (has_cancer & settings.adapt, "of women known to have cancer"),
        (has_cancer & (rows.age > diagnosis + SAME_DAY), "taken after diagnosis"),
        (~np.logical_or.reduce([known(values) for values in results.values()]), "with no usable result"),
    ):
        if count := int((used & unusable).sum()):
            left_out.append(f"{counted(count, 'sample')} {why}")
        used &= ~unusable

    chosen = np.flatnonzero(used)
    starts = starts_of(rows.woman[chosen])
    last = chosen[starts[1:] - 1]
    too_early = has_cancer[last] & (
        12 * (diagnosis - rows.age)[last] > (settings.horizon_months or np.inf) + 12 * SAME_DAY
    )
    unlabelled = ~known(outcome[last]) & ~torn[last] & (not settings.adapt)
    for women, one, many, why in (
        (too_early, "case", "cases", f"with no sample in the {settings.horizon_months or 0:g} months before diagnosis"),
        (torn[last], "woman", "women", "marked as both case and control"),
        (unlabelled, "woman", "women", "with no outcome"),
    ):
        if women.any() and settings.needs_outcomes:
            left_out.append(f"{counted(int(women.sum()), one, many)} {why}")

    cohort = Cohort(
        starts, rows.age[chosen], rows.premenopausal[chosen], {m: values[chosen] for m, values in results.items()}
    )
    for marker, values in cohort.results.items():
        measured = values[known(values)]
        if len(measured) < FEWEST_RESULTS:
            reasons = f" Left out: {'; '.join(left_out)}." if left_out else ""
            raise RefusalError(
                f"{marker} has {counted(len(measured), 'usable result')}, too few to fit.{reasons}",
                "Check its column, or leave it out of the markers.",
            )
        if measured.min() == measured.max():
            raise RefusalError(
                f"{marker} is constant: every result is {measured[0]:g}.", "Leave it out of the markers."
            )
    training = Training(cohort, has_cancer[last] & ~too_early, outcome[last] == "control", diagnosis[last])
    return Selection(training, chosen, left_out)

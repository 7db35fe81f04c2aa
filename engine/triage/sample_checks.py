"""A fall or a leap so large that the sample may be another woman's. It changes no risk, category or call."""

import numpy as np

from engine.core.columns import group_minimum, known
from engine.core.formatting import plain_number
from engine.domain.disease import Disease
from engine.domain.visits import Visits

STEEPEST_CHANGE = 10  # times, from one result to the next
QUICK_LEAP_YEARS = 0.5  # given longer, a tumour explains any rise
BELOW_HER_BASELINE, BELOW_HER_ONLY_RESULT = 3, 5  # times; a benign rise falls back, but not past where it began
LEAST_TOLD_FROM_NOISE, SHARE_OF_A_HIGH_LEVEL = 20, 0.2  # whichever is lower, since 20 is a high PSA


def doubted_samples(visits: Visits, disease: Disease) -> dict[str, list[str]]:
    """Say, by ID, why a woman's latest sample should be checked to be hers."""
    rows, doubts = visits.rows, dict[str, list[str]]()
    for marker in (marker for marker in disease.critical_rules.markers if marker in visits.assays):
        assays, values = visits.assays[marker], np.where(rows.accepted, visits.scorable(marker), np.nan)
        latest = visits.starts[1:] - 1
        latest = latest[known(values[latest]) & (assays.earlier[latest] >= 0) & ~assays.restarts[latest]]
        before = assays.earlier[latest]
        now, was = values[latest], values[before]
        values[latest] = np.nan
        lowest = group_minimum(rows.woman, values)[latest]
        factor = np.where(assays.earlier[before] >= 0, BELOW_HER_BASELINE, BELOW_HER_ONLY_RESULT)
        least = min(LEAST_TOLD_FROM_NOISE, SHARE_OF_A_HIGH_LEVEL * (visits.catalogue[marker].high_from or np.inf))
        fell = (was >= least) & ((now * STEEPEST_CHANGE <= was) | (now * factor <= lowest))
        leapt = (now >= least) & (now >= STEEPEST_CHANGE * was)
        leapt &= rows.age[latest] - rows.age[before] <= QUICK_LEAP_YEARS
        for at in np.flatnonzero(fell | leapt).tolist():
            change = f"from {plain_number(round(was[at], 1))} to {plain_number(round(now[at], 1))}"
            told = f"fallen {change}." if fell[at] else f"leapt {change}. Act on the result meanwhile."
            doubts.setdefault(rows.patient_id[latest[at]], []).append(
                f"Check that the sample is hers: {marker} has {told}"
            )
    return doubts

"""Whether the evaluation's 95% intervals cover the truth, in 200 simulated studies of each design. Takes minutes.

The truth is that of a cohort a hundred times the size, worked out here with scikit-learn and plain sums.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import Verdicts
from sklearn.metrics import roc_auc_score

import ovscreen
from engine.core.columns import repeated
from engine.domain.disease import usual_disease

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.studies import figures, known_cohort, known_model

STUDIES, WOMEN, TIMES_THE_TABLES, SHIFT = 200, 2000, 40, 1.5


def incidence(age):
    return TIMES_THE_TABLES * usual_disease().incidence.annual(age, repeated("population", len(age)))


def cohort(women, seed, **options):
    """Her own level stays with her, so her screens are alike, as in life."""
    table = known_cohort(women, seed, incidence, shift=SHIFT, **options)
    level = np.random.default_rng([seed, 1]).normal(0, 0.3, women)
    return table.assign(CA125=(table.CA125 * np.exp(level[pd.factorize(table.patient_id)[0]])).round(2))


def truth(model):
    table = cohort(100 * WOMEN, 10**6)
    table = table.assign(
        **ovscreen.score(table, model)[["score", "risk"]], round=table.groupby("patient_id").cumcount()
    )
    occurs = table.diagnosis_age - table.age <= 1
    taken = table[occurs | (table.outcome == "control")]
    shares = taken.groupby("outcome")["round"].value_counts(normalize=True)
    weight = np.where(taken.outcome == "case", 1, taken["round"].map(shares["case"] / shares["control"]))
    return roc_auc_score(taken.outcome == "case", taken.score, sample_weight=weight), occurs.sum() / table.risk.sum()


def picked(table, seed):
    """Every case, and a seventh of the controls."""
    woman = pd.factorize(table.patient_id)[0]
    return table[(table.outcome == "case") | (np.random.default_rng([seed, 2]).random(WOMEN) < 1 / 7)[woman]]


def main(folder):
    verdicts, model = Verdicts(), folder / "model.json"
    parameters = known_model(TIMES_THE_TABLES, 1.2)
    parameters["markers"]["CA125"]["tau2"] = 0.09  # so that its score depends on the length of her history
    model.write_text(json.dumps(parameters))
    area, ratio = truth(model)
    print(f"        the truth: AUC {area:.4f}, observed ÷ expected {ratio:.4f}")
    truths = {("last-visit", "auc"): area, ("by-screen", "auc"): area, ("calibration", "observed-over-expected"): ratio}
    for name, design, make, keys in (
        ("whole cohorts", "cohort", lambda seed: cohort(WOMEN, seed), truths),
        ("cases and controls", "case-control", lambda seed: picked(cohort(WOMEN, seed), seed), list(truths)[:2]),
        (
            "cohorts with short follow-up",
            "cohort",
            lambda seed: cohort(WOMEN, seed, follow_up=(0, 2)),
            list(truths)[2:],
        ),
    ):
        studies = [figures(ovscreen.evaluate(make(seed), models=model, design=design)) for seed in range(STUDIES)]
        print(f"        {name}: {np.mean([each.estimate['by-screen', 'cases'] for each in studies]):.0f} cancers each")
        for key in keys:
            covered = np.mean([each.lower[key] <= truths[key] <= each.upper[key] for each in studies])
            verdicts.check(f"{name}, {' '.join(key)}: share covered", covered, 0.92, 0.98)
    verdicts.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

"""Whether risks come true: on simulated programmes, on real data, and for the samplers. Takes about five minutes.

The simulated figures check the software, not the medicine.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import Verdicts, ovscreen
from trial_figures import auc, figures, sensitivity

from engine.simulation.screening import run_programme

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import calibration_runs

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"
FOLDS = 5


def scored(path, *flags):
    out = path.parent / "scores.csv"
    ovscreen("score", path, "--out", out, *flags)
    return pd.read_csv(out, dtype={"patient_id": str}, low_memory=False)


def fresh_cohort(verdicts, folder):
    ovscreen("simulate", "--women", 6000, "--enrich", 15, "--seed", 2, "--out", folder / "train.csv")
    ovscreen("fit", folder / "train.csv", "--markers", "CA125", "--out", folder / "m.ovmodel")
    ovscreen("simulate", "--women", 200_000, "--seed", 3, "--out", folder / "fresh.csv")
    truth = pd.read_csv(folder / "fresh.csv", low_memory=False)
    for name, flags in (("fitted, CA125", ["--model", folder / "m.ovmodel"]), ("starter, CA125 and HE4", [])):
        screens = scored(folder / "fresh.csv", *flags).merge(truth, on=["patient_id", "sample_date"])
        occurs = (pd.to_datetime(screens.diagnosis_date) - pd.to_datetime(screens.sample_date)).dt.days <= 365
        annual, flagged = screens.visit_type == "annual", screens.risk >= 1 / 3500
        print(f"        {name}: {len(screens):,} screens, {occurs[annual].sum()} cancers after an annual one")
        for kind, chosen in (("annual screens", annual), ("12-week repeats", ~annual)):
            verdicts.check(
                f"predicted ÷ occurring, {kind}", screens.risk[chosen].sum() / occurs[chosen].sum(), 0.8, 1.25
            )
        verdicts.check(
            "healthy screens over 1 in 5, per 100,000",
            1e5 * (screens.risk[screens.outcome == "control"] > 0.2).mean(),
            high=30,
        )
        verdicts.check("cases found at 1 in 3,500", flagged[annual & occurs].mean(), low=0.84)
        verdicts.check("annual screens recalled", flagged[annual].mean(), high=0.124)


def with_interval(statistic, cases, controls):
    random = np.random.default_rng(0)
    again = [statistic(random.choice(cases, len(cases)), random.choice(controls, len(controls))) for _ in range(2000)]
    return "{:.3f} ({:.3f} to {:.3f})".format(statistic(cases, controls), *np.percentile(again, (2.5, 97.5)))


def serial_psa(verdicts, folder):
    men = pd.read_csv(PUBLIC_DATA / "caret-psa.csv").rename(columns={"marker1": "PSA", "status": "outcome"})
    men = men[["id", "age", "PSA", "outcome"]].astype({"id": str}).drop_duplicates(["id", "age"]).sort_values("age")
    outcome = men.groupby("id").outcome.first()
    fold = outcome.sample(frac=1, random_state=0).groupby(outcome).cumcount() % FOLDS
    last = {"cut-off": men.groupby("id").PSA.last()}
    for method in ("changepoint-published", "changepoint"):
        parts = []
        for held_out in range(FOLDS):
            tested = men.id.map(fold) == held_out
            men[~tested].to_csv(folder / "train.csv", index=False)
            men[tested].to_csv(folder / "test.csv", index=False)
            ovscreen("fit", folder / "train.csv", "--method", method, "--markers", "PSA", "--out", folder / "m.ovmodel")
            parts.append(
                scored(folder / "test.csv", "--model", folder / "m.ovmodel").groupby("patient_id").score.last()
            )
        last[method] = pd.concat(parts)
    found = {}
    for name, scores in last.items():
        groups = [scores[outcome.index[outcome == label]].to_numpy() for label in (1, 0)]
        found[name] = sensitivity(*groups, 0.9)
        at_90 = with_interval(lambda cases, controls: sensitivity(cases, controls, 0.9), *groups)
        print(f"        PSA, {name}: sensitivity at 90% {at_90}, AUC {with_interval(auc, *groups)}")
    verdicts.check("PSA, default less cut-off sensitivity", found["changepoint"] - found["cut-off"], low=0.001)


def cancer_free_women(verdicts, folder):
    (folder / "nhanes.xlsx").write_bytes((PUBLIC_DATA / "nhanes-ca125.xlsx").read_bytes())
    women = scored(folder / "nhanes.xlsx")
    verdicts.check("NHANES, share Normal", (women.category == "Normal").mean(), low=0.75)
    verdicts.check("NHANES, Severe", (women.category == "Severe").sum(), high=1)
    verdicts.check("NHANES, cancers predicted", women.risk.sum(), high=1.2)


def main(folder):
    verdicts = Verdicts()
    for name, (value, low, high) in figures(run_programme(50_000, 8, ("CA125",), 20, seed=4)).items():
        verdicts.check(f"simulator, {name}", value, low, high)
    fresh_cohort(verdicts, folder)
    if PUBLIC_DATA.is_dir():
        cancer_free_women(verdicts, folder)
        serial_psa(verdicts, folder)
    else:
        print("skipped the real data: ../shared/data is absent")
    for method in ("changepoint", "changepoint-published"):
        p_value, _ = calibration_runs.least_p_value(calibration_runs.ranks(method, runs=1000, spacing=80))
        verdicts.check(f"simulation-based calibration of {method}, corrected p", p_value, low=0.01)
    verdicts.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

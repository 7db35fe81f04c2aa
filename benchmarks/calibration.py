"""Whether risks come true: on simulated programmes, on real data, and for the samplers. Takes about 15 minutes.

The simulated figures check the software, not the medicine.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from measure import PUBLIC_DATA, Verdicts, ovscreen
from trial_figures import auc, figures

from engine.methods.registry import METHODS
from engine.service.scoring.scorer import SECOND_OPINION, STARTER
from engine.simulation.screening import run_programme

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import calibration_runs


def scored(path, *flags):
    out = path.parent / "scores.csv"
    ovscreen("score", path, "--out", out, *flags)
    return pd.read_csv(out, dtype={"patient_id": str}, low_memory=False)


def fresh_cohort(verdicts, folder):
    ovscreen("simulate", "--women", 6000, "--enrich", 15, "--seed", 2, "--out", folder / "train.csv")
    ovscreen("simulate", "--women", 200_000, "--seed", 3, "--out", folder / "fresh.csv")
    truth, areas = pd.read_csv(folder / "fresh.csv", low_memory=False), {}
    others = ("rnn", "changepoint-pooled", "peb", "mmt", "panel", "cutoff")
    fitted = {method: folder / f"{method}.ovmodel" for method in ("changepoint", "lstm", *others)}
    for method, model in fitted.items():
        ovscreen("fit", folder / "train.csv", "--method", method, "--markers", "CA125", "--out", model)
    for method, kind, model in (
        ("changepoint", "starter, CA125 and HE4", STARTER),
        ("lstm", "starter, CA125 and HE4", SECOND_OPINION),
        *((method, "fitted, CA125", model) for method, model in fitted.items()),
    ):
        screens = scored(folder / "fresh.csv", "--model", model).merge(truth, on=["patient_id", "sample_date"])
        occurs = (pd.to_datetime(screens.diagnosis_date) - pd.to_datetime(screens.sample_date)).dt.days <= 365
        annual, flagged, healthy = (
            screens.visit_type == "annual",
            screens.risk >= 1 / 3500,
            screens.outcome == "control",
        )
        area = areas[method, kind] = auc(screens.score[annual & occurs], screens.score[annual & healthy])
        print(f"        {method}, {kind}: {len(screens):,} screens, {occurs[annual].sum()} cancers, AUC {area:.4f}")
        for visits, chosen in (("annual screens", annual), ("repeats", ~annual)):
            ratio = screens.risk[chosen].sum() / occurs[chosen].sum()
            verdicts.check(
                f"predicted ÷ occurring, {visits}", ratio, *((0.8, 1.25) if method == "changepoint" else (0.67, 1.5))
            )
        if method in others:
            print(f"        finds {flagged[annual & occurs].mean():.1%}, and recalls {flagged[annual].mean():.1%}")
            continue
        if method == "lstm":
            verdicts.check("AUC less the change-point model's", area - areas["changepoint", kind], low=-0.015)
        verdicts.check("healthy screens over 1 in 5, per 100,000", 1e5 * (screens.risk[healthy] > 0.2).mean(), high=30)
        verdicts.check("cases found at 1 in 3,500", flagged[annual & occurs].mean(), low=0.84)
        verdicts.check("annual screens recalled", flagged[annual].mean(), high=0.124)


def evaluated(path, *flags):
    ovscreen("evaluate", path, "--out", out := path.parent / "evaluation", *flags)
    return pd.read_csv(out / "metrics.csv").set_index(["analysis", "metric", "method"]).sort_index()


def blyuss(verdicts, folder):
    """The simulator's figures for the serial rules, by the command that makes the paper's comparison."""
    ovscreen("simulate", "--enrich", 20, "--seed", 4, "--out", folder / "trial.csv")
    metrics = evaluated(
        folder / "trial.csv", "--methods", "cutoff,peb,mmt", "--panels", "CA125", "--split", 50, "--unmatched"
    ).estimate
    for what, analysis, metric, method, low, high in (
        ("PEB sensitivity at 90%", "by-screen", "curve-sensitivity-at-90", "peb", 0.806, 0.934),
        ("mean trends sensitivity at 90%", "by-screen", "curve-sensitivity-at-90", "mmt", 0.784, 0.919),
        ("mean trends AUC", "by-screen", "auc", "mmt", 0.891, 0.951),
        ("mean trends AUC 1-2 years before", "1-to-2-years", "auc", "mmt", 0.583, 0.643),
    ):
        verdicts.check(f"simulator, {what}", metrics[analysis, metric, method], low, high)


def serial_psa(verdicts, folder):
    men = pd.read_csv(PUBLIC_DATA / "caret-psa.csv").rename(columns={"marker1": "PSA", "status": "outcome"})
    men["diagnosis_age"] = (men.age - men.t).groupby(men.id).transform("first").round(3).where(men.outcome == 1)
    men.drop_duplicates(["id", "age"]).to_csv(folder / "psa.csv", index=False)
    for how, flags in (("matched", ()), ("last samples", ("--visits", "all", "--unmatched"))):
        metrics = evaluated(folder / "psa.csv", "--methods", ",".join(METHODS), "--panels", "PSA", *flags)
        metrics = metrics.loc["last-visit"]
        for method in METHODS:
            found, area = (
                "{estimate:.3f} ({lower:.3f} to {upper:.3f})".format(**metrics.loc[metric, method])
                for metric in ("curve-sensitivity-at-90", "auc")
            )
            print(f"        PSA, {how}, {method}: sensitivity at 90% {found}, AUC {area}")
    found = metrics.estimate["curve-sensitivity-at-90"]
    verdicts.check(
        "PSA, default's sensitivity less the plain cut-off's 0.563", found["changepoint"] - 40 / 71, low=0.001
    )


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
    blyuss(verdicts, folder)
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

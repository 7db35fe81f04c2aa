"""`scores.csv` is enough to recompute the figures: here with scikit-learn and pandas, as docs/evaluation.md says."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, cohen_kappa_score, roc_auc_score

import ovscreen as api
from engine.research.evaluation.analyses.delong import auc_interval
from engine.research.evaluation.analyses.ensembles import kappa
from engine.research.evaluation.analyses.study_size import cancers_for_a_share


def matched(rows):
    """One screen each, with the controls' weights."""
    cases, controls = (rows[rows.outcome == side] for side in ("case", "control"))
    cases, longest = cases.groupby("patient_id").tail(1), controls.groupby("patient_id")["round"].max()
    longest = longest.sort_values(kind="stable")
    longest[:] = np.sort(cases["round"])[((np.arange(len(longest)) + 0.5) * len(cases) / len(longest)).astype(int)]
    controls = controls[controls["round"] <= controls.patient_id.map(longest)].groupby("patient_id").tail(1)
    wanted, found = (side["round"].value_counts(normalize=True) for side in (cases, controls))
    return pd.concat(
        [cases.assign(weight=1.0), controls.assign(weight=controls["round"].map(wanted / found).fillna(0))]
    )


def area(rows, weight):
    return roc_auc_score(rows.outcome == "case", rows.score, sample_weight=rows[weight])


@pytest.mark.parametrize("design", ["cohort", "case-control"])
def test_the_metrics_follow_from_the_scores(evaluate, tmp_path, design):
    table = api.simulate("screening", women=1200, enrich=40, seed=2)
    table["followed_to"] = table.groupby("patient_id").sample_date.transform("max") + pd.Timedelta(days=200)
    table.to_csv(tmp_path / "c.csv", index=False)
    done = evaluate(tmp_path / "c.csv", "--methods", "peb", "--panels", "CA125", "--repeats", 1, "--design", design)
    own, rows = done.metrics.loc["peb", "CA125"].estimate, done.scores[done.scores.visit_type == "routine"]
    expected = {}
    for unit in ("last_visit", "by_screen"):
        taken, name = rows[rows[f"{unit}_weight"] > 0], unit.replace("_", "-")
        alarm, is_case = taken.score > taken[f"{unit}_threshold_98"], taken.outcome == "case"
        expected[name, "auc"] = area(taken, f"{unit}_weight")
        expected[name, "sensitivity-at-98"] = alarm[is_case].mean()
        expected[name, "specificity-at-98"] = np.average(~alarm[~is_case], weights=taken[f"{unit}_weight"][~is_case])
    is_far = (rows.years_to_diagnosis > 2.002) | (rows.outcome == "control")
    expected["over-2-years", "auc"] = area(matched(rows[is_far]), "weight")

    cases = rows[rows.outcome == "case"]
    lasting = (cases.score > cases.last_visit_threshold_90)[::-1].groupby(cases.patient_id).cummin()[::-1]
    expected["lasting-alarm", "median-lead-time"] = (
        cases[lasting].groupby("patient_id").years_to_diagnosis.max().median()
    )

    occurs, weight = rows.years_to_diagnosis <= 1.002, rows.population_weight
    scanned, acts = rows.managed_as.isin(["Elevated", "Severe"]), rows.risk >= 1 / 500
    expected["rule-scan", "false-positives"] = (scanned & ~occurs & (weight > 0)).sum()
    expected["rule-scan", "ppv"] = np.average(occurs[scanned], weights=weight[scanned])
    expected["programme", "share-intermediate"] = np.average(rows.category == "Intermediate", weights=weight)
    expected["decision-curve", "net-benefit-at-1-in-500"] = np.average(acts * (occurs - ~occurs / 499), weights=weight)
    if design == "cohort":
        log_odds = np.log(rows.risk / (1 - rows.risk)).to_numpy()[:, None]
        expected["calibration", "slope"] = (
            LogisticRegression(C=1e12, tol=1e-10).fit(log_odds, occurs, weight).coef_[0, 0]
        )
        expected["calibration", "observed-over-expected"] = (weight * occurs).sum() / (weight * rows.risk).sum()
        expected["calibration", "brier"] = brier_score_loss(occurs, rows.risk, sample_weight=weight)
    assert {key: own[key] for key in expected} == pytest.approx(expected, rel=1e-5)


def test_the_interval_of_a_matched_auc_is_the_jackknifes():
    random = np.random.default_rng(1)
    is_case = np.arange(500) < 150
    stratum = (random.random(500) < np.where(is_case, 0.3, 0.7)).astype(int)
    scores = random.normal(is_case + 2.0 * stratum)

    def matched_auc(kept):
        case, level = is_case[kept], stratum[kept]
        shares = [np.bincount(level[side]) / side.sum() for side in (case, ~case)]
        weight = np.where(case, 1, (shares[0] / shares[1])[level])
        return auc_interval(scores[kept], case, np.arange(len(case)), weight, level)

    without = np.array([matched_auc(np.arange(500) != one).value for one in range(500)])
    error = np.sqrt(sum((side.sum() - 1) * without[side].var() for side in (is_case, ~is_case)))
    whole = matched_auc(np.full(500, True))
    assert (whole.upper - whole.value) / 1.96 == pytest.approx(error, rel=0.03)


def test_kappa_is_scikit_learns():
    calls = pd.DataFrame(np.random.default_rng(1).normal(size=(80, 3)).cumsum(axis=1) > 0.3)
    assert kappa(calls).loc[0, 2] == pytest.approx(cohen_kappa_score(calls[0], calls[2]))


@pytest.mark.parametrize(("share", "reach"), [(0.85, 0.05), (0.5, 0.1), (1.0, 0.05)])
def test_that_many_cancers_and_no_fewer_give_the_precision(share, reach):
    def width(cancers):
        z = stats.norm.ppf(0.975)
        return z * np.sqrt(share * (1 - share) / cancers + (z / cancers / 2) ** 2) / (1 + z**2 / cancers)

    needed = cancers_for_a_share(share, reach)
    assert width(needed) <= reach < width(needed - 1)

"""PEB, mean trends, the cut-off, the panel and their calibration, each against something independent."""

import csv
import json
import math
import statistics
from itertools import pairwise

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from support.files import healthy_cohort, history, rewritten

from engine.methods.calibration import calibrate
from engine.methods.examples import Examples, cut_histories, whole_histories
from engine.methods.logistic import logistic, regress, stepwise
from engine.methods.mean_trends import trend_indices
from engine.methods.panel.fitting import robust_errors
from engine.methods.training import FitSettings

PANEL = ("CA125", "protein Z", "LCAT", "CRP")


def test_peb_matches_its_closed_form(fit, score, cohort):
    controls = {}
    for row in csv.DictReader(cohort.open()):
        if row["outcome"] == "control":
            controls.setdefault(row["patient_id"], []).append(math.log(float(row["CA125"])))
    everyone = [y for hers in controls.values() for y in hers]
    mu, sigma2 = (
        statistics.mean(everyone),
        statistics.variance(b - a for hers in controls.values() for a, b in pairwise(hers)) / 2,
    )
    tau2, ys, expected = statistics.variance(everyone) - sigma2, np.log([12, 19, 11, 45]), []
    for n, y in enumerate(ys):
        b = n * tau2 / (sigma2 + n * tau2)
        expected.append((y - (1 - b) * mu - b * sum(ys[:n]) / max(n, 1)) / math.sqrt(sigma2 + tau2 * (1 - b)))
    model = fit(cohort, "--method", "peb", "--markers", "CA125").path
    assert list(map(float, score(history("12 19 11 45"), "--model", model).column("score"))) == pytest.approx(expected)


def test_peb_needs_no_cases_but_then_gives_no_risk(fit, score, cohort):
    fitted = fit(rewritten(cohort, lambda row: row["outcome"] == "control" and row), "--method", "peb")
    (row,) = score(history("40"), "--model", fitted.path).rows
    assert (float(row["score"]) > 2, row["risk"], "no risk" in fitted.err) == (True, "", True)


def test_the_trend_indices_match_the_formulas_and_pass_over_gaps():
    t, y = np.array([60, 61.1, 63, 63.9]), np.log([12, 15, 11, 30])
    rises, years = np.diff(y), np.diff(t)
    weights = 1 / (t[-1] - (t[1:] + t[:-1]) / 2)
    expected = [weights @ (rises / years), (rises @ years) / 2 / 3, y.std(ddof=1) / y.mean(), y @ t / t.sum(), y[-1]]
    ages, values = np.array([[np.nan, 60, 61.1, 62, 63, 63.9]]), np.log([[np.nan, 12, 15, np.nan, 11, 30]])
    assert trend_indices(ages, values, 0.7)[0] == pytest.approx(expected)


def test_mean_trends_calls_a_first_sample_abnormal_as_often_as_a_later_one(fit, ovscreen, tmp_path):
    ovscreen("simulate", "--preset", "case-control", "--women", 1000, "--out", tmp_path / "c.csv")
    model = fit(tmp_path / "c.csv", "--method", "mmt", "--markers", "CA125").path
    rows = ovscreen(
        "score", rewritten(tmp_path / "c.csv", lambda row: row["outcome"] == "control" and row), "--model", model
    )
    scores = np.array(rows.column("score"), dtype=float).reshape(-1, 5)
    assert (scores[:, 0] > np.quantile(scores[:, 1:], 0.9)).mean() == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize(("flags", "limit"), [((), 35), (("--cutoff", 30), 30), (("--cutoff", "ca-125=22"), 22)])
def test_the_cut_off_decides_the_category_whatever_her_age_or_history(fit, score, cohort, flags, limit):
    model = fit(cohort, "--method", "cutoff", "--markers", "CA125", *flags).path
    outcome = score(history(f"8 {limit - 0.1} {limit} 9", start=74), "--model", model)
    assert outcome.column("category") == ["Normal", "Normal", "Elevated", "Normal"]
    assert float(outcome.rows[0]["score"]) == pytest.approx(math.log(8 / limit))


@pytest.mark.parametrize(("cutoff", "cause"), [("high", "not a cut-off"), ("HE4=90", "not among"), ("0", "above zero")])
def test_a_cut_off_that_cannot_be_used_is_refused(fit, cohort, cutoff, cause):
    outcome = fit(cohort, "--method", "cutoff", "--markers", "CA125", "--cutoff", cutoff)
    assert (outcome.status, cause in outcome.err) == (2, True)


@pytest.fixture
def panel_cohort(ovscreen, tmp_path):
    ovscreen("simulate", "--preset", "panel", "--women", 400, "--seed", 2, "--out", tmp_path / "panel.csv")
    return tmp_path / "panel.csv"


@pytest.mark.parametrize("direction", [1, -1])
def test_the_panel_reproduces_the_papers_worked_examples(fit, score, panel_cohort, direction):
    controls = rewritten(panel_cohort, lambda row: row["outcome"] == "control" and row)
    fitted = fit(controls, "--method", "panel", "--coefficients", "published")
    examples = {
        (6, 0, 0, 0): (0.80, "Elevated"),
        (6, 1, 0, 0): (0.87, "Severe"),
        (6, 0, 1, 0): (0.85, "Severe"),
        (6, 0, 0, 1): (0.85, "Severe"),
        (2, 3, 3, 3): (0.86, "Severe"),
        (3, 2, 3, 2): (0.85, "Severe"),
        (3, 3, 2, 2): (0.87, "Severe"),  # the paper prints 0.86, but its coefficients give 0.8745
        (0, 0, 0, 7): (0.24, "Intermediate"),
        (0, 0, 0, 0): (0.03, "Normal"),
    }
    usual, found = np.array([14, 1600, 8, 1.8]), {}
    steps = [[0, *fitted.manifest.parameters["gradings"][marker]["steps"]] for marker in PANEL]
    for grades in examples:
        distances = np.array([each[grade] + 1e-6 for each, grade in zip(steps, grades, strict=True)])
        results = (usual, usual * np.exp(direction * math.sqrt(2) * distances))
        lines = [f"A,{60 + year},{','.join(map(str, values))}" for year, values in enumerate(results)]
        row = score("\n".join([f"patient_id,age,{','.join(PANEL)}", *lines]), "--model", fitted.path).rows[-1]
        found[grades] = (round(float(row["score"]), 2), row["category"])
    assert found == examples


def test_a_refitted_panel_starts_its_categories_at_the_papers_predictive_values(fit, ovscreen, panel_cohort):
    fitted = fit(panel_cohort, "--method", "panel")
    table = fitted.manifest.diagnostics.findings[0]
    name, coefficient, wald, _, left_out, ten_fold = table.rows[1]
    assert (name, float(coefficient) > 0.3, wald, 0 < float(left_out) < float(ten_fold)) == (
        "CA125",
        True,
        "<0.001",
        True,
    )
    outcomes = {row["patient_id"]: row["outcome"] for row in csv.DictReader(panel_cohort.open())}
    own = ovscreen("score", panel_cohort, "--model", fitted.path).rows
    alarms = {
        label: np.mean([row["category"] != "Normal" for row in own if outcomes[row["patient_id"]] == label])
        for label in ("case", "control")
    }
    # A predictive value of 2.5% at about 50 in 100,000 needs alarms to be 50 times commoner in cases near diagnosis.
    assert alarms["control"] < 1 / 50 < alarms["case"]
    assert ovscreen("score", panel_cohort, "--model", fitted.path, "--protocol", "ukctocs").rows != own


def test_the_published_panel_needs_its_four_markers_and_its_protocol_needs_a_panel(fit, score, cohort):
    assert "are for CA125, protein Z" in fit(cohort, "--method", "panel", "--coefficients", "published").err
    assert "categories of its own" in score(history("12"), "--protocol", "russell").err


def test_a_papers_peb_figures_can_be_entered_as_json(score, text_file):
    parameters = {"method": "peb", "markers": {"CA125": {"mu": math.log(14), "sigma2": 0.02, "tau2": 0.07}}}
    (row,) = score(history("28"), "--model", text_file(json.dumps(parameters), "peb.json")).rows
    assert (float(row["score"]), row["action"]) == (pytest.approx(math.log(2) / 0.3), "")


def test_the_regression_matches_scikit_learn_and_aic_keeps_what_matters():
    random = np.random.default_rng(1)
    features, weight = random.normal(size=(600, 5)), random.uniform(0.5, 1.5, 600)
    is_case = random.random(600) < logistic(features[:, 1] - features[:, 3] - 1)
    peer = LogisticRegression(C=1000, tol=1e-10).fit(features, is_case, weight)
    assert regress(features, is_case, weight).terms == pytest.approx([*peer.intercept_, *peer.coef_[0]], abs=1e-5)
    assert {1, 3} <= set(stepwise(features, is_case)) != set(range(5))


def test_robust_errors_do_not_shrink_when_each_sample_is_repeated():
    random = np.random.default_rng(2)
    features = random.normal(size=(2000, 1))
    is_case = random.random(2000) < logistic(features[:, 0])
    plain = np.sqrt(np.diag(np.linalg.inv(regress(features, is_case).information)))
    woman = np.repeat(np.arange(2000), 4)
    fit = regress(features[woman], is_case[woman])
    assert robust_errors(fit, features[woman], is_case[woman], np.ones(8000), woman) == pytest.approx(plain, rel=0.05)


def examples_of(is_case):
    ones = np.ones(len(is_case))
    return Examples(ones, ones, ones > 0, is_case, np.where(is_case, 1 / is_case.sum(), 1 / (~is_case).sum()))


@pytest.mark.parametrize("scale", [lambda x: x, np.exp])
def test_calibration_finds_the_true_ratio_whatever_the_share_of_cases_or_the_scale(scale):
    is_case = np.arange(60_000) < 3000
    scores = np.random.default_rng(3).normal(2 * is_case, 1)
    at = np.array([-1, 0, 1, 2, 3])
    assert calibrate(scale(scores), examples_of(is_case)).at(scale(at)) == pytest.approx(2 * at - 2, abs=0.35)


def test_a_small_cohort_cannot_claim_a_huge_ratio():
    is_case = np.arange(120) < 20
    calibration = calibrate(np.random.default_rng(4).normal(20 * is_case, 1), examples_of(is_case))
    assert 10 < np.exp(calibration.at(np.array([1000.0]))[0]) < 250  # of the order of the 100 controls


def test_cases_and_controls_are_balanced_on_length_and_age():
    is_case = np.arange(900) % 3 == 0
    training = healthy_cohort(np.where(is_case, 1 + np.arange(900) % 4, 8), is_case, 1)
    training.cohort.age[is_case[training.cohort.woman]] += 6
    settings = FitSettings(markers=["CA125"])
    for examples in (whole_histories(training, settings), cut_histories(training, settings, 4, 10**6)):
        cases, controls = (examples.take(side) for side in (examples.is_case, ~examples.is_case))
        assert np.bincount(cases.length, cases.weight, 9) == pytest.approx(
            np.bincount(controls.length, controls.weight, 9), abs=0.01
        )
        assert cases.weight @ training.cohort.age[cases.visit] == pytest.approx(
            controls.weight @ training.cohort.age[controls.visit], abs=0.05
        )


def test_a_longer_horizon_does_not_inflate_the_risk_for_a_year(fit, score, cohort):
    usual, longer = (
        score(history("12 13 12 13 13"), "--model", fit(cohort, "--method", "peb", "--horizon", months).path).rows[-1]
        for months in (12, 60)
    )
    assert usual["risk"] == longer["risk"]


def test_a_panel_too_weak_for_its_own_categories_is_judged_by_its_risks(fit, score, cohort):
    fitted = fit(cohort, "--method", "panel", "--markers", "CA125")
    assert "rest on its risks" in fitted.err
    assert score(history("12 13 12 13 60"), "--model", fitted.path).rows[-1]["category"] == "Elevated"


def test_a_repeat_has_a_calibration_of_its_own(fit, score, ovscreen, tmp_path):
    ovscreen("simulate", "--women", 2000, "--enrich", 30, "--out", trial := tmp_path / "trial.csv")
    model = fit(trial, "--method", "peb", "--markers", "CA125").path
    routine, repeat = (score(history(f"12 13 25 {last}"), "--model", model).rows[-1] for last in ("32", "r32"))
    assert routine["score"] == repeat["score"]
    assert float(repeat["risk"]) > 1.5 * float(routine["risk"])


@pytest.mark.parametrize("method", ["peb", "mmt", "cutoff", "lstm", "changepoint"])
def test_a_cohort_without_repeats_does_not_make_a_method_understate_one(fit, score, ovscreen, tmp_path, method):
    ovscreen("simulate", "--women", 1500, "--enrich", 40, "--out", trial := tmp_path / "trial.csv")
    ovscreen("simulate", "--women", 1500, "--enrich", 40, "--seed", 2, "--out", fresh := tmp_path / "fresh.csv")
    is_repeat = np.array([row["visit_type"] == "repeat" for row in csv.DictReader(fresh.open())])

    def predicted_at_repeats():
        model = fit(trial, "--method", method, "--markers", "CA125", "--iterations", 300).path
        return np.array(ovscreen("score", fresh, "--model", model).column("risk"), dtype=float)[is_repeat]

    taught = predicted_at_repeats()
    rewritten(trial, lambda row: row["visit_type"] != "repeat" and row)
    assert np.log(predicted_at_repeats() / taught).mean() > np.log(2 / 3)

"""Intervals and tests, against pROC's published values, closed forms and slow twins."""

import csv
import itertools

import numpy as np
import pytest
from scipy import stats
from support.files import PUBLIC_DATA, needs_public_data

from engine.methods.roc import auc
from engine.research.evaluation.analyses.comparisons import mcnemar, sign_flip
from engine.research.evaluation.analyses.curves import FALSE_ALARMS, roc_curve
from engine.research.evaluation.analyses.delong import auc_difference, auc_interval, two_sided
from engine.research.evaluation.analyses.estimates import Estimate, predictive_values, proportion
from engine.research.evaluation.analyses.lead_time import first_alarms, lasting_alarms


@needs_public_data
def test_delong_matches_proc_on_asah():
    rows = list(csv.DictReader((PUBLIC_DATA / "asah.csv").open()))
    ndka, s100b = (np.array([float(row[name]) for row in rows]) for name in ("ndka", "s100b"))
    is_case, woman = np.array([row["outcome"] == "Poor" for row in rows]), np.arange(len(rows))
    assert auc_interval(ndka, is_case, woman) == pytest.approx((0.611958, 0.501245, 0.722671), abs=1e-6)
    _, z = auc_difference(ndka, s100b, is_case, woman)
    assert (z, two_sided(z)) == pytest.approx((-1.390770, 0.164295), abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_delong_matches_its_definition_with_ties(seed):
    random = np.random.default_rng(seed)
    is_case = np.arange(60) < 17
    scores = random.integers(0, 6, 60) + is_case
    wins = (np.sign(scores[is_case][:, None] - scores[~is_case]) + 1) / 2
    error = np.sqrt(wins.mean(axis=1).var(ddof=1) / 17 + wins.mean(axis=0).var(ddof=1) / 43)
    expected = wins.mean() + stats.norm.ppf([0.5, 0.025, 0.975]) * error
    assert auc_interval(scores, is_case, np.arange(60)) == pytest.approx(expected)
    assert auc(-scores, is_case) == pytest.approx(1 - wins.mean())  # the direction is never guessed


def test_identical_curves_and_a_single_case_are_handled_on_purpose():
    scores, woman = np.arange(10.0), np.arange(10)
    assert auc_difference(scores, scores**2, woman > 6, woman) == ((0, 0, 0), 0)
    value, lower, _ = auc_interval(scores, woman == 8, woman)
    assert (value, np.isnan(lower)) == (pytest.approx(8 / 9), True)


def test_copies_of_a_womans_sample_narrow_no_interval():
    random = np.random.default_rng(1)
    woman, is_case = np.arange(80), np.arange(80) < 30
    scores, copied = random.normal(is_case * 1.0), np.repeat(woman, 5)
    assert auc_interval(scores[copied], is_case[copied], copied) == pytest.approx(auc_interval(scores, is_case, woman))
    wilson = stats.binomtest(int((scores > 0).sum()), 80).proportion_ci(method="wilson")
    for each in (woman, copied):
        assert proportion(scores[each] > 0, each)[1:] == pytest.approx(tuple(wilson))
    alone, repeated = (roc_curve(scores[None, each], is_case[each], each, 1) for each in (woman, copied))
    assert (repeated.lower, repeated.upper) == (pytest.approx(alone.lower), pytest.approx(alone.upper))


def test_a_curve_follows_its_definition_and_its_band_covers_the_truth():
    covered, is_case = [], np.arange(300) < 100
    for seed in range(40):
        scores = np.random.default_rng(seed).normal(1.5 * is_case).round(2)
        curve = roc_curve(scores[None], is_case, np.arange(300), seed)
        covered.append(curve.at(90).lower <= stats.norm.sf(stats.norm.ppf(0.9) - 1.5) <= curve.at(90).upper)
    alarms = scores[:, None] > np.append(scores, -np.inf)
    found, false = alarms[is_case].mean(axis=0), alarms[~is_case].mean(axis=0)
    assert curve.sensitivity == pytest.approx([found[false <= share + 1e-9].max() for share in FALSE_ALARMS])
    assert sum(covered) >= 34


@pytest.mark.parametrize(("gained", "lost"), [(5, 0), (3, 9), (4, 4), (700, 620)])
def test_mcnemar_is_the_exact_binomial_test(gained, lost):
    assert mcnemar(gained, lost) == pytest.approx(stats.binomtest(gained, gained + lost).pvalue)
    assert mcnemar(0, 0) == 1


def test_the_sign_flip_test_is_exact():
    differences = np.random.default_rng(2).normal(0.4, 1, 10)
    peer = stats.permutation_test([differences], np.mean, permutation_type="samples", alternative="greater")
    assert sign_flip(differences) == pytest.approx(peer.pvalue)
    assert sign_flip(np.array([1.0] * 5 + [0.0] * 5)) == 1 / 32  # the 0.031 of Abrego's Table 1


def test_predictive_values_follow_bayes():
    positive, negative = predictive_values(Estimate(0.8, 0.7, 0.9), Estimate(0.99, 0.98, 1.0), 0.001).values()
    assert (positive.value, positive.upper) == pytest.approx((0.8 / (0.8 + 9.99), 1))
    assert negative.value == pytest.approx(989.01 / 989.21)


def test_a_lasting_alarm_starts_the_run_that_reaches_her_last_visit():
    for alarms in itertools.product((False, True), repeat=4):
        woman, alarm = np.array([0, 1, 1, 1, 1]), np.array([True, *alarms])
        run = len(list(itertools.takewhile(bool, reversed(alarms))))
        assert lasting_alarms(woman, alarm).tolist() == [0, 5 - run][: 1 + bool(run)]
        assert first_alarms(woman, alarm).tolist() == [0, *(1 + np.flatnonzero(alarms)[:1])]

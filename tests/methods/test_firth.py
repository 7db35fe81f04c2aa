"""The ranking and the odds ratios, against firthmodels."""

import numpy as np
import pytest
from firthmodels import FirthLogisticRegression

from engine.methods.ensemble.ranking import odds_ratios, rank


def awkward_features(is_case, random):
    noise = random.normal(size=(len(is_case), 40))
    strong = noise[:, :5] + is_case[:, None] * np.array([0.5, -1, 2, -4, 12])  # the last parts the groups entirely
    only_in_cases, only_in_one = is_case & (noise[:, 5] > 0), np.arange(len(is_case)) == len(is_case) - 1
    features = np.column_stack([strong, only_in_cases, only_in_one, np.exp(2 * noise[:, 6]), noise[:, 7:]])
    return features / features.std(axis=0)


@pytest.mark.parametrize(("cases", "controls"), [(5, 7), (8, 300), (150, 170)])
def test_ranks_odds_ratios_intervals_and_p_values_are_those_of_firthmodels(cases, controls):
    is_case = np.arange(cases + controls) < cases
    features = awkward_features(is_case, np.random.default_rng(cases))
    order = rank(features, is_case)
    ratios, p_values = odds_ratios(list(map(str, range(len(order)))), features, is_case, order), []
    for column, ours in zip(features.T[order], ratios, strict=True):
        fit = FirthLogisticRegression(backend="numpy", max_iter=500).fit(column[:, None], is_case)
        step = np.ptp(column) if len(set(column)) == 2 else 1
        slopes = step * np.array([fit.coef_[0], *fit.conf_int(method="pl", features=0, max_iter=500)[0]])
        assert np.log([ours.ratio, ours.low, ours.high]) == pytest.approx(slopes, rel=1e-3, abs=1e-3)
        p_values.append(fit.lrt(0).lrt_pvalues_[0])
    assert [ours.p_value for ours in ratios] == pytest.approx(p_values, rel=1e-4, abs=0)
    assert p_values == sorted(p_values)


def test_a_constant_column_comes_last_and_has_no_odds_ratio():
    is_case = np.arange(40) < 20
    features = np.column_stack([np.full(40, 3.0), np.arange(40) % 2, np.arange(40) / 10])
    assert (order := rank(features, is_case)).tolist() == [2, 1, 0]
    assert [ratio.feature for ratio in odds_ratios(["a", "b", "c"], features, is_case, order)] == ["c", "b"]
    assert rank(features[:, :1], is_case).tolist() == [0]

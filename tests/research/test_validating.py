"""A lab's own validation: the markers that it has, the rival that it must beat, and the ways a cohort misleads."""

import numpy as np
import pandas as pd
import pytest
from support.studies import indexed

import ovscreen as api


@pytest.fixture(scope="module")
def programme():
    """CA125 alone."""
    return api.simulate("screening", women=400, enrich=40, seed=3).drop(columns="HE4")


@pytest.mark.parametrize(("model", "with_he4"), [("starter", 0), ("starter-lstm", 0), ("starter", 3)])
def test_a_lab_with_little_or_no_he4_can_validate_and_recalibrate(programme, model, with_he4):
    table = programme.assign(HE4=pd.Series([55.0] * with_he4)) if with_he4 else programme
    study = api.evaluate(table, models=model, design="cohort")
    assert study.scores.risk.tolist() == pytest.approx(api.score(table, model).risk.tolist())
    assert set(study.scores.panel) == {"CA125+HE4" if with_he4 else "CA125"}
    assert ("no HE4" in " ".join(study.findings)) == (not with_he4) and study.tables
    assert api.recalibrate(table, model, design="cohort").markers == ["CA125", "HE4"]


@pytest.mark.parametrize("scheme", [{"folds": 2}, {"split": 50}])
def test_a_locked_model_is_compared_with_a_fitted_method_on_the_same_women(programme, scheme):
    study = api.evaluate(programme, "cutoff", "starter", **scheme)
    locked, fitted = (study.scores[study.scores.method == name] for name in ("changepoint", "cutoff"))
    assert np.array_equal(*(each[["repeat", "fold", "patient_id", "age"]] for each in (locked, fitted)))
    own = indexed(study.metrics).estimate.droplevel("panel")
    gain = own["changepoint", "last-visit", "auc"] - own["cutoff", "last-visit", "auc"]
    assert own["changepoint", "last-visit", "auc-difference"] == pytest.approx(gain) and study.tables

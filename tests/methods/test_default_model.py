"""The default change-point model against brute force, and the four properties of a risk."""

import numpy as np
import pytest
from support import every_path
from support.files import TESTS, every_visit, one_woman
from support.properties import PROPERTIES
from support.random_histories import random_history

from engine.methods.changepoint.default.explain import follow
from engine.methods.changepoint.default.steps import RISING, healthy_mean
from engine.methods.registry import load_model
from engine.service.scoring.scorer import STARTER
from ovscreen_gui.launcher import run_command

MODEL = load_model(STARTER.read_bytes(), STARTER.name)


@pytest.mark.parametrize("seed", range(24))
def test_the_filter_matches_every_path_summed(seed):
    random = np.random.default_rng(seed)
    marker, premenopausal = ("CA125", "HE4")[seed % 4 == 3], (0.0, 1.0, 0.3)[seed % 3]
    ages, results = random_history(random, 1 + seed % 3 if seed < 12 else 3)
    results = np.nan_to_num(results[marker], nan=55)
    own = MODEL.records[marker]
    residuals = np.log(results + 4) - [healthy_mean(own, age, premenopausal) for age in ages]
    belief, _ = follow(own, ages, np.full(len(ages), premenopausal), residuals)
    healthy, rising = every_path.log_likelihoods(dict(MODEL.card.markers[marker]), ages, results, premenopausal)
    # Nothing is merged before her first result.
    tolerance = 1e-6 if len(ages) == 1 else 0.1
    assert np.log(belief["weight"][:, RISING].sum()) == pytest.approx(rising - healthy, abs=tolerance)


@pytest.mark.parametrize("gap", [0.12, 1 / 3, 1, 2])
@pytest.mark.parametrize("latest", [10, 13, 16, 19, 22, 26])
def test_making_the_factor_rise_with_the_result_barely_moves_a_usual_one(gap, latest):
    ages, results = np.array([60, 61, 61 + gap]), np.array([12.0, 13, latest])
    healthy, rising = every_path.log_likelihoods(dict(MODEL.card.markers["CA125"]), ages, results)
    assert MODEL.marker_factors(one_woman(ages, CA125=results))[0, -1] == pytest.approx(rising - healthy, abs=0.25)


@pytest.fixture(scope="module", params=["starter", "fresh"])
def model(request, tmp_path_factory):
    if request.param == "starter":
        return MODEL
    cohort, path = (tmp_path_factory.mktemp("fresh") / name for name in ("c.csv", "m.ovmodel"))
    assert run_command(["simulate", "--women", "1200", "--enrich", "50", "--seed", "3", "--out", str(cohort)]) == 0
    assert run_command(["fit", str(cohort), "--iterations", "400", "--out", str(path)]) == 0
    return load_model(path.read_bytes(), path.name)


@pytest.mark.parametrize("faults_of", PROPERTIES)
def test_the_four_properties(model, faults_of):
    assert faults_of(model, 1, 300) == []


@pytest.mark.parametrize("faults_of", PROPERTIES[:2])
def test_the_properties_catch_a_model_of_format_2(faults_of):
    assert faults_of(load_model((TESTS / "formats" / "starter-0.2.0.ovmodel").read_bytes(), "earlier"), 1, 100)


def test_a_visit_without_a_marker_keeps_the_evidence_of_its_rise():
    woman = one_woman([60, 61, 62, 62.1], CA125=[12, 13, 80, np.nan], HE4=[55, 54, 56, 55])
    risen, unmeasured = MODEL.score(woman, every_visit(woman))[2:]
    assert unmeasured == pytest.approx(risen, abs=0.5)

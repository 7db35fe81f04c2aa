"""The scorer against reference figures, brute force, and the properties that a risk must have."""

import csv
import itertools
import json

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm
from support import slow_twin
from support.files import every_visit, one_woman
from support.random_histories import random_history

import resources
from engine.core.errors import RefusalError
from engine.domain.cohort import Cohort
from engine.methods.changepoint import model as changepoint
from engine.methods.changepoint.default import model as default
from engine.methods.changepoint.scoring.rate_table import log_mean_ratio, rate_table
from engine.methods.model_file import read_stored
from engine.methods.registry import load_model
from engine.service.scoring.scorer import STARTER

REFERENCE = resources.ROOT / "selftest"
FILES = {"published": REFERENCE / "published-parameters.json", "default": STARTER}
PARAMETERS = {name: json.loads(read_stored(path.read_bytes(), name).parameters) for name, path in FILES.items()}
MODELS = {name: load_model(path.read_bytes(), name) for name, path in FILES.items()}
both_models = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def last_score(model, ages, **results):
    woman = one_woman(ages, **results)
    return model.score(woman, np.arange(len(ages)) == len(ages) - 1)[-1]


@pytest.mark.parametrize("spread", [0.18, 0.54, 1.2])
def test_the_rate_table_matches_a_fine_grid(spread):
    table, standard = rate_table(spread), np.linspace(-12, 12, 400_001)
    rates = np.exp(-0.5 + spread * standard)
    log_prior = norm.logpdf(standard) - logsumexp(norm.logpdf(standard))
    for b, rate in itertools.product((0.5, 30, 2000), (-0.2, 0, 0.3, 1, 3)):
        exact = logsumexp(log_prior + rates * rate * b - rates**2 * b / 2)
        assert log_mean_ratio(table, rate * b, b, -0.5) == pytest.approx(exact, abs=0.02, rel=0.002)


def test_the_published_model_matches_the_reference_scores(ovscreen):
    path = REFERENCE / "published-scores.csv"
    expected = {
        (row["patient_id"], float(row["age"])): float(row["expected_score"]) for row in csv.DictReader(path.open())
    }
    rows = ovscreen("score", path, "--model", FILES["published"]).rows
    scores = {(row["patient_id"], float(row["age"])): float(row["score"]) for row in rows}
    assert scores == pytest.approx(expected, abs=0.02, rel=0.002)


@pytest.mark.parametrize("seed", range(30))
def test_the_published_model_matches_its_slow_twin(seed):
    random = np.random.default_rng(seed)
    ages, results = random_history(random, random.integers(1, 10))
    exact = slow_twin.published_score(PARAMETERS["published"], ages, results)
    assert last_score(MODELS["published"], ages, **results) == pytest.approx(exact, abs=0.02, rel=0.002)


@both_models
@pytest.mark.parametrize("seed", range(20))
def test_a_higher_latest_result_never_lowers_the_score(model, seed):
    random = np.random.default_rng(200 + seed)
    ages, results = random_history(random, random.integers(1, 9))
    marker = ("CA125", "HE4")[seed % 2]
    scores = []
    for value in np.sort(np.concatenate([np.geomspace(0.5, 100_000, 70), random.uniform(5, 120, 50)])):
        results[marker][-1] = value
        scores.append(last_score(model, ages, **results))
    assert np.diff(scores).min() > -1e-9
    assert scores[-1] > scores[0] + 3


@both_models
@pytest.mark.parametrize("seed", range(10))
def test_a_later_sample_never_changes_an_earlier_score(model, seed):
    ages, results = random_history(np.random.default_rng(300 + seed), 9)
    woman = one_woman(ages, **results)
    whole = model.score(woman, every_visit(woman))
    for count in range(1, 9):
        assert model.score(woman.first_visits(count), np.ones(count, bool)).tolist() == whole[:count].tolist()


@both_models
def test_a_woman_scores_the_same_alone_in_a_batch_and_on_any_number_of_threads(model, monkeypatch):
    monkeypatch.setattr(changepoint, "VISITS_PER_TASK", 40)
    monkeypatch.setattr(default, "VISITS_PER_TASK", 40)
    random = np.random.default_rng(4)
    histories = [random_history(random, random.integers(1, 12)) for _ in range(80)]
    women = [one_woman(ages, **results) for ages, results in histories]
    alone = np.concatenate([model.score(woman, every_visit(woman)) for woman in women])
    batch = Cohort(
        np.cumsum([0, *map(len, women)]),
        np.concatenate([woman.age for woman in women]),
        np.zeros(len(alone), bool),
        {name: np.concatenate([woman.results[name] for woman in women]) for name in model.markers},
    )
    assert np.isfinite(alone).all()
    for threads in (1, 2, 7):
        assert model.score(batch, every_visit(batch), threads=threads).tolist() == alone.tolist()


@both_models
@pytest.mark.parametrize(
    ("ages", "values"),
    [
        ([60, 60.003, 60.006], [12, 9e8, 0.01]),
        ([31, 60, 89], [5, 5000, 5]),
        (40 + np.arange(300) / 12, 12 + np.arange(300) % 3),
    ],
)
def test_extreme_histories_score_finitely(model, ages, values):
    woman = one_woman(ages, CA125=values)
    assert np.isfinite(model.score(woman, every_visit(woman))).all()


@both_models
def test_the_explanation_finds_a_known_baseline_and_onset(model):
    ages = np.arange(60, 66.1, 0.5)
    values = np.exp(np.log(20 + 4) + 0.9 * np.maximum(ages - 64.2, 0)) - 4
    fit = model.explain(one_woman(ages, CA125=values))["CA125"]
    early, likely, late = fit.rise.onset
    assert early < 64.2 < late
    assert likely == pytest.approx(64.2, abs=0.15)
    assert fit.baseline[-1] == pytest.approx(20, rel=0.05)
    assert fit.rise.values[-1] == pytest.approx(values[-1], rel=0.1)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda p: p["markers"]["CA125"].update(sigma2=-1), "markers.CA125.sigma2"),
        (lambda p: p["tau"].pop("sd"), "tau.sd"),
        (lambda p: p.update(mu_i=1), "mu_i"),
        (lambda p: p.update(method="crystal-ball"), "crystal-ball"),
    ],
)
def test_a_wrong_parameter_is_named(change, named):
    parameters = json.loads(FILES["published"].read_text())
    change(parameters)
    with pytest.raises(RefusalError, match=named):
        load_model(json.dumps(parameters).encode(), "mine.json")

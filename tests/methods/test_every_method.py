"""One battery, over every registered method."""

import numpy as np
import pytest
from support.files import every_visit, healthy_cohort, history

from engine.core import progress
from engine.core.errors import CancelledError
from engine.core.progress import silent
from engine.domain.cohort import Cohort
from engine.methods.ensemble import members
from engine.methods.registry import METHODS, load_model
from engine.methods.roc import auc
from engine.research import fitting, simulated_cohorts, studies
from engine.service.imports.reading import ImportOptions, open_upload, preview

MARKERS = ["CA125", "HE4"]


@pytest.fixture(scope="module", autouse=True)
def quick_learners():
    """The ensemble keeps one of each kind of graph. test_ensemble.py tries all ten."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(members, "LEARNER_NAMES", ["gradient boosting", "RBF SVM", "neural network", "elastic net"])
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("methods")
    simulated_cohorts.save_simulation(folder / "cohort.csv", "case-control", None, 1, 1, silent)
    return folder


def prepared(folder, method, **settings):
    study = studies.Study.of(studies.fit_settings(method=method, markers=MARKERS, iterations=400, **settings))
    plan = preview(open_upload(folder / "cohort.csv", silent), ImportOptions(), study, silent).ready()
    return studies.prepare_file(study, plan)


@pytest.fixture(scope="module", params=METHODS)
def method(request):
    return request.param


@pytest.fixture(scope="module")
def path(folder, method):
    fitting.fit(prepared(folder, method), silent).save(folder / f"{method}.ovmodel")
    return folder / f"{method}.ovmodel"


@pytest.fixture(scope="module")
def model(path):
    return load_model(path.read_bytes(), path.name)


@pytest.fixture(scope="module")
def women():
    """From 1 to 15 visits, with uneven intervals, gaps and spikes."""
    random = np.random.default_rng(5)
    lengths = np.tile(np.arange(1, 16), 3)
    ages = np.concatenate([random.uniform(45, 70) + np.cumsum(random.exponential(0.8, n) + 0.01) for n in lengths])
    ca125, he4 = (usual * np.exp(0.3 * random.standard_t(3, len(ages))) for usual in (14, 60))
    gaps = random.random(len(ages))
    results = {"CA125": np.where(gaps < 0.1, np.nan, ca125), "HE4": np.where(gaps > 0.7, np.nan, he4)}
    return Cohort(np.append(0, np.cumsum(lengths)), ages, ages < 50, results)


def test_a_score_rests_on_no_later_visit_and_no_other_woman(model, women):
    together = model.score(women, every_visit(women))
    assert np.isfinite(together).all()
    for visit in range(0, len(women), 3):
        so_far = women.women(women.woman[visit], women.woman[visit] + 1).first_visits(women.lengths[visit])
        assert model.score(so_far, so_far.is_last)[-1] == pytest.approx(together[visit], rel=1e-9, abs=1e-9)


def test_the_saved_model_scores_as_the_fitted_one_does(folder, method, model, women):
    ready = prepared(folder, method)
    settings = ready.study.settings
    fresh = METHODS[method].load(METHODS[method].fit(ready.selection.training, settings, silent).stored(settings))
    assert np.array_equal(fresh.score(women, every_visit(women), threads=1), model.score(women, every_visit(women)))


def test_the_same_seed_gives_the_same_file_on_any_number_of_threads(folder, method, path, monkeypatch):
    monkeypatch.setattr(progress.os, "cpu_count", lambda: 1)
    assert fitting.fit(prepared(folder, method), silent).content == path.read_bytes()


def test_a_rise_gets_a_far_higher_risk_than_a_steady_history(score, path):
    steady, rising = (score(history(values), "--model", path) for values in ("12 13 12 13", "12 13 25 70"))
    assert float(rising.rows[-1]["score"]) > float(steady.rows[-1]["score"])
    assert float(rising.rows[-1]["risk"]) > 10 * float(steady.rows[-1]["risk"])
    assert (steady.rows[-1]["category"] != "Elevated", "simulated data" in rising.err) == (True, True)


def test_one_sample_gaps_and_limits_are_scored_or_explained(score, path):
    table = "patient_id,age,CA125,HE4\nA,60,14,\nB,60,,55\nC,60,<2,50\nD,60,2,50\nE,60,>5000,50\nF,60,<35,\n"
    one, no_ca125, low, two, high, vague = score(table, "--model", path).rows
    assert 0 < float(one["risk"]) < 0.002
    assert (bool(no_ca125["score"]), no_ca125["category"] == "Normal") == (True, False)
    assert (low["score"], high["category"] in ("Elevated", "Severe")) == (two["score"], True)
    assert (vague["score"], "does not say whether the result is high" in vague["notes"]) == ("", True)


def test_a_higher_score_never_means_a_lower_risk(model, women):
    scores = np.sort(model.score(women, every_visit(women)))
    factors = model.log_factor(np.append(scores, np.nan))
    assert (np.diff(factors[:-1]).min() >= 0, factors[0] < 0 < factors[-2], np.isnan(factors[-1])) == (True,) * 3


def test_a_fit_can_be_cancelled_once_it_is_under_way(folder, method):
    def cancel(stage, done):
        if done > 0:
            raise CancelledError

    ready = prepared(folder, method)
    with pytest.raises(CancelledError):
        METHODS[method].fit(ready.selection.training, ready.study.settings, cancel)


@pytest.mark.parametrize(
    "kept",
    [
        lambda ages, length, random: ages[:length],
        lambda ages, length, random: ages[-length:],
        lambda ages, length, random: np.sort(random.choice(ages, length, replace=False)),
    ],
    ids=["first", "last", "scattered"],
)
# The published model learns nothing from length, but by its definition a longer flat history is stronger evidence.
@pytest.mark.parametrize("method", [name for name in METHODS if name != "changepoint-published"])
def test_fewer_samples_do_not_give_a_case_away(method, kept):
    def cohort(women, seed):
        is_case = np.arange(women) % 4 == 0
        return healthy_cohort(np.where(is_case, 2 + np.arange(women) // 4 % 2, 8), is_case, seed, kept)

    settings, fresh = studies.fit_settings(method=method, markers=["CA125"], iterations=200), cohort(800, 2)
    model = METHODS[method].load(METHODS[method].fit(cohort(200, 1), settings, silent).stored(settings))
    assert auc(model.score(fresh.cohort, fresh.cohort.is_last)[fresh.cohort.is_last], fresh.is_case) < 0.6


@pytest.mark.parametrize("method", ["lstm", "rnn", "mmt"])
def test_a_prompt_last_sample_does_not_give_a_case_away(method):
    def cohort(seed):
        made = healthy_cohort(np.full(400, 4), np.arange(400) % 4 == 0, seed)
        last = made.cohort.last_visits[made.is_case]
        made.cohort.age[last] = made.cohort.age[last - 1] + 0.3
        return made

    settings, fresh = studies.fit_settings(method=method, markers=["CA125"]), cohort(2)
    model = METHODS[method].load(METHODS[method].fit(cohort(1), settings, silent).stored(settings))
    assert auc(model.score(fresh.cohort, fresh.cohort.is_last)[fresh.cohort.is_last], fresh.is_case) < 0.6

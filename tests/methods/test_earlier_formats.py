"""Default change-point models of formats 1 and 2, against brute force and against the scores that 0.2.0 gave."""

import json

import numpy as np
import pytest
from support import slow_twin
from support.files import TESTS, every_visit, one_woman
from support.random_histories import random_history

from engine.domain.cohort import Cohort
from engine.methods.model_file import read_stored
from engine.methods.registry import load_model

FILES = {1: TESTS / "formats" / "1" / "changepoint.ovmodel", 2: TESTS / "formats" / "starter-0.2.0.ovmodel"}
MODELS = {number: load_model(path.read_bytes(), path.name) for number, path in FILES.items()}
PARAMETERS = json.loads(read_stored(FILES[2].read_bytes(), FILES[2].name).parameters)
both_formats = pytest.mark.parametrize("number", MODELS)

WOMEN = {
    "steady": one_woman([60, 61, 62, 63], CA125=[14, 15, 13, 14], HE4=[50, 55, 52, 54]),
    "a rise and its repeats": one_woman(
        [60, 61, 62, 62.23, 62.35], CA125=[12, 13, 24, 33, 45], HE4=[50, 52, 61, np.nan, 80]
    ),
    "a spike that fades": one_woman([55, 56, 56.1, 56.3, 57.3], CA125=[15, 140, 70, 22, 16]),
    "a settled level": one_woman(range(58, 64), CA125=[11, 60, 64, 58, 61, 95]),
    "a long climb": one_woman(range(60, 68), CA125=[18, 18, 50, 102, 155, 199, 240, 288]),
    "before the menopause": one_woman([41, 41.33, 41.67, 42], premenopausal=True, CA125=[20, 45, 18, 70]),
    "gaps in each marker": one_woman(
        [50, 51, 58, 59, 59.01], CA125=[9, np.nan, 30, np.nan, 4000], HE4=[70, 150, np.nan, 60, np.nan]
    ),
}
# These were measured with release 0.2.0, and are never remade.
SCORES = {
    1: {
        "steady": [-0.9259, -1.2239, -1.6623, -1.6113],
        "a rise and its repeats": [-1.1014, -1.2574, 3.2856, 4.7623, 6.5648],
        "a spike that fades": [-0.8042, 4.7161, 2.806, 0.8331, -1.4565],
        "a settled level": [-1.1849, 4.4315, 1.9746, 2.3114, 2.4049, 2.5428],
        "a long climb": [-0.4544, -1.3643, 3.6834, 5.087, 5.1187, 4.011, 3.0162, 3.0334],
        "before the menopause": [-0.611, 2.145, -0.7985, 1.8026],
        "gaps in each marker": [-1.343, -0.0985, 3.7211, 1.6291, 9.327],
    },
    2: {
        "steady": [-1.9195, -1.5934, -2.5303, -2.3202],
        "a rise and its repeats": [-2.1716, -1.8115, 3.4661, 5.8321, 6.5828],
        "a spike that fades": [-1.5136, 5.4083, 1.1188, -0.3212, -1.6535],
        "a settled level": [-2.0576, 4.8189, 1.99, -0.6912, -0.4511, 3.2962],
        "a long climb": [-1.0667, -1.6889, 4.1835, 6.1067, 5.4348, 3.4276, 0.7625, -0.0271],
        "before the menopause": [-1.2387, 2.794, -1.3111, 3.0277],
        "gaps in each marker": [-2.0855, 3.4192, 4.123, 0.9257, 15.7568],
    },
}
# Her last baseline and its band, the three ages of onset, and the end of the fitted rise.
CHARTS = {
    1: [12.761, 9.599, 16.658, 61.412, 61.651, 61.781, 41.944],
    2: [12.684, 9.195, 17.096, 61.382, 61.631, 61.771, 42.234],
}


@both_formats
@pytest.mark.parametrize("history", WOMEN)
def test_a_history_scores_as_it_did(number, history):
    woman = WOMEN[history]
    assert MODELS[number].score(woman, every_visit(woman)) == pytest.approx(SCORES[number][history], abs=1e-3)


@both_formats
def test_a_rise_is_charted_as_it_was(number):
    fit = MODELS[number].explain(WOMEN["a rise and its repeats"])["CA125"]
    chart = [fit.baseline[-1], fit.low[-1], fit.high[-1], *fit.rise.onset, fit.rise.values[-1]]
    assert chart == pytest.approx(CHARTS[number], abs=1e-3)


@both_formats
def test_a_visit_scores_the_same_whichever_other_women_and_visits_are_scored(number):
    women = WOMEN.values()
    batch = Cohort(
        np.cumsum([0, *map(len, women)]),
        np.concatenate([woman.age for woman in women]),
        np.concatenate([woman.premenopausal for woman in women]),
        {name: np.concatenate([woman.results[name] for woman in women]) for name in ("CA125", "HE4")},
    )
    alone = np.concatenate([MODELS[number].score(woman, every_visit(woman)) for woman in women])
    for wanted in (every_visit(batch), batch.is_last, ~batch.is_last):
        assert MODELS[number].score(batch, wanted)[wanted].tolist() == alone[wanted].tolist()


@both_formats
@pytest.mark.parametrize("seed", range(8))
def test_a_higher_latest_result_never_lowers_the_score(number, seed):
    random = np.random.default_rng(200 + seed)
    ages, results = random_history(random, random.integers(1, 9))
    scores = []
    for value in np.geomspace(0.5, 100_000, 80):
        results["CA125"][-1] = value
        woman = one_woman(ages, **results)
        scores.append(MODELS[number].score(woman, woman.is_last)[-1])
    assert np.diff(scores).min() > -1e-9
    assert scores[-1] > scores[0] + 3


@both_formats
@pytest.mark.parametrize(
    ("ages", "values"),
    [([60, 60.003, 60.006], [12, 9e8, 0.01]), (40 + np.arange(300) / 12, 12 + np.arange(300) % 3)],
)
def test_extreme_histories_score_finitely(number, ages, values):
    woman = one_woman(ages, CA125=values)
    assert np.isfinite(MODELS[number].score(woman, every_visit(woman))).all()


def exact_default_score(ages, results, premenopausal=False, lifted=False):
    """Score by brute force. If `lifted`, each marker's factor is made to climb with its latest result."""

    def factor(name, values):
        if np.isnan(values).all():
            return 0.0
        usual = min(np.nanmin(values), {"CA125": 14, "HE4": 55}[name])
        latest = np.geomspace(usual, values[-1], 12) if lifted and values[-1] > usual else values[-1:]
        pairs = [
            slow_twin.default_marker_likelihoods(PARAMETERS, name, ages, np.append(values[:-1], x), premenopausal)
            for x in latest
        ]
        raised = np.log(np.nan_to_num(latest) + 4).clip(np.log(usual + 4) + 0.4)
        return (np.diff(pairs)[:, 0] + PARAMETERS["markers"][name]["least_climb"] * (raised[-1] - raised)).max()

    factors = [factor(name, values) for name, values in results.items()]
    log_odds = [PARAMETERS["markers"][name]["mu_I"] for name in results]
    coupled = slow_twin.couple(factors, log_odds, PARAMETERS["eta_I"], PARAMETERS["spill"])
    return slow_twin.corrected(PARAMETERS, ages, results, coupled)


@pytest.mark.parametrize("seed", range(30))
def test_format_2_matches_every_pattern_of_episodes_summed(seed):
    random = np.random.default_rng(100 + seed)
    ages, results = random_history(random, random.integers(1, 5 if seed < 8 else 4))
    premenopausal = seed % 5 == 0
    score = MODELS[2].score(one_woman(ages, premenopausal, **results), np.ones(len(ages), bool))[-1]
    exact = exact_default_score(ages, results, premenopausal)
    if score > exact + 0.1:  # it has been made monotone
        exact = exact_default_score(ages, results, premenopausal, lifted=True)
    assert score == pytest.approx(exact, abs=0.1)

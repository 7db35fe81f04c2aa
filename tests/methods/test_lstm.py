"""The LSTM's four properties, its hardest histories, its trainer, and the networks that earlier releases stored."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from support.files import every_visit, history, one_woman
from support.properties import PROPERTIES, higher_but_safer

from engine.methods.graphs import Graph
from engine.methods.recurrent.backprop import workspace
from engine.methods.recurrent.lstm.departures import DRIFT_A_YEAR, HealthyRange, departures_of
from engine.methods.recurrent.lstm.descent import Lessons, loss_and_gradient
from engine.methods.recurrent.lstm.network import OPERATORS, RisingNetwork, graph_input, with_silent_cancers
from engine.methods.registry import load_model
from engine.service.scoring.scorer import SECOND_OPINION, STARTERS

each_starter = pytest.mark.parametrize("starter", STARTERS[1:], ids=lambda path: path.stem)


def loaded(path):
    return load_model(path.read_bytes(), path.name)


def faults(model, seed):
    found = {check.__name__: check(model, seed, 30 if check is higher_but_safer else 500) for check in PROPERTIES}
    return {name: histories[0] for name, histories in found.items() if histories}


@each_starter
def test_a_starter_has_the_four_properties(starter):
    assert faults(loaded(starter), seed=1) == {}


@pytest.mark.parametrize(
    ("simulated", "markers"),
    [
        (("--women", 2000, "--enrich", 30), "CA125,HE4"),
        (("--preset", "carriers", "--women", 600, "--enrich", 2), "CA125"),
        (("--preset", "case-control"), "CA125,HE4"),
    ],
    ids=["screening", "carriers", "no repeats"],
)
def test_a_fresh_fit_has_the_four_properties(ovscreen, fit, tmp_path, simulated, markers):
    assert ovscreen("simulate", *simulated, "--out", cohort := tmp_path / "cohort.csv").status == 0
    assert faults(loaded(fit(cohort, "--method", "lstm", "--markers", markers).path), seed=2) == {}


@each_starter
@pytest.mark.parametrize(
    ("values", "start", "last_visits"),
    [
        ("12 13 12 25 40 60 85 115 150", 60, 4),
        ("18 18 50 102 155 199 240 288", 65, 5),
        ("12 13 12 40 s48 s58 s70 s85 s100 s122", 60, 1),
        ("12 13 12 16 20 25 31 39 48 60", 60, 1),
        ("12 13 12 25 90", 60, 1),
    ],
)
def test_a_steep_or_long_climb_is_severe_by_its_risk_alone(score, starter, values, start, last_visits):
    risks = score(history(values, start=start), "--model", starter).column("risk")
    assert min(map(float, risks[-last_visits:])) >= 1 / 5


@each_starter
@pytest.mark.parametrize("days", [7, 28, 29, 109, 110])
def test_a_flat_repeat_is_normal(score, starter, days):
    table = history("13 14 13") + f"A,{62 + days / 365.25:.4f},14\n"
    assert score(table, "--model", starter).rows[-1]["category"] == "Normal"


@each_starter
@pytest.mark.parametrize("values", ["60 62 58 61 60", "80 83 79 82 80", "95 90 97 92 94 95", "12 13 60 13 12"])
def test_a_level_that_has_long_been_hers_is_normal(score, starter, values):
    assert score(history(values), "--model", starter).rows[-1]["category"] == "Normal"


@pytest.mark.parametrize("visits", [("200,55", ",55"), ("60,55", ",55"), ("13,600", "13,")])
def test_a_visit_without_the_marker_that_leapt_does_not_clear_her(score, visits):
    rows = zip((60, 61, 62, 63, 63.12), ("12,55", "13,54", "12,56", *visits), strict=True)
    table = "patient_id,age,CA125,HE4\n" + "".join(f"A,{age},{results}\n" for age, results in rows)
    assert float(score(table, "--model", SECOND_OPINION).rows[-1]["risk"]) > 1 / 3500


def test_the_baseline_of_a_woman_seldom_tested_is_that_of_a_gaussian_process():
    ages, results = np.array([50.0, 54, 59, 63]), np.array([2.9, 2.8, 2.95, 3.6])
    mean, within, between = 2.7, 0.03, 0.12
    healthy = HealthyRange(*(np.full((4, 1), each) for each in (mean, within, between)))
    departures = departures_of(one_woman(ages), results[:, None], healthy)

    covariance = between + DRIFT_A_YEAR * within * np.minimum.outer(ages - 50, ages - 50) + within * np.eye(4)
    weights = np.linalg.solve(covariance[:3, :3], covariance[:3, 3])
    expected, variance = mean + weights @ (results[:3] - mean), covariance[3, 3] - weights @ covariance[:3, 3]
    assert departures.departure[3, 0] == pytest.approx((results[3] - expected) / np.sqrt(variance), rel=1e-4)


@each_starter
def test_a_visit_scores_the_same_alone_and_with_later_ones(starter):
    woman, model = one_woman([60, 61, 62, 62.1, 63, 64], CA125=[12, 14, 40, 52, 66, 20]), loaded(starter)
    one_by_one = [model.score(woman, np.arange(len(woman)) == visit)[visit] for visit in range(len(woman))]
    assert one_by_one == model.score(woman, every_visit(woman)).tolist()


@pytest.mark.parametrize(
    ("version", "log_factors"),
    [
        ("1", [-1.21743, 3.20505, -1.09593, -1.32243, 4.19287, 4.31102]),
        ("2", [-1.59717, 2.5246, 0.30005, -1.42257, 4.42862, 5.50858]),
    ],
)
def test_a_stored_network_gives_the_ratios_that_release_0_2_0_gave(version, log_factors):
    model = loaded(Path(__file__).parents[1] / "formats" / version / "lstm.ovmodel")
    ages = np.array([48, 49, 49.1, 50.5, 51.5, 51.54])
    woman = one_woman(ages, ages < 50, CA125=[14, 31, 22, 18, 75, 160], HE4=[50, 55, np.nan, 52, 70, 95])
    scores = model.score(woman, every_visit(woman))
    assert model.log_factor(scores, woman.intervals) == pytest.approx(log_factors, abs=2e-5)


INPUTS, UNITS, TERMS, STEPS, ROWS = 3, 4, 5, 4, 6
CUT_OFFS, SHARES = np.array([0.0, 3.0]), np.array([0.7, 0.3])


def example(dtype):
    """Give a network, some lessons, and a function of the weights for the trainer's loss and gradient."""
    random = np.random.default_rng(3)
    network = RisingNetwork.untrained(INPUTS, UNITS, TERMS, random)
    network = replace(network, weights=(network.weights + random.normal(0, 0.3, len(network.weights))).astype(dtype))
    network.head[TERMS - 1] = 0
    histories, terms = random.normal(0, 2, (ROWS, STEPS, 1, INPUTS)), random.normal(0.6, 1, (ROWS, TERMS))
    is_case, worth = np.arange(ROWS) % 2 == 0, random.uniform(0.5, 2, ROWS)
    lessons = Lessons(histories.astype(dtype), terms.astype(dtype), is_case, worth, CUT_OFFS, SHARES)
    work = workspace(1, STEPS, INPUTS, UNITS, 4, ROWS, dtype)

    def trainer(weights, kept):
        gradient = np.empty_like(weights)
        return loss_and_gradient(weights, lessons, np.arange(ROWS), kept.astype(dtype), work, gradient), gradient

    return network, lessons, trainer


def test_the_gradient_matches_finite_differences():
    network, _, trainer = example(np.float64)
    weights, kept = network.weights, (np.random.default_rng(0).random((UNITS, ROWS)) > 0.3) / 0.7
    nudges = 1e-5 * np.eye(len(weights))
    expected = [(trainer(weights + nudge, kept)[0] - trainer(weights - nudge, kept)[0]) / 2e-5 for nudge in nudges]
    expected = replace(network, weights=np.array(expected))
    expected.head[TERMS - 1] = 0  # that factor is not learned
    assert trainer(weights, kept)[1] == pytest.approx(expected.weights, rel=1e-4, abs=1e-6)


def test_onnxruntime_gives_the_ratios_whose_loss_the_trainer_lowers():
    network, lessons, trainer = example(np.float32)
    onnx.checker.check_model(model := onnx.load_model_from_string(network.graph(STEPS)), full_check=True)
    assert [node.op_type for node in model.graph.node].count("LSTM") == 1
    inputs = graph_input(lessons.histories, lessons.terms)
    log_odds = with_silent_cancers(Graph(network.graph(STEPS), "", OPERATORS, inputs[:1])(inputs))[:, None] - CUT_OFFS
    of_cases, of_controls = np.logaddexp(0, -log_odds), np.exp(CUT_OFFS) * np.logaddexp(0, log_odds)
    losses = lessons.worth * (np.where(lessons.is_case[:, None], of_cases, of_controls) @ SHARES)
    assert trainer(network.weights, np.ones((UNITS, ROWS)))[0] == pytest.approx(losses.mean(), rel=1e-4)


@pytest.mark.parametrize("starter", STARTERS[1:], ids=lambda path: path.stem)
@pytest.mark.parametrize(("ages", "values"), [(range(60, 64), [np.nan, np.nan, 60, 62]), ([60, 64], [60, 62])])
def test_years_with_no_ca125_do_not_make_a_high_level_her_own(starter, ages, values):
    woman = one_woman(ages, CA125=values, HE4=[55] * len(values))
    assert load_model(starter.read_bytes(), starter.name).score(woman, woman.is_last)[-1] > 0

"""The trainer against finite differences and onnxruntime, and the second opinion that its starter gives."""

import io
import os
import zipfile
from dataclasses import replace

import numpy as np
import onnx
import pytest
from support.files import history, pdf_pages

from engine.methods.graphs import Graph
from engine.methods.logistic import log_loss, logistic
from engine.methods.recurrent import backprop, fitting
from engine.methods.recurrent.lstm.inputs import Reader
from engine.methods.recurrent.network import GATES, OPERATORS, Network
from engine.service.lab import Lab
from engine.service.reporting.patients import open_patient
from engine.service.scoring.scorer import SECOND_OPINION, STARTER, STARTERS

BRANCHES, INPUTS, UNITS, ROWS, LONGEST = 3, 5, 4, 6, 12


def example(kind, dtype):
    random = np.random.default_rng(3)
    network = Network.untrained(kind, BRANCHES, INPUTS, UNITS, random)
    network = replace(network, weights=(network.weights + random.normal(0, 0.3, len(network.weights))).astype(dtype))
    work = backprop.workspace(BRANCHES, LONGEST, INPUTS, UNITS, GATES[kind], ROWS, dtype)
    return network, random.normal(0, 2, (ROWS, LONGEST, BRANCHES, INPUTS)).astype(dtype), work


@pytest.mark.parametrize("kind", GATES)
@pytest.mark.parametrize("steps", [1, 5])
def test_gradients_match_finite_differences(kind, steps):
    network, histories, work = example(kind, np.float64)
    rows, is_case = np.arange(ROWS), np.arange(ROWS) % 2 == 0
    kept = (np.random.default_rng(0).random((BRANCHES, UNITS, ROWS)) > 0.3) / 0.7

    def loss(weights):
        return log_loss(backprop.forward(weights, histories, rows, steps, kept, work), is_case, np.ones(ROWS))

    nudges = 1e-5 * np.eye(len(network.weights))
    expected = [(loss(network.weights + nudge) - loss(network.weights - nudge)) / 2e-5 for nudge in nudges]
    errors = logistic(backprop.forward(network.weights, histories, rows, steps, kept, work)) - is_case
    backprop.backward(network.weights, errors, steps, kept, work, gradient := np.empty_like(network.weights))
    assert gradient == pytest.approx(expected, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("kind", GATES)
def test_onnxruntime_matches_the_trainer_at_every_length(kind):
    network, histories, work = example(kind, np.float32)
    onnx.checker.check_model(model := onnx.load_model_from_string(network.graph()), full_check=True)
    assert [node.op_type for node in model.graph.node].count(kind.upper()) == BRANCHES
    graph, kept = Graph(network.graph(), "", OPERATORS, histories[:1, :1]), np.ones((BRANCHES, UNITS, ROWS), np.float32)
    for steps in range(1, LONGEST + 1):
        trained = backprop.forward(network.weights, histories, np.arange(ROWS), steps, kept, work)
        assert graph(histories[:, -steps:].swapaxes(0, 1).copy()) == pytest.approx(trained, abs=1e-5)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


@pytest.mark.parametrize("method", ["lstm", "rnn"])
def test_the_loss_falls_and_the_settings_are_recorded(fit, cohort, monkeypatch, method):
    # Each starts near the answer, which would leave it little to learn.
    monkeypatch.setattr(fitting, "PILOT_SLOPE", 0)
    monkeypatch.setattr(Reader, "_shares", 0.1)
    fitted = fit(cohort, "--method", method, "--units", 6, "--epochs", 12, "--chains", 3)
    losses, settings = fitted.manifest.diagnostics.losses, fitted.manifest.settings
    assert (len(losses), losses[-1] < 0.8 * losses[0], settings.units, settings.dropout) == (12, True, 6, 0.2)
    assert "does not use chains" in fitted.err
    assert (
        fit(cohort, "--method", method, "--units", 6, "--epochs", 12, "--seed", 2).manifest.diagnostics.losses != losses
    )


def test_the_search_takes_the_best_of_the_settings_left_open(fit, cohort, monkeypatch):
    monkeypatch.setattr(fitting, "SEARCH_FOLDS", 2)
    fitted = fit(cohort, "--method", "rnn", "--markers", "CA125", "--search", "--epochs", 3, "--dropout", 0.2)
    rows = fitted.manifest.diagnostics.findings[0].rows
    assert sorted(row[:3] for row in rows) == [[units, "0.2", "3"] for units in ("10", "20", "30")]
    assert (fitted.manifest.settings.units, rows[0][3]) == (int(rows[0][0]), max(row[3] for row in rows))


def foreign(content):
    model = onnx.load_model_from_string(content)
    model.graph.node[-1].op_type = "Neg"
    return model.SerializeToString()


@pytest.mark.parametrize("spoil", [lambda content: content[:200], lambda content: None, foreign])
def test_a_damaged_missing_or_foreign_graph_is_refused(score, tmp_path, spoil):
    with zipfile.ZipFile(SECOND_OPINION) as sound, zipfile.ZipFile(packed := io.BytesIO(), "w") as spoilt:
        spoilt.writestr("manifest.json", sound.read("manifest.json"))
        if graph := spoil(sound.read("network.onnx")):
            spoilt.writestr("network.onnx", graph)
    (tmp_path / "m.ovmodel").write_bytes(packed.getvalue())
    outcome = score(history("12 13"), "--model", tmp_path / "m.ovmodel")
    assert (outcome.status, "graph" in outcome.err) == (2, True)


@pytest.mark.parametrize("starter", STARTERS[1:], ids=lambda path: path.stem)
def test_the_starters_tell_a_rise_from_a_high_baseline(score, starter):
    histories = {
        "12 13 12 13 12": "Normal",
        "60 62 58 61 60": "Normal",
        "12 13 12 13 60": "Elevated",
        "12 13 12 30 r13": "Normal",
    }
    assert {
        values: score(history(values), "--model", starter).rows[-1]["category"] for values in histories
    } == histories


def test_the_page_and_report_give_the_second_opinion_and_say_when_it_differs(lab, score, ovscreen, tmp_path):
    lab.add(history("12 13 12 13 12"))
    lab.add(history("12 13 12 70 s103", patient_id="B"), name="b.csv")
    agreed, disputed = (open_patient(Lab(lab.folder), patient_id).page for patient_id in "AB")
    assert "A second model agrees" in " ".join(agreed.explanation)
    assert (disputed.badge.word, "A second model disagrees: Elevated" in " ".join(disputed.explanation)) == (
        "Severe",
        True,
    )
    assert [len(line.path) for line in agreed.charts[0].lines if line.tone == "second"] == [5]
    ovscreen("report", "--lab", lab.folder, "--patient", "B", "--out", tmp_path / "out")
    (page,) = pdf_pages(next((tmp_path / "out").iterdir()))
    assert "second model disagrees" in page


def test_the_lab_chooses_which_model_decides(lab, score, ovscreen):
    lab.add(history("12 13 12"))
    assert ovscreen("activate", SECOND_OPINION, "--lab", lab.folder, "--yes").status == 0
    lab.add(rise := history("12 13 12 70 s103", patient_id="B"), name="b.csv")
    assert lab.export().of("B")[-1]["risk"] == score(rise, "--model", SECOND_OPINION).rows[-1]["risk"]
    page = open_patient(Lab(lab.folder), "B").page
    assert "A second model disagrees: Severe" in " ".join(page.explanation)
    assert "CA125 is 5.5 times her baseline" in " ".join(page.explanation)  # 103 ÷ 18.7, her geometric mean

    ovscreen("activate", SECOND_OPINION, "--lab", lab.folder, "--second")
    lab.add(history("12 13", patient_id="C"), name="c.csv")
    assert "second model" not in " ".join(open_patient(Lab(lab.folder), "C").page.explanation)
    assert "second model agrees" in " ".join(open_patient(Lab(lab.folder), "A").page.explanation)
    assert ovscreen("activate", STARTER, "--lab", lab.folder, "--second").status == 0


def younger(values, menopause="pre"):
    return history(values, "patient_id,age,CA125,menopause", start=41, tail=f",{menopause}")


def test_the_starter_network_allows_for_the_menopause_and_gives_its_opinion_before_it(lab, score):
    before, after = (
        score(younger("15 16 15 25", each), "--model", SECOND_OPINION).rows[-1] for each in ("pre", "post")
    )
    assert (float(before["risk"]) < float(after["risk"]) / 2, before["notes"]) == (True, "")
    lab.add(younger("22 31 24"))
    assert "second model" in " ".join(open_patient(Lab(lab.folder), "A").page.explanation)


def test_a_network_that_saw_no_premenopausal_women_gives_them_no_second_opinion(lab, score, ovscreen, fit, cohort):
    network = fit(cohort, "--method", "lstm", "--markers", "CA125").path
    assert ovscreen("activate", network, "--lab", lab.folder, "--second").status == 0
    lab.add(younger("22 31 24"))
    assert "second model" not in " ".join(open_patient(Lab(lab.folder), "A").page.explanation)
    assert "no premenopausal women" in score(younger("22 31 24"), "--model", network).rows[-1]["notes"]

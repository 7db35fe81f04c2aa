"""The stacked ensemble: its learners' graphs, its ranking and stacking, and what it does with untidy panels."""

import itertools
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn.svm import SVC
from support.files import PUBLIC_DATA, needs_public_data, pdf_pages

from engine.methods.ensemble import fitting, learners, members
from engine.methods.ensemble.features import Feature
from engine.methods.ensemble.firth import designs_of, firth
from engine.methods.ensemble.learned import LEARNER_NAMES
from engine.methods.ensemble.learners import LEARNERS, bayes, learn
from engine.methods.ensemble.model import OPERATORS
from engine.methods.ensemble.stacking import WINDOW, Averaging, Stacking
from engine.methods.graphs import Graph
from engine.methods.logistic import logistic, regress

ENSEMBLE = ("--method", "ensemble")


@pytest.fixture
def two_learners(monkeypatch):
    """The quickest, for tests of everything around them."""
    monkeypatch.setattr(members, "LEARNER_NAMES", ["elastic net", "naive Bayes"])
    monkeypatch.setattr(members.WORKERS, "running", ThreadPoolExecutor)


@pytest.fixture
def panel(ovscreen, tmp_path):
    ovscreen("simulate", "--preset", "pancreatic", "--out", tmp_path / "panel.csv")
    return tmp_path / "panel.csv"


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("columns", [1, 7])
def test_each_graph_gives_what_scikit_learn_does(name, columns):
    random = np.random.default_rng(1)
    x = random.normal(size=(160, columns)).round(1).astype(np.float32).astype(float)
    learned = learn(name, x[:120], random.random(120) < logistic(2 * x[:120, 0]), 1)
    between = ((x[:-1] + x[1:]) / 2).astype(np.float32).astype(float)  # on the trees' thresholds
    tried = np.vstack([x, between])
    assert Graph(learned.graph(columns), "", OPERATORS, x[:1])(tried) == pytest.approx(
        learned.log_odds(tried), abs=2e-4
    )
    assert np.corrcoef(learned.log_odds(x[120:]), x[120:, 0])[0, 1] > 0.5


@pytest.mark.parametrize("name", ["RBF SVM", "Gaussian process"])
def test_a_kernel_keeps_none_of_its_samples(name):
    def tables(seed):
        x = np.random.default_rng(seed).normal(size=(80, 4))
        graph = onnx.load_from_string(learn(name, x, x[:, 0] > 0, 1).graph(4)).graph
        return [each.raw_data for each in graph.initializer if each.dims[:1] == [4]]

    assert all(tables(1)) and len(tables(1)) == 2 and tables(1) == tables(2)


def test_a_kernel_without_its_samples_scores_as_it_would_with_them():
    x = np.random.default_rng(1).normal(size=(400, 20))
    y = x[:200, 0] + x[:200, 1] ** 2 > 1
    whole = SVC(gamma=0.5 / 20).fit(x[:200], y).decision_function(x[200:])
    assert np.corrcoef(learn("RBF SVM", x[:200], y, 1).log_odds(x[200:]), whole)[0, 1] > 0.97


@pytest.mark.parametrize("may_log", [True, False])
def test_a_feature_keeps_no_persons_result(may_log):
    results = np.random.default_rng(1).lognormal(size=101)
    feature = Feature.of(results, may_log)
    assert feature.least < results.min() and feature.most > results.max()
    assert not np.isclose(feature.scaled(results), feature.centre).any()


def test_a_fit_asks_its_workers_for_every_learner_and_does_not_load_scikit_learn_itself():
    assert tuple(LEARNERS) == LEARNER_NAMES
    script = "import sys, engine.methods.ensemble.fitting; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@needs_public_data
def test_firths_estimates_match_brglm2():
    table = pd.read_csv(PUBLIC_DATA / "sex2.csv")
    fit = firth(designs_of(table.drop(columns="case").to_numpy(float).T[None]), table.case.to_numpy() == 1)
    from_r = [
        0.1202540,
        -1.1059813,
        -0.0688167,
        2.2688747,
        -2.1114082,
        -0.7883170,
        3.0960118,
    ]  # benchmarks/against_r.py runs R
    assert fit.terms[0] == pytest.approx(from_r, abs=1e-4)


def test_model_averaging_matches_trying_every_subset():
    random = np.random.default_rng(2)
    is_case = np.arange(200) < 80
    inputs = is_case[:, None] * np.array([1, 0.9, 0.5, 0.2, 0]) + random.normal(size=(200, 5))
    fits = [
        (s, regress(inputs[:, s], is_case, ridge=0.1)) for n in range(6) for s in itertools.combinations(range(5), n)
    ]
    bics = np.array([f.deviance + len(s) * np.log(200) if f.terms[1:].min(initial=0) >= 0 else np.inf for s, f in fits])
    weights = np.exp((bics.min() - bics) / 2) * (bics <= bics.min() + WINDOW)
    expected = np.average([logistic(fit.log_odds(inputs[:, s])) for s, fit in fits], axis=0, weights=weights)
    assert logistic(Averaging.fit(inputs, is_case).log_odds(inputs)) == pytest.approx(expected)
    chances, stacking = logistic(inputs), Stacking.fit(inputs, is_case, [])
    for stack, joined in (
        ("mean", chances.mean(1)),
        ("geometric", chances.prod(1) ** 0.2),
        ("maximum", chances.max(1)),
    ):
        assert logistic(stacking.log_odds(inputs, stack)) == pytest.approx(joined)


def test_a_person_never_straddles_a_split_and_only_training_parts_are_oversampled(fit, cohort, monkeypatch):
    seen = []

    def spy(name, x, y, seed):
        seen.append(y.mean())
        return bayes(x, y, seed)

    made, samples = fitting.draw_samples, []
    monkeypatch.setattr(
        fitting,
        "draw_samples",
        lambda training, *rest: samples.append((training, made(training, *rest))) or samples[0][1],
    )
    monkeypatch.setattr(members.WORKERS, "running", ThreadPoolExecutor)
    monkeypatch.setattr(learners, "learn", spy)
    assert fit(cohort, *ENSEMBLE, "--horizon", 60).status == 0
    ((training, own),) = samples
    woman = training.cohort.woman[own.visit]
    assert (set(seen), len(set(woman)) < len(woman) == len(set(own.visit))) == ({0.5}, True)
    assert not any(set(woman[tested]) & set(woman[~tested]) for tested in own.tested)


def test_columns_that_are_constant_empty_or_give_the_label_away_are_named_and_left_out(
    fit, ovscreen, panel, two_learners
):
    table, random = pd.read_csv(panel).copy(), np.random.default_rng(3)
    is_case = table.outcome == "case"
    table["batch"], table["rare"] = 7, np.where(table.index < 20, table.P001, np.nan)
    table["code"], table["tumour size"] = 1 + 2 * is_case, np.where(is_case, table.P002, np.nan)
    table["diabetes"] = np.where(random.random(len(table)) < 0.1 + 0.4 * is_case, "Yes", "no")
    table["P077"] = table.P077.where(table.P077.quantile(0.2) < table.P077, "<LOD").where(table.P077.notna())
    table["comment"] = "seen"
    table.to_csv(panel, index=False)
    fitted = fit(panel, *ENSEMBLE, "--markers", "all", "--disease", "pancreatic")
    before_fitting = fitted.err.partition("held out")[0]
    for words in (
        "batch, which is constant",
        "rare, which is nearly empty",
        "code, which gives the label",
        "tumour size, which gives the label",
    ):
        assert words in before_fitting
    assert (fitted.status, len(fitted.manifest.markers)) == (0, 102)
    ranking = {row[0]: row[1] for row in fitted.manifest.diagnostics.findings[1].rows[:12]}
    assert (ranking["diabetes"], ranking["P077"], ranking["CA19-9"]) == ("1 (yes, male) against 0", "one SD", "one SD")
    assert {name.rpartition(".")[2] for name in zipfile.ZipFile(fitted.path).namelist()} == {"json", "npy", "onnx"}
    scored = ovscreen("score", panel, "--model", fitted.path)
    assert (scored.status, all(0 < float(risk) < 1 for risk in scored.column("risk"))) == (0, True)


@pytest.mark.parametrize(("design", "layers"), [("two-layers", 0), ("three-layers", 5)])
def test_single_time_groups_have_learners_of_their_own(fit, panel, two_learners, design, layers):
    fitted = fit(panel, *ENSEMBLE, "--markers", "CA19-9,P077,P074,Age", "--time-groups", design)
    parameters = fitted.manifest.parameters
    assert (len(parameters["members"]), len(parameters["stacking"]["groups"])) == (2 * 5 + 1, layers)
    assert (fitted.manifest.diagnostics.auc > 0.75, "age" in parameters["features"]) == (True, True)


def auc_of(folder, analysis="last-visit"):
    metrics = pd.read_csv(folder / "metrics.csv")
    return metrics[(metrics.metric == "auc") & metrics.analysis.str.startswith(analysis)].set_index("analysis").estimate


def test_a_hundred_noise_features_give_an_auc_near_a_half(ovscreen, tmp_path, two_learners):
    random = np.random.default_rng(4)
    table = (
        pd.DataFrame(random.normal(size=(400, 100)).round(3)).add_prefix("N").assign(age=60.0, patient_id=range(1, 401))
    )
    table.assign(outcome=random.choice(["case", "control"], 400)).to_csv(tmp_path / "noise.csv", index=False)
    flags = ("--methods", "ensemble", "--panels", "all", "--folds", 2, "--repeats", 1, "--out", tmp_path / "out")
    assert ovscreen("evaluate", tmp_path / "noise.csv", *flags).status == 0
    assert auc_of(tmp_path / "out", "l").tolist() == pytest.approx([0.5] * 8, abs=0.08)


def test_the_report_looks_inside_and_says_whether_serial_scores_help(ovscreen, tmp_path, two_learners):
    ovscreen("simulate", "--preset", "case-control", "--women", 500, "--out", tmp_path / "c.csv")
    flags = (
        "--methods",
        "ensemble",
        "--panels",
        "CA125+HE4+glycodelin",
        "--serial",
        "peb",
        "--folds",
        2,
        "--repeats",
        1,
    )
    assert ovscreen("evaluate", tmp_path / "c.csv", *flags, "--out", tmp_path / "out").status == 0
    text = " ".join(pdf_pages(tmp_path / "out" / "report.pdf"))
    for words in (
        "to the stack helps",
        "Agreement between learners",
        "cases trained on",
        "feature is shuffled",
        "against prevalence",
    ):
        assert words in text
    areas = auc_of(tmp_path / "out", "l")
    assert areas["learner=stack by model averaging"] == pytest.approx(areas["last-visit"])


def test_designs_that_the_data_cannot_support_are_refused(fit, panel, cohort):
    assert "more than one sample" in fit(panel, *ENSEMBLE, "--serial", "peb").err
    assert "two or more different years" in fit(cohort, *ENSEMBLE, "--time-groups", "two-layers").err


def test_gaps_and_an_unnamed_age_teach_nothing(fit, ovscreen, tmp_path):
    random, is_case = np.random.default_rng(5), np.arange(400) % 2 == 0
    table = pd.DataFrame({"patient_id": range(1, 401), "age": 55 + 15 * is_case, "outcome": is_case * 1})
    table = table.assign(A=random.normal(size=400).round(3), B=random.normal(size=400).round(3))
    table.loc[~is_case & (random.random(400) < 0.5), "B"] = np.nan
    table.to_csv(tmp_path / "gaps.csv", index=False)
    fitted = fit(tmp_path / "gaps.csv", *ENSEMBLE, "--markers", "A,B")
    assert fitted.manifest.diagnostics.auc < 0.6
    assert set(ovscreen("score", tmp_path / "gaps.csv", "--model", fitted.path).column("notes")) == {
        "",
        "The usual value stands in for B.",
    }


def test_a_method_that_takes_logarithms_is_not_quietly_run_on_the_positive_values(
    ovscreen, panel, tmp_path, two_learners
):
    table = pd.read_csv(panel)
    table[["patient_id", "age", "outcome"]].assign(P=(table.P077 - table.P077.median()).round(3)).to_csv(
        panel, index=False
    )
    done = ovscreen(
        "evaluate",
        panel,
        "--methods",
        "peb,ensemble",
        "--panels",
        "P",
        "--folds",
        2,
        "--repeats",
        1,
        "--out",
        tmp_path / "out",
    )
    assert "peb on P is left out. P has values of zero or less" in done.err

"""The papers' own analyses."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from support.studies import figures

import ovscreen as api
import resources
from engine.core.progress import silent
from engine.methods.ensemble.resampling import smote
from engine.methods.graphs import Graph
from engine.methods.logistic import log_loss
from engine.methods.recurrent.network import OPERATORS, TrainingPlan
from engine.methods.recurrent.published import train_published
from engine.methods.registry import METHODS
from engine.research.evaluation.analyses.coefficients import plain_fit
from engine.research.evaluation.analyses.enrichment import enrichment, read_gene_sets
from engine.research.evaluation.report.departures import OF_METHODS


def test_abregos_and_vazquezs_figures_are_drawn_from_the_scores(evaluate, cohort):
    done = evaluate(cohort, "--methods", "peb", "--panels", "CA125,HE4,CA125+HE4", "--repeats", 1, "--unmatched")
    drawn = {path.stem.removeprefix("figure-") for path in done.folder.glob("figures/*.png")}
    assert {"folds-1", "auc-by-panel", "sensitivity-by-panel", "roc-by-time-1", "flow", "decision-curve"} <= drawn
    rows = done.scores[(done.scores.panel == "HE4") & ~(done.scores.years_to_diagnosis <= 1.002)]
    last = rows.groupby("patient_id").tail(1)
    areas = [roc_auc_score(fold.outcome == "case", fold.score) for _, fold in last.groupby("fold")]
    own = done.metrics.loc["peb", "HE4"].estimate
    assert own["by-fold", "auc-1-year-before"] == pytest.approx(np.mean(areas))
    assert "roc-by-fold-1" in drawn and "Their Table 1: the cases, by histology" in " ".join(done.pages)
    assert own["against=CA125", "delong-p"] == own["last-visit", "delong-p"] < 0.05
    assert own["against=CA125+HE4", "delong-p"] == done.metrics.estimate["peb", "CA125+HE4", "against=HE4", "delong-p"]
    assert "Departures from the papers" in " ".join(done.pages) and set(OF_METHODS) == set(METHODS)


def test_training_stands_beside_validation_and_earlier_screens_get_a_paired_test(evaluate, cohort):
    done = evaluate(cohort, "--methods", "cutoff,mmt", "--panels", "CA125", "--split", 50)
    own, trained = done.metrics.loc["mmt", "CA125"].estimate, pd.read_csv(done.folder / "training-scores.csv")
    trained = trained[(trained.method == "mmt") & (trained.by_screen_weight > 0)]
    expected = roc_auc_score(trained.outcome == "case", trained.score, sample_weight=trained.by_screen_weight)
    assert own["training-by-screen", "auc"] == pytest.approx(expected)
    pages = " ".join(done.pages)
    assert pages.index("Contents") < pages.index("Their Table 1: who is in") < pages.index("From the rows read")
    assert not set(trained.patient_id) & set(done.scores.patient_id)
    gain = own["1-to-2-years", "auc"] - done.metrics.estimate["cutoff", "CA125", "1-to-2-years", "auc"]
    assert own["1-to-2-years", "auc-difference"] == pytest.approx(gain) and 0 < own["1-to-2-years", "delong-p"] <= 1


@pytest.mark.parametrize("scheme", [{"repeats": 1}, {"split": 50}])
def test_one_histology_is_trained_on_and_another_tested_on(scheme):
    table = api.simulate("panel")
    options = {"methods": "panel", "panels": ["CA125+CRP"], "train_on": "type ii", "test_on": "Type I", **scheme}
    before = api.evaluate(table, **options)
    tested, is_other = before.scores[before.scores.outcome == "case"], table.histology == "Type I"
    assert set(tested.patient_id) == set(table.patient_id[is_other])
    after = api.evaluate(table.assign(CA125=table.CA125 * np.where(is_other, 5, 1)), **options)
    assert after.scores.query("outcome == 'control'").score.equals(before.scores.query("outcome == 'control'").score)
    russell = api.fit(table[~is_other], "panel", ["CA125", "CRP"]).tables["Coefficients"]
    assert before.tables["panel: coefficients"].equals(russell)
    assert next(iter(before.tables)) == "panel: their Table 1, by a plain logistic fit"
    assert "Under its own categories" in " ".join(before.findings) and "ukctocs" not in " ".join(before.findings)
    rows = before.scores.query("outcome == 'control' or years_to_diagnosis <= 2.002")
    assert before.numbers["samples-within-2-years"].cases.item() == (rows.outcome == "case").sum()
    assert "river-by-type-1-1" in before.figures


def test_russells_table_1_is_the_unweighted_unpenalised_fit():
    """For one grade of 0 or 1, the slope is the ln odds ratio of the 2×2 table, and its error is Woolf's."""
    counts = np.array([30, 10, 5, 15])
    terms, errors = plain_fit(np.repeat([0.0, 1, 0, 1], counts)[:, None], np.repeat([False, False, True, True], counts))
    assert (terms[1], errors[1]) == pytest.approx((np.log(9), np.sqrt((1 / counts).sum())), rel=1e-4)


def test_the_published_lstm_descends_the_whole_cohorts_cross_entropy():
    """Adam's first step is the rate times the gradient's sign, so each loss is that of the network before it."""
    random = np.random.default_rng(0)
    groups = [(np.arange(20) + 20 * n, random.normal(size=(20, 2 + n, 2, 1)).astype(np.float32)) for n in range(2)]
    is_case = np.concatenate([histories[:, -1, 0, 0] > 0 for _, histories in groups])
    network, _ = train_published(groups, is_case, TrainingPlan(4, 0, 60, 0), 1, silent)
    _, losses = train_published(groups, is_case, TrainingPlan(4, 0, 61, 0), 1, silent)
    graph = Graph(network.graph(), "", OPERATORS, np.zeros((1, 1, 2, 1), np.float32))
    log_odds = np.concatenate([graph(histories.swapaxes(0, 1)) for _, histories in groups])
    assert log_loss(log_odds, is_case, np.ones(40)) / 40 == pytest.approx(losses[-1], rel=1e-4)
    assert losses[-1] < losses[0] / 2


def test_the_published_lstm_is_saved_searched_and_sees_no_later_visit(tmp_path):
    table = api.simulate("case-control", women=80)
    api.fit(table, "lstm", ["CA125"], as_published=True, search=True, epochs=3, units=10).save(tmp_path / "m.ovmodel")
    model = api.load_model(tmp_path / "m.ovmodel")
    assert len(next(iter(model.tables.values()))) == 3
    early = table.groupby("patient_id").head(2)
    assert api.score(early, model).score.tolist() == api.score(table, model).score[early.index].tolist()


def test_smote_fills_the_rarer_side_between_near_neighbours():
    clusters = np.repeat([[0.0, 0], [100, 100]], 8, axis=0) + np.random.default_rng(1).random((16, 2))
    features, is_case = smote(np.vstack([clusters, np.full((50, 2), 50.0)]), np.arange(66) < 16, 1)
    made = features[66:]
    assert is_case.sum() == (~is_case).sum() == 50 and len(np.unique(made, axis=0)) == 34
    assert ((made < 1) | (made > 100)).all()


def test_enrichment_is_fishers_test_against_the_measured_proteins(text_file):
    names = [f"P{number}" for number in range(30)]
    sets = {"A": frozenset(names[:8]), "B": frozenset(names[5:]), "Small": frozenset(names[:2])}
    first, second = enrichment(sets, [*names[:6], names[20], "age"])
    assert (first.name, first.q_value) == ("A", pytest.approx(2 * first.p_value))
    assert first.p_value == pytest.approx(stats.fisher_exact([[6, 2], [1, 21]], "greater").pvalue)
    assert second.p_value > 0.9 and enrichment(sets, names) == []
    with pytest.raises(api.RefusalError, match="Line 1"):
        read_gene_sets(text_file("set,about,A,B\n", "sets.gmt"))


def test_nenes_odds_ratios_kappa_and_enrichment_are_reported(text_file, tmp_path):
    table, random = api.simulate("pancreatic", women=150), np.random.default_rng(1)
    table = table[["patient_id", "age", "outcome"]].assign(**{f"G{n}": random.normal(size=150) for n in range(16)})
    table[["G0", "G1", "G2", "G3"]] += np.outer(table.outcome == "case", [1.2, 1.2, 1.2, -1.2])
    table = table.rename(columns={"G0": "MUC16"}).assign(MUC16=lambda own: 14 * np.exp(own.MUC16 / 3))
    others = "\t".join(f"G{number}" for number in range(4, 16))
    sets = text_file(f"True\t\tmuc16\tG1\tG2\tG3\tBRCA1\nNoise\t\t{others}\n", "sets.gmt")
    options = {"panels": "all", "features": 4, "resampling": "smote", "split": 50, "gene_sets": sets}
    study = api.evaluate(table, "ensemble", **options)
    own = figures(study)
    assert own.estimate["gene-set=True", "adjusted-p"] < 0.01 < own.estimate["gene-set=Noise", "p"]
    assert own.lower["feature=G1", "odds-ratio"] > 1 > own.upper["feature=G3", "odds-ratio"]
    assert 0.3 < own.estimate.filter(like="kappa-with").median() < 1
    study.save(tmp_path / "out")
    assert (tmp_path / "out" / "figures" / "figure-kappa-1.png").exists()


def test_the_manual_has_a_command_for_each_paper_that_the_program_takes(ovscreen):
    text = (resources.MANUAL / "papers.md").read_text(encoding="utf-8").replace("\\\n", " ")
    commands = re.findall(r"^ovscreen evaluate (.*)", text, re.M)
    known = set(re.findall(r"--[\w-]+", ovscreen("evaluate", "--help").out))
    assert len(commands) == 5 and {flag for line in commands for flag in re.findall(r"--[\w-]+", line)} <= known

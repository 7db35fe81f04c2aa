"""The evaluation, from a file to its folder."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support.files import PUBLIC_DATA, history, needs_public_data, rewritten
from support.studies import results

from engine.core import progress

QUICK = ("--methods", "peb", "--panels", "CA125", "--folds", 3, "--repeats", 1)


def test_the_folder_holds_what_scripts_rely_on(evaluate, score, cohort):
    stage = ["I", "=III", "=iii"]
    rewritten(cohort, lambda row: row | {"Stage": stage[int(row["patient_id"][-2:]) % 3] * (row["outcome"] == "case")})
    done = evaluate(
        cohort, "--methods", "mmt,cutoff", "--panels", "CA125,ca-125+HE4", "--folds", 4, "--referral", 5, "--unmatched"
    )
    scores = done.scores
    assert " ".join(list(scores)[:13]) == (
        "method panel repeat fold patient_id age outcome score risk category sample_date visit_type years_to_diagnosis"
    )
    assert set(scores.groupby(["method", "panel", "repeat"]).size()) == {1070}
    assert set(scores.groupby(["repeat", "patient_id"]).fold.nunique()) == {1}
    last = scores.sort_values("age").groupby(["method", "panel", "repeat", "patient_id"]).last()
    assert set(last[last.outcome == "case"].groupby(["method", "panel", "repeat", "fold"]).size()) == {11}
    for (method, panel), own in last.groupby(["method", "panel"]):
        expected = np.mean([roc_auc_score(each.outcome == "case", each.score) for _, each in own.groupby("repeat")])
        area = done.metrics.loc[method, panel, "last-visit", "auc"]
        assert area.lower < area.estimate == pytest.approx(expected, abs=1e-12)

    figures = done.metrics.loc["mmt", "CA125+HE4"].estimate
    assert figures["Stage=I", "cases"] + figures["Stage==III", "cases"] == 44
    assert (
        sum(figures["last-visit", f"found-by-{who}"] for who in ("both", "this-only", "baseline-only", "neither")) == 88
    )
    assert 0.04 < figures["cut-offs", "intermediate-share"] <= 0.052
    assert all("is simulated" in page for page in done.pages)
    assert done.pages[0].startswith("Cohort evaluation Findings The cohort has 44 cases and 180 controls")
    assert "SHA-256" in done.pages[-1]
    book = openpyxl.load_workbook(done.folder / "results.xlsx")
    assert len(book.sheetnames) == book["Contents"].max_row + 1 > 20
    assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)
    assert {"figure-roc-1.png", "figure-river.svg"} <= {path.name for path in (done.folder / "figures").iterdir()}
    own = ("--protocol", done.folder / "protocol.json", "--model", done.folder / "protocol.ovmodel")
    assert score(history("12"), *own).status == 0


def test_nothing_about_a_tested_woman_reaches_her_folds_model_or_threshold(cohort):
    def trials():
        return [result.outcome.trials for result in results(cohort, methods=["lstm", "peb", "mmt", "panel"])]

    before = trials()
    table = pd.read_csv(cohort)
    spoilt = before[0][0].visits[: len(before[0][0].visits) // 2]
    table.loc[spoilt, "CA125"] *= 3
    table.to_csv(cohort, index=False)
    for old, new in zip(before, trials(), strict=True):
        assert new[0].model.card == old[0].model.card
        assert new[0].thresholds == old[0].thresholds
        assert new[1].model.card != old[1].model.card


def test_results_do_not_depend_on_the_number_of_threads(cohort, monkeypatch):
    def figures():
        found = results(cohort, {"iterations": 200}, methods=["changepoint-published", "rnn"])
        return repr([result.metrics for result in found])

    first = figures()
    monkeypatch.setattr(progress.os, "cpu_count", lambda: 1)
    assert figures() == first


def test_weighting_back_agrees_with_a_whole_population(ovscreen, tmp_path):
    """Cancers here are twenty times as common as the tables say, so weighting back must undo that."""
    ovscreen("simulate", "--women", 3000, "--enrich", 20, "--out", tmp_path / "c.csv")
    (weighted,), (whole,) = (
        results(tmp_path / "c.csv", methods=["peb"], whole_population=each) for each in (False, True)
    )
    assert ("calibration", "predicted-over-observed") not in weighted.metrics
    assert weighted["programme", "repeats-a-cancer"].value / whole[
        "programme", "repeats-a-cancer"
    ].value == pytest.approx(20, rel=0.3)
    assert weighted["by-screen", "specificity-at-90"].value == pytest.approx(0.9, abs=0.01)
    assert weighted["lasting-alarm", "mean-lead-time"].value < weighted["first-alarm", "mean-lead-time"].value


def test_a_split_tests_its_share_and_a_locked_model_gives_the_scores_of_score(evaluate, ovscreen, cohort):
    tested = evaluate(cohort, *QUICK, "--split", 25).scores.groupby("patient_id").outcome.first()
    assert tested.value_counts().to_dict() == {"control": 45, "case": 11}
    locked = evaluate(cohort, "--model", "starter")
    assert locked.scores.score.tolist() == pytest.approx(list(map(float, ovscreen("score", cohort).column("score"))))
    assert "none refitted" in locked.pages[0]


def test_the_papers_baseline_for_the_panel_is_offered_only_here(cohort):
    screening, hindsight = (
        results(cohort, methods=["panel"], hindsight=each)[0].outcome.score for each in (False, True)
    )
    assert np.isfinite(hindsight).all() and not np.allclose(screening, hindsight)


def test_what_is_left_out_is_counted_and_explained(evaluate, cohort):
    def change(row):
        late = row["patient_id"] == first_case
        lacks = {"HE4": ""} if row["outcome"] == "case" and row["patient_id"] not in cases[1:6] else {}
        return row | lacks | {"diagnosis_date": second_sample if late else ""}

    table = pd.read_csv(cohort)
    cases = list(
        table[table.outcome == "case"].groupby("patient_id").filter(lambda hers: len(hers) == 5).patient_id.unique()
    )
    first_case, second_sample = cases[0], table[table.patient_id == cases[0]].sample_date.iloc[1]
    done = evaluate(rewritten(cohort, change), *QUICK, "--panels", "CA125,HE4")
    for words in ("3 samples taken after diagnosis", "43 cases have no date of diagnosis", "peb on HE4 is left out"):
        assert words in " ".join(done.pages)
    assert (len(done.scores), set(done.scores.panel)) == (1067, {"CA125"})


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        (lambda row: row["outcome"] == "control" and row, (), "too few cases"),
        (lambda row: row["outcome"] == "case" and row, (), "too few controls"),
        (lambda row: row | {"outcome": "", "diagnosis_date": ""}, (), "no outcome"),
        (lambda row: row, ("--folds", 50), "fewer folds"),
        (lambda row: row, ("--methods", "magic"), "no method “magic”"),
        (lambda row: row, ("--panels", "CA125+XYZ"), "XYZ"),
        (lambda row: row, ("--baseline", "lstm"), "not being evaluated"),
        (lambda row: row, ("--subgroups", "grade"), "no column “grade”"),
        (lambda row: row, ("--train-on", "serous"), "no column “histology”"),
        (lambda row: row | {"histology": "Serous"}, ("--test-on", "mucinous"), "No case has the histology"),
        (lambda row: row, ("--whole-population", "--design", "case-control"), "Give one of them"),
        (lambda row: row, ("--specificity", "100"), "less than 100"),
        (lambda row: row, ("--falling", "albumin"), "not among the markers"),
        (lambda row: row, ("--gene-sets", "sets.gmt"), "Only the ensemble"),
        (lambda row: row | {"visit_type": "repeat"}, (), "with a routine screen"),
    ],
)
def test_an_evaluation_that_cannot_be_done_is_refused_with_its_cause(evaluate, cohort, change, flags, cause):
    outcome = evaluate(rewritten(cohort, change), *QUICK, *flags)
    assert (outcome.status, cause in outcome.err, outcome.folder.exists()) == (2, True, False), outcome.err


@needs_public_data
def test_real_serial_psa_gives_a_report_that_does_not_call_it_simulated(evaluate):
    columns = ("--map", "PSA=marker1", "--map", "outcome=status")
    done = evaluate(PUBLIC_DATA / "caret-psa.csv", *columns, "--methods", "cutoff", "--panels", "PSA", "--unmatched")
    assert done.metrics.loc["cutoff", "PSA", "last-visit", "auc"].estimate == pytest.approx(0.88, abs=0.015)
    assert ("simulated" in done.pages[0], "no incidence" in done.pages[0]) == (False, True)

"""The watch on the live model."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from support.service import day, table, text_of
from support.watched_labs import share_alerted, two_years

from engine.core.progress import silent
from engine.domain.protocol import Category
from engine.quality.watch import (
    GivenRisks,
    RiskYears,
    evidence_of_drift,
    found_by_screening,
    lacks_interval_cancers,
    risk_years,
)
from engine.service.figures.activity import read_activity
from engine.service.figures.watch import EVERYONE, GroupWatch, Watch, watch_of
from engine.service.follow_up.outcomes import Cancer, record_outcome
from engine.service.register.editing import edit_details
from engine.store import audit


@pytest.mark.parametrize(
    ("times_wrong", "runs", "least", "most"), [(1, 20, 0, 0.05), (3, 10, 0.9, 1), (1 / 3, 10, 0.9, 1)]
)
def test_it_alerts_within_two_years_on_a_model_that_is_threefold_wrong(times_wrong, runs, least, most):
    assert least <= share_alerted(times_wrong, runs) <= most


def test_right_risks_add_up_to_the_cancers_that_come():
    given = two_years(0, 1, women=40_000, incidence=0.02)
    years = risk_years(given, np.ones(len(given), dtype=bool), 2)
    years = years.take(years.is_complete)
    assert years.observed.sum() / years.expected.sum() == pytest.approx(1, abs=0.1)


def test_the_cumulative_sum_is_pages():
    given = two_years(1, 1 / 3, women=500, incidence=0.05)
    years, total, slow = risk_years(given, np.ones(len(given), dtype=bool), 2), 0, []
    for risk, has_cancer in zip(years.expected, years.observed, strict=True):
        other = 2.5 * risk / (1 - risk + 2.5 * risk)
        slow.append(total := max(0, total + np.log(other / risk if has_cancer else (1 - other) / (1 - risk))))
    assert evidence_of_drift(years, 2.5) == pytest.approx(slow)


def test_the_whole_labs_alert_names_its_group_and_hides_none_that_drifts_the_other_way():
    def group(risk, one_in):
        screens = np.arange(2000)
        years = RiskYears(screens / 1000, np.full(2000, risk), screens % one_in == 0, screens >= 0)
        return GroupWatch(years, screens * 0, screens[:0] > 0)

    groups = {EVERYONE: group(0.05, 100), "BRCA1": group(0.05, 200), "BRCA2": group(0.01, 100)}
    high, low = Watch(groups | {"Population": group(0.001, 100)}, []).alerts
    assert high.startswith("BRCA1: Fewer cancers") and low.startswith("Population: More cancers")


@pytest.mark.parametrize(("one_in", "words"), [(65, "leaves out 1"), (160, "leaves out 1"), (100, "no drift")])
def test_a_gap_too_small_for_an_alert_is_not_called_no_drift(one_in, words):
    screens = np.arange(6000)
    years = RiskYears(screens / 3000, np.full(6000, 0.01), screens % one_in == 0, screens >= 0)
    watch = Watch({EVERYONE: GroupWatch(years, screens * 0, screens[:0] > 0)}, [])
    (finding,) = watch.findings
    assert words in finding and not watch.alerts


def test_a_lab_is_evaluated_on_the_risks_that_it_gave(lab, service, ovscreen, tmp_path):
    rows = [f"W{n},1955-02-02,{year}-03-0{1 + n % 9},12\n" for n in range(30) for year in (2021, 2022)]
    service.add(table(*rows, "F,1955-02-02,2021-03-01,12\n", "F,1955-02-02,2022-03-01,300\n"))
    assert "too few cancers to tell" in ovscreen("evaluate", "--lab", lab.folder).err
    cases = "".join(f"{her},case,2022-09-01\n" for her in ("F", *(f"W{n}" for n in range(9))))
    lab.add(f"patient_id,outcome,diagnosis_date\n{cases}", name="outcomes.csv")
    service.record("W0", "research-objection", "2022-10-01")
    record_outcome(service.lab, "W1", Cancer(day("2022-09-01"), found="surgery"))

    outcome = ovscreen("evaluate", "--lab", lab.folder, "--from", "2022-01-01", "--out", tmp_path / "watch")
    assert (outcome.status, "risks are too low" in outcome.err, "1 woman who objects" in outcome.err) == (0, True, True)
    written = pd.read_csv(tmp_path / "watch" / "metrics.csv")
    assert set(written.panel) == {"CA125"}
    metrics = written.set_index("metric").estimate
    given = sum(
        float(row["risk"]) for row in lab.export().rows if row["sample_date"] > "2022" and row["patient_id"] != "W0"
    )
    assert metrics[["screens", "observed", "interval-cancers"]].tolist() == [30, 9, 7]
    assert metrics[["expected", "sensitivity", "recall"]].tolist() == pytest.approx([given, 1 / 8, 1 / 30], rel=1e-3)
    assert "simulated data" in text_of((tmp_path / "watch" / "report.pdf").read_bytes())
    assert "risks are too low" in ovscreen("quality", "--lab", lab.folder).out
    assert ovscreen("evaluate", "--lab", lab.folder, "--risk-group", "BRCA1").status == 2
    assert ovscreen("evaluate", "cohort.csv", "--lab", lab.folder).status == 2


@pytest.mark.parametrize(("found_on", "is_hindsight"), [("2022-03-09", False), ("2022-10-01", True)])
def test_a_gene_that_is_found_after_her_cancer_changes_no_risk_that_was_given(
    lab, service, monkeypatch, found_on, is_hindsight
):
    def on(date):
        monkeypatch.setattr(audit, "now", lambda: dt.datetime.fromisoformat(date).astimezone())

    def watched():
        groups = watch_of(read_activity(service.lab, 0, day("2024-01-01"), day("2024-01-01"), silent)).groups
        return {name: (each.years.expected.tolist(), each.managed_as.tolist()) for name, each in groups.items()}

    monkeypatch.setattr(audit, "CLOCK_TOLERANCE", dt.timedelta(days=36500))
    on("2022-03-02")
    service.add(table("A,1955-02-02,2022-03-01,30,\n", "B,1955-02-02,2022-03-01,12,BRCA2\n", more=",risk_group"))
    for her in "AB":
        record_outcome(service.lab, her, Cancer(day("2022-09-01")))
    before = watched()
    on(found_on)
    for her in "AB":
        edit_details(service.lab, her, {"risk_group": "BRCA1"}, day(found_on), "Her genes were tested")
    assert (watched() == before) == is_hindsight


@pytest.mark.parametrize(("stored_on", "is_said"), [("2022-03-02", False), ("2023-10-01", True)])
def test_the_watch_says_when_history_counts_as_it_stands_today(lab, service, monkeypatch, stored_on, is_said):
    monkeypatch.setattr(audit, "CLOCK_TOLERANCE", dt.timedelta(days=36500))
    monkeypatch.setattr(audit, "now", lambda: dt.datetime.fromisoformat(stored_on).astimezone())
    service.add(table("A,1955-02-02,2022-03-01,30,\n", "B,1955-02-02,2022-03-01,12,BRCA2\n", more=",risk_group"))
    record_outcome(service.lab, "B", Cancer(day("2022-09-01")))
    done = read_activity(service.lab, 0, day("2024-01-01"), day("2024-01-01"), silent)
    for group, screens in (("", "2 screens"), ("population", "1 screen")):
        said = " ".join(watch_of(done, group).findings)
        assert (f"no risk for {screens} " in said, "put 1 cancer in a risk group" in said) == (is_said, is_said)


@pytest.mark.parametrize(("with_symptoms", "is_warned"), [(0, True), (2, False)])
def test_a_sample_taken_for_symptoms_finds_nothing_and_missing_none_is_doubted(with_symptoms, is_warned):
    woman, ones = np.arange(12), np.ones(12)
    given = GivenRisks(woman, ones, ones / 10, np.full(12, Category.SEVERE), ones + 0.02, ones * np.inf)
    is_found = found_by_screening(given, woman >= 0, woman < with_symptoms, 2)
    assert (~is_found).sum() == with_symptoms
    assert lacks_interval_cancers(is_found) == is_warned
    assert not len(found_by_screening(given, woman >= 0, woman < with_symptoms, 1.9))  # their year is not over

"""Risk, category, action and due date, and the guards against false reassurance."""

import json
import math

import numpy as np
import pytest
from support.files import HEADER, history

import resources
from engine.core.columns import repeated
from engine.domain.disease import usual_disease
from engine.triage.rules import RuleChoices, known_protocols

URGENT = {"Elevated", "Severe"}


@pytest.mark.parametrize(
    ("values", "allowed"),
    [
        ("12 13 12 13 12", {"Normal"}),
        ("60 62 58 61 60", {"Normal"}),
        ("12 13 60 13 12", {"Normal"}),
        ("8 9 8 9 18", {"Intermediate", "Elevated"}),
        ("12 13 12 13 60", {"Elevated"}),
        ("12 13 400 420 410", URGENT),
        ("1000", URGENT),
        ("12 13 12 25 90", {"Severe"}),
        ("12 13 12 30 r13", {"Normal"}),
        ("12 13 12 30 r30", {"Intermediate", "Elevated"}),
        ("12 13 12 60 r30", {"Intermediate", "Elevated"}),
        ("12 13 12 30 r60", URGENT),
    ],
)
def test_known_histories_get_their_categories(score, values, allowed):
    assert score(history(values)).rows[-1]["category"] in allowed


def test_risk_odds_are_the_bayes_factor_times_the_odds_of_her_incidence(score):
    row = score("patient_id,age,CA125\nA,62.5,25\n").rows[0]
    odds = math.exp(float(row["score"])) * 43.2 / (100_000 - 43.2)
    assert float(row["risk"]) == pytest.approx(odds / (1 + odds))


@pytest.mark.parametrize("group", ["population", "BRCA1", "BRCA2"])
def test_incidence_makes_no_jump_and_is_never_below_the_populations(group):
    ages, incidence = np.arange(30, 90.9, 0.01), RuleChoices().rules_for(usual_disease()).incidence
    chance = incidence.annual(ages, repeated(group, len(ages)))
    assert np.abs(np.diff(chance)).max() < 2e-5
    assert (chance >= incidence.annual(ages, repeated("population", len(ages)))).all()


@pytest.mark.parametrize(("group", "published"), [("BRCA1", 0.436), ("BRCA2", 0.166)])
def test_smoothing_keeps_the_carriers_risk_to_eighty(group, published):
    chance = RuleChoices().rules_for(usual_disease()).incidence.annual(np.arange(30.5, 80), repeated(group, 50))
    assert 1 - np.prod(1 - chance) == pytest.approx(published, abs=0.005)


@pytest.mark.parametrize(("protocol", "cuts"), [("ukctocs", (3500, 500, 5)), ("nross", (2000, 500))])
def test_categories_start_at_the_protocols_cut_offs(score, protocol_file, protocol, cuts):
    table = "patient_id,age,CA125\n" + "".join(
        f"{n},60,12\n{n},61,12\n{n},62,{12 * 1.05**n:.1f}\n{n},63,{12 * 1.11**n:.1f}\n" for n in range(24)
    )
    by_risk_alone = protocol_file(protocol, critical={"repeat_rise_percent": 1000})
    rows = score(table, "--protocol", by_risk_alone).rows
    names = ["Normal", "Intermediate", "Elevated", "Severe"]
    assert [row["category"] for row in rows] == [
        names[sum(float(row["risk"]) >= 1 / cut for cut in cuts)] for row in rows
    ]
    assert len({row["category"] for row in rows}) == len(cuts) + 1


def test_a_group_on_one_row_is_the_womans_and_picks_her_protocol(score):
    table = "patient_id,age,CA125,risk_group\nA,50,12,\nA,51,13,\nA,52,12,brca1\nB,50,12,\nB,51,13,\nB,52,12,\n"
    outcome = score(table, "--protocol", "nross")
    carrier, other = outcome.of("A"), outcome.of("B")
    assert all(float(a["risk"]) > 20 * float(b["risk"]) for a, b in zip(carrier, other, strict=True))
    assert float(carrier[-1]["risk"]) > 1 / 2000
    assert (carrier[-1]["category"], carrier[-1]["action"]) == ("Normal", "Routine screening in 4 months")


def test_due_dates_are_calendar_months_or_weeks_on(score):
    table = HEADER + "A,1960-01-01,2020-02-29,12,\nB,1960-01-01,2020-01-31,70,\nC,1960-01-01,2019-11-30,26,\n"
    assert [(row["category"], row["next_due"]) for row in score(table).rows] == [
        ("Normal", "2021-02-28"),
        ("Elevated", "2020-03-13"),
        ("Intermediate", "2020-02-29"),
    ]


def test_with_ages_the_action_gives_the_interval(score):
    row = score(history("12")).rows[0]
    assert (row["sample_date"], row["next_due"]) == ("", "")
    assert "12 months" in row["action"]


@pytest.mark.parametrize(
    ("results", "category"),
    [
        ("99,50", "Normal"),
        ("100,50", "Intermediate"),
        ("199.9,399", "Intermediate"),
        ("200,50", "Severe"),
        (">5000,50", "Severe"),
        ("12,>1500", "Elevated"),
        (">35,50", "Elevated"),
    ],
)
def test_high_results_set_a_floor_whatever_the_model_says(score, blind_model, results, category):
    outcome = score(f"patient_id,age,CA125,HE4\nA,45,{results}\n", "--model", blind_model)
    assert outcome.rows[0]["category"] == category


def test_a_third_intermediate_running_is_managed_as_elevated(score, blind_model):
    rows = score(history("150 r150 r150 r12 r150", start=42), "--model", blind_model).rows
    assert [row["category"] for row in rows] == ["Intermediate"] * 3 + ["Normal", "Intermediate"]
    assert ["scan" in row["action"] for row in rows] == [False, False, True, False, False]


@pytest.mark.parametrize("age", [18, 29.9, 91, 104])
def test_outside_the_age_range_there_is_no_risk_but_the_guards_hold(score, age):
    low, high = score(f"patient_id,age,CA125\nA,{age},12\nB,{age},250\n").rows
    assert (low["risk"], low["category"], high["risk"], high["category"]) == ("", "", "", "Severe")
    assert "ages 30 to 90" in low["notes"]


def test_a_held_row_with_a_high_result_is_still_flagged(score):
    outcome = score(HEADER + "A,1960-01-01,2020-01-01,12,50\nA,1960-01-01,31/02/2021,900,50\n")
    assert [(row["score"], row["category"]) for row in outcome.rows] == [("", ""), ("", "Severe")]


def test_a_missing_he4_never_blocks_ca125(score):
    with_gaps = score("patient_id,age,CA125,HE4\nA,60,12,\nA,61,13,haemolysed\nA,62,30,n/a\n")
    assert with_gaps.status == 0
    assert with_gaps.column("risk") == score(history("12 13 30")).column("risk")


def test_a_visit_without_ca125_is_never_normal_and_never_puts_off_her_due_date(score):
    first, second = score(HEADER + "A,1960-01-01,2020-01-01,12,55\nA,1960-01-01,2020-09-01,,54\n").rows
    assert (first["category"], second["category"]) == ("Normal", "")
    assert (first["next_due"], second["next_due"]) == ("2021-01-01", "2020-09-01")
    assert "CA125" in second["action"]


def test_a_visit_without_ca125_never_lowers_her_category(score):
    table = HEADER + "".join(
        f"A,1955-01-01,{year}-01-01,{value},55\n" for year, value in enumerate([12, 13, 12, 25, 90, "", ""], 2015)
    )
    severe, *later = score(table).rows[4:]
    assert severe["category"] == "Severe"
    assert {(row["category"], row["action"], row["next_due"]) for row in later} == {
        ("Severe", severe["action"], "2019-01-01")
    }


def test_a_visit_without_ca125_can_raise_her_category(score):
    rows = score("patient_id,age,CA125,HE4\nA,60,12,55\nA,61,12,56\nA,62,,140\nA,63,,400\n").rows
    assert rows[-1]["category"] in URGENT


def test_limits_are_kept_as_written_and_scored_at_the_limit(score):
    limits, numbers = score(history("<2 12 >5000")), score(history("2 12 5000"))
    assert limits.column("CA125") == ["<2", "12", ">5000"]
    assert limits.column("risk") == numbers.column("risk")


def test_a_limit_within_the_healthy_range_is_left_out_with_a_note(score):
    first, vague, last = score(history("12 <35 20")).rows
    assert (vague["CA125"], vague["risk"], vague["category"]) == ("<35", "", "")
    assert "left out" in vague["notes"]
    assert last["risk"] == score("patient_id,age,CA125\nA,60,12\nA,62,20\n").rows[-1]["risk"] != first["risk"]


def test_before_the_menopause_the_same_rise_counts_for_less(score):
    def last(start, status):
        table = history("15 16 15 23", "patient_id,age,CA125,menopause", start=start, tail=f",{status}")
        return float(score(table).rows[-1]["score"])

    assert last(44, "pre") < last(44, "post") - 1
    assert last(47, "pre") < last(47, "") < last(47, "post")
    assert (last(33, ""), last(62, "")) == pytest.approx((last(33, "pre"), last(62, "post")), abs=0.01)


def test_a_model_of_another_disease_gives_a_score_and_no_risk(score, text_file):
    parameters = json.loads((resources.ROOT / "selftest" / "published-parameters.json").read_text())
    parameters |= {"markers": {"Y1": parameters["markers"]["CA125"]}, "transform": "none"}
    outcome = score("patient_id,age,Y1\nA,0,-1.5\nA,1,2.9\n", "--model", text_file(json.dumps(parameters), "y.json"))
    assert outcome.status == 0
    assert all(row["score"] and not row["risk"] and not row["category"] for row in outcome.rows)


def test_a_protocol_can_be_a_file_and_a_senseless_one_is_refused(score, text_file):
    protocol = known_protocols()["nross"].model_dump(mode="json", exclude_unset=True)
    protocol["intermediate"]["one_in"] = 900_000
    assert score(history("12"), "--protocol", text_file(json.dumps(protocol), "p.json")).column("category") == [
        "Intermediate"
    ]
    protocol["intermediate"]["one_in"] = 10
    refused = score(history("12"), "--protocol", text_file(json.dumps(protocol), "p.json"))
    assert refused.status == 2
    assert "higher risk" in refused.err


def test_a_leap_within_days_is_never_normal(score):
    rows = score(history("12 13 12") + "A,62.02,95\nA,62.03,95\n").rows
    assert "Normal" not in [row["category"] for row in rows[3:]]


def test_a_multiple_of_a_carriers_prior_follows_a_recalibration(score, text_file, protocol_file):
    card = {"method": "peb", "markers": {"CA125": {"mu": 2.65, "sigma2": 0.02, "tau2": 0.1}}}
    card["calibration"] = {"scores": [-9, 9], "log_factors": [-9, 9]}
    rows = "patient_id,age,CA125,risk_group\n" + "".join(f"W{n},45,{n},RAD51C\n" for n in range(8, 30))
    lax = protocol_file(intermediate={"one_in": 8, "action": "Repeat"}, elevated={"one_in": 6, "action": "Scan"})
    tripled = {"recalibration": {"intercept": float(np.log(3)), "level": 3}}
    before, after = (
        score(rows, "--model", text_file(json.dumps(card | more), "m.json"), "--protocol", lax).column("category")
        for more in ({}, tripled)
    )
    assert (after, len(set(before))) == (before, 3)

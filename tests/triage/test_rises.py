"""The critical rules for a rise: a climb under any model, and a leap where there is no risk."""

import io

import numpy as np
import pandas as pd
import pytest
from support import properties
from support.files import TESTS, history
from support.service import day, play, table, text_of, yearly

import ovscreen as api
from engine.core.progress import silent
from engine.domain.climbs import climbs
from engine.domain.critical_rules import CriticalRules, LeadRules, SupportingRules
from engine.domain.disease import usual_disease
from engine.domain.protocol import Category
from engine.pathway.calls import Need
from engine.service.amendments import corrections
from engine.service.follow_up.recording import retract_event
from engine.service.scoring.lab_rules import save_protocol
from engine.service.upkeep.checking import check_lab
from engine.triage.rules import known_protocols

ASSESS = "Clinical assessment now"
RANK = {level.word: level for level in Category}
CLIMB = "01-01 20, 02-01 25, 03-01 30, 04-01 40"


def lead(**figures):
    return {"lead": {"marker": "CA125", **figures}}


def women(seed, count):
    random = np.random.default_rng(seed)
    return [make(random) for make in (properties.climbing_woman, properties.wild_woman) for _ in range(count)]


def categories(outcome):
    assert outcome.status == 0, outcome.err
    return outcome.column("category")


def test_climbs_are_found_as_the_definition_has_them_whatever_visits_lack_a_result():
    everyone, random, expected = women(1, 300), np.random.default_rng(2), []
    cohort = properties.cohort_of(everyone)
    values = np.where(random.random(len(cohort)) < 0.1, np.nan, cohort.results["CA125"])
    for start, stop in zip(cohort.starts, cohort.starts[1:], strict=False):
        visits = start + np.flatnonzero(np.isfinite(values[start:stop]))
        hers = list(properties.steps_of(cohort.age[visits], values[visits]))
        for visit, first, baseline in hers:
            count = sum(each[1] == first and each[0] <= visit for each in hers)
            expected.append((visits[visit], visits[first], count, baseline))
    found = climbs(cohort.starts, cohort.age, values)
    steps = np.flatnonzero(found.is_step)
    assert len(steps) > 1000
    np.testing.assert_allclose(
        np.column_stack([steps, found.first_step[steps], found.steps[steps], found.baseline[steps]]), expected
    )


@pytest.mark.parametrize(
    ("model", "years_younger"),
    [("starter", 0), ("starter", 25), ("1/changepoint.ovmodel", 0), ("2/lstm.ovmodel", 0)],
)
def test_at_a_step_her_category_never_falls_and_a_long_climb_is_severe(score, model, years_younger):
    everyone = [woman for woman in women(3, 150) if woman.ages[0] - years_younger > 18]
    rows = "".join(
        f"W{number:03d},{age - years_younger},{value},{woman.group}\n"
        for number, woman in enumerate(everyone)
        for age, value in zip(woman.ages, woman.results["CA125"], strict=True)
    )
    model = model if model == "starter" else TESTS / "formats" / model
    scored, long_climbs = score("patient_id,age,CA125,risk_group\n" + rows, "--model", model), 0
    ranks = np.split([RANK[word] for word in categories(scored)], np.cumsum([len(each.ages) for each in everyone]))
    for woman, hers in zip(everyone, ranks, strict=False):
        values, so_far = woman.results["CA125"], {}
        for visit, first, baseline in properties.steps_of(woman.ages, values):
            earlier = so_far.setdefault(first, [])
            assert max(hers[visit], Category.NORMAL) >= max(earlier, default=0), (woman, visit)
            earlier.append(hers[visit])
            if len(earlier) >= 3 and values[visit] > 35 and values[visit] >= 2 * baseline:
                assert hers[visit] == Category.SEVERE, (woman, visit)
                long_climbs += 1
    assert long_climbs > 100


@pytest.mark.parametrize(
    ("values", "category"),
    [
        ("20 25 30 40", "Severe"),
        ("20 25 30 39", "Intermediate"),  # under twice her baseline
        ("12 20 25 35", "Normal"),
        ("12 20 25 35.1", "Severe"),
        ("12 20 25 >100", "Severe"),
        ("12 30 60", "Normal"),  # only two steps
        ("12 20 r21 25 r22 40", "Severe"),
        ("12 25 30 r23 45", "Intermediate"),  # it fell, and starts again
        ("12 20 25 26 27 40", "Intermediate"),  # over two years with no step
        ("20 25 30 40 44", "Intermediate"),  # no step
        ("12 40 150 r>100 r185", "Severe"),  # that limit shows no fall
        ("1 <2 30 40", "Intermediate"),  # and this one no rise
    ],
)
def test_a_third_step_above_35_and_twice_her_baseline_is_severe(score, blind_model, values, category):
    assert categories(score(history(values, start=50), "--model", blind_model))[-1] == category


@pytest.mark.parametrize(
    ("results", "category"),
    [
        ("20A 25B 31B 42B", "Intermediate"),  # the first step may be the platform's
        ("20A 25B 31B 42B 52B", "Severe"),
        ("15A 20A 25A 40B", "Severe"),  # a climb goes on across a change
        ("20A 30A 40A 32B 39B", "Severe"),  # to a platform that reads low, too
        ("20A 25B 25A 39B 40A", "Severe"),  # going back and forth hides nothing
    ],
)
def test_a_change_of_platform_neither_makes_a_climb_nor_hides_one(score, blind_model, results, category):
    rows = "".join(f"A,{50 + n / 2},{each[:-1]},{each[-1]}\n" for n, each in enumerate(results.split()))
    assert categories(score("patient_id,age,CA125,platform\n" + rows, "--model", blind_model))[-1] == category


def test_every_bundled_protocol_has_the_defaults_and_a_file_may_have_its_own(score, blind_model, protocol_file):
    assert all(protocol.critical == CriticalRules() for protocol in known_protocols().values())

    def last(values, critical):
        flags = ("--model", blind_model, "--protocol", protocol_file(critical=critical))
        return categories(score(history(values, start=45), *flags))[-1]

    assert [last("20 25 30 40", each) for each in (None, {"ca125": 300}, lead(climb_steps=4))] == [
        "Severe",
        "Severe",
        "Intermediate",
    ]
    later = lead(climb_level=70, climb_keeps_times_baseline=5)
    assert [last("12 r26 r34", each) for each in ({}, later)] == ["Intermediate", "Normal"]


@pytest.mark.parametrize("age", [27, 92])
@pytest.mark.parametrize(
    ("values", "category"),
    [
        ("12 180", "Severe"),
        ("12 >100", "Severe"),
        ("12 13 60", "Elevated"),
        ("12 36", "Elevated"),
        ("12 13", ""),
        ("60 62", ""),
        ("5 30", ""),
    ],
)
def test_the_rules_alone_catch_a_leap_at_an_age_that_has_no_risk(score, age, values, category):
    latest = score(history(values, "patient_id,age,CA125,risk_group", start=age, tail=",BRCA1")).rows[-1]
    assert (latest["risk"], latest["category"], latest["action"] == ASSESS) == ("", category, category == "Severe")


@pytest.mark.parametrize(("repeat", "category", "need"), [(13, "", Need.RESULT), (50, "Elevated", Need.SCAN)])
def test_a_normal_scan_answers_a_leap_with_no_risk_once_she_has_come_down(service, repeat, category, need):
    for date, value in (("2022-03-01", 12), ("2023-03-01", 60), ("2023-04-10", repeat)):
        service.paste(table(f"A,1996-01-01,{date},{value}\n"))
    service.record("A", "scan-normal", "2023-04-10")
    assert (service.export().rows[-1]["category"], service.needs("A")[0]) == (category, need)


@pytest.mark.parametrize("age", [27, 29.5, 30, 37])
@pytest.mark.parametrize("values", ["12 180", "<10 180", "<10 <10 r120"])
def test_a_young_carriers_leap_is_severe_with_a_risk_or_without_and_from_below_a_limit(score, age, values):
    assert (
        categories(score(history(values, "patient_id,age,CA125,risk_group", start=age, tail=",BRCA1")))[-1] == "Severe"
    )


@pytest.mark.parametrize(("age", "values"), [(35, "12 r12 r99"), (41, "12 r12 r180"), (70, "12 12 180")])
def test_a_leap_is_at_least_elevated_however_low_her_risk(score, blind_model, age, values):
    assert categories(score(history(values, start=age), "--model", blind_model))[-1] == "Elevated"


@pytest.mark.parametrize(
    "values", ["12 12 30 45 36 70 55 95 75", "12 12 40 60 85 67 90 71", "12 13 12 25 40 60 85 67 90 110 87 95 99"]
)
def test_dips_do_not_make_a_long_climb_normal_until_she_has_come_down(score, values):
    assert "Normal" not in categories(score(history(values)))[3:]
    assert categories(score(history(f"{values} 14")))[-1] == "Normal"


def test_a_severe_leap_is_not_overdue_since_a_scan_that_was_answered(service):
    service.paste(table(*(f"A,2000-01-01,{each}\n" for each in ("2022-01-01,12", "2022-04-01,12", "2022-08-22,60"))))
    service.record("A", "review", "2022-09-01")
    service.paste(table("A,2000-01-01,2022-12-20,150\n"))
    assert service.needs("A") == (Need.ASSESSMENT, "2022-12-20")


@pytest.mark.parametrize(
    ("values", "category"),
    [
        ("150 12 180", "Severe"),
        ("90 12 99", "Elevated"),
        ("40 95 190", "Elevated"),
        ("20 55 99", "Elevated"),
        ("20 45 50", "Intermediate"),
    ],
)
def test_a_high_median_hides_no_leap_where_there_is_no_risk(score, values, category):
    assert categories(score(history(values, start=24)))[-1] == category


def test_a_model_does_not_date_a_rise_from_after_its_first_step(service):
    service.paste(table(yearly("A", "12 14 16 18 21 24 28 32 37 43 49 57 66 76 88", 2008)))
    said = " ".join(service.patient("A").page.explanation)
    assert ("has been rising for" in said, "most likely began" in said) == (True, False)


def test_a_young_womans_flag_stays_while_she_goes_on_rising_from_a_high_start(score):
    assert "Normal" not in categories(score(history("40 48 58 70 79", start=31)))[2:]


def test_a_severe_climb_in_a_file_of_years_is_called_if_she_has_stayed_elevated(service):
    service.paste(table(yearly("A", "12 12 25 32 40 45", 2017), yearly("B", "12 12 25 32 40 12", 2017)))
    assert (service.needs("A")[0], service.needs("B")[0]) == (Need.ASSESSMENT, Need.ROUTINE)


def test_her_rise_is_dated_neither_from_a_dip_nor_from_a_spike_that_passed(service):
    said = {
        "12 13 25 40 60 46 62": "4 years, since 1 Mar 2016: 4 new highs up",
        "12 13 25 40 60 85 115 80 100": "6 years, since 1 Mar 2016: 5 new highs up",
        "10 10 60 12 12 16 20 36": "4 years, since 1 Mar 2017: 4 steps up",
        "10 10 60 12 20 75": "2 years, since 1 Mar 2017: 3 steps up",
        "12 12 12 12 190 100 60 75 95": "2 years, since 1 Mar 2020: 3 steps up",
    }
    service.paste(table(*(yearly(f"A{number}", values, 2014) for number, values in enumerate(said))))
    for number, words in enumerate(said.values()):
        assert f"rising for {words}" in " ".join(service.patient(f"A{number}").page.explanation)


@pytest.mark.parametrize("percent", [4, 8, 12, 16])
def test_a_rise_too_slow_to_be_a_climb_is_not_normal_once_it_has_doubled(score, percent):
    values = 20 * (1 + percent / 100) ** np.arange(24)
    found = np.array(categories(score(history(" ".join(f"{each:.1f}" for each in values), start=55))))
    assert "Normal" not in found[values > 40.1]


@pytest.mark.parametrize(
    ("values", "start", "years", "category"),
    [
        ("40 48 58 70", 31, 2.2, "Intermediate"),  # too far apart to be steps
        ("20 42", 40, 6, "Intermediate"),
        ("<35 <35 99", 25, 1, "Intermediate"),
        ("<10 30 33 36", 50, 3, "Intermediate"),
        ("12 12 40 31 65 51 90 70 130", 50, 1, "Elevated"),
        ("34 36 33 37 35 38", 50, 1, "Normal"),
        ("68 72 78 84", 45, 1, "Intermediate"),  # high from the start
        ("68 72 78 84 83", 45, 1, "Intermediate"),  # a dip is no fall
        ("68 72 78 84 79 80", 45, 1, "Intermediate"),
        ("68 72 78 84 67 80", 45, 1, "Normal"),
        ("68 72 78 84 83 84 82 83", 45, 1, "Normal"),  # level
        ("80 82 80 81 80 99", 45, 1, "Intermediate"),
        ("60 65 63 70 68 76", 45, 1, "Intermediate"),
        ("68 72 66 74 70 73", 45, 1, "Normal"),
    ],
)
def test_a_rise_that_is_no_climb_is_flagged_under_any_model(score, blind_model, values, start, years, category):
    rows = "".join(f"A,{start + years * place},{value}\n" for place, value in enumerate(values.split()))
    assert categories(score("patient_id,age,CA125\n" + rows, "--model", blind_model))[-1] == category


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("60 70 82 96 112 130 152 180 210 200", "NNNNNNIEEI"),
        ("150 160 145 165 155", "NNNNN"),
        ("30 45 60 95", "NNNN"),
        ("200 300", "NI"),
        ("59 160", "NI"),  # she is under 40
        ("43 138 136 138 160", "NEIII"),
        ("43 138 136 137 135 136", "NEIIIN"),
        ("43 138 55 70", "NENN"),
        ("43 100 102", "NNN"),
    ],
)
def test_a_long_rise_in_he4_is_not_forgotten(score, blind_model, values, expected):
    rows = "".join(f"A,{38 + year},15,{value}\n" for year, value in enumerate(values.split()))
    found = categories(score("patient_id,age,CA125,HE4\n" + rows, "--model", blind_model))
    assert "".join(category[0] for category in found) == expected


@pytest.mark.parametrize("model", ["starter", "starter-lstm"])
@pytest.mark.parametrize(
    "values",
    ["15 r111 r63 r56 r62 65 r87", "12 12 90 r70 r72 r74 r76", "12 70 72 69 71 70 82", "12 90 r72 74 75 76 77 78"],
)
def test_a_flag_stays_while_ca125_is_far_up_and_moves_at_all(score, model, values):
    assert categories(score(history(values, start=35), "--model", model))[-1] != "Normal"


@pytest.mark.parametrize(
    ("values", "header", "tail", "expected"),
    [
        ("390 380 395 390 385", "patient_id,age,HE4,CA125", ",14", "IIIIN"),
        ("300 340 350", "patient_id,age,HE4,CA125", ",14", "III"),
        ("390 380 60", "patient_id,age,HE4,CA125", ",14", "IIN"),
        ("70 75 72", "patient_id,age,CA125", "", "III"),
    ],
)
def test_a_marker_that_was_always_very_high_keeps_its_flag_until_a_scan(score, values, header, tail, expected):
    rows = score(history(values, header, start=36, tail=tail)).rows
    assert "".join(row["category"][0] for row in rows) == expected
    assert ("Intermediates running" in rows[2]["notes"]) == expected.startswith("III")


def test_a_review_rests_the_flag_of_a_marker_that_was_always_very_high(service):
    service.paste(table("A,1984-01-01,2020-01-01,70\n", "A,1984-01-01,2021-01-01,75\n"))
    service.paste(table("A,1984-01-01,2022-01-01,72\n"))
    assert service.export().rows[-1]["category"] == "Intermediate"
    service.record("A", "review", "2022-02-01", note="Endometriosis")
    service.paste(table("A,1984-01-01,2023-01-01,71\n"))
    assert service.export().rows[-1]["category"] == "Normal"


@pytest.mark.parametrize("he4", [300, 130])
def test_ca125_alone_does_not_end_a_flag_that_came_with_a_high_he4(score, blind_model, he4):
    rows = f"patient_id,age,CA125,HE4\nA,40,12,40\nA,41,12,{he4}\nA,41.2,12,\nA,41.5,12,55\nA,42,12,\n"
    assert categories(score(rows, "--model", blind_model)) == ["Normal", "Elevated", "Intermediate", "Normal", "Normal"]


@pytest.mark.parametrize("model", ["starter", "starter-lstm"])
@pytest.mark.parametrize(
    "values", ["100 100 280", "70 72 205", "300", "65 80 91 110 157", "60 62 175", "109 109 128 192", "50 52 145"]
)
def test_a_high_he4_alone_is_flagged_by_both_starters(score, model, values):
    rows = history(values, "patient_id,age,HE4,CA125", tail=",13")
    assert categories(score(rows, "--model", model))[-1] != "Normal"


@pytest.mark.parametrize(
    ("model", "age", "values"),
    [
        ("starter", 36, "60 85 120 165"),
        ("starter", 26, "94 234"),
        ("starter-lstm", 45, "55 58 150"),
        ("starter", 40, "100 105 102 250"),
        ("starter", 40, "130 130 130 130 260"),
    ],
)
def test_a_rise_to_a_high_he4_is_flagged_where_cancer_is_rare(score, model, age, values):
    rows = history(values, "patient_id,age,HE4,CA125", start=age, tail=",14")
    assert categories(score(rows, "--model", model))[-1] == "Intermediate"


@pytest.mark.parametrize(
    "values", ["12 12 12 26 28 30 32 34 35", "8 8 8 20 22 24 23 26 28 30 32 34", "<10 <10 30 31 32 33"]
)
def test_a_flagged_woman_is_not_normal_at_a_new_high_however_low(score, values):
    assert categories(score(history(values, start=62)))[-1] != "Normal"


def test_a_review_does_not_answer_for_a_gradual_rise_after_it(blind_lab):
    blind_lab.paste(table(yearly("A", "12 13 70", 2015)))
    blind_lab.record("A", "review", "2017-06-01", note="Seen")
    blind_lab.paste(table(yearly("A", "72 69 80 90 99 98", 2018)))
    assert [row["category"][0] for row in blind_lab.export().of("A")[3:]] == list("NNNIII")
    blind_lab.record("A", "review", "2023-06-01", note="Seen")
    blind_lab.paste(table(yearly("A", "97", 2024)))
    assert blind_lab.export().rows[-1]["category"] == "Normal"


@pytest.mark.parametrize(("values", "expected"), [("100 40 60 90", "NNII"), ("45 60 70 20", "NNIN")])
def test_a_flag_that_a_review_rested_returns_when_she_rises_by_half(blind_lab, values, expected):
    blind_lab.paste(table(yearly("A", "12 13 400", 2015)))
    blind_lab.record("A", "review", "2017-06-01", note="Seen")
    blind_lab.paste(table(yearly("A", values, 2018)))
    assert "".join(row["category"][0] for row in blind_lab.export().of("A")[3:]) == expected


def test_a_review_does_not_answer_for_a_new_rise_above_100(blind_lab):
    blind_lab.paste(table(yearly("A", "250", 2015)))
    blind_lab.record("A", "review", "2015-06-01", note="Seen")
    blind_lab.paste(table(yearly("A", "120 122 150 178", 2016)))
    assert [row["category"][0] for row in blind_lab.export().of("A")[1:]] == list("NNII")


@pytest.mark.parametrize(
    ("values", "header", "tail"),
    [
        ("50 60 72 86 70 78 85", "patient_id,age,CA125", ""),
        ("45 45 68 101 122 134 160", "patient_id,age,HE4,CA125", ",14"),
    ],
)
def test_a_long_rise_is_not_normal_after_a_small_dip_or_at_its_first_high_he4(score, blind_model, values, header, tail):
    assert categories(score(history(values, header, tail=tail), "--model", blind_model))[-1] != "Normal"


def test_a_limit_that_is_repeated_is_not_said_to_have_risen(score):
    assert categories(score(history("12 >60 >60"))) == ["Normal", "Elevated", "Elevated"]


def test_a_risk_that_a_climb_keeps_up_is_put_down_to_that_climb(service):
    service.paste(table(yearly("A", "12 13 40 44 48 52 57")))
    said = " ".join(service.patient("A").page.explanation)
    assert "drives this risk" in said
    assert "no higher than is usual" not in said


@pytest.mark.parametrize(
    ("date", "value", "category"),
    [("2026-08-04", 95, "Elevated"), ("2026-10-25", 55, "Elevated"), ("2026-09-01", 40, "Intermediate")],
)
def test_a_quick_leap_is_never_normal_though_a_model_takes_it_for_an_episode(score, blind_model, date, value, category):
    rows = table("A,1985-10-01,2026-05-01,10\n", f"A,1985-10-01,{date},{value}\n")
    assert categories(score(rows, "--model", blind_model))[-1] == category
    assert categories(score(rows))[-1] != "Normal"


@pytest.mark.parametrize(("age", "values"), [(28, "190"), (27, "70 195"), (91, "190"), (41, "45 46 45 r199")])
def test_a_high_result_is_scanned_where_no_risk_would_ask_for_that(score, blind_model, age, values):
    assert categories(score(history(values, start=age), "--model", blind_model))[-1] == "Elevated"


@pytest.mark.parametrize(
    ("values", "category"),
    [
        ("190 174 197 182 32 64", "Intermediate"),
        ("190 174 197 182 20 45 95", "Elevated"),
        ("70 64 32 64", "Intermediate"),
        ("12 13 400 100 30 55 85", "Intermediate"),  # 55 is already above her median
        ("12 13 400 100 33 70", "Intermediate"),
        ("12 13 400 100 33 45", "Normal"),
    ],
)
def test_old_highs_that_came_down_hide_no_new_rise(score, blind_model, values, category):
    assert categories(score(history(values, start=45), "--model", blind_model))[-1] == category


def test_a_flag_stays_while_he4_is_twice_her_lowest_though_never_twice_her_median(score):
    results = "15,45 16,60 14,85 17,115 16,138 15,60"
    found = categories(score(history(results, "patient_id,age,CA125,HE4", start=33)))
    assert found[3:] == ["Intermediate", "Intermediate", "Normal"]


def test_a_flag_at_an_age_with_no_risk_does_not_put_off_her_review(score):
    latest = score(history("20 45 50", start=24)).rows[-1]
    assert (latest["category"], latest["action"]) == ("Intermediate", "Review her results clinically")


def test_where_a_risk_has_weighed_a_slow_leap_it_decides(score, blind_model):
    assert categories(score(history("12 13 60", start=50), "--model", blind_model))[-1] == "Normal"


def test_the_rules_hold_under_a_model_that_gives_only_a_score(score, text_file, fit, ovscreen, tmp_path):
    ovscreen("simulate", "--preset", "screening", "--women", 150, "--enrich", 0, "--out", tmp_path / "healthy.csv")
    model = fit(tmp_path / "healthy.csv", "--method", "peb", "--markers", "CA125").path
    outcome = score(history("12 13 180 12"), "--model", model)
    assert (categories(outcome), set(outcome.column("risk"))) == (["", "", "Severe", ""], {""})
    assert outcome.column("action") == ["", "", ASSESS, ""]


def test_a_held_row_is_judged_as_hers_and_bears_on_no_other(blind_lab):
    blind_lab.paste(table(yearly("A", "20 25 30")))
    blind_lab.paste(table("A,1955-02-02,2023-03-01,40\n"))
    blind_lab.sample("A", "2023-06-01", 41)
    outcome = blind_lab.export()
    assert "Held back" in outcome.rows[3]["notes"]
    assert ["climbed" in notes for notes in outcome.column("notes")] == [False, False, False, True, True]


@pytest.mark.parametrize(
    ("steps", "category"),
    [
        (f"{CLIMB}, 04-05 review, 06-01 59", "Normal"),
        (f"{CLIMB}, 04-05 review, 06-01 60", "Severe"),
        (f"{CLIMB}, 04-05 review, 06-01 48, 08-01 60", "Severe"),
        (f"{CLIMB}, 04-05 review, 06-01 34, 10-01 51", "Severe"),
        (f"{CLIMB}, 04-05 scan-normal, 06-01 48", "Severe"),
        (f"{CLIMB}, 04-05 review, 05-01 20, 06-01 30, 07-01 37, 10-01 56", "Severe"),
        ("01-01 20, 02-01 25, 03-01 30, 03-05 review, 05-01 40", "Severe"),  # the rule is newly met
    ],
)
def test_after_an_assessment_the_rules_for_a_climb_rest(blind_lab, steps, category):
    play(blind_lab, steps)
    assert blind_lab.export().rows[-1]["category"] == category
    assert (blind_lab.needs("A")[0] == Need.ASSESSMENT) == (category == "Severe")


def test_they_return_when_the_review_is_retracted(blind_lab):
    play(blind_lab, f"{CLIMB}, 04-05 review, 06-01 50")
    blind_lab.amend(retract_event, "A", blind_lab.patient("A").events[0].key)
    assert blind_lab.export().rows[-1]["category"] == "Severe"
    assert "whole" in check_lab(blind_lab.lab, silent)


def test_a_late_or_corrected_result_makes_and_unmakes_a_climb(blind_lab):
    play(blind_lab, "01-01 20, 03-01 30, 05-01 40")
    assert blind_lab.needs("A")[0] == Need.ROUTINE
    play(blind_lab, "02-01 25")
    assert (blind_lab.export().rows[-1]["category"], blind_lab.needs("A")[0]) == ("Severe", Need.ASSESSMENT)
    blind_lab.amend(corrections.correct_result, "A", day("2023-02-01"), "CA125", "21")
    assert blind_lab.export().rows[-1]["category"] == "Normal"


def test_a_lab_that_takes_results_one_by_one_agrees_with_score_and_the_api(service, score):
    rows = yearly("A", "18 18 50 61 60 75 76", 2016).splitlines(keepends=True)
    for row in rows:
        service.paste(table(row))
    frame = api.score(pd.read_csv(io.StringIO(table(*rows))))
    assert service.export().rows == score(table(*rows)).rows
    assert list(frame["category"]) == service.export().column("category")


def test_her_page_and_report_say_how_long_she_has_been_rising(blind_lab):
    climbs = yearly("A", "20 20 25 30 40", 2019), yearly("B", "10 12 15"), yearly("C", "12 20 30 31")
    stopped = {"D": "12 13 30 40 55 50 46", "E": "12 13 30 40 55 55 55", "F": "12 13 30 40 55 48 55"}
    blind_lab.paste(table(*climbs, *(yearly(woman, values, 2017) for woman, values in stopped.items())))
    said = "CA125 has been rising for 2 years, since 1 Mar 2021: 3 steps up from her earlier median of 20 U/mL."
    assert said in blind_lab.patient("A").page.explanation
    assert said in (report := text_of(blind_lab.report("A"))) and "no clear rise" not in report
    assert "rising" not in " ".join(blind_lab.patient("B").page.explanation)
    assert "and no further step since 1 Mar 2022." in " ".join(blind_lab.patient("C").page.explanation)
    for woman in stopped:
        page = " ".join(blind_lab.patient(woman).page.explanation)
        assert "CA125 rose for 2 years, from 1 Mar 2019 to 1 Mar 2021: 3 steps" in page and "been rising" not in page


@pytest.mark.parametrize(
    ("values", "critical", "limit"),
    [("12 20 25", {}, 36), ("12 30 40", {}, 41), ("20 25 30", lead(climb_level=50), 51), ("30 30 30", {}, 100)],
)
def test_the_next_limit_allows_for_a_climb(blind_lab, values, critical, limit):
    save_protocol(blind_lab.lab, blind_lab.lab.overview().protocols["lax"].model_dump() | {"critical": critical})
    blind_lab.paste(table(yearly("A", values), yearly("B", values)))
    assert f"CA125 of {limit} U/mL or more" in blind_lab.patient("A").page.outlook
    blind_lab.paste(table(yearly("A", f"{limit}", 2023), yearly("B", f"{limit - 1}", 2023)))
    exported = blind_lab.export()
    assert exported.of("A")[-1]["category"] != exported.of("B")[-1]["category"] == "Normal"


def test_the_settings_page_edits_every_critical_rule(user):
    user.show_settings("Protocols")
    editor = user.window.pages.settings.protocols
    figures = {*LeadRules.model_fields, *SupportingRules.model_fields, "rise_after_assessment_percent"} - {"marker"}
    assert {key for _, key in editor.critical} == figures
    editor.critical["CA125", "climb_steps"].setText("4")
    user.click("Save")
    assert user.window.workspace.lab.settings().protocols["ukctocs"].critical == usual_disease().critical.edited(
        CriticalRules(**lead(climb_steps=4))
    )

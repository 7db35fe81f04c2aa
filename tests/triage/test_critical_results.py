"""The rules that set a category whatever the model says, and what does and does not answer them."""

import itertools
import json
import random

import pytest
from support.files import history
from support.service import day, play, table, text_of, yearly

import resources
from engine.core.errors import RefusalError
from engine.domain.protocol import Category
from engine.pathway.calls import Need
from engine.service.amendments import corrections
from engine.service.follow_up.recording import retract_event
from engine.service.reporting.signing import routine_drafts
from engine.service.scoring.lab_rules import save_protocol
from engine.service.scoring.models import ModelFile, activate

PUBLISHED = resources.ROOT / "selftest" / "published-parameters.json"
BOTH = "patient_id,age,CA125,HE4"
ASSESS = "Clinical assessment now"
ALWAYS_ELEVATED = {
    "intermediate": {"one_in": 1e7, "action": "Repeat", "months": 3},
    "elevated": {"one_in": 1e6, "action": "Scan", "weeks": 6},
}


@pytest.mark.parametrize("protocol", ["ukctocs", "nross", "russell"])
@pytest.mark.parametrize("group", ["population", "BRCA1"])
def test_critical_results_hold_under_every_bundled_protocol(score, text_file, protocol, group):
    sees_nothing = {
        "method": "peb",
        "markers": {"CA125": {"mu": 2.65, "sigma2": 0.02, "tau2": 0.1}},
        "categories": {"fixed": {"elevated": 1e9}},
    }
    rows = f"A,45,200,50,{group}\nB,45,>1000,50,{group}\nC,45,12,400,{group}\nD,45,,900,{group}\n"
    model = text_file(json.dumps(sees_nothing), "peb.json")
    outcome = score(f"{BOTH},risk_group\n{rows}", "--model", model, "--protocol", protocol)
    assert outcome.column("category") == ["Severe", "Severe", "Elevated", "Elevated"], outcome.err
    assert outcome.column("action")[:2] == [ASSESS] * 2
    assert all("Kidney disease" in notes for notes in outcome.column("notes")[2:])


@pytest.mark.parametrize(
    ("values", "category"),
    [
        ("50 60 70 180", "Elevated"),
        ("50 60 70 179", "Normal"),
        ("20.1 60.3", "Elevated"),
        ("40 100 100 120", "Normal"),
        ("40 40 100 120", "Elevated"),
        ("390", "Normal"),
        ("50 <500", "Normal"),
    ],
)
def test_he4_is_critical_at_three_times_the_median_of_her_earlier_results(score, blind_model, values, category):
    rows = history(values, "patient_id,age,HE4,CA125", start=41, tail=",12")
    assert score(rows + "B,41,21,12\n", "--model", blind_model).of("A")[-1]["category"] == category


@pytest.mark.parametrize(
    ("values", "category"),
    [
        ("40 r60", "Severe"),
        ("20.2 r30.3", "Severe"),
        ("40 r59", "Elevated"),
        ("40 60", "Severe"),
        ("40 r20 r29", "Elevated"),
    ],
)
def test_elevated_again_and_up_by_half_is_severe(score, blind_model, protocol_file, values, category):
    protocol = protocol_file("nross", **ALWAYS_ELEVATED)
    row = score(history(values), "--model", blind_model, "--protocol", protocol).rows[-1]
    assert (row["category"], row["action"] == ASSESS) == (category, category == "Severe")


def test_a_rise_is_not_critical_unless_she_is_elevated_both_times(score, blind_model):
    outcome = score(f"{BOTH}\nA,45,12,450\nA,45.1,20,50\nB,45,12,300\nB,45.1,20,450\n", "--model", blind_model)
    assert outcome.column("category") == ["Elevated", "Normal", "Normal", "Elevated"]


def test_a_repeat_with_no_risk_is_critical_too(score, blind_model):
    assert score(f"{BOTH}\nA,92,40,450\nA,92.1,60,\n", "--model", blind_model).column("category")[-1] == "Severe"


def test_a_protocol_file_without_the_rules_gets_the_defaults_and_one_with_them_its_own(
    score, blind_model, protocol_file
):
    def categories(critical):
        protocol = protocol_file(critical=critical)
        rows = f"{BOTH}\nA,45,150,50\nB,45,200,50\nC,45,12,300\n"
        return score(rows, "--model", blind_model, "--protocol", protocol).column("category")

    assert categories(None) == ["Intermediate", "Severe", "Normal"]
    assert categories({"ca125": 150, "he4": 300}) == ["Severe", "Severe", "Elevated"]


def test_a_lab_edits_the_rules_and_its_reports_say_so(service):
    fields = service.lab.overview().protocols["ukctocs"].model_dump()
    with pytest.raises(RefusalError, match="times_median"):
        save_protocol(service.lab, fields | {"critical": {"he4_times_median": 1}})
    save_protocol(service.lab, fields | {"critical": {"ca125": "80"}})
    service.paste(table(yearly("A", "81 80")))
    assert service.needs("A")[0] == Need.ASSESSMENT
    assert "The lab's critical rules: Severe from CA125 80 U/mL" in text_of(service.report("A"))


def test_the_settings_page_edits_the_rules(user):
    user.show_settings("Protocols")
    editor = user.window.pages.settings.protocols
    assert editor.critical["CA125", "severe_level"].text() == "200"
    editor.critical["CA125", "severe_level"].setText("150")
    editor.critical["HE4", "elevated_level"].clear()
    user.click("Save")
    critical = user.window.workspace.lab.settings().protocols["ukctocs"].critical
    assert critical.levels == {"CA125": 150, "HE4": 400}


@pytest.mark.parametrize(
    ("steps", "category"),
    [
        ("03-01 400, 03-05 review, 05-01 599", "Normal"),
        ("03-01 400, 03-05 review, 05-01 600", "Severe"),
        ("03-01 400, 03-05 review, 05-01 500, 07-01 610", "Severe"),
        ("03-01 400, 03-05 review, 05-01 500, 05-05 review, 07-01 610", "Normal"),
        ("03-01 400, 03-05 review, 05-01 180, 07-01 269", "Normal"),
        ("03-01 400, 03-05 review, 05-01 180, 07-01 270", "Severe"),
        ("03-01 400, 03-05 review, 05-01 20, 09-01 199", "Normal"),
        ("03-01 400, 03-05 review, 05-01 20, 09-01 200", "Severe"),
        ("03-01 900, 03-05 review, 05-01 >1000", "Severe"),
        ("03-01 >1000, 03-05 review, 05-01 >1000", "Elevated"),
        # None of these is an assessment at such a level.
        ("03-01 400, 03-05 scan-normal, 05-01 410", "Severe"),
        ("03-01 190, 03-05 review, 05-01 210", "Severe"),
        ("02-01 12, 03-05 review, 03-01 400, 05-01 410", "Severe"),
    ],
)
def test_after_an_assessment_only_a_further_rise_calls_her_again(blind_lab, steps, category):
    play(blind_lab, steps)
    assert blind_lab.export().rows[-1]["category"] == category
    assert (blind_lab.needs("A")[0] == Need.ASSESSMENT) == (category == "Severe")


@pytest.mark.parametrize(
    ("first", "then", "category"),
    [
        (600, 890, "Normal"),
        (600, 900, "Elevated"),
        (180, 200, "Normal"),
        (420, 380, "Normal"),
        (390, 450, "Elevated"),  # reviewed for a rise, and never at the critical level
    ],
)
def test_the_same_goes_for_he4(blind_lab, first, then, category):
    play(blind_lab, f"01-01 55, 02-01 55, 03-01 {first}, 03-05 review, 05-01 {then}", "HE4")
    assert blind_lab.export().column("category")[-2:] == ["Elevated", category]


def test_an_assessment_lifts_the_rule_and_never_the_models_category(service):
    activate(service.lab, ModelFile.load(PUBLISHED))
    service.paste(table(yearly("A", "12 13 12 400")))
    play(service, "03-05 review, 05-01 500")
    latest = service.export().rows[-1]
    assert (latest["category"], "Critical" in latest["notes"], float(latest["risk"]) > 0.2) == ("Severe", False, True)


def test_the_rule_returns_when_the_review_is_retracted_and_not_when_a_date_is_corrected(blind_lab):
    play(blind_lab, "03-01 400, 03-05 review, 05-01 410")
    blind_lab.amend(corrections.correct_birth_date, "A", day("1955-02-02"))
    assert blind_lab.needs("A")[0] == Need.ROUTINE
    blind_lab.amend(retract_event, "A", blind_lab.patient("A").events[0].key)
    assert (blind_lab.export().rows[-1]["category"], blind_lab.needs("A")[0]) == ("Severe", Need.ASSESSMENT)


@pytest.mark.parametrize(
    "steps",
    [
        "03-01 900, 03-10 scan-normal, 03-20 12",
        "02-25 scan-normal, 03-01 900, 03-05 12",
        "03-01 900, 03-01 scan-normal, 10-01 12",
        "02-01 >35, 02-25 scan-normal, 03-01 900",
    ],
)
def test_in_no_order_does_a_normal_scan_or_a_lower_result_answer_a_call_for_assessment(blind_lab, steps):
    orders = list(itertools.permutations(step.split() for step in steps.split(", ")))
    names = [f"W{number}" for number in range(len(orders))]
    blind_lab.paste(table(*(yearly(name, "12") for name in names)))
    for name, order in zip(names, orders, strict=True):
        for date, what in order:
            if what == "scan-normal":
                blind_lab.record(name, what, f"2023-{date}")
            else:
                blind_lab.sample(name, f"2023-{date}", what)
    assert {blind_lab.needs(name) for name in names} == {(Need.ASSESSMENT, "2023-03-01")}
    assert not len(routine_drafts(blind_lab.lab))


def test_her_page_says_that_the_scan_was_no_answer(blind_lab):
    play(blind_lab, "03-01 900, 03-10 scan-normal")
    assert blind_lab.patient("A").page.instruction.startswith(f"{ASSESS}: the normal scan of 10 Mar 2023 does not")


def test_a_carrier_is_elevated_where_another_woman_would_be(score, protocol_file):
    rows = "".join(yearly(name, "15 14 21", tail=f",{name}") for name in ("population", "BRCA2"))
    risk = float(score(table(rows, more=",risk_group"), "--model", PUBLISHED).of("population")[-1]["risk"])
    steps = {
        "intermediate": {"one_in": 2 / risk, "action": "Repeat", "months": 3},
        "elevated": {"one_in": 1.01 / risk, "action": "Scan within 2 weeks", "weeks": 2},
    }
    outcome = score(
        table(rows, more=",risk_group"), "--model", PUBLISHED, "--protocol", protocol_file("nross", **steps)
    )
    carrier = outcome.of("BRCA2")[-1]
    assert (carrier["category"], carrier["action"], carrier["next_due"]) == (
        "Elevated",
        "Scan within 2 weeks",
        "2022-03-15",
    )
    assert "Another woman of her age" in carrier["notes"]


@pytest.mark.parametrize("group", ["BRCA1", "BRCA2"])
@pytest.mark.parametrize("age", [35, 45, 60, 72])
def test_a_carrier_with_flat_results_is_normal(score, group, age):
    rows = "".join(f"A,{age + visit / 3:.3f},{value},{group}\n" for visit, value in enumerate((12, 13, 12, 13, 12, 12)))
    assert score(f"patient_id,age,CA125,risk_group\n{rows}").column("category")[-3:] == ["Normal"] * 3


def _random_visits(draw):
    born, month, level = draw.randint(1935, 1985), 0, draw.lognormvariate(2.7, 0.4)
    for _ in range(draw.randint(1, 8)):
        month += draw.choice([1, 3, 3, 4, 12])
        level = min(level * draw.choice([0.6, 1, 1, 1.1, 1.2, 1.5, 2]), 900)
        ca125 = draw.choices([f"{level:.1f}", "", ">100"], [20, 1, 0.3])[0]
        he4 = draw.choices(["", "55", "130", "350"], [5, 10, 1, 0.5])[0]
        yield f"{born}-01-01,{2015 + month // 12}-{month % 12 + 1:02d}-15,{ca125},{he4}"


@pytest.mark.parametrize("seed", range(6))
def test_the_same_results_never_get_a_carrier_less_than_another_woman(score, protocol_file, seed):
    draw = random.Random(seed)
    cuts = sorted((draw.lognormvariate(7, 1.5) + 2 for _ in range(3)), reverse=True)
    own = protocol_file(
        normal={"action": "Routine", "months": draw.choice([3, 12])},
        intermediate={"one_in": cuts[0], "action": "Repeat", "weeks": draw.choice([8, 13])},
        elevated={"one_in": cuts[1], "action": "Repeat with a scan", "weeks": draw.choice([2, 8])},
        severe={"one_in": cuts[2], "action": ASSESS},
        intermediates_running=draw.choice([2, 3]),
        critical={"ca125": draw.choice([80, 300]), "repeat_rise_percent": 15, "he4_times_median": 2},
    )
    rows = [
        f"{group}-{woman},{visit},{group}\n"
        for woman in range(250)
        for visit in list(_random_visits(draw))
        for group in ("population", "BRCA1", "BRCA2")
    ]
    flags = ["--protocol", ["ukctocs", "nross", own, own, own, own][seed], *["--model", PUBLISHED] * (seed % 2)]
    scored = score(table(*rows, more=",HE4,risk_group"), *flags).rows
    usual = {(row["patient_id"].split("-")[1], row["sample_date"]): row for row in scored if "pop" in row["patient_id"]}
    assert len({row["category"] for row in usual.values()}) == len(Category)

    def urgency(row):
        return [level.word for level in Category].index(row["category"]), (
            row["action"] == ASSESS,
            "scan" in row["action"],
        )

    for row in scored:
        other = usual[row["patient_id"].split("-")[1], row["sample_date"]]
        assert all(hers >= theirs for hers, theirs in zip(urgency(row), urgency(other), strict=True)), (row, other)
        assert row["next_due"] <= other["next_due"], (row, other)

"""Words on her page and report that a reader could take the wrong way."""

import re

import pytest
from support.files import history
from support.service import text_of

from engine.service.scoring.models import ModelFile, activate, choose_second_opinion

LIMIT = re.compile(r"CA125 of ([\d,]+) U/mL or more would make her (\w+) or higher\. That is no safe limit")
ORDER = ["Normal", "Intermediate", "Elevated", "Severe"]


@pytest.mark.parametrize("group", ["population", "BRCA2"])
def test_the_next_visits_limit_is_true_above_her_latest_and_only_for_the_normal_and_intermediate(service, score, group):
    header, latest = "patient_id,age,CA125,risk_group", [12, 14.5, 16, 17.5, 19, 19.7, 21, 23, 26, 40, 900]
    histories = {f"W{value}": history(f"15 14 15 {value}", header, f"W{value}", tail=f",{group}") for value in latest}
    service.paste(header + "\n" + "".join(rows.partition("\n")[2] for rows in histories.values()))
    told = set()
    for (name, rows), value in zip(histories.items(), latest, strict=True):
        page = service.patient(name).page
        if not page.outlook:
            continue
        told.add(page.badge.word)
        limit, category = LIMIT.search(page.outlook).groups()
        years = 0.25 if page.badge.word == "Intermediate" else 1 if group == "population" else 1 / 3
        at, below = (
            ORDER.index(score(f"{rows}{name},{63 + years},{result},\n").rows[-1]["category"])
            for result in (int(limit), int(limit) - 1)
        )
        assert int(limit) > value
        assert at >= ORDER.index(category) > below
    assert told == {"Normal", "Intermediate"}


def test_the_limit_is_on_her_page_and_not_on_the_report(user, service):
    service.paste(history("12 13 12"))
    user.window.workspace.refresh()
    user.settle()
    assert LIMIT.search(user.show_woman("A").explanation.text())
    assert "next visit" not in text_of(service.report("A"))


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ("12 13 45 r190", "CA125 has risen 4.2-fold, from 45 to 190 U/mL in 12 weeks."),
        ("12 13 30 r39", "CA125 has risen by 30%, from 30 to 39 U/mL in 12 weeks."),
        ("12 13 60 r30", "CA125 has fallen by 50%, from 60 to 30 U/mL in 12 weeks."),
        ("12 13 30 r30", "CA125 is unchanged at 30 U/mL after 12 weeks."),
        ("12 900 r>5000", "CA125 has risen at least 5.6-fold, from 900 to >5000 U/mL in 12 weeks."),
        ("12 >1000 r1200", "CA125 has gone from >1000 to 1200 U/mL in 12 weeks."),
        ("12 >1000 r500", "CA125 has fallen by at least 50%, from >1000 to 500 U/mL in 12 weeks."),
        ("12 400 300", "CA125 has fallen by 25%, from 400 to 300 U/mL in 12 months."),
    ],
)
def test_a_repeat_is_said_to_have_risen_or_fallen(service, values, words):
    service.paste(history(values))
    assert f"At this repeat, {words}" in service.patient("A").page.explanation
    assert words in text_of(service.report("A"))


def test_a_routine_visit_is_not_called_a_repeat(service):
    service.paste(history("12 13 12 30"))
    assert "At this repeat" not in " ".join(service.patient("A").page.explanation)


def test_where_a_rule_sets_her_category_the_page_and_report_say_so(service, blind_model):
    activate(service.lab, ModelFile.load(blind_model))
    service.paste(history("12 13 400", start=41) + "B,41,12\n")
    for text in (" ".join(service.patient("A").page.explanation), text_of(service.report("A"))):
        assert "CA125 is 200 U/mL or more, so this visit is Severe. A rule, not the risk shown, sets her" in text
        assert "too low" not in text and "agrees" not in text
    assert "A rule" not in " ".join(service.patient("B").page.explanation)


def test_a_second_opinion_is_said_to_agree_or_disagree_only_by_its_own_risk(service, blind_model):
    choose_second_opinion(service.lab, ModelFile.load(blind_model))
    service.paste(history("12 13 12 13 40", start=42, header="patient_id,age,CA125,menopause", tail=",post"))
    service.paste(history("12 13 12 13 900", start=42, patient_id="B"))
    by_risk, by_rule = (" ".join(service.patient(name).page.explanation) for name in "AB")
    assert "disagrees: Normal" in by_risk
    assert "puts her risk at" in by_rule and "agrees" not in by_rule

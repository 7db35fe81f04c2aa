"""Doubt never delays an alarm: a row that may be hers, and may be critical, is urgent at once."""

import datetime as dt
import re

import pytest
from support.service import table, yearly

from engine.core.formatting import iso_date, today

EARLIER = yearly("A", "12 13", tail=",,,")
MORE = ",HE4,Status,Comment"


def week(result, status="Final", comment="", her="A", date="2023-03-01"):
    return table(EARLIER, f'{her},1955-01-01,{date},"{result}",,{status},"{comment}"\n', more=MORE)


def urgent(service):
    women = service.lab.overview().worklist
    return women.patient_id[women.is_urgent].tolist()


def own_question(outcome):
    return re.search(r"high:[^=]+", outcome.err)[0]


@pytest.mark.parametrize(
    ("result", "status", "comment", "doubt"),
    [
        ("4800", "Final", "lipaemic", "“lipaemic”. Her CA125 may be 4800"),
        ("4800 (diluted)", "Final", "", "may be 4800"),
        ("4 800 nach Verdünnung", "Final", "", "may be 4800"),
        ("48OO", "Final", "", "may be 4800"),
        ("4800 ng/mL", "Final", "", "may be 4800"),
        ("1913-02-20", "Final", "", "which is critical"),
        ("4800", "Preliminary", "", "“Preliminary”"),
        ("4800", "Cancelled", "", "“Cancelled”"),
        ("4800", "Qwzx", "", "“Qwzx”"),
        ("Above range, dilution to follow", "Final", "", "above the measuring range"),
        (">ULOQ", "Final", "", "above the measuring range"),
        ("HIGH", "Final", "", "above the measuring range"),
        ("see comment", "Final", "greater than 5000", "may be 5000"),
        ("see comment", "Final", "tulos 5200, laimennettu", "may be 5200"),
        ("", "Final", "CA125 above range", "above the measuring range"),
        ("QNS", "Final", "was >5000 before it ran out", "may be 5000"),
        ("35", "Final", "Hook effect", "above the measuring range"),
        ("35", "Final", "After dilution: 12,400", "may be 12400"),
    ],
)
@pytest.mark.on_both_databases
def test_it_is_urgent_and_says_what_is_in_doubt_until_it_is_called_not_valid(
    lab, service, ovscreen, tmp_path, result, status, comment, doubt
):
    outcome = lab.add(week(result, status, comment))
    (alarm,) = (line for line in outcome.err.splitlines() if line.startswith("URGENT: A"))
    assert (outcome.status, doubt in alarm, urgent(service)) == (3, True, ["A"]), alarm
    ovscreen("authorise", "--lab", lab.folder, "--normals", "--name", "A. Signer")
    ovscreen("letters", "result", "--lab", lab.folder, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
    (row,) = service.lab.overview().held_rows
    assert ovscreen("held", "dismiss", row.key, "--lab", lab.folder, "--reason", "Not valid").status == 0
    assert (lab.add(week(result, status, comment)).status, urgent(service)) == (0, [])


@pytest.mark.parametrize(
    ("result", "comment"),
    [
        ("14", "Phoned to 01632 960123 on 02/03/2023 at 14:30, ext 4455"),
        ("14", "Corrected from 481 to 14"),
        ("14", "Amended: previously reported as 481"),
        ("14", "DOB corrected to 1955 on 02/03/2023, sample S4471, ext 4455"),
        ("41", "Above the reference range"),
        ("14", "Not above range"),
        ("QNS", "Told ward on ext 4455"),
        ("Sample grossly haemolysed, please repeat", ""),
        ("<500", ""),
    ],
)
def test_an_ordinary_comment_raises_no_alarm(lab, service, result, comment):
    assert (lab.add(week(result, comment=comment)).status, urgent(service)) == (0, [])


def test_standard_wording_about_high_levels_raises_none(lab, service):
    advice = ",Results above 200 U/mL need an urgent referral"
    assert lab.add(table(*(yearly(f"W{n}", "12", tail=advice) for n in range(5)), more=",Comment")).status == 0
    outcome = lab.add(table(yearly("X", "12", tail=advice), more=",Comment"))
    answer = re.search(r"remark:[^=]+", outcome.err)[0]
    assert urgent(service) == ["X"]
    assert lab.add(table(yearly("X", "12", tail=advice), more=",Comment"), f"--answer={answer}=routine").status == 0
    assert urgent(service) == []


@pytest.mark.parametrize(
    ("status", "comment", "answer"),
    [
        ("Preliminary", "", "cell:status:preliminary=skip"),
        ("Cancelled", "", "cell:status:cancelled=skip"),
        ("Final", "Lipaemic", "cell:comment:lipaemic=retest"),
    ],
)
@pytest.mark.parametrize("result", ["4800", "4800 (diluted)", "above range"])
def test_no_standing_answer_drops_it(lab, service, status, comment, answer, result):
    assert lab.add(week("14", status, comment, date="2022-03-01"), "--answer", answer).status == 0
    outcome = lab.add(week(result, status, comment))
    assert (outcome.status, urgent(service)) == (3, ["A"])
    assert lab.add(week(result, status, comment), f"--answer={own_question(outcome)}=skip").status == 0
    assert (lab.add(week(result, status, comment)).status, urgent(service)) == (0, [])
    assert (lab.add(week("21000", status, comment)).status, urgent(service)) == (3, ["A"])


def test_the_final_result_takes_the_place_of_the_doubted_one(lab, service):
    lab.add(week("Above range, dilution to follow", "Preliminary"))
    assert lab.add(week("7300")).status == 0
    assert (urgent(service), service.lab.overview().held_rows) == (["A"], [])


@pytest.mark.parametrize("doubted", [("4800 (diluted)",), ("4800", "Preliminary"), ("4800", "Final", "lipaemic")])
def test_a_calm_result_in_another_table_does_not_end_the_alarm(lab, service, doubted):
    lab.add(week(*doubted))
    assert ("URGENT: A" in lab.add(week("12")).err, urgent(service)) == (True, ["A"])
    service.dismiss_held_rows()
    assert (urgent(service), service.lab.overview().held_rows) == ([], [])


def test_words_that_are_not_known_are_asked_about_once(lab, service):
    outcome = lab.add(week("yli mittausalueen"))
    assert (outcome.status, urgent(service)) == (3, [])
    lab.add(week("ei näytettä", her="B"), "--answer", "words:ei-näytettä=none")
    assert "held back" not in lab.add(week("ei näytettä", her="C")).err
    lab.add(week("yli mittausalueen"), "--answer", "words:yli-mittausalueen=above")
    lab.add(week("yli mittausalueen", her="D"))
    assert urgent(service) == ["A", "D"]


@pytest.mark.on_both_databases
def test_a_row_with_no_id_is_urgent_by_itself_until_it_is_given_one(lab, service, ovscreen):
    service.paste(table(yearly("A", "12 13")))
    outcome = lab.add(table(",1955-01-01,2023-03-01,4800\n"))
    assert (outcome.status, "URGENT: No ID" in outcome.err, "There is no patient ID" in outcome.err) == (3, True, True)
    assert "The lab is unchanged" in lab.add(table(",1955-01-01,2023-03-01,4800\n")).err
    (row,) = service.lab.overview().held_rows
    assert ovscreen("held", "correct", row.key, "patient_id=A", "--lab", lab.folder).status == 0
    assert (urgent(service), len(service.lab.overview().worklist)) == (["A"], 1)
    assert ovscreen("check", "--lab", lab.folder).status == 0


def test_a_row_with_her_name_and_birth_date_but_no_id_makes_her_urgent(lab, service):
    service.paste(table(yearly("A", "12 13", tail=",Ada Ash"), more=",Name"))
    lab.add(table(",1955-01-01,2023-03-01,4800,ASH ADA\n", more=",Name"))
    assert urgent(service) == ["A"]


@pytest.mark.parametrize(
    "text",
    [
        "ID,DOB,Date,Test,Result\nA,1955-01-01,2023-03-01,CA125 rerun,4800\n",
        *(
            f"ID,DOB,Date,CA125,Comment\nA,1955-01-01,2023-03-01,14,{comment}\n"
            for comment in ("corrected to 481", "Amended from 14 to 481 U/mL", "should read 481", "14 -> 481")
        ),
        *(f"ID,Age,Test,Result,Unit\nA,60,CA125,14,U/mL\nA,60,C125R,620,{unit}\n" for unit in ("", "U/ml (dil)")),
        "ID,DOB,Date,CA125,HE4\nA,1955-01-01,2023-03-01,4,100,60\n",
        "ID,DOB,Date,CA125\nA,1955-01-01,next Tuesday,4800\n",
        "ID,DOB,Date,CA125,Sex\nA,1955-01-01,2023-03-01,4800,M\n",
        "ID,DOB,Date,CA125\nA,2003-01-01,2023-03-01,4800 x\n",
        "ID,DOB,Date,HE4,Kasvainmerkki\nA,1955-01-01,2023-03-01,60,4800\nB,1955-01-01,2023-03-01,60,14\n",
        "ID,DOB,Date,Test,Result\nA,1955-01-01,2023-03-01,S-Mk12,4800\n",
        "ID,DOB,Date,CA125,Flag\nA,1955-01-01,2023-03-01,pending,HH\n",
        "ID,DOB,Date,CA125,Teksti\nA,1955-01-01,2023-03-01,,4800\nB,1955-01-01,2023-03-01,14,\n",
    ],
)
def test_it_is_urgent_whatever_else_is_wrong_with_its_row(lab, service, text):
    assert (lab.add(text).status, urgent(service)) == (3, ["A"])


def test_a_column_in_the_wrong_unit_alarms_only_for_what_stands_out(lab, service):
    lab.add(table(*(yearly(her, "12000 14000") for her in "BCD"), yearly("A", "13000 900000")))
    assert urgent(service) == ["A"]


def test_a_held_result_far_above_one_that_was_told_of_is_urgent_again(lab, service):
    lab.add(week("210"))
    service.record("A", "told", "2023-03-02")
    lab.add(week("215", "Preliminary"))
    assert urgent(service) == []
    lab.add(week("21000", "Preliminary", date="2023-04-01"))
    assert urgent(service) == ["A"]


def test_a_doubted_change_to_a_normal_result_is_urgent(lab):
    lab.add(week("12"))
    assert "may be 4800, which is critical. Correct or dismiss the held row" in lab.add(week("4800 dil")).err


def test_old_history_and_a_confirmed_diagnosis_raise_none(lab, service):
    lately = dt.date.today() - dt.timedelta(20)
    lab.add(week("4800", "Preliminary"), "--history")
    lab.add(week("4800", "Preliminary", her="B", date=lately), "--history")
    service.paste(table(yearly("C", "12 13")))
    service.paste("patient_id,outcome,diagnosis_date\nC,case,2022-01-01\n")
    lab.add(week("4800", "Preliminary", her="C"))
    assert urgent(service) == ["B"]


def test_scoring_a_file_calls_it_severe_too(score):
    outcome = score(week("4800", "Preliminary"), "--answer", "cell:status:preliminary=skip")
    assert (outcome.status, outcome.column("category")[-1], outcome.column("risk")[-1]) == (3, "Severe", "")


def test_a_result_that_is_in_a_comment_is_asked_about_in_any_language(lab, service):
    assert (
        lab.add(
            week("see comment", comment="Sample haemolysed"), "--answer=cell:comment:sample-haemolysed=retest"
        ).status
        == 0
    )
    assert lab.add(week("see comment", comment="yli rajan", her="B")).status == 3
    lab.add(week("see comment", comment="yli rajan", her="B"), "--answer", "words:yli-rajan=above")
    assert urgent(service) == ["B"]


def test_a_column_that_is_set_aside_is_still_heard_where_there_is_no_result(lab, service):
    lab.add(table(yearly("B", "12", tail=",>5000"), more=",Huom"), "--ignore", "Huom")
    lab.add(table("A,1955-01-01,2023-03-01,see comment,>5000\n", more=",Huom"))
    assert urgent(service) == ["A"]


def test_an_answer_for_all_males_leaves_out_no_critical_row(lab, service):
    lab.add(table(yearly("A", "4800", tail=",M"), yearly("B", "12", tail=",M"), more=",Sex"), "--answer", "males=skip")
    assert urgent(service) == ["A"]


@pytest.mark.parametrize(("date", "result"), [("01/02/2023", "4800"), ("2023-02-01", '"4,800"')])
def test_a_file_that_cannot_be_read_yet_names_what_may_be_critical(lab, date, result):
    outcome = lab.add(table(f"A,1955-01-01,{date},{result}\n"))
    assert (outcome.status, "D2 may be a critical CA125" in outcome.err) == (2, True), outcome.err


@pytest.mark.parametrize(
    ("row", "answer"),
    [
        ("1955-01-01,2023-05-01,330,,Final,lipaemic", "note"),
        ("1955-01-01,2023-05-01,330,,Final,lipaemic", "review"),
        ("1956-02-02,2023-05-01,180,,Final,", "note"),
    ],
)
def test_a_doubted_new_sample_is_as_urgent_as_a_clean_one_after_a_severe(lab, service, row, answer):
    lab.add(week(300))
    service.record("A", "told", "2023-03-02")
    service.record("A", answer, "2023-03-09")
    assert urgent(service) == []
    assert lab.add(table(EARLIER, f"A,{row}\n", more=MORE)).status == 3
    assert urgent(service) == ["A"]


@pytest.mark.parametrize(("days_ahead", "left"), [(-3, ["A"]), (-5, []), (20, [])])
def test_a_phone_call_from_before_a_doubted_sample_does_not_end_its_alarm(lab, service, days_ahead, left):
    lab.add(week("4800", comment="lipaemic", date=iso_date(today() + days_ahead)))
    service.record("A", "told", iso_date(today() - 5))
    assert urgent(service) == left
    service.record("A", "told", iso_date(today()))
    assert urgent(service) == []


@pytest.mark.parametrize(("status", "women"), [("Preliminary", ["A"]), ("Cancelled", [])])
def test_a_leap_that_is_only_in_doubt_is_urgent_while_it_is_held(lab, service, status, women):
    header = "ID,DOB,Date,CA125,Status\n"
    lab.add(header + "A,1955-01-01,2022-03-01,12,Final\nA,1955-01-01,2023-03-01,13,Final\n")
    lab.add(f"{header}A,1955-01-01,2024-03-01,150,{status}\n")
    assert urgent(service) == women

"""A column that is passed over is harmless only for cells like those that it is known for."""

import re

import openpyxl
import pytest

from engine.service.lab import Lab
from engine.service.reporting.signing import routine_drafts


def week(header, cells, day="2023-03-01"):
    rows = (f"W{n},195{n}-04-18,{day},1{n},{cell}\n" for n, cell in enumerate(cells, 1))
    return f"MRN,DOB,Collected,CA125,{header}\n{''.join(rows)}"


def signed_in_bulk(lab):
    return sorted(routine_drafts(Lab(lab.folder)).patient_id)


ODD = [
    ("Ward", "OPD", "avliden"),
    ("Location", "G1", "Left the programme"),
    ("Site", "Leeds", "Pleuravätska"),
    ("Authorised by", "JB", "NOT AUTHORISED"),
    ("Result date", "2 Mar 2023", "pending"),
    ("Title", "Mrs", "Late Mrs"),
    ("GP", "Dr Oak", "har avlidit"),
    ("GP", "Dr Oak", "Left Practice"),
    ("Ward", "OPD", "Ward 2 D/C"),
    ("Location", "G1", "Awaiting Surgery"),
    ("Requester", "Dr Oak", "call on bleep 4471"),
    ("Outcome", "", "Qwzx"),
    ("CA19-9", "12", "Qwzx"),
    ("NHS number", "", "Qwzx"),
    ("Lot", "41", "Qwzx"),
    ("Requester", "Dr Oak", "har avlidit 2023"),
]


@pytest.mark.parametrize(("header", "usual", "odd"), ODD)
def test_a_lone_word_in_a_first_file_makes_her_alone_wait(lab, header, usual, odd):
    outcome = lab.add(week(header, [usual, odd, usual]))
    assert (outcome.status, "URGENT" in outcome.err, signed_in_bulk(lab)) == (0, False, ["W1", "W3"])


@pytest.mark.parametrize("header", ["Ward", "Osasto"])
def test_a_new_word_waits_however_many_have_it_until_it_is_answered_once(lab, run, header):
    lab.add(week(header, ["OPD", "Gynae", "OPD", "Gynae"]))
    run("columns", "--set", "Osasto=ignore")
    second = week(header, ["Gynae", "Qwzx", "Qwzx"], "2023-07-01")
    answer = re.search(r"remark:\S+=routine", lab.add(second).err)[0]
    assert signed_in_bulk(lab) == ["W1", "W4"]
    lab.add(second, "--answer", answer)
    lab.add(week(header, ["Qwzx"], "2023-11-01"))
    assert signed_in_bulk(lab) == ["W1", "W2", "W3", "W4"]


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("Requester", ["Dr Oak"] * 3, ["Dr Oak", "Dr van der Elm", "YEW J"]),
        ("Osasto", ["Dr Oak"] * 3, ["Dr Oak", "Prof Elm", "Dr Oak"]),
        ("Osasto", ["Oak", "Elm", "Yew", "Ash", "Fir"], ["Box", "Oak", "Oak"]),
        ("Reported", ["2 Mar 2023 9:14 am"] * 3, ["2 Jul 2023 2:14 pm", "3 July 2023", ""]),
        ("Sample ID", ["MAR-1", "MAR-2", "MAR-3"], ["JUL-1", "26 B 2", "JUL-3"]),
        ("Address,County,Town", ["1 Oak Rd,Kent,Deal"] * 3, ["1 Oak Rd,Devon,Beer"] * 3),
        ("Ward", ["OPD"] * 3, ["Clinic 305", "Women's Health", "Ward 12B"]),
        ("Location", ["OPD"] * 3, ["Suite 210", "Oakfield Medical Centre", "St Mary's Surgery"]),
        ("Priority", ["Routine"] * 3, ["Routine", "Urgent", "Routine"]),
        ("GP", ["Dr Oak"] * 3, ["ELM J", "Prof Yew", "Park Road Surgery"]),
        ("GP", ["Oak", "Elm", "Yew"], ["Box", "Oak", "Oak"]),
        ("Title", ["Mrs"] * 3, ["Ms", "Dr", "Mrs"]),
        ("Platform", ["Cobas"] * 3, ["Alinity"] * 3),
    ],
)
def test_new_names_codes_and_dates_ask_nothing(lab, run, header, first, second):
    lab.add(week(header, first))
    run("columns", "--set", "Osasto=ignore")
    assert "unusual cell" not in lab.add(week(header, second, "2023-07-01")).err


@pytest.mark.parametrize(
    ("header", "cells", "is_urgent"),
    [
        ("Reference range", ["0-35", "actual 4800", "0-35"], True),
        ("Result date", ["2023-03-02", "qwzx 4800", "2023-03-02"], True),
        ("Ward", ["OPD", ">5000", "OPD"], True),
        ("Ward", ["OPD", "Clinic 3 gave 4800", "OPD"], True),
        ("Room", ["Room 401", "Annex 402", "Room 403"], False),
    ],
)
def test_a_number_in_an_odd_cell_is_weighed_unless_its_column_has_such_numbers(lab, header, cells, is_urgent):
    assert ("URGENT: W2" in lab.add(week(header, cells)).err, signed_in_bulk(lab)) == (is_urgent, ["W1", "W3"])


def test_a_round_dilution_is_weighed_as_a_factor_until_the_lab_says_what_it_is(lab):
    assert "URGENT: W2" in lab.add(week("Dil", ["1", "100", "1"])).err


def test_a_no_in_a_column_that_has_always_said_yes_makes_her_wait(lab):
    lab.add(week("Agreed", ["Yes"] * 3), "--ignore", "Agreed")
    lab.add(week("Agreed", ["Yes", "No", "Yes"], "2023-07-01"))
    assert signed_in_bulk(lab) == ["W1", "W3"]


@pytest.mark.parametrize(("usual", "is_urgent"), [("OPD", True), ("4100", False)])
def test_a_number_among_words_may_be_the_result_that_is_missing(lab, usual, is_urgent):
    assert ("URGENT: W2" in lab.add(week("Ward", [usual, "4800", usual]).replace(",12,", ",,")).err) == is_urgent


@pytest.mark.parametrize("footnote", ["* from drip arm, take care", "* from drip arm, take care, see Dr Oak"])
def test_a_footnote_is_heard_though_its_commas_spread_it_over_cells(lab, footnote):
    rows = "W1,Ann Ash,1951-04-18,2023-03-01,11\nW2,Bea Birch,1952-04-18,2023-03-01,12*\n"
    lab.add(f"MRN,Name,DOB,Collected,CA125\n{rows}{footnote}\n")
    assert signed_in_bulk(lab) == ["W1"]


@pytest.mark.parametrize(("header", "cell"), [("Stage", "IIIC"), ("Histology", "Carcinoma; nodes negative")])
def test_a_cancer_with_no_outcome_holds_her_letters(lab, run, header, cell):
    lab.add(week(header, ["", cell]))
    assert "may have been diagnosed" in run("waiting").out


@pytest.mark.parametrize("line", [["W9", "qwzx"], ["Ash", "Ann"]])
def test_a_woman_of_the_lab_who_is_named_only_on_an_unread_sheet_is_not_invited(lab, run, tmp_path, line):
    lab.add("MRN,Name,DOB\nW9,Ann Ash,1950-04-18\nW8,Bea Birch,1951-04-18\n")
    book = openpyxl.Workbook()
    for row in week("Ward", ["OPD"]).splitlines():
        book.active.append(row.split(","))
    book.create_sheet("Huom").append(line)
    book.save(path := tmp_path / "week.xlsx")
    assert lab.add(path).status == 0
    assert sorted(run("waiting").column("patient_id")) == ["W1", "W9"]
    run("letters", "invitation", "--out", tmp_path / "out")
    assert [each.name[:2] for each in tmp_path.glob("out/*.pdf")] == ["W8"]

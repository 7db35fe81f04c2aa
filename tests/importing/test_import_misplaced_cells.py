"""A result, an ID or a gene that stands out of its place costs a question, and delays no alarm."""

import openpyxl
import pytest

HEADER = "MRN,DOB,Collected,CA125"
A, B = "A,1950-04-18,2023-03-01", "B,1951-04-18,2023-03-01"
TWO = f"{HEADER}\n{A},12\n{B},13\n"
BY_RESULT = f"MRN,DOB,Collected,Test,Result,Units\n{A},CA125,12,U/mL\n"


def urgent(service):
    women = service.lab.overview().worklist
    return women.patient_id[women.is_urgent].tolist()


def with_second_sheet(path, text, state="hidden"):
    book = openpyxl.Workbook()
    for sheet, lines in ((book.active, TWO), (book.create_sheet("More"), text)):
        for line in lines.splitlines():
            sheet.append(line.split(","))
    book["More"].sheet_state = state
    book.save(path)
    return path


@pytest.mark.parametrize("row", ["C,,Zqx,1O", "C,,,1O", "C,,Zqx,Qq", ",,Zqx,1O"])
def test_a_row_in_which_nothing_can_be_read_is_held(lab, row):
    assert "2 new + 1 held back" in lab.add(f"{TWO}{row}\n").err


@pytest.mark.parametrize("row", ["Printed,,Monday,Page 1", "Key:,,H is high,L is low", "Checked by Jo,,,p. 2"])
def test_a_footer_across_the_columns_is_a_note(lab, row):
    assert "2 new + 1 note" in lab.add(f"{TWO}{row}\n").err


@pytest.mark.parametrize("row", ["C,2023-03-01,4800,", "C,1952-04-18,4800,2023-03-01"])
def test_a_critical_level_in_the_column_of_dates_is_urgent(lab, service, row):
    assert (lab.add(f"{TWO}{row}\n").status, urgent(service)) == (3, ["C"])


def test_a_critical_level_in_the_column_of_units_is_urgent(lab, service):
    assert (lab.add(f"{BY_RESULT}{B},CA125,,4800\n").status, urgent(service)) == (3, ["B"])


@pytest.mark.parametrize("date", ["2023", "310223", "14"])
def test_another_bad_date_is_only_held(lab, service, date):
    assert (lab.add(f"{TWO}C,1952-04-18,{date},12\n").status, urgent(service)) == (3, [])


@pytest.mark.parametrize("test", ["TM7,>5000,arb.enh/L", "TM7,4800,Ед/л?", ",4800,U/mL"])
def test_an_unknown_test_that_may_be_a_critical_ca125_is_urgent(lab, service, test):
    assert (lab.add(f"{BY_RESULT}{B},{test}\n").status, urgent(service)) == (3, ["B"])


@pytest.mark.parametrize("unit", ["µmol/L", "ng/mL", "x10^9/L", "mIU/L", "U/L"])
def test_a_unit_of_another_quantity_rules_ca125_out(lab, unit):
    outcome = lab.add(f"{BY_RESULT}{B},TM7,450,{unit}\n")
    assert (outcome.status, "1 of another test" in outcome.err) == (0, True)


@pytest.mark.parametrize(
    ("comment", "alarms"),
    [
        ("actual value 4800", ["A"]),
        ("CA125 is 4800", ["A"]),
        ("Late: CA-125 = 4800 phoned through", ["A"]),
        ("Previous CA125 480", []),
        ("Result phoned to 4800", []),
    ],
)
def test_a_comment_that_states_a_critical_result_is_urgent(lab, service, comment, alarms):
    lab.add(f"{HEADER},Comment\n{A},12,{comment}\n")
    assert urgent(service) == alarms


def test_a_critical_row_of_a_hidden_sheet_is_held_and_urgent(lab, service, ovscreen, tmp_path):
    hidden = f"{HEADER}\nC,1952-04-18,2023-03-01,4800\nD,1953-04-18,2023-03-01,14\n"
    outcome = lab.add(with_second_sheet(tmp_path / "week.xlsx", hidden))
    assert ("2 new + 1 held back" in outcome.err, urgent(service)) == (True, ["C"]), outcome.err
    (row,) = service.lab.overview().held_rows
    ovscreen("held", "dismiss", row.key, "--lab", lab.folder, "--reason", "Not valid")
    assert urgent(service) == []


@pytest.mark.parametrize(
    ("text", "state", "cell"),
    [(f"{HEADER}\n{A},4800", "hidden", "More!D2"), ("Who,What\nA,CA125 6200", "visible", "More!B2")],
)
def test_any_other_critical_cell_of_an_unread_sheet_is_named(lab, tmp_path, text, state, cell):
    assert f"may be a critical CA125: {cell}" in lab.add(with_second_sheet(tmp_path / "week.xlsx", text, state)).err


def test_a_hidden_sheet_with_nothing_critical_asks_nothing(lab, tmp_path):
    outcome = lab.add(with_second_sheet(tmp_path / "week.xlsx", f"{HEADER}\nC,1952-04-18,2023-03-01,14"))
    assert (outcome.status, "critical" in outcome.err) == (0, False)


@pytest.mark.parametrize("her", ['""""', "〃", "ditto", "TBC", "QC LOW", "EQA-3"])
def test_a_ditto_a_stand_in_or_a_control_is_no_woman(lab, her):
    assert "2 new + 1 held back" in lab.add(f"{TWO}{her},1952-04-18,2023-03-01,30\n").err


def grouped(heading):
    others = "Patient: W1,DOB: 1951-04-18\n2023-03-01,13\n"
    return f'Collected,CA125\n"Patient: {heading}",DOB: 1950-04-18\n2023-03-01,12\n{others}'


@pytest.mark.parametrize(
    ("heading", "her"),
    [
        *((each, "W0") for each in ("W0 Ann Ash", "W0 - ASH, Ann", "Ann Ash (W0)", "ASH, Ann W0")),
        *((each, each) for each in ("AB 12345", "943 476 5919", "123 A")),
    ],
)
def test_a_name_in_her_heading_is_no_part_of_her_id(score, heading, her):
    assert set(score(grouped(heading)).column("patient_id")) == {her, "W1"}


def test_a_heading_whose_id_cannot_be_told_holds_her_rows(lab):
    assert "1 new + 1 held back" in lab.add(grouped("W0 Ann Ash 72y F")).err


@pytest.mark.parametrize(
    ("header", "cells", "meaning"),
    [
        ("Previous CA125", ("11", "14"), "ignore"),
        ("CA125 Vorwert", ("11", "14"), "ignore"),
        ("Clinical details", ("BRCA1 carrier", ""), "comment"),
        ("Zqx", ("BRCA1", "bloating"), "comment"),
        ("Zqx", ("BRCA1", "none"), "risk_group"),
    ],
)
def test_what_is_suggested_for_a_column(lab, header, cells, meaning):
    outcome = lab.add(f"{HEADER},{header}\n{A},12,{cells[0]}\n{B},13,{cells[1]}\n")
    assert f"{header}={meaning}" in outcome.err


def test_a_gene_among_clinical_details_is_still_asked_about(lab, ovscreen, score):
    text = f"{HEADER},Clinical details\n{A},12,BRCA1 carrier\n{B},13,bloating\n"
    assert "1 held back" in score(text).err
    lab.add(text)
    ovscreen("columns", "--lab", lab.folder, "--set", "Clinical details=comment")
    assert ovscreen("held", "list", "--lab", lab.folder).column("patient_id") == ["A"]


@pytest.mark.parametrize("header", ["Participating", "Eligible"])
def test_a_no_under_taking_part_is_not_read_as_not_withdrawn(lab, header):
    outcome = lab.add(f"MRN,DOB,{header}\nA,1950-04-18,N\n", "--map", f"withdrawal={header}")
    assert f"code:{header.lower()}:n=" in outcome.err


def test_held_rows_keep_their_alarms_and_questions_when_they_are_read_again(lab, service, ovscreen):
    lab.add(f"{TWO}C,1952-04-18,4800,2023-03-01\nQC1,1950-01-01,2023-03-01,30\n")
    assert ovscreen("held", "answer", "dummy:qc1=skip", "--lab", lab.folder).status in (0, 3)
    assert sorted(service.lab.overview().worklist.patient_id) == ["A", "B", "C"]
    (row,) = service.lab.overview().held_rows
    ovscreen("held", "correct", row.key, "CA125=", "--lab", lab.folder)
    assert urgent(service) == ["C"]


def test_guidance_on_an_unread_sheet_is_no_warning(lab, tmp_path):
    book = with_second_sheet(tmp_path / "week.xlsx", "Refer if CA125 is above 200", "visible")
    assert "critical" not in lab.add(book).err

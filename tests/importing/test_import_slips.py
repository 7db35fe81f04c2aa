"""A clerk's slip or correction never becomes another value, or another woman's."""

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from engine.core.formatting import iso_date, today
from engine.importing.cell_parsers.names import is_nearly
from engine.importing.checks import last_years_dates
from engine.importing.readers.rich_text import STRUCK, marked_cells, shared_runs
from engine.service.reporting.signing import routine_drafts

HEADER = "MRN,Name,DOB,Collected,CA125,Lab No\n"
ANN = "A1,Ann Ash,1950-04-18,2022-03-01,12,S1\n"
BEA = "B2,Bea Birch,1951-04-18,2022-03-01,14,S2\n"


def styled(text, **font):
    return TextBlock(InlineFont(**font), text)


def workbook(path, address, parts, is_struck=False):
    book = openpyxl.Workbook()
    for line in (HEADER, ANN, BEA):
        book.active.append(line.strip().split(","))
    book.active[address] = CellRichText(*parts)
    book.active[address].font = Font(strike=is_struck)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("address", "parts", "is_struck", "cause"),
    [
        ("E2", [styled("13", strike=True), " 148"], False, "Part of this cell is struck out"),
        ("E2", ["13", styled("14", b=True)], True, "Part of this cell is struck out"),
        ("E2", [styled("13", strike=True)], False, "Part of this cell is struck out"),
        ("A2", [styled("A7", strike=True), " A1"], False, "Part of this cell is struck out"),
        ("E2", ["13", styled("1", vertAlign="superscript")], False, "a raised number"),
        ("E2", ["1", styled("3", b=True)], False, ""),
        ("E1", ["CA", styled("125", vertAlign="superscript")], False, ""),
    ],
)
def test_the_parts_of_a_cell_do_not_run_together(lab, tmp_path, address, parts, is_struck, cause):
    outcome = lab.add(workbook(tmp_path / "week.xlsx", address, parts, is_struck))
    assert (outcome.status, cause in outcome.err, "URGENT" in outcome.err) == (3 if cause else 0, True, False)


@pytest.mark.parametrize(
    "parts", [[styled("13", strike=True), "480"], ["4.8x10", styled("3", vertAlign="superscript")]]
)
def test_a_marked_cell_that_may_be_critical_is_urgent(lab, tmp_path, parts):
    assert "URGENT: A1" in lab.add(workbook(tmp_path / "week.xlsx", "E2", parts)).err


def test_a_marked_cell_is_found_among_excels_shared_strings():
    strings = b"<sst><si><t>13148</t></si><si/><si><r><rPr><strike/></rPr><t>13</t></r><r><t>148</t></r></si></sst>"
    sheet = b'<c r="A1" s="1"/><c r="B1" t="s"><v>0</v></c><c r="C1"><v>2</v></c><c r="D2" t="s"><v>2</v></c>'
    found = marked_cells(sheet, shared_runs(strings), [])
    assert {at: (fault.text, fault.cause) for at, fault in found.items()} == {(1, 3): ("13 | 148", STRUCK)}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        *((name, True) for name in ("Cara M Cole", "Cole, C", "Kara Cole", "Cara Cole-Smith")),
        *((name, False) for name in ("Dora Cole", "Cara Smith", "Cole", "C C")),
    ],
)
def test_which_names_are_nearly_hers(name, expected):
    assert is_nearly("Cara Cole", name) == is_nearly(name, "Cara Cole") == expected


def test_a_mistyped_id_with_nearly_her_name_is_asked_about(lab):
    lab.add(HEADER + ANN)
    week = HEADER + "A7,Ann M Ash,1950-04-18,2023-03-01,20,S3\n" + BEA
    assert "The new ID “A7” has the details of “A1”" in lab.add(week).err
    assert lab.add(week, "--answer", "woman:a7:a1=same").status == 0
    assert len(lab.export().of("A1")) == 2


def signed_in_bulk(service):
    return sorted(routine_drafts(service.lab).patient_id)


@pytest.mark.on_both_databases
def test_a_sample_that_comes_again_under_another_woman_is_held_and_the_first_waits(lab, service, ovscreen):
    lab.add(HEADER + ANN + BEA)
    outcome = lab.add(HEADER + "C3,Cara Cole,1952-04-18,2022-03-01,12,S1\n")
    assert (outcome.status, "The lab has this sample ID under “A1”" in outcome.err) == (3, True)
    assert signed_in_bulk(service) == ["B2"]
    assert "A held row gives her sample “S1”" in ovscreen("waiting", "--lab", lab.folder).out
    assert ovscreen("waiting", "--checked", "A1", "--note", "Seen", "--lab", lab.folder).status == 2
    service.dismiss_held_rows()
    assert signed_in_bulk(service) == ["A1", "B2"]


@pytest.mark.parametrize(
    ("who", "signed"), [("〃,〃,〃", ["A1"]), (",ditto,1951-04-18", ["A1"]), (",Di Dean,", ["A1", "B2"])]
)
def test_the_woman_above_a_row_that_may_be_hers_waits(lab, service, who, signed):
    lab.add(f"{HEADER}{ANN}{BEA}{who},2022-03-02,620,S3\n")
    assert signed_in_bulk(service) == signed


def test_a_high_he4_under_an_unknown_code_is_asked_about_once(lab, ovscreen):
    def week(her, result):
        return f"ID,Age,Test,Result,Unit\n{her},60,CA125,14,U/mL\n{her},60,XQ7,{result},pmol/L\n"

    outcome = lab.add(week("A", 900))
    assert (outcome.status, "HE4 may be 900" in outcome.err) == (3, True)
    assert ovscreen("held", "answer", "test:xq7=HE4", "--lab", lab.folder).status == 0
    assert (lab.add(week("B", 55)).status, lab.export().column("HE4")) == (0, ["900", "55"])


def test_a_test_with_no_unit_that_is_often_high_is_no_rerun(lab):
    rows = "".join(f"{her},60,CA125,14\n{her},60,XQ7,320\n" for her in "ABCDE")
    assert lab.add("ID,Age,Test,Result\n" + rows).status == 0


def test_a_heading_that_lacks_her_id_does_not_make_her_name_one(lab):
    groups = [f"Patient: {her}\nDOB: 1950-04-18\n2023-03-01,12\n" for her in ("A1 Ann Ash", "Bea Birch", "C3 Di Dean")]
    outcome = lab.add("Collected,CA125\n" + "".join(groups))
    assert (outcome.status, "2 new + 1 held back" in outcome.err) == (3, True)


def test_a_dilution_in_a_header_is_not_the_number_of_a_visit(lab):
    outcome = lab.add(HEADER.replace("CA125", "CA125 (1:10)") + ANN)
    assert (outcome.status, "--map CA125=" in outcome.err) == (2, True)


@pytest.mark.parametrize(("test", "status"), [("CA152", 3), ("CA15-3", 0), ("CA199", 0)])
def test_a_mistyped_test_does_not_pass_for_another_marker(lab, test, status):
    rows = f"MRN,DOB,Collected,Test,Result\nA,1950-04-18,2023-03-01,CA125,12\nB,1951-04-18,2023-03-01,{test},480\n"
    assert lab.add(rows).status == status


def dated(*samples):
    rows = (f"A1,Ann Ash,1950-04-18,{iso_date(today() - days_ago)},{level},\n" for days_ago, level in samples)
    return HEADER + "".join(rows)


@pytest.mark.parametrize(
    ("samples", "is_asked", "is_urgent"),
    [
        ([(368, 24)], True, False),
        ([(3, 9), (368, 900)], True, True),
        ([(368, 24), (490, 9), (610, 9)], False, False),
        ([(250, 9), (3, 9)], False, False),
    ],
)
def test_last_years_date_hides_no_result_behind_older_ones(lab, samples, is_asked, is_urgent):
    lab.add(dated((380, 9), (120, 9)))
    said = lab.add(dated((380, 9), *samples)).err
    assert ("last-year=right" in said, "URGENT" in said) == (is_asked, is_urgent)


def test_a_doubted_year_waits_for_its_own_answer(lab, ovscreen, monkeypatch):
    lab.add(dated((120, 9)))
    lab.add(dated((120, 9), (368, 24)))
    monkeypatch.setattr(last_years_dates, "today", lambda: today() + 100)
    assert "last-year=right" in lab.add(dated((368, 24), (120, 9))).err
    assert ovscreen("held", "answer", "last-year=right", "--lab", lab.folder).status == 0
    assert lab.export().column("CA125") == ["24", "9"]


@pytest.mark.parametrize(
    ("label", "words", "is_urgent"),
    [("", "rpt 480", True), ("", "480", True), ("Comment", "rpt 480", True), ("", "rpt Jan 2023", False)],
)
def test_a_result_jotted_beside_the_table_is_urgent(lab, label, words, is_urgent):
    said = lab.add(f"{HEADER.strip()},{label}\n{ANN.strip()},{words}\n{BEA.strip()},\n").err
    assert ("URGENT" in said) == is_urgent


@pytest.mark.parametrize(("answer", "levels"), [("rerun", ["12", "14"]), ("another", ["12", "12", "14"])])
def test_a_stored_sample_id_on_a_new_date_is_asked_about_once(lab, ovscreen, answer, levels):
    lab.add(HEADER + ANN)
    later = HEADER + ANN.replace("03-01", "03-29") + BEA
    assert "rerun:a1:2022-03-29=another" in lab.add(later).err
    assert ovscreen("held", "answer", f"rerun:a1:2022-03-29={answer}", "--lab", lab.folder).status == 0
    assert lab.add(later + BEA).status == 0
    assert lab.export().column("CA125") == levels

"""A clerk's slip or correction never becomes another value, or another woman's."""

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from engine.importing.cell_parsers.names import is_nearly
from engine.importing.readers.rich_text import STRUCK, marked_cells, shared_runs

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


def test_a_sample_that_comes_again_under_another_woman_is_held(lab):
    lab.add(HEADER + ANN)
    outcome = lab.add(HEADER + "C3,Cara Cole,1952-04-18,2022-03-01,12,S1\n" + BEA)
    assert (outcome.status, "The lab has this sample ID under “A1”" in outcome.err) == (3, True)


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

"""What stands around an ordinary export costs one step at most, and hides no result."""

import openpyxl
import pytest

import ovscreen
from engine.core.options import called_from
from engine.importing.advice import ANY_COLUMN, map_option
from engine.importing.cell_parsers.numbers import read_result
from engine.importing.cell_parsers.possible_levels import level_in_result
from engine.importing.layout.captions import is_plain_title, standing_words

HEADER = "MRN,DOB,Collected,CA125"
NAMES = ("CA125", "HE4", "PSA")


def week(columns="", cells=("12", "14", "9"), day="2023-03-01"):
    return f"{HEADER}{columns}\n" + "".join(f"W{n},195{n}-04-18,{day},{each}\n" for n, each in enumerate(cells, 1))


@pytest.fixture
def waiting(lab, ovscreen):
    return lambda: ovscreen("waiting", "--lab", lab.folder).column("patient_id")


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        (",Ward", ("12,OPD", "4,800", "9,OPD")),
        (",Comment", ("12", "12,800", "9")),
        (",HE4", ("12,50", "12,050", "9,44")),
        (",HE4,Ward", ("12,50,OPD", "12,100,55", "9,44,OPD")),
    ],
)
def test_a_result_split_at_its_comma_is_held_and_urgent(lab, columns, cells):
    outcome = lab.add(week(columns, cells))
    assert ("2 new + 1 held back" in outcome.err, "URGENT: W2" in outcome.err) == (True, True), outcome.err


def test_a_split_result_can_be_retyped(lab, ovscreen):
    lab.add(week(",Ward", ("12,OPD", "4,800", "9,OPD")))
    number = ovscreen("held", "list", "--lab", lab.folder).out.splitlines()[1].partition(",")[0]
    assert ovscreen("held", "correct", number, "CA125=4800", "--lab", lab.folder).status == 0
    assert lab.export().column("CA125") == ["12", "4800", "9"]


@pytest.mark.parametrize(
    "text",
    [
        week(",HE4", ("12,50", "8,120", "9,44")),
        week(",HE4", ("12,50", "4,800", "9,44")),
        week(",Ward", ("12,7B", "14,305", "9,OPD")),
        week(",Ward", ("12,101", "14,305", "9,210")),
        week(",Ward", ("12,OPD", "14,305", "9,OPD")).replace(",", ";"),
    ],
)
def test_numbers_side_by_side_are_not_taken_for_one(score, text):
    assert score(text).status == 0


def test_two_lines_of_a_cell_are_two_numbers():
    assert (bool(read_result("12\n480", ".").cause), level_in_result("12\n480")) == (True, 480)
    assert read_result("12 480", ".").value == 12480


def test_a_result_in_a_footer_is_held_though_it_is_not_critical(lab):
    outcome = lab.add(week() + "\nW9 CA125 150\n")
    assert "3 new + 1 held back" in outcome.err


@pytest.mark.parametrize("line", ["0012345 CA125 {}", "Results x {}", "CA125 dilution 1:{}", "Total PSA is {}"])
def test_a_level_or_a_factor_is_part_of_a_title(line):
    first, second = (standing_words(line.format(number), NAMES) for number in (10, 150))
    assert (first != second, is_plain_title(first)) == (True, False)


@pytest.mark.parametrize(
    "title",
    [
        "St Mary's Hospital NHS Foundation Trust",
        "CA125 14 December 2026",
        "CA125 14/12/2026",
        "CA 125 results 14-Dec-26",
        "Run date: Monday, November 23rd 2026 9:14am",
        "*** End of report ***",
        "(4 rows affected)",
    ],
)
def test_a_usual_title_is_plain(title):
    assert is_plain_title(standing_words(title, NAMES))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Qwzx Mon 23rd Nov 2026 9:14am", "Qwzx Tue 1st Dec 2026 2:14pm"),
        ("Gedruckt von jsmith am Montag 23. März 2026", "Gedruckt von Eva Roth am Freitag 1. Mai 2026"),
    ],
)
def test_a_new_day_and_a_new_user_make_no_new_title(lab, ovscreen, waiting, first, second):
    lab.add(f"{first}\n{week()}")
    for label in ovscreen("columns", "--lab", lab.folder).column("column"):
        if label.startswith("Title"):
            ovscreen("columns", "--lab", lab.folder, "--set", f"{label}=ignore")
    assert lab.add(f"{second}\n{week(day='2023-07-01')}").status == 0
    assert waiting() == []


def test_a_footer_in_labelled_cells_is_no_woman(lab, waiting):
    assert (lab.add(week() + "Printed by:,JS,2023-03-02,\n").status, waiting()) == (0, [])


def test_the_header_of_a_printed_page_is_a_title(lab, ovscreen, tmp_path):
    book = openpyxl.Workbook()
    for line in week().splitlines():
        book.active.append(line.split(","))
    book.active.oddFooter.right.text = "Page &P of &N"
    book.save(path := tmp_path / "week.xlsx")
    assert "Title" not in ovscreen("import", path, "--lab", lab.folder).err
    book.active.oddHeader.center.text = "PRELIMINARY"
    book.save(path)
    assert "“The title” says “PRELIMINARY”" in ovscreen("score", path).err


def test_a_result_with_no_name_keeps_the_woman_above_from_bulk_signing(lab, service):
    lab.add(week().replace("W3", ",,,148\nW3"))
    assert [bool(service.patient(her).cautions) for her in ("W1", "W2", "W3")] == [False, True, False]


@pytest.mark.parametrize(
    ("address", "is_doubted"),
    [('"Qwzx of Mrs Ash, 4 High St"', True), ("Returned 12/2022", True), ('"4 High St, York"', False)],
)
@pytest.mark.parametrize("is_a_list", [True, False])
def test_words_that_come_with_a_new_address_are_read(lab, service, waiting, address, is_doubted, is_a_list):
    lab.add(week(",Address", ["12,1 Hill Rd"]))
    listed = f"MRN,DOB,Address\nW1,1951-04-18,{address}\n"
    lab.add(listed if is_a_list else week(",Address", [f"12,{address}"], "2023-07-01"))
    assert bool(waiting() if is_a_list else service.patient("W1").cautions) == is_doubted


@pytest.mark.parametrize(
    ("caller", "words"),
    [
        ("command", '--map CA125="x" --map patient_id=COLUMN'),
        ("python", 'map={"CA125": "x", "patient_id": "COLUMN"}'),
        ("window", "the choice “CA125” beside “x” and the choice “Patient ID” beside its column in the preview"),
    ],
)
def test_an_option_is_named_as_its_caller_knows_it(caller, words):
    with called_from(caller):
        assert map_option({"CA125": "x", "patient_id": ANY_COLUMN}) == words


def test_python_is_told_its_own_keywords(tmp_path):
    (path := tmp_path / "week.csv").write_text(week(day="01/03/2023"))
    with pytest.raises(ovscreen.RefusalError, match='date_order="dmy" or date_order="mdy"'):
        ovscreen.read(path)

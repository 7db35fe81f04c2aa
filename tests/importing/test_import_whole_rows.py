"""A row and a file are whole, and what is printed around them is passed over."""

import pytest
from openpyxl.comments import Comment
from support.files import save_workbook

from engine.domain.names import as_addressed
from engine.importing.readers.signed_formats import limit_shown

HEADER = "ID,DOB,Date,CA125,HE4\n"
A = "A,1955-01-01,2021-03-01,12.1,55\nA,1955-01-01,2022-03-01,13.4,56\n"
B = "B,1956-01-01,2021-04-01,14.2,61\nB,1956-01-01,2022-04-01,15.3,62\n"


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("B,1956-01-01,2023-04-01,14", "ends in the middle"),
        ("B,1956-01-01,2023-04-0", "ends in the middle"),
        ('B,1956-01-01,2023-04-01,14,"6', "never closed"),
        ('B,1956-01-01,2023-04-01,"14\n', "never closed"),
    ],
)
def test_a_last_row_that_is_cut_is_held(score, ending, cause):
    outcome = score(HEADER + A + B + ending)
    assert ("4 read + 1 held back" in outcome.err, cause in outcome.err) == (True, True), outcome.err


@pytest.mark.parametrize(
    ("ending", "warns"),
    [("Total records: 9", True), ("Page 1 of 2", True), ("Total records: 4", False), ("Page 2 of 2", False)],
)
def test_a_last_line_that_promises_more_draws_a_warning(score, ending, warns):
    assert ("may be cut short" in score(f"{HEADER}{A}{B}{ending}\n").err) == warns


def test_a_queried_id_or_date_is_held(score):
    assert "2 held back" in score(f"{HEADER}{A}C1?,1956-01-01,2021-04-01,14,61\nD1,1957-01-01,2021-04-01?,15,62\n").err


def test_a_cut_row_is_put_right_by_the_whole_file(lab, service):
    lab.add(HEADER + A + "A,1955-01-01,2023-03-01,14")
    assert lab.add(HEADER + A + "A,1955-01-01,2023-03-01,148.0,57\n").status == 0
    assert (service.lab.overview().held_rows, lab.export().column("CA125")[-1]) == ([], "148")


@pytest.mark.parametrize("text", [A + B.rstrip(), A + B + "End of report", A.replace(",56", "") + B[:-4]])
def test_a_whole_file_needs_no_last_line_end(score, text):
    assert score(HEADER + text).status == 0


@pytest.mark.parametrize(
    ("rows", "held"),
    [
        (A + "A,1955-01-01,2023-04-01,1\n" + B, 1),
        (A + "A,1955-01-01,2023-04-01,1\nC,1957-01-01,2023-04-01,1\n" + B.replace("62", ""), 2),
        (A + "A,1955-01-01,2023-04-01,14\n" + B.replace(",61", "").replace(",62", ""), 0),
        (A + "Total,2\n" + B, 0),
    ],
)
def test_a_short_row_is_held_unless_its_writer_drops_empty_cells(score, rows, held):
    assert score(HEADER + rows).err.count("fewer cells than the others") == held


@pytest.mark.parametrize(
    ("header", "is_plain"),
    [
        ("ID,Age,CA125-100", False),
        ("ID,Age,CA125 ±", False),
        ("ID (mother),Age,CA125", False),
        (",,x100\nID,Age,CA125", False),
        (",,Mean\nID,Age,CA125", False),
        ("ID,Age,CA125\n,,/100", False),
        ("Results / 100\nID,Age,CA125", False),
        ("Patient,,Qwzx\nID,Age,CA125", False),
        ("Patient,,Result\nID,Age,CA125", True),
        ("Oak Hospital,,Page 1 / 10\nID,Age,CA125®\n,,U/mL", True),
    ],
)
def test_all_that_is_in_or_around_a_header_must_be_understood(lab, service, header, is_plain):
    status = lab.add(f"{header}\nA,60,12\n").status
    assert (status == 0 and not service.patient("A").cautions) == is_plain


def test_a_last_cell_that_looks_cut_is_not_signed_in_bulk(lab, service):
    lab.add("ID,Age,CA125\nA,60,12.1\nB,60,13.2\nC,60,14.5\nD,60,14")
    assert (service.patient("C").cautions, "may be cut short" in service.patient("D").cautions[0]) == ([], True)


def test_an_open_quote_that_takes_in_short_rows_is_refused(score):
    assert "Row 2 of results.csv has a quotation mark" in score('ID,Age,CA125,HE4\nA,60,12,"55\nB,61,400\n').err


@pytest.mark.parametrize("header", ["Potilas,Syntynyt,Otettu,HE4,CA125", "Potilas,Syntynyt,Otettu,Koe yksi,Koe kaksi"])
def test_a_second_header_is_refused_in_any_language(score, header):
    assert "Row 4 starts a second table" in score(f"{HEADER}{A}{header}\n{B}").err
    assert "Row 4 starts a second table" in score(f"{header}\n{A}{HEADER}{B}").err


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}{A}MRN,Born,Collected,CA-125,HE 4\n{B}",
        f"{HEADER}{A},,,Sivu 1/2,\n{HEADER}{B},,,Sivu 2/2,\n",
        f"{HEADER}{A}Vertraulich,,,Gedruckt 02.01.2026 10:15,Seite 1 von 2\n{B}",
        f"LAB01,,02/01/2026,,Blatt 1\n{HEADER}{A}LAB01,,02/01/2026,,Blatt 2\n{HEADER}{B}",
    ],
)
def test_what_is_printed_on_each_page_is_passed_over(score, text):
    outcome = score(text)
    assert (outcome.status, outcome.out) == (0, score(HEADER + A + B).out), outcome.err


def grouped(heading, repeats_header=False):
    header, text = "Date,CA125,HE4\n", ""
    for rows in (A, B):
        her, born = rows.split(",")[:2]
        text += (
            heading.format(her, born) + "\n" + (header if repeats_header else "") + rows.replace(f"{her},{born},", "")
        )
    return text if repeats_header else header + text


@pytest.mark.parametrize("repeats_header", [False, True])
@pytest.mark.parametrize(
    "heading", ["MRN: {}  Date of birth: {}", "Patient ID:,{}\nDOB:,{}", "Hospital number,{},Born: {}"]
)
def test_a_report_that_is_grouped_by_woman_is_read(score, heading, repeats_header):
    outcome = score(grouped(heading, repeats_header))
    assert (outcome.status, outcome.out) == (0, score(HEADER + A + B).out), outcome.err


def test_headings_in_unknown_words_can_be_mapped(score):
    text = grouped("Potilas: {},Syntynyt: {}")
    assert "“Potilas” and “Syntynyt”" in score(text).err
    assert score(text, "--map", "patient_id=Potilas", "--map", "dob=Syntynyt").out == score(HEADER + A + B).out


@pytest.mark.parametrize("heading", ["Patient B", "B,1956-01-01", "DOB: 1956-01-01", "10442"])
def test_no_row_goes_to_the_woman_before_a_heading_that_is_not_understood(score, heading):
    text = grouped("Patient: {},DOB: {}").replace("Patient: B,DOB: 1956-01-01", heading)
    assert [row["CA125"] for row in score(text).of("A")] == ["12.1", "13.4"]


@pytest.mark.parametrize("heading", ["B Bea Birch,1956-01-01,", "B,,Bea Birch", "B Bea Birch,,66", "Report for 1002,,"])
def test_a_heading_that_looks_like_a_row_or_a_banner_ends_the_group(score, heading):
    top = "Report for 1001,,\nLab no,Date,CA125\nPatient: A,,DOB: 1955-01-01\nS1,2021-03-01,12\n"
    outcome = score(f"{top}{heading}\nS2,2022-03-01,95\nPatient: C,,DOB: 1957-01-01\nS3,2021-03-01,13\n")
    assert "95" not in [row["CA125"] for row in outcome.of("A")]
    assert "no patient ID" in outcome.err


@pytest.mark.parametrize(
    ("between", "year", "is_hers"),
    [
        ("", 2021, False),
        ("", 2022, False),
        ("\n", 2023, False),
        ("Total\n", 2023, False),
        ("Date,CA125,HE4\n", 2023, False),
        ("", 2023, True),
        ("Page 1 of 2\n\nDate,CA125,HE4\n", 2023, True),
        ("MRN: B,DOB: 1956-01-01\n", 2020, True),
    ],
)
def test_rows_whose_heading_may_be_missing_go_to_no_woman(score, between, year, is_hers):
    outcome = score(grouped("MRN: {},DOB: {}", True) + f"{between}{year}-04-01,95,60\n")
    assert [row["CA125"] for row in outcome.of("B") if row["CA125"] != "95"] == ["14.2", "15.3"]
    assert (len(outcome.of("B")), "no patient ID" in outcome.err) == (2 + is_hers, not is_hers)


@pytest.mark.parametrize(
    "rows",
    [
        "03/02/2022,CA125,12\n03/02/2022,HE4,50\n\n04/01/2022,CA125,13\n04/01/2022,HE4,51\n",
        "2021-03-01,CA125,12\n2022-03-01,CA125,13\n2021-03-01,HE4,50\n2022-03-01,HE4,51\n",
        "2022-03-01,CA125,12\n2021-03-01,CA125,13\n2023-03-01,CA125,14\n",
    ],
)
def test_any_order_that_a_whole_report_keeps_is_understood(score, rows):
    groups = "".join(f"MRN: W{n},DOB: 195{n}-01-21\n{rows}" for n in range(3))
    assert score("Date,Test,Result\n" + groups, "--date-order", "dmy").status == 0


def test_ids_that_stand_under_their_rows_go_to_no_row(score):
    text = "Date,CA125\n2021-03-01,12\nMRN: A,DOB: 1955-01-01\n2021-04-01,95\nMRN: B,DOB: 1956-01-01\n"
    assert "2 rows = 2 held back" in score(text).err


@pytest.mark.parametrize("footer", ["Page 1 of 2", "Printed: 2024-01-03 10:01,Page: 1", "Continued"])
def test_her_group_carries_on_over_a_page_break(score, footer):
    top = "Oak Hospital,Page {}\nDate,CA125,HE4\n"
    text = grouped("MRN: {},DOB: {}").replace("Date,CA125,HE4\n", top.format(1))
    outcome = score(text.replace("2022-04-01", f"{footer}\n{top.format(2)}2022-04-01"))
    assert (outcome.status, outcome.out) == (0, score(HEADER + A + B).out), outcome.err


@pytest.mark.parametrize("pages", ["Page 1 of 3\n{}Page 3 of 3\n", "Page 1 of 3\nPage 3 of 3\n{}"])
def test_her_group_ends_where_a_page_is_missing(score, pages):
    outcome = score(grouped("MRN: {},DOB: {}") + pages.format("2023-05-01,95,60\n"))
    assert "4 read + 1 held back" in outcome.err
    assert "95" not in [row["CA125"] for row in outcome.of("B")]


@pytest.mark.parametrize(
    ("first", "last", "is_shown"),
    [
        ("8\n", "", True),
        ("1\n", "", True),
        ("4\n", "", True),
        ("", "8\n", True),
        ("1\n", "2\n", False),
        ("", "1\n", False),
    ],
)
def test_a_bare_number_is_a_page_number_only_if_it_counts_the_pages(lab, service, first, last, is_shown):
    lab.add(HEADER + A + first + B + last)
    assert any(service.patient(her).cautions for her in "AB") == is_shown


@pytest.mark.parametrize("words", ["DECEASED", "Väärä potilas", "Alert: diluted 1:100"])
def test_no_word_of_a_heading_is_lost(lab, service, words):
    lab.add(grouped("MRN: {},DOB: {}").replace("1955-01-01", f"1955-01-01,{words}"))
    assert "Heading in column C" in " ".join(service.patient("A").cautions)


def test_a_heading_with_no_results_gives_her_details(lab):
    lab.add("MRN,DOB,Date,CA125\nW1,1955-01-01,2022-01-01,12\n")
    assert lab.add("Date,CA125\nMRN: W3,Name: Cy Cole\nMRN: W1,Name: Ann Ash\n2023-01-01,12\n").status == 0
    groups = "MRN: W1,DOB: 1955-01-01,Deceased: 2023-01-20\nMRN: W2,DOB: 1956-01-01,\n2023-03-01,12,50\n"
    assert "Her letters wait: W1. She may have died" in lab.add("Date,CA125,HE4\n" + groups).err


def test_comments_under_results_are_no_part_of_the_next_heading(score):
    text = grouped("MRN: {},DOB: {}").replace(",56\n", ",56\nComment: CA125 is 4800\nComment: phoned\n")
    outcome = score(text + "Comment: fasting\n")
    assert [outcome.of(her)[-1]["category"] == "Severe" for her in "AB"] == [True, False], outcome.err


def test_any_note_on_a_row_is_shown_to_its_signer(lab, service, tmp_path):
    def annotate(book):
        book.active["C2"].comment = Comment("Väärä potilas?", "AB")
        book.active["C1"].comment = Comment("In U/mL", "AB")

    lab.add(save_workbook(tmp_path / "r.xlsx", {"R": [["ID", "Age", "CA125"], ["A", 60, 12], ["B", 60, 13]]}, annotate))
    assert [service.patient(her).cautions for her in "AB"] == [["Notes on cells: Väärä potilas?"], []]


@pytest.mark.parametrize(
    ("code", "value", "shown"),
    [
        ('"<"0', 35, "<35"),
        ("\\>#,##0", 5000, ">5000"),
        ('"≤ "0.0', 2.5, "≤2.5"),
        ('[<2]"<2";0.0', 1.2, "<2"),
        ('[<2]"<2";0.0', 12, ""),
        ('[>=5000]">"0;[Red][<2]"<"0;0', 5000, ">5000"),
        ("[Red][>35]0;0", 40, ""),
        ('0.0;"<"0.0', -2, "<2"),
        ('0.0;"<"0.0', 2, ""),
    ],
)
def test_a_number_format_shows_a_limit(code, value, shown):
    assert limit_shown(code, value) == shown


@pytest.mark.parametrize(
    ("sent", "greeted"),
    [
        ("QUILL^HESTER^J^^MRS^^L~SMITH^HESTER", "Hester Quill"),
        ("O'BRIEN, JO", "Jo O'Brien"),
        ("MCDONALD-LEE, MARY ANN", "Mary Ann McDonald-Lee"),
        ("VAN DER BERG, ANNA", "Anna van der Berg"),
        ("ada ash", "Ada Ash"),
        ("FAY FOX III", "Fay Fox III"),
        ("Kay Kale, PhD", "Kay Kale PhD"),
        ("KALE, KAY JR.", "Kay Kale Jr"),
        ("ADA OBE", "Ada Obe"),
        ("Siobhán de Búrca", "Siobhán de Búrca"),
        ("DeVito, J R", "J R DeVito"),
    ],
)
def test_a_name_is_printed_as_she_would_write_it(sent, greeted):
    assert as_addressed(sent) == greeted


def test_a_lab_remembers_its_order_of_dates_and_refuses_a_file_that_proves_the_other(lab):
    def week(date):
        return f"ID,DOB,Date,CA125\nA,1955-01-01,{date},12\n"

    assert lab.add(week("02/03/2021")).status == 2
    assert [lab.add(week("02/03/2021"), "--date-order", "dmy").status, lab.add(week("04/05/2022")).status] == [0, 0]
    assert "This lab's dates have the day first, but 06/25/2023" in lab.add(week("06/25/2023")).err
    assert [lab.add(week("06/25/2023"), "--date-order", "mdy").status, lab.add(week("07/08/2024")).status] == [0, 0]
    assert lab.export().column("sample_date") == ["2021-03-02", "2022-05-04", "2023-06-25", "2024-08-07"]


@pytest.mark.on_both_databases
def test_a_check_digit_is_checked_in_every_way_in_once_the_lab_has_named_its_kind(lab, ovscreen):
    """943 476 5919 is the example in the NHS's data dictionary."""
    assert lab.add("ID,Age,CA125,NHS number\nA,60,12,943 476 5911\n").status == 0
    assert ovscreen("national-number", "nhs", "--lab", lab.folder).out == "nhs\n"
    outcome = lab.add("ID,Age,CA125,NHS number\nB,60,12,943 476 5919\nC,60,12,943 476 5918\n")
    assert "D3: 9434765918 is not a valid NHS number" in outcome.err
    assert "1 new + 1 held back" in outcome.err
    assert "not a valid" in lab.add("NHS number,Age,CA125\n9434765917,60,12\n").err
    for command in (["enrol", "D", "--born", "1960-01-01"], ["details", "A"]):
        assert "not a valid" in ovscreen(*command, "--national-id", "9434765916", "--lab", lab.folder).err


def test_an_unknown_test_in_a_sample_with_no_ca125_is_asked_about_once(lab, ovscreen):
    def week(her):
        tests = (("HE4", 55, "pmol/L"), ("S-Mk12", 14, "kU/L"), ("Sodium", 140, ""), ("Qx", 5, "mmol/L"))
        return "ID,Age,Test,Result,Unit\n" + "".join(f"{her},60,{name},{value},{unit}\n" for name, value, unit in tests)

    assert "1 new + 1 held back + 2 of other tests" in lab.add(week("A")).err
    assert ovscreen("held", "answer", "test:s-mk12=CA125", "--lab", lab.folder).status == 0
    assert (lab.add(week("B")).status, lab.export().column("CA125")) == (0, ["14", "14"])
    assert lab.add(week("C").replace("S-Mk12", "Zq")).status == 3
    assert ovscreen("held", "answer", "test:zq=other", "--lab", lab.folder).status == 0

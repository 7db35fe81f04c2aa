"""What the patient page and the PDF say, and that users' text stays text on its way out."""

import csv
import datetime as dt
import io
import re
from dataclasses import replace

import openpyxl
import pypdf
import pytest
from support.files import CLEAN, HEADER, PUBLIC_DATA, history, needs_public_data, pdf_pages

from engine.core.formatting import one_in
from engine.core.outputs import safe_stem
from engine.reports.pdf import Issue, Letterhead, report_pdf
from engine.service.lab import Lab
from engine.service.reporting.documents import patient_document, patient_reports
from engine.service.reporting.patients import open_patient

AWKWARD = ["=1+1", "<b>x</b>", "../x", '#panic("x") $a$ *b*', "@SUM(1)", "O'Neil; DROP TABLE--", "C:\\con"]


def page_of(lab, table, patient_id="A"):
    lab.add(table)
    return open_patient(Lab(lab.folder), patient_id).page


@pytest.fixture
def reports(lab, ovscreen, tmp_path):
    def write(*flags):
        outcome = ovscreen("report", "--lab", lab.folder, "--out", tmp_path / "reports", *(flags or ["--all"]))
        assert outcome.status == 0, outcome.err
        return sorted((tmp_path / "reports").iterdir())

    return write


@pytest.mark.parametrize(
    ("risk", "text"),
    [
        (0.97, "over 1 in 2"),
        (1 / 9.4, "1 in 9"),
        (1 / 85.4, "1 in 85"),
        (1 / 1849, "1 in 1,800"),
        (1e-9, "under 1 in 1,000,000"),
    ],
)
def test_risks_are_whole_with_two_figures_and_stop_at_one_in_two(risk, text):
    assert one_in(risk) == text


def test_the_report_is_one_page_with_all_that_a_consultant_needs(lab, reports):
    lab.add(CLEAN)
    Lab(lab.folder).change(name="North Lab")
    (path,) = reports("--patient", "0004560")
    (text,) = pdf_pages(path)
    risk = one_in(float(lab.export().of("0004560")[-1]["risk"]))
    needed = [
        "North Lab",
        "0004560",
        "2 Nov 1951",
        "CA125 (U/mL)",
        "HE4 (pmol/L)",
        "24.5",
        "Elevated",
        risk,
        "1 in 1,900",
    ]
    needed += [
        "transvaginal scan",
        "19 Jul 2023",
        "drives this risk",
        "change-point",
        "bloating",
        "not a certified medical device",
    ]
    assert [words for words in needed if words not in text] == []
    assert "ROCA" not in text


@pytest.mark.parametrize(("paper", "width"), [("a4", 595), ("letter", 612)])
def test_twelve_visits_fit_one_page_of_either_paper(lab, reports, paper, width):
    lab.add(history("12 13 " * 5 + "12 22", "patient_id,age,CA125,HE4", tail=",55"))
    Lab(lab.folder).change(paper=paper, name="North Lab", address="1 High Street")
    pages = pypdf.PdfReader(reports()[0]).pages
    assert [round(page.mediabox.width) for page in pages] == [width]


def test_every_page_of_a_long_report_stands_alone(lab, reports):
    days = [dt.date(2001, 1, 1) + dt.timedelta(120 * visit) for visit in range(60)]
    lab.add(HEADER + "".join(f"LONG-1,1950-01-01,{day},12,55\n" for day in days))
    pages = pdf_pages(reports()[0])
    assert len(patient_document(Lab(lab.folder), "LONG-1").pictures(20)) == len(pages) > 1
    for number, text in enumerate(pages, 1):
        for words in (
            "LONG-1",
            "Sample: 21 May 2020",
            "Issued:",
            f"Page {number} of {len(pages)}",
            "simulated data",
            "not clinically validated",
        ):
            assert words in text


def test_with_ages_the_report_shows_her_age_in_place_of_dates(lab, reports):
    lab.add(history("12 13"))
    assert "Sample: Age 61" in pdf_pages(reports()[0])[0]


def test_the_page_names_the_marker_that_drove_the_risk_and_when_it_began(lab):
    values = [(12, 55), (13, 56), (12, 57), (12, 58), (13, 110), (12, 230)]
    table = HEADER + "".join(f"A,1955-01-01,{2015 + n}-01-01,{ca125},{he4}\n" for n, (ca125, he4) in enumerate(values))
    sentences = " ".join(page_of(lab, table).explanation)
    assert re.search(
        r"HE4 is [\d.]+ times her baseline and drives this risk; .* began between \w+ 201[78] and \w+ 2018", sentences
    )
    assert "CA125 shows no clear rise" in sentences


def test_a_woman_with_a_held_row_is_never_shown_her_old_risk(lab, reports):
    page = page_of(lab, "ID,Age,CA125\nA,60,12\nA,61,13\nA,62,4O\n")
    assert (page.badge.word, page.risk) == ("Unresolved", "")
    assert "“4O” is not a number" in pdf_pages(reports()[0])[0]


@pytest.mark.parametrize(
    "rows",
    [
        "A,60,,",
        "A,19,12,40",
        "A,60,,55",
        "A,old,12,55\nB,60,12,55",
        "A,60,<2,<15",
        "A,60,>5000,\nA,95,0.6,",
        "A,60,12,\nA,60.01,9e8,",
    ],
)
def test_every_kind_of_woman_gets_a_report(lab, reports, rows):
    lab.add("ID,Age,CA125,HE4\n" + rows)
    text = pdf_pages(reports("--patient", "A")[0])[0]
    assert "Page 1 of 1" in text
    assert not re.search(r"\b(nan|inf|None)\b", text)


def awkward_table(text_file):
    path = text_file("")
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows(
            [["patient_id", "name", "age", "CA125"], *([text, text, 60, 12] for text in AWKWARD)]
        )
    return path


def test_awkward_ids_and_names_stay_text_in_reports_and_cannot_steer_a_path(lab, reports, text_file, tmp_path):
    lab.add(awkward_table(text_file))
    paths = reports()
    assert sorted(tmp_path.rglob("*.pdf")) == paths
    texts = [pdf_pages(path)[0] for path in paths]
    # As her name and her ID, at the head and at the foot.
    assert [
        sum(text.count(awkward) == (4 if len(awkward.encode()) < 40 else 3) for text in texts) for awkward in AWKWARD
    ] == [1] * len(AWKWARD)


def test_awkward_ids_stay_text_in_sheets(ovscreen, text_file, tmp_path):
    source = awkward_table(text_file)
    ovscreen("score", source, "--out", tmp_path / "scores.xlsx")
    cells = next(openpyxl.load_workbook(tmp_path / "scores.xlsx")["Results"].iter_cols(min_row=2))
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in sorted(AWKWARD)]
    as_csv = ovscreen("score", source)
    assert {"'=1+1", "'@SUM(1)"} <= set(as_csv.column("patient_id"))
    assert ovscreen("score", text_file(as_csv.out, "again.csv")).out == as_csv.out


def test_different_ids_never_share_a_file_name():
    ids = ["a/b", "a-b", "A-B", "a_b", "a b", "..", ".", "é", "è", "X" * 99, "X" * 100]
    assert len({safe_stem(patient_id).casefold() for patient_id in ids}) == len(ids)


def test_the_window_never_overwrites_a_report(lab, tmp_path):
    lab.add(CLEAN)
    names = [
        patient_reports(Lab(lab.folder), ["0000123"]).save_in(tmp_path, lambda stage, done: None)[0].name
        for _ in range(2)
    ]
    assert names == ["0000123_2023-03-01.pdf", "0000123_2023-03-01 (2).pdf"]


@needs_public_data
def test_real_cancer_free_women_go_from_import_to_reports(lab, reports):
    assert lab.add(PUBLIC_DATA / "nhanes-ca125.xlsx").status == 0
    exported = lab.export()
    categories = exported.column("category")
    assert len(categories) == len(reports()) == 641
    assert categories.count("Normal") >= 0.75 * 641
    assert categories.count("Severe") <= 1
    assert sum(map(float, exported.column("risk"))) < 1.2


def test_a_level_that_was_always_high_is_not_called_a_rise(lab):
    page = page_of(lab, history("150 148 151"))
    assert "began" not in " ".join(page.explanation)
    assert not any(line.heavy for line in page.charts[1].lines)


def test_a_repeat_that_gave_no_result_is_asked_for_now_and_not_in_three_months(lab):
    rows = "A,1950-01-01,2020-01-01,12,\nA,1950-01-01,2021-01-01,12,\nA,1950-01-01,2022-01-01,17,\n"
    page = page_of(lab, HEADER + rows + "A,1950-01-01,2022-04-01,haemolysed,\n")
    assert "She stays Intermediate" in " ".join(page.explanation)
    assert page.instruction == "Repeat the blood test now."


def test_a_due_date_before_her_latest_sample_is_called_overdue(lab):
    page = page_of(lab, HEADER + "A,1950-01-01,2020-01-01,12,55\nA,1950-01-01,2022-01-01,,55\n")
    assert page.instruction == "Measure CA125 now. Overdue since 1 Jan 2021."


def test_every_page_of_a_signed_report_has_its_footer_however_it_runs_over(service):
    service.paste("patient_id,age,CA125\n" + "".join(f"A,{50 + n / 2},12\n" for n in range(45)))
    page, heading = service.patient("A").page, Letterhead("North Lab", "", "a4")
    issue = Issue(dt.date(2026, 1, 1), "1 Jan 2026", [], "R1-ABCD", "A. Signer", "A comment. " * 12)
    for results in (5, *range(24, 46, 3)):
        pdf = report_pdf(replace(page, visits=page.visits[:results]), heading, issue)
        texts = [" ".join(each.extract_text().split()) for each in pypdf.PdfReader(io.BytesIO(pdf)).pages]
        for number, text in enumerate(texts, 1):
            for words in (f"Page {number} of {len(texts)}", "A · Sample", "Report R1-ABCD", page.caution):
                assert words in text, (results, number)

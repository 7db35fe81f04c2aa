"""Files that 0.1.0 misread, and others of their kinds."""

import datetime as dt

import pytest
from support.files import CLEAN, HEADER, LAB_FILES, TESTS, save_workbook

CASES = TESTS / "field-cases"
ROWS = [line.split(",") for line in CLEAN.splitlines()]


def risks(outcome):
    return {(row["patient_id"], row["sample_date"]): row["risk"] for row in outcome.rows if row["risk"]}


@pytest.mark.parametrize(
    ("name", "held", "said", "scored"),
    [
        ("status-cancelled.csv", 1, "“Cancelled”", 12),
        ("status-unknown-word.csv", 1, "“storniert”", 12),
        ("voided.csv", 1, "“voided” says “true”", 12),
        ("comment-do-not-report.csv", 1, "Haemolysed, unreliable, do not report", 12),
        ("fluid-in-a-column.csv", 1, "only blood is scored", 12),
        ("struck-out.xlsx", 1, "struck out", 12),
        ("code-for-text.csv", 1, "9999999 looks like a code", 11),
        ("code-for-missing.csv", 2, "--answer number:999=missing", 9),
        ("placeholder-date.csv", 1, "1 Jan 1970", 9),
        ("one-woman-two-ids.csv", 1, "“0555001” has the details of “0004560”", 11),
        ("one-id-two-women.csv", 1, "this row is of Eve Elder", 11),
    ],
)
def test_the_harmful_row_is_held_and_no_other_risk_changes(ovscreen, score, name, held, said, scored):
    outcome = ovscreen("score", CASES / name)
    assert (outcome.status, f"+ {held} held back" in outcome.err, said in outcome.err) == (3, True, True), outcome.err
    assert len(risks(outcome)) == scored
    assert risks(outcome).items() <= risks(score(CLEAN)).items()


@pytest.mark.parametrize(
    ("name", "flags", "said"),
    [
        ("fluid-in-the-name.csv", [], "1 of another test"),
        ("cyrillic-letters.csv", [], "23 read"),
        ("loinc-83082.csv", [], "23 read"),
        ("redcap-other-form.csv", [], "4 notes"),
        ("ways-to-write-nothing.csv", [], "12 read"),
        ("status-unknown-word.csv", ["--answer", "cell:result-status:storniert=skip"], "1 dismissed"),
        ("struck-out.xlsx", ["--answer", "hidden-rows=skip"], "1 dismissed"),
        ("one-woman-two-ids.csv", ["--answer", "woman:0555001:0004560=same"], "12 read"),
    ],
)
def test_it_scores_as_the_clean_file_does(ovscreen, score, name, flags, said):
    outcome = ovscreen("score", CASES / name, *flags)
    assert (outcome.status, outcome.out, said in outcome.err) == (0, score(CLEAN).out, True), outcome.err


@pytest.mark.parametrize("name", ["sign-as-letters.csv", "sign-under-any-header.csv"])
def test_a_sign_in_its_own_column_makes_a_limit(ovscreen, name):
    outcome = ovscreen("score", CASES / name)
    assert (outcome.status, [cell for cell in outcome.column("CA125") if cell[0] in "<>"]) == (0, ["<10", ">1000"])


def test_signs_that_could_be_anothers_or_are_unknown_are_asked_about(score):
    table = "ID,Age,CA125,Op,HE4\nA,60,12,,55\nB,60,5000,>,60\n"
    assert score(table).status == 3
    assert score(table, "--answer", "signs:op=CA125").column("CA125") == ["12", ">5000"]
    assert "not a known sign" in score("ID,Age,Qualifier,CA125\nA,60,,12\nB,60,ca,40\n").err


def test_days_from_another_origin_are_asked_about(ovscreen, score):
    path = CASES / "days-since-1960.csv"
    outcome = ovscreen("score", path)
    assert (outcome.status, outcome.out, "origin:sample-date=1960" in outcome.err) == (2, "", True)
    answered = ovscreen("score", path, "--answer", "origin:sample-date=1960")
    assert answered.column("sample_date") == score(CLEAN).column("sample_date")


@pytest.mark.parametrize(("header", "pre", "post"), [("Premenopausal", "yes", "no"), ("Menopause", "1", "2")])
def test_a_code_that_may_mean_either_status_is_asked_about_once(lab, service, header, pre, post):
    top = f"ID,DOB,Date,CA125,{header}\n"
    text = f"{top}A,1970-01-01,2022-03-01,12,{pre}\nB,1971-01-01,2022-03-01,13,{post}\n"
    mapped = ["--map", f"menopause={header}"]
    assert "2 held back" in lab.add(text, *mapped).err
    answers = [f"--answer=menopause:{header}:{each}" for each in (f"{pre}=pre", f"{post}=post")]
    assert lab.add(text, *mapped, *answers).status == 0
    assert lab.add(f"{top}C,1969-01-01,2022-03-08,14,{pre}\n").status == 0
    assert ("Menopause", "Premenopausal") in service.patient("C").page.facts


def test_a_column_called_premenopausal_is_suggested_as_her_menopause(lab):
    assert "Premenopausal=menopause" in lab.add("ID,DOB,Date,CA125,Premenopausal\nA,1970-01-01,2022-03-01,12,Y\n").err


def test_a_coding_in_the_header_is_asked_about_once(lab, service):
    outcome = lab.add(CASES / "menopause-coded.csv")
    answer = next(word for word in outcome.err.split() if word.startswith("coding:"))
    assert (outcome.status, lab.add(CASES / "menopause-coded.csv", "--answer", answer).status) == (2, 0)
    assert lab.add((CASES / "menopause-coded.csv").read_text().replace("A1", "A2")).status == 0
    assert ("Menopause", "Premenopausal") in service.patient("A2").page.facts


@pytest.mark.parametrize(
    ("name", "encoding", "patient_id", "her_name"),
    [
        ("polish-windows.csv", "cp1250", "Ł0000123", "Łęcka Żaneta"),
        ("russian-windows.csv", "cp1251", "ИБ0000123", "Тестова Анна"),
    ],
)
def test_a_windows_code_page_is_found_and_named(lab, service, name, encoding, patient_id, her_name):
    outcome = lab.add(CASES / name)
    assert (outcome.status, f"read as {encoding}" in outcome.err) == (0, True), outcome.err
    assert service.patient(patient_id).page.name == her_name


def test_a_named_code_page_is_remembered_and_unicode_is_still_read(lab, service, text_file):
    def week(patient_id, encoding):
        return text_file(f"ID,Name,Age,CA125\n{patient_id},Hélène,60,12\n", encoding=encoding)

    lab.add(week("A", "cp1252"), "--encoding", "cp1252")
    lab.add(week("B", "cp1252"))
    lab.add(week("C", "utf-8"))
    assert [service.patient(her).page.name for her in "ABC"] == ["Hélène"] * 3


def test_the_name_in_the_semicolon_file_keeps_its_umlaut(lab, service):
    lab.add(LAB_FILES / "semicolon-decimal-comma.csv")
    assert any("Müller" in name for name in service.lab.overview().worklist.name)


@pytest.mark.parametrize("name", ["CA125 (Roche, ascites)", "CA125 (diluted)", "CA125 urine", "CA125 [new]"])
def test_nothing_left_over_in_a_tests_name_is_dropped(score, name):
    outcome = score(f'ID,Age,Test,LOINC,Result,Unit\nA,60,CA125,,12,U/mL\nB,60,"{name}",10334-1,410,U/mL\n')
    assert [row["CA125"] for row in outcome.rows if row["risk"]] == ["12"]


def test_a_column_that_may_be_a_marker_is_not_passed_over(score):
    table = "ID,Age,CA125 ECLIA,HE4 (diluted)\nA,60,12,900\n"
    assert "“HE4 (diluted)” may be HE4" in score(table).err
    assert score(table, "--ignore", "HE4 (diluted)").column("CA125") == ["12"]


def test_a_numbered_column_speaks_of_one_visit_only_if_every_visit_has_one(score):
    table = "ID,Age 1,CA125 1,Age 2,CA125 2,{}\nA,60,12,61,410,{}\nB,60,12,61,13,,\n"
    assert [bool(row["risk"]) for row in score(table.format("Note 1,Note 2", ",Void")).of("A")] == [True, False]
    assert [bool(row["risk"]) for row in score(table.format("Note 2", "Void")).of("A")] == [False, False]


def test_a_high_result_and_a_lone_999_go_straight_through(score):
    assert score("ID,Age,CA125,HE4\nA,60,24000,900\nB,60,999,60\nC,60,>9999,60\n").status == 0


@pytest.mark.parametrize("nothing", ["\\N", "#NULL!", "UNK"])
def test_cells_as_other_systems_write_them(score, nothing):
    outcome = score(f"ID,Age,CA125,HE4,menopause\nA,48,41.0 (H) (c),{nothing},Post (HRT)\n")
    assert (outcome.status, outcome.column("risk")) == (
        0,
        score("ID,Age,CA125,menopause\nA,48,41,post\n").column("risk"),
    )


@pytest.mark.parametrize(
    ("dates", "read"),
    [
        (["17 lutego 2021", "3 listopada 2021"], ["2021-02-17", "2021-11-03"]),
        (["17 veljače 2021", "3 listopada 2021"], ["2021-02-17", "2021-10-03"]),
        (["17 февраля 2021", "3-Mrz-2022"], ["2021-02-17", "2022-03-03"]),
    ],
)
def test_months_in_other_languages(score, dates, read):
    assert score(HEADER + "".join(f"A,1950-01-01,{date},12,55\n" for date in dates)).column("sample_date") == read


@pytest.mark.parametrize(
    "table",
    [
        "ID,DOB,Test,Units,2020-03-01,2021-03-01\nA,1955-01-01,CA125,U/mL,12,14\nA,1955-01-01,HE4,pmol/L,55,\n",
        "ID,DOB,Test,2020-03-01,2021-03-01\nA,1955-01-01,CA125,12,14\n,,HE4,55,\n,,Sodium,140,141\n",
        "Patient ID: A\nDOB:,1955-01-01\n\n,1 Mar 2020,1 Mar 2021\nCA125,12,14\nHE4,55,\n",
    ],
)
def test_a_cumulative_report(score, table):
    assert score(table).out == score(HEADER + "A,1955-01-01,2020-03-01,12,55\nA,1955-01-01,2021-03-01,14,\n").out


def test_a_row_with_no_id_and_two_dates_is_not_a_cumulative_header(score):
    outcome = score("ID,DOB,Date,CA125\nA,19550101,20200301,12\n,19560101,20200301,13\nB,19570101,20200301,14\n")
    assert "2 read + 1 held back" in outcome.err


def test_a_second_womans_cumulative_report_is_not_taken_for_the_firsts(score):
    block = "Patient ID: {}\nDOB: 1955-01-01\nTest,2020-03-01,2021-03-01\nCA125,12,14\n"
    assert "Row 5 starts a second cumulative report" in score(block.format("A") + block.format("B")).err


def test_rows_left_out_while_hidden_come_in_once_they_are_shown(lab, tmp_path):
    def hide(book):
        book.active.row_dimensions[4].hidden = True

    filtered = save_workbook(tmp_path / "filtered.xlsx", {"R": ROWS}, hide)
    assert "1 row is hidden" in lab.add(filtered).err
    assert lab.add(filtered, "--answer", "hidden-rows=skip").status == 0
    assert "1 new" in lab.add(save_workbook(tmp_path / "whole.xlsx", {"R": ROWS})).err


def test_advice_fits_the_file(ovscreen, score, tmp_path, text_file):
    advice = score("ID,Age,Exam,Reading\nA,60,CA125,12\n").err
    assert ('--map test="Exam" --map result=COLUMN' in advice, "CA125=COLUMN" in advice) == (True, False)
    for flags in ([], ["--map", "patient_id=ID (column A)"]):
        assert "side by side" in score("ID,Age,CA125,,ID,Age,CA125\nA,60,12,,B,61,400\n", *flags).err
    sheets = {"Cover": [["Printed", dt.date(2020, 1, 1)]], "Data": [["ID", "Age", "Level 1"], ["A", 60, 12]]}
    refusal = ovscreen("score", save_workbook(tmp_path / "many.xlsx", sheets)).err
    assert ("the sheet “Data”" in refusal, "“Cover” with --sheet" in refusal) == (True, True)


def test_a_protected_xls_is_not_called_damaged(ovscreen, tmp_path):
    content = bytearray((LAB_FILES / "clean.xls").read_bytes())
    second_record = content.index(b"\x09\x08\x10\x00\x00\x06\x05\x00") + 20
    content[second_record : second_record + 2] = b"\x2f\x00"
    (tmp_path / "locked.xls").write_bytes(content)
    assert "protected by a password" in ovscreen("score", tmp_path / "locked.xls").err

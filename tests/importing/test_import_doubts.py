"""Files that read without a bad cell, and would still give a wrong risk or lose a row."""

import datetime as dt

import pandas as pd
import pytest
from support.files import CLEAN, HEADER, save_workbook

ROWS = [line.split(",") for line in CLEAN.splitlines()]


def two_years(folder, header):
    return save_workbook(folder / "years.xlsx", {"2021": ROWS[:7], "2022": [*filter(None, [header]), *ROWS[7:]]})


def renamed(*places):
    return [f"Theirs {'abcde'[place]}" if place in places else name for place, name in enumerate(ROWS[0])]


@pytest.mark.parametrize("header", [renamed(0), renamed(2), renamed(3, 4), None])
def test_a_sheet_that_carries_on_under_other_headers_is_not_passed_over(ovscreen, tmp_path, header):
    outcome = ovscreen("score", two_years(tmp_path, header))
    assert (outcome.status, "more results in “2022”" in outcome.err) == (2, True)


def test_naming_the_sheet_of_results_keeps_the_risk_groups(ovscreen, score, tmp_path):
    path = save_workbook(tmp_path / "r.xlsx", {"A": ROWS, "Women": [["ID", "risk_group"], ["0000123", "BRCA1"]]})
    assert ovscreen("score", path, "--sheet", "A").out == ovscreen("score", path).out != score(CLEAN).out


def test_a_later_sheets_column_can_be_mapped(ovscreen, score, tmp_path):
    assert ovscreen("score", two_years(tmp_path, renamed(2)), "--map", "sample_date=Theirs c").out == score(CLEAN).out


@pytest.mark.parametrize(
    "other",
    [
        [["Date", "Control", "Lot", "CA125", "Target"], [dt.date(2022, 1, 5), "Low", "A1", 21.0, 20]],
        [["patient_id", "CA125", "Comment"], ["0000123", 11.8, "Latest"]],
        [["Exported on", dt.date(2023, 5, 1)], ["Rows", 12]],
        [["Exported", dt.date(2023, 5, 1), "Rows", 12, "by A"]],
        [[*ROWS[0][:3], "Finding", "Where"], [*ROWS[1][:3], "Normal", "Clinic"]],
    ],
)
def test_other_sheets_raise_no_question(ovscreen, score, tmp_path, other):
    assert ovscreen("score", save_workbook(tmp_path / "r.xlsx", {"A": ROWS, "B": other})).out == score(CLEAN).out


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [("Result Status", "Final", "Entered in error"), ("Order status", "F", "W"), ("Specimen Type", "Serum", "Ascites")],
)
def test_a_withdrawn_result_or_one_not_of_blood_is_held(score, column, good, bad):
    text = f"ID,Age,Test,Result,{column}\nA,60,CA125,12,{good}\nB,60,CA125,900,{bad}\nC,60,CA125,not done,{bad}\n"
    outcome = score(text)
    assert ("1 held back" in outcome.err, bad in outcome.err) == (True, True)
    assert [(row["risk"], row["category"]) for row in outcome.of("B")] == [("", "Severe")]
    assert score(text, "--ignore", column).status == 0


def test_every_status_counts_but_only_a_scored_marker_holds_a_row(score):
    rows = "A,60,CA125,12,Done,Rejected\nB,60,CA125,12,Done,Final\nB,60,CA19-9,7,Cancelled,\n"
    outcome = score("ID,Age,Test,Result,Order status,Sample status\n" + rows)
    assert outcome.column("category") == ["", "Normal"]


def test_a_row_of_details_before_her_visits_is_no_visit(score):
    lines = []
    for number, (her, born, *visit) in enumerate(ROWS[1:]):
        lines += [f"{her},{born},,,\n"] * (number % 3 == 0) + [f"{her},,{','.join(visit)}\n"]
    outcome = score(HEADER + "".join(lines))
    assert (outcome.status, outcome.out) == (0, score(CLEAN).out)


def test_the_row_names_of_an_r_table_are_passed_over(score):
    lines = [
        "\t".join(f'"{name}"' for name in ROWS[0]),
        *("\t".join([f'"{number}"', *row]) for number, row in enumerate(ROWS[1:], 1)),
    ]
    assert score("\n".join(lines)).out == score(CLEAN).out
    assert "more cells than the header" in score("ID\tAge\tCA125\n101\t60\t12\t55\n102\t58\t120\t60\n").err


def test_a_unit_that_changes_partway_down_is_caught(score):
    outcome = score(CLEAN + f"0000123,{ROWS[1][1]},2024-03-01,0.0846,55\n")
    assert (outcome.status, "far too low" in outcome.err, outcome.of("0000123")[-1]["risk"]) == (3, True, "")


def test_a_risk_group_in_doubt_is_not_the_population(score):
    assert [row["risk"] != "" for row in score("ID,Age,CA125,risk_group\nA,60,12,?\nB,60,12,-\n").rows] == [False, True]


def test_row_numbers_are_not_taken_for_ids(score):
    text = "ID,Name,DOB,Date,CA125,HE4\n" + "".join(f"{n},{','.join(row)}\n" for n, row in enumerate(ROWS[1:], 1))
    assert "seems to number the rows" in score(text).err
    assert score(text, "--map", "patient_id=Name").out == score(CLEAN).out


def test_one_sample_under_two_women_is_held_but_visit_numbers_are_not(score):
    def table(*samples):
        rows = zip("AABB", (2020, 2021, 2019, 2021), (12, 80, 13, 80), samples, strict=True)
        lines = (f"{her},1955-01-01,{year}-03-01,{value},{sample}\n" for her, year, value, sample in rows)
        return "ID,DOB,Date,CA125,sample_id\n" + "".join(lines)

    assert "2 held back" in score(table("S1", "S2", "S3", "S2")).err
    assert score(table(1, 2, 1, 2)).status == 0


@pytest.mark.parametrize(
    ("first", "again", "other"),
    [
        ("ID,DOB,Date,CA125\nA,1955-01-01,2021-03-01,31\n", ("03-01", "03-02"), ("03-01,31", "03-02,32")),
        ("ID,Age,CA125\nA,60.85,31\n", ("60.85", "60.851"), ("60.85", "60.95")),
    ],
)
def test_a_visit_sent_again_with_its_time_mended_is_not_counted_twice(lab, first, again, other):
    lab.add(first)
    assert "same results within 3 days" in lab.add(first.replace(*again), name="again.csv").err
    assert "1 new" in lab.add(first.replace(*other), name="other.csv").err


def test_a_fit_holds_the_cases_whose_diagnosis_it_cannot_read(cohort, fit, ovscreen):
    table = pd.read_csv(cohort, dtype=str)
    hers = table.patient_id == table.patient_id[table.outcome == "case"].iloc[0]
    table.loc[hers, "diagnosis_date"] = "2022-10"
    table.loc[table.outcome == "control", "diagnosis_date"] = "none"
    table.loc[table.patient_id.duplicated(), "outcome"] = ""
    table.to_csv(cohort, index=False)
    outcome = fit(cohort, "--method", "peb")
    assert (outcome.status, f"{hers.sum()} held back" in outcome.err, "2022-10" in outcome.err) == (3, True, True)
    assert ovscreen("score", cohort).status == 0


def test_a_fit_says_when_a_whole_year_of_diagnosis_costs_it_samples(cohort, fit):
    table = pd.read_csv(cohort, parse_dates=["date_of_birth", "diagnosis_date"])
    table["diagnosis_age"] = (table.pop("diagnosis_date") - table.date_of_birth).dt.days // 365.25
    table.to_csv(cohort, index=False)
    told = fit(cohort, "--method", "peb").err
    assert ("in whole years" in told, "taken after diagnosis" in told) == (True, False)


def test_a_model_of_logarithms_does_not_score_concentrations(cohort, fit, ovscreen, score):
    table = pd.read_csv(cohort)
    table.assign(CA125=table.CA125.apply("log2")).to_csv(cohort, index=False)
    model = fit(cohort, "--method", "peb", "--markers", "CA125", "--transform", "none").path
    assert ovscreen("score", cohort, "--model", model).status == 0
    assert score("ID,Age,CA125\nA,60,14.6\n", "--model", model).status == 0
    outcome = score(CLEAN, "--model", model)
    assert (outcome.status != 0, "on a log scale" in outcome.err) == (True, True)


def test_a_leap_within_weeks_does_not_reassure(service):
    visits = {"2020-01-20": 12, "2021-01-20": 13, "2022-01-20": 12}
    for her, leap in (("A", 900), ("B", 30)):
        lines = (f"{her},1960-03-15,{on},{value},\n" for on, value in (visits | {"2022-02-17": leap}).items())
        service.add(HEADER + "".join(lines), name=f"{her}.csv")
    told = " ".join(service.patient("A").page.explanation)
    assert ("so this visit is Severe" in told, "risen 75-fold" in told) == (True, True)
    assert service.patient("B").page.badge.word != "Normal"

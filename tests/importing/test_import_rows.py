"""Cells and rows: what is read, what is asked, and what is held back."""

import pytest
from support.files import CLEAN, HEADER

GOOD = "Z,1950-01-01,2020-01-01,12.5,55\n"


@pytest.mark.parametrize(
    ("written", "reported"),
    [
        ('"12,1"', "12.1"),
        ('"1,250.5"', "1250.5"),
        ('"1.250,5"', "1250.5"),
        ('"1,250"', "1250"),
        ("1 250", "1250"),
        ("1'250", "1250"),
        ("1.25E+03", "1250"),
        ("12.1 U/mL", "12.1"),
        ("12.1kU/L", "12.1"),
        ("45 H", "45"),
        ("*45", "45"),
        ("45 U/mL (H)", "45"),
        ("< 2", "<2"),
        ("≤2", "<2"),
        ('">5,000"', ">5000"),
        ("\uff11\uff12", "12"),
        ("\u00a012\t", "12"),
    ],
)
def test_a_result_as_people_write_it(score, written, reported):
    outcome = score(HEADER + f"A,1950-01-01,2020-01-01,{written},55\n" + GOOD)
    assert (outcome.status, outcome.rows[0]["CA125"]) == (0, reported)


def test_flags_are_kept_and_a_flag_column_can_make_a_limit(score):
    rows = score("ID,Age,CA125,Flag\nA,60,45*,H\nB,60,5000,>\n").rows
    assert "CA125 is flagged * H" in rows[0]["notes"]
    assert rows[1]["CA125"] == ">5000"


@pytest.mark.parametrize("words", ["haemolysed", "Insufficient sample", "QNS", "not done", "0"])
def test_words_for_no_result_keep_the_visit_without_a_score(score, words):
    outcome = score(HEADER + f"A,1950-01-01,2020-01-01,{words},\n")
    assert (outcome.status, outcome.rows[0]["CA125"], outcome.rows[0]["category"]) == (0, words, "")
    assert words in outcome.rows[0]["notes"]


@pytest.mark.parametrize(
    "written",
    [
        "2021-02-17",
        "2021/2/17",
        "17/02/2021",
        "2/17/2021",
        "17.02.21",
        "17-Feb-21",
        "17FEB2021:09:30:00",
        "17th February 2021",
        '"Wednesday, February 17, 2021"',
        "17 févr. 2021",
        "2021-02-17T23:30:00+01:00",
        "2/17/2021 9:30 PM",
        "20210217",
        "44244",
        "17022021",
        "17/02/2021 10.30",
        "2021-02-17 10:30:00 EST",
        "20210217103000+0100",
        "44244.75",
    ],
)
def test_a_date_as_people_write_it(score, written):
    assert score(HEADER + f"A,1950-01-01,{written},12,55\n").column("sample_date") == ["2021-02-17"]


def test_a_two_digit_year_of_birth_is_in_the_past(score):
    assert score(HEADER + "A,14/03/35,14/03/05,12,55\n").column("age") == ["70.001"]


def test_birth_dates_can_settle_the_order_of_sample_dates_and_the_flag_settles_the_rest(score):
    assert score(HEADER + "A,03/14/1958,02/03/2021,12,55\n").column("sample_date") == ["2021-02-03"]
    ambiguous = HEADER + "A,03/04/1958,02/03/2021,12,55\n"
    assert score(ambiguous).status == 2
    assert score(ambiguous, "--date-order", "dmy").column("sample_date") == ["2021-03-02"]


def test_a_column_that_mixes_orders_gets_a_question_and_then_holds_what_does_not_fit(score):
    table = HEADER + "A,1950-01-01,17/02/2021,12,55\nB,1950-01-01,02/17/2021,12,55\n"
    assert "17/02/2021 has the day first and 02/17/2021 has the month first" in score(table).err
    assert "C3: “02/17/2021” is not a date with the day first" in score(table, "--date-order", "dmy").err


def test_a_number_that_could_be_a_thousand_times_larger_gets_a_question(score):
    table = "ID;Age;CA125\nA;60;12\nB;60;1.250\n"
    assert "--decimal point or --decimal comma" in score(table).err
    assert score(table, "--decimal", "comma").column("CA125") == ["12", "1250"]
    assert score(table.replace(";12\n", ";12,5\n")).column("CA125") == ["12.5", "1250"]


@pytest.mark.parametrize(
    ("results", "is_asked"),
    [("13,2 1,482", True), ("13.25 1.480", True), ("13.25 4.812", False), ("12.345 13.400 0.125", False)],
)
def test_three_decimals_are_believed_only_among_results_as_exact(score, results, is_asked):
    rows = "".join(f"W{number};60;{result}\n" for number, result in enumerate(results.split()))
    assert ("--decimal point or" in score("ID;Age;CA125\n" + rows).err) == is_asked


@pytest.mark.parametrize(
    ("row", "said"),
    [
        (",1951-01-01,2020-01-01,12,55", "A3: There is no patient ID"),
        ("UNKNOWN,1950-01-01,2020-01-01,12,55", "A3: “UNKNOWN” is not an ID"),
        ("AB 12,1950-01-01,2021-02-30,H 40,", "C3: “2021-02-30” is not a date"),
        ("1.23457E+11,1950-01-01,2020-01-01,12,55", "A3: Excel has rounded the ID"),
        ("A,,2020-01-01,12,55", "B3: There is no date of birth or age"),
        ("A,1950,2020-01-01,12,55", "B3: “1950” is not a date"),
        ("A,1950-01-01,,12,55", "C3: There is no sample date"),
        ("A,1950-01-01,2021-02-30,12,55", "C3: “2021-02-30” is not a date"),
        ("A,1950-01-01,1949-01-01,12,55", "C3: The sample date, 1 Jan 1949, is before her birth"),
        ("A,1950-01-01,2999-01-01,12,55", "C3: The sample date, 1 Jan 2999, is in the future"),
        ("A,1950-01-01,2020-01-01,-4,55", "D3: CA125 is -4, and a concentration cannot be negative"),
        ("A,1950-01-01,2020-01-01,1O,55", "D3: “1O” is not a number"),
        ("A,1950-01-01,2020-01-01,12-15,55", "D3: “12-15” is not a number"),
        ("A,1950-01-01,2020-01-01,high,55", "D3: “high” is not a number"),
        ("A,1950-01-01,2020-01-01,inf,55", "D3: “inf” is not a number"),
        ("A,1950-01-01,2020-01-01,12,#N/A", "E3: The cell shows the error #N/A"),
        ("A,1950-01-01,2020-01-01,12 ng/mL,55", "D3: CA125 is in ng/mL, and U/mL is needed"),
        ("A,1950-01-01,2020-01-01,12,1,55", "E3: This row has more cells than the header"),
    ],
)
def test_a_bad_row_is_held_with_its_cell_and_cause_and_the_others_are_scored(score, row, said):
    outcome = score(HEADER + GOOD + row + "\n")
    assert outcome.status == 3
    assert said in outcome.err
    assert sorted(bool(row["risk"]) for row in outcome.rows) == [False, True]
    assert any(said in row["notes"] for row in outcome.rows)


def test_a_held_row_blocks_only_the_scores_that_would_have_used_it(score):
    outcome = score("ID,Age,CA125\nA,60,12\nA,61,1O\nA,62,13\nB,60,12\nB,sixty,12\n")
    assert [bool(row["risk"]) for row in outcome.rows] == [True, False, False, False, False]


def test_a_bad_cell_of_a_marker_that_is_not_scored_blocks_nothing(score):
    outcome = score("ID,Age,CA125,CRP\nA,60,12,#REF!\n")
    assert (outcome.status, outcome.rows[0]["CRP"], outcome.rows[0]["category"]) == (0, "#REF!", "Normal")
    assert "D2" in outcome.err


def test_ids_stay_text(score):
    ids = ["007", "7", "NA", "null", "1e5", "12345678901234567890", "a b"]
    assert score("ID,Age,CA125\n" + "".join(f"{i},60,12\n" for i in ids)).column("patient_id") == sorted(ids)


@pytest.mark.parametrize(
    ("one", "other"), [("00123", "123"), ("ab12", "AB12"), ("943-476-5919", "9434765919"), ("1001", "1001.0")]
)
def test_one_womans_id_written_two_ways_is_held_rather_than_split(score, one, other):
    outcome = score(HEADER + f"{one},1950-01-01,2020-01-01,12,55\n{other},1950-01-01,2021-01-01,40,55\n" + GOOD)
    assert "1 read + 2 held back" in outcome.err
    assert "only in zeros, case or punctuation" in outcome.err


@pytest.mark.parametrize("groups", [("Lynch", ""), ("BRCA1", "BRCA2"), ("BRCA1 (-)", ""), ("?BRCA1", "")])
def test_an_unknown_or_conflicting_group_holds_all_her_rows(score, groups):
    outcome = score("ID,Age,CA125,risk_group\nA,60,12,{1}\nA,61,12,{0}\nB,60,12,\n".format(*groups))
    assert outcome.status == 3
    assert [bool(row["risk"]) for row in outcome.rows] == [False, False, True]


def test_scoring_never_reads_outcomes(score):
    table = "ID,Age,CA125,outcome,diagnosis_date\nA,60,12,{},{}\n"
    outcomes = [score(table.format(*cells)) for cells in (("", ""), ("case", "01/02/2001"), ("perhaps", "soon"))]
    assert len({(outcome.status, outcome.out) for outcome in outcomes}) == 1


def cohort_of(values):
    return "ID,Age,CA125\n" + "".join(f"W{number},60,{value}\n" for number, value in enumerate(values))


@pytest.mark.parametrize(("factor", "word"), [(1000, "high"), (0.001, "low")])
def test_a_column_far_from_the_markers_scale_is_held_until_its_unit_is_stated(score, factor, word):
    table = cohort_of([f"{value * factor:.4f}" for value in (9, 12, 14, 15, 18, 22, 30)])
    outcome = score(table)
    assert outcome.status == 2
    assert f"far too {word} for U/mL" in outcome.err
    assert ("If the unit is right, they are critical" in outcome.err) == (word == "high")
    assert score(table, "--unit", "CA125=U/mL").status == 0


def test_results_are_converted_from_a_known_unit(score):
    assert (
        score("ID,Age,CA125 (U/L),HE4 (nmol/L)\nA,60,12100,0.055\n").out
        == score("ID,Age,CA125,HE4\nA,60,12.1,55\n").out
    )


@pytest.mark.parametrize("values", [[450, 1200, 2600, 5100, 9000, 21000, 34000], [26000]])
def test_a_result_is_never_held_for_being_high(score, values):
    outcome = score(cohort_of(values))
    assert outcome.status == 0
    assert set(outcome.column("category")) <= {"Elevated", "Severe"}


def test_an_exact_duplicate_is_counted_and_skipped(score):
    outcome = score(CLEAN + CLEAN.splitlines()[3] + "\n")
    assert (outcome.status, outcome.out) == (0, score(CLEAN).out)
    assert "13 rows = 12 read + 1 duplicate" in outcome.err


@pytest.mark.parametrize(
    "table",
    [
        "ID,DOB,Date,CA125\nA,1950-01-01,2020-01-01,12\nA,1950-01-01,2020-01-01,40\nB,1950-01-01,2020-01-01,12\n",
        "ID,DOB,Date,Sample ID,CA125\nA,1950-01-01,2020-01-01,S1,12\nA,1950-01-01,2020-01-03,S1,40\n"
        "B,1950-01-01,2020-01-01,S2,12\n",
        "ID,Age,CA125\nA,60,12\nA,60,40\nB,60,12\n",
    ],
)
def test_a_rerun_that_disagrees_is_held_and_is_no_second_visit(score, table):
    outcome = score(table)
    assert "CA125 is 12 here and 40 in row 3" in outcome.err
    assert [(row["patient_id"], bool(row["risk"])) for row in outcome.rows] == [("A", False), ("B", True)]


@pytest.mark.parametrize(("first", "rerun"), [(">5000", "7300"), ("haemolysed", "7300")])
def test_a_rerun_that_only_says_more_stands(score, first, rerun):
    for pair in ((first, rerun), (rerun, first)):
        outcome = score("ID,Age,CA125\nA,60,{}\nA,60,{}\n".format(*pair))
        assert (outcome.status, outcome.column("CA125")) == (0, ["7300"])


def test_whole_year_ages_with_dates_keep_a_repeat_apart(score):
    table = "ID,Age,Date,CA125\nA,60,2020-01-01,12\nA,60,2020-03-25,14\nA,61,2021-01-01,13\n"
    assert score(table).column("age") == ["60.0", "60.23", "61.002"]


def test_page_furniture_is_counted_and_set_aside(score):
    header, *rows = CLEAN.splitlines()
    paged = [
        "Weekly extract",
        header,
        *rows[:5],
        "Page 1 of 2",
        "",
        ",,,,",
        header.upper(),
        *rows[5:],
        "Mean,,,130,110",
    ]
    outcome = score("\n".join([*paged, '"Checked, and found correct"']))
    assert outcome.out == score(CLEAN).out
    assert "15 rows = 12 read + 3 notes" in outcome.err


def test_a_second_table_with_other_columns_is_refused(score):
    outcome = score("ID,Age,CA125,HE4\nA,60,12,55\nID,Age,HE4,CA125\nB,60,55,12\n")
    assert outcome.status == 2
    assert "Row 3 starts a second table" in outcome.err


@pytest.mark.parametrize(
    "table",
    [
        "ID,Age,CA125\nA,60,12\n,61,13\nB,60,14\n,61,15\n",
        "ID,Age,CA125\nA,,\n,60,12\n,61,13\nB,,\n,60,14\n,61,15\n",
        "ID,Age,Test,Result\nA,60,CA125,12\n,,HE4,\n,61,CA125,13\nB,60,HE4,\n,,CA125,14\n,61,CA125,15\n",
    ],
)
def test_an_id_written_once_stands_for_its_block(score, table):
    assert score(table).out == score("ID,Age,CA125\nA,60,12\nA,61,13\nB,60,14\nB,61,15\n").out


@pytest.mark.parametrize(
    "table",
    [
        "ID,Age,CA125\nA,60,12\nA,61,13\n,60,400\nB,61,15\nB,62,15\n",
        "ID,Age,CA125\nA,60,12\nB,61,13\n,60,400\nC,61,15\n",
        "ID,DOB,Date,CA125\nA,1950-01-01,2020-01-01,12\n,,2021-01-01,400\nB,1951-01-01,2020-01-01,12\n",
        "ID,Age,CA125\nA,60,12\n,61,13\nB,60,12\n,61,13\nPatient: C,,\n,60,400\n",
        "ID,DOB,Date,CA125\nA,1950-01-01,2020-01-01,12\n,1944-04-04,2021-01-01,400\nB,1951-01-01,2020-01-01,12\n",
    ],
)
def test_a_lone_missing_id_is_never_filled_from_the_row_above(score, table):
    outcome = score(table)
    assert outcome.status == 3
    assert [row["patient_id"] for row in outcome.rows if row["CA125"] == "400"] == [""]


def test_other_tests_are_listed_and_a_near_miss_is_held(score):
    table = "ID,Age,Test,Result\nA,60,10334-1,12\nA,60,Sodium,140\nB,60,CA125 rerun,900\n"
    outcome = score(table)
    assert "3 rows = 1 read + 1 held back + 1 of another test" in outcome.err
    assert "“Sodium”" in outcome.err
    assert score(table, "--map", "CA125=CA125 rerun").column("CA125") == ["12", "900"]


@pytest.mark.parametrize(
    "header",
    [
        "MRN,DOB,Collected,CA-125 (kU/L),HE-4 [pmol/L]",
        "SUBJECT ID,BIRTH_DATE,Collection date (yyyy-mm-dd),ca125_u_ml,he4_pmol_l",
        "Hospital No.,D.O.B.,Date,Serum CA 125 II (Roche),HE4 result",
        "Patienten-ID,Geburtsdatum,Entnahmedatum,CA 125 [kU/l],HE4 [pmol/l]",
        "N° patient,Date de naissance,Date de prélèvement,CA 125 (UI/mL),HE4",
    ],
)
def test_common_spellings_of_the_headers(score, header):
    assert score(header + "\n" + CLEAN.split("\n", 1)[1]).out == score(CLEAN).out


def test_columns_can_be_named_and_ignored_and_a_wrong_name_is_refused(score):
    table = "who,D,d,level,HE4 (pg/mL)\nA,60,0,12,1375\n"
    flags = ["--map", "patient_id=WHO", "--map", "age=D", "--map", "ca125=level", "--ignore", "HE4 (pg/mL)"]
    outcome = score(table, *flags)
    assert (outcome.status, outcome.out) == (0, score("ID,Age,CA125\nA,60,12\n").out)
    assert "Columns ignored: “HE4 (pg/mL)”" in outcome.err
    assert "Columns with no known meaning: “d”" in outcome.err
    assert "no column “nobody”" in score(table, *flags, "--map", "name=nobody").err
    assert "no field or marker “agee”" in score(table, "--map", "agee=D").err


def test_two_columns_for_one_marker_get_a_question(score):
    table = "ID,Age,CA125,CA-125\nA,60,12,40\n"
    assert "could each be the CA125" in score(table).err
    assert score(table, "--map", "CA125=CA-125").column("CA125") == ["40"]


def test_a_second_file_gives_risk_groups(score, text_file):
    groups = text_file("Patient ID,Risk group\n0000123,BRCA2\n", "groups.csv")
    outcome = score(CLEAN, "--with", groups)
    assert {row["action"] for row in outcome.of("0000123")} == {"Routine screening in 4 months"}
    assert outcome.of("0004560") == score(CLEAN).of("0004560")


def test_an_id_with_too_many_visits_is_refused(score):
    outcome = score("ID,Age,CA125\n" + "".join(f"F,{40 + n / 100},12\n" for n in range(1001)))
    assert outcome.status == 2
    assert "1,001 visits" in outcome.err


@pytest.mark.parametrize(
    "table",
    [
        "ID,Age,Test,Result\nA,60,Cancer Ag 125 [Units/volume] in Serum or Plasma,<2\n",
        "ID,Age,Test,LOINC,Result\nA,60,Ovarian marker,10334-1,<2\n",
        "ID,Age,Test,Comparator,Result,Units,Flag\nA,60,CA125,<,2,[arb'U]/mL,\n",
        "ID,Age,Qualifier,HE4,Qualifier,CA125\nA,60,,,<,2\n",
        'ID\tAge\tCA125\tComment\nA\t60\t<2\t"urgent" per GP\n',
        "ID,Age 2022,CA125 2022,Age 2023,CA125 2023\nA,60,<2,,\n",
    ],
)
def test_exports_of_lab_systems(score, table):
    assert score(table).out == score("ID,Age,CA125\nA,60,<2\n").out


def test_one_unit_column_speaks_for_the_markers_that_it_fits(score):
    assert score("ID,Age,CA125,HE4,Units\nA,60,12000,55,U/L\n").out == score("ID,Age,CA125,HE4\nA,60,12,55\n").out


def test_unmapped_results_are_not_taken_for_a_list_of_women(lab):
    assert "--map CA125=COLUMN" in lab.add("MRN,DOB,Taken,Tumour marker\nA,1950-01-01,2020-01-01,12\n").err


def test_a_header_can_state_the_order_and_a_year_that_may_be_first_gets_a_question(score):
    assert score("ID,DOB,Date (mm/dd/yyyy),CA125\nA,21/02/1960,03/04/2024,12\n").column("sample_date") == ["2024-03-04"]
    table = HEADER + "A,1950-01-01,23-01-15,12,55\n"
    assert "or the year come first" in score(table).err
    assert score(table, "--date-order", "ymd").column("sample_date") == ["2023-01-15"]


def test_a_sample_id_used_again_a_year_later_is_held(score):
    outcome = score("ID,DOB,Date,Sample no,CA125\nA,1950-01-01,2022-01-01,1,12\nA,1950-01-01,2023-01-01,1,12\n")
    assert "D3: Her sample of 1 Jan 2022 has this sample ID too" in outcome.err


def test_a_file_of_sick_women_may_be_high_in_every_marker(score):
    assert score("ID,Age,CA125,HE4\n" + "".join(f"W{n},60,{900 + n},{1000 + 90 * n}\n" for n in range(6))).status == 0


@pytest.mark.parametrize(
    "table",
    [
        "MRN,Name,DOB,Date,CA125\nA,Ann Ash,1955-04-18,2022-06-15,12\n,,,2022-12-15,13\n,Bea Birch,,2023-06-18,14\n"
        ",,,2023-12-18,77\nC,Cy Cole,1957-06-20,2023-06-17,14\n,,,2023-12-17,14\n",
        "Date;CA125\nPatient: A;DOB: 1955-04-18\n2022-12-15;12\nQwzx : B;Vrrt: 1956-05-19\n2023-12-18;77\n",
    ],
)
def test_an_id_is_not_carried_past_a_line_that_may_be_another_womans(lab, table):
    lab.add(table)
    lines = lab.export().out.splitlines()
    assert any(line.startswith("A,2022-12-15") for line in lines)
    assert not any(line.startswith("A,2023-12-18") for line in lines)

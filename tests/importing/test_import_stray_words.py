"""Words that stand outside the columns meant for them are heard: in titles, headings, names and rows of other tests."""

import datetime as dt
import re

import openpyxl
import pytest
from openpyxl.styles import Font
from support.files import LAB_FILES

from engine.domain.disease import usual_disease
from engine.importing.advice import template_notes
from engine.service.lab import Lab
from engine.service.reporting.signing import routine_drafts

RESULTS = "MRN,Name,DOB,Collected,CA125"
ANN, BEA = "A,Ann Ash,1950-04-18", "B,Bea Birch,1951-04-18"
SAMPLE = ",2023-03-01,12"
BY_RESULT = "MRN,DOB,Collected,Test,Result\nB,1951-04-18,2023-03-01,CA125,12\nA,1950-04-18,2023-03-01,CA125,12\n"


@pytest.fixture
def invited(run, tmp_path):
    def write():
        run("letters", "invitation", "--out", tmp_path / "out")
        return sorted(path.name.partition("_")[0] for path in (tmp_path / "out").glob("*.pdf"))

    return write


@pytest.fixture
def signed(run, service):
    def sign():
        run("authorise", "--normals", "--name", "A. Signer")
        return [her for her in "AB" if service.patient(her).current_report]

    return sign


def urgent(service):
    women = service.lab.overview().worklist
    return women.patient_id[women.is_urgent].tolist()


def workbook(path, sheets, struck=""):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line.split(","))
    if struck:
        sheet[struck].font = Font(strike=True)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "rest",
    [
        f"{ANN},,Mr,",
        f"{ANN},,The late Mrs,",
        f"{ANN},DECEASED - do not write,,",
        f"{ANN},Gone away,,",
        f"{ANN},,,ne souhaite plus participer",
        f"{ANN},,,BRCA1+",
        "A,Ann Ash †,1950-04-18,,,",
        "A,Mr John Ash,1950-04-18,,,",
        f"\nDeceased\n{ANN},,,",
        f"\nQwzx\n{ANN},,,",
    ],
)
def test_nobody_is_invited_unasked_whom_stray_words_may_rule_out(lab, invited, rest):
    lab.add(f"MRN,Name,DOB,Address,Title,Notes\n{BEA},1 High St,Mrs,\n{rest}\n")
    assert invited() == ["B"]


def test_a_child_with_an_age_and_no_date_of_birth_is_not_enrolled(lab, invited):
    assert "18 or over" in lab.add(f"MRN,Name,DOB,Age\n{BEA},\nA1,Ann Ash,,9\n").err
    assert invited() == ["B"]


@pytest.mark.parametrize(
    ("header", "cell", "key"),
    [("Date of death", "unknown", "date-of-death:unknown=yes"), ("Deceased", "?", "deceased:")],
)
def test_a_death_that_is_in_doubt_is_asked_about(lab, invited, header, cell, key):
    assert f"code:{key}" in lab.add(f"MRN,Name,DOB,{header}\n{BEA},\n{ANN},{cell}\n").err
    assert invited() == ["B"]


@pytest.mark.on_both_databases
def test_a_note_in_a_list_is_on_the_waiting_list_until_it_is_checked(lab, run, invited):
    lab.add(f"MRN,Name,DOB,Notes\n{ANN},prefers mornings\n")
    assert ("prefers mornings" in run("waiting").out, invited()) == (True, [])
    run("waiting", "--checked", "A", "--note", "Read")
    assert invited() == ["A"]


@pytest.mark.parametrize(("name", "struck"), [("Deceased", ""), ("Zmarłe", ""), ("BRCA1", ""), ("Sheet2", "B2")])
def test_a_sheets_name_or_a_struck_name_speaks_of_its_women(lab, invited, tmp_path, name, struck):
    sheets = {"Current": ["MRN,Name,DOB", BEA], name: ["MRN,Name,DOB", ANN]}
    assert lab.add(workbook(tmp_path / "list.xlsx", sheets, struck)).status == 3
    assert invited() == ["B"]


@pytest.mark.parametrize(
    "text",
    [
        f"{RESULTS},Ward\n{BEA}{SAMPLE},OPD\n{ANN}{SAMPLE},BRCA1 clinic\n",
        f"{RESULTS},Comment\n{BEA}{SAMPLE},BRCA1 negative\n{ANN}{SAMPLE},Known BRCA1 carrier\n",
        f"{BY_RESULT}A,1950-04-18,2023-03-01,BRCA1,Detected\nB,1951-04-18,2023-03-01,BRCA1,Negative\n",
    ],
)
def test_a_gene_in_passing_is_asked_about_and_her_held_row_then_takes_it(lab, run, service, text):
    (key,) = set(re.findall(r"gene:[^=]+", lab.add(text).err))
    assert run("held", "answer", f"{key}=BRCA1").status == 0
    assert dict(service.patient("A").page.facts)["Risk group"] == "BRCA1 carrier"
    assert "BRCA" not in dict(service.patient("B").page.facts).get("Risk group", "")


def test_a_heading_reaches_only_as_far_as_the_next(lab, service):
    text = f"MRN,Name,DOB\n\nBRCA1 carriers\n{ANN}\n\nOther patients\n{BEA}\n"
    answers = ("--answer", "gene:a-heading:brca1-carriers=BRCA1", "--answer", "heading:other-patients=nothing")
    assert lab.add(text, *answers).status == 0
    assert ["BRCA1" in dict(service.patient(her).page.facts).get("Risk group", "") for her in "AB"] == [True, False]


def test_a_known_carrier_raises_no_question_about_her_gene(lab):
    lab.add(f"MRN,Name,DOB,Gene\n{ANN},BRCA1\n")
    assert lab.add(f"{RESULTS},Ward\n{ANN}{SAMPLE},BRCA clinic\n").status == 0


@pytest.mark.parametrize("title", ["BRCA1 carriers", "Excludes the deceased", "Preliminary results"])
def test_a_telling_title_is_asked_about_once_whatever_its_date(lab, title):
    first = f"{title} 01/03/2023\n{RESULTS}\n{ANN}{SAMPLE}\n"
    answer = re.search(r"--answer (\S+=(?:nothing|score))", lab.add(first).err)[1]
    assert lab.add(first, "--answer", answer).status == 0
    assert lab.add(f"{title} 08/03/2023\n{RESULTS}\n{BEA}{SAMPLE}\n").status == 0


def test_an_ordinary_title_and_footer_cost_nothing(lab, signed):
    assert lab.add(f"St Anne's Biochemistry\n{RESULTS}\n{ANN}{SAMPLE}\n{BEA}{SAMPLE}\nPage 1 of 1\n").status == 0
    assert signed() == ["A", "B"]


@pytest.mark.parametrize(
    "text",
    [
        f"{RESULTS}\n{ANN}{SAMPLE}*\n{BEA}{SAMPLE}\n\n* qwzx vrrt plok\n",
        f"{RESULTS}\n{BEA}{SAMPLE}\nA,Ann Ash (deceased),1950-04-18{SAMPLE}\n",
        f"{BY_RESULT}A,1950-04-18,2023-03-01,Xyz,qwzx vrrt plok\n",
        f"{BY_RESULT}A,1950-04-18,2023-03-01,Haemolysis index,++\nB,1951-04-18,2023-03-01,Haemolysis index,0\n",
        f"{BY_RESULT}A,1950-04-18,2023-03-01,Dilution factor,20\nB,1951-04-18,2023-03-01,Dilution factor,1\n",
    ],
)
def test_words_near_her_result_keep_it_from_bulk_signing(lab, signed, text):
    lab.add(text)
    assert signed() == ["B"]


def test_a_sheet_of_comments_by_id_is_read(lab, signed, tmp_path):
    sheets = {"Results": [RESULTS, ANN + SAMPLE, BEA + SAMPLE], "More": ["MRN,Comment", "A,qwzx vrrt"]}
    lab.add(workbook(tmp_path / "week.xlsx", sheets))
    assert signed() == ["B"]


@pytest.mark.parametrize(
    "text",
    [
        f"{RESULTS}\n{ANN}{SAMPLE}\nCorrected result is >5000\n",
        f"{RESULTS}\n{ANN}{SAMPLE}*\n{BEA}{SAMPLE}\n\n* hook effect suspected\n",
        f"{RESULTS},Comment\n{ANN}{SAMPLE},result 4800 on dilution\n",
        f"{RESULTS},Text result\n{BEA}{SAMPLE},12\n{ANN},2023-03-01,,4800\n",
        f"{RESULTS},CA125 corrected\n{BEA}{SAMPLE},13\n{ANN}{SAMPLE},4800\n",
        "MRN,DOB,Collected,Test,Result,Unit\n"
        + "".join(f"A,1950-04-18,2023-03-01,{each},U/mL\n" for each in ("CA125,12", "Qwzx,1400")),
        f"{RESULTS},Result 2\n{BEA}{SAMPLE},13\n{ANN}{SAMPLE},4800\n",
        f"{BY_RESULT}A,1950-04-18,2023-03-01,OM-MA dil,4800\n",
        *(
            f"{RESULTS}\n{ANN},2023-03-01,{result}\n"
            for result in ("4.8k", "4.8 x10^3", "4.8×10³", "٤٨٠٠", "4.8 kU/mL", "14 (1:100)")
        ),
    ],
)
def test_a_level_that_may_be_critical_is_urgent_wherever_it_is_written(lab, service, text):
    lab.add(text)
    assert urgent(service) == ["A"]


def test_a_results_own_number_raises_no_alarm(lab, service):
    lab.add(f"{RESULTS},Result ID\n{BEA}{SAMPLE},48001\n{ANN},2023-03-01,pending,48002\n")
    assert urgent(service) == []


def test_a_point_that_may_mark_thousands_among_whole_numbers_is_asked_about(lab):
    outcome = lab.add(f"{RESULTS}\n{BEA}{SAMPLE}\n{ANN},2023-03-01,4.800\n")
    assert (outcome.status, "may be a critical CA125" in outcome.err, "--decimal" in outcome.err) == (2, True, True)


def test_a_held_woman_under_a_heading_of_the_dead_is_not_invited_once_that_is_answered(lab, run, invited):
    lab.add(f"MRN,Name,DOB\n{BEA}\n\nZmarle\n{ANN}\n")
    assert "Dismiss the row" in run("held", "answer", "heading:zmarle=death").err
    assert (run("held", "list").column("patient_id"), invited()) == (["A"], ["B"])


@pytest.mark.parametrize("header", ["Active", "Consent"])
def test_a_column_that_says_who_takes_part_is_not_suggested_for_ignoring(lab, header):
    assert f"--set {header}=withdrawal" in lab.add(f"MRN,Name,DOB,{header}\n{BEA},Y\n{ANN},N\n").err


def test_a_row_in_one_cell_is_held_and_is_urgent_if_it_may_be_critical(lab, service):
    outcome = lab.add(f"{RESULTS}\n{BEA}{SAMPLE}\nA 1950-04-18 2023-03-01 4800\nC;1950-04-18;2023-03-01;14\n")
    assert "1 new + 2 held back" in outcome.err
    assert [her[0] for her in urgent(service)] == ["A"]


W1, W2 = "W1,Ann Ash,1950-04-18", "W2,Bea Birch,1951-04-18"
WEEK = f"{RESULTS}\n{W1}{SAMPLE}\n{W2}{SAMPLE}\n"
RECENTLY = str(dt.date.today() - dt.timedelta(9))
LATE = ["MRN,DOB,Collected,Test,Result", f"W9,1952-04-18,{RECENTLY},CA125,4800", "W8,1952-04-19,2019-01-15,CA125,900"]


@pytest.mark.parametrize("text", ["Qwzx vrrt {}\n" + WEEK, WEEK + "Qwzx vrrt {}\n"], ids=["title", "footer"])
def test_an_unknown_title_is_settled_once_like_a_column(lab, run, text):
    assert "--set 'Title: Qwzx vrrt=ignore'" in lab.add(text.format("01/03/2023")).err
    assert (run("authorise", "--normals", "--name", "A").status, len(run("waiting").column("patient_id"))) == (3, 2)
    run("columns", "--set", "Title: Qwzx vrrt=ignore")
    lab.add(text.format("08/03/2023").replace("2023-03-01", "2023-07-01"))
    assert run("waiting").column("patient_id") == []


def test_a_list_under_an_unknown_title_invites_nobody_until_that_is_ignored(lab, invited):
    text = f"Zmarłe\nMRN,Name,DOB\n{ANN}\n"
    lab.add(text)
    assert invited() == []
    assert lab.add(text, "--ignore", "Title: Zmarłe").status == 0
    assert invited() == ["A"]


@pytest.mark.parametrize(
    "text",
    [
        f"{WEEK}\n\nW2 qwzx vrrt\n",
        f"Bea Birch: qwzx vrrt\n{WEEK}",
        f"Birch, Bea: qwzx vrrt\n{WEEK}",
        WEEK.removesuffix("\n"),
        f"{RESULTS},Flag\n{W1},2023-03-01,16,H\n{W2},2023-03-01,4.8,H\n",
        f"{RESULTS},Lot\n{W1}{SAMPLE},Lot 41\n{W2}{SAMPLE},QC failed\n",
        *(f"{RESULTS},Flag\n{W1}{SAMPLE},N\n{W2}{SAMPLE},{flag}\n" for flag in ("HH", "A", "C", "*", "!!")),
        f"{RESULTS}\n{W1}{SAMPLE}\n{W2}{SAMPLE} A\n",
        f"{RESULTS},Ward\n{W1}{SAMPLE},G1\n{W2}{SAMPLE},RIP 20/03/2023\n",
        f"{RESULTS},Phone\n{W1}{SAMPLE},0113 496 0000 (home)\n{W2}{SAMPLE},nie żyje\n",
        f"{RESULTS},Address\n{W1}{SAMPLE},*** No address given ***\n{W2}{SAMPLE},adresat zmarł\n",
        WEEK.replace("Ash", "Ash (née Oak)").replace("Birch", "Birch (zmarła)"),
        "MRN,DOB,Collected,Test,Result\nW1,1950-04-18,2023-03-01,CA125,12\nW2,1951-04-18,2023-03-01,CA125,12\n"
        "W2,1951-04-18,2023-03-01,Huom,vaihtunut\n",
    ],
)
def test_unknown_words_about_one_woman_make_her_alone_wait(lab, text):
    lab.add(text)
    assert list(routine_drafts(Lab(lab.folder)).patient_id) == ["W1"]


@pytest.mark.parametrize(
    ("lines", "women"),
    [
        (["W2 qwzx vrrt"], ["W2"]),
        (["Qwzx,Vrrt", "Birch,Bea"], ["W2"]),
        (["Qwzx vrrt"], ["W1", "W2"]),
        (["Who,Value", "Qwzx,480"], ["W1", "W2"]),
        (["Exported 01/03/2023"], []),
        (template_notes(usual_disease())[:1], []),
    ],
)
def test_a_sheet_that_is_not_read_makes_the_women_whom_it_may_speak_of_wait(lab, run, tmp_path, lines, women):
    lab.add(workbook(tmp_path / "week.xlsx", {"Results": WEEK.splitlines(), "Huom": lines}))
    assert run("waiting").column("patient_id") == women


def test_a_sentence_on_a_sheet_that_is_set_aside_can_still_withdraw_the_results(lab, tmp_path):
    path = workbook(tmp_path / "week.xlsx", {"Results": WEEK.splitlines(), "Huom": ["These are all invalid"]})
    assert "2 held back" in lab.add(path, "--ignore", "Unread sheet: Huom").err


@pytest.mark.parametrize(("header", "women"), [("Source", ["W2"]), ("Mother", [])])
def test_her_death_is_heard_in_a_column_that_is_ignored(lab, run, header, women):
    lab.add(f"{RESULTS},{header}\n{W1}{SAMPLE},Qwzx\n{W2}{SAMPLE},Deceased\n", "--ignore", header)
    assert run("waiting").column("patient_id") == women


def test_yes_and_no_under_an_unknown_header_of_deaths_are_asked_about(lab):
    assert "code:lebt:nein=yes" in lab.add(f"MRN,Name,DOB,Lebt\n{ANN},nein\n", "--map", "death=Lebt").err


def test_clinical_details_are_not_suggested_for_ignoring(lab):
    assert "details=comment" in lab.add(f"{RESULTS},Clinical details\n{W1}{SAMPLE},Screening\n").err


def test_a_result_alone_in_its_row_is_urgent_and_the_woman_above_it_waits(lab, service, signed):
    lab.add(f"{BY_RESULT},,,,1400\n")
    assert ([her[:5] for her in urgent(service)], signed()) == (["No ID"], ["B"])


@pytest.mark.parametrize(
    ("text", "her"),
    [
        (f"{WEEK}Late: W9 CA125 4800\n", "W9"),
        (f"W9: CA125 4800, phoned\n{WEEK}", "W9"),
        (f"{WEEK}NB W1 CA125 rerun 4800\n", "W1"),
        (f"W1: CA125 4800, phoned\n{WEEK}", "W1"),
        (f"{RESULTS},Ward\n{W1}{SAMPLE},CA125 4800 on dilution\n{W2}{SAMPLE},G1\n", "W1"),
        (f"{RESULTS},Flag\n{W1},2023-03-01,QNS,HH\n{W2},2023-03-01,QNS,\n", "W1"),
        (f"{RESULTS}\n{W1},2023-03-01,####\n{W2}{SAMPLE}\n", "W1"),
    ],
)
def test_a_critical_level_outside_its_cell_alarms_the_woman_whom_it_names(lab, run, service, text, her):
    lab.add(text)
    run("held", "answer", "hidden-rows=skip")  # the held rows are read again
    assert urgent(service) == [her]


@pytest.mark.parametrize("first", ["Results", "Late"])
def test_a_recent_critical_level_on_another_sheet_is_urgent_and_is_stored_once(lab, run, service, tmp_path, first):
    sheets = {"Results": WEEK.splitlines(), "Late": LATE}
    path = workbook(tmp_path / "week.xlsx", sheets)
    lab.add(path, "--sheet", first)
    assert "W9" in urgent(service) and ("W8" in urgent(service)) == (first == "Late")
    lab.add(path, "--sheet", (sheets.keys() - {first}).pop())
    assert (run("held", "list").column("patient_id"), "W9" in urgent(service)) == ([], True)


@pytest.mark.parametrize(
    ("value", "code", "cause"),
    [(0.48, "0%", "48%"), (14, '0" (x100)"', "14 (x100)"), (13, '0"00"', "shown as 1300"), (12, '0.0" U/mL"', "")],
)
def test_a_result_is_read_as_its_format_shows_it(lab, run, tmp_path, value, code, cause):
    book = openpyxl.load_workbook(path := workbook(tmp_path / "week.xlsx", {"Results": WEEK.splitlines()}))
    book.active["E2"], book.active["E2"].number_format = value, code
    book.save(path)
    lab.add(path)
    assert [cause in each for each in run("held", "list").column("cause")] == ([True] if cause else [])


def test_a_list_with_ages_is_a_list(lab):
    lab.add(WEEK)
    assert "read as a list of women" in lab.add("MRN,Name,Age,Gene\nW1,Ann Ash,72,BRCA1\n").err


def test_a_held_row_shows_the_cause_that_remains_after_an_answer(lab, run):
    lab.add(f"{RESULTS},Status,Specimen\n{W1}{SAMPLE},Qwzx,Ascites\n{W2}{SAMPLE},Final,Serum\n")
    run("held", "answer", "cell:status:qwzx=score")
    assert ["Ascites" in cause for cause in run("held", "list").column("cause")] == [True]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("S1,CA125,,,Cancelled", ["B"]),
        ("S1,CA125,QNS,,Corrected", ["B"]),
        (",CA125,haemolysed,,Final", ["B"]),
        ("S1,Sample rejected,,,Final", ["B"]),
        ("S1,Mislabelled specimen,1,,Final", ["B"]),
        ("S1,Qwzx,Y,,Final", ["B"]),
        ("S1,Qwzx,,,Final", ["B"]),
        ("S3,CA125,haemolysed,,Final", ["A", "B"]),
        ("S1,CA125,pending,,Final", ["A", "B"]),
        ("S1,HE4,,,Cancelled", ["A", "B"]),
        ("S1,Lipase,,U/L,Final", ["A", "B"]),
        ("S1,Sample rejected,N,,Final", ["A", "B"]),
    ],
)
def test_a_row_with_no_number_may_speak_against_her_result(run, signed, tmp_path, row, expected):
    lines = ["MRN,Name,DOB,Collected,Sample ID,Test,Result,Units,Status", f"{BEA},2023-03-01,S2,CA125,12,U/mL,Final"]
    lines += [f"{ANN},2023-03-01,S1,CA125,13,U/mL,Final", f"{ANN},2023-03-01,{row}", ""]
    (path := tmp_path / "week.csv").write_text("\n".join(lines))
    run("import", path)
    assert signed() == expected


@pytest.mark.parametrize(
    "lines", [["Results", ANN + SAMPLE, "Qwzx", BEA + SAMPLE], [",,,,x10 U/mL", ANN + SAMPLE, BEA + SAMPLE]]
)
def test_a_heading_or_a_factor_speaks_of_the_rows_beneath(run, signed, tmp_path, lines):
    run("import", workbook(tmp_path / "week.xlsx", {"Sheet1": [RESULTS, *lines]}))
    assert "B" not in signed()


@pytest.mark.parametrize(
    ("above", "line", "suggestion"),
    [
        ("", "Diluted 1:10", "comment"),
        ("", "1:100", "comment"),
        ("A,1950-04-18,2023-03-01,Sodium,140\n", "Qwzx", "ignore"),
    ],
)
def test_a_line_under_a_row_is_her_comment_and_the_rest_wait_until_it_is_settled(lab, run, above, line, suggestion):
    told = lab.add(f"{BY_RESULT}{above}{line}\nC,1952-04-18,2023-03-01,CA125,12\n").err
    assert f"--set 'Title: {line}={suggestion}'" in told
    assert list(routine_drafts(Lab(lab.folder)).patient_id) == []
    run("columns", "--set", f"Title: {line}=ignore")
    assert sorted(routine_drafts(Lab(lab.folder)).patient_id) == ["B", "C"]


@pytest.mark.parametrize(
    ("line", "asked"), [("Diluted 1:10", "Question, about 2 rows"), (">5000", "which is critical")]
)
def test_score_is_not_calm_about_a_line_with_a_dilution_or_a_limit(ovscreen, text_file, line, asked):
    path = text_file(f"{RESULTS}\n{ANN}{SAMPLE}\n{line}\n{BEA}{SAMPLE}\n")
    assert asked in ovscreen("score", path).err


@pytest.mark.parametrize("kind", [".xls", ".xlsb", ".ods"])
def test_what_a_workbook_may_hide_is_settled_once(lab, run, kind):
    answer = f"Struck-out rows, notes and signs in an {kind} file=ignore"
    assert f"--set '{answer}'" in run("import", LAB_FILES / f"clean{kind}").err
    assert list(routine_drafts(Lab(lab.folder)).patient_id) == []
    run("columns", "--set", answer)
    assert "--set" not in run("import", LAB_FILES / f"clean{kind}").err
    assert list(routine_drafts(Lab(lab.folder)).patient_id) == ["0000123"]


def test_the_rest_of_a_broken_row_is_held_and_raises_its_alarm(run, service, signed, tmp_path):
    broken = "A,Ann\nAsh,1950-04-18,2023-06-01,4800"
    (path := tmp_path / "week.csv").write_text(f"{RESULTS}\n{BEA}{SAMPLE}\n{ANN}{SAMPLE}\n{broken}\n")
    run("import", path)
    assert len(urgent(service)) == 1
    assert signed() == ["B"]

"""Words that stand outside the columns meant for them are heard: in titles, headings, names and rows of other tests."""

import re

import openpyxl
import pytest
from openpyxl.styles import Font

RESULTS = "MRN,Name,DOB,Collected,CA125"
ANN, BEA = "A,Ann Ash,1950-04-18", "B,Bea Birch,1951-04-18"
SAMPLE = ",2023-03-01,12"
BY_RESULT = "MRN,DOB,Collected,Test,Result\nB,1951-04-18,2023-03-01,CA125,12\nA,1950-04-18,2023-03-01,CA125,12\n"


@pytest.fixture
def run(lab, ovscreen):
    return lambda *arguments: ovscreen(*arguments, "--lab", lab.folder)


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


def test_a_death_on_an_unknown_date_is_asked_about(lab, invited):
    assert "code:date-of-death:unknown=yes" in lab.add(f"MRN,Name,DOB,Date of death\n{BEA},\n{ANN},unknown\n").err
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
        f"{RESULTS}\n{BEA}{SAMPLE}\n{ANN}{SAMPLE}\nqwzx vrrt plok\n",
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
        f"{RESULTS},Result 2\n{BEA}{SAMPLE},13\n{ANN}{SAMPLE},4800\n",
        f"{BY_RESULT}A,1950-04-18,2023-03-01,OM-MA dil,4800\n",
        *(f"{RESULTS}\n{ANN},2023-03-01,{result}\n" for result in ("4.8k", "4.8 x10^3", "٤٨٠٠", "4.8 kU/mL")),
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

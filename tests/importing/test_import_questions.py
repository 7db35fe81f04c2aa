"""Questions in a lab: whose a row is, what is remembered, and what the signer must see."""

import csv
import datetime as dt
import io
import random
import re

import pytest
from support.service import table, text_of, yearly

from engine.domain.disease import bundled_catalogue, usual_disease
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.cell_parsers.possible_levels import level_in_result
from engine.pathway.calls import Need
from engine.service.scoring.lab_rules import save_incidence
from ovscreen_gui.pages.imports.questions import QuestionsPanel

WHO = ",Name,NHS number"
BEA = yearly("B", "9 10", tail=",Bea Birch,999 000 0026")


def offered(outcome, choice):
    return re.search(rf"answer (\S+={choice}) ", outcome.err)[1]


@pytest.fixture
def run(lab):
    yield lambda *arguments: lab.run(*arguments, "--lab", lab.folder)
    assert lab.run("check", "--lab", lab.folder).status == 0


def test_a_row_with_another_womans_details_neither_renames_her_nor_moves_her_baseline(lab, service, run):
    lab.add(table(BEA, more=WHO))
    intruder = table(yearly("B", "30", 2022, ",Eve Elder,9990000050"), yearly("C", "12", tail=",,"), more=WHO)
    outcome = lab.add(intruder)
    assert (outcome.status, service.patient("B").page.name) == (3, "Bea Birch")
    assert run("held", "answer", offered(outcome, "two")).status == 0
    assert lab.export().column("patient_id") == ["B", "B", "B (Eve Elder)", "C"]
    assert "2 already in the lab" in lab.add(intruder + "\n").err


def test_the_same_woman_under_a_new_number_keeps_her_history(lab, service, score, run):
    lab.add(table(BEA, more=WHO))
    outcome = lab.add(table(yearly("N", "40", 2022, ",BIRCH Bea,"), yearly("C", "12", tail=",,"), more=WHO))
    assert run("held", "answer", offered(outcome, "same")).status == 0
    assert lab.add(table(yearly("N", "41", 2023))).status == 0
    assert lab.export().of("B") == score(table(yearly("B", "9 10 40 41"))).rows
    assert (service.patient("B").merged_ids, service.patient("B").listed.national_id[0]) == (["N"], "9990000026")
    assert run("amend", "unmerge", "N", "--reason", "Her twin").status == 0
    assert len(lab.export().of("N")) == 2


def test_an_import_that_merged_a_new_id_or_only_gave_an_answer_can_be_undone(lab, run):
    lab.add(table(BEA, more=WHO))
    before = lab.export().out
    lab.add(table(yearly("N", "40", 2022, ",Bea Birch,"), more=WHO), "--answer", "woman:n:b=same")
    assert (len(lab.export().of("B")), run("undo").status, lab.export().out) == (3, 0, before)
    lab.add(table(BEA, more=WHO), "--encoding", "cp1251")
    assert (run("answers").out, run("undo").status, run("answers").out) == ("encoding=cp1251\n", 0, "")


def test_a_national_number_that_has_lost_its_zero_is_still_hers(lab):
    lab.add(table(yearly("A", "12", tail=",0101551234"), more=",CHI"))
    assert lab.add(table(yearly("A", "12", 2021, ",101551234"), more=",CHI")).status == 0
    assert "has the details of “A”" in lab.add(table(yearly("N", "12", 2022, ",101551234"), more=",CHI")).err


def test_namesakes_with_their_own_national_numbers_raise_no_question(lab):
    assert lab.add(table(BEA, yearly("N", "12", tail=",Bea Birch,9990000050"), more=WHO)).status == 0


@pytest.mark.parametrize(("choice", "names"), [("update", ["Ann Ash", "Bea Oak"]), ("same", ["Anne Ash", "Bea Birch"])])
def test_small_changes_of_name_are_confirmed_together_and_are_no_new_visits(lab, service, run, choice, names):
    lab.add(table(yearly("A", "12", tail=",Anne Ash"), yearly("B", "12", tail=",Bea Birch"), more=",Name"))
    renamed = table(yearly("A", "12", tail=",Ann Ash"), yearly("B", "12", tail=",Bea Oak"), more=",Name")
    assert "2 names are respelt" in lab.add(renamed).err
    assert "2 rows = 2 already in the lab" in lab.add(renamed, "--answer", f"names={choice}").err
    assert [service.patient(her).page.name for her in "AB"] == names
    assert lab.add(renamed.replace("2020", "2021")).status == 0


def test_one_number_at_two_sites_is_asked_about(score):
    rows = "ID,Site,Age,CA125\n1,Leeds,60,12\n1,York,61,40\n"
    assert score(rows).status == 3
    assert score(rows, "--answer", "sites=two").column("patient_id") == ["1", "1 (York)"]
    assert score(rows, "--answer", "sites=same").column("patient_id") == ["1", "1"]


def test_an_answer_is_remembered_until_it_is_forgotten_or_undone(lab, run):
    def week(year):
        rows = (
            yearly(her, "12", year, f",{status}") for her, status in zip("ABC", ("Final", "Final", "Z9"), strict=True)
        )
        return table(*rows, more=",Field 7")

    assert lab.add(week(2020)).status == 3
    assert "cell:field-7:z9=score" in run("held", "list").err
    assert run("held", "answer", "cell:field-7:z9=score").status == 0
    assert run("undo").status == 0
    assert run("answers").out == ""
    assert run("held", "answer", "cell:field-7:z9=score").status == 0
    assert lab.add(week(2021)).status == 0
    run("answers", "--forget", "cell:field-7:z9")
    assert lab.add(week(2022)).status == 3


def test_held_rows_are_corrected_and_dismissed_by_number(lab, run):
    lab.add(table(yearly("A", "12 1O"), yearly("B", "-4")))
    first, second = run("held", "list").column("number")
    assert run("held", "correct", first, "ca125=10").status == 3
    assert run("held", "dismiss", second).status == 0
    assert (lab.export().column("CA125"), run("held", "dismiss", second).status) == (["12", "10"], 2)


@pytest.mark.parametrize(("choice", "stands"), [("void", "voided"), ("keep", "410")])
def test_a_result_sent_again_as_withdrawn_is_offered_for_voiding(lab, run, choice, stands):
    lab.add(table(yearly("A", "12 410", tail=",Final"), more=",Status"))
    again = table(yearly("A", "410", 2021, ",Cancelled"), more=",Status")
    outcome = lab.add(again, "--answer", "cell:status:cancelled=skip")
    assert lab.add(again, "--answer", offered(outcome, choice)).status == 0
    assert (lab.export().column("CA125"), lab.add(again).status) == (["12", stands], 0)


def test_a_result_that_its_own_file_withdraws_is_not_scored(score):
    rows = "ID,Age,CA125,Status\nA,60,410,Final\nA,60,410,Cancelled\nB,60,12,Final\n"
    assert score(rows, "--answer", "cell:status:cancelled=skip").of("A")[0]["risk"] == ""


def test_a_male_is_asked_about_once(lab):
    rows = table(yearly("A", "12", tail=",F"), yearly("B", "12", tail=",M"), more=",Sex")
    assert lab.add(rows).status == 3
    assert lab.add(rows, "--answer", "male:b=score").status == 0
    assert lab.add(rows.replace("2020", "2021")).status == 0


def test_an_undefined_group_may_use_the_populations_figures_and_her_report_says_so(lab, service, score, run, tmp_path):
    rows = table(yearly("A", "12", tail=",Lynch"), more=",risk_group")
    assert lab.add(rows, "--answer", offered(lab.add(rows), "population-figures")).status == 0
    assert lab.export().column("risk") == score(table(yearly("A", "12"))).column("risk")
    assert "Lynch; her risk uses the general population" in text_of(service.report("A"))
    run("export", "--pseudonymised", "--out", tmp_path / "p.csv")
    assert "Lynch" not in (tmp_path / "p.csv").read_text()


def test_a_group_with_an_incidence_of_its_own_is_not_asked_about(lab, service):
    fields = usual_disease().incidence.model_dump()
    fields["cumulative_percent"]["RAD51C"] = fields["cumulative_percent"]["BRCA2"]
    save_incidence(service.lab, fields)
    assert (
        lab.add(table(yearly("A", "12", tail=",rad51c"), yearly("B", "12", tail=",BRCA2"), more=",risk_group")).status
        == 0
    )
    assert len(set(lab.export().column("risk"))) == 1


def test_where_a_lab_has_carriers_a_new_woman_with_no_group_is_asked_about(lab, run):
    lab.add(table(yearly("A", "12", tail=",BRCA1"), more=",risk_group"))
    assert lab.add(table(yearly("A", "12", 2021), yearly("B", "12"))).status == 3
    assert run("held", "answer", "group-of:b=BRCA2").status == 0
    assert lab.export().of("B")[0]["action"] == lab.export().of("A")[0]["action"]
    assert lab.add(table(yearly("C", "12")), "--answer", "new-women=always-population").status == 0
    assert lab.add(table(yearly("D", "12"))).status == 0


def test_a_comment_is_kept_and_shown_and_is_not_signed_in_bulk(lab, service, run, tmp_path):
    lab.add(table(yearly("A", "12", tail=",,Ward 4"), yearly("B", "12", tail=",,Ward 5"), more=",Comment,Ward"))
    assert "1 already in the lab" in lab.add(table(yearly("A", "12", tail=",Sent late"), more=",Comment")).err
    assert ("1 Mar 2020", "Ward", "Ward 4") in service.patient("A").kept_cells
    told = run("authorise", "--normals", "--name", "A. Signer").err
    assert ("--patient A: Comment: Sent late" in told, "Authorised 1 report" in told) == (True, True)
    assert "Sent late" in run("authorise", "--patient", "A").err
    assert service.patient("A").cautions == []
    run("export", "--pseudonymised", "--out", tmp_path / "p.csv")
    assert not re.search("Ward|late", (tmp_path / "p.csv").read_text())


def test_a_lab_can_add_a_phrase(lab, run):
    run("phrases", "--add", "left in the van")
    assert (
        lab.add(table(yearly("A", "12", tail=",Left in the van"), yearly("B", "12", tail=","), more=",Note")).status
        == 3
    )


def test_a_rare_word_in_an_unknown_column_is_shown_to_the_signer(lab, service):
    rows = (yearly(f"W{n}", "12", tail=",Elfogadva" if n else ",Visszavonva") for n in range(6))
    assert lab.add(table(*rows, more=",Jelzo")).status == 0
    unsettled = "Nobody has said what “Jelzo” means in her row."
    assert [service.patient(her).cautions for her in ("W0", "W1")] == [[unsettled, "Jelzo: Visszavonva"], [unsettled]]


def test_an_unsettled_column_shows_the_cells_of_a_held_row(lab):
    told = lab.add(table(yearly("A", "12", tail=",,"), "B,1955-01-01,soon,12,Qwzx,\n", more=",Jelzo,Zq")).err
    assert "“Jelzo” has “Qwzx”" in told


def test_several_unsettled_columns_are_named_together(lab, service):
    lab.add(table(yearly("A", "12", tail=",1,2"), more=",Jelzo,Zq"))
    assert service.patient("A").cautions == ["Nobody has said what “Jelzo” and “Zq” mean in her row."]


def test_a_result_shown_as_a_date_is_its_own_number():
    assert [level_in_result(text) for text in ("1901-04-24", "1900-07-03")] == [480, 185]


def test_a_fall_or_leap_that_nothing_explains_is_checked_at_sign_off_and_delays_nothing(lab, service):
    leap = yearly("C", "12 13") + "C,1955-01-01,2021-04-01,900\n"
    assert lab.add(table(yearly("A", "58 61 57 11"), yearly("B", "12 60 13"), leap, yearly("D", "12 410"))).status == 0
    assert [bool(service.patient(her).cautions) for her in "ABCD"] == [True, False, True, False]
    assert service.patient("C").page.badge.word == "Severe"


def weekly_export(week):
    chance, stream = random.Random(week), io.StringIO()
    rows = []
    for number in range(200 * week, 200 * week + 250):  # a fifth were there the week before
        her, taken = random.Random(number), dt.date(2024, 3, 13 + 7 * week)
        given, family = her.choice(["Ann", "Mary", "Zoë", "Siân"]), her.choice(["Smith", "O'Neil", "Patel", "Ng"])
        status = chance.choices(["Final", "Authorised", "Corrected", "Cancelled", "RPT"], [80, 10, 4, 3, 3])[0]
        comment = chance.choices(["", "Method changed in 2019", "Copy to GP", "Haemolysed"], [70, 22, 5, 3])[0]
        rows.append(
            {
                "Hospital No": f"H{number:06d}",
                "NHS Number": f"999 {number:03d} {her.randrange(10_000):04d}",
                "Surname": chance.choice([family, family.upper()]),
                "Forename": given,
                "DOB": f"{dt.date(1950, 1, 1) + dt.timedelta(her.randrange(6000)):%d/%m/%Y}",
                "Sex": "F",
                "Address": f"{number} High Street",
                "Postcode": f"LS{her.randrange(30)} 4AB",
                "GP": chance.choice(["Dr Low", "Dr Final", ""]),
                "Requesting Clinician": chance.choice(["Ms Reed", "Mr Blood"]),
                "Location": chance.choice(["Gynae OP", "GP", "Ward 4"]),
                "Priority": chance.choices(["Routine", "Urgent"], [19, 1])[0],
                "Clinical Details": chance.choice(["Screening", "Bloating, ?ascites", "FH ovarian ca", "", ""]),
                "Lab No": f"B{week}{number:05d}",
                "Specimen": chance.choice(["Serum", "Serum (SST)", "Blood"]),
                "Collected": f"{taken:%d/%m/%Y} 09:30",
                "Received": f"{taken:%d/%m/%Y} 14:10",
                "CA125": round(her.uniform(8, 25) * chance.uniform(0.9, 1.1), 1),
                "Units": "kU/L",
                "Ref Range": "<35",
                "Flag": "",
                "H Index": chance.randrange(30),
                "Status": status,
                "Authorised By": chance.choice(["AUTO", "JS"]),
                "Comment": comment,
            }
        )
    assert (len(rows), len(rows[0])) == (250, 25)
    writer = csv.DictWriter(stream, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return stream.getvalue()


def test_a_realistic_weekly_export_raises_no_question_in_its_second_week(lab, run):
    answers = [
        "cell:status:cancelled=skip",
        "cell:status:rpt=score",
        "cell:comment:haemolysed=skip",
        "remark:comment:method-changed-in-2019=routine",
    ]
    assert lab.add(weekly_export(0)).err.count("Question") == len(answers)
    assert lab.add(weekly_export(0), *(f"--answer={answer}" for answer in answers)).status == 0
    outcome = lab.add(weekly_export(1))
    assert (outcome.status, "Question" in outcome.err) == (0, False), outcome.err


def test_the_window_asks_whose_a_row_is_and_shows_what_was_kept(user, lab, text_file):
    lab.add(table(BEA, more=WHO))
    user.open(text_file(table(yearly("N", "11", 2022, ",Bea Birch,9990000026,Sent late"), more=WHO + ",Comment")))
    assert user.column(user.preview.questions.comparison, "In this row")[:2] == ["N", "Bea Birch"]
    user.click("The same woman")
    user.click("Import")
    page = user.show_woman("B")
    assert (page.cautions.text(), user.column(page.kept_cells, "As written")) == (
        "Comment: Sent late",
        ["Sent late"],
    )


def test_a_fit_in_the_window_asks_about_its_files_rows(user, text_file):
    user.window.go_to("Models")
    user.click("Fit")
    user.answer("getOpenFileName", (str(text_file("ID,Age,CA125,Status\nA,60,12,Final\nB,60,13,Z9\n")), ""))
    user.click("Choose a file", user.dialog())
    assert "“Z9”" in user.dialog().questions.text.text()
    user.click("Harmless", user.dialog())
    assert user.dialog().questions.isHidden()
    user.dialog().reject()


def test_the_window_changes_the_encoding_and_forgets_it(user, service, text_file):
    user.open(text_file("ID,Name,Age,CA125\nA,Hélène,60,12\n", encoding="cp1252"))
    user.choose(user.preview.encoding, "cp1252")
    user.click("Import")
    customs = user.window.pages.imports.customs
    assert (service.patient("A").page.name, user.column(customs.table, "Answer")) == ("Hélène", ["cp1252"])
    user.window.go_to("Import")
    customs.table.selectRow(0)
    user.click("Forget")
    assert service.lab.overview().answers == {}


def test_a_stray_key_answers_no_question(user, text_file):
    user.open(text_file("patient_id,age,CA125,Status\nA,60,12,Final\nB,60,12,Cancelled\n"))
    (panel,) = [each for each in user.window.findChildren(QuestionsPanel) if each.isVisible()]
    user.qtbot.keyClick(user.window.focusWidget(), " ")
    user.settle()
    assert (panel.isVisible(), "Cancelled" in panel.text.text()) == (True, True)


@pytest.mark.parametrize("answer", ["skip", "retest"])
def test_no_standing_answer_about_a_poor_sample_leaves_out_a_high_result(lab, service, answer):
    def week(her, result):
        return table(yearly(her, "12", 2020, ","), yearly(her, result, 2021, ",Haemolysed"), more=",Comment")

    assert lab.add(week("A", "17"), f"--answer=cell:comment:haemolysed={answer}").status == 0
    assert lab.add(week("B", "19")).status == 0
    assert service.patient("B").need == (Need.RESULT if answer == "retest" else Need.ROUTINE)
    outcome = lab.add(week("C", "640"))
    assert (outcome.status, "CA125 may be 640" in outcome.err) == (3, True)
    assert lab.add(week("C", "640"), f"--answer={re.search(r'high:[^=]+', outcome.err)[0]}={answer}").status == 0
    for her, result in (("D", "640"), ("E", "640 approx")):
        assert lab.add(week(her, result)).status == 3
    assert lab.add(week("C", "640")).status == 0


def test_a_headers_words_may_come_in_any_order(score):
    plain = score("patient_id,date_of_birth,sample_date,risk_group,CA125\nA,1955-01-01,2020-03-01,BRCA1,12\n")
    assert (
        score("Number Hospital,Birth dt,Collected Date,Mutation gene,CA125\nA,1955-01-01,2020-03-01,BRCA1,12\n")
        == plain
    )


@pytest.mark.parametrize(
    "header",
    [
        *("Date of Dx (breast)", "Age at dx (mother)", "Sample age", "Address (previous)", "Name (next of kin)"),
        *("Gene (mother)", "Phone (qwzx)", "Result (x 100)", "CA125 /100", "CA125 *10", "Result /10"),
    ],
)
def test_a_header_that_says_more_or_less_than_a_fields_is_not_that_field(header):
    assert Vocabulary(bundled_catalogue(), {}).meaning(header) is None


@pytest.mark.parametrize(
    ("header", "role"),
    [
        ("Geburtsdatum (TT.MM.JJJJ)", "date_of_birth"),
        ("Collected (dd/mm/yyyy hh:mm)", "sample_date"),
        ("Phone (mobile)", "phone"),
        ("Address (line 2)", "address"),
        ("Address (GP)", "gp_part"),
    ],
)
def test_a_note_on_how_a_field_is_written_leaves_it_that_field(header, role):
    assert Vocabulary(bundled_catalogue(), {}).meaning(header).role == role

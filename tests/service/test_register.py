"""Enrolment, her details, results by hand, risk groups and outcomes."""

import csv

import pytest
from support.service import day, table, text_of, yearly

import ovscreen as ovscreen_api
from engine.core.errors import RefusalError
from engine.core.formatting import iso_date, today
from engine.domain.details import Detail
from engine.pathway.calls import Need
from engine.pathway.worklist import SignOff
from engine.service.amendments import corrections, merging
from engine.service.upkeep.audit_trail import search_trail

pytestmark = pytest.mark.on_both_databases
BORN = ("--born", "1955-01-01")


@pytest.fixture
def on_list(run, tmp_path):
    def read(name):
        assert run("recall", name, "--out", tmp_path / "list.csv").status == 0
        return [(row["patient_id"], row["needs"]) for row in csv.DictReader((tmp_path / "list.csv").open())]

    return read


def test_a_woman_who_never_attends_is_due_and_then_overdue(run, on_list, service, tmp_path):
    assert run("enrol", "NEW", *BORN, "--name", "Ann Ash").status == 0
    assert run("enrol", "LATE", *BORN, "--due", "2024-01-10").status == 0
    assert (on_list("due"), on_list("overdue")) == ([("NEW", "First test")], [("LATE", "First test")])
    assert service.needs("NEW") == (Need.ROUTINE, iso_date(today() + 28))
    assert "no sample" in run("report", "--patient", "NEW", "--out", tmp_path / "r").err
    assert run("authorise", "--patient", "NEW", "--name", "A. Signer").status == 2

    service.paste("patient_id,sample_date,CA125\nLATE,2024-02-01,12\n")  # her date of birth is the register's
    assert (service.needs("LATE"), service.patient("LATE").sign_off) == ((Need.ROUTINE, "2025-02-01"), SignOff.DRAFT)
    assert run("report", "--all", "--out", tmp_path / "r").err.startswith("Wrote 1 report")
    assert run("undo").status == 0
    assert (on_list("overdue"), run("check").status) == ([("LATE", "First test")], 0)


@pytest.mark.parametrize("kind", ["discuss", "surgery-planned"])
def test_a_woman_whose_only_sample_is_dismissed_stays_listed_with_a_date(run, on_list, service, kind):
    service.paste(table(yearly("A", "1O"), yearly("B", "12")))
    service.record("A", kind, iso_date(today()), iso_date(today() + 30))
    with pytest.raises(RefusalError, match="off the register"):
        service.dismiss_held_rows()
    assert run("details", "A", "--risk-group", "BRCA1").status == 0
    service.dismiss_held_rows()
    assert service.needs("A") == (Need.ROUTINE, iso_date(today() + 28))
    assert (on_list("due"), run("check").status) == ([("A", "First test")], 0)


def test_a_list_enrols_with_addresses_in_parts_and_unknown_clerical_columns(lab, service):
    header = "Hospital No;Surname;Forename;DOB;NHS Number;Address 1;Address 2;Town;Postcode;GP;Practice;Phone;Due\n"
    outcome = lab.add(
        header
        + "007;Ash;Ann;25/01/1955;999 000 0018;1 High St;;Exampleton;ZZ1 1AA;Dr Oak;The Surgery;"
        + "01632 960001;13/03/2024\n"
    )
    assert (outcome.status, "1 row = 1 new" in outcome.err) == (0, True)
    her = service.patient("007")
    assert (her.page.name, service.needs("007")) == ("Ann Ash", (Need.ROUTINE, "2024-03-13"))
    assert [her.details[each].value for each in (Detail.ADDRESS, Detail.GP)] == [
        "1 High St, Exampleton, ZZ1 1AA",
        "Dr Oak, The Surgery",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("007", *BORN), "on the register already"),
        (("7", *BORN), "differs from “007” only in zeros"),
        (("B", *BORN, "--name", "ASH, Ann"), "has the details of “007”"),
        (("B", "--born", "1960-01-01", "--national-id", "9990000018"), "has the details of “007”"),
        (("B", "--born", iso_date(today() - 30)), "cannot be her date of birth"),
        (("B", *BORN, "--risk-group", "Lynch"), "not one of the lab's risk groups"),
        (("B", "--born", "1/2/1960"), "YYYY-MM-DD"),
    ],
)
def test_a_doubtful_enrolment_is_refused_and_stores_nothing(run, service, arguments, cause):
    run("enrol", "007", *BORN, "--name", "Ann Ash", "--national-id", "999 000 0018")
    outcome = run("enrol", *arguments)
    assert (outcome.status, cause in outcome.err) == (2, True), outcome.err
    assert (list(service.lab.overview().worklist.patient_id), service.lab.overview().held_rows) == (["007"], [])


def test_a_namesake_is_enrolled_once_that_is_said(run):
    run("enrol", "A", *BORN, "--name", "Ann Ash")
    assert run("enrol", "B", *BORN, "--name", "Ann Ash", "--another-woman").status == 0


def test_she_can_be_referred_paused_merged_and_given_a_sample_before_she_has_one(run, service, on_list):
    for her in ("A", "B", "C"):
        run("enrol", her, *BORN)
    service.paste(table(yearly("OTHER", "12 13")))
    assert run("record", "A", "referred", "--note", "Bloating").status == 0
    assert on_list("scan") == [("A", "Assessment")]
    service.amend(merging.merge_ids, "A", "OTHER")
    assert on_list("scan") == [("OTHER", "Assessment")]
    service.amend(corrections.move_sample, "OTHER", day("2021-03-01"), "B")
    assert service.needs("B") == (Need.ROUTINE, "2022-03-01")
    service.amend(corrections.correct_birth_date, "C", day("1956-01-01"))
    run("record", "C", "withdrawal", "--note", "Moved abroad")
    assert (on_list("stopped"), run("check").status) == ([("C", "Stopped")], 0)


def test_an_old_address_in_a_later_file_never_comes_back(run, service, tmp_path):
    def address():
        return service.patient("A").details[Detail.ADDRESS].value

    service.paste(table(yearly("A", "12", tail=",1 Old Rd"), yearly("A", "12", 2021, ",2 Next Rd"), more=",Address"))
    assert address() == "2 Next Rd"
    assert "Address: 2 Next Rd → 3 New Rd" in run("details", "A", "--address", "3 New Rd", "--since", "2020-06-01").err
    service.paste(
        table(yearly("A", "12", 2022, ",2 NEXT RD."), yearly("A", "12", 2019, ",0 First Rd"), more=",Address")
    )
    assert address() == "3 New Rd"
    service.paste(table(yearly("A", "12", 2023, ",4 Last Rd"), more=",Address"))
    assert address() == "4 Last Rd"
    run("undo")
    run("audit", "--out", tmp_path / "audit.csv")
    assert (address(), "2 Next Rd → 3 New Rd; from 1 Jun 2020" in (tmp_path / "audit.csv").read_text("utf-8")) == (
        "3 New Rd",
        True,
    )


def test_her_menopause_applies_from_its_date_and_a_risk_group_to_every_visit(run, service):
    service.paste(
        "patient_id,date_of_birth,sample_date,CA125\n"
        + "".join(f"A,1978-01-01,{y}-03-01,14\n" for y in (2020, 2021, 2022))
    )
    before = service.export().column("risk")
    run("details", "A", "--menopause", "post", "--since", "2021-06-01", "--hysterectomy", "yes", "--hormones", "HRT")
    after = service.export().column("risk")
    assert [was == now for was, now in zip(before, after, strict=True)] == [True, True, False]
    issued = service.sign("A")
    run("details", "A", "--risk-group", "brca1")
    assert all(float(now) > 20 * float(was) for was, now in zip(after, service.export().column("risk"), strict=True))
    assert [each.number for each in service.patient("A").wrong_reports] == [issued.number]
    assert ("Hormones\tHRT" in run("details", "A").out, run("check").status) == (True, 0)


def test_her_identifiers_are_corrected_and_files_may_keep_the_old_id(run, service):
    more = ",name,national_id"
    service.paste(
        table(
            yearly("A", "12 400", tail=",Ann Ash,9990000018"), yearly("B", "12", tail=",Bea Bay,9990000026"), more=more
        )
    )
    service.sign("A")
    assert "belongs to “B”" in run("details", "A", "--national-id", "999 000 0026").err
    assert "belongs to “B”" in run("details", "A", "--new-id", "b").err
    assert run("details", "A", "--new-id", "A2", "--national-id", "9990000034", "--name", "Ann Oak").status == 0
    service.paste(table(yearly("A", "12", 2022, ",Ann Ash,9990000018"), more=more))
    her = service.patient("A2")
    assert (len(her.page.visits), her.page.name, her.listed.national_id[0]) == (3, "Ann Oak", "9990000034")
    assert (her.need, her.sign_off, run("check").status) == (Need.ASSESSMENT, SignOff.AMENDED, 0)


def test_a_file_can_still_rename_an_enrolled_woman(run, lab, service):
    run("enrol", "A", *BORN, "--name", "Ann Ash")
    assert lab.add(table(yearly("A", "12", tail=",Ann Oak"), more=",name"), "--accept-changes").status == 0
    assert (service.patient("A").page.name, run("check").status) == ("Ann Oak", 0)


def test_a_result_by_hand_is_scored_as_an_import_is_and_meets_its_checks(run, service, score):
    service.paste(table(yearly("A", "12 13")))
    for entered, cause in (
        (("2022-03-01", "CA125=1O"), "not a number"),
        ((iso_date(today() + 3), "CA125=12"), "in the future"),
        (("2021-03-01", "CA125=31"), "CA125 was 13 and is now 31"),
        (("2021-03-01", "CA125=13"), "has that already"),
        (("2022-03-01", "CA999=12"), "no marker"),
    ):
        outcome = run("enter", "A", *entered)
        assert (outcome.status, cause in outcome.err) == (2, True), outcome.err
    assert run("enter", "NOBODY", "2022-03-01", "CA125=12").status == 2
    assert "given twice" in run("enter", "A", "2022-03-01", "CA125=900", "CA125=12").err
    assert "URGENT: A: Severe, CA125 900" in run("enter", "A", "2022-03-01", "ca-125=900").err
    assert service.export().column("risk") == score(table(yearly("A", "12 13 900"))).column("risk")
    assert service.lab.overview().held_rows == []


def test_a_labs_own_risk_group_has_its_incidence_source_and_protocol(run, service):
    figures = ("--by-age", "40=0", "--by-age", "60=5", "--by-age", "80=10")
    assert "need their source" in run("risk-group", "Lynch", *figures).err
    assert "never fall" in run("risk-group", "Lynch", "--by-age", "40=5", "--by-age", "60=1", "--source", "X").err
    assert "needs the protocol" in run("risk-group", "Lynch", *figures, "--source", "X", "--protocol", "none").err
    run("risk-group", "Lynch", *figures, "--source", "Invented for this test", "--protocol", "ukctocs")
    run("risk-group", "Family history", *figures, "--source", "Invented for this test")
    groups = {"L": "lynch", "F": "Family History", "P": "population"}
    service.paste(table(*(yearly(her, "12 12", tail=f",{group}") for her, group in groups.items()), more=",risk_group"))
    # 5% in twenty years is 1 in 380 a year.
    assert [service.patient(her).page.prior for her in "LP"] == ["1 in 380", "1 in 2,000"]
    protocols = [dict(service.patient(her).page.method)["Protocol"].partition(":")[0] for her in "LF"]
    assert (protocols, [service.needs(her)[1] for her in "FP"]) == (
        ["ukctocs", "carriers"],
        ["2021-07-01", "2022-03-01"],
    )
    assert (
        "Incidence Invented for this test." in text_of(service.report("L")),
        "Invented" in text_of(service.report("P")),
    ) == (True, False)
    assert (run("risk-group", "Lynch", "--remove").status, run("check").status) == (2, 0)


@pytest.mark.parametrize("how", ["command", "list", "list with a plain site"])
def test_a_breast_cancer_is_history_and_an_ovarian_one_stops_recall(run, service, how):
    service.paste(table(yearly("BREAST", "12 400"), yearly("OVARY", "12 400")))
    if how == "command":
        run("record", "BREAST", "case", "--on", "2021-05-01", "--site", "Left breast")
        run(
            "record",
            "OVARY",
            "case",
            "--on",
            "2021-05-01",
            "--site",
            "tube",
            "--stage",
            "3c",
            "--histology",
            "Serous",
            "--found",
            "screening",
        )
    else:
        site = "Site" if "plain" in how else "Cancer type"
        header = f"ID,Outcome,Diagnosis date,{site},FIGO stage,Histology,Detected by\n"
        service.paste(
            header
            + "BREAST,case,2021-05-01,C50.9,,Ductal,\n"
            + "OVARY,case,2021-05-01,Fallopian tube,IIIc,Serous,Screen-detected\n"
        )
    breast, ovary = service.patient("BREAST"), service.patient("OVARY")
    assert (breast.need, breast.outcome, breast.details[Detail.OTHER_CANCER].value) == (
        Need.ASSESSMENT,
        "",
        "Breast cancer, diagnosed 1 May 2021",
    )
    assert (ovary.need, ovary.outcome) == (
        Need.STOPPED,
        "Cancer of the fallopian tube, diagnosed 1 May 2021; stage IIIC; Serous; found by screening",
    )


def test_her_other_cancers_add_up_whatever_their_dates_and_through_a_merge(run, service):
    def cancers(her):
        return service.patient(her).details[Detail.OTHER_CANCER].value

    for her in "AB":
        run("enrol", her, *BORN)
    run("details", "A", "--other-cancers", "Melanoma")
    run("record", "A", "case", "--site", "breast", "--on", "2018-02-01")
    assert cancers("A") == (hers := "Melanoma; Breast cancer, diagnosed 1 Feb 2018")
    run("details", "B", "--other-cancers", "Thyroid")
    service.amend(merging.merge_ids, "A", "B")
    assert cancers("B") == f"Thyroid; {hers}"
    service.amend(merging.undo_merge, "A")
    assert (cancers("A"), cancers("B")) == (hers, "Thyroid")
    run("details", "A", "--other-cancers", "Breast", "--since", "2010-01-01")
    assert (cancers("A"), run("check").status) == ("Breast", 0)


def test_the_audit_trail_is_searched_in_any_case_of_any_alphabet(lab, service, ovscreen):
    ovscreen("enrol", "W1", "--born", "1960-01-01", "--lab", lab.folder)
    assert (
        ovscreen("details", "W1", "--gp", "Dr Oak", "--reason", "Émilie (ΣΟΦΊΑ) rang", "--lab", lab.folder).status == 0
    )
    found = {text: len(search_trail(service.lab, text)) for text in ("émilie RANG", "(σοφία)", "emilie", ".milie", "%")}
    assert found == {"émilie RANG": 1, "(σοφία)": 1, "emilie": 0, ".milie": 0, "%": 0}


def test_a_scrap_of_her_address_or_doctor_does_not_replace_the_whole(run, service):
    whole = ["11 High St, Exampleton, ZZ1 1AA", "Dr A Oak, The Surgery, ZZ2 2BB"]
    run("enrol", "A", *BORN, "--address", whole[0], "--gp", whole[1])

    def after(days_ago, cells):
        service.paste(table(f"A,1955-01-01,{iso_date(today() - days_ago)},12,{cells}\n", more=",Address,GP"))
        return [service.patient("A").details[each].value for each in (Detail.ADDRESS, Detail.GP)]

    for cells in ("11 HIGH ST,DR OAK", "No fixed abode,Not registered", "-,G1234567"):
        assert after(0, cells) == whole
    assert after(0, "1 High St,Dr Elm") == ["1 High St", "Dr Elm"]


def test_a_lists_addresses_come_in_order_and_its_dead_are_not_invited(lab, service, run, tmp_path):
    outcome = lab.add(
        "ID,DOB,House number,Street,Postcode,Town,GP,Town,Postcode,Family history,Status,Date of death\n"
        "A,1955-01-01,14,Main St,ZZ1 1AA,Hertown,Dr Oak,Oakton,ZZ2 2BB,Mother died,Active,\n"
        "B,1956-01-01,15,Main St,ZZ1 1AA,Hertown,,,,,Withdrawn,-\n"
        "C,1957-01-01,16,Main St,ZZ1 1AA,Hertown,,,,,,2024-01-01\n"
    )
    assert "3 rows = 1 new + 2 held back" in outcome.err
    assert [service.patient("A").details[each].value for each in (Detail.ADDRESS, Detail.GP)] == [
        "14, Main St, Hertown, ZZ1 1AA",
        "Dr Oak, Oakton, ZZ2 2BB",
    ]
    assert run("letters", "invitation", "--out", tmp_path / "out").status == 3
    run("columns", "--set", "Family history=ignore")
    run("letters", "invitation", "--out", tmp_path / "out")
    assert [path.name[0] for path in (tmp_path / "out").iterdir()] == ["A"]


def test_a_hospital_is_no_organ_and_a_due_column_with_no_dates_holds_nobody(lab, service, on_list):
    sites = {"A": "Liverpool", "B": "Breast clinic", "C": "C18", "D": "Left breast", "E": "Oesophagus"}
    service.paste(table(*(yearly(her, "12") for her in sites)))
    rows = "".join(f"{her},case,2021-01-01,{site},yes\n" for her, site in sites.items())
    outcome = lab.add(f"patient_id,outcome,diagnosis_date,Site,Due\n{rows}")
    assert (outcome.status, "makes no case: 2" in outcome.err) == (0, True)
    assert [service.patient(her).facts.outcome[0] for her in sites] == ["case", "case", "case", "", ""]
    assert on_list("stopped") == []  # any of those three could as well be an organ that no list knows


@pytest.mark.in_a_folder_only
@pytest.mark.parametrize(
    ("marker", "named", "cases"), [("CA125", [], ["A"]), ("CA19-9", [], ["B"]), ("CEA", ["CEA"], ["A", "B", "C"])]
)
def test_a_cohorts_cases_are_the_cancers_of_its_markers(text_file, marker, named, cases):
    rows = "A,60,12,case,61,ovary\nB,60,12,case,61,pancreas\nC,60,12,case,61,colon\n"
    cohort = ovscreen_api.read(text_file(f"patient_id,age,{marker},outcome,diagnosis_age,organ\n{rows}"), named)
    assert cohort["patient_id"][cohort["outcome"] == "case"].tolist() == cases


@pytest.mark.parametrize("stop", ["withdrawal", "case"])
def test_recall_resumed_does_not_end_a_stop_that_is_told_later(run, service, stop):
    service.paste(table(yearly("A", "12")))
    service.record("A", "pause", "2020-06-01", "2021-06-01")
    service.record("A", "resume", "2021-02-01")
    run("record", "A", stop, "--on", "2021-01-01", "--note", "Her GP wrote")
    assert service.needs("A")[0] == Need.STOPPED
    service.record("A", "resume", "2021-03-01")
    if stop == "case":
        assert run("record", "A", "case", "--on", "2021-01-01", "--stage", "IA").status == 0
    assert (service.needs("A")[0], run("check").status) == (Need.ROUTINE, 0)


def test_a_file_is_stored_though_it_has_the_namesake_of_a_woman_who_awaits_a_meeting(service):
    header = "patient_id,name,date_of_birth,sample_date,CA125\n"
    service.paste(f"{header}A,Ann Ash,1955-01-01,2022-03-01,12\n")
    service.record("A", "discuss", iso_date(today()), iso_date(today() + 7))
    service.paste(f"{header}NEW,Ann Ash,1955-01-01,2023-03-01,12\nILL,Eve Elm,1950-02-02,2023-03-01,4800\n")
    assert service.needs("ILL")[0] == Need.ASSESSMENT

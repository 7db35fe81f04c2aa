"""The bundled genes, contacts, the clinic's lists and papers, subject access and the objection to research."""

import csv
import json

import pytest
from support.service import day, table, text_of, yearly

from engine.core.errors import RefusalError
from engine.core.formatting import iso_date, today
from engine.core.progress import silent
from engine.domain.disease import usual_disease
from engine.pathway.calls import Need
from engine.pathway.clinic import objection_to_research
from engine.reports.letters import Handover, LetterKind
from engine.reports.pdf import count_pages
from engine.research.proposals import CohortChoice
from engine.research.studies import Study
from engine.service.amendments import corrections
from engine.service.follow_up.outcomes import Cancer, record_outcome
from engine.service.follow_up.recall import CLINIC_LISTS, RecallList
from engine.service.follow_up.recording import retract_event
from engine.service.imports.reading import ImportOptions
from engine.service.letters.handovers import handover_letter
from engine.service.letters.owed import letters_owed
from engine.service.letters.sending import letters_to_send, reprint_letter
from engine.service.register.editing import edit_details
from engine.service.register.other_women import Known, OtherWomen
from engine.service.register.subject_access import write_subject_access
from engine.service.reporting import case_history
from engine.service.reporting.patients import find_woman
from engine.service.scoring.lab_rules import remove_risk_group, save_risk_group
from engine.service.upkeep.backing_up import back_up
from engine.service.upkeep.checking import check_lab
from engine.service.upkeep.restoring import restore

CARRIERS = table(yearly("A", "12 12", tail=",RAD51C"), yearly("B", "12 12", tail=",population"), more=",risk_group")


def listed(service, on="2021-06-01"):
    """Give each of the clinic's lists that has anyone on it, as IDs with their dates."""
    overview = service.lab.overview()
    lists = {name: RecallList.of(overview, name, day(on)).women for name in (*CLINIC_LISTS, "histology")}
    return {
        name: dict(zip(women.patient_id, map(iso_date, women.due_day), strict=True))
        for name, women in lists.items()
        if len(women)
    }


@pytest.mark.parametrize(
    ("gene", "by_50", "by_80"), [("RAD51C", 1.1, 11), ("RAD51D", 0.9, 13), ("BRIP1", 1.0, 6), ("PALB2", 0.8, 5)]
)
def test_a_bundled_gene_has_its_published_figures_and_the_carriers_interval(score, gene, by_50, by_80):
    percent = usual_disease().incidence.cumulative_percent[gene]
    assert (percent[50], percent[80]) == (by_50, by_80)
    rows = (yearly(her, "12", tail=f",{group}") for her, group in (("A", gene), ("B", "BRCA1"), ("C", "population")))
    hers, brca1, population = score(table(*rows, more=",risk_group")).rows
    assert float(population["risk"]) < float(hers["risk"]) < float(brca1["risk"])
    assert hers["action"] == brca1["action"] != population["action"]


def test_a_labs_own_figures_for_a_gene_stand_until_it_removes_them(service):
    service.paste(CARRIERS)
    save_risk_group(service.lab, "rad51c", {40: 0, 80: 30}, "Our own", "carriers")
    own = service.lab.overview().incidence
    assert (own.cumulative_percent["RAD51C"], own.source_for("RAD51C")) == ({40: 0, 80: 30}, "Our own")
    remove_risk_group(service.lab, "RAD51C")
    assert service.lab.overview().incidence.cumulative_percent["RAD51C"][80] == 11


@pytest.mark.on_both_databases
def test_a_list_is_for_one_group_and_says_how_she_is_reached_and_when_she_last_was(service, ovscreen, tmp_path):
    service.paste(CARRIERS)
    service.paste("patient_id,phone,gp_phone,gp_email\nA,07700 900123,01632 960001,desk@example.org\n")
    service.record("A", "not-reached", "2023-01-05")
    lab, out = service.lab, tmp_path / "list.csv"
    owed = letters_owed(lab, [LetterKind.REMINDER], today())[LetterKind.REMINDER]
    with letters_to_send(lab, lab.overview(), owed, owed.letters).leaving("nowhere") as gone:
        gone += range(len(owed.letters))
    assert ovscreen("recall", "overdue", "--risk-group", "rad51c", "--out", out, "--lab", lab.place).status == 0
    (row,) = csv.DictReader(out.read_text(encoding="utf-8-sig").splitlines())
    wanted = ("patient_id", "risk_group", "result", "phone", "gp_email", "last_contact", "reminders_sent")
    assert [row[name] for name in wanted] == [
        *("A", "RAD51C", "12", "07700 900123", "desk@example.org", iso_date(today()), "1")
    ]
    refused = ovscreen("recall", "overdue", "--risk-group", "RAD15C", "--out", out, "--lab", lab.place)
    assert (refused.status, "RAD51C" in refused.err) == (2, True)
    printed = RecallList.of(lab.overview(), "overdue", today()).printed(lab).makers[0]().pdf
    assert "GP 01632 960001" in text_of(printed)


def test_an_urgent_result_comes_with_the_numbers_to_phone(lab):
    lab.add("patient_id,date_of_birth,gp_phone\nA,1955-01-01,01632 960001\n")
    assert "Her GP: 01632 960001" in lab.add(table(yearly("A", "12 900"))).err


@pytest.mark.on_both_databases
def test_a_decision_takes_her_off_the_meetings_list_and_off_no_other(service):
    service.paste(table(yearly("A", "12 900")))
    service.record("A", "discuss", "2021-03-02", note="Operate?")
    assert listed(service) == {"meeting": {"A": "2021-03-09"}}
    service.record("A", "decision", "2021-03-09", "2021-03-16", note="Wait for her scan")
    assert listed(service) == {"meeting": {"A": "2021-03-16"}}
    service.record("A", "decision", "2021-03-16", note="Benign: discharged, back to routine")
    her = service.patient("A")
    assert (listed(service), her.need, bool(her.listed.is_urgent[0])) == ({}, Need.ASSESSMENT, True)
    service.amend(retract_event, "A", her.events[-1].key)
    assert listed(service) == {"meeting": {"A": "2021-03-16"}}
    check_lab(service.lab, silent)


@pytest.mark.parametrize("kind", ["discuss", "surgery-planned"])
def test_she_is_to_do_once_the_day_has_passed_with_nothing_recorded(service, kind):
    service.paste(table(yearly("A", "12 12")), is_history=True)
    service.record("A", kind, "2021-03-02", "2021-04-01")
    women = service.lab.overview().worklist
    assert [bool(women.to_do(day(on))[0]) for on in ("2021-04-01", "2021-04-02")] == [False, True]


@pytest.mark.parametrize(
    ("planned_for", "then", "lists", "need"),
    [
        ("2021-05-01", "surgery-cancelled", set(), Need.ROUTINE),
        ("2021-05-01", "withdrawal", {"surgery"}, Need.STOPPED),
        ("2021-05-01", "surgery", {"histology"}, Need.STOPPED),
        ("2021-05-01", "tubes-removed", {"histology"}, Need.ROUTINE),
        ("2026-05-01", "tubes-removed", {"histology", "surgery"}, Need.ROUTINE),
    ],
)
def test_what_ends_a_plan_for_surgery_and_what_ends_her_tests(service, planned_for, then, lists, need):
    service.paste(table(yearly("A", "12 12")))
    service.record("A", "surgery-planned", "2021-03-02", planned_for)
    assert (listed(service), service.needs("A")) == ({"surgery": {"A": planned_for}}, (Need.ROUTINE, "2022-03-01"))
    service.record("A", then, "2021-04-20")
    assert (set(listed(service)), service.needs("A")[0]) == (lists, need)
    if "surgery" in lists:
        planned = RecallList.of(service.lab.overview(), "surgery", day("2021-04-21"))
        assert planned.line(0)["Needs"] == "Her operation"
        assert ("Her tests go on" in planned.instruction(0)) == (need == Need.ROUTINE)


def test_a_plan_is_not_given_as_standing_once_its_day_has_passed_or_she_is_diagnosed(service):
    def referral():
        return str(handover_letter(service.lab, service.lab.overview(), Handover.REFERRAL, "A").content)

    service.paste(table(yearly("A", "12 12")))
    service.record("A", "surgery-planned", "2021-03-02", "2021-09-01")
    assert "was planned for 1 Sep 2021, but we have no record" in referral()
    record_outcome(service.lab, "A", Cancer(day("2021-04-01")))
    assert not listed(service) and "planned" not in referral()
    with pytest.raises(RefusalError, match="diagnosis"):
        service.record("A", "surgery-planned", "2021-04-02", "2021-05-01")
    service.record("A", "resume", "2021-04-03")
    assert listed(service) == {"surgery": {"A": "2021-09-01"}}


def test_an_old_paper_that_is_typed_in_late_ends_nothing_that_came_after_it(service):
    service.paste(table(yearly("A", "12")))
    service.record("A", "discuss", "2021-03-10", note="Operate?")
    service.record("A", "surgery-planned", "2021-03-10", "2021-09-01")
    service.record("A", "research-objection", "2021-03-10")
    for on, is_open in (("2021-03-09", True), ("2021-03-10", False)):
        for kind in ("decision", "surgery-cancelled", "research-allowed"):
            service.record("A", kind, on, note="From the file")
        assert listed(service) == ({"meeting": {"A": "2021-03-17"}, "surgery": {"A": "2021-09-01"}} if is_open else {})
        assert bool(objection_to_research(service.patient("A").events)) == is_open


@pytest.mark.parametrize(("kind", "why"), [("surgery", "both ovaries removed"), ("death", "having died")])
def test_a_plan_needs_a_date_and_a_living_woman_with_an_ovary(service, kind, why):
    service.paste(table(yearly("A", "12")))
    with pytest.raises(RefusalError, match="needs the date of her operation"):
        service.record("A", "surgery-planned", "2021-03-02")
    service.record("A", kind, "2021-03-02")
    with pytest.raises(RefusalError, match=why):
        service.record("A", "surgery-planned", "2021-03-03", "2021-05-01")


def test_a_carrier_is_reviewed_each_year_and_asked_for_her_consent_again_after_a_withdrawal(service):
    service.paste(CARRIERS)
    assert listed(service, "2021-01-01") == {"consent": {"A": ""}}
    assert listed(service) == {"consent": {"A": ""}, "review": {"A": "2021-03-01"}}
    service.record("A", "consent", "2021-03-05")
    service.record("A", "yearly-review", "2021-03-05")
    assert (listed(service), listed(service, "2022-03-01")) == ({}, {"review": {"A": "2022-03-05"}})
    service.record("A", "withdrawal", "2021-04-01")
    assert listed(service, "2022-03-01") == {}
    service.record("A", "resume", "2021-05-01")
    assert listed(service) == {"consent": {"A": ""}}


@pytest.mark.on_both_databases
def test_the_agenda_has_a_page_for_each_woman_of_the_next_meeting(service, ovscreen, tmp_path):
    service.paste(table(yearly("WELL", "12 12"), yearly("ILL", "12 13 12 14 12 900"), yearly("LATER", "12")))
    now, out = iso_date(today()), tmp_path / "agenda.pdf"
    service.record("WELL", "discuss", now, note="May she *defer*?")
    service.record("ILL", "discuss", now, note="Operate?")
    service.record("ILL", "note", now, note="Never printed")
    service.record("LATER", "discuss", now, iso_date(today() + 60), note="In the spring")
    assert ovscreen("meeting", "--out", out, "--lab", service.lab.place).status == 0
    text = text_of(out.read_bytes())
    assert count_pages(out.read_bytes()) == 3
    assert all(each in text for each in ("1. ILL", "2. WELL", "May she *defer*?", "900", "Nobody has been told"))
    assert not any(each in text for each in ("LATER", "Never printed"))


@pytest.mark.on_both_databases
def test_a_referral_carries_her_history_is_logged_and_answers_nothing(service, ovscreen, tmp_path):
    service.paste(table(yearly("A", "12 13.5 900")))
    service.record("A", "scan-abnormal", "2022-03-05", note="A complex mass")
    service.record("A", "referred", "2022-03-06", note="For an opinion")
    command = ("letters", "referral", "--out", tmp_path / "out", "--lab", service.lab.place)
    assert ovscreen(*command).status == 2 and service.patient("A").lacks_referral_letter
    assert ovscreen(*command, "--patient", "A", "--to", "Ms Elm, City Hospital").status == 0
    (path,), her = (tmp_path / "out").iterdir(), service.patient("A")
    copy = reprint_letter(service.lab, "A", her.letters[0]).makers[0]().pdf
    for text in map(text_of, (path.read_bytes(), copy)):
        wanted = ("Ms Elm", "This is urgent", "For an opinion", "A complex mass", "13.5", "has not been authorised")
        assert [each for each in wanted if each not in text] == []
    assert "Her chart" in text_of(path.read_bytes()) and not her.lacks_referral_letter
    assert (her.need, bool(her.listed.is_urgent[0])) == (Need.ASSESSMENT, True)


def test_a_transfer_passes_on_what_she_still_needs(service):
    service.paste(table(yearly("A", "12 900")))
    service.record("A", "transferred", "2021-03-05", note="Leeds")
    letter = handover_letter(service.lab, service.lab.overview(), Handover.TRANSFER, "A")
    said = text_of(letter.makers[0]().pdf)
    assert ("she still needed clinical assessment" in said, "This is urgent" in said) == (True, True)


@pytest.mark.parametrize(
    ("results", "kind", "until", "step"),
    [
        ("12 12", "review", "2021-05-01", "Her routine blood test, overdue since 1 May 2021."),
        ("12 12", "scan-abnormal", None, "Assessment by a specialist, urgently."),
        ("12 12", "referred", None, "Assessment by a specialist, urgently."),
        ("12 900", "assessed", None, "Her routine blood test, overdue since 1 Mar 2022. She has been assessed."),
        ("12 12", "surgery", None, ""),
    ],
)
def test_once_she_is_transferred_a_letter_gives_the_step_that_she_would_have_had(service, results, kind, until, step):
    service.paste(table(yearly("A", results)))
    service.record("A", kind, "2021-03-05", until, note="Noted")
    service.record("A", "transferred", "2021-03-20", note="Leeds")
    said = str(handover_letter(service.lab, service.lab.overview(), Handover.TRANSFER, "A").content.paragraphs)
    assert f"had she stayed with us: {step}" in said if step else "had she stayed" not in said
    assert ("Scan abnormal, 5 Mar 2021" in said) == (kind == "scan-abnormal")
    assert "Routine screening" not in said and "assessment now" not in said
    assert service.patient("A").need == Need.STOPPED


@pytest.mark.parametrize(("stop", "is_said"), [("withdrawal", True), ("transferred", True), ("surgery", False)])
def test_a_transfer_names_an_abnormal_scan_that_she_left_unassessed(service, stop, is_said):
    service.paste(table(yearly("A", "12 12")))
    for kind, on in (("scan-abnormal", "2021-03-05"), ("declined", "2021-03-10"), (stop, "2021-04-01")):
        service.record("A", kind, on, note="Noted")
        assert len(RecallList.of(service.lab.overview(), "flagged", today()).women) == (kind != stop)
    said = str(handover_letter(service.lab, service.lab.overview(), Handover.TRANSFER, "A").content.paragraphs)
    assert ("Scan abnormal, 5 Mar 2021" in said, "Declined" in said) == (is_said, is_said)


@pytest.mark.parametrize("is_corrected", [True, False])
def test_a_referral_says_what_became_of_the_severe_result_behind_it(service, is_corrected):
    service.paste(table(yearly("A", "12 900")))
    if is_corrected:
        service.amend(corrections.correct_result, "A", day("2021-03-01"), "CA125", "12", reason="Mistyped")
    else:
        service.sample("A", "2021-05-01", 12)
    said = str(handover_letter(service.lab, service.lab.overview(), Handover.REFERRAL, "A").content.paragraphs)
    assert "Her result of 1 Mar 2021 was Severe" in said and ("since changed" in said) == is_corrected


def test_a_transfer_dates_her_next_test_and_gives_no_risk_once_that_has_no_meaning(service):
    def words(her):
        return str(handover_letter(service.lab, service.lab.overview(), Handover.TRANSFER, her).content.paragraphs)

    service.paste(table(yearly("A", "12 12"), yearly("B", "12 12")))
    assert "overdue since 1 Mar 2022" in words("A") and "is put at" in words("A")
    for kind, is_dated in (("withdrawal", False), ("transferred", True)):
        service.record("B", kind, "2021-03-20", note="Moved")
        assert ("1 Mar 2022" in words("B")) == is_dated
    service.record("A", "surgery", "2021-04-01")
    service.record("A", "tubes-removed", "2021-04-01")
    assert "histology of her operation is awaited" in (said := words("A")) and "record her" not in said
    assert "kept" not in str(case_history.events_section(service.patient("A")))
    record_outcome(service.lab, "B", Cancer(day("2021-04-01")))
    assert not [text for text in map(words, "AB") if "is put at" in text or "Routine screening" in text]


def test_no_referral_leaves_once_her_record_has_changed_or_she_may_have_died(service, tmp_path):
    service.paste(table(yearly("A", "12 12")))
    letter = handover_letter(service.lab, service.lab.overview(), Handover.REFERRAL, "A")
    assert "No referral is on her record" in letter.still_to_record
    service.sample("A", "2022-03-01", 900)
    with pytest.raises(RefusalError, match="has changed"):
        letter.save_in(tmp_path, silent)
    service.paste("patient_id,date_of_death\nA,2023-01-01\n")
    with pytest.raises(RefusalError, match="may have died"):
        handover_letter(service.lab, service.lab.overview(), Handover.TRANSFER, "A")
    assert not service.patient("A").letters


@pytest.mark.on_both_databases
def test_subject_access_gives_all_of_her_and_nothing_of_another(service, ovscreen, tmp_path):
    rows = (
        yearly("H100", "12.1 13.2 14.3", tail=",Ann Ash,4010232137"),
        yearly("H200", "21.7 22.7", tail=",Bea Birch,"),
    )
    service.paste(table(*rows, more=",name,national_id"))
    service.paste("patient_id,phone\nH100,07700 900123\nH200,07700 900456\n")
    number = service.sign("H100").number

    def access(name):
        outcome = ovscreen("subject-access", "H100", "--out", tmp_path / name, "--lab", service.lab.place)
        assert outcome.status == 0, outcome.err
        files = sorted((tmp_path / name).iterdir())
        texts = [text_of(each.read_bytes()) if each.suffix == ".pdf" else each.read_text("utf-8") for each in files]
        assert not [each for each in ("H200", "Birch", "Bea ", "21.7", "22.7", "900456") if each in " ".join(texts)]
        return dict(zip((each.name for each in files), texts, strict=True))

    assert len(access("first")) == 3
    service.record("H100", "note", "2022-04-01", note="Her sister is BIRCH, Bea (h200)")
    service.record("H100", "note", "2022-04-02", note="Bea drove her here")
    service.amend(corrections.move_sample, "H100", day("2022-03-01"), "H200", reason="It was Mrs Birch's")
    files = access("second")
    assert list(files) == ["H100_record.json", "H100_record.pdf"]
    for text in files.values():
        wanted = ("Ann Ash", "4010232137", "13.2", "07700 900123", number, "Her sister is [another woman]")
        assert [each for each in wanted if each not in text] == []
        assert "14.3" not in text
    assert json.loads(files["H100_record.json"])["Results"][0]["Sample"] == "2020-03-01"


def test_only_what_identifies_another_woman_is_taken_out_of_her_text(service):
    women = {"1001": "Jane Smith", "1425": "Mary O'Brien", "2020": "Susan Smith", "2400": "Ann Day", "31-007": ""}
    women |= {"3001": "Rita Patel", "3002": "Eva Müller", "3003": "May Her", "3004": "Ida Soerensen"}
    service.paste(table(*(yearly(her, "14.25", tail=f",{name}") for her, name in women.items()), more=",name"))
    service.paste('patient_id,phone,email,address\n2020,07700 900003,sue@example.org,"3 Elm Way, Hull"\n')
    edit_details(service.lab, "2400", {"name": "Ann Baxter"}, today(), "Married")
    hers = "Jane Smith (J Smith, 1001): 14.25 on 1 Mar 2020, 2020-03-01 or 01/03/2020; 1 in 2,400. A day later."
    hers += " Her GP, Dr Patel, saw Mrs Smith on 3 May."
    theirs = ("1425", "31-007", "2020", "Mary O'Brien", "Susan B. Smith", "S. Smith", "Ann Day", "Baxter, Ann")
    theirs += ("Patel", "Susan", "Patel R", "SMITH S", "Mueller", "Eva Mueller", "Sørensen", "OBrien")
    with service.lab.database.reading() as connection:
        typed = (hers, *theirs, "for mrs day")
        others = OtherWomen(connection, Known(connection), find_woman(connection, "1001"), ["14.25"], typed)
    assert (others.taken_out(hers), others.found) == (hers, 0)
    assert others.taken_out("for mrs day, or patel's") == "for mrs [another woman], or [another woman]'s"
    for text in (*theirs, "07700 900003", "sue@example.org", "3 Elm Way"):
        assert others.taken_out(f"Her sister: {text}.") == "Her sister: [another woman]."


def test_a_stranger_whose_row_is_held_under_her_id_is_named_on_nothing_that_leaves(service, tmp_path):
    service.paste(table(yearly("A", "12 12", tail=",Ann Ash"), more=",name"))
    service.paste(table(f"A,1948-07-09,{iso_date(today() - 1)},400,Petra Stranger\n", more=",name"))
    assert "Petra Stranger" in service.patient("A").page.instruction
    letter = text_of(handover_letter(service.lab, service.lab.overview(), Handover.REFERRAL, "A").makers[0]().pdf)
    write_subject_access(service.lab, "A", tmp_path / "out")
    record = (tmp_path / "out" / "A_record.json").read_text("utf-8")
    assert not [text for text in (letter, record, text_of(service.report("A"))) if "Petra" in text or "1948" in text]
    assert "held back and may not be hers" in letter and "Assessment by a specialist, urgently" in letter
    assert "may be 400" not in record and "Petra" not in service.patient("A").data.action
    service.sign("A")
    service.dismiss_held_rows()
    assert "listed but not copied" in write_subject_access(service.lab, "A", tmp_path / "later")


@pytest.mark.parametrize(
    ("result", "then"), [(900, ""), (900, "transferred"), (900, "declined"), (12, "surgery"), (12, "tubes-removed")]
)
def test_an_earlier_all_clear_is_not_given_beside_an_open_question(service, result, then):
    service.paste(table(yearly("A", "12 12")))
    record_outcome(service.lab, "A", None)
    assert "Outcome" in dict(case_history.about_her(service.patient("A"), True))
    service.sample("A", "2022-03-01", result)
    if then:
        service.record("A", then, "2022-03-08")
    assert "Outcome" not in dict(case_history.about_her(service.patient("A"), True))


def test_an_objection_keeps_her_out_of_research_and_not_out_of_care(service, ovscreen, tmp_path):
    service.paste(table(yearly("A", "12 13"), yearly("B", "21 22 23")))
    out, cohort = tmp_path / "coded.csv", CohortChoice(service.lab, None, ImportOptions())

    def used():
        done = ovscreen("export", "--pseudonymised", "--out", out, "--lab", service.lab.place)
        exported = [row["CA125"] for row in csv.DictReader(out.read_text(encoding="utf-8-sig").splitlines())]
        assert (done.status, f": {len(exported)} visits" in done.err) == (0, True)
        fitted = cohort.propose(Study.for_reading(["CA125"]), lambda records, name: (records, []), silent)
        return sorted(exported), set(fitted.ready.entries.patient_id)

    service.record("B", "research-objection", "2022-04-01")
    assert used() == (["12", "13"], {"A"})
    assert len(service.export().of("B")) == 3
    service.record("B", "research-allowed", "2022-05-01")
    assert used() == (["12", "13", "21", "22", "23"], {"A", "B"})


def test_a_register_counts_as_new_only_the_women_whom_the_lab_lacks(lab):
    lab.add(table(yearly("A", "12"), yearly("B", "12")))
    register = "".join(f"{her},1955-01-01,07700 90012{n}\n" for n, her in enumerate("ABC"))
    told = lab.add(f"patient_id,date_of_birth,phone\n{register}").err
    assert "3 rows = 1 new + 2 with details of women in the lab" in told


def test_speaking_to_her_ends_no_alarm(service):
    service.paste(table(yearly("A", "12 900")))
    service.record("A", "spoke", "2021-03-02", note="Told her everything")
    assert service.patient("A").listed.is_urgent[0]


@pytest.mark.on_both_databases
def test_a_restore_keeps_an_objection_and_what_the_clinic_has_open(service, tmp_path):
    service.paste(table(yearly("A", "12"), yearly("B", "12")))
    back_up(service.lab, backup := tmp_path / "lab.ovbackup", "", silent)
    service.paste(table(yearly("NEW", "12")))
    service.record("NEW", "research-objection", "2021-03-02")
    service.record("A", "discuss", "2021-03-02")
    service.record("A", "surgery-planned", "2021-03-02", "2021-09-01")
    service.record("B", "discuss", "2021-03-02")
    service.record("B", "decision", "2021-03-09")
    service.record("B", "tubes-removed", "2021-04-01")
    before = listed(service)
    restore(service.lab, backup, "", silent)
    assert listed(service) == before and set(before) == {"meeting", "surgery", "histology"}
    assert objection_to_research(service.patient("NEW").events)
    check_lab(service.lab, silent)


def test_a_referral_says_that_a_restore_took_away_its_cause(service, tmp_path):
    service.paste(table(yearly("A", "12 12")))
    back_up(service.lab, backup := tmp_path / "lab.ovbackup", "", silent)
    service.sample("A", "2022-03-01", 900)
    restore(service.lab, backup, "", silent)
    letter = handover_letter(service.lab, service.lab.overview(), Handover.REFERRAL, "A")
    assert case_history.IS_RESTORED in str(letter.content.paragraphs)


def test_a_referral_gives_no_answered_reason_and_no_day_of_typing_as_that_of_an_operation(service):
    def letter():
        return str(handover_letter(service.lab, service.lab.overview(), Handover.REFERRAL, "A").content)

    service.paste(table(yearly("A", "12 12")))
    edit_details(service.lab, "A", {"hysterectomy": "yes"}, day("2021-02-01"))
    service.record("A", "referred", "2021-03-01", note="Pain")
    service.record("A", "investigating", "2021-03-10")
    assert "We referred her on 1 Mar 2021: Pain" in letter()
    service.record("A", "assessed", "2021-04-01")
    service.record("A", "investigating", "2022-02-01")
    said = letter()
    assert ("We referred her" in said, service.patient("A").lacks_referral_letter) == (False, False)
    assert "Next step on our record: Assessment" in said
    assert "Yes (as known on 1 Feb 2021)" in said

"""Only a coded answer closes a call, and only for the results that its author saw. Nothing waits without a date."""

from functools import partial

import pytest
from support.service import day, table, text_of, yearly

from engine.core.errors import RefusalError
from engine.core.formatting import iso_date, today
from engine.core.progress import silent
from engine.importing.cell_parsers.cancers import read_cancer_site
from engine.pathway.calls import Need
from engine.pathway.worklist import SignOff
from engine.service.amendments import corrections, merging
from engine.service.amendments.editor import try_amendment
from engine.service.follow_up.recording import close_calls
from engine.service.register.waiting_list import waiting_women
from engine.service.upkeep.checking import check_lab

pytestmark = pytest.mark.on_both_databases
SAMPLED, NOW = day("2022-03-01"), iso_date(today())


def test_a_withdrawal_stops_routine_recall_and_answers_no_call(service, listed):
    service.paste(table(yearly("ILL", "12 13 900"), yearly("WELL", "12")))
    for her in ("ILL", "WELL"):
        service.record(her, "withdrawal", "2022-03-02", note="Moved to Bristol")
    assert [list(listed(name)) for name in ("urgent", "scan", "stopped")] == [["ILL"], ["ILL"], ["WELL"]]
    assert "a clinician must answer" in listed("scan")["ILL"]["action"]
    service.record("ILL", "transferred", "2022-03-03", note="Bristol has accepted her")
    assert (listed("urgent"), service.needs("ILL")[0]) == ({}, Need.STOPPED)


@pytest.mark.parametrize("answer", ["assessed", "review", "declined", "transferred", "surgery", "told"])
@pytest.mark.parametrize(
    ("news", "reopens"), [("CA125 21000", True), ("HE4 1400", True), ("CA125 315", True), ("CA125 314", False)]
)
def test_an_answer_holds_only_for_the_results_that_its_author_saw(service, answer, news, reopens):
    service.paste(table(yearly("A", "12 13 210")))
    service.record("A", answer, "2022-03-10")
    marker, value = news.split()
    if marker == "HE4":
        service.paste(f"patient_id,sample_date,HE4\nA,2022-03-01,{value}\n")
    else:
        for step in ("260", value):  # it is measured from what was seen, and not from the last correction
            service.amend(corrections.correct_result, "A", SAMPLED, marker, step)
    her = service.patient("A")
    assert (her.listed.is_urgent[0], her.need == Need.ASSESSMENT) == (reopens, reopens or answer == "told")
    assert ("worse than when it was answered" in her.page.instruction) == (reopens and answer != "told")
    assert sum("Her result then stood at CA125 210." in line.text for line in her.timeline()) == 1
    service.record("A", "assessed", "2022-03-20")
    assert service.needs("A")[0] <= Need.ROUTINE


def test_a_severe_that_is_corrected_down_and_back_must_be_told_again(service):
    service.paste(table(yearly("A", "12 13 400")))
    for values, is_urgent in ((["410"], False), (["12", "400"], True), ([], False)):
        service.record("A", "told", "2022-03-10")
        for value in values:
            service.amend(corrections.correct_result, "A", SAMPLED, "CA125", value)
        assert service.patient("A").listed.is_urgent[0] == is_urgent


def test_a_review_lifts_no_rule_for_a_level_that_its_author_never_saw(blind_lab):
    blind_lab.paste(table(yearly("A", "12 13 210")))
    blind_lab.record("A", "assessed", "2022-03-10")
    blind_lab.amend(corrections.correct_result, "A", SAMPLED, "CA125", "21000")
    blind_lab.sample("A", "2022-06-01", 20000)
    assert (blind_lab.patient("A").page.badge.word, "whole" in check_lab(blind_lab.lab, silent)) == ("Severe", True)


def test_a_closed_call_opens_again_if_what_is_left_of_its_cause_grows(service):
    service.paste(table(yearly("A", "40 41 40 900", 2019)))
    service.amend(corrections.correct_result, "A", SAMPLED, "CA125", "58")
    close_calls(service.lab, "A", "Not Severe after all")
    assert service.needs("A")[0] < Need.ASSESSMENT
    service.amend(corrections.correct_result, "A", SAMPLED, "CA125", "99")
    assert service.needs("A")[0] == Need.ASSESSMENT


def test_she_is_lost_only_after_attempts_and_a_letter_to_her_gp(service, run, tmp_path):
    service.paste(table(yearly("A", "12 13 900"), yearly("WELL", "12")))
    service.sign("A")
    assert "no request to close" in run("record", "WELL", "declined", "--note", "No").err
    for _ in range(2):
        assert "attempts" in run("record", "A", "lost", "--note", "Gone away").err
        run("record", "A", "not-reached")
    assert "letters not-reached" in run("record", "A", "lost", "--note", "Gone away").err
    run("letters", "not-reached", "--out", tmp_path / "out")
    (text,) = (text_of(path.read_bytes()) for path in (tmp_path / "out").iterdir())
    assert all(
        words in text for words in ("cannot reach your patient", "result, 900 (1 Mar 2022)", "We have not referred her")
    )
    assert (run("record", "A", "lost", "--note", "Gone away").status, service.needs("A")[0]) == (0, Need.STOPPED)
    service.sample("A", NOW, 12)
    assert (service.needs("A")[0], run("record", "A", "lost", "--note", "Again").status) == (Need.ASSESSMENT, 2)


def test_only_a_clinician_closes_a_call_or_puts_off_a_scan(team):
    team.service("scientist").paste(table(yearly("A", "12 12 12 60")))
    for kind, until, choices in (
        ("declined", None, {}),
        ("transferred", None, {}),
        ("pause", NOW, {"puts_off_scan": True}),
    ):
        with pytest.raises(RefusalError, match="needs a clinician"):
            team.service("clerk").record("A", kind, "2023-03-02", until, **choices)


@pytest.mark.parametrize("site", ["Blinddarm", "Breast, ovaries normal", "", "Appendix", "Brust"])
def test_a_cancer_of_another_or_unknown_site_answers_nothing(service, run, site):
    service.paste(table(yearly("A", "12 13 900"), yearly("WELL", "12")))
    rows = "".join(f'{her},case,2022-04-01,"{site}"\n' for her in ("A", "WELL"))
    service.paste(f"patient_id,outcome,diagnosis_date,cancer_site\n{rows}")
    assert [service.needs(her)[0] for her in ("A", "WELL")] == [Need.ASSESSMENT, Need.ROUTINE]
    is_unknown = site not in ("Appendix", "Brust")
    assert [site in her.why for her in waiting_women(service.lab)] == [True, True] * is_unknown
    assert run("record", "A", "case", "--on", "2022-04-01", "--site", site or "unknown").status == 2 * is_unknown
    assert service.needs("A")[0] == Need.ASSESSMENT
    for her, organ in (("A", "ovary"), ("WELL", "other")):
        run("record", her, "case", "--on", "2022-04-01", "--site", organ)
    assert (service.needs("A")[0], waiting_women(service.lab)) == (Need.STOPPED, [])


def test_a_reported_cancer_is_listed_though_she_has_left_unless_she_is_a_case_already(service, run):
    service.paste(table(yearly("LEFT", "12"), yearly("CASE", "12")))
    service.record("LEFT", "withdrawal", "2021-01-01")
    run("record", "CASE", "case", "--on", "2022-04-01")
    service.paste("patient_id,diagnosis_date,cancer_site\nLEFT,2022-04-01,Ovary\nCASE,2022-04-01,Ovary\n")
    assert [her.patient_id for her in waiting_women(service.lab)] == ["LEFT"]
    run("record", "LEFT", "case", "--on", "2022-04-01")
    assert waiting_women(service.lab) == []


def test_nor_does_one_whose_organ_is_under_a_header_that_nobody_has_explained(service):
    service.paste(table(yearly("A", "12 13 900"), yearly("B", "12 13 900")))
    service.paste("patient_id,outcome,diagnosis_date,Zqx\nA,case,2022-04-01,Breast\nB,case,2022-04-01,Ovary\n")
    assert [service.needs(her)[0] for her in "AB"] == [Need.ASSESSMENT, Need.STOPPED]


@pytest.mark.parametrize("column", ["histology", "comment", "Zqx"])
def test_nor_does_one_with_no_site_whose_row_is_not_understood(service, column):
    said = {"A": "Invasive ductal carcinoma", "B": "Blinddarm", "C": "High-grade serous, left ovary", "D": ""}
    service.paste(table(*(yearly(her, "12 13 210") for her in said)))
    rows = "".join(f'{her},case,2022-04-01,"{words}"\n' for her, words in said.items())
    service.paste(f"patient_id,outcome,diagnosis_date,{column}\n{rows}")
    assert [service.needs(her)[0] for her in said] == [Need.ASSESSMENT] * 2 + [Need.STOPPED] * 2
    assert {her.patient_id for her in waiting_women(service.lab) if "no site" in her.why} == {"A", "B"}


@pytest.mark.parametrize("is_list_first", [False, True])
def test_nor_does_one_with_no_site_that_her_screening_has_outlasted(service, run, listed, text_file, is_list_first):
    born = "patient_id,date_of_birth,outcome,diagnosis_date"
    cases = f"{born}\nA,1955-01-01,case,2015-06-01\nCASE,1955-01-01,case,2022-04-01\n"
    files = [table(yearly("A", "12 13 12"), yearly("CASE", "12 13 12")), cases]
    said = "".join(run("import", text_file(each)).err for each in (files[::-1] if is_list_first else files))
    assert (
        "Her letters wait: A." in said and ("stops recall: A and CASE." if is_list_first else "recall: CASE.") in said
    )
    service.paste(table(*(f"{her},1955-01-01,{NOW},900\n" for her in ("A", "CASE"))))
    assert list(listed("urgent")) == [her.patient_id for her in waiting_women(service.lab)] == ["A"]
    assert "site that is not known" in service.patient("A").outcome
    run("record", "A", "case", "--on", "2015-06-01", "--site", "ovary" if is_list_first else "breast")
    assert (bool(service.patient("A").listed.is_stopped[0]), waiting_women(service.lab)) == (is_list_first, [])
    assert run("check").status == 0


def test_nothing_is_asked_about_the_cases_of_a_cohort(service):
    service.paste(table(yearly("HISTORY", "12 13 12")), is_history=True)
    service.paste("patient_id,outcome,diagnosis_date\nHISTORY,case,2020-06-01\n")
    service.paste(table(yearly("COHORT", "12 13 12", tail=",case,2020-06-01"), more=",outcome,diagnosis_date"))
    assert (service.lab.overview().worklist.is_stopped.all(), waiting_women(service.lab)) == (True, [])


def test_an_import_says_that_a_sample_does_not_bring_back_a_woman_who_left(service, run, text_file):
    women = ("BACK", "GONE", "WELL")
    service.paste(table(*(yearly(her, "12 13 12") for her in women)))
    for her in women[:2]:
        service.record(her, "transferred", "2022-06-01")
    service.record("BACK", "resume", "2022-07-01")
    said = run("import", text_file(table(*(yearly(her, "12", 2023) for her in women)))).err
    assert "Recall is still stopped, despite a new sample, for GONE (transferred)." in said


def test_a_site_is_read_only_from_a_cell_that_is_known_whole():
    sites = {
        "ovary": ("Left ovary", "C56.9", "Malignant neoplasm of ovary", "Breast and ovary", "Tubo-ovarian"),
        "fallopian tube": ("Fallopian tube (C57.0)",),
        "breast": ("Invasive ductal carcinoma of the left breast",),
        "unknown": ("?ovary", "Not ovarian", "Ovarian metastases from breast", "Liver, primary unknown", "Cancer"),
    }
    assert {text: read_cancer_site(text)[0] for texts in sites.values() for text in texts} == {
        text: site for site, texts in sites.items() for text in texts
    }


def test_histology_is_awaited_until_a_person_records_her_outcome(service, run, listed):
    service.paste(table(yearly("A", "12 12,control"), more=",outcome").replace(",12\n", ",12,\n"))
    service.record("A", "scan-abnormal", "2022-03-10")
    service.record("A", "surgery", "2022-04-01")
    service.paste("patient_id,sample_date,CA125,outcome\nA,2022-05-01,9,control\n")
    for name in ("histology", "overdue"):
        assert [(row["needs"], row["due"]) for row in listed(name).values()] == [("Histology", "2022-04-29")]
    run("record", "A", "control", "--note", "Benign cyst")
    assert (listed("histology"), listed("overdue"), list(listed("stopped"))) == ({}, {}, ["A"])


def test_no_first_test_is_due_in_two_centuries(service, run):
    assert run("enrol", "A", "--born", "1970-01-01", "--due", "2207-01-01").status == 2
    service.paste(f"patient_id,date_of_birth,first_due\nB,1970-01-01,{iso_date(today() + 4000)}\n")
    assert service.needs("B") == (Need.ROUTINE, iso_date(today() + 28))
    assert run("details", "B", "--due", "2207-01-01").status == 2


def test_her_page_opens_when_a_row_with_no_date_follows_a_flag(service):
    service.paste(table(yearly("A", "12 13 900")))
    service.paste(table(yearly("B", "12"), "A,1955-01-01,soon,50\n"))
    assert (service.patient("A").listed.waiting[0], service.patient("A").need) == (True, Need.ASSESSMENT)


def test_a_held_row_has_a_date_and_hides_no_test(service, listed):
    service.sample("A", "2020-03-01", 12)
    service.sample("A", "2020-03-01", 13)  # a change that nobody has confirmed
    assert (listed("due")["A"]["due"], listed("overdue")["A"]["due"]) == (iso_date(today() + 7), "2021-03-01")
    service.sample("B", NOW, 12)
    service.paste(table(yearly("C", "12"), "B,1955-01-01,soon,50\n"))
    assert service.needs("B")[1] == iso_date(today() + 7)


@pytest.mark.parametrize("came_back", ["with a sample", "enrolled"])
@pytest.mark.parametrize("ids", [("OLD", "NEW"), ("NEW", "OLD")])
def test_a_withdrawal_under_another_id_does_not_stop_a_woman_who_came_back(service, run, came_back, ids):
    service.paste(table(yearly("OLD", "12 12", 2016)))
    service.record("OLD", "withdrawal", "2018-01-01")
    run("enrol", "NEW", "--born", "1955-01-01") if came_back == "enrolled" else service.sample("NEW", "2023-03-01", 12)
    service.amend(merging.merge_ids, *ids)
    assert service.needs(ids[1])[0] == Need.ROUTINE
    service.record(ids[1], "withdrawal", NOW)
    assert service.needs(ids[1])[0] == Need.STOPPED


def test_a_merge_says_that_it_stops_her_recall_and_is_refused_if_she_outlives_her_death(service):
    service.paste(table(yearly("OPERATED", "12", 2016), yearly("DEAD", "12", 2017), yearly("A", "12")))
    service.record("OPERATED", "surgery", "2018-01-01")
    service.record("DEAD", "death", "2018-01-01")
    moves = try_amendment(service.lab, partial(merging.merge_ids, "OPERATED", "A"), silent).moves
    assert moves[0].startswith("A: ") and moves[0].endswith("recall stopped")
    with pytest.raises(RefusalError, match="gave a sample after that"):
        service.amend(merging.merge_ids, "DEAD", "A")


def test_a_pause_says_what_it_puts_off_and_a_scan_is_put_off_only_by_choice(service, run):
    service.paste(table(yearly("UP", "12 12 12 60"), yearly("WELL", "12")))
    pregnancy = ("pregnancy", "--until", until := iso_date(today() + 300))
    assert "her routine test, which was due 1 Mar 2021, is put off" in run("record", "WELL", *pregnancy).err
    assert "does not put off the scan" in run("record", "UP", *pregnancy).err
    assert service.needs("UP") == (Need.SCAN, "2023-04-12")
    run("record", "UP", *pregnancy, "--put-off-scan")
    assert service.needs("UP") == (Need.SCAN, until)


def test_a_pregnancy_is_shown_and_lowers_no_alarm(service, run):
    service.paste(table(yearly("A", "12 12"), yearly("TWIN", "12 12 900")))
    service.record("A", "pregnancy", "2022-01-10", "2022-12-01")
    service.sample("A", "2022-03-01", 900)
    her, twin = service.patient("A"), service.patient("TWIN")
    assert (her.page.verdict, her.listed.is_urgent[0], service.needs("A")) == (
        twin.page.verdict,
        True,
        service.needs("TWIN"),
    )
    assert [any(key[2] == "pregnancy" for key in each.page.charts[1].key) for each in (her, twin)] == [True, False]
    said = "pregnant on 10 Jan 2022. Pregnancy can raise CA125"
    assert said in run("authorise", "--patient", "A", "--name", "A. Signer").err and said in text_of(
        service.report("A")
    )


def test_a_blood_test_stays_due_beside_an_open_call(service, listed):
    service.paste(table(yearly("SCANNED", "12 12 12 60")))
    service.sample("REFERRED", iso_date(today() - 355), 12)
    service.record("SCANNED", "scan-normal", NOW)
    service.record("REFERRED", "referred", NOW)
    assert service.needs("SCANNED") == (Need.SCAN, iso_date(today() + 42))
    assert [(row["needs"], row["due"]) for row in listed("overdue").values()] == [("Repeat test", "2023-04-12")]
    assert "Her next blood test is due on" in listed("scan")["REFERRED"]["action"]


@pytest.mark.parametrize("as_history", [True, False])
def test_old_history_raises_the_same_calls_before_the_register_as_after_it(service, as_history):
    histories = (
        "12 12 19 12 12",
        "12 12 30 12 12",
        "12 12 12 12 19",
        "12 12 12 12 60",
        "12 16 19 22 12",
        "12 12 12 12 12",
    )

    def load(prefix, steps):
        ids = [f"{prefix}{number}" for number in range(len(histories))]
        for step in steps:
            if step == "history":
                service.paste(table(*map(partial(yearly, start=2018), ids, histories)), is_history=as_history)
            else:
                rows = "".join(f"{her},1955-01-01,BRCA1\n" for her in ids)
                service.paste(f"patient_id,date_of_birth,risk_group\n{rows}", accept_changes=True)
        women = [service.patient(her) for her in ids]
        calls = [[(each.call.need, each.call.time) for each in her.calls if each.call.is_open] for her in women]
        return [service.needs(her) for her in ids], [her.sign_off for her in women], [max(c, default=0) for c in calls]

    first, second = load("A", ("history", "register")), load("B", ("register", "history"))
    assert first == second and 0 < sum(map(bool, first[2])) < len(histories)
    assert set(first[1]) == {SignOff.HISTORY if as_history else SignOff.DRAFT}


def test_an_outcome_that_knew_nothing_of_her_operation_is_not_its_histology(service, run, listed):
    service.paste(table(yearly("A", "12"), "B,1955-01-01,2021-03-01,12\n"))
    service.record("A", "surgery", "2022-04-01")
    assert "says nothing of her operation" in run("record", "A", "control", "--on", "2022-03-31").err
    assert run("record", "B", "control").status == 0
    assert run("amend", "merge", "A", "B", "--reason", "One woman").status == 0
    assert list(listed("histology")) == ["B"]
    run("record", "B", "control", "--on", "2022-04-20")
    assert listed("histology") == {}


def test_nobody_is_reassured_while_her_histology_is_awaited(service, run, listed, tmp_path):
    service.sample("A", iso_date(today() - 60), 12)
    service.record("A", "surgery", iso_date(today() - 40))
    service.record("A", "resume", NOW)
    assert listed("overdue")["A"]["action"].startswith("Routine screening in 12 months. Her histology is awaited")
    run("authorise", "--normals", "--name", "A. Signer")
    assert service.patient("A").listed.sign_off[0] == SignOff.DRAFT
    service.sign("A")
    assert "Her histology is awaited" in run("letters", "result", "--out", tmp_path / "out").err
    run("record", "A", "control")
    assert "Wrote 1 letter" in run("letters", "result", "--out", tmp_path / "out").err


def test_a_sample_that_was_on_its_way_finds_a_woman_who_was_lost(service, run, tmp_path):
    service.paste(table(yearly("A", "12 13 900")))
    service.sign("A")
    for _ in range(2):
        run("record", "A", "not-reached")
    run("letters", "not-reached", "--out", tmp_path / "out")
    run("record", "A", "lost", "--note", "Gone away")
    service.amend(corrections.correct_result, "A", SAMPLED, "CA125", "901")
    assert service.needs("A")[0] == Need.STOPPED
    assert "record spoke, which reopens her request" in run("record", "A", "told", "--whom", "Her GP").err
    service.sample("A", iso_date(today() - 3), 12)
    assert service.needs("A")[0] == Need.ASSESSMENT
    assert "lost" not in run("record", "A", "told", "--whom", "Her GP").err


def test_a_woman_who_was_lost_is_urgent_again_once_someone_speaks_to_her(service, run, listed, tmp_path):
    service.paste(table(yearly("A", "12 13 900")))
    service.sign("A")
    for _ in range(2):
        run("record", "A", "not-reached")
    run("letters", "not-reached", "--out", tmp_path / "out")
    run("record", "A", "lost", "--note", "Gone away")
    service.record("A", "spoke", "2022-03-02")
    assert service.needs("A")[0] == Need.STOPPED
    run("record", "A", "spoke")
    assert (service.needs("A")[0], list(listed("urgent"))) == (Need.ASSESSMENT, ["A"])


def test_an_old_review_that_is_typed_in_late_does_not_end_a_declined_assessment(service):
    service.paste(table(yearly("A", "12 13 12")))
    service.record("A", "scan-abnormal", "2022-04-01")
    service.record("A", "declined", "2022-04-10")
    for date, answer in (("2021-03-10", "declined"), ("2022-03-10", "declined"), ("2022-05-01", "assessed")):
        service.record("A", "assessed", date)
        assert service.patient("A").listed.answer[0] == answer


@pytest.mark.parametrize("kind", ["pause", "review"])
def test_what_the_other_id_recorded_does_not_put_off_her_repeat_after_a_merge(service, kind):
    service.paste(table(yearly("A", "12 12 12 15.6"), yearly("B", "12", start=2019)))
    before = service.needs("A")
    service.record("B", kind, "2023-03-10", "2024-10-01")
    service.amend(merging.merge_ids, "A", "B")
    assert service.needs("B") == before and before[0] == Need.REPEAT


def test_a_severe_after_benign_surgery_is_listed_for_itself(service, run, listed):
    service.paste(table(yearly("A", "12 13")))
    service.record("A", "scan-abnormal", "2021-04-01")
    service.record("A", "surgery", "2021-05-01")
    run("record", "A", "control")
    service.sample("A", "2022-03-01", 900)
    assert service.needs("A") == (Need.ASSESSMENT, "2022-03-01")
    assert "abnormal" not in listed("urgent")["A"]["action"]


@pytest.mark.in_a_folder_only
def test_a_declined_assessment_is_still_advised_in_a_reminder_and_beside_a_scan(service, run, listed, tmp_path):
    service.paste(table(yearly("LATE", "12 12 12"), yearly("UP", "12 12 12")))
    for her in ("LATE", "UP"):
        service.record(her, "referred", "2022-04-01")
        service.record(her, "declined", "2022-05-01")
    service.sample("UP", iso_date(today() - 7), 60)
    run("details", "UP", "--gp", "Dr Oak, The Surgery")
    service.sign("UP")
    for kind in ("reminder", "result"):
        run("letters", kind, "--out", tmp_path / "out")
    late, up = (text_of(path.read_bytes()) for path in sorted((tmp_path / "out").iterdir()))
    assert all("We still advise the appointment" in text for text in (late, up))
    assert "ultrasound scan" in up and "declined an earlier assessment" in up and "need do nothing" not in up
    service.record("LATE", "pause", NOW, iso_date(today() + 90))
    assert "still offered" in listed("scan")["UP"]["action"] and "still offered" in listed("stopped")["LATE"]["action"]


def test_her_gp_is_not_told_that_she_missed_a_test_whose_sample_failed(service, run, tmp_path):
    service.sample("A", iso_date(today() - 30), "haemolysed")
    run("details", "A", "--gp", "Dr Oak, The Surgery")
    service.sign("A")
    run("letters", "reminder", "--out", tmp_path / "out")
    (text,) = (text_of(path.read_bytes()) for path in (tmp_path / "out").iterdir())
    assert "Screening test to be repeated" in text and "no record" not in text


def test_an_answer_does_not_hold_for_a_sample_that_turns_out_to_follow_it(service, run, listed):
    service.paste(table(yearly("A", "12 13 900")))
    service.record("A", "assessed", "2022-03-10")
    assert run("amend", "date", "A", "2022-03-01", "2022-08-01", "--reason", "A slip").status == 0
    assert (service.needs("A"), list(listed("urgent"))) == ((Need.ASSESSMENT, "2022-08-01"), ["A"])


def test_a_distant_booking_puts_off_neither_her_scan_nor_her_blood_test(service, listed):
    service.paste(table(yearly("A", "12 12 12 60")))
    service.record("A", "scan-booked", NOW, iso_date(today() + 400))
    action = listed("overdue")["A"]["action"]
    assert action.startswith("Repeat the blood test, with a scan, now.") and action.endswith("bring it forward.")


@pytest.mark.parametrize("is_at_once", [True, False])
@pytest.mark.parametrize("values", ["12 13 900", "12 13 900 12"])
def test_a_severe_that_is_corrected_to_elevated_still_needs_her_scan(service, values, is_at_once):
    service.paste(table(yearly("A", "12 13 900")))
    service.paste(table(yearly("A", values)))
    service.amend(corrections.correct_result, "A", SAMPLED, "CA125", "45", close_calls=is_at_once)
    if not is_at_once:
        close_calls(service.lab, "A", "It was 45")
    assert (service.needs("A"), service.patient("A").listed.cause_gone[0]) == ((Need.SCAN, "2022-04-12"), False)
    service.record("A", "review", NOW)
    assert service.needs("A")[0] == Need.ROUTINE


@pytest.mark.parametrize(
    ("values", "then", "need"),
    [
        ("12 13 40", "scan-booked", Need.SCAN),
        ("12 13 40", "scan-normal", Need.SCAN),  # she is still Elevated, so a second scan
        ("12 13 900", "scan-normal", Need.ASSESSMENT),
        ("12 13 900", "referred", Need.ASSESSMENT),
    ],
)
def test_her_call_opens_again_when_she_no_longer_declines(service, values, then, need):
    service.paste(table(yearly("A", values)))
    service.record("A", "declined", "2022-03-10")
    service.record("A", then, "2022-03-20", "2022-03-30" if then == "scan-booked" else None)
    her = service.patient("A")
    assert (her.need, her.listed.is_urgent[0], her.listed.answer[0] == "declined") == (need, False, False)
    service.record("A", "declined", "2022-04-10")
    assert service.needs("A")[0] == Need.REPEAT


def test_a_severe_result_after_her_diagnosis_is_listed_without_an_alarm(service, run, listed):
    service.paste(table(yearly("A", "12 13")))
    run("record", "A", "case", "--on", "2021-06-01")
    service.sample("A", "2022-03-01", 900)
    assert (listed("urgent"), list(listed("scan"))) == ({}, ["A"])
    run("record", "A", "control", "--note", "It was another woman's")
    assert list(listed("urgent")) == ["A"]


def test_no_letter_asks_a_woman_who_has_been_seen_to_see_a_specialist(service, run, tmp_path):
    service.paste(table(yearly("A", "12 13 40")))
    service.record("A", "investigating", "2022-03-10")
    service.sign("A")
    out = tmp_path / "out"
    assert "She has been seen" in run("letters", "result", "--patient", "A", "--out", out).err
    for _ in range(2):
        service.record("A", "not-reached", NOW)
    run("letters", "not-reached", "--out", out)
    (letter,) = (text_of(path.read_bytes()) for path in out.iterdir())
    assert "Our part: She has been seen" in letter and "referred" not in letter


def test_no_standing_answer_leaves_out_a_high_result_that_is_not_withdrawn(service):
    service.paste(
        table(yearly("A", "12", tail=",Preliminary"), more=",Status"), answers={"cell:status:preliminary": "skip"}
    )
    rows = (yearly("HIGH", "150", tail=",Preliminary"), yearly("LOW", "14", tail=",Preliminary"))
    service.paste(table(*rows, more=",Status"))
    women = service.lab.overview().worklist
    assert (women.patient_id.tolist(), women.waiting.tolist()) == (["HIGH"], [True])

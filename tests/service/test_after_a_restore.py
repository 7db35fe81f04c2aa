"""A restore takes nobody off a list, and whoever it leaves in doubt waits for a person."""

import pytest
from support.service import day, table, yearly

from engine.core.formatting import iso_date, today
from engine.pathway.calls import Need
from engine.service.amendments import corrections
from engine.service.follow_up.recording import close_calls
from engine.service.register.waiting_list import waiting_women

pytestmark = pytest.mark.on_both_databases
SAMPLED, NOW = day("2022-03-01"), iso_date(today())


def test_a_restore_names_each_death_that_it_undoes_and_she_gets_no_letter(service, run, tmp_path):
    service.paste(table(yearly("DEAD", "12"), yearly("ILL", "12"), yearly("SAID", "12"), yearly("WELL", "12")))
    run("backup", "--out", backup := tmp_path / "lab.ovbackup", "--no-passphrase")
    service.record("DEAD", "death", "2020-06-01")
    run("record", "ILL", "case", "--on", "2020-07-01")
    service.paste("patient_id,date_of_death\nSAID,2020-08-01\n")
    told = run("restore", backup, "--replace").err
    assert "Died: DEAD (1 Jun 2020)." in told and "Cancer diagnosed: ILL (1 Jul 2020)." in told
    run("letters", "reminder", "--out", tmp_path / "out")
    assert [path.name[:4] for path in (tmp_path / "out").iterdir()] == ["WELL"]
    assert ([her.patient_id for her in waiting_women(service.lab)], run("check").status) == (["DEAD", "ILL", "SAID"], 0)


def test_a_restore_takes_nobody_off_the_lists(service, run, listed, tmp_path):
    service.paste(table(*(yearly(her, "12 13") for her in ("NEW", "SCANNED", "RENAMED", "WELL")), yearly("OLD", "900")))
    service.sign("SCANNED")
    run("backup", "--out", backup := tmp_path / "lab.ovbackup", "--no-passphrase")
    service.sample("NEW", "2022-03-01", 900)
    service.record("SCANNED", "scan-abnormal", "2022-03-10")
    assert run("details", "RENAMED", "--new-id", "OTHER", "--reason", "A slip").status == 0
    service.sample("OTHER", "2022-03-01", 60)
    assert "stays on the lists" in run("restore", backup, "--replace").err
    assert sorted(listed("scan")) == ["NEW", "OLD", "RENAMED", "SCANNED"]
    assert [service.needs(her) for her in ("NEW", "SCANNED")] == [
        (Need.ASSESSMENT, "2022-03-01"),
        (Need.ASSESSMENT, "2022-03-10"),
    ]
    assert "A restore took away" in listed("scan")["NEW"]["action"]
    assert sorted(listed("urgent")) == ["NEW", "OLD"]
    run("letters", "result", "--out", tmp_path / "out")
    assert (list((tmp_path / "out").glob("*")), run("check").status) == ([], 0)

    service.sample("NEW", "2022-03-01", 900)
    assert "NEW" in listed("urgent")
    service.record("NEW", "assessed", "2022-03-20")
    assert close_calls(service.lab, "RENAMED", "The file was another lab's") == 1
    assert (sorted(listed("scan")), service.patient("SCANNED").need) == (["OLD", "SCANNED"], Need.ASSESSMENT)


def test_a_restore_holds_the_letters_of_one_who_died_under_a_new_id(service, run, tmp_path):
    service.paste(table(yearly("A", "12")))
    run("backup", "--out", backup := tmp_path / "lab.ovbackup", "--no-passphrase")
    run("details", "A", "--new-id", "B", "--reason", "A slip")
    service.record("B", "death", "2020-06-01")
    run("restore", backup, "--replace")
    assert [her.patient_id for her in waiting_women(service.lab)] == ["A"]


def test_a_restore_names_a_flagged_woman_whose_result_has_changed_within_its_category(service, run, tmp_path):
    service.paste(table(yearly("WORSE", "12 13 210"), yearly("SAME", "12 13 210"), yearly("WELL", "12 13 12")))
    run("backup", "--out", backup := tmp_path / "lab.ovbackup", "--no-passphrase")
    service.amend(corrections.correct_result, "WORSE", SAMPLED, "CA125", "21000")
    service.amend(corrections.correct_result, "WELL", SAMPLED, "CA125", "11")
    outcome = run("restore", backup, "--replace")
    assert "a result behind the flag, of WORSE." in outcome.out + outcome.err


@pytest.mark.parametrize("stop", ["withdrawal", "pause"])
def test_whoever_a_restore_leaves_uncorrected_or_stops_again_waits(service, run, tmp_path, stop):
    def waiting():
        return [her.patient_id for her in waiting_women(service.lab)]

    service.paste(table(*(yearly(her, "12 13 12") for her in ("BACK", "FILE", "HAND", "WELL"))))
    until = ("--until", iso_date(today() + 500)) if stop == "pause" else ()
    run("record", "BACK", stop, "--note", "Abroad", *until)
    for her in ("FILE", "HAND", "WELL"):
        service.sign(her)
    run("backup", "--out", backup := tmp_path / "lab.ovbackup", "--no-passphrase")
    run("record", "BACK", "resume", "--note", "Back")
    service.amend(corrections.void_results, "HAND", SAMPLED, ["CA125"])
    service.paste(corrected := table(yearly("FILE", "12 13 14")), accept_changes=True)
    service.sample("WELL", "2019-03-01", 12)
    outcome = run("restore", backup, "--replace")
    assert "record of FILE and HAND." in outcome.out + outcome.err and "recall of BACK," in outcome.out + outcome.err
    run("letters", "result", "--out", out := tmp_path / "out")
    assert (waiting(), [path.name[:4] for path in out.iterdir()]) == (["BACK", "FILE", "HAND"], ["WELL"])
    run("record", "BACK", "resume", "--note", "Back")
    service.paste(corrected, accept_changes=True)
    assert waiting() == ["HAND"]
    run("waiting", "--checked", "HAND", "--note", "The void was a mistake")
    assert (waiting(), run("check").status) == ([], 0)


def test_whoever_a_restore_gives_an_old_group_address_or_gp_waits(service, run, tmp_path):
    changes = {"GENE": ("--risk-group", "BRCA1"), "GP": ("--gp", "Dr New"), "HOME": ("--address", "9 New Road")}
    service.paste(table(*(yearly(her, "12 13 12") for her in (*changes, "WELL"))))
    for her in (*changes, "WELL"):
        run("details", her, "--address", "2 Old Street", "--gp", "Dr Old")
        service.sign(her)
    run("backup", "--out", backup := tmp_path / "lab.ovbackup", "--no-passphrase")
    for her, change in (changes | {"WELL": ("--phone", "01632 960123")}).items():
        run("details", her, *change)
    outcome = run("restore", backup, "--replace")
    for words in ("risk group of GENE.", "GP of GP.", "address of HOME.", "changes: GENE, GP, HOME and WELL."):
        assert words in outcome.out + outcome.err
    run("restore", backup, "--replace")
    run("letters", "result", "--out", out := tmp_path / "out")
    assert [path.name[:4] for path in out.iterdir()] == ["WELL"]
    for her, change in changes.items():
        first = waiting_women(service.lab)[0]
        assert first.patient_id == her and first.why.count(change[1]) == 1
        run("details", her, *change)
    assert (waiting_women(service.lab), run("check").status) == ([], 0)


@pytest.mark.parametrize("lost", ["death", "case", "surgery"])
def test_what_a_restore_takes_from_a_woman_who_was_already_stopped_is_listed(service, run, tmp_path, lost):
    service.paste(table(yearly("A", "12 13 12")))
    run("record", "A", "withdrawal", "--note", "Abroad")
    run("backup", "--out", backup := tmp_path / "lab.ovbackup", "--no-passphrase")
    run("record", "A", lost)
    outcome = run("restore", backup, "--replace")
    assert "Their recall starts again" not in outcome.out + outcome.err
    assert [her.patient_id for her in waiting_women(service.lab)] == ["A"]
    run("record", "A", lost)
    assert waiting_women(service.lab) == []


def test_a_restore_keeps_what_she_has_declined_since_the_backup(service, run, listed, tmp_path):
    service.paste(table(yearly("SINCE", "12 13"), yearly("BEFORE", "12 13 900")))
    run("record", "BEFORE", "declined", "--note", "No")
    run("backup", "--out", backup := tmp_path / "lab.ovbackup", "--no-passphrase")
    service.sample("SINCE", "2022-03-01", 900)
    run("record", "SINCE", "declined", "--note", "No")
    service.paste(table(yearly("AGAIN", "12 12 12 15.6")))
    outcome = run("restore", backup, "--replace")
    assert "the flag, of AGAIN and SINCE." in outcome.out + outcome.err
    assert (list(listed("scan")), service.needs("SINCE")) == (["SINCE"], (Need.ASSESSMENT, "2022-03-01"))
    run("record", "SINCE", "declined", "--note", "No")
    assert "still offered" in listed("overdue")["SINCE"]["action"]


def test_a_diagnosis_that_a_restore_brings_back_answers_no_later_call(service, run, tmp_path):
    service.paste(table(yearly("A", "12 13")))
    run("record", "A", "case", "--on", "2021-06-01")
    run("backup", "--out", backup := tmp_path / "lab.ovbackup", "--no-passphrase")
    run("record", "A", "control", "--note", "It was another woman's")
    service.sample("A", "2022-03-01", 900)
    run("restore", backup, "--replace")
    assert service.needs("A") == (Need.ASSESSMENT, "2022-03-01")


def test_a_restore_keeps_each_alarm_and_those_who_joined_after_the_backup(service, run, listed, tmp_path):
    service.paste(table(yearly("WORSE", "12 13 210"), yearly("TOLD", "12 13")))
    service.record("WORSE", "told", "2022-03-02")
    run("backup", "--out", backup := tmp_path / "lab.ovbackup", "--no-passphrase")
    service.amend(corrections.correct_result, "WORSE", SAMPLED, "CA125", "21000")
    joined = table(yearly("JOINED", "900", tail=",BRCA1"), more=",risk_group")
    service.paste(table(yearly("DEAD", "12"), yearly("WELL", "12"), yearly("TOLD", "12 13 900")))
    service.paste(nameless := table(yearly("", "4800")))
    service.paste(joined)
    service.record("TOLD", "told", "2022-03-02")
    service.record("DEAD", "death", "2020-06-01")
    urgent = set(listed("urgent"))
    run("restore", backup, "--replace")
    assert set(listed("urgent")) == urgent > {"WORSE", "JOINED"} and set(listed("scan")) == {*urgent, "TOLD"}
    assert [her.patient_id for her in waiting_women(service.lab)] == ["DEAD", "TOLD", "WORSE"]
    assert service.patient("JOINED").listed.risk_group[0] == "BRCA1"
    service.record("JOINED", "told", NOW)
    assert set(listed("urgent")) == urgent - {"JOINED"}
    assert "No invitation letter is owed" in run("letters", "invitation", "--out", tmp_path / "out").err
    service.paste(joined)
    service.paste(nameless)
    service.record("JOINED", "assessed", NOW)
    assert (service.needs("JOINED")[0], run("check").status) == (Need.ROUTINE, 0)

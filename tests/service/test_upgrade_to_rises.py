"""Labs that release 0.2.0 made: a climb or a leap is listed, nothing stored changes, and the lab is told."""

import gzip
import shutil

import pytest
from support.files import TESTS
from support.kill_runs import query
from support.service import Service, day, table, text_of

from engine.core.progress import silent
from engine.pathway.calls import Need
from engine.pathway.worklist import SignOff
from engine.service.amendments import corrections
from engine.service.follow_up.recording import retract_event
from engine.service.scoring.models import lab_models
from engine.service.scoring.scorer import SECOND_OPINION, STARTER
from engine.service.upkeep.checking import check_lab
from engine.service.upkeep.restoring import preview_restore, restore, unless_changed
from engine.service.upkeep.upgrade_choice import use_former_model

BACKUP = TESTS / "upgrades" / "rises-0.2.0.ovbackup"
TO_ASSESS = {"climbs", "climb-scanned", "climb-paused", "climb-withdrawn", "levels-off", "leaps", "severe-before"}
RELISTED = ("changed", "withdrawn", "paused")  # a held row gets a date; a withdrawal or a pause hides no call
ROWS = "SELECT patient_id, standing, need, due_day, sign_off, basis, pathway, is_urgent FROM worklist"


@pytest.fixture
def old_lab(service):
    """tests/upgrades/make_rises.py says who is in it. It has not been opened yet."""
    service.lab.folder.mkdir()
    service.lab.database.backend.path.write_bytes(gzip.decompress(BACKUP.read_bytes()))
    return service


def models(lab):
    shelf = lab_models(lab)
    return shelf.models[0].content, shelf.second


def test_only_those_who_meet_a_new_rule_unanswered_are_listed_and_nothing_stored_changes(old_lab):
    path = old_lab.lab.database.backend.path
    stored = ["SELECT * FROM risks", "SELECT * FROM reports", "SELECT * FROM report_changes"]
    before, rows = [query(path, each) for each in stored], set(query(path, ROWS))
    told = old_lab.export().err
    assert "have listed 8 women" in told and all(her in told for her in {*TO_ASSESS, "rises"})
    assert {row[0] for row in rows ^ set(query(path, ROWS))} == {*TO_ASSESS, "rises", *RELISTED}
    assert ({old_lab.needs(her)[0] for her in TO_ASSESS}, old_lab.needs("rises")[0]) == ({Need.ASSESSMENT}, Need.SCAN)
    assert [query(path, each) for each in stored] == before
    assert "whole" in check_lab(old_lab.lab, silent)
    assert [old_lab.patient(her).sign_off for her in ("climbs", "climb-assessed")] == [SignOff.DRAFT, SignOff.ISSUED]
    assert "Overdue since" not in text_of(old_lab.report("leaps"))
    text = text_of(old_lab.report("climbs"))
    assert "Before OvScreen had this rule, it was Intermediate" in text and "has been rising for 4 years" in text


def test_her_call_stands_until_it_is_answered_and_an_answer_stands_until_it_is_taken_back(old_lab):
    old_lab.record("climbs", "note", "2023-04-01")
    assert (old_lab.needs("climbs")[0], old_lab.patient("climbs").listed.cause_gone[0]) == (Need.ASSESSMENT, False)
    old_lab.record("climbs", "review", "2023-04-02")
    use_former_model(old_lab.lab)  # so that rescoring shows the rules alone
    for her in ("climbs", "climb-assessed", "came-down"):
        old_lab.amend(corrections.correct_birth_date, her, day("1955-01-02"))
        assert old_lab.needs(her)[0] == Need.ROUTINE
    old_lab.record("climb-withdrawn", "resume", "2023-06-01")
    old_lab.amend(retract_event, "climbs", old_lab.patient("climbs").events[-1].key)
    assert {old_lab.needs(her)[0] for her in ("climbs", "climb-withdrawn")} == {Need.ASSESSMENT}
    assert "whole" in check_lab(old_lab.lab, silent)


def test_a_lab_that_only_an_upgrade_has_moved_is_moved_again(old_lab):
    assert "now scored with the new starter" in old_lab.export().err
    assert models(old_lab.lab) == (STARTER.read_bytes(), SECOND_OPINION.read_bytes())


def test_a_lab_that_never_chose_is_moved_and_can_go_back(service, score):
    shutil.copytree(TESTS / "formats" / "2" / "lab", service.lab.folder)
    former = tuple(
        each for (each,) in query(service.lab.folder / "lab.sqlite", "SELECT content FROM definitions LIMIT 2")
    )
    rows = table("N,1955-01-01,2023-03-01,30\n")
    assert "now scored with the new starter" in service.add(rows).err
    assert service.export().of("N") == score(rows).rows
    use_former_model(service.lab)
    assert models(service.lab) == former


def test_a_backup_is_upgraded_on_its_way_to_a_server(empty_database):
    restore(lab := empty_database.lab(), BACKUP, "", silent)
    service = Service.of(lab)
    assert {service.needs(her)[0] for her in TO_ASSESS} == {Need.ASSESSMENT}
    assert (service.patient("climbs").page.badge.word, lab.settings().upgrade.model) == ("Severe", "moved")
    assert "whole" in check_lab(lab, silent)


def test_a_restore_keeps_the_alarms_of_a_lab_that_has_yet_to_be_upgraded(old_lab):
    earlier = BACKUP.with_name("critical-0.1.0.ovbackup")
    seen = preview_restore(old_lab.lab, earlier, "", silent)
    restore(old_lab.lab, earlier, "", silent, unless_changed(seen))
    assert {old_lab.needs(her)[0] for her in TO_ASSESS} == {Need.ASSESSMENT}
    assert "whole" in check_lab(old_lab.lab, silent)

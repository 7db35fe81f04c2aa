"""Labs that release 0.1.0 made: critical results are listed, nothing stored changes, and the lab is told."""

import gzip
import hashlib
import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from support.files import TESTS
from support.kill_runs import query
from support.service import day, table, text_of
from test_safe_keeping import without_privileges

from engine.core.errors import RefusalError
from engine.pathway.calls import Need
from engine.pathway.worklist import SignOff
from engine.service.amendments import corrections, merging
from engine.service.follow_up.recording import retract_event
from engine.service.imports.storing import undo_import
from engine.service.lab import Lab
from engine.service.reporting.signing import routine_drafts
from engine.service.scoring.lab_rules import save_protocol
from engine.service.scoring.models import lab_models
from engine.service.scoring.scorer import SECOND_OPINION, STARTER
from engine.service.upkeep import upgrading_calls
from engine.service.upkeep.backup_series import automatic_backups
from engine.store.permissions import Actor
from engine.triage.standing import Standing

BACKUP = TESTS / "upgrades" / "critical-0.1.0.ovbackup"
RELEASED = TESTS / "formats" / "1"
TO_ASSESS = {"open", "scanned", "paused", "no-ca125", "repeat", "withdrawn"}
STORED = ("entries", "results", "risks", "events", "reports", "report_files", "report_changes")


@pytest.fixture
def critical_lab(service):
    """tests/upgrades/make.py says who is in it. It has not been opened yet."""
    service.lab.folder.mkdir()
    service.lab.database.backend.path.write_bytes(gzip.decompress(BACKUP.read_bytes()))
    return service


@pytest.fixture
def sample_lab(service):
    """It has never chosen a model."""
    shutil.copytree(RELEASED / "lab", service.lab.folder)
    return service


def choose(lab, setting, path):
    """As 0.1.0 recorded a choice, before the lab is first opened."""
    content = path if isinstance(path, bytes) else path.read_bytes()
    digest = hashlib.sha256(content).hexdigest()
    with closing(sqlite3.connect(lab.database.backend.path)) as old, old:
        old.execute("INSERT OR IGNORE INTO definitions VALUES (NULL, ?, 'model', 'Ours', ?)", [digest, content])
        old.execute(
            "UPDATE settings SET value = (SELECT id FROM definitions WHERE sha256 = ?) WHERE key = ?", [digest, setting]
        )
        last, at, previous = old.execute("SELECT id, at, seal FROM audit ORDER BY id DESC").fetchone()
        values = [last + 1, at, "someone", "", "model", "", f"{setting.replace('_', ' ').capitalize()}: → Ours", ""]
        seal = hashlib.sha256(json.dumps([previous, *values]).encode()).hexdigest()
        columns = "id, at, account, person, kind, patient_id, summary, reason, seal"
        old.execute(f"INSERT INTO audit ({columns}) VALUES ({', '.join('?' * 9)})", [*values, seal])


def as_first_stored(lab):
    """A reader of the columns that 0.1.0 gave its clinical rows, but for those that named the woman."""
    path, columns = lab.database.backend.path, {}
    for name in STORED:
        own = [row[1] for row in query(path, f"PRAGMA table_info({name})") if row[1] not in ("patient_id", "id_key")]
        columns[name] = ", ".join(f'"{column}"' for column in own)
    return lambda: [query(path, f"SELECT {listed} FROM {name}") for name, listed in columns.items()]


def models(lab):
    shelf = lab_models(lab)
    return shelf.models[0].content, shelf.second


def stored_models(lab):
    return tuple(
        content for (content,) in query(lab.database.backend.path, "SELECT content FROM definitions WHERE id <= 2")
    )


def needing(service, need):
    women = service.lab.overview().worklist
    return set(women.patient_id[women.need == need])


def test_unanswered_critical_results_are_listed_at_once_and_nothing_stored_changes(critical_lab, ovscreen, tmp_path):
    lab = critical_lab.lab
    stored = as_first_stored(lab)
    before = stored()
    outcome = ovscreen("recall", "scan", "--lab", lab.folder, "--out", tmp_path / "list.csv")
    assert "have listed 7 women" in outcome.err
    assert all(f"\n{name}," in (tmp_path / "list.csv").read_text() for name in {*TO_ASSESS, "he4"})
    assert needing(critical_lab, Need.ASSESSMENT) == TO_ASSESS
    assert needing(critical_lab, Need.SCAN) == {"he4", "fallen"}
    assert set(routine_drafts(lab).patient_id) == {"steady", "history"}
    women = lab.overview().worklist
    assert set(women.patient_id[women.standing == Standing.SEVERE]) == {*TO_ASSESS, "changed"}
    assert stored() == before
    assert critical_lab.export().of("open")[-1]["category"] == "Elevated"
    assert (len(automatic_backups(lab, "before-upgrade-*")), ovscreen("check", "--lab", lab.folder).status) == (1, 0)


def test_she_gets_a_new_draft_that_says_why_and_an_answered_woman_is_left_alone(critical_lab):
    scanned, reviewed = critical_lab.patient("scanned"), critical_lab.patient("reviewed")
    assert (scanned.page.badge.word, scanned.sign_off, len(scanned.reports)) == ("Severe", SignOff.DRAFT, 1)
    assert (reviewed.page.badge.word, reviewed.sign_off) == ("Elevated", SignOff.ISSUED)
    text = text_of(critical_lab.report("scanned"))
    assert "Clinical assessment now" in text and "Before OvScreen had this rule, it was Elevated" in text
    critical_lab.sign("scanned")
    critical_lab.record("scanned", "pause", "2023-06-01", "2023-09-01")
    assert (critical_lab.patient("scanned").sign_off, critical_lab.needs("scanned")[0]) == (
        SignOff.ISSUED,
        Need.ASSESSMENT,
    )


def test_she_keeps_her_place_until_someone_answers(critical_lab):
    lab, names = critical_lab.lab, sorted(TO_ASSESS)
    save_protocol(lab, lab.overview().protocols["ukctocs"].model_dump() | {"critical": {"ca125": 5000, "he4": 5000}})
    critical_lab.paste(table(*(f"{name},1955-01-01,2024-03-01,12\n" for name in [*names, "he4"])))
    assert (needing(critical_lab, Need.ASSESSMENT), critical_lab.needs("he4")[0]) == (TO_ASSESS, Need.SCAN)
    undo_import(lab)
    for name in names:
        critical_lab.record(name, "scan-normal", "2023-05-01")
    assert needing(critical_lab, Need.ASSESSMENT) == TO_ASSESS
    for name in names:
        critical_lab.record(name, "review", "2023-05-02")
    assert needing(critical_lab, Need.ASSESSMENT) == set()


def test_rescoring_neither_drops_her_nor_reopens_what_was_dealt_with(critical_lab):
    for name in ("open", "scanned", "reviewed", "withdrawn", "history"):
        critical_lab.amend(corrections.correct_birth_date, name, day("1955-01-02"))
    assert needing(critical_lab, Need.ASSESSMENT) == TO_ASSESS


def test_an_answer_that_is_taken_back_lists_her(critical_lab):
    critical_lab.amend(retract_event, "reviewed", critical_lab.patient("reviewed").events[0].key)
    critical_lab.record("withdrawn", "resume", "2023-06-01")
    assert needing(critical_lab, Need.ASSESSMENT) == {*TO_ASSESS, "reviewed", "withdrawn"}


def test_a_restored_backup_is_upgraded_too(service, ovscreen):
    assert "have listed 7 women" in ovscreen("restore", BACKUP, "--lab", service.lab.folder).err
    assert needing(service, Need.ASSESSMENT) == TO_ASSESS


def test_an_upgrade_that_fails_changes_nothing(critical_lab, monkeypatch):
    def fail(*arguments):
        raise RefusalError("Stopped.")

    before = critical_lab.bytes()
    with monkeypatch.context() as broken, pytest.raises(RefusalError, match="Stopped"):
        broken.setattr(upgrading_calls, "write_worklist", fail)
        critical_lab.lab.overview()
    assert critical_lab.bytes() == before
    assert needing(critical_lab, Need.ASSESSMENT) == TO_ASSESS


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
@pytest.mark.parametrize("file_mode", [0o444, 0o666])
def test_a_read_only_lab_is_shown_as_it_would_be_upgraded(critical_lab, monkeypatch, file_mode):
    old = critical_lab.bytes()
    critical_lab.lab.overview()  # loads what the upgrade needs, from folders that another account may not read
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "lab.sqlite")).write_bytes(old)
        copy.chmod(file_mode)
        copy.parent.chmod(0o555)
        with without_privileges():
            women = Lab(copy.parent).overview().worklist
            with pytest.raises(RefusalError, match="is read-only"):
                Lab(copy.parent).change(name="North Lab")
        assert (set(women.patient_id[women.need == Need.ASSESSMENT]), copy.read_bytes()) == (TO_ASSESS, old)


def test_a_lab_that_never_chose_moves_to_the_starters_and_is_told(sample_lab, ovscreen, score, tmp_path):
    assert "now scored with the new starter" in sample_lab.export().err
    assert models(sample_lab.lab) == (STARTER.read_bytes(), SECOND_OPINION.read_bytes())
    rows = table("N,1955-01-01,2023-03-01,30\n")
    assert "upgrade --use previous" in sample_lab.add(rows).err
    exported = sample_lab.export()
    assert (exported.of("N"), "upgraded" in exported.err) == (score(rows).rows, False)
    ovscreen("audit", "--lab", sample_lab.lab.folder, "--out", tmp_path / "audit.csv")
    assert "had never chosen a model" in (tmp_path / "audit.csv").read_text(encoding="utf-8")


def test_it_can_go_back_and_is_then_left_alone(sample_lab, ovscreen):
    lab, former = sample_lab.lab, stored_models(sample_lab.lab)
    assert "in another category under the previous model" in ovscreen("upgrade", "--lab", lab.folder).err
    assert ovscreen("upgrade", "--use", "previous", "--lab", lab.folder).status == 0
    assert "upgrade" not in sample_lab.add(table("N,1955-01-01,2023-03-01,30\n")).err
    assert models(lab) == former


@pytest.mark.parametrize("is_off", [False, True])
def test_a_second_opinion_that_was_chosen_or_turned_off_stays_so(sample_lab, is_off):
    lab, own = sample_lab.lab, RELEASED / "lstm.ovmodel"
    choose(lab, "second_model", own)
    if is_off:
        choose(lab, "second_model", stored_models(lab)[0])
    assert models(lab) == (STARTER.read_bytes(), (STARTER if is_off else own).read_bytes())


@pytest.mark.parametrize("answer", ["starter", "previous", "activate"])
def test_a_lab_on_its_own_changepoint_model_is_offered_the_starter_until_someone_decides(sample_lab, ovscreen, answer):
    lab, own = sample_lab.lab, RELEASED / "changepoint.ovmodel"
    choose(lab, "model", own)
    assert "on offer" in sample_lab.add(table("N,1955-01-01,2023-03-01,30\n")).err
    assert "in another category under the new starter" in ovscreen("upgrade", "--lab", lab.folder).err
    assert ("on offer" in sample_lab.export().err, models(lab)) == (True, (own.read_bytes(), stored_models(lab)[1]))
    command = ["activate", STARTER, "--yes"] if answer == "activate" else ["upgrade", "--use", answer]
    assert ovscreen(*command, "--lab", lab.folder).status == 0
    assert "on offer" not in sample_lab.export().err
    assert models(lab)[0] == (own if answer == "previous" else STARTER).read_bytes()


def test_going_back_to_the_old_starter_under_the_old_release_was_a_choice(sample_lab):
    lab = sample_lab.lab
    choose(lab, "model", RELEASED / "lstm.ovmodel")
    choose(lab, "model", stored_models(lab)[0])
    assert ("on offer" in sample_lab.export().err, models(lab)) == (True, stored_models(lab))


def test_a_lab_on_another_method_is_offered_the_starter_too(sample_lab):
    choose(sample_lab.lab, "model", own := RELEASED / "lstm.ovmodel")
    assert ("on offer" in sample_lab.export().err, models(sample_lab.lab)[0]) == (True, own.read_bytes())


def test_the_window_tells_of_the_move_and_goes_back_after_a_preview(sample_lab, user):
    assert "new starter" in user.window.upgrade.text.text()
    user.click("Go back")
    user.click("Make it active", user.dialog())
    assert (user.window.upgrade.isVisible(), models(sample_lab.lab)) == (False, stored_models(sample_lab.lab))


@pytest.mark.parametrize("accepts", [False, True])
def test_the_window_offers_the_starter_until_someone_decides(sample_lab, request, accepts):
    choose(sample_lab.lab, "model", own := RELEASED / "changepoint.ovmodel")
    user = request.getfixturevalue("user")
    user.click("See the new starter")
    user.click("Cancel", user.dialog())
    user.click("See the new starter" if accepts else "Keep our model")
    if accepts:
        user.click("Make it active", user.dialog())
    assert not user.window.upgrade.isVisible()
    assert models(sample_lab.lab)[0] == (STARTER if accepts else own).read_bytes()


def test_the_audit_trail_and_the_lists_are_as_before_and_calls_are_made_from_what_was_open(sample_lab):
    path = sample_lab.lab.database.backend.path
    trail = "SELECT id, at, account, person, kind, patient_id, summary, reason, seal FROM audit"
    listed = "SELECT patient_id, need, due_day, sign_off, pathway FROM {} ORDER BY patient_id"
    records, rows = query(path, trail), query(path, listed.format("women"))
    called = {her for her, *_ in rows if any(line.call.is_open for line in sample_lab.patient(her).calls)}
    assert called == {her for her, need, *_ in rows if need >= Need.SCAN} != set()
    assert (query(path, trail)[: len(records)], query(path, listed.format("worklist"))) == (records, rows)


def test_an_id_that_the_old_release_merged_still_leads_to_her_and_cannot_be_parted(sample_lab):
    sample_lab.sample("F", "2023-03-01", 21)
    assert sample_lab.export().of("D")[-1]["CA125"] == "21"
    with pytest.raises(RefusalError, match="earlier version"):
        sample_lab.amend(merging.undo_merge, "F")


def test_imports_from_the_old_release_are_undone_only_in_turn(critical_lab, ovscreen):
    lab = critical_lab.lab
    imports = lab.overview().imports
    with pytest.raises(RefusalError, match="may rest on it"):
        undo_import(lab, imports[2].key)
    for _ in range(4):
        undo_import(lab)
    assert (critical_lab.needs("fallen")[0], ovscreen("check", "--lab", lab.folder).status) == (Need.ASSESSMENT, 0)


@pytest.mark.skipif(os.name == "nt", reason="it reads modes")
@pytest.mark.parametrize(
    ("colleague", "other_file", "open_to_others"),
    [(False, False, set()), (False, True, {"lab", "notes.txt"}), (True, False, {"lab", "lab.sqlite"})],
)
def test_a_lab_that_was_open_to_all_is_closed_unless_a_colleague_uses_it(
    critical_lab, colleague, other_file, open_to_others
):
    folder = critical_lab.lab.folder
    ((account,),) = query(folder / "lab.sqlite", "SELECT DISTINCT account FROM audit")
    if other_file:
        (folder / "notes.txt").touch()
    for path in (folder, *folder.iterdir()):
        path.chmod(0o755)
    Lab(folder, Actor("another" if colleague else account)).overview()
    still_open = {path.name for path in (folder, *folder.rglob("*")) if path.stat().st_mode & 0o077}
    assert {name for name in still_open if not name.startswith("lab.sqlite-")} == open_to_others

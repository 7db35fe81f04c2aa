"""Restoring or upgrading a shared lab leaves no open copy of it on the manager's computer."""

from pathlib import Path

from support import kill_runs
from support.service import table, yearly

from engine.core.folders import data_folder
from engine.core.progress import silent
from engine.service.lab import Lab
from engine.service.upkeep.background_backup import keep_backed_up
from engine.service.upkeep.backing_up import back_up, schedule_backups
from engine.service.upkeep.backup_passphrase import key_pair, set_passphrase
from engine.service.upkeep.restoring import needs_passphrase, restore
from engine.store import backup_encryption, revisions, schema

RELEASED = Path(__file__).parents[1] / "upgrades" / "critical-0.1.0.ovbackup"
PASSPHRASE = "four plain words here"


def copies():
    return [path for path in data_folder().rglob("*") if path.is_file()]


def test_an_older_backup_is_upgraded_on_its_way_and_not_kept(empty_database):
    restore(lab := empty_database.lab(), RELEASED, "", silent)
    assert (len(lab.overview().worklist) > 0, copies()) == (True, [])


def test_what_a_restore_replaces_is_locked_as_the_backup_was_and_a_second_signer_stays(team, tmp_path, monkeypatch):
    monkeypatch.setattr(backup_encryption, "SCRYPT_COST", 2**10)
    manager = team.service("manager")
    back_up(manager.lab, path := tmp_path / "empty.ovbackup", PASSPHRASE, silent)
    manager.paste(table(yearly("A", "12 13")))
    manager.lab.change(second_person=True)
    kept = restore(manager.lab, path, PASSPHRASE, silent)
    assert (copies(), needs_passphrase(kept), manager.lab.settings().second_person) == ([kept], True, True)
    restore(copy := Lab(tmp_path / "copy"), kept, PASSPHRASE, silent)
    assert list(copy.overview().worklist.patient_id) == ["A"]


def test_the_backup_before_an_upgrade_is_encrypted_to_the_labs_key(team, tmp_path, monkeypatch):
    monkeypatch.setattr(backup_encryption, "SCRYPT_COST", 2**10)
    manager = team.service("manager")
    manager.paste(table(yearly("A", "12 13")))
    set_passphrase(manager.lab, key_pair(manager.lab, PASSPHRASE))
    with monkeypatch.context() as later:
        later.setattr(revisions, "MIGRATIONS", kill_runs.later_migrations(tmp_path / "migrations"))
        later.setattr(schema, "REVISION", "trial")
        manager.lab.overview()
    (kept,) = copies()
    assert "before-upgrade" in kept.name and needs_passphrase(kept)
    restore(copy := Lab(tmp_path / "copy"), kept, PASSPHRASE, silent)
    assert list(copy.overview().worklist.patient_id) == ["A"]


def test_a_scheduled_backup_outlasts_a_restore_that_takes_its_work_away(team, tmp_path, monkeypatch):
    monkeypatch.setattr(backup_encryption, "SCRYPT_COST", 2**10)
    manager = team.service("manager")
    set_passphrase(manager.lab, key_pair(manager.lab, PASSPHRASE))
    back_up(manager.lab, path := tmp_path / "empty.ovbackup", PASSPHRASE, silent)
    manager.paste(table(yearly("A", "12 13")))
    schedule_backups(manager.lab, disk := tmp_path / "disk", silent)
    (made,) = disk.iterdir()
    restore(manager.lab, path, PASSPHRASE, silent)
    keep_backed_up(manager.lab, silent)
    assert [each.stem for each in disk.glob("*-lost-work.*")] == [f"{made.stem}-lost-work"]

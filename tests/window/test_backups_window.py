"""Backups from the window: the first passphrase, the schedule, and the warnings."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from support.files import CLEAN
from support.service import table, yearly

from engine.core.progress import silent
from engine.service.lab import Lab
from engine.service.upkeep import background_backup
from engine.service.upkeep.backup_series import automatic_backups
from engine.service.upkeep.restoring import needs_passphrase, restore
from engine.store import backup_encryption, backups
from ovscreen_gui import backup_keeper

PASSPHRASE = "four plain words here"


@pytest.fixture
def stocked(user, text_file, monkeypatch):
    monkeypatch.setattr(backup_encryption, "SCRYPT_COST", 2**10)
    user.add(text_file(CLEAN))
    user.show_settings("Safe keeping")
    return user


def type_passphrase(user, first=PASSPHRASE, again=PASSPHRASE):
    user.dialog().passphrase.setText(first)
    user.dialog().again.setText(again)


def test_the_first_backup_sets_the_passphrase_and_the_next_asks_for_nothing(stocked, tmp_path):
    user, status = stocked, stocked.window.status.backup
    assert status.text() == "Last backup to another disk: none recorded"
    user.answer("getSaveFileName", (str(first := tmp_path / "first.ovbackup"), "OvScreen backup (*.ovbackup)"))
    user.click("Back up…")
    for typed, said in ((("", ""), "at least 8"), ((PASSPHRASE, "four plain"), "differ")):
        type_passphrase(user, *typed)
        user.click("Back up…", user.dialog())
        assert said in user.dialog().message.text() and not first.exists()
    type_passphrase(user)
    user.click("Back up…", user.dialog())
    assert (
        user.dialog().batch.what.startswith("Recovery sheet") and status.text() == "Last backup to another disk: today"
    )
    user.click("Close", user.dialog())

    user.answer("getSaveFileName", (str(second := tmp_path / "second.ovbackup"), "OvScreen backup (*.ovbackup)"))
    user.click("Back up…")
    assert not user.dialog().passphrase.isVisible()
    user.click("Back up…", user.dialog())
    assert needs_passphrase(first) and needs_passphrase(second)
    restore(Lab(tmp_path / "copy"), second, PASSPHRASE, silent)


def test_a_refused_script_and_a_missing_disk_are_reported_until_put_right(stocked, lab, ovscreen, tmp_path):
    user, banner, disk = stocked, stocked.window.backup_warning, tmp_path / "disk"
    assert not banner.isVisible()
    assert ovscreen("backup", "--lab", lab.folder, "--out", tmp_path / "night.ovbackup").status == 2
    user.window.workspace.refresh()
    user.settle()
    assert banner.isVisible() and "unattended backup was refused" in banner.text.text()
    user.click("Set a passphrase", banner)
    type_passphrase(user)
    user.click("Continue", user.dialog())
    user.click("Close", user.dialog())
    assert not banner.isVisible()

    user.answer("getExistingDirectory", str(disk))
    user.click("Choose a folder")
    assert [needs_passphrase(path) for path in disk.iterdir()] == [True]
    shutil.rmtree(disk)
    user.window.workspace.backups.back_up()
    user.settle()
    assert banner.isVisible() and "is not there" in banner.text.text()
    disk.mkdir()
    user.click("Try again", banner)
    assert not banner.isVisible() and len(list(disk.iterdir())) == 1


def test_closing_the_window_backs_up_the_rest_of_the_days_work(stocked, text_file, tmp_path):
    lab = stocked.window.workspace.lab
    (first,) = automatic_backups(lab)
    stocked.add(text_file(table(yearly("LATE", "12 13"))))
    assert automatic_backups(lab) == [first]
    stocked.window.close()
    (last,) = automatic_backups(lab)
    restore(copy := Lab(tmp_path / "copy"), last, "", silent)
    assert "LATE" in copy.overview().worklist.patient_id


def test_damage_that_a_backup_finds_in_the_background_is_shown(stocked, monkeypatch, qtbot):
    workspace, banner = stocked.window.workspace, stocked.window.backup_warning
    monkeypatch.setattr(backups, "QUICK_ROWS", 1)
    monkeypatch.setattr(background_backup, "_start_process", lambda lab: None)
    monkeypatch.setattr(backup_keeper, "LOOK_AGAIN_SECONDS", 1)
    with closing(sqlite3.connect(workspace.lab.database.backend.path)) as connection, connection:
        connection.execute("UPDATE worklist SET need = need + 1")
    workspace.lab.change(name="North")
    workspace.backups.back_up()
    stocked.settle()
    assert not banner.isVisible()
    background_backup.back_up_in_background(workspace.lab)
    qtbot.waitUntil(banner.isVisible, timeout=30_000)
    assert "The lab is damaged" in banner.text.text()

"""Backups, upgrades, kills, and disks and databases that let a lab down."""

import contextlib
import errno
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import kill_runs
from support.files import CLEAN
from support.service import table, yearly

from engine.core.errors import RefusalError
from engine.core.progress import silent
from engine.service.lab import Lab
from engine.service.upkeep.backing_up import back_up_daily
from engine.service.upkeep.backup_series import automatic_backups
from engine.service.upkeep.restoring import restore
from engine.store import backup_encryption, backups, revisions, schema, sqlite

ANOTHER = table(*(yearly(f"W{n}", "12 13") for n in range(60)))


@pytest.fixture
def stocked(service, monkeypatch):
    monkeypatch.setattr(
        backup_encryption, "SCRYPT_COST", 2**10
    )  # the released backup in test_formats holds the real one
    service.add(CLEAN)
    service.sign("0004560")
    return service


@pytest.fixture
def backup(stocked, ovscreen, tmp_path):
    def make(flag="--no-passphrase"):
        assert ovscreen("backup", "--lab", stocked.lab.folder, "--out", tmp_path / "lab.ovbackup", flag).status == 0
        return tmp_path / "lab.ovbackup"

    return make


def test_a_restore_brings_back_everything_and_keeps_what_it_replaces(stocked, backup, ovscreen):
    folder, earlier, issued, path = stocked.lab.folder, stocked.export().out, stocked.report("0004560"), backup()
    stocked.add(ANOTHER)
    later = stocked.export().out
    assert "--replace" in ovscreen("restore", path, "--lab", folder).err
    assert ovscreen("restore", path, "--lab", folder, "--replace").status == 0
    assert (stocked.export().out, stocked.report("0004560")) == (earlier, issued)
    (kept,) = automatic_backups(stocked.lab, "before-restore")
    ovscreen("restore", kept, "--lab", folder, "--replace")
    assert (stocked.export().out, ovscreen("check", "--lab", folder).status) == (later, 0)


def test_a_restore_outlasts_a_jump_of_the_clock(stocked, backup, monkeypatch):
    earlier, path = stocked.export().out, backup()
    stocked.add(ANOTHER)
    (abandoned := stocked.lab.folder / ".ovscreen-left.sqlite").touch()
    monkeypatch.setattr(backups, "ABANDONED_SECONDS", -60)
    restore(stocked.lab, path, "", silent)
    assert stocked.export().out == earlier and not abandoned.exists()


def test_a_restore_whose_working_copy_is_taken_away_changes_nothing(stocked, backup):
    path, folder = backup(), stocked.lab.folder
    stocked.add(ANOTHER)
    later, unpacked = stocked.export().out, []

    def take_away(stage, share):
        if stage == "Reading the backup":
            unpacked[:] = folder.glob(".ovscreen-*")
        elif stage == "Writing the backup":
            unpacked[0].unlink(missing_ok=True)

    with pytest.raises(RefusalError):
        restore(stocked.lab, path, "", take_away)
    assert stocked.export().out == later


def test_a_passphrase_hides_the_lab_and_only_the_right_one_restores_it(backup, ovscreen, tmp_path, monkeypatch):
    monkeypatch.setenv("OVSCREEN_PASSPHRASE", "caf\u00e9 au lait")
    path, folder = backup("--passphrase"), tmp_path / "copy"
    assert path.read_bytes().startswith(backup_encryption.UNDER_PASSPHRASE)
    assert b"\x1f\x8b\x08" not in path.read_bytes()[:100]
    for passphrase, said in (
        ("", "passphrase is needed"),
        ("cafe au lait", "is wrong"),
        ("cafe\u0301 au lait", "Restored"),
    ):
        monkeypatch.setenv("OVSCREEN_PASSPHRASE", passphrase)
        assert said in ovscreen("restore", path, "--lab", folder).err
    assert "1 issued report" in ovscreen("check", "--lab", folder).err


@pytest.mark.parametrize("passphrase", ["", "several plain words"])
def test_a_backup_that_is_cut_or_changed_is_refused(stocked, backup, ovscreen, monkeypatch, passphrase):
    monkeypatch.setenv("OVSCREEN_PASSPHRASE", passphrase)
    path = backup("--passphrase") if passphrase else backup()
    good, before = path.read_bytes(), stocked.bytes()
    for spoilt in (b"", good[:40], good[:-1], good[:9000] + bytes([good[9000] ^ 1]) + good[9001:]):
        path.write_bytes(spoilt)
        outcome = ovscreen("restore", path, "--lab", stocked.lab.folder, "--replace")
        assert (outcome.status, "damaged" in outcome.err, stocked.bytes()) == (2, True, before)


def test_the_daily_backup_holds_the_days_work_and_a_weeks_are_kept(stocked, ovscreen, tmp_path):
    stocked.add(ANOTHER)
    assert ovscreen("authorise", "--normals", "--name", "A. Signer", "--lab", stocked.lab.folder).status == 0
    (first,) = automatic_backups(stocked.lab)
    ovscreen("restore", first, "--lab", tmp_path / "copy")
    ours, restored = (ovscreen("check", "--lab", folder).err for folder in (stocked.lab.folder, tmp_path / "copy"))
    assert re.search(r"6\d issued reports", ours)[0] in restored
    stocked.export()
    assert back_up_daily(stocked.lab, silent) is None
    names = [f"2020-01-0{n}-090000-0000-daily.ovbackup" for n in range(1, 9)]
    for name in (*names, "2019-01-01-090000-0000-before-restore.ovbackup"):
        os.utime(shutil.copy(first, first.with_name(name)), (0, 0))
    first.unlink()
    made = back_up_daily(stocked.lab, silent)
    assert [path.name for path in automatic_backups(stocked.lab)][1:] == [*names[2:], made.name]


def test_a_backup_dated_ahead_neither_stops_the_daily_ones_nor_sorts_last(stocked):
    (first,) = automatic_backups(stocked.lab)
    os.utime(first.rename(first.with_name("2099" + first.name[4:])), (4e9, 4e9))
    made = back_up_daily(stocked.lab, silent)
    assert automatic_backups(stocked.lab) == [first.with_name(f"0000-misdated-2099{first.name[4:]}"), made]


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_lost_database_does_not_pass_for_a_new_lab(stocked, backup, ovscreen, lose):
    expected, path = stocked.export().out, backup()
    lose(stocked.lab.database.backend.path)
    for outcome in (stocked.add(ANOTHER), ovscreen("check", "--lab", stocked.lab.folder)):
        assert "missing or empty" in outcome.err
    assert ovscreen("restore", path, "--lab", stocked.lab.folder).status == 0
    assert stocked.export().out == expected


@pytest.mark.parametrize("offset", [0, 4096 * 3])
def test_a_damaged_database_is_named_never_backed_up_and_can_be_restored_over(stocked, backup, ovscreen, offset):
    folder, expected, path = stocked.lab.folder, stocked.export().out, backup()
    good = path.read_bytes()
    with stocked.lab.database.backend.path.open("r+b") as stream:
        stream.seek(offset)
        stream.write(b"\xff" * 4096 * 40)
    damaged = stocked.bytes()
    for outcome in (
        stocked.add(ANOTHER),
        ovscreen("backup", "--lab", folder, "--out", path, "--no-passphrase"),
        ovscreen("check", "--lab", folder),
    ):
        assert (outcome.status, "damaged database" in outcome.err, "Restore a backup" in outcome.err) == (2, True, True)
    assert (path.read_bytes(), stocked.bytes()) == (good, damaged)
    assert ovscreen("restore", path, "--lab", folder, "--replace").status == 0
    assert stocked.export().out == expected
    assert [kept.read_bytes() for kept in folder.rglob("*.damaged")] == [damaged]


def test_an_upgrade_is_backed_up_first_and_an_older_version_then_refuses_it(stocked, backup, ovscreen, tmp_path):
    expected, folder = stocked.export().out, stocked.lab.folder
    with pytest.MonkeyPatch.context() as later:
        later.setattr(revisions, "MIGRATIONS", kill_runs.later_migrations(tmp_path / "migrations"))
        later.setattr(schema, "REVISION", "trial")
        assert stocked.export().out == expected
        newer = backup()
    before = stocked.bytes()
    for outcome in (stocked.add(ANOTHER), ovscreen("restore", newer, "--lab", folder, "--replace")):
        assert (outcome.status, "newer version" in outcome.err, stocked.bytes()) == (2, True, before)
    (kept,) = automatic_backups(stocked.lab, "before-upgrade-*")
    assert ovscreen("restore", kept, "--lab", folder, "--replace").status == 0
    assert stocked.export().out == expected


def test_a_full_disk_is_named_and_loses_nothing(stocked, backup, ovscreen, monkeypatch):
    path, connect = backup(), sqlite.SqliteFile.open
    good, before = path.read_bytes(), stocked.bytes()

    def full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def with_no_room(self):
        connection = connect(self)
        connection.execute("PRAGMA max_page_count = 1")
        return connection

    with pytest.MonkeyPatch.context() as disk:
        disk.setattr(sqlite.SqliteFile, "open", with_no_room)
        for outcome in (stocked.add(ANOTHER), ovscreen("authorise", "--normals", "--lab", stocked.lab.folder)):
            assert (outcome.status, "disk that is full" in outcome.err, stocked.bytes()) == (2, True, before)
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in ovscreen("backup", "--lab", stocked.lab.folder, "--out", path, "--no-passphrase").err
    assert (path.read_bytes(), list(path.parent.rglob(".ovscreen-*"))) == (good, [])


@contextlib.contextmanager
def without_privileges():
    """No mode stops root."""
    is_root = os.geteuid() == 0
    if is_root:
        os.seteuid(65534)
    try:
        yield
    finally:
        if is_root:
            os.seteuid(0)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
@pytest.mark.parametrize("file_mode", [0o444, 0o666])
def test_a_read_only_lab_is_named_and_can_still_be_read(stocked, file_mode):

    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copy(stocked.lab.database.backend.path, folder))
        copy.chmod(file_mode)
        copy.parent.chmod(0o555)
        with without_privileges():
            assert Lab(copy.parent).settings().model
            with pytest.raises(RefusalError, match=r"is read-only\. Nothing has been changed"):
                Lab(copy.parent).change(name="North Lab")
        assert copy.read_bytes() == stocked.bytes()


def test_a_lab_that_another_copy_is_writing_is_named(stocked, backup, ovscreen, monkeypatch):
    path, before = backup(), stocked.bytes()
    monkeypatch.setattr(sqlite, "WAIT_SECONDS", 0.05)
    with contextlib.closing(sqlite3.connect(stocked.lab.database.backend.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        for outcome in (stocked.add(ANOTHER), ovscreen("restore", path, "--lab", stocked.lab.folder, "--replace")):
            assert (outcome.status, "in use by another copy" in outcome.err) == (2, True)
    assert stocked.bytes() == before


@pytest.mark.skipif(sys.platform != "linux", reason="It forks")
def test_killing_the_process_loses_nothing_and_leaves_nothing_half_done():
    finished = subprocess.run([sys.executable, kill_runs.__file__, "1", "20", "1"], capture_output=True, text=True)
    assert (finished.returncode, finished.stdout.count("after 1 kills")) == (0, 6), finished.stderr

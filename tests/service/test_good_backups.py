"""A good backup gives way only to another, and a large lab's is made without keeping anyone waiting."""

import datetime as dt
import gzip
import os
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from support.messages import running, wait_for
from support.service import table, yearly

from engine.core.progress import silent
from engine.service.lab import Lab
from engine.service.link import running as link_running
from engine.service.upkeep import background_backup, backup_passphrase
from engine.service.upkeep.background_backup import back_up_in_background, is_under_way, keep_backed_up
from engine.service.upkeep.backing_up import is_behind, schedule_backups
from engine.service.upkeep.backup_series import automatic_backups
from engine.service.upkeep.backup_status import backup_status
from engine.service.upkeep.backup_trouble import DAMAGED
from engine.service.upkeep.restoring import restore
from engine.store import backup_encryption, backups, locks, seals, sqlite

PASSPHRASE = "four plain words here"
FORMATS = Path(__file__).parents[1] / "formats"
IN_A_PDF, IN_A_RESULT = b"%PDF-1", b"12.34"
PAUSE = ("record", "A", "pause", "--note", "Away", "--until", str(dt.date.today() + dt.timedelta(90)))


def flipped(content, found):
    place = content.index(found) + len(found) - 1
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


def flip_a_bit(lab, found=IN_A_PDF):
    path = lab.database.backend.path
    path.write_bytes(flipped(path.read_bytes(), found))


def schedule(lab, folder):
    backup_passphrase.set_passphrase(lab, backup_passphrase.key_pair(lab, PASSPHRASE, False))
    schedule_backups(lab, folder, silent)


def restored(path, tmp_path):
    restore(copy := Lab(tmp_path / f"from-{path.stem}"), path, PASSPHRASE, silent)
    return copy


@pytest.fixture
def signed(service, monkeypatch):
    monkeypatch.setattr(backup_encryption, "SCRYPT_COST", 2**10)
    service.paste(table(yearly("A", "12.34 13")))
    service.sign("A")
    keep_backed_up(service.lab, silent)
    return service


@pytest.fixture
def run(signed, ovscreen):
    return lambda *arguments: ovscreen(*arguments, "--lab", signed.lab.place)


@pytest.fixture
def started(signed, monkeypatch):
    """The lab counts as large. Each process that would be started is listed, for the test to play."""
    monkeypatch.setattr(backups, "QUICK_ROWS", 1)
    monkeypatch.setattr(background_backup, "_start_process", (labs := []).append)
    return labs


@pytest.mark.parametrize("found", [IN_A_PDF, IN_A_RESULT])
def test_one_flipped_bit_is_announced_and_costs_no_backup(signed, run, tmp_path, found):
    schedule(signed.lab, tmp_path / "disk")
    keep_backed_up(signed.lab, silent)
    run("backup", "--out", nightly := tmp_path / "nightly.ovbackup")
    (daily,) = automatic_backups(signed.lab)
    for day in range(1, 9):
        shutil.copy(daily, daily.with_name(f"2020-01-0{day}{daily.name[10:]}"))
    good = {path: path.read_bytes() for path in tmp_path.rglob("*.ovbackup")}
    flip_a_bit(signed.lab, found)
    for command in (
        ("letterhead", "--name", "North"),
        ("letterhead", "--name", "South"),
        ("recall", "due", "--out", tmp_path / "due.csv"),
    ):
        outcome = run(*command)
        assert (outcome.status, outcome.err.count(DAMAGED)) == (0, 1)
    assert run("backup", "--out", nightly).status == 2
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.ovbackup")} == good
    assert run("restore", daily, "--replace").status == 0
    assert (DAMAGED in run("letterhead", "--name", "North").err, is_behind(signed.lab)) == (False, False)


def test_damage_that_check_finds_is_told_until_a_check_passes(signed, run):
    whole = signed.bytes()
    flip_a_bit(signed.lab)
    assert (run("check").status, keep_backed_up(signed.lab, silent)) == (2, DAMAGED)
    signed.lab.database.backend.path.write_bytes(whole)
    assert (DAMAGED in run("check").err, keep_backed_up(signed.lab, silent)) == (False, "")


def test_a_large_labs_seals_are_checked_on_another_core(signed, run, monkeypatch):
    monkeypatch.setattr(seals, "QUICK_ROWS", 1)
    with monkeypatch.context() as here:
        here.setattr(seals, "broken_seals", None)
        assert "1 issued report are whole" in run("check").err
    flip_a_bit(signed.lab, IN_A_RESULT)
    assert "altered outside" in run("check").err


@pytest.mark.parametrize("release", ["", "1", "2"])
def test_a_restore_checks_as_check_does(signed, run, tmp_path, release):
    source = FORMATS / release / "lab" / "lab.sqlite" if release else signed.lab.database.backend.path
    (path := tmp_path / "spoilt.ovbackup").write_bytes(gzip.compress(flipped(source.read_bytes(), IN_A_PDF), 1))
    before = signed.bytes()
    outcome = run("restore", path, "--replace")
    assert (outcome.status, "copy of report" in outcome.err, signed.bytes()) == (2, True, before)
    outcome = run("restore", path, "--replace", "--even-if-damaged")
    assert (outcome.status, DAMAGED in outcome.err, run("check").status) == (0, True, 2)


def test_a_large_labs_command_leaves_the_backup_to_another_process(signed, run, started, tmp_path):
    lab, before = signed.lab, automatic_backups(signed.lab)
    run("letterhead", "--name", "North")
    with locks.holding(lab.folder / background_backup.NEXT_LOCK, 0):  # as that process does, until it starts work
        run("letterhead", "--name", "South")
        assert (automatic_backups(lab), len(started), is_under_way(lab)) == (before, 1, True)
        background_backup._back_up(lab, silent)  # as an earlier one does
        assert is_under_way(lab)
    run("letterhead", "--name", "West")
    back_up_in_background(lab)
    (daily,) = automatic_backups(lab)
    assert (restored(daily, tmp_path).settings().name, is_under_way(lab)) == ("West", False)

    flip_a_bit(lab)
    run("letterhead", "--name", "East")
    back_up_in_background(lab)
    assert (DAMAGED in run("recall", "due", "--out", tmp_path / "due.csv").err, automatic_backups(lab)) == (
        True,
        [daily],
    )


def test_a_command_makes_the_backup_itself_if_that_process_was_ended(signed, run, started):
    run("letterhead", "--name", "North")
    os.utime(signed.lab.folder / background_backup.DUE, (time.time() - 601,) * 2)
    run("letterhead", "--name", "South")
    assert (is_behind(signed.lab), len(started)) == (False, 1)


@pytest.mark.on_both_databases
def test_that_process_really_makes_the_backup(signed, tmp_path, monkeypatch):
    lab = signed.team.lab() if signed.team else signed.lab
    schedule(lab, tmp_path / "disk")
    monkeypatch.setattr(backups, "QUICK_ROWS", 1)
    monkeypatch.setattr(background_backup, "PAUSE_SECONDS", 0)
    monkeypatch.delenv("PGPASSWORD", raising=False)
    lab.change(name="North")
    assert (keep_backed_up(lab, silent), is_behind(lab)) == ("", True)
    wait_for(lambda: not is_under_way(lab), 180)
    (scheduled,) = (tmp_path / "disk").iterdir()
    assert restored(scheduled, tmp_path).settings().name == "North"


def test_the_link_backs_up_as_it_runs_and_when_it_stops(signed, run, tmp_path, monkeypatch):
    run("link", "set", "--outbox", tmp_path / "out")
    monkeypatch.setattr(link_running, "RETRY_SECONDS", 0.1)
    for seconds in (300, 0.05):
        monkeypatch.setattr(link_running, "BACKUP_SECONDS", seconds)
        with running(signed.lab):
            signed.lab.change(name=f"Lab {seconds}")
            wait_for(lambda seconds=seconds: seconds > 1 or not is_behind(signed.lab))
        assert not is_behind(signed.lab)


def test_a_lab_that_is_written_to_without_a_break_is_still_copied(signed, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "PAGES_AT_A_TIME", 20)
    writes = []

    def write(stage, share):
        assert len(writes) < 5
        other = sqlite3.connect(signed.lab.database.backend.path, timeout=0)
        with closing(other), suppress(sqlite3.OperationalError):
            other.execute(f"PRAGMA user_version = {len(writes) + 1}")
            writes.append(share)

    (copy := tmp_path / "copy").touch()
    signed.lab.database.backend.snapshot(copy, write)
    assert writes and sqlite.is_sound_snapshot(copy)


def test_the_only_copies_of_a_days_work_outlast_going_back_to_an_earlier_backup(signed, run, tmp_path):
    schedule(signed.lab, tmp_path / "disk")
    run("backup", "--no-passphrase", "--out", earlier := tmp_path / "earlier.ovbackup")
    signed.add(table(yearly("LATE", "12 13 400")))
    signed.lab.database.backend.path.unlink()
    (later,) = automatic_backups(signed.lab)
    refused = run("restore", earlier)
    assert (refused.status, later.name in refused.err, signed.lab.database.exists) == (2, True, False)
    assert run("restore", earlier, "--replace").status == 0
    women = signed.lab.overview().worklist
    assert (women.patient_id[women.is_urgent].tolist(), is_behind(signed.lab)) == (["LATE"], False)
    for name in ("One", "Two"):
        outcome = run("letterhead", "--name", name)
        assert (outcome.status, "lacks work" in outcome.err) == (0, False)
    for folder in (signed.lab.folder / "backups", tmp_path / "disk"):
        (lost,) = folder.glob("*-lost-work.ovbackup")
        assert len(list(folder.iterdir())) == 2
        assert "LATE" in restored(lost, tmp_path).overview().worklist.patient_id


@pytest.mark.parametrize("left", [b"", b"nothing that can be read" * 50])
def test_a_restore_over_a_lost_database_keeps_the_latest_passphrase(signed, run, tmp_path, left):
    run("backup", "--no-passphrase", "--out", earlier := tmp_path / "earlier.ovbackup")
    schedule(signed.lab, tmp_path / "disk")
    keep_backed_up(signed.lab, silent)
    key = signed.lab.settings().backup_key
    signed.lab.database.backend.path.write_bytes(left)
    assert "There is a later backup" in run("restore", earlier, "--replace").err
    assert signed.lab.settings().backup_key == key


def test_an_older_copy_in_place_of_the_database_is_announced_until_it_is_put_right(signed, run):
    older = (path := signed.lab.database.backend.path).read_bytes()
    signed.add(table(yearly("LATE", "12 13 400")))
    keep_backed_up(signed.lab, silent)
    path.write_bytes(older)
    for command in (["letterhead", "--name", "One"], ["check"]):
        assert "lacks work" in run(*command).err
    (lost,) = automatic_backups(signed.lab, "lost-work")
    assert lost.name in backup_status(signed.lab).warning
    assert run("restore", lost, "--replace").status == 0
    assert "lacks work" not in run("check").err


def test_damage_that_makes_a_tables_definition_unreadable_is_called_damage(signed, run):
    path = signed.lab.database.backend.path
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE", b"CREATE TABL\xc5"))
    outcome = run("check")
    assert (outcome.status, "has a damaged database" in outcome.err) == (2, True)


def test_a_restore_leaves_a_damaged_key_behind(signed, run, tmp_path):
    schedule(signed.lab, tmp_path / "disk")
    key, path = signed.lab.settings().backup_key, signed.lab.database.backend.path
    digits = key.model_dump(mode="json")["public_key"].encode()
    path.write_bytes(path.read_bytes().replace(digits, digits[::-1]))
    restore(signed.lab, next((tmp_path / "disk").iterdir()), PASSPHRASE, silent)
    assert signed.lab.settings().backup_key == key


@pytest.mark.parametrize(
    ("damage", "said", "alarms"),
    [
        ("UPDATE sqlite_schema SET sql = replace(sql, '(kind', '(at') WHERE name = 'audit_by_kind'", "more than", 1),
        ("UPDATE worklist SET name = CAST(x'ff' AS TEXT)", "cannot tell", 0),
        ("UPDATE risks SET notes = CAST(x'ff' AS TEXT)", "more than", 1),
    ],
)
def test_a_restore_reads_what_it_can_of_a_damaged_lab(signed, run, tmp_path, damage, said, alarms):
    run("backup", "--no-passphrase", "--out", earlier := tmp_path / "earlier.ovbackup")
    signed.add(table(yearly("LATE", "12 13 400")))
    shutil.rmtree(signed.lab.folder / "backups")  # or the daily one would stand in
    with closing(sqlite3.connect(signed.lab.database.backend.path)) as connection:
        connection.executescript(f"PRAGMA writable_schema = ON; {damage}")
    outcome = run("restore", earlier, "--replace")
    assert (outcome.status, said in outcome.err, run("check").status) == (0, True, 0)
    assert list(signed.lab.overview().worklist.is_urgent).count(True) == alarms


def test_restoring_some_other_backup_over_an_older_copy_keeps_every_alarm(signed, run, tmp_path):
    run("backup", "--no-passphrase", "--out", earlier := tmp_path / "earlier.ovbackup")
    older = (path := signed.lab.database.backend.path).read_bytes()
    signed.add(table(yearly("LATE", "12 13 400")))
    keep_backed_up(signed.lab, silent)
    path.write_bytes(older)
    signed.add(table(yearly("SINCE", "12 13 14 500")))  # a like import in the same second would have the same seal
    assert "There is a later backup" in run("restore", earlier, "--replace").err
    women = signed.lab.overview().worklist
    assert sorted(women.patient_id[women.is_urgent]) == ["LATE", "SINCE"]


def test_a_restore_over_a_lost_database_names_a_later_backup_that_cannot_be_read(signed, run, tmp_path):
    run("backup", "--no-passphrase", "--out", earlier := tmp_path / "earlier.ovbackup")
    run("letterhead", "--name", "Later")
    signed.lab.database.backend.path.unlink()
    (later,) = automatic_backups(signed.lab)
    later.write_bytes(later.read_bytes()[:-300])
    refused = run("restore", earlier)
    assert (refused.status, later.name in refused.err, signed.lab.database.exists) == (2, True, False)
    outcome = run("restore", earlier, "--replace")
    assert (outcome.status, "cannot be read" in outcome.err) == (0, True)


@pytest.mark.parametrize(("stop", "is_resumed"), [("death", False), ("withdrawal", False), ("withdrawal", True)])
def test_restoring_forward_gives_back_a_stop_unless_it_has_ended_since(run, tmp_path, stop, is_resumed):
    run("backup", "--no-passphrase", "--out", before := tmp_path / "before.ovbackup")
    assert run("record", "A", stop, "--note", "Phoned").status == 0
    run("backup", "--no-passphrase", "--out", after := tmp_path / "after.ovbackup")
    run("restore", before, "--replace")
    if is_resumed:
        assert [run("record", "A", event, "--note", "Phoned").status for event in (stop, "resume")] == [0, 0]
    assert ("return to recall" in run("restore", after, "--replace").err) == is_resumed
    assert ("A restore" in (waiting := run("waiting").out), "\nA," in waiting) == (is_resumed, is_resumed)


@pytest.mark.parametrize(
    ("has_daily", "damaged", "name", "waits"),
    [
        (True, b"Eve Eden", "Eve Eden", True),
        (False, b"Eve Eden", "Eve Edeo", True),
        (True, IN_A_PDF, "Eve Eden", False),
    ],
)
def test_a_restore_trusts_a_good_backup_over_a_damaged_lab(signed, run, tmp_path, has_daily, damaged, name, waits):
    run("backup", "--no-passphrase", "--out", earlier := tmp_path / "earlier.ovbackup")
    signed.add(table(yearly("LATE", "12 13 400")))
    assert run("details", "LATE", "--name", "Eve Eden").status == 0
    if not has_daily:
        shutil.rmtree(signed.lab.folder / "backups")
    path = signed.lab.database.backend.path
    path.write_bytes(path.read_bytes().replace(damaged, flipped(damaged, damaged)))
    assert ("what is kept of LATE" in run("restore", earlier, "--replace").err) == waits
    women = signed.lab.overview().worklist
    assert (list(women.name[women.is_urgent]), "damaged lab" in run("waiting").out) == ([name], waits)


@pytest.mark.parametrize(
    ("change", "since", "waits"),
    [
        (("details", "A", "--risk-group", "BRCA1"), [], False),
        (("details", "A", "--risk-group", "BRCA1"), [("details", "A", "--risk-group", "BRCA1")], False),
        (("details", "A", "--risk-group", "BRCA1"), [("details", "A", "--risk-group", "BRCA2")], True),
        (("details", "A", "--address", "2 New Road"), [], False),
        (PAUSE, [], False),
        (PAUSE, [PAUSE, ("record", "A", "resume", "--note", "Back")], True),
    ],
)
def test_restoring_forward_leaves_nobody_waiting_for_what_the_backup_holds(run, tmp_path, change, since, waits):
    run("details", "A", "--address", "1 Old Road")
    run("backup", "--no-passphrase", "--out", before := tmp_path / "before.ovbackup")
    assert run(*change).status == 0
    run("backup", "--no-passphrase", "--out", after := tmp_path / "after.ovbackup")
    for command in (("restore", before, "--replace"), *since, ("restore", after, "--replace")):
        assert run(*command).status == 0
    assert ("A restore" in run("waiting").out) == waits


@pytest.mark.parametrize("is_lab_damaged", [False, True])
def test_check_tells_of_a_damaged_daily_backup(signed, run, tmp_path, is_lab_damaged):
    assert "daily backup" not in run("check").err
    (daily,) = automatic_backups(signed.lab)
    content = daily.read_bytes()
    daily.write_bytes(flipped(content, content[5000:5020]))
    if is_lab_damaged:
        flip_a_bit(signed.lab)
    outcome = run("check")
    assert (outcome.status, f"{daily.name}, is damaged" in outcome.err) == (2 if is_lab_damaged else 0, True)
    (latest,) = automatic_backups(signed.lab)
    assert is_lab_damaged or restored(latest, tmp_path).database.exists

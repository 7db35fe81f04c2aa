"""The lab's passphrase and recovery sheet, scheduled backups, their age, and the key for pseudonyms."""

import base64
import datetime as dt
import gzip
import hashlib
import re
import shutil
from pathlib import Path

import pypdf
import pytest
from cryptography.cobblestone import Cobblestone256Decryptor
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from support.files import CLEAN
from support.service import table, yearly

from engine.core.progress import silent
from engine.service.lab import Lab
from engine.service.upkeep.backing_up import SCHEDULED_BACKUPS_KEPT, back_up_automatically
from engine.service.upkeep.backup_series import automatic_backups
from engine.service.upkeep.backup_status import backup_status
from engine.store import audit, backup_encryption

PASSPHRASE, ANOTHER = "four plain words here", "quite another one"
RELEASED = Path(__file__).parents[1] / "upgrades" / "critical-0.1.0.ovbackup"


@pytest.fixture
def run(service, ovscreen, monkeypatch):
    """Run a command unattended, on a lab with results unless another is named."""
    monkeypatch.setattr(backup_encryption, "SCRYPT_COST", 2**10)
    service.add(CLEAN)

    def command(*arguments, passphrase="", lab=service.lab.folder):
        monkeypatch.setenv("OVSCREEN_PASSPHRASE", passphrase)
        return ovscreen(*arguments, "--lab", lab)

    return command


@pytest.fixture
def sheet(run, tmp_path):
    """Set the lab's passphrase, and give the number and the code on its recovery sheet."""

    def set_to(passphrase=PASSPHRASE, *flags):
        outcome = run("set-passphrase", "--sheet", tmp_path / "sheet.pdf", *flags, passphrase=passphrase)
        assert outcome.status == 0, outcome.err
        (page,) = pypdf.PdfReader(tmp_path / "sheet.pdf").pages
        text = page.extract_text()
        assert passphrase not in text
        return re.search(r"number\s+(\w{8})", text)[1], re.search(r"(?:[A-Z2-7]{4}\s+){13}", text)[0].strip()

    return set_to


def test_an_unattended_backup_is_refused_until_there_is_a_passphrase(service, run, sheet, tmp_path):
    path = tmp_path / "lab.ovbackup"
    refused = run("backup", "--out", path)
    assert (refused.status, "set-passphrase" in refused.err, path.exists()) == (2, True, False)
    assert "unattended backup was refused" in backup_status(service.lab).warning
    sheet()
    assert run("backup", "--out", path).status == 0
    assert (backup_status(service.lab).warning, backup_status(service.lab).age) == ("", "today")
    with pytest.raises(gzip.BadGzipFile):
        gzip.decompress(path.read_bytes())


def test_only_asking_for_it_gives_an_open_backup(run, sheet, tmp_path):
    sheet()
    path = tmp_path / "lab.ovbackup"
    assert run("backup", "--out", path, "--passphrase", "--no-passphrase").status == 2
    assert run("backup", "--out", path, "--no-passphrase", passphrase=ANOTHER).status == 0
    assert b"0004560" in gzip.decompress(path.read_bytes())
    assert run("backup", "--out", path, passphrase=ANOTHER).status == 0
    assert run("restore", path, lab=tmp_path / "copy", passphrase=ANOTHER).status == 0


def test_the_passphrase_or_the_sheet_restores_it_with_nothing_else_left(service, run, sheet, tmp_path):
    (number, code), path, expected = sheet(), tmp_path / "lab.ovbackup", service.export().out
    run("backup", "--out", path)
    private = base64.b32decode(code.replace(" ", "") + "====")
    for secret in (PASSPHRASE.encode(), code.encode(), private, private.hex().encode()):
        assert secret not in service.bytes()
    mistyped = code[:5] + ("A" if code[5] != "A" else "B") + code[6:]
    for secret in (ANOTHER, mistyped):
        refused = run("restore", path, lab=tmp_path / "copy", passphrase=secret)
        assert (refused.status, f"recovery sheet {number}" in refused.err) == (2, True)
    for secret in (PASSPHRASE, code, code.lower().replace(" ", "-").replace("o", "0")):
        shutil.rmtree(service.lab.folder)
        assert run("restore", path, passphrase=secret).status == 0
        assert service.export().out == expected


def test_the_format_is_as_the_manual_says(run, sheet, tmp_path):
    sheet()
    run("backup", "--out", path := tmp_path / "lab.ovbackup")
    content = path.read_bytes()
    header, wrapped, body = content[:44], content[44:124], content[124:]
    assert header[:28] == b"OvScreen encrypted backup 2\n"
    private = hashlib.scrypt(PASSPHRASE.encode(), salt=header[28:], n=2**10, r=8, p=1, dklen=32)
    suite = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)
    stream = Cobblestone256Decryptor(
        suite.decrypt(wrapped, X25519PrivateKey.from_private_bytes(private), header), header
    )
    assert gzip.decompress(stream.update(body) + stream.finalize()).startswith(b"SQLite format 3")


@pytest.mark.parametrize("size", [0, 1, 15, 16, 17, 183, 184, 185, 200, 201, 16_384, 40_000])
def test_any_length_comes_back_however_it_is_cut_into_chunks(size, monkeypatch):
    monkeypatch.setattr(backup_encryption, "SCRYPT_COST", 2**4)
    content = hashlib.shake_128(b"").digest(size)
    for lock in (PASSPHRASE, backup_encryption.KeyPair.of(PASSPHRASE).key):
        locked = b"".join(backup_encryption.encrypted([content], lock))
        chunks = (locked[start : start + 128] for start in range(0, len(locked), 128))
        assert b"".join(backup_encryption.decrypted(chunks, PASSPHRASE)) == content


def test_a_cut_or_changed_backup_is_refused(service, run, sheet, tmp_path):
    sheet()
    run("backup", "--out", path := tmp_path / "lab.ovbackup")
    good, before = path.read_bytes(), service.bytes()
    flipped = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in (30, 50, 100, 130, 9000, len(good) - 1)]
    for spoilt in (good[:28], good[:60], good[:124], good[:-1], good + b"\0", *flipped):
        path.write_bytes(spoilt)
        outcome = run("restore", path, "--replace", passphrase=PASSPHRASE)
        assert (outcome.status, "damaged" in outcome.err, service.bytes()) == (2, True, before)


def test_a_passphrase_is_replaced_only_on_purpose_and_a_restore_does_not_bring_it_back(run, sheet, tmp_path):
    first = sheet()
    run("backup", "--out", old := tmp_path / "old.ovbackup")
    assert sheet() == first
    for refused in (ANOTHER, "short"):
        assert run("set-passphrase", "--sheet", tmp_path / "no.pdf", passphrase=refused).status == 2
    assert sheet(ANOTHER, "--replace") != first and not (tmp_path / "no.pdf").exists()
    assert run("restore", old, "--replace", passphrase=PASSPHRASE).status == 0
    run("backup", "--out", new := tmp_path / "new.ovbackup")
    statuses = [run("restore", new, lab=tmp_path / "copy", passphrase=each).status for each in (PASSPHRASE, ANOTHER)]
    assert statuses == [2, 0]


def test_scheduled_backups_follow_the_work_and_clear_away_only_their_own(service, run, sheet, tmp_path):
    disk = tmp_path / "disk"
    assert "no passphrase yet" in run("schedule-backups", "--to", disk).err
    sheet()
    assert "own folder" in run("schedule-backups", "--to", service.lab.folder / "more").err
    assert run("schedule-backups", "--to", disk).status == 0
    (first,) = disk.iterdir()
    older = [shutil.copy(first, disk / f"2020-01-{day:02}{first.name[10:]}") for day in range(1, 20)]
    others = [shutil.copy(first, disk / name) for name in ("mine.ovbackup", "2020-01-01-0-ovscreen-0.ovbackup")]
    service.add(table(yearly("LATE", "12 13 400")))
    (latest,) = set(disk.iterdir()) - {*older, *others}
    assert set(disk.iterdir()) == {latest, *older[1 - SCHEDULED_BACKUPS_KEPT :], *others}
    assert back_up_automatically(service.lab, silent) == "" and latest.exists()
    assert run("restore", latest, lab=tmp_path / "copy").status == 2
    assert run("restore", latest, lab=tmp_path / "copy", passphrase=PASSPHRASE).status == 0
    copy = Lab(tmp_path / "copy")
    assert "LATE" in copy.overview().worklist.patient_id and backup_status(copy).folder is None


def test_a_disk_that_is_gone_is_reported_and_the_work_is_kept(service, run, sheet, tmp_path):
    sheet()
    run("schedule-backups", "--to", disk := tmp_path / "disk")
    shutil.rmtree(disk)
    outcome = service.add(table(yearly("LATE", "12 13")))
    assert (outcome.status, "scheduled backup was not made" in outcome.err, disk.exists()) == (0, True, False)
    assert run("schedule-backups", "--off").status == 0
    assert back_up_automatically(service.lab, silent) == ""


def test_a_backup_that_is_old_or_missing_is_warned_of(service, run, tmp_path, monkeypatch):
    def warning_after(days):
        with monkeypatch.context() as later:
            later.setattr(audit, "now", lambda: dt.datetime.now().astimezone() + dt.timedelta(days=days))
            return backup_status(service.lab).warning

    (tmp_path / "file").touch()
    assert run("backup", "--out", tmp_path / "file" / "failed.ovbackup", "--no-passphrase").status == 2
    assert (warning_after(7), warning_after(8)) == ("", "No backup to another disk is recorded.")
    run("backup", "--out", tmp_path / "lab.ovbackup", "--no-passphrase")
    assert (warning_after(7), warning_after(30)) == ("", "The last backup to another disk was 30 days ago.")


def codes(run, tmp_path, **lab):
    assert run("export", "--pseudonymised", "--out", tmp_path / "codes.csv", **lab).status == 0
    return (tmp_path / "codes.csv").read_text()


def test_a_backup_from_before_the_first_export_keeps_the_codes(service, run, tmp_path):
    (first_day,) = automatic_backups(service.lab)
    run("restore", first_day, lab=tmp_path / "copy")
    assert codes(run, tmp_path) == codes(run, tmp_path, lab=tmp_path / "copy")


def test_a_lab_from_before_it_had_a_key_keeps_its_codes_when_it_goes_back(run, tmp_path):
    run("restore", RELEASED, lab=(old := tmp_path / "old"))
    assert Lab(old).settings().pseudonym_key
    before = codes(run, tmp_path, lab=old)
    assert run("restore", RELEASED, "--replace", lab=old).status == 0
    assert codes(run, tmp_path, lab=old) == before

"""Moving a lab to a server, and backups that go from either kind of lab to either."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support.service import contents, day, table, yearly
from support.shared_labs import OWNER, PASSWORD

from engine.core.errors import CancelledError, LabMovedError, RefusalError
from engine.core.progress import silent
from engine.service.amendments import corrections, merging
from engine.service.lab import Lab
from engine.service.sharing.moving import share
from engine.service.upkeep.audit_trail import search_trail
from engine.service.upkeep.backing_up import back_up
from engine.service.upkeep.backup_passphrase import key_pair, set_passphrase
from engine.service.upkeep.checking import check_lab
from engine.service.upkeep.restoring import needs_passphrase, preview_restore, restore
from engine.store import backup_encryption

RELEASED = Path(__file__).parents[1] / "formats" / "1"


def work(service):
    service.paste(table(yearly("A", "12 13 620"), yearly("B", "12 13"), yearly("Ωμέγα", "12", start=2019)))
    service.paste(table("B,1955-01-01,2022-03-01,1O\n", yearly("D", "14")))
    service.sign("D", 'Čeká na 🩺 \\ "sken"\x7f')
    service.record("A", "scan-normal", "2022-03-10")
    service.amend(corrections.correct_result, "D", day("2020-03-01"), "CA125", "15")
    service.amend(merging.merge_ids, "Ωμέγα", "D")
    service.sign("A")
    return service


def records_of(lab):
    return {name: rows for name, rows in contents(lab).items() if name not in ("audit", "seals", "people")}


def trail(lab):
    return search_trail(lab)[::-1]


def test_a_moved_lab_has_the_same_rows_export_reports_and_audit_trail(service, empty_database, ovscreen, tmp_path):
    folder, url = work(service).lab.folder, empty_database.url()
    assert ovscreen("export", "--lab", folder, "--out", tmp_path / "before.csv").status == 0
    before, report = contents(service.lab), service.report("A")
    moved = ovscreen("share", url, "--lab", folder)
    assert moved.status == 0, moved.err

    shared = empty_database.service()
    after = contents(shared.lab)
    assert after["audit"][-1][2:5] == (OWNER, "", "safe keeping")
    assert after | {name: after[name][:-1] for name in ("audit", "seals")} == before
    assert shared.report("A") == report
    assert ovscreen("export", "--lab", url, "--out", tmp_path / "after.csv").status == 0
    assert (tmp_path / "after.csv").read_bytes() == (tmp_path / "before.csv").read_bytes()
    shared.sample("A", "2023-03-01", 14)
    assert ovscreen("check", "--lab", url).status == 0


def test_the_folder_is_retired_for_every_use(service, empty_database, ovscreen, tmp_path):
    folder = work(service).lab.folder
    share(Lab(folder), empty_database.lab(), silent, keeps_backups=True)
    (kept,) = folder.glob("backups/*before-sharing*")
    assert not (folder / "lab.sqlite").exists()
    for outcome in (
        service.add(table(yearly("E", "12"))),
        ovscreen("check", "--lab", folder),
        ovscreen("restore", kept, "--lab", folder, "--replace"),
        ovscreen("share", empty_database.url(), "--lab", folder),
    ):
        assert outcome.status == 2
        assert f"has moved to postgresql://127.0.0.1:{empty_database.server.port}/" in outcome.err
    with pytest.raises(LabMovedError):  # as in a window that was open all along
        service.sign("B")
    assert not (folder / "lab.sqlite").exists()
    assert not any(PASSWORD.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    restore(copy := Lab(tmp_path / "copy"), kept, "", silent)
    assert records_of(copy) == records_of(empty_database.lab())


@pytest.mark.parametrize("has_passphrase", [False, True])
def test_a_move_leaves_no_plain_copy_and_deletes_no_work_that_the_server_lacks(
    service, empty_database, ovscreen, tmp_path, monkeypatch, has_passphrase
):
    monkeypatch.setattr(backup_encryption, "SCRYPT_COST", 2**10)
    service.add(table(yearly("A", "12")))
    folder, passphrase = service.lab.folder, "four plain words here"
    replaced = restore(service.lab, next(folder.glob("backups/*daily*")), "", silent)
    if has_passphrase:
        set_passphrase(service.lab, key_pair(service.lab, passphrase))
    else:
        refused = ovscreen("share", empty_database.url(), "--lab", folder)
        assert (refused.status, replaced.name in refused.err) == (2, True)
        replaced.unlink()
    assert ovscreen("share", empty_database.url(), "--lab", folder).status == 0
    left = [path for path in folder.rglob("*") if path.is_file() and path.stat().st_size > 1000]
    assert (all(map(needs_passphrase, left)), len(left) >= 3) == (True, has_passphrase)
    if has_passphrase:
        restore(copy := Lab(tmp_path / "copy"), replaced.with_stem(f"{replaced.stem}-encrypted"), passphrase, silent)
        assert list(copy.overview().worklist.patient_id) == ["A"]
    else:
        assert left == []


@pytest.mark.parametrize("stage", ["Writing the backup", "Copying the lab to its server", "Indexing the lab"])
def test_a_move_that_is_stopped_leaves_the_folder_live_and_the_database_empty(service, empty_database, stage):
    service.sample("A", "2020-03-01", 12)

    def stop(now, done):
        if now == stage:
            raise CancelledError

    with pytest.raises(CancelledError):
        share(service.lab, empty_database.lab(), stop)
    service.sample("A", "2021-03-01", 13)
    share(service.lab, empty_database.lab(), silent)
    assert len(empty_database.service().patient("A").page.visits) == 2


@pytest.mark.parametrize("has_arrived", [False, True])
def test_a_move_that_was_killed_at_its_commit_is_finished_by_sharing_again(service, empty_database, has_arrived):
    service.sample("A", "2020-03-01", 12)
    database, shared, before = service.lab.folder / "lab.sqlite", empty_database.lab(), service.bytes()
    if has_arrived:
        share(service.lab, shared, silent)
        database.write_bytes(before)
    else:
        database.with_suffix(".moved").write_text(empty_database.url())
    with pytest.raises(LabMovedError):
        service.sample("A", "2021-03-01", 13)
    share(service.lab, shared, silent)
    assert not database.exists()
    assert [record.summary[:5] for record in trail(shared)].count("Moved") == 1


def test_a_lab_is_moved_only_into_an_empty_database_that_the_account_owns(service, team, empty_database, ovscreen):
    service.sample("A", "2020-03-01", 12)
    server, before = team.server, service.bytes()
    server.as_superuser("CREATE DATABASE latin OWNER it ENCODING 'LATIN1' TEMPLATE template0")
    refusals = [
        (team.url(), "holds a lab already"),
        (empty_database.url("manager"), "does not own the database"),
        (server.url(OWNER, "latin"), "cannot hold every name"),
        (server.url(OWNER, "absent"), "does not exist"),
        ("postgresql://it@127.0.0.1:none/lab", "not the address"),
    ]
    for url, said in refusals:
        outcome = ovscreen("share", url, "--lab", service.lab.folder)
        assert (outcome.status, said in outcome.err) == (2, True), outcome.err
    empty_database.sql(OWNER, "CREATE TABLE invoices (id int)")
    assert "another program's" in ovscreen("share", empty_database.url(), "--lab", service.lab.folder).err
    assert "no lab at" in ovscreen("share", empty_database.url(), "--lab", service.lab.folder / "typo").err
    assert service.bytes() == before


def test_a_lab_of_the_first_release_is_upgraded_and_moved(empty_database, ovscreen, tmp_path):
    folder = shutil.copytree(RELEASED / "lab", tmp_path / "old")
    assert (
        ovscreen("export", "--lab", shutil.copytree(folder, tmp_path / "twin"), "--out", tmp_path / "a.csv").status == 0
    )
    assert ovscreen("share", empty_database.url(), "--lab", folder).status == 0
    assert ovscreen("export", "--lab", empty_database.url(), "--out", tmp_path / "b.csv").status == 0
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
    assert "whole" in check_lab(empty_database.lab(), silent)


def test_a_shared_labs_backup_restores_into_a_folder_and_into_an_empty_database(team, empty_database, tmp_path):
    shared = work(team.service("scientist")).lab
    back_up(team.lab(), backup := tmp_path / "shared.ovbackup", "", silent)
    for lab in (Lab(tmp_path / "local"), empty_database.lab()):
        restore(lab, backup, "", silent)
        assert records_of(lab) == records_of(shared)
        assert trail(lab)[:-1] == trail(shared)[: len(trail(lab)) - 1]
        assert "whole" in check_lab(lab, silent)


def test_a_restore_into_a_shared_lab_leaves_its_audit_trail_exactly_as_it_was(team, tmp_path):
    service, manager = team.service("scientist"), team.lab("manager")
    service.paste(table(yearly("E", "12 13")))
    back_up(manager, backup := tmp_path / "early.ovbackup", "", silent)
    early = records_of(manager)
    work(service).record("A", "assessed", "2022-03-20")  # or the restore would keep her and her call
    late, before = records_of(manager), contents(manager)["audit"]

    kept = restore(manager, backup, "", silent)
    assert records_of(manager) == early
    assert contents(manager)["audit"][:-1] == before
    assert (trail(manager)[-1].account, trail(manager)[-1].kind) == ("manager", "restore")
    assert "whole" in check_lab(manager, silent)
    assert not any("report" in line for line in preview_restore(manager, backup, "", silent).lines)

    service.sample("E", "2022-03-01", 14)  # on connections from before the restore
    with pytest.raises(RefusalError, match="clerk lacks"):
        restore(team.lab("clerk"), kept, "", silent)
    restore(manager, kept, "", silent)
    now = records_of(manager)
    assert [row[4:6] for row in now["details"]] == [("sample_undone", "2022-03-01")]  # so her reminders wait
    assert now | {"details": []} == late
    assert "whole" in check_lab(manager, silent)


def test_a_strangers_backup_is_restored_with_both_trails_and_undone_with_neither_doubled(team, tmp_path):
    manager = team.lab("manager")
    work(team.service("scientist"))
    ours, our_records = trail(manager), records_of(manager)

    def words(records):
        return [(each.at, each.who, each.kind, each.patient_id, each.summary, each.reason) for each in records]

    kept = restore(manager, RELEASED / "lab.ovbackup", "the first released format", silent)
    joined = trail(manager)
    assert words(joined[-len(ours) - 1 : -1]) == words(ours)
    assert f"Audit records 1 to {len(joined) - len(ours) - 1} came with it" in joined[-1].summary
    assert "whole" in check_lab(manager, silent)

    restore(manager, kept, "the first released format", silent)
    assert trail(manager)[: len(ours)] == ours
    assert sorted(words(trail(manager)[:-1])) == sorted(words(joined))
    assert records_of(manager) == our_records
    assert "whole" in check_lab(manager, silent)


@pytest.mark.parametrize("flags", [[], ["--no-acl"]])
def test_the_it_departments_own_dump_brings_back_the_lab_and_check_says_how_to_mend_its_rights(
    team, empty_database, tmp_path, flags
):
    shared, dump = work(team.service("scientist")).lab, tmp_path / "lab.dump"
    programs = team.server.programs
    subprocess.run([programs / "pg_dump", "--format=custom", "--file", dump, team.url()], check=True, timeout=60)
    subprocess.run([programs / "pg_restore", *flags, "--dbname", empty_database.url(), dump], check=True, timeout=60)
    with pytest.raises(RefusalError, match=r"rights.*SELECT ovscreen.set_rights"):
        check_lab(empty_database.lab(), silent)
    empty_database.sql(OWNER, "SELECT ovscreen.set_rights()")
    assert contents(empty_database.lab("viewer")) == contents(shared)
    empty_database.service("scientist").sample("A", "2023-03-01", 14)
    assert empty_database.lab("clerk").actor.role == "clerk"
    assert "whole" in check_lab(empty_database.lab(), silent)

"""The one way to write: who may, under which clock, and what is sealed, checked and held."""

import contextlib
import datetime as dt
import random
import sqlite3
import threading

import pytest
from support.kill_runs import query
from support.service import ask, day, table, yearly

from engine.cli.labs import lab_at
from engine.core.errors import RefusalError
from engine.core.progress import silent
from engine.service.amendments import conversions, corrections, merging
from engine.service.follow_up.outcomes import record_outcome
from engine.service.imports.storing import undo_import
from engine.service.lab import Lab
from engine.service.scoring.lab_rules import save_protocol
from engine.service.upkeep.backing_up import back_up
from engine.service.upkeep.checking import check_lab
from engine.service.upkeep.restoring import preview_restore, restore, unless_changed
from engine.store import audit, schema, seals, sqlite
from engine.store.permissions import Actor, Permission
from engine.store.postgresql import server

pytestmark = pytest.mark.on_both_databases
UNSEALED = {"audit", "seals", "people", "definitions", "report_files", "worklist"}  # each has a check of its own
UNSEALED |= {"messages"}  # the link's log is no record, and is purged


@pytest.fixture
def busy(service):
    """It has a row in every table but the upgrade's."""
    service.paste(table(yearly("A", "12 13 620"), yearly("B", "12 13"), yearly("C", "12", start=2019)))
    service.paste(table("B,1955-01-01,2022-03-01,1O\n", yearly("D", "14")))
    service.sign("D")
    service.record("A", "scan-normal", "2022-03-10")
    service.amend(corrections.correct_result, "D", day("2020-03-01"), "CA125", "15")
    service.amend(merging.merge_ids, "C", "D")
    assert "whole" in check_lab(service.lab, silent)
    return service


def tamper(service, statements):
    """As another program would, which first takes the triggers off."""
    if service.lab.is_shared:
        statements = "SET session_replication_role = replica; " + statements.replace("x'00'", "'0'")
        service.team.server.as_superuser(
            "ALTER TABLE definitions DROP CONSTRAINT definitions_check", statements, database=service.team.database
        )
        return
    with contextlib.closing(sqlite3.connect(service.lab.database.backend.path)) as connection:
        triggers = connection.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
        dropped = "".join(f"DROP TRIGGER {name};" for name, _ in triggers)
        connection.executescript(f"{dropped} {statements}; {';'.join(text for _, text in triggers)}")


def test_every_table_of_records_is_sealed():
    assert set(schema.metadata.tables) - {each.table.name for each in seals.SEALED} == UNSEALED


@pytest.mark.parametrize(
    ("statements", "said"),
    [
        ("UPDATE results SET value = 12 WHERE value = 620; DELETE FROM worklist WHERE patient_id = 'A'", "altered"),
        ("UPDATE results SET value = 12 WHERE value = 620; DELETE FROM women WHERE id = 1", "missing"),
        ("DELETE FROM worklist WHERE patient_id = 'A'", "lists do not agree with the lab's records, for A"),
        ("UPDATE worklist SET need = 1 WHERE patient_id = 'A'", "lists do not agree"),
        ("UPDATE risks SET risk = risk / 2 WHERE id = 3", "altered"),
        ("UPDATE entries SET retired_by = 1 WHERE id = 3", "altered"),
        ("UPDATE results SET retired_by = NULL", "altered"),
        ("DELETE FROM call_steps; DELETE FROM calls", "altered"),
        ("UPDATE events SET kind = 'review'", "altered"),
        ("UPDATE settings SET value = '2' WHERE key = 'model'", "altered"),
        ("DELETE FROM seals WHERE id = 1", "altered"),
        ("UPDATE audit SET permission = 'export' WHERE id = 1", "audit trail has been altered"),
        ("UPDATE definitions SET content = x'00' WHERE kind = 'rules'", "protocol"),
    ],
)
def test_check_finds_an_edit_made_with_another_program(busy, ovscreen, statements, said):
    tamper(busy, statements)
    outcome = ovscreen("check", "--lab", busy.lab.place)
    assert (outcome.status, said in outcome.err) == (2, True)


@pytest.mark.in_a_folder_only
def test_check_finds_a_truth_value_that_damage_has_made_something_else(service):
    service.paste(table(yearly("A", "12")))
    tamper(service, "UPDATE risks SET tells_of_held_row = x''")
    with pytest.raises(RefusalError, match="altered outside"):
        check_lab(service.lab, silent)


def test_a_later_change_does_not_hide_an_edit(busy):
    tamper(busy, "UPDATE results SET value = 12 WHERE value = 620")
    busy.sample("A", "2023-03-01", 12)
    with pytest.raises(RefusalError, match="altered outside"):
        check_lab(busy.lab, silent)


@pytest.mark.in_a_folder_only
def test_no_flipped_bit_passes_check_and_changes_a_record(busy):
    path, good = busy.lab.database.backend.path, busy.bytes()
    columns = {name: "*" for name in schema.metadata.tables if name != "people"} | {"definitions": "id, content"}

    def contents():
        return [query(path, f"SELECT {listed} FROM {name}") for name, listed in columns.items()]

    # Most of the file is models and empty space, so the flips are aimed at the pages that hold rows.
    expected, size = contents(), query(path, "PRAGMA page_size")[0][0]
    roots = query(path, "SELECT rootpage FROM sqlite_master WHERE type = 'table'")
    used = [at for (page,) in roots for at in range((page - 1) * size, page * size) if good[at]]
    draw, found = random.Random(1), 0
    for at in draw.sample(used, 150) + draw.sample(range(len(good)), 30):
        path.write_bytes(good[:at] + bytes([good[at] ^ 1 << draw.randrange(8)]) + good[at + 1 :])
        try:
            check_lab(busy.lab, silent)
        except RefusalError:
            found += 1
        else:
            assert contents() == expected, at
    assert found > 100


def test_a_new_protocol_or_a_held_row_makes_no_risk_stale_and_a_conversion_makes_only_its_own(service):
    service.paste(table(yearly("A", "12 13", tail=",Old"), yearly("A", "30", 2022, ",New"), more=",platform"))
    service.paste(table(",1955-01-01,2022-03-01,14,New\n", "B,1955-01-01,2022-03-01,14,Old\n", more=",platform"))
    save_protocol(service.lab, service.lab.overview().protocols["ukctocs"].model_dump() | {"critical": {"ca125": 20}})
    service.paste(table("A,1955-01-01,2020-06-01,1O\n", yearly("C", "12")))
    retired = (
        "SELECT filed_under, day FROM risks JOIN entries ON entry_id = entries.id WHERE risks.retired_by + woman_id > 0"
    )
    service.record("A", "scan-normal", "2021-01-01")
    assert ask(service.lab, retired) == []
    service.amend(conversions.set_conversion, conversions.entered("CA125", "New", "Old", 0.5, 0))
    assert ask(service.lab, retired) == [("A", day("2022-03-01"))]
    assert "whole" in check_lab(service.lab, silent)


@pytest.mark.in_a_folder_only
def test_each_change_is_recorded_with_its_permission_and_women(busy):
    linked = (
        "SELECT audit.kind, permission, group_concat(value, '') FROM audit JOIN audit_women ON audit_women.added_by = "
        "audit.id JOIN identifiers USING (woman_id) GROUP BY audit.id"
    )
    assert [(kind, needed, "".join(sorted(who))) for kind, needed, who in ask(busy.lab, linked)] == [
        ("import", "import", "ABC"),
        ("import", "import", "BD"),
        ("report", "authorise", "D"),
        ("pathway", "answer-calls", "A"),
        ("amendment", "amend", "D"),
        ("amendment", "amend", "CD"),
    ]


@pytest.mark.in_a_folder_only
def test_an_actor_can_do_only_what_she_is_permitted(busy, tmp_path):
    back_up(busy.lab, backup := tmp_path / "lab.ovbackup", "", silent)
    busy.lab, before = Lab(busy.lab.folder, Actor("clerk", frozenset({Permission.RECALL}))), busy.bytes()
    for forbidden in (
        lambda: busy.sample("A", "2023-03-01", 12),
        lambda: undo_import(busy.lab),
        lambda: busy.sign("A"),
        lambda: busy.record("A", "review", "2022-04-01"),
        lambda: record_outcome(busy.lab, "A", None),
        lambda: busy.amend(corrections.void_results, "A", day("2022-03-01"), []),
        lambda: busy.lab.change(name="Mine"),
        lambda: back_up(busy.lab, backup, "", silent),
        lambda: restore(busy.lab, backup, "", silent),
    ):
        with pytest.raises(RefusalError, match="clerk lacks the permission"):
            forbidden()
    assert busy.bytes() == before
    busy.record("D", "pause", "2022-04-01", until="2022-10-01")
    assert ask(busy.lab, "SELECT account FROM audit ORDER BY id DESC")[0] == ("clerk",)


def set_clock(monkeypatch, **fields):
    moment = dt.datetime.now().astimezone().replace(day=1, **fields)
    monkeypatch.setattr(audit, "now", lambda: moment)


def test_a_clock_behind_the_audit_trail_stops_changes_and_lists(busy, ovscreen, monkeypatch, tmp_path):
    before, folder = busy.bytes(), busy.lab.place
    set_clock(monkeypatch, year=2001)
    for outcome in (
        ovscreen("authorise", "--patient", "A", "--lab", folder),
        ovscreen("recall", "overdue", "--out", tmp_path / "list.csv", "--lab", folder),
        ovscreen("accept-clock", "--reason", "It looks right", "--lab", folder),
        busy.add(table(yearly("E", "12"))),
    ):
        assert (outcome.status, "This computer's clock says" in outcome.err) == (2, True)
    assert (busy.bytes(), (tmp_path / "list.csv").exists()) == (before, False)
    assert "2001" in busy.lab.overview().clock_warning


@pytest.mark.in_a_folder_only
def test_a_lab_recovers_from_a_clock_that_was_once_ahead(busy, ovscreen):
    with pytest.MonkeyPatch.context() as wrong:
        set_clock(wrong, year=2099)
        busy.sign("A")
    assert "accept-clock" in busy.add(table(yearly("E", "12"))).err
    assert ovscreen("accept-clock", "--reason", "The ward's PC", "--lab", busy.lab.place).status == 0
    assert busy.add(table(yearly("E", "12"))).status == 0
    assert "whole" in check_lab(busy.lab, silent)


@pytest.mark.in_a_folder_only
def test_no_report_is_dated_before_its_sample_even_if_the_clock_was_always_wrong(service, monkeypatch):
    set_clock(monkeypatch, year=2001)
    service.paste(table(yearly("A", "12")))
    with pytest.raises(RefusalError, match="is in the future"):
        service.sign("A")


@pytest.mark.parametrize("stage", ["Reading the backup", "Writing the backup"])
@pytest.mark.parametrize("waits", [False, True])
def test_a_scan_recorded_during_a_restore_is_refused_or_kept(busy, tmp_path, monkeypatch, stage, waits):
    back_up(busy.lab, backup := tmp_path / "lab.ovbackup", "", silent)
    for backend in (sqlite, server):
        monkeypatch.setattr(backend, "WAIT_SECONDS", 30 if waits else 0.01)
    busy.lab = lab_at(busy.lab.place)
    confirmed = []

    def record():
        with contextlib.suppress(RefusalError):
            busy.record("B", "scan-abnormal", "2022-04-01")
            confirmed.append(True)

    colleague = threading.Thread(target=record)

    def meanwhile(now, done):
        if now == stage and colleague.ident is None:
            colleague.start()
            colleague.join(0.5)

    restore(busy.lab, backup, "", meanwhile)
    colleague.join()
    assert len(busy.patient("B").events) == len(confirmed) == waits


def test_a_restore_first_says_what_it_takes_away(busy, ovscreen, tmp_path):
    back_up(busy.lab, backup := tmp_path / "lab.ovbackup", "", silent)
    seen = preview_restore(busy.lab, backup, "", silent)
    assert seen.lines == ["The lab holds nothing that is not in the backup."]
    busy.record("B", "scan-abnormal", "2022-04-01")
    busy.sign("A")
    before = busy.bytes()
    with pytest.raises(RefusalError, match="has changed since"):
        restore(busy.lab, backup, "", silent, unless_changed(seen))
    refused = ovscreen("restore", backup, "--lab", busy.lab.place)
    assert (refused.status, busy.bytes()) == (2, before)
    for outcome in (refused, ovscreen("restore", backup, "--replace", "--lab", busy.lab.place)):
        for line in (
            "1 request for a scan or an assessment: B.",
            "1 issued report: A.",
            "1 record of her follow-up: B.",
        ):
            assert line in outcome.err
    assert busy.patient("B").events == ()

"""Check that a lab is as OvScreen left it: its database, its seals, its reports, its risks and its lists."""

from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from engine.core.columns import Array, is_among
from engine.core.errors import CancelledError
from engine.core.formatting import counted, listed
from engine.core.processes import Workers
from engine.core.progress import Progress, silent
from engine.pathway.journey import journeys
from engine.pathway.worklist import Worklist
from engine.service.lab import Lab
from engine.service.scoring.rescoring import fresh_risks
from engine.service.upkeep.backup_trouble import DAMAGED, note_no_damage, note_trouble
from engine.service.worklist_rows import worklist_rows
from engine.store import audit, entries_and_results, register, reports, seals
from engine.store.backend import backend_of
from engine.store.backups import SNAPSHOT_ERROR
from engine.store.calls import read_calls
from engine.store.damage import DamageError, damaged
from engine.store.risks import read_risks, with_regrades
from engine.store.settings import has_damaged_definition, read_rules
from engine.store.worklist import read_worklist

_SPARE_CORE = Workers(__name__, most=1)


def _check_stored_rows(lab: Lab, connection: sa.Connection, progress: Progress, with_seals: bool = True) -> None:
    backend = backend_of(connection)
    progress("Checking the database", 0.0)
    if not backend.is_sound(connection):
        raise damaged(f"The lab at {lab.place} has a damaged database.")
    progress("Checking the audit trail", 0.0)
    if broken := audit.first_broken_seal(connection):
        raise damaged(f"The audit trail has been altered outside OvScreen, at record {broken:,}.")
    if backend.has_missing_rows(connection):
        raise damaged("A record in the lab names another that is missing.")
    if with_seals and (broken := next(seals.broken_seals(connection, progress), None)):
        raise damaged(f"What the lab stored with audit record {broken:,} has been altered outside OvScreen.")
    if has_damaged_definition(connection):
        raise damaged("The lab's copy of a model, a protocol or its logo is damaged.")
    progress("Checking the issued reports", 0.0)
    if numbers := list(reports.damaged_reports(connection)):
        raise damaged(f"The lab's copy of report {listed(numbers)} is damaged.")


def _as_tuples(rows: Worklist) -> set[tuple[object, ...]]:
    def comparable(column: Array) -> list[object]:
        return list((np.nan_to_num(column, nan=np.inf) if column.dtype == float else column).tolist())

    return set(zip(*map(comparable, rows.arrays().values()), strict=True))


def _check_risks_and_lists(lab: Lab, connection: sa.Connection, progress: Progress) -> None:
    women = register.everyone(connection)
    visits = lab.scorer(connection).visits(entries_and_results.read_records(connection, women, progress))
    stored = read_risks(connection, women, progress)
    fresh = fresh_risks(connection, visits, stored)
    if stale := sorted(set(visits.rows.patient_id[fresh < 0])):
        raise damaged(f"A stored risk does not rest on the results that the lab holds, for {listed(stale)}.")

    progress("Rebuilding the lists", 0.0)
    risks, calls = with_regrades(connection, women, stored.take(fresh)), read_calls(connection, women)
    shown, expected = read_worklist(connection), set[tuple[object, ...]]()
    # Each row is rebuilt under the protocols that it was made under.
    for key in set(shown.rules_id.tolist()):
        rules = read_rules(connection, key)
        theirs = journeys(visits, risks, risks.raised_by, rules, calls, women.merged_by)
        rows = worklist_rows(connection, women, visits, risks, theirs, calls, (key, rules))
        expected |= _as_tuples(rows.take(is_among(rows.patient_id, shown.patient_id[shown.rules_id == key])))
    wrong = {str(row[0]) for row in expected ^ _as_tuples(shown)}
    called = {her for her, hers in calls.items() if any(call.is_open for call in hers)}
    wrong |= {*visits.records.entries.patient_id, *called} - {*shown.patient_id, ""}
    if wrong:
        raise damaged(f"The lists do not agree with the lab's records, for {listed(sorted(wrong))}.")


def _check(lab: Lab, reading: AbstractContextManager[sa.Connection], progress: Progress) -> int:
    """Returns the number of issued reports."""
    try:
        with reading as connection:
            _check_stored_rows(lab, connection, progress)
            _check_risks_and_lists(lab, connection, progress)
            return reports.count(connection)
    except (sa.exc.SQLAlchemyError, lab.database.backend.error, SNAPSHOT_ERROR, ValueError, TypeError):
        # Damage can give a column any name, and a value any form.
        raise damaged(f"The lab at {lab.place} has a damaged database.") from None


def check_snapshot(lab: Lab, snapshot: Path, progress: Progress) -> None:
    """Refuse the database in a backup, of any format, if a lab that held it would fail its check."""
    _check(lab, lab.database.reading_snapshot(snapshot), progress)


def _has_whole_seals(folder: Path) -> bool:
    with Lab(folder).database.reading() as connection:
        return next(seals.broken_seals(connection, silent), None) is None


def _passes_on_two_cores(lab: Lab, progress: Progress) -> int | None:
    """Have another process check a large lab's seals, which are half of the work. Returns the number of reports.

    Returns None at any trouble, which the check in its usual order then names.
    """
    if lab.is_shared:  # the other process could not sign in
        return None
    try:
        with lab.database.reading() as connection:
            if not seals.are_slow_to_check(connection):
                return None
        with _SPARE_CORE.running() as spare_core:
            has_whole_seals = spare_core.submit(_has_whole_seals, lab.folder)
            with lab.database.reading() as connection:
                _check_stored_rows(lab, connection, progress, with_seals=False)
                _check_risks_and_lists(lab, connection, progress)
                issued = reports.count(connection)
            # Only now: that process may be waiting for a writer, who was waiting for this reading to end.
            return issued if has_whole_seals.result() else None
    except CancelledError:
        raise
    except Exception:
        return None


def check_lab(lab: Lab, progress: Progress) -> str:
    """Say that the lab is whole, or refuse it with what is wrong."""
    try:
        if (count := _passes_on_two_cores(lab, progress)) is None:
            count = _check(lab, lab.database.reading(), progress)
    except DamageError:
        note_trouble(lab, DAMAGED)
        raise
    note_no_damage(lab)
    lab.database.backend.check_rights()
    issued = counted(count, "issued report")
    return f"The database, the audit trail, the records, the risks, the lists and {issued} are whole."

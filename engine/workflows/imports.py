"""Add a file to a lab, take the last one out again, and return to rows that were held back."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from engine import __version__
from engine.columns import Mask, group_minimum, is_among, known, map_distinct, objects
from engine.errors import RefusalError
from engine.importing.account import Account
from engine.importing.cells import cell_text
from engine.importing.options import ImportOptions
from engine.importing.reconcile import Plan
from engine.importing.saved_rows import SavedRow, reopen
from engine.outputs import Column, write_table
from engine.progress import Progress
from engine.records import Records
from engine.store import ledger, schema
from engine.store.ledger import ImportRecord
from engine.store.risks import add_risks, read_risks
from engine.store.settings import change_settings, keep_definition, read_settings
from engine.store.worklist import write_standings
from engine.visits import Visits
from engine.workflows.lab import Lab, stored_for
from engine.workflows.reading import Preview, Upload, headers_key, preview
from engine.workflows.scorer import Scorer


def preview_import(lab: Lab, upload: Upload, options: ImportOptions, progress: Progress) -> Preview:
    with lab.database.reading() as connection:
        holdings = partial(ledger.read_holdings, connection)
        seen = preview(upload, options, lab.scorer(connection), progress, holdings, read_settings(connection).mappings)
        return replace(seen, revision=ledger.revision(connection))


def commit_import(lab: Lab, seen: Preview, progress: Progress) -> None:
    """Store what the preview showed, with its risks, in one transaction."""
    plan = seen.ready()
    if plan.changes_nothing:
        return
    with lab.database.writing() as connection:
        if ledger.revision(connection) != seen.revision:
            raise RefusalError(
                "The lab has changed since this file was checked.", "Nothing was stored. Import it again."
            )
        scorer, second = lab.scorer(connection), lab.second_scorer(connection)
        import_key = ledger.write_plan(connection, plan, progress)
        mappings = read_settings(connection).mappings
        if seen.options.roles:
            mappings |= {headers_key(plan.account.table): dict(seen.options.roles)}
        change_settings(
            connection, model=_kept(connection, scorer), second_model=_kept(connection, second), mappings=mappings
        )
        _rescore(connection, plan, scorer, second, import_key, progress)
        progress("Storing", 1.0)  # the last moment at which it can be cancelled


def _kept(connection: sa.Connection, scorer: Scorer) -> int:
    return keep_definition(connection, "model", scorer.model.card.name, scorer.content)


def _rescore(
    connection: sa.Connection, plan: Plan, scorer: Scorer, second: Scorer, import_key: int, progress: Progress
) -> None:
    touched = {*plan.added.entries.patient_id, *plan.before.entries.patient_id[plan.settled]}
    before, after = (_of(records, touched) for records in (plan.before, plan.after()))
    visits = scorer.visits(after)
    stored = read_risks(connection, sorted(set(before.entries.patient_id)))
    stored = stored.take(np.isin(stored.entry_id, before.entries.key))
    keys = after.entries.key[visits.rows.entry]
    positions = stored.positions(keys)
    kept = np.append(stored.score, np.nan)[positions]
    stale = (positions < 0) | _rests_on_a_change(visits, scorer.visits(before), ~known(kept))

    scores = scorer.scores(visits, stale, progress)
    log_factors = np.where(stale, scorer.model.log_factor(scores), np.append(stored.log_factor, np.nan)[positions])
    assessed = scorer.assess(visits, np.where(stale, scores, kept), log_factors)
    for name, column in assessed.arrays().items():
        column[~stale] = getattr(stored, name)[positions[~stale]]

    second_risk, second_category = np.full(len(visits), np.nan), np.zeros(len(visits), dtype=np.int64)
    if second.content != scorer.content:
        opinion = second.judge(second.visits(after), progress)
        second_risk, second_category = np.where(opinion.complete, opinion.risk, np.nan), opinion.category

    rules = scorer.rules
    ledger.retire(connection, schema.risks, np.setdiff1d(stored.id, stored.id[positions[~stale]]), import_key)
    add_risks(
        connection,
        assessed.take(stale),
        progress,
        entry_id=keys[stale],
        added_by=import_key,
        model_id=_kept(connection, scorer),
        second_model_id=_kept(connection, second),
        second_risk=second_risk[stale],
        second_category=second_category[stale],
        rules_id=keep_definition(connection, "rules", rules.population.name, rules.model_dump_json().encode()),
        protocol=map_distinct(visits.rows.risk_group[stale], lambda group: rules.protocol_for(group).name),
        software=__version__,
    )
    write_standings(connection, sorted(touched), visits, assessed)


def _of(records: Records, patient_ids: set[str]) -> Records:
    return records.keep(is_among(records.entries.patient_id, patient_ids))


def _rests_on_a_change(visits: Visits, earlier: Visits, unscored: Mask) -> Mask:
    """Visits at or after one whose results, age or details have changed. The risks before it stay as they were.

    A row that is newly held back changes nothing: it must not take away a risk that has been reported.
    """
    if not len(earlier):
        return np.ones(len(visits), dtype=bool)
    rows, old = visits.rows, earlier.rows
    keys, old_keys = (each.records.entries.key[each.rows.entry] for each in (visits, earlier))
    order = np.argsort(old_keys)
    match = order[np.minimum(np.searchsorted(old_keys, keys, sorter=order), len(order) - 1)]
    differs = old_keys[match] != keys
    differs |= (rows.age != old.age[match]) | (rows.risk_group != old.risk_group[match])
    differs |= rows.premenopausal != old.premenopausal[match]
    for marker, results in visits.results.items():
        was = earlier.results[marker].key[match] if marker in earlier.results else -1
        differs |= (results.key != was) & ~visits.records.entries.held[results.entry] & (results.key >= 0)
    differs &= rows.accepted
    differs |= unscored & old.blocked[match] & ~rows.blocked
    return np.asarray(
        np.arange(len(rows)) >= group_minimum(rows.woman, np.where(differs, np.arange(len(rows)), np.nan))
    )


def undo_last_import(lab: Lab, expected: int | None = None) -> ImportRecord:
    """Only the latest can go, because later imports skip the rows that earlier ones hold."""
    with lab.database.writing() as connection:
        latest = next((record for record in ledger.history(connection) if not record.undone), None)
        if latest is None:
            raise RefusalError("There is no import to undo.")
        if expected not in (None, latest.key):
            raise RefusalError("The lab has changed since this page was shown.", "Nothing was undone. Refresh it.")
        patient_ids = ledger.undo(connection, latest.key)
        visits = lab.scorer(connection).visits(ledger.read_records(connection, patient_ids))
        write_standings(connection, patient_ids, visits, stored_for(visits, read_risks(connection, patient_ids)))
    return latest


def reopen_held_rows(rows: Sequence[SavedRow]) -> Upload:
    """One file's held rows, ready to be corrected or dismissed like those of a new file."""
    table, options = reopen(rows)
    return Upload(table, options=options)


def export_held_rows(account: Account, path: Path, progress: Progress) -> None:
    """In the file's own columns, so that they can be corrected elsewhere and imported."""
    rows = account.held_back
    columns: dict[str, Column] = {
        label: map_distinct(account.cells[rows, index], cell_text) for index, label in enumerate(account.table.labels)
    }
    columns["Held at"] = objects(account.cell(row) for row in rows)
    columns["Held because"] = account.causes[rows]
    write_table(path, columns, progress)


def save_template(path: Path, progress: Progress) -> None:
    headers = (
        "patient_id",
        "name",
        "date_of_birth",
        "sample_date",
        "CA125 (U/mL)",
        "HE4 (pmol/L)",
        "menopause",
        "risk_group",
    )
    about = (
        "Enter one row for each visit on the Results sheet.",
        "patient_id, date_of_birth, sample_date and CA125 are needed. A column named age can replace the two dates.",
        "Write a result beyond the measuring range as <2 or >5000. Leave a missing result empty.",
        "menopause is pre or post. risk_group is population, BRCA1 or BRCA2. Both may be left empty.",
    )
    write_table(path, dict.fromkeys(headers, objects([])), progress, about)

"""Add a file to a lab, take the last one out again, and return to rows that were held back."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from engine.columns import map_distinct, objects
from engine.errors import RefusalError
from engine.formatting import counted, listed
from engine.importing.account import Account
from engine.importing.cells import cell_text
from engine.importing.options import ImportOptions
from engine.importing.saved_rows import SavedRow, reopen
from engine.outputs import Column, write_table
from engine.progress import Progress, silent
from engine.store import audit, ledger
from engine.store.ledger import ImportRecord
from engine.store.settings import change_settings, read_settings
from engine.store.worklist import read_worklist
from engine.triage.pathway import Need
from engine.workflows.lab import Lab
from engine.workflows.reading import Preview, Upload, headers_key, preview
from engine.workflows.rescoring import kept_model, rescore


def preview_import(lab: Lab, upload: Upload, options: ImportOptions, progress: Progress) -> Preview:
    with lab.database.reading() as connection:
        holdings = partial(ledger.read_holdings, connection)
        seen = preview(upload, options, lab.scorer(connection), progress, holdings, read_settings(connection).mappings)
        return replace(seen, revision=audit.revision(connection))


def commit_import(lab: Lab, seen: Preview, progress: Progress) -> None:
    """Store what the preview showed, with its risks, in one transaction."""
    plan = seen.ready()
    if plan.changes_nothing:
        return
    with lab.database.writing() as connection:
        if audit.revision(connection) != seen.revision:
            raise RefusalError(
                "The lab has changed since this file was checked.", "Nothing was stored. Import it again."
            )
        scorer, second = lab.scorer(connection), lab.second_scorer(connection)
        import_key = ledger.write_plan(connection, plan, progress)
        mappings = read_settings(connection).mappings
        if seen.options.roles:
            mappings |= {headers_key(plan.account.table): dict(seen.options.roles)}
        change_settings(
            connection,
            model=kept_model(connection, scorer),
            second_model=kept_model(connection, second),
            mappings=mappings,
        )
        touched = {*plan.added.entries.patient_id, *plan.before.entries.patient_id[plan.settled]}
        rescore(connection, lab, import_key, plan.before, plan.after(), touched, progress)
        progress("Storing", 1.0)  # the last moment at which it can be cancelled


def _flagged(connection: sa.Connection, patient_ids: Sequence[str]) -> set[str]:
    women = read_worklist(connection, patient_ids)
    return set(women.patient_id[women.need > Need.ROUTINE])


def undo_last_import(lab: Lab, expected: int | None = None, progress: Progress = silent) -> ImportRecord:
    """Only the latest can go, because later imports skip the rows that earlier ones hold."""
    with lab.database.writing() as connection:
        latest = next((record for record in ledger.history(connection) if not record.undone), None)
        if latest is None:
            raise RefusalError("There is no import to undo.")
        if expected not in (None, latest.key):
            raise RefusalError("The lab has changed since this page was shown.", "Nothing was undone. Refresh it.")
        patient_ids = ledger.women_of_import(connection, latest.key)
        if built_on := sorted(ledger.women_entered_since(connection, latest.key).intersection(patient_ids)):
            raise RefusalError(
                f"The import of {latest.file_name} cannot be undone: since then, a report has been issued or "
                f"something has been recorded for {listed(built_on, 5)}.",
                "Amend the results that are wrong, on each woman's page.",
            )
        change = audit.record(connection, audit.Kind.UNDO, f"Undid the import of {latest.file_name}: {latest.summary}")
        # The risks from before it can simply come back, unless others have since been made from them.
        restores_risks = not ledger.has_rescored_since(connection, latest.key)
        before = None if restores_risks else ledger.read_records(connection, patient_ids)
        ledger.undo(connection, latest.key, change, restores_risks)
        after = ledger.read_records(connection, patient_ids)
        flagged = _flagged(connection, patient_ids)
        rescore(connection, lab, change, before or after, after, patient_ids, progress)
        if cleared := sorted(flagged - _flagged(connection, patient_ids)):
            told = f"the undoing took {counted(len(cleared), 'flagged woman', 'flagged women')} off the lists"
            audit.record(connection, audit.Kind.UNDO, f"{told.capitalize()}: {', '.join(cleared)}")
            return replace(latest, summary=f"{latest.summary}; {told}: {listed(cleared, 5)}")
    return latest


def reopen_held_rows(rows: Sequence[SavedRow]) -> Upload:
    """One file's held rows, ready to be corrected or dismissed like those of a new file."""
    table, options = reopen(rows)
    return Upload(table, options=options)


def export_held_rows(lab: Lab, account: Account, path: Path, progress: Progress) -> None:
    """In the file's own columns, so that they can be corrected elsewhere and imported."""
    rows = account.held_back
    columns: dict[str, Column] = {
        label: map_distinct(account.cells[rows, index], cell_text) for index, label in enumerate(account.table.labels)
    }
    columns["Held at"] = objects(account.cell(row) for row in rows)
    columns["Held because"] = account.causes[rows]
    with lab.exporting(f"{counted(len(rows), 'held row')} of {account.table.name} to {path}"):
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

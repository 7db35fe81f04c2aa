"""Add a file to a lab, take one out again, and return to rows that were held back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from engine.core.columns import is_among, objects
from engine.core.errors import RefusalError
from engine.core.formatting import counted, listed, quoted
from engine.core.outputs import Column, write_table
from engine.core.progress import Progress, silent
from engine.domain.audit_records import ImportRecord
from engine.domain.catalogue import Catalogue
from engine.domain.details import BEAR_ON_HER_NEEDS
from engine.domain.records import Records
from engine.domain.unsampled import facts_by_woman
from engine.importing.advice import map_option
from engine.importing.cell_parsers.dates import ORDERS
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.checks.matching import NO_ID
from engine.importing.incoming import Incoming
from engine.importing.layout.message_rows import COLUMNS
from engine.importing.layout.message_tests import Tests
from engine.importing.layout.saved_cells import reopen
from engine.importing.options import (
    COLUMN_ANSWER,
    DATE_ORDER,
    SET_ASIDE,
    UNSETTLED,
    Customs,
    ImportOptions,
    column_answer,
    headers_key,
)
from engine.importing.plan import Holdings, Plan
from engine.importing.readers.messages import Messages
from engine.importing.readers.text_files import CODE_PAGES
from engine.importing.saved_rows import SavedRow
from engine.importing.tally import RowTally
from engine.pathway.calls import Need
from engine.pathway.journey import is_diagnosed
from engine.pathway.worklist import Worklist
from engine.service.after_a_change import follow_through
from engine.service.amendments.corrections import correct_sample_date, void_results
from engine.service.amendments.editor import Editor
from engine.service.imports.reading import Preview, Upload, open_upload, plan_for, preview
from engine.service.imports.remembered_answers import ENCODING, about_rows, customs_of, read_customs
from engine.service.imports.staleness import refuse_if_stale
from engine.service.imports.stored_cells import FRAMING_FIELDS, StoredCells
from engine.service.lab import Lab
from engine.service.link.news_in_files import find_news, log_news, with_what_the_link_has_read
from engine.service.scoring.rescoring import kept_model
from engine.store import amendments, audit, entries_and_results, import_answers, other_cells, register, undoing
from engine.store.calls import read_calls, withdraw_import
from engine.store.changes import Change
from engine.store.permissions import Permission
from engine.store.positions import latest_position
from engine.store.register import Women
from engine.store.settings import change_settings, read_settings
from engine.store.worklist import read_worklist
from engine.triage.standing import Standing

MOST_WOMEN_NAMED = 50


def open_for_lab(lab: Lab, path: Path, progress: Progress, details: Sequence[Path] = (), encoding: str = "") -> Upload:
    """Read a file's cells, with the code page that the lab remembers."""
    return open_upload(path, progress, details, encoding, customs_of(lab).answers.get(ENCODING, ""))


def _diagnoses(connection: sa.Connection, records: Records) -> dict[str, float]:
    """Give the day of each confirmed diagnosis, unless her recall has been resumed."""
    ids, facts = facts_by_woman(records.entries)
    days = zip(ids, facts.diagnosis_day.tolist(), is_diagnosed(facts), strict=True)
    cases = {her: day for her, day, is_case in days if is_case}
    listed_now = other_cells.women_like(connection, cases, (), ())
    return {her.patient_id: cases[her.patient_id] for her in listed_now if her.is_stopped}


def _holdings(connection: sa.Connection, customs: Customs, incoming: Incoming) -> Holdings:
    """Read what the lab has on every woman whom the file's rows could be of."""
    rows = incoming.entries
    others = other_cells.possible_matches(connection, rows, incoming.particulars.national_id)
    found = entries_and_results.read_holdings(connection, [*{*rows.patient_id, *others}], incoming.stated)
    return replace(
        found,
        particulars=other_cells.read_particulars(connection, found.records.entries.origin),
        risk_groups=lambda: customs.risk_groups if other_cells.has_carriers(connection) else (),
        kept_texts=partial(other_cells.read_kept_cells, connection, found.records.entries.origin),
        screening=customs.link.screening,
        diagnoses=partial(_diagnoses, connection, found.records),
        enrols=True,
    )


def _newly_said(upload: Upload, seen: Preview, customs: Customs) -> dict[str, str]:
    """Give what the user has said of this file's code page, dates and columns, as answers for the lab to remember."""
    labels = seen.table.labels if seen.table else []
    said = {column_answer(name, labels): role or SET_ASIDE for name, role in seen.given.items() if name in seen.names}
    if seen.options.date_order in ORDERS and not (customs.date_order or upload.options.date_order):
        said[DATE_ORDER] = seen.options.date_order
    if upload.named_encoding and upload.encoding in CODE_PAGES:
        said[ENCODING] = upload.encoding
    return {key: choice for key, choice in said.items() if customs.answers.get(key) != choice}


def _preview(
    connection: sa.Connection, lab: Lab, upload: Upload, options: ImportOptions, progress: Progress
) -> Preview:
    women, held = partial(other_cells.names_by_id, connection), partial(entries_and_results.held_rows, connection)
    customs = replace(read_customs(connection), women=women, held_rows=held)
    holdings = partial(_holdings, connection, customs)
    seen = preview(upload, options, lab.scorer(connection), progress, holdings, customs)
    if seen.plan:
        seen = replace(seen, plan=replace(seen.plan, learnt={**seen.plan.learnt, **_newly_said(upload, seen, customs)}))
    return replace(seen, position=latest_position(connection))


def _with_news(connection: sa.Connection, seen: Preview, source: Messages) -> Preview:
    plan, customs, options = seen.ready(), read_customs(connection), seen.options
    mapped = {name: role for name, role in options.roles.items() if name not in COLUMNS}
    tests = Tests(Vocabulary(seen.catalogue, mapped), {**customs.answers, **options.answers})
    authority = options.id_authority or customs.link.id_authority
    news = find_news(connection, source, authority, customs.link.takes_tests, tests)
    tally = replace(plan.tally, notices=[*news.notices, *plan.tally.notices])
    return replace(seen, plan=replace(plan, tally=tally), news=news)


def preview_import(lab: Lab, upload: Upload, options: ImportOptions, progress: Progress) -> Preview:
    """Preview a file against what the lab holds."""
    with lab.database.reading() as connection:
        audit.refuse_if_clock_is_wrong(connection)  # or every new sample would be held back as in the future
        if isinstance(upload.content, Messages):
            authority = options.id_authority or read_customs(connection).link.id_authority
            upload = replace(upload, content=with_what_the_link_has_read(connection, upload.content, authority))
        seen = _preview(connection, lab, upload, options, progress)
        is_current = seen.plan and not options.is_history
        source = upload.content
        return _with_news(connection, seen, source) if is_current and isinstance(source, Messages) else seen


def preview_incoming(lab: Lab, read: Callable[[Catalogue, Customs], Incoming]) -> Preview:
    """Preview results that came by any way but a table. `read` types them, given the lab's markers and customs."""
    with lab.database.reading() as connection:
        audit.refuse_if_clock_is_wrong(connection)
        customs, scorer = read_customs(connection), lab.scorer(connection)
        incoming = read(scorer.catalogue, customs)
        plan = plan_for(incoming, scorer, customs, partial(_holdings, connection, customs))
        return Preview(incoming.options, scorer.catalogue, plan=plan, position=latest_position(connection))


def _merge_new_ids(change: Change, plan: Plan) -> None:
    """Each has an audit record of its own, so that it can be undone like any merge."""
    for new_id, kept_id in plan.joined.items():
        change.actor.require(Permission.AMEND)
        told = f"The ID {new_id} was merged into {kept_id}, as they are one woman"
        key = change.record(audit.Kind.AMENDMENT, told, patient_id=f"{new_id}, {kept_id}")
        women = register.enrol(change, [new_id, kept_id])
        change.link(key, women.keys)
        register.merge(change, women.key_of[new_id], women.key_of[kept_id])


def _void_withdrawn_results(change: Change, lab: Lab, plan: Plan, progress: Progress) -> None:
    for voiding in plan.voidings:
        change.actor.require(Permission.AMEND)
        change.reason = f"Withdrawn in {plan.origin.name}: {voiding.reason}"
        editor = Editor(change, lab)
        void_results(voiding.patient_id, voiding.time, voiding.markers, editor)
        editor.follow_through(progress)


def _newly_flagged(connection: sa.Connection, women: Women, plan: Plan, key: int) -> Worklist:
    """Those for whom the import opened a call, or of whom it holds back an Elevated or Severe row."""
    added, calls = plan.added.entries, read_calls(connection, women)
    called = [her for her, hers in calls.items() if any(call.is_open and call.raised_by == key for call in hers)]
    rows = read_worklist(connection, women.key_of.keys() & {*called, *added.patient_id[added.held]})
    is_held = (
        is_among(rows.patient_id, added.patient_id[added.held]) & rows.waiting & (rows.standing >= Standing.ELEVATED)
    )
    return rows.take(is_among(rows.patient_id, called) | is_held)


def _remember(change: Change, seen: Preview) -> dict[str, dict[str, str]]:
    """Keep the answers that last, and give the lab's mappings with this file's. A clerk's hold for her list alone."""
    plan, mappings = seen.ready(), read_settings(change.connection).mappings
    if given := {**plan.options.answers, **plan.learnt}:
        chosen = ", ".join(f"{question}={choice}" for question, choice in given.items())
        change.note(audit.Kind.SETTING, f"Answers for {plan.origin.name}: {chosen}")
    if Permission.IMPORT not in change.actor.permissions:
        return mappings
    import_answers.remember(change, about_rows(plan.learnt))
    return (
        mappings | {headers_key(seen.table.labels): dict(seen.options.roles)} if seen.table and seen.given else mappings
    )


def _store(change: Change, lab: Lab, seen: Preview, progress: Progress, told: str = "") -> Worklist:
    """Store a plan with its risks under an import's record of its own, and give the women whom it flags."""
    plan, connection = seen.ready(), change.connection
    scorer, second = lab.scorer(connection), lab.second_scorer(connection)
    _merge_new_ids(change, plan)
    summary = f"Imported {plan.origin.name}{' as history' if plan.options.is_history else ''}: {plan.tally.equation()}"
    key = change.record(audit.Kind.IMPORT, told or summary, patient_id=plan.patient_ids[0] if told else "")
    women = entries_and_results.write_plan(change, plan, progress)
    for patient_id, name in plan.new_names.items():
        amendments.state_facts(change, women.key_of[patient_id], patient_id, name=name)
    other_cells.write_particulars(change, plan)
    mappings = _remember(change, seen)
    models = (
        {} if plan.is_enrolment else {"model": kept_model(change, scorer), "second_model": kept_model(change, second)}
    )
    change_settings(change, **models, mappings=mappings)
    theirs = [*women.key_of, ""] if women.with_unidentified_rows else women.key_of
    # The plan's own records lack what it has just told the register.
    is_whole = not plan.new_names and all(each.detail not in BEAR_ON_HER_NEEDS for _, each in plan.statements)
    # A row with no ID is given its code after the lab has been read, so they also lack what is held under that.
    is_whole = is_whole and not any(her.startswith(NO_ID) for her in women.key_of)
    records = plan.after().of_women(theirs) if is_whole else None
    follow_through(change, lab, women, progress, records, plan.options.is_history)
    _void_withdrawn_results(change, lab, plan, progress)
    return _newly_flagged(connection, women, plan, key)


def _move_samples(change: Change, lab: Lab, stored: StoredCells, options: ImportOptions, progress: Progress) -> None:
    for patient_id, was, day in list(stored.sample_days(options)):
        change.actor.require(Permission.AMEND)
        change.reason = "Another column was found to have the samples' dates"
        editor = Editor(change, lab)
        correct_sample_date(patient_id, was, day, editor)
        editor.follow_through(progress)


def apply_meanings(
    change: Change, lab: Lab, choices: Mapping[str, str], options: ImportOptions, progress: Progress
) -> tuple[list[RowTally], Worklist]:
    """Remember what some columns mean, by `column_answer`, and read again the cells that are stored under them.

    Those are imported like a file, and undoing that forgets the meanings. Returns their tallies, and whom they flag.
    """
    connection, tallies, flagged = change.connection, [], [Worklist.of(0)]
    meanings = {key: choice for key, choice in choices.items() if choice not in (SET_ASIDE, UNSETTLED)}
    if meanings:
        catalogue, key = lab.scorer(connection).catalogue, change.key
        stored = StoredCells(connection, catalogue, meanings)
        for label, meaning in stored.meanings.items():
            if meaning in FRAMING_FIELDS:
                raise RefusalError(
                    f"Rows with {quoted(label)} are stored already, so it cannot become their {meaning}.",
                    f"Undo those imports, and import the files again with {map_option({meaning: label})}.",
                )
        if "sample_date" in stored.meanings.values():
            _move_samples(change, lab, stored, options, progress)
            stored, change.key = StoredCells(connection, catalogue, meanings), key
        for upload in stored.uploads(options):
            seen = _preview(connection, lab, upload, upload.options, progress)
            tallies.append(seen.ready().tally)
            if not seen.ready().changes_nothing:
                flagged.append(_store(change, lab, seen, progress))
    import_answers.remember(change, choices)
    return tallies, Worklist.join(flagged)


def commit_import(
    lab: Lab, seen: Preview, progress: Progress, told: str = "", *, is_the_links: bool = False
) -> Worklist:
    """Store what the preview showed, with its risks, in one transaction. Returns the women whom it flags.

    `told` sums a form up for the audit trail.
    """
    plan = seen.ready()
    if seen.changes_nothing:
        return Worklist.of(0)
    columns = {key: choice for key, choice in plan.learnt.items() if key.startswith(COLUMN_ANSWER)}
    settles = bool(columns) and Permission.IMPORT in lab.actor.permissions
    permission = Permission.REGISTER if plan.is_enrolment and seen.news.is_empty and not settles else Permission.IMPORT
    with lab.database.changing(Permission.RECEIVE if is_the_links else permission, plan.options.reason) as change:
        refuse_if_stale(change.connection, plan, seen.position)
        flagged = _store(change, lab, seen, progress, told)
        log_news(change.connection, seen.news)
        if settles:
            # Where earlier rows cannot take a meaning, it holds for these headers alone, and those rows go on waiting.
            earlier = StoredCells(change.connection, seen.catalogue, columns).meanings
            framing = {column_answer(label) for label, meaning in earlier.items() if meaning in FRAMING_FIELDS}
            columns = {key: choice for key, choice in columns.items() if key not in framing}
            given = ImportOptions(answers=seen.options.answers, date_order=plan.options.date_order)
            later = apply_meanings(change, lab, columns, given, progress)[1]
            flagged = Worklist.join([flagged.take(~is_among(flagged.patient_id, later.patient_id)), later])
        progress("Storing", 1.0)  # the last moment at which it can be cancelled
        return flagged


def import_unseen(change: Change, lab: Lab, upload: Upload) -> Plan:
    """Check and store in one step, as part of a change, with no person to see a preview."""
    seen = _preview(change.connection, lab, upload, upload.options, silent)
    if not seen.ready().changes_nothing:
        _store(change, lab, seen, silent)
    return seen.ready()


def _flagged(connection: sa.Connection, women: Women) -> set[str]:
    rows = read_worklist(connection, women.key_of)
    return set(rows.patient_id[rows.need > Need.ROUTINE])


def _chosen_import(connection: sa.Connection, key: int | None) -> ImportRecord:
    kept = [record for record in entries_and_results.read_imports(connection) if not record.undone]
    if not kept:
        raise RefusalError("There is no import to undo.")
    if chosen := next((record for record in kept if key in (None, record.key)), None):
        return chosen
    raise RefusalError(
        f"The lab has no import {key}, or it has been undone.",
        f"Its imports are {listed([f'{record.key} ({record.file_name})' for record in kept])}.",
    )


def _refuse_if_built_on(connection: sa.Connection, record: ImportRecord, women: Women) -> None:
    refusal = f"The import of {record.file_name} cannot be undone"
    if built_on := undoing.women_built_on(connection, women, record.key):
        raise RefusalError(
            f"{refusal}: since then, a report has been issued or something has been imported or recorded for "
            f"{listed(built_on, 5)}.",
            "Undo any later import first, or amend the results that are wrong, on each woman's page.",
        )
    if later := undoing.import_in_the_way(connection, record.key):
        raise RefusalError(f"{refusal}: the later import of {later} may rest on it.", "Undo that first.")


def undo_import(lab: Lab, key: int | None = None, progress: Progress = silent) -> ImportRecord:
    """Take an import out, or without a `key` the latest, with the calls that it raised. Its summary names the women."""
    with lab.database.changing(Permission.IMPORT) as change:
        connection = change.connection
        record = _chosen_import(connection, key)
        women = undoing.women_of_import(connection, record.key)
        _refuse_if_built_on(connection, record, women)
        flagged = _flagged(connection, women)
        change.record(audit.Kind.UNDO, f"Undid the import of {record.file_name}: {record.summary}", women.keys)
        undoing.reverse(change, record.key)
        withdrawn = withdraw_import(change, women, record.key)
        follow_through(change, lab, women, progress)

        called = sorted({women.former_ids.get(call.filed_under, call.filed_under) for call in withdrawn})
        cleared = sorted(flagged - _flagged(connection, women))
        summary = record.summary
        for patient_ids, what in (
            (called, f"withdrew the open requests of {counted(len(called), 'woman', 'women')}"),
            (cleared, f"took {counted(len(cleared), 'flagged woman', 'flagged women')} off the lists"),
        ):
            if patient_ids:
                change.note(
                    audit.Kind.UNDO, f"The undoing {what}: {', '.join(patient_ids)}", women.keys_of(patient_ids)
                )
                summary += f"; the undoing {what}: {listed(patient_ids, MOST_WOMEN_NAMED)}"
    return replace(record, summary=summary)


def reopen_held_rows(rows: Sequence[SavedRow]) -> Upload:
    """Open one file's held rows, ready to be corrected or dismissed like those of a new file."""
    table, options = reopen(rows)
    return Upload(table, options=options)


def export_held_rows(lab: Lab, tally: RowTally, path: Path, progress: Progress) -> None:
    """Write the held rows in the file's own columns, so that they can be corrected elsewhere and imported."""
    rows = tally.held_back
    columns: dict[str, Column] = {
        label: tally.origin.written(tally.entries[rows], place) for place, label in enumerate(tally.origin.labels)
    }
    columns["Held at"] = objects(tally.cell(row) for row in rows)
    columns["Held because"] = tally.causes[rows]
    with lab.exporting(f"{counted(len(rows), 'held row')} of {tally.origin.name} to {path}"):
        write_table(path, columns, progress)

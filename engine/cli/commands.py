"""The commands that need no window. Each loads the engine only when it runs, so that --help is quick."""

import io
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from engine.cli import (
    amend_commands,
    backup_commands,
    column_commands,
    follow_up_commands,
    held_commands,
    link_commands,
    model_commands,
    plan_commands,
    register_commands,
    service_commands,
    sharing_commands,
)
from engine.cli.console import (
    progress_bar,
    report_tally,
    say,
    speak_of,
    tell_of_flags,
    tell_of_reports,
    tell_of_the_stopped,
    tell_of_unsettled,
)
from engine.cli.declared_options import Commands, for_reading, takes_options
from engine.cli.labs import open_lab
from engine.cli.options import File, LabFolder
from engine.core.errors import RefusalError
from engine.core.formatting import counted

if TYPE_CHECKING:
    from engine.service.scoring.scorer import Scorer

app = typer.Typer(cls=Commands, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
@takes_options(for_reading)
def score(
    given: dict[str, Any],
    file: File,
    model: Annotated[
        Path | None, typer.Option(metavar="M", help="A file, or starter-lstm.", show_default="starter")
    ] = None,
    protocol: Annotated[
        str, typer.Option(metavar="P", help="A name or a file; not for carriers.", show_default="the disease's first")
    ] = "",
    out: Annotated[Path | None, typer.Option(metavar="CSV|XLSX", show_default="standard output")] = None,
) -> int:
    """Score every visit in a file, and store nothing."""
    from engine.core.outputs import check_table_path
    from engine.service.imports.read_options import ReadSettings
    from engine.service.imports.reading import check_named_columns, preview

    def load_scorer() -> "Scorer":
        from engine.service.scoring.score_table import file_scorer
        from engine.service.scoring.warm_up import load_kernels

        scorer = file_scorer(model, protocol)
        if not is_read.is_set():  # otherwise a refusal would wait for them
            load_kernels(scorer.model)
        return scorer

    reading = ReadSettings.of(given)
    if out:
        check_table_path(out)
    is_read = threading.Event()
    with progress_bar() as progress, ThreadPoolExecutor(1) as spare_core:  # reading a workbook uses only one
        loading = spare_core.submit(load_scorer)
        try:
            upload = reading.open(file, progress, out)
        finally:
            is_read.set()
        scorer = loading.result()
        speak_of(scorer.disease.people)
        from engine.service.scoring.score_table import score_plan

        seen = preview(upload, reading.options(), scorer, progress)
        check_named_columns(seen)
        status = report_tally(seen.ready().tally, new="read")
        scores = score_plan(seen.ready(), scorer, progress)
        if out:
            scores.save(out, progress)
    if not out:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        scores.save(sys.stdout, lambda stage, done: None)
    say(f"{scores.tally}. {scores.about[0]}")
    return status


@app.command("import")
@takes_options(for_reading)
def import_file(
    given: dict[str, Any],
    file: File,
    folder: LabFolder,
    accept_changes: Annotated[
        bool, typer.Option("--accept-changes", help="Let changed values replace the lab's.")
    ] = False,
    held: Annotated[Path | None, typer.Option(metavar="CSV|XLSX", help="Also write the held rows here.")] = None,
    history: Annotated[
        bool,
        typer.Option("--history", help="They were reported and dealt with before: no drafts, and no old requests."),
    ] = False,
) -> int:
    """Add a file's results to a lab, creating the lab if need be."""
    from engine.service.imports.read_options import ReadSettings
    from engine.service.imports.reading import check_named_columns
    from engine.service.imports.storing import commit_import, export_held_rows, preview_import
    from engine.service.quality import Recent

    reading, lab = ReadSettings.of(given), open_lab(folder, may_be_new=True)
    with progress_bar() as progress:
        seen = preview_import(
            lab, reading.open(file, progress, held, lab=lab), reading.options(accept_changes, history), progress
        )
        check_named_columns(seen)
        plan = seen.ready()
        status = report_tally(plan.tally, new="new")
        if held:
            export_held_rows(lab, plan.tally, held, progress)
        flagged = commit_import(lab, seen, progress)
    say("The lab is unchanged." if seen.changes_nothing else f"Stored in {lab.place}.")
    tell_of_unsettled(lab, [column.label for column in seen.unsettled])
    tell_of_reports(lab, plan.reported)
    tell_of_the_stopped(lab, seen)
    tell_of_flags(lab, flagged)
    if not seen.changes_nothing:
        service_commands.keep_safe(lab)
        for alert in Recent.read(lab).shift_alerts():
            say(f"Quality alert: {alert.text}")
    return status


@app.command()
def undo(
    folder: LabFolder,
    number: Annotated[
        int | None,
        typer.Option("--import", metavar="N", help="Its number in the audit trail.", show_default="the latest"),
    ] = None,
) -> None:
    """Take an import out of a lab, if nothing later rests on it."""
    from engine.service.imports.storing import undo_import

    lab = open_lab(folder)
    undone = undo_import(lab, number)
    say(f"Undid the import of {undone.file_name} ({undone.summary}).")
    service_commands.keep_safe(lab)


@app.command()
def report(
    folder: LabFolder,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the PDFs.")],
    patient: Annotated[list[str] | None, typer.Option(metavar="ID", help="One woman. Repeatable.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Every woman who has a result.")] = False,
) -> None:
    """Write one PDF for each woman: her issued report, or else a draft."""
    from engine.service.reporting.documents import patient_reports
    from engine.service.reporting.patients import open_to_report

    if everyone == bool(patient):
        raise RefusalError("Give either --patient ID or --all.")
    lab = open_lab(folder)
    for patient_id in patient or []:
        open_to_report(lab, patient_id)  # an unknown ID is refused before anything is written
    with progress_bar() as progress:
        women = None if patient else lab.overview().worklist
        patient_ids = list(dict.fromkeys(women.patient_id[women.has_sample] if women is not None else patient or []))
        paths = patient_reports(lab, patient_ids).save_in(out, progress, overwrite=True)
    say(f"Wrote {counted(len(paths), 'report')} to {out}.")


@app.command()
def export(
    folder: LabFolder,
    out: Annotated[Path, typer.Option(metavar="CSV|XLSX")],
    pseudonymised: Annotated[
        bool, typer.Option("--pseudonymised", help="With codes and ages in place of IDs, names and dates.")
    ] = False,
) -> None:
    """Write a lab's visits and stored risks, in the columns of `score`."""
    from engine.service.reporting.exports import export_visits

    with progress_bar() as progress:
        written = export_visits(open_lab(folder), out, progress, pseudonymised)
    say(written)


@app.command("add-marker")
def add_marker(
    name: str,
    folder: LabFolder,
    unit: Annotated[str, typer.Option(metavar="TEXT", help="Results in any other unit are not read.")] = "",
    alias: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Another spelling. Repeatable.")] = None,
    log_scale: Annotated[bool, typer.Option("--log-scale", help="Its values may be negative, as NPX may.")] = False,
) -> None:
    """Teach a lab a marker, so that its results are kept and shown."""
    lab = open_lab(folder, may_be_new=True)
    lab.add_marker(name, unit, tuple(alias or ()), log_scale)
    say(f"Added {name}.")
    service_commands.keep_safe(lab)


app.add_typer(service_commands.app)
app.add_typer(backup_commands.app)
app.add_typer(register_commands.app)
app.add_typer(follow_up_commands.app)
app.add_typer(amend_commands.app)
app.add_typer(held_commands.app)
app.add_typer(column_commands.app)
app.add_typer(link_commands.app)
app.add_typer(model_commands.app)
app.add_typer(plan_commands.app)
app.add_typer(sharing_commands.app)

"""The commands that may open a window, joined to the engine's."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from engine import __version__
from engine.cli.commands import app
from engine.cli.console import FAILED, REFUSED, progress_bar, say
from engine.cli.options import LabFolder
from engine.core.errors import RefusalError
from engine.core.folders import data_folder, default_lab
from engine.core.formatting import long_date, one_in
from ovscreen_gui.shell.display import has_display, open_window

DEMO_WOMEN_LISTED = 10


@app.callback(invoke_without_command=True)
def window(
    context: typer.Context,
    folder: Annotated[str, typer.Option("--lab", metavar="DIR|URL", help="Open this lab in the window.")] = "",
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Ovarian cancer risk from serial blood results. With no command, opens the window."""
    if version:
        print(f"OvScreen {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        open_window(folder or default_lab())
    elif folder:
        raise RefusalError(f"Put --lab after the command: ovscreen {context.invoked_subcommand} --lab DIR.")


@app.command()
def demo(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write reports here, and open no window.")] = None,
) -> None:
    """Look around a simulated lab, kept apart from real data."""
    if has_display() and out is None:
        open_window(default_lab(), demo=True)
        return
    from engine.service.demo import build_demo
    from engine.service.reporting.documents import patient_reports
    from engine.triage.standing import Standing

    out = out or data_folder() / "demo-reports"
    with tempfile.TemporaryDirectory() as scratch, progress_bar() as progress:
        lab = build_demo(Path(scratch), progress)
        overview = lab.overview()
        top = overview.worklist
        patient_reports(lab, top.patient_id[:DEMO_WOMEN_LISTED].tolist()).save_in(out, progress, overwrite=True)
    print(f"The top of a worklist of {len(top)} simulated women. {overview.caution}\n")
    print(f"{'ID':<12}{'Category':<14}{'Risk':<14}Due")
    for row in range(DEMO_WOMEN_LISTED):
        category = Standing(top.standing[row]).word
        print(f"{top.patient_id[row]:<12}{category:<14}{one_in(top.risk[row]):<14}{long_date(top.due_day[row])}")
    print(f"\nTheir reports are in {out}")


@app.command("self-test")
def self_test(
    folder: LabFolder,
    record: Annotated[Path | None, typer.Option(metavar="PDF", help="Also write a validation record to sign.")] = None,
) -> int:
    """Run known cases through every part of this installation."""
    from engine.service.lab import Lab
    from engine.service.reporting.documents import printed_sheet
    from engine.service.self_test import SelfTest, run_checks, validation_record

    def offscreen_window() -> str:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        from ovscreen_gui.shell.application import check_window

        return check_window(test.lab.folder)

    findings = []
    with tempfile.TemporaryDirectory() as scratch:
        test = SelfTest(Path(scratch))
        for finding in run_checks(test.checks | {"window": offscreen_window}):
            print(f"{'ok' if finding.passed else 'FAILED':<8}{finding.part}: {finding.words}", flush=True)
            findings.append(finding)
    if record:
        lab = Lab(folder)
        printed_sheet(lab, "Validation record", lambda: validation_record(findings, lab)).save_as(record)
        say(f"Wrote {record}.")
    return 0 if all(finding.passed for finding in findings) else FAILED


def invoke(arguments: list[str]) -> int:
    try:
        return int(app(arguments, prog_name="ovscreen", standalone_mode=False) or 0)
    except typer.TyperException as misuse:
        say(f"{misuse.format_message()} See ovscreen --help.")
    except typer.Abort:
        say("Stopped.")
    return REFUSED

"""The commands for the meanings of a lab's columns, and for the women who wait meanwhile."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from engine.cli.console import SOME_HELD, report_rows, tell_of_flags, tell_of_unsettled
from engine.cli.declared_options import for_reading, takes_options
from engine.cli.labs import open_lab
from engine.cli.options import LabFolder
from engine.cli.service_commands import keep_safe
from engine.core.errors import RefusalError
from engine.core.formatting import quoted
from engine.core.progress import silent

if TYPE_CHECKING:
    from engine.service.lab import Lab

SET_HELP = "A field or a marker, ignore, or unsettled. It applies to the cells already stored. Repeatable."
app = typer.Typer()


def _settle(lab: "Lab", meanings: list[str], given: dict[str, Any]) -> int:
    from engine.service.imports.read_options import ReadSettings
    from engine.service.imports.settling import settle_columns

    pairs = [[part.strip() for part in each.rpartition("=")[::2]] for each in meanings]  # a header may have "=" in it
    if wrong := [each for each, pair in zip(meanings, pairs, strict=True) if not all(pair)]:
        raise RefusalError(f"{quoted(wrong[0])} gives no column a meaning.", "Write it as COLUMN=MEANING.")
    settled = settle_columns(lab, dict(pairs), silent, ReadSettings.of(given).options())
    for tally in settled.tallies:
        report_rows(tally, new="new", how_to_answer="ovscreen held answer")
    tell_of_flags(lab, settled.flagged)
    keep_safe(lab)
    return SOME_HELD if any(len(tally.held_back) for tally in settled.tallies) else 0


@app.command()
@takes_options(lambda: for_reading().only("answer", "date_order", "decimal"))
def columns(
    given: dict[str, Any],
    folder: LabFolder,
    meanings: Annotated[list[str] | None, typer.Option("--set", metavar="COLUMN=MEANING", help=SET_HELP)] = None,
) -> int:
    """Write as CSV the columns that the lab has met, each with its meaning, or give some a meaning."""
    from engine.core.columns import objects
    from engine.core.outputs import write_csv
    from engine.service.imports.settling import columns_of

    lab = open_lab(folder)
    status = _settle(lab, meanings, given) if meanings else 0
    met = columns_of(lab)
    table = {"column": objects(each.label for each in met), "meaning": objects(each.meaning for each in met)}
    write_csv(sys.stdout, table, silent)
    tell_of_unsettled(lab)
    return status


@app.command()
def waiting(
    folder: LabFolder,
    checked: Annotated[str, typer.Option(metavar="ID", help="What was said of her is a mistake, or is no bar.")] = "",
    note: Annotated[str, typer.Option(metavar="TEXT", help="How that was checked.")] = "",
) -> None:
    """Write as CSV the women whose signing or letters wait, since when, and why."""
    import numpy as np

    from engine.core.columns import objects
    from engine.core.outputs import Column, Days, write_csv
    from engine.service.register.waiting_list import record_checked, waiting_women

    lab = open_lab(folder)
    if checked:
        record_checked(lab, checked, note)
        keep_safe(lab)
    women, people = waiting_women(lab), lab.disease().people
    table: dict[str, Column] = {
        "patient_id": objects(each.patient_id for each in women),
        "since": Days(np.array([each.since for each in women], dtype=float)),
        "why": objects(each.why_of(people) for each in women),
    }
    write_csv(sys.stdout, table, silent)

"""The commands for rows that an import held back, and for what a lab remembers about its files."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from engine.cli.console import SOME_HELD, report_questions, report_rows, say, tell_of_flags, tell_of_the_stopped
from engine.cli.labs import open_lab
from engine.cli.options import LabFolder, answers_from
from engine.cli.service_commands import keep_safe
from engine.core.errors import RefusalError
from engine.core.formatting import counted, quoted
from engine.core.progress import silent

if TYPE_CHECKING:
    from engine.service.imports.reading import Preview
    from engine.service.lab import Lab

AcceptChanges = Annotated[bool, typer.Option("--accept-changes", help="Let changed values replace the lab's.")]
app = typer.Typer()
held = typer.Typer(help="List, correct and dismiss the rows that imports have held back.")
app.add_typer(held, name="held")


def _store(lab: "Lab", previews: Iterable["Preview"]) -> int:
    from engine.service.imports.held_rows import held_rows
    from engine.service.imports.storing import commit_import

    for seen in previews:
        report_rows(seen.ready().tally, new="new", how_to_answer="ovscreen held answer")
        tell_of_flags(lab, commit_import(lab, seen, silent))
        tell_of_the_stopped(lab, seen)
    keep_safe(lab)
    waiting = len(held_rows(lab))
    say(f"The lab now holds back {counted(waiting, 'row')}.")
    return SOME_HELD if waiting else 0


@held.command("list")
def list_rows(folder: LabFolder) -> None:
    """Write the held rows as CSV, each with the number that the other commands take, and say what is asked."""
    from engine.core.outputs import write_csv
    from engine.service.imports.held_rows import held_rows, held_table, review_held_rows

    lab = open_lab(folder)
    write_csv(sys.stdout, held_table(held_rows(lab), lab.disease().people), silent)
    for seen in review_held_rows(lab):
        report_questions(seen.plan.tally.questions if seen.plan else [], "ovscreen held answer")


@held.command()
def correct(
    number: int,
    cells: Annotated[list[str], typer.Argument(metavar="COLUMN=VALUE...")],
    folder: LabFolder,
    accept_changes: AcceptChanges = False,
) -> int:
    """Give cells of a held row their right values."""
    from engine.service.imports.held_rows import review_held_rows

    if wrong := [cell for cell in cells if "=" not in cell]:
        raise RefusalError(f"{quoted(wrong[0])} is not a correction.", "Write it as COLUMN=VALUE.")
    lab, corrections = open_lab(folder), {cell.rpartition("=")[0]: cell.rpartition("=")[2] for cell in cells}
    return _store(lab, review_held_rows(lab, [number], corrections, accept_changes=accept_changes))


@held.command()
def dismiss(
    numbers: list[int],
    folder: LabFolder,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="For the audit trail.")] = "",
) -> int:
    """Leave held rows out for good. They stay on record."""
    from engine.service.imports.held_rows import review_held_rows

    lab = open_lab(folder)
    return _store(lab, review_held_rows(lab, numbers, why_dismissed=reason))


@held.command()
def answer(given: Annotated[list[str], typer.Argument(metavar="QUESTION=CHOICE...")], folder: LabFolder) -> int:
    """Answer the questions for which rows are held."""
    from engine.service.imports.held_rows import review_held_rows

    lab = open_lab(folder)
    return _store(lab, review_held_rows(lab, answers=answers_from(given)))


@app.command()
def answers(
    folder: LabFolder,
    forget: Annotated[list[str] | None, typer.Option(metavar="QUESTION", help="Ask it again. Repeatable.")] = None,
) -> None:
    """List the answers that the lab remembers."""
    from engine.service.imports.remembered_answers import about_rows, customs_of, forget_answers

    lab = open_lab(folder)
    if forget:
        forget_answers(lab, forget)
        keep_safe(lab)
    for key, choice in about_rows(customs_of(lab).answers).items():
        print(f"{key}={choice}")


@app.command()
def phrases(
    folder: LabFolder,
    add: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="Repeatable.")] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="Repeatable.")] = None,
) -> None:
    """List or change the lab's own phrases, any of which in a comment holds its result."""
    from engine.service.imports.remembered_answers import change_phrases, customs_of

    lab = open_lab(folder, may_be_new=bool(add))
    if add or remove:
        change_phrases(lab, add or [], remove or [])
        keep_safe(lab)
    for phrase in customs_of(lab).phrases:
        print(phrase)


@app.command()
def national_number(
    folder: LabFolder, kind: Annotated[str, typer.Argument(metavar="KIND", help="Such as nhs, or none.")] = ""
) -> None:
    """Show or choose the kind of national number whose check digit the lab checks."""
    from engine.service.imports.remembered_answers import choose_national_number

    lab = open_lab(folder, may_be_new=bool(kind))
    if kind:
        choose_national_number(lab, "" if kind.casefold() == "none" else kind.casefold())
        keep_safe(lab)
    print(lab.settings().national_number or "none")

"""The commands that change a woman's records after import: amendments, closing a request, and conversions."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.cli.console import progress_bar, say
from engine.cli.labs import open_lab
from engine.cli.options import LabFolder, Patient, as_day
from engine.cli.service_commands import keep_safe
from engine.core.errors import RefusalError
from engine.core.formatting import counted

if TYPE_CHECKING:
    from engine.service.amendments.editor import Amendment

Other = Annotated[str, typer.Argument(metavar="OTHER_ID")]
Sample = Annotated[str, typer.Argument(metavar="SAMPLE", help="Its date as YYYY-MM-DD or, without dates, her age.")]
Date = Annotated[str, typer.Argument(metavar="YYYY-MM-DD")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Without one, it only shows what would change.")]
CloseCalls = Annotated[bool, typer.Option("--close-calls", help="Also close any request whose cause this takes away.")]

app = typer.Typer()
amend = typer.Typer(help="Correct a woman's records. The old values are kept, and changed reports are listed.")
app.add_typer(amend, name="amend")


def _time(text: str) -> float:
    return round(float(text), 3) if text.replace(".", "", 1).isdecimal() and float(text) < 200 else as_day(text)


def _make(folder: str, amendment: "Amendment", reason: str, close_calls: bool) -> None:
    from engine.service.amendments import editor

    lab = open_lab(folder)
    with progress_bar() as progress:
        if reason.strip():
            impact = editor.amend(lab, amendment, reason, progress, close_calls=close_calls)
        else:
            impact = editor.try_amendment(lab, amendment, progress, close_calls)
    say("\n".join(impact.lines))
    if impact.without_cause and not close_calls:
        say(
            "Close it with ovscreen close-call."
            if reason.strip()
            else "Add --close-calls to close it in the same step."
        )
    if not reason.strip():
        raise RefusalError("That is what would be recorded; nothing was stored.", "Add --reason TEXT to store it.")
    keep_safe(lab)


@amend.command()
def correct(
    patient: Patient,
    sample: Sample,
    marker: str,
    value: str,
    folder: LabFolder,
    reason: Reason = "",
    close_calls: CloseCalls = False,
) -> None:
    """Give a result its right value."""
    from engine.service.amendments.corrections import correct_result

    _make(folder, partial(correct_result, patient, _time(sample), marker, value), reason, close_calls)


@amend.command()
def void(
    patient: Patient,
    sample: Sample,
    folder: LabFolder,
    marker: Annotated[list[str] | None, typer.Option(metavar="NAME", show_default="the whole sample")] = None,
    reason: Reason = "",
    close_calls: CloseCalls = False,
) -> None:
    """Take results out of use."""
    from engine.service.amendments.corrections import void_results

    _make(folder, partial(void_results, patient, _time(sample), marker or []), reason, close_calls)


@amend.command()
def move(
    patient: Patient,
    sample: Sample,
    other: Other,
    folder: LabFolder,
    reason: Reason = "",
    close_calls: CloseCalls = False,
) -> None:
    """Move a sample to another woman."""
    from engine.service.amendments.corrections import move_sample

    _make(folder, partial(move_sample, patient, _time(sample), other), reason, close_calls)


@amend.command()
def swap(
    patient: Patient,
    sample: Sample,
    other: Other,
    hers: Sample,
    folder: LabFolder,
    reason: Reason = "",
    close_calls: CloseCalls = False,
) -> None:
    """Exchange the results of two women's samples."""
    from engine.service.amendments.corrections import swap_samples

    _make(folder, partial(swap_samples, patient, _time(sample), other, _time(hers)), reason, close_calls)


@amend.command()
def date(
    patient: Patient,
    sample: Sample,
    right: Date,
    folder: LabFolder,
    reason: Reason = "",
    close_calls: CloseCalls = False,
) -> None:
    """Give a sample its right date."""
    from engine.service.amendments.corrections import correct_sample_date

    _make(folder, partial(correct_sample_date, patient, _time(sample), as_day(right)), reason, close_calls)


@amend.command()
def birth(
    patient: Patient, right: Date, folder: LabFolder, reason: Reason = "", close_calls: CloseCalls = False
) -> None:
    """Give her the right date of birth."""
    from engine.service.amendments.corrections import correct_birth_date

    _make(folder, partial(correct_birth_date, patient, as_day(right)), reason, close_calls)


@amend.command()
def merge(
    patient: Patient, other: Other, folder: LabFolder, reason: Reason = "", close_calls: CloseCalls = False
) -> None:
    """Merge an ID into the other, which is kept."""
    from engine.service.amendments.merging import merge_ids

    _make(folder, partial(merge_ids, patient, other), reason, close_calls)


@amend.command()
def unmerge(patient: Patient, folder: LabFolder, reason: Reason = "", close_calls: CloseCalls = False) -> None:
    """Undo the merge of this ID into another."""
    from engine.service.amendments.merging import undo_merge

    _make(folder, partial(undo_merge, patient), reason, close_calls)


@app.command("close-call")
def close_call(patient: Patient, folder: LabFolder, reason: Annotated[str, typer.Option(metavar="TEXT")]) -> None:
    """Close her request for a scan or an assessment, once what raised it has changed."""
    from engine.service.follow_up.recording import close_calls
    from engine.service.reporting.patients import open_patient

    lab = open_lab(folder)
    closed = close_calls(lab, patient, reason)
    say(f"Closed {counted(closed, 'request')}. {open_patient(lab, patient).page.instruction}")
    keep_safe(lab)


@app.command()
def convert(
    marker: str,
    new: Annotated[str, typer.Argument(metavar="NEW_PLATFORM")],
    old: Annotated[str, typer.Argument(metavar="OLD_PLATFORM")],
    folder: LabFolder,
    slope: Annotated[float | None, typer.Option(metavar="B", help="Old = A + B × new.")] = None,
    intercept: Annotated[float, typer.Option(metavar="A")] = 0.0,
    pairs: Annotated[Path | None, typer.Option(metavar="FILE", help="Or fit them, by Passing-Bablok.")] = None,
    reason: Reason = "",
    close_calls: CloseCalls = False,
) -> None:
    """Score a platform's results on another's scale."""
    from engine.core.progress import silent
    from engine.service.amendments.conversions import entered, fitted, set_conversion
    from engine.service.imports.reading import open_upload

    if pairs and slope is None and not intercept:
        conversion = fitted(marker, new, old, open_upload(pairs, silent))
    elif slope is not None and not pairs:
        conversion = entered(marker, new, old, slope, intercept)
    else:
        raise RefusalError("Give either --slope, with any --intercept, or --pairs.")
    _make(folder, partial(set_conversion, conversion), reason, close_calls)

"""Options that several commands share."""

import datetime as dt
from pathlib import Path
from typing import Annotated

import typer

from engine.core.errors import RefusalError
from engine.core.folders import default_lab
from engine.core.formatting import quoted, to_day
from engine.core.options import as_pairs

File = Annotated[Path, typer.Argument(metavar="FILE", help="A workbook or a text table of results.", readable=False)]
Patient = Annotated[str, typer.Argument(metavar="ID")]
LabFolder = Annotated[
    str,  # a path would spoil a URL
    typer.Option(
        "--lab",
        metavar="DIR|URL",
        help="A folder, or postgresql://USER@HOST:PORT/DATABASE.",
        default_factory=default_lab,
        show_default="the window's lab",
    ),
]
Answer = Annotated[
    list[str] | None, typer.Option(metavar="QUESTION=CHOICE", help="Answer a question about some rows. Repeatable.")
]


def as_day(text: str) -> float:
    try:
        return to_day(dt.date.fromisoformat(text))
    except ValueError:
        raise RefusalError(f"{quoted(text)} is not a date.", "Write it as YYYY-MM-DD.") from None


def answers_from(given: list[str] | None) -> dict[str, str]:
    return {key.casefold(): choice for key, choice in as_pairs("An answer", given)}

"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from engine.errors import RefusalError
from engine.folders import default_lab_folder

if TYPE_CHECKING:
    from engine.workflows.reading import ImportOptions

File = Annotated[Path, typer.Argument(metavar="FILE", help="A workbook or a text table of results.", readable=False)]
LabFolder = Annotated[
    Path,
    typer.Option("--lab", metavar="DIR", default_factory=default_lab_folder, show_default="the window's lab"),
]
Map = Annotated[list[str] | None, typer.Option("--map", metavar="FIELD=COLUMN", help="Name a column. Repeatable.")]
Ignore = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Leave a column out. Repeatable.")]
Unit = Annotated[list[str] | None, typer.Option(metavar="MARKER=UNIT", help="State a marker's unit. Repeatable.")]
Sheet = Annotated[str, typer.Option(metavar="NAME", help="Read this sheet alone.")]
DateOrder = Annotated[
    Literal["dmy", "mdy", "ymd"] | None, typer.Option(case_sensitive=False, help="Day, month or year first.")
]
Decimal = Annotated[Literal["point", "comma"] | None, typer.Option(help="The decimal mark, where 1,250 is unclear.")]
TrustDates = Annotated[Literal["yes"] | None, typer.Option(help="Accept dates that Excel may have swapped.")]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="Of a text file that is not Unicode or Windows-1252.")]
With = Annotated[
    list[Path] | None,
    typer.Option("--with", metavar="FILE", help="Risk groups or outcomes by ID. Repeatable."),
]


def _pairs(flag: str, given: list[str] | None) -> list[tuple[str, str]]:
    pairs = [
        (left.strip(), " ".join(right.split())) for left, _, right in (item.partition("=") for item in given or [])
    ]
    if not all(left and right for left, right in pairs):
        raise RefusalError(f"{flag} takes two names joined by “=”.", "See --help.")
    return pairs


def import_options(
    mapped: list[str] | None,
    ignored: list[str] | None,
    units: list[str] | None,
    accept_changes: bool = False,
    **answers: str | None,
) -> "ImportOptions":
    from engine.workflows.reading import IGNORE, ImportOptions

    roles = dict.fromkeys(ignored or [], IGNORE) | {column: role for role, column in _pairs("--map", mapped)}
    given = {name: answer or "" for name, answer in answers.items()}
    return ImportOptions(roles, dict(_pairs("--unit", units)), accept_changes=accept_changes, **given)  # type: ignore[arg-type]


def refuse_overwriting(out: Path, *sources: Path) -> None:
    if out.exists() and any(source.exists() and out.samefile(source) for source in sources):
        raise RefusalError(f"{out.name} is the file being read.", "Choose another name for the output.")


def check_output(out: Path | None, *sources: Path) -> None:
    from engine.outputs import check_table_path

    if out:
        check_table_path(out)
        refuse_overwriting(out, *sources)

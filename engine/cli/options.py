"""Options that several commands share."""

import datetime as dt
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from engine.core.errors import RefusalError
from engine.core.folders import default_lab
from engine.core.formatting import quoted, to_day
from engine.core.progress import Progress

if TYPE_CHECKING:
    from engine.service.imports.reading import ImportOptions, Upload
    from engine.service.lab import Lab

MAP_HELP = (
    "Say what a column holds: a marker, patient_id, sample_date, date_of_birth, age, outcome, diagnosis_date, "
    "diagnosis_age or another field. Repeatable."
)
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
Map = Annotated[list[str] | None, typer.Option("--map", metavar="FIELD=COLUMN", help=MAP_HELP)]
Ignore = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Leave a column out. Repeatable.")]
Unit = Annotated[list[str] | None, typer.Option(metavar="MARKER=UNIT", help="State a marker's unit. Repeatable.")]
Sheet = Annotated[str, typer.Option(metavar="NAME", help="Read this sheet alone.")]
DateOrder = Annotated[
    Literal["dmy", "mdy", "ymd"] | None, typer.Option(case_sensitive=False, help="Day, month or year first.")
]
Decimal = Annotated[Literal["point", "comma"] | None, typer.Option(help="The decimal mark, where 1,250 is unclear.")]
TrustDates = Annotated[Literal["yes"] | None, typer.Option(help="Accept dates that Excel may have swapped.")]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="Of a text file, where it is read wrongly.")]
Answer = Annotated[
    list[str] | None, typer.Option(metavar="QUESTION=CHOICE", help="Answer a question about some rows. Repeatable.")
]
With = Annotated[
    list[Path] | None,
    typer.Option("--with", metavar="FILE", help="Risk groups or outcomes by ID. Repeatable."),
]


def as_day(text: str) -> float:
    try:
        return to_day(dt.date.fromisoformat(text))
    except ValueError:
        raise RefusalError(f"{quoted(text)} is not a date.", "Write it as YYYY-MM-DD.") from None


def as_pairs(flag: str, given: list[str] | None) -> list[tuple[str, str]]:
    pairs = [
        (left.strip(), " ".join(right.split())) for left, _, right in (item.partition("=") for item in given or [])
    ]
    if not all(left and right for left, right in pairs):
        raise RefusalError(f"{flag} takes two names joined by “=”.", "See --help.")
    return pairs


def answers_from(given: list[str] | None) -> dict[str, str]:
    return {key.casefold(): choice for key, choice in as_pairs("An answer", given)}


@dataclass(frozen=True)
class Reading:
    """How to read a table. A command that takes one of these gets all of its fields as options."""

    mapped: Map = None
    ignore: Ignore = None
    unit: Unit = None
    sheet: Sheet = ""
    date_order: DateOrder = None
    decimal: Decimal = None
    trust_dates: TrustDates = None
    encoding: Encoding = ""
    details: With = None
    answer: Answer = None

    def options(self, accept_changes: bool = False, is_history: bool = False) -> "ImportOptions":
        from engine.service.imports.reading import IGNORE, ImportOptions

        return ImportOptions(
            roles=dict.fromkeys(self.ignore or [], IGNORE)
            | {name: role for role, name in as_pairs("--map", self.mapped)},
            units=dict(as_pairs("--unit", self.unit)),
            sheet=self.sheet,
            date_order=self.date_order or "",
            decimal=self.decimal or "",
            trust_dates=self.trust_dates or "",
            answers=answers_from(self.answer),
            accept_changes=accept_changes,
            is_history=is_history,
        )

    def open(self, file: Path, progress: Progress, *outputs: Path | None, lab: "Lab | None" = None) -> "Upload":
        """Refuses first if one of the command's `outputs` is a file that is to be read, or a lab's own."""
        from engine.core.outputs import check_replaceable
        from engine.service.imports.reading import open_upload

        sources = [file, *(self.details or [])]
        for out in filter(None, outputs):
            check_replaceable(out)
            if out.exists() and any(source.exists() and out.samefile(source) for source in sources):
                raise RefusalError(f"{out.name} is the file being read.", "Choose another name for the output.")
        if lab:
            from engine.service.imports.storing import open_for_lab

            return open_for_lab(lab, file, progress, self.details or [], self.encoding)
        return open_upload(file, progress, self.details or [], self.encoding)


def reads_a_table(command: Callable[..., int]) -> Callable[..., int]:
    """Offer as options the fields of `Reading`, and of any other dataclass that the command takes."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def run(**given: Any) -> int:
        gathered = {name: groups[name](**{field: given.pop(field) for field in fields[name]}) for name in groups}
        return command(**gathered, **given)

    parameters = [each for name, each in own.items() if name not in groups]
    parameters += [each for name in reversed(groups) for each in fields[name].values()]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    setattr(run, "__signature__", inspect.Signature(parameters))  # noqa: B010
    return run

"""How to read a table, as the commands and the Python API are told."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from engine.core.datafiles import Data, explained
from engine.core.errors import RefusalError
from engine.core.options import Option, Options, as_mapping, as_pairs, known_as
from engine.core.outputs import check_replaceable
from engine.core.progress import Progress
from engine.service.imports.reading import IGNORE, ImportOptions, Upload, open_upload

if TYPE_CHECKING:
    from engine.service.lab import Lab

MAP_HELP = (
    "Say what a column holds: a marker, patient_id, sample_date, date_of_birth, age, outcome, diagnosis_date, "
    "diagnosis_age or another field."
)


def _each(help: str, metavar: str, name: str = "") -> Option:
    return Option(help, name, metavar, is_repeatable=True)


class ReadSettings(Data):
    mapped: Annotated[list[str], _each(MAP_HELP, "FIELD=COLUMN", name="map")] = []
    ignore: Annotated[list[str], _each("Leave a column out.", "COLUMN")] = []
    unit: Annotated[list[str], _each("State a marker's unit.", "MARKER=UNIT")] = []
    sheet: Annotated[str, Option("Read this sheet alone.", metavar="NAME")] = ""
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, Option("Day, month or year first.")] = None
    decimal: Annotated[Literal["point", "comma"] | None, Option("The decimal mark, where 1,250 is unclear.")] = None
    trust_dates: Annotated[
        Literal["yes"] | None,
        Option("Accept dates that Excel may have swapped.", read=lambda given: "yes" if given else None),
    ] = None
    encoding: Annotated[str, Option("Of a text file, where it is read wrongly.", metavar="NAME")] = ""
    id_authority: Annotated[str, Option("In HL7, whose identifier is her ID.", metavar="NAME")] = ""
    details: Annotated[list[Path], _each("Risk groups or outcomes by ID.", "FILE", name="with")] = []
    answer: Annotated[list[str], _each("Answer a question about some rows.", "QUESTION=CHOICE")] = []

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "ReadSettings":
        with explained("The options for reading", READ_OPTIONS.known_as()):
            return cls(**READ_OPTIONS.read(given))

    def options(self, accept_changes: bool = False, is_history: bool = False) -> ImportOptions:
        return ImportOptions(
            roles=dict.fromkeys(self.ignore, IGNORE)
            | {name: role for role, name in as_pairs(known_as("map"), self.mapped)},
            units=as_mapping(known_as("unit"), self.unit),
            sheet=self.sheet,
            id_authority=self.id_authority,
            date_order=self.date_order or "",
            decimal=self.decimal or "",
            trust_dates=self.trust_dates or "",
            answers={key.casefold(): choice for key, choice in as_pairs("An answer", self.answer)},
            accept_changes=accept_changes,
            is_history=is_history,
        )

    def open(self, file: Path, progress: Progress, *outputs: Path | None, lab: "Lab | None" = None) -> Upload:
        """Open the file, but refuse first if one of the command's `outputs` is to be read, or is a lab's own."""
        sources = [file, *self.details]
        for out in filter(None, outputs):
            check_replaceable(out)
            if out.exists() and any(source.exists() and out.samefile(source) for source in sources):
                raise RefusalError(f"{out.name} is the file being read.", "Choose another name for the output.")
        if lab:
            from engine.service.imports.storing import open_for_lab  # `score` needs no database

            return open_for_lab(lab, file, progress, self.details, self.encoding)
        return open_upload(file, progress, self.details, self.encoding)


READ_OPTIONS = Options.of(ReadSettings)

"""Read a file as far as it can be read, for a preview or for scoring."""

import datetime as dt
import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from engine.catalogue import Catalogue
from engine.columns import distinct
from engine.errors import RefusalError
from engine.formatting import listed, quoted, spelling_key
from engine.importing.account import FATE_NAMES, Account, Fate
from engine.importing.cells import Source, cell_text
from engine.importing.headers import FIELDS, Vocabulary
from engine.importing.layout import Table, find_table
from engine.importing.mapping import assign_roles, find_slots
from engine.importing.options import IGNORE, ImportOptions, MappingError, QuestionError
from engine.importing.parsing import parse
from engine.importing.reconcile import Holdings, Plan, reconcile
from engine.importing.sources import SUFFIXES, from_clipboard, open_file
from engine.progress import Progress
from engine.workflows.scorer import Scorer

__all__ = [
    "FATE_NAMES",
    "FIELDS",
    "IGNORE",
    "SUFFIXES",
    "Account",
    "Fate",
    "ImportOptions",
    "MappingError",
    "QuestionError",
    "Table",
    "cell_text",
]


@dataclass(frozen=True)
class Upload:
    """Cells that have been read once, and can be tried with different options."""

    content: Source | Table
    details: list[Source] = field(default_factory=list)
    options: ImportOptions = field(default_factory=ImportOptions)  # to start from

    @property
    def sheets(self) -> list[tuple[str, bool]]:
        """Each sheet's name, and whether it is hidden."""
        return [(s.name, s.hidden) for s in self.content.sheets] if isinstance(self.content, Source) else []


def open_upload(path: Path, progress: Progress, details: Sequence[Path] = (), encoding: str = "") -> Upload:
    return Upload(
        open_file(path, progress, encoding), [open_file(other, progress, encoding) for other in details]
    )


def paste_upload(text: str, progress: Progress) -> Upload:
    return Upload(from_clipboard(text, progress))


@dataclass(frozen=True)
class Preview:
    """It has a plan, or else the problem that stands in the way of one."""

    options: ImportOptions
    catalogue: Catalogue
    table: Table | None = None
    roles: list[str] = field(default_factory=list)
    tests: dict[str, str] = field(default_factory=dict)  # each test's marker, where a row is one result
    plan: Plan | None = None
    problem: RefusalError | None = None
    revision: tuple[int, int] = (0, 0)  # of the lab that it was compared with

    def ready(self) -> Plan:
        if self.plan is None:
            raise self.problem or RefusalError("The file has not been read.")
        return self.plan


def headers_key(table: Table) -> str:
    return hashlib.sha256("\0".join(sorted(map(spelling_key, table.labels))).encode()).hexdigest()[:16]


def _canonical(options: ImportOptions, catalogue: Catalogue) -> ImportOptions:
    """With fields and markers named as OvScreen names them, however they were typed."""
    fields = {spelling_key(name): name for name in FIELDS}

    def marker_named(name: str, others: Sequence[str] = ()) -> str:
        if marker := catalogue.find(name):
            return marker.name
        choices = listed([*others, *(marker.name for marker in catalogue.markers)], 40, "or")
        raise RefusalError(
            f"There is no {'field or ' if others else ''}marker {quoted(name)}.", f"Use {choices}."
        )

    roles = {
        label: role and (fields.get(spelling_key(role)) or marker_named(role, list(FIELDS)))
        for label, role in options.roles.items()
    }
    return replace(
        options, roles=roles, units={marker_named(name): unit for name, unit in options.units.items()}
    )


def _table(upload: Upload, options: ImportOptions, catalogue: Catalogue) -> tuple[Table, Vocabulary]:
    vocabulary = Vocabulary(catalogue, options.roles)
    if isinstance(upload.content, Table):
        return upload.content, vocabulary
    return find_table(upload.content, upload.details, vocabulary, options.sheet), vocabulary


def check_named_columns(seen: Preview, named: Sequence[str]) -> None:
    """Refuse a typed name that is neither a column nor a test, as it would otherwise do nothing."""
    if seen.table is None:
        return
    names = [*seen.table.labels, *seen.tests]
    if absent := [name for name in named if name.casefold() not in map(str.casefold, names)]:
        raise MappingError(
            f"{seen.table.name} has no column {quoted(absent[0])}.",
            f"Its columns are {listed(list(map(quoted, seen.table.labels)), most=15)}.",
        )


def preview(
    upload: Upload,
    options: ImportOptions,
    scorer: Scorer,
    progress: Progress,
    holdings: Callable[[list[str]], Holdings] = lambda patient_ids: Holdings(),
    remembered: Mapping[str, Mapping[str, str]] | None = None,
) -> Preview:
    options = _canonical(options, scorer.catalogue)
    made = Preview(options, scorer.catalogue)
    try:
        progress("Finding the columns", 0.0)
        table, vocabulary = _table(upload, options, scorer.catalogue)
        recalled = None if options.roles else (remembered or {}).get(headers_key(table))
        if recalled:
            options = replace(options, roles=recalled)
            table, vocabulary = _table(upload, options, scorer.catalogue)
            table = table.with_notice(
                "The columns are mapped as they were for the last file with these headers."
            )
        meanings = assign_roles(table, vocabulary)
        roles = [meaning.role for meaning in meanings]
        names = map(cell_text, distinct(table.cells[:, roles.index("test")])[1] if "test" in roles else ())
        tests = {name: vocabulary.marker(name)[0] for name in names if name}
        made = replace(made, options=options, table=table, roles=roles, tests=tests)
        if not len(table):
            raise RefusalError(f"{table.name} is empty under its header.", "Export the results again.")
        slots = find_slots(table, meanings)
        if ignored := [
            quoted(label) for label, role in zip(table.labels, made.roles, strict=True) if role == IGNORE
        ]:
            table = table.with_notice(f"Columns ignored: {listed(ignored, most=60)}.")

        progress("Checking the rows", 0.2)
        draft = parse(table, slots, vocabulary, scorer.catalogue, scorer.needed, options, dt.date.today())
        progress("Checking the rows", 0.6)
        lab = holdings(distinct(draft.records.entries.patient_id)[1].tolist())
        progress("Checking the rows", 0.7)
        return replace(made, plan=reconcile(draft, lab))
    except RefusalError as problem:
        return replace(made, problem=problem)

"""Read a file as far as it can be read, for a preview or for scoring."""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse, islice
from pathlib import Path

from engine.core.columns import distinct
from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted, spelling_key
from engine.core.progress import Progress
from engine.domain.audit_records import Position
from engine.domain.catalogue import Catalogue
from engine.importing.cell_parsers.fields import FIELDS
from engine.importing.cell_parsers.headers import VAGUE, Meaning, Vocabulary
from engine.importing.cell_parsers.numbers import read_feature
from engine.importing.cell_parsers.words import is_blank
from engine.importing.checks.by_themselves import check_by_themselves
from engine.importing.incoming import SEX, SIGN, Expectation, Incoming, Unsettled
from engine.importing.layout.column_kinds import recognise_columns
from engine.importing.layout.given_roles import combine_roles
from engine.importing.layout.mapping import assign_roles
from engine.importing.layout.message_rows import ROLES
from engine.importing.layout.message_table import message_table
from engine.importing.layout.stray_results import with_stray_results
from engine.importing.layout.table import Table, find_table
from engine.importing.layout.unsettled_columns import find_unsettled
from engine.importing.options import IGNORE, Customs, ImportOptions, MappingError, QuestionError, headers_key
from engine.importing.plan import Holdings, Plan, reconcile
from engine.importing.questions import Question
from engine.importing.readers.cells import Source, cell_text
from engine.importing.readers.messages import Messages
from engine.importing.readers.sources import SUFFIXES, from_clipboard, open_file, open_list
from engine.importing.readers.text_files import CODE_PAGES
from engine.importing.tally import FATE_NAMES, Fate, RowTally
from engine.importing.values.messages import as_messages
from engine.importing.values.parsing import read_table
from engine.importing.values.possible_results import warning_of_critical_cells
from engine.importing.values.unexplained_words import as_unsettled
from engine.service.link.file_news import News

__all__ = [
    "CODE_PAGES",
    "FATE_NAMES",
    "FIELDS",
    "IGNORE",
    "SUFFIXES",
    "Fate",
    "ImportOptions",
    "MappingError",
    "Question",
    "QuestionError",
    "RowTally",
    "Table",
    "Unsettled",
    "cell_text",
]


MOST_CELLS_SAMPLED = 100


@dataclass(frozen=True)
class Upload:
    """Cells that have been read once, and can be tried with different options."""

    content: Source | Messages | Table
    details: list[Source] = field(default_factory=list)
    options: ImportOptions = field(default_factory=ImportOptions)  # to start from
    path: Path | None = None
    named_encoding: str = ""  # as the user gave it

    @property
    def encoding(self) -> str:
        return self.content.encoding if isinstance(self.content, Source) else ""

    @property
    def sheets(self) -> list[tuple[str, bool]]:
        """Each sheet's name, and whether it is hidden."""
        return [(s.name, s.hidden) for s in self.content.sheets] if isinstance(self.content, Source) else []


def open_upload(
    path: Path, progress: Progress, details: Sequence[Path] = (), encoding: str = "", code_page: str = ""
) -> Upload:
    """Read a file's cells. `code_page` is that of a lab's text files, unless they are Unicode."""
    content = open_file(path, progress, encoding, code_page)
    lists = [open_list(each, progress, encoding, code_page) for each in details]
    return Upload(content, lists, path=path, named_encoding=encoding)


def paste_upload(text: str, progress: Progress) -> Upload:
    """Take cells pasted from a spreadsheet as if they were a file."""
    return Upload(from_clipboard(text, progress))


@dataclass(frozen=True)
class Preview:
    """It has a plan, or else the problem that stands in the way of one."""

    options: ImportOptions
    catalogue: Catalogue
    table: Table | None = None
    meanings: list[Meaning] = field(default_factory=list)
    tests: dict[str, str] = field(default_factory=dict)  # each test's marker, where a row is one result
    given: dict[str, str] = field(default_factory=dict)  # of the roles, those that the user has just given
    unsettled: Sequence[Unsettled] = ()
    recognised: dict[str, str] = field(default_factory=dict)  # the columns that are known by their values
    captions: Sequence[str] = ()  # the labels of words outside the columns, which take a role as columns do
    plan: Plan | None = None
    problem: RefusalError | None = None
    position: Position = field(default_factory=Position)  # of the lab that it was compared with
    news: News = field(default_factory=News)  # what a file of messages says against samples

    @property
    def changes_nothing(self) -> bool:
        return self.ready().changes_nothing and self.news.is_empty

    @property
    def roles(self) -> list[str]:
        labels = self.table.labels if self.table is not None else []
        return [self.recognised.get(label, meaning.role) for label, meaning in zip(labels, self.meanings, strict=True)]

    @property
    def names(self) -> list[str]:
        """Everything that can be given a role."""
        return [
            *(self.table.labels + self.table.synonyms if self.table is not None else ()),
            *self.tests,
            *self.captions,
        ]

    def ready(self) -> Plan:
        if self.plan is None:
            raise self.problem or RefusalError("The file has not been read.")
        return self.plan


def _marker_named(name: str, catalogue: Catalogue, others: Sequence[str] = ()) -> str:
    if marker := catalogue.find(name):
        return marker.name
    choices = listed([*others, *(marker.name for marker in catalogue.markers)], 70, "or")
    raise RefusalError(f"There is no {'field or ' if others else ''}marker {quoted(name)}.", f"Use {choices}.")


def role_named(name: str, catalogue: Catalogue) -> str:
    """Give a field or a marker as OvScreen names it. Any header that is known for a field will do."""
    if field := {spelling_key(field): field for field in FIELDS}.get(spelling_key(name)):
        return field
    meaning = None if catalogue.find(name) else Vocabulary(catalogue, {}).meaning(name)
    if meaning and not meaning.is_marker and meaning.rank != VAGUE and meaning.visit is None:
        return meaning.role
    return {"sex": SEX, "sign": SIGN}.get(name.casefold()) or _marker_named(name, catalogue, list(FIELDS))


def _canonical(options: ImportOptions, catalogue: Catalogue) -> ImportOptions:
    roles = {label: role and role_named(role, catalogue) for label, role in options.roles.items()}
    units = {_marker_named(name, catalogue): unit for name, unit in options.units.items()}
    return replace(options, roles=roles, units=units)


def _critical(expected: Expectation, options: ImportOptions) -> dict[str, float]:
    return {name: min(levels) for name, levels in expected.critical_levels.items() if not options.is_history}


def _read_headers(upload: Upload, options: ImportOptions, expected: Expectation, customs: Customs) -> Preview:
    catalogue = expected.catalogue
    critical = _critical(expected, options)
    if isinstance(content := upload.content, Messages):
        options = replace(options, roles={**options.roles, **ROLES}, decimal="point", trust_dates="yes")
    vocabulary = Vocabulary(catalogue, options.roles)
    if isinstance(content, Table):
        table = content
    elif isinstance(content, Messages):
        table = message_table(content, upload.details, catalogue, critical, options, customs)
    else:
        table = find_table(content, upload.details, vocabulary, options.sheet, critical)
    meanings = assign_roles(table, vocabulary)
    tested = [index for index, meaning in enumerate(meanings) if meaning.role == "test"]
    names = map(cell_text, distinct(table.cells[:, tested].ravel())[1])
    return Preview(options, catalogue, table, meanings, {name: vocabulary.marker(name)[0] for name in names if name})


def _as_spelt_in(seen: Preview, roles: Mapping[str, str]) -> dict[str, str]:
    """Case and punctuation count only where they tell two columns apart, as in "D" and "d"."""
    spellings = {spelling_key(name): name for name in seen.names}
    return {name if name in seen.names else spellings.get(spelling_key(name), name): roles[name] for name in roles}


def _with_what_the_lab_remembers(upload: Upload, seen: Preview, expected: Expectation, customs: Customs) -> Preview:
    """Read the headers again, if the user or the lab has given any of them a role."""
    labels, saved = seen.table.labels if seen.table else [], upload.options.roles
    fixed = ROLES if seen.table and seen.table.is_of_messages else {}
    spelt = _as_spelt_in(seen, seen.options.roles)
    given = {name: role for name, role in spelt.items() if name not in fixed and saved.get(name) != role}
    by_name = {name: role for name in seen.names if (role := customs.meaning_of(name, labels)) is not None}
    by_headers = _as_spelt_in(seen, customs.mappings.get(headers_key(labels), {}))
    by_headers = {name: role for name, role in by_headers.items() if name in seen.names}
    roles = combine_roles(labels, Vocabulary(seen.catalogue, {}), {**saved, **by_name}, by_headers, given) | fixed
    if roles != seen.options.roles:
        seen = _read_headers(upload, replace(seen.options, roles=roles), expected, customs)
    return replace(seen, given=given)


def check_named_columns(seen: Preview) -> None:
    """Refuse a typed name that is neither a column nor a test, as it would otherwise do nothing."""
    if seen.table and (absent := [name for name in seen.given if name not in seen.names]):
        raise MappingError(
            f"{seen.table.name} has no column {quoted(absent[0])}.",
            f"Its columns are {listed(list(map(quoted, seen.table.labels)), most=15)}.",
        )


def possible_markers(seen: Preview) -> list[str]:
    """List the file's markers, and its other tests and columns that hold mostly numbers or yes and no."""
    if seen.table is None:
        raise seen.problem or RefusalError("The file has not been read.")
    if seen.tests:
        return [marker or name for name, marker in seen.tests.items() if seen.options.roles.get(name) != IGNORE]
    names = []
    for label, meaning, cells in zip(seen.table.labels, seen.meanings, seen.table.cells.T, strict=True):
        values = [read_feature(cell, ".").value for cell in islice(filterfalse(is_blank, cells), MOST_CELLS_SAMPLED)]
        is_free = (
            meaning.role == IGNORE
            and label not in seen.options.roles
            and not Vocabulary(seen.catalogue, {}).meaning(label)
        )
        if meaning.is_marker or (is_free and 2 * sum(value == value for value in values) > len(values)):
            names.append(meaning.role if meaning.is_marker else label)
    return names


def _with_notices(upload: Upload, seen: Preview, table: Table) -> Table:
    notices = []
    for source in (upload.content, *upload.details):
        if isinstance(source, Source) and source.encoding:
            script = CODE_PAGES.get(source.encoding)
            notices.append(f"{source.name} is read as {source.encoding}{f' ({script})' if script else ''} text.")
    if recalled := [quoted(name) for name in seen.options.roles if name not in seen.given and not table.is_extract]:
        notices.append(f"Columns mapped as they were for an earlier file: {listed(recalled, most=60)}.")
    if checked := [f"{quoted(label)} ({FIELDS[kind].title.lower()})" for label, kind in seen.recognised.items()]:
        notices.append(f"Columns checked: {listed(checked, most=60)}.")
    unsettled = [each.label for each in seen.unsettled]
    unread = [label for label, role in zip(table.labels, seen.roles, strict=True) if role == IGNORE]
    unread = [label for label in unread if not (table.is_of_messages and label in ROLES)]
    if ignored := [quoted(label) for label in unread if label not in unsettled]:
        notices.append(f"Columns ignored: {listed(ignored, most=60)}. A lab keeps their cells with each sample.")
    if unsettled:
        notices.append(f"Columns with no known meaning: {listed(list(map(quoted, unsettled)), most=60)}.")
    return replace(table, notices=[*table.notices, *notices])


def plan_for(
    incoming: Incoming, expected: Expectation, customs: Customs, holdings: Callable[[Incoming], Holdings]
) -> Plan:
    """Put incoming results through every check, however they came, and say what would become of each."""
    check_by_themselves(incoming, expected, customs, dt.date.today())
    return reconcile(incoming, holdings(incoming), expected.critical_levels)


def preview(
    upload: Upload,
    options: ImportOptions,
    expected: Expectation,
    progress: Progress,
    holdings: Callable[[Incoming], Holdings] = lambda incoming: Holdings(),
    customs: Customs | None = None,
) -> Preview:
    """Read a file as far as it can be read, and say what would become of each row. Nothing is stored."""
    customs = customs or Customs()
    catalogue = expected.catalogue
    made = Preview(_canonical(options, catalogue), catalogue)
    lead = next((catalogue[name] for name in expected.critical_levels), None)
    try:
        progress("Finding the columns", 0.0)
        made = _read_headers(upload, made.options, expected, customs)
        made = _with_what_the_lab_remembers(upload, made, expected, customs)
        table = made.table
        if not table:
            raise RefusalError(f"{upload.content.name} is empty under its header.", "Export the results again.")
        vocabulary = Vocabulary(catalogue, made.options.roles)
        recognised = recognise_columns(table, made.meanings, vocabulary, made.options)
        unsettled = find_unsettled(table, made.meanings, recognised, vocabulary, made.options, customs, lead)
        if customs.is_a_lab:
            table = with_stray_results(table, made.meanings, vocabulary, _critical(expected, options), customs)
        made = replace(made, table=table, recognised=recognised, unsettled=unsettled)

        progress("Checking the rows", 0.2)
        table, options = _with_notices(upload, made, table), replace(made.options, recognised=recognised)
        incoming = read_table(table, made.meanings, expected, options, customs, dt.date.today(), unsettled)
        incoming = as_messages(incoming, table, catalogue) if table.is_of_messages else incoming
        progress("Checking the rows", 0.6)
        made = replace(made, unsettled=[*unsettled, *as_unsettled(incoming.unexplained)], captions=incoming.captions)
        return replace(made, plan=plan_for(incoming, expected, customs, holdings))
    except RefusalError as problem:
        if made.table and lead and customs.is_a_lab and not options.is_history:
            level = min(expected.critical_levels[lead.name])
            if warning := warning_of_critical_cells(made.table, made.meanings, made.tests, lead.name, level):
                problem.add_to_summary(warning)
        return replace(made, problem=problem)

"""Messages as a table, with a row for each observation. A held one can then be shown and corrected like any row."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from engine.core.columns import Objects, objects
from engine.core.errors import RefusalError
from engine.core.formatting import counted, listed, quoted
from engine.domain.catalogue import Catalogue
from engine.hl7.contents import chosen_id, refused_among
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.layout.message_rows import COLUMNS, LABELS, Line, Row, lines_of, unread_label
from engine.importing.layout.message_sequels import with_what_came_before
from engine.importing.layout.message_tests import Tests
from engine.importing.layout.table import MESSAGES, Table, find_table
from engine.importing.options import Customs, ImportOptions, QuestionError
from engine.importing.readers.cells import Sheet, Source
from engine.importing.readers.messages import Messages, Received, in_words

MOST_AUTHORITIES_OFFERED = 12


def _check_authority(received: Sequence[Received], name: str, given: str) -> None:
    """Ask which authority gives her ID, where a file has several and nobody has named one of them."""
    patients = [patient for each in received for patient in each.patients]
    found = list(dict.fromkeys(each.authority for her in patients for each in her.identifiers if each.authority))
    if found and not any(chosen_id(each.identifiers, given)[0] for each in patients) if given else len(found) > 1:
        told = f"No identifier in {name} is from {quoted(given)}. " if given else ""
        raise QuestionError(
            f"{told}The identifiers in {name} are from {listed(list(map(quoted, found)))}. Which gives the lab's IDs?",
            "id_authority",
            {each: each for each in found[:MOST_AUTHORITIES_OFFERED]},
        )


def _with_details(table: Table, details: list[Source], vocabulary: Vocabulary) -> Table:
    """Stack lists of women under it, as under a sheet."""
    cells = np.vstack([objects(table.labels), table.cells])
    both = find_table(Source(table.name, table.digest, [Sheet(MESSAGES, cells)]), details, vocabulary, "", {})
    for name in ("sheets", "rows", "has_visits"):
        getattr(both, name)[: len(table)] = getattr(table, name)
    places = dict(zip(table.labels, table.letters[MESSAGES], strict=True))
    letters = both.letters | {MESSAGES: [places.get(label, "") for label in both.labels]}
    return replace(
        table,
        labels=both.labels,
        cells=both.cells,
        sheets=both.sheets,
        rows=both.rows,
        has_visits=both.has_visits,
        letters=letters,
    )


def _laid_out(lines: Sequence[Line]) -> tuple[dict[str, str], Objects]:
    """Give each column's label and place, and the cells. After the fixed columns is one for each unread place."""
    places = sorted({place for line in lines for place, _ in line.row.unread})
    column = {place: number for number, place in enumerate(places, len(LABELS))}
    cells = np.full((len(lines), len(LABELS) + len(places)), "", dtype=object)
    cells[:, : len(LABELS)] = [line.row[:-1] for line in lines]
    for own, line in zip(cells, lines, strict=True):
        for place, words in dict.fromkeys(line.row.unread):
            own[column[place]] = f"{own[column[place]]}; {words}" if own[column[place]] else words
    return COLUMNS | {unread_label(place): place for place in places}, cells


def _other_news(source: Messages, lines: list[Line], authority: str, tests: Tests, customs: Customs) -> Iterator[Line]:
    """Give what is unread of the lab's women, and of those whom the file enrols. A marker's row has its own."""
    measured = {(line.sheet, line.row.patient_id) for line in lines if line.markers}
    women = {*customs.women(), *(her for _, her in measured)} - {""}
    for each in (each for each in source.other_news if customs.link.takes_tests or not each.message.is_a_test):
        for patient in each.patients:
            if (her := chosen_id(patient.identifiers, authority)[0]) in women and (each.title, her) not in measured:
                yield from lines_of(each, patient, authority, tests)


def message_table(
    source: Messages,
    details: list[Source],
    catalogue: Catalogue,
    critical: Mapping[str, float],
    options: ImportOptions,
    customs: Customs,
) -> Table:
    """`details` are files that give risk groups or outcomes by ID."""
    received, unread = source.received, Counter(source.unread)
    if customs.is_a_lab and not customs.link.takes_tests:
        unread += Counter({"not marked as live (P) in MSH-11": sum(not each.message.is_live for each in received)})
        received = [
            each if each.message.is_live else each._replace(patients=refused_among(each.patients))
            for each in received
            if not each.message.is_a_test
        ]
    authority = options.id_authority or customs.link.id_authority
    if options.enrols and (
        customs.is_a_lab or any(her.orders and not her.is_refused for each in received for her in each.patients)
    ):
        _check_authority(received, source.name, authority)  # the link has nobody to ask, and holds such a row
    mapped = {name: role for name, role in options.roles.items() if name not in COLUMNS}
    levels = [(catalogue[name], level) for name, level in critical.items()]
    tests = Tests(Vocabulary(catalogue, mapped), {**customs.answers, **options.answers}, levels)
    lines, earlier = (
        [line for each in some for patient in each.patients for line in lines_of(each, patient, authority, tests)]
        for some in (received, source.earlier)
    )
    lines = lines if customs.is_a_lab else [line for line in lines if line.is_sample]
    received = [each for each in received if not all(her.is_refused for her in each.patients)]
    if source.other_news and customs.is_a_lab and not options.is_history:
        lines += list(_other_news(source, lines, authority, tests, customs))
    if not lines and (news := [*source.news, *source.moves]):
        # It may still cancel or move a sample, so each woman that it speaks of gets an empty row.
        women = customs.women()
        lines = [
            Line(each.title, patient.segment.number, Row(her), False)
            for each in news
            for patient in each.patients
            for identifiers in (patient.identifiers, patient.former_identifiers)
            if (her := chosen_id(identifiers, authority)[0]) in women
        ]
    if not lines:
        unread.update(f"of the kind {each.message.kind}" for each in received)
        what = f" Its messages are {in_words(unread)}." if unread else ""
        raise RefusalError(f"{source.name} has no result to read.{what}", "Results come as ORU^R01.")
    lines = list(with_what_came_before(lines, earlier, customs.held_rows()))
    columns, cells = _laid_out(lines)
    notices = [f"{counted(len(received), 'message is', 'messages are')} read, with a row for each observation."]
    table = Table(
        source.name,
        source.digest,
        list(columns),
        cells,
        objects(line.sheet for line in lines),
        np.array([line.segment for line in lines]),
        np.array([line.is_sample for line in lines]),
        {MESSAGES: list(columns.values())},
        is_extract=True,
        notices=[*notices, f"Messages not read: {in_words(unread)}."] if unread else notices,
        synonyms=[each for each in tests.spellings if each not in COLUMNS],
    )
    return _with_details(table, details, Vocabulary(catalogue, options.roles)) if details else table

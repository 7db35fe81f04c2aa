"""Messages as a table, with a row for each observation. A held one can then be shown and corrected like any row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.columns import objects
from engine.core.errors import RefusalError
from engine.core.formatting import counted, listed, quoted
from engine.domain.catalogue import Catalogue
from engine.hl7.contents import chosen_id
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.layout.message_rows import COLUMNS, LABELS, lines_of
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
    letters = both.letters | {MESSAGES: [COLUMNS.get(label, "") for label in both.labels]}
    return replace(
        table,
        labels=both.labels,
        cells=both.cells,
        sheets=both.sheets,
        rows=both.rows,
        has_visits=both.has_visits,
        letters=letters,
    )


def message_table(
    source: Messages, details: list[Source], catalogue: Catalogue, options: ImportOptions, customs: Customs
) -> Table:
    """`details` are files that give risk groups or outcomes by ID."""
    received, unread = source.received, Counter(source.unread)
    if customs.is_a_lab and not customs.link.takes_tests:
        received = [each for each in received if each.message.is_live]
        unread += Counter({"not marked as live (P) in MSH-11": len(source.received) - len(received)})
    authority = options.id_authority or customs.link.id_authority
    if options.enrols and (customs.is_a_lab or any(her.orders for each in received for her in each.patients)):
        _check_authority(received, source.name, authority)  # the link has nobody to ask, and holds such a row
    mapped = {name: role for name, role in options.roles.items() if name not in COLUMNS}
    tests = Tests(Vocabulary(catalogue, mapped), {**customs.answers, **options.answers})
    lines, earlier = (
        [line for each in some for patient in each.patients for line in lines_of(each, patient, authority, tests)]
        for some in (received, source.earlier)
    )
    lines = lines if customs.is_a_lab else [line for line in lines if line.is_sample]
    if not lines:
        unread.update(f"of the kind {each.message.kind}" for each in received)
        what = f" Its messages are {in_words(unread)}." if unread else ""
        raise RefusalError(f"{source.name} has no result to read.{what}", "Results come as ORU^R01.")
    lines = list(with_what_came_before(lines, earlier, customs.held_rows()))
    cells = np.empty((len(lines), len(LABELS)), dtype=object)
    cells[:] = [line.row for line in lines]
    notices = [f"{counted(len(received), 'message is', 'messages are')} read, with a row for each observation."]
    table = Table(
        source.name,
        source.digest,
        list(COLUMNS),
        cells,
        objects(line.sheet for line in lines),
        np.array([line.segment for line in lines]),
        np.array([line.is_sample for line in lines]),
        {MESSAGES: list(COLUMNS.values())},
        is_extract=True,
        notices=[*notices, f"Messages not read: {in_words(unread)}."] if unread else notices,
        synonyms=[each for each in tests.spellings if each not in COLUMNS],
    )
    return _with_details(table, details, Vocabulary(catalogue, options.roles)) if details else table

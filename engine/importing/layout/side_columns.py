"""The columns that stand beside the results, and which visits and markers each speaks of."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from engine.core.columns import Mask, Objects, distinct, map_distinct, repeated
from engine.importing.cell_parsers.codings import header_coding, without_coding
from engine.importing.cell_parsers.fields import LOOSELY_NAMED
from engine.importing.cell_parsers.headers import Meaning, Vocabulary
from engine.importing.incoming import CONCEALMENT, CONTACT, HIDDEN, IDENTIFIER, IGNORED, NOWHERE, STRUCK_OUT, Aside
from engine.importing.layout.column_kinds import KINDS
from engine.importing.layout.grid import Grid
from engine.importing.options import IGNORE, ImportOptions
from engine.importing.readers.cells import Cell, cell_text

_OF_CONTACT = ("name", "given_name", "family_name", "address", "gp", "consultant", "phone", "email")
_DIGIT = re.compile(r"\d")
_IDENTIFIERS = ("national_id", "sample_id", "platform", "lot", "site")


def as_aside(grid: Grid, index: int, kind: str, markers: Sequence[str] = (), among: Mask | bool = True) -> Aside:
    """Give a column's texts for the entries `among` those chosen, with any code spelt out as its header explains it."""
    label = grid.table.labels[index]
    codes, cells = distinct(grid.cells[:, index])
    coding = header_coding(label)
    texts = [coding.get(text, text) for text in map(cell_text, cells)]
    return Aside(label, kind, index, [*texts, ""], np.where(among, codes[grid.row], len(texts)), markers)


def concealment(grid: Grid) -> Aside:
    """Say which entries are hidden or struck out."""
    table, ways = grid.table, ["", HIDDEN, STRUCK_OUT]
    codes = np.array([ways.index(table.concealed.get(table.key(row), "")) for row in range(len(table))])
    return Aside("", CONCEALMENT, NOWHERE, ways, codes[grid.row])


def captions_as_asides(grid: Grid) -> list[Aside]:
    """Give the table's captions, in as many asides as it takes for each row to have all of its own."""
    table = grid.table
    layers = defaultdict[tuple[str, str], list[Objects]](list)
    in_sheet = {sheet: np.flatnonzero(table.sheets == sheet) for sheet in {each.sheet for each in table.captions}}
    in_sheet = {sheet: rows[np.argsort(table.rows[rows])] for sheet, rows in in_sheet.items()}
    numbers = {sheet: table.rows[rows] for sheet, rows in in_sheet.items()}
    for each in dict.fromkeys(table.captions):
        rows = in_sheet[each.sheet][slice(*np.searchsorted(numbers[each.sheet], (each.first, each.last + 1)))]
        own = layers[each.kind, each.label]
        if (layer := next((texts for texts in own if np.isin(texts[rows], ("", each.text)).all()), None)) is None:
            own.append(layer := repeated("", len(table)))
        layer[rows] = each.text
    coded = ((key, *distinct(layer)) for key, own in layers.items() for layer in own)
    return [Aside(label, kind, NOWHERE, list(texts), codes[grid.row]) for (kind, label), codes, texts in coded]


def contact_columns(grid: Grid, meanings: list[Meaning]) -> list[Aside]:
    return [as_aside(grid, index, CONTACT) for index, meaning in enumerate(meanings) if meaning.role in _OF_CONTACT]


def identifier_columns(grid: Grid, meanings: list[Meaning]) -> list[Aside]:
    """Give the words in the columns for her number, a sample, a platform, a lot or a site. A code says nothing."""

    def words(cell: Cell) -> str:
        return cell if isinstance(cell, str) and (" " in cell or not _DIGIT.search(cell)) else ""

    asides = []
    for index in (index for index, meaning in enumerate(meanings) if meaning.role in _IDENTIFIERS):
        codes, texts = distinct(map_distinct(grid.cells[:, index], words))
        asides.append(Aside(grid.table.labels[index], IDENTIFIER, index, list(texts), codes[grid.row]))
    return asides


def _entries_spoken_of(grid: Grid, index: int, meanings: list[Meaning], vocabulary: Vocabulary) -> Mask:
    is_own = [index in slot.fields.values() for slot in grid.slots]
    if len(grid.slots) > 1 and not 0 < sum(is_own) < len(is_own):
        # A number names a visit only where every visit has such a column. A lone "Field 3" speaks of them all.
        labels = [without_coding(label) for label in grid.table.labels]
        stems = [re.sub(r"\d", "", label) for label in labels]
        is_series = stems.count(stems[index]) == len(grid.slots)
        numbers = re.findall(r"\d+", vocabulary.without_markers(labels[index])) if is_series else []
        is_own = [any(str(meanings[r.column].visit) in numbers for r in slot.results) for slot in grid.slots]
    return np.array(is_own)[grid.slot] if any(is_own) else np.ones(len(grid), dtype=bool)


def side_columns(
    grid: Grid, meanings: list[Meaning], recognised: Mapping[str, str], vocabulary: Vocabulary, options: ImportOptions
) -> list[Aside]:
    """List those that are to be looked through: all but the fields that are read."""
    measured = {meaning.role for meaning in meanings if meaning.is_marker}
    return [
        as_aside(
            grid,
            index,
            IGNORED
            if options.roles.get(label) == IGNORE
            else recognised.get(label, IGNORE if meaning.role in LOOSELY_NAMED else meaning.role),
            [marker for marker in vocabulary.markers_in(label) if marker in measured],
            _entries_spoken_of(grid, index, meanings, vocabulary),
        )
        for index, (label, meaning) in enumerate(zip(grid.table.labels, meanings, strict=True))
        if label in recognised or meaning.role in (IGNORE, "flag", *KINDS, *LOOSELY_NAMED)
    ]

"""What a sheet says outside its columns, made into columns at its right."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from engine.core.columns import Objects, known, repeated
from engine.importing.layout.header_rows import Header
from engine.importing.readers.cells import Sheet

NOTES = "Notes on cells"


def with_columns(sheet: Sheet, header: Header, added: Mapping[str, Objects]) -> tuple[Sheet, Header]:
    right = np.column_stack(list(added.values()))
    right[header.rows[-1]] = list(added)
    return replace(sheet, cells=np.hstack([sheet.cells, right])), replace(header, labels=[*header.labels, *added])


def with_notes_in_a_column(sheet: Sheet, header: Header) -> tuple[Sheet, Header]:
    """A note on any cell of a row is a comment on that row."""
    notes = defaultdict(list)
    for (row, _), text in sorted(sheet.notes.items()) if header.rows else ():
        if header.rows[-1] < row < len(sheet.cells) and known(sheet.cells[row]).any():
            notes[row].append(text)
    if not notes:
        return sheet, header
    column = repeated("", len(sheet.cells))
    column[list(notes)] = ["; ".join(texts) for texts in notes.values()]
    return with_columns(sheet, header, {NOTES: column})

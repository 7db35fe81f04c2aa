"""Where in a table each entry came from. This is all that the checks and the store know of its cells."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Ints, Objects, map_distinct, objects, repeated
from engine.importing.incoming import Unsettled
from engine.importing.layout.grid import Grid
from engine.importing.layout.message_rows import COLUMNS
from engine.importing.layout.saved_cells import describe_layout, encode_cells
from engine.importing.options import ImportOptions
from engine.importing.readers.cells import cell_text


@dataclass(frozen=True)
class SheetOrigin:
    """A place is a column of the table."""

    grid: Grid
    kept_columns: list[int]  # those whose cells are stored as they are written
    has_corrections: bool
    meanings: Sequence[str]  # the role of each column
    unsettled: Sequence[Unsettled]
    unexplained: Mapping[str, Objects]  # each entry's unsettled words from outside the columns, by label

    @property
    def name(self) -> str:
        return self.grid.table.name

    @property
    def digest(self) -> str:
        return self.grid.table.digest

    @property
    def rows(self) -> Ints:
        return self.grid.row

    @property
    def labels(self) -> Sequence[str]:
        return self.grid.table.labels

    def has(self, field: str) -> bool:
        return self.grid.has(field)

    def places(self, field: str) -> Ints:
        return self.grid.columns(field)

    def field_at(self, entry: int, place: int) -> str:
        return self.grid.role(entry, place)

    def address(self, entry: int, place: int) -> str:
        return self.grid.table.address(self.rows[entry], place)

    def written(self, entries: Ints, place: int) -> Objects:
        return map_distinct(self.grid.cells[self.rows[entries], place], cell_text)

    def signature(self, entry: int, patient_id: str) -> str:
        """Hash the cells as they came, so that it does not depend on corrections."""
        texts = [str(self.grid.slot[entry]), *map(cell_text, self.grid.table.cells[self.rows[entry]])]
        if self.grid.table.is_of_messages:  # whose later columns depend on the messages that came with it
            texts[len(COLUMNS) + 1 :] = filter(None, texts[len(COLUMNS) + 1 :])
        if patient_id not in texts and not self.has_corrections:
            texts.append(patient_id)  # it was copied down a block
        return hashlib.blake2b("\0".join(texts).encode(errors="replace"), digest_size=16).hexdigest()

    def as_received(self, entry: int) -> str:
        return encode_cells(self.grid.cells[self.rows[entry], : len(self.labels)])

    def kept_as_written(self, entries: Ints) -> Objects:
        if not (self.kept_columns or self.unexplained):
            return repeated("", len(entries))
        labels = [self.labels[column] for column in self.kept_columns] + list(self.unexplained)
        cells = self.grid.cells[:, self.kept_columns][self.rows[entries]]
        rows = (
            {label: cell_text(cell) for label, cell in zip(labels, row, strict=True) if cell != ""}
            for row in np.column_stack([cells, *(texts[entries] for texts in self.unexplained.values())])
        )
        return objects(json.dumps(row) if row else "" for row in rows)

    def describe(self, options: ImportOptions) -> str:
        return describe_layout(self.grid.table, options, self.meanings, self.unsettled)

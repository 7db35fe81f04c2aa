"""A table seen as entries: one for each row, or for each visit of a row that holds several."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.columns import Array, Ints, Mask, Objects, distinct, known, objects, repeated
from engine.importing.incoming import NOWHERE
from engine.importing.layout.mapping import Slot
from engine.importing.layout.table import Table
from engine.importing.readers.cells import Cell


@dataclass(frozen=True)
class Grid:
    table: Table
    cells: Objects  # the table's with the user's corrections, and a blank last column for NOWHERE to point at
    slots: list[Slot]
    row: Ints  # of each entry, in the table
    slot: Ints

    def __len__(self) -> int:
        return len(self.row)

    @cached_property
    def _no_causes(self) -> Objects:
        """One array serves every field that is absent, as each is slow to make for a large table."""
        causes = repeated("", len(self))
        causes.flags.writeable = False
        return causes

    def has(self, role: str) -> bool:
        return any(role in slot.fields for slot in self.slots)

    def label(self, role: str) -> str:
        return next(self.table.labels[slot.fields[role]] for slot in self.slots if role in slot.fields)

    def columns(self, role: str) -> Ints:
        return np.array([slot.fields.get(role, NOWHERE) for slot in self.slots])[self.slot]

    def role(self, entry: int, column: int) -> str:
        """The field that a column holds for an entry; "result" for any marker's."""
        slot = self.slots[self.slot[entry]]
        roles = {index: role for role, index in slot.fields.items()} | {r.column: "result" for r in slot.results}
        return roles.get(column, "")

    def field(self, role: str) -> Objects:
        return self.cells[self.row, self.columns(role)] if self.has(role) else repeated("", len(self))

    def is_filled(self, role: str) -> Mask:
        return known(self.field(role)) if self.has(role) else np.zeros(len(self), dtype=bool)

    def read(
        self, role: str, reader: Callable[[Cell], tuple[object, str]], dtype: type = object
    ) -> tuple[Array, Objects]:
        """A field's values, and causes where it has none, reading each distinct cell once."""
        if not self.has(role):
            blank = reader("")[0]
            return repeated(blank, len(self)) if dtype is object else np.full(len(self), blank, dtype), self._no_causes
        codes, cells = distinct(self.field(role))
        readings = [reader(cell) for cell in cells]
        values: Array = np.fromiter((value for value, _ in readings), dtype=dtype, count=len(readings))
        return values[codes], objects(cause for _, cause in readings)[codes]

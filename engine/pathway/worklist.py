"""Each woman's latest standing and need, searched and sorted for the window."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from engine.core.columns import Columns, Floats, Ints, Mask, Objects, known, map_distinct
from engine.core.formatting import fold


class SignOff(IntEnum):
    """Of her report as it would read now."""

    AMENDED = 0  # a draft that replaces an issued report
    DRAFT = 1
    ISSUED = 2

    @property
    def word(self) -> str:
        return ("To amend", "Draft", "Issued")[self]


@dataclass
class Worklist(Columns):
    patient_id: Objects
    name: Objects
    standing: Ints
    waiting: Mask
    birth_day: Floats
    age: Floats
    day: Floats
    risk: Floats
    due_day: Floats
    paused_until: Floats
    need: Ints
    urgency: Ints
    cause_gone: Mask  # she has an open call whose cause has gone
    rules_id: Ints
    sign_off: Ints
    action: Objects  # of her latest visit
    pathway: Objects  # what takes the place of that
    basis: Objects  # changes whenever her report would

    @property
    def as_shown(self) -> dict[str, str]:
        """What a signer would see of each. A pause or a stop changes a draft, but leaves an issued report alone."""
        return dict(zip(self.patient_id, self.basis + self.pathway, strict=True))

    @cached_property
    def has_names(self) -> bool:
        return bool(known(self.name).any())

    @cached_property
    def has_dates(self) -> bool:
        return bool(known(self.day).any())

    @cached_property
    def _searchable(self) -> list[str]:
        return [fold(f"{patient_id} {name}") for patient_id, name in zip(self.patient_id, self.name, strict=True)]

    def find(self, text: str, standings: Sequence[int], sort_by: str = "standing", reverse: bool = False) -> Ints:
        """Find women with every word of `text` in their ID or name, in any of `standings` if some are given."""
        found = np.flatnonzero(np.isin(self.standing, standings)) if standings else np.arange(len(self))
        for word in fold(text).split():
            found = found[np.array([word in self._searchable[her] for her in found.tolist()], dtype=bool)]
        if sort_by != "standing":  # which is the order that they are already in
            keys = getattr(self, sort_by)[found]
            keys = map_distinct(keys, _natural_order) if keys.dtype == object else -keys if sort_by == "risk" else keys
            found = found[np.argsort(keys, kind="stable")]
        return found[::-1] if reverse else found


def _natural_order(text: str) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), fold(text))

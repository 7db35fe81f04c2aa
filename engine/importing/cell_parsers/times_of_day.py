"""The time of day in a cell, whether it stands alone or follows a date."""

import math
import re
from collections.abc import Iterable

from engine.core.formatting import MINUTES_A_DAY
from engine.importing.readers.cells import Cell, Moment, cell_text

_CLOCK = re.compile(r"(?:^|[\sT_,]|(?<=\d{4}):)(\d\d?)[:h](\d\d)(?::\d\d(?:[.,]\d+)?)?\s*(?:([ap])\.?m\b)?", re.I)
_AFTER_COMPACT_DATE = re.compile(r"(?:19|20)\d{6}T?(\d\d)(\d\d)()(?:\d\d)?(?:[+-]\d{4})?$")
_DIGITS_ALONE = re.compile(r"(\d\d?)\.?(\d\d)()$")
_NUMBER = re.compile(r"[\d.]*[1-9][\d.]*")
LARGEST_SERIAL = 80_000


def minute_of_day(cell: Cell, stands_alone: bool = False) -> float:
    """NaN if it gives none. Midnight is none, since that is how most systems write a date with no time."""
    if isinstance(cell, Moment):
        return cell.minute or math.nan
    if isinstance(cell, float) and 0 < cell < (1 if stands_alone else LARGEST_SERIAL):
        return round(cell % 1 * MINUTES_A_DAY) % MINUTES_A_DAY or math.nan
    text = cell_text(cell)
    found = _CLOCK.search(text) or _AFTER_COMPACT_DATE.match(text) or (stands_alone and _DIGITS_ALONE.match(text))
    if not found or int(found[1]) > 23 or int(found[2]) > 59:
        return math.nan
    hour = int(found[1]) % 12 + (12 if found[3].lower() == "p" else 0) if found[3] else int(found[1])
    return 60 * hour + int(found[2]) or math.nan


def are_clock_times(cells: Iterable[Cell]) -> bool:
    """A column called Time may count years or weeks, in which 0.25 is no time of day, since 1 and 2.5 are none."""
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell_text(cell))]
    return sum(math.isnan(minute_of_day(cell, stands_alone=True)) for cell in numbers) <= len(numbers) / 4

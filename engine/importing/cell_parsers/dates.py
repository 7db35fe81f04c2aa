"""Dates in any usual spelling. Day and month keep one order down a column, and it is never guessed."""

import datetime as dt
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from engine.core.formatting import quoted, spelling_key, to_day
from engine.importing.cell_parsers.headers import DATE_HINT
from engine.importing.cell_parsers.months import ENGLISH_MONTHS, months_named
from engine.importing.cell_parsers.words import is_blank
from engine.importing.options import QuestionError
from engine.importing.readers.cells import Cell, Fault, cell_text

_TIME = re.compile(
    r"(?:(?:[T_:,\s]|\bat\b)+\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?|(?<=[-./]\d{4})\s+\d\d?[.h]?\d\d(?:\.\d\d)?)"
    r"\s*(?:[ap]\.?m\.?)?\s*(?:Z|UTC|[A-Z]{2,3}T|[+-]\d\d:?(?:\d\d)?)?$",
    re.I,
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+", re.I)
_ORDINAL = re.compile(
    r"(?<=\d)(?:st|nd|rd|th)\b|\b(?:of|de)\b|[年月日년월일]|(?<=\d{4})\s*(?:\u0433|r|\u0440)\.?$", re.I
)
_DOUBT = re.compile(r"[?~≈<>]")
_LETTERS = re.compile(r"[^\W\d_]{2}")
_PART = re.compile(r"[0-9]+|[^\W\d_]+")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:T?\d{4}(?:\d\d)?(?:[+-]\d{4})?)?")
_COMPACT_YEAR_LAST = re.compile(r"(\d\d?)(\d\d)((?:19|20)\d\d)")
_TWO_DIGIT_PARTS = re.compile(r"(\d\d)-(\d\d)-(\d\d)\b")
_SERIAL = re.compile(r"[0-9]{4,5}(?:[.,][0-9]+)?")
_COUNT_OF_DAYS = re.compile(r"-?[0-9]{1,5}(?:[.,][0-9]+)?")
EARLIEST_SAMPLE = dt.date(1980, 1, 1)  # CA125 was found in 1981
SERIALS = (3000, 80_000)  # a smaller number is more likely a year or an age
ORDERS = {"dmy": "Day first", "mdy": "Month first"}
EVERY_ORDER = ORDERS | {"ymd": "Year first"}


@dataclass(frozen=True)
class Calendar:
    latest_year: int  # a two-digit year is this one or the nearest before it
    from_1904: bool
    months: Mapping[str, int] = field(default_factory=lambda: ENGLISH_MONTHS)
    origin: dt.date | None = None  # from which a bare number counts days, if not as Excel does


@dataclass(frozen=True)
class Written:
    """A cell read each way. They differ only where its day and month are both numbers."""

    dmy: dt.date | None
    mdy: dt.date | None
    ymd: dt.date | None = None


def _date(year: str, month: int, day: int, calendar: Calendar) -> dt.date | None:
    if len(year) not in (2, 4) or max(month, day) > 31:
        return None
    full = int(year) if len(year) == 4 else calendar.latest_year - (calendar.latest_year - int(year)) % 100
    try:
        return dt.date(full, month, day) if full >= 1850 else None
    except ValueError:
        return None


def _parts(text: str) -> list[str]:
    return _PART.findall(_ORDINAL.sub(" ", _WEEKDAY.sub("", _TIME.sub("", text))))


def months_of(cells: Iterable[Cell]) -> Mapping[str, int]:
    """Find what the months' names in these cells mean."""
    written = (_parts(cell) for cell in cells if isinstance(cell, str) and len(cell) <= 60 and _LETTERS.search(cell))
    words = ([part for part in parts if not part.isdecimal()] for parts in written if len(parts) == 3)
    return months_named({spelling_key(each[0]) for each in words if len(each) == 1})


def is_count_of_days(cell: Cell) -> bool:
    return isinstance(cell, float | str) and _COUNT_OF_DAYS.fullmatch(cell_text(cell)) is not None


def looks_like_a_date(cell: Cell) -> bool:
    """A bare number does not."""
    if is_count_of_days(cell) or isinstance(cell, float):
        return False
    written = read_date(cell, Calendar(dt.date.today().year, False, months_of([cell])))
    return bool(written.dmy or written.mdy)


def is_stand_in_date(text: str) -> bool:
    """Tell a date that a system writes where it has none, such as 0000-00-00 or 31/12/9999."""
    is_zeros = re.fullmatch(r"0[0\W_T]{5,}", text)
    return bool(
        is_zeros or re.search(r"(?<!\d)(?:0001|1[78]\d\d|1900|2999|4712|9999)(?:\D|$|\d{4}$)|1970-01-01", text[:11])
    )


def read_date(cell: Cell, calendar: Calendar) -> Written:
    if isinstance(cell, dt.date):
        return Written(cell, cell, cell)
    text = cell_text(cell)
    date = None
    if isinstance(cell, Fault) or len(text) > 60 or _DOUBT.search(text):
        return Written(None, None)
    if (compact := _COMPACT_YEAR_LAST.fullmatch(text)) and (len(text) == 7 or int(text[4:6]) > 12):
        text = "/".join(compact.groups())
    if compact := _COMPACT.fullmatch(text):
        date = _date(compact[1], int(compact[2]), int(compact[3]), calendar)
    elif calendar.origin and _COUNT_OF_DAYS.fullmatch(text):
        date = calendar.origin + dt.timedelta(float(text.replace(",", ".")) // 1)
    elif _SERIAL.fullmatch(text):
        serial = int(float(text.replace(",", ".")))
        if SERIALS[0] <= serial <= SERIALS[1]:
            date = (dt.date(1904, 1, 1) if calendar.from_1904 else dt.date(1899, 12, 30)) + dt.timedelta(serial)
    elif len(parts := _parts(text)) == 3:
        numbers = [part for part in parts if part.isdecimal()]
        if len(numbers) == 2:
            month = calendar.months.get(spelling_key(next(part for part in parts if not part.isdecimal())), 0)
            day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
            date = _date(year, month, int(day), calendar)
        elif len(numbers) == 3 and len(parts[0]) == 4:
            date = _date(parts[0], int(parts[1]), int(parts[2]), calendar)
        elif len(numbers) == 3:
            first, second = int(parts[0]), int(parts[1])
            year_first = _date(parts[0], second, int(parts[2]), calendar) if _TWO_DIGIT_PARTS.match(text) else None
            return Written(
                _date(parts[2], second, first, calendar), _date(parts[2], first, second, calendar), year_first
            )
    return Written(date, date, date)


@dataclass(frozen=True)
class DateColumn:
    label: str
    cells: Sequence[Cell]  # the distinct ones
    readings: Sequence[Written]

    def proofs(self) -> dict[str, Cell]:
        """For each order, a cell that can only be read that way."""
        return {
            "dmy" if reading.dmy else "mdy": cell
            for cell, reading in zip(self.cells[::-1], self.readings[::-1], strict=True)
            if (reading.dmy is None) != (reading.mdy is None)
        }

    def doubtful(self) -> list[Cell]:
        pairs = zip(self.cells, self.readings, strict=True)
        return [cell for cell, reading in pairs if reading.dmy and reading.mdy and reading.dmy != reading.mdy]

    def days(self, order: str) -> tuple[list[float], list[str]]:
        """Each distinct cell as a day, or the cause of its having none."""
        days, causes = [], []
        for cell, reading in zip(self.cells, self.readings, strict=True):
            date = getattr(reading, order or "dmy")
            days.append(to_day(date) if date else float("nan"))
            if date or is_blank(cell):
                causes.append("")
            elif isinstance(cell, Fault):
                causes.append(cell.cause)
            else:
                how = f" with the {EVERY_ORDER[order].lower()}" if reading.dmy or reading.mdy else ""
                causes.append(f"{quoted(cell_text(cell))} is not a date{how}.")
        return days, causes


def choose_order(column: DateColumn, others: Sequence[DateColumn], usual: str = "") -> str:
    """Give the order that the column proves, or else the file's other dates, or else the lab's `usual` one."""
    if hint := DATE_HINT.search(column.label):
        stated = "".join(part[0] for part in hint.group(1, 3, 4)).lower()
        if stated == "ymd" or (stated in ORDERS and set(column.proofs()) <= {stated}):
            return stated
    _check_year_is_not_first(column, others)
    own = column.proofs()
    proofs = own or {order: cell for other in others for order, cell in other.proofs().items()}
    if usual and (other := next((order for order in proofs if order != usual), "")):
        raise QuestionError(
            f"This lab's dates have the {ORDERS[usual].lower()}, but {cell_text(proofs[other])} has the "
            f"{ORDERS[other].lower()}. Which comes first in this file? Rows that do not fit will be held back.",
            "date_order",
            ORDERS,
        )
    if usual:
        return usual
    if len(proofs) == 1:
        return next(iter(proofs))
    if len(own) == 2:
        raise QuestionError(
            f"In {quoted(column.label)}, {cell_text(own['dmy'])} has the day first and {cell_text(own['mdy'])} has "
            "the month first. Which comes first? Rows that do not fit will be held back.",
            "date_order",
            ORDERS,
        )
    if doubtful := column.doubtful():
        raise QuestionError(
            f"The dates in {quoted(column.label)}, such as {cell_text(doubtful[0])}, are ambiguous. Does the day or "
            "the month come first?",
            "date_order",
            ORDERS,
        )
    return ""


def _check_year_is_not_first(column: DateColumn, every_column: Sequence[DateColumn]) -> None:
    """23-01-15 could be in 2015 or 2023, unless some date in the file cannot have its year first."""
    readings = [reading for each in every_column for reading in each.readings if reading.dmy or reading.mdy]
    unclear = [
        cell for cell, each in zip(column.cells, column.readings, strict=True) if each.ymd not in (None, each.dmy)
    ]
    if unclear and all(reading.ymd for reading in readings):
        raise QuestionError(
            f"The dates in {quoted(column.label)}, such as {cell_text(unclear[0])}, are ambiguous. Does the day, the "
            "month or the year come first?",
            "date_order",
            EVERY_ORDER,
        )


def check_not_half_converted(column: DateColumn) -> None:
    """Excel, opening dates in the other order, swaps day and month where it can and leaves the rest as text."""
    real = [cell for cell in column.cells if isinstance(cell, dt.date)]
    swappable = real and all(date.day <= 12 for date in real) and any(date.day != date.month for date in real)
    if swappable and (proofs := column.proofs()) and not column.doubtful():
        raise QuestionError(
            f"In {quoted(column.label)} only the dates up to the 12th are real dates, and the rest, such as "
            f"{cell_text(next(iter(proofs.values())))}, are text. Excel does this when it swaps day and month. "
            "Import the original export instead, or check these dates against it.",
            "trust_dates",
            {"yes": "I have checked: the dates are right"},
        )

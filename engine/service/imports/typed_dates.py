"""A date typed in a form, in any spelling that a file may have."""

import datetime as dt

from engine.core.errors import RefusalError
from engine.core.formatting import DateFormat, long_date, quoted, to_day
from engine.importing.cell_parsers.dates import Calendar, is_count_of_days, months_of, read_date
from engine.importing.options import DATE_ORDER

__all__ = ["DATE_ORDER"]

YEARS_AHEAD = 5  # a two-digit year may be that of an appointment


class DateOrderError(RefusalError):
    """The date is one of two `days`, by whether its day or its month comes first."""

    def __init__(self, text: str, days: dict[str, float]) -> None:
        super().__init__(f"{quoted(text)} could be {' or '.join(map(long_date, days.values()))}.", "Which is it?")
        self.days = days


def typed_day(text: str, style: DateFormat, usual_order: str = "") -> float:
    """Read a date by the lab's date format, or else by the order of its files' dates. The order is never guessed."""
    if not (text := text.strip()):
        raise RefusalError("It needs a date.", "Type one such as 14 Oct 1962.")
    written = read_date(text, Calendar(dt.date.today().year + YEARS_AHEAD, False, months_of([text])))
    in_order = {"dmy": [written.dmy], "mdy": [written.mdy]}
    readings = in_order.get(style) or in_order.get(usual_order) or [written.dmy, written.mdy]
    days = list(dict.fromkeys(to_day(date) for date in readings if date))
    if not days or is_count_of_days(text):
        raise RefusalError(f"{quoted(text)} is not a date.", "Type one such as 14 Oct 1962.")
    if len(days) > 1:
        raise DateOrderError(text, dict(zip(in_order, days, strict=True)))
    return days[0]

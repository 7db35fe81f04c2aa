"""A date typed in a form, in any spelling that a file may have."""

import datetime as dt

from engine.core.errors import RefusalError
from engine.core.formatting import DateFormat, long_date, quoted, to_day
from engine.importing.cell_parsers.dates import Calendar, is_count_of_days, months_of, read_date

YEARS_AHEAD = 5  # a two-digit year may be that of an appointment


def typed_day(text: str, style: DateFormat) -> float:
    """The lab's date format says whether the day or the month comes first. If it does not, that is never guessed."""
    if not (text := text.strip()):
        raise RefusalError("It needs a date.", "Type one such as 14 Oct 1962.")
    written = read_date(text, Calendar(dt.date.today().year + YEARS_AHEAD, False, months_of([text])))
    readings = {"dmy": [written.dmy], "mdy": [written.mdy]}.get(style, [written.dmy, written.mdy])
    days = list(dict.fromkeys(to_day(date) for date in readings if date))
    if not days or is_count_of_days(text):
        raise RefusalError(f"{quoted(text)} is not a date.", "Type one such as 14 Oct 1962.")
    if len(days) > 1:
        raise RefusalError(
            f"{quoted(text)} could be {' or '.join(map(long_date, days))}.",
            "Type the month's name, or choose a date format of numbers in Settings.",
        )
    return days[0]

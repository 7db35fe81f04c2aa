"""How numbers, dates and risks are written, everywhere that people read them."""

import datetime as dt
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal

EPOCH = dt.date(1970, 1, 1)
DAYS_A_YEAR = 365.25
MINUTES_A_DAY = 24 * 60
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
RAREST_SHOWN = 1_000_000
DateFormat = Literal["long", "dmy", "mdy", "iso"]
_NUMERIC_DATES = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "iso": "%Y-%m-%d"}


def fold(text: str) -> str:
    """Without case or accents."""
    if text.isascii():
        return text.lower()
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())


@lru_cache(maxsize=4096)  # the same names are asked for again and again
def spelling_key(text: str) -> str:
    """What is left of a name without its case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", fold(text).replace("μ", "u"))


def to_day(date: dt.date) -> float:
    """Dates are held as days since 1970, so that NaN can mean unknown."""
    return float(date.toordinal() - EPOCH.toordinal())


def to_date(day: float) -> dt.date:
    return EPOCH + dt.timedelta(days=day)


def iso_date(day: float) -> str:
    return "" if math.isnan(day) else to_date(day).isoformat()


def month_and_year(day: float) -> str:
    date = to_date(day)
    return f"{MONTHS[date.month - 1]} {date.year}"


def long_date(day: float) -> str:
    return "" if math.isnan(day) else f"{to_date(day).day} {month_and_year(day)}"


def written_date(day: float, style: DateFormat) -> str:
    return long_date(day) if style == "long" or math.isnan(day) else to_date(day).strftime(_NUMERIC_DATES[style])


def written_moment(moment: dt.datetime, style: DateFormat) -> str:
    return f"{written_date(to_day(moment), style)}, {moment:%H:%M}"


def time_of_day(day: float) -> str:
    """Write the fraction of a day as 14:05. A whole day has no time."""
    minute = 0 if math.isnan(day) else min(round(day % 1 * MINUTES_A_DAY), MINUTES_A_DAY - 1)
    return f"{minute // 60:02}:{minute % 60:02}" if minute else ""


def with_time(moment: dt.datetime) -> float:
    """Give a moment as a day with its fraction, by the clock that it was read from."""
    return to_day(moment) + (60 * moment.hour + moment.minute) / MINUTES_A_DAY


def today() -> float:
    return to_day(dt.date.today())


def plain_number(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.15g}"


def two_figures(value: float) -> str:
    return f"{float(f'{value:.2g}'):,.10g}"


def one_in(risk: float) -> str:
    if math.isnan(risk):
        return ""
    if risk > 0.5:
        return "over 1 in 2"
    if risk < 1 / RAREST_SHOWN:
        return f"under 1 in {RAREST_SHOWN:,}"
    return f"1 in {two_figures(round(1 / risk))}"


def p_value(chance: float) -> str:
    return "" if math.isnan(chance) else "<0.001" if chance < 0.001 else f"{chance:.3f}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def listed(items: Sequence[str], most: int = 8, last_joint: str = "and") -> str:
    if len(items) > most:
        return f"{', '.join(items[:most])} and {len(items) - most:,} more"
    return f" {last_joint} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def names(text: str | Iterable[object], joint: str = ",") -> list[str]:
    """From text with that joint between them, or from a list of them."""
    return [name for each in (text.split(joint) if isinstance(text, str) else text) if (name := str(each).strip())]


def shortened(text: str, longest: int = 60) -> str:
    text = " ".join(text.split())
    return text if len(text) <= longest else text[: longest - 1] + "…"


def quoted(text: str) -> str:
    return f"“{shortened(text)}”"

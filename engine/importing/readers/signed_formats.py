"""Excel's number formats that show a number as a limit, such as "<"0 or [>5000]">5000";0.0."""

import operator
import re

from engine.core.formatting import plain_number

_BRACKETS = re.compile(r"\[[^\]]*\]")
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+\.?\d*)\]")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_SIGN = re.compile(r"[<>≤≥]")
_WRITTEN_LIMIT = re.compile(r'"[<>≤≥= ]*(\d+\.?\d*)[^"]*"')


def has_a_sign(code: str) -> bool:
    return _SIGN.search(_BRACKETS.sub("", code)) is not None


def _section_for(code: str, value: float) -> str:
    sections = code.split(";")
    if not _CONDITION.search(code):  # they are for a positive number, a negative one and nought
        place = 0 if value > 0 else 1 if value < 0 else 2
        return sections[place if place < len(sections) else 0]
    for section in sections:
        condition = _CONDITION.search(section)
        if not condition or _COMPARISONS.get(condition[1], operator.ne)(value, float(condition[2])):
            return section
    return ""


def limit_shown(code: str, value: float) -> str:
    """Give the limit as which a format shows this number, or nothing if it shows no sign."""
    section = _BRACKETS.sub("", _section_for(code, value))
    if not (sign := _SIGN.search(section)):
        return ""
    written = _WRITTEN_LIMIT.search(section)
    return sign[0] + (written[1] if written else plain_number(abs(value)))

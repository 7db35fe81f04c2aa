"""Excel's number formats that say more than the number: a limit such as "<"0, a percentage, or words after it."""

import operator
import re

from engine.core.formatting import plain_number

_BRACKETS = re.compile(r"\[[^\]]*\]")
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+\.?\d*)\]")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_SIGN = re.compile(r"[<>≤≥]")
_WRITTEN_LIMIT = re.compile(r'"[<>≤≥= ]*(\d+\.?\d*)[^"]*"')

_LAST_DIGIT = re.compile(r'^(?:"[^"]*"|\\.|[^"\\])*(?:[0#?]|General)')
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|[_*].|(.)')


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


def _after_the_number(section: str) -> str:
    digits = _LAST_DIGIT.match(section := _BRACKETS.sub("", section))
    return "".join(map("".join, _LITERAL.findall(section[digits.end() :]))) if digits else ""


def has_a_suffix(code: str) -> bool:
    return any(re.search(r"[\w%]", _after_the_number(section)) for section in code.split(";"))


def with_suffix(code: str, value: float) -> str:
    """Give a number with what its format shows after it, or nothing if that is nothing."""
    section = _section_for(code, value)
    suffix = _after_the_number(section).rstrip()
    if suffix.startswith(","):  # it is shown in thousands, so the number itself is the whole of it
        return ""
    if suffix[:1].isdigit():  # either may be meant
        return f"{plain_number(value)}, shown as {plain_number(value)}{suffix}"
    is_percentage = "%" in re.sub(r'"[^"]*"|\\.', "", section)
    return plain_number(value * 100 if is_percentage else value) + suffix if re.search(r"[\w%]", suffix) else ""

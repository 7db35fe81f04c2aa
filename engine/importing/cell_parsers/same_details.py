"""Whether a file's address or doctor is one that the register has. Lab systems often hold only some of its lines."""

import re
from collections import Counter
from itertools import accumulate, chain

from engine.core.formatting import fold, spelling_key
from engine.domain.details import Detail, Statement

_IN_LINES = (Detail.ADDRESS, Detail.GP, Detail.CONSULTANT)
_NUMBER = re.compile(r"\b\d+\b")


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", fold(text))


def _lines(text: str) -> list[tuple[str, ...]]:
    return [line for line in dict.fromkeys(tuple(_words(line)) for line in text.split(",")) if line]


def _is_respelt(earlier: Statement, text: str) -> bool:
    """Without its spaces, "Flat 1, 12 High St" would be "Flat 11, 2 High St"."""
    if text == earlier.value:
        return True
    is_alike = spelling_key(text) == spelling_key(earlier.value)
    return is_alike and (earlier.detail != Detail.ADDRESS or _NUMBER.findall(text) == _NUMBER.findall(earlier.value))


def may_be_said_by(earlier: Statement, text: str) -> bool:
    """Tell whether the text has no word that the earlier one lacks."""
    if (is_respelt := _is_respelt(earlier, text)) or earlier.detail not in _IN_LINES:
        return is_respelt
    first_line, had = _words(text.partition(",")[0]), _words(earlier.value)
    begins_alike = earlier.detail != Detail.ADDRESS or had[: len(first_line)] == first_line
    # Each word must be there as often, or "Flat 2, 2 High St" would be part of "Flat 2, 5 High St".
    return begins_alike and Counter(chain(*_lines(text))) <= Counter(had)


def _without_forenames(lines: list[tuple[str, ...]], earlier: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Make "Dr Elm" of "Dr Jane Elm", if that is how the lines name her."""
    mine, theirs = set(lines[0]), earlier[0]
    is_her = theirs[0] in ("dr", "doctor") and theirs[-1] in mine and mine <= set(theirs)
    return [lines[0], *earlier[1:]] if is_her else earlier


def has_only_lines_of(earlier: Statement, text: str) -> bool:
    """Tell whether each line is a whole line of the earlier one, wherever either puts its commas."""
    lines, theirs = _lines(text), _lines(earlier.value)
    if lines and theirs and earlier.detail == Detail.GP:
        theirs = _without_forenames(lines, theirs)
    had = "".join(chain(*theirs))
    breaks = {0, *accumulate(len("".join(line)) for line in theirs)}
    mine = ["".join(line) for line in lines]
    reached = {0}  # how many of the lines are accounted for
    for start in range(len(mine)):
        for end in range(start + 1, len(mine) + 1) if start in reached else ():
            runs = re.finditer(re.escape("".join(mine[start:end])), had)
            if any(run.start() in breaks and run.end() in breaks for run in runs):
                reached.add(end)
    return len(mine) in reached


def is_said_by(earlier: Statement, text: str) -> bool:
    """Tell whether it is plainly the same, as "4 Park Road" is as "4 Park Road, Leeds" but not "4 Park Road North"."""
    return _is_respelt(earlier, text) or (may_be_said_by(earlier, text) and has_only_lines_of(earlier, text))

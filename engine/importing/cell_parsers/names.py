"""When two ways of writing a name are one name, and when they are near enough to be confirmed in bulk."""

import re
from difflib import SequenceMatcher

from engine.core.formatting import fold

_TITLES = {"mrs", "ms", "miss", "mx", "mr", "dr", "prof", "frau", "mme", "mlle", "sra", "mevr"}
_NO_NAMES = {"unknown", "anonymous", "anon", "withheld", "redacted"}
LIKENESS_OF_A_RESPELLING = 0.75


def _parts(name: str) -> list[str]:
    """With the given name first, where a comma shows that it was not."""
    family, _, given = re.sub("['’]", "", fold(name)).replace("^", ",", 1).partition(",")
    return [part for part in re.findall(r"[^\W_]+", f"{given} {family}") if part not in _TITLES | _NO_NAMES]


def name_key(name: str) -> str:
    """Give the same for names that differ only in order, case, accents, punctuation or title."""
    return " ".join(sorted(_parts(name)))


def _are_alike(one: str, other: str) -> bool:
    is_initial = min(len(one), len(other)) == 1 and one[0] == other[0]
    return is_initial or SequenceMatcher(None, one, other).ratio() >= LIKENESS_OF_A_RESPELLING


def _is_respelt(fewer: list[str], more: list[str]) -> bool:
    return all(any(_are_alike(part, each) for each in more) for part in fewer)


def whole_words(name: str) -> set[str]:
    """Give the parts of a name that are more than initials."""
    return {part for part in _parts(name) if len(part) > 1}


def is_nearly(one: str, other: str) -> bool:
    """Tell whether two names share a word, and differ only by a respelling, an initial or a further name."""
    fewer, more = sorted((_parts(one), _parts(other)), key=len)
    if len(fewer) < 2 or whole_words(one).isdisjoint(more):
        return False
    return _is_respelt(fewer, more) and (len(fewer) < len(more) or _is_respelt(more, fewer))


def is_small_change(one: str, other: str) -> bool:
    """Tell a respelling, a middle name or a new surname from another name. A new given name may be her twin's."""
    fewer, more = sorted((_parts(one), _parts(other)), key=len)
    return _is_respelt(fewer, more) or fewer[0] == more[0] or "".join(fewer) == "".join(more)

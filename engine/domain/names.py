"""A person's name, as lab systems send it and as she would write it."""

import re

_NO_NAME = re.compile(r"[^\w\s,.'’^-]")
PARTICLES = {"van", "von", "der", "den", "de", "del", "della", "di", "da", "dos", "du", "ter", "bin", "binti"}
_SUFFIXES = {
    each.lower(): each for each in ("Jr", "II", "III", "IV", "PhD", "MD", "RN", "JP", "MBE", "OBE", "CBE", "DBE")
}
# Only after two words, since "Ada Obe" has no suffix.
_SUFFIXED = re.compile(rf"(\S+ .*?[^\s,]),? ({'|'.join(_SUFFIXES)})\.?", re.I)


def split_suffix(name: str) -> tuple[str, str]:
    """Part a name from any letters after it, which are given as they are usually written."""
    found = _SUFFIXED.fullmatch(name)
    return (found[1], _SUFFIXES.get(found[2].lower(), found[2])) if found else (name, "")


def without_carets(name: str) -> str:
    """Turn HL7's "QUILL^HESTER^J^^MRS" into "QUILL, HESTER J". Any other name stays as it is."""
    if "^" not in name:
        return name
    family, *given = (part.split("&")[0].strip() for part in name.split("~")[0].split("^")[:3])
    return ", ".join(filter(None, [family, " ".join(filter(None, given))]))


def _capitalised(word: str) -> str:
    return re.sub(r"\bMc([a-z])", lambda found: f"Mc{found[1].upper()}", word.title())


def as_addressed(name: str) -> str:
    """Give a name as a letter greets her: "SMITH, JANE A" is Jane Smith. What she has capitalised herself stays."""
    name, suffix = split_suffix(without_carets(name))
    family, comma, given = name.partition(",")
    if comma and "," not in given:
        first, *others = given.split() or [""]
        words = [first, *(each for each in others if len(each.rstrip(".")) > 1 or len(first) < 3), *family.split()]
    else:
        words = name.split()
    words, is_of_one_case = list(filter(None, words)), name.isupper() or (name.islower() and not _NO_NAME.search(name))
    for place, word in enumerate(words):
        if is_of_one_case and 0 < place < len(words) - 1 and word.lower() in PARTICLES:
            words[place] = word.lower()
        elif is_of_one_case or (word.isupper() and len(word) > 2):
            words[place] = _capitalised(word)
    return " ".join(filter(None, [*words, suffix]))

"""Codes that a header explains, as in "Menopause (1=pre, 2=post)"."""

import re

_WORDS = r"[^\W\d_][^\s=,;/()\[\]]*(?: [^\W\d_][^\s=,;/()\[\]]*)*"
_CODE_FIRST = re.compile(rf"\b(\d{{1,2}})\s*[=:-]\s*({_WORDS})")
_CODE_LAST = re.compile(r"([^\W\d_][\w-]*)\s*=\s*(\d{1,2})\b")


def header_coding(label: str) -> dict[str, str]:
    """Give the word for each code."""
    code_first = dict(_CODE_FIRST.findall(label))
    coding = code_first or {code: word for word, code in _CODE_LAST.findall(label)}
    return coding if "=" in label or len(coding) > 1 else {}


def without_coding(label: str) -> str:
    return _CODE_LAST.sub("", _CODE_FIRST.sub("", label)) if header_coding(label) else label


def without_its_answers(label: str) -> str:
    """Leave out what only makes a header a question, as in "Deceased? (yes/no)" or "Deceased (0=no, 1=yes)"."""
    return re.sub(r"\?|\b(?:yes ?/ ?no|no ?/ ?yes|\d ?= ?(?:yes|no))\b", " ", label, flags=re.I)

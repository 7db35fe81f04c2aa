"""Cells that hold an ID or one of a few words. Each reader gives a value, and a cause if the row must be held."""

import datetime as dt
import re
from collections.abc import Mapping

from engine.core.formatting import listed, quoted, spelling_key
from engine.domain.names import without_carets
from engine.importing.cell_parsers.genes import only_gene
from engine.importing.readers.cells import Cell, Fault, cell_text

LONGEST_ID = 100
FEWEST_NATIONAL_DIGITS = 4
_BLANKS = {"", "na", "nan", "null", "nat", "\\n", "#null!", "unk"}
_UNKNOWN = {"unknown", "notknown", "nk", "unk"}
_NO_IDS = ("unknown", "not known", "unk", "\\n", "#null!", "n/k", "tbc", "tba", "pending", "missing", "no id", "none")
_DITTOS = ("ditto", "same", "as above", "same as above", "idem", "dito")
_OF_THE_MENOPAUSE = re.compile(r"(?<=[a-z])\W*\b(?:(?:on|with|no|not on)\s+)?(?:HRT|MHT|natural|surgical)\W*$", re.I)
_QUERIED = re.compile(r"^\W*\?|\?\W*$")
_SCIENTIFIC = re.compile(r"\d[.,]\d+E\+\d+", re.I)
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d+|(?=\d{12})\d{1,6}0+", re.I)
_ERROR_TEXT = re.compile(r"#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|#+)", re.I)


def _spellings(**words: str) -> dict[str, str]:
    return {spelling_key(word): value for value, spellings in words.items() for word in spellings.split(",")}


RISK_GROUP_WORDS = _spellings(
    population="population, general, general population, average, average risk, none, negative, non-carrier",
    BRCA1="BRCA1, BRCA1 carrier, BRCA1 positive, BRCA1 mutation, gBRCA1",
    BRCA2="BRCA2, BRCA2 carrier, BRCA2 positive, BRCA2 mutation, gBRCA2",
)
MENOPAUSE_WORDS = _spellings(
    post="post, postmenopausal, postmenopause, menopausal, yes, y, true, 1",
    pre="pre, premenopausal, premenopause, peri, perimenopausal, perimenopause, no, n, false, 0",
) | dict.fromkeys(_UNKNOWN, "")
OUTCOME_WORDS = _spellings(
    case="case, cancer, yes, true, 1", control="control, healthy, no cancer, no, false, 0"
) | dict.fromkeys(_UNKNOWN, "")
VISIT_TYPE_WORDS = _spellings(
    routine="routine, annual, yearly, baseline, first, initial, prevalence, incidence, scheduled, screen, screening, "
    "routine screen, annual screen, routine test, annual test",
    repeat="repeat, recall, retest, triggered, early repeat, early recall, repeat screen, repeat test, repeat sample",
    symptomatic="symptomatic, symptoms",
) | dict.fromkeys(_UNKNOWN, "")


def is_blank(cell: Cell) -> bool:
    """Empty, or a program's way of writing empty: NA, NULL, \\N, UNK, a dash or a dot."""
    return isinstance(cell, str) and len(cell) <= 6 and cell.strip("-–—.?").replace("/", "").casefold() in _BLANKS


def fault_in(cell: Cell) -> str:
    if isinstance(cell, Fault):
        return cell.cause
    if isinstance(cell, str) and cell.startswith("#") and _ERROR_TEXT.fullmatch(cell):
        return f"The cell shows the error {cell}."
    return ""


def read_text(cell: Cell) -> tuple[str, str]:
    return "" if fault_in(cell) or is_blank(cell) else " ".join(cell_text(cell).split()), ""


def read_label(cell: Cell) -> tuple[str, str]:
    """A platform called "unknown" would restart her baseline."""
    text, cause = read_text(cell)
    return "" if spelling_key(text) in _UNKNOWN else text, cause


def is_a_stand_in(cell: Cell) -> bool:
    """Tell a ditto, a dash or a word such as "TBC", none of which says who she is."""
    text = " ".join(cell_text(cell).split())
    return not any(map(str.isalnum, text)) or text.casefold() in (*_NO_IDS, *_DITTOS)


def read_id(cell: Cell) -> tuple[str, str]:
    if isinstance(cell, str) and cell[-1:].isdigit() and cell.replace("-", "").isalnum() and len(cell) <= LONGEST_ID:
        return cell, ""
    if cause := fault_in(cell):
        return "", cause
    text = " ".join(cell_text(cell).split())
    if isinstance(cell, dt.date):
        return (
            "",
            f"The ID has been turned into the date {text}. Format the column as text and enter it again.",
        )
    if (isinstance(cell, float) and abs(cell) >= 1e15) or _SCIENTIFIC.fullmatch(text):
        return "", f"Excel has rounded the ID to {text}. Format the column as text and enter it again."
    if text and is_a_stand_in(text):
        return "", f"{quoted(text)} is not an ID."
    if _QUERIED.search(text) and any(map(str.isdigit, text)):
        return "", f"The ID {quoted(text)} has a question mark. Check whose row this is."
    if len(text) > LONGEST_ID:
        return "", f"The ID is longer than {LONGEST_ID} characters."
    return text, ""


def read_name(cell: Cell) -> tuple[str, str]:
    return without_carets(read_text(cell)[0]), ""


def read_sample_id(cell: Cell) -> tuple[str, str]:
    """One that Excel has rounded is none: it would make one sample of all hers."""
    text = read_label(cell)[0]
    is_rounded = (isinstance(cell, float) and abs(cell) >= 1e15) or (text[-1:].isdigit() and _ROUNDED.fullmatch(text))
    return ("", f"Excel has rounded the sample ID to {text}.") if is_rounded else (text, "")


def read_national_id(cell: Cell) -> tuple[str, str]:
    """Give it without spaces. One that Excel has rounded, or that stands in for none, would match other women's."""
    text = read_id(cell)[0].removesuffix(".0")
    is_measurement = re.fullmatch(r"-?\d+[.,]\d+", text)  # CPR is C-peptide too
    number = "" if is_measurement else re.sub(r"[\W_]", "", text).upper()
    digits = re.sub(r"\D", "", number)
    return number if len(digits) >= FEWEST_NATIONAL_DIGITS and len(set(digits)) > 1 else "", ""


def read_menopause(cell: Cell) -> tuple[str, str]:
    """What follows the status, as in "Post (HRT)", does not change it."""
    status = _OF_THE_MENOPAUSE.sub("", cell) if isinstance(cell, str) and "?" not in cell else cell
    return read_word(MENOPAUSE_WORDS, "menopausal status", status)


def read_risk_group(cell: Cell) -> tuple[str, str]:
    """Give a group that every lab knows by its own name, and any other as it is written."""
    group, cause = read_word(RISK_GROUP_WORDS, "risk group", cell)
    return (
        (only_gene(cell_text(cell)) or " ".join(cell_text(cell).split()), "")
        if cause and not fault_in(cell)
        else (group, cause)
    )


def read_word(words: Mapping[str, str], what: str, cell: Cell) -> tuple[str, str]:
    if cause := fault_in(cell):
        return "", cause
    text = cell_text(cell)
    if is_blank(cell) and ("?" not in text or "unknown" in words):
        return "", ""
    key = spelling_key(text.removesuffix(".0"))
    if key in words and not re.search(r"\?|[-−–]\W*$", text):  # "BRCA1-" is a negative test
        return words[key], ""
    choices = listed(list(dict.fromkeys(filter(None, words.values()))), last_joint="or")
    return "", f"{quoted(text)} is not a known {what}. Use {choices}."

"""Cells that describe a cancer: where it began, its stage, and how it was found."""

import re

from engine.core.formatting import fold
from engine.domain.details import Found
from engine.importing.cell_parsers.words import read_label
from engine.importing.readers.cells import Cell

# In words or ICD-10. Those that are screened for come first, so that "breast and ovary" is an ovarian cancer.
_SITES = {
    "ovary": r"ovar|ovair|adnex|eierst|\bc56",
    "fallopian tube": r"fallop|\btub[eao]|\bc57",
    "peritoneum": r"periton|\bc48",
    "pancreas": r"pan[ck]rea|\bc25",
    "breast": r"breast|\bmamma|\bsein\b|\bborst|\bdcis\b|\bc50",
    "cervix": r"cervi|\bc53",
    "womb": r"womb|uter|endometri(?:um|al)|\bc5[45]",
    "bowel": r"bowel|colo[nr]|\brect|\bc(?:18|19|20)",
    "lung": r"lung|\bc34",
    "skin": r"skin|melanom|\bc4[34]",
    "other": r"^other\b|kidney|renal|thyroid|bladder|stomach|gastric|liver|brain|vulva|lymphom|leuka?em|myelom",
}
_FOUND = {
    Found.SYMPTOMS: r"symptom|interval|between|clinical|emergenc",
    Found.SURGERY: r"surg|rrso|occult|prophyl|risk.reduc",
    Found.SCREENING: r"screen|surveill",
    Found.OTHER: r"other|incident",
}
_STAGE = re.compile(r"(?:figo)?\s*(?:stage)?\s*(iv|i{1,3}|[1-4])\s*([abc][123]?)?(?:\.0)?")
_NUMERALS = {"1": "I", "2": "II", "3": "III", "4": "IV"}


def read_cancer_site(cell: Cell) -> tuple[str, str]:
    text = fold(read_label(cell)[0])
    return next((site for site, pattern in _SITES.items() if re.search(pattern, text)), ""), ""


def read_stage(cell: Cell) -> tuple[str, str]:
    """A FIGO stage is written one way, as IIIC; any other text is kept."""
    text = read_label(cell)[0]
    stage = _STAGE.fullmatch(text.casefold())
    return (_NUMERALS.get(stage[1], stage[1]) + (stage[2] or "")).upper() if stage else text, ""


def read_found(cell: Cell) -> tuple[str, str]:
    text = re.sub(r"asymptomatic", "", fold(read_label(cell)[0]))
    text = re.sub(r"\bno[nt]\W*screen\w*", "other", text)
    return next((found.value for found, pattern in _FOUND.items() if re.search(pattern, text)), ""), ""

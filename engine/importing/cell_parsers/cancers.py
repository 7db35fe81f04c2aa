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
    "other": r"^other\b|kidney|renal|thyroid|bladder|stomach|gastric|liver|brain|vulva|lymphom|leuka?em|myelom"
    r"|o?esophag|vagin|\banus|\banal\b|laryn|pharyn|tongue|tonsil|\boral\b|mouth|\bneck\b|hepat|biliar|cholangio"
    r"|duoden|ca?ecum|sigmoid|urothel|ureter|\bbone\b|soft tissue|\bglio|meningio|hodgkin|basal cell"
    r"|\bc(?:0\d|1[0-7]|2[1-4]|3[0-3]|4[019]|5[12]|6[4-9]|7[0-5]|8[1-8]|9[0-6])",
}
# What a cell holds, all told, if it is surely an organ: "Liverpool", "Breast clinic" and the centre "C18" are not.
_PLAIN_ORGAN = re.compile(
    r"(?:(?:left|right|bilateral|primary|cancer|carcinoma|of|the|and|ovar(?:y|ies|ian)|fallopian|tubes?|tubal"
    r"|peritone(?:um|al)|pancrea(?:s|tic)|breasts?|cervix|cervical|womb|uterus|uterine|endometri(?:um|al)|bowel|colon"
    r"|colorectal|rectum|rectal|lungs?|skin|melanoma|kidney|thyroid|bladder|stomach|liver|brain|vulva|o?esophagus"
    r"|lymphoma|leuka?emia|myeloma|c\d\d\.\d)\b\W*)+"
)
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


def read_plain_site(cell: Cell) -> tuple[str, str]:
    """Under "Site", which is as often the hospital."""
    return read_cancer_site(cell) if _PLAIN_ORGAN.fullmatch(fold(read_label(cell)[0])) else ("", "")


def read_stage(cell: Cell) -> tuple[str, str]:
    """A FIGO stage is written one way, as IIIC; any other text is kept."""
    text = read_label(cell)[0]
    stage = _STAGE.fullmatch(text.casefold())
    return (_NUMERALS.get(stage[1], stage[1]) + (stage[2] or "")).upper() if stage else text, ""


def read_found(cell: Cell) -> tuple[str, str]:
    text = re.sub(r"asymptomatic", "", fold(read_label(cell)[0]))
    text = re.sub(r"\bno[nt]\W*screen\w*", "other", text)
    return next((found.value for found, pattern in _FOUND.items() if re.search(pattern, text)), ""), ""

"""Cells that describe a cancer: where it began, its stage, and how it was found."""

import re
from collections.abc import Collection

from engine.core.formatting import fold
from engine.domain.details import UNKNOWN_SITE, Found
from engine.importing.cell_parsers.words import read_label
from engine.importing.readers.cells import Cell

# Each is a whole word, or a code of ICD-10.
_WHOLE_WORD_SITES = {
    "ovary": r"ovar(?:y|ies|ian|ium|ios?|ial|ialkarzinom)?|ovaires?|ovaio|adnexal?|eierstock(?:krebs)?|c56[\d.]*",
    "fallopian tube": r"fallopian|tub(?:es?|al?|o)|c57[\d.]*",
    "peritoneum": r"periton(?:eum|eal|eo)|c48[\d.]*",
    "pancreas": r"pan[ck]rea(?:s|tic)|c25[\d.]*",
}
_OTHER_SITES = {
    "breast": r"breast|\bbrust|\bmamma|\bsein\b|\bborst|\bdcis\b|\bc50",
    "cervix": r"cervi|\bc53",
    "womb": r"womb|uter|endometri(?:um|al)|\bc5[45]",
    "bowel": r"bowel|colo[nr]|\brect|\bc(?:18|19|20)",
    "lung": r"lung|\bc34",
    "skin": r"skin|melanom|\bc4[34]",
    "other": r"^other\b|kidney|renal|thyroid|bladder|stomach|gastric|liver|brain|vulva|lymphom|leuka?em|myelom"
    r"|appendi|o?esophag|vagin|\banus|\banal\b|laryn|pharyn|tongue|tonsil|\boral\b|mouth|\bneck\b|hepat|biliar|cholangio"
    r"|duoden|ca?ecum|sigmoid|urothel|ureter|\bbone\b|sarcoma|\bglio|meningio|hodgkin|^basal$"
    r"|\bc(?:0\d|1[0-7]|2[1-4]|3[0-3]|4[019]|5[12]|6[4-9]|7[0-5]|8[1-8]|9[0-6])",
}
# Words that may stand beside a site without changing which it is.
_BESIDE_A_SITE = re.compile(
    r"left|right|bilateral|both|primary|cancer|ca|(?:adeno)?carcinoma|malignant|neoplasm|tumou?r|of|the|and|unspecified"
    r"|nos|invasive|epithelial|high|low|grade|serous|mucinous|endometrioid|clear|squamous|cell|ductal|lobular|corpus"
)
# The words of a histology that need no site.
_OF_ANY_HISTOLOGY = (
    r"left|right|bilateral|both|primary|cancer|ca|(?:adeno)?carcinoma|malignant|neoplasm|tumou?r|of|the|and|unspecified"
    r"|nos|invasive|high|low|grade|type|stage|figo|g?[1-4]|(?:i{1,3}|iv)[abc]?[123]?|other|unknown|mixed|non"
)
_HISTOLOGIES = {
    "ovary": r"epithelial|serous|mucinous|endometrioid|clear|cell|[hl]gso?c?|stic|papillary|borderline|granulosa|germ"
    r"|stromal|sex|cord|carcinosarcoma|cystadenocarcinoma|undifferentiated",
    "pancreas": r"pdac|ipmn",
}
# These need a site beside them: ductal is as often the breast's, and acinar the prostate's.
_SHARED_HISTOLOGIES = {"pancreas": r"ductal|acinar|cell|mucinous|neuroendocrine"}
_SITE_WORD = re.compile(r"c\d\d(?:\.?\d+)?|[^\s,;/&().-]+")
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


def _site_of(word: str, screened: Collection[str]) -> str:
    """A site that only a disease's own file names is known by that name alone."""
    if word in screened:
        return word
    whole = (site for site, pattern in _WHOLE_WORD_SITES.items() if re.fullmatch(pattern, word))
    others = (site for site, pattern in _OTHER_SITES.items() if re.search(pattern, word))
    return next(whole, "") or next(others, UNKNOWN_SITE)


def _may_be_screened(word: str, screened: Collection[str]) -> bool:
    """Say whether a word of another organ may be a screened site by another name, as "C22.0" is of "liver"."""
    site = _site_of(word, screened)
    if word == "other" or site in screened or all(each in _WHOLE_WORD_SITES for each in screened):
        return False
    return site == "other" or any(site == _site_of(part, ()) for part in _SITE_WORD.findall(" ".join(screened)))


def read_cancer_site(cell: Cell, screened: Collection[str] = ()) -> tuple[str, str]:
    """Read a site only if every word of the cell is known: "Breast, ovaries normal" is of no known site."""
    if not (text := fold(read_label(cell)[0])) or text in screened:
        return text, ""
    words = [word for word in _SITE_WORD.findall(text) if not _BESIDE_A_SITE.fullmatch(word)]
    sites = {_site_of(word, screened) for word in words}
    if sites.isdisjoint(screened) and any(_may_be_screened(word, screened) for word in words):
        return UNKNOWN_SITE, ""
    in_turn = (UNKNOWN_SITE, *screened, *_WHOLE_WORD_SITES, *_OTHER_SITES)  # "breast and ovary" is a case
    return next((site for site in in_turn if site in sites), UNKNOWN_SITE), ""


def names_another_organ(text: str, screened: Collection[str]) -> bool:
    """Say whether any word of a text is a site that is not screened for."""
    return any(_site_of(word, screened) not in (UNKNOWN_SITE, *screened) for word in _SITE_WORD.findall(fold(text)))


def fits_sites(text: str, screened: Collection[str]) -> bool:
    """Say whether every word of a text is known to describe a cancer of the `screened` sites."""
    words = _SITE_WORD.findall(fold(text))
    sites = [_site_of(word, screened) for word in words]
    usual = [_OF_ANY_HISTOLOGY, *(_HISTOLOGIES[site] for site in screened if site in _HISTOLOGIES)]
    usual += [_SHARED_HISTOLOGIES[site] for site in screened if site in sites and site in _SHARED_HISTOLOGIES]
    return all(re.fullmatch("|".join(usual), word) or site in screened for word, site in zip(words, sites, strict=True))


def read_plain_site(cell: Cell, screened: Collection[str] = ()) -> tuple[str, str]:
    """Under "Site", which is as often the hospital."""
    text = fold(read_label(cell)[0])
    is_an_organ = not text or text in screened or _PLAIN_ORGAN.fullmatch(text)
    return read_cancer_site(cell, screened) if is_an_organ else (UNKNOWN_SITE, "")


def read_stage(cell: Cell) -> tuple[str, str]:
    """A FIGO stage is written one way, as IIIC; any other text is kept."""
    text = read_label(cell)[0]
    stage = _STAGE.fullmatch(text.casefold())
    return (_NUMERALS.get(stage[1], stage[1]) + (stage[2] or "")).upper() if stage else text, ""


def is_a_stage(text: str) -> bool:
    return _STAGE.fullmatch(text.casefold()) is not None


def read_found(cell: Cell) -> tuple[str, str]:
    text = re.sub(r"asymptomatic", "", fold(read_label(cell)[0]))
    text = re.sub(r"\bno[nt]\W*screen\w*", "other", text)
    return next((found.value for found, pattern in _FOUND.items() if re.search(pattern, text)), ""), ""

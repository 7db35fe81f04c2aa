"""Genes, as headers and cells name them."""

import re

from engine.importing.cell_parsers.codings import without_its_answers
from engine.importing.cell_parsers.known_words import word_set, words_of

_OVARIAN = r"brca[ _-]?[12](?!\s?/)|rad[ _-]?51[ _-]?[cd]|brip[ _-]?1|palb[ _-]?2"
_GENE = re.compile(rf"(?<![a-z])g?({_OVARIAN})(?![a-z\d])", re.I)
_ANY_GENE = re.compile(rf"{_OVARIAN}|brca|\blynch|\bmlh1|\bmsh[26]|\bpms2", re.I)
_CHOICE = re.compile(r"\(choice\s*=\s*(.+)\)", re.I)  # as REDCap heads a tick box
_VARIANT = re.compile(r"\(?\b[cp]\.\S+")


def names_a_gene(text: str) -> bool:
    return _ANY_GENE.search(text) is not None


def may_carry_a_gene(text: str) -> bool:
    """Tell whether the text names a gene, and does not merely say that she lacks it."""
    if not names_a_gene(text):
        return False
    rest = re.sub(r"\b[12]\b", " ", _ANY_GENE.sub(" ", text))
    words = " ".join(word for word in words_of(rest) if word not in word_set("gene_fillers"))
    return words not in word_set("no", "unticked")


def only_gene(text: str, fillers: str = "gene_fillers") -> str:
    """Give the gene of a text that says no more than that it is carried, as "BRCA1 carrier" does."""
    found = _GENE.findall(text)
    rest = _VARIANT.sub(" ", _GENE.sub(" ", text))
    is_plain = set(words_of(rest)) <= word_set("gene_fillers", fillers) and not re.search(r"\?|[-−–]\W*$", rest)
    return re.sub(r"[ _-]", "", found[0]).upper() if len(found) == 1 and is_plain else ""


def ticked_by(label: str) -> str:
    """Give the risk group that a tick under this header stands for, if the header names one."""
    if choice := _CHOICE.search(label):
        return only_gene(choice[1]) or choice[1].strip()
    found = _GENE.findall(label)
    return only_gene(found[0]) if len(found) == 1 else ""


def says_more_than_a_gene(label: str) -> bool:
    """Under a header such as "BRCA1 tested" or "BRCA1 negative", yes need not mean that she carries it."""
    is_plain = _CHOICE.search(label) or only_gene(without_its_answers(label), "gene_header_fillers")
    return bool(ticked_by(label)) and not is_plain

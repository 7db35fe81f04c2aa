"""Find the columns that have no meaning yet, and suggest one for each.

A list of words may say that a whole header is harmless, or suggest a meaning. Where it lacks a word, a person is asked.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from engine.core.columns import Objects, distinct
from engine.domain.catalogue import Marker
from engine.domain.disease import usual_disease
from engine.hl7.unread_fields import may_be_a_comment
from engine.importing.cell_parsers.addresses import NAMES
from engine.importing.cell_parsers.cancers import read_plain_site
from engine.importing.cell_parsers.codings import without_coding, without_its_answers
from engine.importing.cell_parsers.dates import looks_like_a_date
from engine.importing.cell_parsers.genes import names_a_gene
from engine.importing.cell_parsers.headers import VAGUE, Meaning, Vocabulary
from engine.importing.cell_parsers.known_words import has_word, is_one_of, mentions, word_set, words_of
from engine.importing.cell_parsers.numbers import SIGNS, read_dilution_factor, read_result
from engine.importing.cell_parsers.words import RISK_GROUP_WORDS, is_blank, read_menopause, read_word
from engine.importing.incoming import COMMENT, DEATH, DILUTION, SIGN, WITHDRAWAL, Unsettled
from engine.importing.layout.column_kinds import COMMONEST_JUDGED, kind_by_header
from engine.importing.layout.contact_owners import AS_THE_GPS
from engine.importing.layout.group_headings import REST_OF_A_HEADING
from engine.importing.layout.table import Table
from engine.importing.options import IGNORE, Customs, ImportOptions
from engine.importing.readers.cells import cell_text

# A second column for one of these, under a vaguer name, changes nothing.
_HARMLESS_IF_OUTRANKED = ("patient_id", "name", "sample_id", "sample_date", "sample_time", "requester", "location")
_EMAIL, _PHONE = re.compile(r"\S+@\S+\.\S+"), re.compile(r"(?:\+|\(?0)[\d ()-]{8,}")
_FULL_NAME = re.compile(r"[^\W\d_][^\d\s:]*(?:[ ,^][^\d\s:,^]+){1,4}")
_OF_THE_MENOPAUSE = re.compile(r"(?:(?:is|not|or|pre|peri|post) ?)*(?:pre|post|menopaus[a-z]+)(?: status)?")
LONGEST_TELLING_TEXT = 40


def commonest_texts(cells: Objects) -> list[str]:
    """List a column's distinct texts that are not blank, the commonest first."""
    codes, kinds = distinct(cells)
    order = np.argsort(-np.bincount(codes), kind="stable")[:COMMONEST_JUDGED]
    return [cell_text(cell) for cell in kinds[order] if not is_blank(cell)]


def is_harmless_header(label: str) -> bool:
    """Tell whether the whole header, less words such as "code", is one that says nothing of her or her result."""
    bare = re.sub(r"\((?:column [A-Z]+|[^)]*/[^)]*|kg|cm|m)\)$", "", label)
    words = [word for word in words_of(bare) if not word.isdecimal()]
    essential = [word for word in words if word not in word_set("harmless_fillers")]
    return not word_set("harmless_headers").isdisjoint({" ".join(words), " ".join(essential)})


def meaning_told_by(text: str) -> str:
    """Give the meaning that one cell betrays, if it could change a risk or stop a letter."""
    if len(text) > LONGEST_TELLING_TEXT:
        return ""
    if names_a_gene(text):
        return "risk_group"
    if SIGNS.get(text.casefold()):
        return SIGN
    if re.fullmatch(r"1\s?(?::|in)\s?[1-9]0+|[x×]\s?\d+|\d+\s?[x×]", text, re.I) and read_dilution_factor(text) > 1:
        return DILUTION
    return DEATH if is_one_of(text, "dead") else ""


def weighty_meaning(label: str, texts: Sequence[str]) -> str:
    """Give the meaning of a column that looks like a gene, a death, a withdrawal, a dilution or a sign."""
    if names_a_gene(label):
        return "risk_group"
    by_header = {"risk_group": "gene_words", DEATH: "death_words", WITHDRAWAL: "withdrawal_words"}
    by_header |= {DILUTION: "dilution_words", SIGN: "sign_words"}
    named = (meaning for meaning, words in by_header.items() if mentions(label, words))
    return next(named, "") or next(filter(None, map(meaning_told_by, texts)), "")


def _mostly(texts: Sequence[str], test: "re.Pattern[str]") -> bool:
    return 2 * sum(bool(test.fullmatch(text)) for text in texts) > len(texts)


def _names_genes_in_passing(label: str, texts: Sequence[str]) -> bool:
    """Tell free text, such as clinical details, from a column of groups. A gene in a comment is asked about."""
    if weighty_meaning(label, []):
        return False
    others = [text for text in texts if not (names_a_gene(text) or is_one_of(text, "no", "unticked"))]
    others = [text for text in others if read_word(RISK_GROUP_WORDS, "risk group", text)[1]]
    return mentions(label, "not_her_cancer", "comment_headers") or 2 * len(others) >= len(texts)


def _may_be_her_menopause(label: str, texts: Sequence[str]) -> bool:
    """Tell a status under a header such as "Premenopausal" from an age at the menopause, or its symptoms."""
    if _OF_THE_MENOPAUSE.fullmatch(" ".join(words_of(without_its_answers(without_coding(label))))):
        return all(len(text) == 1 or not read_menopause(text)[1] for text in texts)
    return "menopaus" in label.casefold() and any(text.casefold().startswith(("pre", "post")) for text in texts)


def suggested_meaning(label: str, texts: Sequence[str], vocabulary: Vocabulary, lacks_plain_date: bool) -> str:
    """Suggest a meaning for a person to confirm. IGNORE if nothing speaks for any."""
    if weighty := weighty_meaning(label, texts):
        if mentions(label, "free_text_headers") and not weighty_meaning(label, []):
            return COMMENT  # one "RIP" does not make it a column of deaths
        return COMMENT if weighty == "risk_group" and _names_genes_in_passing(label, texts) else weighty
    if _may_be_her_menopause(label, texts):
        return "menopause"
    if mentions(label, "pregnancy_headers"):
        return COMMENT  # it raises CA125, so her signer should see it
    if mentions(label, "staying_headers") and not any(map(looks_like_a_date, texts)):
        return WITHDRAWAL
    if vocabulary.markers_in(label) and all(np.isfinite(read_result(text, ".").value) for text in texts):
        return IGNORE if mentions(label, "clerical_headers", "other_specimens", "earlier_words") else DILUTION
    if any(read_plain_site(text)[0] in usual_disease().sites for text in texts):
        return IGNORE if mentions(label, "not_her_cancer") else "cancer_site"
    may_be_anothers = "(" in label or mentions(label, "other_people", "relatives")
    if _mostly(texts, _EMAIL) and not may_be_anothers:
        return "email"
    if 2 * sum(map(looks_like_a_date, texts)) > len(texts):
        return "sample_date" if lacks_plain_date and mentions(label, "sampling_words") else IGNORE
    if _mostly(texts, _PHONE) and not (may_be_anothers or mentions(label, "harmless_fillers")):
        return "phone"
    if mentions(label, "free_text_headers") and any(map(has_word, texts)):
        return COMMENT  # this week's "Screening" is next week's "Pelvic mass"
    is_prose = any(has_word(text) and len(text.split()) > 3 for text in texts)
    return COMMENT if is_prose and not mentions(label, "clerical_headers") else IGNORE


def _may_be_the_results_of(marker: Marker, texts: Sequence[str]) -> bool:
    values = [value for text in texts if np.isfinite(value := read_result(text, ".").value)]
    is_in_scale = bool(values and marker.scale and marker.scale.too_low <= np.median(values) <= marker.scale.too_high)
    return is_in_scale and 2 * len(values) > len(texts)


def _may_be_her_name(label: str, texts: Sequence[str], named: Meaning | None) -> bool:
    """Tell whether "Patient" beside her ID, or the rest of her heading, mostly has names that are no doctors'."""
    if not (label.startswith(REST_OF_A_HEADING) or (named and named.role == "patient_id")):
        return False
    names = [
        text for text in texts if _FULL_NAME.fullmatch(text) and text[0].isupper() and text.split()[-1][0].isupper()
    ]
    hers = [text for text in names if not mentions(text, "name_headers", "institutions", "named_places")]
    return 2 * len(hers) > len(texts)


def _numbers_the_rows(label: str, cells: Objects) -> bool:
    """As R and pandas do, in a first column with no header."""
    texts = list(map(cell_text, cells[:COMMONEST_JUDGED]))
    return label == "Column A" and all(map(str.isdecimal, texts)) and len(set(texts)) == len(texts)


def _is_harmless(label: str, cells: Objects, texts: Sequence[str], vocabulary: Vocabulary) -> bool:
    named = vocabulary.meaning(label)
    is_outranked = named is not None and named.role in _HARMLESS_IF_OUTRANKED
    has_harmless_name = is_outranked or is_harmless_header(label) or _numbers_the_rows(label, cells)
    return has_harmless_name and not any(meaning_told_by(text) in ("risk_group", DEATH) for text in texts)


def find_unsettled(
    table: Table,
    meanings: list[Meaning],
    recognised: Mapping[str, str],
    vocabulary: Vocabulary,
    options: ImportOptions,
    customs: Customs,
    lead: Marker | None,
) -> list[Unsettled]:
    """List the columns that say something, and that neither their header nor a person has explained.

    One that only its values show to be of some kind is checked as that kind meanwhile. Beside other results, one
    of numbers may be the `lead` marker's, if that has no column.
    """
    found = []
    lacks_plain_date = any(meaning.role == "sample_date" and meaning.rank == VAGUE for meaning in meanings)
    roles = {meaning.role for meaning in meanings}
    lacking = lead if lead and any(each.is_marker for each in meanings) and not roles & {lead.name, "test"} else None
    for place, (label, meaning) in enumerate(zip(table.labels, meanings, strict=True)):
        if meaning.role != IGNORE or label in options.roles or customs.has_settled(label, table.labels):
            continue
        if (named := vocabulary.meaning(label)) and named.is_marker and named.role in options.roles.values():
            continue  # a person has chosen another column over it
        cells = table.cells[:, place]
        texts, kind = commonest_texts(cells), recognised.get(label, "")
        if not texts or kind_by_header(label, cells, vocabulary):
            continue
        may_name_her = roles.isdisjoint(NAMES) and _may_be_her_name(label, texts, named)
        if not may_name_her and _is_harmless(label, cells, texts, vocabulary):
            continue
        suggestion = suggested_meaning(label, texts, vocabulary, lacks_plain_date)
        if suggestion == COMMENT and (field := table.place_in_messages(label)) and not weighty_meaning("", texts):
            suggestion = COMMENT if may_be_a_comment(field, texts) else IGNORE
        if kind and (kind != COMMENT or suggestion == IGNORE):
            suggestion = kind
        elif named and named.role in AS_THE_GPS and suggestion in AS_THE_GPS:
            suggestion = IGNORE  # its header is known, so what is in doubt is whose it is
        elif suggestion in (IGNORE, COMMENT) and may_name_her:
            suggestion = "name"
        elif lacking and suggestion == IGNORE and not named and _may_be_the_results_of(lacking, texts):
            suggestion = IGNORE if mentions(label, "other_tests", "clerical_headers") else lacking.name
        told = "risk_group" if suggestion == COMMENT else suggestion
        telling = [text for text in texts if meaning_told_by(text) == told] if kind in ("", COMMENT) else []
        if not telling and (names_a_gene(label) or suggestion == DILUTION):
            telling = [text for text in texts if not is_one_of(text, "no", "unticked")]
        found.append(Unsettled(label, place, texts, suggestion, telling if suggestion else []))
    return found

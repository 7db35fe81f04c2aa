"""A source that says that she may have died, left screening, or been diagnosed.

It never stops her recall, which only a person does. The register notes what was said, and her letters wait.
"""

import re
from collections.abc import Collection

import numpy as np

from engine.core.columns import Ints, any_in_group, distinct, known, repeated
from engine.core.formatting import quoted, shortened
from engine.domain.details import Detail
from engine.importing.cell_parsers.cancers import is_a_stage
from engine.importing.cell_parsers.codings import without_its_answers
from engine.importing.cell_parsers.dates import is_stand_in_date, looks_like_a_date
from engine.importing.cell_parsers.genes import names_a_gene
from engine.importing.cell_parsers.known_words import asserts, has_word, is_one_of, listed_phrases, mentions
from engine.importing.cell_parsers.words import read_label, read_text
from engine.importing.checks.stray_words import NOTHING, ask_what_it_says
from engine.importing.incoming import (
    CAPTION,
    COMMENT,
    CONTACT,
    DEATH,
    HEADING,
    IGNORED,
    NEARBY,
    NOWHERE,
    STATUS,
    VOID_FLAG,
    WITHDRAWAL,
    Aside,
    Incoming,
)
from engine.importing.questions import Question, question_key

YES, NO = "yes", "no"
_HINTS = {DEATH: ("dead", "death_hints"), WITHDRAWAL: ("has_left", "leaving_hints")}
_SAYINGS = {DEATH: (Detail.SAID_DEAD, "died", "dead"), WITHDRAWAL: (Detail.SAID_LEFT, "withdrawn", "has_left")}


def _plain_answer(aside: Aside, text: str) -> str:
    """Read a cell of a column of deaths or withdrawals. Under "Alive" or an unknown header, Y could be either."""
    if "?" in text or (read_text(text)[0] and not read_label(text)[0]):
        return ""  # not knowing whether, or when, is no denial
    if not read_label(text)[0] or is_stand_in_date(text) or is_one_of(text, "still_here"):
        return NO
    if is_one_of(text, "dead", _SAYINGS[aside.kind][2]) or looks_like_a_date(text) or re.fullmatch(r"\d{4,5}", text):
        return YES
    says_which_way = mentions(aside.label, "death_words", "withdrawal_words", "dead", "has_left")
    may_be_turned = mentions(without_its_answers(aside.label), "either_way_headers", "staying_headers", "negations")
    if not says_which_way or may_be_turned:
        return ""
    return YES if is_one_of(text, "yes", "ticked") else NO if is_one_of(text, "no", "unticked") else ""


def _answer(incoming: Incoming, aside: Aside, text: str, entries: Ints) -> str:
    if answer := _plain_answer(aside, text):
        return answer
    what, cause = _SAYINGS[aside.kind][1], f"{quoted(aside.label)} says {quoted(text)}, which is not understood."
    choices = {YES: f"She has {what}", NO: f"She has not {what}"}
    question = Question(question_key("code", aside.label, text), f"{cause} What does it mean?", choices, choices)
    if not (answer := incoming.questions.ask(question, entries)):
        incoming.holds.add(entries, np.full(len(entries), aside.place), cause)
    return answer


def _in_a_contact(text: str) -> str:
    if "†" in text:
        return DEATH
    if not (has_word(text) and mentions(text, *_HINTS[DEATH], *_HINTS[WITHDRAWAL])):  # most, without the slow part
        return ""
    return next((kind for kind, lists in _HINTS.items() if asserts(text, listed_phrases(*lists))), "")


def departure_in_a_contact(text: str) -> Detail | None:
    """Give what the register must note, if her name, address, phone or email says that she has died or left."""
    return _SAYINGS[kind][0] if (kind := _in_a_contact(text)) else None


def _in_other_words(aside: Aside, text: str, is_a_list: bool) -> str:
    """Give DEATH or WITHDRAWAL if a text under some other header says so. Beside a result, "withdrawn" is of that."""
    if aside.kind == CONTACT:
        return _in_a_contact(text)
    is_in_words = aside.kind in ("", IGNORED, COMMENT, NEARBY) and asserts(text, listed_phrases("death_phrases"))
    is_hinted = aside.kind in ("", IGNORED) and mentions(text, "death_hints")
    if is_one_of(re.sub(r"\d", "", text), "dead") or is_in_words or is_hinted:
        return DEATH
    if not is_a_list:
        return ""
    if aside.kind == VOID_FLAG and is_one_of(aside.label, "has_left"):
        return WITHDRAWAL if is_one_of(text, "yes") or (looks_like_a_date(text) and not is_stand_in_date(text)) else ""
    if aside.kind == COMMENT and asserts(text, listed_phrases("dead", "has_left")):
        return DEATH if mentions(text, "dead") else WITHDRAWAL
    return WITHDRAWAL if aside.kind in ("", STATUS) and is_one_of(text, *_HINTS[WITHDRAWAL]) else ""


def _said_by_a_caption(incoming: Incoming, aside: Aside, text: str, entries: Ints) -> str:
    """Give DEATH or WITHDRAWAL if a person says that it means that. "Excludes the deceased" does not."""
    is_of_a_list = not incoming.entries.is_visit[entries].any()
    is_telling = mentions(text, *_HINTS[DEATH]) or (is_of_a_list and mentions(text, *_HINTS[WITHDRAWAL]))
    if not len(entries) or not (is_telling or (aside.kind == HEADING and not names_a_gene(text))):
        return ""
    choices = {NOTHING: "Nothing that matters", DEATH: "They have died", WITHDRAWAL: "They have withdrawn"}
    choices |= {group: f"They are in the group {group}" for group in incoming.risk_groups}
    told = f"{quoted(aside.label)} says “{shortened(text, 300)}”. What does that say of those women?"
    answer = ask_what_it_says(
        incoming, aside, text, entries, Question(question_key("heading", text), told, choices, choices)
    )
    if answer in incoming.risk_groups:
        incoming.entries.risk_group[entries[~known(incoming.entries.risk_group[entries])]] = answer
    return answer if answer in _SAYINGS else ""


def _note(incoming: Incoming, detail: Detail, entries: Ints, words: str) -> None:
    incoming.stated.setdefault(detail, repeated("", len(incoming)))[entries] = words


def _note_diagnoses(incoming: Incoming, screened: Collection[str]) -> None:
    """A row that describes her cancer, and does not say that she is a case, stops no recall."""
    entries = incoming.entries
    is_unsaid = ~any_in_group(distinct(entries.patient_id)[0], known(entries.outcome))
    if Detail.CANCER_SITE in incoming.stated:
        sites = incoming.stated[Detail.CANCER_SITE]
        for site in screened:
            if len(hers := np.flatnonzero(is_unsaid & (sites == site))):
                _note(incoming, Detail.SAID_DIAGNOSED, hers, f"Her cancer's site is given as {site}")
    if len(hers := np.flatnonzero(is_unsaid & (known(entries.diagnosis_day) | known(entries.diagnosis_age)))):
        _note(incoming, Detail.SAID_DIAGNOSED, hers, "A diagnosis is dated, with no outcome")
    for aside in (aside for aside in incoming.asides if aside.place in incoming.origin.places("cancer_stage")[:1]):
        is_vague = aside.label.casefold() == "stage"  # whose 1 and 2 may be the stages of a study
        for stage, own in aside.entries_by_text(is_a_stage).items() if aside.place != NOWHERE else ():
            if len(hers := own[is_unsaid[own]]) and not (is_vague and stage.isdecimal()):
                _note(incoming, Detail.SAID_DIAGNOSED, hers, f"Her cancer's stage is given as {quoted(stage)}")
    for histology in distinct(entries.histology)[1]:
        if histology and not is_one_of(histology, "benign"):
            hers = np.flatnonzero(is_unsaid & (entries.histology == histology))
            _note(incoming, Detail.SAID_DIAGNOSED, hers, f"Her histology is given as {quoted(histology)}")


def _is_heard(aside: Aside) -> bool:
    """Whoever ignored a column of wards did not see that it would one day say "Mortuary". One of deaths was seen."""
    return aside.kind != IGNORED or not mentions(aside.label, "death_words", "relatives")


def note_departures(incoming: Incoming, screened: Collection[str]) -> None:
    """State for the register whatever says that she has died, withdrawn or been diagnosed."""
    is_a_list, is_offered = not incoming.entries.is_visit.any(), incoming.is_offered
    for aside in filter(_is_heard, incoming.asides):
        if aside.kind in _SAYINGS:
            found = {text: own[is_offered[own]] for text, own in aside.entries_by_text(bool).items()}
            kinds = {text: aside.kind for text, own in found.items() if _answer(incoming, aside, text, own) == YES}
        elif aside.kind in (CAPTION, HEADING):
            found = {text: own[is_offered[own]] for text, own in aside.entries_by_text(bool).items()}
            kinds = {
                text: kind for text, own in found.items() if (kind := _said_by_a_caption(incoming, aside, text, own))
            }
        else:
            kinds = {text: kind for text in aside.texts if (kind := _in_other_words(aside, text, is_a_list))}
            found = aside.entries_by_text(kinds.get)
        for text in found.keys() & kinds.keys():
            _note(incoming, _SAYINGS[kinds[text]][0], found[text], f"{quoted(aside.label)} says {quoted(text)}")
    _note_diagnoses(incoming, screened)

"""A row that says male, offered to a model of ovarian cancer. It may be another's result, or a trans man's."""

from collections import defaultdict

import numpy as np

from engine.core.columns import Ints, Mask
from engine.core.formatting import quoted
from engine.importing.cell_parsers.known_words import is_one_of, word_set, words_of
from engine.importing.cell_parsers.words import read_label
from engine.importing.checks.alarms import SCORE, SKIP
from engine.importing.incoming import CONTACT, SEX, Aside, Incoming, Withdrawal
from engine.importing.questions import Question, question_key

ALL_MALES, FEMALE, MALE = "males", "female", "male"
ISO_FEMALE = "2"  # in ISO 5218, which the NHS and most registers follow
_CHOICES = {SCORE: "Rightly screened: take the rows", SKIP: "Not screened: leave the rows out"}
_SEXES = {FEMALE: "Female, or not known", MALE: "Male"}


def _about_code(aside: Aside, text: str) -> Question:
    told = f"{quoted(aside.label)} says {quoted(text)}. Which sex is that?"
    return Question(question_key("sex", aside.label, text), told, _SEXES, _SEXES)


def _males_by(incoming: Incoming, aside: Aside, among: Mask) -> list[Ints]:
    """Find the entries that it calls male. A word or code that is not known is asked about once."""
    found = aside.entries_by_text(lambda text: read_label(text)[0] and not is_one_of(text, "female", "unstated_sexes"))
    is_commonest = np.bincount(aside.codes).max() == len(found.get(ISO_FEMALE, ()))
    follows_iso = is_commonest and incoming.questions.answer_to(_about_code(aside, "1")) != FEMALE
    males = []
    for text, own in found.items():
        if not len(entries := own[among[own]]):
            continue
        usual = FEMALE if follows_iso and text == ISO_FEMALE else ""
        question = _about_code(aside, text)
        if is_one_of(text, "male"):
            sex = MALE
        else:
            sex = incoming.questions.answer_to(question) or usual or incoming.questions.ask(question, entries)
        if sex == MALE:
            males.append(entries)
        elif not sex:
            cause = f"{quoted(aside.label)} says {quoted(text)}, which may be male."
            incoming.holds.add(entries, np.full(len(entries), aside.place), cause)
    return males


def _has_a_mans_title(text: str) -> bool:
    """A title stands first, or after the comma in "Ash, Mr John". Herr and Master are surnames too."""
    before, _, after = text.partition(",")
    words = words_of(after or before)
    return len(words) > (not after) and words[0] in word_set("male_titles")


def _males_by_title(incoming: Incoming, aside: Aside, among: Mask) -> list[Ints]:
    if aside.kind == CONTACT and incoming.origin.field_at(0, aside.place) == "name":
        found = aside.entries_by_text(_has_a_mans_title)
    elif not aside.kind and is_one_of(aside.label, "title_headers"):
        found = aside.entries_by_text(lambda text: is_one_of(text, "male_titles"))
    else:
        return []
    return [entries for own in found.values() if len(entries := own[among[own]])]


def ask_about_males(incoming: Incoming, among: Mask) -> None:
    """Hold each ID that is recorded as male, or leave it out as the user has said."""
    ids, questions = incoming.entries.patient_id, incoming.questions
    rows, places = defaultdict(list), np.zeros(len(incoming), dtype=np.int64)
    of_sex = [aside for aside in incoming.asides if aside.kind == SEX]
    for aside in of_sex or incoming.asides:
        for entries in (_males_by if of_sex else _males_by_title)(incoming, aside, among):
            places[entries] = aside.place
            for entry in entries.tolist():
                rows[ids[entry]].append(entry)
    together = Question(ALL_MALES, "Several IDs are recorded as male. One answer will do for them all.", _CHOICES)
    cause, waiting = "The sex is given as male, and the model is of ovarian cancer.", []
    alarming = {incoming.read.results.entry[result] for result in incoming.alarms}  # each needs an answer of its own
    for patient_id, own in rows.items():
        entries = np.array(own)
        text = f"{quoted(patient_id)} is recorded as male. Is this someone who is screened for ovarian cancer?"
        question = Question(question_key("male", patient_id), text, _CHOICES, _CHOICES)
        for_all = questions.answer_to(together)
        choice = questions.ask(question, entries, "" if for_all == SKIP and not alarming.isdisjoint(own) else for_all)
        if choice == SKIP:
            incoming.skipped[entries] = True
            incoming.withdrawals += [Withdrawal(entry, "", np.nan, cause) for entry in own]
        elif not choice:
            incoming.holds.add(entries, places[entries], cause)
            waiting.append(entries)
    questions.ask_of_all(together, waiting)

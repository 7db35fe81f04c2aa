"""A row that gives the sex that is not screened. It may be another's result, or a trans person's."""

from collections import defaultdict

import numpy as np

from engine.core.columns import Ints, Mask
from engine.core.formatting import quoted
from engine.domain.disease import Disease
from engine.importing.cell_parsers.known_words import is_one_of, word_set, words_of
from engine.importing.cell_parsers.words import read_label
from engine.importing.checks.alarms import SCORE, SKIP
from engine.importing.incoming import CONTACT, SEX, Aside, Incoming, Withdrawal
from engine.importing.questions import Question, question_key

FEMALE, MALE = "female", "male"
ISO_CODES = {MALE: "1", FEMALE: "2"}  # in ISO 5218, which the NHS and most registers follow
_CHOICES = {SCORE: "Rightly screened: take the rows", SKIP: "Not screened: leave the rows out"}


def _other_than(sex: str) -> str:
    return MALE if sex == FEMALE else FEMALE


def _about_code(aside: Aside, text: str, screened: str) -> Question:
    told = f"{quoted(aside.label)} says {quoted(text)}. Which sex is that?"
    sexes = {screened: f"{screened.title()}, or not known", _other_than(screened): _other_than(screened).title()}
    return Question(question_key("sex", aside.label, text), told, sexes, sexes)


def _others_by_sex(incoming: Incoming, aside: Aside, among: Mask, screened: str) -> list[Ints]:
    """Find the entries that it gives the other sex. A word or code that is not known is asked about once."""
    other, questions = _other_than(screened), incoming.questions
    found = aside.entries_by_text(lambda text: read_label(text)[0] and not is_one_of(text, screened, "unstated_sexes"))
    is_commonest = np.bincount(aside.codes).max() == len(found.get(ISO_CODES[screened], ()))
    follows_iso = is_commonest and questions.answer_to(_about_code(aside, ISO_CODES[other], screened)) != screened
    others = []
    for text, own in found.items():
        if not len(entries := own[among[own]]):
            continue
        usual = screened if follows_iso and text == ISO_CODES[screened] else ""
        question = _about_code(aside, text, screened)
        sex = other if is_one_of(text, other) else questions.answer_to(question) or usual
        sex = sex or questions.ask(question, entries)
        if sex == other:
            others.append(entries)
        elif not sex:
            cause = f"{quoted(aside.label)} says {quoted(text)}, which may be {other}."
            incoming.holds.add(entries, np.full(len(entries), aside.place), cause)
    return others


def _has_a_title(text: str, titles: str) -> bool:
    """A title stands first, or after the comma in "Ash, Mr John". Herr and Master are surnames too."""
    before, _, after = text.partition(",")
    words = words_of(after or before)
    return len(words) > (not after) and words[0] in word_set(titles)


def _others_by_title(incoming: Incoming, aside: Aside, among: Mask, screened: str) -> list[Ints]:
    titles = f"{_other_than(screened)}_titles"
    if aside.kind == CONTACT and incoming.origin.field_at(0, aside.place) == "name":
        found = aside.entries_by_text(lambda text: _has_a_title(text, titles))
    elif not aside.kind and is_one_of(aside.label, "title_headers"):
        found = aside.entries_by_text(lambda text: is_one_of(text, titles))
    else:
        return []
    return [entries for own in found.values() if len(entries := own[among[own]])]


def ask_about_other_sex(incoming: Incoming, among: Mask, disease: Disease) -> None:
    """Hold each ID that is recorded as the sex that is not screened, or leave it out as the user has said."""
    screened, other = disease.eligible.sex, _other_than(disease.eligible.sex)
    ids, questions = incoming.entries.patient_id, incoming.questions
    rows, places = defaultdict(list), np.zeros(len(incoming), dtype=np.int64)
    of_sex = [aside for aside in incoming.asides if aside.kind == SEX]
    for aside in of_sex or incoming.asides:
        for entries in (_others_by_sex if of_sex else _others_by_title)(incoming, aside, among, screened):
            places[entries] = aside.place
            for entry in entries.tolist():
                rows[ids[entry]].append(entry)
    together = Question(f"{other}s", f"Several IDs are recorded as {other}. One answer will do for them all.", _CHOICES)
    cause, waiting = f"The sex is given as {other}, and the model is of {disease.illness}.", []
    alarming = {incoming.read.results.entry[result] for result in incoming.alarms}  # each needs an answer of its own
    for patient_id, own in rows.items():
        entries = np.array(own)
        text = f"{quoted(patient_id)} is recorded as {other}. Is this someone who is screened for {disease.illness}?"
        question = Question(question_key(other, patient_id), text, _CHOICES, _CHOICES)
        for_all = questions.answer_to(together)
        choice = questions.ask(question, entries, "" if for_all == SKIP and not alarming.isdisjoint(own) else for_all)
        if choice == SKIP:
            incoming.skipped[entries] = True
            incoming.withdrawals += [Withdrawal(entry, "", np.nan, cause) for entry in own]
        elif not choice:
            incoming.holds.add(entries, places[entries], cause)
            waiting.append(entries)
    questions.ask_of_all(together, waiting)

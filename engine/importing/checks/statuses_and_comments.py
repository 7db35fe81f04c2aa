"""What is said against incoming results: statuses, specimens, void flags, comments, and rows struck out.

Only a value that is known to be harmless passes. Free text cannot be judged so, and goes by phrases.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.core.columns import Ints, Mask, any_in_group, is_among, known, map_distinct
from engine.core.formatting import counted, quoted, shortened, spelling_key
from engine.domain.catalogue import Catalogue
from engine.domain.details import REPORTS
from engine.importing.cell_parsers.known_words import (
    asserts,
    has_word,
    is_accepted_status,
    is_blood,
    is_one_of,
    listed_phrases,
    mentions,
    phrase_pattern,
)
from engine.importing.cell_parsers.words import is_blank
from engine.importing.checks.alarms import HOLD, RETEST, SCORE, SKIP, about_one_sample
from engine.importing.incoming import (
    CAPTION,
    COMMENT,
    CONCEALMENT,
    CONTACT,
    DEATH,
    DILUTION,
    HEADING,
    IGNORED,
    NEARBY,
    ODD,
    ORDERED,
    OUT_OF_PLACE,
    PATIENT_CLASS,
    POSSIBLE_RESULT,
    SEX,
    SIGN,
    SPECIMEN,
    STAGE,
    STATUS,
    STRUCK_OUT,
    TEST_CODE,
    VALID_FLAG,
    VOID_FLAG,
    WITHDRAWAL,
    Incoming,
    Withdrawal,
)
from engine.importing.options import Customs
from engine.importing.questions import Question, question_key

CONCEALED_ROWS = "hidden-rows"
_CHOICES = {SKIP: "Leave such results out", HOLD: "Hold each for someone to look at", SCORE: "Harmless: score them"}
_CHOICES_IN_DOUBT = {RETEST: "Unsuitable: retest her"} | _CHOICES
_HL7_WITHDRAWN = ("D", "W", "X")  # deleted, wrong and cancelled
_READ_ELSEWHERE = (
    SEX,
    SIGN,
    TEST_CODE,
    CONCEALMENT,
    DEATH,
    WITHDRAWAL,
    DILUTION,
    POSSIBLE_RESULT,
    IGNORED,
    CONTACT,
    OUT_OF_PLACE,
    HEADING,
    ODD,
    STAGE,
    ORDERED,
    PATIENT_CLASS,
)
_LOINC = re.compile(r"\d{3,6}-\d")


@dataclass(frozen=True)
class _Objection:
    question: Question
    cause: str
    entries: Ints
    markers: Sequence[str] = ()  # with none, it is to them all
    withdraws: bool = False  # whatever the answer, short of "score"
    may_withdraw: bool = True  # once the answer shows that it is not harmless
    only_doubts: bool = False  # as a comment that the sample is haemolysed does
    usual: Question | None = None  # about the ordinary results with the same objection, if this is a high one
    is_to_women: bool = False  # it also holds a row of a list, which has no result to set aside


def _is_objection(kind: str, own_phrases: re.Pattern[str], text: str) -> bool:
    return not _is_harmless(kind, own_phrases, text)


def _is_harmless(kind: str, own_phrases: re.Pattern[str], text: str) -> bool:
    if is_blank(text) and not re.search(r"\?|unk", text, re.I):
        return True
    if kind == STATUS:
        return is_accepted_status(text) or is_one_of(text, "neutral_statuses")
    if kind == SPECIMEN:
        return is_blood(text) or is_one_of(text, "blood_tubes")
    if kind == VOID_FLAG:
        return is_one_of(text, "no") or is_accepted_status(text)
    if kind == VALID_FLAG:
        return is_one_of(text, "yes")
    if kind == CAPTION:
        return not asserts(text, listed_phrases("withdrawing_phrases", "unfinished_statuses"))
    doubts = listed_phrases("withdrawing_phrases", "doubting_phrases")
    return not (has_word(text) and (asserts(text, doubts) or asserts(text, own_phrases)))


def _withdraws(kind: str, text: str) -> bool:
    if kind in (VOID_FLAG, VALID_FLAG):
        return is_one_of(text, "yes", "no")
    if kind == SPECIMEN and mentions(text, "other_specimens"):
        return True
    return (kind == STATUS and text in _HL7_WITHDRAWN) or asserts(text, listed_phrases("withdrawing_phrases"))


def _has_digit(text: str) -> bool:
    return any(map(str.isdecimal, text))


def _about_cell(label: str, text: str, why: str, only_doubts: bool = False) -> tuple[Question, str]:
    cause = f"{quoted(label)} says “{shortened(text, 300)}”{why}."
    key, choices = question_key("cell", label, text), _CHOICES_IN_DOUBT if only_doubts else _CHOICES
    return Question(key, f"{cause} What becomes of results with that, now and in later files?", choices, choices), cause


def _in_words(incoming: Incoming, of_blood: list[str], phrases: Sequence[str]) -> Iterator[_Objection]:
    own_phrases = phrase_pattern(f"{phrase}*" for phrase in phrases)
    for aside in (aside for aside in incoming.asides if aside.kind not in _READ_ELSEWHERE):
        is_objection = partial(_is_objection, aside.kind, own_phrases)
        markers = aside.markers or (of_blood if aside.kind == SPECIMEN else [])
        for text, entries in aside.entries_by_text(is_objection).items():
            withdraws = _withdraws(aside.kind, text)
            why = ", which is not known to be harmless" if aside.kind == STATUS and not withdraws else ""
            why = ", and only blood is scored" if aside.kind == SPECIMEN else why
            only_doubts = aside.kind in (COMMENT, NEARBY) and not withdraws
            about = _about_cell(aside.label, text, why, only_doubts)
            yield _Objection(
                *about,
                entries,
                markers,
                withdraws,
                only_doubts=only_doubts,
                is_to_women=aside.kind in (STATUS, VOID_FLAG, VALID_FLAG),
            )


def _high_results_apart(
    objection: _Objection, incoming: Incoming, catalogue: Catalogue, is_a_lab: bool
) -> Iterator[_Objection]:
    """No standing answer may leave out a critical result, nor a high one that is only in doubt.

    Without a lab no answer stands, and nobody is on a list, so there a result that is withdrawn can be left out.
    """
    results = incoming.read.results
    own = np.flatnonzero(np.isin(results.entry, objection.entries))
    own = own[is_among(results.marker[own], objection.markers)] if objection.markers else own
    is_withdrawn = objection.withdraws or objection.question.key == CONCEALED_ROWS
    is_high = np.isin(own, list(incoming.alarms)) & (is_a_lab or not is_withdrawn)
    if objection.only_doubts or (is_a_lab and not is_withdrawn):
        limits = map_distinct(results.marker[own], lambda name: catalogue[name].high_from or np.inf, float)
        is_high |= results.value[own] >= limits
    high = defaultdict(list)
    for result in own[is_high].tolist():
        high[results.entry[result]].append(result)
    if len(others := np.setdiff1d(objection.entries, list(high))):
        yield replace(objection, entries=others)
    for entry, hers in high.items():
        cause = objection.cause
        if incoming.alarms.keys().isdisjoint(hers):
            what = f"{results.marker[hers[0]]} of {results.reported[hers[0]]}"
            doubted = "the state of the sample" if objection.only_doubts else "is said of it"
            cause += f" Her {what} is high, whatever {doubted}."
        question = about_one_sample(incoming, entry, cause, hers)
        yield replace(objection, question=question, cause=cause, entries=np.array([entry]), usual=objection.question)


def _in_test_codes(incoming: Incoming, catalogue: Catalogue) -> Iterator[_Objection]:
    """A marker in another fluid has another LOINC code, though a lab may call it by the same name."""
    for aside in (aside for aside in incoming.asides if aside.kind == TEST_CODE):
        for code, entries in aside.entries_by_text(_LOINC.fullmatch).items():
            marker = catalogue[incoming.tested[entries[0]]]
            if marker.loinc and spelling_key(code) not in map(spelling_key, [marker.loinc, *marker.aliases]):
                why = f", which is not a known code of {marker.name} in blood"
                yield _Objection(*_about_cell(aside.label, code, why), entries)


def _to_concealed_rows(incoming: Incoming) -> Iterator[_Objection]:
    for aside in (aside for aside in incoming.asides if aside.kind == CONCEALMENT):
        ways = dict(sorted(aside.entries_by_text(bool).items()))
        count = sum(len(set(incoming.origin.rows[entries].tolist())) for entries in ways.values())
        question = Question(
            CONCEALED_ROWS,
            f"{counted(count, 'row is', 'rows are')} {' or '.join(ways)} in the workbook. Are they to be read?",
            {SKIP: "Leave them out", SCORE: "Read them like the rest"},
        )
        for way, entries in ways.items():
            yield _Objection(
                question, f"This row is {way}.", entries, (), way == STRUCK_OUT, way == STRUCK_OUT, is_to_women=True
            )


def _objections(incoming: Incoming, catalogue: Catalogue, customs: Customs) -> Iterator[_Objection]:
    of_blood = [marker.name for marker in catalogue.markers if marker.is_of_blood]
    for objection in (
        *_to_concealed_rows(incoming),
        *_in_words(incoming, of_blood, customs.phrases),
        *_in_test_codes(incoming, catalogue),
    ):
        yield from _high_results_apart(objection, incoming, catalogue, customs.is_a_lab)


def weigh_objections(
    incoming: Incoming, catalogue: Catalogue, customs: Customs, needed: set[str], is_old: Mask
) -> None:
    """Set aside each result that is objected to, leave out what the user has said to, and note what is withdrawn."""
    read, results, questions = incoming.read, incoming.read.results, incoming.questions
    if not (objections := list(_objections(incoming, catalogue, customs))):
        return
    values, (left_out, unsuitable) = results.value.copy(), np.zeros((2, len(results)), dtype=bool)
    is_plain_listing = ~incoming.entries.is_visit  # a status that says that she has left is dealt with as that
    for detail in incoming.stated.keys() & REPORTS:
        is_plain_listing &= ~known(incoming.stated[detail])
    for objection in objections:
        entries = objection.entries[~incoming.other_test[objection.entries]]
        chosen = np.flatnonzero(np.isin(results.entry, entries))
        chosen = chosen[is_among(results.marker[chosen], objection.markers)] if objection.markers else chosen
        measured = chosen[known(values[chosen]) | np.isin(chosen, list(incoming.alarms))]
        of_women = entries[is_plain_listing[entries] & objection.is_to_women]
        earlier = questions.unanswered.get(objection.question.key, (None, of_women))[1]
        asked_of = np.concatenate([earlier, of_women, results.entry[measured]])
        usual = questions.answer_to(objection.usual) if objection.usual else ""
        choice = questions.ask(objection.question, asked_of, usual if usual in (SCORE, HOLD) else "")
        if choice == SCORE:
            continue
        if choice == SKIP:
            # A number that could not be read may be high too, and stays held.
            is_unread = known(read.causes[chosen]) & map_distinct(results.raw[chosen], _has_digit, bool)
            left_out[chosen[~(is_unread & objection.only_doubts & (objection.usual is None))]] = True
            is_row_to_skip = is_plain_listing | incoming.entries.is_visit | (objection.question.key == CONCEALED_ROWS)
            incoming.skipped[entries[~np.isin(entries, results.entry) & is_row_to_skip[entries]]] = True
        elif choice == RETEST:
            unsuitable[measured] = True
        else:
            # One that is only in doubt keeps its number while its row is held, so that a leap is still seen.
            read.causes[measured[read.causes[measured] == ""]] = objection.cause
            is_judged = is_among(results.marker[measured], needed) & ~is_old[measured] & (not objection.withdraws)
            gone = measured[~is_judged & known(results.value[measured])]
            read.set_aside(gone, read.causes[gone])
            incoming.holds.add(of_women, incoming.origin.places("patient_id")[of_women], objection.cause)
        if objection.withdraws or (choice and objection.may_withdraw):
            withdrawn = [(results.entry[result], results.marker[result], values[result]) for result in chosen]
            if not objection.markers:
                withdrawn += [(entry, incoming.tested[entry], np.nan) for entry in np.setdiff1d(entries, results.entry)]
            incoming.withdrawals += [Withdrawal(*each, objection.cause) for each in withdrawn]
    read.set_aside(left_out | unsuitable, "")
    incoming.end_alarms(np.flatnonzero(left_out | unsuitable))
    results.reported[unsuitable] = "unsuitable"
    results.reported[left_out] = "left out"
    incoming.skipped[results.entry[left_out & ~any_in_group(results.entry, ~left_out)]] = True

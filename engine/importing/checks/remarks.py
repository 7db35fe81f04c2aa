"""What whoever signs a report must first see: comments, and a cell that stands out in a column of no known kind."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from engine.core.columns import Ints, Objects, append_text, group_by, known, map_distinct, objects, repeated
from engine.core.formatting import counted, quoted
from engine.domain.catalogue import Catalogue
from engine.importing.cell_parsers.known_words import has_word, is_one_of, mentions
from engine.importing.cell_parsers.numbers import SIGNS
from engine.importing.cell_parsers.words import is_blank
from engine.importing.incoming import (
    COMMENT,
    FLAG,
    NEARBY,
    ODD,
    OUT_OF_PLACE,
    SPECIMEN,
    Aside,
    Incoming,
)
from engine.importing.questions import Question, Questions, question_key

ROUTINE, SHOW = "routine", "show"
ROWS_OF_A_STANDING_TEXT = 20
MOST_VALUES_OF_A_STATUS = 4
USUAL_SHARE = 0.8
_NOTES = (COMMENT, NEARBY, OUT_OF_PLACE, ODD)


def is_comment(text: str) -> bool:
    return (text == "?" or not is_blank(text)) and not is_one_of(text, "no_comment")


def _is_unusual_flag(text: str) -> bool:
    """Tell any flag but a sign or a plain high, low or normal. A mark such as * is a flag too."""
    parts = re.findall(r"[^\W_]+|[^\s()\[\],./↑↓]", text)
    is_plain = text.casefold() in SIGNS or all(is_one_of(part, "usual_flags") for part in parts)
    return is_comment(text) and not is_plain


def _exceptions(aside: Aside) -> dict[str, Ints]:
    """Words that nearly always say one thing may be a status, of a kind that OvScreen does not know."""
    counts = np.bincount(aside.codes)
    if np.count_nonzero(counts) > MOST_VALUES_OF_A_STATUS or counts.max() < USUAL_SHARE * len(aside.codes):
        return {}
    usual = aside.texts[int(counts.argmax())]
    return aside.entries_by_text(lambda text: text != usual and not is_blank(text))


def is_routine(aside: Aside, text: str, questions: Questions, ask_of: Ints | None = None) -> bool:
    """Say whether the lab has called a text standard wording. If it has not said, it is asked of the entries given."""
    rows = "" if ask_of is None else f" on {counted(len(ask_of), 'row')}"
    unlike = ", which is unlike the rest of that column" if aside.kind == ODD else ""
    choices = {ROUTINE: "It is standard wording", SHOW: "Show it each time"}
    question = Question(
        question_key("remark", aside.label, text),
        f"{quoted(aside.label)} says {quoted(text)}{rows}{unlike}. Must whoever signs see it each time?",
        choices,
        choices,
        holds_rows=False,
    )
    return (questions.answer_to(question) if ask_of is None else questions.ask(question, ask_of)) == ROUTINE


def was_called_routine(remark: str, answers: Mapping[str, str]) -> bool:
    """Tell whether the lab has called a remark standard wording since it was stored."""
    parts = remark.split(": ")
    keys = (question_key("remark", ": ".join(parts[:at]), ": ".join(parts[at:])) for at in range(1, len(parts)))
    return any(answers.get(key) == ROUTINE for key in keys)


def is_standard_comment(words: str, answers: Mapping[str, str]) -> bool:
    return was_called_routine(f"Comment: {words}", answers)


def _texts_of_kind(incoming: Incoming, kind: str) -> Objects:
    texts = repeated("", len(incoming))
    for aside in (aside for aside in incoming.asides if aside.kind == kind):
        own = objects(" ".join(text.split()) if is_comment(text) else "" for text in aside.texts)[aside.codes]
        new = np.flatnonzero(known(own) & (own != texts))
        append_text(texts, new, own[new])
    return texts


def _worth_seeing(aside: Aside) -> dict[str, Ints]:
    if aside.kind == ODD:  # even "No", which says much in a column that has always said "Yes"
        return aside.entries_by_text(bool)
    if aside.kind in _NOTES:
        return aside.entries_by_text(is_comment)
    if aside.kind == FLAG:
        return aside.entries_by_text(_is_unusual_flag)
    return {} if aside.kind or mentions(aside.label, "clerical_headers") else _exceptions(aside)


def _note_belied_flags(incoming: Incoming, catalogue: Catalogue) -> None:
    """Where the sender calls a result critical or high and its number is not, the number may have lost some digits."""
    results = incoming.read.results
    flagged = np.flatnonzero(known(results.flag))
    is_critical = map_distinct(
        results.flag[flagged], lambda flag: mentions(flag, "critical_flags") or "↑↑" in flag, bool
    )
    is_high = map_distinct(results.flag[flagged], lambda flag: mentions(flag, "high_flags") or "↑" in flag, bool)
    usual = map_distinct(results.marker[flagged], lambda name: getattr(catalogue[name].scale, "usual", 0.0), float)
    is_belied = is_critical | (is_high & (results.value[flagged] <= usual) & (results.qualifier[flagged] != ">"))
    # A column's unusual flags are noted with that column, and the lab may call them routine.
    in_columns = {text for aside in incoming.asides if aside.kind == FLAG for text in aside.texts}
    is_belied |= map_distinct(
        results.flag[flagged], lambda flag: flag not in in_columns and _is_unusual_flag(flag), bool
    )
    for result in (each for each in flagged[is_belied].tolist() if each not in incoming.alarms):
        remark = f"Her {results.marker[result]} is flagged {results.flag[result]}\n"
        incoming.particulars.remarks[results.entry[result]] += remark


def _note_unread_results(incoming: Incoming) -> None:
    """Words in place of a marker that the model does not use hold nothing, but may speak of the whole sample."""
    results = incoming.read.results
    unread = np.flatnonzero(known(incoming.read.causes))
    for result in unread[~incoming.holds.held[results.entry[unread]]].tolist():
        if has_word(text := " ".join(results.reported[result].split())):
            incoming.particulars.remarks[results.entry[result]] += f"{results.marker[result]}: {text}\n"


def _said_in_place_of_results(incoming: Incoming) -> list[tuple[int, str, str]]:
    """List the rows that say that there is no result, each with its marker, or "" for all, and its words."""
    results = incoming.read.results
    said = [(each.entry, each.marker, each.reason) for each in incoming.withdrawals if math.isnan(each.value)]
    for result in np.flatnonzero(~known(results.value) & ~known(incoming.read.causes)).tolist():
        if has_word(text := " ".join(results.raw[result].split())) and not mentions(text, "result_to_come"):
            said.append((results.entry[result], results.marker[result], f"{results.marker[result]}: {text}"))
    return said


def _note_denied_results(incoming: Incoming) -> None:
    """Where one row gives a sample a number and another says that it has none, only a person can tell which stands."""
    if not (said := _said_in_place_of_results(incoming)):
        return
    entries, results = incoming.entries, incoming.read.results
    visit, measured = group_by(entries.patient_id, entries.time), defaultdict(list)
    is_in_question = np.isin(visit, visit[[entry for entry, _, _ in said]])
    for result in np.flatnonzero(known(results.value) & is_in_question[results.entry]).tolist():
        measured[visit[results.entry[result]]].append((results.entry[result], results.marker[result]))
    for entry, marker, words in said:
        for other, its_marker in measured[visit[entry]]:
            is_another_tube = len({entries.sample_id[entry], entries.sample_id[other]} - {""}) > 1
            remark = f"Another row of the sample: {words}\n"
            is_new = remark not in incoming.particulars.remarks[other]
            if other != entry and marker in ("", its_marker) and not is_another_tube and is_new:
                incoming.particulars.remarks[other] += remark


def note_remarks(incoming: Incoming, catalogue: Catalogue) -> None:
    """Give each sample its remarks for the signer, one to a line, and the specimen and comment for her report.

    A comment in a list is a remark too, as it may say in any words that she is not to be written to.
    """
    particulars, is_sample = incoming.particulars, incoming.is_offered & incoming.entries.is_visit
    particulars.specimen, particulars.comment = _texts_of_kind(incoming, SPECIMEN), _texts_of_kind(incoming, COMMENT)
    _note_belied_flags(incoming, catalogue)
    _note_unread_results(incoming)
    _note_denied_results(incoming)
    for aside in incoming.asides:
        for text, entries in _worth_seeing(aside).items():
            entries = entries[(incoming.is_offered if aside.kind in _NOTES else is_sample)[entries]]
            is_asked = aside.kind in (ODD, OUT_OF_PLACE) or len(entries) >= ROWS_OF_A_STANDING_TEXT
            if len(entries) and not is_routine(aside, text, incoming.questions, entries if is_asked else None):
                remark = f"{aside.label}: {' '.join(text.split())}\n"
                is_new = np.array([remark not in each for each in particulars.remarks[entries]])
                particulars.remarks[entries[is_new]] += remark

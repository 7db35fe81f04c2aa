"""What a file says against its own results: statuses, specimens, void flags, comments, and rows struck out.

Only a value that is known to be harmless passes. Free text cannot be judged so, and goes by phrases.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from engine.core.columns import Ints, Mask, any_in_group, is_among, known, map_distinct
from engine.core.formatting import counted, quoted, shortened, spelling_key
from engine.domain.catalogue import Catalogue
from engine.domain.records import Results
from engine.importing.cell_parsers.known_words import asserts, is_one_of, listed_phrases, mentions, phrase_pattern
from engine.importing.cell_parsers.words import is_blank
from engine.importing.layout.column_kinds import (
    COMMENT,
    SEX,
    SIGN,
    SPECIMEN,
    STATUS,
    VALID_FLAG,
    VOID_FLAG,
    has_word,
    is_accepted_status,
    is_blood,
)
from engine.importing.layout.grid import Grid, Holds
from engine.importing.layout.side_columns import SideColumn
from engine.importing.questions import Question, Questions, question_key
from engine.importing.readers.cells import STRUCK_OUT, cell_text
from engine.importing.values.result_cells import ReadResults, ResultCells

SCORE, SKIP, HOLD, RETEST = "score", "skip", "hold", "retest"
CONCEALED_ROWS = "hidden-rows"
_CHOICES = {SKIP: "Leave such results out", HOLD: "Hold each for someone to look at", SCORE: "Harmless: score them"}
_CHOICES_IN_DOUBT = {RETEST: "Unsuitable: retest her"} | _CHOICES
_HL7_WITHDRAWN = ("D", "W", "X")  # deleted, wrong and cancelled
_LOINC = re.compile(r"\d{3,6}-\d")


class Withdrawal(NamedTuple):
    entry: int
    marker: str  # empty for the whole sample
    value: float  # NaN if the row gives none
    reason: str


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


def _in_columns(
    grid: Grid, beside: list[SideColumn], of_blood: list[str], phrases: Sequence[str]
) -> Iterator[_Objection]:
    own_phrases = phrase_pattern(f"{phrase}*" for phrase in phrases)
    for column in (column for column in beside if column.kind not in (SEX, SIGN)):
        is_objection = partial(_is_objection, column.kind, own_phrases)
        markers = column.markers or (of_blood if column.kind == SPECIMEN else [])
        for text, entries in column.entries_by_text(grid, is_objection).items():
            withdraws = _withdraws(column.kind, text)
            why = ", which is not known to be harmless" if column.kind == STATUS and not withdraws else ""
            why = ", and only blood is scored" if column.kind == SPECIMEN else why
            only_doubts = column.kind == COMMENT and not withdraws
            about = _about_cell(column.label, text, why, only_doubts)
            yield _Objection(*about, entries, markers, withdraws, only_doubts=only_doubts)


def _high_results_apart(doubt: _Objection, grid: Grid, results: Results, catalogue: Catalogue) -> Iterator[_Objection]:
    """A poor sample seldom explains a very high result, so no standing answer may leave one out."""
    own = np.flatnonzero(np.isin(results.entry, doubt.entries))
    own = own[is_among(results.marker[own], doubt.markers)] if doubt.markers else own
    limits = map_distinct(results.marker[own], lambda name: catalogue[name].healthy_limit or np.inf, float)
    high: dict[int, str] = {}
    for result in own[results.value[own] >= limits].tolist():
        high.setdefault(results.entry[result], f"{results.marker[result]} of {results.reported[result]}")
    if len(others := np.setdiff1d(doubt.entries, list(high))):
        yield replace(doubt, entries=others)
    if not high:
        return
    whose, when = grid.field("patient_id"), grid.field("sample_date" if grid.has("sample_date") else "age")
    for entry, what in high.items():
        her, choices = cell_text(whose[entry]), _CHOICES_IN_DOUBT | {SKIP: "Leave it out", HOLD: "Hold it"}
        cause = f"{doubt.cause} Her {what} is high, whatever the state of the sample."
        key = question_key("high", her, cell_text(when[entry]))
        question = Question(key, f"{shortened(her)}: {cause} What becomes of it?", choices, choices)
        yield replace(doubt, question=question, cause=cause, entries=np.array([entry]), usual=doubt.question)


def _in_test_codes(grid: Grid, found: ResultCells, catalogue: Catalogue) -> Iterator[_Objection]:
    """A marker in another fluid has another LOINC code, though a lab may call it by the same name."""
    if not grid.has("test_code"):
        return
    index = grid.slots[0].fields["test_code"]
    column = SideColumn(index, grid.label("test_code"), "test_code", [], known(found.tested))
    for code, entries in column.entries_by_text(grid, _LOINC.fullmatch).items():
        marker = catalogue[found.tested[entries[0]]]
        if marker.loinc and spelling_key(code) not in map(spelling_key, [marker.loinc, *marker.aliases]):
            why = f", which is not a known code of {marker.name} in blood"
            yield _Objection(*_about_cell(column.label, code, why), entries)


def _to_concealed_rows(grid: Grid) -> Iterator[_Objection]:
    if not (concealed := grid.table.concealed):
        return
    how = np.array([concealed.get(grid.table.key(row), "") for row in range(len(grid.table))], dtype=object)
    ways = sorted(set(how) - {""})
    count = int(known(how).sum())
    question = Question(
        CONCEALED_ROWS,
        f"{counted(count, 'row is', 'rows are')} {' or '.join(ways)} in the workbook. Are they to be read?",
        {SKIP: "Leave them out", SCORE: "Read them like the rest"},
    )
    for way in ways:
        entries = np.flatnonzero(how[grid.row] == way)
        yield _Objection(question, f"This row is {way}.", entries, (), way == STRUCK_OUT, way == STRUCK_OUT)


def weigh_objections(
    read: ReadResults,
    found: ResultCells,
    grid: Grid,
    holds: Holds,
    beside: list[SideColumn],
    catalogue: Catalogue,
    phrases: Sequence[str],
    questions: Questions,
) -> tuple[Mask, list[Withdrawal]]:
    """Set aside each result that is objected to. Returns the entries to leave out, and what the file withdraws."""
    results = read.results
    of_blood = [marker.name for marker in catalogue.markers if marker.disease == "ovarian"]
    objections = [
        *_to_concealed_rows(grid),
        *(
            each
            for whole in _in_columns(grid, beside, of_blood, phrases)
            for each in (_high_results_apart(whole, grid, results, catalogue) if whole.only_doubts else [whole])
        ),
        *_in_test_codes(grid, found, catalogue),
    ]
    skipped, withdrawals = np.zeros(len(grid), dtype=bool), list[Withdrawal]()
    if not objections:
        return skipped, withdrawals
    values, (left_out, unsuitable) = results.value.copy(), np.zeros((2, len(results)), dtype=bool)
    for objection in objections:
        entries = objection.entries[~found.other_test[objection.entries]]
        chosen = np.flatnonzero(np.isin(results.entry, entries))
        chosen = chosen[is_among(results.marker[chosen], objection.markers)] if objection.markers else chosen
        measured = chosen[known(values[chosen])]
        # A hidden row of a list of women has no result to set aside.
        of_women = entries[~grid.table.has_visits[grid.row[entries]] & (objection.question.key == CONCEALED_ROWS)]
        earlier = questions.unanswered.get(objection.question.key, (None, of_women))[1]
        asked_of = np.concatenate([earlier, of_women, results.entry[measured]])
        usual = questions.answer_to(objection.usual) if objection.usual else ""
        choice = questions.ask(objection.question, asked_of, usual if usual in (SCORE, HOLD) else "")
        if choice == SCORE:
            continue
        if choice == SKIP:
            # A number that could not be read may be high too, and stays held.
            is_unread = known(read.causes[chosen]) & map_distinct(results.raw[chosen], _has_digit, bool)
            left_out[chosen[~(is_unread & objection.only_doubts)]] = True
            skipped[entries[~np.isin(entries, results.entry)]] = True
        elif choice == RETEST:
            unsuitable[measured] = True
        else:
            read.set_aside(measured[read.causes[measured] == ""], objection.cause)
            holds.add(of_women, grid.columns("patient_id")[of_women], objection.cause)
        if objection.withdraws or (choice and objection.may_withdraw):
            withdrawals += [Withdrawal(results.entry[r], results.marker[r], values[r], objection.cause) for r in chosen]
            empty = np.setdiff1d(entries, results.entry) if not objection.markers else ()
            withdrawals += [Withdrawal(entry, found.tested[entry], np.nan, objection.cause) for entry in empty]
    read.set_aside(left_out | unsuitable, "")
    results.reported[unsuitable] = "unsuitable"
    results.reported[left_out] = "left out"
    skipped[results.entry[left_out & ~any_in_group(results.entry, ~left_out)]] = True
    return skipped, withdrawals

"""What whoever signs a report must first see: comments, and a cell that stands out in a column of no known kind."""

import numpy as np

from engine.core.columns import Ints, Mask, Objects, distinct, repeated
from engine.core.formatting import quoted
from engine.importing.cell_parsers.known_words import is_one_of, mentions, word_set, words_of
from engine.importing.cell_parsers.numbers import SIGNS
from engine.importing.cell_parsers.words import is_blank
from engine.importing.layout.column_kinds import COMMENT
from engine.importing.layout.grid import Grid
from engine.importing.layout.side_columns import SideColumn
from engine.importing.questions import Question, Questions, question_key
from engine.importing.readers.cells import cell_text

ROUTINE, SHOW = "routine", "show"
ROWS_OF_A_STANDING_TEXT = 20
MOST_VALUES_OF_A_STATUS = 4
USUAL_SHARE = 0.8


def is_comment(text: str) -> bool:
    return (text == "?" or not is_blank(text)) and not is_one_of(text, "no_comment")


def _is_unusual_flag(text: str) -> bool:
    return is_comment(text) and text.casefold() not in SIGNS and not set(words_of(text)) <= word_set("usual_flags")


def _exceptions(grid: Grid, column: SideColumn) -> dict[str, Ints]:
    """A column that nearly always says one thing may be a status, in words that OvScreen does not know."""
    codes, cells = distinct(grid.cells[:, column.index])
    counts = np.bincount(codes)
    if len(cells) > MOST_VALUES_OF_A_STATUS or counts.max() < USUAL_SHARE * len(codes):
        return {}
    usual = cell_text(cells[counts.argmax()])
    return column.entries_by_text(grid, lambda text: text != usual and not is_blank(text))


def _is_routine(column: SideColumn, text: str, entries: Ints, questions: Questions) -> bool:
    choices = {ROUTINE: "It is standard wording", SHOW: "Show it each time"}
    question = Question(
        question_key("remark", column.label, text),
        f"{quoted(column.label)} says {quoted(text)} on {len(entries):,} rows. Must whoever signs see it each time?",
        choices,
        choices,
        holds_rows=False,
    )
    is_common = len(entries) >= ROWS_OF_A_STANDING_TEXT
    return (questions.ask(question, entries) if is_common else questions.answer_to(question)) == ROUTINE


def read_remarks(grid: Grid, beside: list[SideColumn], is_sample: Mask, questions: Questions) -> Objects:
    """Give each entry's remarks, one to a line."""
    remarks = repeated("", len(grid))
    for column in beside:
        if column.kind == COMMENT:
            found = column.entries_by_text(grid, is_comment)
        elif column.kind == "flag":
            found = column.entries_by_text(grid, _is_unusual_flag)
        elif not column.kind and not mentions(column.label, "clerical_headers"):
            found = _exceptions(grid, column)
        else:
            continue
        for text, entries in found.items():
            if len(entries := entries[is_sample[entries]]) and not _is_routine(column, text, entries, questions):
                remarks[entries] += f"{column.label}: {' '.join(text.split())}\n"
    return remarks

"""A "<" or ">" in a column of its own, which makes its result a limit."""

import numpy as np

from engine.core.columns import Ints, known
from engine.core.formatting import quoted
from engine.importing.cell_parsers.numbers import SIGNS
from engine.importing.cell_parsers.words import is_blank
from engine.importing.incoming import NOWHERE, SIGN, Aside, ReadResults
from engine.importing.layout.grid import Grid
from engine.importing.layout.side_columns import as_aside
from engine.importing.questions import Question, Questions, question_key

_MEANINGS = {"below": "<", "above": ">", "exact": ""}
NO_RESULT = "none"


def _make_limits(read: ReadResults, chosen: Ints, sign: str) -> None:
    results = read.results
    chosen = chosen[known(results.value[chosen]) & (results.qualifier[chosen] != sign)]
    torn = known(results.qualifier[chosen])
    read.set_aside(chosen[torn], "The sign in the result and the sign beside it differ.")
    results.qualifier[chosen[~torn]] = sign
    results.reported[chosen[~torn]] = sign + results.reported[chosen[~torn]]


def _read_column(read: ReadResults, column: Aside, owners: list[int], questions: Questions) -> None:
    results = read.results
    for text, entries in column.entries_by_text(lambda text: text == "?" or not is_blank(text)).items():
        chosen = np.flatnonzero(np.isin(results.entry, entries) & np.isin(read.place, owners) & known(results.value))
        sign = SIGNS.get(text.casefold())
        if sign is None and len(chosen):
            told = f"{quoted(text)} under {quoted(column.label)} is not a known sign."
            choices = {"below": "Less than", "above": "Greater than", "exact": "The number stands as it is"}
            question = Question(question_key("sign", column.label, text), f"{told} What is it?", choices, choices)
            sign = _MEANINGS.get(questions.ask(question, results.entry[chosen]))
            if sign is None:
                read.set_aside(chosen, told)
        if sign:
            _make_limits(read, chosen, sign)


def _owners(read: ReadResults, grid: Grid, column: Aside, questions: Questions) -> list[int]:
    """The result columns of a column that only its values show to be of signs. It might be a reference range's."""
    sources = [source for slot in grid.slots for source in slot.results]
    markers = list(dict.fromkeys(source.marker or "result" for source in sources))
    signed = column.entries_by_text(lambda text: not is_blank(text) and SIGNS.get(text.casefold()) != "")
    entries = np.concatenate([np.empty(0, dtype=np.int64), *signed.values()])
    if column.markers or (len(markers) == 1 and 2 * len(entries) < len(grid)):
        markers = list(column.markers) or markers
    else:
        told = f"{quoted(column.label)} holds signs such as < and >."
        choices = {name: f"The {name}'s" for name in markers} | {NO_RESULT: "No result's"}
        question = Question(question_key("signs", column.label), f"{told} Whose are they?", choices, choices)
        markers = [questions.ask(question, entries)]
        if not markers[0]:
            chosen = np.isin(read.results.entry, entries) & known(read.results.value)
            read.set_aside(chosen, f"{told} It is not clear whose they are.")
    return [source.column for source in sources if (source.marker or "result") in markers]


def read_signs(read: ReadResults, grid: Grid, beside: list[Aside], questions: Questions) -> None:
    named: dict[int, list[int]] = {}
    for source in (source for slot in grid.slots for source in slot.results if source.qualifier_column != NOWHERE):
        named.setdefault(source.qualifier_column, []).append(source.column)
    for index, owners in named.items():
        _read_column(read, as_aside(grid, index, SIGN), owners, questions)
    for column in (column for column in beside if column.kind == SIGN):
        _read_column(read, column, _owners(read, grid, column, questions), questions)

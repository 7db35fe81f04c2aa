"""A dilution beside a result. It may be the result itself, or a factor that has or has not been applied."""

import numpy as np

from engine.core.columns import Ints, known, objects
from engine.core.formatting import plain_number, quoted
from engine.domain.catalogue import Catalogue
from engine.importing.cell_parsers.known_words import is_one_of, mentions
from engine.importing.cell_parsers.numbers import read_dilution_factor, read_result
from engine.importing.cell_parsers.words import is_blank
from engine.importing.incoming import DILUTION, Aside, Incoming
from engine.importing.questions import Question, question_key

APPLIED, MULTIPLY, RESULT = "applied", "multiply", "result"
_USUAL_FACTORS = (2, 4, 5, 10, 20, 25, 50, 100, 200, 400, 500, 1000)


def _is_a_dilution(text: str) -> bool:
    return not (is_blank(text) or is_one_of(text, "no", "undiluted") or read_dilution_factor(text) == 1)


def _choices(markers: list[str]) -> dict[str, tuple[str, str, str]]:
    """Give each choice with its words, its way, and the marker that it is for: none where there is only one."""
    choices = {APPLIED: ("The result allows for it, and stands", APPLIED, "")}
    for marker in markers if len(markers) > 1 else [""]:
        ending, name = (f"-{marker}", marker) if marker else ("", "result")
        choices[RESULT + ending] = (f"It is the {name} after dilution, and stands instead", RESULT, marker)
        choices[MULTIPLY + ending] = (f"It is a factor by which to multiply the {name}", MULTIPLY, marker)
    return choices


def _replace(incoming: Incoming, aside: Aside, chosen: Ints, text: str) -> None:
    read, reading = incoming.read, read_result(text, ".")
    is_unclear = "," in text and read_result(text, ",").value != reading.value
    if is_unclear or not reading.value > 0:
        read.set_aside(chosen, f"{quoted(aside.label)} says {quoted(text)}, which is not a clear result.")
        return
    results = read.results
    results.value[chosen], results.qualifier[chosen] = reading.value, reading.qualifier
    results.reported[chosen], results.raw[chosen], read.causes[chosen] = reading.reported, text, ""


def _multiply(incoming: Incoming, aside: Aside, chosen: Ints, text: str) -> None:
    results, factor = incoming.read.results, read_dilution_factor(text)
    chosen = chosen[known(results.value[chosen])]
    if not factor >= 1:
        incoming.read.set_aside(chosen, f"{quoted(aside.label)} says {quoted(text)}, which is not a dilution factor.")
        return
    results.value[chosen] = [float(f"{value * factor:.12g}") for value in results.value[chosen]]
    results.reported[chosen] = results.qualifier[chosen] + objects(map(plain_number, results.value[chosen]))


def _hold_in_doubt(incoming: Incoming, aside: Aside, chosen: Ints, text: str) -> None:
    """Each keeps the highest value that it may well have, so that the doubt delays no alarm."""
    results, as_result = incoming.read.results, read_result(text, ".").value
    is_factor = not known(np.array([as_result]))[0] or mentions(aside.label, "factor_words")
    multiplied = results.value[chosen] * read_dilution_factor(text)
    may_be_factor = as_result in _USUAL_FACTORS
    possible = multiplied if is_factor else np.fmax(multiplied, as_result) if may_be_factor else as_result
    results.value[chosen] = np.fmax(results.value[chosen], possible)
    incoming.read.causes[chosen] = f"{quoted(aside.label)} says {quoted(text)}, and it is not known which stands."


def read_dilutions(incoming: Incoming, catalogue: Catalogue, needed: set[str]) -> None:
    """Ask once what a dilution means, and work out each result that has one."""
    for aside in (aside for aside in incoming.asides if aside.kind == DILUTION):
        usable = incoming.is_offered & incoming.entries.is_visit
        found = {text: own[usable[own]] for text, own in aside.entries_by_text(_is_a_dilution).items()}
        if not (found := {text: own for text, own in found.items() if len(own)}):
            continue
        scored = [marker.name for marker in catalogue.markers if marker.name in needed]
        markers = list(aside.markers) or ([] if incoming.origin.has("test") else incoming.result_markers or scored[:1])
        choices = _choices(markers)
        question = Question(
            question_key("dilution", aside.label),
            f"{quoted(aside.label)} has values such as {quoted(next(iter(found)))}. What are they?",
            {code: words for code, (words, _, _) in choices.items()},
            choices,
        )
        choice = incoming.questions.ask(question, np.concatenate(list(found.values())))
        _, way, marker = choices.get(choice, ("", "", ""))
        for text, entries in found.items() if way != APPLIED else ():
            chosen = incoming.results_of(entries, marker or next(iter(markers), ""), aside.place)
            {RESULT: _replace, MULTIPLY: _multiply, "": _hold_in_doubt}[way](incoming, aside, chosen, text)

"""Her menopausal status, where a yes or a number may mean either."""

import numpy as np

from engine.core.columns import Objects, distinct
from engine.core.formatting import quoted
from engine.importing.cell_parsers.codings import header_coding
from engine.importing.cell_parsers.headers import is_a_name_of
from engine.importing.cell_parsers.known_words import is_one_of
from engine.importing.cell_parsers.words import read_menopause
from engine.importing.layout.grid import Grid
from engine.importing.questions import Question, Questions, question_key
from engine.importing.readers.cells import Cell, cell_text
from engine.importing.values.coded_columns import read_coded

UNKNOWN = "unknown"
_CHOICES = {"pre": "She is premenopausal", "post": "She is postmenopausal", UNKNOWN: "It is not known"}


def _text(cell: Cell) -> str:
    return cell_text(cell).removesuffix(".0")


def _is_a_code(text: str) -> bool:
    return (len(text) == 1 and text.isdecimal()) or (bool(text) and is_one_of(text, "yes", "no"))


def read_menopauses(grid: Grid, questions: Questions) -> tuple[Objects, Objects]:
    """A yes or a 1 is "post" only under a plain header, and only if no other number shows another coding."""
    if not grid.has("menopause"):
        return grid.read("menopause", read_menopause)
    label, cells = grid.label("menopause"), grid.field("menopause")
    coding, (places, kinds) = header_coding(label), distinct(cells)
    said = [coding.get(text, text) for text in map(_text, kinds)]
    codes = list(filter(_is_a_code, dict.fromkeys(said)))
    has_other_numbers = any(code.isdecimal() and int(code) > 1 for code in codes)
    is_plain, readings = is_a_name_of("menopause", label), {}
    for code in codes:
        cause = f"{quoted(label)} says {quoted(code)}, which may mean before or after the menopause."
        question = Question(question_key("menopause", label, code), f"{cause} Which is it?", _CHOICES, _CHOICES)
        if answer := questions.answer_to(question):
            readings[code] = "" if answer == UNKNOWN else answer, ""
        elif not is_plain or (has_other_numbers and code.isdecimal()):
            questions.ask(question, np.flatnonzero(np.array([each == code for each in said])[places]))
            readings[code] = "", cause
    return read_coded(label, cells, lambda cell: readings.get(_text(cell)) or read_menopause(cell), questions)

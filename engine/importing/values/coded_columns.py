"""Read a column whose header may explain its codes otherwise than OvScreen would read them."""

from collections.abc import Callable

import numpy as np

from engine.core.columns import Objects, distinct, map_distinct, objects
from engine.core.formatting import listed, quoted
from engine.importing.cell_parsers.codings import header_coding
from engine.importing.questions import Question, Questions, question_key
from engine.importing.readers.cells import Cell, cell_text

AS_THE_HEADER_SAYS = "header"
Reader = Callable[[Cell], tuple[str, str]]


def _read(cells: Objects, reader: Reader) -> tuple[Objects, Objects]:
    codes, kinds = distinct(cells)
    readings = list(map(reader, kinds))
    return objects(value for value, _ in readings)[codes], objects(cause for _, cause in readings)[codes]


def read_coded(
    label: str, cells: Objects, reader: Reader, questions: Questions, holds_rows: bool = True
) -> tuple[Objects, Objects]:
    """Give the value of each entry's cell, and a cause where it has none."""
    coding = header_coding(label)
    if all(reader(code) == reader(word) for code, word in coding.items()):
        return _read(cells, reader)
    coded = np.flatnonzero(map_distinct(cells, lambda cell: cell_text(cell) in coding, bool))
    meant = listed([f"{code} is {word}" for code, word in coding.items()])
    question = Question(
        question_key("coding", label),
        f"The header {quoted(label)} gives a coding. Is it so that {meant}? If not, correct the header.",
        {AS_THE_HEADER_SAYS: "Read the codes as the header says"},
        [AS_THE_HEADER_SAYS],
        holds_rows=holds_rows,
    )
    is_confirmed = bool(questions.ask(question, coded))

    def decoded(cell: Cell) -> tuple[str, str]:
        if (word := coding.get(cell_text(cell))) and not is_confirmed:
            return "", f"The header says that {cell_text(cell)} is {word}, and that has not been confirmed."
        return reader(word or cell)

    return _read(cells, decoded)

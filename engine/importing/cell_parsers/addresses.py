"""An address or a doctor, as lines with commas between them."""

import re

from engine.importing.cell_parsers import words
from engine.importing.readers.cells import Cell, cell_text

_NOT_GIVEN = re.compile(
    r"\W*(?:none|nil|same|as (?:above|before)|tb[ac]|nfa|no (?:gp|address|fixed \w+)"
    r"|(?:un|not )(?:registered|recorded|given|stated)|(?:gp|address) (?:unknown|not known))?\W*",
    re.I,
)


def read_lines(cell: Cell) -> str:
    lines = (words.read_label(line.strip(" ,"))[0] for line in cell_text(cell).splitlines())
    text = "" if words.fault_in(cell) else ", ".join(filter(None, lines))
    return "" if _NOT_GIVEN.fullmatch(text) else text

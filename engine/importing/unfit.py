"""Numbers that the file itself disowns: withdrawn results, and ovarian markers in something other than blood."""

import re

from engine.catalogue import Catalogue
from engine.columns import is_among, known, map_distinct
from engine.formatting import quoted
from engine.importing.cells import Cell, cell_text
from engine.importing.grid import Grid
from engine.importing.headers import Vocabulary
from engine.importing.result_cells import ReadResults

# D, W and X are HL7's codes for deleted, wrong and cancelled.
_WITHDRAWN = re.compile(r"in.error|erroneous|cancel|reject|delet|void|invalid|wrong|mislabel|retract|^[DWX]$", re.I)
_NOT_BLOOD = re.compile(r"fluid|ascit|periton|pleura|cyst|urin|csf|lavage|washing|saliva|tissue", re.I)


def _of_status(cell: Cell) -> str:
    text = cell_text(cell)
    cause = f"Its status is {quoted(text)}. If the lab already has this result, void it with Amend on her page."
    return cause if _WITHDRAWN.search(text) else ""


def _of_specimen(cell: Cell) -> str:
    text = cell_text(cell)
    return f"The specimen is {quoted(text)}, and only blood is scored." if _NOT_BLOOD.search(text) else ""


def set_aside_unfit(read: ReadResults, grid: Grid, vocabulary: Vocabulary, catalogue: Catalogue) -> None:
    """Give each a cause. Every status column counts, as a file may have one for the order and one for the result."""
    results, ovarian = read.results, [marker.name for marker in catalogue.markers if marker.disease == "ovarian"]
    for column, label in enumerate(grid.table.labels):
        meaning = vocabulary.meaning(label)
        if meaning is None or meaning.role not in ("result_status", "specimen_type"):
            continue
        is_status = meaning.role == "result_status"
        causes = map_distinct(grid.cells[grid.row[results.entry], column], _of_status if is_status else _of_specimen)
        unfit = known(causes) & known(results.value) & (is_status | is_among(results.marker, ovarian))
        if (is_hers := grid.columns(meaning.role) == column).any():  # in a row of several visits, it is one visit's
            unfit &= is_hers[results.entry]
        read.set_aside(unfit, causes[unfit])

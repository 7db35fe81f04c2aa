"""Her risk group, from one column or from a tick box for each gene."""

from functools import partial

from engine.core.columns import Objects, known, objects, repeated
from engine.domain.records import POPULATION
from engine.importing.cell_parsers import words
from engine.importing.cell_parsers.genes import says_more_than_a_gene, ticked_by
from engine.importing.cell_parsers.headers import Meaning
from engine.importing.cell_parsers.known_words import is_one_of
from engine.importing.layout.grid import Grid
from engine.importing.questions import Questions
from engine.importing.readers.cells import Cell, cell_text
from engine.importing.values.coded_columns import read_coded


def _read_box(group: str, label: str, cell: Cell) -> tuple[str, str]:
    """A box with no tick says nothing, since she may carry a gene that has no box."""
    text = cell_text(cell).removesuffix(".0")
    if is_one_of(text, "yes", "no") and says_more_than_a_gene(label):
        return f"{label}: {text}", ""  # a group that the lab is asked about
    if is_one_of(text, "yes", "ticked"):
        return words.read_risk_group(words.read_label(group)[0])
    if is_one_of(text, "no", "unticked"):
        return "", ""
    own, cause = words.read_risk_group(cell)
    return (own if own in ("", group, POPULATION) else f"{group}: {own}"), cause


def _together(groups: tuple[str, ...]) -> str:
    """Two genes make a group of their own, which the lab is asked about."""
    genes = sorted(set(groups) - {"", POPULATION})
    return " and ".join(genes) or max(groups)


def read_risk_groups(grid: Grid, meanings: list[Meaning], questions: Questions) -> tuple[Objects, Objects]:
    """Give each entry's group as it is written, and why any could not be read."""
    columns = [index for index, meaning in enumerate(meanings) if meaning.role == "risk_group"]
    read, causes = [], repeated("", len(grid))
    for index in columns:
        label = grid.table.labels[index]
        cells = grid.cells[grid.row, index]
        is_one_of_several = len(columns) > 1 and all(
            is_one_of(text, "yes", "no", "ticked", "unticked") for text in set(map(cell_text, cells)) - {""}
        )
        group = ticked_by(label) or (label if is_one_of_several else "")
        groups, faults = read_coded(
            label, cells, partial(_read_box, group, label) if group else words.read_risk_group, questions
        )
        read.append(groups)
        causes[known(faults)] = faults[known(faults)]
    if len(read) > 1:
        return objects(map(_together, zip(*read, strict=True))), causes
    return read[0] if read else repeated("", len(grid)), causes

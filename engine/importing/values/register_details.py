"""What rows say for the register: her address and doctors, her first test, and what her cancer was."""

import numpy as np

from engine.core.columns import Array, Floats, Mask, Objects, known, map_distinct, repeated
from engine.core.formatting import iso_date, long_date
from engine.domain.catalogue import Disease
from engine.domain.details import SCREENED_SITES, Detail
from engine.domain.facts import CASE
from engine.importing.cell_parsers import cancers, words
from engine.importing.cell_parsers.headers import Meaning
from engine.importing.layout.grid import Grid
from engine.importing.readers.cells import Cell, cell_text


def _lines(cell: Cell) -> str:
    lines = (words.read_label(line.strip(" ,"))[0] for line in cell_text(cell).splitlines())
    return "" if words.fault_in(cell) else ", ".join(filter(None, lines))


def _joined(grid: Grid, meanings: list[Meaning], role: str, rest: str | None) -> Objects:
    """Lab systems spread an address over several columns. The `rest` alone, such as a town, is no address."""
    joined = repeated("", len(grid))
    for wanted in (role, rest):
        for index in (index for index, meaning in enumerate(meanings) if meaning.role == wanted):
            part = map_distinct(grid.cells[grid.row, index], _lines)
            follows = known(joined) & known(part)
            joined[follows] += ", " + part[follows]
            joined = np.where(known(joined) | (wanted == rest), joined, part)
    return joined


def _of_her_cancer(grid: Grid, outcomes: dict[str, Array], is_visit: Mask, disease: Disease) -> dict[Detail, Objects]:
    """A cancer of another organ is history: it is taken out of `outcomes`, so that it does not make her a case."""
    site = grid.read("cancer_site", cancers.read_cancer_site)[0]
    # In a list of women, a plain "Site" that names an organ is the cancer's.
    site = np.where(known(site) | is_visit, site, grid.read("site", cancers.read_cancer_site)[0])
    has_cancer = (outcomes["outcome"] == CASE) | known(outcomes["diagnosis_day"]) | known(outcomes["diagnosis_age"])
    is_other = has_cancer & known(site) & ~np.isin(site, SCREENED_SITES[disease])
    history = repeated("", len(grid))
    for entry in np.flatnonzero(is_other).tolist():
        history[entry] = other_cancer(site[entry], outcomes["diagnosis_day"][entry])
    for name, blank in (("outcome", ""), ("histology", ""), ("diagnosis_day", np.nan), ("diagnosis_age", np.nan)):
        outcomes[name] = np.where(is_other, blank, outcomes[name])
    described = {
        Detail.CANCER_SITE: site,
        Detail.STAGE: grid.read("cancer_stage", cancers.read_stage)[0],
        Detail.FOUND: grid.read("how_found", cancers.read_found)[0],
    }
    hers = {detail: np.where(has_cancer & ~is_other, values, "") for detail, values in described.items()}
    return hers | {Detail.OTHER_CANCER: history}


def other_cancer(site: str, day: float) -> str:
    name = "Another cancer" if site == "other" else f"{site.capitalize()} cancer"
    return f"{name}, diagnosed {long_date(day)}" if day == day else name


def read_register_details(
    grid: Grid, meanings: list[Meaning], outcomes: dict[str, Array], is_visit: Mask, first_due: Floats, disease: Disease
) -> dict[Detail, Objects]:
    """Give a column for each detail that the file may state."""
    stated = {}
    for detail, rest in ((Detail.ADDRESS, "address_part"), (Detail.GP, "gp_part"), (Detail.CONSULTANT, None)):
        if grid.has(detail):
            stated[detail] = _joined(grid, meanings, detail, rest)
    if grid.has("first_due"):
        stated[Detail.FIRST_DUE] = map_distinct(np.where(is_visit, np.nan, first_due), iso_date)
    if any(map(grid.has, ("cancer_site", "cancer_stage", "how_found"))) or (grid.has("site") and not is_visit.all()):
        stated |= _of_her_cancer(grid, outcomes, is_visit, disease)
    return stated

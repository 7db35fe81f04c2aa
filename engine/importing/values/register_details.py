"""What rows say for the register: her address and doctors, her first test, and what her cancer was."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from engine.core.columns import Array, Floats, Mask, Objects, known, map_distinct, objects, repeated
from engine.core.formatting import iso_date, long_date, quoted
from engine.domain.details import CONTACT_DETAILS, UNKNOWN_SITE, Detail
from engine.domain.facts import CASE, CONTROL
from engine.importing.cell_parsers import cancers
from engine.importing.cell_parsers.addresses import is_address, read_contact, read_lines, says_she_has_no_home
from engine.importing.cell_parsers.headers import Meaning
from engine.importing.cell_parsers.words import read_label
from engine.importing.layout.grid import Grid
from engine.importing.readers.cells import Cell, cell_text

_CODE = re.compile(r"[A-Za-z]{0,2}\d{4,}")
_STATE_AND_ZIP = re.compile(r", ([A-Z]{2,3}), (\d{4,5}(?:-\d{4})?)\b")  # which share a line
_POSTCODE = re.compile(r"code|zip", re.I)


def _columns_by_role(labels: Sequence[str], meanings: list[Meaning]) -> dict[str, list[int]]:
    """A postcode comes last, but for a country."""
    columns = defaultdict[str, list[int]](list)
    for index, meaning in enumerate(meanings):
        columns[meaning.role].append(index)
    for role in ("address_part", "gp_part"):
        columns[role].sort(
            key=lambda index: ("country" in labels[index].casefold(), bool(_POSTCODE.search(labels[index])))
        )
    return columns


def _joined(
    grid: Grid, before: Sequence[int], main: Sequence[int], after: Sequence[int], is_real: Callable[[str], bool]
) -> Objects:
    """Lab systems spread an address over several columns. Unless a `main` one `is_real`, the rest say nothing."""
    parts = {index: map_distinct(grid.cells[grid.row, index], read_lines) for index in (*before, *main, *after)}
    is_given = np.logical_or.reduce([map_distinct(parts[index], is_real, bool) for index in main])
    joined = repeated("", len(grid))
    for part in parts.values():
        follows = known(joined) & known(part)
        joined[follows] += ", " + part[follows]
        joined = np.where(known(joined) | ~is_given, joined, part)
    return map_distinct(joined, lambda text: _STATE_AND_ZIP.sub(r", \1 \2", text))


def _is_named(text: str) -> bool:
    """A code is no doctor."""
    return bool(text) and not _CODE.fullmatch(text)


def _piece(cell: Cell, role: str) -> str:
    if says_she_has_no_home(text := cell_text(cell)):
        return text
    line = "" if role == Detail.ADDRESS else read_lines(cell)
    return line if role != "gp_part" or _is_named(line) else ""


def read_fragments(grid: Grid, meanings: list[Meaning], stated: dict[Detail, Objects]) -> dict[Detail, Objects]:
    """Give what rows say in place of an address or a GP, such as a postcode or a practice alone."""
    columns, fragments = _columns_by_role(grid.table.labels, meanings), {}
    for detail, roles in ((Detail.ADDRESS, (Detail.ADDRESS, "address_part")), (Detail.GP, ("gp_part",))):
        if detail in stated and len(lacking := np.flatnonzero(~known(stated[detail]))):
            pieces = [
                map_distinct(grid.cells[grid.row[lacking], index], partial(_piece, role=role))
                for role in roles
                for index in columns[role]
                if "country" not in grid.table.labels[index].casefold()
            ]
            if pieces:
                fragments[detail] = repeated("", len(grid))
                fragments[detail][lacking] = objects(
                    ", ".join(filter(None, each)) for each in zip(*pieces, strict=True)
                )
    return fragments


def _of_her_cancer(
    grid: Grid, outcomes: dict[str, Array], is_visit: Mask, screened: Sequence[str]
) -> dict[Detail, Objects]:
    """A cancer of another organ is history: it is taken out of `outcomes`, so that it does not make her a case.

    So is one whose site is not understood, until a person records what it is.
    """
    is_told = (outcomes["outcome"] == CASE) | known(outcomes["diagnosis_day"]) | known(outcomes["diagnosis_age"])
    # In a list of women, a plain "Site" may be the cancer's or the hospital. She is then a case of an unknown site.
    role, read = "cancer_site", cancers.read_cancer_site
    if not (is_surely_the_cancers := grid.has(role)):
        role, read = "site", cancers.read_plain_site
    site = np.where(
        (is_surely_the_cancers | ~is_visit) & bool(screened), grid.read(role, partial(read, screened=screened))[0], ""
    )
    is_unknown = site == UNKNOWN_SITE
    has_cancer = is_told | (known(site) & (outcomes["outcome"] != CONTROL) & (is_surely_the_cancers | ~is_unknown))
    is_other = has_cancer & known(site) & ~np.isin(site, screened) & (is_surely_the_cancers | ~is_unknown)
    # A list that has a column of sites, and gives none for her, leaves her a case of an unknown site too.
    is_unknown |= is_told & ~known(site) & ~is_visit & (is_surely_the_cancers and bool(screened))
    site[is_unknown] = UNKNOWN_SITE
    history, said, words = repeated("", len(grid)), repeated("", len(grid)), grid.read(role, read_label)[0]
    for entry in np.flatnonzero(is_other & ~is_unknown).tolist():
        history[entry] = other_cancer(site[entry], outcomes["diagnosis_day"][entry])
    for entry in np.flatnonzero(has_cancer & is_unknown).tolist():
        when = long_date(outcomes["diagnosis_day"][entry]) or "no date"
        why = f"whose site {quoted(words[entry])} is not understood" if words[entry] else "with no site"
        said[entry] = f"a file gives a cancer of {when}, {why}"
    for name, blank in (("outcome", ""), ("histology", ""), ("diagnosis_day", np.nan), ("diagnosis_age", np.nan)):
        outcomes[name] = np.where(is_other, blank, outcomes[name])
    described = {
        Detail.CANCER_SITE: site,
        Detail.STAGE: grid.read("cancer_stage", cancers.read_stage)[0],
        Detail.FOUND: grid.read("how_found", cancers.read_found)[0],
    }
    hers = {detail: np.where(has_cancer & ~is_other, values, "") for detail, values in described.items()}
    return hers | {Detail.OTHER_CANCER: history, Detail.SAID_DIAGNOSED: said}


def other_cancer(site: str, day: float) -> str:
    name = "Another cancer" if site == "other" else f"{site.capitalize()} cancer"
    return f"{name}, diagnosed {long_date(day)}" if day == day else name


def read_register_details(
    grid: Grid,
    meanings: list[Meaning],
    outcomes: dict[str, Array],
    is_visit: Mask,
    first_due: Floats,
    screened: Sequence[str],
) -> dict[Detail, Objects]:
    """Give a column for each detail that the file may state. A cancer of a `screened` site is a case."""
    stated, columns = {}, _columns_by_role(grid.table.labels, meanings)
    for detail, before, after in (
        (Detail.ADDRESS, columns["house"], columns["address_part"]),
        (Detail.GP, [], columns["gp_part"]),
        (Detail.CONSULTANT, [], []),
    ):
        if grid.has(detail):
            stated[detail] = _joined(
                grid, before, columns[detail], after, is_address if detail == Detail.ADDRESS else _is_named
            )
        elif after:
            stated[detail] = repeated("", len(grid))
    for detail in filter(grid.has, CONTACT_DETAILS):
        given = (map_distinct(grid.cells[grid.row, index], partial(read_contact, detail)) for index in columns[detail])
        stated[detail] = objects(", ".join(dict.fromkeys(filter(None, each))) for each in zip(*given, strict=True))
    if grid.has("first_due"):
        stated[Detail.FIRST_DUE] = map_distinct(np.where(is_visit, np.nan, first_due), iso_date)
    if any(map(grid.has, ("cancer_site", "cancer_stage", "how_found"))) or (grid.has("site") and not is_visit.all()):
        stated |= _of_her_cancer(grid, outcomes, is_visit, screened)
    return stated

"""What a row says of the woman and the sample, besides who, when and the results."""

from functools import partial

import numpy as np

from engine.core.columns import Floats, Ints, Mask, Objects, any_in_group, known, map_distinct
from engine.core.formatting import counted, quoted
from engine.importing.cell_parsers import words
from engine.importing.cell_parsers.headers import Meaning
from engine.importing.cell_parsers.numbers import read_age
from engine.importing.layout.grid import Grid
from engine.importing.questions import Questions
from engine.importing.values.coded_columns import read_coded
from engine.importing.values.menopause import read_menopauses
from engine.importing.values.risk_groups import read_risk_groups
from engine.importing.values.times import Times


def _read_outcomes(grid: Grid, questions: Questions) -> tuple[Objects, Objects]:
    reader = partial(words.read_word, words.OUTCOME_WORDS, "outcome")
    if not grid.has("outcome"):
        return grid.read("outcome", reader)
    return read_coded(grid.label("outcome"), grid.field("outcome"), reader, questions, holds_rows=False)


def read_details(
    grid: Grid,
    meanings: list[Meaning],
    woman: Ints,
    is_visit: Mask,
    times: Times,
    is_note: Mask,
    reads_outcomes: bool,
    questions: Questions,
    notices: list[str],
) -> tuple[dict[str, Objects | Floats], dict[str, Objects]]:
    """Give the entries' columns, and by field the faults that are to hold a row."""
    details = {"name": grid.read("name", words.read_name)[0]}
    details["sample_id"], roundings = grid.read("sample_id", words.read_sample_id)
    if len(rounded := np.flatnonzero(known(roundings))):
        notices.append(
            f"{roundings[rounded[0]]} That is no ID, "
            f"so dates alone tell the samples apart on {counted(len(rounded), 'row')}."
        )
    details |= {role: grid.read(role, words.read_label)[0] for role in ("platform", "lot", "site", "histology")}
    if grid.has("given_name") or grid.has("family_name"):
        given, family = (grid.read(role, words.read_text)[0] for role in ("given_name", "family_name"))
        joined = map_distinct(given + " " + np.where(known(family), family, details["name"]), str.strip)
        details["name"] = np.where(known(details["name"]) & known(family), details["name"], joined)

    faults = {}
    details["menopause"], faults["menopause"] = read_menopauses(grid, questions)
    details["risk_group"], faults["risk_group"] = read_risk_groups(grid, meanings, questions)

    only_details = not is_visit.any()
    details["outcome"], outcome_causes = _read_outcomes(grid, questions)
    details["diagnosis_age"], age_causes = grid.read("diagnosis_age", read_age, float)
    details["followed_to_age"], followed_causes = grid.read("followed_to_age", read_age, float)
    details["diagnosis_day"], details["followed_to_day"] = times.diagnosis[0], times.followed_to[0]
    details["visit_type"], type_causes = grid.read(
        "visit_type", partial(words.read_word, words.VISIT_TYPE_WORDS, "type of visit")
    )
    unread_cells = {
        "outcome": outcome_causes,
        "diagnosis_date": times.diagnosis[1],
        "diagnosis_age": age_causes,
        "followed_to": times.followed_to[1],
        "followed_to_age": followed_causes,
    }
    # With no word that is known, it is the hospital's own column: inpatient or outpatient.
    if not only_details and known(details["visit_type"]).any():
        unread_cells["visit_type"] = type_causes
    for role, causes in unread_cells.items():
        if only_details:
            faults[role] = causes
        elif reads_outcomes and role.startswith("diagnosis"):  # or her samples from after the diagnosis would be fitted
            is_told = known(grid.read(role, words.read_label)[0]) & ~any_in_group(
                woman, details["outcome"] == "control"
            )
            faults[role] = np.where(is_told, causes, "")
        elif len(unread := np.flatnonzero(known(causes) & ~is_note)):
            cell = grid.table.address(grid.row[unread[0]], grid.columns(role)[unread[0]])
            notices.append(
                f"{quoted(grid.label(role))} is left out on {counted(len(unread), 'row')}; only fits use it. "
                f"{cell}: {causes[unread[0]]}"
            )
    return details, faults

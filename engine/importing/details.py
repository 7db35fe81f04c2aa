"""What a row says of the woman and the sample, besides who, when and the results."""

from functools import partial

import numpy as np

from engine.columns import (
    Floats,
    Ints,
    Mask,
    Objects,
    any_in_group,
    known,
    map_distinct,
)
from engine.formatting import counted, quoted
from engine.importing import words
from engine.importing.grid import Grid, Holds
from engine.importing.numbers import read_age


def read_details(
    grid: Grid,
    holds: Holds,
    woman: Ints,
    is_visit: Mask,
    diagnosis: tuple[Floats, Objects],
    is_note: Mask,
    reads_outcomes: bool,
    notices: list[str],
) -> dict[str, Objects | Floats]:
    details = {role: grid.read(role, words.read_text)[0] for role in ("name", "sample_id")}
    details |= {role: grid.read(role, words.read_label)[0] for role in ("platform", "lot", "site")}
    if grid.has("given_name") or grid.has("family_name"):
        given, family = (grid.read(role, words.read_text)[0] for role in ("given_name", "family_name"))
        joined = map_distinct(given + " " + np.where(known(family), family, details["name"]), str.strip)
        details["name"] = np.where(known(details["name"]) & known(family), details["name"], joined)

    details["menopause"], causes = grid.read(
        "menopause", partial(words.read_word, words.MENOPAUSE_WORDS, "menopausal status")
    )
    holds.found(causes, grid.columns("menopause"))
    details["risk_group"], causes = grid.read(
        "risk_group", partial(words.read_word, words.RISK_GROUP_WORDS, "risk group")
    )
    holds.found(causes, grid.columns("risk_group"))
    # The group is the woman's, so every one of her risks would rest on it.
    holds.where(
        any_in_group(woman, known(causes) & ~is_note),
        grid.columns("risk_group"),
        "Another of her rows has an unknown risk group.",
    )

    details["outcome"], outcome_causes = grid.read("outcome", partial(words.read_word, words.OUTCOME_WORDS, "outcome"))
    details["diagnosis_age"], age_causes = grid.read("diagnosis_age", read_age, float)
    details["diagnosis_day"] = diagnosis[0]
    only_details = not is_visit.any()
    for role, causes in (
        ("outcome", outcome_causes),
        ("diagnosis_date", diagnosis[1]),
        ("diagnosis_age", age_causes),
    ):
        if only_details:
            holds.found(causes, grid.columns(role))
        elif reads_outcomes and role != "outcome":  # or her samples from after the diagnosis would be fitted
            is_told = known(grid.read(role, words.read_label)[0]) & ~any_in_group(
                woman, details["outcome"] == "control"
            )
            holds.found(np.where(is_told, causes, ""), grid.columns(role))
        elif len(unread := np.flatnonzero(known(causes) & ~is_note)):
            cell = grid.table.address(grid.row[unread[0]], grid.columns(role)[unread[0]])
            notices.append(
                f"{quoted(grid.label(role))} is left out on {counted(len(unread), 'row')}; only fits use it. "
                f"{cell}: {causes[unread[0]]}"
            )
    return details

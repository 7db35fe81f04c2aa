"""Each woman's subgroups, and the cases that are chosen by them to train on or to test on."""

import numpy as np

from engine.core.columns import Ints, Mask, Objects, is_among, known, map_distinct, objects
from engine.core.errors import RefusalError
from engine.core.formatting import listed, names, quoted, spelling_key
from engine.domain.visits import Visits
from engine.importing.cell_parsers.words import is_blank
from engine.importing.plan import Plan
from engine.research.evaluation.analyses.settings import EvaluationSettings
from engine.research.studies import is_age

HISTOLOGY = "histology"
USUAL = ("stage", "figostage", HISTOLOGY, "site")


def _choice(text: str) -> tuple[str, list[str]]:
    """From "A,B", which are histologies, or from "COLUMN=A,B"."""
    column, _, levels = text.partition("=") if "=" in text else (HISTOLOGY, "", text)
    return column.strip(), names(levels)


def _spelt_one_way(texts: Objects) -> Objects:
    spelling = {text.casefold(): text for text in sorted(set(texts), reverse=True)}
    return objects(spelling[text.casefold()] for text in texts)


def subgroups(visits: Visits, last: Ints, plan: Plan | None, settings: EvaluationSettings) -> dict[str, Objects]:
    """For each of the women whose visits are `last`, her last entry in each column."""
    patient_ids, entries = visits.rows.patient_id[last], visits.records.entries
    asked = [name for name in settings.subgroups if not is_age(name)]  # age always has its groups
    asked += [_choice(text)[0] for text in (settings.train_on, settings.test_on) if text]
    wanted = {*map(spelling_key, asked), *(() if settings.subgroups else USUAL)}

    def hers(owners: Objects, texts: Objects) -> Objects:
        latest = dict(zip(owners[known(texts)], texts[known(texts)], strict=True))
        return objects(latest.get(her, "") for her in patient_ids)

    facts = {"site": hers(entries.patient_id, entries.site), HISTOLOGY: visits.facts.histology[last]}
    facts["risk_group"] = visits.rows.risk_group[last]
    groups = {name: own for name, own in facts.items() if spelling_key(name) in wanted and known(own).any()}
    for place, label in enumerate(plan.origin.labels if plan else ()):
        if plan and spelling_key(label) in wanted - set(map(spelling_key, groups)):
            cells = plan.origin.written(plan.sources, place)
            groups[label] = hers(plan.added.entries.patient_id, map_distinct(cells, lambda c: "" if is_blank(c) else c))
    if absent := [name for name in asked if spelling_key(name) not in map(spelling_key, groups)]:
        raise RefusalError(f"There is no column {quoted(absent[0])} to make subgroups from.")
    return {label: _spelt_one_way(texts) for label, texts in groups.items()}


def chosen_women(text: str, groups: dict[str, Objects], has_cancer: Mask) -> Mask:
    """Every control, and the cases that the text names. With no text, everyone."""
    if not text:
        return np.ones(len(has_cancer), dtype=bool)
    column, levels = _choice(text)
    own = next(values for label, values in groups.items() if spelling_key(label) == spelling_key(column))
    present = {level.casefold(): level for level in sorted(set(own[has_cancer]) - {""})}
    if absent := [level for level in levels or [""] if level.casefold() not in present]:
        raise RefusalError(
            f"No case has the {column} {quoted(absent[0])}.",
            f"They have {listed(list(map(quoted, present.values())), 12, 'or') or 'none'}.",
        )
    return ~has_cancer | is_among(own, [present[level.casefold()] for level in levels])

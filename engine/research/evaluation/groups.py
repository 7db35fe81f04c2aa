"""Each woman's subgroups, and the cases that are chosen by them to train on or to test on."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

import numpy as np

from engine.core.columns import Ints, Mask, Objects, is_among, known, map_distinct, objects, repeated
from engine.core.errors import RefusalError
from engine.core.formatting import listed, names, quoted, spelling_key
from engine.domain.visits import Visits
from engine.importing.cell_parsers.words import is_blank
from engine.importing.plan import Plan
from engine.research.evaluation.analyses.adjusted import differs, tested_visits
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.analyses.settings import EvaluationSettings
from engine.research.studies import is_age

HISTOLOGY = "histology"
STAGES = ("stage", "figostage", "cancerstage")
USUAL = (*STAGES, HISTOLOGY, "site")
FEWEST_A_BATCH = 4  # tested screens, on average. A column of decimals with more kinds of entry holds measurements
DECIMAL = re.compile(r"-?\d*[.,]\d*[1-9]\d*")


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
    asked += [settings.matched_sets] if settings.matched_sets else []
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
        raise RefusalError(f"There is no column {quoted(absent[0])} to make subgroups or matched sets from.")
    return {label: _spelt_one_way(texts) for label, texts in groups.items()}


def split_off_sets(groups: dict[str, Objects], women: int, column: str) -> tuple[dict[str, Objects], Objects]:
    """Give the subgroups without the column of matched sets, and each woman's set."""
    name = next((name for name in groups if column and spelling_key(name) == spelling_key(column)), "")
    return {label: own for label, own in groups.items() if label != name}, groups.get(name, repeated("", women))


def batches(visits: Visits, markers: Sequence[str], plan: Plan | None) -> dict[str, Objects]:
    """Give each visit's site, lot and platform, where any is stated.

    One that its row leaves blank is what a list says of her or, for a site, her last.
    """
    entries = visits.records.entries
    read = plan.incoming if plan else entries  # a list's row is not stored for its lot alone

    def hers(owners: Objects, texts: Objects) -> Objects:
        latest = dict(zip(owners[known(texts)], texts[known(texts)], strict=True))
        return map_distinct(visits.rows.patient_id, lambda her: latest.get(her, ""))

    def in_lists(texts: Objects) -> Objects:
        return hers(read.patient_id[~read.is_visit], texts[~read.is_visit])

    columns = {
        "site": [entries.site[visits.rows.entry], hers(entries.patient_id, entries.site), in_lists(read.site)],
        "lot": [*(visits.assays[marker].lot for marker in markers), in_lists(read.lot)],
        "platform": [*(visits.assays[marker].platform for marker in markers), in_lists(read.platform)],
    }
    # The first marker's, or else the next that has one: a marker that only some were tested for is no other batch.
    first = {name: reduce(lambda a, b: np.where(known(a), a, b), own) for name, own in columns.items()}
    return {name: map_distinct(own, str.casefold) for name, own in first.items() if known(own).any()}


def unread_differences(sample: Participants, plan: Plan) -> list[str]:
    """List the file's other columns in which cases differ from controls. A site or a lot can go by any header."""
    visits, sources, entries = tested_visits(sample), plan.sources[~plan.dismissed], sample.visits.records.entries
    is_case, tested = sample.of_case[visits], sample.visits.rows.entry[sample.positions[visits]]

    def kept(incoming: Ints) -> list[dict[str, str]]:
        return [json.loads(text or "{}") for text in plan.origin.kept_as_written(incoming)]

    # What a list says of her holds for each of her samples.
    in_lists = np.flatnonzero(~plan.incoming.is_visit)
    hers: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for her, row in zip(plan.incoming.patient_id[in_lists], kept(in_lists), strict=True):
        hers[her] |= row
    own = kept(sources[tested - (len(entries) - len(sources))])  # the file's entries are the last of the records
    rows, found = [hers[her] | row for her, row in zip(entries.patient_id[tested], own, strict=True)], []
    for label in dict.fromkeys(label for row in rows for label in row):
        cells = objects(row.get(label, "").casefold() for row in rows)
        is_of_the_cancer = not known(cells[~is_case]).any() or spelling_key(label) in STAGES
        # A plate may hold only one or two tested screens, so the number of kinds alone rules nothing out.
        is_measured = len(set(cells)) * FEWEST_A_BATCH > len(cells) and any(map(DECIMAL.fullmatch, cells))
        if not is_of_the_cancer and not is_measured and differs(cells, is_case):
            found.append(label)
    return found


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

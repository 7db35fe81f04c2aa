"""Each woman's subgroups, and the cases that are chosen by them to train on or to test on."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from engine.core.columns import Ints, Mask, Objects, is_among, known, map_distinct, objects, repeated
from engine.core.errors import RefusalError
from engine.core.formatting import listed, names, quoted, spelling_key
from engine.domain.visits import Visits
from engine.importing.cell_parsers.words import is_blank
from engine.importing.plan import Plan
from engine.research.evaluation.analyses.adjusted import differing_flags, differs, tested_visits
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.analyses.settings import EvaluationSettings
from engine.research.studies import is_age

HISTOLOGY = "histology"
MEASURED = "choice of markers"
STAGES = ("stage", "figostage", "cancerstage")
USUAL = (*STAGES, HISTOLOGY, "site")
FEWEST_A_BATCH = 4  # tested screens, on average. A column of decimals with more kinds of entry holds measurements
# A column that only cases fill may be their batch, unless its whole header is known to describe a cancer.
OF_A_CANCER = re.compile(r"(cancer|tumou?r|histological)?(grade|type|subtype|side|laterality|morphology|size|figo|tnm)")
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


def _with_other_markers(sample: Participants, first: Objects, others: Sequence[tuple[Objects, Mask]]) -> Objects:
    """Give the labels to hold alike. Each marker has its own reagent, so any one's may set the cases apart.

    Only those that do are joined, as more would thin the groups. A marker is judged where it was measured, since
    one that only some were tested for is no other batch.
    """
    visits = tested_visits(sample)
    is_case, tested = sample.of_case[visits], sample.positions[visits]
    uneven = []
    for labels, is_measured in others:
        own = tested[is_measured[tested]]
        if (labels[own] != first[own]).any() and differs(labels[own], is_case[is_measured[tested]]):
            uneven.append(np.where(is_measured, labels, ""))
    if not uneven or differs(first[tested], is_case):
        uneven.append(first)
    return reduce(lambda a, b: a + "\n" + b, uneven)


def batches(sample: Participants, markers: Sequence[str], plan: Plan | None) -> dict[str, Objects]:
    """Give each visit's site, lot and platform, where any is stated.

    One that its row leaves blank is what a list says of her or, for a site, her last.
    """
    visits, entries = sample.visits, sample.visits.records.entries
    read = plan.incoming if plan else entries  # a list's row is not stored for its lot alone

    def hers(owners: Objects, texts: Objects) -> Objects:
        latest = dict(zip(owners[known(texts)], texts[known(texts)], strict=True))
        return map_distinct(visits.rows.patient_id, lambda her: latest.get(her, ""))

    def in_lists(texts: Objects) -> Objects:
        return hers(read.patient_id[~read.is_visit], texts[~read.is_visit])

    def first_stated(*columns: Objects) -> Objects:
        return map_distinct(reduce(lambda a, b: np.where(known(a), a, b), columns), str.casefold)

    def of_markers(stated: list[Objects], of_her: Objects) -> Objects:
        if not known(first := first_stated(*stated, of_her)).any():
            return first
        others = [(first_stated(own, of_her), assay.usable) for own, assay in zip(stated, assays, strict=True)]
        return _with_other_markers(sample, first, others)

    assays = [visits.assays[marker] for marker in markers]
    site = entries.site[visits.rows.entry], hers(entries.patient_id, entries.site), in_lists(read.site)
    columns = {
        "site": first_stated(*site),
        "lot": of_markers([assay.lot for assay in assays], in_lists(read.lot)),
        "platform": of_markers([assay.platform for assay in assays], in_lists(read.platform)),
    }
    return {name: own for name, own in columns.items() if known(own).any()}


def uneven_markers(sample: Participants, markers: Sequence[str]) -> dict[str, Objects]:
    """Give which markers each visit has, as one more batch, if that sets the cases apart.

    A method can score a missing result unlike a normal one, and so find only who was tested.
    """
    visits = tested_visits(sample)
    is_case, tested = sample.of_case[visits], sample.positions[visits]
    measured = np.column_stack([sample.visits.assays[marker].usable for marker in markers])
    is_uneven = differing_flags(measured[tested], is_case)
    if not is_uneven.any():
        return {}
    choice = np.unique(measured[:, is_uneven], axis=0, return_inverse=True)[1].ravel()
    return {MEASURED: objects(map(str, choice))}


def _uneven_columns(rows: Sequence[dict[str, str]], is_case: Mask) -> Iterator[str]:
    for label in dict.fromkeys(label for row in rows for label in row):
        cells = objects(row.get(label, "").casefold() for row in rows)
        is_cases_own = not known(cells[~is_case]).any() and OF_A_CANCER.fullmatch(spelling_key(label))
        is_of_the_cancer = is_cases_own or spelling_key(label) in STAGES
        # A plate may hold only one or two tested screens, so the number of kinds alone rules nothing out.
        is_measured = len(set(cells)) * FEWEST_A_BATCH > len(cells) and any(map(DECIMAL.fullmatch, cells))
        if not is_of_the_cancer and not is_measured and differs(cells, is_case):
            yield label


def unread_differences(sample: Participants, plan: Plan) -> list[str]:
    """List the file's other columns in which cases differ from controls. A site or a lot can go by any header."""
    visits, sources, entries = tested_visits(sample), plan.sources[~plan.dismissed], sample.visits.records.entries
    is_case, positions = sample.of_case[visits], sample.positions[visits]

    def kept(incoming: Ints) -> list[dict[str, str]]:
        return [json.loads(text or "{}") for text in plan.origin.kept_as_written(incoming)]

    # What a list says of her holds for each of her samples.
    in_lists = np.flatnonzero(~plan.incoming.is_visit)
    hers: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for her, row in zip(plan.incoming.patient_id[in_lists], kept(in_lists), strict=True):
        hers[her] |= row
    # With one result to a row, each marker has a plate of its own.
    first, found = sample.visits.rows.entry[positions], list[str]()
    of_markers = (sample.visits.results[marker].entry[positions] for marker in sample.cohort.results)
    for entry in [first, *(own for own in of_markers if ((own >= 0) & (own != first)).any())]:
        tested = entry[entry >= 0]
        own = kept(sources[tested - (len(entries) - len(sources))])  # the file's entries are the last of the records
        rows = [hers[her] | row for her, row in zip(entries.patient_id[tested], own, strict=True)]
        found += _uneven_columns(rows, is_case[entry >= 0])
    return list(dict.fromkeys(found))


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

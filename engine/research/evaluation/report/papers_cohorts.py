"""The tables in which the papers describe their cohorts: Blyuss's Tables 1 to 3, and Vázquez's Table 1."""

import re
from collections import Counter

import numpy as np

from engine.core.columns import Mask, Objects, objects, repeated
from engine.core.datafiles import ReadableTable
from engine.core.formatting import shortened, spelling_key
from engine.domain.records import POPULATION
from engine.importing.cell_parsers.cancers import read_stage
from engine.methods.examples import SAME_DAY
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.groups import HISTOLOGY, STAGES
from engine.research.evaluation.report.cohort import MOST_MARKERS_SHOWN, spread
from engine.research.evaluation.report.content import Evaluation

NOT_GIVEN = "Not given"
MOST_KINDS = 12
_STAGE_GROUPS = {"I": "I–II", "II": "I–II", "III": "III–IV", "IV": "III–IV"}


def subgroup(sample: Participants, *names: str) -> Objects:
    """Give each woman's entry in the first subgroup that has one of those names. Rare entries become "Other"."""
    own = next((own for label, own in sample.subgroups.items() if spelling_key(label) in names), None)
    if own is None:
        return repeated(NOT_GIVEN, len(sample.has_cancer))
    common = dict(Counter(own[sample.has_cancer]).most_common(MOST_KINDS))
    return objects(NOT_GIVEN if not text else text if text in common else "Other" for text in own)


def _stage_group(text: str) -> str:
    numeral = re.fullmatch(r"(IV|I{1,3})([ABC][123]?)?", read_stage(text)[0])
    return _STAGE_GROUPS[numeral[1]] if numeral else text


def _kinds(sample: Participants) -> tuple[Objects, Objects]:
    return subgroup(sample, HISTOLOGY), objects(map(_stage_group, subgroup(sample, *STAGES)))


def _share(chosen: Mask, among: Mask) -> str:
    return f"{(chosen & among).sum():,} ({chosen[among].mean():.1%})" if among.any() else "–"


def _by_part(title: str, columns: dict[str, dict[str, str]]) -> ReadableTable:
    rows = [[fact, *(column[fact] for column in columns.values())] for fact in next(iter(columns.values()))]
    return ReadableTable(title=title, headers=["", *columns], rows=rows)


def blyuss_tables(evaluation: Evaluation) -> list[ReadableTable]:
    """Describe the two parts of a split."""
    sample, cohort = evaluation.sample, evaluation.sample.cohort
    is_tested, first = evaluation.leader.outcome.fold[0][cohort.last_visits] > 0, cohort.starts[:-1]
    parts = {"Training": ~is_tested & sample.may_train, "Validation": is_tested}
    histology, stage = _kinds(sample)

    def numbers(part: Mask) -> dict[str, str]:
        screens, cases = part[cohort.woman] & sample.is_screen, part & sample.has_cancer
        years = sample.years_to_diagnosis[sample.last_of(screens & sample.of_case)]
        return {
            evaluation.people[1].capitalize(): f"{part.sum():,}",
            "Screens": f"{screens.sum():,}",
            "Screens each: median (quartiles)": spread(sample.rounds[cohort.last_visits][part].astype(float), 25, 75),
            "Cases": f"{cases.sum():,}",
            "Screens of cases": f"{(screens & sample.of_case).sum():,}",
            "Cases diagnosed within a year of the last screen": f"{np.sum(years - SAME_DAY <= 1):,}",
        }

    def at_entry(part: Mask) -> dict[str, str]:
        facts = {"Age: median (quartiles)": spread(cohort.age[first][part], 25, 75)}
        for marker in evaluation.leader.arm.markers[:MOST_MARKERS_SHOWN]:
            facts[f"{marker}: median (quartiles)"] = spread(cohort.results[marker][first][part], 25, 75)
        if sample.disease.eligible.sex == "female" and cohort.premenopausal.any():
            facts["Before the menopause"] = _share(cohort.premenopausal[first], part)
        groups = sample.visits.rows.risk_group[sample.positions[first]]
        return facts | {group: _share(groups == group, part) for group in sorted(set(groups) - {POPULATION})}

    def cancers(part: Mask) -> dict[str, str]:
        return {
            f"{what}: {shortened(level)}": _share(own == level, part & sample.has_cancer)
            for what, own in (("Histology", histology), ("Stage", stage))
            if set(own[sample.has_cancer]) != {NOT_GIVEN}
            for level in sorted(set(own[sample.has_cancer]))
        }

    tables = (
        _by_part(title, {name: describe(part) for name, part in parts.items()})
        for title, describe in (
            ("Their Table 1: who is in each part", numbers),
            ("Their Table 2: at the first sample", at_entry),
            ("Their Table 3: the cancers", cancers),
        )
    )
    return [table for table in tables if table.rows]


def vazquez_table(sample: Participants) -> ReadableTable:
    histology, stage = _kinds(sample)
    rows = []
    for kind, stages in sorted(set(zip(histology[sample.has_cancer], stage[sample.has_cancer], strict=True))):
        cases = sample.has_cancer & (histology == kind) & (stage == stages)
        ages = sample.cohort.age[cases[sample.cohort.woman]]
        rows.append([kind, stages, f"{cases.sum():,}", f"{ages.min():.1f} to {ages.max():.1f}", f"{ages.mean():.1f}"])
    return ReadableTable(
        title="Their Table 1: the cases, by histology and stage",
        headers=["Histology", "Stages", "Cases", "Range of ages", "Average age"],
        rows=rows,
        note="The ages are those at all of their samples.",
    )

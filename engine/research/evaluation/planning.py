"""Settle what an evaluation compares, and on whom, before any fit begins."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.core.columns import Objects, known, map_distinct, objects
from engine.core.datafiles import explained
from engine.core.errors import RefusalError
from engine.core.formatting import counted, listed, quoted, spelling_key
from engine.domain.catalogue import Marker
from engine.domain.records import Records
from engine.importing.cell_parsers.words import is_blank
from engine.importing.plan import Plan
from engine.importing.readers.cells import cell_text
from engine.methods.registry import METHODS, MOST_FEATURES, method_named, unused_options, with_markers_spelt
from engine.methods.training import FitSettings
from engine.research.evaluation.analyses.sample import Sample
from engine.research.evaluation.analyses.settings import Arm, EvaluationSettings
from engine.research.evaluation.analyses.validation import assign_folds
from engine.research.evaluation.report.content import panel_name
from engine.research.studies import AGE, ALL, Prepared, Study, fit_settings, is_age, prepare
from engine.service.imports.reading import ImportOptions, Upload
from engine.service.scoring.models import ModelFile
from engine.triage.rules import Rules, load_rules

__all__ = ["EvaluationSettings"]

USUAL_SUBGROUPS = ("stage", "figostage", "histology", "histotype", "morphology", "site")
MOST_ARMS = 60


@dataclass(frozen=True)
class Design:
    """What is to be evaluated, before any cohort is read. Its study tells the importer which markers to expect."""

    settings: EvaluationSettings
    fit: FitSettings
    study: Study
    locked: Sequence[ModelFile]

    @classmethod
    def of(
        cls,
        given: dict[str, Any],
        fit: dict[str, Any],
        locked: Sequence[ModelFile] = (),
        own_markers: Sequence[Marker] = (),
    ) -> "Design":
        if given.get("methods") == []:
            raise RefusalError("There is no method to evaluate.", "Choose at least one.")
        with explained("The evaluation's settings"):
            settings = EvaluationSettings(**{name: value for name, value in given.items() if value is not None})
        if settings.design == "locked" and not locked:
            raise RefusalError("There is no model to evaluate.", "Choose one.")
        if (settings.scan_percent or 0) >= settings.referral_percent:
            raise RefusalError("The share sent to a scan must be less than the share referred, which includes it.")
        if locked:
            if len({(model.card.transform, model.card.disease) for model in locked}) > 1:
                raise RefusalError("Locked models are evaluated together only if they share a transform and a disease.")
            fit = fit | {"transform": locked[0].card.transform, "disease": fit.get("disease") or locked[0].card.disease}
            settings = settings.model_copy(update={"design": "locked", "panels": [list(m.markers) for m in locked]})
        methods = [model.card.method for model in locked] or settings.methods
        wide = [name for name in methods if method_named(name).is_wide]
        markers = [marker for panel in settings.panels for marker in panel]
        study = Study.of(
            fit_settings(**fit | {"method": next(iter(wide), None), "markers": markers}),
            own_markers,
        )
        return cls(settings, fit_settings(**fit), study, locked)

    def naming_all(self, upload: Upload, options: ImportOptions) -> "Design":
        """With the panel "all", if there is one out."""
        is_all = [[name.casefold() for name in panel] == [ALL] for panel in self.settings.panels]
        if not any(is_all):
            return self
        study = replace(self.study, settings=self.study.settings.model_copy(update={"markers": [ALL]}))
        study = study.naming_all(upload, options)
        found = [AGE] * study.settings.with_age + study.settings.markers
        panels = [found if every else panel for panel, every in zip(self.settings.panels, is_all, strict=True)]
        return replace(self, settings=self.settings.model_copy(update={"panels": panels}), study=study)


@dataclass(frozen=True)
class Planned:
    design: Design
    prepared: Prepared
    sample: Sample
    arms: list[Arm]
    baseline: Arm | None
    file_hash: str

    @property
    def flow(self) -> list[tuple[str, str]]:
        selection, rows, cases = self.prepared.selection, self.prepared.visits.rows, self.sample.has_cancer
        sides = counted(int(cases.sum()), "case"), counted(int((~cases).sum()), "control")
        gone = len(np.unique(rows.woman)) - len(selection.last_visits)
        steps = [
            ("Read", f"{counted(len(rows), 'sample')} of {counted(len(np.unique(rows.woman)), 'person', 'people')}"),
            *(("Left out", words) for words in selection.left_out if words not in selection.untrained),
            *[("Left out", f"{counted(gone, 'person', 'people')} with no sample left")] * bool(gone),
            (
                "Analysed",
                f"{counted(len(self.sample.cohort), 'sample')} of {' and '.join(sides)}",
            ),
        ]
        return steps + [
            ("Of those, tested but never trained on", words) for words in selection.untrained if not self.design.locked
        ]

    @property
    def introduction(self) -> list[str]:
        unused = [] if self.design.locked else unused_options(self.design.fit, self.design.settings.methods)
        return [
            *(f"{step}: {words}." for step, words in self.flow),
            *[f"Subgroups are taken from {listed(list(self.sample.subgroups))}."] * bool(self.sample.subgroups),
            *[f"No method here uses {listed(unused, last_joint='or')}."] * bool(unused),
        ]


def _subgroups(prepared: Prepared, plan: Plan | None, names: Sequence[str], patient_ids: Objects) -> dict[str, Objects]:
    """Each woman's last entry in each column. Spellings that differ only in case are one group."""
    entries = prepared.visits.records.entries
    columns = {"site": (entries.patient_id, entries.site)} if known(entries.site).any() else {}
    wanted = [spelling_key(name) for name in names] or USUAL_SUBGROUPS
    if plan:
        for place, label in enumerate(plan.tally.table.labels):
            if spelling_key(label) in set(wanted) - set(columns):
                texts = map_distinct(
                    plan.tally.cells[plan.table_rows, place], lambda c: "" if is_blank(c) else cell_text(c)
                )
                columns[label] = (plan.added.entries.patient_id, texts)
    columns = {label: column for label, column in columns.items() if spelling_key(label) in wanted}
    if absent := [name for name in names if spelling_key(name) not in map(spelling_key, columns)]:
        raise RefusalError(f"There is no column {quoted(absent[0])} to make subgroups from.")
    groups = {}
    for label, (owners, texts) in columns.items():
        hers = dict(zip(owners[known(texts)], texts[known(texts)], strict=True))
        spelling = {text.casefold(): text for text in sorted(set(hers.values()), reverse=True)}
        groups[label] = objects(spelling.get(hers.get(her, "").casefold(), "") for her in patient_ids)
    return groups


def _arms(design: Design, markers: list[str]) -> list[Arm]:
    if design.locked:
        arms: list[Arm] = []
        for model in design.locked:
            arm = Arm(model.card.method, model.markers)
            arms.append(Arm(f"{arm.method} {model.fingerprint}", arm.markers) if arm in arms else arm)
        return arms
    panels = design.settings.panels or [markers[:1], markers]
    arms = []
    for method, panel in itertools.product(design.settings.methods, panels):
        named = tuple(dict.fromkeys(name for each in panel if (name := design.study.catalogue.spelt(each)) in markers))
        arms += [Arm(method, named, METHODS[method].is_wide and any(map(is_age, panel)))] * bool(named)
    arms = list(dict.fromkeys(arms))
    if len(arms) > MOST_ARMS:
        raise RefusalError(f"That is {len(arms)} pairs of a method and a panel, and {MOST_ARMS} is the most.")
    return arms


def _baseline(design: Design, arms: list[Arm]) -> Arm | None:
    method, _, panel = (part.strip() for part in design.settings.baseline.partition(":"))
    markers = {design.study.catalogue.spelt(name.strip()) for name in panel.split("+") if name.strip()}
    found = next((arm for arm in arms if arm.method == method and markers in (set(), set(arm.markers))), None)
    if method and not found:
        choices = listed([f"{arm.method}:{panel_name(arm)}" for arm in arms], last_joint="or")
        raise RefusalError(
            f"The baseline {quoted(design.settings.baseline)} is not being evaluated.", f"Use {choices}."
        )
    return found


def plan_evaluation(design: Design, cohort: Plan | Records, source: str, rules: Rules | None = None) -> Planned:
    """Everything that can be refused is refused here, before any fit begins."""
    plan = cohort if isinstance(cohort, Plan) else None
    prepared = prepare(design.study, cohort, source, MOST_FEATURES)
    selection, settled = prepared.selection, prepared.study.settings
    last = prepared.visits.rows.take(selection.last_visits[selection.testable])
    sample = Sample(
        selection.training.take(selection.testable),
        last.patient_id,
        last.risk_group,
        _subgroups(prepared, plan, design.settings.subgroups, last.patient_id),
        settled.horizon_months,
        settled.disease or "none",
        rules or load_rules(design.settings.protocol),
    )
    assign_folds(sample, design.settings, 0)
    if lost := [marker for model in design.locked for marker in model.markers if marker not in settled.markers]:
        raise RefusalError(f"The model needs {listed(lost)}. Left out: {'; '.join(selection.left_out)}.")
    fit = design.fit.model_copy(update=settled.model_dump(include={"disease", "horizon_months"}))
    fit = with_markers_spelt(fit, settled.markers, design.study.catalogue)
    arms = _arms(design, settled.markers)
    return Planned(
        replace(design, fit=fit),
        prepared,
        sample,
        arms,
        _baseline(design, arms),
        plan.tally.table.digest if plan else "",
    )

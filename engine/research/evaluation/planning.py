"""Settle what an evaluation compares, and on whom, before any fit begins."""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engine.core.columns import known
from engine.core.errors import RefusalError
from engine.core.formatting import counted, listed, quoted
from engine.domain.disease import Disease
from engine.domain.records import Records
from engine.importing.plan import Plan
from engine.methods.registry import METHODS, MOST_FEATURES, unused_options, with_markers_spelt
from engine.methods.seen_women import count_seen, read_seen_women
from engine.research.evaluation.analyses.enrichment import GeneSets, among_markers, read_gene_sets
from engine.research.evaluation.analyses.matching import matchable_visits
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.analyses.settings import Arm
from engine.research.evaluation.analyses.validation import assign_folds
from engine.research.evaluation.groups import (
    batches,
    chosen_women,
    split_off_sets,
    subgroups,
    uneven_markers,
    unread_differences,
)
from engine.research.evaluation.report.content import panel_name
from engine.research.evaluation.request import Request
from engine.research.studies import Prepared, hash_of_values, is_age, prepare
from engine.service.scoring.models import ModelFile
from engine.service.scoring.score_table import ITS_OWN_MODEL
from engine.service.scoring.scorer import model_digest
from engine.triage.rules import RuleChoices, Rules

MOST_ARMS = 60


@dataclass(frozen=True)
class Planned:
    request: Request
    prepared: Prepared
    sample: Participants
    locked: dict[Arm, ModelFile]
    fitted: list[Arm]
    baseline: Arm | None
    file_hash: str
    gene_sets: GeneSets
    not_a_validation: list[str]  # a sentence for each locked model that was fitted to some of these women
    unread_differences: list[str]  # the columns that were not read, in which cases differ from controls

    @property
    def flow(self) -> list[tuple[str, str]]:
        selection, rows, sample = self.prepared.selection, self.prepared.visits.rows, self.sample
        cases = sample.has_cancer
        sides = counted(int(cases.sum()), "case"), counted(int((~cases).sum()), "control")
        gone = len(np.unique(rows.woman)) - len(selection.last_visits)
        trimmed = int(selection.testable[selection.training.cohort.woman].sum()) - len(sample.cohort)
        steps = [
            ("Read", f"{counted(len(rows), 'sample')} of {counted(len(np.unique(rows.woman)), 'person', 'people')}"),
            *(("Left out", words) for words in selection.left_out if words not in selection.untrained),
        ]
        if gone:
            steps.append(("Left out", f"{counted(gone, 'person', 'people')} with no sample left"))
        words = f"{counted(trimmed, 'early sample')} of cases with far longer histories than the controls"
        if trimmed:
            steps.append(("Left out", words))
        steps.append(("Analysed", f"{counted(len(sample.cohort), 'sample')} of {' and '.join(sides)}"))
        untrained = selection.untrained if self.fitted else []
        steps += [("Of those, tested but never trained on", words) for words in untrained]
        for step, count, one in (
            ("Of those, only history and never a screen", int((~sample.is_screen).sum()), "repeat"),
            ("Of those, not chosen to train on", int((~sample.may_train).sum()), "case"),
            ("Of those, not chosen to test on", int((~sample.may_test).sum()), "case"),
        ):
            if count:
                steps.append((step, counted(count, one)))
        return steps

    @property
    def introduction(self) -> list[str]:
        unused = unused_options(self.request.fit, self.request.settings.methods) if self.fitted else []
        return [
            *(f"{step}: {words}." for step, words in self.flow),
            *([f"Subgroups are taken from {listed(list(self.sample.subgroups))}."] if self.sample.subgroups else []),
            *([f"No method here uses {listed(unused, last_joint='or')}."] if unused else []),
        ]


def _locked_arms(request: Request, sample: Participants, fitted: list[Arm]) -> dict[Arm, ModelFile]:
    """A model's panel is those of its markers that the cohort has."""
    arms: dict[Arm, ModelFile] = {}
    for model in request.locked:
        arm = Arm(model.card.method, tuple(name for name in model.markers if known(sample.cohort.results[name]).any()))
        is_taken = arm in arms or any(arm.method == each.method for each in fitted)
        arms[Arm(f"{arm.method} {model.fingerprint}", arm.markers) if is_taken else arm] = model
    return arms


def _fitted_arms(request: Request, markers: list[str]) -> list[Arm]:
    panels = request.settings.panels or [markers[:1], markers]
    arms = []
    for method, panel in itertools.product(request.settings.fitted_methods, panels):
        named = tuple(dict.fromkeys(name for each in panel if (name := request.study.catalogue.spelt(each)) in markers))
        arms += [Arm(method, named, METHODS[method].is_wide and any(map(is_age, panel)))] if named else []
    arms = list(dict.fromkeys(arms))
    if len(arms) > MOST_ARMS:
        raise RefusalError(f"That is {len(arms)} pairs of a method and a panel, and {MOST_ARMS} is the most.")
    return arms


def _baseline(request: Request, arms: list[Arm]) -> Arm | None:
    method, _, panel = (part.strip() for part in request.settings.baseline.partition(":"))
    markers = {request.study.catalogue.spelt(name.strip()) for name in panel.split("+") if name.strip()}
    found = next((arm for arm in arms if arm.method == method and markers in (set(), set(arm.markers))), None)
    if method and not found:
        choices = listed([f"{arm.method}:{panel_name(arm)}" for arm in arms], last_joint="or")
        raise RefusalError(
            f"The baseline {quoted(request.settings.baseline)} is not being evaluated.", f"Use {choices}."
        )
    return found


def _rules(request: Request, disease: Disease, labs: RuleChoices | None) -> Rules:
    """Cut-offs that were set for one model are tried on that model alone. In a lab, any other gets the default's."""
    digests = {model_digest(model.content) for model in request.locked}
    if request.settings.fitted_methods:
        digests.add("")
    rules = (labs or RuleChoices(request.settings.protocol)).rules_for(disease)
    for digest in digests:
        if labs is None:
            rules.population.check_model(digest, ITS_OWN_MODEL)
        rules = rules.for_model(digest)
    return rules


def _seen_before(model: ModelFile, prepared: Prepared) -> list[str]:
    """A model from before women were remembered knows only the very same cohort."""
    training = prepared.selection.training
    tested = training.take(prepared.selection.testable)
    women, seen = (
        len(tested.is_case),
        count_seen(tested.cohort, model.markers, read_seen_women(model.content, model.card.name)),
    )
    own = replace(
        training, cohort=replace(training.cohort, results={m: training.cohort.results[m] for m in model.markers})
    )
    hashes = map(hash_of_values, (own, own.take(own.is_case | own.is_control)))
    if model.manifest and model.manifest.trained_on.sha256 in hashes:
        seen = min(model.manifest.trained_on.women, women)
    who = "all" if seen == women else f"about {seen:,}"
    sentence = f"This is not a validation: “{model.card.name}” was fitted to {who} of these {women:,} people."
    return [f"{sentence} They are known by their results, and the figures flatter it."] if seen else []


def _gene_sets(request: Request, markers: list[str]) -> GeneSets:
    if not request.settings.gene_sets:
        return {}
    path = Path(request.settings.gene_sets)
    if not (sets := among_markers(read_gene_sets(path), markers, request.study.catalogue)):
        raise RefusalError(
            f"No set in {path.name} has any of the markers.", "Name the columns by their genes' symbols."
        )
    return sets


def plan_evaluation(
    request: Request, cohort: Plan | Records, source: str, choices: RuleChoices | None = None
) -> Planned:
    """Everything that can be refused is refused here, before any fit begins. The `choices` are a lab's."""
    plan, settings = cohort if isinstance(cohort, Plan) else None, request.settings
    prepared = prepare(
        request.study, cohort, source, MOST_FEATURES, request.optional_markers, bool(settings.fitted_methods)
    )
    selection, settled = prepared.selection, prepared.study.settings
    training = selection.training.take(selection.testable)
    groups = subgroups(prepared.visits, selection.last_visits[selection.testable], plan, settings)
    groups, matched_set = split_off_sets(groups, len(training.is_case), settings.matched_sets)
    sample = Participants(
        settings=settings,
        training=training,
        visits=prepared.visits,
        positions=selection.positions[selection.testable[selection.training.cohort.woman]],
        subgroups=groups,
        matched_set=matched_set,
        batches={},
        may_train=chosen_women(settings.train_on, groups, ~training.is_control),
        may_test=chosen_women(settings.test_on, groups, ~training.is_control),
        follow_up=selection.follow_up,
        off_scale_share=selection.off_scale_share,
        horizon_months=settled.horizon_months,
        rules=_rules(request, settled.settled_disease, choices),
    )
    sample = sample.only(matchable_visits(sample))
    if settings.matched_sets and not (set(matched_set[sample.has_cancer]) & set(matched_set[~sample.has_cancer])) - {
        ""
    }:
        raise RefusalError(
            f"No set in the column {quoted(settings.matched_sets)} has both a case and a control.",
            "Give a case and her controls the same entry there.",
        )
    assign_folds(sample, 0)
    if lost := [marker for model in request.locked for marker in model.markers if marker not in settled.markers]:
        raise RefusalError(f"The model needs {listed(lost)}. Left out: {'; '.join(selection.left_out)}.")
    fit = request.fit.model_copy(update={"disease": settled.disease, "horizon_months": settled.horizon_months})
    fit = with_markers_spelt(fit, settled.markers, request.study.catalogue)
    fitted = _fitted_arms(request, settled.markers)
    locked = _locked_arms(request, sample, fitted)
    used = sorted({marker for arm in (*locked, *fitted) for marker in arm.markers}) or settled.markers
    sample = replace(sample, batches=batches(sample, settled.markers, plan) | uneven_markers(sample, used))
    rival = fitted[0] if locked and fitted else None  # what the models are there to beat
    return Planned(
        replace(request, fit=fit),
        prepared,
        sample,
        locked,
        fitted,
        _baseline(request, [*locked, *fitted]) or rival,
        plan.origin.digest if plan else "",
        _gene_sets(request, settled.markers),
        [sentence for model in request.locked for sentence in _seen_before(model, prepared)],
        unread_differences(sample, plan) if plan else [],
    )

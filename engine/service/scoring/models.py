"""A lab's models: keep, inspect and switch them. Nothing here changes a risk that has been given."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from engine.core.columns import Columns, Floats, Ints, Objects, known
from engine.core.datafiles import LARGEST_DATA_FILE, read_limited
from engine.core.errors import RefusalError
from engine.core.formatting import counted, listed
from engine.core.outputs import write_bytes
from engine.core.progress import Progress, silent
from engine.domain.catalogue import Marker
from engine.domain.critical_rules import NEVER
from engine.domain.disease import Disease
from engine.methods.changepoint.sampling.settings import ChainSettings
from engine.methods.contract import Card, gives_risk
from engine.methods.diagnostics import PosteriorSummary
from engine.methods.model_file import SUFFIX, Manifest, read_array, read_manifest
from engine.reports.letters import check_letters_of
from engine.service.after_a_change import follow_through
from engine.service.lab import AS_WRITTEN, Lab
from engine.service.scoring.scorer import STARTERS, Scorer, cached_model, model_digest, model_disease, model_path
from engine.store import entries_and_results, register, schema
from engine.store.arrays import retire
from engine.store.changes import Change
from engine.store.permissions import Permission
from engine.store.risks import has_any_risk, read_risks, stored_for, with_regrades
from engine.store.settings import (
    change_settings,
    keep_definition,
    read_models,
    read_settings,
    set_active_model,
    settle_upgrade,
)
from engine.triage.guards import guarded_markers
from engine.triage.standing import standings

__all__ = ["PosteriorSummary"]

ONLY_FOR_SHOW = (*AS_WRITTEN, "reported", "filed_under", "sheet", "row")  # no category rests on these columns


@dataclass(frozen=True)
class ModelFile:
    content: bytes
    card: Card
    markers: tuple[str, ...]
    manifest: Manifest | None  # none for fixed parameters

    @classmethod
    def of(cls, content: bytes, source: str) -> "ModelFile":
        model = cached_model(content, source)
        return cls(content, model.card, model.markers, read_manifest(content, source))

    @classmethod
    def load(cls, path: Path) -> "ModelFile":
        return cls.of(read_limited(model_path(path), LARGEST_DATA_FILE), path.name)

    @property
    def is_sound(self) -> bool:
        return self.manifest is None or self.manifest.diagnostics.is_sound

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.content).hexdigest()[:8]

    @property
    def file_name(self) -> str:
        return f"model-{self.fingerprint}{SUFFIX if self.manifest else '.json'}"

    @property
    def run_length(self) -> tuple[int, int]:
        """The burn-in and the iterations of its chains."""
        settings = ChainSettings.of(self.manifest.settings) if self.manifest else ChainSettings()
        return settings.burn_in or 0, settings.iterations or 1

    def draws(self, parameter: str) -> tuple[Floats, Floats]:
        """A parameter's thinned chains, and draws from its prior."""
        position = list(self.manifest.diagnostics.parameters if self.manifest else ()).index(parameter)
        traces, prior = (read_array(self.content, self.card.name, name)[position] for name in ("traces", "prior_draws"))
        return traces, prior

    def save(self, path: Path) -> None:
        write_bytes(path, self.content)


@dataclass(frozen=True)
class Shelf:
    models: list[ModelFile]  # the active one first; the bundled starters are among them if the lab could use them
    second: bytes  # the second opinion's file


def lab_models(lab: Lab) -> Shelf:
    """List the lab's models and the bundled ones."""
    with lab.database.reading() as connection:
        second = lab.second_scorer(connection).content
        contents = [lab.scorer(connection).content, second, *read_models(connection), *map(Path.read_bytes, STARTERS)]
        if has_any_risk(connection):  # it now keeps to its disease
            disease, starters = lab.scorer(connection).disease.name, contents[-len(STARTERS) :]
            contents = [c for c in contents if c not in starters or model_disease(c, "A starter").name == disease]
    return Shelf([ModelFile.of(content, "A stored model") for content in dict.fromkeys(contents)], second)


def _kept(change: Change, model: ModelFile) -> int:
    return keep_definition(change, "model", model.card.name, model.content)


def keep_model(lab: Lab, model: ModelFile) -> None:
    """Store a model in the lab, without switching to it."""
    with lab.database.changing(Permission.CONFIGURE) as change:
        _kept(change, model)


@dataclass
class Moves(Columns):
    """The women whose standing would differ, the most urgent first."""

    patient_id: Objects
    standing: Ints
    risk: Floats
    new_standing: Ints
    new_risk: Floats


@dataclass(frozen=True)
class Switch:
    model: ModelFile
    called: str  # how the summary names it
    women: int
    moves: Moves
    cautions: list[str]

    @property
    def summary(self) -> str:
        if not self.women:
            return " ".join(["The lab has no results yet.", *self.cautions])
        up = int((self.moves.new_standing > self.moves.standing).sum())
        return (
            f"Of {counted(self.women, 'woman', 'women')}, {len(self.moves):,} would be in another category under "
            f"{self.called}: {up:,} higher and {len(self.moves) - up:,} lower. {' '.join(self.cautions)}"
        ).strip()


def _candidate(lab: Lab, model: ModelFile) -> Scorer:
    with lab.database.reading() as connection:
        settings = read_settings(connection)
        active, measured = lab.scorer(connection), entries_and_results.measured_markers(connection)
        disease, labs_disease = model_disease(model.content, model.card.name), active.disease
        is_same_disease = disease.name == labs_disease.name
        if not is_same_disease and disease.gives_risks and has_any_risk(connection):
            raise RefusalError(
                _other_disease(disease, labs_disease),
                "A lab keeps to one disease, so start another lab with this model.",
            )
    check_letters_of(disease)
    choices = settings.rule_choices if is_same_disease else replace(settings.rule_choices, protocol="")
    scorer = Scorer.of(model.content, model.card.name, choices.rules_for, settings.markers)
    if model.manifest and not model.is_sound:
        raise RefusalError(model.manifest.diagnostics.verdict)
    if not scorer.gives_categories or not gives_risk(scorer.model):
        raise RefusalError(f"“{model.card.name}” gives a score and no risk, so it cannot decide a lab's categories.")
    if model.card.transform != "log":
        raise RefusalError(f"“{model.card.name}” expects values on a log scale, and a lab holds concentrations.")
    for marker, unit in model.manifest.units.items() if model.manifest else ():
        if unit and scorer.catalogue[marker].factor_from(unit) != 1:
            raise RefusalError(
                f"The model has {marker} in {unit}, and this lab has it in {scorer.catalogue[marker].unit}."
            )
    for marker in measured:
        _check_reads_alike(active.catalogue.find(marker) or Marker(name=marker), scorer.catalogue.find(marker))
    return scorer


def _check_reads_alike(stored: Marker, of_model: Marker | None) -> None:
    """Stored results are bare numbers under a name, so another unit would misread them, and another name lose them."""
    if of_model and (of_model.name != stored.name or of_model.factor_from(stored.unit) != 1):
        new, old = (f"{each.name} in {each.unit}" if each.unit else each.name for each in (of_model, stored))
        raise RefusalError(
            f"The model's disease has {new}, and this lab holds results of {old}.",
            "Write the disease's file with the lab's name and unit for it, and fit again.",
        )


def _other_disease(of_model: Disease, of_lab: Disease) -> str:
    return f"The model's risks are of {of_model.illness}, where the lab's are of {of_lab.illness}."


def _refuse_if_unfit_for_the_young(lab: Lab, scorer: Scorer) -> None:
    """A second opinion is simply not given to these women, but the active model must judge them all."""
    card, known_to_differ = scorer.model.card, set(scorer.model.markers) & set(scorer.disease.before_menopause)
    if not card.overstates_before_menopause(known_to_differ):
        return
    with lab.database.reading() as connection:
        rows = scorer.visits(entries_and_results.read_records(connection, register.everyone(connection))).rows
    if young := int(rows.premenopausal[np.diff(rows.woman, append=-1) != 0].sum()):
        raise RefusalError(
            f"“{card.name}” was fitted to no premenopausal women and cannot allow for them. The lab has {young:,}.",
            "Fit it to a cohort that has such women, or use the method changepoint.",
        )


def preview_switch(lab: Lab, model: ModelFile, progress: Progress) -> Switch:
    """Score everyone with the model, storing nothing. A model that may not be active is refused."""
    scorer = _candidate(lab, model)
    _refuse_if_unfit_for_the_young(lab, scorer)
    with lab.database.reading() as connection:
        women, active = register.everyone(connection), lab.scorer(connection)
        visits = scorer.visits(entries_and_results.read_records(connection, women, progress, ONLY_FOR_SHOW))
        risks = read_risks(connection, women, progress, only=("risk", "category", "managed_as", "complete"))
        stored = with_regrades(connection, women, stored_for(visits, risks))
    absent = [marker for marker in model.markers if len(visits) and not known(visits.results[marker].value).any()]
    cautions = [f"The lab has no results for {listed(absent)}."] if absent else []
    if model.card.categories:
        cautions.append("Its own categories are not used: the lab's protocol is applied to its risks.")
    if scorer.disease.name != active.disease.name:
        cautions.append(f"The lab will screen for {scorer.disease.illness}.")
    if scorer.disease.guards.high_level == NEVER:
        cautions.append(f"Its disease has no high_level, so a high {scorer.disease.lead} that is steady can be Normal.")
    guarded = guarded_markers(scorer.disease, model.markers)
    unwatched = [marker.name for marker in scorer.disease.markers if marker.name not in guarded]
    if unwatched and not scorer.disease.is_bundled:
        cautions.append(
            f"No result of {listed(unwatched, len(unwatched), 'or')} can flag anyone, however high, since the model "
            "does not score it and the disease's file has no supporting rules for it."
        )
    assessed = scorer.judge(visits, progress)
    (last, before), (_, after) = (standings(visits, each, active.rules) for each in (stored, assessed))
    everyone = Moves(visits.rows.patient_id[last], before, stored.risk[last], after, assessed.risk[last])
    everyone = everyone.take(known(everyone.patient_id))
    moved = everyone.take(everyone.standing != everyone.new_standing)
    return Switch(
        model,
        f"“{model.card.name}”",
        len(everyone),
        moved.take(np.argsort(-np.maximum(moved.standing, moved.new_standing), kind="stable")),
        cautions,
    )


def activate(lab: Lab, model: ModelFile) -> None:
    """Score later results with this model. If it gave the second opinion, the two models change places."""
    _refuse_if_unfit_for_the_young(lab, scorer := _candidate(lab, model))
    disease = scorer.disease
    with lab.database.changing(Permission.CONFIGURE) as change:
        connection = change.connection
        is_new_disease = disease.name != lab.scorer(connection).disease.name
        if is_new_disease:  # the chosen cut-offs would mean nothing for it
            change_settings(change, protocol="")
        lab.scorer(connection).rules.check_model(model_digest(model.content))
        former, was_second = lab.scorer(connection).content, lab.second_scorer(connection).content == model.content
        set_active_model(change, _kept(change, model))
        if was_second:
            change_settings(change, second_model=_kept(change, ModelFile.of(former, "The lab's model")))
        settle_upgrade(change)
        if is_new_disease and (women := register.everyone(connection)).keys:
            # No visit has a risk, since each was waiting for the other disease's marker.
            retire(connection, schema.risks, read_risks(connection, women).id, change.key)
            follow_through(change, lab, women, silent)


def choose_second_opinion(lab: Lab, model: ModelFile) -> None:
    """Take later results' second opinion from this model. Choosing the active one turns the second opinion off."""
    scorer = _candidate(lab, model)
    with lab.database.changing(Permission.CONFIGURE) as change:
        if scorer.disease.name != (active := lab.scorer(change.connection)).disease.name:
            raise RefusalError(_other_disease(scorer.disease, active.disease))
        change_settings(change, second_model=_kept(change, model))

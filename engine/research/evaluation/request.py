"""What is to be evaluated, before any cohort is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from engine.core.datafiles import explained
from engine.core.errors import RefusalError
from engine.core.formatting import listed
from engine.core.options import Options
from engine.domain.catalogue import Marker
from engine.domain.disease import bundled_catalogue, disease_of_markers
from engine.methods.registry import FIT_OPTIONS, method_named
from engine.methods.training import FitSettings
from engine.research.evaluation.analyses.settings import EvaluationSettings
from engine.research.studies import AGE, ALL, Study, fit_settings
from engine.service.imports.reading import ImportOptions, Upload
from engine.service.scoring.models import ModelFile

__all__ = ["EvaluationSettings"]

EVALUATION_OPTIONS = Options.of(EvaluationSettings)
FOR_FITTED_METHODS = ("panels", "validation_percent", "train_on")


def _settings(given: dict[str, Any], has_models: bool) -> EvaluationSettings:
    given = {name: value for name, value in given.items() if value is not None}
    if given.get("methods") == []:
        raise RefusalError("There is no method to evaluate.", "Choose at least one.")
    named, is_locked = EVALUATION_OPTIONS.known_as(), has_models and "methods" not in given
    if is_locked and (clashes := [named[name] for name in FOR_FITTED_METHODS if given.get(name)]):
        raise RefusalError(
            f"A model is tested as it is, so it cannot go with {listed(clashes, last_joint='or')}.",
            f"To fit methods beside it, name them with {named['methods']}.",
        )
    if given.get("whole_population") and given.setdefault("design", "cohort") != "cohort":
        raise RefusalError(f"{named['whole_population']} means {named['design']} cohort.", "Give one of them.")
    if is_locked or "validation_percent" in given:
        given["scheme"] = "locked" if is_locked else "split"
    with explained("The evaluation's settings", named):
        settings = EvaluationSettings(**given)
    if settings.scheme == "locked" and not is_locked:
        raise RefusalError("There is no model to evaluate.", "Choose one.")
    if (settings.scan_percent or 0) >= settings.referral_percent:
        raise RefusalError("The share sent to a scan must be less than the share referred, which includes it.")
    if settings.is_cohort and settings.test_on:
        raise RefusalError("Without some of its cases, this is no whole cohort.", "Use the case-control design.")
    return settings


def _needed_markers(model: ModelFile) -> list[str]:
    """List the markers without which a model cannot be tested. It scores a visit that lacks any of its others."""
    if method_named(model.card.method).is_wide:
        return list(model.markers)
    lead = (model.card.disease or disease_of_markers(bundled_catalogue(), model.markers)).lead
    return [lead if lead in model.markers else model.markers[0]]


@dataclass(frozen=True)
class Request:
    """Its study tells the importer which markers to expect."""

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
    ) -> "Request":
        settings, locked = _settings(given, bool(locked)), list({model.content: model for model in locked}.values())
        if locked:
            kinds = [(model.card.transform, model.card.disease) for model in locked]
            if any(kind != kinds[0] for kind in kinds):
                raise RefusalError("Locked models are evaluated together only if they share a transform and a disease.")
            fit = fit | {"transform": locked[0].card.transform, "disease": fit.get("disease") or locked[0].card.disease}
            settings = settings.model_copy(update={"panels": settings.panels or [_needed_markers(locked[0])]})
        methods = [model.card.method for model in locked] + settings.fitted_methods
        wide = [name for name in methods if method_named(name).is_wide]
        if settings.gene_sets and not wide:
            raise RefusalError("Only the ensemble chooses among proteins, so no method here can use gene sets.")
        markers = [marker for panel in (*settings.panels, *(model.markers for model in locked)) for marker in panel]
        study = Study.of(fit_settings(**fit | {"method": next(iter(wide), None), "markers": markers}), own_markers)
        return cls(settings, fit_settings(**fit), study, locked)

    @classmethod
    def from_options(cls, given: Mapping[str, Any], locked: Sequence[ModelFile]) -> "Request":
        """Make one from the options of an evaluation and of its fits, by keyword."""
        return cls.of(EVALUATION_OPTIONS.read(given), FIT_OPTIONS.read(given), locked)

    @property
    def optional_markers(self) -> set[str]:
        """Give the locked models' markers that the cohort need not have."""
        needed = [*self.settings.panels, *map(_needed_markers, self.locked)]
        spelt = {self.study.catalogue.spelt(name) for panel in needed for name in panel}
        return {marker for model in self.locked for marker in model.markers} - spelt

    def naming_all(self, upload: Upload, options: ImportOptions) -> "Request":
        """With the panel "all", if there is one, spelt out."""
        is_all = [[name.casefold() for name in panel] == [ALL] for panel in self.settings.panels]
        if not any(is_all):
            return self
        study = replace(self.study, settings=self.study.settings.model_copy(update={"markers": [ALL]}))
        study = study.naming_all(upload, options)
        found = ([AGE] if study.settings.with_age else []) + study.settings.markers
        panels = [found if every else panel for panel, every in zip(self.settings.panels, is_all, strict=True)]
        if theirs := [marker for model in self.locked for marker in model.markers]:
            study = Study.of(study.settings.model_copy(update={"markers": found + theirs}), study.catalogue.markers)
        return replace(self, settings=self.settings.model_copy(update={"panels": panels}), study=study)

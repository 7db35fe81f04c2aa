"""What is to be fitted, and to whom: settings, priors, markers and the chosen cohort."""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from engine.core.columns import distinct, known
from engine.core.datafiles import explained
from engine.core.errors import RefusalError
from engine.core.formatting import counted, listed, spelling_key
from engine.core.progress import silent
from engine.domain.catalogue import Catalogue, Marker
from engine.domain.disease import Disease, bundled_catalogue, disease_of_markers
from engine.domain.records import Records
from engine.domain.visits import Visits, assemble
from engine.importing.advice import ANY_COLUMN, map_option
from engine.importing.cell_parsers.fields import FIELDS
from engine.importing.plan import Plan
from engine.methods.ensemble.model import AGE
from engine.methods.model_file import TrainedOn, read_stored
from engine.methods.priors import InverseGamma, Prior, Priors, read_priors
from engine.methods.registry import (
    FIT_OPTIONS,
    METHODS,
    OPTIONS_OF_EVERY_FIT,
    fit_settings,
    load_model,
    unused_options,
    with_markers_spelt,
)
from engine.methods.training import DEFAULT_METHOD, FitSettings, Training
from engine.research.cohorts import Selection, select
from engine.service.imports.reading import ImportOptions, Upload, possible_markers, preview
from engine.service.scoring.score_table import Scores
from engine.service.scoring.scorer import marker_set
from engine.simulation.presets import ID_PREFIX

__all__ = [
    "AGE",
    "DEFAULT_METHOD",
    "FIT_OPTIONS",
    "METHODS",
    "OPTIONS_OF_EVERY_FIT",
    "FitSettings",
    "Prior",
    "fit_settings",
    "read_priors",
]

ALL = "all"


def describe_prior(prior: Prior) -> tuple[str, ...]:
    """Give a prior's kind and its two numbers, as text."""
    values = prior.model_dump()
    kind = "Inverse gamma" if isinstance(prior, InverseGamma) else type(prior).__name__
    return f"{kind} ({', '.join(values)})", *(f"{value:.4g}" for value in values.values())


def changed_prior(prior: Prior, position: int, text: str) -> Prior:
    """Give the prior with one of its numbers replaced by what a user typed."""
    with explained("That prior"):
        return prior.model_validate(prior.model_dump() | {list(prior.model_dump())[position]: text.strip()})


def is_age(name: str) -> bool:
    return spelling_key(name) == AGE


@dataclass(frozen=True)
class Study:
    """What is to be fitted. It also tells the importer which markers to expect."""

    settings: FitSettings
    catalogue: Catalogue
    base: bytes | None  # the parameters of a model to adapt
    base_file: bytes = b""

    @classmethod
    def of(
        cls, settings: FitSettings, own_markers: Sequence[Marker] = (), base: tuple[bytes, str] | None = None
    ) -> "Study":
        disease = settings.disease or (load_model(*base).card.disease if base else None)
        catalogue = (disease.catalogue() if disease else bundled_catalogue()).extended(own_markers)
        markers = list(dict.fromkeys(catalogue.spelt(name) for name in settings.markers))
        is_wide = METHODS[settings.method].is_wide
        if is_wide and any(map(is_age, markers)):
            markers, settings = [m for m in markers if not is_age(m)], settings.model_copy(update={"with_age": True})
        if taken := [
            m
            for m in markers
            if spelling_key(m) in {"", *map(spelling_key, FIELDS), *Scores.OWN_COLUMNS} or len(m) > 60 or "[" in m
        ]:
            raise RefusalError(
                f"A marker cannot be called “{taken[0]}”.",
                f"Name it otherwise, and use {map_option({'NAME': ANY_COLUMN})}.",
            )
        changes: dict[str, Any] = {"markers": markers}
        if base:
            model = load_model(*base)
            if not METHODS[model.card.method].settings.can_adapt or not set(markers) <= set(model.markers):
                raise RefusalError(f"{base[1]} cannot be adapted: it is not a changepoint model of those markers.")
            if settings.transform not in ("log", model.card.transform) or settings.disease not in (
                None,
                model.card.disease,
            ):
                raise RefusalError("An adapted model takes its transform and disease from the model that it adapts.")
            changes |= {"transform": model.card.transform, "disease": model.card.disease}
            markers = markers or list(model.markers)
        settings = settings.model_copy(update=changes)
        named = markers or [marker.name for marker in catalogue.markers]
        return cls(
            settings,
            marker_set(catalogue, named, settings.transform, is_wide, {}),
            base and read_stored(*base).parameters,
            base[0] if base else b"",
        )

    @classmethod
    def for_reading(cls, markers: list[str]) -> "Study":
        """Known markers are held to their units and scales. Any other is taken as it is written."""
        catalogue = bundled_catalogue()
        others = [Marker(name=name, log_scale=True, takes_words=True) for name in markers if not catalogue.find(name)]
        return cls(FitSettings(markers=list(map(catalogue.spelt, markers))), catalogue.extended(others), None)

    def naming_all(self, upload: Upload, options: ImportOptions) -> "Study":
        """If its one marker is "all", the study of every column or test in the file that could be a marker."""
        if [name.casefold() for name in self.settings.markers] != [ALL]:
            return self
        seen = preview(upload, options, self, silent)
        own = [marker for marker in self.catalogue.markers if marker.name != self.settings.markers[0]]
        markers = [*possible_markers(seen), *([AGE] if METHODS[self.settings.method].is_wide else [])]
        return Study.of(self.settings.model_copy(update={"markers": markers}), own)

    @property
    def disease(self) -> Disease:
        return self.settings.disease or disease_of_markers(self.catalogue, self.needed)

    @property
    def critical_levels(self) -> dict[str, list[float]]:
        return {}

    @property
    def reads_outcomes(self) -> bool:
        return True

    @property
    def needed(self) -> set[str]:
        usual = json.loads(self.base)["markers"] if self.base else [marker.name for marker in self.catalogue.markers]
        return set(self.settings.markers or usual)


@dataclass(frozen=True)
class Prepared:
    """A study with its cohort chosen and every default settled."""

    study: Study
    visits: Visits
    selection: Selection
    trained_on: TrainedOn
    simulated: bool

    @property
    def summary(self) -> str:
        on, settings = self.trained_on, self.study.settings
        labels = (
            f" ({counted(on.cases, 'case')}, {counted(on.controls, 'control')})"
            if self.selection.training.has_outcomes and not settings.adapt
            else ""
        )
        people = settings.settled_disease.people
        women = counted(on.women, people.one, people.several)
        return f"{counted(on.visits, 'visit')} of {women}{labels} in {on.source}"

    @property
    def introduction(self) -> list[str]:
        settings, left_out = self.study.settings, self.trained_on.left_out
        what = "the healthy side" if settings.adapt else settings.method
        fitting = (
            f"Fitting {what} for {listed(([AGE] if settings.with_age else []) + settings.markers)} to {self.summary}."
        )
        unused = unused_options(settings, [settings.method])
        return [
            fitting,
            *([f"Left out: {'; '.join(left_out)}."] if left_out else []),
            *([f"This method does not use {listed(unused, last_joint='or')}."] if unused else []),
        ]

    def priors(self) -> Priors:
        return METHODS[self.study.settings.method].priors(self.selection.training, self.study.settings)


def hash_of_values(used: Training) -> str:
    columns = [used.cohort.starts, used.cohort.age, used.is_case, *used.cohort.results.values()]
    return hashlib.sha256(b"".join(column.tobytes() for column in columns)).hexdigest()


def prepare(
    study: Study,
    cohort: Plan | Records,
    source: str,
    most_markers: int = 0,
    optional: Collection[str] = (),
    is_to_fit: bool = True,
) -> Prepared:
    """Choose a study's cohort from these records, and settle every default. It may lack the `optional` markers."""
    settings = study.settings
    visits = assemble(cohort.after() if isinstance(cohort, Plan) else cohort, study.catalogue, settings.markers)
    found = [
        marker for marker, results in visits.results.items() if marker in study.needed and known(results.value).any()
    ]
    markers = settings.markers or found
    most = most_markers or METHODS[settings.method].most_markers
    if not 0 < len(markers) <= most:
        raise RefusalError(
            f"This takes from 1 to {most:,} markers, and there are {len(markers)}.",
            "Name the markers (--markers).",
        )
    disease = settings.disease or disease_of_markers(study.catalogue, markers)
    is_wide = METHODS[settings.method].is_wide
    usual_horizon = disease.ensemble_horizon_months if is_wide else 12 if disease.gives_risks else None
    horizon = settings.horizon_months or usual_horizon
    settled = {"markers": markers, "disease": disease, "horizon_months": horizon}
    settings = with_markers_spelt(settings.model_copy(update=settled), markers, study.catalogue)

    selection = select(visits, settings, is_wide, optional, is_to_fit)
    settings = settings.model_copy(update={"markers": list(selection.training.cohort.results)})
    selection = replace(selection, training=replace(selection.training, base=study.base))
    used = selection.training
    if settings.needs_outcomes:
        used = used.labelled(is_to_fit)
    trained_on = TrainedOn(
        source=source,
        sha256=hash_of_values(used),
        women=len(used.is_case),
        cases=int(used.is_case.sum()),
        controls=int(used.is_control.sum()),
        visits=len(used.cohort),
        left_out=selection.left_out,
    )
    simulated = all(patient_id.startswith(ID_PREFIX) for patient_id in distinct(visits.rows.patient_id)[1])
    return Prepared(replace(study, settings=settings), visits, selection, trained_on, simulated)


def prepare_file(study: Study, plan: Plan) -> Prepared:
    return prepare(study, plan, plan.origin.name)

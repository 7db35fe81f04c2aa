"""Fit a prepared study, and pack the model as an .ovmodel."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from engine import __version__
from engine.core.columns import Array, Floats
from engine.core.outputs import replacing
from engine.core.progress import Progress
from engine.domain.disease import as_stored, no_disease
from engine.methods.contract import gives_category
from engine.methods.diagnostics import diagnose
from engine.methods.model_file import SEEN_WOMEN, Manifest, pack
from engine.methods.registry import METHODS, load_model
from engine.methods.seen_women import read_seen_women, remembered
from engine.methods.training import FitSettings, Fitted
from engine.research.studies import Prepared

TRACE_POINTS = 250  # of each chain, kept in the model


@dataclass(frozen=True)
class FittedModel:
    content: bytes
    manifest: Manifest
    draws: dict[str, Floats]

    def save(self, path: Path, draws: Path | None = None) -> None:
        with replacing(path) as temporary:
            temporary.write_bytes(self.content)
            if draws:
                self.save_draws(draws)

    def save_draws(self, path: Path) -> None:
        with replacing(path) as temporary, temporary.open("wb") as stream:
            np.savez(stream, allow_pickle=False, **self.draws)


def _card(prepared: Prepared, name: str) -> dict[str, Any]:
    study, settings = prepared.study, prepared.study.settings
    story = f"It was fitted to {prepared.summary}{', all simulated' if prepared.simulated else ''}."
    simulated = prepared.simulated
    if settings.needs_outcomes and (settings.horizon_months or 0) > 12:
        story += f" Its cases were diagnosed up to {settings.horizon_months:g} months after their last sample."
    if study.base:
        base = load_model(study.base, "The base model").card
        story = f"Its healthy side was refitted to {prepared.summary}. The rest is that of “{base.name}”. "
        story += base.trained_on
        simulated |= base.simulated
    return {
        "method": settings.method,
        "name": name or f"{'Adapted' if study.base else f'{settings.method}, fitted'} to {prepared.trained_on.source}",
        "trained_on": story,
        "simulated": simulated,
        "disease": as_stored(settings.settled_disease),
        "transform": settings.transform,
        "highest": {
            marker: float(np.ceil(np.nanmax(values)))  # or it would be one woman's result
            for marker, values in prepared.selection.training.cohort.results.items()
            if settings.transform == "none" and not METHODS[settings.method].is_wide
        },
    }


def _kept_arrays(fitted: Fitted) -> dict[str, Array]:
    """In the order of the diagnostics' parameters. Single precision is plenty for a picture."""
    if not fitted.draws:
        return {}
    traces = np.stack([draws[:, :: -(-draws.shape[1] // TRACE_POINTS)] for draws in fitted.draws.values()])
    priors = np.stack([np.clip(fitted.prior_draws[name], -1e30, 1e30) for name in fitted.draws])
    return {"traces": traces.astype(np.float32), "prior_draws": priors.astype(np.float32)}


def fit(prepared: Prepared, progress: Progress, name: str = "") -> FittedModel:
    """Fit the prepared study, check the fit, and pack it as a model file."""
    settings = prepared.study.settings
    fitted = METHODS[settings.method].fit(prepared.selection.training, settings, progress)
    progress("Checking the fit", 1.0)
    model = METHODS[settings.method].load(fitted.stored(settings))
    parameters = _card(prepared, name) | fitted.parameters
    parameters["disease"] = parameters["disease"] if gives_category(model) else no_disease().name
    markers = list(model.markers)
    manifest = Manifest(
        software=__version__,
        method=settings.method,
        markers=markers,
        units={marker: prepared.study.catalogue[marker].unit for marker in markers},
        transform=settings.transform,
        seed=settings.seed,
        settings=FitSettings.of(settings.model_copy(update=fitted.settings)),
        trained_on=prepared.trained_on,
        diagnostics=diagnose(fitted, model, prepared.selection.training),
        parameters=parameters,
    )
    training = prepared.selection.training
    used = training.labelled() if settings.needs_outcomes else training
    seen = remembered(used.cohort, model.markers, read_seen_women(prepared.study.base_file, "The base model"))
    return FittedModel(pack(manifest, _kept_arrays(fitted) | {SEEN_WOMEN: seen}, fitted.graphs), manifest, fitted.draws)

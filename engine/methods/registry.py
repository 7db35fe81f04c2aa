"""Every method, by the name that model files and commands use."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, Generic, TypeVar

import numpy as np
from pydantic import ConfigDict

from engine.core.datafiles import Data, explained
from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted
from engine.core.options import Options
from engine.core.progress import Progress
from engine.domain.catalogue import Catalogue
from engine.methods.adjusted import adjusted
from engine.methods.censoring import with_limits_filled
from engine.methods.changepoint.default.model import load_default
from engine.methods.changepoint.model import load_pooled, load_published
from engine.methods.changepoint.parameters import MOST_MARKERS
from engine.methods.changepoint.sampling.settings import DefaultSettings, PooledSettings, PublishedSettings
from engine.methods.contract import Model, Stored
from engine.methods.cutoff import CutoffSettings, fit_cutoff, load_cutoff
from engine.methods.ensemble.model import load_ensemble
from engine.methods.ensemble.settings import EnsembleSettings
from engine.methods.falling import falling_markers, falling_table, mirror, mirrored
from engine.methods.mean_trends import fit_mean_trends, load_mean_trends
from engine.methods.menopause import allowances
from engine.methods.model_file import read_stored
from engine.methods.panel.fitting import PanelSettings, fit_panel
from engine.methods.panel.model import load_panel
from engine.methods.peb import PebSettings, fit_peb, load_peb
from engine.methods.priors import Priors
from engine.methods.recurrent.fitting import LstmSettings, NetworkSettings, fit_lstm, fit_network, load_lstm
from engine.methods.recurrent.model import load_network
from engine.methods.training import DEFAULT_METHOD, FitSettings, Fitted, Training

MOST_FEATURES = 2000
Settings = TypeVar("Settings", bound=FitSettings)


@dataclass(frozen=True)
class Method(Generic[Settings]):
    """All that the rest of OvScreen needs to know of a method, so that nothing tests its name."""

    title: str  # what a sentence calls it, after "the"
    summary: str
    settings: type[Settings]
    read: Callable[[Stored], Model]
    learn: Callable[[Training, Settings, Progress], Fitted]
    default_priors: Callable[[Training, Settings], Priors] = lambda training, settings: {}
    is_wide: bool = False  # it takes many markers, and covariates as they are written
    sees_falls: bool = False  # it weighs a fall as it does a rise, so no marker is mirrored for it
    takes_results_as_they_are: bool = False  # its rule is a stated number, which no allowance may move
    has_coefficients: bool = False  # which its paper tabulates for the whole cohort
    has_hindsight: bool = False  # its paper's baseline needs the date of diagnosis, which an evaluation can allow

    @property
    def most_markers(self) -> int:
        return MOST_FEATURES if self.is_wide else MOST_MARKERS

    @property
    def options(self) -> tuple[str, ...]:
        return self.settings.options()

    def load(self, stored: Stored) -> Model:
        return adjusted(self.read(stored))

    def _as_shown(self, training: Training, settings: FitSettings) -> tuple[Training, Settings, dict[str, Any]]:
        """The cohort and the settings as the method takes them, and what its card must then say."""
        training = with_limits_filled(training, settings)
        if training.base:
            card = load_model(training.base, "The base model").card.model_dump(include={"falling", "recalibration"})
        else:
            card = {"falling": {} if self.sees_falls else falling_markers(training, settings)}
        centres, transform = card["falling"], settings.transform
        own = self.settings.of(settings).mirrored(
            lambda marker, at: float(mirror(np.array(at), centres[marker], transform)) if marker in centres else at
        )
        shown = mirrored(training.cohort, {m: centres[m] for m in settings.markers if m in centres}, transform)
        return replace(training, cohort=shown), own, {key: value for key, value in card.items() if value}

    def fit(self, training: Training, settings: FitSettings, progress: Progress) -> Fitted:
        training, own, card = self._as_shown(training, settings)
        fitted = self.learn(training, own, progress)
        if fitted.parameters.get("postmenopausal_only") and not self.takes_results_as_they_are:
            card["before_menopause"] = allowances(training, settings)
        told = [falling_table(card["falling"], settings.transform)] if "falling" in card else []
        return replace(fitted, parameters=fitted.parameters | card, findings=told + fitted.findings)

    def priors(self, training: Training, settings: FitSettings) -> Priors:
        return self.default_priors(*self._as_shown(training, settings)[:2])


def _fit_ensemble(training: Training, settings: EnsembleSettings, progress: Progress) -> Fitted:
    from engine.methods.ensemble.fitting import fit_ensemble  # scikit-learn is slow to load, and only this needs it

    return fit_ensemble(training, settings, progress)


def _sampling(module: str, function: str) -> Callable[..., Any]:
    """The samplers are slow to load, and scoring never needs them."""
    return lambda *given: getattr(import_module(f"engine.methods.changepoint.{module}"), function)(*given)


METHODS: dict[str, Method[Any]] = {
    "changepoint": Method(
        "changepoint model",
        "Own noise level and benign episodes",
        DefaultSettings,
        load_default,
        _sampling("default.fitting.fit", "fit_default"),
        _sampling("default.fitting.fit", "priors_of_default"),
    ),
    "changepoint-published": Method(
        "changepoint-published model",
        "Abrego 2024",
        PublishedSettings,
        load_published,
        _sampling("sampling.published", "fit_published"),
        _sampling("sampling.published", "priors_of_published"),
    ),
    "changepoint-pooled": Method(
        "changepoint-pooled model",
        "Vázquez 2018, needs no outcomes",
        PooledSettings,
        load_pooled,
        _sampling("sampling.published", "fit_pooled"),
        _sampling("sampling.published", "priors_of_published"),
    ),
    "lstm": Method("LSTM", "Recurrent network of Abrego 2024", LstmSettings, load_lstm, fit_lstm),
    "rnn": Method("RNN", "Recurrent network of Vázquez 2018", NetworkSettings, load_network, fit_network),
    "peb": Method("PEB", "Parametric empirical Bayes, Blyuss 2018", PebSettings, load_peb, fit_peb),
    "mmt": Method("MMT", "Mean trends, Blyuss 2018", FitSettings, load_mean_trends, fit_mean_trends),
    "panel": Method(
        "panel model",
        "Dysregulation scores, Russell 2019",
        PanelSettings,
        load_panel,
        fit_panel,
        sees_falls=True,
        has_coefficients=True,
        has_hindsight=True,
    ),
    "cutoff": Method(
        "cutoff model",
        "A fixed cut-off for each marker",
        CutoffSettings,
        load_cutoff,
        fit_cutoff,
        takes_results_as_they_are=True,
    ),
    "ensemble": Method(
        "ensemble model",
        "Stacked classifiers for wide panels, Nené",
        EnsembleSettings,
        load_ensemble,
        _fit_ensemble,
        is_wide=True,
        sees_falls=True,
    ),
}
FIT_OPTIONS = Options.of(*(method.settings for method in METHODS.values()))
OPTIONS_OF_EVERY_FIT = tuple(FitSettings.model_fields)


def _changed(given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that differ from their defaults, each checked by the methods that own it."""
    changed: dict[str, Any] = {}
    for method in METHODS.values():
        own = method.settings.model_validate(given)
        changed |= {
            name: getattr(own, name) for name in own.model_dump(exclude_defaults=True) if name in type(own).model_fields
        }
    return changed


def fit_settings(**given: Any) -> FitSettings:
    """Check a fit's settings, and return them as its method's. None asks for the default."""
    given = {name: value for name, value in given.items() if value is not None}
    method = method_named(given.get("method", DEFAULT_METHOD))
    if unknown := set(given) - {name for each in METHODS.values() for name in each.settings.model_fields}:
        raise RefusalError(f"No method has the setting {quoted(min(unknown))}.")
    with explained("The fit's settings", FIT_OPTIONS.known_as()):
        settings: FitSettings = method.settings.model_validate(_changed(given))
    if settings.adapt and not settings.can_adapt:
        raise RefusalError(f"Only a {DEFAULT_METHOD} model can be adapted.")
    return settings


def with_markers_spelt(settings: FitSettings, markers: Sequence[str], catalogue: Catalogue) -> FitSettings:
    """The settings, with any marker that a method's own ones name spelt as in the cohort."""
    falling = [catalogue.spelt(name) for name in settings.falling]
    if strangers := sorted(set(falling) - set(markers)):
        raise RefusalError(f"{listed(strangers)} is said to fall, and is not among the markers.")
    settings = settings.model_copy(update={"falling": falling})
    for method in METHODS.values():
        settings = settings.model_copy(update=method.settings.of(settings).for_markers(markers, catalogue))
    return settings


def unused_options(settings: FitSettings, methods: Sequence[str]) -> list[str]:
    """Those that were changed from their defaults, to no effect on any of these methods."""
    used = {*FitSettings.model_fields, *(name for method in methods for name in METHODS[method].options)}
    known_as = FIT_OPTIONS.known_as()
    return [known_as[name].removeprefix("--") for name in _changed(dict(settings)) if name not in used]


class _NamesItsMethod(Data):
    model_config = ConfigDict(extra="ignore")
    method: str


def method_named(name: str) -> Method[Any]:
    if name not in METHODS:
        raise RefusalError(
            f"This version of OvScreen has no method {quoted(name)}.", f"It has {listed(list(METHODS))}."
        )
    return METHODS[name]


def load_model(content: bytes, source: str) -> Model:
    """From an .ovmodel, or a JSON file of fixed parameters."""
    stored = read_stored(content, source)
    return method_named(stored.parse(_NamesItsMethod).method).load(stored)

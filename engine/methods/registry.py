"""Every method, by the name that model files and commands use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import ConfigDict

from engine.datafiles import Data
from engine.errors import RefusalError
from engine.formatting import listed, quoted
from engine.methods.censoring import with_limits_filled
from engine.methods.changepoint.fitting.default import fit_default, priors_of_default
from engine.methods.changepoint.fitting.published import fit_pooled, fit_published, priors_of_published
from engine.methods.changepoint.model import load_default, load_pooled, load_published
from engine.methods.changepoint.parameters import MOST_MARKERS
from engine.methods.contract import Model, Stored
from engine.methods.cutoff import fit_cutoff, load_cutoff
from engine.methods.ensemble.model import load_ensemble
from engine.methods.mean_trends import fit_mean_trends, load_mean_trends
from engine.methods.model_file import read_stored
from engine.methods.panel.fitting import fit_panel
from engine.methods.panel.model import load_panel
from engine.methods.peb import fit_peb, load_peb
from engine.methods.priors import Priors
from engine.methods.recurrent.fitting import fit_network
from engine.methods.recurrent.model import load_network
from engine.methods.training import FitSettings, Fitted, Training
from engine.progress import Progress

CHAINS = ("chains", "iterations", "burn_in", "priors")
ONSET = ("anchor", "longest_rise", "learn_onset")
NETWORK = ("units", "dropout", "epochs", "batch", "search")
STACKING = ("stack", "time_groups", "features", "serial", "search", "with_age")
MOST_FEATURES = 2000


@dataclass(frozen=True)
class Method:
    summary: str
    load: Callable[[Stored], Model]
    learn: Callable[[Training, FitSettings, Progress], Fitted]
    options: tuple[str, ...] = ()  # the settings that it uses, of those that not every method does
    priors_for: Callable[[Training, FitSettings], Priors] = lambda training, settings: {}
    is_wide: bool = False  # it takes many markers, and covariates as they are written

    @property
    def most_markers(self) -> int:
        return MOST_FEATURES if self.is_wide else MOST_MARKERS

    def fit(self, training: Training, settings: FitSettings, progress: Progress) -> Fitted:
        return self.learn(with_limits_filled(training, settings), settings, progress)

    def priors(self, training: Training, settings: FitSettings) -> Priors:
        return self.priors_for(with_limits_filled(training, settings), settings)


def _fit_ensemble(training: Training, settings: FitSettings, progress: Progress) -> Fitted:
    from engine.methods.ensemble.fitting import fit_ensemble  # scikit-learn is slow to load, and only this needs it

    return fit_ensemble(training, settings, progress)


METHODS = {
    "changepoint": Method("Own noise level and benign episodes", load_default, fit_default, CHAINS, priors_of_default),
    "changepoint-published": Method("Abrego 2024", load_published, fit_published, CHAINS + ONSET, priors_of_published),
    "changepoint-pooled": Method(
        "Vázquez 2018, needs no outcomes", load_pooled, fit_pooled, CHAINS + ONSET, priors_of_published
    ),
    "lstm": Method("Recurrent network of Abrego 2024", load_network, fit_network, NETWORK),
    "rnn": Method("Recurrent network of Vázquez 2018", load_network, fit_network, NETWORK),
    "peb": Method("Parametric empirical Bayes, Blyuss 2018", load_peb, fit_peb),
    "mmt": Method("Mean trends, Blyuss 2018", load_mean_trends, fit_mean_trends),
    "panel": Method("Dysregulation scores, Russell 2019", load_panel, fit_panel, ("coefficients",)),
    "cutoff": Method("A fixed cut-off, 35 U/mL for CA125", load_cutoff, fit_cutoff, ("cutoffs",)),
    "ensemble": Method(
        "Stacked classifiers for wide panels, Nené", load_ensemble, _fit_ensemble, STACKING, is_wide=True
    ),
}


def unused_options(settings: FitSettings, methods: Sequence[str]) -> list[str]:
    """Those that were changed from their defaults, to no effect on any of these methods."""
    idle = {name for method in METHODS.values() for name in method.options}
    idle -= {name for method in methods for name in METHODS[method].options}
    return [name.replace("_", "-") for name in settings.model_dump(include=idle, exclude_defaults=True)]


class _NamesItsMethod(Data):
    model_config = ConfigDict(extra="ignore")
    method: str


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise RefusalError(
            f"This version of OvScreen has no method {quoted(name)}.", f"It has {listed(list(METHODS))}."
        )
    return METHODS[name]


def load_model(content: bytes, source: str) -> Model:
    """From an .ovmodel, or a JSON file of fixed parameters."""
    stored = read_stored(content, source)
    return method_named(stored.parse(_NamesItsMethod).method).load(stored)

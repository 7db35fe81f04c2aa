"""Every method, by the name that model files and commands use."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import ConfigDict

from engine.datafiles import Data
from engine.errors import RefusalError
from engine.formatting import listed, quoted
from engine.methods.changepoint.fitting.default import fit_default, priors_of_default
from engine.methods.changepoint.fitting.published import fit_pooled, fit_published, priors_of_published
from engine.methods.changepoint.model import load_default, load_pooled, load_published
from engine.methods.contract import Model
from engine.methods.model_file import read_parameters
from engine.methods.priors import Priors
from engine.methods.training import FitSettings, Fitted, Training
from engine.progress import Progress


@dataclass(frozen=True)
class Method:
    summary: str
    load: Callable[[bytes, str], Model]  # from a file of parameters
    fit: Callable[[Training, FitSettings, Progress], Fitted]
    priors: Callable[[Training, FitSettings], Priors]


METHODS = {
    "changepoint": Method("Own noise level and benign episodes", load_default, fit_default, priors_of_default),
    "changepoint-published": Method("Abrego 2024", load_published, fit_published, priors_of_published),
    "changepoint-pooled": Method("Vázquez 2018, needs no outcomes", load_pooled, fit_pooled, priors_of_published),
}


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
    parameters = read_parameters(content, source)
    return method_named(_NamesItsMethod.parse(parameters, source).method).load(parameters, source)

"""Every method, by the name that model files and commands use."""

from collections.abc import Callable

from pydantic import ConfigDict

from engine.datafiles import Data
from engine.errors import RefusalError
from engine.methods.changepoint.model import load_default, load_published
from engine.methods.contract import Model

METHODS: dict[str, Callable[[bytes, str], Model]] = {
    "changepoint": load_default,
    "changepoint-published": load_published,
}


class _NamesItsMethod(Data):
    model_config = ConfigDict(extra="ignore")
    method: str


def load_model(content: bytes, source: str) -> Model:
    method = _NamesItsMethod.parse(content, source).method
    if method not in METHODS:
        raise RefusalError(
            f"{source} is a model of the method “{method}”, which this version of OvScreen does not have.",
            f"It has {', '.join(METHODS)}.",
        )
    return METHODS[method](content, source)

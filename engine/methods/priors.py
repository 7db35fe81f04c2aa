"""Prior distributions as users write them: a file of names, each with two numbers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Discriminator, Field, NonNegativeFloat, PositiveFloat, RootModel, Tag

from engine.core.columns import Array, Floats
from engine.core.datafiles import LARGEST_DATA_FILE, Data, parse_as, read_limited
from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted

PRIOR_DRAWS = 1000


class Normal(Data):
    mean: Annotated[float, Field(ge=-1e6, le=1e6)]
    variance: PositiveFloat

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        return random.normal(self.mean, np.sqrt(self.variance), count)


class InverseGamma(Data):
    """Shape and scale of 0 give the improper prior 1/x."""

    shape: NonNegativeFloat
    scale: NonNegativeFloat

    @classmethod
    def around(cls, mean: float, shape: float) -> "InverseGamma":
        return cls(shape=shape, scale=mean * (shape - 1))

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        if not (self.shape and self.scale):
            return np.full(count, np.nan)
        return self.scale / np.maximum(random.standard_gamma(self.shape, count), 1e-100)


class Beta(Data):
    alpha: PositiveFloat
    beta: PositiveFloat

    def draw(self, random: np.random.Generator, count: int) -> Floats:
        return random.beta(self.alpha, self.beta, count)


Prior = Normal | InverseGamma | Beta
Priors = Mapping[str, Prior]


def _kind_of(written: object) -> str | None:
    """By its keys, so that a fault is told of the kind that was meant and not of all three."""
    keys = set(written) if isinstance(written, dict) else set()
    return next((kind.__name__ for kind in (Normal, InverseGamma, Beta) if keys & set(kind.model_fields)), None)


WrittenPrior = Annotated[
    Annotated[Normal, Tag("Normal")] | Annotated[InverseGamma, Tag("InverseGamma")] | Annotated[Beta, Tag("Beta")],
    Discriminator(
        _kind_of,
        custom_error_type="prior",
        custom_error_message="A prior has a mean and variance, a shape and scale, or an alpha and beta",
    ),
]


class PriorsFile(RootModel[dict[str, WrittenPrior]]):
    """`sigma2` sets that prior for every marker, and `sigma2[HE4]` for one."""


def read_priors(file: str | Path) -> dict[str, Prior]:
    path = Path(file)
    return parse_as(PriorsFile, read_limited(path, LARGEST_DATA_FILE), path.name).root


def numbers(prior: Prior) -> tuple[float, float]:
    first, second = prior.model_dump().values()
    return first, second


def centre(prior: Prior) -> float:
    """Give its mean or, for an inverse gamma, which may have none, that of its inverse turned back."""
    first, second = numbers(prior)
    if isinstance(prior, Normal):
        return first
    return first / (first + second) if isinstance(prior, Beta) else second / first


def of_marker(name: str, marker: str) -> str:
    return f"{name}[{marker}]"


def overridden(defaults: Priors, given: Priors) -> dict[str, Prior]:
    stems = {name: name.partition("[")[0] for name in defaults}
    for name, prior in given.items():
        targets = [full for full, stem in stems.items() if name in (full, stem)]
        if not targets:
            choices = listed(list(dict.fromkeys(stems.values())), most=30)
            raise RefusalError(f"This fit has no parameter {quoted(name)} to take a prior.", f"It has {choices}.")
        if type(prior) is not type(defaults[targets[0]]):
            needed = listed(list(type(defaults[targets[0]]).model_fields))
            raise RefusalError(f"The prior of {name} is of the wrong kind.", f"Give its {needed}.")
    return {name: given.get(name) or given.get(stems[name]) or prior for name, prior in defaults.items()}


def prior_draws(priors: Priors, seed: int) -> dict[str, Floats]:
    random = np.random.default_rng(seed)
    return {name: prior.draw(random, PRIOR_DRAWS) for name, prior in priors.items()}


def packed(priors: Priors, layout: np.dtype[np.void], markers: Sequence[str | None]) -> Array:
    """For kernels: records shaped (marker, 2), holding each parameter's two numbers. None is all markers' own."""
    table = np.zeros((len(markers), 2), layout)
    for row, marker in enumerate(markers):
        for name in layout.names or ():
            if prior := priors.get(of_marker(name, marker) if marker else name):
                table[name][row] = numbers(prior)
    return table

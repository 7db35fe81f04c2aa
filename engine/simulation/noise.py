"""The chance in a simulated result: drawn as each sample is taken, or fixed beforehand for each week of her life."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from engine.core.columns import Array, Floats, Ints

ASSAY_SHARE = 0.15  # of the noise's variance. The rest is hers, and is forgotten over MEMORY_YEARS
MEMORY_YEARS = 0.15  # which gives the published CV over a few weeks (Braga et al. 2014)
NOISE_FREEDOM = 8  # of Student's t
WEEKS_A_YEAR = 53  # rounded up, so that two samples a week apart never share their noise


class Draws(NamedTuple):
    """For some samples of one marker."""

    episode: Floats  # how far a benign episode wanders. This and the next have unit variance
    result: Floats
    missing: Floats  # uniform. The sample gives no result if this is low enough


class Noise(Protocol):
    def draw(self, marker: str, who: Ints, years: Floats) -> Draws: ...


def heavy_tailed(random: np.random.Generator, freedom: int, count: int) -> Floats:
    """Draw from Student's t, scaled to unit variance."""
    return np.asarray(random.standard_t(freedom, count) * np.sqrt((freedom - 2) / freedom))


class _Wander:
    """Heavy-tailed noise of unit variance that is forgotten over MEMORY_YEARS."""

    def __init__(self, women: int, random: np.random.Generator) -> None:
        self.random, self.value, self.years = random, np.zeros(women), np.full(women, -np.inf)

    def at(self, who: Ints, years: Floats) -> Floats:
        kept = np.exp((self.years[who] - years) / MEMORY_YEARS)
        value = kept * self.value[who] + np.sqrt(1 - kept**2) * heavy_tailed(self.random, NOISE_FREEDOM, len(who))
        self.value[who], self.years[who] = value, years
        return np.asarray(value)


class FreshNoise:
    """Drawn as samples are taken, which must be in order of time."""

    def __init__(self, women: int, markers: Sequence[str], random: np.random.Generator) -> None:
        self.random = random
        self.wanders = {name: (_Wander(women, random), _Wander(women, random)) for name in markers}

    def draw(self, marker: str, who: Ints, years: Floats) -> Draws:
        episode, own = (wander.at(who, years) for wander in self.wanders[marker])
        result = self.random.normal(np.sqrt(1 - ASSAY_SHARE) * own, np.sqrt(ASSAY_SHARE))
        return Draws(episode, result, self.random.random(len(who)))


class Weekly:
    """A number for each woman in each week since her first visit. The last week's stands for any later one."""

    def __init__(self, values: Array) -> None:
        self.values = values

    @staticmethod
    def shape(women: int, span: float) -> tuple[int, int]:
        return int(span * WEEKS_A_YEAR) + 1, women

    @classmethod
    def uniform(cls, women: int, span: float, random: np.random.Generator) -> "Weekly":
        return cls(random.random(cls.shape(women, span), dtype=np.float32))

    def at(self, who: Ints | int, years: Floats | float) -> Floats:
        week = np.minimum(np.asarray(years * WEEKS_A_YEAR, dtype=np.int64), len(self.values) - 1)
        return np.asarray(self.values[week, who], dtype=float)


def _weekly_wander(shape: tuple[int, int], random: np.random.Generator) -> Floats:
    """Give a normal wander the tails of Student's t. Heavy weekly steps would add up to light tails."""
    from scipy.special import ndtr, stdtrit  # slow to load, and only the planner needs it

    kept, values = np.exp(-1 / WEEKS_A_YEAR / MEMORY_YEARS), random.standard_normal(shape)
    for week in range(1, len(values)):
        values[week] = kept * values[week - 1] + np.sqrt(1 - kept**2) * values[week]
    normal = np.linspace(-6, 6, 241)
    heavy = stdtrit(NOISE_FREEDOM, ndtr(normal)) * np.sqrt((NOISE_FREEDOM - 2) / NOISE_FREEDOM)
    return np.asarray(np.interp(values, normal, heavy))


class FixedNoise:
    """The same for a woman in a given week, whenever else she is tested. So strategies differ by design, not luck."""

    def __init__(self, women: int, markers: Sequence[str], span: float, random: np.random.Generator) -> None:
        shape = Weekly.shape(women, span)
        self.tables: dict[str, tuple[Weekly, Weekly, Weekly]] = {}
        for name in markers:
            episode = _weekly_wander(shape, random).astype(np.float32)
            result = random.normal(np.sqrt(1 - ASSAY_SHARE) * _weekly_wander(shape, random), np.sqrt(ASSAY_SHARE))
            self.tables[name] = Weekly(episode), Weekly(result.astype(np.float32)), Weekly.uniform(women, span, random)

    def draw(self, marker: str, who: Ints, years: Floats) -> Draws:
        return Draws(*(table.at(who, years) for table in self.tables[marker]))

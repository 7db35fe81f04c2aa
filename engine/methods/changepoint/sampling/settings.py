"""The settings of the three change-point fits."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from engine.core.errors import RefusalError
from engine.methods.priors import Prior
from engine.methods.training import FitSettings

FEWEST_DRAWS = 10


class ChainSettings(FitSettings):
    chains: Annotated[int, Field(ge=1, le=32)] = 2
    iterations: Annotated[int, Field(ge=20, le=2_000_000)] | None = None  # of a chain, burn-in included
    burn_in: Annotated[int, Field(ge=0)] | None = None
    priors: dict[str, Prior] = {}

    def run_length(self, iterations: int, burn_in_share: float) -> tuple[int, int]:
        """The iterations and the burn-in, from the method's own defaults where they are not set."""
        total = self.iterations or max(iterations, 2 * (self.burn_in or 0))
        burn_in = round(total * burn_in_share) if self.burn_in is None else self.burn_in
        if total - burn_in < FEWEST_DRAWS:
            raise RefusalError(
                f"A burn-in of {burn_in:,} leaves too few of {total:,} iterations.", "Iterations include the burn-in."
            )
        return total, burn_in


class DefaultSettings(ChainSettings):
    can_adapt: ClassVar[bool] = True


class PublishedSettings(ChainSettings):
    anchor: Literal["sample", "diagnosis"] = "sample"  # what the years since a rise's onset are counted up to
    longest_rise: Annotated[float, Field(ge=0.05, le=30)] = 5.0
    learn_onset: bool = False


class PooledSettings(PublishedSettings):
    learns_from_everyone: ClassVar[bool] = True

    @property
    def needs_outcomes(self) -> bool:
        return False

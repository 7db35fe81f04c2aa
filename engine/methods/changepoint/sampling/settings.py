"""The settings of the three change-point fits."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from engine.core.errors import RefusalError
from engine.core.options import Option
from engine.methods.priors import Prior, read_priors
from engine.methods.training import FitSettings

FEWEST_DRAWS = 10


class ChainSettings(FitSettings):
    chains: Annotated[int, Field(ge=1, le=32), Option(caption="Chains")] = 2
    iterations: Annotated[
        int | None,
        Field(ge=20, le=2_000_000),
        Option("Of a chain, burn-in included.", unset="until converged", caption="Iterations"),
    ] = None
    burn_in: Annotated[int | None, Field(ge=0), Option(unset="the method's")] = None
    priors: Annotated[
        dict[str, Prior], Option("Priors in place of the defaults.", metavar="FILE.json", read=read_priors)
    ] = {}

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
    anchor: Annotated[Literal["sample", "diagnosis"], Option("Published model: a rise is timed up to this.")] = "sample"
    longest_rise: Annotated[
        float, Field(ge=0.05, le=30), Option("Published model: the earliest onset.", metavar="YEARS")
    ] = 5.0
    learn_onset: Annotated[bool, Option("Published model: fit the onset's spread.")] = False


class PooledSettings(PublishedSettings):
    learns_from_everyone: ClassVar[bool] = True

    @property
    def needs_outcomes(self) -> bool:
        return False

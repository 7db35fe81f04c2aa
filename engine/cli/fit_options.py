"""The options that `fit` and `evaluate` share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from engine.core.errors import RefusalError
from engine.core.formatting import names, quoted

Count = Annotated[int | None, typer.Option(metavar="N", show_default="the method's")]


def _cutoff(text: str) -> tuple[str, float]:
    marker, _, number = text.rpartition("=")
    try:
        return marker.strip(), float(number)
    except ValueError:
        raise RefusalError(f"{quoted(text)} is not a cut-off.", "Write it as 30 or as CA125=30.") from None


@dataclass(frozen=True)
class Fitting:
    transform: Annotated[Literal["log", "none"], typer.Option(help="none for values already on a log scale.")] = "log"
    disease: Literal["ovarian", "pancreatic", "none"] | None = None
    seed: Annotated[int, typer.Option(metavar="N")] = 1
    horizon_months: Annotated[
        float | None,
        typer.Option("--horizon", metavar="MONTHS", help="From a case's last sample to diagnosis.", show_default="12"),
    ] = None
    falling: Annotated[
        str, typer.Option(metavar="A,B", help="Markers that fall in disease.", show_default="those that are seen to")
    ] = ""
    chains: Annotated[int, typer.Option(metavar="N")] = 2
    iterations: Count = None
    burn_in: Count = None
    priors: Annotated[Path | None, typer.Option(metavar="FILE.json", help="Priors in place of the defaults.")] = None
    anchor: Annotated[
        Literal["sample", "diagnosis"], typer.Option(help="Published model: a rise is timed up to this.")
    ] = "sample"
    longest_rise: Annotated[float, typer.Option(metavar="YEARS", help="Published model: the earliest onset.")] = 5
    learn_onset: Annotated[bool, typer.Option("--learn-onset", help="Published model: fit the onset's spread.")] = False
    units: Count = None
    dropout: Annotated[float | None, typer.Option(metavar="SHARE", show_default="the method's")] = None
    epochs: Count = None
    batch: Count = None
    search: Annotated[bool, typer.Option("--search", help="Run the papers' full cross-validated search.")] = False
    as_published: Annotated[bool, typer.Option("--as-published", help="The LSTM exactly as its paper has it.")] = False
    cutoffs: Annotated[
        list[str] | None, typer.Option("--cutoff", metavar="MARKER=X", help="For the cutoff method. Repeatable.")
    ] = None
    coefficients: Annotated[Literal["refit", "published"], typer.Option(help="For the panel method.")] = "refit"
    stack: Annotated[Literal["bma", "mean", "geometric", "maximum"], typer.Option(help="For the ensemble.")] = "bma"
    time_groups: Annotated[Literal["joined", "two-layers", "three-layers"], typer.Option(help="For the ensemble.")] = (
        "joined"
    )
    features: Annotated[
        int | None, typer.Option(metavar="N", help="For each of its learners.", show_default="chosen")
    ] = None
    resampling: Annotated[Literal["oversample", "smote", "none"], typer.Option(help="For the ensemble.")] = "oversample"
    serial: Annotated[str, typer.Option(metavar="A,B", help="Of peb, mmt, lstm and rnn: scores to join its stack.")] = (
        ""
    )

    def settings(self) -> dict[str, Any]:
        from engine.research.studies import read_priors

        read = {"priors": self.priors and read_priors(self.priors), "cutoffs": dict(map(_cutoff, self.cutoffs or []))}
        return asdict(self) | read | {"serial": names(self.serial), "falling": names(self.falling)}

"""A fixed cut-off on the latest result: the rule that the other methods are meant to beat."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import model_validator

from engine.core.columns import Floats, Ints
from engine.core.datafiles import ReadableTable
from engine.core.errors import RefusalError
from engine.core.formatting import listed, plain_number, quoted
from engine.core.options import Option
from engine.core.progress import Progress
from engine.domain.catalogue import Catalogue
from engine.domain.cohort import Cohort
from engine.methods.baselines import healthy_baselines, on_log_scale
from engine.methods.calibrated import CalibratedCard, CalibratedModel, fit_and_calibrate
from engine.methods.contract import Stored
from engine.methods.falling import mirror
from engine.methods.training import FitSettings, Fitted, Training

USUAL = {"CA125": 35.0, "CA19-9": 37.0}  # U/mL
HEALTHY_SHARE_BELOW = 0.975  # for any other marker


def _read_cutoffs(given: list[Any]) -> dict[str, float]:
    cutoffs = {}
    for text in map(str, given):
        marker, _, number = text.rpartition("=")
        try:
            cutoffs[marker.strip()] = float(number)
        except ValueError:
            raise RefusalError(f"{quoted(text)} is not a cut-off.", "Write it as 30 or as CA125=30.") from None
    return cutoffs


class CutoffSettings(FitSettings):
    cutoffs: Annotated[
        dict[str, float],
        Option(
            "For the cutoff method. A number alone is the first marker's.",
            name="cutoff",
            metavar="MARKER=X",
            unset="the usual one",
            caption="Cut-off",
            is_repeatable=True,
            read=_read_cutoffs,
        ),
    ] = {}

    @property
    def needs_outcomes(self) -> bool:
        return False

    def for_markers(self, markers: Sequence[str], catalogue: Catalogue) -> dict[str, Any]:
        cutoffs = {catalogue.spelt(name) or markers[0]: at for name, at in self.cutoffs.items()}
        if strangers := sorted(set(cutoffs) - set(markers)):
            raise RefusalError(f"There is a cut-off for {listed(strangers)}, which is not among the markers.")
        return {"cutoffs": cutoffs} if cutoffs else {}

    def mirrored(self, mirror: Callable[[str, float], float]) -> Self:
        return self.model_copy(update={"cutoffs": {name: mirror(name, at) for name, at in self.cutoffs.items()}})


class CutoffCard(CalibratedCard):
    cutoffs: dict[str, float]

    @model_validator(mode="after")
    def _one_for_each_marker(self) -> Self:
        if set(self.cutoffs) != set(self.markers) or (self.transform == "log" and min(self.cutoffs.values()) <= 0):
            raise ValueError("each marker needs a cut-off above zero")
        return self


class CutoffModel(CalibratedModel[CutoffCard]):
    def scores_at(self, cohort: Cohort, visits: Ints) -> Floats:
        """ln of the result over its cut-off; with several markers, the highest."""
        limits = on_log_scale(np.array(list(self.card.cutoffs.values())), self.card.transform)
        each = [cohort.results[marker][visits] - limit for marker, limit in zip(self.card.cutoffs, limits, strict=True)]
        return np.asarray(np.fmax.reduce(each))


def load_cutoff(stored: Stored) -> CutoffModel:
    card = stored.parse(CutoffCard)

    def written(marker: str, limit: float) -> str:
        if marker not in card.falling:
            return f"{marker} {plain_number(limit)}"
        return f"{marker} under {mirror(np.array(limit), card.falling[marker], card.transform):.4g}"

    limits = listed([written(*each) for each in card.cutoffs.items()])
    return CutoffModel(card, f"Her latest result is set against a fixed cut-off ({limits}), whatever her history.")


def _learn(training: Training, settings: CutoffSettings, progress: Progress) -> Fitted:
    healthy = training.take(training.is_healthy).cohort.results
    given = (USUAL if settings.transform == "log" else {}) | settings.cutoffs
    cutoffs = {
        m: given.get(m, float(f"{np.nanquantile(healthy[m], HEALTHY_SHARE_BELOW):.4g}")) for m in settings.markers
    }
    rows = [
        [marker, plain_number(limit), f"{np.sum(healthy[marker] < limit) / np.sum(~np.isnan(healthy[marker])):.1%}"]
        for marker, limit in cutoffs.items()
    ]
    parameters = {
        "markers": {
            marker: baseline.model_dump() for marker, baseline in healthy_baselines(training, settings).items()
        },
        "cutoffs": cutoffs,
        "categories": {"fixed": {"elevated": 0}},
    }
    return Fitted(
        parameters,
        findings=[
            ReadableTable(title="Cut-offs", headers=["Marker", "Cut-off", "Healthy results below it"], rows=rows)
        ],
    )


def fit_cutoff(training: Training, settings: CutoffSettings, progress: Progress) -> Fitted:
    if settings.transform == "log" and min(settings.cutoffs.values(), default=1) <= 0:
        raise RefusalError("A cut-off must be above zero.")
    return fit_and_calibrate(_learn, load_cutoff, training, settings, progress)

"""From a marker's results to a standardised feature, and the columns that should not become one."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import PositiveFloat

from engine.core.columns import Floats, Mask, known
from engine.core.datafiles import Data
from engine.methods.roc import auc

FURTHEST_SDS = 6
LEAST_SHARE_MEASURED, FEWEST_MEASURED = 0.2, 5
GIVEAWAY_AUC, GIVEAWAY_GAP_SHARE = 0.995, 0.6


def _skew(values: Floats) -> float:
    return float(abs(np.mean((values - values.mean()) ** 3)) / max(values.std(), 1e-12) ** 3)


class Feature(Data):
    """A result outside what the fit saw, or below detection, counts as the nearest that it did see."""

    is_logged: bool
    least: float
    most: float
    centre: float
    spread: PositiveFloat

    @classmethod
    def of(cls, results: Floats, may_log: bool) -> Self:
        """Only a skewed, positive column is logged, so concentrations can sit beside NPX values and covariates."""
        seen = results[np.isfinite(results)] if np.isfinite(results).any() else np.ones(1)
        is_logged = bool(may_log and seen.min() > 0 and _skew(np.log(seen)) < _skew(seen) - 1e-9)
        values = np.log(seen) if is_logged else seen
        spread = float(values.std()) or 1.0
        # The ends and the median are each one person's result, so the file keeps them only to about a tenth of an SD.
        step = 2.0 ** np.floor(np.log2(spread / 8))
        ends = step * np.array([np.floor(values.min() / step), np.ceil(values.max() / step)])
        least, most = np.exp(ends) if is_logged else ends
        centre = step * np.round(np.median(values) / step)
        return cls(is_logged=is_logged, least=least, most=most, centre=centre, spread=spread)

    def scaled(self, results: Floats) -> Floats:
        bounded = np.clip(results, self.least, self.most)
        return np.log(np.maximum(bounded, 1e-300)) if self.is_logged else bounded

    def standardised(self, scaled: Floats) -> Floats:
        """A gap takes the median. Single precision is what the trees compare in."""
        sds = np.clip(np.nan_to_num((scaled - self.centre) / self.spread), -FURTHEST_SDS, FURTHEST_SDS)
        return np.asarray(sds.astype(np.float32), dtype=float)


def unusable_columns(columns: Mapping[str, Floats], is_case: Mask, trusted: set[str]) -> dict[str, str]:
    """Each with its fault. A `trusted` one is a known tumour marker, which may truly part a small study's groups."""
    faults = {}
    for name, values in columns.items():
        measured = known(values)
        cases, controls = (measured[side] for side in (is_case, ~is_case))
        if abs(cases.mean() - controls.mean()) >= GIVEAWAY_GAP_SHARE and name not in trusted:
            faults[name] = (
                f"gives the label away: {cases.mean():.0%} of cases have it, and {controls.mean():.0%} of controls"
            )
        elif measured.mean() < LEAST_SHARE_MEASURED or min(cases.sum(), controls.sum()) < FEWEST_MEASURED:
            faults[name] = f"is nearly empty, with {measured.sum():,} of {len(values):,} values"
        elif values[measured].min() == values[measured].max():
            faults[name] = "is constant"
        elif abs(auc(values[measured], is_case[measured]) - 0.5) >= GIVEAWAY_AUC - 0.5 and name not in trusted:
            faults[name] = "gives the label away, as it parts cases from controls almost perfectly"
    return faults

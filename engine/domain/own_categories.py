"""The categories of a method that has its own, in place of cut-offs on a risk."""

from typing import Literal

import numpy as np

from engine.core.columns import Floats
from engine.core.datafiles import Data

LEAST_USEFUL_RATIO = 100  # a predictive value of 2.5% at an incidence of 25 in 100,000


class OwnCategories(Data):
    """The scores at which a method's own categories start: fixed ones, or else a ROC curve to look them up on."""

    fixed: dict[Literal["intermediate", "elevated", "severe"], float] = {}
    curve: list[tuple[float, float]] = []  # cut-offs, each with its sensitivity ÷ (1 − specificity); both rise

    @property
    def can_flag(self) -> bool:
        """Otherwise it would call everyone Normal, so its risks decide unless these are asked for."""
        return not self.curve or self.curve[-1][1] >= LEAST_USEFUL_RATIO

    def start(self, category: str, needed_ratio: Floats) -> Floats:
        if not self.curve:
            return np.full(len(needed_ratio), next((at for name, at in self.fixed.items() if name == category), np.inf))
        cut_offs, ratios = np.array(self.curve).T
        return np.asarray(np.append(cut_offs, np.inf)[np.searchsorted(ratios, needed_ratio)])

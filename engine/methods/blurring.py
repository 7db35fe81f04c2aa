"""Quantiles that are fit to go in a model's file."""

import numpy as np
from numpy.typing import ArrayLike

from engine.core.columns import Floats


def blurred_quantiles(values: Floats, shares: ArrayLike) -> Floats:
    """Average each quantile with those one rank either side of it.

    A plain quantile is often one woman's own value, so anyone who had her results could find her in the file.
    """
    ordered, ranks = np.sort(values), np.arange(len(values))
    below, at, above = (np.interp(np.asarray(shares) * ranks[-1] + step, ranks, ordered) for step in (-1, 0, 1))
    return np.asarray(at + ((below - at) + (above - at)) / 3)  # exact where they tie

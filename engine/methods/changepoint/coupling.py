"""Several markers' evidence as one: which of them rise is unknown, and they tend to rise together."""

import itertools
from collections.abc import Sequence

import numpy as np

from engine.core.columns import Floats


def coupled(log_factors: Floats, log_odds: Sequence[float], coupling: float, spill: float) -> Floats:
    """Average the product of the rising markers' factors over which markers rise (Abrego's equation 2).

    `log_factors` are by marker and visit, and `log_odds` are each marker's of rising. A benign condition that lifts the
    strongest lifts another too with the chance `spill`, which limits what that other can add to ln(1 / spill).
    """
    total, normaliser = np.full(log_factors.shape[1], -np.inf), -np.inf
    with np.errstate(divide="ignore"):
        discounts = np.maximum(np.logaddexp(np.log1p(-spill), np.log(spill) + log_factors), 0)
    for rises in itertools.product((False, True), repeat=len(log_odds)):
        rising = [marker for marker, does in enumerate(rises) if does]
        pairs = len(rising) * (len(rising) - 1) / 2
        log_prior = sum(log_odds[k] for k in rising) + coupling * pairs
        evidence = sum(log_factors[k] - discounts[k] for k in rising) + discounts[rising].max(axis=0, initial=0)
        total, normaliser = np.logaddexp(total, log_prior + evidence), np.logaddexp(normaliser, log_prior)
    return np.asarray(total - normaliser)

"""The paper's groups of cases, by the years from sample to diagnosis."""

import numpy as np

from engine.core.columns import Floats, Ints, known

TIME_GROUPS = ("0 to 1 years", "1 to 2 years", "2 to 3 years", "3 to 4 years", "over 4 years")


def time_group(years: Floats) -> Ints:
    """A place in TIME_GROUPS, or -1 where the years are not known."""
    return np.where(known(years), np.searchsorted((1, 2, 3, 4), years - 0.002), -1)

"""Medians, changes within women and referrals, for each month, lot, site or platform."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.core.columns import Columns, Floats, Ints, Mask, Objects, known
from engine.quality.shifts import Series, earlier_means


@dataclass
class Summary(Columns):
    """The latest group first."""

    group: Objects
    results: Ints
    median: Floats
    returning: Ints  # results of women who have an earlier one
    change: Floats  # their median change from the mean of those, on the log scale
    flagged: Floats  # the share that were Intermediate or worse
    referred: Floats  # the share that were Elevated or worse
    last_day: Floats


def summarise(series: Series, grouping: str, flagged: Mask, referred: Mask) -> Summary:
    """`flagged` and `referred` are for every visit."""
    mean, count = earlier_means(series.woman, series.level - series.trend)
    rows = pd.DataFrame(
        {
            "group": getattr(series, grouping),
            "value": series.value,
            "change": np.where(count > 0, series.level - series.trend - mean, np.nan),
            "flagged": flagged[series.visit],
            "referred": referred[series.visit],
            "day": series.day,
        }
    )[known(getattr(series, grouping))]
    table = rows.groupby("group", as_index=False).agg(
        results=("value", "size"),
        median=("value", "median"),
        returning=("change", "count"),
        change=("change", "median"),
        flagged=("flagged", "mean"),
        referred=("referred", "mean"),
        last_day=("day", "max"),
    )
    table = table.sort_values("last_day", ascending=False, kind="stable")
    return Summary(**{name: table[name].to_numpy() for name in table})

"""Medians, changes within women and referrals, for each month, lot, site or platform."""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import Columns, Floats, Ints, Mask, Objects, known
from engine.quality.agreement import MEDIAN_ERROR
from engine.quality.shifts import RoutineResults, earlier_means, spread

LIMIT_ERRORS = 3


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
    spread: Floats  # the SD of one result on the log scale, and of one change, over all the groups
    change_spread: Floats


def summarise(series: RoutineResults, grouping: str, flagged: Mask, referred: Mask) -> Summary:
    """`flagged` and `referred` are for every visit."""
    import pandas as pd  # slow to load, and the window opens without it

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
    changes = rows["change"].dropna().to_numpy()
    table["spread"], table["change_spread"] = spread(series.level), spread(changes) if len(changes) else np.nan
    return Summary(**{name: table[name].to_numpy() for name in table})


def control_limits(groups: Summary, is_log: bool) -> dict[str, tuple[Floats, Floats]]:
    """Give each group's lower and upper limit, for its median, its change and its share flagged.

    They lie three standard errors from the usual value of all these groups, so a steady assay seldom crosses them.
    """

    def around(values: Floats, sd: Floats, count: Ints) -> tuple[Floats, Floats]:
        centre = np.median(values[known(values)]) if known(values).any() else np.nan
        reach = LIMIT_ERRORS * MEDIAN_ERROR * sd / np.sqrt(np.maximum(count, 1))
        return centre - reach, centre + reach

    low, high = around(groups.median if is_log else np.log(groups.median), groups.spread, groups.results)
    from scipy import special  # slow to load, and the window opens without it

    # Few are flagged in a small month, so these limits are the binomial's own, as unlikely to be passed.
    share, tail = np.average(groups.flagged, weights=groups.results), special.ndtr(-LIMIT_ERRORS)
    fewest, most = (
        np.ceil(special.bdtrik(chance, groups.results, share)) / groups.results for chance in (tail, 1 - tail)
    )
    return {
        "median": (low, high) if is_log else (np.exp(low), np.exp(high)),
        "change": around(groups.change, groups.change_spread, groups.returning),
        "flagged": (fewest, most) if 0 < share < 1 else (groups.flagged, groups.flagged),
    }

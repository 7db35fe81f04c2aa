"""A marker's months, as control charts."""

import datetime as dt
from collections.abc import Callable

import numpy as np

from engine.core.columns import Floats, known
from engine.core.formatting import month_and_year, to_day
from engine.quality.summaries import Summary, control_limits
from engine.reports.axes import date_axis, number_axis
from engine.reports.chart import Chart, KeyEntry, Line, MarginLabel, Point, area_between, level_line, path_of

MOST_MONTHS = 24
FEWEST_RESULTS_DRAWN = 5
HALF_A_MONTH = 15.2  # days


def monthly_charts(months: Summary, marker: str, unit: str, is_log: bool, expected: dict[str, float]) -> list[Chart]:
    """`expected` may have the model's "median" and share "flagged"."""
    months = months.take(np.flatnonzero(months.results >= FEWEST_RESULTS_DRAWN)[:MOST_MONTHS][::-1])
    if len(months) < 2:
        return []
    days = np.array([to_day(dt.date.fromisoformat(f"{month}-15")) for month in months.group])
    across, names = date_axis(days[0] - 20, days[-1] + 20), [month_and_year(day) for day in days.tolist()]
    limits = control_limits(months, is_log)

    def chart(
        title: str, name: str, values: Floats, scale: Callable[[Floats], Floats], line: tuple[float, str]
    ) -> Chart:
        low, high = (np.where(known(values), scale(each), np.nan) for each in limits[name])
        values, (level, word) = scale(values), line
        drawn = np.flatnonzero(known(values))
        least, most = np.nanmin([*values, *low, level]), np.nanmax([*values, *high, level])
        room = 0.08 * (most - least) or 1.0
        axis = number_axis(max(least - room, 0 if name == "flagged" else -np.inf), most + room)
        shapes = np.select([values > high, values < low], ["▲", "▼"], "●").tolist()
        points = [
            Point(
                float(days[at]),
                float(values[at]),
                shapes[at],
                "accent" if shapes[at] == "●" else "severe",
                detail=f"{names[at]}: {values[at]:.3g}, of {months.results[at]:,} results; "
                f"limits {low[at]:.3g} to {high[at]:.3g}",
            )
            for at in drawn.tolist()
        ]
        steps = np.column_stack([days[drawn] - HALF_A_MONTH, days[drawn] + HALF_A_MONTH]).ravel()
        band = area_between(steps, np.repeat(low[drawn], 2), np.repeat(high[drawn], 2), "accent_tint")
        lines = [level_line(across, level, "muted"), Line(path_of(days, values), "accent")]
        key = [KeyEntry("■", "accent_tint", "control limits")]
        key += [KeyEntry(sign, "severe", side) for sign, side in (("▲", "above"), ("▼", "below")) if sign in shapes]
        return Chart(title, across, axis, key, [band], lines, points, margin_labels=[MarginLabel(level, word, "muted")])

    def reference(name: str, values: Floats, times: float = 1) -> tuple[float, str]:
        return (times * expected[name], "Model") if name in expected else (times * float(np.median(values)), "Usual")

    def as_change(change: Floats) -> Floats:
        return change if is_log else 100 * np.expm1(change)

    change = np.where(months.returning >= FEWEST_RESULTS_DRAWN, months.change, np.nan)
    charts = [
        chart(
            f"Median {marker} ({unit})" if unit else f"Median {marker}",
            "median",
            months.median,
            np.asarray,
            reference("median", months.median),
        )
    ]
    if known(change).any():
        charts.append(
            chart(
                "Median change within women" + ("" if is_log else " (%)"),
                "change",
                change,
                as_change,
                (0.0, "No change"),
            )
        )
    return [
        *charts,
        chart(
            "Routine screens flagged (%)",
            "flagged",
            months.flagged,
            lambda share: 100 * share,
            reference("flagged", months.flagged, 100),
        ),
    ]

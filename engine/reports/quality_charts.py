"""A marker's months, as charts."""

import datetime as dt

import numpy as np

from engine.core.columns import Floats, known
from engine.core.formatting import month_and_year, to_day
from engine.quality.summaries import Summary
from engine.reports.geometry import Axis, Chart, Line, Point, path_of, round_ticks

MOST_MONTHS = 24
FEWEST_RESULTS_DRAWN = 5
MOST_TICKS = 8


def monthly_charts(months: Summary, marker: str, unit: str, is_log: bool, expected: dict[str, float]) -> list[Chart]:
    """`expected` may have the model's "median" and share "flagged"."""
    months = months.take(np.flatnonzero(months.results >= FEWEST_RESULTS_DRAWN)[:MOST_MONTHS][::-1])
    if len(months) < 2:
        return []
    days = np.array([to_day(dt.date.fromisoformat(f"{month}-15")) for month in months.group])
    across, names = Axis(days[0] - 20, days[-1] + 20), [month_and_year(day) for day in days.tolist()]
    ticks = across.ticks(dict(list(zip(days.tolist(), names, strict=True))[:: -(len(days) // MOST_TICKS + 1)]))

    def chart(title: str, values: Floats, centre: float, room: float, word: str, floor: float = -np.inf) -> Chart:
        low, high = np.nanmin([*values, centre]), np.nanmax([*values, centre])
        axis = Axis(max(low - room, floor), high + room)
        x, y, level = across(days), axis(values), float(axis([centre])[0])
        points = [
            Point(
                float(x[at]),
                float(y[at]),
                "●",
                "accent",
                "",
                f"{names[at]}: {values[at]:.3g}, of {months.results[at]:,} results",
            )
            for at in np.flatnonzero(known(values)).tolist()
        ]
        lines = [Line([(0, level), (1, level)], "muted", dashed=True), Line(path_of(x, y), "accent")]
        return Chart(title, [], ticks, round_ticks(axis), [(level, word, "muted")], [], lines, points)

    def reference(name: str, values: Floats) -> tuple[float, str]:
        return (expected[name], "Model") if name in expected else (float(np.median(values)), "Usual")

    change = np.where(
        months.returning >= FEWEST_RESULTS_DRAWN, months.change if is_log else 100 * np.expm1(months.change), np.nan
    )
    (median, whose), (flagged, its) = reference("median", months.median), reference("flagged", months.flagged)
    charts = [
        chart(f"Median {marker}" + f" ({unit})" * bool(unit), months.median, median, 0.1 * abs(median) + 0.1, whose),
        chart("Median change within women" + " (%)" * (not is_log), change, 0.0, 0.1 if is_log else 5, "None"),
        chart("Routine screens flagged (%)", 100 * months.flagged, 100 * flagged, 3, its, floor=0),
    ]
    return [each for each in charts if each.points]

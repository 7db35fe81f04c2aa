"""Charts that set many figures side by side."""

from collections.abc import Mapping, Sequence

import numpy as np

from engine.core.columns import Floats
from engine.reports.geometry import Area, Axis, Chart, Line, Point, Ticks, round_ticks
from engine.research.evaluation.analyses.estimates import Estimate
from engine.research.evaluation.report.content import SERIES, figure

ROW_MILLIMETRES = 5


def forest(
    title: str, x_title: str, rows: Sequence[tuple[str, Estimate, str]], axis: Axis, ticks: Ticks, null: float | None
) -> Chart:
    """A row for each name, estimate and tone. `null` is ruled."""
    lines = [] if null is None else [Line([(x := float(axis([null])[0]), 0), (x, 1)], "muted", dashed=True)]
    points, names = [], []
    for place, (name, estimate, tone) in enumerate(rows):
        y, (x, low, high) = 1 - (place + 0.5) / len(rows), axis(np.nan_to_num(estimate, nan=estimate.value)).tolist()
        names.append((y, name))
        lines.append(Line([(low, y), (high, y)], tone, heavy=True))
        points.append(Point(x, y, "●", tone, "", f"{name}: {figure(estimate)}"))
    return Chart(title, [], ticks, names, [], [], lines, points, x_title)


def share_axis(values: Floats) -> tuple[Axis, Ticks]:
    axis = Axis(max(min(float(np.nanmin(values, initial=1)) - 0.03, 0.8), 0), 1)
    return axis, round_ticks(axis)


def box_plots(title: str, x_title: str, groups: Mapping[str, Mapping[str, Floats]], axis: Axis) -> Chart:
    """In each group, a box of the quartiles for each series, with whiskers to its least and its most."""
    tones = dict(zip(dict.fromkeys(name for own in groups.values() for name in own), SERIES, strict=False))
    step, areas, lines, points = 0.8 / len(groups) / len(tones), [], [], []
    for number, (group, own) in enumerate(groups.items()):
        for place, (name, tone) in enumerate(tones.items()):
            if len(values := own.get(name, np.empty(0))):
                x, half = (number + 0.1) / len(groups) + (place + 0.5) * step, 0.38 * step
                least, first, middle, third, most = axis(np.percentile(values, (0, 25, 50, 75, 100))).tolist()
                areas.append(
                    Area([(x - half, first), (x + half, first), (x + half, third), (x - half, third)], tone, 0.35)
                )
                lines += [Line([(x, least), (x, first)], tone), Line([(x, third), (x, most)], tone)]
                lines.append(Line([(x - half, middle), (x + half, middle)], tone, heavy=True))
                points.append(Point(x, middle, "", tone, "", f"{name}, {group}: median {np.median(values):.3f}"))
    ticks = [((number + 0.5) / len(groups), group) for number, group in enumerate(groups)]
    key = [("■", tone, name) for name, tone in tones.items()]
    return Chart(title, key, ticks, round_ticks(axis), [], areas, lines, points, x_title, is_ruled=False)

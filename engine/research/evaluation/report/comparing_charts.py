"""Charts that set many figures side by side."""

from collections.abc import Mapping, Sequence

import numpy as np

from engine.core.columns import Floats
from engine.reports.axes import Axis, named_axis, number_axis
from engine.reports.chart import Chart, KeyEntry, Line, Point, rectangle
from engine.research.evaluation.analyses.estimates import Estimate
from engine.research.evaluation.report.content import SERIES, figure

ROW_MILLIMETRES = 5


def forest(title: str, rows: Sequence[tuple[str, Estimate, str]], axis: Axis, null: float | None) -> Chart:
    """Draw a row for each name, estimate and tone, from the top down. `null` is ruled."""
    names = named_axis(0.5 - len(rows), 0.5, {-place: name for place, (name, _, _) in enumerate(rows)})
    lines = [] if null is None else [Line([(null, names.low), (null, names.high)], "muted", dashed=True)]
    points = []
    for place, (name, estimate, tone) in enumerate(rows):
        x, low, high = np.clip(np.nan_to_num(estimate, nan=estimate.value), axis.low, axis.high).tolist()
        lines.append(Line([(low, -place), (high, -place)], tone, heavy=True))
        points.append(Point(x, -place, "●", tone, detail=f"{name}: {figure(estimate)}"))
    return Chart(title, axis, names, lines=lines, points=points)


def share_axis(values: Floats, title: str) -> Axis:
    return number_axis(max(min(float(np.nanmin(values, initial=1)) - 0.03, 0.8), 0), 1, title=title)


def box_plots(title: str, x_title: str, groups: Mapping[str, Mapping[str, Floats]], axis: Axis) -> Chart:
    """In each group, a box of the quartiles for each series, with whiskers to its least and its most."""
    tones = dict(zip(dict.fromkeys(name for own in groups.values() for name in own), SERIES, strict=False))
    step, areas, lines, points = 0.8 / len(tones), [], [], []
    for number, (group, own) in enumerate(groups.items()):
        for place, (name, tone) in enumerate(tones.items()):
            if len(values := own.get(name, np.empty(0))):
                x, half = number - 0.4 + (place + 0.5) * step, 0.38 * step
                least, first, middle, third, most = np.percentile(values, (0, 25, 50, 75, 100)).tolist()
                areas.append(rectangle(x - half, x + half, first, third, tone, 0.35))
                lines += [Line([(x, least), (x, first)], tone), Line([(x, third), (x, most)], tone)]
                lines.append(Line([(x - half, middle), (x + half, middle)], tone, heavy=True))
                points.append(Point(x, middle, "", tone, "", f"{name}, {group}: median {np.median(values):.3f}"))
    across = named_axis(-0.5, len(groups) - 0.5, dict(enumerate(groups)), x_title)
    key = [KeyEntry("■", tone, name) for name, tone in tones.items()]
    return Chart(title, across, axis, key, areas, lines, points, is_ruled=False)

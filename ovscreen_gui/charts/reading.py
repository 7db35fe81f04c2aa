"""What a chart says in words: its key, and what the cursor reads."""

import html
from collections.abc import Iterable

from engine.reports.chart import Chart, KeyEntry, Point
from ovscreen_gui.widgets.theme import colour

KEYS_HELP = (
    "← and → move the cursor. + and − zoom, as does the wheel. Drag, or hold Shift with an arrow, to move along. "
    "0 or a double click shows everything."
)
MOST_VERTICES_READ = 20_000


def key_as_html(entries: Iterable[KeyEntry]) -> str:
    return " &nbsp; ".join(
        f"<b style='color: {colour(tone).name()}'>{html.escape(sign).replace(' ', '&nbsp;')}</b>&nbsp;"
        + html.escape(meaning).replace(" ", "&nbsp;")
        for sign, tone, meaning in dict.fromkeys(entries)
    )


def places_to_read(chart: Chart) -> list[Point]:
    """List where the cursor can rest, from left to right: on points and, unless it is over time, along the curves."""
    places = [point for point in chart.points if point.detail]
    if not chart.x.is_time and chart.x.ticks:
        vertices = [(x, y, line.tone) for line in chart.lines if not line.dashed for x, y in line.path]
        places += [Point(x, y, "", tone) for x, y, tone in vertices[:: len(vertices) // MOST_VERTICES_READ + 1]]
    return sorted(places, key=lambda point: (point.x, point.y))


def read_point(chart: Chart, point: Point) -> str:
    """Give a point's own words or, for a place on a curve, the curve's name and the two values."""
    if point.detail:
        return point.detail
    names = [entry.meaning for entry in chart.key if entry.tone == point.tone][:1]
    values = [
        f"{title}: {text}" if title else text
        for axis, title, value in ((chart.y, chart.y.title or chart.title, point.y), (chart.x, chart.x.title, point.x))
        if (text := axis.read(value))
    ]
    return "\n".join([*names, *values])


def read_chart(chart: Chart) -> str:
    """Read out every point, for a screen reader."""
    return "; ".join(
        point.detail if point.visit is None else f"{chart.x.read(point.x)}: {point.detail}"
        for point in chart.points
        if point.detail
    )


def read_visit(chart: Chart, visit: int) -> str:
    return (
        "  ·  ".join(point.detail for point in reversed(chart.points) if point.visit == visit) or "none at this visit"
    )

"""The charts of the service report."""

from collections.abc import Sequence

from engine.core.formatting import counted, long_date
from engine.reports.axes import Axis, Notation, date_axis, named_axis, number_axis
from engine.reports.chart import Chart, KeyEntry, Line, Point, Span, rectangle

DAYS_DRAWN = 53
BAR_WIDTH = 0.36
HEADROOM = 1.25  # for the labels
LABEL_GAP = 0.08  # of the axis


def _count_axis(counts: Sequence[int]) -> Axis:
    return number_axis(0, HEADROOM * max([1, *counts]), Notation.WHOLE)


def women_over_time(days: Sequence[float], counts: Sequence[int], first_day: float) -> Chart:
    """Draw the number under surveillance on each day, with the period that starts on `first_day` shaded."""
    points = [
        Point(day, count, "·", "accent", detail=f"{long_date(day)}: {counted(count, 'woman', 'women')}")
        for day, count in zip(days, counts, strict=True)
    ]
    return Chart(
        "Women under surveillance",
        date_axis(days[0], days[-1], "From a year before the period, which is shaded"),
        _count_axis(counts),
        lines=[Line([(point.x, point.y) for point in points], "accent", heavy=True)],
        points=points,
        spans=[Span(first_day, days[-1], "muted", "The period of this report")],
    )


def two_periods(names: Sequence[str], now: Sequence[int], before: Sequence[int]) -> Chart:
    """Draw a pair of bars for each name: the year before on the left, and this period on the right."""
    up, areas, labels = _count_axis([*now, *before]), [], []
    periods = (("A year before", before, "muted", -BAR_WIDTH), ("This period", now, "accent", 0.0))
    for period, counts, tone, offset in periods:
        for place, (name, count) in enumerate(zip(names, counts, strict=True)):
            left, detail = place + offset, f"{name}, {period.lower()}: {count:,}"
            areas.append(rectangle(left, left + BAR_WIDTH, 0, count, tone, 0.8))
            labels.append(Point(left + BAR_WIDTH / 2, count + LABEL_GAP * up.high, "", tone, f"{count:,}", detail))
    return Chart(
        "This period and the year before",
        named_axis(-0.5, len(names) - 0.5, dict(enumerate(names)), "Number in each period"),
        up,
        key=[KeyEntry("■", tone, period) for period, _, tone, _ in periods],
        areas=areas,
        points=labels,
        is_ruled=False,
    )

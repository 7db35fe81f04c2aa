"""Her risk and markers over time."""

import datetime as dt
import itertools
from collections.abc import Sequence

import numpy as np

from engine.core.columns import Floats, Objects, known
from engine.core.formatting import DAYS_A_YEAR, month_and_year, one_in, spelling_key, to_date, to_day, two_figures
from engine.reports.geometry import Area, Axis, Chart, Line, Point, Ticks, area_between, path_of, value_axis
from engine.reports.history import History
from engine.reports.pregnancy import pregnancies
from engine.reports.wording import result_text, when
from engine.triage.standing import Standing

SHAPES = {
    Standing.NO_RESULT: "–",
    Standing.NORMAL: "○",
    Standing.INTERMEDIATE: "●",
    Standing.UNRESOLVED: "■",
    Standing.ELEVATED: "▲",
    Standing.SEVERE: "◆",
}
HIGHEST_RISK_DRAWN = 0.5
MOST_MARKER_CHARTS = 4
MOST_TIME_TICKS = 7
MOST_VALUES_LABELLED = 12
LOT_LABEL_HEIGHT = 0.09
LOT_LABEL_WIDTH = 0.11


def _time_ticks(history: History, ages: Axis) -> Ticks:
    if not history.is_dated:
        step = next(s for s in (0.5, 1, 2, 5, 10, 20, 50) if (ages.high - ages.low) / s <= MOST_TIME_TICKS)
        return ages.ticks({at: f"Age {at:g}" for at in np.arange(0, ages.high + step, step).tolist()})
    days = Axis(*history.moments(np.array([ages.low, ages.high])))
    months = next(m for m in (3, 6, 12, 24, 60, 120, 600) if 12 * (ages.high - ages.low) / m <= MOST_TIME_TICKS)
    first, last = (12 * to_date(day).year for day in (days.low, days.high))
    starts = [dt.date(at // 12, at % 12 + 1, 1) for at in range(first, last + 12) if at % months == 0]
    return days.ticks({to_day(date): month_and_year(to_day(date)) for date in starts})


def _risk_chart(history: History, ages: Axis, x_ticks: Ticks) -> Chart:
    rows, assessed = history.visits.rows, history.assessed
    across = np.linspace(ages.low, ages.high, 25)
    incidence = getattr(history.rules.incidence, history.disease)
    scored_ages = np.clip(across, *_span(rows.age[known(assessed.risk)]))
    prior = incidence.annual(scored_ages, rows.risk_group[:1])
    second = history.second
    least = min(float(np.nanmin([assessed.risk, second.risk if second else assessed.risk])), float(prior.min()) / 5)
    axis = Axis(max(least, 1e-6) / 2.5, 1.0, logarithmic=True)

    x = ages(across)
    starts = {Standing.NORMAL: np.zeros(len(x))}
    starts |= {Standing.of(level): axis(start) for level, start in history.thresholds(scored_ages).items()}
    bands = list(zip(starts, starts.values(), [*list(starts.values())[1:], np.ones(len(x))], strict=True))
    risk = axis(np.minimum(assessed.risk, HIGHEST_RISK_DRAWN))
    key = [("- -", "muted", "for her age" if rows.risk_group[0] == "population" else "for her age and group")]
    lines, points = [Line(path_of(x, axis(prior)), "muted", dashed=True)], []
    if second:
        heights = axis(np.minimum(second.risk, HIGHEST_RISK_DRAWN))
        key.insert(0, ("—", "second", "second opinion"))
        lines.append(Line(path_of(ages(rows.age), heights), "second"))
        for visit in np.flatnonzero(known(second.risk)).tolist():
            detail = f"{when(history, visit)}, second opinion: {one_in(second.risk[visit])}"
            points.append(Point(float(ages(rows.age)[visit]), float(heights[visit]), "·", "second", "", detail))
    for visit in np.flatnonzero(known(assessed.risk)).tolist():
        standing = Standing.of(assessed.category[visit])
        detail = f"{when(history, visit)}: {one_in(assessed.risk[visit])}, {standing.word}"
        points.append(
            Point(
                float(ages(rows.age)[visit]),
                float(risk[visit]),
                SHAPES[standing],
                standing.name.lower(),
                "",
                detail,
            )
        )
    return Chart(
        "Risk of diagnosis within 12 months",
        key,
        x_ticks,
        axis.ticks({10.0**-power: f"1 in {two_figures(10.0**power)}" for power in range(1, 7)}),
        [(float(low[-1] + high[-1]) / 2, standing.word, standing.name.lower()) for standing, low, high in bands],
        [area_between(x, low, high, f"{standing.name.lower()}_tint") for standing, low, high in bands],
        [*lines, Line(path_of(ages(rows.age), risk), "text")],
        points,
    )


def _changes(names: Objects, drawn: list[int]) -> list[tuple[int, int]]:
    pairs = itertools.pairwise(visit for visit in drawn if names[visit])
    return [(before, after) for before, after in pairs if spelling_key(names[before]) != spelling_key(names[after])]


def _lot_change(lots: Objects, drawn: list[int], x: Floats) -> list[Point]:
    """Only a change at her latest result could explain it. Each result's own lot is in its detail and in the table."""
    return [
        Point(
            float(np.clip(x[after], LOT_LABEL_WIDTH / 2, 1 - LOT_LABEL_WIDTH / 2)),
            LOT_LABEL_HEIGHT,
            "",
            "muted",
            "new lot",
            f"Lot {lots[before]}, then {lots[after]}",
        )
        for before, after in _changes(lots, drawn)
        if after == drawn[-1]
    ]


def _as_ages(history: History, days: Sequence[float]) -> Floats:
    return np.asarray((np.array(days) - history.moments(np.zeros(1))) / DAYS_A_YEAR)


def _pregnancy_areas(history: History, ages: Axis) -> list[Area]:
    spans = (ages(_as_ages(history, days)).tolist() for days in (pregnancies(history) if history.is_dated else ()))
    return [Area([(a, 0), (b, 0), (b, 1), (a, 1)], "intermediate", opacity=0.15) for a, b in spans if b > a]


def _marker_chart(history: History, marker: str, ages: Axis, x_ticks: Ticks) -> Chart:
    rows, results, fit = history.visits.rows, history.visits.results[marker], history.fits.get(marker)
    about, assays = history.visits.catalogue[marker], history.visits.assays[marker]
    values = np.where(known(rows.age), assays.value, np.nan)
    rise = fit.rise if fit and history.is_rising(marker) else None
    extent = np.concatenate([values, *([fit.low, fit.high] if fit else []), *([rise.values] if rise else [])])
    axis, y_ticks = value_axis(extent, not about.log_scale)

    key, areas, lines, labels = [], [], [], []
    if fit:
        x = np.concatenate([[0], ages(rows.age[history.fitted]), [1]])
        centre, low, high = (axis(np.pad(curve, 1, mode="edge")) for curve in (fit.baseline, fit.low, fit.high))
        areas.append(area_between(x, low, high, "accent_tint"))
        lines.append(Line(path_of(x, centre), "accent", dashed=True))
        labels.append(
            (float(centre[-1]), f"{'Baseline' if fit.is_own else 'Expected'} {two_figures(fit.baseline[-1])}", "accent")
        )
        key.append(("■", "accent_tint", "her usual range" if fit.is_own else "expected range"))
    else:
        key.append(("", "muted", "shown, not scored"))
    if shaded := _pregnancy_areas(history, ages):
        areas += shaded
        key.append(("■", "intermediate_tint", "pregnancy"))
    if rise:
        lines.append(Line(path_of(ages(rise.ages), axis(rise.values)), "elevated", heavy=True))
        key.append(("—", "elevated", "fitted rise"))

    x, y = ages(rows.age), axis(values)
    drawn = np.flatnonzero(known(values)).tolist()
    points = _lot_change(assays.lot, drawn, x)
    platforms = [(x[before] + x[after]) / 2 for before, after in _changes(assays.platform, drawn)]
    lines += [Line([(at, 0), (at, 1)], "unresolved", dashed=True, heavy=True) for at in platforms]
    key += [("¦", "unresolved", "new platform")] if platforms else []
    for visit, following in zip(drawn, [*drawn[1:], None], strict=True):
        text = result_text(history.visits, marker, visit)
        has_room = following is None or (
            len(drawn) <= MOST_VALUES_LABELLED
            and (x[following] - x[visit] > 0.06 or abs(y[following] - y[visit]) > 0.25)
        )
        unused = results.qualifier[visit] or not rows.accepted[visit]
        detail = ", ".join(
            filter(None, [f"{when(history, visit)}: {text} {about.unit}", assays.platform[visit], assays.lot[visit]])
        )
        text = f"≈{two_figures(values[visit])}" if assays.converted[visit] else text
        points.append(
            Point(
                float(x[visit]),
                float(y[visit]),
                "○" if unused else "●",
                "text",
                text if has_room else "",
                detail,
            )
        )
    key += [("≈", "text", "converted")] * bool(assays.converted.any())
    title = f"{marker} ({about.unit})" if about.unit else marker
    return Chart(title, key, x_ticks, y_ticks, labels, areas, lines, points)


def _span(values: Floats) -> tuple[float, float]:
    return float(np.nanmin(values)), float(np.nanmax(values))


def risk_charts(history: History) -> list[Chart]:
    """The risk chart, then one for each marker, all on one time axis."""
    rows = history.visits.rows
    if not known(rows.age).any():
        return []
    first, last = _span(rows.age)
    if history.is_dated:  # one that is recorded after her latest sample is shown too
        last = float(_as_ages(history, [start for start, _ in pregnancies(history)]).max(initial=last))
    room = max(0.05 * (last - first), (1.2 - (last - first)) / 2)
    ages = Axis(first - room, last + room)
    x_ticks = _time_ticks(history, ages)
    measured = [name for name, results in history.visits.results.items() if known(results.value + rows.age).any()]
    charts = [_risk_chart(history, ages, x_ticks)] if known(history.assessed.risk).any() else []
    return charts + [_marker_chart(history, marker, ages, x_ticks) for marker in measured[:MOST_MARKER_CHARTS]]

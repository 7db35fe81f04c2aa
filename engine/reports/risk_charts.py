"""Her risk and markers over time: by date or, if her visits have none, by age."""

from dataclasses import replace

import numpy as np

from engine.core.columns import Floats, known
from engine.core.formatting import DAYS_A_YEAR, one_in, two_figures
from engine.reports.axes import Axis, Notation, axis_around, date_axis, number_axis
from engine.reports.chart import Chart, KeyEntry, Line, MarginLabel, Point, Span, area_between, path_of
from engine.reports.chart_marks import assay_marks, key_of, life_marks, pregnancy_spans, stacked
from engine.reports.history import History, WhatIf
from engine.reports.wording import dated_rise, onset, result_text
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
LOWEST_RISK_DRAWN = 1e-6
MOST_MARKER_CHARTS = 4
MOST_VALUES_LABELLED = 12
SHORTEST_AXIS_YEARS = 1.2
WHAT_IF = KeyEntry("☆", "accent", "what if: not a result")


def _span(values: Floats) -> tuple[float, float]:
    return float(np.nanmin(values)), float(np.nanmax(values))


def _places(history: History) -> Floats:
    """Give each visit's place on the time axis. One with no possible age has none."""
    rows = history.visits.rows
    return np.where(known(rows.day + rows.age), rows.day, history.moments(rows.age))


def _time_axis(history: History, places: Floats) -> Axis:
    (first, last), year = _span(places), DAYS_A_YEAR if history.is_dated else 1
    room = max(0.05 * (last - first), (SHORTEST_AXIS_YEARS * year - (last - first)) / 2)
    low, high = first - room, last + room
    return date_axis(low, high) if history.is_dated else number_axis(low, high, Notation.AGE)


def _with_what_if(chart: Chart, last: tuple[float, float] | None, x: float, y: float, label: str) -> Chart:
    point = Point(x, y, WHAT_IF.sign, WHAT_IF.tone, label, f"What if: {label}. This is not a result")
    lines = [Line([last, (x, y)], WHAT_IF.tone, dashed=True)] if last else []
    return replace(chart, key=[*chart.key, WHAT_IF], lines=[*chart.lines, *lines], points=[*chart.points, point])


def _risk_chart(history: History, across: Axis, what_if: WhatIf | None) -> Chart:
    rows, assessed, second, places = history.visits.rows, history.assessed, history.second, _places(history)
    x = np.linspace(across.low, across.high, 25)
    scored = [*rows.age[known(assessed.risk)], *([what_if.age] if what_if else [])]
    ages = np.clip(history.ages_at(x), min(scored), max(scored))
    prior = history.usual_risk(history.rules.prior(ages, rows.risk_group[:1]))
    least = np.nanmin([*assessed.risk, *(second.risk if second else []), prior.min() / 5])
    axis = number_axis(max(least, LOWEST_RISK_DRAWN) / 4, 1, Notation.ONE_IN, logarithmic=True)

    def drawn(risks: Floats | float) -> Floats:
        return np.asarray(np.clip(risks, axis.low, HIGHEST_RISK_DRAWN))

    starts = {Standing.NORMAL: np.full(len(x), axis.low)}
    starts |= {Standing.of(level): np.clip(start, axis.low, 1) for level, start in history.thresholds(ages).items()}
    bands = list(zip(starts, starts.values(), [*list(starts.values())[1:], np.ones(len(x))], strict=True))
    is_by_age_alone = rows.risk_group[0] == "population" or history.group_lacks_figures
    key = [KeyEntry("- -", "muted", "for her age" if is_by_age_alone else "for her age and group")]
    lines, points = [Line(path_of(x, prior), "muted", dashed=True)], []
    if second:
        key.insert(0, KeyEntry("—", "second", "second opinion"))
        lines.append(Line(path_of(places, drawn(second.risk)), "second"))
        for visit in np.flatnonzero(known(second.risk + places)).tolist():
            detail = f"second opinion {one_in(second.risk[visit])}"
            points.append(Point(places[visit], float(drawn(second.risk[visit])), "·", "second", "", detail, visit))
    for visit in np.flatnonzero(known(assessed.risk + places)).tolist():
        standing, height = Standing.of(assessed.category[visit]), float(drawn(assessed.risk[visit]))
        detail = f"{one_in(assessed.risk[visit])}, {standing.word}"
        points.append(Point(places[visit], height, SHAPES[standing], standing.name.lower(), "", detail, visit))
    path = path_of(places, drawn(assessed.risk))
    chart = Chart(
        "Risk of diagnosis within 12 months",
        across,
        axis,
        key,
        [area_between(x, low, high, f"{standing.name.lower()}_tint") for standing, low, high in bands],
        [*lines, Line(path, "text")],
        points,
        margin_labels=[
            MarginLabel(float(np.sqrt(low[-1] * high[-1])), standing.word, standing.name.lower())
            for standing, low, high in bands
        ],
    )
    if what_if is None or np.isnan(what_if.risk):
        return chart
    return _with_what_if(chart, path[-1], what_if.moment, float(drawn(what_if.risk)), one_in(what_if.risk))


def _result_points(history: History, marker: str, drawn: list[int], across: Axis, axis: Axis) -> list[Point]:
    visits, x = history.visits, _places(history)
    assays, unit = visits.assays[marker], visits.catalogue[marker].unit
    along, up = across.share(x), axis.share(assays.value)
    points = []
    for visit, following in zip(drawn, [*drawn[1:], None], strict=True):
        text = result_text(visits, marker, visit)
        has_room = following is None or (
            len(drawn) <= MOST_VALUES_LABELLED
            and (along[following] - along[visit] > 0.06 or abs(up[following] - up[visit]) > 0.25)
        )
        is_unused = visits.results[marker].qualifier[visit] or not visits.rows.accepted[visit]
        said = [f"{text} {unit}".strip(), assays.platform[visit], assays.lot[visit] and f"lot {assays.lot[visit]}"]
        label = f"≈{two_figures(assays.value[visit])}" if assays.converted[visit] else text
        said += [] if visits.rows.accepted[visit] else ["held back"]
        shape, detail = "○" if is_unused else "●", ", ".join(filter(None, said))
        points.append(Point(x[visit], assays.value[visit], shape, "text", label if has_room else "", detail, visit))
    return points


def _marker_chart(history: History, marker: str, across: Axis, what_if: WhatIf | None, above: list[Chart]) -> Chart:
    """A change of lot that a chart `above` has marked is not marked again."""
    fit, places = history.fits.get(marker), _places(history)
    about, assays = history.visits.catalogue[marker], history.visits.assays[marker]
    values = np.where(known(places), assays.value, np.nan)
    rise = fit.rise if fit and history.is_rising(marker) else None
    tried = what_if if what_if and what_if.marker == marker else None
    extent = [
        values,
        *([fit.low, fit.high] if fit else []),
        rise.values if rise else [],
        [tried.value] if tried else [],
    ]
    axis = axis_around(np.concatenate(extent), not about.log_scale)

    key, areas, lines, labels, spans = [], [], [], [], []
    if fit:
        x = np.concatenate([[across.low], places[history.fitted], [across.high]])
        centre, low, high = (np.pad(curve, 1, mode="edge") for curve in (fit.baseline, fit.low, fit.high))
        areas.append(area_between(x, np.maximum(low, axis.low), high, "accent_tint"))
        lines.append(Line(path_of(x, centre), "accent", dashed=True))
        name = "Baseline" if fit.is_own else "Expected"
        labels.append(MarginLabel(float(centre[-1]), f"{name} {two_figures(centre[-1])}", "accent"))
        key.append(KeyEntry("■", "accent_tint", "her usual range" if fit.is_own else "expected range"))
    else:
        key.append(KeyEntry("", "muted", "shown, not scored"))
    if rise:
        lines.append(Line(path_of(history.moments(rise.ages), rise.values), "elevated", heavy=True))
        key.append(KeyEntry("—", "elevated", "fitted rise"))
    if dated := dated_rise(history, marker):
        early, _, late = history.moments(np.array(dated.onset)).tolist()
        spans.append(Span(early, late, "elevated", f"The rise most likely began {onset(history, dated)}"))
        key.append(KeyEntry("■", "elevated_tint", "likely start of rise"))
    if assays.converted.any():
        key.append(KeyEntry("≈", "text", "converted"))

    drawn = np.flatnonzero(known(values)).tolist()
    points, marked = _result_points(history, marker, drawn, across, axis), {m for each in above for m in each.marks}
    if any(point.shape == "○" for point in points):
        key.append(KeyEntry("○", "text", "a limit, or held back"))
    marks = [mark for mark in assay_marks(history, marker, drawn, places) if mark.is_ruled or mark not in marked]
    title = f"{marker} ({about.unit})" if about.unit else marker
    chart = Chart(title, across, axis, key + key_of(marks), areas, lines, points, spans, marks, labels)
    if tried is None:
        return chart
    return _with_what_if(chart, (points[-1].x, points[-1].y), tried.moment, tried.value, f"{tried.value:,g}")


def risk_charts(history: History, what_if: WhatIf | None = None) -> list[Chart]:
    """Describe her risk, and then each marker, on one time axis. The first chart names what has happened to her."""
    places = _places(history)
    if not known(places).any():
        return []
    marks, pregnant = life_marks(history, places), pregnancy_spans(history)
    later = [*(mark.x for mark in marks), *(span.start for span in pregnant), *([what_if.moment] if what_if else [])]
    across = _time_axis(history, np.append(places, max([np.nanmax(places), *later])))
    marks = [mark for mark in marks if mark.x >= across.low]
    pregnant = [span for span in pregnant if span.end > across.low]
    shading = [KeyEntry("■", f"{pregnant[0].tone}_tint", "pregnancy")] if pregnant else []

    measured = [name for name, assays in history.visits.assays.items() if known(assays.value + places).any()]
    # After her leading marker come those that are rising, since there is not room for all.
    measured[1:] = sorted(measured[1:], key=lambda name: not (name in history.fits and history.is_rising(name)))
    charts = [_risk_chart(history, across, what_if)] if known(history.assessed.risk + places).any() else []
    for marker in measured[:MOST_MARKER_CHARTS]:
        charts.append(_marker_chart(history, marker, across, what_if, charts))
    rules = [replace(mark, sign="") for mark in marks if mark.is_ruled]
    return [
        replace(
            chart,
            key=[*chart.key, *shading, *([] if number else key_of(marks))],
            spans=[*chart.spans, *pregnant],
            marks=stacked([*chart.marks, *(rules if number else marks)], across),
        )
        for number, chart in enumerate(charts)
    ]

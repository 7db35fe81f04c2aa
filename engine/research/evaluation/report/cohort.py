"""Who was analysed, and how their markers run up to diagnosis."""

import numpy as np

from engine.core.columns import Floats, Mask, known
from engine.core.datafiles import ReadableTable
from engine.core.formatting import two_figures
from engine.methods.baselines import on_log_scale
from engine.methods.roc import auc
from engine.reports.axes import Axis, Notation, axis_around, named_axis, number_axis
from engine.reports.chart import Chart, KeyEntry, Line, Point, path_of, rectangle
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.report.content import Evaluation, Figure, Part
from engine.research.evaluation.report.flow import flow_figure

MOST_MARKERS_SHOWN = 4
MOST_YEARS_SHOWN = 8
MOST_POINTS = 250
SMOOTHED_SHARE = 0.35
WINDOW_NAMES = {"over-2-years": "Over 2 years", "1-to-2-years": "1 to 2 years", "within-1-year": "Within 1 year"}


def spread(values: Floats, low: float, high: float) -> str:
    values = values[np.isfinite(values)]
    if not len(values):
        return "–"
    middle, least, most = (f"{float(f'{each:.3g}'):,.10g}" for each in np.percentile(values, (50, low, high)))
    return f"{middle} ({least} to {most})"


def _shown_markers(sample: Participants) -> list[str]:
    """Of a wide panel, those that best tell cases from controls."""

    def weakness(marker: str) -> float:
        last = sample.last_of(known(values := sample.cohort.results[marker]))
        is_case = sample.of_case[last]
        return -abs(auc(values[last], is_case) - 0.5) if is_case.any() and not is_case.all() else 0

    markers = [marker for marker, values in sample.cohort.results.items() if known(values).any()]
    return markers if len(markers) <= MOST_MARKERS_SHOWN else sorted(markers, key=weakness)[:MOST_MARKERS_SHOWN]


def _cohort_table(evaluation: Evaluation, titles: dict[str, str]) -> ReadableTable:
    sample, cohort = evaluation.sample, evaluation.sample.cohort

    def column(side: Mask) -> dict[str, str]:
        last, visits = cohort.last_visits[side], side[cohort.woman]
        facts = {
            evaluation.people[1].capitalize(): f"{side.sum():,}",
            "Samples (of which repeats)": f"{visits.sum():,} ({(visits & ~sample.is_routine).sum():,})",
            "Samples each: median (range)": spread(cohort.lengths[last].astype(float), 0, 100),
            "Age at last sample: median (range)": spread(cohort.age[last], 0, 100),
            "Years from last sample to diagnosis: median (range)": spread(sample.years_to_diagnosis[last], 0, 100),
        }
        for marker, title in titles.items():
            values = cohort.results[marker]
            facts[f"{title}, last result: median (quartiles)"] = spread(
                values[sample.last_of(known(values) & visits)], 25, 75
            )
            if not known(values).all():
                facts[f"Samples without {marker}"] = f"{1 - known(values[visits]).mean():.1%}"
        return facts

    cases, controls = column(sample.has_cancer), column(~sample.has_cancer)
    return ReadableTable(
        title="The cohort",
        headers=["", "Cases", "Controls"],
        rows=[[fact, cases[fact], controls[fact]] for fact in cases],
    )


def _boxes(sample: Participants, values: Floats, title: str, axis: Axis) -> Chart:
    groups = {"Controls": ~sample.of_case, **{name: sample.window(key) for key, name in WINDOW_NAMES.items()}}
    groups["Cases"] = sample.of_case & ~known(sample.years_to_diagnosis)
    samples = {name: values[chosen & known(values)] for name, chosen in groups.items() if known(values[chosen]).any()}
    areas, lines, points, places, half = [], [], [], dict[float, str](), 0.22
    for x, (name, own) in enumerate(samples.items()):
        tone = "muted" if name == "Controls" else "elevated"
        low, first, middle, third, high = np.percentile(own, (5, 25, 50, 75, 95)).tolist()
        areas.append(rectangle(x - half, x + half, first, third, tone, 0.25))
        lines += [Line([(x, low), (x, first)], tone), Line([(x, third), (x, high)], tone)]
        lines.append(Line([(x - half, middle), (x + half, middle)], tone, heavy=True))
        points.append(
            Point(x, middle, "", tone, "", f"{name}: {len(own):,} samples, median {two_figures(np.median(own))}")
        )
        places[x] = name.replace(" years", " y").replace(" year", " y")
    across = named_axis(-0.5, len(samples) - 0.5, places, "Time before diagnosis")
    return Chart(title, across, axis, [], areas, lines, points)


def smoothed(x: Floats, y: Floats, at: Floats) -> Floats:
    """Local straight lines with tricube weights, as in loess."""
    fitted = []
    for centre in at:
        distance = np.abs(x - centre)
        reach = max(float(np.quantile(distance, SMOOTHED_SHARE)), 0.5) * 1.5
        root = np.clip(1 - (distance / reach) ** 3, 0, None) ** 1.5
        line = np.linalg.lstsq(np.column_stack([root, root * (x - centre)]), root * y)[0]
        fitted.append(line[0])
    return np.array(fitted)


def _trajectories(evaluation: Evaluation, values: Floats, title: str, axis: Axis) -> Chart:
    sample, transform = evaluation.sample, "log" if axis.logarithmic else "none"
    years, usable = -sample.years_to_end, known(values) & (sample.years_to_end <= MOST_YEARS_SHOWN)
    earliest, lines = min(float(years[usable].min(initial=0)), -1), []
    across = number_axis(
        earliest - 0.15, 0.15, Notation.BEFORE, title="Years before diagnosis, or before the last sample"
    )
    for side, tone in ((~sample.of_case, "muted"), (sample.of_case, "elevated")):
        x, y = years[usable & side], on_log_scale(values[usable & side], transform)
        if len(x) and np.ptp(x) > 0:
            curve = smoothed(x, y, at := np.linspace(np.quantile(x, 0.02), np.quantile(x, 0.99), 30))
            lines.append(Line(path_of(at, np.exp(curve) if axis.logarithmic else curve), tone, heavy=True))
    cases = np.flatnonzero(usable & sample.of_case & (values >= axis.low) & (values <= axis.high))
    cases = cases[:: len(cases) // MOST_POINTS + 1]
    points = [
        Point(ahead, value, "·", "elevated", detail=f"{value:g}, {-ahead:.1f} years before")
        for ahead, value in path_of(years[cases], values[cases])
    ]
    key = [KeyEntry("—", "elevated", "cases"), KeyEntry("—", "muted", "controls")][: len(lines)]
    return Chart(title, across, axis, key, lines=lines, points=points)


def cohort_part(evaluation: Evaluation) -> Part:
    sample = evaluation.sample
    titles = {m: f"{m} ({unit})" if (unit := evaluation.units[m]) else m for m in _shown_markers(sample)}
    figures = [flow_figure(evaluation)]
    for number, (marker, title) in enumerate(titles.items(), 1):
        values = sample.cohort.results[marker]
        values = np.where(np.isfinite(values), values, np.nan)  # those below detection have no place on the axis
        is_logarithmic = evaluation.fit.transform == "log" and bool(np.nanmin(values) > 0)
        ends = [
            np.nanpercentile(values[side], (1, 98))
            for side in (sample.of_case, ~sample.of_case)
            if known(values[side]).any()
        ]
        axis = axis_around(np.concatenate(ends), is_logarithmic, 0.04)
        charts = [_boxes(sample, values, title, axis)]
        if np.ptp(sample.years_to_end) > 0:
            charts.append(_trajectories(evaluation, values, title, axis))
        smoothing = ", and smoothed means over cases' samples" if len(charts) > 1 else ""
        caption = f"{marker}: medians, quartiles and 5th to 95th centiles{smoothing}."
        figures.append(Figure(f"marker-{number}", caption, charts, 40))
    flow = ReadableTable(
        title="From the rows read to those analysed", headers=["Step", "Number"], rows=list(map(list, evaluation.flow))
    )
    return Part("Cohort", [], figures, [flow, _cohort_table(evaluation, titles)], has_tables_first=True)

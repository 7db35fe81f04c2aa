"""The parts on discrimination: ROC curves, time to diagnosis, subgroups, paired tests and lead time."""

from collections.abc import Callable, Collection, Sequence
from itertools import cycle

from engine.core.datafiles import ReadableTable
from engine.core.formatting import listed, p_value
from engine.reports.axes import Notation, number_axis
from engine.reports.chart import Chart, KeyEntry, Line, Point, area_between, path_of
from engine.research.evaluation.analyses.accuracy import AGE, EARLIER, NEARER, SAMPLE_WINDOWS
from engine.research.evaluation.analyses.adjusted import AGE_BAND, BY_AGE, BY_SET, within
from engine.research.evaluation.analyses.comparisons import AT_CUT_OFF
from engine.research.evaluation.analyses.matching import HEADLINE
from engine.research.evaluation.analyses.results import Result
from engine.research.evaluation.report.cohort import WINDOW_NAMES
from engine.research.evaluation.report.content import SERIES, Evaluation, Figure, Part, cell, figure, panel_name

SAMPLE_WINDOW_NAMES = ("under 1 year", "under 2 years", "1 to 2 years")
CURVE_NAMES = {
    HEADLINE: "within the horizon",
    "last-visit": "by last visit",
    "by-screen": "by screen",
    NEARER: "within a year",
    EARLIER: "1 to 2 years before",
    "by-fold": "averaged over the folds",
    **{name: f"samples {words} before" for name, words in zip(SAMPLE_WINDOWS, SAMPLE_WINDOW_NAMES, strict=True)},
}
MOST_CURVES = 6
ROC_CAPTION = "ROC curves with their AUCs, and 95% bands from resampling."
LEAD_TIMES = {"mean": "Mean", "median": "Median", "least": "Least", "most": "Most"}


def p_cell(analysis: str, metric: str) -> Callable[[Result], str]:
    return lambda result: p_value(result[analysis, metric].value)


def _units(evaluation: Evaluation) -> list[str]:
    """List the ways of counting, without any that would only repeat the headline."""
    by_screen = ["by-screen"] if evaluation.is_serial else []
    has_late_cancers = any(r["last-visit", "cases"].value > r[HEADLINE, "cases"].value for r in evaluation.results)
    return [HEADLINE, *by_screen, *(["last-visit"] if has_late_cancers else [])]


def roc_chart(evaluation: Evaluation, results: Sequence[Result], unit: str, title: str = "") -> Chart:
    key, areas, points, lines = [], [], [], [Line([(0, 0), (1, 1)], "muted", dashed=True)]
    for result, tone in zip((result for result in results if unit in result.curves), cycle(SERIES)):
        curve, name = result.curves[unit], evaluation.name(result.arm)
        key.append(KeyEntry("—", tone, f"{name} {result[unit, 'auc'].value:.3f}"))
        areas.append(area_between(curve.false_alarms, curve.lower, curve.upper, tone, 0.09))
        lines.append(Line([(0, 0), *path_of(curve.false_alarms, curve.sensitivity)], tone, heavy=True))
        for level in (99, 98, 95, 90, 85, 80, 70, 60, 50):
            detail = f"{name}: finds {figure(curve.at(level), '.1%')} at {level}% specificity"
            points.append(Point(1 - level / 100, curve.at(level).value, "", tone, "", detail))
    across, found = number_axis(0, 1, Notation.PERCENT, title="1 − specificity"), number_axis(0, 1, Notation.PERCENT)
    return Chart(title or f"Sensitivity, {CURVE_NAMES[unit]}", across, found, key, areas, lines, points)


def roc_figures(
    evaluation: Evaluation, shown: Sequence[Result], units: Collection[str], name: str, caption: str = ROC_CAPTION
) -> list[Figure]:
    """With many curves, a figure for each method or for each panel, whichever makes fewer."""
    by_method, by_panel = (
        [[r for r in shown if r.arm[by] == key] for key in dict.fromkeys(r.arm[by] for r in shown)] for by in (0, 1)
    )
    groups = [list(shown)] if len(shown) <= MOST_CURVES else min(by_method, by_panel, key=len)
    charts = [
        [roc_chart(evaluation, group, unit) for unit in units if any(unit in r.curves for r in group)]
        for group in groups
    ]
    return [Figure(f"{name}-{number}", caption, pair, 66) for number, pair in enumerate(filter(None, charts), 1)]


def _unit_tables(evaluation: Evaluation, unit: str) -> list[ReadableTable]:
    def counts(result: Result) -> str:
        return f"{result[unit, 'cases'].value:,.0f}, {result[unit, 'controls'].value:,.0f}"

    title, learned = (
        CURVE_NAMES[unit].capitalize(),
        "this cohort" if evaluation.settings.scheme == "locked" else "the training part",
    )
    levels = evaluation.settings.specificities
    on_curve = {f"Sensitivity at {level:g}%": cell(unit, f"curve-sensitivity-at-{level:g}", ".1%") for level in levels}
    tables = evaluation.table(
        f"{title}: AUC, and sensitivity at each specificity on the curve",
        {"Cases, controls": counts, "AUC": cell(unit, "auc"), **on_curve},
        "A specificity of 98% needs 50 samples of controls, and 99% needs 100.",
    )

    def at_threshold(result: Result, level: str) -> list[str]:
        rates = (figure(result[unit, f"{name}-at-{level}"], ".1%") for name in ("sensitivity", "specificity"))
        values = figure(result[unit, f"ppv-at-{level}"], ".2%"), figure(result[unit, f"npv-at-{level}"], ".3%", False)
        return [f"{level}%", *rates, *(value or "–" for value in values if note)]

    note, named = evaluation.population, [f"{level:g}" for level in levels]
    if note and evaluation.settings.is_cohort and evaluation.is_serial and unit != "by-screen":
        note += " Each person counts once, so a single screen's PPV is lower: see the figures by screen."
    last = evaluation.sample.last_screen_incidence
    if not evaluation.settings.is_cohort and last < evaluation.sample.assumed_incidence:
        note += f" Here each cancer counts once, at the last screen, which leaves {round(1e5 * last, 1):,g}."
    if rows := evaluation.rows(
        lambda r: [at_threshold(r, level) for level in named if (unit, f"sensitivity-at-{level}") in r.metrics]
    ):
        headers = ["Method", "Set for", "Sensitivity", "Specificity reached", "PPV", "NPV"][: len(rows[0])]
        tables.append(
            ReadableTable(
                title=f"{title}: at thresholds set on the controls of {learned}", headers=headers, rows=rows, note=note
            )
        )
    return tables


def _adjusted_table(evaluation: Evaluation) -> list[ReadableTable]:
    batches = [*([name] for name in evaluation.sample.batches), evaluation.confounders]
    alike = {BY_AGE: "Age", BY_SET: "Matched set"} | {within(own): listed(own).capitalize() for own in batches if own}

    def row(result: Result, analysis: str) -> list[str]:
        area, gain = (figure(result[analysis, metric]) for metric in ("auc", "auc-difference"))
        paired = [gain, p_cell(analysis, "delong-p")(result)] if len(evaluation.results) > 1 else []
        return [alike[analysis], figure(result[analysis, "cases"], ",.0f"), area or "Too few", *paired]

    rows = evaluation.rows(lambda result: [row(result, name) for name in alike if (name, "cases") in result.metrics])
    if not rows:
        return []
    headers = ["Method", "Alike in", "Cases", "AUC", "Gain over its baseline", "p"][: len(rows[0])]
    note = f"A case with no such control is left out. Ages are alike within bands of {AGE_BAND} years."
    title = evaluation.said("AUC against the controls who are like her")
    return [ReadableTable(title=title, headers=headers, rows=rows, note=note)]


def accuracy_part(evaluation: Evaluation, shown: Sequence[Result]) -> Part:
    text = (
        f"Within the horizon, each person counts once, and a case only if diagnosed {evaluation.horizon}. "
        "By last visit, the later cancers count too. By screen, every screen of a control counts, against each "
        "case's last within the horizon; the intervals allow for one person's samples being alike."
    ) + (
        " In each, the controls are matched to the cases on how many screens they have had, which leaves out any "
        "screen of a round that no case is in."
        if not evaluation.settings.unmatched
        else ""
    )
    tables = [table for unit in _units(evaluation) for table in _unit_tables(evaluation, unit)]
    return Part(
        "Accuracy",
        ([text] if evaluation.is_serial else []),
        roc_figures(evaluation, shown, _units(evaluation)[:2], "roc"),
        tables + _adjusted_table(evaluation),
    )


def _groups_table(evaluation: Evaluation, title: str, groups: dict[str, str], note: str) -> list[ReadableTable]:
    level = f"{evaluation.settings.headline:g}"

    def row(result: Result, analysis: str) -> list[str]:
        found, cleared = (result[analysis, f"{what}-at-{level}"] for what in ("sensitivity", "specificity"))
        area, cases = figure(result[analysis, "auc"]) or "Too few", figure(result[analysis, "cases"], ",.0f")
        return [groups[analysis], cases, area, figure(found, ".1%"), figure(cleared, ".1%", False)]

    rows = evaluation.rows(lambda result: [row(result, name) for name in groups if result[name, "cases"].value > 0])
    headers = ["Method", "Group", "Cases", "AUC", f"Sensitivity, set for {level}%", "Specificity reached"]
    return [ReadableTable(title=title, headers=headers, rows=rows, note=note)] if rows else []


def groups_part(evaluation: Evaluation, shown: Sequence[Result]) -> Part:
    note = "Each case's last screen in the window, against one screen of each control."
    tables = _groups_table(evaluation, "By time before diagnosis", dict(reversed(WINDOW_NAMES.items())), note)
    analyses = dict.fromkeys(analysis for result in evaluation.results for analysis, _ in result.metrics)
    for column in (AGE, *evaluation.sample.subgroups):
        levels = {name: name.removeprefix(f"{column}=") for name in analyses if name.startswith(f"{column}=")}
        note = "By last visit, against the controls of the same group where there are any, and otherwise all."
        tables += _groups_table(evaluation, f"By {column}", levels, note)
    has_earlier = any(EARLIER in result.curves for result in evaluation.results)
    figures = roc_figures(evaluation, shown, [NEARER, EARLIER], "roc-by-time") if has_earlier else []
    return Part("Time and subgroups", figures=figures, tables=tables)


def baseline_cell(evaluation: Evaluation) -> Callable[[Result], str]:
    def named(result: Result) -> str:
        if not (baseline := result.baseline):
            return ""
        if evaluation.model_names:  # two models may share a method and a panel
            return evaluation.name(baseline)
        return (
            panel_name(baseline)
            if baseline.method == result.arm.method
            else baseline.method
            if baseline.panel == result.arm.panel
            else evaluation.name(baseline)
        )

    return named


def comparisons_part(evaluation: Evaluation) -> Part:
    against, tables = {"Against": baseline_cell(evaluation)}, []
    repeats = len(evaluation.results[0].outcome.score)
    for unit in (*_units(evaluation), EARLIER):
        if not any((unit, "delong-p") in result.metrics for result in evaluation.results):
            continue
        name = CURVE_NAMES[unit]
        found = {"Both": "both", "This only": "this-only", "Baseline only": "baseline-only", "Neither": "neither"}
        areas = {"Gain in AUC": cell(unit, "auc-difference"), "DeLong p": p_cell(unit, "delong-p")}
        tables += evaluation.table(f"AUC, {name}", against | areas)
        tables += evaluation.table(
            f"Cases found, {name}",
            {
                **against,
                **{header: cell(unit, f"found-by-{who}", ",.0f") for header, who in found.items()},
                "McNemar p": p_cell(unit, "mcnemar-p"),
            },
            f"At the threshold for {evaluation.settings.headline:g}% specificity"
            + (
                f", summed over {repeats} repeats; McNemar's exact p is the median of the repeats'."
                if repeats > 1
                else "."
            ),
        )
    at_cut_off = {
        "Its specificity": cell(AT_CUT_OFF, "specificity", ".1%", interval=False),
        "Its sensitivity": cell(AT_CUT_OFF, "baseline-sensitivity", ".1%"),
        "This method's": cell(AT_CUT_OFF, "sensitivity", ".1%"),
        "McNemar p": p_cell(AT_CUT_OFF, "mcnemar-p"),
    }
    note = "Within the horizon. The method's threshold allows it no more false alarms than the cut-off gives."
    tables = evaluation.table("Against the fixed cut-off, at its own specificity", at_cut_off, note) + tables
    text = [
        "Each method is set against its baseline on the same people. The p-values are not corrected for their number."
    ]
    return Part("Paired comparisons", text if tables else [], tables=tables)


def lead_time_part(evaluation: Evaluation) -> Part:
    def rows(analysis: str) -> Callable[[Result], list[list[str]]]:
        def row(result: Result, whose: str, prefix: str) -> list[str]:
            years = (figure(result[analysis, f"{prefix}{what}-lead-time"], ".2f") for what in LEAD_TIMES)
            gain = "" if prefix else figure(result[analysis, "years-beyond-chance"], ".2f")
            return [whose, figure(result[analysis, f"{prefix}share"], ".1%"), *years, gain]

        return lambda result: (
            [row(result, "Cases", ""), row(result, "Chance", "chance-")]
            if (analysis, "share") in result.metrics
            else []
        )

    headers = ["Method", "", "With one", *LEAD_TIMES.values(), "Beyond chance, a case"]
    tables = [
        ReadableTable(title=f"{title}: years before diagnosis", headers=headers, rows=own, note=note)
        for analysis, title, note in (
            (
                "lasting-alarm",
                "An alarm that stays on",
                "From the first of an unbroken run of alarms to the last screen.",
            ),
            ("first-alarm", "Any alarm", "From the first alarm at a second or later screen, even a chance one."),
        )
        if (own := evaluation.rows(rows(analysis)))
    ]
    text = (
        f"At the threshold for {evaluation.settings.headline:g}% specificity by last visit. Chance is what controls "
        "get, with histories as long and a pretended diagnosis as soon after. The last column is the difference of the "
        "two, on average over everyone, with no years for those who have no alarm."
    )
    return Part("Lead time", ([text] if tables else []), tables=tables)

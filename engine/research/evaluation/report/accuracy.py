"""The parts on discrimination: ROC curves, time to diagnosis, subgroups, paired tests and lead time."""

from collections.abc import Callable, Sequence
from itertools import cycle

import numpy as np

from engine.core.datafiles import Finding
from engine.core.formatting import one_in, p_value
from engine.reports.geometry import Area, Chart, Line, Point, path_of
from engine.research.evaluation.analyses.curves import FALSE_ALARMS
from engine.research.evaluation.analyses.results import Result, incidence_of
from engine.research.evaluation.analyses.settings import SPECIFICITIES
from engine.research.evaluation.report.cohort import WINDOW_NAMES
from engine.research.evaluation.report.content import SERIES, Evaluation, Figure, Part, cell, figure, panel_name

UNIT_NAMES = {"last-visit": "last visit", "by-screen": "screen"}
MOST_CURVES = 6
PERCENT_TICKS = [(share / 100, f"{share}%") for share in range(0, 101, 20)]
LEAD_TIMES = {"mean": "Mean", "median": "Median", "least": "Least", "most": "Most"}


def p_cell(analysis: str, metric: str) -> Callable[[Result], str]:
    return lambda result: p_value(result[analysis, metric].value)


def _units(evaluation: Evaluation) -> dict[str, str]:
    """With one sample each, a screen and a last visit are the same thing."""
    return UNIT_NAMES if evaluation.is_serial else dict(list(UNIT_NAMES.items())[:1])


def _roc_chart(evaluation: Evaluation, results: Sequence[Result], unit: str) -> Chart:
    key, areas, points, lines = [], [], [], [Line([(0, 0), (1, 1)], "muted", dashed=True)]
    for result, tone in zip((result for result in results if unit in result.curves), cycle(SERIES)):
        curve, name = result.curves[unit], evaluation.name(result.arm)
        key.append(("—", tone, f"{name} {result[unit, 'auc'].value:.3f}"))
        areas.append(Area(path_of(FALSE_ALARMS, curve.lower) + path_of(FALSE_ALARMS, curve.upper)[::-1], tone, 0.09))
        lines.append(Line([(0, 0), *path_of(FALSE_ALARMS, curve.sensitivity)], tone, heavy=True))
        for level in (99, 98, 95, 90, 85, 80, 70, 60, 50):
            detail = f"{name}: finds {figure(curve.at(level), '.1%')} at {level}% specificity"
            points.append(Point(1 - level / 100, curve.at(level).value, "", tone, "", detail))
    return Chart(
        f"Sensitivity, by {UNIT_NAMES[unit]}",
        key,
        PERCENT_TICKS,
        PERCENT_TICKS,
        [],
        areas,
        lines,
        points,
        "1 − specificity",
    )


def _roc_figures(evaluation: Evaluation, shown: Sequence[Result]) -> list[Figure]:
    """With many curves, a figure for each method or for each panel, whichever makes fewer."""
    by_method, by_panel = (
        [[r for r in shown if r.arm[by] == key] for key in dict.fromkeys(r.arm[by] for r in shown)] for by in (0, 1)
    )
    groups = [list(shown)] if len(shown) <= MOST_CURVES else min(by_method, by_panel, key=len)
    charts = [
        [_roc_chart(evaluation, group, unit) for unit in _units(evaluation) if any(unit in r.curves for r in group)]
        for group in groups
    ]
    caption = "ROC curves with their AUCs, and 95% bands from resampling."
    return [Figure(f"roc-{number}", caption, pair, 66) for number, pair in enumerate(filter(None, charts), 1)]


def _unit_tables(evaluation: Evaluation, unit: str) -> list[Finding]:
    def counts(result: Result) -> str:
        return f"{result[unit, 'cases'].value:,.0f}, {result[unit, 'controls'].value:,.0f}"

    title, learned = (
        f"By {UNIT_NAMES[unit]}",
        "this cohort" if evaluation.settings.design == "locked" else "the training part",
    )
    on_curve = {
        f"Sensitivity at {level}%": cell(unit, f"curve-sensitivity-at-{level}", ".1%") for level in SPECIFICITIES
    }
    tables = evaluation.table(
        f"{title}: AUC, and sensitivity at each specificity on the curve",
        {"Cases, controls": counts, "AUC": cell(unit, "auc"), **on_curve},
        "A specificity of 98% needs 50 samples of controls, and 99% needs 100.",
    )

    def at_threshold(result: Result, level: int) -> list[str]:
        rates = (figure(result[unit, f"{name}-at-{level}"], ".1%") for name in ("sensitivity", "specificity"))
        values = figure(result[unit, f"ppv-at-{level}"], ".2%"), figure(result[unit, f"npv-at-{level}"], ".3%", False)
        return [f"{level}%", *rates, *(value or "–" for value in values if incidence)]

    incidence = one_in(incidence_of(evaluation.sample, evaluation.settings))
    if rows := evaluation.rows(
        lambda r: [at_threshold(r, level) for level in SPECIFICITIES if (unit, f"sensitivity-at-{level}") in r.metrics]
    ):
        headers = ["Method", "Set for", "Sensitivity", "Specificity reached", "PPV", "NPV"][: len(rows[0])]
        note = f"Predictive values are at an incidence of {incidence} a year." if incidence else ""
        tables.append(
            Finding(
                title=f"{title}: at thresholds set on the controls of {learned}", headers=headers, rows=rows, note=note
            )
        )
    return tables


def accuracy_part(evaluation: Evaluation, shown: Sequence[Result]) -> Part:
    text = (
        "By last visit, each person counts once. By screen, every routine visit of a control counts, against each "
        "case's last routine visit within the horizon; the intervals allow for one person's samples being alike."
    )
    tables = [table for unit in _units(evaluation) for table in _unit_tables(evaluation, unit)]
    return Part("Accuracy", [text] * evaluation.is_serial, _roc_figures(evaluation, shown), tables)


def _groups_table(evaluation: Evaluation, title: str, groups: dict[str, str], note: str) -> list[Finding]:
    def row(result: Result, analysis: str) -> list[str]:
        area, found = figure(result[analysis, "auc"]), figure(result[analysis, "sensitivity-at-90"], ".1%")
        return [groups[analysis], figure(result[analysis, "cases"], ",.0f"), area or "Too few", found]

    rows = evaluation.rows(lambda result: [row(result, name) for name in groups if result[name, "cases"].value > 0])
    headers = ["Method", "Group", "Cases", "AUC", "Sensitivity, set for 90%"]
    return [Finding(title=title, headers=headers, rows=rows, note=note)] if rows else []


def groups_part(evaluation: Evaluation) -> Part:
    note = "Each case's last visit in the window, against each control's last visit."
    tables = _groups_table(evaluation, "By time before diagnosis", dict(reversed(WINDOW_NAMES.items())), note)
    analyses = dict.fromkeys(analysis for result in evaluation.results for analysis, _ in result.metrics)
    for column in evaluation.sample.subgroups:
        levels = {name: name.removeprefix(f"{column}=") for name in analyses if name.startswith(f"{column}=")}
        note = "By last visit, against the controls of the same group where there are any, and otherwise all."
        tables += _groups_table(evaluation, f"By {column}", levels, note)
    return Part("Time to diagnosis and subgroups", tables=tables)


def _baseline_cell(evaluation: Evaluation) -> Callable[[Result], str]:
    def named(result: Result) -> str:
        if not (baseline := result.baseline):
            return ""
        return (
            panel_name(baseline)
            if baseline.method == result.arm.method
            else baseline.method
            if baseline.panel == result.arm.panel
            else evaluation.name(baseline)
        )

    return named


def comparisons_part(evaluation: Evaluation) -> Part:
    against, tables = {"Against": _baseline_cell(evaluation)}, []
    repeats = len(evaluation.results[0].outcome.score)
    for unit, name in _units(evaluation).items():
        found = {"Both": "both", "This only": "this-only", "Baseline only": "baseline-only", "Neither": "neither"}
        areas = {"Gain in AUC": cell(unit, "auc-difference"), "DeLong p": p_cell(unit, "delong-p")}
        tables += evaluation.table(f"AUC by {name}", against | areas)
        tables += evaluation.table(
            f"Cases found, by {name}",
            {
                **against,
                **{header: cell(unit, f"found-by-{who}", ",.0f") for header, who in found.items()},
                "McNemar p": p_cell(unit, "mcnemar-p"),
            },
            "At the threshold for 90% specificity"
            + (
                f", summed over {repeats} repeats; McNemar's exact p is the median of the repeats'."
                if repeats > 1
                else "."
            ),
        )
    text = [
        "Each method is set against its baseline on the same people. The p-values are not corrected for their number."
    ]
    return Part("Paired comparisons", text if tables else [], tables=tables)


def lead_time_part(evaluation: Evaluation) -> Part:
    tables = []
    for analysis, title, note in (
        (
            "lasting-alarm",
            "An alarm that stays on",
            "From the first of an unbroken run of alarms up to her last sample.",
        ),
        (
            "first-alarm",
            "Any alarm",
            "From the first alarm at a second or later visit, even a chance one years before.",
        ),
    ):
        columns = {header: cell(analysis, f"{what}-lead-time", ".2f") for what, header in LEAD_TIMES.items()}
        tables += evaluation.table(
            f"{title}: years before diagnosis", {"Cases found": cell(analysis, "cases", ",.1f"), **columns}, note
        )
    return Part("Lead time", ["At the threshold for 90% specificity by last visit."] if tables else [], tables=tables)


def abrego_part(evaluation: Evaluation) -> Part:
    def tally(alarmed: bool) -> Callable[[Result], str]:
        def count(result: Result) -> str:
            last = evaluation.sample.last_of(result.outcome.scored & evaluation.sample.of_case)
            return f"{np.sum(result.outcome.alarms['last-visit', 90][:, last] == alarmed):,}"

        return count

    if evaluation.settings.design != "cross-validation":
        return Part("")
    columns = {
        "Sensitivity at 90%": cell("by-fold", "curve-sensitivity-at-90"),
        "Its p": p_cell("by-fold", "curve-sensitivity-at-90-permutation-p"),
        "AUC": cell("by-fold", "auc"),
        "AUC's p": p_cell("by-fold", "auc-permutation-p"),
        "Against": _baseline_cell(evaluation),
    }
    lead_times = {header: cell("by-fold", f"{what}-lead-time", ".2f") for what, header in LEAD_TIMES.items()}
    text = (
        "Abrego et al. (2024) average over the folds, and test by flipping the signs of the folds' differences, "
        "one-sided. The folds share their training data, so these intervals and p-values overstate the evidence. "
        "They are here to compare with the paper; rely on the paired comparisons."
    )
    tables = [
        *evaluation.table("Their Table 1: performance by last visit", columns),
        *evaluation.table(
            "Their Table 2: cases over all folds",
            {"Diagnosed": tally(True), "Missed": tally(False)},
            "Its paired part is under Paired comparisons.",
        ),
        *evaluation.table("Their Table 3: lead time of any alarm, in years", lead_times),
    ]
    return Part("Fold by fold", [text], tables=tables)

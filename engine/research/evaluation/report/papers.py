"""The tables and figures of the papers, to set beside theirs."""

from collections import Counter
from collections.abc import Callable
from itertools import cycle

import numpy as np

from engine.core.datafiles import ReadableTable
from engine.core.formatting import p_value, shortened
from engine.reports.axes import number_axis
from engine.research.evaluation.analyses.accuracy import BY_FOLD, EARLIER, SAMPLE_WINDOWS, YEARS_BEFORE
from engine.research.evaluation.analyses.comparisons import MOST_PANELS_PAIRED
from engine.research.evaluation.analyses.matching import by_woman
from engine.research.evaluation.analyses.results import Result
from engine.research.evaluation.analyses.settings import PAPERS_SPECIFICITY
from engine.research.evaluation.groups import HISTOLOGY
from engine.research.evaluation.report.accuracy import (
    LEAD_TIMES,
    SAMPLE_WINDOW_NAMES,
    baseline_cell,
    p_cell,
    roc_figures,
)
from engine.research.evaluation.report.comparing_charts import ROW_MILLIMETRES, box_plots, forest, share_axis
from engine.research.evaluation.report.content import SERIES, Evaluation, Figure, Part, cell, figure, panel_name
from engine.research.evaluation.report.papers_cohorts import NOT_GIVEN, blyuss_tables, subgroup, vazquez_table
from engine.research.evaluation.report.programme import river

PERIODS = dict(zip(YEARS_BEFORE, ("Any time", "Over 1 year", "Over 2 years"), strict=True))
MOST_FOREST_ROWS = 36
MOST_RIVERS = 3  # histologies
MOST_PANELS_WITH_RIVERS = 2


def _by_method(evaluation: Evaluation) -> dict[str, list[Result]]:
    methods = dict.fromkeys(result.arm.method for result in evaluation.results)
    return {method: [result for result in evaluation.results if result.arm.method == method] for method in methods}


def _figure_3(evaluation: Evaluation) -> list[Figure]:
    """A figure for each method's panels or, with one panel, one for all the methods."""
    by_method = _by_method(evaluation)
    groups = by_method if evaluation.has_panels else {"": evaluation.results}
    figures = []
    for number, (method, results) in enumerate(groups.items(), 1):
        charts = []
        for metric, title in zip(BY_FOLD, ("AUC", "Sensitivity at 90% specificity"), strict=True):
            boxes = {
                words: {panel_name(r.arm) if method else r.arm.method: r.folds[metric + period] for r in results}
                for period, words in PERIODS.items()
                if any(len(r.folds[metric + period]) for r in results)
            }
            charts += (
                [box_plots(title, "A case’s last screen, before diagnosis", boxes, number_axis(0, 1))] if boxes else []
            )
        caption = f"Their Figure 3{(f', for {method}' if method else '')}: the folds' medians, quartiles and ranges."
        figures += [Figure(f"folds-{number}", caption, charts, 42)] if charts else []
    return figures


def abrego_part(evaluation: Evaluation) -> Part:
    def tally(alarmed: bool) -> Callable[[Result], str]:
        def count(result: Result) -> str:
            last = by_woman(evaluation.sample, result.outcome.scored)
            alarms = result.outcome.alarms("last-visit", PAPERS_SPECIFICITY)[:, last.visits[last.is_case]]
            return f"{np.sum(alarms == alarmed):,}"

        return count

    if evaluation.settings.scheme != "cross-validation":
        return Part("")
    columns = {
        "Sensitivity at 90%": cell("by-fold", "curve-sensitivity-at-90"),
        "Its p": p_cell("by-fold", "curve-sensitivity-at-90-permutation-p"),
        "AUC": cell("by-fold", "auc"),
        "AUC's p": p_cell("by-fold", "auc-permutation-p"),
        "Against": baseline_cell(evaluation),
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
        *evaluation.table(
            "Their Table 3: lead time of any alarm, in years",
            lead_times,
            "For what chance alarms would give, see Lead time.",
        ),
    ]
    caption = "Their Figure 2: the mean of the folds' ROC curves by last visit, with 95% bands from their spread."
    curves = roc_figures(evaluation, evaluation.results, ["by-fold"], "roc-by-fold", caption)
    return Part("Abrego: fold by fold", [text], curves + _figure_3(evaluation), tables, has_tables_first=True)


def blyuss_part(evaluation: Evaluation) -> Part:
    level = f"{evaluation.settings.headline:g}"

    def rows(analysis: str) -> Callable[[Result], list[list[str]]]:
        return lambda result: [
            [
                part,
                figure(result[name, "cases"], ",.0f"),
                figure(result[name, "auc"]),
                *(figure(result[name, f"{what}-at-{level}"], ".1%") for what in ("sensitivity", "specificity")),
            ]
            for part, name in (("Training", f"training-{analysis}"), ("Validation", analysis))
            if (name, "auc") in result.metrics
        ]

    if evaluation.settings.scheme != "split":
        return Part("")
    headers = ["Method", "Part", "Cases", "AUC", f"Sensitivity, set for {level}%", "Specificity reached"]
    tables = [
        ReadableTable(title=title, headers=headers, rows=own)
        for analysis, title in (
            ("by-screen", "Their Table 4: by screen"),
            (EARLIER, "Their Table 4: one to two years before diagnosis"),
        )
        if (own := evaluation.rows(rows(analysis)))
    ]
    text = "As in Blyuss et al. (2018). Figures from the training part flatter; the gap shows by how much."
    caption = "Their Figures 1 and 2: ROC curves in the validation part, with their AUCs and 95% bands."
    figures = roc_figures(evaluation, evaluation.results, ["by-screen", EARLIER], "roc-in-validation", caption)
    return Part(
        "Blyuss: training and validation", [text], figures, blyuss_tables(evaluation) + tables, has_tables_first=True
    )


def _forest_figure(evaluation: Evaluation, name: str, metric: str, title: str, caption: str) -> list[Figure]:
    tones = dict(zip(_by_method(evaluation), cycle(SERIES)))
    rows = [
        (evaluation.name(result.arm), result["last-visit", metric], tones[result.arm.method])
        for result in evaluation.results[:MOST_FOREST_ROWS]
        if ("last-visit", metric) in result.metrics
    ]
    if not rows:
        return []
    chart = forest("By last visit", rows, share_axis(np.array([each for _, each, _ in rows]), title), None)
    return [Figure(name, caption, [chart], max(ROW_MILLIMETRES * len(rows), 20))]


def _panel_tests(method: str, results: list[Result]) -> ReadableTable:
    rows = [
        [
            f"{number}. {panel_name(result.arm)}",
            *(p_value(result[f"against={other.arm.panel}", "delong-p"].value) or "–" for other in results),
        ]
        for number, result in enumerate(results, 1)
    ]
    headers = ["Panel", *map(str, range(1, len(results) + 1))]
    return ReadableTable(title=f"Their Figure 7, for {method}: DeLong's p between panels", headers=headers, rows=rows)


def vazquez_part(evaluation: Evaluation) -> Part:
    if all(len(own) == 1 for own in _by_method(evaluation).values()):
        return Part("")
    figures = [
        *_forest_figure(evaluation, "auc-by-panel", "auc", "AUC", "Their Figure 4: AUCs, with 95% intervals."),
        *_forest_figure(
            evaluation,
            "sensitivity-by-panel",
            BY_FOLD[1],
            "Sensitivity at 90% specificity",
            "Their Figure 8: sensitivities on the curve, with 95% intervals.",
        ),
    ]
    by_method = {method: own[:MOST_PANELS_PAIRED] for method, own in _by_method(evaluation).items() if len(own) > 1}
    text = "As in Vázquez et al. (2018). The p-values are not corrected for their number."
    tables = [vazquez_table(evaluation.sample), *(_panel_tests(*each) for each in by_method.items())]
    return Part("Vázquez: panel against panel", [text], figures, tables, has_tables_first=True)


def _rivers_by_type(evaluation: Evaluation, result: Result, number: int) -> list[Figure]:
    sample, histology = evaluation.sample, subgroup(evaluation.sample, HISTOLOGY)
    if not result.programme or not evaluation.is_serial:
        return []
    tested = Counter(histology[sample.has_cancer & sample.may_test]).most_common(MOST_RIVERS)
    sides = {
        "Cases" if kind == NOT_GIVEN else kind: sample.of_case & (histology == kind)[sample.cohort.woman]
        for kind, _ in sorted(tested)
    } | {"Controls": ~sample.of_case}
    charts = [river(sample, result.triage.category[0], side, shortened(title)) for title, side in sides.items()]
    caption = f"Their Figure 2, for {evaluation.name(result.arm)}: how categories change from year to year."
    return [
        Figure(f"river-by-type-{number}-{first // 2 + 1}", caption, charts[first : first + 2], 50)
        for first in range(0, len(charts), 2)
    ]


def russell_part(evaluation: Evaluation) -> Part:
    tables = [
        table.model_copy(update={"title": f"{evaluation.name(arm)}: {table.title[0].lower()}{table.title[1:]}"})
        for arm, findings in evaluation.coefficients.items()
        for table in findings
    ]
    panels = [result for result in evaluation.results if evaluation.coefficients[result.arm]]
    if not panels:
        return Part("")
    areas = {
        name.capitalize(): cell(analysis, "auc")
        for analysis, name in zip(SAMPLE_WINDOWS, SAMPLE_WINDOW_NAMES, strict=True)
    }
    note = "Every screen of a case in the window, against every screen of the controls, all held out."
    tables += evaluation.table("AUC by time before diagnosis", areas, note)
    caption = "As their Figure S1: ROC curves with their AUCs, and 95% bands from resampling."
    figures = roc_figures(evaluation, panels, list(SAMPLE_WINDOWS)[:2], "roc-by-sample", caption)
    for number, result in enumerate(panels[:MOST_PANELS_WITH_RIVERS], 1):
        figures += _rivers_by_type(evaluation, result, number)
    text = (
        "After Russell et al. (2019). The table of coefficients with leave-one-out SDs is not the paper's fit. It is "
        "the one that OvScreen scores with, which weights cases and controls to be alike and has a small penalty."
    )
    return Part("Russell: the panel", [text], figures, tables, has_tables_first=True)

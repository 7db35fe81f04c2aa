"""The part on the ensemble's learners."""

import numpy as np
import pandas as pd

from engine.core.datafiles import ReadableTable
from engine.core.formatting import listed, p_value, shortened
from engine.methods.ensemble.model import WITHOUT_SERIAL
from engine.methods.ensemble.ranking import ranking_table
from engine.reports.axes import Notation, axis_around, named_axis, number_axis
from engine.reports.chart import Chart, KeyEntry, Line, Point, path_of, rectangle
from engine.research.evaluation.analyses.ensembles import JOINED_AUC, JOINED_SENSITIVITY, SINGLE_AUC, Dissection
from engine.research.evaluation.analyses.estimates import Estimate, predictive_values
from engine.research.evaluation.analyses.results import Result
from engine.research.evaluation.report.comparing_charts import ROW_MILLIMETRES, forest
from engine.research.evaluation.report.content import SERIES, Evaluation, Figure, Part, figure

MOST_FEATURES_SHOWN = 15
MOST_TERMS = 20
SIGNIFICANT = 0.05
SHORT_NAMES = {
    "stack": "Stack",
    "random forest": "Forest",
    "bagged boosting": "Bagged",
    "stepwise logistic": "Stepwise",
    "gradient boosting": "Gradient",
    "boosted trees": "Boosted",
    "Gaussian process": "Gaussian",
    "neural network": "Network",
    "RBF SVM": "SVM",
    "elastic net": "Elastic",
    "naive Bayes": "Bayes",
}


def _heat_map(
    name: str, title: str, x_title: str, caption: str, table: pd.DataFrame, least: float, style: str
) -> Figure:
    rows, columns = (
        [SHORT_NAMES.get(each, shortened(each, 22)) for each in names] for names in (table.index, table.columns)
    )
    values = table.to_numpy()
    shades = 0.7 * np.clip((np.nan_to_num(values) - least) / max(np.nanmax(values, initial=least) - least, 1e-9), 0, 1)
    areas, points = [], []
    for row, column in np.ndindex(values.shape):
        text, shade = figure(Estimate(values[row, column]), style), float(shades[row, column])
        areas.append(rectangle(column - 0.5, column + 0.5, -row - 0.5, -row + 0.5, "series3", shade))
        points.append(Point(column, -row, "", "text", text, f"{rows[row]}, {columns[column]}: {text}"))
    across = named_axis(-0.5, len(columns) - 0.5, dict(enumerate(columns)), x_title)
    down = named_axis(0.5 - len(rows), 0.5, {-place: text for place, text in enumerate(rows)})
    chart = Chart(title, across, down, areas=areas, points=points, is_ruled=False)
    return Figure(name, caption, [chart], max(ROW_MILLIMETRES * len(rows), 24))


def _prevalence_charts(result: Result, specificities: list[float]) -> list[Chart]:
    across = number_axis(1e-4, 0.3, Notation.ONE_IN, logarithmic=True, title="Prevalence")
    prevalence = np.geomspace(across.low, across.high, 40)
    curves = []
    levels = [level for level in specificities if ("last-visit", f"curve-sensitivity-at-{level:g}") in result.metrics]
    for level in levels:
        found, cleared = result["last-visit", f"curve-sensitivity-at-{level:g}"], Estimate(level / 100)
        curves.append(
            [[value.value for value in predictive_values(found, cleared, each).values()] for each in prevalence]
        )
    key = [KeyEntry("—", tone, f"{level:g}% specificity") for tone, level in zip(SERIES, levels, strict=False)]
    charts = []
    for side, title in enumerate(("Positive predictive value, %", "Negative predictive value, %")):
        values = 100 * np.nan_to_num(curves)[:, :, side]
        axis = number_axis(side * min(float(values.min()) - 1, 95), 100)
        lines = [Line(path_of(prevalence, each), tone, heavy=True) for each, tone in zip(values, SERIES, strict=False)]
        charts.append(Chart(title, across, axis, key, lines=lines))
    return charts


def _serial_verdict(dissection: Dissection) -> list[str]:
    if (plain := dissection.views.get(WITHOUT_SERIAL)) is None:
        return []
    verdict = "helps" if plain.gain.lower > 0 else "does harm" if plain.gain.upper < 0 else "makes no clear difference"
    return [f"Adding the longitudinal methods' scores to the stack {verdict}: the AUC changes by {figure(plain.gain)}."]


def _odds_figure(dissection: Dissection, number: int) -> list[Figure]:
    rows = [
        (shortened(r.feature, 22), Estimate(r.ratio, r.low, r.high), "elevated" if r.ratio > 1 else "accent")
        for r in dissection.odds_ratios[:MOST_FEATURES_SHOWN]
    ]
    if not rows:
        return []
    ends = np.clip([1, *(end for _, each, _ in rows for end in each)], 1e-3, 1e3)
    axis = axis_around(ends, True, 0.03, "Odds ratio, for one SD or for yes against no")
    chart = forest("Each feature on its own", rows, axis, 1)
    caption = "Firth's logistic regression on one sample of each person tested, with 95% profile intervals."
    return [Figure(f"odds-ratios-{number}", caption, [chart], max(ROW_MILLIMETRES * len(rows), 20))]


def _enrichment(dissection: Dissection) -> tuple[list[str], list[ReadableTable]]:
    chosen = f"Most learners chose {listed(dissection.chosen, 40) or 'no feature in common'}."
    if not dissection.terms:
        why = "that needs a set with three measured proteins, and some proteins in the sets chosen and some not"
        return [f"{chosen} Enrichment is not tested: {why}."], []
    rows = [
        [
            shortened(t.name),
            f"{len(t.chosen)} of {t.measured}",
            f"{t.expected:.1f}",
            p_value(t.p_value),
            p_value(t.q_value),
            listed(t.chosen, 5),
        ]
        for t in dissection.terms[:MOST_TERMS]
    ]
    table = ReadableTable(
        title="Sets of genes, by enrichment among the chosen proteins",
        headers=["Set", "Chosen", "By chance", "p", "Adjusted p", "Which"],
        rows=rows,
        note="The background is the measured proteins that are in any set. A panel of cancer proteins would seem "
        "enriched for cancer against the whole genome, whatever was chosen.",
    )
    enriched = sum(term.q_value < SIGNIFICANT for term in dissection.terms)
    return [f"{chosen} Sets enriched at a false discovery rate of 5%: {enriched} of {len(dissection.terms):,}."], [
        table
    ]


def _time_figures(dissection: Dissection, number: int) -> list[Figure]:
    if dissection.time_groups.empty:
        return []
    refitted = "Each row is the ensemble refitted to those cases, and tested on held-out people"
    joined = f"Their Figure 1. {refitted}, with every sample in the window."
    return [
        _heat_map(
            f"{name}-{number}",
            f"{what}, by the years before diagnosis of the cases trained on",
            "Cases tested on",
            caption,
            pd.DataFrame(dissection.time_groups[key]),
            least,
            ".2f",
        )
        for key, name, what, caption, least in (
            (JOINED_AUC, "joined-auc", "AUC", joined, 0.5),
            (JOINED_SENSITIVITY, "joined-sensitivity", "Sensitivity at 90% specificity", joined, 0.1),
            (SINGLE_AUC, "time-groups", "AUC", f"{refitted}, one year at a time.", 0.5),
        )
    ]


def _part(evaluation: Evaluation, result: Result, dissection: Dissection, number: int) -> Part:
    rows = [
        [name[0].upper() + name[1:], figure(view.area), figure(view.gain), p_value(view.p_value)]
        for name, view in dissection.views.items()
    ]
    headers = ["Model", "AUC", "The chosen stack's gain over it", "DeLong p"]
    importance, about = 100 * dissection.importance.head(MOST_FEATURES_SHOWN), "Fall in AUC when a feature is shuffled"
    figures = [
        _heat_map(
            f"importance-{number}",
            f"{about}, × 100",
            "Learner",
            "Permutation importance on held-out people, for the features that the stack rests on most.",
            importance,
            0,
            ".1f",
        ),
        _heat_map(
            f"agreement-{number}",
            "Agreement between learners",
            "Learner",
            "Spearman's correlation of their scores.",
            dissection.agreement,
            0.4,
            ".2f",
        ),
    ]
    caption = "Cohen's kappa between their calls, where each gives a case even odds or more."
    figures.append(
        _heat_map(f"kappa-{number}", "Kappa between learners", "Learner", caption, dissection.kappa, 0, ".2f")
    )
    if dissection.importance.empty:
        del figures[0]
    figures = _time_figures(dissection, number) + _odds_figure(dissection, number) + figures
    figures.append(
        Figure(
            f"prevalence-{number}",
            "Predictive values against prevalence, by last visit.",
            _prevalence_charts(result, evaluation.settings.specificities),
            42,
        )
    )
    told, terms = _enrichment(dissection) if evaluation.settings.gene_sets else ([], [])
    table = ReadableTable(title="Each learner beside the stack, by last visit", headers=headers, rows=rows)
    return Part(
        f"Inside the {evaluation.name(result.arm)}",
        _serial_verdict(dissection) + told,
        figures,
        [table, ranking_table(dissection.odds_ratios), *terms],
    )


def ensemble_parts(evaluation: Evaluation) -> list[Part]:
    dissected = [(result, result.dissection) for result in evaluation.results if result.dissection]
    return [_part(evaluation, result, dissection, number) for number, (result, dissection) in enumerate(dissected, 1)]

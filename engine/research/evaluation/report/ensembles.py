"""The part on the ensemble's learners."""

import numpy as np
import pandas as pd

from engine.core.datafiles import Finding
from engine.core.formatting import p_value, shortened
from engine.methods.ensemble.model import WITHOUT_SERIAL
from engine.reports.geometry import Area, Axis, Chart, Line, Point, path_of, round_ticks
from engine.research.evaluation.analyses.ensembles import Dissection
from engine.research.evaluation.analyses.estimates import Estimate, predictive_values
from engine.research.evaluation.analyses.results import Result
from engine.research.evaluation.analyses.settings import SPECIFICITIES
from engine.research.evaluation.report.content import SERIES, Evaluation, Figure, Part, figure

MOST_FEATURES_SHOWN = 15
ROW_MILLIMETRES = 5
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
    values, (height, width) = table.to_numpy(), (1 / count for count in table.shape)
    shades = 0.7 * np.clip((np.nan_to_num(values) - least) / max(np.nanmax(values, initial=least) - least, 1e-9), 0, 1)
    areas, points = [], []
    for row, column in np.ndindex(values.shape):
        x, y, text = column * width, 1 - (row + 1) * height, figure(Estimate(values[row, column]), style)
        areas.append(
            Area(
                [(x, y), (x + width, y), (x + width, y + height), (x, y + height)],
                "series3",
                float(shades[row, column]),
            )
        )
        points.append(Point(x + width / 2, y + height / 2, "", "text", text, f"{rows[row]}, {columns[column]}: {text}"))
    x_ticks = [((place + 0.5) * width, text) for place, text in enumerate(columns)]
    y_ticks = [(1 - (place + 0.5) * height, text) for place, text in enumerate(rows)]
    chart = Chart(title, [], x_ticks, y_ticks, [], areas, [], points, x_title, is_ruled=False)
    return Figure(name, caption, [chart], max(ROW_MILLIMETRES * len(rows), 24))


def _prevalence_charts(result: Result) -> list[Chart]:
    prevalence, across = np.geomspace(1e-4, 0.3, 40), Axis(1e-4, 0.3, logarithmic=True)
    curves = []
    levels = [level for level in SPECIFICITIES if ("last-visit", f"curve-sensitivity-at-{level}") in result.metrics]
    for level in levels:
        found, cleared = result["last-visit", f"curve-sensitivity-at-{level}"], Estimate(level / 100)
        curves.append([[value.value for value in predictive_values(found, cleared, each)] for each in prevalence])
    key = [("—", tone, f"{level}% specificity") for tone, level in zip(SERIES, levels, strict=False)]
    charts = []
    for side, title in enumerate(("Positive predictive value, %", "Negative predictive value, %")):
        values = 100 * np.nan_to_num(curves)[:, :, side]
        axis = Axis(side * min(float(values.min()) - 1, 95), 100)
        lines = [
            Line(path_of(across(prevalence), axis(each)), tone, heavy=True)
            for each, tone in zip(values, SERIES, strict=False)
        ]
        x_ticks = across.ticks({10.0**-power: f"1 in {10**power:,}" for power in range(1, 5)})
        charts.append(Chart(title, key, x_ticks, round_ticks(axis), [], [], lines, [], "Prevalence"))
    return charts


def _serial_verdict(dissection: Dissection) -> list[str]:
    if (plain := dissection.views.get(WITHOUT_SERIAL)) is None:
        return []
    verdict = "helps" if plain.gain.lower > 0 else "does harm" if plain.gain.upper < 0 else "makes no clear difference"
    return [f"Adding the longitudinal methods' scores to the stack {verdict}: the AUC changes by {figure(plain.gain)}."]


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
    if not dissection.time_groups.empty:
        title = "AUC, by the years before diagnosis of the cases trained on"
        caption = "Each row is the ensemble refitted to those cases, and tested on held-out people."
        figures.append(
            _heat_map(f"time-groups-{number}", title, "Cases tested on", caption, dissection.time_groups, 0.5, ".2f")
        )
    figures.append(
        Figure(
            f"prevalence-{number}",
            "Predictive values against prevalence, by last visit.",
            _prevalence_charts(result),
            42,
        )
    )
    table = Finding(title="Each learner beside the stack, by last visit", headers=headers, rows=rows)
    return Part(f"Inside the {evaluation.name(result.arm)}", _serial_verdict(dissection), figures, [table])


def ensemble_parts(evaluation: Evaluation) -> list[Part]:
    dissected = [(result, result.dissection) for result in evaluation.results if result.dissection]
    return [_part(evaluation, result, dissection, number) for number, (result, dissection) in enumerate(dissected, 1)]

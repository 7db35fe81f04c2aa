"""The parts on whether risks come true, and on whether acting on them helps."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from engine.core.columns import Floats
from engine.core.datafiles import ReadableTable
from engine.core.formatting import one_in, two_figures
from engine.reports.axes import Notation, number_axis
from engine.reports.chart import Chart, KeyEntry, Line, Point, level_line, path_of
from engine.research.evaluation.analyses.calibration import DECISIONS, Band, net_benefit
from engine.research.evaluation.analyses.estimates import Estimate
from engine.research.evaluation.analyses.matching import HEADLINE
from engine.research.evaluation.analyses.results import Result
from engine.research.evaluation.analyses.screens import Screens
from engine.research.evaluation.report.content import SERIES, Evaluation, Figure, Part, cell, figure, finite, tally

MOST_DRAWN = 3  # beyond it, each method is drawn with its best panel
TELLING = (0.5, 2)  # an interval for a ratio or a slope that reaches beyond these settles nothing
SCREENS = 100_000


def _risk(risk: float) -> str:
    return f"{risk:.0%}" if risk >= 0.1 else one_in(risk) if risk else "0"


def _level(name: str, ratio: Estimate, predicted: Estimate) -> str:
    opening = f"Observed ÷ expected cancers for {name} is {figure(ratio, '.2f')}"
    if ratio.upper < 1:
        return f"{opening}: it overstates risk, and predicts {predicted.value:.2f} times the cancers that occur."
    if ratio.lower > 1:
        doubt = " If cases were picked for the study, its design is case-control." if ratio.lower > 5 else ""
        return f"{opening}: it understates risk.{doubt}"
    if ratio.lower < TELLING[0] or ratio.upper > TELLING[1]:
        return f"{opening}: there are too few cancers to say whether their number is right."
    return f"{opening}, which is within chance of 1."


def _spread(slope: Estimate) -> str:
    if np.isnan(slope.lower):
        return ""
    meaning = (
        "higher risks are not shown to come true more often"
        if slope.lower <= 0
        else "its risks are too extreme"
        if slope.upper < 1
        else "its risks are not spread widely enough"
        if slope.lower > 1
        else "that is too uncertain to judge"
        if slope.lower < TELLING[0] or slope.upper > TELLING[1]
        else "that is within chance of 1"
    )
    return f"The calibration slope is {figure(slope, '.2f')}: {meaning}."


def verdict(evaluation: Evaluation, result: Result) -> str:
    """Says only what the design can support."""
    name, ratio = evaluation.name(result.arm), result["calibration", "observed-over-expected"]
    if not evaluation.beats_chance(result):
        level = f" Observed ÷ expected cancers is {figure(ratio, '.2f')}." if evaluation.settings.is_cohort else ""
        return f"As {name} is not shown to tell cases from controls, its risks cannot be trusted.{level}"
    level = (
        _level(name, ratio, result["calibration", "predicted-over-observed"])
        if evaluation.settings.is_cohort
        else f"Cases and controls cannot show whether {name} predicts the right number of cancers; a whole cohort can."
    )
    return f"{level} {_spread(result['calibration', 'slope'])}".strip()


def _drawn(shown: Sequence[Result]) -> tuple[list[Result], str]:
    able = [result for result in shown if result.programme]
    if len(able) <= MOST_DRAWN:
        return able, ""
    ranked = sorted(able, key=lambda result: finite(result[HEADLINE, "auc"].value))
    best_panels = {result.arm.method: result.arm for result in ranked}.values()
    kept = [result for result in able if result.arm in best_panels][: len(SERIES)]
    return kept, " Each method is drawn with its best panel." if len(kept) < len(able) else ""


def _curve(evaluation: Evaluation, results: Sequence[Result], written: Callable[[float], str]) -> Chart:
    if evaluation.settings.is_cohort:
        what, axis = "risk", number_axis(1e-5, 1, Notation.ONE_IN, logarithmic=True)
    else:
        what, axis = "likelihood ratio", number_axis(0.03, 3000, logarithmic=True)
    key, points, lines = [], [], [Line([(axis.low, axis.low), (axis.high, axis.high)], "muted", dashed=True)]
    for result, tone in zip(results, SERIES, strict=False):
        name, path = evaluation.name(result.arm), []
        key.append(KeyEntry("●", tone, name))
        for band in (band for band in (result.programme.bands if result.programme else ()) if band.observed.value > 0):
            x, y, low, high = np.clip([band.predicted, *band.observed], axis.low, axis.high).tolist()
            detail = f"{name}: predicted {written(band.predicted)}, observed {written(band.observed.value)}"
            points.append(Point(x, y, "●", tone, "", detail))
            lines.append(Line([(x, low), (x, high)], tone))
            path.append((x, y))
        lines.append(Line(path, tone))
    return Chart(f"Observed {what}", replace(axis, title=f"Predicted {what}"), axis, key, lines=lines, points=points)


def _bands(title: str, what: str, bands: list[Band], written: Callable[[float], str]) -> ReadableTable:
    def row(band: Band) -> list[str]:
        name = f"From {written(band.low)}" if band.low else f"Under {written(band.high)}"
        value, lower, upper = band.observed
        observed = ["Too few", ""] if np.isnan(value) else [written(value), f"{written(lower)} to {written(upper)}"]
        return [name, tally(band.controls), tally(band.cases), written(band.predicted), *observed]

    headers = [what, "Other screens", "Screens before a cancer", "Predicted", "Observed", "95% interval"]
    return ReadableTable(title=title, headers=headers, rows=list(map(row, bands)))


def calibration_part(evaluation: Evaluation, shown: Sequence[Result]) -> Part:
    if not (best := evaluation.screener) or not best.programme:
        return Part("")
    is_cohort, (drawn, which) = evaluation.settings.is_cohort, _drawn(shown)
    what, written = ("Risk", _risk) if is_cohort else ("Likelihood ratio", two_figures)
    text = (
        f"Each screen's risk is set against whether a cancer was diagnosed within a year.{evaluation.counted_by_screen}"
        if is_cohort
        else "The share of cases was chosen, so this study cannot test the level of the risks: there is no observed ÷ "
        "expected, and no Brier score. It can test the likelihood ratios, by which results multiply the prior odds."
    )
    level = {
        "Observed": cell("calibration", "observed", ",.1f"),
        "Expected": cell("calibration", "expected", ",.1f"),
        "Observed ÷ expected": cell("calibration", "observed-over-expected", ".2f"),
        "Intercept": cell("calibration", "intercept", ".2f"),
    }
    spread = {
        "Slope": cell("calibration", "slope", ".2f"),
        "Brier score": cell("calibration", "brier", ".5f"),
        "Scaled Brier score": cell("calibration", "scaled-brier", ".1%"),
    }
    censored = "Where follow-up was cut short, a cancer counts for the chance that its own would have lasted."
    ideal = "A slope under 1 means that risks are too extreme."
    scaled = " The scaled score is the gain over giving everyone the same risk."
    tables = [
        *evaluation.table(
            "The number of cancers", level, censored if len(evaluation.sample.follow_up.cut_short) else ""
        ),
        *evaluation.table("The spread of the risks", spread, ideal + scaled if is_cohort else ideal),
    ]
    if best.programme.bands:
        tables.append(_bands(f"{evaluation.name(best.arm)}, by band", what, best.programme.bands, written))
    caption = f"Screens in bands, with 95% intervals. On the dashed line, predictions come true.{which}"
    figures = [Figure("calibration", caption, [_curve(evaluation, drawn, written)], 62)] if drawn else []
    return Part("Calibration", [text], figures, tables)


def _decision_chart(evaluation: Evaluation, results: Sequence[Result], screens: Screens) -> Chart:
    prevalence, highest = screens.prevalence, float(np.clip(screens.highest_threshold, 1 / 10_000, 0.5))
    across = number_axis(1 / 20_000, highest, Notation.ONE_IN, logarithmic=True, title="Risk from which to act")
    most = SCREENS * prevalence
    thresholds, axis = np.geomspace(across.low, across.high, 60), number_axis(-0.2 * most, 1.05 * most)
    everyone = SCREENS * (prevalence - (1 - prevalence) * thresholds / (1 - thresholds))

    def line(benefits: Floats, tone: str, dashed: bool = False) -> Line:
        is_seen = (benefits >= axis.low) | np.append(True, benefits[:-1] >= axis.low)
        return Line(path_of(thresholds[is_seen], benefits[is_seen]), tone, dashed, not dashed)

    key = [KeyEntry("┄", "muted", "everyone"), KeyEntry("—", "text", "no one")]
    lines = [line(everyone, "muted", dashed=True), level_line(across, 0, "text", dashed=False)]
    for result, tone in zip(results, SERIES, strict=False):
        if screening := result.programme:
            key.append(KeyEntry("—", tone, evaluation.name(result.arm)))
            lines.append(line(SCREENS * np.array([net_benefit(screening.screens, at)[0] for at in thresholds]), tone))
    title = f"Net benefit: cancers found in {SCREENS:,} screens"
    return Chart(title, across, axis, key, lines=lines)


def decision_part(evaluation: Evaluation, shown: Sequence[Result]) -> Part:
    if not (best := evaluation.screener) or not best.programme:
        return Part("")

    def benefit(name: str, level: int) -> Callable[[Result], str]:
        return lambda result: figure(
            Estimate(SCREENS * result["decision-curve", f"{name}-at-1-in-{level}"].value), ",.1f"
        )

    levels = [level for level in DECISIONS if benefit("net-benefit", level)(best)]
    if not levels:
        return Part("")
    columns = {f"1 in {level:,}": benefit("net-benefit", level) for level in levels}
    note = "There are too few controls to judge higher risks." if len(levels) < len(DECISIONS) else ""
    (table,) = evaluation.table(f"Net benefit in {SCREENS:,} screens, by the risk from which to act", columns, note)
    everyone = ["Act on everyone", *(benefit("net-benefit-of-all", level)(best) for level in levels)]
    text = (
        "Acting from a risk of 1 in 500 means that one cancer found is worth 499 false alarms. Net benefit is the "
        "cancers found less the false alarms at that rate. A method helps only where it beats both acting on everyone "
        f"and acting on no one. {evaluation.population}{evaluation.counted_by_screen}"
    )
    drawn, which = _drawn(shown)
    chart = _decision_chart(evaluation, drawn, best.programme.screens)
    figures = [Figure("decision-curve", f"Decision curves, from the risks alone.{which}", [chart], 55)]
    return Part("Decision curve", [text], figures, [table.model_copy(update={"rows": [*table.rows, everyone]})])

"""The flow diagram that STARD asks for: from the samples read, through the rule's answer, to the outcome."""

import numpy as np

from engine.core.formatting import counted
from engine.reports.axes import named_axis
from engine.reports.chart import Area, Chart, Line, Point, rectangle
from engine.research.evaluation.analyses.matching import by_screen
from engine.research.evaluation.report.content import Evaluation, Figure, tally

HALF_WIDTH, HALF_HEIGHT, LINE = 0.115, 0.075, 0.06
ROWS = (0.9, 0.635, 0.37, 0.105)


def _answers(evaluation: Evaluation) -> tuple[str, tuple[str, str], list[float]]:
    """What decides, its two answers, and the counts: flagged with and without cancer, and then cleared."""
    if best := evaluation.screener:
        cells = ("true-positives", "false-positives", "false-negatives", "true-negatives")
        counts = [best["rule-recall", cell].value for cell in cells]
        return f"the rule with {evaluation.name(best.arm)}", ("Called back", "Not called back"), counts
    best, level = evaluation.leader, evaluation.settings.headline
    contrast = by_screen(evaluation.sample, best.outcome.scored)
    alarms, is_case = best.outcome.alarms("by-screen", level)[:, contrast.visits], contrast.is_case
    counts = [(said & side).sum() / len(alarms) for said in (alarms, ~alarms) for side in (is_case, ~is_case)]
    return f"{evaluation.name(best.arm)} at {level:g}% specificity", ("Above the threshold", "Below it"), counts


def _why_rates_differ(evaluation: Evaluation) -> str:
    best = evaluation.screener
    if not (best and best.programme) or np.ptp(best.programme.screens.weight) == 0:
        return ""
    how = (
        "allows for screens with too little follow-up"
        if evaluation.settings.is_cohort
        else "takes the cases, with their earlier screens, back to their share of a population"
    )
    return f" These counts are not weighted. The call-back rate in the findings {how}, so it can differ from them."


def flow_figure(evaluation: Evaluation) -> Figure:
    sample, (rule, answers, counts) = evaluation.sample, _answers(evaluation)
    read, judged, analysed = len(sample.visits), round(sum(counts)), len(sample.cohort)
    outcomes = ("Cancer within a year", "No cancer") if evaluation.screener else ("Of cases", "Of controls")
    areas: list[Area] = []
    lines: list[Line] = []
    points: list[Point] = []

    def box(x: float, y: float, title: str, number: str, tone: str = "accent") -> None:
        areas.append(rectangle(x - HALF_WIDTH, x + HALF_WIDTH, y - HALF_HEIGHT, y + HALF_HEIGHT, tone, 0.13))
        points.append(Point(x, y + LINE / 2, "", "text", title, f"{title}: {number}"))
        points.append(Point(x, y - LINE / 2, "", "text", number, f"{title}: {number}"))

    def join(start: float, end: float, row: int) -> None:
        middle = (ROWS[row] + ROWS[row + 1]) / 2
        path = [(start, ROWS[row] - HALF_HEIGHT), (start, middle), (end, middle), (end, ROWS[row + 1] + HALF_HEIGHT)]
        lines.append(Line(path, "muted"))

    people = counted(len(np.unique(sample.visits.rows.woman)), *evaluation.people)
    box(0.5, ROWS[0], f"Read: {people}", counted(read, "sample"))
    box(0.5, ROWS[1], "Screens tested", f"{judged:,}")
    join(0.5, 0.5, 0)
    middle = (ROWS[0] + ROWS[1]) / 2
    repeats = int((~sample.is_screen).sum())
    for x, title, count in (
        (0.13, "Left out", read - analysed),
        (0.87, "Repeats" if analysed - judged == repeats else "Repeats, or not tested", analysed - judged),
    ):
        if count:
            box(x, middle, title, f"{count:,}", "muted")
            lines.append(Line([(0.5, middle), (x + np.sign(0.5 - x) * HALF_WIDTH, middle)], "muted"))
    for x, answer, own in ((0.255, answers[0], counts[:2]), (0.745, answers[1], counts[2:])):
        box(x, ROWS[2], answer, tally(sum(own)))
        join(0.5, x, 1)
        for side, outcome, screens, tone in zip((-1, 1), outcomes, own, ("elevated", "normal"), strict=True):
            box(x + side * 0.1225, ROWS[3], outcome, tally(screens), tone)
            join(x, x + side * 0.1225, 2)
    room = named_axis(0, 1, {})
    chart = Chart(f"Flow of samples, under {rule}", room, room, [], areas, lines, points, is_ruled=False)
    averaged = " Counts are means over the repeats." if len(evaluation.leader.outcome.score) > 1 else ""
    note = f"The first table says why samples were left out.{averaged}{_why_rates_differ(evaluation)}"
    return Figure("flow", note, [chart], 62)

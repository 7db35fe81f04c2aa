"""The parts on the rule that a lab would run, and on the size of study that would pin its figures down."""

from engine.core.datafiles import ReadableTable
from engine.core.formatting import listed
from engine.research.evaluation.analyses.programme import ROUND, uses_own_categories
from engine.research.evaluation.analyses.results import Result
from engine.research.evaluation.report.content import Evaluation, Part, cell, figure, tally

RULE_NAMES = {
    "rule-recall": "Called back",
    "rule-scan": "Sent to a scan",
    "rule-severe": "Severe",
    ROUND: "Scan, then or at a repeat",
}


def categories_in_words(evaluation: Evaluation) -> str:
    """Say which methods are judged by the protocol, and which by categories of their own."""
    judged = [result for result in evaluation.results if result.programme]
    own = [
        evaluation.name(result.arm)
        for result in judged
        if any(uses_own_categories(evaluation.sample, trial.model) for trial in result.outcome.trials)
    ]
    protocol = evaluation.sample.protocols_in_words
    if not own:
        return f"The categories are those of {protocol}."
    others = f" Any other follows {protocol}." if len(own) < len(judged) else ""
    return f"For {listed(own, 4)}, the categories are the method's own, and do not rest on a risk.{others}"


def _two_by_two(evaluation: Evaluation, result: Result, rule: str) -> ReadableTable:
    tp, fp, fn, tn = (
        result[rule, name].value for name in ("true-positives", "false-positives", "false-negatives", "true-negatives")
    )
    columns = {"Cancer within a year": (tp, fn), "No cancer": (fp, tn)}
    flagged, cleared = (result[rule, f"{name}-in-cases"].value for name in ("false-positives", "true-negatives"))
    if flagged + cleared > 0:  # weighting back leaves the specificity that of the controls, all but exactly
        del columns["No cancer"]
        columns |= {"Cancer later": (flagged, cleared), "Controls": (fp - flagged, tn - cleared)}
    yes, no = zip(*columns.values(), strict=True)
    rows = {RULE_NAMES[rule]: yes, "Not": no, "All": tuple(map(sum, columns.values()))}
    return ReadableTable(
        title=f"{evaluation.name(result.arm)}: {RULE_NAMES[rule].lower()}",
        headers=["Screens", *columns, "All"],
        rows=[[name, *map(tally, (*counts, sum(counts)))] for name, counts in rows.items()],
    )


def rule_part(evaluation: Evaluation) -> Part:
    if not (best := evaluation.screener):
        return Part("")

    def rates(result: Result) -> list[list[str]]:
        styles = {"sensitivity": ".1%", "specificity": ".2%", "ppv": ".2%"}
        return [
            [
                name,
                *(figure(result[rule, what], style) or "–" for what, style in styles.items()),
                figure(result[rule, "npv"], ".3%", False) or "–",
            ]
            for rule, name in RULE_NAMES.items()
            if (rule, "sensitivity") in result.metrics
        ]

    text = (
        "Each screen is answered as OvScreen would, with the guards, the critical rules and any run of Intermediates. "
        f"{categories_in_words(evaluation)} Called back is Intermediate or above, and a scan is Elevated or above."
    )
    averaged = " Counts are means over the repeats." if len(best.outcome.score) > 1 else ""
    accuracy = ReadableTable(
        title="Accuracy of the rule",
        headers=["Method", "Answer", "Sensitivity", "Specificity", "PPV", "NPV"],
        rows=evaluation.rows(rates),
        note=evaluation.population
        + (
            " So a case's earlier screens count for little here, and there is no PPV where no control is flagged."
            if not evaluation.settings.is_cohort
            else ""
        ),
    )
    tables = [_two_by_two(evaluation, best, "rule-recall"), _two_by_two(evaluation, best, "rule-scan"), accuracy]
    return Part("The rule as it runs", [text + evaluation.counted_by_screen + averaged], tables=tables)


def study_size_part(evaluation: Evaluation) -> Part:
    precision, level = evaluation.settings.precision, evaluation.settings.headline
    columns = {
        "This study has": cell("by-screen", "cases", ",.0f"),
        f"Sensitivity at {level:g}%, ± {precision:g} points": cell("study-size", "cancers-for-sensitivity", ",.0f"),
        f"AUC ± {precision / 100:g}": cell("study-size", "cancers-for-auc", ",.0f"),
        f"Observed ÷ expected ± {precision:g}%": cell("study-size", "cancers-for-observed-over-expected", ",.0f"),
    }
    note = (
        "Cancers with a screen in the horizon before diagnosis, for a 95% interval of that width if the figures by "
        "screen hold. Sensitivity is at a fixed threshold, and for the AUC the controls grow in step."
    )
    return Part("Cancers needed", tables=evaluation.table("For a given precision", columns, note))

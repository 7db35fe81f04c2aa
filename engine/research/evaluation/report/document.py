"""The whole report: its findings in plain sentences first, and its methods last."""

from collections.abc import Collection

from engine.core.datafiles import ReadableTable
from engine.core.formatting import listed
from engine.reports.wording import NOT_A_DEVICE
from engine.research.evaluation.analyses.settings import Arm
from engine.research.evaluation.report.accuracy import accuracy_part, comparisons_part, groups_part, lead_time_part
from engine.research.evaluation.report.calibration import calibration_part, decision_part
from engine.research.evaluation.report.cohort import cohort_part
from engine.research.evaluation.report.content import Evaluation, Part, cell
from engine.research.evaluation.report.departures import departures
from engine.research.evaluation.report.ensembles import ensemble_parts
from engine.research.evaluation.report.findings import findings, scheme_in_words
from engine.research.evaluation.report.papers import abrego_part, blyuss_part, russell_part, vazquez_part
from engine.research.evaluation.report.programme import programme_part
from engine.research.evaluation.report.rule import rule_part, study_size_part


def _methods_part(evaluation: Evaluation) -> Part:
    described = {result.arm.method: result.outcome.trials[0].model.description for result in evaluation.results}
    learning = (
        "Only the thresholds for each specificity were learned from this cohort, as a model file holds none."
        if evaluation.settings.scheme == "locked"
        else "Scaling, selection, calibration and thresholds were learned inside each training part."
    )
    text = [
        f"The figures come from {scheme_in_words(evaluation)}. {learning} No visit's score uses a later visit."
        + (
            " The exception is the panel's baseline, which uses the date of diagnosis as in its paper."
            if evaluation.settings.hindsight
            else ""
        ),
        "Intervals are 95%. Those of an AUC and of a difference in AUC are DeLong's, in Obuchowski's form for repeated "
        "samples. Those of a proportion are Wilson's, and that of observed ÷ expected is Jeffreys's, each for the "
        "number of independent samples that the data are worth. A calibration slope's errors are robust likewise. "
        "Bands and sensitivities on the curve come from resampling people. Over repeats, estimates and limits are "
        "averaged. No interval includes the variation between training sets.",
        NOT_A_DEVICE,
    ]
    panels = dict.fromkeys(result.arm.markers for result in evaluation.results)
    rows = [
        *map(list, described.items()),
        ["Panels", "; ".join(listed(panel, most=120) for panel in panels)],
        *map(list, evaluation.provenance),
    ]
    return Part(
        "Methods",
        text,
        tables=[
            departures(evaluation),
            ReadableTable(
                title="To repeat this analysis",
                headers=["", ""],
                rows=rows,
                note="A method is described as it was first fitted.",
            ),
        ],
    )


ON_THE_CURVE = "These sensitivities are read off the ROC curve. The one above is at a threshold set on controls."


def parts(evaluation: Evaluation, shown: Collection[Arm] | None = None) -> list[Part]:
    """`shown` limits the arms that charts draw."""
    drawn = [result for result in evaluation.results if shown is None or result.arm in shown]
    level = evaluation.settings.headline
    summary = {
        "AUC": cell("last-visit", "auc"),
        f"Sensitivity at {level:g}%": cell("last-visit", f"curve-sensitivity-at-{level:g}", ".1%"),
        "AUC by screen": cell("by-screen", "auc", interval=False),
        "Observed ÷ expected": cell("calibration", "observed-over-expected", ".2f"),
    }
    every = [
        Part(
            "Findings", findings(evaluation), tables=evaluation.table("In brief, by last visit", summary, ON_THE_CURVE)
        ),
        cohort_part(evaluation),
        accuracy_part(evaluation, drawn),
        rule_part(evaluation),
        calibration_part(evaluation, drawn),
        decision_part(evaluation, drawn),
        programme_part(evaluation),
        *ensemble_parts(evaluation),
        groups_part(evaluation, drawn),
        comparisons_part(evaluation),
        lead_time_part(evaluation),
        study_size_part(evaluation),
        blyuss_part(evaluation),
        russell_part(evaluation),
        vazquez_part(evaluation),
        abrego_part(evaluation),
        _methods_part(evaluation),
    ]
    return [part for part in every if part.text or part.tables or part.figures]

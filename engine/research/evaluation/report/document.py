"""The whole report: its findings in plain sentences first, and its methods last."""

from collections.abc import Collection

from engine.core.datafiles import ReadableTable
from engine.core.formatting import listed
from engine.reports.wording import small_print
from engine.research.evaluation.analyses.matching import HEADLINE
from engine.research.evaluation.analyses.settings import Arm
from engine.research.evaluation.report.accuracy import (
    MOST_CURVES,
    accuracy_part,
    comparisons_part,
    groups_part,
    lead_time_part,
    roc_chart,
)
from engine.research.evaluation.report.calibration import calibration_part, decision_part
from engine.research.evaluation.report.cohort import cohort_part
from engine.research.evaluation.report.content import Evaluation, Figure, Part, cell
from engine.research.evaluation.report.departures import (
    ABREGO,
    BLYUSS,
    NENE,
    RUSSELL,
    VAZQUEZ,
    departures,
    papers_followed,
)
from engine.research.evaluation.report.ensembles import ensemble_parts
from engine.research.evaluation.report.findings import answer, findings, scheme_in_words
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
        small_print(evaluation.sample.disease),
    ]
    panels = dict.fromkeys(result.arm.markers for result in evaluation.results)
    rows = [
        *([method, evaluation.said(words)] for method, words in described.items()),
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


def findings_part(evaluation: Evaluation) -> Part:
    """Make page 1. Its figure has the best method, its baseline and any locked models, or all if they are few."""
    level, best, drawn = evaluation.settings.headline, evaluation.leader, evaluation.results
    if len(drawn) > MOST_CURVES:
        drawn = [r for r in drawn if r is best or r.arm == best.baseline or r.outcome.is_locked]
    title = f"Sensitivity for cancers diagnosed {evaluation.horizon}"
    caption = "ROC curves with their AUCs, and 95% bands from resampling. Each person counts once."
    figures = [Figure("headline", caption, [roc_chart(evaluation, drawn, HEADLINE, title)], 62)]
    summary = {
        "AUC": cell(HEADLINE, "auc"),
        f"Sensitivity, set for {level:g}% specificity": cell(HEADLINE, f"sensitivity-at-{level:g}", ".0%"),
        "Observed ÷ expected": cell("calibration", "observed-over-expected", ".2f"),
    }
    return Part(
        "Findings",
        findings(evaluation),
        figures if HEADLINE in best.curves else [],
        evaluation.table("In brief", summary) if len(evaluation.results) > 1 else [],
        answer=answer(evaluation),
    )


def parts(evaluation: Evaluation, shown: Collection[Arm] | None = None) -> list[Part]:
    """Make the report. A paper whose method is evaluated comes first. `shown` limits the arms that charts draw."""
    drawn = [result for result in evaluation.results if shown is None or result.arm in shown]
    of_papers = {
        ABREGO: [abrego_part(evaluation)],
        BLYUSS: [blyuss_part(evaluation)],
        RUSSELL: [russell_part(evaluation)],
        VAZQUEZ: [vazquez_part(evaluation)],
        NENE: ensemble_parts(evaluation),
    }
    followed = papers_followed(evaluation)
    every = [
        findings_part(evaluation),
        *(part for paper, own in of_papers.items() if paper in followed for part in own),
        cohort_part(evaluation),
        accuracy_part(evaluation, drawn),
        comparisons_part(evaluation),
        rule_part(evaluation),
        calibration_part(evaluation, drawn),
        decision_part(evaluation, drawn),
        programme_part(evaluation),
        groups_part(evaluation, drawn),
        lead_time_part(evaluation),
        study_size_part(evaluation),
        *(part for paper, own in of_papers.items() if paper not in followed for part in own),
        _methods_part(evaluation),
    ]
    return [part for part in every if part.text or part.tables or part.figures]

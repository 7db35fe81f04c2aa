"""The whole report: its findings in plain sentences first, and its methods last."""

from collections.abc import Collection

from engine.core.datafiles import Finding
from engine.core.formatting import counted, listed
from engine.reports.wording import NOT_A_DEVICE
from engine.research.evaluation.analyses.settings import Arm
from engine.research.evaluation.report.accuracy import (
    abrego_part,
    accuracy_part,
    comparisons_part,
    groups_part,
    lead_time_part,
)
from engine.research.evaluation.report.cohort import cohort_part
from engine.research.evaluation.report.content import Evaluation, Part, cell, figure
from engine.research.evaluation.report.ensembles import ensemble_parts
from engine.research.evaluation.report.programme import calibration_part, programme_part

FEW_CASES = 50
SIGNIFICANT = 0.05


def design_in_words(evaluation: Evaluation) -> str:
    settings, one = evaluation.settings, evaluation.people[0]
    return {
        "cross-validation": f"{settings.folds}-fold cross-validation by {one}, stratified and "
        + (f"repeated {settings.repeats} times" if settings.repeats > 1 else "run once"),
        "split": f"one stratified split by {one}, with {settings.validation_percent:g}% kept for validation",
        "locked": "scoring with locked models, none refitted",
    }[settings.design]


def _comparisons(evaluation: Evaluation) -> str:
    compared = [(r, r.baseline) for r in evaluation.results if r.baseline and ("last-visit", "delong-p") in r.metrics]
    clear = [
        f"{evaluation.name(result.arm)} is {abs(gain):.3f} {'above' if gain > 0 else 'below'} "
        + evaluation.name(baseline)
        for result, baseline in compared
        if result["last-visit", "delong-p"].value < SIGNIFICANT
        and (gain := result["last-visit", "auc-difference"].value)
    ]
    if not compared:
        return ""
    opening = f"Of {counted(len(compared), 'paired comparison')} of AUC,"
    if not clear:
        return f"{opening} none shows a difference beyond chance. That does not show the methods to be equal."
    verb, more = "shows" if len(clear) == 1 else "show", "; and others" * (len(clear) > 3)
    return f"{opening} {len(clear)} {verb} a difference beyond chance: {'; '.join(clear[:3])}{more}."


def findings(evaluation: Evaluation) -> list[str]:
    sample, best, several = evaluation.sample, evaluation.leader, len(evaluation.results) > 1
    cases, name = int(sample.has_cancer.sum()), evaluation.name(best.arm)
    area = best["last-visit", "auc"]
    sentences = [
        f"The cohort has {counted(cases, 'case')} and {counted(len(sample.has_cancer) - cases, 'control')}, with "
        f"{counted(len(sample.cohort), 'sample')}. The figures come from {design_in_words(evaluation)}.",
        f"{'The highest AUC by last visit is that of' if several else 'By last visit, the AUC of'} {name}"
        f"{':' if several else ' is'} {figure(area)}. With its threshold set for 90% specificity it finds "
        f"{figure(best['last-visit', 'sensitivity-at-90'], '.0%')} of cases and clears "
        f"{figure(best['last-visit', 'specificity-at-90'], '.0%', False)} of controls."
        + " That is no better than chance." * (area.lower <= 0.5 <= area.upper)
        + " That is worse than chance: the marker may fall in cases, or the outcomes be reversed." * (area.upper < 0.5),
        _comparisons(evaluation),
    ]
    if earlier := figure(best["1-to-2-years", "auc"]):
        sentences.append(f"One to two years before diagnosis, the AUC of {name} is {earlier}.")
    if lead := figure(best["lasting-alarm", "median-lead-time"], ".1f"):
        sentences.append(
            f"In the cases that it finds, an alarm that stays on begins a median of {lead} years before diagnosis."
        )
    if screener := evaluation.screener:
        sentences.append(
            f"In a screened population, {evaluation.name(screener.arm)} would predict "
            f"{screener['calibration', 'predicted-over-observed'].value:.2f} times the cancers that occur, call back "
            f"{1 - screener['programme', 'share-normal'].value:.1%} of screens, and flag "
            f"{figure(screener['programme', 'sensitivity'], '.0%')} of cancers in the year before diagnosis."
        )
    cautions = [
        "The best of several is partly so by luck; confirm it on a new cohort." * several,
        f"With {counted(cases, 'case')}, the intervals matter more than the estimates." * (cases < FEW_CASES),
    ]
    return list(filter(None, [*sentences, " ".join(filter(None, cautions)), *evaluation.left_out]))


def _methods_part(evaluation: Evaluation) -> Part:
    described = {result.arm.method: result.outcome.trials[0].model.description for result in evaluation.results}
    learning = (
        "Only the thresholds for each specificity were learned from this cohort, as a model file holds none."
        if evaluation.settings.design == "locked"
        else "Scaling, selection, calibration and thresholds were learned inside each training part."
    )
    text = [
        f"The design is {design_in_words(evaluation)}. {learning} No visit's score uses a later visit."
        + " The exception is the panel's baseline, which uses the date of diagnosis as in its paper."
        * evaluation.settings.hindsight,
        "Intervals are 95%. Those of an AUC and of a difference in AUC are DeLong's, in Obuchowski's form for repeated "
        "samples. Those of a proportion are Wilson's, for the number of independent samples that the data are worth. "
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
            Finding(
                title="To repeat this analysis",
                headers=["", ""],
                rows=rows,
                note="A method is described as it was first fitted.",
            )
        ],
    )


def parts(evaluation: Evaluation, shown: Collection[Arm] | None = None) -> list[Part]:
    """`shown` limits the arms that charts draw."""
    drawn = [result for result in evaluation.results if shown is None or result.arm in shown]
    summary = {
        "AUC": cell("last-visit", "auc"),
        "Sensitivity at 90%": cell("last-visit", "curve-sensitivity-at-90", ".1%"),
        "AUC by screen": cell("by-screen", "auc", interval=False),
        "Predicted ÷ occurring": cell("calibration", "predicted-over-observed", ".2f"),
    }
    every = [
        Part("Findings", findings(evaluation), tables=evaluation.table("In brief, by last visit", summary)),
        cohort_part(evaluation),
        accuracy_part(evaluation, drawn),
        *ensemble_parts(evaluation),
        groups_part(evaluation),
        comparisons_part(evaluation),
        lead_time_part(evaluation),
        calibration_part(evaluation, drawn),
        programme_part(evaluation),
        abrego_part(evaluation),
        _methods_part(evaluation),
    ]
    return [part for part in every if part.text or part.tables or part.figures]

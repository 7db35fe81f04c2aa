"""An evaluation's findings, in plain sentences. They claim only what its design and its intervals support."""

from engine.core.formatting import counted
from engine.research.evaluation.analyses.results import Result
from engine.research.evaluation.report.calibration import verdict
from engine.research.evaluation.report.content import Evaluation, figure

FEW_CASES = 50
SIGNIFICANT = 0.05
MOST_VERDICTS = 4


def scheme_in_words(evaluation: Evaluation) -> str:
    settings, one = evaluation.settings, evaluation.people[0]
    scheme = {
        "cross-validation": f"{settings.folds}-fold cross-validation by {one}, stratified and "
        + (f"repeated {settings.repeats} times" if settings.repeats > 1 else "run once"),
        "split": f"one stratified split by {one}, with {settings.validation_percent:g}% kept for validation",
        "locked": "scoring with locked models, none refitted",
    }[settings.scheme]
    if settings.fitted_methods and any(result.outcome.is_locked for result in evaluation.results):
        return f"{scheme}, in which no locked model is refitted"
    return scheme


def _opening(evaluation: Evaluation) -> str:
    sample, settings = evaluation.sample, evaluation.settings
    cases = int(sample.has_cancer.sum())
    return (
        f"The cohort has {counted(cases, 'case')} and {counted(len(sample.has_cancer) - cases, 'control')}, with "
        f"{counted(len(sample.cohort), 'sample')}. It is taken as "
        f"{'a whole cohort' if settings.is_cohort else 'a case-control study'}. The figures come from "
        f"{scheme_in_words(evaluation)}."
        + (f" The only cases trained on are: {settings.train_on}." if settings.train_on else "")
        + (f" The only cases tested on are: {settings.test_on}." if settings.test_on else "")
    )


def _accuracy(evaluation: Evaluation, best: Result) -> str:
    area, level, name = best["last-visit", "auc"], f"{evaluation.settings.headline:g}", evaluation.name(best.arm)
    if ("last-visit", "auc") not in best.metrics:
        return "Too few cases or controls have a screen with these markers for any AUC."
    opening = f"By last visit, the AUC of {name} is"
    if len(evaluation.results) > 1:
        opening = f"The highest AUC by last visit is that of {name}:"
    return (
        f"{opening} {figure(area)}. With its threshold set for {level}% specificity it finds "
        f"{figure(best['last-visit', f'sensitivity-at-{level}'], '.0%')} of cases and clears "
        f"{figure(best['last-visit', f'specificity-at-{level}'], '.1%', False)} of controls."
        + (" That is no better than chance." if area.upper >= 0.5 and not evaluation.is_above(area, 0.5) else "")
        + (
            " That is worse than chance: the marker may fall in cases, or the outcomes be reversed."
            if area.upper < 0.5
            else ""
        )
    )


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
    several = " The tests are not corrected for their number." * (len(compared) > 1)
    return f"{opening} {len(clear)} {verb} a difference beyond chance: {'; '.join(clear[:3])}{more}.{several}"


def _earliness(evaluation: Evaluation, best: Result) -> str:
    sentences, earlier, gain = [], best["1-to-2-years", "auc"], best["lasting-alarm", "years-beyond-chance"]
    if figure(earlier):
        chance = ", which is no better than chance" if not evaluation.is_above(earlier, 0.5) else ""
        name = evaluation.name(best.arm)
        sentences.append(f"One to two years before diagnosis, the AUC of {name} is {figure(earlier)}{chance}.")
    if evaluation.is_above(gain, 0):
        years, chance = (figure(best["lasting-alarm", f"{whose}median-lead-time"], ".1f") for whose in ("", "chance-"))
        share, by_chance = (figure(best["lasting-alarm", f"{whose}share"], ".0%") for whose in ("", "chance-"))
        sentences.append(
            f"In {share} of cases an alarm stays on, from a median of {years} years before diagnosis. By chance alone, "
            f"{by_chance} have one{(f', from {chance} years' if chance else '')}."
        )
    elif figure(gain):
        sentences.append("It shows no lead time beyond what chance alarms give.")
    return " ".join(sentences)


def _rule(evaluation: Evaluation, best: Result) -> str:
    return (
        f"With the protocol's rules for high and doubtful results, {evaluation.name(best.arm)} calls back "
        f"{figure(best['rule-recall', 'sensitivity'], '.0%')} of the screens in the year before a cancer, and "
        f"{1 - best['rule-recall', 'specificity'].value:.1%} of the others."
    )


def findings(evaluation: Evaluation) -> list[str]:
    best, screener, cases = evaluation.leader, evaluation.screener, int(evaluation.sample.has_cancer.sum())
    sentences = [*evaluation.not_a_validation, _opening(evaluation), _accuracy(evaluation, best)]
    sentences += [_comparisons(evaluation), _earliness(evaluation, best)]
    if screener:
        # Each locked model is there to be judged, so a good one must not hide another's failure.
        judged = [r for r in evaluation.results if r.programme and r.outcome.is_locked] or [screener]
        sentences += [_rule(evaluation, screener), *(verdict(evaluation, each) for each in judged[:MOST_VERDICTS])]
    cautions = [
        "The best of several is partly so by luck; confirm it on a new cohort." * (len(evaluation.results) > 1),
        (f"With {counted(cases, 'case')}, the intervals matter more than the estimates." if cases < FEW_CASES else ""),
    ]
    return list(filter(None, [*sentences, " ".join(filter(None, cautions)), *evaluation.left_out]))

"""An evaluation's findings, in plain sentences. They claim only what its design and its intervals support."""

import math

from engine.core.formatting import counted, listed, p_value
from engine.methods.cutoff import CutoffCard
from engine.research.evaluation.analyses.adjusted import BY_AGE, BY_SET, within
from engine.research.evaluation.analyses.comparisons import AT_CUT_OFF
from engine.research.evaluation.analyses.estimates import Estimate
from engine.research.evaluation.analyses.matching import FEWEST_FOR_DELONG, HEADLINE
from engine.research.evaluation.analyses.results import Result
from engine.research.evaluation.analyses.settings import Arm
from engine.research.evaluation.cautions import untraced_cancers
from engine.research.evaluation.report.calibration import verdict
from engine.research.evaluation.report.content import Evaluation, figure, panel_name, tally

FEW_CASES = 50
SIGNIFICANT = 0.05
MOST_VERDICTS = 4
MOST_DIFFERENCES = 3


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


def _like_chance(evaluation: Evaluation, area: Estimate, cases: Estimate) -> str:
    """Say why an AUC is not held to be beyond chance, since its printed interval may leave out 0.5."""
    if area.lower > 0.5:
        return f"no better than chance could give the best of {len(evaluation.results)} methods and panels"
    return "too few cancers to tell it from chance" if cases.value < FEWEST_FOR_DELONG else "no better than chance"


def _unless_beyond_chance(evaluation: Evaluation, best: Result, analysis: str) -> str:
    area, cases = best[analysis, "auc"], best[analysis, "cases"]
    return "" if evaluation.is_above(area, 0.5) else f", which is {_like_chance(evaluation, area, cases)}"


def answer(evaluation: Evaluation) -> str:
    """Say how well the best method finds the cancers that a risk speaks of. It has page 1's only sensitivity."""
    best, level = evaluation.leader, f"{evaluation.settings.headline:g}"
    area, name = best[HEADLINE, "auc"], evaluation.name(best.arm)
    if (HEADLINE, "auc") not in best.metrics:
        return "Too few cases or controls have a screen with these markers for any AUC."
    cancers = f"the {counted(int(best[HEADLINE, 'cases'].value), 'cancer')} diagnosed {evaluation.horizon}"
    cancers += " of a screen" if evaluation.sample.horizon_months else ""
    whose = f"the highest AUC is that of {name}:" if len(evaluation.results) > 1 else f"the AUC of {name} is"
    sentences = [
        f"For {cancers}, {whose} {figure(area)}. With its threshold set for {level}% specificity it finds "
        f"{figure(best[HEADLINE, f'sensitivity-at-{level}'], '.0%')} of them and clears "
        f"{figure(best[HEADLINE, f'specificity-at-{level}'], '.1%', False)} of controls."
    ]
    if area.upper < 0.5:
        sentences.append("That is worse than chance: the marker may fall in cases, or the outcomes be reversed.")
    elif not evaluation.is_above(area, 0.5):
        sentences.append(f"That is {_like_chance(evaluation, area, best[HEADLINE, 'cases'])}.")
    return " ".join([*sentences, *_confounding(evaluation, best)])


def _confounding(evaluation: Evaluation, best: Result) -> list[str]:
    if not evaluation.confounders:
        return []
    which, analysis = listed(evaluation.confounders), within(evaluation.confounders)
    opening = f"But cases and controls differ in {which}, and that alone can give such figures."
    if (analysis, "auc") not in best.metrics:
        return [opening, f"Too few of them share a {which} for an AUC within it, so this cohort cannot test a method."]
    chance = _unless_beyond_chance(evaluation, best, analysis)
    cases = counted(int(best[analysis, "cases"].value), "case")
    sentences = [opening, f"Within the same {which}, the AUC is {figure(best[analysis, 'auc'])} on {cases}{chance}."]
    if not evaluation.can_test(best):
        sentences.append("Those are under half of the cases and may be unlike the rest, so no skill is claimed.")
    return sentences


def _interval_cancers(evaluation: Evaluation) -> list[str]:
    programmes = [(evaluation.name(each.arm), each.programme.metrics) for each in evaluation.results if each.programme]
    return untraced_cancers(programmes, "the sensitivity and the AUC are too high")


def _adjusted(evaluation: Evaluation, best: Result) -> str:
    sentences = [
        f"{words} the AUC is {figure(best[analysis, 'auc'])}, on {tally(best[analysis, 'cases'].value)} cases."
        for analysis, words in ((BY_SET, "Within the matched sets"), (BY_AGE, "Adjusted for age"))
        if (analysis, "auc") in best.metrics
    ]
    if late := int(best["last-visit", "cases"].value - best[HEADLINE, "cases"].value):
        sentences.append(
            f"Another {counted(late, 'cancer')} came longer after the last screen. With them, the AUC is "
            f"{figure(best['last-visit', 'auc'], interval=False)}."
        )
    return " ".join(sentences)


def _comparisons(evaluation: Evaluation) -> str:
    """Where cases and controls differ in site, lot or platform, only a difference within those counts."""
    analysis = within(evaluation.confounders) if evaluation.confounders else HEADLINE
    tested = filter(evaluation.can_test, evaluation.results)
    compared = [(r, r.baseline) for r in tested if r.baseline and (analysis, "delong-p") in r.metrics]
    clear = [
        f"{evaluation.name(result.arm)} is {abs(gain):.3f} {'above' if gain > 0 else 'below'} "
        + evaluation.name(baseline)
        for result, baseline in compared
        if result[analysis, "delong-p"].value < SIGNIFICANT and (gain := result[analysis, "auc-difference"].value)
    ]
    if not compared:
        return ""
    where = f" within the same {listed(evaluation.confounders)}" if evaluation.confounders else ""
    opening = f"Of {counted(len(compared), 'paired comparison')} of AUC{where},"
    if not clear:
        return f"{opening} none shows a difference beyond chance. That does not show the methods to be equal."
    verb = "shows" if len(clear) == 1 else "show"
    named = "; ".join(clear[:MOST_DIFFERENCES] + (["and others"] if len(clear) > MOST_DIFFERENCES else []))
    several = " The tests are not corrected for their number." if len(compared) > 1 else ""
    return f"{opening} {len(clear)} {verb} a difference beyond chance: {named}.{several}"


def _cut_off_in_words(evaluation: Evaluation, arm: Arm) -> str:
    """Name its level, if it is one marker's and the same in every fold."""
    cards = [trial.model.card for result in evaluation.results if result.arm == arm for trial in result.outcome.trials]
    levels = {
        each for card in cards if isinstance(card, CutoffCard) and not card.falling for each in card.cutoffs.items()
    }
    if len(levels) != 1:
        return f"the cut-off on {panel_name(arm)}"
    ((marker, level),) = levels
    return f"a {marker} cut-off of {level:g}"


def _against_the_cut_off(evaluation: Evaluation) -> str:
    rivals = [result for result in evaluation.results if (AT_CUT_OFF, "mcnemar-p") in result.metrics]
    own = next((result for result in rivals if result.outcome.is_locked or result is evaluation.leader), None)
    if not own or not own.baseline or evaluation.confounders:
        return ""
    gained, lost = (tally(own[AT_CUT_OFF, f"found-by-{who}-only"].value) for who in ("this", "baseline"))
    return (
        f"With no more false alarms than {_cut_off_in_words(evaluation, own.baseline)} gives, "
        f"{evaluation.name(own.arm)} finds {gained} of the cancers that the cut-off misses, and misses {lost} of "
        f"those that it finds (McNemar's p: {p_value(own[AT_CUT_OFF, 'mcnemar-p'].value)})."
    )


def _earliness(evaluation: Evaluation, best: Result) -> str:
    if evaluation.confounders:  # whoever reads high throughout has years of alarms
        return f"No lead time is claimed, since the difference in {listed(evaluation.confounders)} would give one."
    sentences, earlier, gain = [], best["1-to-2-years", "auc"], best["lasting-alarm", "years-beyond-chance"]
    if figure(earlier):
        chance = _unless_beyond_chance(evaluation, best, "1-to-2-years")
        name = evaluation.name(best.arm)
        sentences.append(f"One to two years before diagnosis, the AUC of {name} is {figure(earlier)}{chance}.")
    if evaluation.is_above(gain, 0):
        years = figure(best["lasting-alarm", "median-lead-time"], ".1f")
        sentences.append(
            f"An alarm that stays on starts a median of {years} years before diagnosis, and cases have more years of "
            "such alarms than chance gives."
        )
    elif figure(gain) and math.isnan(gain.lower):
        sentences.append("There are too few cancers or controls to tell a lead time from chance.")
    elif figure(gain):
        sentences.append("It shows no lead time beyond what chance alarms give.")
    return " ".join(sentences)


def _rule(evaluation: Evaluation, best: Result) -> str:
    return (
        f"Under {evaluation.protocol_in_words}, with the rules for high and doubtful results, "
        f"{evaluation.name(best.arm)} calls back {1 - best['rule-recall', 'specificity'].value:.1%} of the screens "
        "that no cancer follows within a year."
    )


def _cautions(evaluation: Evaluation) -> str:
    cases, cautions = int(evaluation.leader[HEADLINE, "cases"].value), []
    if len(evaluation.results) > 1:
        cautions.append("The best of several is partly so by luck; confirm it on a new cohort.")
    if cases < FEW_CASES:
        cautions.append(f"With {counted(cases, 'case')}, the intervals matter more than the estimates.")
    return " ".join(cautions)


def findings(evaluation: Evaluation) -> list[str]:
    best, screener = evaluation.leader, evaluation.screener
    sentences = [
        *evaluation.not_a_validation,
        _opening(evaluation),
        answer(evaluation),
        *evaluation.unread_batches,
        *_interval_cancers(evaluation),
        _adjusted(evaluation, best),
        f"{_comparisons(evaluation)} {_against_the_cut_off(evaluation)}".strip(),
        _earliness(evaluation, best),
    ]
    if screener:
        # Each locked model is there to be judged, so a good one must not hide another's failure.
        judged = [r for r in evaluation.results if r.programme and r.outcome.is_locked] or [screener]
        sentences += [_rule(evaluation, screener), *(verdict(evaluation, each) for each in judged[:MOST_VERDICTS])]
    return list(filter(None, [*sentences, _cautions(evaluation), *evaluation.left_out]))

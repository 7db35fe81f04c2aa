"""Whether risks come true, and whether acting on them does more good than harm.

Only a whole cohort can test the level of the risks. Cases and controls can test their likelihood ratios.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engine.core.columns import Floats, Ints, Mask
from engine.methods.logistic import logistic, logit, regress
from engine.methods.panel.fitting import robust_errors
from engine.research.evaluation.analyses.estimates import Estimate, Metrics, Z, averaged, mean, proportion
from engine.research.evaluation.analyses.matching import by_sample
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.analyses.screens import Screens
from engine.research.evaluation.analyses.validation import Outcome

RISK_BANDS = np.array([0, 1 / 20_000, 1 / 3500, 1 / 500, 1 / 50, 1 / 5, 1])
RATIO_BANDS = np.array([0, 0.3, 1, 3, 10, 100, np.inf])
DECISIONS = (10_000, 3500, 1000, 500, 100, 50, 20, 5)  # 1 in so many: the risks from which someone might act
FURTHEST_LOG_ODDS = 34.5  # where `logit` stops


@dataclass(frozen=True)
class Band:
    """Of risks or, in a case-control study, of likelihood ratios."""

    low: float
    high: float
    cases: float  # screens, on average over the repeats
    controls: float
    predicted: float
    observed: Estimate  # with no interval where the band cannot give one


@dataclass(frozen=True)
class ScreenOutcomes:
    """Some screens' outcomes, with the ln likelihood ratios that they were given, by repeat."""

    log_factor: Floats
    prior_log_odds: Floats
    occurs: Mask
    woman: Ints
    weight: Floats


def evidence_of(sample: Participants, outcome: Outcome, screens: Screens) -> ScreenOutcomes:
    """In a cohort, every screen at her own prior. Otherwise matched cases and controls, at the odds of their mix.

    Either way, every screen in the year before a cancer counts. Her last alone would make the evidence look stronger.
    """
    visits, occurs, weight, prior = screens.visits, screens.occurs, screens.weight, sample.prior[screens.visits]
    if not sample.settings.is_cohort:
        contrast = by_sample(sample, sample.mask_of(visits[occurs | ~sample.of_case[visits]]))
        kept = contrast.weight > 0
        visits, occurs, weight = contrast.visits[kept], contrast.is_case[kept], contrast.weight[kept]
        prior = np.full(len(visits), np.average(occurs, weights=weight))
    log_factor = outcome.log_factor[:, visits].clip(-2 * FURTHEST_LOG_ODDS, 2 * FURTHEST_LOG_ODDS)
    return ScreenOutcomes(log_factor, logit(prior), occurs, sample.cohort.woman[visits], weight)


def observed_over_expected(risk: Floats, occurs: Mask, woman: Ints, weight: Floats) -> Estimate:
    """Jeffreys's interval for a Poisson count: the number of independent cancers that these are worth."""
    from scipy.special import gammaincinv  # slow to load

    observed = float(weight @ occurs)
    ratio = observed / float(weight @ risk)
    residuals = np.bincount(woman, weight * (occurs - ratio * risk))
    worth = min(observed**2 / max(float(residuals @ residuals), 1e-12), 4 * len(np.unique(woman[occurs])))
    return Estimate(ratio, *(ratio * gammaincinv(worth + 0.5, (0.025, 0.975)) / worth).tolist())


def slope(log_odds: Floats, occurs: Mask, woman: Ints, weight: Floats) -> Estimate:
    """Of the outcome's log odds on the model's. NaN where cases and controls do not overlap, as it has no limit."""
    log_odds = log_odds.clip(-FURTHEST_LOG_ODDS, FURTHEST_LOG_ODDS)
    if min(log_odds[side].max() - log_odds[~side].min() for side in (occurs, ~occurs)) <= 0:
        return Estimate(math.nan)
    fit = regress(log_odds[:, None], occurs, weight, ridge=1e-9)
    value, error = float(fit.terms[1]), float(robust_errors(fit, log_odds[:, None], occurs, weight, woman)[1])
    return Estimate(value, value - Z * error, value + Z * error)


def intercept(log_odds: Floats, occurs: Mask, woman: Ints, weight: Floats) -> Estimate:
    """What must be added to all the log odds for as many cancers to be predicted as occur."""
    from scipy.optimize import brentq

    log_odds = log_odds.clip(-FURTHEST_LOG_ODDS, FURTHEST_LOG_ODDS)
    shift = float(brentq(lambda shift: weight @ (logistic(log_odds + shift) - occurs), -99, 99))
    risk = logistic(log_odds + shift)
    residuals = np.bincount(woman, weight * (occurs - risk))
    reach = Z * math.sqrt(residuals @ residuals) / max(float(weight @ (risk * (1 - risk))), 1e-12)
    return Estimate(shift, shift - reach, shift + reach)


def net_benefit(screens: Screens, threshold: float) -> tuple[float, float]:
    """For each screen: of acting from that risk, and of acting on everyone (Vickers and Elkin 2006)."""
    gain = screens.weight * np.where(screens.occurs, 1, -threshold / (1 - threshold)) / screens.weight.sum()
    return float(((screens.risk >= threshold) @ gain).mean()), float(gain.sum())


def _risk_band(screens: Screens, low: float, high: float) -> Band | None:
    repeat, at = np.nonzero((screens.risk >= low) & ((screens.risk < high) | (high == 1)))
    if not len(at):
        return None
    occurs, weight, repeats = screens.occurs[at], screens.weight[at], len(screens.risk)
    predicted = float(np.average(screens.risk[repeat, at], weights=weight))
    observed = proportion(occurs, screens.woman[at], weight)
    return Band(low, high, occurs.sum() / repeats, (~occurs).sum() / repeats, predicted, observed)


def _ratio_band(evidence: ScreenOutcomes, low: float, high: float) -> Band | None:
    ratio, occurs = np.exp(evidence.log_factor), evidence.occurs
    if not (within := (ratio >= low) & (ratio < high)).any():
        return None
    cases, controls = ((within & side).sum() / len(within) for side in (occurs, ~occurs))
    # With each side's weights summing to 1, odds are likelihood ratios.
    weight = within * evidence.weight / np.bincount(occurs, evidence.weight)[occurs.astype(int)]
    predicted = float((weight * logistic(evidence.log_factor)).sum() / (weight * logistic(-evidence.log_factor)).sum())
    observed = Estimate(math.nan)
    if min(cases, controls) >= 1:
        shares = [
            averaged(proportion(each[side], evidence.woman[side], evidence.weight[side]) for each in within)
            for side in (occurs, ~occurs)
        ]
        value = shares[0].value / shares[1].value
        down, up = (
            math.hypot(math.log(a / shares[0].value), math.log(b / shares[1].value))
            for a, b in zip(shares[0][1:], shares[1][:0:-1], strict=True)
        )
        observed = Estimate(value, value * math.exp(-down), value * math.exp(up))
    return Band(low, high, cases, controls, predicted, observed)


def _scaled_brier(screens: Screens, risk: Floats) -> Estimate:
    """The share by which it betters giving everyone the cohort's own rate. The interval is by the delta method."""
    errors, plain = (risk - screens.occurs) ** 2, (screens.prevalence - screens.occurs) ** 2
    usual = np.average(plain, weights=screens.weight)
    ratio = np.average(errors, weights=screens.weight) / usual
    return mean(1 - ratio - (errors - ratio * plain) / usual, screens.woman, most=1, weight=screens.weight)


def _of_a_cohort(screens: Screens) -> dict[str, Estimate]:
    outcomes = screens.occurs, screens.woman, screens.weight
    ratio = averaged(observed_over_expected(risk, *outcomes) for risk in screens.risk)
    brier = averaged(mean((risk - screens.occurs) ** 2, screens.woman, 0, 1, screens.weight) for risk in screens.risk)
    return {
        "observed": Estimate(float(screens.weight @ screens.occurs)),
        "expected": Estimate(float((screens.risk @ screens.weight).mean())),
        "observed-over-expected": ratio,
        "predicted-over-observed": Estimate(1 / ratio.value, 1 / ratio.upper, 1 / ratio.lower),
        "intercept": averaged(intercept(logit(risk), *outcomes) for risk in screens.risk),
        "slope": averaged(slope(logit(risk), *outcomes) for risk in screens.risk),
        "brier": brier,
        "scaled-brier": averaged(_scaled_brier(screens, risk) for risk in screens.risk),
    }


def calibration(sample: Participants, outcome: Outcome, screens: Screens) -> tuple[Metrics, list[Band]]:
    if sample.settings.is_cohort:
        own, bands = _of_a_cohort(screens), [_risk_band(screens, *ends) for ends in pairwise(RISK_BANDS)]
    elif (evidence := evidence_of(sample, outcome, screens)).occurs.any():
        outcomes = evidence.occurs, evidence.woman, evidence.weight
        own = {"slope": averaged(slope(each, *outcomes) for each in evidence.log_factor)}
        bands = [_ratio_band(evidence, *ends) for ends in pairwise(RATIO_BANDS)]
    else:
        own, bands = {}, []
    metrics = {("calibration", name): estimate for name, estimate in own.items()}
    for one_in in (one_in for one_in in DECISIONS if 1 / one_in <= screens.highest_threshold):
        benefit, of_all = net_benefit(screens, 1 / one_in)
        metrics["decision-curve", f"net-benefit-at-1-in-{one_in}"] = Estimate(benefit)
        metrics["decision-curve", f"net-benefit-of-all-at-1-in-{one_in}"] = Estimate(of_all)
    return metrics, list(filter(None, bands))

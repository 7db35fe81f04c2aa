"""Two years of a carriers' clinic whose true risks are known, for the watch on the live model."""

import numpy as np

from engine.quality.watch import GivenRisks, Verdict, risk_years, verdict

ALERTS = (Verdict.RISKS_TOO_LOW, Verdict.RISKS_TOO_HIGH)


def two_years(seed, times_wrong, women=5000, incidence=0.006):
    """Each is tested every four months. A sixth of the screens before a cancer look like anyone's."""
    random = np.random.default_rng(seed)
    diagnosed = random.exponential(1 / incidence, women)
    time = (random.uniform(0, 1 / 3, women)[:, None] + np.arange(6) / 3).ravel()
    woman = np.repeat(np.arange(women), 6)
    is_sick = diagnosed[woman] - time <= 1
    score = random.normal(1.5 * (is_sick & (random.random(len(time)) < 5 / 6)))
    odds = np.expm1(incidence) * (1 / 6 + 5 / 6 * np.exp(1.5 * score - 1.5**2 / 2)) * times_wrong
    managed_as = np.where(score > 1.5, 2, 1)
    known_by_then = np.where(diagnosed <= 2, diagnosed, np.inf)[woman]
    return GivenRisks(woman, time, odds / (1 + odds), managed_as, known_by_then, np.full(len(time), np.inf))


def verdicts_each_quarter(given):
    for now in np.arange(0.25, 2.01, 0.25):
        so_far = given.take(given.time <= now)
        so_far.diagnosed = np.where(so_far.diagnosed <= now, so_far.diagnosed, np.inf)
        yield verdict(risk_years(so_far, np.ones(len(so_far), dtype=bool), now))


def share_alerted(times_wrong, runs):
    return np.mean(
        [any(each in ALERTS for each in verdicts_each_quarter(two_years(seed, times_wrong))) for seed in range(runs)]
    )

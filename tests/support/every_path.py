"""The default model's likelihoods by brute force, written from docs/methods.md with none of its code.

Every path of states and rungs is listed, and each is a multivariate normal. It can manage three results.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp
from scipy.stats import fisk

UP = (1.5, 3, 6, 12, 24, 48)


class Step(NamedTuple):
    state: str
    chance: float
    carry: float
    noise: float  # as a multiple of hers
    rung: float


def gains(median, spread):
    """Each rung's share of a log-logistic gain."""
    edges = [0, *(np.array(UP) / np.sqrt(2)), np.inf]
    return dict(zip((0, *UP), np.diff(fisk.cdf(edges, 1 / spread, scale=median)), strict=True))


def steps_from(own, state, gap, premenopausal):
    years = np.hypot(gap, 0.04)
    memory = own["memory"] + (0.85 - own["memory"]) * np.exp(-years / np.exp(own["log_memory_years"]))
    memory *= np.isfinite(gap)
    span, spread = 1.3 * np.tanh(years / 1.3), np.sqrt(3 * own["sigma2_gamma"]) / np.pi
    if state == "rising":
        goes_on, noise = np.exp(-years / own["rise_years"]), 0.3 + 0.8 * (0.85 - memory)
        later = gains(np.exp(own["mu_growth"]) * np.sqrt(span) / own["unit"], 1.4 * spread)
        return [Step(state, goes_on * share, 1, noise, rung) for rung, share in later.items()]

    lives = {"passing": np.exp(own["log_episode_years"]), "lasting": 5}
    ends = {kind: 1 - np.exp(-years / life) for kind, life in lives.items()}
    often = 1 + premenopausal * (np.exp(own["log_pre_episodes"]) - 1)
    shares = {"passing": 1 - own["lasting"], "lasting": own["lasting"] * 5 / lives["passing"]}
    rates = {-5: "low_rate", 3: "slight_rate", 6: "small_rate", 12: "large_rate", 24: "huge_rate"}
    odds = {
        (kind, rung): own[rate] * often * shares[kind] * ends[kind] for kind in lives for rung, rate in rates.items()
    }
    calm = 1 / (1 + sum(odds.values()))
    begins = own["prevalence"] * (1 - np.exp(-years / own["onset_years"]))
    first = gains(np.exp(own["mu_gamma"]) * span**1.5 / own["unit"], spread)
    first[0] /= 2

    fates = [Step("well", 1, memory, 1 - memory**2, 0)]
    if state != "well":
        fates = [Step(state, 1 - ends[state], 1, 0.3 + 4 * (0.85 - memory), 0), Step("well", ends[state], 0, 1, 0)]
    onward = [(kind, calm * each, rung) for (kind, rung), each in odds.items()]
    onward += [("rising", begins * share, rung) for rung, share in first.items()]
    return [
        fate._replace(state=after or fate.state, chance=fate.chance * chance, rung=rung)
        for fate, (after, chance, rung) in itertools.product(fates, [(None, calm, 0), *onward])
    ]


def log_likelihoods(own, ages, results, premenopausal=0.0):
    """Give ln density of her results in health, and ln of that in a rise times the rise's weight."""
    paths = [()]
    for gap in np.diff(ages, prepend=-np.inf):
        steps = {
            state: steps_from(own, state, gap, premenopausal) for state in ("well", "passing", "lasting", "rising")
        }
        paths = [(*path, step) for path in paths for step in steps[path[-1].state if path else "well"]]
    is_rising = np.array([path[-1].state == "rising" for path in paths])
    chance, carry, share, rung = np.array([[step[1:] for step in path] for path in paths]).transpose(2, 0, 1)

    before = own["pre_shift"] + own["pre_slope"] * (ages - 50)
    residuals = np.log(results + 4) - own["mu_theta"] - own["slope"] * (ages - 60) - premenopausal * before
    off = residuals - carry * np.append(0, residuals[:-1]) - rung * own["unit"]
    of_baseline = own["sigma2_theta"] * (1 - carry)[:, :, None] * (1 - carry)[:, None, :]
    of_jump = (np.where(rung < 0, 2.5, 0.36 * rung) * own["unit"]) ** 2
    usual, logs = own["sigma2"] * (1 + premenopausal * (np.exp(own["log_pre_noise"]) - 1)), []
    for power, weight in ((-1, 1 / 6), (0, 2 / 3), (1, 1 / 6)):
        variances = share * usual * np.exp(power * own["log_noise_ratio"]) + of_jump
        covariance = of_baseline + variances[:, :, None] * np.eye(len(ages))
        misfit = (off * np.linalg.solve(covariance, off[..., None])[..., 0]).sum(axis=1)
        with np.errstate(divide="ignore"):
            logs.append(np.log(weight * chance.prod(axis=1)) - 0.5 * (misfit + np.linalg.slogdet(covariance)[1]))
    logs = np.array(logs)
    return logsumexp(logs[:, ~is_rising]), logsumexp(logs[:, is_rising])

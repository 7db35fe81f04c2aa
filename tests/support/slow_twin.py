"""The change-point models by brute force: dense matrices, every pattern of episodes and fine fixed grids.

It reads the parameter files itself and shares no code with the engine.
"""

import itertools
from functools import cache

import numpy as np
from scipy.special import logsumexp
from scipy.stats import lognorm, multivariate_normal, norm, truncnorm


@cache
def quadrature(grid, **duration):
    """The edges and ln masses of the years since an onset, and the points and ln masses of a standard normal."""
    edges = np.linspace(0, duration["max"], grid[0] + 1)
    if "log_mean" in duration:
        cumulative = lognorm.cdf(edges, duration["log_sd"], scale=np.exp(duration["log_mean"]))
    else:
        mean, sd = duration["mean"], duration["sd"]
        cumulative = truncnorm.cdf(edges, -mean / sd, (duration["max"] - mean) / sd, mean, sd)
    standard = np.linspace(-8, 8, grid[1])
    log_rate_masses = norm.logpdf(standard) - logsumexp(norm.logpdf(standard))
    return edges, np.log(np.diff(cumulative) / cumulative[-1] + 1e-300), standard, log_rate_masses


def log_rise_ratio(ages, residuals, covariance, now, duration, marker, grid, since=-np.inf):
    """ln likelihood ratio of a rise, averaged over the years since its onset and its rate.

    Only onsets after the age `since` are counted.
    """
    edges, log_masses, standard, log_rate_masses = quadrature(grid, **duration)
    years = (edges[1:] + edges[:-1]) / 2
    medians = np.exp(marker["mu_gamma"]) * years ** marker.get("rate_by_years", 0)
    rates = np.outer(medians, np.exp(np.sqrt(marker["sigma2_gamma"]) * standard))
    log_masses = log_masses + np.log(np.clip((now - since - edges[:-1]) / edges[1], 1e-300, 1))

    x = np.maximum(ages - (now - years)[:, None], 0)
    weighted = x @ np.linalg.inv(covariance)
    a, b = weighted @ residuals, (weighted * x).sum(axis=1)
    terms = a[:, None] * rates - b[:, None] * rates**2 / 2 + log_masses[:, None] + log_rate_masses
    return terms.max() + np.log(np.exp(np.maximum(terms - terms.max(), -100)).sum())


def couple(log_factors, mu, eta, spill=0):
    states = np.array(list(itertools.product((0, 1), repeat=len(mu))))
    rising = states.sum(axis=1)
    log_prior = states @ mu + eta * rising * (rising - 1) / 2
    seconds = [sorted(factor for factor in state * log_factors if factor > 0)[:-1] for state in states]
    discounts = [sum(f + np.log((1 - spill) * np.exp(-f) + spill) for f in each) if spill else 0 for each in seconds]
    return logsumexp(log_prior + states @ log_factors - discounts) - logsumexp(log_prior)


def published_score(parameters, ages, results):
    log_factors = []
    for name, marker in parameters["markers"].items():
        seen = ~np.isnan(results[name])
        residuals = np.log(results[name][seen] + 4) - marker["mu_theta"]
        covariance = marker["sigma2"] * np.eye(seen.sum()) + marker["sigma2_theta"]
        log_factors.append(
            log_rise_ratio(ages[seen], residuals, covariance, ages[-1], parameters["tau"], marker, (2000, 1500))
        )
    return couple(log_factors, [parameters["mu_I"]] * len(log_factors), parameters["eta_I"])


def decayed(curve, gap):
    return curve["far"] + (curve["near"] - curve["far"]) * np.exp(-gap / curve["years"])


def ways_on(parameters, episodes, noise, kind, gap, is_settled):
    """Yield each way's chance, the kind it leads to, and its carry, mean and variance (docs/earlier-models.md)."""
    course, memory = parameters["episode_course"], decayed(parameters["memory"], gap) if gap < np.inf else 0
    odds = [decayed(course["arrival"], gap) * episode["odds"] for episode in episodes]
    holds = 0 if kind is None else decayed({"near": 1, "far": course["lasting"], "years": course["years"]}, gap)
    free = (1 - holds) / (1 + sum(odds))
    for new, episode in enumerate(episodes):
        yield free * odds[new], new, 0, episode["height"], episode["variance"] + noise
    if kind is None:
        yield free, None, memory, 0, noise * (1 - memory**2)
        return
    fades, wobble = decayed(course["fading"], gap), (1 - course["shared"]) * episodes[kind]["variance"]
    yield holds, kind, 1, 0, 2 * noise * (1 - memory) + 2 * wobble * (1 - holds) ** 2 * fades * (not is_settled)
    yield free * fades, kind, 0.55, 0, noise + (0.2 * episodes[kind]["height"]) ** 2
    yield free * (1 - fades), None, 0, 0, noise


def episode_patterns(parameters, episodes, noise, ages, settles=True, kind=None, so_far=()):
    """Each way through the visits: its probability, and the mean and covariance of her departures."""
    visit = len(so_far)
    if visit == len(ages):
        chances, carries, shifts, variances = np.array(so_far).T
        spread = np.linalg.inv(np.eye(visit) - np.diag(carries[1:], -1))
        yield chances.prod(), spread @ shifts, spread @ np.diag(variances) @ spread.T
        return
    gap = ages[visit] - ages[visit - 1] if visit else np.inf
    began = max((at for at, (_, carry, *_) in enumerate(so_far) if carry != 1), default=0)
    is_settled = settles and visit and ages[visit - 1] - ages[began] >= 0.75
    for chance, following, *step in ways_on(parameters, episodes, noise, kind, gap, is_settled):
        yield from episode_patterns(parameters, episodes, noise, ages, settles, following, (*so_far, (chance, *step)))


def round_start(ages):
    first = len(ages) - 1
    while first and ages[first] - ages[first - 1] < 0.3 and ages[-1] - ages[first - 1] <= 0.55:
        first -= 1
    return ages[first]


def default_marker_likelihoods(parameters, name, ages, values, premenopausal=False):
    """One marker's exact ln likelihoods, without and with a rise. Nothing makes their ratio climb."""
    marker = parameters["markers"][name]
    level = {"at_age": 60, "slope": 0, "noise_scale": 1}
    level |= marker["premenopausal" if premenopausal else "postmenopausal"]
    now, opened, seen = ages[-1], round_start(ages), ~np.isnan(values)
    ages = ages[seen]
    residuals = np.log(values[seen] + 4) - level["mean"] - level["slope"] * (ages - level["at_age"])
    healthy, case = [], []
    for noise in marker["noise"]:
        variance = noise["variance"] * level["noise_scale"]
        for chance, mean, added in episode_patterns(parameters, marker["episodes"], variance, ages):
            covariance = added + marker["sigma2_theta"]
            healthy.append(np.log(chance * noise["weight"]) + multivariate_normal.logpdf(residuals, mean, covariance))
            ratios = [
                log_rise_ratio(
                    ages, residuals - mean, covariance, end, parameters["duration"], marker, (200, 120), since
                )
                for end, since in [(opened, -np.inf), *[(now, opened)] * int(now > opened)]
            ]
            case.append(healthy[-1] + logsumexp(ratios))
    return logsumexp(healthy), logsumexp(case)


def corrected(parameters, ages, results, log_factor):
    corrections = parameters["lead_corrections" if np.isnan(results["HE4"]).all() else "corrections"]
    opened = max(age for age, gap in zip(ages, np.diff(ages, prepend=-np.inf), strict=True) if gap >= 0.3)
    kind = "first" if len(ages) == 1 else "routine"
    if 0 < ages[-1] - opened <= 0.55:
        kind = "later_repeat" if ages[-2] - opened >= 4 / 52 else "repeat"
    shift = np.interp(log_factor, corrections["at"], corrections[kind])
    if "repeat" in kind:
        before, now = np.log(results["CA125"][-2:] + 4)
        fall = (before - now) / parameters["markers"]["CA125"]["noise"][1]["variance"] ** 0.5
        shift += corrections["fallen"] * np.clip((fall - 0.5) / 2, 0, 1)
    return log_factor + shift

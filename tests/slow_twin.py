"""The change-point models by brute force: dense matrices, every pattern of episodes and fine fixed grids.

It reads the parameter files itself and shares no code with the engine.
"""

import itertools

import numpy as np
from scipy.special import logsumexp
from scipy.stats import lognorm, multivariate_normal, norm, truncnorm


def log_rise_ratio(ages, residuals, covariance, now, duration, marker, grid):
    """ln likelihood ratio of a rise, averaged over the years since its onset and its rate."""
    edges = np.linspace(0, duration["max"], grid[0] + 1)
    if "log_mean" in duration:
        cumulative = lognorm.cdf(edges, duration["log_sd"], scale=np.exp(duration["log_mean"]))
    else:
        mean, sd = duration["mean"], duration["sd"]
        cumulative = truncnorm.cdf(edges, -mean / sd, (duration["max"] - mean) / sd, mean, sd)
    log_masses = np.log(np.diff(cumulative) / cumulative[-1] + 1e-300)
    standard = np.linspace(-8, 8, grid[1])
    rates = np.exp(marker["mu_gamma"] + np.sqrt(marker["sigma2_gamma"]) * standard)
    log_rate_masses = norm.logpdf(standard) - logsumexp(norm.logpdf(standard))

    x = np.maximum(ages - (now - (edges[1:] + edges[:-1]) / 2)[:, None], 0)
    weighted = x @ np.linalg.inv(covariance)
    a, b = weighted @ residuals, (weighted * x).sum(axis=1)
    terms = np.outer(a, rates) - np.outer(b, rates**2) / 2 + log_masses[:, None] + log_rate_masses
    return terms.max() + np.log(np.exp(terms - terms.max()).sum())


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


def episode_patterns(ages, episodes, course):
    """Each way to cover the visits with episodes: its probability, and the mean and covariance that it adds."""
    odds = {None: 1, **{kind: episode["odds"] for kind, episode in enumerate(episodes)}}
    for ways in itertools.product([*odds, "goes on"], repeat=len(ages)):
        chance, mean, covariance = 1.0, np.zeros(len(ages)), np.zeros((len(ages), len(ages)))
        kind = start = None
        for visit, way in enumerate(ways):
            lasts = 0.0
            if kind is not None:
                fading = np.exp(-(ages[visit] - ages[visit - 1]) / course["years"])
                lasts = course["lasting"] + (1 - course["lasting"]) * fading
            if way == "goes on":
                chance *= lasts
            else:
                chance *= (1 - lasts) * odds[way] / sum(odds.values())
                kind, start = way, visit
            if kind is not None:
                mean[visit] = episodes[kind]["height"]
                covariance[start : visit + 1, start : visit + 1] = course["shared"] * episodes[kind]["variance"]
                run = np.arange(start, visit + 1)
                covariance[run, run] = episodes[kind]["variance"]
        if chance > 0:
            yield chance, mean, covariance


def default_marker_likelihoods(parameters, name, ages, values, premenopausal=False):
    """One marker's exact ln likelihoods, without and with a rise. Nothing makes their ratio monotone."""
    marker = parameters["markers"][name]
    level = {"at_age": 60, "slope": 0, "noise_scale": 1}
    level |= marker["premenopausal" if premenopausal else "postmenopausal"]
    now, seen = ages[-1], ~np.isnan(values)
    ages = ages[seen]
    residuals = np.log(values[seen] + 4) - level["mean"] - level["slope"] * (ages - level["at_age"])
    healthy, case = [], []
    for chance, mean, added in episode_patterns(ages, marker["episodes"], parameters["episode_course"]):
        for noise in marker["noise"]:
            diagonal = noise["variance"] * level["noise_scale"] * np.eye(len(ages))
            covariance = added + diagonal + marker["sigma2_theta"]
            log_weight = np.log(chance * noise["weight"]) + multivariate_normal.logpdf(residuals, mean, covariance)
            ratio = log_rise_ratio(ages, residuals - mean, covariance, now, parameters["duration"], marker, (250, 200))
            healthy.append(log_weight)
            case.append(log_weight + ratio)
    return logsumexp(healthy), logsumexp(case)

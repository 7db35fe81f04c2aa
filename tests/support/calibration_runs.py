"""Simulation-based calibration (Talts et al. 2018): the truth's rank among a correct sampler's draws is uniform."""

import numpy as np
from scipy.stats import chisquare, norm

from engine.core.progress import in_parallel, silent
from engine.domain.cohort import ABOVE, BELOW, LIMIT
from engine.methods.changepoint.default.fitting import fit as default
from engine.methods.changepoint.default.fitting.chain import GAP_ROUNDING
from engine.methods.changepoint.default.fitting.priors import COUPLING_PRIOR, healthy_priors, rise_priors
from engine.methods.changepoint.default.parameters import NOT_FITTED
from engine.methods.changepoint.default.simulated import replicate
from engine.methods.changepoint.sampling import published
from engine.methods.changepoint.sampling.replicates import published_replicate
from engine.methods.changepoint.sampling.series import Series, Spread
from engine.methods.changepoint.sampling.settings import DefaultSettings, PublishedSettings
from engine.methods.priors import Beta, InverseGamma, Normal, of_marker

MARKERS = ["A", "B"]
KEPT = 19  # draws, so that there are 20 ranks
LONGEST = 3.0
UNIT = 0.1
REPEAT = np.exp(-6 * GAP_ROUNDING)  # years: a gap that the default sampler need not round
FIXED = {
    of_marker(name, m): value for m in MARKERS for name, value in (NOT_FITTED | {"unit": UNIT, "lasting": 0.2}).items()
}
LOWEST, HIGHEST = 2.3, 4.5


def design(random, women=24, cases=10):
    """Uneven visits with repeats, gaps, and a woman who never had the second marker."""
    counts = random.integers(1, 7, women)
    ages = [random.uniform(44, 64) + np.cumsum(random.choice([REPEAT, 1, 1], count)) for count in counts]
    series = [own[random.random(len(own)) >= 0.2 * marker] for marker in range(2) for own in ages]
    series[women] = series[women][:0]
    edges = np.cumsum([0, *map(len, series)])
    age = np.concatenate(series)
    anchor = np.array([own[-1] for own in ages[:cases]]) + random.uniform(-0.3, 0.3, cases)
    return Series(
        np.array([edges[: women + 1], edges[women:]]), age, age * 0, np.zeros(len(age), LIMIT), age < 50, anchor
    )


def censored(series, values):
    """A lab that reports the lowest tenth or so, and the highest few, as limits. The limits owe nothing to the data."""
    limits = np.zeros(len(values), LIMIT)
    limits["side"] = np.select([values < LOWEST, values > HIGHEST], [BELOW, ABOVE])
    limits["value"] = values = values.clip(LOWEST, HIGHEST)
    return series._replace(value=values, limits=limits)


def priors_for(method):
    if method == "changepoint-published":
        own = {"mu_gamma": Normal(mean=-1, variance=0.2), "sigma2": InverseGamma(shape=4, scale=0.15)}
        own["mu_theta"] = Normal(mean=2.9, variance=0.1)
        settings = PublishedSettings(markers=MARKERS, learn_onset=True, longest_rise=LONGEST, priors=own)
        return published.published_priors(settings) | {"mu_I": Beta(alpha=4, beta=3), "eta_I": Beta(alpha=2, beta=2)}
    # Episodes are made common, so that a small cohort tests their moves.
    own = healthy_priors(Spread(3.0, 0.3, UNIT), UNIT) | rise_priors(UNIT)
    own |= {
        "mu_theta": Normal(mean=2.9, variance=0.1),
        "huge_rate": Beta(alpha=2, beta=98),
        "small_rate": Beta(alpha=4, beta=36),
        "large_rate": Beta(alpha=3, beta=57),
    }
    return {"eta_I": COUPLING_PRIOR} | {
        of_marker(name, marker): prior for marker in MARKERS for name, prior in own.items()
    }


def ranks(method, runs, spacing):
    """For each parameter, the rank of its true value in each run."""
    priors = priors_for(method)
    sampler = default if method == "changepoint" else published

    def one(seed):
        random = np.random.default_rng([7, seed])
        truth = {name: float(prior.draw(random, 1)[0]) for name, prior in priors.items()}
        if sampler is published:
            truth["mu_I"] = np.log(truth["mu_I"] / (1 - truth["mu_I"]))
        series = design(random)
        draw = replicate if sampler is default else published_replicate
        series = censored(series, draw(FIXED | truth | {"longest": LONGEST}, series, MARKERS, random))
        settings = (DefaultSettings if sampler is default else PublishedSettings)(
            markers=MARKERS,
            seed=seed,
            chains=1,
            iterations=(KEPT + 6) * spacing,
            learn_onset=True,
            longest_rise=LONGEST,
        )
        fixed = {"fixed": FIXED} if sampler is default else {}
        draws = sampler.sample(series, MARKERS, priors, settings, (settings.iterations, 6 * spacing), silent, **fixed)
        return [int((draws[name][0, ::spacing] < truth[name]).sum()) for name in priors]

    return dict(zip(priors, np.array(in_parallel(one, range(runs), "", silent)).T, strict=True))


def least_p_value(found):
    """Over every parameter and three tests (shape, shift and spread), with Bonferroni's correction."""
    grid = np.arange(KEPT + 1) - KEPT / 2
    values = {}
    for name, rank in found.items():
        values[name, "shape"] = chisquare(np.bincount(rank // 4, minlength=5)).pvalue
        for test, power in (("shift", 1), ("spread", 2)):
            z = (((rank - KEPT / 2) ** power).mean() - (grid**power).mean()) / (grid**power).std() * np.sqrt(len(rank))
            values[name, test] = 2 * norm.sf(abs(z))
    worst = min(values, key=values.get)
    return min(values[worst] * len(values), 1.0), worst

"""Priors of the default model, scaled from the data so that any marker works."""

import math
from collections.abc import Sequence

from engine.core.datafiles import explained
from engine.methods.changepoint.default.parameters import DefaultMarker, DefaultParameters
from engine.methods.changepoint.sampling.series import Series, Spread, spread_of
from engine.methods.changepoint.sampling.settings import DefaultSettings
from engine.methods.priors import Beta, InverseGamma, Normal, Prior, PriorsFile, of_marker, overridden

NOISE = ("sigma2", "log_noise_ratio", "log_pre_noise", "memory", "log_memory_years")
MENOPAUSE = ("pre_shift", "pre_slope", "log_pre_noise", "log_pre_episodes")
CONJUGATE = ("mu_theta", "slope", "pre_shift", "pre_slope", "sigma2_theta", "mu_I")  # the others take a walk each
COUPLING_PRIOR = Normal(mean=1, variance=1)


def healthy_priors(spread: Spread, unit: float) -> dict[str, Prior]:
    """`unit` is the marker's usual noise, which for CA125 is about 0.1."""
    return {
        "mu_theta": Normal(mean=spread.centre, variance=4 * spread.total**2),
        "slope": Normal(mean=0, variance=(spread.total / 15) ** 2),
        "pre_shift": Normal(mean=0, variance=(spread.total / 2) ** 2),
        "pre_slope": Normal(mean=0, variance=(spread.total / 40) ** 2),
        "sigma2_theta": InverseGamma.around(max(spread.total**2 - unit**2, spread.total**2 / 4), shape=3),
        "sigma2": InverseGamma.around(unit**2, shape=3 if spread.within else 50),
        "log_noise_ratio": Normal(mean=1.15, variance=0.25**2),
        "log_pre_noise": Normal(mean=0.4, variance=0.4**2),
        "memory": Beta(alpha=2, beta=10),
        "small_rate": Beta(alpha=6, beta=1400),
        "large_rate": Beta(alpha=4, beta=3500),
        "huge_rate": Beta(alpha=3, beta=40_000),
        "log_pre_episodes": Normal(mean=0.7, variance=0.4**2),
        # Annual results cannot say how long an episode or her noise lasts, so these are firm. Repeats move them.
        "log_memory_years": Normal(mean=math.log(0.15), variance=0.3**2),
        "log_episode_years": Normal(mean=math.log(0.35), variance=0.3**2),
    }


def rise_priors(unit: float) -> dict[str, Prior]:
    return {
        "mu_gamma": Normal(mean=math.log(6 * unit), variance=0.7**2),
        "sigma2_gamma": InverseGamma.around(0.7, shape=8),
        "mu_growth": Normal(mean=math.log(3.5 * unit), variance=0.4**2),
        "mu_I": Normal(mean=0.5, variance=1.5**2),
    }


def _carried_over(base: DefaultMarker) -> dict[str, Prior]:
    """Give priors near the base's values for what a lab's own results seldom show."""
    sds = {"slope": 0.005, "pre_shift": 0.05, "pre_slope": 0.003, "log_pre_noise": 0.25, "log_pre_episodes": 0.25}
    return {name: Normal(mean=getattr(base, name), variance=sd**2) for name, sd in sds.items()}


def ladder_units(series: Series, markers: Sequence[str], base: DefaultParameters | None) -> list[float]:
    """Give each marker's usual noise. Without serial results it is the base's, or a third of the whole spread."""
    spreads = [spread_of(series, index) for index in range(len(markers))]
    return [
        spread.within or (base.markers[marker].unit if base else spread.total / 3)
        for marker, spread in zip(markers, spreads, strict=True)
    ]


def default_priors(
    series: Series, units: Sequence[float], settings: DefaultSettings, base: DefaultParameters | None
) -> dict[str, Prior]:
    """Give the priors of whatever is fitted. With a `base` to adapt, that is the healthy side alone."""
    defaults: dict[str, Prior] = {} if base else {"eta_I": COUPLING_PRIOR}
    for index, marker in enumerate(settings.markers):
        own = healthy_priors(spread_of(series, index), units[index])
        own |= _carried_over(base.markers[marker]) if base else rise_priors(units[index])
        if not settings.settled_disease.before_menopause:  # the cohort may not even be of women
            own |= dict.fromkeys(MENOPAUSE, Normal(mean=0, variance=1e-12))
        defaults |= {of_marker(name, marker): prior for name, prior in own.items()}
    if settings.transform == "log" and not base:
        with explained("The disease's priors"):
            known = PriorsFile.model_validate(settings.settled_disease.priors).root
        defaults = {name: known.get(name, prior) for name, prior in defaults.items()}
    return overridden(defaults, settings.priors)

"""Priors of the default model, scaled from the data so that any marker works."""

import math
from collections.abc import Sequence

import resources
from engine.core.datafiles import parse_as
from engine.methods.changepoint.parameters import DefaultMarker, DefaultParameters
from engine.methods.changepoint.sampling.default_state import CASE_SIDE, SHARED_CASE_SIDE
from engine.methods.changepoint.sampling.series import Series, Spread, spread_of
from engine.methods.changepoint.sampling.settings import DefaultSettings
from engine.methods.priors import Beta, InverseGamma, Normal, Prior, Priors, PriorsFile, of_marker, overridden

# Annual results cannot say how long an episode or her noise lasts, so these are firm. Repeats at 12 weeks move them.
SHARED_PRIORS: Priors = {
    "lasting": Beta(alpha=15, beta=135),
    "log_episode_years": Normal(mean=math.log(0.35), variance=0.2**2),
    "log_fading_years": Normal(mean=math.log(0.3), variance=0.4**2),
    "episode_shared": Beta(alpha=18, beta=2),
    "memory": Beta(alpha=2, beta=10),
    "log_memory_years": Normal(mean=math.log(0.15), variance=0.3**2),
    "eta_I": Normal(mean=1, variance=1),
    "mu_log_u": Normal(mean=0, variance=1),
    "sigma2_log_u": InverseGamma.around(0.6, shape=5),
}


def scaled_priors(spread: Spread, within: float) -> dict[str, Prior]:
    """In units of the marker's own variation. For CA125, `within` is about 0.1."""
    return {
        "mu_theta": Normal(mean=spread.centre, variance=4 * spread.total**2),
        "slope": Normal(mean=0, variance=(spread.total / 15) ** 2),
        "pre_shift": Normal(mean=0, variance=(spread.total / 2) ** 2),
        "pre_slope": Normal(mean=0, variance=(spread.total / 40) ** 2),
        "log_pre_noise": Normal(mean=0.4, variance=0.4**2),
        "sigma2_theta": InverseGamma.around(max(spread.total**2 - within**2, spread.total**2 / 4), shape=3),
        "sigma2": InverseGamma.around(within**2, shape=3 if spread.within else 50),
        "log_noise_ratio": Normal(mean=1.15, variance=0.25**2),
        "small_rate": Beta(alpha=4, beta=440),
        "large_rate": Beta(alpha=4, beta=2200),
        "huge_rate": Beta(alpha=3, beta=7000),
        "mu_gamma": Normal(mean=math.log(5 * within), variance=1),
        "sigma2_gamma": InverseGamma.around(0.6, shape=5),
        "rate_by_years": Normal(mean=-0.5, variance=0.25**2),
        "mu_I": Normal(mean=0.5, variance=1.5**2),
    }


def _carried_over(base: DefaultMarker) -> dict[str, Prior]:
    """What a lab's own results seldom show, for adapting a model."""
    pre, post = base.premenopausal, base.postmenopausal
    shift = pre.mean + pre.slope * (50 - pre.at_age) - post.mean - post.slope * (50 - post.at_age)
    return {
        "slope": Normal(mean=post.slope, variance=0.005**2),
        "pre_shift": Normal(mean=shift, variance=0.05**2),
        "pre_slope": Normal(mean=pre.slope - post.slope, variance=0.003**2),
        "log_pre_noise": Normal(mean=math.log(pre.noise_scale / post.noise_scale), variance=0.25**2),
    }


def episode_units(series: Series, markers: Sequence[str], base: DefaultParameters | None) -> list[float]:
    """Each marker's usual noise. Without serial results it is the base model's, or a third of the whole spread."""
    spreads = [spread_of(series, index) for index in range(len(markers))]
    return [
        spread.within or (base.markers[marker].usual_noise ** 0.5 if base else spread.total / 3)
        for marker, spread in zip(markers, spreads, strict=True)
    ]


def default_priors(
    series: Series, units: Sequence[float], settings: DefaultSettings, base: DefaultParameters | None
) -> dict[str, Prior]:
    defaults = dict(SHARED_PRIORS)
    for index, marker in enumerate(settings.markers):
        own = scaled_priors(spread_of(series, index), units[index]) | (
            _carried_over(base.markers[marker]) if base else {}
        )
        if settings.disease != "ovarian":  # the cohort may not even be of women
            own |= dict.fromkeys(("pre_shift", "pre_slope", "log_pre_noise"), Normal(mean=0, variance=1e-12))
        defaults |= {of_marker(name, marker): prior for name, prior in own.items()}
    if settings.transform == "log" and settings.disease == "ovarian" and not base:
        known = parse_as(PriorsFile, (resources.ROOT / "ovarian-priors.json").read_bytes(), "Priors").root
        defaults = {name: known.get(name, prior) for name, prior in defaults.items()}
    if base:
        defaults = {
            name: p for name, p in defaults.items() if name.partition("[")[0] not in CASE_SIDE + SHARED_CASE_SIDE
        }
    return overridden(defaults, settings.priors)

"""The model whose rises an adapted one keeps."""

import math

from engine.methods.changepoint.default.fitting.priors import healthy_priors, rise_priors
from engine.methods.changepoint.default.model import load_default
from engine.methods.changepoint.default.parameters import DefaultMarker, DefaultParameters
from engine.methods.changepoint.default.steps import FIRST_POWER, LONGEST_SPAN, PREMENOPAUSAL_AGE
from engine.methods.changepoint.parameters import EarlierMarker, EarlierParameters, LogNormalDuration
from engine.methods.changepoint.sampling.series import Spread
from engine.methods.contract import Stored
from engine.methods.priors import centre


def _in_todays_form(marker: EarlierMarker, duration: LogNormalDuration) -> DefaultMarker:
    """Keep how often it rises, how far by an annual visit, and how it differs with age and before the menopause."""
    unit, pre, post = math.sqrt(marker.usual_noise), marker.premenopausal, marker.postmenopausal
    usual = healthy_priors(Spread(post.mean, math.sqrt(marker.sigma2_theta), unit), unit) | rise_priors(unit)
    own = {name: centre(prior) for name, prior in usual.items()}
    # The straight rise's height was log-normal: its rate times its years.
    power, span = 1 + marker.rate_by_years, LONGEST_SPAN * math.tanh(1 / LONGEST_SPAN)
    before, after = (level.mean + level.slope * (PREMENOPAUSAL_AGE - level.at_age) for level in (pre, post))
    kept = {
        "mu_gamma": marker.mu_gamma + power * duration.log_mean - FIRST_POWER * math.log(span),
        "sigma2_gamma": marker.sigma2_gamma + (power * duration.log_sd) ** 2,
        "mu_I": marker.mu_I,
        "slope": post.slope,
        "pre_shift": before - after,
        "pre_slope": pre.slope - post.slope,
        "log_pre_noise": math.log(pre.noise_scale / post.noise_scale),
    }
    return DefaultMarker(**own | kept, unit=unit)


def base_to_adapt(parameters: bytes | None) -> DefaultParameters | None:
    if not parameters:
        return None
    base = load_default(Stored(parameters, "The base model")).card
    if isinstance(base, EarlierParameters):
        markers = {name: _in_todays_form(marker, base.duration) for name, marker in base.markers.items()}
        return DefaultParameters(method="changepoint", eta_I=base.eta_I, spill=base.spill, markers=markers)
    assert isinstance(base, DefaultParameters)
    return base

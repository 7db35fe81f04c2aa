"""The default model's draws, collapsed to the one set of parameters that it scores from."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.methods.changepoint.parameters import HIGHEST_MEMORY, DefaultParameters
from engine.methods.changepoint.sampling.chains import Draws
from engine.methods.changepoint.sampling.default_state import (
    ARRIVAL,
    CASE_SIDE,
    EPISODE_HEIGHTS,
    EPISODE_SDS,
    NEAR_MEMORY,
    NOISE_WEIGHTS,
    PREMENOPAUSAL_AGE,
    RATES,
    REFERENCE_AGE,
    USUAL_LEVEL,
)

# Of ln Bayes factor, for each SD of usual noise. For CA125, half as much again then raises the odds by a quarter.
LEAST_CLIMB = 0.06


def _healthy_side(own: Draws, unit: float) -> dict[str, Any]:
    """Posterior means, with the doubt about each mean added to the variance around it."""
    mean = {name: float(values.mean()) for name, values in own.items()}
    odds = [np.mean(own[name] / (1 - own[name])) for name in RATES]
    return {
        "postmenopausal": {"mean": mean["mu_theta"], "at_age": REFERENCE_AGE, "slope": mean["slope"]},
        "premenopausal": {
            "mean": mean["mu_theta"] + mean["slope"] * (PREMENOPAUSAL_AGE - REFERENCE_AGE) + mean["pre_shift"],
            "at_age": PREMENOPAUSAL_AGE,
            "slope": mean["slope"] + mean["pre_slope"],
            "noise_scale": math.exp(mean["log_pre_noise"]),
        },
        "sigma2_theta": mean["sigma2_theta"] + float(own["mu_theta"].var()),
        "noise": [
            {"weight": weight, "variance": float(np.mean(own["sigma2"] * np.exp(step * own["log_noise_ratio"])))}
            for step, weight in enumerate(NOISE_WEIGHTS, -USUAL_LEVEL)
        ],
        "episodes": [
            {"odds": float(np.clip(each, 1e-9, 1)), "height": unit * height, "variance": (unit * sd) ** 2}
            for each, height, sd in zip(odds, EPISODE_HEIGHTS, EPISODE_SDS, strict=True)
        ],
        "least_climb": LEAST_CLIMB / unit,
    }


def collapsed(
    draws: Draws, markers: Sequence[str], units: Sequence[float], base: DefaultParameters | None = None
) -> dict[str, Any]:
    parameters: dict[str, Any] = (
        base.model_dump(include={"eta_I", "spill", "duration", "corrections", "lead_corrections", "markers"})
        if base
        else {"markers": {}}
    )

    def years(name: str) -> float:
        return float(np.clip(np.exp(draws[name].mean()), 0.05, 30))

    lasting, shared, memory = (float(draws[name].mean()) for name in ("lasting", "episode_shared", "memory"))
    parameters["memory"] = {"near": NEAR_MEMORY, "far": min(memory, HIGHEST_MEMORY), "years": years("log_memory_years")}
    parameters["episode_course"] = {
        "shared": shared,
        "lasting": lasting,
        "years": years("log_episode_years"),
        "steady": False,
        "fading": {"near": 1, "far": 0, "years": years("log_fading_years")},
        "arrival": ARRIVAL._asdict(),
    }
    for marker, unit in zip(markers, units, strict=True):
        own = {name.removesuffix(f"[{marker}]"): values for name, values in draws.items()}
        fitted = parameters["markers"].setdefault(marker, {})
        fitted |= _healthy_side(own, unit)
        if base is None:
            fitted |= {name: float(own[name].mean()) for name in CASE_SIDE}
            fitted["sigma2_gamma"] = float(np.clip(fitted["sigma2_gamma"] + own["mu_gamma"].var(), 1e-3, 9))
    if base is None:
        centre = float(np.clip(draws["mu_log_u"].mean(), -3, 3))
        spread = float(np.clip(np.sqrt(draws["sigma2_log_u"].mean() + draws["mu_log_u"].var()), 0.2, 2))
        parameters["eta_I"] = float(draws["eta_I"].mean())
        parameters["duration"] = {
            "log_mean": centre,
            "log_sd": spread,
            "max": float(np.clip(np.exp(centre + 3 * spread), 5, 30)),
            "counted_to": "round",
        }
    return parameters

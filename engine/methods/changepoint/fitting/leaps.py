"""Long moves with the episodes summed out, which must be drawn afresh afterwards.

Without them a long episode can stand in for a high baseline, or a huge one for a steep rise, for thousands of
iterations. Each keeps the series' residuals in step with what it changes.
"""

import math
from typing import Any

from engine.methods.changepoint.fitting.draws import Random, accepts, log_normal
from engine.methods.changepoint.fitting.episodes import Workings, sum_forward
from engine.methods.changepoint.fitting.rises import gained
from engine.methods.changepoint.fitting.series import Series
from engine.methods.compiled import kernel


@kernel
def _log_likelihood(work: Workings, level: int, count: int) -> float:
    sum_forward(work, level, 0, count)
    return float(work.steps[count].before)


@kernel
def leap_baseline(random: Random, work: Workings, level: int, count: int, baseline: float, variance: float) -> float:
    """By the gap between two of her results, or between one and the population's mean, in either direction."""
    steps = work.steps
    one, other = steps[int(random.random() * count)].residual, steps[int(random.random() * count)].residual
    shift = (one - (other if random.random() < 0.4 else -baseline)) * (1 if random.random() < 0.5 else -1)
    current = _log_likelihood(work, level, count) + log_normal(baseline, 0.0, variance)
    for visit in range(count):
        steps[visit].residual -= shift
    if accepts(random, _log_likelihood(work, level, count) + log_normal(baseline + shift, 0.0, variance) - current):
        return float(baseline + shift)
    for visit in range(count):
        steps[visit].residual += shift
    return baseline


@kernel
def leap_rate(
    random: Random, work: Workings, level: int, series: Series, marker: int, case: int, rise: Any, own: Any
) -> None:
    start, count = series.starts[marker, case], series.starts[marker, case + 1] - series.starts[marker, case]
    step = 0.6 * random.standard_normal()
    current = _log_likelihood(work, level, count) + log_normal(rise.log_rate, own.mu_gamma, own.sigma2_gamma)
    for visit in range(count):
        work.steps[visit].residual -= math.expm1(step) * gained(series, rise, case, start + visit)
    proposed = _log_likelihood(work, level, count) + log_normal(rise.log_rate + step, own.mu_gamma, own.sigma2_gamma)
    if accepts(random, proposed - current):
        rise.log_rate += step
        rise.rate = math.exp(rise.log_rate)
        return
    for visit in range(count):
        work.steps[visit].residual += math.expm1(step) * gained(series, rise, case, start + visit)

"""Healthy women's results, drawn from a model whose rise is a straight line."""

import math

import numpy as np

from engine.core.columns import Floats
from engine.domain.cohort import Cohort
from engine.methods.changepoint.scale import to_result_scale
from engine.methods.changepoint.scoring.course import NO_EPISODE, Course, count_ways, nth_way, step_of, timing_of
from engine.methods.changepoint.scoring.marker import MarkerModel
from engine.methods.compiled import kernel


@kernel
def _draw_departures(random: np.random.Generator, course: Course, gaps: Floats, noise: Floats) -> Floats:
    """Healthy women's, from their baselines. `noise` is each visit's variance, and an infinite gap starts a woman."""
    departures, kinds = np.empty(len(gaps)), len(course.odds)
    episode, departure = NO_EPISODE, 0.0
    for visit, gap in enumerate(gaps):
        episode = NO_EPISODE if math.isinf(gap) else episode
        timing, left = timing_of(course, gap), random.random()
        for number in range(count_ways(kinds, episode)):
            way, kind = nth_way(kinds, episode, number)
            step = step_of(course, timing, noise[visit], way, kind)
            left -= step.chance
            if left < 0:
                break
        episode, departure = kind, random.normal(step.carry * departure + step.shift, math.sqrt(step.variance))
        departures[visit] = random.normal(departure, math.sqrt(step.scatter))
    return departures


def draw_results(marker: MarkerModel, women: Cohort, random: np.random.Generator) -> Floats:
    healthy, count = marker.healthy, len(women.starts) - 1
    level, noise_scale = marker.healthy_level(women)
    noise = random.choice(healthy.noise_variances, count, p=healthy.noise_weights)[women.woman] * noise_scale
    level = level + random.normal(0, np.sqrt(healthy.baseline_variance), count)[women.woman]
    level += _draw_departures(random, healthy.course, np.nan_to_num(women.intervals, nan=np.inf), noise)
    return to_result_scale(level, marker.transform)

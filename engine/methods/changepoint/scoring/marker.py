"""One marker of a change-point model, between its parameters and the kernels.

The kernels are imported when they are first needed: numba is slow to load, and a lab opens without it. A parameter's
default may be an int, for which numba would compile them all again, so each such is made a float.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from engine.core.columns import Floats, Ints
from engine.domain.cohort import SHORTEST_ROUTINE_GAP, Cohort
from engine.methods.changepoint.parameters import (
    Decay,
    EarlierMarker,
    EpisodeCourse,
    LogNormalDuration,
    NormalDuration,
)
from engine.methods.changepoint.scale import to_model_scale

if TYPE_CHECKING:
    from engine.methods.changepoint.scoring.evidence import Scored
    from engine.methods.changepoint.scoring.onsets import Rise
    from engine.methods.changepoint.scoring.scenarios import Healthy

DURATION_CELLS = 1000


@dataclass(frozen=True)
class Quadrature:
    """How finely the onset is integrated. `onsets.Rise` explains each field."""

    panel_width: float
    negligible: float
    stride_down: float = 0.6


@dataclass(frozen=True)
class MarkerModel:
    name: str
    parameters: EarlierMarker
    memory: Decay
    course: EpisodeCourse
    duration: NormalDuration | LogNormalDuration
    transform: str
    quadrature: Quadrature

    @cached_property
    def healthy(self) -> "Healthy":
        from engine.methods.changepoint.scoring.course import Course, Fading
        from engine.methods.changepoint.scoring.scenarios import Healthy

        def curve(decay: Decay) -> Fading:
            return Fading(float(decay.near), float(decay.far), float(decay.years))

        noise, episodes, course = self.parameters.noise, self.parameters.episodes, self.course
        weights = np.array([level.weight for level in noise])
        return Healthy(
            self.parameters.sigma2_theta,
            np.array([level.variance for level in noise]),
            weights / weights.sum(),
            Course(
                memory=curve(self.memory),
                arrival=curve(course.arrival),
                holding=Fading(1.0, course.lasting, course.years),
                fading=curve(course.fading),
                odds=np.array([episode.odds for episode in episodes], dtype=float),
                heights=np.array([episode.height for episode in episodes], dtype=float),
                variances=np.array([episode.variance for episode in episodes], dtype=float),
                shared=course.shared,
                steady=course.steady,
            ),
        )

    @cached_property
    def rise(self) -> "Rise":
        from engine.methods.changepoint.scoring.onsets import Rise
        from engine.methods.changepoint.scoring.rate_table import rate_table

        own, years = self.parameters, np.linspace(0, self.duration.max, DURATION_CELLS + 1)
        log_density = self.duration.log_density(years)
        density = np.exp(log_density - log_density.max())
        cells = (density[1:] + density[:-1]) / 2 * years[1]
        return Rise(
            rates=rate_table(math.sqrt(own.sigma2_gamma)),
            longest=self.duration.max,
            density=density / cells.sum(),
            cumulative=np.concatenate([[0.0], np.cumsum(cells) / cells.sum()]),
            log_rates=own.mu_gamma + own.rate_by_years * np.log(np.maximum(years, years[1] / 2)),
            shortest_scale=self.duration.shortest_scale,
            least_climb=float(own.least_climb),
            stride_down=self.quadrature.stride_down,
            panel_width=self.quadrature.panel_width,
            negligible=self.quadrature.negligible,
        )

    def healthy_level(self, cohort: Cohort) -> tuple[Floats, Floats]:
        """Return, at each visit, the mean over healthy women and the factor on her noise variance."""
        pre, post = self.parameters.premenopausal, self.parameters.postmenopausal
        before, after = (level.mean + level.slope * (cohort.age - level.at_age) for level in (pre, post))
        return (
            np.where(cohort.premenopausal, before, after),
            np.where(cohort.premenopausal, float(pre.noise_scale), float(post.noise_scale)),
        )

    def run(self, cohort: Cohort, wanted: Ints) -> "Scored":
        """Score the visits at positions `wanted`. The others get 0."""
        from engine.methods.changepoint.scoring.evidence import MarkerHistories, score_women

        mean, noise_scales = self.healthy_level(cohort)
        residuals = to_model_scale(cohort.results[self.name], self.transform) - mean
        is_repeat = (cohort.intervals < SHORTEST_ROUTINE_GAP) & (self.duration.counted_to == "round")
        results = MarkerHistories(cohort.starts, cohort.age, cohort.round_starts(is_repeat), residuals, noise_scales)
        is_wanted = np.zeros(len(cohort), dtype=bool)
        is_wanted[wanted] = True
        return score_women(self.healthy, self.rise, results, is_wanted)

"""The change-point models whose rise is a straight line: the published ones, and default ones of formats 1 and 2."""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import Floats, Mask
from engine.core.progress import Progress, in_parallel, silent
from engine.domain.cohort import Cohort
from engine.methods.calibration import Calibration
from engine.methods.changepoint.corrections import Corrections, kinds_of_visit
from engine.methods.changepoint.coupling import coupled
from engine.methods.changepoint.parameters import (
    Decay,
    EarlierMarker,
    EarlierParameters,
    EpisodeCourse,
    HealthyLevel,
    NoiseLevel,
    PooledParameters,
    PublishedMarker,
    PublishedParameters,
)
from engine.methods.changepoint.scale import to_model_scale
from engine.methods.changepoint.scoring.marker import MarkerModel, Quadrature
from engine.methods.contract import Card, MarkerFit, Stored

VISITS_PER_TASK = 4000
FALL_SDS = (0.5, 2.5)  # of the usual noise: where a fall begins to count, and where it is clear
# The default model sums many scenarios at several trial results a visit; the published one can afford more.
QUICK = Quadrature(panel_width=5.0, negligible=4.25)
FORMAT_1 = Quadrature(panel_width=4.0, negligible=5.0, stride_down=1.0)  # so that its scores stay as they were
FINE = Quadrature(panel_width=1.0, negligible=14.0)


@dataclass(frozen=True)
class ChangePointModel:
    card: Card
    description: str
    parts: tuple[MarkerModel, ...]
    coupling: float
    spill: float
    corrections: Corrections | None
    lead_corrections: Corrections | None

    @property
    def markers(self) -> tuple[str, ...]:
        return tuple(part.name for part in self.parts)

    def score(self, cohort: Cohort, wanted: Mask, progress: Progress = silent, threads: int | None = None) -> Floats:
        factors = self.marker_factors(cohort, wanted, progress, threads)
        scores = self.combine(factors)
        if self.corrections:
            falls, has_others = self.falls(cohort), factors[1:].any(axis=0)  # one never measured has exactly 0
            own, lead = (
                each.applied(scores, cohort, falls)
                for each in (self.corrections, self.lead_corrections or self.corrections)
            )
            scores = np.where(has_others, own, lead)
        return np.where(wanted, scores, np.nan)

    def falls(self, cohort: Cohort) -> Floats:
        """From 0 to 1: how clearly each visit is a repeat at which the first marker has fallen."""
        lead = self.parts[0]
        change = np.diff(to_model_scale(cohort.results[lead.name], lead.transform), prepend=np.nan)
        sds = -np.nan_to_num(change) / np.sqrt(lead.parameters.usual_noise)
        kinds = kinds_of_visit(cohort)
        return np.asarray(np.interp(sds, FALL_SDS, (0, 1)) * (kinds["repeat"] | kinds["later_repeat"]))

    def marker_factors(self, cohort: Cohort, wanted: Mask, progress: Progress, threads: int | None = None) -> Floats:
        """ln Bayes factors, by marker and visit."""

        def score_block(block: tuple[int, int]) -> Floats:
            women = cohort.women(*block)
            visits = np.flatnonzero(wanted[cohort.starts[block[0]] : cohort.starts[block[1]]])
            return np.array([part.run(women, visits).log_factors for part in self.parts])

        blocks = cohort.blocks(VISITS_PER_TASK)
        return np.hstack(
            [np.empty((len(self.parts), 0)), *in_parallel(score_block, blocks, "Scoring", progress, threads)]
        )

    def combine(self, log_factors: Floats) -> Floats:
        return coupled(log_factors, [part.parameters.mu_I for part in self.parts], self.coupling, self.spill)

    def log_factor(self, scores: Floats, intervals: Floats | float = np.inf) -> Floats:
        return scores

    def explain(self, woman: Cohort) -> dict[str, MarkerFit]:
        from engine.methods.changepoint.scoring.explain import explain_marker  # a lab opens without numba

        return {
            part.name: explain_marker(part, woman)
            for part in self.parts
            if not np.isnan(woman.results[part.name]).all()
        }

    def draw_healthy(self, women: Cohort, marker: str, random: np.random.Generator) -> Floats:
        """Draw a result for each of these visits, as if every woman were healthy."""
        from engine.methods.changepoint.scoring.simulated import draw_results  # a lab opens without numba

        return draw_results(self.parts[self.markers.index(marker)], women, random)


@dataclass(frozen=True)
class PooledModel(ChangePointModel):
    """Its score is the largest probability, over the markers, that she has a rise (Vázquez 2018)."""

    calibration: Calibration | None

    def combine(self, log_factors: Floats) -> Floats:
        # A marker that she has never had measured says nothing, so it must not set the score.
        log_odds = [
            np.where(f == 0, -np.inf, f + part.parameters.mu_I) for f, part in zip(log_factors, self.parts, strict=True)
        ]
        return np.asarray(1 / (1 + np.exp(-np.maximum(np.max(log_odds, axis=0), -700))))

    def log_factor(self, scores: Floats, intervals: Floats | float = np.inf) -> Floats:
        return self.calibration.log_factor(scores, intervals) if self.calibration else np.full(len(scores), np.nan)


def load_earlier(stored: Stored) -> ChangePointModel:
    given = stored.parse(EarlierParameters)
    quadrature = FORMAT_1 if given.is_format_1 else QUICK
    parts = tuple(
        MarkerModel(name, marker, given.memory, given.episode_course, given.duration, given.transform, quadrature)
        for name, marker in given.markers.items()
    )
    description = (
        "A Bayesian change-point model weighs a rise from her own baseline, slow or steep, against her usual "
        "variation and passing benign episodes."
    )
    return ChangePointModel(
        given, description, parts, given.eta_I, given.spill, given.corrections, given.lead_corrections
    )


def _as_published(
    name: str, marker: PublishedMarker, log_odds: float, given: PublishedParameters | PooledParameters
) -> MarkerModel:
    """A published marker is a default one with one noise level, no memory, no episodes and no effect of age."""
    level = HealthyLevel(mean=marker.mu_theta)
    general = EarlierMarker(
        postmenopausal=level,
        premenopausal=level,
        sigma2_theta=marker.sigma2_theta,
        noise=[NoiseLevel(weight=1, variance=marker.sigma2)],
        episodes=[],
        mu_gamma=marker.mu_gamma,
        sigma2_gamma=marker.sigma2_gamma,
        mu_I=log_odds,
    )
    return MarkerModel(
        name, general, Decay(near=0, far=0), EpisodeCourse(), marker.tau or given.tau, given.transform, FINE
    )


def load_published(stored: Stored) -> ChangePointModel:
    given = stored.parse(PublishedParameters)
    parts = [_as_published(name, marker, given.mu_I, given) for name, marker in given.markers.items()]
    description = (
        "The joint Bayesian change-point model of Abrego et al. (2024) weighs a steady rise from her own "
        "baseline against chance variation. It makes no allowance for benign episodes, so it overstates risk."
    )
    return ChangePointModel(
        given, description, tuple(parts), given.eta_I, spill=0.0, corrections=None, lead_corrections=None
    )


def load_pooled(stored: Stored) -> PooledModel:
    given = stored.parse(PooledParameters)
    parts = [_as_published(name, m, float(np.log(m.pi / (1 - m.pi))), given) for name, m in given.markers.items()]
    description = (
        "The change-point model of Vázquez et al. (2018) takes the marker most likely to have risen from her own "
        "baseline. Its score is calibrated on women with known outcomes."
    )
    return PooledModel(
        given,
        description,
        tuple(parts),
        coupling=0.0,
        spill=0.0,
        corrections=None,
        lead_corrections=None,
        calibration=given.calibration,
    )

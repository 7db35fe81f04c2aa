"""What the LSTM is shown: her history before the latest visit, and terms that rise with the latest results.

Her age is not shown. A gap counts smoothly, and the network sees it only multiplied by a departure or a change. So a
day makes no cliff, and a steady woman looks the same at any gap.
"""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from engine.core.columns import Array, Floats, Ints
from engine.core.datafiles import Data
from engine.domain.cohort import Cohort
from engine.methods.baselines import Baseline, on_log_scale
from engine.methods.recurrent.lstm.departures import Departures, HealthyRange, departures_of

HIGH_DEPARTURE = 6.0  # SDs
INPUTS_A_MARKER = 10
MOST_STEPS = 5
LEAD_MARKER, SHARE_BESIDE_LEAD = "CA125", 0.3  # of the untrained slopes, for another marker


class Ramps:
    """A rising broken line through zero, as one term for each of its pieces."""

    def __init__(self, knots: list[float], slopes: list[float]) -> None:
        self.low, self.high = np.array([knots[:-1], knots[1:]], np.float32)
        self.slopes = np.array(slopes, np.float32)

    def terms(self, sds: Floats) -> Array:
        reached = np.minimum(np.maximum(sds.astype(np.float32)[..., None], self.low), self.high)
        return np.asarray((reached - np.clip(np.float32(0), self.low, self.high)) * self.slopes)


# Each slope is the ln likelihood ratio that an SD adds before any training. The network learns a factor for it, so
# where a cohort has no evidence, as a small one has none far out, these stand. They are rounded from a fit
# to CA125 in the simulated programme.
LEVEL = Ramps([-2, 0, 1, 2, 3, 4.5, 7, 12], [0.1, 0.2, 0.45, 0.35, 0.25, 0.15, 0.05])
DEPARTURE = Ramps([-3, 0, 1, 2, 3, 4.5, 7, 10, 15, 30], [0.35, 1.7, 1.7, 0.6, 0.2, 0.15, 0.15, 0.05, 0.02])
CHANGE = Ramps([-8, -3, 0, 1.5, 3, 6, 15], [0.1, 0.05, 0.05, 0.1, 0.12, 0.04])
CHANGE_WHEN_HIGH = Ramps([-8, -3, 0, 1.5, 3, 6, 15], [0.1, 0.9, 0.9, 0.5, 0.15, 0.03])
CLIMB = Ramps([0, 1, 2, 3, 6], [0.05, 0.6, 0.45, 0.4])
# Beyond these even the largest cohort has too few healthy women to teach a slope, so they are not learned.
FAR_LEVEL, FAR_DEPARTURE = Ramps([6, 12], [0.35]), Ramps([10, 30], [0.15])
TERMS_A_MARKER = sum(
    len(each.slopes) for each in (LEVEL, DEPARTURE, DEPARTURE, CHANGE, CHANGE, CHANGE_WHEN_HIGH, CLIMB)
)


class Reader(Data):
    """What it takes to turn results into the network's inputs."""

    markers: dict[str, Baseline] = Field(min_length=1)  # after the menopause
    premenopausal: dict[str, Baseline]  # of the markers that differ before it
    steps: Annotated[int, Field(ge=1, le=MOST_STEPS)]  # the earlier visits that are shown one by one
    sees_repeats: bool  # otherwise its cohort had too few, and it is not shown how close visits are
    sees_menopause: bool  # otherwise only the baselines allow for it

    @property
    def inputs(self) -> int:
        return INPUTS_A_MARKER * len(self.markers) + 1

    @property
    def terms(self) -> int:
        return TERMS_A_MARKER * len(self.markers) + 1

    def _healthy(self, premenopausal_chance: Floats) -> HealthyRange:
        after, before = (
            np.array([[each.mu, each.sigma2, each.tau2] for each in side.values()]).T[:, None]
            for side in (self.markers, {name: self.premenopausal.get(name, own) for name, own in self.markers.items()})
        )
        return HealthyRange(*(after + premenopausal_chance[:, None] * (before - after)))

    def departures(self, cohort: Cohort, transform: str) -> Departures:
        results = np.column_stack([on_log_scale(cohort.results[marker], transform) for marker in self.markers])
        departures = departures_of(cohort, results, self._healthy(cohort.premenopausal_chance))
        return departures if self.sees_repeats else replace(departures, closeness=np.zeros_like(departures.closeness))

    def histories(self, cohort: Cohort, departures: Departures, visits: Ints) -> Array:
        """Give the LSTM's inputs, by visit, step and input. They are 0 before her history begins.

        The step of a visit holds her results at the one before, and nothing that its own results could change.
        """

        def before(values: Array) -> Floats:
            return np.where(cohort.lengths[:, None] > 1, np.roll(values, 1, axis=0), 0)

        departure, change = before(_drawn_in(departures.departure)), before(_drawn_in(departures.change))
        columns = (
            before(_drawn_in(departures.level)),
            departure,
            change,
            before(_drawn_in(departures.climb)),
            departures.closeness * departure,
            before(departures.closeness) * change,
            _drawn_in(departures.baseline),
            departures.noise,
            before(departures.is_measured),
            ~departures.is_measured,
            cohort.premenopausal_chance[:, None] if self.sees_menopause else np.zeros((len(cohort), 1)),
        )
        table = np.zeros((len(cohort) + 1, self.inputs), np.float32)  # its last row stands for no visit
        np.concatenate(columns, axis=1, out=table[:-1])
        back = np.arange(self.steps)[::-1]
        return table[np.where(back < cohort.lengths[visits, None], visits[:, None] - back, -1)]

    @property
    def _shares(self) -> Array:
        """Give each marker's share of the untrained slopes, as a column."""
        other = SHARE_BESIDE_LEAD if LEAD_MARKER in self.markers else len(self.markers) ** -0.5
        return np.array([[1 if marker == LEAD_MARKER else other] for marker in self.markers], np.float32)

    def rising_terms(self, latest: Departures) -> Array:
        """Give the terms of each visit. None falls as one of its results rises. The last is for the far range."""
        close = latest.closeness.astype(np.float32)[..., None]
        was_high = np.clip(latest.last_departure / HIGH_DEPARTURE, 0, 1).astype(np.float32)[..., None]
        departure, change = DEPARTURE.terms(latest.departure), CHANGE.terms(latest.change)
        terms = (
            LEVEL.terms(latest.level),
            *(close * departure, (1 - close) * departure, close * change, (1 - close) * change),
            was_high * CHANGE_WHEN_HIGH.terms(latest.change),
            CLIMB.terms(latest.climb),
        )
        far = FAR_LEVEL.terms(latest.level) + FAR_DEPARTURE.terms(latest.departure)
        return np.hstack([(np.concatenate(terms, axis=2) * self._shares).reshape(len(latest), -1), far.sum(axis=1)])


def _drawn_in(sds: Floats) -> Floats:
    """Shrink large values, so that a result of 20,000 is not far outside what the network has seen."""
    return np.asarray(np.arcsinh(sds / 2))

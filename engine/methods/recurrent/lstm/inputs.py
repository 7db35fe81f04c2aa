"""What the LSTM is shown: her history before the latest visit, and terms that rise with the latest results.

The dates enter only through `closeness`, which is smooth, and which only ever multiplies a departure. So a day makes
no cliff, and a steady woman looks the same at any gap.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from engine.core.columns import Array, Columns, Floats, Ints, Mask, known
from engine.core.datafiles import Data
from engine.domain.cohort import Cohort
from engine.methods.baselines import Baseline, on_log_scale

CLOSENESS_YEARS = 1 / 3
DRIFT_A_YEAR, MOST_DRIFT_YEARS = 0.03, 5.0  # the variance that her baseline gains, as a share of her noise's
# In SDs. A result pulls her baseline up no further than one this high would, so that a long rise is not absorbed.
MOST_PULL, MOST_FIRST_PULL = 1.5, 4.0
PROMPT_FALL = 2.0  # SDs. Beyond it a fall counts in full, however soon it comes
NOISE_PRIOR_RESULTS, MOST_NOISE = 3.0, 2.5
HIGH_DEPARTURE = 6.0  # SDs
LONGEST_STEP, CLIMB_LOST_A_YEAR = 1.0, 0.1  # SDs of a change. So a leap is only one step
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


def closeness(years: Floats) -> Floats:
    """Give how far a visit is a repeat of one that long before: 0.7 at six weeks, and 0.05 at a year."""
    return np.asarray(np.exp(-years / CLOSENESS_YEARS))


@dataclass
class Standing(Columns):
    """How each result stands, by visit and marker. All but the first two are in SDs, and 0 where there is no result."""

    is_measured: Mask
    closeness: Floats  # to her last result of that marker
    level: Floats  # above other women
    departure: Floats  # above her baseline
    change: Floats  # above her last result
    climb: Floats  # her recent rises, each up to a limit, less her falls
    last_departure: Floats
    baseline: Floats  # above other women
    noise: Floats  # the ln of her variance so far, over the usual one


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

    def _healthy(self, chance: Floats) -> Floats:
        """Give the mean, the variance within a woman and that between women, each by visit and marker."""
        after, before = (
            np.array([[each.mu, each.sigma2, each.tau2] for each in side.values()]).T[:, None]
            for side in (self.markers, {name: self.premenopausal.get(name, own) for name, own in self.markers.items()})
        )
        return np.asarray(after + chance[:, None] * (before - after))

    def standing(self, cohort: Cohort, transform: str) -> Standing:
        """Follow each woman's baseline with a Kalman filter, in which a result counts as far as it is no repeat."""
        mean, within, between = self._healthy(cohort.premenopausal_chance)
        values = np.column_stack([on_log_scale(cohort.results[marker], transform) for marker in self.markers]) - mean
        is_measured, spread = known(values), np.sqrt(within + between)
        values = np.nan_to_num(values)
        found = np.zeros((7, *values.shape))

        # Each woman's first visit is taken at once, then each one's second, and so on.
        visits, stops = cohort.starts[:-1], cohort.starts[1:]
        state = np.zeros((8, len(visits), len(self.markers)))
        state[0], state[1] = -np.inf, between[visits]
        while len(visits):
            last_age, doubt, baseline, last, last_departure, climb, squares, counted = state
            value, noise, age = values[visits], within[visits], cohort.age[visits, None]
            is_later, close = np.isfinite(last_age), closeness(age - last_age)
            years = is_later * np.minimum(age - last_age, MOST_DRIFT_YEARS)
            doubt = doubt + DRIFT_A_YEAR * noise * years
            sd, gain = np.sqrt(doubt + noise), doubt / (doubt + noise)
            departure, change = (value - baseline) / sd, is_later * (value - last) / np.sqrt(2 * noise)
            climb = np.maximum(climb + np.minimum(change, LONGEST_STEP) - CLIMB_LOST_A_YEAR * years, 0)
            own_noise = np.log((NOISE_PRIOR_RESULTS + squares) / (NOISE_PRIOR_RESULTS + counted))
            found[:, visits] = close, departure, change, climb, last_departure, baseline / spread[visits], own_noise

            pull = (1 - close) * np.clip(departure, -PROMPT_FALL, np.where(is_later, MOST_PULL, MOST_FIRST_PULL))
            pull += np.minimum(departure + PROMPT_FALL, 0)
            counts = is_later * (1 - close)
            updated = (
                np.broadcast_to(age, value.shape),
                doubt * (1 - gain * (1 - close)),
                baseline + gain * sd * pull,
                value,
                departure,
                climb,
                squares + counts * np.minimum(change**2, MOST_NOISE**2),
                counted + counts,
            )
            goes_on = visits + 1 < stops
            state = np.where(is_measured[visits], updated, state)[:, goes_on]
            visits, stops = visits[goes_on] + 1, stops[goes_on]

        found[0] *= self.sees_repeats
        found[1:4] *= is_measured
        return Standing(is_measured, found[0], values / spread, *found[1:])

    def histories(self, cohort: Cohort, standing: Standing, visits: Ints) -> Array:
        """Give the LSTM's inputs, by visit, step and input. They are 0 before her history begins.

        The step of a visit holds her results at the one before, and nothing that its own results could change.
        """
        now, has_earlier = standing, (cohort.lengths > 1)[:, None]
        level, departure, change, climb, close, was_measured = (
            np.roll(each, 1, axis=0) * has_earlier
            for each in (
                *map(_drawn_in, (now.level, now.departure, now.change, now.climb)),
                now.closeness,
                now.is_measured,
            )
        )
        columns = (
            *(level, departure, change, climb, now.closeness * departure, close * change),
            *(_drawn_in(now.baseline), now.noise, was_measured, ~now.is_measured),
            self.sees_menopause * cohort.premenopausal_chance[:, None],
        )
        table = np.zeros((len(cohort) + 1, self.inputs), np.float32)
        np.concatenate(columns, axis=1, out=table[:-1])
        back = np.arange(self.steps)[::-1]
        return table[np.where(back < cohort.lengths[visits, None], visits[:, None] - back, -1)]

    @property
    def _shares(self) -> Array:
        """Give each marker's share of the untrained slopes, as a column."""
        other = SHARE_BESIDE_LEAD if LEAD_MARKER in self.markers else len(self.markers) ** -0.5
        return np.array([[1 if marker == LEAD_MARKER else other] for marker in self.markers], np.float32)

    def rising_terms(self, latest: Standing) -> Array:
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

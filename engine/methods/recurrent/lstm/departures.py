"""How each result stands beside other women's and beside her own earlier ones. A Kalman filter follows her baseline."""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import Columns, Floats, Mask, known
from engine.domain.cohort import Cohort

CLOSENESS_YEARS = 1 / 3
DRIFT_A_YEAR, MOST_DRIFT_YEARS = 0.03, 5.0  # the variance that her baseline gains, as a share of her noise's
# In SDs. A result pulls her baseline up no further than one this high would, so that a long rise is not absorbed.
MOST_PULL, MOST_FIRST_PULL = 1.5, 4.0
PROMPT_FALL = 2.0  # SDs. Beyond it a fall counts in full, however soon it comes
NOISE_PRIOR_RESULTS, MOST_NOISE = 3.0, 2.5  # the second is in SDs of a change
LONGEST_STEP, CLIMB_LOST_A_YEAR = 1.0, 0.1  # SDs of a change. So a leap is only one step
UNMEASURED_YEARS = 2.0  # over which a marker that is no longer measured is taken to return to her baseline


@dataclass
class HealthyRange(Columns):
    """What a healthy woman like her would give, by visit and marker."""

    mean: Floats
    within: Floats  # variances
    between: Floats


@dataclass
class Departures(Columns):
    """By visit and marker. From `level` to `baseline` they are in SDs, and 0 until she has a result."""

    is_measured: Mask
    closeness: Floats  # how far it is a repeat of her last result: 0.7 at six weeks, and 0.05 at a year
    level: Floats  # above other women
    departure: Floats  # above her baseline
    change: Floats  # above her last result
    climb: Floats  # her recent rises, each up to a limit, less her falls
    last_departure: Floats
    baseline: Floats  # above other women
    noise: Floats  # the ln of her variance so far, over the usual one


@dataclass
class _Past(Columns):
    """What her results so far have left, by woman and marker. The first four are those of her last result."""

    age: Floats
    value: Floats  # above the healthy mean, as is her baseline
    departure: Floats
    climb: Floats
    baseline: Floats
    doubt: Floats  # the variance of her baseline
    squared_changes: Floats
    changes: Floats


def _advance(past: _Past, age: Floats, result: Floats, healthy: HealthyRange) -> tuple[Departures, _Past]:
    """Take in one more visit for each woman. A result teaches her baseline and noise as far as it is no repeat."""
    is_measured, is_later, gap = known(result), np.isfinite(past.age), age - past.age
    closeness, years = np.exp(-gap / CLOSENESS_YEARS), np.where(is_later, np.minimum(gap, MOST_DRIFT_YEARS), 0)
    expected = past.baseline + (past.value - past.baseline) * np.exp(-gap / UNMEASURED_YEARS)
    value = np.where(is_measured, result - healthy.mean, expected)
    doubt = past.doubt + DRIFT_A_YEAR * healthy.within * years
    sd, spread = np.sqrt(doubt + healthy.within), np.sqrt(healthy.within + healthy.between)

    departure = (value - past.baseline) / sd
    change = np.where(is_later & is_measured, (value - past.value) / np.sqrt(2 * healthy.within), 0)
    climb = np.maximum(past.climb + np.minimum(change, LONGEST_STEP) - CLIMB_LOST_A_YEAR * years, 0)
    departures = Departures(
        is_measured=is_measured,
        closeness=closeness,
        level=value / spread,
        departure=departure,
        change=change,
        climb=climb,
        last_departure=past.departure,
        baseline=past.baseline / spread,
        noise=np.log((NOISE_PRIOR_RESULTS + past.squared_changes) / (NOISE_PRIOR_RESULTS + past.changes)),
    )

    gain, news = doubt / (doubt + healthy.within), 1 - closeness
    pull = news * np.clip(departure, -PROMPT_FALL, np.where(is_later, MOST_PULL, MOST_FIRST_PULL))
    pull += np.minimum(departure + PROMPT_FALL, 0)
    updated = _Past(
        age=age,
        value=value,
        departure=departure,
        climb=climb,
        baseline=past.baseline + gain * sd * pull,
        doubt=doubt * (1 - gain * news),
        squared_changes=past.squared_changes + news * np.minimum(change**2, MOST_NOISE**2),
        changes=past.changes + np.where(is_later, news, 0),
    )
    pairs = zip(updated.arrays().values(), past.arrays().values(), strict=True)
    return departures, _Past(*(np.where(is_measured, new, old) for new, old in pairs))


def departures_of(cohort: Cohort, results: Floats, healthy: HealthyRange) -> Departures:
    """Give the departures of `results`, which are by visit and marker, and on the model's scale."""
    visits, stops = cohort.starts[:-1], cohort.starts[1:]
    none = np.zeros_like(results[visits])
    past = _Past(none - np.inf, none, none, none, none, healthy.between[visits], none, none)
    parts, order = [], []
    for _ in range(cohort.lengths.max(initial=1)):  # every woman's first visit at once, then every second, and so on
        departures, past = _advance(past, cohort.age[visits, None], results[visits], healthy.take(visits))
        parts.append(departures)
        order.append(visits)
        goes_on = visits + 1 < stops
        visits, stops, past = visits[goes_on] + 1, stops[goes_on], past.take(goes_on)
    return Departures.join(parts).take(np.argsort(np.concatenate(order)))

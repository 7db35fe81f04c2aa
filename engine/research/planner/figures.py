"""A strategy's figures, each with its Monte Carlo error: how far it would vary with the seed."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.core.columns import Array, Floats, known
from engine.research.planner.settings import Costs
from engine.research.planner.simulated_service import Outcomes

WOMAN_YEARS = 100_000
COUNTED = ("tests", "scans", "assessments", "operations", "screen_detected", "interval_cancers")
COMPARED = ("screen_detected", "scans", "operations", "cost")


class Estimate(NamedTuple):
    value: float
    error: float  # one standard error


@dataclass(frozen=True)
class Ratio:
    """One weighted total over another. Its error is by the delta method, from how far each woman moves it."""

    value: float
    influence: Floats

    @classmethod
    def of(cls, above: Array, below: Array, weight: Floats) -> "Ratio":
        if not (total := float(np.sum(weight * below))):
            return cls(math.nan, np.full(len(weight), math.nan))
        value = float(np.sum(weight * above)) / total
        return cls(value, weight * (above - value * below) / total)

    def __sub__(self, other: "Ratio") -> "Ratio":
        """Both are of the same women, so the luck that they share cancels."""
        return Ratio(self.value - other.value, self.influence - other.influence)

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.value, float(np.linalg.norm(self.influence)))


def ratios(outcomes: Outcomes, markers: int, costs: Costs) -> dict[str, Ratio]:
    """Give the rates for each 100,000 woman-years, and the percentage of cancers that screening found."""
    counts = {name: getattr(outcomes, name) for name in COUNTED}
    counts["operations_without_cancer"] = outcomes.operations & ~outcomes.screen_detected
    counts["cost"] = (
        outcomes.tests * (costs.test_cost + (markers - 1) * costs.marker_cost)
        + outcomes.scans * costs.scan_cost
        + outcomes.assessments * costs.assessment_cost
        + outcomes.operations * costs.operation_cost
    )
    rates = {name: Ratio.of(each, outcomes.years / WOMAN_YEARS, outcomes.weight) for name, each in counts.items()}
    found, cancers = 100.0 * outcomes.screen_detected, outcomes.screen_detected | outcomes.interval_cancers
    return rates | {
        "percent_found": Ratio.of(found, cancers, outcomes.weight),
        "percent_of_operations_finding_cancer": Ratio.of(found, outcomes.operations, outcomes.weight),
    }


def median_lead(outcomes: Outcomes) -> Estimate:
    """Tumours all weigh the same. The error is a quarter of the gap between the median's 95% limits, by rank."""
    leads = outcomes.lead_months[known(outcomes.lead_months)]
    if len(leads) < 2:
        return Estimate(math.nan, math.nan)
    reach = min(1 / math.sqrt(len(leads)), 0.5)
    low, middle, high = np.quantile(leads, [0.5 - reach, 0.5, 0.5 + reach])
    return Estimate(float(middle), float(high - low) / 4)


def figures(outcomes: Outcomes, own: dict[str, Ratio], reference: dict[str, Ratio]) -> dict[str, Estimate]:
    """Give a strategy's figures by their columns' names, with its differences from the reference strategy."""
    return {
        "median_lead_months": median_lead(outcomes),
        **{name: ratio.estimate for name, ratio in own.items()},
        **{f"extra_{name}": (own[name] - reference[name]).estimate for name in COMPARED},
    }

"""How many cancers another study would need, for 95% intervals of a given width."""

import math

from engine.research.evaluation.analyses.estimates import Estimate, Metrics, Z
from engine.research.evaluation.analyses.settings import EvaluationSettings


def cancers_for_a_share(share: float, reach: float) -> int:
    """The fewest for which Wilson's interval is no wider than twice `reach`."""
    spread, margin = share * (1 - share), reach**2
    return math.ceil(Z**2 * (spread - 2 * margin + math.sqrt(spread**2 + margin * (1 - 4 * spread))) / (2 * margin))


def cancers_for_a_ratio(reach: float) -> int:
    """For observed ÷ expected to be known within a factor of 1 + `reach`, where cancer is rare (Riley et al. 2021)."""
    return math.ceil((Z / math.log1p(reach)) ** 2)


def study_size(metrics: Metrics, settings: EvaluationSettings) -> Metrics:
    """For the AUC, the variance found here is scaled: so the controls grow in step with the cases."""
    if (area := metrics.get(("by-screen", "auc"))) is None:
        return {}
    reach, found = settings.precision / 100, metrics["by-screen", f"sensitivity-at-{settings.headline:g}"].value
    needed = {
        "sensitivity": cancers_for_a_share(found, reach),
        "observed-over-expected": cancers_for_a_ratio(reach),
    }
    if (error := max(area.value - area.lower, area.upper - area.value)) > 0:
        needed["auc"] = math.ceil(metrics["by-screen", "cases"].value * (error / reach) ** 2)
    return {("study-size", f"cancers-for-{what}"): Estimate(count) for what, count in needed.items()}

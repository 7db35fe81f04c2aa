"""A screening programme in the manner of UKCTOCS. It is deliberately not the model that scores it.

Noise is heavy-tailed and each woman's own, benign episodes run in continuous time and spill between markers,
tumours grow on the raw scale, and a simple rule calls the 12-week repeats and scans that lead to diagnosis.
"""

from dataclasses import dataclass

import numpy as np

from engine.columns import Columns, Floats, Ints, Mask, repeated
from engine.triage.rules import load_rules


@dataclass(frozen=True)
class Profile:
    """One marker. Spreads are SDs of the natural logarithm."""

    median: float  # at 60
    between: float
    within: float  # for the median woman, with the assay's noise
    slope: float = 0.0  # a year
    shed_by: float = 0.0  # the share of tumours that change it
    shedding: float = 1.0  # relative to CA125; negative if it falls
    missing: float = 0.0


PROFILES = {
    "CA125": Profile(14.2, 0.34, 0.135, shed_by=0.88),
    "HE4": Profile(57.6, 0.29, 0.085, slope=0.017, shed_by=0.62, shedding=0.2, missing=0.05),
    "glycodelin": Profile(6.0, 0.6, 0.25, shed_by=0.5, shedding=0.6),
    "protein Z": Profile(1600, 0.35, 0.12, shed_by=0.45, shedding=-0.15),
    "LCAT": Profile(8.0, 0.25, 0.12, shed_by=0.4, shedding=-0.12),
    "CRP": Profile(1.8, 0.9, 0.45, shed_by=0.4, shedding=0.7),
}
LEAD = "CA125"
REPEAT_YEARS = 12 / 52
EPISODE_SLOTS = 3
OLDEST_TUMOUR_AT_ENTRY = 2.2
YEARS_BEFORE_ENTRY = 6.0  # episodes and tumours may have begun by her first visit


@dataclass(frozen=True)
class Tumours:
    """Set so that the cohort lands on the trial's figures (benchmarks/calibration.py)."""

    doubling_years: float = 0.72  # the median; one in twelve doubles in three months or less
    doubling_spread: float = 0.78
    first_shedding: float = 0.29  # added to CA125 by the first doubling, as a share of the healthy median
    shedding_spread: float = 0.6
    doublings_to_symptoms: float = 7.0
    found_by_scan: float = 0.8
    decisive_sds: float = 6.0


@dataclass
class Samples(Columns):
    woman: Ints
    years: Floats  # since her first visit
    is_repeat: Mask


@dataclass(frozen=True)
class Programme:
    entry_age: Floats
    diagnosis: Floats  # years since her first visit; infinite if none falls in the follow-up
    samples: Samples
    results: dict[str, Floats]


class _Women:
    """What is hidden in each woman, and the results that it gives at any time."""

    def __init__(
        self,
        count: int,
        span: float,
        markers: tuple[str, ...],
        enrichment: float,
        tumours: Tumours,
        random: np.random.Generator,
    ) -> None:
        self.random, self.entry_age = random, random.uniform(50, 74, count)
        self.doubling = tumours.doubling_years * random.lognormal(0, tumours.doubling_spread, count)
        latency = np.minimum(self.doubling * tumours.doublings_to_symptoms * random.lognormal(0, 0.3, count), 5.0)
        window = span + YEARS_BEFORE_ENTRY
        onset = random.uniform(-YEARS_BEFORE_ENTRY, span, count)
        # The incidence is that at diagnosis, which screening brings to about a year after the onset.
        hazard = load_rules().incidence.ovarian.annual(
            np.minimum(self.entry_age + onset + 1, 90), repeated("population", count)
        )
        # Of tumours older than this at entry, none is kept. The rounds then average the population's incidence.
        has_tumour = random.random(count) < enrichment * hazard * window
        has_tumour &= (onset > -OLDEST_TUMOUR_AT_ENTRY) & (onset + latency > 0)
        self.onset = np.where(has_tumour, onset, np.inf)
        self.symptoms = self.onset + latency

        self.baseline, self.noise, self.shedding, self.episodes = {}, {}, {}, {}
        aggressive = random.lognormal(0, tumours.shedding_spread, count)
        for name in markers:
            profile = PROFILES[name]
            self.baseline[name] = profile.median * np.exp(profile.between * self._heavy(12, count))
            self.noise[name] = profile.within * random.lognormal(0, 0.3, count)
            sheds = random.random(count) < profile.shed_by
            own = random.lognormal(0, 0.3, count)
            self.shedding[name] = sheds * tumours.first_shedding * profile.shedding * aggressive * own
            self.episodes[name] = self._episodes(count, window, span, profile.within / PROFILES[LEAD].within)
        self.spills = {name: 0.4 * (random.random(count) < 0.3) * (name != LEAD) for name in markers}

    def _heavy(self, freedom: int, count: int) -> Floats:
        return np.asarray(self.random.standard_t(freedom, count) * np.sqrt((freedom - 2) / freedom))

    def _episodes(self, count: int, window: float, span: float, size: float) -> tuple[Floats, Floats, Floats]:
        """About one screen in a hundred falls in one. Most pass in months; one in twenty lasts years."""
        random, shape = self.random, (count, EPISODE_SLOTS)
        start = random.uniform(-YEARS_BEFORE_ENTRY, span, shape)
        length = random.exponential(np.where(random.random(shape) < 0.05, 4.0, 0.5))
        happens = random.random(shape) < 0.021 * window / EPISODE_SLOTS
        return start, start + length, happens * size * random.lognormal(np.log(0.62), 0.65, shape)

    def _benign(self, name: str, who: Ints, years: Floats) -> Floats:
        start, end, height = (part[who] for part in self.episodes[name])
        lifted = (height * ((start <= years[:, None]) & (years[:, None] < end))).sum(axis=1)
        return np.asarray(lifted * self.random.uniform(0.7, 1.3, len(who)))

    def results(self, name: str, who: Ints, years: Floats) -> Floats:
        profile = PROFILES[name]
        healthy = self.baseline[name][who] * np.exp(profile.slope * (self.entry_age[who] + years - 60))
        burden = self.shedding[name][who] * (np.exp2(np.maximum(years - self.onset[who], 0) / self.doubling[who]) - 1)
        level = healthy + profile.median * burden if profile.shedding > 0 else healthy / np.sqrt(1 - burden)
        benign = self._benign(name, who, years) + self.spills[name][who] * self._benign(LEAD, who, years)
        measured = level * np.exp(benign + self.noise[name][who] * self._heavy(8, len(who)))
        return np.where(self.random.random(len(who)) < profile.missing, np.nan, np.maximum(measured, 0.1).round(1))


def run_programme(
    women: int, rounds: int, markers: tuple[str, ...], enrichment: float, seed: int, tumours: Tumours | None = None
) -> Programme:
    """`enrichment` multiplies the incidence. `markers` must start with CA125, which calls the repeats."""
    random, tumours, lead = np.random.default_rng(seed), tumours or Tumours(), PROFILES[LEAD]
    hidden = _Women(women, rounds + 1.0, markers, enrichment, tumours, random)
    diagnosis, last_seen = hidden.symptoms.copy(), np.zeros(women)
    leaves = np.minimum(random.geometric(0.04, women), rounds)
    total, count = np.zeros(women), np.zeros(women)  # of her earlier annual ln CA125
    taken: list[tuple[Samples, dict[str, Floats]]] = []

    def sample(who: Ints, years: Floats, is_repeat: bool) -> tuple[Ints, Floats, Floats]:
        """Take blood from those not yet diagnosed, and say how many SDs above her expected CA125 each is."""
        attends = years < diagnosis[who]
        who, years = who[attends], years[attends]
        results = {name: hidden.results(name, who, years) for name in markers}
        taken.append((Samples(who, years, np.full(len(who), is_repeat)), results))
        last_seen[who] = years
        trust = count[who] / (count[who] + (lead.within / lead.between) ** 2)
        expected = trust * total[who] / np.maximum(count[who], 1) + (1 - trust) * np.log(lead.median)
        return who, years, (np.log(results[LEAD]) - expected) / np.hypot(lead.within, lead.between * np.sqrt(1 - trust))

    for number in range(rounds):
        invited = np.flatnonzero((number < leaves) & ((random.random(women) > 0.05) | (number == 0)))
        late = np.clip(random.normal(0, 0.08, len(invited)), -0.25, 0.25) * (number > 0)
        who, years, surprise = sample(invited, number + late, is_repeat=False)
        annual = np.log(taken[-1][1][LEAD])
        again = surprise > 1.6
        called, when, still = sample(
            who[again], years[again] + REPEAT_YEARS + random.normal(0, 0.02, again.sum()), is_repeat=True
        )
        # A scan can miss a small tumour. A marker far above her baseline leads to surgery whatever it shows.
        operated = (still > tumours.decisive_sds) | ((still > 2) & (random.random(len(called)) < tumours.found_by_scan))
        found = operated & (when > hidden.onset[called])
        surgery = when[found] + random.uniform(0.08, 0.3, found.sum())
        diagnosis[called[found]] = np.minimum(diagnosis[called[found]], surgery)
        total[who] += annual
        count[who] += 1

    samples = Samples.join([part for part, _ in taken])
    order = np.lexsort((samples.years, samples.woman))
    results = {name: np.concatenate([part[name] for _, part in taken])[order] for name in markers}
    return Programme(
        hidden.entry_age, np.where(diagnosis < last_seen + 2, diagnosis, np.inf), samples.take(order), results
    )

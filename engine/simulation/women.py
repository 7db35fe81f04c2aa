"""What is hidden in each simulated woman, and the results that it gives. It is deliberately not the scoring model.

Her level drifts, her noise is heavy-tailed and remembers, benign episodes come and fade in continuous time and
spill between markers, and a tumour adds to her level on the raw scale. Some tumours level off, and some no scan shows.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import Floats, Ints, Mask, Objects
from engine.domain.disease import usual_disease
from engine.domain.incidence import Incidence
from engine.simulation.noise import FreshNoise, Noise, heavy_tailed


@dataclass(frozen=True)
class Profile:
    """One marker. Spreads are SDs of the natural logarithm."""

    median: float  # at 60
    between: float
    within: float  # for the median woman, with the assay's noise
    slope: float = 0.0  # a year
    shed_by: float = 0.0  # of the tumours that shed CA125, the share that change it
    shedding: float = 1.0  # relative to CA125; negative if it falls
    missing: float = 0.0
    premenopausal_level: float = 1.0  # as a multiple, as is the next
    premenopausal_noise: float = 1.0


PROFILES = {
    "CA125": Profile(14.2, 0.34, 0.135, shed_by=1.0, premenopausal_level=1.22, premenopausal_noise=1.6),
    "HE4": Profile(57.6, 0.29, 0.085, slope=0.015, shed_by=0.7, shedding=0.2, missing=0.05, premenopausal_noise=1.5),
    "glycodelin": Profile(6.0, 0.6, 0.25, shed_by=0.57, shedding=0.6),
    "protein Z": Profile(1600, 0.35, 0.12, shed_by=0.5, shedding=-0.15),
    "LCAT": Profile(8.0, 0.25, 0.12, shed_by=0.45, shedding=-0.12),
    "CRP": Profile(1.8, 0.9, 0.45, shed_by=0.45, shedding=0.7),
}
LEAD = "CA125"
YEARS_BEFORE_ENTRY = 6.0  # episodes and tumours may have begun by her first visit
MENOPAUSE_AGE, MENOPAUSE_SD = 50.0, 3.0

OWN_NOISE_SPREAD = 0.3
DRIFT = 0.12  # the SD of her own slope a year, as a share of the marker's noise
DRIFTING_SHARE, DRIFTING = 0.04, 0.4  # some women's slope has this SD instead
LEVEL_FREEDOM = 12  # of Student's t

EPISODE_SLOTS = 5
EPISODES_A_YEAR, PREMENOPAUSAL_EPISODES = 0.024, 4.0  # the second is a multiple
LEAST_HEIGHT, MEAN_EXCESS_HEIGHT = 0.3, 0.45  # in ln CA125. So ten times a result is a hundred and fifty times rarer
PLATEAU_YEARS, FADING_YEARS = 0.3, 0.12  # means
CHRONIC_SHARE, CHRONIC_YEARS = 0.05, 4.0
EPISODE_NOISE = 0.12  # as a share of its height
SPILL_CHANCE, SPILL_SHARE = 0.3, 0.4  # of CA125's episodes, into another marker


@dataclass(frozen=True)
class TumourKind:
    share: float
    doubling_months: float  # the median
    doubling_spread: float
    sheds: float  # the share that shed CA125
    doublings_to_symptoms: float  # from when it adds DETECTABLE, if it kept its first pace
    levels_off_at: float = np.inf  # the median of the doublings that it nears, along Gompertz's curve


# High-grade serous cancers double in volume every two months (Narayanan et al. 2025). 93% shed CA125, for
# a median of 15.2 months before symptoms (Bedia et al. 2025).
FAST = TumourKind(share=2 / 3, doubling_months=2.0, doubling_spread=0.45, sheds=0.93, doublings_to_symptoms=7.6)
SLOW = TumourKind(share=1 / 4, doubling_months=7.0, doubling_spread=0.4, sheds=0.85, doublings_to_symptoms=3.0)
# Judgement, not data: a tumour such as a low-grade one, which slows as it grows and is silent for years.
LEVELLING = TumourKind(
    share=1 / 12, doubling_months=4.5, doubling_spread=0.4, sheds=0.85, doublings_to_symptoms=13.0, levels_off_at=6.0
)
KINDS = (FAST, SLOW, LEVELLING)
LEVELLING_SPREAD = 0.2
HIDDEN_SHARE = 0.1  # of tumours, such as those of the tube or peritoneum, which no scan shows
DETECTABLE = 0.2  # of the healthy median
SYMPTOMS_SPREAD = 0.22
SHEDDING_SPREAD = 0.4  # of a marker, beside CA125
SHED_WITHOUT_LEAD = 0.5  # how much less often a tumour that sheds no CA125 changes another marker
PRONE_LEVEL = 1.04  # of CA125 in women who go on to a tumour. In the trial it was a little high years before
MOST_DOUBLINGS = 14.0


@dataclass(frozen=True)
class _Episodes:
    """By woman and slot."""

    start: Floats
    plateau: Floats
    fading: Floats
    height: Floats

    def lift(self, who: Ints, years: Floats) -> Floats:
        since = years[:, None] - self.start[who]
        left = (since > 0) * np.exp(-np.maximum(since - self.plateau[who], 0) / self.fading[who])
        return np.asarray(np.log1p((np.expm1(self.height[who]) * left).sum(axis=1)))


class SimulatedWomen:
    """Times are years since each woman's first visit. `enrichment` multiplies the incidence."""

    def __init__(
        self,
        entry_age: Floats,
        risk_group: Objects,
        span: float,
        markers: tuple[str, ...],
        enrichment: float,
        random: np.random.Generator,
        noise: Noise | None = None,
        incidence: Incidence | None = None,
    ) -> None:
        self.random, self.entry_age, self.span, count = random, entry_age, span, len(entry_age)
        self.menopause = random.normal(MENOPAUSE_AGE, MENOPAUSE_SD, count) - entry_age
        kind = random.choice(len(KINDS), count, p=[each.share for each in KINDS])
        self.is_fast, self.is_hidden = kind == KINDS.index(FAST), random.random(count) < HIDDEN_SHARE

        def by_kind(name: str) -> Floats:
            return np.asarray(np.array([getattr(each, name) for each in KINDS])[kind])

        self.levels_off_at = by_kind("levels_off_at") * random.lognormal(0, LEVELLING_SPREAD, count)
        self.doubling = by_kind("doubling_months") / 12 * random.lognormal(0, by_kind("doubling_spread"))
        phase = self.doubling * by_kind("doublings_to_symptoms") * random.lognormal(0, SYMPTOMS_SPREAD, count)
        onset = random.uniform(-YEARS_BEFORE_ENTRY, span, count)
        # The incidence is that at diagnosis, which screening brings to about a year after the onset.
        ages = usual_disease().eligible
        hazard = (incidence or usual_disease().incidence).annual(
            np.clip(entry_age + onset + 1, ages.youngest, ages.oldest), risk_group
        )
        has_tumour = (random.random(count) < enrichment * hazard * (span + YEARS_BEFORE_ENTRY)) & (onset + phase > 0)
        self.tumour_chance = hazard * (span + YEARS_BEFORE_ENTRY) * (onset + phase > 0)  # without enrichment
        self.onset = np.where(has_tumour, onset, np.inf)  # when it becomes detectable
        self.symptoms = self.onset + phase

        sheds_lead = random.random(count) < by_kind("sheds")
        self.level, self.drift, self.noise, self.shedding, self.episodes, self.spill = {}, {}, {}, {}, {}, {}
        self.chance = noise or FreshNoise(count, markers, random)
        for name in markers:
            profile = PROFILES[name]
            self.level[name] = profile.median * np.exp(profile.between * heavy_tailed(random, LEVEL_FREEDOM, count))
            drift = np.where(random.random(count) < DRIFTING_SHARE, DRIFTING, DRIFT)
            self.drift[name] = random.normal(0, drift * profile.within)
            self.noise[name] = profile.within * random.lognormal(0, OWN_NOISE_SPREAD, count)
            self.episodes[name] = self._episodes(profile.within / PROFILES[LEAD].within)
            if name == LEAD:
                self.level[name] *= np.where(has_tumour, PRONE_LEVEL, 1)
                self.shedding[name], self.spill[name] = 1.0 * sheds_lead, np.zeros(count)
                continue
            sheds = random.random(count) < profile.shed_by * np.where(sheds_lead, 1, SHED_WITHOUT_LEAD)
            self.shedding[name] = sheds * profile.shedding * random.lognormal(0, SHEDDING_SPREAD, count)
            self.spill[name] = np.where(random.random(count) < SPILL_CHANCE, SPILL_SHARE, 0.0)

    def _episodes(self, size: float) -> _Episodes:
        """After the menopause, about one screen in a hundred falls in one."""
        random, shape = self.random, (len(self.entry_age), EPISODE_SLOTS)
        start = random.uniform(-YEARS_BEFORE_ENTRY, self.span, shape)
        rate = EPISODES_A_YEAR * np.where(start < self.menopause[:, None], PREMENOPAUSAL_EPISODES, 1)
        happens = random.random(shape) < rate * (self.span + YEARS_BEFORE_ENTRY) / EPISODE_SLOTS
        return _Episodes(
            start,
            random.exponential(np.where(random.random(shape) < CHRONIC_SHARE, CHRONIC_YEARS, PLATEAU_YEARS)),
            random.exponential(FADING_YEARS, shape),
            happens * size * (LEAST_HEIGHT + random.exponential(MEAN_EXCESS_HEIGHT, shape)),
        )

    def is_premenopausal(self, who: Ints, years: Floats) -> Mask:
        return years < self.menopause[who]

    def doublings(self, who: Ints, years: Floats) -> Floats:
        """Of her tumour, since it became detectable. Minus infinity if she has none."""
        doublings = (years - self.onset[who]) / self.doubling[who]
        slows = (doublings > 0) & np.isfinite(self.levels_off_at[who])
        ceiling = self.levels_off_at[who[slows]]
        doublings[slows] = -ceiling * np.expm1(-doublings[slows] / ceiling)
        return np.asarray(np.minimum(doublings, MOST_DOUBLINGS))

    def results(self, name: str, who: Ints, years: Floats) -> Floats:
        profile, before = PROFILES[name], self.is_premenopausal(who, years)
        drawn = self.chance.draw(name, who, years)
        benign = self.episodes[name].lift(who, years) + self.spill[name][who] * self.episodes[LEAD].lift(who, years)
        benign *= np.exp(EPISODE_NOISE * drawn.episode)
        trend = profile.slope * (self.entry_age[who] + years - 60) + self.drift[name][who] * (years - self.span / 2)
        healthy = self.level[name][who] * np.where(before, profile.premenopausal_level, 1) * np.exp(trend + benign)
        burden = DETECTABLE * self.shedding[name][who] * np.exp2(self.doublings(who, years))
        level = healthy + profile.median * burden if profile.shedding > 0 else healthy / np.sqrt(1 - burden)
        spread = self.noise[name][who] * np.where(before, profile.premenopausal_noise, 1)
        measured = level * np.exp(spread * drawn.result)
        return np.where(drawn.missing < profile.missing, np.nan, np.maximum(measured, 0.1).round(1))

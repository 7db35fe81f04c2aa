"""The women on whom every strategy is run, with all their luck drawn beforehand.

Tumours are made far commoner than in life, and each woman is weighted back (importance sampling). So 20,000 women say
as much of the cancers as half a million would, and nearly as much of the healthy as they did.
"""

import numpy as np

from engine.core.columns import Floats, Ints, Objects, objects, repeated
from engine.core.formatting import DAYS_A_YEAR
from engine.domain.incidence import Incidence
from engine.domain.menopause import USUAL_MENOPAUSE_AGE
from engine.domain.records import POPULATION
from engine.research.planner.settings import PlanSettings
from engine.simulation.noise import FixedNoise, Weekly
from engine.simulation.presets import FIRST_ENTRY, ID_PREFIX
from engine.simulation.screening import ANNUAL, CARRIERS, DOUBLINGS_TO_BE_SEEN, UNTOLD_MENOPAUSE_SHARE
from engine.simulation.women import YEARS_BEFORE_ENTRY, SimulatedWomen

YEARS_TO_FINISH = 1  # a woman who is under investigation when her screening ends is followed for this long
HIGHEST_TUMOUR_CHANCE = 0.4  # once enriched. It keeps each healthy woman's weight below 1.7
MOST_TURNS = 16  # her scans and assessments have a draw each, and begin again after so many


def entry_ages(settings: PlanSettings) -> tuple[int, int]:
    youngest, oldest = (ANNUAL if settings.risk_group == POPULATION else CARRIERS).ages
    return settings.youngest or int(youngest), settings.oldest or int(oldest)


def _enrichment(settings: PlanSettings, incidence: Incidence, span: float) -> float:
    youngest, oldest = entry_ages(settings)
    ages = np.arange(youngest - YEARS_BEFORE_ENTRY, oldest + span + 2)
    highest = incidence.annual(ages, repeated(settings.risk_group, len(ages))).max()
    return max(1.0, float(HIGHEST_TUMOUR_CHANCE / (highest * (span + YEARS_BEFORE_ENTRY))))


class Population:
    """One batch of a plan's women. Days are dates, as in a lab. A woman's first test is on her `entry_day`."""

    def __init__(
        self, settings: PlanSettings, incidence: Incidence, markers: tuple[str, ...], count: int, batch: int
    ) -> None:
        # Each has a generator of its own, so that adding a marker changes nothing else.
        random, of_bodies, of_noise = np.random.default_rng([settings.seed, batch]).spawn(3)
        span, (youngest, oldest) = settings.years + YEARS_TO_FINISH, entry_ages(settings)
        ages, enrichment = random.uniform(youngest, oldest, count), _enrichment(settings, incidence, span)
        self.ids = objects(f"{ID_PREFIX}{number:05d}" for number in range(count))
        self.risk_group = repeated(settings.risk_group, count)
        noise = FixedNoise(count, markers, span, of_noise)
        self.hidden = hidden = SimulatedWomen(
            ages, self.risk_group, span, markers, enrichment, of_bodies, noise, incidence
        )
        chance = hidden.tumour_chance
        healthy_weight = (1 - chance) / (1 - enrichment * chance) if enrichment > 1 else 1.0
        self.weight = np.where(np.isfinite(hidden.onset), 1 / enrichment, healthy_weight)

        self.tells_menopause = random.random(count) >= UNTOLD_MENOPAUSE_SHARE
        if settings.risk_group == POPULATION and youngest >= USUAL_MENOPAUSE_AGE:  # as the trials asked
            hidden.menopause, self.tells_menopause = np.minimum(hidden.menopause, 0), np.ones(count, dtype=bool)
        self.entry_day = FIRST_ENTRY + np.floor(random.uniform(0, DAYS_A_YEAR, count))
        self.birth_day = np.floor(self.entry_day - ages * DAYS_A_YEAR)
        self.symptoms_day = self.entry_day + np.ceil(hidden.symptoms * DAYS_A_YEAR)
        stays = random.exponential(1, count) / max(-np.log1p(-settings.leaving / 100), 1e-9)
        self.last_day = self.entry_day + np.ceil(np.minimum(stays, settings.years) * DAYS_A_YEAR)  # of her screening
        self.coming, self.lateness = Weekly.uniform(count, span, random), Weekly.uniform(count, span, random)
        self.scan_luck, self.assessment_luck = random.random((2, count, MOST_TURNS))

    def __len__(self) -> int:
        return len(self.ids)

    def years(self, who: Ints, day: Floats) -> Floats:
        return (day - self.entry_day[who]) / DAYS_A_YEAR

    def results(self, marker: str, who: Ints, day: Floats) -> Floats:
        return self.hidden.results(marker, who, self.years(who, day))

    def stated_menopause(self, who: Ints, day: Floats) -> Objects:
        is_before = self.hidden.is_premenopausal(who, self.years(who, day))
        return np.asarray(objects(["", "post", "pre"])[np.where(self.tells_menopause[who], 1 + is_before, 0)])

    def has_findable_tumour(self, her: int, day: float) -> bool:
        who = np.array([her])
        return bool(self.hidden.doublings(who, self.years(who, np.array([day])))[0] > DOUBLINGS_TO_BE_SEEN)

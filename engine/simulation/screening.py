"""A screening programme, in which a simple rule calls the repeats and scans that lead to most diagnoses.

Scans miss, some women seldom come or come late, and some are tested for no reason that their results show.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Columns, Floats, Ints, Mask, Objects, objects
from engine.simulation.women import LEAD, PROFILES, SimulatedWomen

WEEK = 1 / 52


@dataclass(frozen=True)
class Schedule:
    """Who is screened, and how often."""

    ages: tuple[float, float]  # at entry
    groups: Mapping[str, float]  # each risk group's share
    interval: float  # years between routine visits
    repeat_weeks: float
    postmenopausal_only: bool


ANNUAL = Schedule((50, 74), {"population": 1}, interval=1, repeat_weeks=12, postmenopausal_only=True)  # as UKCTOCS
CARRIERS = Schedule((35, 70), {"BRCA1": 0.5, "BRCA2": 0.5}, interval=1 / 3, repeat_weeks=6, postmenopausal_only=False)

LEAVE_A_YEAR = 0.04
MISSED_SHARE = 0.03  # of the routine visits, repeats and scans that a woman is called to
RELUCTANT_SHARE, MISSED_IF_RELUCTANT = 0.08, 0.45
LATENESS, MOST_LATENESS = 0.08, 0.2  # the SD and the limit, as shares of the interval or of the wait for a repeat
DELAYED_SHARE, LONGEST_DELAY = 0.08, 0.4  # some visits are put off besides, by up to this share of the interval
UNCALLED_A_YEAR, UNCALLED_YEARS = 0.01, (WEEK, 0.5)  # tests that no result called for, and how soon after a visit
UNTOLD_MENOPAUSE_SHARE = 0.5  # of the women in a programme that takes both sides of it
# In SDs above her expected CA125: a repeat, a prompt one with a scan, and surgery even after a clear scan.
REPEAT_SDS, PROMPT_SDS, DECISIVE_SDS = 1.6, 3.0, 6.0
PROMPT_WEEKS = 6
MOST_REPEATS = 2
FOUND_BY_SCAN = 0.85  # of the tumours that a scan can show
OPERATED_ON_RESULT_ALONE = 0.6
DOUBLINGS_TO_BE_SEEN = -1.0  # a scan or a surgeon cannot find a tumour smaller than this
YEARS_TO_SURGERY = (0.08, 0.3)
YEARS_FOLLOWED = 2.0  # after her last sample


@dataclass
class SimulatedSamples(Columns):
    woman: Ints
    years: Floats  # since her first visit
    is_repeat: Mask
    premenopausal: Mask


@dataclass(frozen=True)
class Programme:
    entry_age: Floats
    risk_group: Objects
    diagnosis: Floats  # years since her first visit; infinite if none falls in the follow-up
    is_fast: Mask  # her tumour, if she has one
    samples: SimulatedSamples
    results: dict[str, Floats]
    tells_menopause: Mask  # otherwise the lab does not know which side of it she is on


class _Clinic:
    """Takes the samples, and remembers each woman's routine CA125."""

    def __init__(self, women: SimulatedWomen, markers: tuple[str, ...], schedule: Schedule) -> None:
        self.women, self.markers, self.schedule, self.random = women, markers, schedule, women.random
        is_reluctant = self.random.random(len(women.onset)) < RELUCTANT_SHARE
        self.misses = np.where(is_reluctant, MISSED_IF_RELUCTANT, MISSED_SHARE)
        self.diagnosis = women.symptoms.copy()
        self.last_seen = np.full(len(women.onset), -np.inf)
        self.total, self.count = np.zeros((2, len(women.onset)))  # of her earlier routine ln CA125
        self.taken: list[tuple[SimulatedSamples, dict[str, Floats]]] = []

    def comes(self, who: Ints) -> Mask:
        return self.random.random(len(who)) >= self.misses[who]

    def lateness(self, waits: Floats) -> Floats:
        """Give the years by which women who are told to wait that long come late, or early."""
        usual = np.clip(self.random.normal(0, LATENESS, len(waits)), -MOST_LATENESS, MOST_LATENESS)
        delay = self.random.uniform(0, LONGEST_DELAY * self.schedule.interval, len(waits))
        return np.asarray(usual * waits + np.where(self.random.random(len(waits)) < DELAYED_SHARE, delay, 0))

    def sample(self, who: Ints, years: Floats, is_repeat: bool) -> tuple[Ints, Floats, Floats]:
        """Take blood from those not yet diagnosed. Returns who they are, their ln CA125, and its SDs above expected."""
        attends = (years < self.diagnosis[who]) & (years >= self.last_seen[who] + (WEEK if is_repeat else 2 * WEEK))
        who, years, lead = who[attends], years[attends], PROFILES[LEAD]
        results = {name: self.women.results(name, who, years) for name in self.markers}
        before = self.women.is_premenopausal(who, years)
        self.taken.append((SimulatedSamples(who, years, np.full(len(who), is_repeat), before), results))
        self.last_seen[who] = years

        count, within = self.count[who], lead.within * np.where(before, lead.premenopausal_noise, 1)
        trust = count / (count + (within / lead.between) ** 2)
        usual = np.log(lead.median * np.where(before, lead.premenopausal_level, 1))
        expected = trust * self.total[who] / np.maximum(count, 1) + (1 - trust) * usual
        level = np.log(results[LEAD])
        return who, level, (level - expected) / np.hypot(within, lead.between * np.sqrt(1 - trust))

    def follow_up(self, who: Ints, surprise: Floats) -> None:
        """Repeat a result while it stays high. A last repeat that is still high gets a scan, which can miss."""
        for number in range(1, MOST_REPEATS + 1):
            returns = (surprise > REPEAT_SDS) & self.comes(who)
            who, is_prompt = who[returns], surprise[returns] > PROMPT_SDS
            waits = np.where(is_prompt, PROMPT_WEEKS, self.schedule.repeat_weeks) * WEEK
            prompted = who[is_prompt]
            who, _, surprise = self.sample(who, self.last_seen[who] + waits + self.lateness(waits), is_repeat=True)
            scanned = np.isin(who, prompted) | (surprise > (REPEAT_SDS if number == MOST_REPEATS else PROMPT_SDS))
            found = scanned & ~self.women.is_hidden[who] & (self.random.random(len(who)) < FOUND_BY_SCAN)
            found |= (surprise > DECISIVE_SDS) & (self.random.random(len(who)) < OPERATED_ON_RESULT_ALONE)
            found &= self.comes(who) & (self.women.doublings(who, self.last_seen[who]) > DOUBLINGS_TO_BE_SEEN)
            surgery = self.last_seen[who[found]] + self.random.uniform(*YEARS_TO_SURGERY, found.sum())
            self.diagnosis[who[found]] = np.minimum(self.diagnosis[who[found]], surgery)
            self.last_seen[who[found]] = np.inf  # she is screened no more
            goes_on = ~found & (~scanned | (surprise > PROMPT_SDS))
            who, surprise = who[goes_on], surprise[goes_on]

    def test_uncalled(self, who: Ints) -> None:
        """Test a few again before their next routine visit, as after a doubted sample or at their doctor's wish."""
        who = who[self.random.random(len(who)) < UNCALLED_A_YEAR * self.schedule.interval]
        waits = np.exp(self.random.uniform(np.log(UNCALLED_YEARS[0]), np.log(UNCALLED_YEARS[1]), len(who)))
        self.sample(who, self.last_seen[who] + waits, is_repeat=True)


def run_programme(
    women: int, rounds: int, markers: tuple[str, ...], enrichment: float, seed: int, schedule: Schedule = ANNUAL
) -> Programme:
    """`enrichment` multiplies the incidence. `markers` must start with CA125, which calls the repeats."""
    random = np.random.default_rng(seed)
    entry_age = random.uniform(*schedule.ages, women)
    groups = objects(schedule.groups)[random.choice(len(schedule.groups), women, p=list(schedule.groups.values()))]
    hidden = SimulatedWomen(entry_age, groups, rounds * schedule.interval + YEARS_FOLLOWED, markers, enrichment, random)
    if schedule.postmenopausal_only:
        hidden.menopause = np.minimum(hidden.menopause, 0)
    clinic, leaves = _Clinic(hidden, markers, schedule), random.geometric(LEAVE_A_YEAR * schedule.interval, women)

    for number in range(rounds):
        invited = np.flatnonzero((number < leaves) & (clinic.comes(np.arange(women)) | (number == 0)))
        years = number * schedule.interval + clinic.lateness(np.full(len(invited), schedule.interval)) * (number > 0)
        who, level, surprise = clinic.sample(invited, years, is_repeat=False)
        clinic.follow_up(who, surprise)
        clinic.test_uncalled(who)
        clinic.total[who] += level
        clinic.count[who] += 1

    samples = SimulatedSamples.join([part for part, _ in clinic.taken])
    order = np.lexsort((samples.years, samples.woman))
    results = {name: np.concatenate([part[name] for _, part in clinic.taken])[order] for name in markers}
    samples = samples.take(order)
    is_followed = clinic.diagnosis < samples.years[np.diff(samples.woman, append=-1) != 0] + YEARS_FOLLOWED
    diagnosis = np.where(is_followed, clinic.diagnosis, np.inf)
    tells_menopause = schedule.postmenopausal_only | (random.random(women) >= UNTOLD_MENOPAUSE_SHARE)
    return Programme(entry_age, groups, diagnosis, hidden.is_fast, samples, results, tells_menopause)

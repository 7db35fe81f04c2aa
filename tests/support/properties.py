"""The four properties that a risk must have for any history, tried on histories far from the simulator's.

Each check takes a model, a seed and a number of women, and lists the histories that break it.
"""

from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from engine.domain.cohort import Cohort
from engine.domain.disease import usual_disease
from engine.domain.menopause import chance_still_premenopausal
from engine.domain.protocol import Category, risk_from
from engine.triage.rules import RuleChoices

DAY, WEEK = 1 / 365.25, 7 / 365.25
RULES = RuleChoices().rules_for(usual_disease())
USUAL = {"CA125": (7, 20), "HE4": (40, 65)}


@dataclass(frozen=True)
class Woman:
    ages: np.ndarray
    results: dict
    menopause: str  # "pre", "post", or unknown
    group: str

    def __repr__(self):
        visits = zip(self.ages, *self.results.values(), strict=True)
        listed = "; ".join(f"{age:.3f}: " + " ".join(f"{x:.4g}" for x in values) for age, *values in visits)
        return f"{self.group} {self.menopause or 'unknown'}, {listed}"


def cohort_of(women):
    ages = np.concatenate([woman.ages for woman in women])
    said = np.concatenate([[woman.menopause] * len(woman.ages) for woman in women])
    chance = np.where(said == "", chance_still_premenopausal(ages, 0), said == "pre")
    results = {name: np.concatenate([woman.results[name] for woman in women]) for name in USUAL}
    return Cohort(np.cumsum([0, *(len(woman.ages) for woman in women)]), ages, chance > 0.5, results, {}, chance)


def _scored(model, women):
    cohort = cohort_of(women)
    log_factors = model.log_factor(model.score(cohort, np.ones(len(cohort), dtype=bool)), cohort.intervals)
    groups = np.array([woman.group for woman in women], dtype=object)[cohort.woman]
    return cohort, log_factors, RULES.prior(cohort.age, groups)


def log_odds(model, women):
    """For each woman, at each of her visits."""
    cohort, log_factors, prior = _scored(model, women)
    return np.split(log_factors + np.log(prior / (1 - prior)), cohort.starts[1:-1])


def _gaps(random, count, shortest=2 * DAY, longest=3.0):
    """Regular, or each of any length, or routine with repeats."""
    any_length = np.exp(random.uniform(np.log(shortest), np.log(longest), count + 1))
    with_repeats = random.choice([6 * WEEK, 12 * WEEK, 1 / 3, 1, 1], count) * random.uniform(0.9, 1.1, count)
    return (np.full(count, any_length[0]), any_length[1:], with_repeats)[random.integers(3)]


def _woman(random, gaps, ca125, he4):
    years = np.append(0, np.cumsum(gaps))
    years *= min(1, 50 / max(years[-1], 1))
    first = (
        random.uniform(30.1, 90 - years[-1]) if random.random() < 0.7 else max(50 - years[-1] * random.random(), 30.1)
    )
    ages = min(first, 90 - years[-1]) + years
    menopause = random.choice(["", "", "pre" if ages[-1] < 56 else "", "post"])
    he4 = np.where(random.random(len(ages)) < random.choice([0, 0.2, 1]), np.nan, he4)
    group = random.choice(["population", "population", "BRCA1", "BRCA2"])
    return Woman(ages, {"CA125": np.round(ca125, 1), "HE4": np.round(he4, 1)}, str(menopause), str(group))


def _wild_results(random, count, level):
    """Noise, with leaps up and down that last or pass, and sometimes a rise."""
    logs = np.log(level) + random.normal(0, 0.5) + random.normal(0, random.choice([0.03, 0.12, 0.3]), count)
    logs += np.cumsum((random.random(count) < 0.1) * random.normal(0.4, 1, count))
    logs += (random.random(count) < 0.1) * random.normal(0.5, 1.3, count)
    if random.random() < 0.4:
        logs += np.cumsum((np.arange(count) >= random.integers(count)) * random.exponential(0.35, count))
    return np.exp(logs).clip(1, 20_000)


def wild_woman(random):
    count = random.integers(1, 12 if random.random() < 0.9 else 30)
    return _woman(random, _gaps(random, count - 1), _wild_results(random, count, 15), _wild_results(random, count, 55))


def climbing_woman(random):
    """Steady, and then up by steps that are even, slowing or uneven, with pauses and dips between them."""
    before, steps, level = random.integers(1, 6), random.integers(2, 10), np.exp(random.uniform(np.log(5), np.log(45)))
    size = random.uniform(0.19, 1.2)
    gains = (
        np.full(steps, size / 2 + 0.1),
        0.185 + size * 0.5 ** np.arange(steps),
        random.choice([-0.1, 0, 0.1, 0.19, 0.25, 0.5, 1.0], steps),
    )[random.integers(3)]
    ca125 = level * np.exp(np.append(random.normal(0, 0.06, before), np.cumsum(gains)))
    he4 = _wild_results(random, len(ca125), 55) if random.random() < 0.3 else random.normal(55, 4, len(ca125))
    return _woman(random, _gaps(random, len(ca125) - 1, WEEK, 2.0), ca125, he4)


def steady_woman(random):
    count = random.integers(2, 10 if random.random() < 0.8 else 40)
    ca125, he4 = (random.uniform(*usual) * random.uniform(0.96, 1.04, count) for usual in USUAL.values())
    return _woman(random, _gaps(random, count - 1, WEEK, 2.0), ca125, he4)


def _women(make, seed, count):
    random = np.random.default_rng(seed)
    return [make(random) for _ in range(count)]


def steps_of(ages, values):
    """Yield each step's visit, its climb's first step and her baseline, straight from the definition."""
    first = last = None
    for visit in range(1, len(values)):
        if first is not None and (values[visit] <= 0.8 * max(values[first:visit]) or ages[visit] - ages[last] > 2):
            first = None
        baseline = median(values[: first or visit])
        if values[visit] >= 1.2 * (baseline if first is None else values[last]) - 1e-9:
            first, last = first or visit, visit
            yield visit, first, baseline


def climbs_that_calm(model, seed, count):
    """At a step of twice her baseline, her risk is above half of its peak in that climb, or above 1 in 10."""
    women = _women(climbing_woman, seed, count) + _women(wild_woman, seed, count // 2)
    faults = []
    for woman, hers in zip(women, log_odds(model, women), strict=True):
        risks, values = 1 / (1 + np.exp(-hers)), woman.results["CA125"]
        for visit, first, baseline in steps_of(woman.ages, values):
            if values[visit] >= 2 * baseline and not risks[visit] > min(risks[first : visit + 1].max() / 2, 0.1):
                faults.append((woman, visit, risks.round(5)))
    return faults


def cliffs(model, seed, count):
    """A day in any sample's date, or a week in her age, changes the odds by at most a quarter."""
    random = np.random.default_rng([seed, 1])
    women = _women(wild_woman, seed, count) + _women(climbing_woman, seed, count // 2)

    def with_one_moved(woman):
        moved = np.arange(len(woman.ages)) == random.integers(len(woman.ages))
        return replace(woman, ages=woman.ages + moved * random.choice([-DAY, DAY]))

    faults, before = [], log_odds(model, women)
    for changed in (list(map(with_one_moved, women)), [replace(each, ages=each.ages + WEEK) for each in women]):
        for woman, other, was, now in zip(women, changed, before, log_odds(model, changed), strict=True):
            if not np.abs(now - was).max() <= np.log(1.25):
                faults.append((woman, (other.ages - woman.ages).round(3), (now - was).round(2)))
    return faults


def steady_women_flagged(model, seed, count):
    """From her second visit on, under her own protocol and the population's."""
    women = _women(steady_woman, seed, count)
    cohort, log_factors, _ = _scored(model, women)
    groups, is_flagged = np.array([woman.group for woman in women])[cohort.woman], np.zeros(len(cohort), dtype=bool)
    for group in set(groups):
        prior = RULES.prior(cohort.age, np.full(len(cohort), group, dtype=object))
        is_normal = risk_from(log_factors, prior) < RULES.thresholds(cohort.age, group)[Category.INTERMEDIATE]
        is_flagged |= (groups == group) & ~is_normal & (cohort.lengths > 1)
    factors = np.split(np.exp(log_factors).round(2), cohort.starts[1:-1])
    return [(women[woman], factors[woman]) for woman in np.unique(cohort.woman[is_flagged])]


def higher_but_safer(model, seed, count):
    """A higher latest result, of either marker, never lowers the odds."""
    random, faults = np.random.default_rng([seed, 2]), []
    for woman in _women(wild_woman, seed, count) + _women(climbing_woman, seed, count // 2):
        marker = random.choice(list(USUAL))
        earlier, latest = woman.results[marker][:-1], np.nan_to_num(woman.results[marker][-1], nan=55)
        values = np.sort([*np.geomspace(0.5, 50_000, 25), *(latest * random.uniform(0.5, 1.5, 25))])
        versions = [replace(woman, results=woman.results | {marker: np.append(earlier, x)}) for x in values]
        odds = np.array([hers[-1] for hers in log_odds(model, versions)])
        if not np.diff(odds).min() > -1e-6:
            faults.append((woman, marker, values[np.diff(odds).argmin()], np.diff(odds).min()))
    return faults


PROPERTIES = (climbs_that_calm, cliffs, steady_women_flagged, higher_but_safer)

"""Another simulated programme, with other forms and figures than OvScreen's own and none of its code.

No bundled model has seen it. Noise is heavier-tailed, episodes decay from their first day, a tumour starts from
nothing at one moment, its time to symptoms owes nothing to its pace, and fixed ratios call the repeats.
"""

import numpy as np

from engine.core.columns import repeated
from engine.domain.disease import usual_disease
from engine.simulation.screening import Programme, SimulatedSamples

ROUNDS, LOOK_BACK = 7, 8


def run_programme(women, enrichment, seed):
    random, window = np.random.default_rng(seed), ROUNDS + 2 + LOOK_BACK
    age, group = random.uniform(50, 74, women), repeated("population", women)
    level, slope = random.normal(np.log(13.5), 0.38, women), random.normal(-0.003, 0.012, women)
    spread = random.lognormal(np.log(0.105), 0.35, women)
    starts = random.uniform(-LOOK_BACK, ROUNDS + 2, (women, 3))
    heights = (random.random((women, 3)) < 0.03 * window / 3) * random.lognormal(np.log(0.7), 0.55, (women, 3))
    decays = random.lognormal(np.log(0.3), 0.9, (women, 3))

    is_serous, onset = random.random(women) < 0.7, random.uniform(-LOOK_BACK, ROUNDS + 2, women)
    doubling = random.lognormal(np.log(np.where(is_serous, 3, 9) / 12), 0.5)
    sojourn = random.lognormal(np.log(np.where(is_serous, 16, 28) / 12), 0.35)
    size = (random.random(women) < np.where(is_serous, 0.93, 0.75)) * random.lognormal(np.log(5), 0.6, women)
    hazard = usual_disease().incidence.annual(np.clip(age + onset + 1, 30, 90), group)
    onset[(random.random(women) > enrichment * hazard * window) | (onset + sojourn < 0)] = np.inf
    diagnosis, wander, seen, taken = onset + sojourn, np.zeros(women), np.full(women, -np.inf), []

    def sample(who, years, is_repeat):
        who, years = who[years < diagnosis[who]], years[years < diagnosis[who]]
        kept = np.exp((seen[who] - years) / 0.1)
        wander[who], seen[who] = kept * wander[who] + np.sqrt(1 - kept**2) * random.standard_t(5, len(who)), years
        since = years[:, None] - starts[who]
        benign = (heights[who] * (since > 0) * np.exp(-np.abs(since) / decays[who])).sum(axis=1)
        tumour = size[who] * (np.exp2(np.clip((years - onset[who]) / doubling[who], 0, 11)) - 1)
        value = np.exp(level[who] + slope[who] * years + benign) + tumour
        value *= np.exp(spread[who] * wander[who] + random.normal(0, 0.04, len(who)))
        taken.append(
            (SimulatedSamples(who, years, np.full(len(who), is_repeat), years < 0), np.maximum(value, 1).round(1))
        )
        return who, value

    usual = np.full(women, 17.0)
    for number in range(ROUNDS):
        who, value = sample(np.arange(women), number + random.uniform(-0.1, 0.1, women) * (number > 0), False)
        called, wait = who[value > 1.3 * usual[who]], np.where(value > 2 * usual[who], 6, 12)[value > 1.3 * usual[who]]
        called, again = sample(called, seen[called] + wait / 52, True)
        found = called[(again > 1.5 * usual[called]) & (seen[called] > onset[called])]
        found = found[random.random(len(found)) < 0.85]
        diagnosis[found] = np.minimum(diagnosis[found], seen[found] + random.uniform(0.05, 0.35, len(found)))
        usual[who] += (value - usual[who]) / min(number + 1, 3)

    samples = SimulatedSamples.join([part for part, _ in taken])
    order = np.lexsort((samples.years, samples.woman))
    results = {"CA125": np.concatenate([values for _, values in taken])[order]}
    followed = np.where(diagnosis < seen + 2, diagnosis, np.inf)
    return Programme(age, group, followed, is_serous, samples.take(order), results, np.ones(women, dtype=bool))

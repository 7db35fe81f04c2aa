"""Short histories that the change-point scorers can be compared with brute force on."""

import numpy as np


def random_history(random, visits):
    """Steady, rising or blipping, at uneven intervals, with gaps in HE4."""
    ages = 55 + np.cumsum(random.choice([0.23, 1, 1, 1, 2], visits) * random.uniform(0.9, 1.1, visits))
    results = {}
    for name, mean in (("CA125", 2.87), ("HE4", 4.12)):
        level = random.normal(mean, 0.3) + random.normal(0, random.choice([0.06, 0.1, 0.18]), visits)
        if random.random() < 0.4:
            level += random.lognormal(-0.3, 0.5) * np.maximum(ages - ages[-1] + random.lognormal(-0.3, 0.6), 0)
        if random.random() < 0.3:
            level[random.integers(visits)] += random.uniform(0.3, 1.5)
        results[name] = np.maximum(np.exp(level) - 4, 1)
    results["HE4"][random.random(visits) < 0.25] = np.nan
    return ages, results

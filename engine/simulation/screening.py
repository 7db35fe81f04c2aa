"""A simple screening programme: annual visits, benign blips, and a few cancers that rise at the end."""

import datetime as dt

import numpy as np

from engine.columns import Floats, objects
from engine.formatting import DAYS_A_YEAR, to_day
from engine.outputs import Column, Days


def screening_table(women: int, most_visits: int, cancer_share: float, today: dt.date, seed: int) -> dict[str, Column]:
    """The columns of an import file, with each woman's last visit in the year before `today`."""
    random = np.random.default_rng(seed)
    shape = (women, most_visits)
    gaps = random.normal(1.0, 0.05, shape)
    before_last = np.cumsum(gaps[:, ::-1], axis=1)[:, ::-1] - gaps[:, -1:]
    has_cancer = random.random((women, 1)) < cancer_share
    last_day = to_day(today) - 2 - random.uniform(0, np.where(has_cancer, 30, 330))
    day = np.floor(last_day - before_last * DAYS_A_YEAR)
    birth = np.floor(day[:, :1] - random.uniform(50, 70, (women, 1)) * DAYS_A_YEAR)
    attended = np.arange(most_visits) >= random.integers(0, max(most_visits // 2, 1), (women, 1))
    rising = has_cancer * np.maximum(random.uniform(0.5, 1.8, (women, 1)) - before_last, 0)

    def results(mean: Floats | float, noise: float, rate: float) -> Floats:
        own_noise = noise * random.lognormal(0, 0.3, (women, 1))
        blips = (random.random(shape) < 0.008) * random.exponential(0.6, shape)
        level = mean + random.normal(0, 0.28, (women, 1)) + own_noise * random.normal(size=shape) + blips
        level += rising * rate * random.lognormal(0, 0.4, (women, 1))
        return np.asarray(np.maximum(np.exp(level) - 4, 2).round(1))

    he4 = results(4.12 + 0.016 * ((day - birth) / DAYS_A_YEAR - 60), 0.08, 0.45)
    woman = np.nonzero(attended)[0]
    groups = random.choice(3, women, p=(0.96, 0.02, 0.02))
    return {
        "patient_id": objects(f"SIM-{number:05d}" for number in range(1, women + 1))[woman],
        "date_of_birth": Days(birth[woman, 0]),
        "sample_date": Days(day[attended]),
        "CA125": results(2.87, 0.095, 1.0)[attended],
        "HE4": np.where(random.random(shape) < 0.05, np.nan, he4)[attended],
        "risk_group": objects(["population", "BRCA1", "BRCA2"])[groups[woman]],
    }

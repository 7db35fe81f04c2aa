"""Know the women that a model was fitted to by their results, whatever their file or their IDs are now called.

A model keeps a short hash of each run of a few visits. Results are coarse, so strangers match too; how often is
measured by trying the same results at other women's ages.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.core.columns import Floats, known
from engine.domain.cohort import Cohort

Hashes = NDArray[np.uint32]
RUN = 4  # visits
MOST_MARKERS = 8
MOST_HASHES = 300_000
DECOYS = 8
CHANCE = 0.001  # of calling a cohort of strangers seen


def _measured(cohort: Cohort, markers: tuple[str, ...]) -> Cohort:
    return cohort.only(np.logical_or.reduce([known(cohort.results[m]) for m in markers if m in cohort.results]))


def _hashes(cohort: Cohort, markers: tuple[str, ...], age: Floats) -> Hashes:
    """At each visit: of her age in whole years, and of her results at it and the few before. They are stored."""

    def mixed(hashes: NDArray[np.uint64], numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
        return np.asarray(pd.util.hash_array(hashes * np.uint64(1_000_003) + numbers))

    own = np.zeros(len(cohort), np.uint64)
    for marker in markers[:MOST_MARKERS]:
        values = cohort.results.get(marker, np.full(len(cohort), np.nan))  # a model may be adapted in only some
        thousandths = np.rint(1000 * np.nan_to_num(values, nan=-1e9, posinf=1e9, neginf=-2e9))
        own = mixed(own, thousandths.clip(-1e15, 1e15).astype(np.int64).view(np.uint64))
    hashes = np.floor(age).astype(np.int64).view(np.uint64)
    for back in range(RUN):
        hashes = mixed(hashes, np.where(cohort.lengths > back, np.roll(own, back), np.uint64(0)))
    return hashes.astype(np.uint32)


def remembered(cohort: Cohort, markers: tuple[str, ...], earlier: Hashes) -> Hashes:
    """The hashes for a model's file, with those of any model that it was made from."""
    cohort = _measured(cohort, markers)
    is_telling = (cohort.lengths >= RUN - 1) | cohort.is_last
    return np.union1d(_hashes(cohort, markers, cohort.age)[is_telling], earlier)[:MOST_HASHES].astype(np.uint32)


def count_seen(cohort: Cohort, markers: tuple[str, ...], kept: Hashes) -> int:
    """About how many of these women the model was fitted to. It is 0 if no more match than strangers would."""
    from scipy.special import bdtrc  # slow to load, and scoring never needs it

    cohort = _measured(cohort, markers)

    random, depth = np.random.default_rng(0), np.minimum(cohort.lengths, RUN)

    def matching(age: Floats) -> int:
        return len(np.unique(cohort.woman[np.isin(_hashes(cohort, markers, age), kept)]))

    def others_ages() -> Floats:
        ages = np.empty(len(cohort))
        ages[np.argsort(depth, kind="stable")] = cohort.age[np.lexsort((random.random(len(cohort)), depth))]
        return np.asarray(ages + (np.floor(ages) == np.floor(cohort.age)) * random.choice((-1, 1), len(cohort)))

    women, found = len(cohort.starts) - 1, matching(cohort.age)
    if not found:
        return 0
    decoys = [matching(others_ages()) for _ in range(DECOYS)]
    # The decoys' own count is uncertain, so chance is taken at its upper limit.
    upper = min((sum(decoys) + 2 * np.sqrt(sum(decoys)) + 0.25) / len(decoys) / women, 1)
    if bdtrc(found - 1, women, upper) > CHANCE:
        return 0
    by_chance = float(np.mean(decoys))
    return round((found - by_chance) / (1 - by_chance / women))

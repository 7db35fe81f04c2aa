"""Know the women that a model was fitted to by their results, whatever their file or their IDs are now called.

A model keeps one hash of each woman's first few visits. It is so short that about a quarter of strangers match too,
so it cannot show that any one woman was there. Many matches do show that a cohort was: how many are due to chance is
measured by trying the same results at other women's ages.
"""

import itertools
import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.core.columns import Floats, Ints, known
from engine.domain.cohort import Cohort
from engine.domain.disease import bundled_diseases
from engine.methods.model_file import SEEN_WOMEN, read_arrays

Hashes = NDArray[np.uint64]  # each has a 1 in front, which tells its length
RUN = 4  # visits
HASHED_VISIT = 3  # or her last, if she has fewer
STRANGERS_MATCHING = 1 / 3  # at most, and at least half of that
FORMAT_2_BITS = 32
MOST_MARKERS = 8
DECOYS = 8
CHANCE = 0.001  # of calling a cohort of strangers seen


def _measured(cohort: Cohort, markers: tuple[str, ...]) -> Cohort:
    return cohort.only(np.logical_or.reduce([known(cohort.results[m]) for m in markers if m in cohort.results]))


def _hashes(cohort: Cohort, markers: tuple[str, ...], age: Floats, visit: int = HASHED_VISIT) -> Hashes:
    """Hash each woman's age in whole years at one visit, with her results at it and before. These are stored."""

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
    return np.asarray(hashes[(cohort.lengths == visit) | (cohort.is_last & (cohort.lengths < visit))])


def _shortened(hashes: Hashes, bits: int) -> Hashes:
    return np.asarray(hashes % np.uint64(2**bits) + np.uint64(2**bits))


def _lengths(kept: Hashes) -> Ints:
    return np.asarray(np.frexp(kept)[1] - 1)


def read_seen_women(content: bytes, source: str) -> Hashes:
    """Read a model file's hashes. Those of format 2 were all 32 bits long, and had no 1 in front."""
    stored = read_arrays(content, source).get(SEEN_WOMEN, np.zeros(0))
    hashes = stored.ravel().astype(np.uint64)
    return _shortened(hashes, FORMAT_2_BITS) if stored.dtype == np.uint32 else hashes


def _telling(cohort: Cohort, markers: tuple[str, ...]) -> tuple[str, ...]:
    """Choose a disease's leading marker alone if most women have it, since another file of theirs may lack the rest."""
    leads = {disease.lead for disease in bundled_diseases().values()}
    for marker in sorted(leads.intersection(markers, cohort.results)):
        if 2 * len(np.unique(cohort.woman[known(cohort.results[marker])])) > len(cohort.starts) - 1:
            return (marker,)
    return markers


def remembered(cohort: Cohort, markers: tuple[str, ...], earlier: Hashes) -> Hashes:
    """Give the hashes for a model's file, with the short ones of any model that it was made from."""
    markers = _telling(cohort, markers)
    cohort = _measured(cohort, markers)
    hashes = np.unique(_hashes(cohort, markers, cohort.age))
    bits = math.ceil(math.log2(max(len(hashes), 1) / STRANGERS_MATCHING))
    return np.union1d(_shortened(hashes, bits), earlier[_lengths(earlier) < FORMAT_2_BITS])


def count_seen(cohort: Cohort, markers: tuple[str, ...], kept: Hashes) -> int:
    """About how many of these women the model was fitted to. It is 0 if no more match than strangers would."""
    # The fit may have had other markers than this file has, or been made before their third visits.
    ways = list(itertools.product({_telling(cohort, markers), markers}, (HASHED_VISIT - 1, HASHED_VISIT)))
    return max(_count_by(cohort, hashed, visit, kept, CHANCE / len(ways)) for hashed, visit in ways)


def _count_by(cohort: Cohort, markers: tuple[str, ...], visit: int, kept: Hashes, chance: float) -> int:
    from scipy.special import bdtrc  # slow to load, and scoring never needs it

    cohort = _measured(cohort, markers)

    random, depth = np.random.default_rng(0), np.minimum(cohort.lengths, RUN)

    def matching(age: Floats) -> int:
        hashes, lengths = _hashes(cohort, markers, age, visit), np.unique(_lengths(kept)).tolist()
        return int(np.any([np.isin(_shortened(hashes, bits), kept) for bits in lengths], axis=0).sum())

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
    if bdtrc(found - 1, women, upper) > chance:
        return 0
    by_chance = float(np.mean(decoys))
    return min(round((found - by_chance) / (1 - by_chance / women)), women)

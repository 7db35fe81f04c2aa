"""Even out cases and controls. Only a training part is ever resampled, so no copy of a tested person is learned."""

from collections.abc import Callable

import numpy as np

from engine.core.columns import Floats, Ints, Mask

NEIGHBOURS = 5


def _rare_and_common(is_case: Mask) -> list[Ints]:
    return sorted((np.flatnonzero(is_case), np.flatnonzero(~is_case)), key=len)


def oversampled(features: Floats, is_case: Mask, seed: int) -> tuple[Floats, Mask]:
    """With the rarer side repeated until the two are equal."""
    rare, common = _rare_and_common(is_case)
    rows = np.concatenate([common, np.resize(np.random.default_rng(seed).permutation(rare), len(common))])
    return features[rows], is_case[rows]


def smote(features: Floats, is_case: Mask, seed: int) -> tuple[Floats, Mask]:
    """With new points between each of the rarer side and one of its nearest neighbours (Chawla et al. 2002)."""
    (rare, common), random = _rare_and_common(is_case), np.random.default_rng(seed)
    own, wanted = features[rare], len(common) - len(rare)
    distances = (own**2).sum(axis=1) - 2 * own @ own.T
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1, kind="stable")[:, : max(min(NEIGHBOURS, len(rare) - 1), 1)]
    start = np.resize(random.permutation(len(rare)), wanted)
    end = nearest[start, random.integers(nearest.shape[1], size=wanted)]
    made = own[start] + random.random((wanted, 1)) * (own[end] - own[start])
    return np.vstack([features, made]), np.append(is_case, is_case[rare[start]])


RESAMPLINGS: dict[str, Callable[[Floats, Mask, int], tuple[Floats, Mask]]] = {
    "oversample": oversampled,
    "smote": smote,
    "none": lambda features, is_case, seed: (features, is_case),
}

"""Rank-normalised split R-hat and effective sample sizes (Vehtari et al. 2021).

The tests hold them to ArviZ's, which takes longer to load than the published model does to fit.
"""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from engine.core.columns import Array, Floats

TAILS = (0.05, 0.95)


def _halves(draws: Array) -> Array:
    half = draws.shape[1] // 2
    return np.vstack([draws[:, :half], draws[:, -half:]])


@lru_cache(maxsize=2)
def _scores_of_ranks(count: int) -> Floats:
    """Blom's, for the ranks 1, 1½, 2 and so on."""
    shares = (np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4)
    return np.fromiter(map(NormalDist().inv_cdf, shares.tolist()), float)


def _normal_scores(draws: Floats) -> Floats:
    """Draws that tie share their mean rank."""
    _, level, ties = np.unique(draws, return_inverse=True, return_counts=True)
    return np.asarray(_scores_of_ranks(draws.size)[2 * np.cumsum(ties) - ties - 1][level])


def _rhat(chains: Floats) -> float:
    between, within = chains.mean(axis=1).var(ddof=1), chains.var(axis=1, ddof=1).mean()
    return float(np.sqrt(between / within + 1 - 1 / chains.shape[1]))


def _effective_size(chains: Array) -> float:
    """By Geyer's initial monotone sequence, over the sums of the autocorrelations at pairs of lags."""
    if chains.min() == chains.max():
        return float(chains.size)
    length, means = chains.shape[1], chains.mean(axis=1)
    padded = 256 * (length // 128 + 1)  # at least twice the length, and with small factors
    spectra = np.fft.rfft(chains - means[:, None], padded)
    covariances = np.fft.irfft((spectra.real**2 + spectra.imag**2).mean(axis=0), padded)[:length] / length
    within = covariances[0] * length / (length - 1)
    correlations = 1 - (within - covariances) / (covariances[0] + means.var(ddof=1))
    correlations[0] = 1
    pairs = correlations[: 2 * max((length - 1) // 2, 1)].reshape(-1, 2).sum(axis=1)
    end = int(np.argmax(np.append(pairs[:-1] <= 0, True)))
    last = correlations[2 * end] if pairs[end] >= 0 else max(correlations[2 * end], 0)
    time = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + last
    return float(chains.size / max(time, 1 / np.log10(chains.size)))


def rhat_and_sizes(draws: Floats) -> tuple[float, float, float]:
    """R-hat, and the effective sample sizes of the bulk and the tails, from draws shaped (chain, draw)."""
    halves = _halves(draws)
    scores, folded = _normal_scores(halves), _normal_scores(np.abs(halves - np.median(halves)))
    tail = min(_effective_size(halves <= cut) for cut in np.quantile(draws, TAILS))
    return max(_rhat(scores), _rhat(folded)), _effective_size(scores), tail

"""R-hat and effective sample sizes, against ArviZ."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from engine.methods.convergence import TAILS, rhat_and_sizes
from engine.methods.diagnostics import mixing


@pytest.mark.parametrize("length", [5, 10, 11, 37, 256, 4375])
@pytest.mark.parametrize("memory", [-0.9, 0, 0.7, 0.99, 1])
def test_they_are_what_arviz_gives(length, memory):
    random = np.random.default_rng(length)
    for chains in (2, 3, 4):
        plain = lfilter([1], [1, -memory], random.normal(size=(chains, length)))
        apart, tied = plain + np.arange(chains)[:, None], (2 * plain).round()
        for draws in (plain, apart, tied, np.exp(plain / plain.std() * 5), plain * np.arange(1, chains + 1)[:, None]):
            with np.errstate(all="ignore"):
                bulk, tail = array_stats.ess(draws, method="bulk"), array_stats.ess(draws, method="tail", prob=TAILS)
                assert rhat_and_sizes(draws) == pytest.approx(np.array([array_stats.rhat(draws), bulk, tail]), rel=1e-9)


def test_the_shortest_single_chain_is_judged_and_has_not_converged():
    judged = mixing(np.random.default_rng(0).normal(size=(1, 10)))
    assert (judged.rhat > 0, 0 < judged.ess_bulk < 10, judged.converged) == (True, True, False)

"""Run chains side by side on threads. Each has its own generator, so the threads change nothing."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from engine.core.columns import Array, Floats
from engine.core.errors import RefusalError
from engine.core.progress import Progress, in_parallel, silent
from engine.methods.changepoint.sampling.settings import ChainSettings
from engine.methods.diagnostics import mixing
from engine.methods.priors import Priors, of_marker

Advance = Callable[[Array, Array], None]  # fills the draws of each marker, and the shared ones
Draws = dict[str, Floats]
SECONDS_A_TURN = 0.15
MOST_BYTES_KEPT = 1_500_000_000


def settings_used(draws: Draws, run_length: tuple[int, int], priors: Priors) -> dict[str, object]:
    kept, burn_in = next(iter(draws.values())).shape[1], run_length[1]
    return {"iterations": kept + burn_in, "burn_in": burn_in, "priors": dict(priors)}


def run_chains(
    start: Callable[[np.random.Generator], Advance],
    layouts: tuple[np.dtype[np.void], np.dtype[np.void]],
    markers: Sequence[str],
    seed: Sequence[int],
    settings: ChainSettings,
    wanted: Sequence[str],
    run_length: tuple[int, int],
    progress: Progress,
) -> Draws:
    """The wanted parameters' draws, shaped (chain, draw), with the burn-in removed.

    Unless the user has set the number of iterations, chains that have not converged run on, up to five times as long.
    """
    (iterations, burn_in), chains = run_length, settings.chains
    stops = (
        [iterations]
        if settings.iterations
        else [round(iterations * times) for times in (1, 1.2, 1.45, 1.8, 2.5, 3.5, 5)]
    )
    if chains * stops[-1] * (len(markers) * layouts[0].itemsize + layouts[1].itemsize) > MOST_BYTES_KEPT:
        raise RefusalError("That many chains and iterations would not fit in memory.", "Ask for fewer.")
    advances = [start(np.random.default_rng([*seed, chain])) for chain in range(chains)]
    own, shared = np.zeros((chains, stops[-1], len(markers)), layouts[0]), np.zeros((chains, stops[-1]), layouts[1])
    columns = {name: shared[name] for name in layouts[1].names or ()}
    for index, marker in enumerate(markers):
        columns |= {of_marker(name, marker): own[name][..., index] for name in layouts[0].names or ()}

    def advance(span: slice, chain: int) -> None:
        advances[chain](own[chain, span], shared[chain, span])

    done, turn = 0, 1
    progress("Preparing the sampler", 0.0)
    for stop in stops:
        while done < stop:
            began, reached = time.perf_counter(), min(done + turn, stop)
            in_parallel(partial(advance, slice(done, reached)), range(chains), "", silent)
            done, turn = (
                reached,
                max(1, min(8 * turn, int(turn * SECONDS_A_TURN / (time.perf_counter() - began + 1e-9)))),
            )
            progress(f"{'Burning in' if done < burn_in else 'Sampling'}: iteration {done:,} of {stop:,}", done / stop)
        draws = {name: np.ascontiguousarray(columns[name][:, burn_in:stop]) for name in wanted}
        if not all(np.isfinite(values).all() for values in draws.values()):
            raise RefusalError("The sampler broke down on these results.", "Check the priors, units and transform.")
        if stop == stops[-1] or all(mixing(values).converged for values in draws.values()):
            break
    return draws

"""The vector arithmetic of the scoring kernels, against numpy."""

import numba
import numpy as np
import pytest

from engine.methods.changepoint.scoring import lanes
from engine.methods.changepoint.scoring.lanes import WIDTH


def applied(function, values):
    @numba.njit
    def run(rows):
        for row in rows:
            lanes.store(row, function(lanes.load(row)))

    run(rows := values.reshape(-1, WIDTH).copy())
    return rows.ravel()


def test_exp_is_right_to_13_figures_and_stays_finite():
    random = np.random.default_rng(1)
    values = np.concatenate([random.uniform(-700, 700, 4000), random.normal(0, 3, 3996), [0, -np.inf, -1e9, np.inf]])
    assert applied(lanes.exp, values) == pytest.approx(np.exp(values.clip(-700, 700)), rel=1e-13, abs=0)


def test_log_is_right_to_13_figures():
    random = np.random.default_rng(2)
    values = np.concatenate([10 ** random.uniform(-307, 308, 4000), random.uniform(0.5, 2, 3996), [1, 2, 0.5, 2**0.5]])
    assert applied(lanes.log, values) == pytest.approx(np.log(values), rel=1e-13, abs=0)


def test_a_grid_is_read_between_its_points():
    random = np.random.default_rng(3)
    grid, positions = random.normal(size=50), random.uniform(0, 49, 80)

    @numba.njit
    def read(position):
        return lanes.between(grid, lanes.floor(position), position - lanes.floor(position))

    assert applied(read, positions) == pytest.approx(np.interp(positions, np.arange(50), grid))


def test_lanes_are_numbered_alike_by_every_operation():
    @numba.njit
    def summary(row):
        values = lanes.load(row)
        best = lanes.first_of(lanes.bits(values >= lanes.highest(values)))
        return best, lanes.lane(values, best), lanes.summed(lanes.where(lanes.only(best), 0, values))

    for row in np.random.default_rng(4).integers(-5, 5, (40, WIDTH)).astype(float):
        assert summary(row) == (row.argmax(), row.max(), row.sum() - row.max())

"""Training beside PyTorch, one core each: python benchmarks/networks.py PYTHON

PYTHON is an interpreter that has torch==2.13.0 and numpy, which OvScreen itself never needs.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import Verdicts, run

from engine.core.progress import silent
from engine.methods.examples import Examples
from engine.methods.recurrent import backprop
from engine.methods.recurrent.network import Network, TrainingPlan, draw_batches, learning_rates, train

WOMEN, VISITS, BRANCHES, INPUTS = 224, 5, 4, 5  # three markers and age
PLAN = TrainingPlan(units=20, dropout=0.2, epochs=100, batch=12)


def main(folder):
    verdicts, random = Verdicts(), np.random.default_rng(0)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    is_case = np.arange(WOMEN) < 44
    histories = random.normal(size=(WOMEN, VISITS, BRANCHES, INPUTS)).astype(np.float32)
    histories[is_case, -1] += 0.3
    lengths = np.full(WOMEN, VISITS)
    examples = Examples(lengths, lengths, lengths > 0, is_case, np.where(is_case, 1 / 44, 1 / 180))

    train("lstm", histories, examples, WOMEN, PLAN, 1, silent)  # the kernels load once
    start = time.perf_counter()
    train("lstm", histories, examples, WOMEN, PLAN, 1, silent)
    ours = time.perf_counter() - start

    rates = learning_rates(PLAN.epochs * -(-WOMEN // PLAN.batch))
    batches = draw_batches(examples, (BRANCHES, PLAN.units, PLAN.batch), PLAN.dropout, rates, random)
    weights = Network.untrained("lstm", BRANCHES, INPUTS, PLAN.units, random).weights
    shared = {"histories": histories, "is_case": is_case, "weights": weights, "decay": backprop.WEIGHT_DECAY}
    np.savez(folder / "given.npz", **shared, **batches._asdict())
    printed = run(sys.argv[1], Path(__file__).with_name("torch_lstm.py"), folder / "given.npz").output
    peer_loss, peer = map(float, printed.split()[-2:])
    work, losses = backprop.workspace(BRANCHES, VISITS, INPUTS, PLAN.units, 4, PLAN.batch, np.float32), rates.copy()
    backprop.descend(weights, np.zeros((2, len(weights)), np.float32), 0, histories, is_case, batches, work, losses)

    print(f"        {len(rates):,} updates: PyTorch {peer:.2f} s, OvScreen {ours:.3f} s")
    # Later, rounding sends the two down different paths.
    verdicts.check("loss over the first 100 updates ÷ PyTorch's", losses[:100].mean() / peer_loss, 0.999, 1.001)
    verdicts.check("PyTorch's time ÷ OvScreen's", peer / ours, low=5)
    verdicts.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

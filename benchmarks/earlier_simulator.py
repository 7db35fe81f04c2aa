"""Both starters on release 0.2.0's simulator: python benchmarks/earlier_simulator.py CHECKOUT_OF_0.2.0

Cancers are counted in an enriched programme, and recalls in an ordinary one. It takes about three minutes.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from calibration import scored
from measure import Verdicts, run

from engine.service.scoring.scorer import SECOND_OPINION, STARTER

CUT_OFF = 1 / 3500


def simulated(checkout, path, *flags):
    run(sys.executable, checkout / "main.py", "simulate", "--out", path, *flags)
    return path


def annual_screens(path, model):
    screens = scored(path, "--model", model).merge(
        pd.read_csv(path, low_memory=False), on=["patient_id", "sample_date"]
    )
    return screens[screens.visit_type == "annual"]


def main(checkout, folder):
    verdicts = Verdicts()
    enriched = simulated(checkout, folder / "enriched.csv", "--women", 20_000, "--enrich", 100, "--seed", 11)
    ordinary = simulated(checkout, folder / "ordinary.csv", "--women", 50_000, "--seed", 12)
    for name, model in (("the starter", STARTER), ("the starter LSTM", SECOND_OPINION)):
        screens = annual_screens(enriched, model)
        cases = screens[(pd.to_datetime(screens.diagnosis_date) - pd.to_datetime(screens.sample_date)).dt.days <= 365]
        verdicts.check(f"{name} finds, of {len(cases):,} cancers", (cases.risk >= CUT_OFF).mean(), low=0.84)
        screens = annual_screens(ordinary, model)
        verdicts.check(f"and recalls, of {len(screens):,} screens", (screens.risk >= CUT_OFF).mean(), high=0.124)
    verdicts.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))

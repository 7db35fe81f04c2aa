"""The planner's twelve strategies, against `ovscreen score` on as many visits. Times are in CPU-seconds.

python benchmarks/planner.py [WOMEN]
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from measure import Verdicts, ovscreen

VISITS_A_WOMAN = 7  # a little under what the preset `screening` gives


def main(women: int) -> None:
    verdicts = Verdicts()
    with tempfile.TemporaryDirectory() as scratch:
        folder, cohort = Path(scratch), Path(scratch) / "cohort.csv"
        ovscreen("plan", "--out", folder, "--women", 100, "--years", 1)  # so that no kernel is compiled below
        plan = ovscreen("plan", "--out", folder, "--women", women)
        table = pd.read_csv(folder / "strategies.csv", index_col="strategy")
        visits = int(table.simulated_tests.sum())
        print(plan.output)

        ovscreen("simulate", "--out", cohort, "--women", visits // VISITS_A_WOMAN)
        # The strategies measure CA125 alone, and a second marker would slow their rival.
        rows = pd.read_csv(cohort, usecols=["patient_id", "date_of_birth", "sample_date", "CA125"], nrows=visits)
        assert len(rows) == visits
        rows.to_csv(cohort, index=False)
        score = ovscreen("score", cohort, "--out", folder / "scores.csv")

    print(table[table.reference == "yes"].filter(regex="^(?!extra)").T.to_string())
    for what, cost in ((f"{len(table)} strategies on {women:,} women", plan), (f"score, {visits:,} visits", score)):
        print(f"        {what}: {cost.cpu_seconds:.1f} CPU-s, {cost.seconds:.1f} s, {cost.mebibytes:,.0f} MiB")
    verdicts.check("The plan's time, as a multiple of score's", plan.cpu_seconds / score.cpu_seconds, high=5)
    verdicts.check("The plan's memory, MiB", plan.mebibytes, high=2048)
    verdicts.finish()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20_000)

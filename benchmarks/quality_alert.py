"""How soon the quality alert names a shifted reagent lot, and how often a stable lab raises one. Takes 20 minutes."""

import sys
from pathlib import Path

import numpy as np
from measure import Verdicts

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.quality_runs import SimulatedLab, alerts_in_a_year, results_until_alert

SIZES = (2000, 6000, 15_000)  # women; about 35, 110 and 270 results a week once all have joined
YEARS = (0, 2, 4, 6)  # in the first, nobody has an earlier result


def main(labs: int) -> None:
    verdicts, needed, alarms = Verdicts(), {year: [] for year in YEARS}, []
    for seed in range(labs):
        lab = SimulatedLab.of(SIZES[seed % len(SIZES)], 2000 + seed)
        for year in YEARS:
            start = (lab.first_row_of(year) + lab.first_row_of(year + 1)) // 2
            needed[year] += [results_until_alert(lab, start, factor) or np.inf for factor in (1.2, 0.8)]
            alarms.append(alerts_in_a_year(lab, year, fit_checks=6))
            for text in {alert.about: alert.text for alert in alarms[-1]}.values():
                print(f"        false alarm, lab {seed}, year {year + 1}: {text}")
    for year, counts in needed.items():
        print(f"        year {year + 1}: a median of {np.median(counts):g} results, and at most {max(counts):g}")
        verdicts.check(f"share of {len(counts)} shifts named within 200 results", np.isfinite(counts).mean(), low=0.95)
    verdicts.check(f"share of {len(alarms)} stable years with an alert", np.mean(list(map(bool, alarms))), high=0.05)
    verdicts.finish()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30)

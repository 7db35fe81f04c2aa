"""Calibration beside statsmodels, and net benefit beside dcurves, from scores.csv alone. Takes seconds.

dcurves needs an older pandas, so name a Python that has both: `against_dcurves.py /path/to/venv/bin/python`.
"""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd
from measure import Verdicts, ovscreen, run

PEER = """
import json, sys
import numpy as np, pandas as pd, statsmodels.api as sm
from dcurves import dca

rows = pd.read_csv(sys.argv[1]).query("visit_type == 'routine'").reset_index(drop=True)
rows["cancer"], found = (rows.years_to_diagnosis <= 1.002).astype(int), {}
levels = [10000, 3500, 1000, 500, 100, 50, 20, 5]
curve = dca(data=rows, outcome="cancer", modelnames=["risk"], thresholds=[1 / level for level in levels])
for model, name in (("risk", "net-benefit"), ("all", "net-benefit-of-all")):
    for level, value in zip(levels, curve[curve.model == model].net_benefit):
        found[f"{name}-at-1-in-{level}"] = [value]
log_odds, ones = np.log(rows.risk / (1 - rows.risk)), np.ones(len(rows))
robust = {"cov_type": "cluster", "cov_kwds": {"groups": pd.factorize(rows.patient_id)[0], "use_correction": False}}
for name, fit in (
    ("slope", sm.GLM(rows.cancer, np.column_stack([ones, log_odds]), sm.families.Binomial())),
    ("intercept", sm.GLM(rows.cancer, ones, sm.families.Binomial(), offset=log_odds)),
    ("brier", sm.OLS((rows.risk - rows.cancer) ** 2, ones)),
):
    fitted = fit.fit(**robust)
    found[name] = [fitted.params.iloc[-1], *fitted.conf_int().iloc[-1]]
poisson = sm.GLM(rows.cancer, ones, sm.families.Poisson(), exposure=rows.risk).fit(tol=1e-13)
found["observed-over-expected"] = [float(np.exp(poisson.params.iloc[0]))]
print(json.dumps(found))
"""


def main(folder, python):
    verdicts = Verdicts()
    ovscreen("simulate", "--women", 10_000, "--enrich", 10, "--out", folder / "cohort.csv")
    ovscreen("evaluate", folder / "cohort.csv", "--model", "starter", "--design", "cohort", "--out", folder)
    ours = (
        pd.read_csv(folder / "metrics.csv").query("analysis in ('calibration', 'decision-curve')").set_index("metric")
    )
    theirs = json.loads(run(python, "-W", "ignore", "-c", PEER, folder / "scores.csv").output)
    gaps = {
        name: max(abs(own / peer - 1) for own, peer in zip(ours.loc[name, "estimate":], values, strict=False))
        for name, values in theirs.items()
    }
    benefit = max(gaps.pop(name) for name in theirs if name.startswith("net-benefit"))
    verdicts.check("largest relative gap from dcurves, at 8 thresholds", benefit, high=1e-6)
    for name, gap in gaps.items():
        verdicts.check(f"largest relative gap from statsmodels, {name}", gap, high=1e-4)
    verdicts.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1])

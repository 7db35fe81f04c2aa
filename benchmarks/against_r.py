"""DeLong beside pROC, and Firth beside brglm2 (Debian: r-cran-proc r-cran-brglm2). Takes seconds."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import PUBLIC_DATA, Verdicts, run

from engine.methods.ensemble.firth import designs_of, firth
from engine.research.evaluation.analyses.delong import auc_difference, auc_interval, two_sided

PROC = """
suppressMessages(library(pROC))
for (d in split(read.csv(commandArgs(TRUE)), ~set)) {
  curves <- lapply(d[c("a", "b")], function(x) roc(d$case, x, levels = 0:1, direction = "<"))
  test <- roc.test(curves$a, curves$b, paired = TRUE, method = "delong")
  cat(sprintf("%.12f", c(ci.auc(curves$a)[c(2, 1, 3)], test$statistic, test$p.value)), "\\n")
}
"""
BRGLM = """
suppressMessages(library(brglm2))
cat(coef(glm(case ~ ., binomial, read.csv(commandArgs(TRUE)), method = "brglmFit", type = "AS_mean", epsilon = 1e-12)))
"""


def in_r(script, path, folder):
    (folder / "script.R").write_text(script)
    return np.array(run("Rscript", folder / "script.R", path).output.split(), dtype=float)


def main(folder):
    verdicts, random, tables, ours = Verdicts(), np.random.default_rng(0), [], []
    for number in range(200):
        size, decimals = random.integers(20, 400), number % 3  # rounding makes ties
        is_case, woman = np.arange(size) < random.integers(4, size - 4), np.arange(size)
        a = random.normal(random.uniform(-0.5, 1.5) * is_case).round(decimals)
        b = random.normal(a).round(decimals)
        tables.append(pd.DataFrame({"set": number, "case": is_case * 1, "a": a, "b": b}))
        z = auc_difference(a, b, is_case, woman)[1]
        ours += [*auc_interval(a, is_case, woman), z, two_sided(z)]
    pd.concat(tables).to_csv(folder / "sets.csv", index=False)
    gap = np.abs(ours - in_r(PROC, folder / "sets.csv", folder)).max()
    verdicts.check("largest gap from pROC in AUC, limits, Z and p, over 200 sets", gap, high=1e-6)
    table = pd.read_csv(PUBLIC_DATA / "sex2.csv")
    fit = firth(designs_of(table.drop(columns="case").to_numpy(float).T[None]), table.case.to_numpy() == 1)
    gap = np.abs(fit.terms[0] - in_r(BRGLM, PUBLIC_DATA / "sex2.csv", folder)).max()
    verdicts.check("largest gap from brglm2 on sex2", gap, high=1e-4)
    verdicts.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

"""The ensemble beside scikit-learn's StackingClassifier, and on real urine markers. Takes about five minutes.

`ensemble.py speed` runs the first part alone, in under two.
"""

import os
import resource
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from fitting import prepared_from
from measure import PUBLIC_DATA, Verdicts, note, ovscreen
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import StackingClassifier

from engine.core.progress import silent
from engine.methods.ensemble import fitting, learned, learners
from engine.methods.ensemble.ranking import rank
from engine.methods.ensemble.resampling import oversampled

ROUNDS = 2  # the quickest of each side counts


class Learner(ClassifierMixin, BaseEstimator):
    def __init__(self, name, columns):
        self.name, self.columns = name, columns

    def fit(self, x, y):
        (x, y), self.classes_ = oversampled(x, y == 1, 1), np.array([0, 1])
        self.learned_ = learners.learn(self.name, x[:, self.columns], y, 1)
        return self

    def decision_function(self, x):
        return self.learned_.log_odds(x[:, self.columns])

    def predict(self, x):
        return self.decision_function(x) > 0


def what_a_fit_tries(prepared):
    """Its samples and folds, and each learner with each number of features."""
    tried, samples, make_samples = set(), [], fitting.draw_samples
    submit = ProcessPoolExecutor.submit

    def watched(pool, work, *given):
        if work is learned.predicted:
            tried.add((given[0], given[1].shape[1]))
        return submit(pool, work, *given)

    ProcessPoolExecutor.submit = watched
    fitting.draw_samples = lambda *given: samples.append(make_samples(*given)) or samples[0]
    fitting.fit_ensemble(prepared.selection.training, prepared.study.settings, silent)
    return samples[0], sorted(tried)


def speed(verdicts, folder):
    ovscreen("simulate", "--preset", "pancreatic", "--out", cohort := folder / "panel.csv")
    markers = [name for name in pd.read_csv(cohort) if name.startswith(("P", "CA19"))]
    command = ("fit", cohort, "--method", "ensemble", "--markers", "all", "--out", folder / "m.ovmodel")
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    runs = [ovscreen(*command) for _ in range(ROUNDS)]
    busy = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    ours = note("467 samples of 101 markers and age, whole process", min(runs, key=lambda run: run.seconds))
    verdicts.check("cores in use", busy / sum(run.seconds for run in runs), low=1.2)
    verdicts.check("MiB in the largest process", ours.mebibytes, high=345)

    prepared, start = prepared_from(cohort, method="ensemble", markers=["age", *markers]), time.perf_counter()
    samples, tried = what_a_fit_tries(prepared)
    fit_alone = time.perf_counter() - start
    order, cores = rank(samples.features, samples.is_case), os.sched_getaffinity(0)
    stacked = [(f"{name} {count}", Learner(name, order[:count])) for name, count in tried]
    folds = [(np.flatnonzero(~tested), np.flatnonzero(tested)) for tested in samples.tested]
    os.sched_setaffinity(0, {min(cores)})
    stack = StackingClassifier(stacked, cv=folds)
    peer = min(
        timeit.repeat(lambda: stack.fit(samples.features, samples.is_case * 1), "gc.enable()", number=1, repeat=ROUNDS)
    )
    os.sched_setaffinity(0, cores)
    print(f"        StackingClassifier, {len(stacked)} members on one core, given the ranking: {peer:.1f} s")
    verdicts.check("the whole process, which also loads and reads, ÷ that", ours.seconds / peer, high=0.8)
    verdicts.check(
        f"the fit, {fit_alone:.1f} s with its ranking and workers' start, ÷ that", fit_alone / peer, high=0.8
    )


def urine_panel(verdicts, folder):
    people = pd.read_csv(PUBLIC_DATA / "debernardi-pancreatic.csv").rename(columns={"sample_id": "patient_id"})
    people["outcome"] = np.where(people.diagnosis == 3, "case", "control")
    for name, chosen in (("all others", people), ("the healthy", people[people.diagnosis != 2])):
        chosen.to_csv(folder / "urine.csv", index=False)
        ovscreen(
            "evaluate",
            folder / "urine.csv",
            "--methods",
            "ensemble",
            "--panels",
            "age+creatinine+LYVE1+REG1B+TFF1",
            "--out",
            folder,
        )
        metrics = pd.read_csv(folder / "metrics.csv").query("metric == 'auc'").set_index("analysis")
        each = metrics.estimate[[f"learner={learner}" for learner in learners.LEARNERS]]
        stack = metrics.loc["last-visit"]
        print(f"        against {name}: stack {stack.estimate:.3f}, {each.idxmax()} {each.max():.3f}")
        verdicts.check("stack's AUC less its best learner's", stack.estimate - each.max(), low=-0.01)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        speed(all_verdicts := Verdicts(), Path(scratch))
        if sys.argv[1:] != ["speed"]:
            urine_panel(all_verdicts, Path(scratch))
        all_verdicts.finish()

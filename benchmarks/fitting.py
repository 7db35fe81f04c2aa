"""The samplers beside JAGS (Debian: jags r-cran-rjags), for agreement and speed. Takes about five minutes.

`fitting.py published` runs the published sampler's part alone, in under two.
"""

import os
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from measure import Verdicts, note, ovscreen, run, timed

from engine.core.progress import silent
from engine.methods.changepoint.sampling.series import as_series
from engine.methods.training import OF_EACH_WOMAN
from engine.research import fitting, studies
from engine.service.imports.reading import ImportOptions, open_upload, preview

ABREGO_PANELS = "CA125,CA125+HE4+glycodelin,CA125+HE4,CA125+glycodelin,HE4,glycodelin"
HERE = Path(__file__).parent
# Python, and the modules that any fit of a CSV file imports. Loading the sampler and the kernels is not part of it.
START_UP = f"""
import gc, sys
gc.set_threshold(50_000)
sys.path.insert(0, {str(HERE.parent)!r})
import chardet, clevercsv, pandas
import engine.research.fitting, engine.service.imports.reading, ovscreen_gui.shell.commands
from ovscreen_gui.launcher import run_command
"""


def prepared_from(path, method="changepoint-published", **settings):
    study = studies.Study.of(studies.fit_settings(method=method, **settings))
    return studies.prepare_file(study, preview(open_upload(path, silent), ImportOptions(), study, silent).ready())


def jags(prepared, folder, iterations, burn_in):
    """Its seconds, and its draws under OvScreen's names."""
    training, settings = prepared.selection.training.labelled(), prepared.study.settings
    series, parts = as_series(training, settings.markers, settings.transform, training.is_case, settings.anchor), []
    for marker in range(len(settings.markers)):
        rows, woman = series.of(marker)
        is_case = woman < series.cases
        before_last = np.where(is_case, series.anchor[woman * is_case] - series.age[rows], 0)
        columns = {"y": series.value[rows], "woman": woman + 1, "is_case": is_case * 1, "before_last": before_last}
        parts.append(pd.DataFrame(columns | {"marker": marker + 1}))
    pd.concat(parts).to_csv(folder / "series.csv", index=False)
    done = run(
        "Rscript",
        HERE / "run_jags.R",
        HERE / "published.jags",
        folder / "series.csv",
        folder / "draws.csv",
        iterations,
        burn_in,
    )
    draws = {name: values.to_numpy().reshape(2, -1) for name, values in pd.read_csv(folder / "draws.csv").items()}
    for number, marker in enumerate(settings.markers, 1):
        draws = {name.replace(f"[{number}]", f"[{marker}]"): values for name, values in draws.items()}
    return float(done.output.split()[-1]), draws


def timed_fit(prepared):
    """The whole fit, diagnostics and predictive check included."""
    start = time.perf_counter()
    draws = fitting.fit(prepared, silent).draws
    return time.perf_counter() - start, draws


def least_ess(draws):
    return min(float(array_stats.ess(values)) for values in draws.values())


def with_more_controls(prepared, count):
    training = prepared.selection.training
    women = np.concatenate([np.flatnonzero(training.is_case), np.resize(np.flatnonzero(training.is_control), count)])
    own = {name: getattr(training, name)[women] for name in OF_EACH_WOMAN}
    larger = replace(training, cohort=training.cohort.take(women), **own)
    return replace(prepared, selection=replace(prepared.selection, training=larger))


@contextmanager
def on_one_core():
    os.sched_setaffinity(0, {min(cores := os.sched_getaffinity(0))})
    yield
    os.sched_setaffinity(0, cores)


def published_sampler(verdicts, cohort, folder):
    """Each side has one core. Gives JAGS's seconds."""
    command = ["fit", cohort, "--method", "changepoint-published", "--out", folder / "m.ovmodel"]
    command += ["--draws", folder / "draws.npz"]
    ovscreen(*command)  # the kernels compile once
    whole = note("ovscreen fit --draws, whole process, on every core", ovscreen(*command))
    prepared = prepared_from(cohort)
    with on_one_core():
        seconds = timed(START_UP, f"assert not run_command({list(map(str, command))})", repeats=3).seconds
        peer_seconds, peer = jags(prepared, folder, 40_000, 5000)
        timed_fit(prepared_from(cohort, iterations=20))
        fit_alone, larger = (timed_fit(each)[0] for each in (prepared, with_more_controls(prepared, 25_000)))
    ours = dict(np.load(folder / "draws.npz"))
    for who, taken, draws in (("JAGS", peer_seconds, peer), ("The command, start-up aside", seconds, ours)):
        print(f"        {who}, 2 × 40,000: {taken:.2f} s, smallest ESS {least_ess(draws):,.0f}")
    gaps = {name: abs(ours[name].mean() - peer[name].mean()) / peer[name].std() for name in peer}
    verdicts.check(f"largest gap between means, in SDs ({max(gaps, key=gaps.get)})", max(gaps.values()), high=0.2)
    to_match = peer_seconds * least_ess(ours) / least_ess(peer)  # JAGS's seconds for as many effective draws
    verdicts.check("smallest ESS a second ÷ JAGS's, through the command, start-up aside", to_match / seconds, low=90)
    verdicts.check("the same for the fit alone, with its diagnostics", to_match / fit_alone, low=90)
    print(f"        the same for the whole process, on every core: {to_match / whole.seconds:.0f}")
    verdicts.check("25,000 healthy women ÷ 180", larger / fit_alone, high=2)
    return peer_seconds


def longer_fits(verdicts, cohort, folder, peer_seconds):
    ovscreen("simulate", "--women", 6000, "--enrich", 15, "--out", screening := folder / "screening.csv")
    ovscreen("fit", screening, "--iterations", 20, "--out", folder / "m.ovmodel")  # the kernels compile once
    default = note(
        "default fit of 6,000 women, whole process", ovscreen("fit", screening, "--out", folder / "m.ovmodel")
    )
    verdicts.check("it has converged", "has converged" in default.output, low=1)
    with on_one_core():
        short, _ = jags(prepared_from(cohort), folder, 10_000, 1250)
    print(f"        JAGS, 2 × 10,000 iterations on 224 women: {short:.1f} s")
    verdicts.check("default fit ÷ that", default.seconds / short, high=1)
    verdicts.check("default fit, MiB", default.mebibytes, high=1024)

    published = ("evaluate", cohort, "--methods", "changepoint-published", "--panels", ABREGO_PANELS, "--out", folder)
    table = note("the sixty fits of Abrego's table, with their report", ovscreen(*published, "--iterations", 40_000))
    verdicts.check("the sixty fits ÷ one of JAGS's", table.seconds / peer_seconds, high=0.6)
    verdicts.check("the sixty fits, MiB", table.mebibytes, high=1024)


def main(folder):
    verdicts, cohort = Verdicts(), folder / "case-control.csv"
    ovscreen("simulate", "--preset", "case-control", "--out", cohort)
    peer_seconds = published_sampler(verdicts, cohort, folder)
    if sys.argv[1:] != ["published"]:
        longer_fits(verdicts, cohort, folder, peer_seconds)
    verdicts.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

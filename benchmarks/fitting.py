"""The samplers beside JAGS (Debian: jags r-cran-rjags), for agreement and speed. Takes about five minutes."""

import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from measure import Verdicts, note, ovscreen, run

from engine.core.progress import silent
from engine.methods.changepoint.sampling.series import as_series
from engine.methods.training import OF_EACH_WOMAN
from engine.research import fitting, studies
from engine.service.imports.reading import ImportOptions, open_upload, preview

ABREGO_PANELS = "CA125,CA125+HE4+glycodelin,CA125+HE4,CA125+glycodelin,HE4,glycodelin"
HERE = Path(__file__).parent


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


def main(folder):
    verdicts, cohort, screening = Verdicts(), folder / "case-control.csv", folder / "screening.csv"
    ovscreen("simulate", "--preset", "case-control", "--out", cohort)
    ovscreen("simulate", "--women", 6000, "--enrich", 15, "--out", screening)
    ovscreen("fit", screening, "--iterations", 20, "--out", folder / "m.ovmodel")  # the kernels compile once
    default = note(
        "default fit of 6,000 women, whole process", ovscreen("fit", screening, "--out", folder / "m.ovmodel")
    )
    verdicts.check("it has converged", "has converged" in default.output, low=1)

    published = ("evaluate", cohort, "--methods", "changepoint-published", "--panels", ABREGO_PANELS, "--out", folder)
    ovscreen("fit", cohort, "--method", "changepoint-published", "--iterations", 20, "--out", folder / "m.ovmodel")
    table = note("the sixty fits of Abrego's table, with their report", ovscreen(*published, "--iterations", 40_000))

    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # one core each from here on
    prepared = prepared_from(cohort)
    short, _ = jags(prepared, folder, 10_000, 1250)
    print(f"        JAGS, 2 × 10,000 iterations on 224 women: {short:.1f} s")
    verdicts.check("default fit ÷ that", default.seconds / short, high=1)
    verdicts.check("default fit, MiB", default.mebibytes, high=1024)

    timed_fit(prepared_from(cohort, iterations=20))
    (peer_seconds, peer), (seconds, ours) = jags(prepared, folder, 40_000, 5000), timed_fit(prepared)
    for who, taken, draws in (("JAGS", peer_seconds, peer), ("OvScreen", seconds, ours)):
        print(f"        {who}, 2 × 40,000: {taken:.1f} s, smallest ESS {least_ess(draws):,.0f}")
    verdicts.check("the sixty fits ÷ one of JAGS's", table.seconds / peer_seconds, high=0.6)
    verdicts.check("the sixty fits, MiB", table.mebibytes, high=1024)
    gaps = {name: abs(ours[name].mean() - peer[name].mean()) / peer[name].std() for name in peer}
    verdicts.check(f"largest gap between means, in SDs ({max(gaps, key=gaps.get)})", max(gaps.values()), high=0.2)
    verdicts.check(
        "smallest ESS a second ÷ JAGS's", least_ess(ours) / seconds / (least_ess(peer) / peer_seconds), low=30
    )
    verdicts.check("25,000 healthy women ÷ 180", timed_fit(with_more_controls(prepared, 25_000))[0] / seconds, high=2)
    verdicts.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

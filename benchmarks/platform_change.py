"""Who is flagged in the year after a new platform reads CA125 a quarter higher, by how the lab handles it."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.core.columns import repeated
from engine.core.progress import silent
from engine.domain.protocol import Category
from engine.domain.records import Context, Conversion
from engine.quality.shifts import is_routine
from engine.service.scoring.score_table import file_scorer

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.quality_runs import SimulatedLab

STEP = 1.25


def main() -> None:
    lab, scorer = SimulatedLab.of(10_000, seed=5), file_scorer()
    start, stop = lab.first_row_of(5), lab.first_row_of(6)
    conversions = [
        Conversion(marker=marker, platform="New", onto="Old", slope=slope)
        for marker, slope in (("CA125", 1 / STEP), ("HE4", 1))
    ]
    for what, step, is_named, context in (
        ("no change of platform", 1, False, Context()),
        ("a step that the files do not name", STEP, False, Context()),
        ("a step, with baselines restarted", STEP, True, Context()),
        ("no step, with baselines restarted", 1, True, Context()),
        ("a step, converted", STEP, True, Context(conversions)),
    ):
        records = lab.with_a_bad_lot(start, step).records
        platform = repeated("Old", len(records.entries))
        platform[start:] = "New" if is_named else "Old"
        records = replace(records, entries=replace(records.entries, platform=platform), context=context)
        visits = scorer.visits(records.keep(np.arange(len(platform)) < stop))
        category = scorer.judge(visits, silent).category[(visits.rows.entry >= start) & is_routine(visits)]
        flagged, referred = (np.mean(category >= least) for least in (Category.INTERMEDIATE, Category.ELEVATED))
        print(f"{what}: {flagged:.1%} of {len(category):,} routine screens flagged, {referred:.1%} Elevated or Severe")


if __name__ == "__main__":
    main()

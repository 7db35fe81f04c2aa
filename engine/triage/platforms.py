"""Scoring across a change of platform that has no conversion.

A step of up to 25% is put down to the platform, and her baseline restarts. So that this hides no rise, she is also
scored with her earlier results kept, and the higher score stands.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.columns import (
    Floats,
    Ints,
    Mask,
    Objects,
    append_text,
    group_by,
    known,
    last_row,
    objects,
    previous_row,
)
from engine.core.formatting import two_figures
from engine.core.progress import Progress, silent
from engine.domain.cohort import Cohort
from engine.domain.visits import Visits
from engine.methods.contract import Model

LARGEST_STEP = 1.25
LARGEST_LOG_STEP = 0.3
SUSPECT_RISE = 1.5
VISITS_AT_A_TIME = 20_000


def _follows_a_change(visits: Visits, markers: Sequence[str]) -> Mask:
    restarts = np.logical_or.reduce([visits.assays[marker].restarts for marker in markers])
    return previous_row(visits.rows.woman, restarts) >= 0


def off_her_last_scale(visits: Visits, markers: Sequence[str]) -> Mask:
    """Visits whose results cannot be compared with her latest."""
    last = last_row(visits.rows.woman, np.ones(len(visits), dtype=bool))
    assays = [visits.assays[marker] for marker in markers]
    return np.asarray(np.logical_or.reduce([each.usable & (each.scale != each.scale[last]) for each in assays]))


def _means(group: Ints, values: Floats) -> Floats:
    """For each row, that of its group."""
    return np.asarray(
        (np.bincount(group, np.nan_to_num(values)) / np.maximum(np.bincount(group, known(values)), 1))[group]
    )


def _stepped(values: Floats, level: Floats, target: Floats, is_log: bool) -> Floats:
    """Moved from one level towards another, by no more than a platform's step."""
    if is_log:
        return np.asarray(values + np.clip(target - level, -LARGEST_LOG_STEP, LARGEST_LOG_STEP))
    ratio = np.divide(target, level, out=np.ones(len(level)), where=level > 0)
    return np.asarray(values * np.clip(ratio, 1 / LARGEST_STEP, LARGEST_STEP))


def _readings(visits: Visits, cohort: Cohort, positions: Ints, ends: Ints) -> tuple[Cohort, Cohort]:
    """Her history up to each of `ends`, as a woman of its own: restarted, and with an allowance for the step."""
    firsts = cohort.starts[np.searchsorted(cohort.starts, ends, side="right") - 1]
    lengths = ends - firsts + 1
    starts = np.append(0, np.cumsum(lengths))
    history = np.repeat(np.arange(len(ends)), lengths)
    rows = np.arange(starts[-1]) + (firsts - starts[:-1])[history]
    restarted, allowed = {}, {}
    for marker, results in cohort.results.items():
        values, scale = results[rows], visits.assays[marker].scale[positions[rows]]
        now = (starts[1:] - 1)[history]
        is_log, is_now = visits.catalogue[marker].log_scale, scale == scale[now]
        own, either = (
            _means(group_by(history, scale), values),
            _means(group_by(history, is_now.astype(np.int64)), values),
        )
        other = last_row(history, ~is_now & known(values))
        kept = _stepped(values, own, own[now], is_log)
        # The model knows the old platform's levels, so a new one that reads high is also brought down to them.
        lowered = _stepped(
            kept, either[now], np.where(other < 0, either[now], np.minimum(either[other], either[now])), is_log
        )
        restarted[marker], allowed[marker] = np.where(is_now, lowered, np.nan), lowered
    anew = Cohort(
        starts, cohort.age[rows], cohort.premenopausal[rows], restarted, {}, cohort.premenopausal_chance[rows]
    )
    return anew, replace(anew, results=allowed)


def _last_scores(model: Model, cohort: Cohort, progress: Progress = silent, threads: int | None = None) -> Floats:
    return model.score(cohort, cohort.is_last, progress, threads)[cohort.last_visits]


def score_across_platforms(
    model: Model, visits: Visits, cohort: Cohort, positions: Ints, wanted: Mask, progress: Progress, threads: int | None
) -> Floats:
    """As `model.score`, for the cohort that `visits.cohort` gave with these `positions`."""
    mixed = wanted & _follows_a_change(visits, model.markers)[positions]
    scores = np.array(model.score(cohort, wanted & ~mixed, progress, threads))
    chosen = np.flatnonzero(mixed)
    for start in range(0, len(chosen), VISITS_AT_A_TIME):
        ends = chosen[start : start + VISITS_AT_A_TIME]
        readings = _readings(visits, cohort, positions, ends)
        scores[ends] = np.fmax(*(_last_scores(model, reading, progress, threads) for reading in readings))
    return scores


def as_scored(model: Model, visits: Visits, woman: Cohort, positions: Ints) -> Cohort:
    """One woman's history as the score of her last visit in it read it."""
    if not len(woman) or not _follows_a_change(visits, model.markers)[positions[len(woman) - 1]]:
        return woman
    readings = _readings(visits, woman, positions, np.array([len(woman) - 1]))
    return max(readings, key=lambda reading: float(_last_scores(model, reading)[0]))


def rises_across_a_change(visits: Visits, marker: str) -> Mask:
    """By more than a platform's step and her usual variation are likely to explain."""
    assays = visits.assays[marker]
    last, second = assays.earlier, assays.earlier[assays.earlier]
    # One low result is too easily exceeded.
    before = np.maximum(assays.value[last], assays.value[np.where(second < 0, last, second)])
    if visits.catalogue[marker].log_scale:
        return np.asarray(assays.restarts & (assays.value >= before + 2 * LARGEST_LOG_STEP))
    return np.asarray(assays.restarts & (assays.value >= before * SUSPECT_RISE))


def note_platforms(visits: Visits, marker: str, notes: Objects) -> None:
    assays = visits.assays[marker]
    named = known(assays.platform)
    if not named.any():
        return

    def restart(visit: int) -> str:
        now, before = assays.value[visit], assays.value[assays.earlier[visit]]
        step = f"{two_figures(now / before)} times" if before > 0 and now > 0 else f"{now - before:+.1f} from"
        step = f"{now - before:+.1f} from" if visits.catalogue[marker].log_scale else step
        return (
            f"{marker} has changed platform, to {assays.platform[visit]}, with no conversion, so her baseline "
            f"restarts; it is {step} her last result."
        )

    def conversion(visit: int) -> str:
        return f"{marker} is converted for its platform, to {round(assays.value[visit], 1):g}."

    first_named = _first_on_a_platform(visits, marker) & (assays.earlier >= 0) & ~assays.converted
    for chosen, words in (
        (assays.restarts, restart),
        (assays.converted & assays.usable, conversion),
        (first_named, lambda visit: f"Her earlier {marker} names no platform, and is taken to be on this one."),
    ):
        append_text(notes, chosen, objects(map(words, np.flatnonzero(chosen).tolist())))


def _first_on_a_platform(visits: Visits, marker: str) -> Mask:
    """Her first usable result that names its platform."""
    assays = visits.assays[marker]
    named = known(assays.platform) & assays.usable
    return np.asarray(named & ((assays.earlier < 0) | (previous_row(visits.rows.woman, named)[assays.earlier] < 0)))

"""Simulated cohorts, as the columns of a file that `fit` and `import` read."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Floats, Ints, Mask, Objects, objects
from engine.core.errors import RefusalError
from engine.core.formatting import DAYS_A_YEAR, listed, quoted, to_day
from engine.core.outputs import Column, Days
from engine.simulation.screening import CARRIERS, Programme, run_programme

ID_PREFIX = "SIM-"  # a model fitted to such women knows that it rests on simulation
FIRST_ENTRY = to_day(dt.date(2002, 1, 1))
MOST_WOMEN = 1_000_000
MOST_ENRICHMENT = 200
Table = dict[str, Column]


def _ids(women: Ints) -> Objects:
    numbers, position = np.unique(women, return_inverse=True)
    return np.asarray(objects(f"{ID_PREFIX}{number:05d}" for number in range(1, len(numbers) + 1))[position])


def _outcomes(is_case: Mask) -> Objects:
    return np.asarray(objects(["control", "case"])[is_case.astype(int)])


def _table(programme: Programme, kept: Mask, entry_day: Floats) -> Table:
    samples = programme.samples.take(kept)
    woman = samples.woman
    diagnosis = np.where(np.isfinite(programme.diagnosis), programme.diagnosis, np.nan)[woman]

    def days(years: Floats) -> Days:
        return Days(np.floor(entry_day[woman] + years * DAYS_A_YEAR))

    return {
        "patient_id": _ids(woman),
        "date_of_birth": days(-programme.entry_age[woman]),
        "sample_date": days(samples.years),
        **{marker: values[kept] for marker, values in programme.results.items()},
        "visit_type": objects(["annual", "repeat"])[samples.is_repeat.astype(int)],
        "outcome": _outcomes(~np.isnan(diagnosis)),
        "diagnosis_date": days(diagnosis),
    }


def _entry_days(programme: Programme, seed: int) -> Floats:
    return FIRST_ENTRY + np.random.default_rng([seed, 1]).uniform(0, 1400, len(programme.entry_age))


def screening(women: int, enrichment: float, seed: int) -> Table:
    programme = run_programme(women, 8, ("CA125", "HE4"), enrichment, seed)
    return _table(programme, np.ones(len(programme.samples), dtype=bool), _entry_days(programme, seed))


def carriers(women: int, enrichment: float, seed: int) -> Table:
    programme = run_programme(women, 15, ("CA125", "HE4"), enrichment, seed, CARRIERS)
    samples = programme.samples
    menopause = objects(["post", "pre"])[samples.premenopausal.astype(int)]
    return _table(programme, np.ones(len(samples), dtype=bool), _entry_days(programme, seed)) | {
        "visit_type": objects(["routine", "repeat"])[samples.is_repeat.astype(int)],
        "risk_group": programme.risk_group[samples.woman],
        "menopause": np.where(programme.tells_menopause[samples.woman], menopause, ""),
    }


def _nested_study(
    markers: tuple[str, ...], case_visits: dict[int, int], controls: tuple[int, int], with_histology: bool = False
) -> Callable[[int, float, int], Table]:
    """The last few annual samples of some cases and controls. Each count of women is given with its visits."""
    usual = sum(case_visits.values()) + controls[0]

    def study(women: int, enrichment: float, seed: int) -> Table:
        programme = run_programme(max(4000, 20 * women), 10, markers, 40, seed)
        samples, everyone = programme.samples, len(programme.entry_age)
        annual = np.flatnonzero(~samples.is_repeat)
        visits = np.bincount(samples.woman[annual], minlength=everyone)
        from_end = np.cumsum(visits)[samples.woman[annual]] - np.arange(len(annual))
        soon = np.zeros(everyone, dtype=bool)
        soon[samples.woman[annual]] = (programme.diagnosis[samples.woman[annual]] - samples.years[annual]) <= 1
        taken = np.zeros(everyone, dtype=np.int64)
        groups = [(soon, count, length) for length, count in sorted(case_visits.items(), reverse=True)]
        for eligible, count, length in [*groups, (np.isinf(programme.diagnosis), *controls)]:
            taken[np.flatnonzero(eligible & (taken == 0) & (visits >= length))[: round(count * women / usual)]] = length
        kept = np.zeros(len(samples), dtype=bool)
        kept[annual] = from_end <= taken[samples.woman[annual]]
        table = _table(programme, kept, _entry_days(programme, seed))
        kinds = objects(["", "Type I", "Type II"])[np.isfinite(programme.diagnosis) * (1 + programme.is_fast)]
        return table | ({"histology": kinds[samples.woman[kept]]} if with_histology else {})

    return study


def pancreatic(women: int, enrichment: float, seed: int) -> Table:
    """One sample each: CA19-9 and 100 correlated proteins in NPX, of which twelve rise as diagnosis nears."""
    random = np.random.default_rng(seed)
    is_case = random.permutation(women) < round(women * 218 / 467)
    age, years_to_go = random.uniform(52, 78, women), random.exponential(1.8, women).clip(0.05, 6)
    disease = (is_case * np.exp(-years_to_go / 1.5) * random.lognormal(0, 0.5, women))[:, None]
    effects = np.concatenate([random.uniform(0.4, 1.4, 12), np.zeros(88)])
    shared = random.normal(size=(women, 5)) @ random.normal(0, 0.2, (5, 100))
    proteins = (
        random.uniform(0, 8, 100) + shared + disease * random.permutation(effects) + random.normal(0, 0.5, (women, 100))
    )
    proteins[random.random(proteins.shape) < 0.01] = np.nan
    makes_ca19_9 = random.random(women) > 0.08
    return {
        "patient_id": _ids(np.arange(women)),
        "age": age.round(2),
        "CA19-9": np.maximum(
            random.lognormal(np.log(10), 0.7, women) * np.exp(2.5 * disease[:, 0] * makes_ca19_9), 0.6
        ).round(1),
        **{f"P{number:03d}": values.round(3) for number, values in enumerate(proteins.T, 1)},
        "outcome": _outcomes(is_case),
        "diagnosis_age": np.where(is_case, age + years_to_go, np.nan).round(2),
    }


@dataclass(frozen=True)
class Preset:
    make: Callable[[int, float, int], Table]
    women: int
    is_programme: bool = False  # everyone screened is in it, so its share of cases follows the incidence


PRESETS = {
    "screening": Preset(screening, 50_000, is_programme=True),
    "carriers": Preset(carriers, 4000, is_programme=True),
    "case-control": Preset(_nested_study(("CA125", "HE4", "glycodelin"), {2: 10, 3: 10, 5: 24}, (180, 5)), 224),
    "panel": Preset(_nested_study(("CA125", "protein Z", "LCAT", "CRP"), {6: 49}, (31, 6), with_histology=True), 80),
    "pancreatic": Preset(pancreatic, 467),
}


def simulate(preset: str, women: int | None = None, enrichment: float = 1, seed: int = 1) -> Table:
    if preset not in PRESETS:
        raise RefusalError(f"There is no preset {quoted(preset)}.", f"Use {listed(list(PRESETS), last_joint='or')}.")
    chosen = PRESETS[preset]
    if enrichment != 1 and not chosen.is_programme:
        raise RefusalError(
            f"The preset {preset} has a fixed share of cases.", "Only screening and carriers can be enriched."
        )
    women, most = women or chosen.women, MOST_WOMEN if chosen.is_programme else MOST_WOMEN // 20
    if women > most:
        raise RefusalError(f"The preset {preset} is limited to {most:,} women.")
    return chosen.make(women, enrichment, seed)


def working_lab(women: int, today: dt.date, seed: int) -> Table:
    """A programme caught in mid-flow, for the demo. Cancers are far commoner than in life."""
    programme, random = run_programme(women, 6, ("CA125", "HE4"), 14, seed), np.random.default_rng([seed, 2])
    samples = programme.samples
    is_last = np.diff(samples.woman, append=-1) != 0
    kept = ~(is_last & samples.is_repeat & (random.random(len(samples)) < 0.6))  # some repeats are still to come
    latest, awaits = np.zeros(women), np.isfinite(programme.diagnosis)
    latest[samples.woman[kept]] = samples.years[kept]
    awaits[samples.woman[~kept]] = True
    entry = to_day(today) - 2 - random.uniform(0, np.where(awaits, 30, 330)) - latest * DAYS_A_YEAR
    table = _table(programme, kept, entry)
    del table["diagnosis_date"], table["visit_type"]
    groups = objects(["population", "BRCA1", "BRCA2"])[random.choice(3, women, p=(0.97, 0.015, 0.015))]
    return table | {"risk_group": groups[samples.woman[kept]]}

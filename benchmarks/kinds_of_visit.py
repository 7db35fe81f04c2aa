"""Whether risks come true in each kind of visit, on fresh simulated programmes. Takes about five minutes.

The figures check the software, not the medicine.
"""

from functools import partial

import numpy as np
import pandas as pd
import second_generator
from measure import Verdicts

from engine.core.progress import silent
from engine.domain.climbs import climbs
from engine.domain.cohort import Cohort
from engine.domain.disease import usual_disease
from engine.domain.menopause import chance_still_premenopausal
from engine.domain.protocol import risk_from
from engine.methods.registry import METHODS, load_model
from engine.methods.training import FitSettings, Training
from engine.service.scoring.scorer import SECOND_OPINION, STARTER
from engine.simulation.screening import CARRIERS, run_programme

HIGH, THINNING, FEWER_ENRICHED = 60, 16, 4


def cohort_of(programme):
    """As its file is read: only that of the carriers has a column for the menopause."""
    samples = programme.samples
    starts = np.append(np.flatnonzero(np.diff(samples.woman, prepend=-1)), len(samples))
    results = {"HE4": np.full(len(samples), np.nan)} | programme.results
    age = programme.entry_age[samples.woman] + samples.years
    is_told = programme.tells_menopause[samples.woman] & (programme.risk_group[samples.woman] != "population")
    chance = np.where(is_told, samples.premenopausal, chance_still_premenopausal(age, 0))
    return Cohort(starts, age, chance > 0.5, results, {}, chance)


def _weighted(programme, weights, is_healthy):
    """The women with a weight, as a cohort and as a table of visits."""
    cohort, samples = cohort_of(programme), programme.samples
    has_risen = (cohort.lengths > 1) & (np.diff(cohort.results["CA125"], prepend=0) > 0)
    visits = pd.DataFrame(
        {
            "age": cohort.age,
            "value": cohort.results["CA125"],
            "last": np.where(cohort.lengths > 1, np.roll(cohort.results["CA125"], 1), np.nan),
            "third_rise": has_risen & np.roll(has_risen, 1) & np.roll(has_risen, 2),
            "steps": climbs(cohort.starts, cohort.age, cohort.results["CA125"]).steps,
            "woman": samples.woman,
            "is_repeat": samples.is_repeat,
            "premenopausal": samples.premenopausal,
            "prior": usual_disease().incidence.annual(cohort.age, programme.risk_group[samples.woman]),
            "occurs": programme.diagnosis[samples.woman] - samples.years <= 1,
            "is_healthy": is_healthy,
            "weight": weights[samples.woman],
        }
    )
    return cohort.only(visits.weight.to_numpy() > 0), visits[visits.weight > 0]


class FreshProgramme:
    """`run(women, enrichment, seed)` makes a programme. Rare kinds of visit need many women, so it is sampled.

    It keeps the cases of an enriched programme, every healthy woman with a high result, and some of the others.
    """

    def __init__(self, run, women, enrichment, seed):
        healthy, enriched = run(women, 0, seed), run(women // FEWER_ENRICHED, enrichment, seed + 1)
        is_high = np.bincount(healthy.samples.woman, healthy.results["CA125"] > HIGH, women) > 0
        self.parts = [
            _weighted(healthy, np.where(is_high, 1, THINNING * (np.arange(women) % THINNING == 0)), True),
            _weighted(enriched, np.isfinite(enriched.diagnosis) * FEWER_ENRICHED / enrichment, False),
        ]

    def scored(self, model):
        tables = []
        for cohort, visits in self.parts:
            scores = model.score(cohort, np.ones(len(cohort), dtype=bool))
            risk = risk_from(model.log_factor(scores, cohort.intervals), visits.prior.to_numpy())
            tables.append(visits.assign(score=scores, risk=risk))
        return pd.concat(tables, ignore_index=True)


def kinds(visits):
    value, ratio, repeat = visits.value, visits.value / visits["last"], visits.is_repeat
    first, annual = ratio.isna(), ratio.notna() & ~repeat
    return {
        "routine visits": ~repeat,
        "repeats": repeat,
        "first visits under 22": first & (value < 22),
        "first visits of 22 to 50": first & value.between(22, 50),
        "first visits over 50": first & (value > 50),
        "annual, under 1.3 times her last": annual & (ratio < 1.3),
        "annual, 1.3 to 2 times": annual & ratio.between(1.3, 2),
        "annual, 2 to 5 times": annual & ratio.between(2, 5, "right"),
        "annual, over 5 times": annual & (ratio > 5),
        "annual, from under 25 to over 150": annual & (visits["last"] < 25) & (value > 150),
        "repeats under 0.8 times her last": repeat & (ratio < 0.8),
        "repeats of 0.8 to 1.25 times": repeat & ratio.between(0.8, 1.25),
        "repeats over 1.25 times": repeat & (ratio > 1.25),
        "repeats over 1.6 times": repeat & (ratio > 1.6),
        "risen repeats over 100": repeat & (ratio > 1) & (value > 100),
        "aged under 60": visits.age < 60,
        "aged over 70": visits.age > 70,
    } | kinds_in_any_programme(visits)


def kinds_in_any_programme(visits):
    return {
        "three rises running": visits.third_rise,
        "three steps of a climb": visits.steps >= 3,
        "CA125 over 70": visits.value > 70,
        "CA125 over 200": visits.value > 200,
    }


def kinds_of_carrier(visits):
    sides = {"before the menopause": visits.premenopausal, "after the menopause": ~visits.premenopausal}
    return sides | kinds_in_any_programme(visits)


def predicted_over_occurring(visits):
    return (visits.risk @ visits.weight) / (visits.occurs @ visits.weight)


def screening_figures(visits):
    """Healthy screens over 1 in 5 for each 100,000, then the shares found and recalled at 1 in 3,500."""
    routine, flagged = visits[~visits.is_repeat], visits.risk[~visits.is_repeat] >= 1 / 3500
    return (
        1e5 * np.average(visits.risk > 0.2, weights=visits.weight * visits.is_healthy),
        flagged[routine.occurs].mean(),
        np.average(flagged, weights=routine.weight),
    )


def fitted(method, programme, with_repeats=True):
    """To CA125 alone."""
    cohort = cohort_of(programme).only(~programme.samples.is_repeat | with_repeats)
    diagnosis = np.where(np.isfinite(programme.diagnosis), programme.entry_age + programme.diagnosis, np.nan)
    is_case = diagnosis - cohort.age[cohort.last_visits] <= 1
    training = Training(
        cohort, is_case, np.isnan(diagnosis), diagnosis, np.zeros(len(is_case), dtype=int), examine=False
    )
    settings = FitSettings(method=method, markers=["CA125"], disease="ovarian", horizon_months=12)
    return METHODS[method].load(METHODS[method].fit(training, settings, silent).stored(settings))


def main():
    verdicts, both = Verdicts(), ("CA125", "HE4")
    starter, lstm = (load_model(path.read_bytes(), path.name) for path in (STARTER, SECOND_OPINION))

    def screening(women, enrichment, seed, rounds=8, **options):
        return run_programme(women, rounds, both, enrichment, seed, **options)

    def check(what, visits, factor):
        verdicts.check(f"{what}, predicted ÷ occurring", predicted_over_occurring(visits), 1 / factor, factor)

    own, second = (FreshProgramme(run, 400_000, 40, 200) for run in (screening, second_generator.run_programme))
    for name, model, programme, factor in (
        ("starter", starter, own, 1.5),
        ("starter LSTM", lstm, own, 1.5),
        ("starter on the second generator", starter, second, 2),
        ("starter LSTM on the second generator", lstm, second, 2),
        (
            "fit to the second generator",
            fitted("changepoint", second_generator.run_programme(6000, 15, 5)),
            second,
            1.6,
        ),
    ):
        visits = programme.scored(model)
        for kind, chosen in kinds(visits).items():
            check(f"{name}, {kind}", visits[chosen], factor)
        print(
            "        {:.0f} healthy in 100,000 over 1 in 5; finds {:.1%}, recalls {:.1%}".format(
                *screening_figures(visits)
            )
        )

    carriers = FreshProgramme(partial(screening, rounds=15, schedule=CARRIERS), 50_000, 2, 200)
    for name, model in (("starter", starter), ("starter LSTM", lstm)):
        visits = carriers.scored(model)
        for kind, chosen in kinds_of_carrier(visits).items():
            check(f"{name}, carriers, {kind}", visits[chosen], 1.5)

    for method in ("changepoint", "changepoint-pooled", "lstm", "rnn", "peb", "mmt", "panel", "cutoff"):
        visits = own.scored(fitted(method, screening(6000, 15, 5), with_repeats=False))
        check(f"{method} fitted without repeats, at repeats", visits[visits.is_repeat], 1.5)
    verdicts.finish()


if __name__ == "__main__":
    main()

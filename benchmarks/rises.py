"""How many healthy carriers the rules for a rise catch in five years of four-monthly tests. Takes a minute."""

from dataclasses import replace

import numpy as np
from measure import Verdicts

from engine.core.columns import known, repeated
from engine.core.formatting import DAYS_A_YEAR
from engine.core.progress import silent
from engine.domain.critical_rules import CriticalRules
from engine.domain.disease import usual_disease
from engine.domain.protocol import Category
from engine.domain.records import Entries, Records, Results
from engine.service.scoring.score_table import file_scorer
from engine.simulation.presets import simulate
from engine.triage.rises import rise_floors
from engine.triage.steps import find_steps

WOMEN = 20_000


def rules_with(**figures) -> CriticalRules:
    return usual_disease().critical.edited(CriticalRules(lead={"marker": "CA125", **figures}))


NO_CLIMBS = rules_with(climb_steps=1000, climb_keeps_times_baseline=1e9)


def records_of(table) -> Records:
    count = len(table["patient_id"])
    entries = Entries.of(
        count,
        key=np.arange(count),
        is_visit=np.ones(count, dtype=bool),
        birth_day=table["date_of_birth"].days,
        day=table["sample_date"].days,
        **{name: table[name].astype(object) for name in ("patient_id", "risk_group", "menopause") if name in table},
    )
    results = [
        Results.of(count, entry=np.arange(count), marker=repeated(marker, count), value=table[marker])
        for marker in ("CA125", "HE4")
    ]
    results = Results.join(results)
    return Records(entries, results.take(known(results.value)))


def main() -> None:
    verdicts, scorer = Verdicts(), file_scorer()
    visits = scorer.visits(records_of(simulate("carriers", WOMEN, enrichment=0, seed=24)))
    rows, everyone = visits.rows, np.ones(len(visits), dtype=bool)
    in_five_years = rows.day - rows.day[visits.starts[rows.woman]] <= 5 * DAYS_A_YEAR

    def percent(chosen):
        return 100 * len(np.unique(rows.woman[chosen & in_five_years])) / WOMEN

    steps = find_steps(visits, "CA125")
    climb, severe_leap, _, _, leap, *_ = rise_floors(visits, steps, everyone, rules_with(), young_age=0)
    verdicts.check("% of healthy carriers with a climb that is Severe", percent(climb.visits), high=0.5)
    for key, figure in (("climb_level", 50), ("climb_level", 60), ("climb_steps", 4)):
        edited = next(rise_floors(visits, steps, everyone, rules_with(**{key: figure}), young_age=0))
        print(f"with {key} at {figure}: {percent(edited.visits):.2f}%")
    print(f"if none had a risk, a leap would make {percent(severe_leap.visits):.2f}% Severe", end="")
    print(f" and {percent(severe_leap.visits | leap.visits):.2f}% at least Elevated")

    scores = scorer.scores(visits, everyone, silent)
    milder = {
        whose: getattr(scorer.rules, whose).model_copy(update={"critical": NO_CLIMBS})
        for whose in ("population", "carriers")
    }
    without = replace(scorer, rules=scorer.rules.model_copy(update=milder)).assess(visits, scores).category
    category = scorer.assess(visits, scores).category
    print(f"under the starter, the rules for a climb raise some category in {percent(category > without):.2f}%")
    added = percent(category == Category.SEVERE) - percent(without == Category.SEVERE)
    verdicts.check("% who are Severe only through those rules", added, high=0.5)
    verdicts.finish()


if __name__ == "__main__":
    main()

"""How many healthy women are ever Severe, beside release 0.2.0's starter, and what a carriers' cut-off costs.

It takes about four minutes.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from measure import Verdicts
from rises import NO_CLIMBS, records_of

from engine.core.formatting import DAYS_A_YEAR
from engine.core.progress import silent
from engine.domain.protocol import Category
from engine.service.scoring.score_table import file_scorer
from engine.service.scoring.scorer import SECOND_OPINION, STARTER
from engine.simulation.presets import simulate

EARLIER_STARTER = Path(__file__).parents[1] / "tests" / "formats" / "starter-0.2.0.ovmodel"
MODELS = {"0.2.0's starter": EARLIER_STARTER, "the starter": STARTER, "the starter LSTM": SECOND_OPINION}


def severe_visits(table, model, one_in=(5,)):
    """For each cut-off of Severe, which visits are, with the rules for a climb turned off."""
    scorer = file_scorer(model)
    visits = scorer.visits(records_of(table))
    scores = scorer.scores(visits, np.ones(len(visits), dtype=bool), silent)
    for each in one_in:
        protocols = {}
        for whose in ("population", "carriers"):
            protocol = getattr(scorer.rules, whose)
            severe = protocol.severe.model_copy(update={"one_in": each})
            protocols[whose] = protocol.model_copy(update={"critical": NO_CLIMBS, "severe": severe})
        category = replace(scorer, rules=scorer.rules.model_copy(update=protocols)).assess(visits, scores).category
        yield pd.DataFrame({"woman": visits.rows.patient_id, "day": visits.rows.day, "is": category == Category.SEVERE})


def percent_ever(visits, years=np.inf):
    is_in_time = visits.day - visits.groupby("woman").day.transform("min") <= years * DAYS_A_YEAR
    return 100 * float(visits[is_in_time].groupby("woman")["is"].any().mean())


def main():
    verdicts, carriers = Verdicts(), simulate("carriers", 20_000, enrichment=0, seed=24)
    for whom, table, years in (
        ("women in eight annual rounds", simulate("screening", 100_000, enrichment=0, seed=24), np.inf),
        ("carriers in five years", carriers, 5),
    ):
        shares = {name: percent_ever(next(severe_visits(table, path)), years) for name, path in MODELS.items()}
        print(f"        under 0.2.0's starter: {(earlier := shares.pop(next(iter(MODELS)))):.3f}%")
        for name, share in shares.items():
            verdicts.check(f"% of healthy {whom} that {name} makes Severe", share, high=earlier)

    sick, cut_offs = simulate("carriers", 10_000, enrichment=2, seed=25), (5, 3, 2)
    diagnosed = pd.Series(sick["diagnosis_date"].days, sick["patient_id"]).dropna().groupby(level=0).first()
    for one_in, healthy, visits in zip(
        cut_offs, *(severe_visits(table, STARTER, cut_offs) for table in (carriers, sick)), strict=True
    ):
        is_in_last_year = visits.woman.map(diagnosed) - visits.day <= DAYS_A_YEAR
        print(
            f"        Severe from 1 in {one_in}: {percent_ever(healthy, 5):.1f}% of healthy carriers, and "
            f"{percent_ever(visits[is_in_last_year]):.1f}% of those with a cancer, in the year before its diagnosis"
        )
    verdicts.finish()


if __name__ == "__main__":
    main()

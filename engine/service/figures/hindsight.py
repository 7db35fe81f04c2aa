"""Take hindsight out of a lab's stored risks.

A gene is often found because of her cancer, and recording it rescores her whole history. The watch would then judge
risks that nobody gave, and would move cancers, and no healthy women, from the population to the carriers.
"""

import numpy as np
import pandas as pd

from engine.core.formatting import DAYS_A_YEAR
from engine.domain.records import POPULATION
from engine.service.figures.activity import Activity

_GIVEN = ["risk", "managed_as", "complete", "risk_group"]


def _groups_then(risks: pd.DataFrame, stated: pd.DataFrame) -> pd.Series:
    """Give the risk group that stood when each of these risks was stored."""
    pairs = risks[["visit", "her", "added_by"]].merge(stated, on="her")
    stood = (pairs["stated_by"] <= pairs["added_by"]) & ~pairs["withdrawn_by"].between(1, pairs["added_by"])
    latest = pairs[stood].sort_values("origin").groupby("visit")["risk_group"].last()
    return risks["visit"].map(latest.astype(object)).fillna(POPULATION)


def visits_as_given(lab: Activity) -> pd.DataFrame:
    """Give each visit the risk and group that stood at her diagnosis, or at the end of its year if that came first.

    One that had no risk by then, as in imported history, keeps today's and `is_hindsight`.
    """
    visits = lab.visits.assign(risk_group=lab.visits["her"].map(lab.risk_groups).astype(object))
    diagnosed = visits["her"].map(lab.cancers.set_index("her")["day"]).astype(float)
    closing = visits[["her", "origin"]].assign(
        visit=visits.index, closed=np.fmin(diagnosed, visits["day"] + DAYS_A_YEAR)
    )
    visits["is_hindsight"] = visits["scored"].astype(float) >= closing["closed"]
    earlier = lab.replaced_risks.merge(closing, on="origin")
    stood = earlier[(earlier["added"] < earlier["closed"]) & (earlier["closed"] <= earlier["replaced"])]
    if not stood.empty:
        stood = stood.drop_duplicates("visit", keep="last")
        stood = stood.assign(risk_group=_groups_then(stood, lab.stated_groups)).set_index("visit")
        visits.loc[stood.index, "is_hindsight"] = False
        for column in _GIVEN:
            visits.loc[stood.index, column] = stood[column].astype(visits[column].dtype)
    return visits

"""Tell a sample that was taken for symptoms from a screen, so that screening gets no credit for what it finds."""

import pandas as pd

from engine.core.formatting import DAYS_A_YEAR
from engine.domain.details import Found
from engine.domain.protocol import Category
from engine.domain.records import SYMPTOMATIC

EARLY = 0.5  # of the usual wait after a Normal result


def is_symptomatic(visits: pd.DataFrame) -> pd.Series:
    """Go by her file's word. Without one, a sample that comes long before its time after a Normal was not a screen.

    A lab may test more often than its protocol asks, so the wait is the shorter of hers and the lab's usual one.
    """
    before = visits.groupby("her")[["day", "due_day", "managed_as", "complete"]].shift().astype(float)
    was_normal = (before["managed_as"] == Category.NORMAL) & (before["complete"] == 1)
    waited = (visits["day"] - before["day"]).where(was_normal)
    usual = waited.groupby(((before["due_day"] - before["day"]) / 30).round()).transform("median")
    is_early = (waited < EARLY * usual) & (waited < EARLY * (before["due_day"] - before["day"]))
    return (visits["visit_type"] == SYMPTOMATIC) | ((visits["visit_type"] == "") & is_early)


def how_found(cancers: pd.DataFrame, visits: pd.DataFrame) -> pd.Series:
    """Where nobody recorded it, a cancer came with symptoms if such a sample gave the first flag of its year."""
    flags = visits[visits["managed_as"] > Category.NORMAL].merge(
        cancers[["her", "day"]], on="her", suffixes=("", "_found")
    )
    first = flags[(flags["day_found"] - flags["day"]).between(0, DAYS_A_YEAR)].drop_duplicates("her")
    is_by_symptoms = (cancers["found"] == "") & cancers["her"].isin(first["her"][first["is_symptomatic"]])
    return cancers["found"].mask(is_by_symptoms, Found.SYMPTOMS.value)

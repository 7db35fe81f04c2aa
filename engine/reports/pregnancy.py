"""A recorded pregnancy, for her chart, her report and whoever signs it. It changes no risk and no category."""

import numpy as np

from engine.core.formatting import listed
from engine.domain.records import Event, EventKind
from engine.reports.history import History

LONGEST_DAYS = 46 * 7  # to term, and the weeks after delivery
NO_ALLOWANCE = "No allowance is made for it, and no flag is lowered."


def _recorded(history: History) -> list[Event]:
    return [event for event in history.events if event.kind == EventKind.PREGNANCY]


def pregnancies(history: History) -> list[tuple[float, float]]:
    """Give the first and last day of each, as far as the lab knows: from its record until her recall was to resume."""
    resumed = [event.day for event in history.events if event.kind == EventKind.RESUME]
    return [
        (each.day, min(each.until, each.day + LONGEST_DAYS, *(day for day in resumed if day >= each.day)))
        for each in _recorded(history)
    ]


def pregnancy_note(history: History) -> str:
    """Tell of any pregnancy that could bear on one of her results."""
    first = np.fmin.reduce(history.visits.rows.day, initial=np.nan)
    dates = [history.date(each.day) for each in _recorded(history) if not each.day + LONGEST_DAYS < first]
    effect = f"{history.disease.words.pregnancy} {NO_ALLOWANCE}".strip()
    return (
        f"She was recorded as pregnant on {listed(list(dict.fromkeys(dates)), len(dates))}. {effect}" if dates else ""
    )

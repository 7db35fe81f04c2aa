"""The results that a list gives beside her leading marker's, since one of them may be what flagged her."""

import numpy as np

from engine.core.columns import Floats, Ints, Mask, Objects, group_minimum, known, repeated
from engine.domain.disease import Disease
from engine.domain.visits import Visits

MOST_OTHER_RESULTS = 2


def _concern(visits: Visits, last: Ints, marker: str, high_from: float | None) -> Floats:
    """Give each latest result as a multiple of her lowest. It is infinity if it is high, and nought if it is absent."""
    results = visits.results[marker]
    positive = np.where(results.value > 0, results.value, np.nan)
    times_lowest = np.nan_to_num((positive / group_minimum(visits.rows.woman, positive))[last], nan=1)
    is_high = (results.value[last] >= (high_from or np.inf)) | (results.qualifier[last] == ">")
    return np.where(is_high, np.inf, np.where(known(results.value[last]), times_lowest, 0))


def other_results(visits: Visits, last: Ints, listed_marker: Objects, is_flagged: Mask, disease: Disease) -> Objects:
    """Give, as "HE4 620", each flagged woman's other results that are high, or have risen as far as her listed one.

    It asks nothing of the model, so that a row stays the same when the lab's model changes.
    """
    catalogue, told = disease.catalogue(), repeated("", len(last))
    markers = sorted(visits.results)
    if len(markers) < 2 or not is_flagged.any():
        return told
    concerns = {name: _concern(visits, last, name, catalogue[name].high_from) for name in markers}
    relevant = [name for name in markers if catalogue[name].disease in (disease.name, "none")]
    for her in np.flatnonzero(is_flagged & known(listed_marker)).tolist():
        least = max(concerns[listed_marker[her]][her], 1)
        others = {name: concerns[name][her] for name in relevant if name != listed_marker[her]}
        worst = sorted((name for name in others if others[name] >= least), key=others.__getitem__, reverse=True)
        told[her] = ", ".join(
            f"{name} {visits.results[name].reported[last[her]]}" for name in worst[:MOST_OTHER_RESULTS]
        )
    return told

"""Whether a result such as <10 or >5000 is scored as its limit. Fits draw a value instead (`methods/censoring.py`)."""

import numpy as np

from engine.core.columns import Mask
from engine.domain.catalogue import Marker
from engine.domain.records import Results


def is_vague_limit(results: Results, marker: Marker) -> Mask:
    """Find the limits that lie inside the healthy range, and so say too little to be scored."""
    vague = np.zeros(len(results), dtype=bool)
    if marker.detection_limit is not None:
        vague |= (results.qualifier == "<") & (results.value > marker.detection_limit)
    if marker.healthy_limit is not None:
        vague |= (results.qualifier == ">") & (results.value < marker.healthy_limit)
    return vague

"""A result in its marker's own unit."""

import numpy as np

from engine.core.formatting import plain_number
from engine.domain.catalogue import Marker
from engine.importing.cell_parsers.numbers import SIGNS, Reading


def in_catalogue_unit(reading: Reading, marker: Marker, unit: str, flag: str) -> Reading:
    """Convert a reading from `unit`, and give it its `flag`. It keeps a unit only if its value was converted."""
    if not np.isfinite(reading.value):
        return reading
    flag = SIGNS.get(flag.casefold(), flag)
    if flag[:1] in ("<", ">", "≤", "≥") and not reading.qualifier:
        limit = "<" if flag[0] in "<≤" else ">"
        reading, flag = reading._replace(qualifier=limit, reported=limit + reading.reported), flag[1:]
    reading = reading._replace(flag=f"{reading.flag} {flag}".strip(" ="), unit="")
    factor = marker.factor_from(unit)
    if factor is None:
        return Reading(
            reported=f"{reading.reported} {unit}",
            cause=f"{marker.name} is in {unit}, and {marker.unit} is needed. OvScreen knows no conversion.",
            in_unknown_unit=True,
        )
    if reading.value <= 0 and not marker.log_scale:
        cause = f"{marker.name} is {reading.reported}, and a concentration cannot be negative."
        # No assay reports nought. It stands in for a missing result, and must not pass for a reassuring one.
        return Reading(reported=reading.reported, cause=cause if reading.value < 0 else "")
    if factor != 1:
        value = float(f"{reading.value * factor:.12g}")
        return reading._replace(value=value, reported=reading.qualifier + plain_number(value), unit=unit)
    return reading

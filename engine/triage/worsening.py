"""Whether a result has become worse than the one that a person saw."""

import math
from collections.abc import Iterable

from engine.domain.records import Level, Seen
from engine.domain.visits import Visits

WORSE_TIMES = 1.5
ROUNDING = 1e-9  # 30.3 is half above 20.2, though not in binary


def levels_at(visits: Visits, visit: int) -> dict[str, Level]:
    """Give a visit's accepted results, by marker. One that is known only to be below a limit counts as that limit."""
    held_cause = visits.records.entries.held_cause
    return {
        marker: Level(float(results.value[visit]), results.qualifier[visit] == ">")
        for marker, results in visits.results.items()
        if not math.isnan(results.value[visit])
        and not held_cause[results.entry[visit]]
        and not visits.catalogue[marker].log_scale
    }


def levels_seen(seen: Seen | None, origins: Iterable[int]) -> dict[str, Level] | None:
    """Give the results of a sample as they were seen, or None if the sample was not there to see."""
    found = [seen.levels[origin] for origin in origins if origin in seen.levels] if seen else []
    return {marker: level for levels in found for marker, level in levels.items()} if found else None


def is_worse(was: Level | None, now: Level, critical: Iterable[float]) -> bool:
    """Say whether a result is half above what was seen, has left the scale, or newly reaches a `critical` level."""
    if now.is_off_scale and not (was and was.is_off_scale):
        return True
    marks = [*critical, WORSE_TIMES * was.value] if was else critical
    return any(now.value >= mark * (1 - ROUNDING) > (was.value if was else 0) for mark in marks)

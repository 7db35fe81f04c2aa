"""Clinical judgement that no cohort can teach: a ceiling for a steady woman, and floors under a climb or a high HE4."""

import numpy as np

from engine.core.columns import Floats, known, previous_row
from engine.domain.climbs import STEP_RATIO
from engine.domain.cohort import Cohort
from engine.methods.baselines import earlier_count, over_earlier
from engine.methods.recurrent.lstm.departures import Departures
from engine.methods.recurrent.lstm.inputs import LEAD_MARKER, Reader

# A steady woman is at a usual level and less than a step above her lowest result. Or she is within a tenth of it, at
# a level that can be higher the longer that she has been tested.
USUAL_SDS, SDS_A_YEAR_TESTED, LEVEL_RATIO = 1.5, 0.8, 1.1
STEADY_CEILING = np.log(0.36)  # where the incidence peaks, a ratio of 0.4 is flagged
CEILING_PER_LOG_EXCESS = 25.0
# A programme operates on a woman before she has climbed for long, so no cohort teaches what a long climb means. Her
# ln ratio is at least the lower of two lines, each given by where it starts, in SDs, and by its slope.
DEPARTURE_LINE, CLIMB_LINE = (3.0, 1.0), (1.7, 4.0)
HIGHEST_FLOORS = {LEAD_MARKER: 8.0, "HE4": 2.0}
# Few cancers raise HE4 alone, so a network learns to overlook it. The ln ratio is at least 0 at the first of these
# levels, and at the second if that is twice her lowest.
HIGH_HE4, HIGH_IF_DOUBLED, FLOOR_PER_LOG_HE4 = 190.0, 110.0, 5.0


def _steady_ceiling(reader: Reader, cohort: Cohort) -> Floats:
    """Give the highest ln ratio that each visit may have. It rises steeply as her results cease to be steady."""
    excess, has_earlier = np.zeros(len(cohort)), np.zeros(len(cohort), dtype=bool)
    for marker, healthy in reader.markers.items():
        values = np.log(cohort.results[marker])
        latest = np.append(values, np.nan)[previous_row(cohort.woman, known(values))]
        lowest = over_earlier(np.fmin, cohort, values, np.nan)
        # Only this marker's results show that its level is hers, and each for a year at most.
        first_age = over_earlier(np.fmin, cohort, np.where(known(values), cohort.age, np.nan), np.nan)
        years_tested = np.minimum(cohort.age - first_age, earlier_count(cohort, values))
        usual = healthy.mu + USUAL_SDS * healthy.spread
        long_hers = usual + SDS_A_YEAR_TESTED * years_tested * healthy.spread
        limit = np.fmax(
            np.fmin(lowest + np.log(STEP_RATIO), usual), np.minimum(lowest + np.log(LEVEL_RATIO), long_hers)
        )
        excess = np.fmax(excess, latest - limit)
        has_earlier |= known(lowest)
    return np.where(has_earlier, STEADY_CEILING + CEILING_PER_LOG_EXCESS * excess, np.inf)


def _long_climb_floor(reader: Reader, departures: Departures) -> Floats:
    lines = zip((departures.departure, departures.climb), (DEPARTURE_LINE, CLIMB_LINE), strict=True)
    by_marker = np.minimum(*(slope * (sds - start) for sds, (start, slope) in lines))
    highest = [HIGHEST_FLOORS.get(marker, -np.inf) for marker in reader.markers]
    return np.asarray(np.minimum(by_marker, highest).max(axis=1))


def _high_he4_floor(reader: Reader, cohort: Cohort) -> Floats:
    if "HE4" not in reader.markers:
        return np.full(len(cohort), -np.inf)
    results = cohort.results["HE4"]
    high = np.fmin(HIGH_HE4, np.maximum(HIGH_IF_DOUBLED, 2 * over_earlier(np.fmin, cohort, results, np.nan)))
    floor = np.minimum(FLOOR_PER_LOG_HE4 * np.log(results / high), HIGHEST_FLOORS["HE4"])
    return np.nan_to_num(floor, nan=-np.inf)


def bounded(log_factors: Floats, reader: Reader, cohort: Cohort, departures: Departures) -> Floats:
    """Bound the ln likelihood ratios of all of a cohort's visits. Its results must be concentrations, with CA125."""
    from engine.methods.climbing import never_calmer  # a lab opens without numba

    floored = np.maximum(
        log_factors, np.maximum(_long_climb_floor(reader, departures), _high_he4_floor(reader, cohort))
    )
    return never_calmer(np.minimum(floored, _steady_ceiling(reader, cohort)), cohort, LEAD_MARKER)

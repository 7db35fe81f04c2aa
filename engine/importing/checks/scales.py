"""Catch a whole column in the wrong unit, without ever holding a result for being high."""

from dataclasses import dataclass

import numpy as np

from engine.core.columns import Ints, group_by, known
from engine.core.formatting import two_figures
from engine.domain.catalogue import Catalogue, Marker, Scale
from engine.importing.checks.alarms import Levels, raise_alarms
from engine.importing.incoming import (
    Incoming,
    ReadResults,
)

# Fewer than this could all be one sick woman's, or all low by chance.
RESULTS_TO_JUDGE = 6
WOMEN_TO_JUDGE = 3
HIGHEST_LIKELY_LOG, HIGHEST_POSSIBLE_LOG = 10, 20  # log2 of a thousand, and of a million
BEYOND_CHANCE = 20  # times below a scale


@dataclass(frozen=True)
class _Column:
    marker: Marker
    scale: Scale
    results: Ints
    quartiles: list[float]
    is_enough: bool
    was_converted: bool


def doubt_scales(incoming: Incoming, woman: Ints, catalogue: Catalogue, levels: Levels) -> frozenset[str]:
    """Give a cause to every result of a marker that is far from its scale over a sheet. Returns those markers."""
    read, results, options = incoming.read, incoming.read.results, incoming.options
    groups = group_by(results.marker, incoming.entries.sheet[results.entry], read.converted)
    columns = []
    in_order = np.flatnonzero(known(results.value))
    in_order = in_order[np.argsort(groups[in_order], kind="stable")]
    # Each HL7 message is a sheet, so there may be as many groups as results.
    for chosen in np.split(in_order, np.flatnonzero(np.diff(groups[in_order])) + 1):
        exact = chosen[results.qualifier[chosen] == ""]
        if len(exact) and (scale := (marker := catalogue[results.marker[exact[0]]]).scale):
            values = results.value[exact]
            women = np.count_nonzero(np.bincount(woman[results.entry[exact]])) if len(exact) >= RESULTS_TO_JUDGE else 0
            enough = marker.name in options.doubted or bool(women >= WOMEN_TO_JUDGE)
            quartiles = np.percentile(values, (25, 50, 75)).tolist() if len(exact) > 1 else values.tolist() * 3
            columns.append(_Column(marker, scale, chosen, quartiles, enough, read.converted[exact[0]]))
    # Where one marker is high and plausible, these are sick women, and another may be higher still.
    are_sick = any(c.quartiles[1] > 5 * c.scale.usual and c.quartiles[0] <= c.scale.too_high for c in columns)

    doubted = set()
    for column in columns:
        marker, scale, (low, middle, high) = column.marker, column.scale, column.quartiles
        # A unit that needed converting is itself a reason for doubt: U/L is often written for kU/L.
        too_low = high < scale.too_low / (1 if column.is_enough or column.was_converted else BEYOND_CHANCE)
        too_high = column.is_enough and low > scale.too_high and not are_sick
        if marker.name in options.units:
            continue
        if too_low or too_high:
            # In another unit, a result is critical by how far it stands above the rest.
            incoming.end_alarms(column.results)
            raise_alarms(
                incoming, column.results, (results.value[column.results] * scale.usual / middle).round(), levels
            )
            may_be_critical = middle >= min(levels.get(marker.name, [np.inf]))
            warning = " If the unit is right, they are critical: act on them today." if may_be_critical else ""
            read.set_aside(
                column.results,
                f"The {marker.name} results are far too {'low' if too_low else 'high'} for {marker.unit}: their median "
                f"is {two_figures(middle)} where {two_figures(scale.usual)} is usual. Check their unit, and state it."
                + warning,
            )
            doubted.add(marker.name)
        elif not scale.can_be_near_nought:  # the unit may change partway down
            lowest = column.results[results.value[column.results] < scale.too_low / BEYOND_CHANCE]
            cause = f"This {marker.name} is far too low for {marker.unit}. Check its unit, and state it."
            read.set_aside(lowest, cause)
    return frozenset(doubted)


def doubt_logarithms(read: ReadResults, catalogue: Catalogue) -> None:
    """Give a cause to concentrations that are offered to a model of their logarithms."""
    results = read.results
    for name, highest in ((m.name, m.highest_log) for m in catalogue.markers if m.highest_log is not None):
        chosen = (results.marker == name) & known(results.value)
        bound = max(highest, HIGHEST_LIKELY_LOG if chosen.sum() >= RESULTS_TO_JUDGE else HIGHEST_POSSIBLE_LOG)
        if chosen.any() and (middle := float(np.median(results.value[chosen]))) > bound:
            read.set_aside(
                chosen,
                f"The model takes {name} on a log scale, and was fitted to none above {two_figures(highest)}. "
                f"These results have a median of {two_figures(middle)}.",
            )

"""A number for each visit that changes whenever anything that its risk rests on does.

Fingerprints are stored. If what goes into one changed, every risk would turn stale and every report with it. So more
goes into a new edition, and a stored risk is good while it matches any.
"""

import hashlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.core.columns import Array, Ints, Mask, first_row, group_by, known, map_distinct
from engine.domain.visits import Visits
from engine.triage.critical import was_assessed
from engine.triage.guards import high_level_is_explained, is_high
from engine.triage.rises import rises_assessed
from engine.triage.rules import Rules
from engine.triage.steps import find_steps

Hashes = NDArray[np.uint64]


class Fingerprints(NamedTuple):
    """The editions, each by visit. No two are alike, so a risk can match only the one that it was stored with."""

    before_rises: Ints  # up to lab format 0005
    with_rises: Ints  # also which rules for a rise a review has lifted
    with_menopause: Ints  # also the chance that she is before it, for a model that weighs that


def _hash_of_text(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest(), "little")


def _bits(column: Array) -> Hashes:
    if column.dtype == object:
        return map_distinct(column, _hash_of_text, np.uint64)
    numbers = column.astype(np.float64)
    return np.where(np.isnan(numbers), np.inf, numbers + 0.0).view(np.uint64)  # NaN and zero each have several forms


def _mixed(start: Hashes, *columns: Array) -> Hashes:
    """Fold each column in with SplitMix64's finaliser."""
    for column in columns:
        start = (start ^ _bits(column)) + np.uint64(0x9E3779B97F4A7C15)
        start = (start ^ (start >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        start = (start ^ (start >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        start ^= start >> np.uint64(31)
    return start


def _of_each_visit(visits: Visits, rules: Rules) -> Hashes:
    rows, nothing = visits.rows, np.uint64(0)
    reviewed = np.zeros(len(visits), dtype=np.int64)
    for protocol, hers in rules.protocols(rows.risk_group) if visits.records.context.events else ():
        reviewed[hers] = was_assessed(visits, protocol.critical)[hers]
    explained = high_level_is_explained(visits, rules.disease) & is_high(visits, rules.disease)
    facts = _mixed(_bits(rows.time), rows.age, rows.risk_group, rows.premenopausal, reviewed, explained)
    whole = facts.copy()
    for marker, results in visits.results.items():
        assays = visits.assays[marker]
        comparable_since = rows.time[first_row(group_by(rows.woman, assays.scale), known(assays.value))]
        own = _mixed(
            facts ^ np.uint64(_hash_of_text(marker)),
            results.key,
            assays.value,
            results.qualifier,
            assays.restarts,
            np.where(known(assays.value), comparable_since, np.nan),
        )
        # A row that is newly held back must not take away a risk that has been reported.
        counts = (results.key >= 0) & ~(rows.accepted & visits.records.entries.held[results.entry])
        whole += np.where(counts, own, nothing)
    return whole


def _with_earlier(visits: Visits, own: Hashes) -> Ints:
    passed_on, starts = np.where(visits.rows.accepted, own, np.uint64(0)), visits.starts
    before = np.cumsum(passed_on) - passed_on
    hers: Hashes = own + before - np.repeat(before[starts[:-1]], np.diff(starts))
    return hers.view(np.int64)


def fingerprints(visits: Visits, rules: Rules) -> Fingerprints:
    """Fingerprint each visit: its results and her facts at it, with those of her accepted visits before it.

    The model and the thresholds are no part of it. `rules` only say which reviews bear on a result, so a stored risk
    is checked under its own.
    """
    rows, lifted = visits.rows, np.zeros(len(visits), dtype=np.int64)
    if visits.records.context.events:
        steps = find_steps(visits, rules.disease.lead)
        for protocol, hers in (each for each in rules.protocols(rows.risk_group) if each[1].any()):
            lifted[hers] = rises_assessed(visits, steps, protocol.critical, rules.disease.guards.young_age)[hers]
    first = _of_each_visit(visits, rules)
    with_rises = _mixed(first, lifted)
    with_menopause = _mixed(with_rises, rows.scored_chance)
    return Fingerprints(*(_with_earlier(visits, own) for own in (first, with_rises, with_menopause)))


def as_blocked(fingerprint: Ints, is_blocked: Mask) -> Ints:
    """Mark the fingerprints of visits that a held row kept from being scored, so that they go stale without it."""
    return np.where(is_blocked, ~fingerprint, fingerprint)

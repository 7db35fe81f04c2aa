"""Bring some women's risks, standings and issued reports into line with a change to their records."""

from collections.abc import Collection

import numpy as np
import sqlalchemy as sa

from engine import __version__
from engine.columns import (
    Array,
    Ints,
    Mask,
    first_row,
    group_by,
    group_minimum,
    is_among,
    known,
    map_distinct,
    previous_row,
)
from engine.progress import Progress
from engine.records import Entries, Records
from engine.store import amendments, ledger, reports, schema
from engine.store.risks import StoredRisks, add_risks, read_risks
from engine.store.settings import keep_definition
from engine.store.worklist import write_standings
from engine.triage.critical import was_assessed
from engine.triage.earlier_risks import regraded
from engine.triage.guards import high_level_is_explained, is_high
from engine.triage.rules import Rules
from engine.visits import Visits
from engine.workflows.lab import Lab
from engine.workflows.scorer import Scorer


def kept_model(connection: sa.Connection, scorer: Scorer) -> int:
    return keep_definition(connection, "model", scorer.model.card.name, scorer.content)


def only(records: Records, patient_ids: Collection[str]) -> Records:
    return records.keep(is_among(records.entries.patient_id, patient_ids))


def rescore(
    connection: sa.Connection,
    lab: Lab,
    change: int,
    before: Records,
    after: Records,
    touched: Collection[str],
    progress: Progress,
) -> None:
    """Only the visits that rest on the `change` get new risks, from the active model."""
    scorer, second = lab.scorer(connection), lab.second_scorer(connection)
    before, after = only(before, touched), only(after, touched)
    visits, earlier = scorer.visits(after), scorer.visits(before)
    stored = read_risks(connection, sorted(set(before.entries.patient_id)))
    stored = stored.take(np.isin(stored.entry_id, before.entries.key))
    keys = after.entries.key[visits.rows.entry]
    positions = stored.positions(keys)

    def kept(column: Array, blank: float) -> Array:
        return np.asarray(np.append(column, blank)[positions])

    stale = (positions < 0) | _rests_on_a_change(visits, earlier, ~known(kept(stored.score, np.nan)), scorer.rules)
    scores = scorer.scores(visits, stale, progress)
    log_factors = np.where(stale, scorer.log_factors(visits, scores), kept(stored.log_factor, np.nan))
    assessed = scorer.assess(visits, np.where(stale, scores, kept(stored.score, np.nan)), log_factors)
    for name, column in assessed.arrays().items():
        column[~stale] = getattr(stored, name)[positions[~stale]]
    former = stored.positions(_former_keys(before, after, visits))
    was_managed_as, was_complete, was_raised_by = (
        np.append(column, blank)[former]
        for column, blank in (
            (_managed_as_today(earlier, stored, scorer), -1),
            (stored.complete, False),
            (stored.raised_by, change),
        )
    )
    is_worse = (assessed.managed_as > was_managed_as) | (assessed.complete < was_complete)
    raised_by = np.where(is_worse, change, was_raised_by)

    retired = stored.take(~np.isin(stored.id, stored.id[positions[~stale]]))
    ledger.retire(connection, schema.risks, retired.id, change)
    _mark_changed_reports(connection, change, earlier, retired)
    if stale.any():
        second_risk, second_category = np.full(len(visits), np.nan), np.zeros(len(visits), dtype=np.int64)
        if second.content != scorer.content:
            own = visits if set(second.model.markers) <= set(visits.results) else second.visits(after)
            theirs = second.scores(own, stale, progress)
            factors = np.where(stale, second.log_factors(own, theirs), log_factors)
            opinion = second.assess(own, np.where(stale, theirs, assessed.score), factors)
            is_given = opinion.complete & ~(own.rows.premenopausal & second.model.card.postmenopausal_only)
            second_risk, second_category = np.where(is_given, opinion.risk, np.nan), opinion.category
        rules = scorer.rules
        add_risks(
            connection,
            assessed.take(stale),
            progress,
            entry_id=keys[stale],
            added_by=change,
            raised_by=raised_by[stale],
            model_id=kept_model(connection, scorer),
            second_model_id=kept_model(connection, second),
            second_risk=second_risk[stale],
            second_category=second_category[stale],
            rules_id=keep_definition(connection, "rules", rules.population.name, rules.model_dump_json().encode()),
            protocol=map_distinct(visits.rows.risk_group[stale], lambda group: rules.protocol_for(group).name),
            software=__version__,
        )
    added_by = np.where(stale, change, kept(stored.added_by, change))
    write_standings(connection, sorted(touched), visits, assessed, added_by, raised_by, scorer.disease, scorer.rules)


def _managed_as_today(earlier: Visits, stored: StoredRisks, scorer: Scorer) -> Ints:
    """For each stored risk. A result that was critical before there were such rules is no news when rescored."""
    positions = stored.positions(earlier.records.entries.key[earlier.rows.entry])
    managed_as = stored.managed_as.copy()
    if (positions >= 0).all():
        own = stored.take(positions)
        least = regraded(earlier, own, own.added_by, scorer.disease).managed_as
        managed_as[positions] = np.maximum(own.managed_as, least)
    return managed_as


def _former_keys(before: Records, after: Records, visits: Visits) -> Ints:
    """The key that each visit's entry had before. A corrected date or a merge gives it a new one, and is no news."""

    def rows_of(entries: Entries) -> list[tuple[str, str, int]]:
        return list(zip(entries.file_hash, entries.sheet, entries.row.tolist(), strict=True))

    own = after.entries.take(visits.rows.entry)
    gone = before.entries.take(~np.isin(before.entries.key, after.entries.key))
    if not len(gone):
        return own.key
    # A row that holds several visits is reissued whole, and in order.
    reissued: dict[tuple[str, str, int], list[int]] = {}
    for row, key in zip(rows_of(gone), gone.key.tolist(), strict=True):
        reissued.setdefault(row, []).append(key)
    keys, new = own.key.copy(), np.flatnonzero(~np.isin(own.key, before.entries.key))
    for visit, row in zip(new, rows_of(own.take(new)), strict=True):
        if reissued.get(row):
            keys[visit] = reissued[row].pop(0)
    return keys


def _mark_changed_reports(connection: sa.Connection, change: int, earlier: Visits, retired: StoredRisks) -> None:
    """A report is wrong once the risk of any visit in it has been retired."""
    rows = earlier.rows
    gone = rows.take(np.isin(earlier.records.entries.key[rows.entry], retired.entry_id) & rows.accepted)
    if not len(gone):
        return
    wrong_from = dict(zip(gone.patient_id[::-1], gone.time[::-1].tolist(), strict=True))
    merged = amendments.merged_ids(connection)

    def is_wrong(report: reports.IssuedReport) -> bool:
        her = report.signature.patient_id
        start = wrong_from.get(her, wrong_from.get(merged.get(her, "")))
        return start is not None and report.time is not None and report.time >= start

    reports.mark_changed(connection, filter(is_wrong, reports.reports_of(connection, wrong_from)), change)


def _preceding(visits: Visits, keys: Ints) -> Ints:
    """For each visit, the key of her accepted visit before it, or -1."""
    rows = visits.rows
    before = np.where(np.diff(rows.woman, prepend=-1) == 0, np.roll(previous_row(rows.woman, rows.accepted), 1), -1)
    return np.where(before < 0, -1, keys[before])


def _scale_since(visits: Visits, marker: str, keys: Ints) -> Ints:
    """For each visit, the key of her first whose result can be compared with it."""
    assays = visits.assays[marker]
    return keys[first_row(group_by(visits.rows.woman, assays.scale), assays.usable)]


def _rests_on_a_change(visits: Visits, earlier: Visits, unscored: Mask, rules: Rules) -> Mask:
    """Visits at or after one whose results, age or details have changed. The risks before it stay as they were.

    A row that is newly held back changes nothing: it must not take away a risk that has been reported.
    """
    if not len(earlier):
        return np.ones(len(visits), dtype=bool)
    rows, old = visits.rows, earlier.rows
    keys, old_keys = (each.records.entries.key[each.rows.entry] for each in (visits, earlier))
    order = np.argsort(old_keys)
    match = order[np.minimum(np.searchsorted(old_keys, keys, sorter=order), len(order) - 1)]
    differs = old_keys[match] != keys
    differs |= (rows.age != old.age[match]) | (rows.risk_group != old.risk_group[match])
    differs |= rows.premenopausal != old.premenopausal[match]
    for marker, results in visits.results.items():
        was = earlier.results[marker].key[match] if marker in earlier.results else -1
        is_accepted = ~visits.records.entries.held[results.entry] & (results.key >= 0)
        differs |= (results.key != was) & is_accepted
        if marker in earlier.results:
            now, then = visits.assays[marker], earlier.assays[marker].take(match)
            differs |= is_accepted & now.usable & ((now.value != then.value) | (now.restarts != then.restarts))
            differs |= (
                is_accepted
                & now.usable
                & (_scale_since(visits, marker, keys) != _scale_since(earlier, marker, old_keys)[match])
            )
    differs |= (high_level_is_explained(visits) != high_level_is_explained(earlier)[match]) & is_high(visits)
    for protocol, hers in rules.protocols(rows.risk_group):
        differs |= hers & (was_assessed(visits, protocol.critical) != was_assessed(earlier, protocol.critical)[match])
    differs |= _preceding(visits, keys) != _preceding(earlier, old_keys)[match]
    differs &= rows.accepted
    differs |= unscored & old.blocked[match] & ~rows.blocked
    return np.asarray(
        np.arange(len(rows)) >= group_minimum(rows.woman, np.where(differs, np.arange(len(rows)), np.nan))
    )

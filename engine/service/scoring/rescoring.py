"""Replace the risks that have gone stale: those whose fingerprint is no longer that of their visit."""

from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from engine import __version__
from engine.core.columns import Array, Floats, Ints, Mask, known, map_distinct, repeated
from engine.core.progress import Progress
from engine.domain.records import UNSTORED
from engine.domain.visits import Visits
from engine.reports.issued import IssuedReport
from engine.service.scoring.scorer import Scorer
from engine.store import reports, schema
from engine.store.arrays import positions_in, retire
from engine.store.changes import Change
from engine.store.entries_and_results import Samples, read_samples
from engine.store.register import Women
from engine.store.risks import StoredRisks, add_risks, read_risks, with_regrades
from engine.store.settings import keep_definition, keep_rules, read_rules
from engine.triage.assessment import Assessments
from engine.triage.fingerprints import as_blocked, fingerprints


@dataclass(frozen=True)
class Rescored:
    """Each is by visit."""

    risks: StoredRisks
    is_raised: Mask  # by its own results, to a higher category than it had
    is_first_graded: Mask  # it has just been scored, and had no full risk before


def kept_model(change: Change, scorer: Scorer) -> int:
    return keep_definition(change, "model", scorer.model.card.name, scorer.content)


def fresh_risks(connection: sa.Connection, visits: Visits, stored: StoredRisks) -> Ints:
    """Find for each visit a stored risk that rests on what the lab now holds, or -1 if it has none."""
    visit = positions_in(visits.records.entries.key[visits.rows.entry], stored.entry_id)
    fresh = np.full(len(visits), -1)
    rules_keys = np.unique(stored.rules_id[visit >= 0]).tolist()
    # Rules bear on a fingerprint only through a review.
    for key in rules_keys if visits.records.context.events else rules_keys[:1]:
        theirs = np.flatnonzero((visit >= 0) & ((stored.rules_id == key) | (not visits.records.context.events)))
        now = np.array(fingerprints(visits, read_rules(connection, key)))[:, visit[theirs]]
        was, is_blocked = stored.fingerprint[theirs], visits.rows.blocked[visit[theirs]]
        matches = theirs[((was == now) | (was == as_blocked(now, is_blocked))).any(axis=0)]
        fresh[visit[matches[::-1]]] = matches[::-1]
    return fresh


def _at(column: Array, positions: Ints, blank: object) -> Array:
    return np.asarray(np.append(column, np.array([blank], dtype=column.dtype))[positions])


def _predecessors(visits: Visits, stale: Samples) -> Ints:
    """For each visit, the oldest of the stale risks that was for the same sample, or -1."""
    entry = positions_in(visits.records.entries.origin, stale.origin)
    visit = _at(visits.of_entry, entry, -1)
    same = np.flatnonzero((visit >= 0) & (_at(visits.rows.accepted, visit, False) == stale.is_accepted))
    return _at(same, positions_in(visit[same], np.arange(len(visits))), -1)


def second_opinion(
    second: Scorer, visits: Visits, assessed: Assessments, log_factors: Floats, stale: Mask, progress: Progress
) -> tuple[Floats, Ints]:
    """Give another model's risks and categories. Only those of the `stale` visits are its own."""
    own = visits if set(second.model.markers) <= set(visits.results) else second.visits(visits.records)
    scores = second.scores(own, stale, progress)
    factors = np.where(stale, second.log_factors(own, scores), log_factors)
    opinion = second.assess(own, np.where(stale, scores, assessed.score), factors)
    is_given = opinion.complete & ~(own.rows.premenopausal & second.model.card.postmenopausal_only)
    return np.where(is_given, opinion.risk, np.nan), opinion.category


def _new_risks(
    change: Change, scorers: tuple[Scorer, Scorer], visits: Visits, stored: StoredRisks, fresh: Ints, progress: Progress
) -> StoredRisks:
    """For the visits with no fresh risk. They follow on from her earlier risks, whichever model gave those."""
    (scorer, second), rows, stale = scorers, visits.rows, fresh < 0
    rules, count = scorer.rules, int(stale.sum())
    scores = scorer.scores(visits, stale, progress)
    log_factors = np.where(stale, scorer.log_factors(visits, scores), _at(stored.log_factor, fresh, np.nan))
    assessed = scorer.assess(visits, np.where(stale, scores, _at(stored.score, fresh, np.nan)), log_factors)
    second_risk, second_category = np.full(len(visits), np.nan), np.zeros(len(visits), dtype=np.int64)
    if second.content != scorer.content:
        second_risk, second_category = second_opinion(second, visits, assessed, log_factors, stale, progress)
    editions = fingerprints(visits, rules)
    weighs_menopause = scorer.weighs_menopause or second.weighs_menopause
    fingerprint = editions.with_menopause if weighs_menopause else editions.with_rises
    return StoredRisks(
        **assessed.take(stale).arrays(),
        id=np.full(count, UNSTORED),
        entry_id=visits.records.entries.key[rows.entry[stale]],
        added_by=np.full(count, change.key),
        raised_by=np.full(count, change.key),
        fingerprint=as_blocked(fingerprint, rows.blocked)[stale],
        tells_of_held_row=known(rows.held[stale]),
        model_id=np.full(count, kept_model(change, scorer)),
        second_model_id=np.full(count, kept_model(change, second)),
        rules_id=np.full(count, keep_rules(change, rules)),
        protocol=map_distinct(rows.risk_group[stale], lambda group: rules.protocol_for(group).name),
        software=repeated(__version__, count),
        second_risk=second_risk[stale],
        second_category=second_category[stale],
    )


def _mark_wrong_reports(change: Change, women: Women, retired: Samples) -> None:
    """A report is wrong once any visit in it has lost its risk."""
    gone = retired.take(retired.is_accepted)
    if not len(gone):
        return
    gone = gone.take(np.argsort(-gone.time))
    wrong_from = dict(zip(women.current_ids(gone.woman), gone.time.tolist(), strict=True))

    def is_wrong(report: IssuedReport) -> bool:
        return report.time is not None and report.time >= wrong_from.get(women.current_id[report.woman], np.inf)

    reports.mark_wrong(change, filter(is_wrong, reports.reports_of(change.connection, women)))


def rescore(
    change: Change, scorers: tuple[Scorer, Scorer], women: Women, visits: Visits, progress: Progress
) -> Rescored:
    """Give each of these women's visits a fresh risk, from the active model and second opinion if it has none."""
    connection = change.connection
    stored = read_risks(connection, women)
    fresh = fresh_risks(connection, visits, stored)
    retired = stored.take(~np.isin(np.arange(len(stored)), fresh))
    retire(connection, schema.risks, retired.id, change.key)
    # An undoing can bring back a visit's earlier risk, and a report that showed that one is still right.
    retired = retired.take(~np.isin(retired.entry_id, stored.entry_id[fresh[fresh >= 0]]))
    their_samples = read_samples(connection, retired.entry_id)
    _mark_wrong_reports(change, women, their_samples)

    stale = fresh < 0
    is_raised, is_first_graded = np.zeros((2, len(visits)), dtype=bool)
    if not stale.any():
        return Rescored(stored.take(fresh), is_raised, is_first_graded)
    made = _new_risks(change, scorers, visits, stored, fresh, progress)
    retired = with_regrades(connection, women, retired)
    former = _predecessors(visits, their_samples)[stale]
    was_flagged_as, was_complete = _at(retired.flagged_as, former, -1), _at(retired.complete, former, False)
    is_raised[stale], is_first_graded[stale] = made.flagged_as > was_flagged_as, ~was_complete
    is_news = is_raised[stale] | (made.complete < was_complete)
    made.raised_by = np.where(is_news, change.key, _at(retired.raised_by, former, change.key))
    add_risks(change, made, progress)
    fresh[stale] = len(stored) + np.arange(len(made))
    return Rescored(StoredRisks.join([stored, made]).take(fresh), is_raised, is_first_graded)

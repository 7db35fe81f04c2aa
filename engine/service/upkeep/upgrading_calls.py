"""Give a lab of format 0001 its fingerprints and calls, by taking each woman through the pathway in the order that
the lab learnt of things. Nobody who was listed for a scan or an assessment is left without a call for it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from engine.core.columns import Ints, known
from engine.core.formatting import iso_date, today
from engine.domain.details import FIRST_TEST_DAYS, Detail, Statement
from engine.domain.records import EventKind
from engine.domain.unsampled import unsampled
from engine.domain.visits import Visits
from engine.pathway.calls import Call, CallFor, Cause, Need
from engine.pathway.journey import Journey, journeys
from engine.pathway.next_step import next_step
from engine.pathway.transitions import advance
from engine.service.scoring.scorer import Scorer
from engine.service.worklist_rows import worklist_rows
from engine.store import entries_and_results, register
from engine.store.calls import read_calls, write_calls
from engine.store.changes import Change
from engine.store.details import add_statements
from engine.store.register import Women
from engine.store.risks import StoredRisks, add_regrades, complete_first_format, read_risks, stored_for, with_regrades
from engine.store.settings import keep_rules
from engine.store.worklist import read_worklist, write_worklist
from engine.triage.fingerprints import as_blocked, fingerprints
from engine.triage.protocol import Category
from engine.triage.regrading import regraded
from engine.triage.rules import Rules


def _own_levels(visits: Visits, stored: StoredRisks) -> Ints:
    """A visit with no full risk that is managed as the one before it was only carrying that flag forward."""
    follows = np.diff(visits.rows.woman, prepend=-1) == 0
    is_carried = ~stored.complete & follows & (stored.managed_as <= np.roll(stored.managed_as, 1))
    return np.where(is_carried, Category.NONE, stored.managed_as)


def _replayed(journey: Journey) -> list[Call]:
    samples, calls = journey.samples, list[Call]()
    arrival = {sample.file_hash: sample.raised_by for sample in sorted(samples, key=lambda each: -each.raised_by)}
    flags = [sample.raised_by for sample in samples if sample.need >= Need.SCAN]
    events = [event for event in journey.events if event.kind != EventKind.DIAGNOSIS]
    for change in sorted({*flags, *(event.key for event in events)}):
        raised = [sample for sample in samples if sample.raised_by == change]
        so_far = replace(journey, events=[event for event in events if event.key <= change])
        first_graded = {sample.visit for sample in raised if arrival[sample.file_hash] == change}
        # Her latest flag opens a call whenever it is seen, so none is shown before its time.
        so_far = replace(
            so_far, samples=[s if s.raised_by <= change else s._replace(need=min(s.need, Need.RESULT)) for s in samples]
        )
        calls = advance(so_far, calls, change, {sample.visit for sample in raised}, first_graded)
    return calls


def _carried_over(journey: Journey, need: Need, due_day: float, upgrade: int) -> Call:
    dated = [sample for sample in journey.samples if sample.origins] or journey.samples
    latest, call_for = dated[-1], CallFor.meeting(need)
    origin, time = next(iter(latest.origins), None), float(np.nan_to_num(latest.time))
    return Call(journey.patient_id, call_for, Cause.CARRIED_OVER, upgrade, origin, None, time, due_day)


def _awaits_a_regraded_result(journey: Journey, calls: Sequence[Call], regraded_visits: Collection[int]) -> bool:
    is_regraded = any(sample.visit in regraded_visits for sample in journey.samples)
    return is_regraded and next_step(journey, calls).need >= Need.SCAN


def make_calls(change: Change, scorer: Scorer) -> dict[str, int]:
    """Complete the stored risks, make the calls and list everyone afresh.

    Returns the ID and key of each woman with an unanswered critical result.
    """
    connection, women, rules = change.connection, register.everyone(change.connection), scorer.rules
    visits = _with_first_tests(change, scorer, women)
    stored, listed = stored_for(visits, read_risks(connection, women)), read_worklist(connection)
    stored.flagged_as = _own_levels(visits, stored)
    stored.fingerprint = as_blocked(fingerprints(visits, rules), visits.rows.blocked & ~known(stored.score))
    graded, by_rule = regraded(visits, stored, scorer.disease, rules)
    is_regraded = graded.category > stored.category
    regraded_visits = set(np.flatnonzero(is_regraded).tolist())

    were_called = listed.take(listed.need >= Need.SCAN)
    was = dict(
        zip(
            were_called.patient_id,
            zip(were_called.need.tolist(), were_called.due_day.tolist(), strict=True),
            strict=True,
        )
    )
    calls: dict[str, list[Call]] = {her: [] for her in was}
    critical: dict[str, int] = {}
    for journey in journeys(visits, graded, stored.raised_by, rules, calls, {}):
        her = journey.patient_id
        calls[her] = advance(journey, _replayed(journey), change.key, (), ())
        if _awaits_a_regraded_result(journey, calls[her], regraded_visits):
            critical[her] = women.key_of[her]
        else:  # a result that has been dealt with keeps the category that it was reported with
            is_regraded[[sample.visit for sample in journey.samples]] = False
        if her in was and next_step(journey, calls[her]).need < was[her][0]:
            calls[her].append(_carried_over(journey, Need(was[her][0]), was[her][1], change.key))
    write_calls(change, women, (call for hers in calls.values() for call in hers))

    # A result that was critical all along is then no news when it is rescored.
    stored.flagged_as = np.maximum(stored.flagged_as, by_rule)
    complete_first_format(change, stored)
    add_regrades(change, graded.take(is_regraded))
    _list(change, scorer.rules, women, visits, stored, calls)
    return critical


def list_afresh(change: Change, scorer: Scorer) -> None:
    """Derive the whole worklist again, for a lab that already has its calls."""
    connection, women = change.connection, register.everyone(change.connection)
    visits = _with_first_tests(change, scorer, women)
    stored = stored_for(visits, read_risks(connection, women))
    _list(change, scorer.rules, women, visits, stored, read_calls(connection, women))


def _with_first_tests(change: Change, scorer: Scorer, women: Women) -> Visits:
    """Read everyone's visits, and give a first test to each woman whom only a list had named."""
    visits = scorer.visits(entries_and_results.read_records(change.connection, women))
    stated, due = (
        visits.records.context.details,
        Statement(Detail.FIRST_DUE, iso_date(today() + FIRST_TEST_DAYS), today()),
    )
    waiting = [her for her in unsampled(visits).patient_id if Detail.FIRST_DUE not in stated.get(her, {})]
    add_statements(change, ((women.key_of[her], due) for her in waiting))
    context = replace(visits.records.context, details={**stated, **{her: {Detail.FIRST_DUE: [due]} for her in waiting}})
    return replace(visits, records=replace(visits.records, context=context))


def _list(
    change: Change, rules: Rules, women: Women, visits: Visits, stored: StoredRisks, calls: Mapping[str, Sequence[Call]]
) -> None:
    risks = with_regrades(change.connection, women, stored)
    theirs = journeys(visits, risks, risks.raised_by, rules, calls, women.merged_by)
    rows = worklist_rows(change.connection, women, visits, risks, theirs, calls, (keep_rules(change, rules), rules))
    write_worklist(change, read_worklist(change.connection).patient_id, rows)

"""Take an upgraded lab's women through the pathway under today's critical rules, and list them afresh.

A lab of format 0001 also gets its fingerprints and all its calls, made in the order that it learnt of things. Nobody
who was listed for a scan or an assessment is left without a call for it.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from engine.core.columns import Ints, known
from engine.core.formatting import iso_date, today
from engine.domain.details import FIRST_TEST_DAYS, Detail, Statement
from engine.domain.protocol import Category
from engine.domain.records import UNSTORED, EventKind
from engine.domain.unsampled import unsampled
from engine.domain.visits import Visits
from engine.pathway.calls import Call, CallFor, Cause, Need
from engine.pathway.events import REFERRALS
from engine.pathway.journey import Journey, journeys
from engine.pathway.next_step import next_step
from engine.pathway.transitions import advance, call_for_result
from engine.service.scoring.scorer import Scorer
from engine.service.upkeep.upgrading_answers import Recalled, reasons_to_recall
from engine.service.worklist_rows import worklist_rows
from engine.store import entries_and_results, register
from engine.store.calls import changed, read_calls, write_calls
from engine.store.changes import Change
from engine.store.details import add_statements
from engine.store.earlier_formats import complete_first_format
from engine.store.register import Women
from engine.store.risks import StoredRisks, add_regrades, read_risks, stored_for, with_regrades
from engine.store.settings import keep_rules
from engine.store.worklist import read_worklist, write_worklist
from engine.triage.fingerprints import as_blocked, fingerprints
from engine.triage.regrading import regraded
from engine.triage.rules import Rules

FIRST_FORMAT, FIRST_WITH_A_REGISTER = "0001", "0005"


class Listed(NamedTuple):
    """The key of each woman whom an upgrade lists, by her ID."""

    critical: dict[str, int]  # with an unanswered critical result
    recalled: dict[Recalled, dict[str, int]]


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


def _taken_for_history(journey: Journey, calls: Sequence[Call]) -> set[int]:
    """Her last Severe, if it never had a call although she has stayed flagged. Today that is not old history."""
    for sample in reversed(journey.samples):
        if sample.is_complete and sample.need < Need.REPEAT:
            break
        if sample.is_accepted and sample.category == Category.SEVERE and sample.need == Need.ASSESSMENT:
            was_called = any(call.sample in sample.origins and call.need == sample.need for call in calls)
            return set() if was_called or sample.is_history else {sample.visit}
    return set()


def _with_new_flags(journey: Journey, calls: Sequence[Call], flags: Collection[int], upgrade: int) -> list[Call]:
    """Open the calls that her results would have opened when they came, so that whatever followed answers them."""
    new = [
        call_for_result(sample, sample.raised_by)
        for sample in journey.samples
        if sample.visit in flags and sample.is_accepted and sample.need >= Need.SCAN
    ]
    referrals = [event.key for event in journey.events if event.kind in REFERRALS]

    def after_her_referral(call: Call) -> Call:
        """A signed report that told of a referral stands, as it would not if a call had been open at the time."""
        if call.key != UNSTORED or call.answered_by is None:
            return call
        return replace(call, raised_by=max([call.raised_by, *(key for key in referrals if key < call.answered_by)]))

    return list(map(after_her_referral, advance(journey, [*calls, *new], upgrade, (), ())))


def _awaits_a_new_flag(journey: Journey, calls: Sequence[Call], flags: Collection[int]) -> bool:
    needs = [sample.need_of_action for sample in journey.samples if sample.visit in flags]
    return bool(needs) and next_step(journey, calls).need >= min(max(needs), Need.SCAN)


def _were_called(connection: sa.Connection) -> dict[str, tuple[Need, float]]:
    listed = read_worklist(connection)
    called = listed.take(listed.need >= Need.SCAN)
    rows = zip(called.patient_id, called.need.tolist(), called.due_day.tolist(), strict=True)
    return {her: (Need(need), due_day) for her, need, due_day in rows}


def apply_todays_rules(change: Change, scorer: Scorer, revision: str) -> Listed:
    """Regrade the latest results of a lab of that format, open the calls that follow, and list everyone afresh."""
    connection, women, rules = change.connection, register.everyone(change.connection), scorer.rules
    visits = scorer.visits(entries_and_results.read_records(connection, women))
    if revision < FIRST_WITH_A_REGISTER:
        visits = _with_first_tests(change, visits, women)
    has_calls, risks = revision != FIRST_FORMAT, read_risks(connection, women)
    stored = stored_for(visits, with_regrades(connection, women, risks))
    if not has_calls:
        stored.flagged_as, is_blocked = _own_levels(visits, stored), visits.rows.blocked & ~known(stored.score)
        stored.fingerprint = as_blocked(fingerprints(visits, rules).before_rises, is_blocked)
    graded, by_rule = regraded(visits, stored, scorer.model.markers, rules, had_levels=has_calls)
    is_regraded = graded.category > stored.category

    was = {} if has_calls else _were_called(connection)
    calls = {her: list[Call]() for her in was} | read_calls(connection, women)
    moved, critical, recalled = list[Call](), dict[str, int](), {reason: dict[str, int]() for reason in Recalled}
    for journey in journeys(visits, graded, stored.raised_by, rules, calls, women.merged_by, also=is_regraded):
        her, before = journey.patient_id, calls.get(journey.patient_id, [])
        hers = [sample.visit for sample in journey.samples]
        flags = {visit for visit in hers if is_regraded[visit]}
        if not has_calls:
            calls[her] = advance(journey, _replayed(journey), change.key, (), ())
        elif flags := flags | _taken_for_history(journey, before):
            calls[her] = _with_new_flags(journey, before, flags, change.key)
        else:
            calls[her] = advance(journey, before, change.key, (), ())
        if _awaits_a_new_flag(journey, calls[her], flags):
            critical[her] = women.key_of[her]
        else:  # a result that has been dealt with keeps the category that it was reported with
            is_regraded[hers] = False
        if her in was and next_step(journey, calls[her]).need < was[her][0]:
            calls[her].append(_carried_over(journey, *was[her], change.key))
        moved += changed(before, calls[her])
        for reason in reasons_to_recall(journey, calls[her]):
            recalled[reason][her] = women.key_of[her]
    write_calls(change, women, moved)

    # A result that was critical all along is then no news when it is rescored.
    stored.flagged_as = np.maximum(stored.flagged_as, by_rule)
    if not has_calls:
        complete_first_format(change, stored)
    is_noted = (by_rule > Category.NONE) & ~is_regraded & has_calls
    add_regrades(change, StoredRisks.join([graded.take(is_regraded), stored.take(is_noted)]))
    _list(change, rules, women, visits, stored, calls)
    return Listed(critical, {reason: theirs for reason, theirs in recalled.items() if theirs})


def _with_first_tests(change: Change, visits: Visits, women: Women) -> Visits:
    """Give a first test to each woman whom only a list had named."""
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

"""After any change to some women's records: rescore them, move their calls on, and list them afresh."""

from collections.abc import Sequence

import numpy as np

from engine.core.columns import known
from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted, today
from engine.core.progress import Progress
from engine.domain.records import EventKind, Records
from engine.pathway.calls import Call, CallState
from engine.pathway.journey import Journey, journeys
from engine.pathway.transitions import Occasion, advance
from engine.pathway.worklist import SignOff
from engine.service.lab import Lab
from engine.service.scoring.rescoring import rescore
from engine.service.worklist_rows import worklist_rows
from engine.store import entries_and_results
from engine.store.calls import changed, read_calls, write_calls
from engine.store.changes import Change
from engine.store.permissions import Permission
from engine.store.register import Women
from engine.store.results_seen import add_seen
from engine.store.risks import with_regrades
from engine.store.settings import keep_rules
from engine.store.worklist import read_worklist, write_worklist


def _with_history_alone(change: Change, theirs: Sequence[Journey]) -> set[str]:
    """Find the women on whose history no report has been issued. Only who may import can withdraw a call."""
    loaded = [each.patient_id for each in theirs if each.samples and all(one.is_history for one in each.samples)]
    if not loaded or Permission.IMPORT not in change.actor.permissions:
        return set()
    rows = read_worklist(change.connection, loaded)
    return set(rows.patient_id[rows.sign_off == SignOff.HISTORY])


def _is_answered_by(change: int, journey: Journey, calls: Sequence[Call]) -> bool:
    """Say whether this change records an event of hers or closes a call, and so is bound to her results as they are."""
    is_event = any(event.key == change and event.kind != EventKind.DIAGNOSIS for event in journey.events)
    return is_event or any(call.state == CallState.CLOSED and call.answered_by == change for call in calls)


def _check_the_clinic_keeps(change: Change, leaving: set[str]) -> None:
    """A woman with no row left goes off every list, which must not be how a meeting, a plan or her histology ends."""
    if not leaving:
        return
    rows = read_worklist(change.connection, leaving)
    if awaited := sorted(
        rows.patient_id[known(rows.meeting_day) | known(rows.surgery_day) | known(rows.histology_due_day)]
    ):
        raise RefusalError(
            f"That would take {listed(list(map(quoted, awaited)))} off the register, with a meeting, an operation or "
            "histology still awaited.",
            "To keep her, first give her name or risk group in her details. If that record is not hers, retract it.",
        )


def follow_through(
    change: Change, lab: Lab, women: Women, progress: Progress, records: Records | None = None, is_history: bool = False
) -> None:
    """Bring all that follows from these women's records into line with them. `records` saves reading those again.

    `is_history` says that the change loads results that were reported and dealt with before.
    """
    connection = change.connection
    scorer = lab.scorer(connection)
    visits = scorer.visits(records or entries_and_results.read_records(connection, women))
    rescored = rescore(change, (scorer, lab.second_scorer(connection)), women, visits, progress)
    risks, calls = with_regrades(connection, women, rescored.risks), read_calls(connection, women)

    theirs = list(journeys(visits, risks, risks.raised_by, scorer.rules, calls, women.merged_by))
    called = {her for her, hers in calls.items() if any(call.is_open for call in hers)}
    remaining = {journey.patient_id for journey in theirs}
    # An import's records also have the events of women whom it only compared with its rows.
    _check_the_clinic_keeps(change, (visits.records.context.events.keys() & women.key_of.keys()) - remaining)
    if unlisted := sorted(called - remaining):
        raise RefusalError(
            f"That would leave {listed(list(map(quoted, unlisted)))} with an open request and no visit.",
            "Answer the request first, or retract the scan that raised it.",
        )
    raised, first_graded = (
        set(np.flatnonzero(mask).tolist()) for mask in (rescored.is_raised, rescored.is_first_graded)
    )
    is_amendment = change.permission == Permission.AMEND
    moved, seen, untouched = [], [], _with_history_alone(change, theirs)
    for journey in theirs:
        before = calls.get(journey.patient_id, [])
        occasion = Occasion(today(), is_history, is_amendment, not is_amendment and journey.patient_id in untouched)
        calls[journey.patient_id] = advance(journey, before, change.key, raised, first_graded, occasion)
        moved += changed(before, calls[journey.patient_id])
        if _is_answered_by(change.key, journey, before):
            seen.append((women.key_of[journey.patient_id], change.key, journey.as_seen_now()))
    write_calls(change, women, moved)
    add_seen(change, seen)

    rules = (keep_rules(change, scorer.rules), scorer.rules)
    write_worklist(change, women.key_of, worklist_rows(connection, women, visits, risks, theirs, calls, rules))

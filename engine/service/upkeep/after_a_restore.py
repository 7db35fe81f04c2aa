"""A restore is no answer: keep women on their lists, and hold the letters that it would make untrue."""

from dataclasses import replace

import numpy as np

from engine.core.formatting import iso_date, today
from engine.core.progress import silent
from engine.domain.details import Detail, Statement
from engine.importing.checks.matching import NO_ID
from engine.pathway.calls import Call, CallFor, CallState, Cause
from engine.service.after_a_change import follow_through
from engine.service.lab import Lab
from engine.service.upkeep.restore_losses import Losses, note_of_lost_stop
from engine.service.upkeep.restoring_clinic import record_again
from engine.store import register
from engine.store.amendments import state_facts
from engine.store.calls import write_calls
from engine.store.changes import Change
from engine.store.details import add_statements
from engine.store.register import Women
from engine.store.worklist import read_worklist


def _hold_their_letters(change: Change, losses: Losses) -> None:
    """The restored lab does not know who has died, left, moved, come back, given a sample or had a correction."""
    said = [*losses.reports, *losses.changes]
    said += [(her, Detail.CORRECTION_UNDONE, "A restore undid a correction of her record") for her in losses.corrected]
    said += [
        (her, Detail.STOPPED_AGAIN, "A restore stopped or paused her recall again") for her in losses.stopped_again
    ]
    said += [(her, Detail.SAMPLE_UNDONE, iso_date(day)) for her, day in losses.samples.items()]
    said += [(her, Detail.FROM_DAMAGE, f"A restore over a damaged lab kept {what}") for her, what in losses.unconfirmed]
    said += [note_of_lost_stop(*stop) for stop in losses.stops]
    made = []
    for her, detail, words in dict.fromkeys(said):
        women = losses.in_restored_lab(change.connection, her)
        made += [(women.key_of[each], Statement(detail, words, today())) for each in sorted(_current_ids(women))]
    add_statements(change, made)


def _current_ids(women: Women) -> set[str]:
    return {women.current_id[key] for key in women.keys}


def _enrol_again(change: Change, lab: Lab, losses: Losses) -> None:
    """A woman who joined after the backup needs a record, to hold her call or the word that she has died or left."""
    connection = change.connection
    for her in losses.to_keep:
        if len(read_worklist(connection, _current_ids(losses.in_restored_lab(connection, her.patient_id)))):
            continue
        women = register.enrol(change, [her.patient_id])
        key = women.key_of[her.patient_id]
        state_facts(change, key, her.patient_id, name=her.name, birth_day=her.birth_day, risk_group=her.risk_group)
        if not her.patient_id.startswith(NO_ID):  # which is nobody to invite
            # Her results are expected back, so she is not invited for a first test meanwhile.
            due = lab.scorer(connection).rules.protocol_for(her.risk_group).normal.due_after(today())
            add_statements(change, [(key, Statement(Detail.FIRST_DUE, iso_date(due), today()))])
        change.link(change.key, [key])
        follow_through(change, lab, women, silent)


def _keep_them_listed(change: Change, lab: Lab, losses: Losses) -> None:
    """Whoever the restore would take off the lists, or calm, gets a call whose cause has gone."""
    connection, kept = change.connection, dict[str, Call]()
    for her in sorted(losses.awaited, key=lambda each: (each.need, each.is_urgent)):
        rows = read_worklist(connection, _current_ids(losses.in_restored_lab(connection, her.patient_id)))
        call_for, cause = CallFor.meeting(her.need), Cause.RESTORED_ALARM if her.is_urgent else Cause.RESTORED
        for place in np.flatnonzero((rows.need < her.need) | (her.is_urgent & ~rows.is_urgent)):
            day, age, patient_id = rows.day[place], rows.age[place], rows.patient_id[place]
            time = float(next((each for each in (day, age) if rows.has_sample[place] and each == each), 0))
            call = Call(patient_id, call_for, cause, change.key, None, None, time, her.due_day)
            kept[patient_id] = replace(call, state=CallState.CAUSE_GONE)
    if kept:
        women = register.find(connection, kept)
        write_calls(change, women, kept.values())
        follow_through(change, lab, women, silent)


def _keep_the_clinics_records(change: Change, lab: Lab, losses: Losses) -> None:
    for her, event in losses.lasting:
        for patient_id in sorted(_current_ids(losses.in_restored_lab(change.connection, her))):
            record_again(change, lab, patient_id, event)


def carry_over(change: Change, lab: Lab, losses: Losses) -> None:
    """Give a lab that has just been restored what must outlast that."""
    _enrol_again(change, lab, losses)
    _hold_their_letters(change, losses)
    _keep_them_listed(change, lab, losses)
    _keep_the_clinics_records(change, lab, losses)

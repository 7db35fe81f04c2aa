"""What a person does with a message that waits: enrol its stranger, match her, make its merge, or set it aside."""

from collections.abc import Sequence
from functools import partial

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.formatting import counted, listed, quoted, today
from engine.core.progress import silent
from engine.domain.logged_messages import WAITING, LoggedMessage, State
from engine.hl7.contents import chosen_id, patients_in
from engine.hl7.segments import parse
from engine.service.amendments.editor import amend
from engine.service.amendments.merging import merge_ids
from engine.service.lab import Lab
from engine.service.link.reading import read_within
from engine.service.link.sorting import Register
from engine.service.register.editing import edit_details
from engine.store import audit, messages, register
from engine.store.permissions import Permission
from engine.store.settings import read_settings
from engine.store.worklist import is_listed


def _waiting(connection: sa.Connection, keys: Sequence[int], states: Sequence[State], what: str) -> list[LoggedMessage]:
    found = [each for each in messages.with_keys(connection, keys) if each.state in states]
    if others := sorted(set(keys) - {each.key for each in found}):
        raise RefusalError(f"Message {others[0]} is not waiting {what}.", "See the Link page, or ovscreen link status.")
    return found


def _outcome(connection: sa.Connection, key: int) -> str:
    return messages.with_keys(connection, [key])[0].outcome


def enrol_stranger(lab: Lab, key: int) -> str:
    """Enrol her as the message describes her, with its results. Returns what became of it."""
    with lab.database.changing(Permission.IMPORT) as change:
        _waiting(change.connection, [key], [State.STRANGER], "as a stranger's")
        change.note(audit.Kind.IMPORT, f"Enrolled the stranger of the link's message {key}")
        read_within(change, lab, [key], enrols=True)
        return _outcome(change.connection, key)


def match_stranger(lab: Lab, key: int, patient_id: str) -> str:
    """Read the message as that of a woman in the lab. It is held, like any row, if its details are not hers."""
    with lab.database.changing(Permission.IMPORT) as change:
        connection = change.connection
        _waiting(connection, [key], [State.STRANGER], "as a stranger's")
        if not is_listed(connection, patient_id):
            raise RefusalError(f"The lab has nobody with the ID {quoted(patient_id)}.")
        hers = register.find(connection, [patient_id]).keys
        change.note(audit.Kind.IMPORT, f"Matched the link's message {key} to {patient_id}", hers, patient_id)
        read_within(change, lab, [key], matched_to=patient_id)
        return _outcome(connection, key)


def make_merges(lab: Lab, key: int) -> str:
    """Do what its sender has done. Where only her old ID is in the lab, she takes the new one."""
    with lab.database.reading() as connection:
        _waiting(connection, [key], [State.MERGE], "for a merge")
        patients = patients_in(parse(messages.contents(connection, [key])[key]))
        authority = read_settings(connection).link.id_authority
    reason, told = f"The laboratory system did so, in the link's message {key}", []
    for patient in patients:
        with lab.database.reading() as connection:
            current = Register(connection, [patient], authority).current_id
        (old, why), (new, why_not) = (
            chosen_id(each, authority) for each in (patient.former_identifiers, patient.identifiers)
        )
        if not (old and new):
            raise RefusalError(f"The merge cannot be made from the message. {why or why_not}", "Use Amend.")
        if old in current and new not in current:
            edit_details(lab, current[old], {"patient_id": new}, today(), reason)
            told.append(f"{old} now goes by {new}.")
        elif old in current and current[old] != current[new]:
            amend(lab, partial(merge_ids, current[old], current[new]), reason, silent)
            told.append(f"{old} was merged into {new}.")
    outcome = " ".join(told) or "The ID that was dropped is not the lab's, so nothing has changed."
    with lab.database.changing(Permission.IMPORT) as change:
        messages.mark(change.connection, key, State.READ, outcome)
    return outcome


def set_aside(lab: Lab, keys: Sequence[int], reason: str) -> None:
    """End the wait of these messages, and purge them."""
    if not (reason := " ".join(reason.split())):
        raise RefusalError("Setting a message aside needs a reason.", "It goes in the audit trail, so name nobody.")
    with lab.database.changing(Permission.IMPORT, reason) as change:
        found = _waiting(change.connection, keys, WAITING, "for a person")
        numbers = listed([str(each.key) for each in found], len(found))
        change.record(audit.Kind.SETTING, f"Set aside {counted(len(found), 'message')} of the link: {numbers}")
        for each in found:
            messages.mark(change.connection, each.key, State.SET_ASIDE, f"By {lab.actor.account}: {reason}")
        messages.purge(change.connection, keys)

"""Find the women who may have a worrying result under another ID, which nobody has yet joined to theirs."""

import sqlalchemy as sa

from engine.domain.logged_messages import State
from engine.hl7.contents import patients_in
from engine.hl7.segments import parse
from engine.importing.cell_parsers.names import name_key
from engine.store import messages
from engine.store.other_cells import flagged_among, ids_with_held_rows, women_like


def waiting_merges(connection: sa.Connection) -> list[tuple[int, set[str]]]:
    """Give the number of each message whose merge waits for a person, with the IDs that it joins."""
    waiting = messages.contents(connection, messages.keys_with_content(connection, State.MERGE))
    return [
        (key, {each.value for each in (*patient.identifiers, *patient.former_identifiers)})
        for key, content in waiting.items()
        for patient in patients_in(parse(content))
    ]


def flagged_under_other_ids(connection: sa.Connection, merging: list[set[str]]) -> list[tuple[str, str, float | None]]:
    """Give her ID, the other, and the day of its sample. A merge waits, or the other has her details and a held row."""
    held = ids_with_held_rows(connection)
    if not (flagged := flagged_among(connection, held.union(*merging))):
        return []
    in_doubt = [each for each in flagged if each.patient_id in held]
    numbers = {each.national_id for each in in_doubt if each.national_id}
    alike = women_like(connection, (), numbers, {each.birth_day for each in in_doubt if each.birth_day is not None})
    found = []
    for other in flagged:
        women = {her for ids in merging if other.patient_id in ids for her in ids}
        for her in alike if other.patient_id in held else ():
            is_namesake = her.birth_day == other.birth_day and her.name and name_key(her.name) == name_key(other.name)
            if is_namesake or (her.national_id and her.national_id == other.national_id):
                women.add(her.patient_id)
        found += [(her, other.patient_id, other.day) for her in sorted(women - {other.patient_id})]
    return found

"""A laboratory system puts the same words beside every result. No one message shows that, so it is asked here."""

from collections import defaultdict
from collections.abc import Sequence

from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted
from engine.importing.checks.alarms import WOMEN_WITH_STANDARD_WORDING
from engine.importing.checks.remarks import ROUTINE, was_called_routine
from engine.importing.layout.message_rows import LABELS
from engine.importing.questions import question_key
from engine.service.lab import Lab
from engine.store import audit, import_answers, register
from engine.store.other_cells import notes_on_their_tubes, unread_remarks
from engine.store.permissions import Permission


def common_comments(lab: Lab) -> dict[str, int]:
    """Give each comment that keeps several women from being signed together, with how many."""
    with lab.database.reading() as connection:
        everyone = register.everyone(connection)
        remarks, notes = unread_remarks(connection, everyone), notes_on_their_tubes(connection, everyone)
        answers = import_answers.read_answers(connection)
    women, opening = defaultdict[str, set[str]](set), f"{LABELS['comment']}: "
    for her, _, remark, is_of_a_sample in remarks:
        if is_of_a_sample and remark.startswith(opening):
            women[remark].add(her)
    # Signed ones count too, or a canned note that comes once a week would never be asked about.
    unread = {each.words for each in notes if each.is_unread}
    for note in (each for each in notes if each.words in unread):
        women[opening + note.words].add(note.patient_id)
    return {
        remark.removeprefix(opening): len(theirs)
        for remark, theirs in women.items()
        if len(theirs) >= WOMEN_WITH_STANDARD_WORDING and not was_called_routine(remark, answers)
    }


def call_standard(lab: Lab, comments: Sequence[str]) -> None:
    """From now on, nobody waits for a signer to read these."""
    common = common_comments(lab)
    if rare := [each for each in comments if each not in common]:
        raise RefusalError(f"{quoted(rare[0])} is not a common comment.", "See ovscreen link comments.")
    if keys := [question_key("remark", LABELS["comment"], each) for each in comments]:
        with lab.database.changing(Permission.IMPORT) as change:
            change.record(audit.Kind.SETTING, f"Standard wording: {listed(keys, len(keys))}")
            import_answers.remember(change, dict.fromkeys(keys, ROUTINE))

"""The list of women whose signing or letters wait, and the record that a person has checked one of them."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from engine.core.errors import RefusalError
from engine.core.formatting import quoted, today
from engine.core.people import People
from engine.domain.details import Detail, Statement
from engine.pathway.worklist import SignOff
from engine.service.lab import Lab
from engine.service.reporting.patients import find_woman
from engine.service.waiting import Wait, read_waits
from engine.store import audit, details, register
from engine.store.permissions import Permission
from engine.store.worklist import read_worklist


@dataclass(frozen=True)
class WaitingWoman:
    patient_id: str
    name: str
    waits: list[Wait]

    @property
    def since(self) -> float:
        return min(wait.since for wait in self.waits)

    @property
    def why(self) -> str:
        return " ".join(dict.fromkeys(wait.why for wait in self.waits))

    def why_of(self, people: People) -> str:
        """Give the reasons as they are said of these people. A note stays as it was written."""
        return people.reworded(self.why, [wait.why for wait in self.waits if wait.is_note])


def waiting_women(lab: Lab, patient_ids: Collection[str] | None = None) -> list[WaitingWoman]:
    """List those who wait, the longest first. A note on a report that is yet to be signed is left for its signer."""
    with lab.database.reading() as connection:
        theirs = register.everyone(connection) if patient_ids is None else register.find(connection, patient_ids)
        waits = read_waits(connection, theirs)
        women = read_worklist(connection, waits)

    def is_listed(wait: Wait, her: int) -> bool:
        if women.is_stopped[her]:
            return wait.is_listed_if_stopped
        return bool(women.sign_off[her] == SignOff.ISSUED or not wait.is_note)

    found = [
        WaitingWoman(patient_id, women.name[her], [wait for wait in waits[patient_id] if is_listed(wait, her)])
        for her, patient_id in enumerate(women.patient_id)
    ]
    return sorted((each for each in found if each.waits), key=lambda each: (each.since, each.patient_id))


def reported_women(lab: Lab, patient_ids: Collection[str]) -> list[WaitingWoman]:
    """List those of these women who wait because a source says that they have died, withdrawn or been diagnosed."""
    women = (
        replace(her, waits=[wait for wait in her.waits if not (wait.columns or wait.is_note or wait.is_for_a_held_row)])
        for her in (waiting_women(lab, patient_ids) if patient_ids else ())
    )
    return [her for her in women if her.waits]


def record_checked(lab: Lab, patient_id: str, note: str) -> None:
    """Record that what has been said of her so far is a mistake, or no bar to her letters. Later news waits anew."""
    if not (note := " ".join(note.split())):
        raise RefusalError("That needs a note.", "Say how it was checked.")
    with lab.database.changing(Permission.REGISTER, note) as change:
        her = find_woman(change.connection, patient_id)
        hers = (wait for each in read_waits(change.connection, her).values() for wait in each)
        waits = [wait for wait in hers if not (wait.columns or wait.is_for_a_held_row)]
        if not waits:
            raise RefusalError(
                f"No report or note about {quoted(patient_id)} is waiting to be checked.",
                "Columns and held rows are settled on the Import page, or with ovscreen columns and ovscreen held. "
                "Messages are set aside on the Link page.",
            )
        summary = f"Checked, and her letters may go: {' '.join(wait.why for wait in waits)}"
        change.record(audit.Kind.REGISTER, summary, her.keys, patient_id)
        details.add_statements(change, [(her.key_of[patient_id], Statement(Detail.CHECKED, note, today(), True))])

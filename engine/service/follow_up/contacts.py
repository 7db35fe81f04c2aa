"""When the lab was last in touch with each woman, and when it has reminded her."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from engine.domain.records import EventKind
from engine.reports.letters import LetterKind
from engine.service.lab import Lab
from engine.store import activity, register

NOT_REACHED = "Not reached"
_EVENTS = {
    EventKind.TOLD: "Told by phone",
    EventKind.NOT_REACHED: NOT_REACHED,
    EventKind.SPOKE: "Spoke to her",
    EventKind.PHONED: "Phoned",
    EventKind.SCAN_BOOKED: "Scan booked",
    EventKind.MISSED: "Missed an appointment",  # or its booking would suggest that she is in hand
    EventKind.YEARLY_REVIEW: "Yearly review",
}
_LETTERS = {
    LetterKind.RESULT: "Result letter",
    LetterKind.INVITATION: "Invitation",
    LetterKind.REMINDER: "Reminder",
    LetterKind.NOT_REACHED: "Letter to her GP",
}


class Contact(NamedTuple):
    day: float = math.nan
    how: str = ""


@dataclass(frozen=True)
class Contacts:
    """Both go by her ID."""

    latest: Mapping[str, Contact] = field(default_factory=dict)
    reminder_days: Mapping[str, Sequence[float]] = field(default_factory=dict)

    def reminders_since(self, patient_id: str, sample_day: float) -> int:
        """Count the reminders since her latest sample, or all of them if she has given none."""
        return sum(not day < sample_day for day in self.reminder_days.get(patient_id, ()))


def read_contacts(lab: Lab) -> Contacts:
    """Read the contacts of the whole lab."""
    with lab.database.reading() as connection:
        ids = register.everyone(connection).current_id
        events, letters = activity.latest_events(connection, _EVENTS), activity.latest_letters(connection, _LETTERS)
        reminders = activity.days_of_letters(connection, LetterKind.REMINDER)
    made = [(day, change, woman, _EVENTS[EventKind(kind)]) for woman, kind, day, change in events]
    made += [(day, change, woman, _LETTERS[LetterKind(kind)]) for woman, kind, day, change in letters]
    made.sort(key=lambda contact: (math.floor(contact[0]), contact[1]))
    reminder_days = defaultdict(list)
    for woman, day in reminders:
        reminder_days[ids[woman]].append(day)
    return Contacts({ids[woman]: Contact(math.floor(day), how) for day, _, woman, how in made}, dict(reminder_days))

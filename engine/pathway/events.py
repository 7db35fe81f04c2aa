"""The kinds of thing that happen to a woman between blood tests, and the words for each."""

from engine.core.formatting import long_date
from engine.domain.records import REVIEWS, Event, EventKind

PAUSES = (EventKind.PREGNANCY, EventKind.PAUSE)
SCANS = (EventKind.SCAN_NORMAL, EventKind.SCAN_UNSATISFACTORY, EventKind.SCAN_ABNORMAL)
DEPARTURES = (EventKind.WITHDRAWAL, EventKind.TRANSFERRED, EventKind.LOST)  # from which she can come back
STOPS = (EventKind.SURGERY, *DEPARTURES, EventKind.DEATH, EventKind.DIAGNOSIS)
CLOSURES = (EventKind.DECLINED, EventKind.TRANSFERRED, EventKind.LOST)  # of a call that she will not be seen for here
REFERRALS = (EventKind.REFERRED, EventKind.INVESTIGATING)
PHONE_CALLS = (EventKind.TOLD, EventKind.NOT_REACHED, EventKind.PHONED)
CONTACTS = (EventKind.NOTE, *PHONE_CALLS, EventKind.SCAN_BOOKED, EventKind.MISSED)  # none moves a call on
REPORTED_EVENTS = (*SCANS, *REVIEWS, *REFERRALS, *CLOSURES)  # her report lists them
EVENT_WORDS = {
    EventKind.SCAN_NORMAL: "Scan normal",
    EventKind.SCAN_UNSATISFACTORY: "Scan unsatisfactory",
    EventKind.SCAN_ABNORMAL: "Scan abnormal",
    EventKind.REVIEW: "Reviewed, back to routine",
    EventKind.REFERRED: "Referred",
    EventKind.INVESTIGATING: "Assessed, with more tests or surgery to come",
    EventKind.ASSESSED: "Assessed, back to routine",
    EventKind.NOTE: "Note",
    EventKind.TOLD: "Told of her result",
    EventKind.NOT_REACHED: "Not reached",
    EventKind.PHONED: "Phoned",
    EventKind.SCAN_BOOKED: "Scan booked",
    EventKind.MISSED: "Missed an appointment",
    EventKind.PREGNANCY: "Pregnant",
    EventKind.PAUSE: "Paused",
    EventKind.SURGERY: "Both ovaries removed",
    EventKind.WITHDRAWAL: "Withdrawn",
    EventKind.DEATH: "Died",
    EventKind.DECLINED: "Declined the scan or assessment",
    EventKind.TRANSFERRED: "Transferred to another service",
    EventKind.LOST: "Lost to follow-up",
    EventKind.RESUME: "Recall resumed",
    EventKind.DIAGNOSIS: "Cancer diagnosed",
}


def event_and_date(event: Event) -> str:
    return f"{EVENT_WORDS[event.kind]}, {long_date(event.day)}"

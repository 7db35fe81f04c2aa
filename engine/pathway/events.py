"""The kinds of thing that happen to a woman between blood tests, and the words for each."""

from engine.core.formatting import long_date
from engine.domain.records import REVIEWS, Event, EventKind

PAUSES = (EventKind.PREGNANCY, EventKind.PAUSE)
SCANS = (EventKind.SCAN_NORMAL, EventKind.SCAN_UNSATISFACTORY, EventKind.SCAN_ABNORMAL)
DEPARTURES = (EventKind.WITHDRAWAL, EventKind.TRANSFERRED, EventKind.LOST)  # from which she can come back
STOPS = (EventKind.SURGERY, *DEPARTURES, EventKind.DEATH, EventKind.DIAGNOSIS)
CLOSURES = (EventKind.DECLINED, EventKind.TRANSFERRED, EventKind.LOST)  # of a call that she will not be seen for here
REFERRALS = (EventKind.REFERRED, EventKind.INVESTIGATING)
PHONE_CALLS = (EventKind.TOLD, EventKind.NOT_REACHED, EventKind.SPOKE, EventKind.PHONED)
CONTACTS = (EventKind.NOTE, *PHONE_CALLS, EventKind.SCAN_BOOKED, EventKind.MISSED)  # none moves a call on
# Each shows that she has been reached or seen. Whoever was told of her result may be her doctor.
SIGNS_OF_HER = (
    *(EventKind.SPOKE, EventKind.SCAN_BOOKED, *SCANS, *REFERRALS, EventKind.ASSESSED),
    *(EventKind.CONSENT, EventKind.YEARLY_REVIEW, EventKind.SURGERY_PLANNED, EventKind.TUBES_REMOVED),
)
OPERATIONS = (EventKind.SURGERY, EventKind.TUBES_REMOVED)
RESEARCH_CHOICES = (EventKind.RESEARCH_OBJECTION, EventKind.RESEARCH_ALLOWED)
# The clinic's own records. None moves a call on, or changes when she is next tested.
CLERKS_RECORDS = (
    *(EventKind.DISCUSS, EventKind.SURGERY_PLANNED, EventKind.SURGERY_CANCELLED, EventKind.TUBES_REMOVED),
    *(EventKind.CONSENT, *RESEARCH_CHOICES),
)
CLINICIANS_RECORDS = (EventKind.DECISION, EventKind.YEARLY_REVIEW)
CLINIC_RECORDS = (*CLERKS_RECORDS, *CLINICIANS_RECORDS)
APPOINTMENTS = (EventKind.SCAN_BOOKED, EventKind.DISCUSS, EventKind.SURGERY_PLANNED)  # each is for its `until`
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
    EventKind.SPOKE: "Spoke to her",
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
    EventKind.DISCUSS: "Put on the meeting’s list",
    EventKind.DECISION: "The meeting’s decision",
    EventKind.SURGERY_PLANNED: "Risk-reducing surgery planned",
    EventKind.SURGERY_CANCELLED: "Surgery no longer planned",
    EventKind.TUBES_REMOVED: "Tubes removed",  # her ovaries may have gone too, in a record of their own
    EventKind.YEARLY_REVIEW: "Yearly review done",
    EventKind.CONSENT: "Consented to surveillance",
    EventKind.RESEARCH_OBJECTION: "Objects to research",
    EventKind.RESEARCH_ALLOWED: "No longer objects to research",
    EventKind.DIAGNOSIS: "Cancer diagnosed",
}


def event_and_date(event: Event) -> str:
    return f"{EVENT_WORDS[event.kind]}, {long_date(event.day)}"


def until_in_words(kind: EventKind, date: str) -> str:
    """Say what an event's second date is, to follow its own words."""
    if kind in APPOINTMENTS:
        return f" for {date}"
    return f"; to be discussed again on {date}" if kind == EventKind.DECISION else f"; next due {date}"

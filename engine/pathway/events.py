"""The kinds of thing that happen to a woman between blood tests, and the words for each."""

from engine.core.formatting import long_date
from engine.domain.records import Event, EventKind

PAUSES = (EventKind.PREGNANCY, EventKind.PAUSE)
SCANS = (EventKind.SCAN_NORMAL, EventKind.SCAN_UNSATISFACTORY, EventKind.SCAN_ABNORMAL)
STOPS = (EventKind.SURGERY, EventKind.WITHDRAWAL, EventKind.DEATH, EventKind.DIAGNOSIS)
REPORTED_EVENTS = (*SCANS, EventKind.REVIEW)  # each calls for a new report
EVENT_WORDS = {
    EventKind.SCAN_NORMAL: "Scan normal",
    EventKind.SCAN_UNSATISFACTORY: "Scan unsatisfactory",
    EventKind.SCAN_ABNORMAL: "Scan abnormal",
    EventKind.REVIEW: "Reviewed, back to routine",
    EventKind.PREGNANCY: "Pregnant",
    EventKind.PAUSE: "Paused",
    EventKind.SURGERY: "Both ovaries removed",
    EventKind.WITHDRAWAL: "Withdrawn",
    EventKind.DEATH: "Died",
    EventKind.RESUME: "Recall resumed",
    EventKind.DIAGNOSIS: "Cancer diagnosed",
}


def event_and_date(event: Event) -> str:
    return f"{EVENT_WORDS[event.kind]}, {long_date(event.day)}"

"""What the Record dialog offers, by topic, with the words for each choice and for what follows from it."""

from collections.abc import Sequence

from engine.domain.records import EventKind
from engine.pathway.events import CLOSURES, EVENT_WORDS, PAUSES, REFERRALS, RESEARCH_CHOICES, SCANS
from engine.service.follow_up.closures import LEAST_ATTEMPTS

CONTROL, ANY_SCAN, ANY_PHONE_CALL, ANY_OUTCOME, ANY_SURGERY = "control", "scan", "phone", "outcome", "operation"
STOPS_RECALL = "Her recall stops. A flagged result that arrives later puts her back on the lists."
LEAVES_CALLS = "Any request for a scan or an assessment stays open, for a clinician to answer."
AWAITS_HISTOLOGY = "She is listed under Histology awaited until her outcome is recorded."
PAUSES_RECALL = "A clinical assessment is never put off. Her blood tests are, until the date given."
FLAGGED = "That includes the repeat of a flagged result, so keep the pause as short as you can."
SCAN_STAYS, SCAN_IS_PUT_OFF = "The scan that she awaits stays due.", "The scan that she awaits is put off too."
EFFECTS: dict[str, str] = {
    "": "Choose what has happened.",
    EventKind.NOTE: "It goes on her timeline, and is not printed.",
    EventKind.TOLD: "Only once her doctor, or she herself, has been told: a Severe result then stops heading the "
    "worklist. It is urgent again if it becomes worse.",
    EventKind.NOT_REACHED: "The attempt goes on her timeline. She stays on every list, and stays urgent if she is.",
    EventKind.SPOKE: "For chasing a test or an appointment. She stays on every list, and stays urgent if she is.",
    EventKind.SCAN_BOOKED: "She stays listed until the scan’s result is recorded, and gets no reminder meanwhile.",
    EventKind.MISSED: "Any booking ends, and she stays on the lists.",
    EventKind.SCAN_NORMAL: "She returns to routine, unless her risk is still Elevated: then both tests are repeated. "
    "It does not answer a request for clinical assessment.",
    EventKind.SCAN_UNSATISFACTORY: "Both tests are repeated once; after that she needs clinical assessment.",
    EventKind.SCAN_ABNORMAL: "She is listed for clinical assessment until its result is recorded.",
    EventKind.REFERRED: "Whatever her results, she is listed until the assessment’s result is recorded.",
    EventKind.INVESTIGATING: "She stays listed until it is known what she has.",
    EventKind.ASSESSED: "No cancer was found. This answers her requests, and she returns to routine.",
    EventKind.REVIEW: "A clinician has decided that nothing more is needed. This answers her requests.",
    **dict.fromkeys(PAUSES, PAUSES_RECALL),
    EventKind.DECLINED: "She was told, and does not want the scan or assessment. This answers her requests, and she is "
    "still offered blood tests.",
    EventKind.TRANSFERRED: "Another service has accepted her. This answers her requests, and stops her recall.",
    EventKind.LOST: f"Only after {LEAST_ATTEMPTS} attempts to reach her, and a letter to her GP. This answers her "
    "requests, and stops her recall until she is reached, is seen or gives another sample.",
    EventKind.SURGERY: f"{STOPS_RECALL} {AWAITS_HISTOLOGY}",
    EventKind.WITHDRAWAL: f"{STOPS_RECALL} {LEAVES_CALLS}",
    EventKind.DEATH: STOPS_RECALL,
    EventKind.RESUME: "Any pause or stop ends, and whatever she needed before it is asked for again.",
    EventKind.DISCUSS: "She is on the meeting’s list and its agenda until a decision is recorded.",
    EventKind.DECISION: "She comes off the meeting’s list, and stays on every other. If it was decided to refer her, "
    "or that she is back to routine, record that too.",
    EventKind.CONSENT: "She has agreed to surveillance. After a withdrawal, her consent is asked for again.",
    EventKind.YEARLY_REVIEW: "Her next review falls due in a year. This answers no result.",
    EventKind.RESEARCH_OBJECTION: "She is left out of fits, evaluations and pseudonymised exports from now on. Her "
    "care goes on as before.",
    EventKind.RESEARCH_ALLOWED: "She counts in fits, evaluations and pseudonymised exports again.",
    EventKind.SURGERY_PLANNED: "Her tests go on until the operation is recorded. If its day passes first, she is "
    "listed to be asked about. A new plan replaces the last.",
    EventKind.SURGERY_CANCELLED: "She comes off the list for surgery, and her tests go on.",
    EventKind.TUBES_REMOVED: f"She still has an ovary, so her tests go on. {AWAITS_HISTOLOGY}",
    EventKind.DIAGNOSIS: "The cancer that she is screened for stops her recall, and counts in fits and evaluations. "
    "Any other is history, and changes neither.",
    CONTROL: "She counts as free of cancer in fits and evaluations, and her histology is no longer awaited.",
}
WORDS = {str(kind): words for kind, words in EVENT_WORDS.items()} | {
    "": "Choose…",
    EventKind.TOLD: "Phoned: told them of her result",
    EventKind.SPOKE: "Phoned: spoke to her about a test or an appointment",
    EventKind.NOT_REACHED: "Phoned: nobody was reached",
    EventKind.DISCUSS: "Put her on the meeting’s list",
    EventKind.TUBES_REMOVED: "Tubes removed, an ovary or both kept",
    EventKind.DIAGNOSIS: "Outcome: cancer diagnosed",
    CONTROL: "Outcome: no cancer",
}
TOPICS: dict[str, Sequence[str]] = {
    "Contact": (EventKind.NOTE, EventKind.SPOKE, EventKind.TOLD, EventKind.NOT_REACHED, EventKind.MISSED),
    "Scan": (EventKind.SCAN_BOOKED, *SCANS),
    "Assessment": (*REFERRALS, EventKind.ASSESSED, EventKind.REVIEW, *CLOSURES),
    "Clinic": (EventKind.DISCUSS, EventKind.DECISION, EventKind.YEARLY_REVIEW, EventKind.CONSENT, *RESEARCH_CHOICES),
    "Surgery": (EventKind.SURGERY_PLANNED, EventKind.SURGERY_CANCELLED, EventKind.TUBES_REMOVED, EventKind.SURGERY),
    "Pause or stop": (*PAUSES, EventKind.WITHDRAWAL, EventKind.RESUME),
    "Outcome": (CONTROL, EventKind.DIAGNOSIS, EventKind.DEATH),
}
APPOINTMENT_CAPTIONS: dict[str, str] = {
    EventKind.SCAN_BOOKED: "Booked for",
    EventKind.DISCUSS: "The meeting of",
    EventKind.SURGERY_PLANNED: "Planned for",
}
NOTE_CAPTIONS: dict[str, str] = {
    EventKind.DISCUSS: "The question",
    EventKind.DECISION: "The decision",
    EventKind.TOLD: "Whom you told",
    EventKind.TRANSFERRED: "Who accepted her",
    **dict.fromkeys((EventKind.ASSESSED, EventKind.INVESTIGATING), "Its result"),
    **dict.fromkeys((EventKind.REFERRED, EventKind.REVIEW, EventKind.PAUSE, EventKind.WITHDRAWAL), "Reason"),
}
PRINTED_ON: dict[str, str] = {
    EventKind.DISCUSS: "the agenda",
    EventKind.DECISION: "agendas, and letters of referral or transfer",
}
FOR_SEVERAL = (
    "",
    EventKind.NOTE,
    EventKind.MISSED,
    EventKind.REVIEW,
    EventKind.PAUSE,
    EventKind.WITHDRAWAL,
    EventKind.RESUME,
    EventKind.DISCUSS,
    EventKind.CONSENT,
)
# From these buttons, only the results that such a visit can have are offered, and none is chosen for her.
RESULTS_OF: dict[str, Sequence[str]] = {
    ANY_SCAN: ("", *SCANS),
    ANY_PHONE_CALL: ("", EventKind.TOLD, EventKind.NOT_REACHED),
    ANY_OUTCOME: ("", CONTROL, EventKind.DIAGNOSIS),
    ANY_SURGERY: ("", *TOPICS["Surgery"]),
    EventKind.ASSESSED: ("", EventKind.ASSESSED, EventKind.INVESTIGATING, EventKind.DIAGNOSIS, *CLOSURES),
}

"""What the server lets each role write, whatever program she uses. Every role reads every table.

Each role can do all that those before it can, so a cell names the least that may. A test fails if a table, a kind of
event, a kind of audit record or a permission is left out. A shared lab takes up a change here when it is upgraded.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from engine.domain.details import OF_HER_CANCER, Detail
from engine.domain.records import REVIEWS, EventKind
from engine.pathway.calls import CallState
from engine.pathway.events import CLERKS_RECORDS, CLINICIANS_RECORDS, CLOSURES, CONTACTS, REFERRALS
from engine.store.audit import Kind
from engine.store.permissions import LEAST_ROLE, Role

VIEWER, CLERK, CLINICIAN, SIGNER, SCIENTIST, MANAGER = Role


class Writers(NamedTuple):
    add: Role | None = None
    update: Role | None = None  # which retires a row, in a table that keeps its history
    bring_back: Role | None = None  # a retired row, by undoing an import or a merge
    delete: Role | None = None


# fmt: off
WRITERS = {
    #                          Add        Update     Bring back  Delete
    "audit":           Writers(VIEWER),  # printing is audited too
    "audit_women":     Writers(VIEWER),
    "seals":           Writers(VIEWER),
    "people":          Writers(VIEWER,    None,      None,       VIEWER),  # her own name alone

    "women":           Writers(CLERK),
    "identifiers":     Writers(CLERK,     CLERK),
    "entries":         Writers(CLERK,     CLERK,     SCIENTIST),
    "particulars":     Writers(CLERK),
    "events":          Writers(CLERK,     SCIENTIST),
    "results_seen":    Writers(CLERK),
    "amendments":      Writers(CLERK),
    "details":         Writers(CLERK,     SCIENTIST, SCIENTIST),
    "letters":         Writers(CLERK),

    # A list of women, or the form that enrols one, is imported.
    "imports":         Writers(CLERK,     SCIENTIST),
    "troubled_rows":   Writers(CLERK),
    "answers":         Writers(CLERK,     SCIENTIST, SCIENTIST),
    "settings":        Writers(CLERK,     CLERK),

    # What follows from any change to a woman: a new risk group or date of birth rescores her.
    "definitions":     Writers(CLERK),
    "risks":           Writers(CLERK,     CLERK,     SCIENTIST),
    "calls":           Writers(CLERK),
    "call_steps":      Writers(CLERK),
    "report_changes":  Writers(CLERK,     SCIENTIST, SCIENTIST),
    "worklist":        Writers(CLERK,     SIGNER,    None,       CLERK),

    "results":         Writers(SCIENTIST, SCIENTIST, SCIENTIST),
    "merges":          Writers(SCIENTIST, SCIENTIST, SCIENTIST),
    "messages":        Writers(SCIENTIST, SCIENTIST),
    "reports":         Writers(SIGNER,    SIGNER),
    "report_data":     Writers(SIGNER),
    "report_files":    Writers(SIGNER),

    "regrades":        Writers(),  # only an upgrade writes these
    "alembic_version": Writers(),
}
# fmt: on

EVENTS = {
    **dict.fromkeys((EventKind.PREGNANCY, EventKind.PAUSE, EventKind.RESUME), CLERK),
    **dict.fromkeys((EventKind.SURGERY, EventKind.WITHDRAWAL, EventKind.DEATH), CLERK),
    **dict.fromkeys((EventKind.SCAN_NORMAL, EventKind.SCAN_UNSATISFACTORY, EventKind.SCAN_ABNORMAL), CLINICIAN),
    **dict.fromkeys((*CONTACTS, *CLERKS_RECORDS), CLERK),
    **dict.fromkeys(CLINICIANS_RECORDS, CLINICIAN),
    **dict.fromkeys((*REFERRALS, *REVIEWS, *CLOSURES, EventKind.DIAGNOSIS), CLINICIAN),
}
CALL_STATES = {
    **dict.fromkeys((CallState.OPEN, CallState.CAUSE_GONE), CLERK),
    **dict.fromkeys((CallState.ANSWERED, CallState.CLOSED), CLINICIAN),
    CallState.WITHDRAWN: SCIENTIST,
}
AUDIT_KINDS = {
    **dict.fromkeys((Kind.EXPORT, Kind.BACKUP, Kind.MISSED_BACKUP, Kind.SETTING), VIEWER),
    **dict.fromkeys((Kind.PATHWAY, Kind.AMENDMENT, Kind.REGISTER, Kind.LETTER, Kind.IMPORT), CLERK),
    Kind.OUTCOME: CLINICIAN,
    Kind.REPORT: SIGNER,
    **dict.fromkeys((Kind.UNDO, Kind.CONVERSION), SCIENTIST),
    Kind.MODEL: SCIENTIST,  # a lab's first import keeps its models
    **dict.fromkeys((Kind.PROTOCOL, Kind.SAFE_KEEPING, Kind.RESTORE, Kind.CLOCK, Kind.PEOPLE), MANAGER),
}


@dataclass(frozen=True)
class Limit:
    """Below this role, a row that is added or retired must have one of the `allowed` values in the column."""

    table: str
    column: str
    allowed: tuple[str, ...]  # as text; an empty one stands for NULL too
    below: Role
    act: str  # as in "may not ..."
    allowed_once: tuple[str, ...] = ()  # while no other row has it


def _by_role(table: str, column: str, least: Mapping[str, Role], act: str) -> Iterator[Limit]:
    # The highest first, so that a refusal names the role that is needed.
    for below in (MANAGER, SCIENTIST, SIGNER, CLINICIAN, CLERK):
        allowed = tuple(str(value) for value, role in least.items() if not role.includes(below))
        yield Limit(table, column, allowed, below, act)


LIMITS = (
    *_by_role("audit", "permission", {key.value: role for key, role in LEAST_ROLE.items()}, "use that permission"),
    *_by_role("audit", "kind", {key.value: role for key, role in AUDIT_KINDS.items()}, "make that kind of change"),
    *_by_role("events", "kind", {key.value: role for key, role in EVENTS.items()}, "record that"),
    *_by_role(
        "call_steps", "state", {key.value: role for key, role in CALL_STATES.items()}, "answer or close a request"
    ),
    Limit("events", "puts_off_scan", ("false",), CLINICIAN, "put off a scan"),
    Limit("entries", "is_visit", ("false",), SCIENTIST, "add a sample"),
    *(
        Limit("entries", column, ("",), CLINICIAN, "record an outcome")
        for column in ("outcome", "diagnosis_day", "diagnosis_age")
    ),
    Limit(
        "details",
        "detail",
        tuple(each.value for each in Detail if each not in OF_HER_CANCER),
        CLINICIAN,
        "record an outcome",
    ),
    Limit("imports", "is_history", ("false",), SCIENTIST, "load history"),
    *_by_role("definitions", "kind", {"rules": CLERK, "model": SCIENTIST, "logo": MANAGER}, "add a model or a logo"),
    Limit("settings", "key", ("mappings",), SCIENTIST, "change that setting"),
    # A lab's first import fixes its models.
    Limit("settings", "key", ("mappings", "conversions"), MANAGER, "change that setting", ("model", "second_model")),
)

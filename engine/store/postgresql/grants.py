"""What the server lets each role write, whatever program she uses. Every role reads every table.

Each name below stands for a role and all that include it, so `CLERK` is a clerk or above, and does not take in the
link. A test fails if a table, a kind of event, a kind of audit record or a permission is left out. A shared lab takes
up a change here when it is upgraded.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from engine.domain.details import OF_HER_CANCER, Detail
from engine.domain.records import REVIEWS, EventKind
from engine.pathway.calls import CallState
from engine.pathway.events import CLERKS_RECORDS, CLINICIANS_RECORDS, CLOSURES, CONTACTS, REFERRALS, SCANS, STOPS
from engine.store.audit import Kind
from engine.store.permissions import LEAST_ROLE, Role, roles_from

Roles = tuple[Role, ...]
VIEWER, CLERK, CLINICIAN, SIGNER, SCIENTIST, MANAGER, LINK = map(roles_from, Role)
CLERK_LINK = roles_from(Role.CLERK, Role.LINK)


class Writers(NamedTuple):
    add: Roles = ()
    update: Roles = ()  # which retires a row, in a table that keeps its history
    bring_back: Roles = ()  # a retired row, by undoing an import or a merge
    delete: Roles = ()


# fmt: off
WRITERS = {
    #                          Add         Update      Bring back  Delete
    "audit":           Writers(VIEWER),  # printing is audited too
    "audit_women":     Writers(VIEWER),
    "seals":           Writers(VIEWER),
    "people":          Writers(VIEWER,     (),         (),         VIEWER),  # her own name alone

    "women":           Writers(CLERK_LINK),  # a held row may have a new ID
    "identifiers":     Writers(CLERK_LINK, CLERK),
    "entries":         Writers(CLERK_LINK, CLERK_LINK, SCIENTIST),  # the link retires only a held row
    "particulars":     Writers(CLERK_LINK),
    "events":          Writers(CLERK,      SCIENTIST),
    "results_seen":    Writers(CLERK),
    "amendments":      Writers(CLERK),
    "details":         Writers(CLERK_LINK, SCIENTIST,  SCIENTIST),
    "letters":         Writers(CLERK),

    # A list of women, or the form that enrols one, is imported.
    "imports":         Writers(CLERK_LINK, SCIENTIST),
    "troubled_rows":   Writers(CLERK_LINK),
    "answers":         Writers(CLERK,      SCIENTIST,  SCIENTIST),
    "settings":        Writers(CLERK_LINK, CLERK_LINK),

    # What follows from any change to a woman: a new risk group or date of birth rescores her.
    "definitions":     Writers(CLERK_LINK),
    "risks":           Writers(CLERK_LINK, CLERK_LINK, SCIENTIST),
    "calls":           Writers(CLERK_LINK),
    "call_steps":      Writers(CLERK_LINK),
    "report_changes":  Writers(CLERK_LINK, SCIENTIST,  SCIENTIST),
    "worklist":        Writers(CLERK_LINK, SIGNER,     (),         CLERK_LINK),

    "results":         Writers(LINK,       SCIENTIST,  SCIENTIST),
    "merges":          Writers(SCIENTIST,  SCIENTIST,  SCIENTIST),
    "messages":        Writers(LINK,       LINK),
    "reports":         Writers(SIGNER,     SIGNER),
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
    **dict.fromkeys((CallState.OPEN, CallState.CAUSE_GONE), CLERK_LINK),
    # A result can complete an answer that a person has recorded. `guard_answered` holds the link to that.
    CallState.ANSWERED: roles_from(Role.CLINICIAN, Role.LINK),
    CallState.CLOSED: CLINICIAN,
    CallState.WITHDRAWN: SCIENTIST,
}
AUDIT_KINDS = {
    **dict.fromkeys((Kind.EXPORT, Kind.BACKUP, Kind.MISSED_BACKUP, Kind.SETTING), VIEWER),
    **dict.fromkeys((Kind.PATHWAY, Kind.AMENDMENT, Kind.REGISTER, Kind.LETTER), CLERK),
    Kind.IMPORT: CLERK_LINK,
    Kind.OUTCOME: CLINICIAN,
    Kind.REPORT: SIGNER,
    **dict.fromkeys((Kind.UNDO, Kind.CONVERSION), SCIENTIST),
    Kind.MODEL: LINK,  # a lab's first import keeps its models
    **dict.fromkeys((Kind.PROTOCOL, Kind.SAFE_KEEPING, Kind.RESTORE, Kind.CLOCK, Kind.PEOPLE), MANAGER),
}
PERMISSIONS = {permission: roles_from(least) for permission, least in LEAST_ROLE.items()}
DETAILS = dict.fromkeys(Detail, CLERK_LINK) | dict.fromkeys(OF_HER_CANCER, CLINICIAN) | {Detail.CHECKED: CLERK}
# The kinds of event that can answer a call for assessment, and those that can answer one for a scan.
ANSWERING = {"assessment": (*REVIEWS, *CLOSURES, *STOPS), "scan": (*REVIEWS, *CLOSURES, *STOPS, *SCANS, *REFERRALS)}


@dataclass(frozen=True)
class Limit:
    """Who may add or retire a row, by its value in one column. Values are text, and an empty one is NULL too."""

    table: str
    column: str
    act: str  # as in "may not ..."
    by_value: Mapping[Any, Roles]
    otherwise: Roles = MANAGER  # these may write any value
    once: Mapping[str, Roles] = field(default_factory=dict)  # who else may add it, while no other row has it


LIMITS = (
    Limit("audit", "permission", "use that permission", PERMISSIONS),
    Limit("audit", "kind", "make that kind of change", AUDIT_KINDS),
    Limit("events", "kind", "record that", EVENTS),
    Limit("events", "puts_off_scan", "put off a scan", {"false": CLERK}, CLINICIAN),
    Limit("call_steps", "state", "answer or close a request", CALL_STATES),
    Limit("entries", "is_visit", "add a sample", {"false": CLERK_LINK}, LINK),
    Limit("entries", "origin_id", "amend a record", {"": CLERK_LINK}, CLERK),
    *(
        Limit("entries", column, "record an outcome", {"": CLERK_LINK}, CLINICIAN)
        for column in ("outcome", "diagnosis_day", "diagnosis_age")
    ),
    Limit("details", "detail", "record that of her", DETAILS, CLINICIAN),
    Limit("details", "by_hand", "edit her details", {"false": CLERK_LINK}, CLERK),
    Limit("imports", "is_history", "load history", {"false": CLERK_LINK}, SCIENTIST),
    Limit("definitions", "kind", "add a model or a logo", {"rules": CLERK_LINK, "model": LINK}),
    Limit(
        "settings",
        "key",
        "change that setting",
        {"mappings": CLERK, "conversions": SCIENTIST},
        once={"model": LINK, "second_model": LINK},  # a lab's first import fixes its models
    ),
)

"""Who is at work in a lab, and what they may do. Every change names the one permission that it needs."""

import getpass
import os
import sys
from dataclasses import dataclass, field
from enum import StrEnum

from engine.core.errors import RefusalError


class Permission(StrEnum):
    EXPORT = "export"  # print or save what the lab holds
    OWN_NAME = "own-name"  # set the name under which one signs
    REGISTER = "register"  # enrol a woman, and edit her details
    CONTACT = "contact"  # record a note, a phone call, or a booked or missed appointment
    LETTERS = "letters"
    RECALL = "recall"  # pause, stop or resume her recall, which leaves any call open
    ANSWER_CALLS = "answer-calls"  # record a scan, a referral, a review or a stop; close a call whose cause has gone
    RECORD_OUTCOMES = "record-outcomes"
    IMPORT = "import"  # and undo an import
    RECEIVE = "receive"  # run the link: store the results that it brings, and keep its log
    AMEND = "amend"
    AUTHORISE = "authorise"
    CONFIGURE = "configure"  # settings, protocols, models and the clock
    PLAIN_BACKUP = "plain-backup"  # take the whole lab as a file that is not encrypted
    RESTORE = "restore"
    UPGRADE = "upgrade"
    PEOPLE = "people"  # share the lab, and say who may use it


class Role(StrEnum):
    """In a shared lab. Each person's role can do all that those before it can. The link's stands beside them."""

    VIEWER = "viewer"
    CLERK = "clerk"
    CLINICIAN = "clinician"
    SIGNER = "signer"  # a clinician who may authorise reports
    SCIENTIST = "scientist"
    MANAGER = "manager"
    LINK = "link"  # for a program that nobody watches

    def includes(self, other: "Role") -> bool:
        return self == other or any(each.includes(other) for each in _BUILDS_ON[self])


_BUILDS_ON: dict[Role, tuple[Role, ...]] = {
    Role.VIEWER: (),
    Role.CLERK: (Role.VIEWER,),
    Role.CLINICIAN: (Role.CLERK,),
    Role.SIGNER: (Role.CLINICIAN,),
    Role.SCIENTIST: (Role.SIGNER, Role.LINK),
    Role.MANAGER: (Role.SCIENTIST,),
    Role.LINK: (Role.VIEWER,),
}


def roles_from(*least: Role) -> tuple[Role, ...]:
    """List the roles that include any of these. The first is the least that a person can have."""
    return tuple(role for role in Role if any(map(role.includes, least)))


LEAST_ROLE = {
    **dict.fromkeys((Permission.EXPORT, Permission.OWN_NAME), Role.VIEWER),
    **dict.fromkeys((Permission.REGISTER, Permission.CONTACT, Permission.LETTERS, Permission.RECALL), Role.CLERK),
    **dict.fromkeys((Permission.ANSWER_CALLS, Permission.RECORD_OUTCOMES), Role.CLINICIAN),
    Permission.AUTHORISE: Role.SIGNER,
    Permission.RECEIVE: Role.LINK,
    **dict.fromkeys((Permission.IMPORT, Permission.AMEND), Role.SCIENTIST),
    Permission.PLAIN_BACKUP: Role.MANAGER,
    **dict.fromkeys((Permission.CONFIGURE, Permission.RESTORE, Permission.UPGRADE, Permission.PEOPLE), Role.MANAGER),
}


def system_account() -> str:
    """Name the user's account. The system's own answer comes first: anyone can set the variables that getpass reads."""
    try:
        if sys.platform == "win32":
            return os.getlogin()
        import pwd  # which Windows lacks

        return pwd.getpwuid(os.getuid()).pw_name
    except (KeyError, OSError):
        return getpass.getuser()


@dataclass(frozen=True)
class Actor:
    """Whoever can open a lab's folder may do anything in it, which is the default."""

    account: str = field(default_factory=system_account)
    permissions: frozenset[Permission] = frozenset(Permission)
    role: Role | None = None  # only in a shared lab

    @classmethod
    def in_role(cls, account: str, role: Role) -> "Actor":
        return cls(account, frozenset(each for each, least in LEAST_ROLE.items() if role.includes(least)), role)

    def require(self, permission: Permission) -> None:
        if permission not in self.permissions:
            needed = roles_from(LEAST_ROLE[permission])[0]
            why = f"That needs a {needed}, and it is a {self.role}'s. " if self.role else ""
            raise RefusalError(
                f"The account {self.account} lacks the permission “{permission}”.", f"{why}Nothing has been changed."
            )

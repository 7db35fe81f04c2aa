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
    RECALL = "recall"  # pause or resume her recall
    ANSWER_CALLS = "answer-calls"  # record a scan, a review or a stop; close a call whose cause has gone
    RECORD_OUTCOMES = "record-outcomes"
    IMPORT = "import"  # and undo an import
    AMEND = "amend"
    AUTHORISE = "authorise"
    CONFIGURE = "configure"  # settings, protocols, models and the clock
    RESTORE = "restore"
    UPGRADE = "upgrade"


def system_account() -> str:
    """Name the user's account. The system's own answer comes first: anyone can set the variables that getpass reads."""
    try:
        if sys.platform == "win32":
            return os.getlogin()
        import pwd

        return pwd.getpwuid(os.getuid()).pw_name
    except (KeyError, OSError):
        return getpass.getuser()


@dataclass(frozen=True)
class Actor:
    """Whoever can open a lab's folder may do anything in it, which is the default."""

    account: str = field(default_factory=system_account)
    permissions: frozenset[Permission] = frozenset(Permission)

    def require(self, permission: Permission) -> None:
        if permission not in self.permissions:
            raise RefusalError(
                f"The account {self.account} lacks the permission “{permission}”.", "Nothing has been changed."
            )

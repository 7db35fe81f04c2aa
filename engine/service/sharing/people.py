"""Who may use a shared lab, and in which role. Anyone can list them; only a manager changes them."""

import re

from engine.core.errors import RefusalError
from engine.service.sharing.signing_in import SharedLab
from engine.store.permissions import Permission, Role
from engine.store.postgresql import members
from engine.store.postgresql.members import Member

__all__ = ["Member", "Role"]

SHORTEST_PASSWORD = 8
LONGEST_ACCOUNT = 63  # bytes, as PostgreSQL has it
DUTIES = {
    Role.VIEWER: "Sees, prints and exports",
    Role.CLERK: "A viewer who also keeps the register, and records contacts, letters and recall",
    Role.CLINICIAN: "A clerk who also answers requests, refers and records outcomes",
    Role.SIGNER: "A clinician who also authorises reports",
    Role.SCIENTIST: "A signer who also imports and amends",
    Role.MANAGER: "A scientist who also changes people, settings, protocols and models, and restores",
    Role.LINK: "Only runs the link, for a computer and not a person",
}


def _check_account(account: str) -> None:
    if not re.fullmatch(r"\w(?:[\w.@' -]*\w)?", account) or len(account.encode()) > LONGEST_ACCOUNT:
        raise RefusalError(
            "That cannot be the name of an account.",
            f"Use up to {LONGEST_ACCOUNT} letters and digits, with any dots or hyphens between them.",
        )


def _check_password(password: str) -> None:
    if len(password) < SHORTEST_PASSWORD or not password.isprintable():
        raise RefusalError(
            f"A password needs at least {SHORTEST_PASSWORD} printable characters.", "Several words are best."
        )


def list_people(lab: SharedLab) -> list[Member]:
    lab.refuse_if_absent()
    with lab.database.reading() as connection:
        return members.read_members(connection)


def needs_password(lab: SharedLab, account: str) -> bool:
    """Whether adding her makes a new account. One that the server has already keeps its own password."""
    _check_account(account)
    lab.refuse_if_absent()
    with lab.database.reading() as connection:
        return not members.has_account(connection, account)


def add_person(lab: SharedLab, account: str, role: Role, password: str = "") -> None:
    """Let an account into the lab. If the server has none of that name, it is made with this password."""
    lab.actor.require(Permission.PEOPLE)
    if is_new := needs_password(lab, account):
        _check_password(password)
    with lab.database.changing(Permission.PEOPLE) as change:
        members.add(change.connection, account, role, password if is_new else "")


def change_role(lab: SharedLab, account: str, role: Role) -> None:
    """Change her role. The server holds her to it at once, even where she is signed in."""
    _check_account(account)
    lab.refuse_if_absent()
    with lab.database.changing(Permission.PEOPLE) as change:
        members.set_role(change.connection, account, role)
    lab.refresh_actor()


def remove_person(lab: SharedLab, account: str) -> str:
    """Shut her out at once, and say so. An account that the lab made, and that opens nothing else, is dropped."""
    _check_account(account)
    lab.refuse_if_absent()
    with lab.database.changing(Permission.PEOPLE) as change:
        members.remove(change.connection, account)
        stays = members.has_account(change.connection, account)
    rest = " The account stays on the server, and cannot open the lab. Your IT department can drop it." if stays else ""
    return f"Removed {account}.{rest}"


def set_password(lab: SharedLab, account: str, password: str) -> None:
    """Set one's own password or, as a manager, that of an account which the lab made. The second is audited."""
    _check_account(account)
    _check_password(password)
    lab.refuse_if_absent()
    if account != lab.actor.account:
        with lab.database.changing(Permission.PEOPLE) as change:
            members.reset_password(change.connection, account, password)
        return
    with lab.server.explained(), lab.server.connect() as connection:
        members.set_own_password(connection, account, password)
    lab.confirm_password(password)

"""Turn what goes wrong with a server into refusals. None quotes a row or a password."""

import re

import psycopg

from engine.core.errors import ConnectionLostError, RefusalError, SignInError
from engine.store.postgresql.address import Address

OUR_OWN = "OV001"  # raised by ovscreen.refuse
_TRY_LATER = "Wait for that to finish, and try again."
_ASK_IT = "Tell your IT department."
_TROUBLES = {  # by SQLSTATE
    "55P03": ("is busy with someone else's work", _TRY_LATER),
    "40P01": ("is busy with someone else's work", _TRY_LATER),
    "57014": ("took longer than its server allows", _ASK_IT),
    "25P04": ("took longer than its server allows", _ASK_IT),
    "53400": ("needed more room for its work than its server allows", _ASK_IT),
    "53100": ("is on a disk that is full", _ASK_IT),
    "53200": ("is on a server that has run out of memory", _ASK_IT),
    "25006": ("is read-only", _ASK_IT),
    "XX001": ("has a damaged database", _ASK_IT),
    "XX002": ("has a damaged database", _ASK_IT),
}
_LOSSES = ("08", "57P", "25P03")
# The classes of error that a statement, or the data that it meets, can cause. Any other is the server's own.
_OF_THE_STATEMENT = ("21", "22", "23", "25P02", "42", "P0")
_SERVERS_ANSWER = re.compile(r"\w+:  (.*)")  # after its severity
_UNPROVEN = ("certificate", "does not support SSL")
_REFUSING = ("pg_hba.conf", "authentication failed")


def lost(address: Address, said: str = "") -> ConnectionLostError:
    return ConnectionLostError(
        f"The lab's server, {address.host}, cannot be reached{f': {said}' if said else ''}.",
        "Nothing has been changed, and all that was confirmed is safe. Try again when it is back.",
    )


def refusal_for(error: psycopg.Error, address: Address) -> RefusalError | None:
    """Explain the failure of a statement, unless it is a fault of OvScreen's."""
    state = error.sqlstate or ""
    if state == OUR_OWN:
        return RefusalError(error.diag.message_primary or "", error.diag.message_hint or "")
    if state == psycopg.errors.InsufficientPrivilege.sqlstate:
        return RefusalError(
            f"The lab's server does not let the account {address.account} do that.",
            "Nothing has been changed. A manager can check its role.",
        )
    if state in _TROUBLES:
        trouble, advice = _TROUBLES[state]
        return RefusalError(f"The lab at {address} {trouble}.", f"Nothing has been changed. {advice}")
    if state.startswith(_LOSSES) or (not state and isinstance(error, psycopg.OperationalError)):
        return lost(address)
    if isinstance(error, psycopg.DataError) and (not state or state == "22P05" or state == "22021"):
        return RefusalError("A shared lab cannot store a null character.", "Nothing has been changed. Retype the text.")
    if state and not state.startswith(_OF_THE_STATEMENT):
        return RefusalError(
            f"The server of the lab at {address} stopped the work, with error {state}.",
            f"Nothing has been changed. {_ASK_IT}",
        )
    return None


def refusal_to_connect(error: psycopg.OperationalError, address: Address) -> RefusalError:
    """Tell a server that is away, and may come back, from one that has said no. libpq gives only words here."""
    attempt, text = error.pgconn, str(error)
    if attempt is not None and attempt.needs_password:
        return SignInError(f"The account {address.account} needs its password.", needs_password=True)
    answer = _SERVERS_ANSWER.search(text)
    if answer is None and any(sign in text for sign in _UNPROVEN):
        said = text.partition("\n")[0].rpartition(" failed: ")[2].strip()
        return RefusalError(
            f"OvScreen cannot be sure that {address.host} is the lab's server: {said}.",
            "No password was sent to it. Your IT department can set up TLS, and give you its authority's certificate.",
        )
    if answer is None:
        return lost(address)
    # In every language, a refusal quotes her account or the database, and a restart does not.
    said, names = answer[1], (attempt.user.decode() if attempt is not None else address.account, address.database)
    names_her = any(re.search(rf"[\"«»“„]\s?{re.escape(name)}\s?[\"«»“”]", said) for name in names)
    if "too many" in said or not (names_her or any(sign in said for sign in _REFUSING)):
        return lost(address, said)
    if "password authentication failed" in said:
        return SignInError(
            "The account or the password is wrong.",
            "Try again, or ask a manager for a new password. It may also have expired.",
        )
    return SignInError(
        f"The server did not let {address.account} into the lab at {address}: {said}.",
        "Check the address, and ask a manager whether you have been added.",
    )

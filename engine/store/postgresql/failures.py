"""Turn what goes wrong with a server into refusals. None quotes a row or a password."""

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
    "53100": ("is on a disk that is full", _ASK_IT),
    "53200": ("is on a server that has run out of memory", _ASK_IT),
    "25006": ("is read-only", _ASK_IT),
    "XX001": ("has a damaged database", _ASK_IT),
    "XX002": ("has a damaged database", _ASK_IT),
}
_LOSSES = ("08", "57P", "25P03")


def lost(address: Address) -> ConnectionLostError:
    return ConnectionLostError(
        f"The lab's server, {address.host}, cannot be reached.",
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
    return None


def refusal_to_connect(error: psycopg.OperationalError, address: Address) -> RefusalError:
    """Tell a server that is away, and may come back, from one that has said no."""
    said = str(error).partition("\n")[0].rpartition("failed: ")[2].strip()
    if error.pgconn is not None and error.pgconn.needs_password:
        return SignInError(f"The account {address.account} needs its password.", needs_password=True)
    if "FATAL:" not in said and any(sign in str(error) for sign in ("certificate", "does not support SSL")):
        return RefusalError(
            f"OvScreen cannot be sure that {address.host} is the lab's server: {said}.",
            "Nothing was sent to it. Your IT department can set up TLS, and give you the authority's certificate.",
        )
    if isinstance(error, psycopg.errors.ConnectionTimeout) or not _is_answering(address) or _is_passing(said):
        return lost(address)
    if "password authentication failed" in said:
        return SignInError("The account or the password is wrong.", "Try again, or ask a manager for a new password.")
    return SignInError(
        f"The server did not let {address.account} into the lab at {address}: {said.removeprefix('FATAL:').strip()}.",
        "Check the address, and ask a manager whether you have been added.",
    )


def _is_answering(address: Address) -> bool:
    conninfo = psycopg.conninfo.make_conninfo("", **address.settings())
    return psycopg.pq.PGconn.ping(conninfo.encode()) == psycopg.pq.Ping.OK


def _is_passing(said: str) -> bool:
    """The server may have come back between the failure and the ping."""
    signs = ("onnection refused", "closed", "the database system is", "terminating", "too many", "SYSCALL", "No such")
    return any(sign in said for sign in (*signs, "could not receive", "could not send", "slots are reserved"))

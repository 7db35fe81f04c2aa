"""Open a shared lab, with an account that its PostgreSQL server checks. OvScreen stores no password."""

from typing import TYPE_CHECKING

from engine.service.lab import Lab
from engine.store.postgresql.address import Address, parse

if TYPE_CHECKING:
    from engine.store.postgresql.server import Server

__all__ = ["Address"]


class SharedLab(Lab):
    """Any work on it can raise `ConnectionLostError`. It connects again by itself, so that work can be retried.

    `actor.role` and `actor.permissions` say what to offer; the server has the last word. `folder` is this user's
    private one for scratch files and for what a restore replaces, and `place` is the address to show and to remember.
    """

    is_shared = True

    def __init__(self, server: "Server") -> None:
        super().__init__(server.address.folder, server.actor(), server)
        self.server = server

    def refresh_actor(self) -> None:
        self.database.actor = self.server.actor()

    @property
    def uses_password(self) -> bool:
        """Whether the server asks for one. If not, as with Kerberos, there is nothing to ask again."""
        return self.server.uses_password

    def confirm_password(self, password: str) -> None:
        """Have the server check her password again, to sign or to unlock. Raises `SignInError` if it is wrong.

        After her password has been changed elsewhere, this also gives the lab the new one.
        """
        self.server.check_password(password)

    def close(self) -> None:
        """Drop its connections."""
        self.server.close()


def read_address(url: str) -> Address:
    """Check a URL, and give its parts without any password. `str` of it is a URL again."""
    return parse(url)[0]


def sign_in(url: str, password: str = "", account: str = "") -> SharedLab:
    """Open the lab at postgresql://USER@HOST:PORT/DATABASE, as `account` if that is given.

    With no password, one is looked for as libpq does. Raises `SignInError` if the server says no, with
    `needs_password` if it wanted one and had none; `ConnectionLostError` if it cannot be reached; and a plain
    `RefusalError` for a bad address or certificate. The database may be empty: see `Lab.refuse_if_absent`.
    """
    from engine.store.postgresql.server import Server  # a lab in a folder never loads the driver

    address, given = parse(url)
    return SharedLab(Server(address.for_account(account or address.account), password or given))

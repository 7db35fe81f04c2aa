"""Where a shared lab is, and how safely it is reached."""

import hashlib
import ipaddress
import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from engine.core.errors import RefusalError
from engine.core.folders import data_folder, is_server_address, make_private_folder
from engine.core.outputs import write_bytes
from engine.store.postgresql.authorities import system_authorities

FORM = "Write it as postgresql://USER@HOST:PORT/DATABASE."
USUAL_PORT = 5432
# Of libpq's settings, those that say how to reach the server and to trust it. None holds a secret.
OPTIONS = (
    *("sslmode", "sslrootcert", "sslcert", "sslkey", "sslcrl", "sslcrldir", "channel_binding", "require_auth"),
    *("gssencmode", "krbsrvname", "gsslib", "hostaddr", "connect_timeout"),
)


@dataclass(frozen=True)
class Address:
    """It never holds a password, so it can be shown and kept."""

    host: str  # or the folder of a Unix socket
    port: int
    database: str
    account: str = ""
    options: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else quote(self.host, safe="")
        user = f"{quote(self.account, safe='')}@" if self.account else ""
        query = f"?{urlencode(self.options, safe='/', quote_via=quote)}" if self.options else ""
        return f"postgresql://{user}{host}:{self.port}/{quote(self.database, safe='')}{query}"

    def for_account(self, account: str) -> "Address":
        return replace(self, account=account)

    @property
    def folder(self) -> Path:
        """This user's private folder for the lab. It takes scratch files, and what a restore replaces."""
        digest = hashlib.sha256(f"{self.host}:{self.port}/{self.database}".encode()).hexdigest()
        return data_folder() / "shared" / digest[:12]

    @property
    def is_on_this_computer(self) -> bool:
        reached = dict(self.options).get("hostaddr") or os.environ.get("PGHOSTADDR") or self.host
        try:
            return ipaddress.ip_address(reached).is_loopback
        except ValueError:
            return reached == "localhost" or (reached.startswith("/") and "," not in reached)

    def settings(self) -> dict[str, str]:
        """Give libpq's settings. Only the address itself can ask for less than verified TLS; no variable can."""
        settings = {"host": self.host, "port": str(self.port), "dbname": self.database, "connect_timeout": "10"}
        if self.account:
            settings["user"] = self.account
        if not self.is_on_this_computer:
            settings |= {"sslmode": "verify-full", "gssencmode": "disable"}
        settings |= self.options
        names_authority = "sslrootcert" in settings or os.environ.get("PGSSLROOTCERT") or _libpq_authority().exists()
        if settings.get("sslmode") == "verify-full" and not names_authority:
            settings["sslrootcert"] = str(self._system_authorities())
        return settings

    def _system_authorities(self) -> Path:
        path, content = self.folder / "authorities.pem", system_authorities().encode()
        if not path.exists() or path.read_bytes() != content:
            self.make_folder()
            write_bytes(path, content)
        return path

    def make_folder(self) -> None:
        make_private_folder(self.folder)


def _libpq_authority() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA", ""), "postgresql", "root.crt")
    return Path.home() / ".postgresql" / "root.crt"


def parse(url: str) -> tuple[Address, str]:
    """Read an address, and any password in it. No refusal quotes it, as a slip may have put a password anywhere."""
    unclear = RefusalError("That is not the address of a shared lab.", FORM)
    try:
        parts = urlsplit(url.strip())
        query = dict(parse_qsl(parts.query.replace("+", "%2B"), strict_parsing=True))
        port = int(query.pop("port", 0)) or parts.port or int(os.environ.get("PGPORT") or USUAL_PORT)
    except ValueError:
        raise unclear from None
    host, database = query.pop("host", unquote(parts.hostname or "")), unquote(parts.path[1:])
    account = query.pop("user", unquote(parts.username or ""))
    password = query.pop("password", unquote(parts.password or ""))
    is_whole = is_server_address(url) and host and database and not parts.fragment and "@" not in parts.path
    if not is_whole or "\0" in host + database + account + password or not 0 < port < 2**16:
        raise unclear
    if query.keys() - OPTIONS:
        raise RefusalError("The address has an option that OvScreen does not take.", f"It takes {', '.join(OPTIONS)}.")
    return Address(host, port, database, account, tuple(query.items())), password

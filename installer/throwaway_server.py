"""A PostgreSQL server of its own, in a scratch folder and on a free loopback port, for the tests and the demo."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

OLDEST = 15
SUPERUSER = "postgres"
HOST = "127.0.0.1"
_USUAL_FOLDERS = ("usr/lib/postgresql/*/bin", "opt/homebrew/opt/postgresql*/bin")


def find_programs() -> Path | None:
    """Find the folder of a recent enough server: in PGBIN, on the path, or where the system keeps it."""
    usual = [folder for pattern in _USUAL_FOLDERS for folder in sorted(Path("/").glob(pattern), reverse=True)]
    if programs := os.environ.get("PROGRAMFILES"):  # which need not be on the drive in use
        usual += sorted(Path(programs).glob("PostgreSQL/*/bin"), reverse=True)
    for folder in (os.environ.get("PGBIN") or None, None, *usual):
        if program := shutil.which("pg_ctl", path=folder):
            said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
            if (version := re.search(r"\d+", said)) and int(version[0]) >= OLDEST:
                return Path(program).resolve().parent
    return None


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


class ThrowawayServer:
    """It asks every account for its password, has no Unix socket, and is deleted when the block is left."""

    def __init__(self, programs: Path, settings: Mapping[str, object] | None = None) -> None:
        self.programs, self.port, self.password = programs, free_port(), secrets.token_urlsafe(12)
        self.folder = Path(tempfile.mkdtemp(prefix="ovscreen-server-"))
        self.data, self.log = self.folder / "data", self.folder / "server.log"
        self._settings = {
            "listen_addresses": HOST,
            "port": self.port,
            "unix_socket_directories": "",
            **(settings or {}),
        }
        self._account: dict[str, Any] = {}
        if sys.platform != "win32" and os.geteuid() == 0:  # PostgreSQL will not run as root
            import pwd

            nobody = pwd.getpwnam("nobody")
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def hand_over(self, path: Path) -> None:
        """Make a file or folder the server's own."""
        if self._account:
            shutil.chown(path, self._account["user"], self._account["group"])

    def _run(self, program: str, *arguments: object, check: bool = True) -> None:
        said = self.folder / "said.txt"  # not a pipe, which on Windows the server would inherit and hold open
        with said.open("w") as output:
            command = list(map(str, (self.programs / program, "--pgdata", self.data, *arguments)))
            done = subprocess.run(
                command, cwd=self.folder, stdout=output, stderr=output, check=False, timeout=120, **self._account
            )
        if check and done.returncode:
            log = self.log.read_text(errors="replace")[-2000:] if self.log.exists() else ""
            raise RuntimeError(f"{program} failed:\n{said.read_text(errors='replace')}{log}")

    def __enter__(self) -> Self:
        try:
            secret = self.folder / "password"
            secret.write_text(self.password)
            for path in (self.folder, secret):
                self.hand_over(path)
            options = ("--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync")
            self._run("initdb", f"--username={SUPERUSER}", f"--pwfile={secret}", *options)
            secret.unlink()
            self.configure(self._settings)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._run("pg_ctl", "stop", "--mode=immediate", check=False)
        shutil.rmtree(self.folder, ignore_errors=True)

    def configure(self, settings: Mapping[str, object]) -> None:
        """Add settings, which apply from its next start."""
        with (self.data / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def start(self) -> None:
        self._run("pg_ctl", "start", "--wait", "--log", self.log)

    def stop(self, mode: str = "fast") -> None:
        """With "immediate" it crashes, and recovers as it next starts."""
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def url(self, account: str, database: str) -> str:
        return f"postgresql://{account}@{HOST}:{self.port}/{database}"

    def as_superuser(self, *statements: str, database: str = "postgres") -> None:
        import psycopg  # dev.py imports this module before anything is installed

        with psycopg.connect(self.url(SUPERUSER, database), password=self.password, autocommit=True) as connection:
            for statement in statements:
                connection.execute(statement.encode())

    def make_owner(self, account: str, password: str) -> None:
        """Do what the manual asks of an IT department, as does `make_database`."""
        self.as_superuser(f"CREATE ROLE {account} LOGIN CREATEROLE PASSWORD '{password}'")

    def make_database(self, name: str, owner: str, template: str = "template0") -> None:
        self.as_superuser(f"CREATE DATABASE {name} OWNER {owner} ENCODING 'UTF8' TEMPLATE {template}")

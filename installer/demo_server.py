"""Serve the demo lab from a throwaway PostgreSQL, with an account for each role, until stopped. Run it by dev.py."""

import secrets
import signal
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from engine.core.progress import silent
from engine.service.demo import build_demo
from engine.service.sharing.moving import share
from engine.service.sharing.people import DUTIES, add_person
from engine.service.sharing.signing_in import sign_in
from throwaway_server import OLDEST, ThrowawayServer, find_programs

OWNER, DATABASE = "it", "demo"


def serve(server: ThrowawayServer) -> None:
    password = secrets.token_hex(5)
    server.make_owner(OWNER, password)
    server.make_database(DATABASE, OWNER)
    lab = sign_in(server.url(OWNER, DATABASE), password)
    with tempfile.TemporaryDirectory() as scratch:
        share(build_demo(Path(scratch), silent), lab, silent)
    for role in DUTIES:
        add_person(lab, role.value, role, password)
    lab.close()
    print("The demo lab, of simulated women, is shared on this computer alone.\n")
    for account, duties in (*DUTIES.items(), (OWNER, "Owns the database")):
        print(f"  {server.url(account, DATABASE):<48}{duties}")
    print(f"\nEvery account's password is {password}. In another terminal:\n")
    print(f"  export PGPASSWORD={password}")
    print(f"  python installer/dev.py run --lab {server.url('scientist', DATABASE)}")
    print(f"  python installer/dev.py run user list --lab {server.url('manager', DATABASE)}")
    print(f"  psql {server.url('clerk', DATABASE)}")
    print("\nCtrl+C stops the server, and deletes it.", flush=True)
    while True:
        time.sleep(3600)


def main() -> None:
    if not (programs := find_programs()):
        sys.exit(f"This needs PostgreSQL {OLDEST} or later. Install it, and put its bin folder on the path.")
    for ending in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
        signal.signal(getattr(signal, ending), signal.default_int_handler)
    with suppress(KeyboardInterrupt), ThrowawayServer(programs) as server:
        serve(server)


if __name__ == "__main__":
    main()

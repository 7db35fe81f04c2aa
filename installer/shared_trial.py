"""Have an installed OvScreen share a lab on a throwaway server, over verified TLS, and sign a report there."""

import secrets
import sys
import time
from dataclasses import replace
from pathlib import Path

from throwaway_server import HOST as LOOPBACK
from throwaway_server import OLDEST, SUPERUSER, ThrowawayServer, find_programs
from toolchain import HOST, System, announce
from trial import LAB_FILES, Trial, expect, wait_until

DEBIAN_PACKAGES = ["openssl", "postgresql"]
DATABASE, WOMAN, REFUSED = "trial", "0004560", 2


def _ask(server: ThrowawayServer, statement: str, database: str = DATABASE) -> str:
    psql = (server.programs / "psql", "--no-psqlrc", "--no-align", "--tuples-only", "--command", statement)
    return System({"PGPASSWORD": server.password}).run(*psql, server.url(SUPERUSER, database)).strip()


def _turn_on_tls(server: ThrowawayServer) -> Path:
    certificate, key = server.data / "server.crt", server.data / "server.key"
    subject = ("-subj", f"/CN={LOOPBACK}", "-addext", f"subjectAltName=IP:{LOOPBACK}")
    HOST.run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, "-keyout", key, "-out", certificate)
    key.chmod(0o600)
    for path in (certificate, key):
        server.hand_over(path)
    server.configure({"ssl": "on"})
    server.stop()
    server.start()
    return certificate


def _work_together(trial: Trial, server: ThrowawayServer) -> None:
    password, folder = secrets.token_hex(8), trial.scratch / "to share"
    _ask(server, f"CREATE ROLE it LOGIN CREATEROLE PASSWORD '{password}'", "postgres")
    _ask(server, f"CREATE DATABASE {DATABASE} OWNER it ENCODING 'UTF8' TEMPLATE template0", "postgres")
    variables = dict.fromkeys(("PGPASSWORD", "OVSCREEN_NEW_PASSWORD"), password)
    # Wine 8 lacks a function without which libpq can open no file, so OpenSSL is left to read the authority.
    variables |= {"SSL_CERT_FILE": trial.system.spell(_turn_on_tls(server)), "PGSSLCERTMODE": "disable"}
    trial = replace(trial, system=replace(trial.system, variables={**trial.system.variables, **variables}))

    def url(account: str) -> str:
        return f"{server.url(account, DATABASE)}?sslmode=verify-full&sslrootcert=system"

    trial.ovscreen("import", LAB_FILES / "clean.csv", "--lab", folder)
    trial.ovscreen("share", url("it"), "--lab", folder)
    for role in ("clerk", "scientist"):
        trial.ovscreen("user", "add", role, "--role", role, "--lab", url("it"))
    signing = ("authorise", "--patient", WOMAN, "--name", "A. Signer", "--lab")
    refusal = trial.system.run(trial.console, *signing, url("clerk"), folder=trial.scratch, status=REFUSED)
    expect("permission" in refusal, f"the clerk was refused for another reason: {refusal}")
    trial.ovscreen(*signing, url("scientist"))
    signers = _ask(server, "SELECT account FROM audit WHERE kind = 'report'")
    expect(signers == "scientist", f"the server has reports signed by “{signers}”")
    expect("1 issued report" in trial.ovscreen("check", "--lab", url("clerk")), "the signed report is not there")
    trial.reference("check", "--lab", server.url(f"clerk:{password}", DATABASE))
    watching = "SELECT count(*) FROM pg_stat_activity JOIN pg_stat_ssl USING (pid) WHERE ssl AND usename = 'clerk'"
    with trial.window("--lab", url("clerk")):
        wait_until(lambda: _ask(server, watching) != "0", "the window did not sign in")
        time.sleep(15)
        trial.screenshot("shared-lab")


def sign_in_a_shared_lab(trial: Trial) -> None:
    announce("Sharing a lab, and signing a report there")
    if not (programs := find_programs()):
        sys.exit(f"This check needs PostgreSQL {OLDEST} or later. Install it, and put its bin folder on the path.")
    with ThrowawayServer(programs) as server:
        _work_together(trial, server)

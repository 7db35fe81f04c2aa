"""Addresses, TLS, and a lab of another version than the program."""

import datetime as dt
import shutil
import ssl

import psycopg
import pytest
import sqlalchemy as sa
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from support.service import contents, table, yearly
from support.shared_labs import OWNER, PASSWORD, running_server

from engine.core.errors import ConnectionLostError, RefusalError, SignInError
from engine.core.progress import silent
from engine.service.lab import Lab
from engine.service.sharing.signing_in import Address, read_address, sign_in
from engine.service.upkeep.checking import check_lab
from engine.store import audit, revisions, schema
from engine.store.postgresql import failures, layout, transfer
from engine.store.postgresql.authorities import system_authorities
from throwaway_server import free_port


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://ann@db.example:6543/lab", "postgresql://ann@db.example:6543/lab"),
        (" postgres://ann:secret@DB.example/lab ", "postgresql://ann@db.example:5432/lab"),
        ("postgresql://ann%40trust@[::1]:1/my%20lab?password=secret", "postgresql://ann%40trust@[::1]:1/my%20lab"),
        ("postgresql:///lab?host=/srv/Sockets&port=7&user=ann", "postgresql://ann@%2Fsrv%2FSockets:7/lab"),
        ("postgresql://h:1/lab?sslrootcert=/a+b/c.pem", "postgresql://h:1/lab?sslrootcert=/a%2Bb/c.pem"),
    ],
)
def test_an_address_is_shown_without_its_password_and_reads_back(url, shown, monkeypatch):
    monkeypatch.delenv("PGPORT", raising=False)
    assert str(read_address(url)) == shown
    assert read_address(shown) == read_address(url)


@pytest.mark.parametrize(
    "url",
    ["postgresql://", "postgresql://h", "postgresql:///lab", "mysql://h/lab", "postgresql://h:0x/l", "postgresql:/h/l"],
)
def test_what_is_not_a_whole_address_is_refused_and_makes_no_folder(url):
    with pytest.raises(RefusalError, match="not the address"):
        read_address(url)
    if url.startswith("postgres"):
        with pytest.raises(RefusalError, match="A folder is needed"):
            Lab(url)


@pytest.mark.parametrize(
    ("place", "mode"),
    [
        ("db.example/lab", "verify-full"),
        ("192.0.2.1/lab", "verify-full"),
        ("localhost.example/lab", "verify-full"),
        ("localhost/lab?hostaddr=192.0.2.1", "verify-full"),
        ("/lab?host=/srv/sockets,db.example", "verify-full"),
        ("db.example/lab?sslmode=require", "require"),
        *((f"{here}/lab", None) for here in ("localhost", "127.0.0.1", "[::1]", "%2Fsrv%2Fsockets")),
    ],
)
def test_only_the_address_can_ask_for_less_than_verified_tls(place, mode, monkeypatch):
    """Nothing is connected to."""
    monkeypatch.setenv("PGSSLMODE", "disable")
    assert read_address(f"postgresql://ann@{place}").settings().get("sslmode") == mode


def self_signed(name, folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), dt.datetime.now(dt.UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    builder = x509.CertificateBuilder(
        subject, subject, key.public_key(), 1, now - dt.timedelta(1), now + dt.timedelta(1)
    )
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), False)
    certificate = builder.add_extension(x509.BasicConstraints(True, None), True).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    (folder / "server.key").touch(0o600)
    (folder / "server.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    (folder / "server.crt").write_bytes(certificate.public_bytes(pem))
    return folder / "server.crt"


def test_beyond_this_computer_the_server_must_prove_its_name(monkeypatch, tmp_path):
    """The test's own server stands in for a distant one."""
    with running_server() as server:
        server.make_database("lab", OWNER)
        monkeypatch.setattr(Address, "is_on_this_computer", False)
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.delenv("PGSSLROOTCERT", raising=False)

        def attempt(name, more=""):
            return sign_in(f"postgresql://{OWNER}@{name}:{server.port}/lab?hostaddr=127.0.0.1{more}", PASSWORD)

        with pytest.raises(RefusalError, match=r"cannot be sure.*does not support SSL"):
            attempt("lab.test")
        authority = shutil.copy(self_signed("lab.test", server.data), tmp_path)
        for name in ("server.key", "server.crt"):
            server.hand_over(server.data / name)
        server.configure({"ssl": "on"})
        server.stop()
        server.start()
        with pytest.raises(RefusalError, match=r"cannot be sure.*certificate verify failed"):
            attempt("lab.test")
        with pytest.raises(RefusalError, match=r"cannot be sure.*does not match"):
            attempt("other.test", f"&sslrootcert={authority}")
        labs = [attempt("lab.test", f"&sslrootcert={authority}")]
        (store := tmp_path / "store").mkdir()
        shutil.copy(authority, store / "1a2b3c4d.0")
        (store / "spoilt.pem").write_text(ssl.DER_cert_to_PEM_cert(b"not a certificate"))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none"))
        monkeypatch.setenv("SSL_CERT_DIR", str(store))
        labs.append(attempt("lab.test"))  # as when the IT department has put it among the system's own
        for lab in labs:
            with lab.server.connect() as connection:
                assert transfer.driver_of(connection).pgconn.ssl_in_use


def test_a_server_that_is_away_is_told_from_one_that_says_no(team, ovscreen, monkeypatch, tmp_path):
    with pytest.raises(ConnectionLostError):
        sign_in(team.url().replace(str(team.server.port), str(free_port())), PASSWORD)
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "none"))
    monkeypatch.setenv("PGPASSWORD", "a wrong one")
    assert "password is wrong" in ovscreen("check", "--lab", team.url("clerk")).err
    monkeypatch.delenv("PGPASSWORD")
    assert "set PGPASSWORD" in ovscreen("check", "--lab", team.url("clerk")).err
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("typer.prompt", lambda *_, hide_input, **__: PASSWORD if hide_input else "")
    assert ovscreen("check", "--lab", team.url("clerk")).status == 0


def test_one_malformed_certificate_in_the_store_of_windows_does_not_cost_the_others(monkeypatch, tmp_path):
    good = ssl.PEM_cert_to_DER_cert(self_signed("lab.test", tmp_path).read_text())
    store = [(b"spoilt", "x509_asn", True), (good, "x509_asn", True)]
    monkeypatch.setattr(ssl, "enum_certificates", lambda name: store, raising=False)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "none"))
    assert system_authorities() == ssl.DER_cert_to_PEM_cert(good)


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ("das Datenbanksystem fährt herunter", ConnectionLostError),
        ("le système de bases de données se lance", ConnectionLostError),
        ("データベースシステムは起動処理中です", ConnectionLostError),
        ('too many connections for role "ann"', ConnectionLostError),
        ("Passwort-Authentifizierung für Benutzer »ann« fehlgeschlagen", SignInError),
        ("droit refusé pour la base de données « lab »", SignInError),
        ('ユーザー"ann"のパスワード認証に失敗しました', SignInError),
        ("SASL authentication failed", SignInError),
    ],
)
def test_a_restart_is_told_from_a_refusal_in_any_language(said, kind):
    error = psycopg.OperationalError(f'connection to server at "lab", port 5432 failed: FATAL:  {said}')
    assert type(failures.refusal_to_connect(error, read_address("postgresql://ann@lab/lab"))) is kind


@pytest.mark.parametrize("state", ["25P04", "53400", "58030", "54000"])
def test_a_check_that_a_sound_server_cuts_short_does_not_call_the_lab_damaged(team, monkeypatch, state):
    abort = sa.text(f"DO $$ BEGIN RAISE EXCEPTION USING ERRCODE = '{state}'; END $$")
    monkeypatch.setattr(audit, "first_broken_seal", lambda connection: connection.execute(abort))
    with pytest.raises(RefusalError, match="Tell your IT department") as refused:
        check_lab(team.lab("viewer"), silent)
    assert "damaged" not in str(refused.value)


def test_a_lab_is_not_kept_where_anyone_may_add_a_function(empty_database, team):
    """As on Azure, where the database's owner does not own the schema `public`."""
    for each in (empty_database, team):
        opening = "ALTER SCHEMA public OWNER TO postgres; GRANT ALL ON SCHEMA public TO PUBLIC"
        team.server.as_superuser(opening, database=each.database)
    for work in (empty_database.lab().change, lambda: check_lab(team.lab(), silent)):
        with pytest.raises(RefusalError, match="ALTER SCHEMA public OWNER"):
            work()
    team.sql("viewer", "CREATE FUNCTION public.lower(bigint) RETURNS text RETURN ''")
    for each in (empty_database, team):
        team.server.as_superuser(f"ALTER SCHEMA public OWNER TO {OWNER}", database=each.database)
    empty_database.lab().change()
    team.sql(OWNER, "SELECT ovscreen.set_rights()")
    with pytest.raises(RefusalError, match=r"lower\(bigint\)"):
        check_lab(team.lab(), silent)


LATER = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "later", "{parent}"

def upgrade():
    op.add_column("worklist", sa.Column("shouted", sa.Text))
    op.execute("UPDATE worklist SET shouted = lower(patient_id) || '!'")
"""


def test_only_a_manager_upgrades_a_shared_lab_and_an_older_client_then_refuses_it(team, tmp_path):
    service = team.service("scientist")
    service.paste(table(yearly("A", "12 13 620")))
    service.sign("A")
    before, grown = contents(service.lab), sa.MetaData()
    for each in layout.tables():
        each.to_metadata(grown)
    grown.tables["worklist"].append_column(sa.Column("shouted", sa.Text))
    tables = [grown.tables["worklist"] if each is schema.worklist else each for each in layout.tables()]
    migrations = shutil.copytree(revisions.MIGRATIONS, tmp_path / "migrations")
    (migrations / "versions" / "later.py").write_text(LATER.format(parent=schema.REVISION))

    with pytest.MonkeyPatch.context() as later:
        later.setattr(revisions, "MIGRATIONS", migrations)
        later.setattr(schema, "REVISION", "later")
        for module in (layout, transfer):
            later.setattr(module, "tables", lambda: tables)
        with pytest.raises(RefusalError, match="Only a manager can upgrade"):
            team.lab("scientist").overview()
        manager = team.lab("manager")
        after = contents(manager)
        assert team.sql("viewer", "SELECT shouted FROM worklist") == [("a!",)]
        assert after | {name: after[name][: len(before[name])] for name in ("audit", "seals")} == before
        assert len(list(manager.folder.glob("backups/*before-upgrade*"))) == 1
        team.service("scientist").sample("A", "2022-04-01", 700)
        assert "whole" in check_lab(manager, silent)
    for work in (service.lab.overview, lambda: service.record("A", "review", "2022-04-02")):
        with pytest.raises(RefusalError, match="newer version"):
            work()

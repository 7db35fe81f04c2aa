"""The people of a shared lab, and their passwords."""

import psycopg
import pytest
from support.service import table, yearly
from support.shared_labs import OWNER, PASSWORD

from engine.core.errors import RefusalError, SignInError
from engine.core.progress import silent
from engine.service.lab import Permission, Role
from engine.service.sharing import people
from engine.service.sharing.news import catch_up
from engine.service.sharing.signing_in import sign_in
from engine.service.upkeep.audit_trail import search_trail
from engine.service.upkeep.checking import check_lab
from engine.store.postgresql import server

ANOTHER = "Ünlü's \\ other % password"


def test_a_manager_adds_changes_and_removes_someone_on_the_command_line(team, ovscreen, monkeypatch):
    def user(*arguments, by="manager"):
        return ovscreen("user", *arguments, "--lab", team.url(by))

    assert "OVSCREEN_NEW_PASSWORD" in user("add", "Zoë O'Neil", "--role", "clerk").err
    monkeypatch.setenv("OVSCREEN_NEW_PASSWORD", ANOTHER)
    assert user("add", "Zoë O'Neil", "--role", "clerk").status == 0
    hers = sign_in(team.url(), ANOTHER, account="Zoë O'Neil")
    assert (hers.actor.role, Permission.AUTHORISE in hers.actor.permissions) == (Role.CLERK, False)
    hers.change(display_name="Dr Zoë")
    seen = hers.overview()
    assert user("role", "Zoë O'Neil", "scientist").status == 0
    assert catch_up(hers, seen).patient_ids == []
    assert Permission.AUTHORISE in hers.actor.permissions
    listed = user("list", by="viewer").out.splitlines()
    assert {"Zoë O'Neil\tscientist\tDr Zoë", f"{OWNER}\tmanager\t\towns the database", "clerk\tclerk"} <= set(listed)

    assert user("remove", "Zoë O'Neil").status == 0
    with pytest.raises(RefusalError, match="does not let the account"):  # she was still signed in
        hers.overview()
    with pytest.raises(SignInError):
        sign_in(team.url(), ANOTHER, account="Zoë O'Neil")
    assert [(each.account, each.summary) for each in search_trail(team.lab(), "Neil", "people")[::-1]] == [
        ("manager", "Added Zoë O'Neil as a clerk"),
        ("manager", "Role of Zoë O'Neil: clerk → scientist"),
        ("manager", "Removed Zoë O'Neil, who was a scientist"),
    ]
    assert "whole" in check_lab(team.lab(), silent)


def test_a_lower_role_holds_at_once_for_someone_who_is_signed_in(team):
    service = team.service("scientist")
    service.paste(table(yearly("A", "12")))
    people.change_role(team.lab("manager"), "scientist", Role.CLERK)
    with pytest.raises(RefusalError, match="may not"):
        service.sign("A")
    assert service.patient("A").reports == []


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("add", "clerk", "--role", "viewer"), "already"),
        (("add", "public", "--role", "viewer"), "cannot be a person's account"),
        (("add", "pg_monitor", "--role", "viewer"), "cannot be a person's account"),
        (("add", 'x"; DROP TABLE audit', "--role", "viewer"), "cannot be the name"),
        (("add", "x" * 64, "--role", "viewer"), "cannot be the name"),
        (("role", OWNER, "viewer"), "always a manager"),
        (("role", "clerk"), "Give one role"),
        (("remove", OWNER), "always a manager"),
        (("remove", "manager"), "her own account"),
        (("remove", "nobody"), "nobody called"),
        (("password", OWNER), "always a manager"),
        (("password", "clerk"), "not this lab's alone"),  # the template's lab has her too
    ],
)
def test_a_wrong_change_to_the_people_is_refused(team, ovscreen, monkeypatch, arguments, said):
    monkeypatch.setenv("OVSCREEN_NEW_PASSWORD", ANOTHER)
    before = team.sql(OWNER, "SELECT count(*) FROM audit")
    outcome = ovscreen("user", *arguments, "--lab", team.url("manager"))
    assert (outcome.status, said in outcome.err) == (2, True), outcome.err
    assert team.sql(OWNER, "SELECT count(*) FROM audit") == before


def test_an_account_that_the_server_had_keeps_its_password_and_outlasts_its_removal(team):
    team.server.as_superuser(f"CREATE ROLE from_directory LOGIN PASSWORD '{PASSWORD}'")
    with pytest.raises(SignInError, match="whether you have been added"):
        team.lab("from_directory")
    manager = team.lab("manager")
    assert not people.needs_password(manager, "from_directory")
    people.add_person(manager, "from_directory", Role.VIEWER, ANOTHER)
    assert team.lab("from_directory").actor.role == Role.VIEWER
    with pytest.raises(RefusalError, match="not this lab's alone"):
        people.set_password(manager, "from_directory", ANOTHER)
    people.remove_person(manager, "from_directory")
    with pytest.raises(psycopg.OperationalError, match="permission denied for database"):
        team.connect("from_directory")


def test_an_owner_that_may_not_make_accounts_is_told_whom_to_ask(postgresql):
    postgresql.as_superuser(f"CREATE ROLE plain_owner LOGIN PASSWORD '{PASSWORD}'")
    postgresql.make_database("plain", "plain_owner")
    lab = sign_in(postgresql.url("plain_owner", "plain"), PASSWORD)
    lab.change(name="A lab")
    with pytest.raises(RefusalError, match="Ask your IT department for the account"):
        people.add_person(lab, "newcomer", Role.CLERK, PASSWORD)
    people.add_person(lab, "clerk", Role.CLERK)
    assert [member.account for member in people.list_people(lab)] == ["clerk", "plain_owner"]


def test_passwords_are_changed_and_checked_by_the_server_and_never_reach_it_or_a_message(team, ovscreen, tmp_path):
    team.server.as_superuser(f"ALTER DATABASE {team.database} SET log_statement = 'all'")
    manager = team.lab("manager")
    with pytest.raises(RefusalError, match="at least 8"):
        people.add_person(manager, "forgetful", Role.CLERK, "short")
    people.add_person(manager, "forgetful", Role.CLERK, "her first password")
    people.set_password(manager, "forgetful", "her second password")
    hers = sign_in(team.url("forgetful"), "her second password")
    people.set_password(hers, "forgetful", ANOTHER)
    for wrong in ("", "her second password"):  # PGPASSWORD must not stand in for an empty one
        with pytest.raises(SignInError):
            (hers if wrong else manager).confirm_password(wrong)
    hers.close()
    assert hers.overview().account == "forgetful"  # it connects again with the new one
    with pytest.raises(RefusalError, match="lacks the permission"):
        people.set_password(hers, "clerk", ANOTHER)

    good, bad = (
        team.url(f"forgetful:{word}") for word in ("%C3%9Cnl%C3%BC's%20%5C%20other%20%25%20password", "s3cret")
    )
    said = [ovscreen("check", "--lab", good), ovscreen("check", "--lab", bad), ovscreen("check", bad)]
    said += [ovscreen("check", "--lab", url) for url in (bad + "?colour=red", bad.replace("s3cret", "s3cret/@"))]
    assert [outcome.status for outcome in said] == [0, 2, 2, 2, 2]
    log = team.server.log.read_text()
    assert "ALTER ROLE SESSION_USER" in log
    files = "".join(path.read_text(errors="replace") for path in tmp_path.rglob("*") if path.is_file())
    everything = log + files + "".join(outcome.out + outcome.err for outcome in said) + repr(search_trail(manager))
    assert not any(word in everything for word in ("first password", "second password", "other % ", "s3cret", PASSWORD))


def test_someone_who_has_been_removed_cannot_make_the_lab_busy(team, monkeypatch):
    monkeypatch.setattr(server, "WAIT_SECONDS", 1)
    manager = team.lab("manager")
    with team.connect("clerk") as hers:
        people.remove_person(manager, "clerk")
        with pytest.raises(psycopg.Error, match="not one of the lab's people"):
            hers.execute("SELECT ovscreen.take_turn()")
        hers.rollback()
        hers.execute("SELECT pg_advisory_lock(%s), pg_advisory_lock(%s)", [server.FIRST_LOCK, server.FIRST_LOCK + 1])
        with manager.server.sending_letters():
            manager.change(name="Ours")


def test_a_password_that_the_server_has_expired_is_not_reset_in_vain(team):
    people.add_person(manager := team.lab("manager"), "expired", Role.CLERK, PASSWORD)
    team.server.as_superuser("ALTER ROLE expired VALID UNTIL '2020-01-01'")
    with pytest.raises(RefusalError, match=r"expired on 2020-01-01.*IT department"):
        people.set_password(manager, "expired", ANOTHER)


def test_a_login_that_the_lab_may_no_longer_alter_is_said_to_stay(team, ovscreen, monkeypatch):
    """From PostgreSQL 16 that is so of every account after pg_upgrade."""
    monkeypatch.setenv("OVSCREEN_NEW_PASSWORD", ANOTHER)
    people.add_person(team.lab(), "carried_over", Role.CLERK, PASSWORD)
    has_admin_option = team.sql(OWNER, "SELECT current_setting('server_version_num')::int >= 160000")[0][0]
    team.server.as_superuser(
        f"REVOKE carried_over FROM {OWNER}" if has_admin_option else f"ALTER ROLE {OWNER} NOCREATEROLE"
    )
    try:
        reset, removed = (ovscreen("user", act, "carried_over", "--lab", team.url()) for act in ("password", "remove"))
    finally:
        team.server.as_superuser(f"ALTER ROLE {OWNER} CREATEROLE")
    assert (reset.status, "IT department" in reset.err) == (2, True)
    assert (removed.status, "stays on the server" in removed.err) == (0, True)

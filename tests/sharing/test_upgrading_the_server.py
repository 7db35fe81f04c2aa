"""A shared lab that release 0.2.0 started gets today's functions and guards."""

import hashlib
import subprocess

import pytest
from support.files import TESTS
from support.messages import Feed, result
from support.shared_labs import OWNER

import resources
from engine.core.progress import silent
from engine.domain.logged_messages import State
from engine.service.sharing.people import add_person
from engine.service.upkeep.checking import check_lab
from engine.store.permissions import Role
from engine.store.postgresql import functions

FUNCTIONS = (
    "SELECT proname, pg_get_functiondef(oid), pg_get_userbyid(proowner) FROM pg_proc "
    "WHERE pronamespace = 'ovscreen'::regnamespace ORDER BY 1"
)
GUARDS = "SELECT pg_get_triggerdef(oid), tgenabled FROM pg_trigger WHERE NOT tgisinternal ORDER BY 1"


@pytest.fixture
def old_team(empty_database):
    """tests/upgrades/make_answers.py says who is in it."""
    server, dump = empty_database.server, TESTS / "upgrades" / "answers-0.2.0.pgdump"
    subprocess.run([server.programs / "pg_restore", "--dbname", empty_database.url(), dump], check=True, timeout=60)
    return empty_database


def test_the_owner_must_upgrade_it_and_it_then_has_what_a_new_lab_has(old_team, team, ovscreen):
    before = old_team.sql(OWNER, FUNCTIONS)
    for account in ("clerk", "manager"):
        outcome = ovscreen("upgrade", "--lab", old_team.url(account))
        assert (outcome.status, f"the account {OWNER}, can install" in outcome.err) == (2, True)
    assert old_team.sql(OWNER, FUNCTIONS) == before != team.sql(OWNER, FUNCTIONS)

    assert ovscreen("upgrade", "--lab", old_team.url()).status == 0
    for query in (FUNCTIONS, GUARDS):
        assert old_team.sql(OWNER, query) == team.sql(OWNER, query)
    old_team.service("clerk").record("left", "note", "2022-05-01")
    add_person(old_team.lab("manager"), "newcomer", Role.SIGNER, "a long new password")
    add_person(old_team.lab("manager"), "link", Role.LINK)
    assert Feed(old_team.lab("link")).send(result(14, her="left")).state == State.READ
    assert "whole" in check_lab(old_team.lab("viewer"), silent)


def test_a_change_to_the_functions_comes_with_a_new_edition():
    scripts = [(resources.ROOT / "server" / script).read_text(encoding="utf-8") for script in functions.SCRIPTS]
    assert (functions.EDITION, hashlib.sha256("".join(scripts).encode()).hexdigest()[:12]) == (2, "507db2389a17")

"""Install the server's own functions and guards, and replace those of an earlier release."""

from typing import Any

import psycopg
from psycopg import sql

import resources
from engine.core.errors import RefusalError
from engine.store.permissions import Role

EDITION = 2  # as `ovscreen.edition` gives it. A new one needs a new lab format, or no lab would take it up
SCRIPTS = ("functions.sql", "tables.sql", "members.sql")
_OWNER = (
    "SELECT pg_get_userbyid(nspowner), pg_has_role(nspowner, 'MEMBER') FROM pg_namespace WHERE nspname = 'ovscreen'"
)
# The guards go with the functions that they call.
_DROP_THEM_ALL = """
DO $$ BEGIN
    EXECUTE (
        SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ') || ' CASCADE'
        FROM pg_proc WHERE pronamespace = 'ovscreen'::regnamespace
    );
END $$
"""
# A role that is added to the type cannot be used until the next transaction, so the type is made afresh.
_RENEW_THE_ROLES = sql.SQL("""
ALTER TYPE ovscreen.role RENAME TO former_role;
CREATE TYPE ovscreen.role AS ENUM ({});
ALTER TABLE ovscreen.members ALTER role TYPE ovscreen.role USING role::text::ovscreen.role;
DROP TYPE ovscreen.former_role
""").format(sql.SQL(", ").join(sql.Literal(role.value) for role in Role))
Driver = psycopg.Connection[Any]


def _run(driver: Driver, *scripts: str) -> None:
    for script in scripts:
        driver.execute((resources.ROOT / "server" / script).read_bytes())


def install(driver: Driver) -> None:
    """Give an empty database the functions, and the few tables that they need."""
    _run(driver, "start.sql", *SCRIPTS)


def installed_edition(driver: Driver) -> int:
    """Say which edition the lab has. Release 0.2.0 had the first, which does not name itself."""
    if driver.execute("SELECT to_regprocedure('ovscreen.edition()')").fetchall() == [(None,)]:
        return 1
    return int(driver.execute("SELECT ovscreen.edition()").fetchall()[0][0])


def refuse_unless_renewable(driver: Driver, place: str) -> None:
    """Refuse if the functions are an earlier release's, and this account may not replace them."""
    owner, is_owner = driver.execute(_OWNER).fetchall()[0]
    if installed_edition(driver) < EDITION and not is_owner:
        raise RefusalError(
            f"The lab at {place} was last used by an older version of OvScreen. This version brings new guards for "
            f"its server, which only the owner of its database, the account {owner}, can install.",
            f"Ask whoever has that account, usually your IT department, to open the lab once as {owner} with this "
            "version, or to run ovscreen upgrade on it. Nothing has been changed.",
        )


def renew(driver: Driver) -> None:
    """Replace an earlier release's functions. The same transaction must then remake the tables and guards."""
    if installed_edition(driver) >= EDITION:
        return
    # Some functions run with the rights of whoever made them, which must be the owner's and no administrator's.
    owner = driver.execute(_OWNER).fetchall()[0][0]
    driver.execute(sql.SQL("SET LOCAL ROLE {}").format(sql.Identifier(owner)))
    driver.execute("LOCK TABLE public.audit")  # every reading takes this one first, so none deadlocks with the drop
    driver.execute(_DROP_THEM_ALL)
    driver.execute(_RENEW_THE_ROLES)
    _run(driver, *SCRIPTS)
    driver.execute("RESET ROLE")

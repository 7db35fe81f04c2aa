"""Find where a database's rights are not as the lab needs them. Its records may be whole all the same."""

from engine.core.errors import RefusalError
from engine.core.formatting import listed
from engine.store.postgresql.functions import Driver

_SCHEMA = """
SELECT pg_get_userbyid(datdba), pg_has_role(datdba, nspowner, 'USAGE'),
    has_schema_privilege('public', pg_namespace.oid, 'CREATE'), has_schema_privilege(datdba, pg_namespace.oid, 'CREATE')
FROM pg_database, pg_namespace WHERE datname = current_database() AND nspname = 'public'
"""
_IS_OPEN = """
SELECT has_database_privilege('public', current_database(), 'CONNECT, CREATE, TEMPORARY')
    OR has_schema_privilege('public', 'public', 'CREATE')
"""
_SHUT_OUT = """
SELECT account FROM ovscreen.members JOIN pg_roles ON rolname = account WHERE NOT (
    has_database_privilege(oid, current_database(), 'CONNECT') AND has_schema_privilege(oid, 'ovscreen', 'USAGE')
    AND has_table_privilege(oid, 'public.audit', 'SELECT')
) ORDER BY account
"""
# Every client looks in the schema `public`, so one of these could be run in the place of the server's own.
_STRANGE = """
SELECT name FROM (
    SELECT oid::regprocedure::text, pronamespace, proowner FROM pg_proc
    UNION ALL SELECT oid::regoperator::text, oprnamespace, oprowner FROM pg_operator
) AS made (name, place, maker) JOIN pg_roles ON oid = maker
WHERE place = 'public'::regnamespace AND NOT rolsuper AND NOT pg_has_role(maker, ovscreen.owner(), 'MEMBER')
"""


def refuse_unless_schema_is_owned(driver: Driver) -> None:
    """Refuse where the database's owner cannot keep the schema `public` to itself, as on Azure."""
    for owner, is_owned, is_open, may_create in driver.execute(_SCHEMA):
        if not is_owned and (is_open or not may_create):
            raise RefusalError(
                f"The account {owner} does not own the schema public, so it cannot keep that for the lab alone.",
                f'Ask your IT department to run, in that database: ALTER SCHEMA public OWNER TO "{owner}";',
            )


def refuse_if_wrong(driver: Driver) -> None:
    refuse_unless_schema_is_owned(driver)
    wrong = ["accounts from outside the lab have some"] if driver.execute(_IS_OPEN).fetchall()[0][0] else []
    if shut_out := [account for (account,) in driver.execute(_SHUT_OUT)]:
        wrong.append(f"{listed(shut_out)} cannot open it")
    if wrong:
        raise RefusalError(
            f"The lab's records are whole, but the rights to its database are wrong: {', and '.join(wrong)}.",
            "Ask your IT department to run, as its owner: SELECT ovscreen.set_rights();",
        )
    if strange := [name for (name,) in driver.execute(_STRANGE)]:
        raise RefusalError(
            f"Someone other than its owner has added {listed(strange)} to the lab's database.",
            "Ask your IT department to look at that, and to drop it.",
        )

"""The lab's formats, each of which is a revision in the one chain of migrations."""

from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.store import schema

if TYPE_CHECKING:
    from alembic.config import Config

MIGRATIONS = Path(__file__).parent / "migrations"
STORED_REVISION = sa.select(sa.column("version_num", sa.Text)).select_from(sa.table("alembic_version"))


def revision_of(connection: sa.Connection) -> str | None:
    """Read the database's format. It has none if it is empty, or another program's."""
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(STORED_REVISION)


def _config(connection: sa.Connection | None = None) -> "Config":
    from alembic.config import Config  # imported only here and below: it is slow to load, and seldom needed

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def migrate(connection: sa.Connection, revision: str | None = None) -> None:
    """Take a SQLite database to this revision, or to today's."""
    from alembic import command

    command.upgrade(_config(connection), revision or schema.REVISION)


def _is_known(revision: str | None) -> bool:
    from alembic.script import ScriptDirectory

    return revision in {script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()}


def is_earlier(revision: str | None) -> bool:
    return revision != schema.REVISION and _is_known(revision)


def check_revision(revision: str | None, what: str) -> None:
    """Refuse a database that is another program's, or a newer version's."""
    if revision is None:
        raise RefusalError(f"{what} holds another program's database.", "Nothing has been changed.")
    if not _is_known(revision):
        raise RefusalError(
            f"{what} was last used by a newer version of OvScreen.", "Install that version. Nothing has been changed."
        )

"""The register's details, letters, a sample's request, imports of history, and a fuller worklist.

The worklist's new columns are filled in by `service/upkeep/upgrading.py`.
"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]


def _added() -> list[sa.Column[int]]:
    return [
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("added_by", sa.Integer, sa.ForeignKey("audit.id"), nullable=False),
    ]


def _add_columns(table: str, texts: str = "", numbers: str = "", truths: str = "") -> None:
    for name in texts.split():
        op.add_column(table, sa.Column(name, sa.Text, nullable=False, server_default=""))
    for name in numbers.split():
        op.add_column(table, sa.Column(name, sa.Float))
    for name in truths.split():
        op.add_column(table, sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))


def upgrade() -> None:
    op.create_table(
        "details",
        *_added(),
        sa.Column("retired_by", sa.Integer, sa.ForeignKey("audit.id")),
        sa.Column("woman_id", sa.Integer, sa.ForeignKey("women.id"), nullable=False),
        *_texts("detail", "value"),
        sa.Column("day", sa.Float),
        sa.Column("by_hand", sa.Boolean, nullable=False),
    )
    op.create_table(
        "letters",
        *_added(),
        sa.Column("woman_id", sa.Integer, sa.ForeignKey("women.id"), nullable=False),
        *_texts("kind", "wording", "occasion", "content"),
        sa.Column("day", sa.Float),
    )
    op.create_index("details_by_retirement", "details", ["retired_by"], sqlite_where=sa.text("retired_by IS NOT NULL"))
    for table in ("details", "letters"):
        op.create_index(f"{table}_by_change", table, ["added_by"])
        op.create_index(f"{table}_by_woman", table, ["woman_id"])
    for table, verb in (("details", "delete"), ("letters", "update"), ("letters", "delete")):
        op.execute(
            f"CREATE TRIGGER {table}_no_{verb} BEFORE {verb.upper()} ON {table} "
            f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
        )
    _add_columns("particulars", "requester location specimen comment", "minute_taken received")
    _add_columns("imports", truths="is_history")
    _add_columns(
        "worklist", "national_id sample_ids marker result", "booked_day", "is_urgent is_stopped is_referred has_repeat"
    )

"""A sample keeps the rest of its row, and a lab remembers its answers to the import's questions."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "particulars",
        sa.Column("entry_id", sa.Integer, sa.ForeignKey("entries.id"), primary_key=True),
        sa.Column("added_by", sa.Integer, sa.ForeignKey("audit.id"), nullable=False),
        *_texts("national_id", "remarks", "cells"),
    )
    op.create_table(
        "answers",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("added_by", sa.Integer, sa.ForeignKey("audit.id"), nullable=False),
        sa.Column("retired_by", sa.Integer, sa.ForeignKey("audit.id")),
        *_texts("question", "choice"),
    )
    op.create_index("particulars_by_national_id", "particulars", ["national_id"])
    op.create_index("answers_by_retirement", "answers", ["retired_by"], sqlite_where=sa.text("retired_by IS NOT NULL"))
    for table in ("particulars", "answers"):
        op.create_index(f"{table}_by_change", table, ["added_by"])
    for table, verb in (("particulars", "update"), ("particulars", "delete"), ("answers", "delete")):
        op.execute(
            f"CREATE TRIGGER {table}_no_{verb} BEFORE {verb.upper()} ON {table} "
            f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
        )

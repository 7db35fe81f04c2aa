"""The results that each answer was given on, a pause that puts off a scan, and a date for all that is awaited.

`service/upkeep/upgrading_answers.py` works out what earlier answers were given on, and the worklist is made afresh.
"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "results_seen",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("added_by", sa.Integer, sa.ForeignKey("audit.id"), nullable=False),
        sa.Column("woman_id", sa.Integer, sa.ForeignKey("women.id"), nullable=False),
        sa.Column("seen_by", sa.Integer, sa.ForeignKey("audit.id"), nullable=False),
        sa.Column("levels", sa.Text, nullable=False),
    )
    op.create_index("results_seen_by_change", "results_seen", ["added_by"])
    op.create_index("results_seen_by_woman", "results_seen", ["woman_id"])
    for verb in ("update", "delete"):
        op.execute(
            f"CREATE TRIGGER results_seen_no_{verb} BEFORE {verb.upper()} ON results_seen "
            "BEGIN SELECT RAISE(ABORT, 'results_seen is append-only'); END"
        )
    for table, name in (("letters", "result"), ("worklist", "risk_group"), ("worklist", "answer")):
        op.add_column(table, sa.Column(name, sa.Text, nullable=False, server_default=""))
    for name in ("level", "test_due_day", "histology_due_day"):
        op.add_column("worklist", sa.Column(name, sa.Float))
    for table, name in (("events", "puts_off_scan"), ("worklist", "is_outside_ages")):
        op.add_column(table, sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))

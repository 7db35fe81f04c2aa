"""What each answer was given on, what each report says as data, repeated regrades, the link, and a fuller worklist.

`service/upkeep/upgrading.py` fills the new tables, and makes the worklist afresh. No seal is remade: the rows keep
their values, and a seal passes over a new column while it is blank.
"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

WORKLIST_TEXTS = ("risk_group", "answer", "phone", "email", "gp_phone", "gp_email", "levels", "other_results")
WORKLIST_NUMBERS = (
    "level",
    "test_due_day",
    "histology_due_day",
    "meeting_day",
    "surgery_day",
    "tubes_day",
    "review_due_day",
    "consent_day",
)


def _index_and_guard(table: str) -> None:
    op.create_index(f"{table}_by_change", table, ["added_by"])
    for verb in ("update", "delete"):
        op.execute(
            f"CREATE TRIGGER {table}_no_{verb} BEFORE {verb.upper()} ON {table} "
            f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
        )


def _rebuild_regrades() -> None:
    """More than one upgrade can regrade a risk, and a regrade says what the visit asks for by its own results."""
    op.rename_table("regrades", "former_regrades")
    op.create_table(
        "regrades",
        sa.Column("risk_id", sa.Integer, sa.ForeignKey("risks.id"), primary_key=True),
        sa.Column("added_by", sa.Integer, sa.ForeignKey("audit.id"), primary_key=True),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("category", "managed_as")),
        sa.Column("due_day", sa.Float),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("action", "notes")),
        sa.Column("flagged_as", sa.Integer, nullable=False),
    )
    op.execute(
        "INSERT INTO regrades SELECT risk_id, added_by, category, managed_as, due_day, action, notes, 0 "
        "FROM former_regrades"
    )
    op.drop_table("former_regrades")


def upgrade() -> None:
    _rebuild_regrades()
    op.create_table(
        "results_seen",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("added_by", sa.Integer, sa.ForeignKey("audit.id"), nullable=False),
        sa.Column("woman_id", sa.Integer, sa.ForeignKey("women.id"), nullable=False),
        sa.Column("seen_by", sa.Integer, sa.ForeignKey("audit.id"), nullable=False),
        sa.Column("levels", sa.Text, nullable=False),
    )
    op.create_index("results_seen_by_woman", "results_seen", ["woman_id"])
    op.create_table(
        "report_data",
        sa.Column("report_id", sa.Integer, sa.ForeignKey("reports.id"), primary_key=True),
        sa.Column("added_by", sa.Integer, sa.ForeignKey("audit.id"), nullable=False),
        sa.Column("content", sa.Text, nullable=False),
    )
    op.create_table(
        "messages",
        sa.Column("id", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("at", "changed_at")),
        sa.Column("report_id", sa.Integer, sa.ForeignKey("reports.id")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("route", "sender", "control_id", "kind", "sha256")),
        sa.Column("reuses_id", sa.Boolean, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("state", "patient_id", "outcome")),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.Column("notes", sa.Text),
    )
    op.create_index("messages_with_notes", "messages", ["patient_id"], sqlite_where=sa.text("notes IS NOT NULL"))
    for column in ("control_id", "patient_id", "state"):
        op.create_index(f"messages_by_{column}", "messages", [column])
    op.create_index("messages_by_report_id", "messages", ["report_id"], sqlite_where=sa.text("report_id IS NOT NULL"))
    for table in ("regrades", "results_seen", "report_data"):
        _index_and_guard(table)
    op.add_column("troubled_rows", sa.Column("held_for", sa.Integer, nullable=False, server_default="0"))
    for name in WORKLIST_TEXTS:
        op.add_column("worklist", sa.Column(name, sa.Text, nullable=False, server_default=""))
    for name in WORKLIST_NUMBERS:
        op.add_column("worklist", sa.Column(name, sa.Float))
    for table, name in (("events", "puts_off_scan"), ("troubled_rows", "has_alarm"), ("worklist", "is_outside_ages")):
        op.add_column(table, sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))

"""The worklist holds how to reach her and her GP, and the clinic's dates. The upgrade makes its rows afresh."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    for name in ("phone", "email", "gp_phone", "gp_email"):
        op.add_column("worklist", sa.Column(name, sa.Text, nullable=False, server_default=""))
    for name in ("meeting_day", "surgery_day", "tubes_day", "review_due_day", "consent_day"):
        op.add_column("worklist", sa.Column(name, sa.Float))

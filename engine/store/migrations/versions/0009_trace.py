"""The worklist holds her latest levels, for the small trace in her row. The upgrade makes its rows afresh."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("worklist", sa.Column("levels", sa.Text, nullable=False, server_default=""))

"""An entry can give the type of its visit, her histology, and how long she has been followed.

No row is rewritten and no seal is remade: a seal passes over these columns while they are blank.
"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for name in ("visit_type", "histology"):
        op.add_column("entries", sa.Column(name, sa.Text, nullable=False, server_default=""))
    for name in ("followed_to_day", "followed_to_age"):
        op.add_column("entries", sa.Column(name, sa.Float))

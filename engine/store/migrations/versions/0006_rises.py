"""More than one upgrade can regrade a risk, and a regrade says what the visit asks for by its own results.

The rules for a rise are applied by `service/upkeep/upgrading.py`. No seal is remade: the rows keep their values, and a
seal passes over the new column while it is 0.
"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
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
    op.create_index("regrades_by_change", "regrades", ["added_by"])
    for verb in ("update", "delete"):
        op.execute(
            f"CREATE TRIGGER regrades_no_{verb} BEFORE {verb.upper()} ON regrades "
            "BEGIN SELECT RAISE(ABORT, 'regrades is append-only'); END"
        )

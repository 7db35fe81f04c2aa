"""Protocols gain critical rules. No table changes, but an earlier version would score without them, so it must refuse.

What this means for a lab's model and lists is in `workflows/upgrading.py`, which runs in the same transaction.
"""

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    """The new revision number is the whole change."""

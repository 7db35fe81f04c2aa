"""What a user is told when a lab is not as OvScreen left it."""

from engine.core.errors import RefusalError

RESTORE_ADVICE = (
    "Restore a backup, from the File menu or with ovscreen restore. The automatic ones are in its backups folder."
)


class DamageError(RefusalError):
    """What the lab holds is not what OvScreen stored. Trying again will not help."""


def damaged(what_is_wrong: str) -> DamageError:
    return DamageError(what_is_wrong, RESTORE_ADVICE)

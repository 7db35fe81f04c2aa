"""The lab's passphrase for backups, of which it keeps only a public key, and the recovery sheet."""

from engine.core.errors import RefusalError
from engine.core.formatting import long_date, today
from engine.reports.pdf import Printout, Section
from engine.service.lab import Lab
from engine.service.reporting.documents import Batch, printed_sheet
from engine.store import audit
from engine.store.backup_encryption import KeyPair, sheet_number
from engine.store.permissions import Permission
from engine.store.settings import change_settings, read_settings

__all__ = ["KeyPair"]

SHORTEST_PASSPHRASE = 8


def check_passphrase(passphrase: str) -> None:
    if len(passphrase) < SHORTEST_PASSPHRASE:
        raise RefusalError(f"A passphrase needs at least {SHORTEST_PASSPHRASE} characters.", "Several words are best.")


def key_pair(lab: Lab, passphrase: str, replace: bool = False) -> KeyPair:
    """Give the lab's own pair if this is its passphrase, and otherwise a new one. Nothing is stored."""
    lab.actor.require(Permission.CONFIGURE)
    check_passphrase(passphrase)
    if key := lab.settings().backup_key:
        if (pair := KeyPair.of(passphrase, like=key)).key == key:
            return pair
        if not replace:
            raise RefusalError("The lab has a passphrase, and that is not it.", "Try again, or replace it.")
    return KeyPair.of(passphrase)


def _number(pair: KeyPair) -> str:
    return sheet_number(bytes.fromhex(pair.key.salt))


def set_passphrase(lab: Lab, pair: KeyPair) -> bool:
    """Encrypt the lab's backups to this pair from now on. False if they already were."""
    with lab.database.changing(Permission.CONFIGURE) as change:
        if is_new := read_settings(change.connection).backup_key != pair.key:
            change.record(audit.Kind.SETTING, f"Set the passphrase for backups, with recovery sheet {_number(pair)}")
            change_settings(change, backup_key=pair.key)
    return is_new


def recovery_sheet(lab: Lab, pair: KeyPair) -> Batch:
    facts = [["Sheet number", _number(pair)], ["Printed", long_date(today())], ["Recovery code", pair.recovery_code]]
    steps = [
        "Install OvScreen on any computer, and fetch the latest backup: a file that ends in .ovbackup.",
        "Choose File → Restore a backup, or run: ovscreen restore FILE.ovbackup",
        "Asked for the passphrase, type it or the recovery code. In the code, capitals and spaces do not matter.",
        "Choose Settings → Safe keeping → Check the lab, and import any results that came after the backup.",
    ]
    sheet = Printout(
        "Recovery sheet for backups",
        "The code below opens the lab's backups if their passphrase is forgotten. OvScreen keeps neither, so without "
        "one of them nobody can restore a backup. Keep this sheet under lock, even after the passphrase has been "
        "changed: earlier backups still need it.",
        [
            Section("", [], facts),
            Section("To restore the lab", [], [[str(number), step] for number, step in enumerate(steps, 1)]),
        ],
        caution="Whoever has this sheet and a backup can read every record. Lock it away, apart from the backups.",
        signatures=["Kept by"],
    )
    return printed_sheet(lab, f"Recovery sheet {_number(pair)}", lambda: sheet)

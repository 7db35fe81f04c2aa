"""The commands that set a lab's backups up, once."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from engine.cli.console import progress_bar, say
from engine.cli.labs import open_lab
from engine.cli.options import LabFolder
from engine.cli.service_commands import ask_passphrase, keep_safe
from engine.core.errors import RefusalError
from engine.core.folders import is_server_address

app = typer.Typer()


@app.command("set-passphrase")
def set_passphrase(
    folder: LabFolder,
    sheet: Annotated[Path, typer.Option(metavar="PDF", help="Where to write the recovery sheet, to be printed.")],
    replace: Annotated[bool, typer.Option("--replace", help="Needed if the lab has another passphrase.")] = False,
) -> None:
    """Set the passphrase that the lab's backups are encrypted with. Given it again, only write the sheet."""
    from engine.service.upkeep import backup_passphrase

    lab = open_lab(folder)
    pair = backup_passphrase.key_pair(lab, ask_passphrase(confirm=True), replace)
    backup_passphrase.recovery_sheet(lab, pair).save_as(sheet)
    if backup_passphrase.set_passphrase(lab, pair):
        say("The passphrase is set, and backups will not ask for it. Earlier backups keep the one that they had.")
    say(f"Print {sheet}, lock the sheet away, and delete the file: its code opens the backups.")
    keep_safe(lab)


@app.command("schedule-backups")
def schedule_backups(
    folder: LabFolder,
    to: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder on another disk.")] = None,
    off: Annotated[bool, typer.Option("--off", help="Stop them.")] = False,
) -> None:
    """Have this computer keep an encrypted backup of each day's work on another disk."""
    from engine.service.upkeep import backing_up

    if off == bool(to):
        raise RefusalError("Give either --to DIR or --off.")
    with progress_bar() as progress:
        first = backing_up.schedule_backups(open_lab(folder), to, progress)
    say(f"Backups are scheduled. The first is {first}." if first else "This computer makes no more scheduled backups.")


@app.command("back-up-in-background", hidden=True)
def back_up_in_background(folder: LabFolder, pause: float = 0) -> None:
    """OvScreen starts this by itself, after a change to a large lab. A shared lab's password is on standard input."""
    from engine.service.lab import Lab
    from engine.service.sharing.signing_in import sign_in
    from engine.service.upkeep import background_backup

    lab = sign_in(str(folder), sys.stdin.buffer.read().decode()) if is_server_address(folder) else Lab(folder)
    with suppress(FileNotFoundError):  # the lab's folder has been moved or deleted meanwhile
        background_backup.back_up_in_background(lab, pause)

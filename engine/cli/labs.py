"""How a command opens a lab."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from engine.cli.console import say, speak_of
from engine.core.errors import SignInError
from engine.core.folders import is_server_address

if TYPE_CHECKING:
    from engine.service.lab import Lab
    from engine.service.sharing.signing_in import SharedLab

HOW_TO_ANSWER = {
    "kept": "See them with: ovscreen recall flagged, and recall histology.",
    "moved": "To go back: ovscreen upgrade --use previous.",
    "offered": "See its effect with ovscreen upgrade, and decide with --use starter or --use previous.",
}


def tell_of_upgrade(lab: "Lab") -> None:
    from engine.service.upkeep.upgrade_choice import notice, untold_upgrade

    if lab.database.exists and (upgrade := untold_upgrade(lab)):
        say(f"{notice(upgrade)} {HOW_TO_ANSWER[upgrade.model]}")


def tell_of_damage(lab: "Lab") -> None:
    from engine.service.upkeep.backup_trouble import DAMAGED, is_known_to_be_damaged

    if is_known_to_be_damaged(lab):
        say(DAMAGED)


def tell_of_going_back(lab: "Lab") -> None:
    from engine.service.upkeep.backup_series import warning_of_going_back

    if warning := warning_of_going_back(lab):
        say(warning)


def signed_in(url: str) -> "SharedLab":
    """Sign in with the password that libpq finds or, failing that, with one that is asked for."""
    from engine.service.sharing.signing_in import sign_in

    try:
        return sign_in(url)
    except SignInError as refusal:
        if not refusal.needs_password:
            raise
        if not sys.stdin.isatty():
            raise SignInError(refusal.summary, "There is no terminal to ask at, so set PGPASSWORD.") from None
    return sign_in(url, typer.prompt("Password", hide_input=True, err=True))


def lab_at(place: Path | str) -> "Lab":
    """Give the lab in a folder or on a server, whether or not it has been started."""
    from engine.service.lab import Lab

    return signed_in(str(place)) if is_server_address(place) else Lab(place)


def open_lab(place: Path | str, may_be_new: bool = False) -> "Lab":
    lab = lab_at(place)
    if not may_be_new:
        lab.refuse_if_absent()
    tell_of_damage(lab)
    tell_of_upgrade(lab)
    tell_of_going_back(lab)
    if lab.database.exists:
        speak_of(lab.disease().people)
    return lab

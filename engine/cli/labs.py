"""How a command opens a lab."""

from pathlib import Path
from typing import TYPE_CHECKING

from engine.cli.console import say

if TYPE_CHECKING:
    from engine.service.lab import Lab

HOW_TO_ANSWER = {
    "kept": "See them with: ovscreen recall scan.",
    "moved": "To go back: ovscreen upgrade --use previous.",
    "offered": "See its effect with ovscreen upgrade, and decide with --use starter or --use previous.",
}


def tell_of_upgrade(lab: "Lab") -> None:
    from engine.service.upkeep.upgrade_choice import notice, untold_upgrade

    if lab.database.exists and (upgrade := untold_upgrade(lab)):
        say(f"{notice(upgrade)} {HOW_TO_ANSWER[upgrade.model]}")


def open_lab(folder: Path, may_be_new: bool = False) -> "Lab":
    from engine.service.lab import Lab

    lab = Lab(folder) if may_be_new else Lab.existing(folder)
    tell_of_upgrade(lab)
    return lab

"""Tells of a lab's upgrade above every page, until someone answers."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame

from engine.service.lab import Lab, Overview, Permission
from engine.service.scoring.models import Switch
from engine.service.upkeep.upgrade_choice import (
    keep_active_model,
    notice,
    preview_other_model,
    use_former_model,
    use_new_starter,
)
from ovscreen_gui.pages.models.switch_dialog import SwitchDialog
from ovscreen_gui.widgets.builders import button, label, row
from ovscreen_gui.workspace import Workspace

# For what became of the lab's model: the buttons that preview the other one, and that leave things as they are.
BUTTONS = {
    "kept": ("", "Dismiss"),
    "moved": ("Go back…", "Keep the new starter"),
    "offered": ("See the new starter…", "Keep our model"),
}


class UpgradeBanner(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._has_moved = workspace, False
        self.text = label(wrap=True)
        self._other = button("", self._preview)
        self._keep = button("", lambda: self._answer(keep_active_model, "The active model stays."))
        self.setProperty("kind", "banner")
        self.setLayout(row(self.text, self._other, self._keep, margin=8, grow=self.text))
        self.hide()
        workspace.changed.connect(self._show_lab)

    def _show_lab(self, overview: Overview) -> None:
        upgrade = overview.settings.upgrade
        self.text.setText(notice(upgrade))
        self.setVisible(bool(self.text.text()) and self._workspace.may(Permission.CONFIGURE))
        if upgrade:
            self._has_moved, (other, keep) = upgrade.model == "moved", BUTTONS[upgrade.model]
            self._other.setText(other)
            self._other.setVisible(bool(other))
            self._keep.setText(keep)

    def _answer(self, choose: Callable[[Lab], None], announcement: str) -> None:
        lab = self._workspace.lab
        self._workspace.perform("Saving", lambda progress: choose(lab), announcement, refresh=True)

    def _preview(self) -> None:
        lab = self._workspace.lab
        choose, which = (use_former_model, "previous model") if self._has_moved else (use_new_starter, "new starter")

        def ask(switch: Switch) -> None:
            dialog = SwitchDialog(self, switch)
            dialog.accepted.connect(lambda: self._answer(choose, f"The {which} scores results imported from now on."))
            dialog.open()

        self._workspace.jobs.start(
            "Scoring", lambda progress: preview_other_model(lab, progress), ask, channel=SwitchDialog
        )

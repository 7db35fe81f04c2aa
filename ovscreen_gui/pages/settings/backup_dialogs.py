"""Back the lab up, set its passphrase, and restore it."""

import datetime as dt
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QWidget

from engine.core.errors import RefusalError
from engine.core.progress import Progress
from engine.service.lab import Permission
from engine.service.upkeep.backing_up import SUFFIX, back_up
from engine.service.upkeep.backup_passphrase import KeyPair, check_passphrase, key_pair, recovery_sheet, set_passphrase
from engine.service.upkeep.restore_losses import Losses
from engine.service.upkeep.restoring import preview_restore, restore, unless_changed
from ovscreen_gui.widgets.dialogs import ask_file_to_save
from ovscreen_gui.widgets.forms import FormDialog, secret_field
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.workspace import Workspace

SET_ONCE = (
    "It is set once, and later backups do not ask for it. OvScreen does not keep it, so you get a recovery sheet to "
    "print and lock away."
)


class _AsksForPassphrase(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, title: str, about: str, verb: str) -> None:
        super().__init__(parent, workspace, title, about, verb)
        self.passphrase, self.again = secret_field("Several words are best"), secret_field()
        self.add("Passphrase", self.passphrase)
        self.add("Again", self.again)

    def _is_well_typed(self) -> bool:
        try:
            check_passphrase(self.passphrase.text())
            if self.passphrase.text() != self.again.text():
                raise RefusalError("The two passphrases differ.")
        except RefusalError as refusal:
            self.say(str(refusal))
            return False
        return True

    def _finish_with_sheet(self, announcement: str, pair: KeyPair | None) -> None:
        window = self.parentWidget()
        self.finish(announcement)
        if pair and window:
            ReportPreview(window, self.workspace, recovery_sheet(self.workspace.lab, pair)).open()


class BackupDialog(_AsksForPassphrase):
    """The first passphrase typed here becomes the lab's, if the user may set that."""

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        self._key, self._may_set = workspace.overview.settings.backup_key, workspace.may(Permission.CONFIGURE)
        about = "One file holds everything: results, reports, models, settings and the audit trail. "
        about += "Keep it on another disk. "
        if self._key:
            about += "It is encrypted with the lab's passphrase."
        elif self._may_set:
            about += f"Choose the lab's passphrase to encrypt it with. {SET_ONCE}"
        else:
            about += "The lab has no passphrase yet, so choose one for this file. The backup is lost if that is."
        super().__init__(parent, workspace, "Back up the lab", about, "Back up…")
        self.unencrypted = QCheckBox("Do not encrypt it: anyone who has the file can read every record")
        if workspace.may(Permission.PLAIN_BACKUP):
            self.form.addRow(self.unencrypted)
        self.unencrypted.toggled.connect(self._show_fields)
        self._show_fields()

    @property
    def _needs_passphrase(self) -> bool:
        return not (self._key or self.unencrypted.isChecked())

    def _show_fields(self) -> None:
        self.show_only(dict.fromkeys((self.passphrase, self.again), self._needs_passphrase))

    def focus_first(self) -> None:
        (self.passphrase if self._needs_passphrase else self.submit_button).setFocus()

    def submit(self) -> None:
        if self._needs_passphrase and not self._is_well_typed():
            return
        name = f"ovscreen-{dt.date.today()}{SUFFIX}"
        if not (path := ask_file_to_save(self, "Back up the lab", name, f"OvScreen backup (*{SUFFIX})")):
            return
        lab, passphrase, is_first = self.workspace.lab, self.passphrase.text(), self._needs_passphrase and self._may_set
        lock = "" if self.unencrypted.isChecked() else self._key or passphrase

        def work(progress: Progress) -> KeyPair | None:
            pair = key_pair(lab, passphrase) if is_first else None
            back_up(lab, path, pair.key if pair else lock, progress)
            if pair:
                set_passphrase(lab, pair)
            return pair

        self.attempt("Backing up", work, partial(self._finish_with_sheet, f"Saved {path}."))


class PassphraseDialog(_AsksForPassphrase):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        is_set = workspace.overview.settings.backup_key is not None
        about = (
            "Type the lab's passphrase to check it, and to print its recovery sheet again."
            if is_set
            else f"Every backup that leaves the lab is encrypted with it. {SET_ONCE}"
        )
        super().__init__(parent, workspace, "The passphrase for backups", about, "Continue")
        self.replace = QCheckBox("Replace it with this new one. Earlier backups still need the old one, or its sheet")
        self.form.addRow(self.replace)
        self.show_only({self.replace: is_set})

    def submit(self) -> None:
        lab, passphrase, replace = self.workspace.lab, self.passphrase.text(), self.replace.isChecked()

        def work(progress: Progress) -> tuple[str, KeyPair]:
            pair = key_pair(lab, passphrase, replace)
            return "The passphrase is set." if set_passphrase(lab, pair) else "That is the lab's passphrase.", pair

        if self._is_well_typed():
            self.attempt("Saving", work, lambda outcome: self._finish_with_sheet(*outcome))


class RestoreDialog(FormDialog):
    """Its button first says what the restore would take away, and then restores."""

    def __init__(self, parent: QWidget, workspace: Workspace, path: Path, is_locked: bool) -> None:
        about = (
            "The lab goes back to how it was when this backup was made. What it holds now is first kept in its "
            "backups folder."
        )
        super().__init__(parent, workspace, f"Restore the lab from {path.name}?", about, "Restore")
        self._path, self.passphrase = path, secret_field("Or the code on the recovery sheet")
        self._losses: Losses | None = None
        self.add("Passphrase", self.passphrase)
        self.show_only({self.passphrase: is_locked})
        self.submit_button.setText("Check")
        if not is_locked:
            self.submit()

    def submit(self) -> None:
        lab, passphrase = self.workspace.lab, self.passphrase.text()
        if self._losses is None:
            self.attempt("Checking", partial(preview_restore, lab, self._path, passphrase), self._checked)
            return
        work = partial(restore, lab, self._path, passphrase, tell=unless_changed(self._losses))
        self.attempt(
            "Restoring",
            work,
            lambda kept: self.finish("Restored the lab." + (f" What it held is in {kept}." if kept else "")),
        )

    def _checked(self, losses: Losses) -> None:
        self._losses = losses
        self.submit_button.setText("Restore")
        self.show_only({self.passphrase: False})
        self.say("\n".join(losses.lines))
        self.focus_first()

    def refused(self, refusal: RefusalError) -> None:
        self._losses = None
        self.submit_button.setText("Check")
        self.say(str(refusal))  # with no refresh, which a damaged lab would answer with its error again

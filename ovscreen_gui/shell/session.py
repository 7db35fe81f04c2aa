"""Who is at the window: signing in and out of a shared lab, locking it, and asking for the password again."""

from collections.abc import Callable
from contextlib import suppress

from PySide6.QtCore import QEvent, QObject, QTimer, Signal
from PySide6.QtWidgets import QApplication, QDialog, QMenu, QMessageBox, QWidget

from engine.core.errors import RefusalError
from engine.core.folders import default_lab, is_server_address, remembered_address_file
from engine.core.outputs import write_bytes
from engine.service.lab import Lab
from engine.service.sharing.signing_in import SharedLab
from ovscreen_gui.shell.idle_timer import IdleTimer
from ovscreen_gui.shell.sign_in import SignInView
from ovscreen_gui.widgets.forms import FormDialog, secret_field
from ovscreen_gui.workspace import Workspace

OWN_LAB = "Use this computer's own lab"


def _names_nobody(dialog: QDialog) -> bool:
    """That is so of a fault, and of the question before quitting."""
    return isinstance(dialog, QMessageBox) and dialog.icon() != QMessageBox.Icon.Warning


class IdentityDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, lab: SharedLab, then: Callable[[], object]) -> None:
        about = f"The signature is recorded under the account {lab.actor.account}."
        super().__init__(parent, workspace, "Enter your password to sign", about, "Sign")
        self._lab, self._then, self.password = lab, then, secret_field()
        self.add("Password", self.password)

    def submit(self) -> None:
        password = self.password.text()
        self.password.setText("")
        self.attempt("Checking", lambda progress: self._lab.confirm_password(password), self._confirmed)

    def _confirmed(self, _: None) -> None:
        self.accept()
        if not self._cancelled.is_set():
            self._then()

    def refused(self, refusal: RefusalError) -> None:
        self.say(str(refusal))
        self.focus_first()


class Session(QObject):
    covered = Signal(bool)  # whether `view` is to be shown, and the lab hidden

    def __init__(self, window: QWidget, workspace: Workspace, place: str) -> None:
        super().__init__(window)
        self._window, self._workspace, self.is_covered = window, workspace, False
        self._remembers = place == default_lab()  # a window that was told which lab to open changes no default
        self._untried = place if is_server_address(place) else ""
        self._hidden: list[QDialog] = []
        self.view, self.idle = SignInView(workspace.jobs), IdleTimer(self)
        self.view.signed_in.connect(self._enter)
        self.view.left.connect(self._leave)
        self.idle.ran_out.connect(self.lock)
        workspace.sign_in_wanted.connect(self._ask_to_sign_in)
        workspace.identity_wanted.connect(self._ask_for_password)
        workspace.watcher.shut_out.connect(self.lock)
        workspace.switched.connect(self._switched)

    def connect_to_lab(self) -> None:
        self._cover()
        self.view.ask_to_sign_in("", "Cancel")

    def lock(self, message: str = "") -> None:
        if isinstance(lab := self._workspace.own_lab, SharedLab):
            self._cover()
            self.view.ask_to_unlock(lab, message)

    def _ask_to_sign_in(self, url: str, message: str) -> None:
        if self.is_covered and not self.view.locked and not message:  # she may be typing already
            return
        self._cover()
        self.view.ask_to_sign_in(url, OWN_LAB, message)
        if self._untried and not self.view.message.text():
            self.view.try_without_asking(self._untried)
        self._untried = ""

    def _ask_for_password(self, parent: QWidget, lab: SharedLab, then: Callable[[], object]) -> None:
        IdentityDialog(parent, self._workspace, lab, then).open()

    def _enter(self, lab: Lab) -> None:
        if lab is self._workspace.own_lab:
            self._uncover()
            if not self._workspace.watcher.is_following(lab):
                self._workspace.refresh()
        else:
            self._workspace.open(lab)

    def _leave(self) -> None:
        workspace = self._workspace
        if self.view.locked:
            workspace.sign_out()
        elif workspace.is_signed_out:
            workspace.open(Lab(workspace.home))
        else:
            self._uncover()

    def _switched(self) -> None:
        """Nothing that was begun in one lab, or by one person, may be finished in another or by another."""
        for dialog in reversed(self._hidden):
            with suppress(RuntimeError):  # its job has ended meanwhile, and closed it
                dialog.reject()
        self._hidden.clear()
        if self._workspace.is_signed_out:
            return
        self._uncover()
        if self._remembers:
            lab = self._workspace.own_lab
            with suppress(RefusalError):  # she will only have to type it again
                write_bytes(remembered_address_file(), lab.place.encode() if lab.is_shared else b"")

    def _cover(self) -> None:
        self.is_covered = True
        self.idle.stop()
        self.covered.emit(True)
        self._hide_dialogs()
        if application := QApplication.instance():
            application.installEventFilter(self)

    def _hide_dialogs(self) -> None:
        if not self.is_covered:
            return
        for menu in self._window.findChildren(QMenu):
            menu.close()
        for dialog in self._window.findChildren(QDialog):
            if dialog.isVisible() and dialog.isModal():
                self._hidden.append(dialog)
                dialog.hide()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A job that ends while the window is locked may open a report, or a refusal that names a woman."""
        if event.type() == QEvent.Type.Show and isinstance(watched, QDialog) and not _names_nobody(watched):
            QTimer.singleShot(0, self, self._hide_dialogs)
        return False

    def _uncover(self) -> None:
        self.close()
        self.covered.emit(False)
        hidden, self._hidden = self._hidden, []
        for dialog in hidden:
            with suppress(RuntimeError):
                dialog.show()
        if self._workspace.own_lab.is_shared:
            self.idle.start()

    def close(self) -> None:
        self.is_covered = False
        self.idle.stop()
        if application := QApplication.instance():
            application.removeEventFilter(self)

"""What the window shows in place of a shared lab, until someone has signed in or unlocked it."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFormLayout, QLabel, QLineEdit, QWidget

from engine.core.errors import RefusalError, SignInError
from engine.core.progress import Progress
from engine.service.sharing.signing_in import SharedLab, read_address, sign_in
from ovscreen_gui.jobs import Jobs
from ovscreen_gui.widgets.builders import STRETCH, button, column, label, panel, row
from ovscreen_gui.widgets.forms import address_field, secret_field
from ovscreen_gui.widgets.theme import ICON

CARD_WIDTH = 560


def sign_in_as_typed(address: str, account: str, password: str) -> SharedLab:
    """An empty password does only where the server wants none, and never stands for one that libpq has found."""
    lab = sign_in(address, password, account.strip())
    if not password and lab.uses_password:
        lab.close()
        raise SignInError("Enter your password.", needs_password=True)
    return lab


class SignInView(QWidget):
    signed_in = Signal(object)  # the lab, which is the one that was locked if it has only been unlocked
    left = Signal()  # by the button that is not for signing in

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self.locked: SharedLab | None = None
        self.title, self.about = label(kind="title"), label(kind="muted", wrap=True)
        self.address, self.account, self.password = address_field(), QLineEdit(maxLength=63), secret_field()
        self._form = QFormLayout(fieldGrowthPolicy=QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for caption, field in (("Address", self.address), ("Account", self.account), ("Password", self.password)):
            field.setAccessibleName(caption)
            field.returnPressed.connect(self._submit)
            self._form.addRow(caption, field)
        self.message = label(wrap=True)
        self._banner = panel(column(self.message, margin=10), "banner")
        self._leave, self._enter = button("", self._give_up), button("", self._submit, "primary")
        logo = QLabel()
        logo.setPixmap(QIcon(str(ICON)).pixmap(36, 36))
        parts = (row(logo, self.title, STRETCH, spacing=12), self.about, self._form, self._banner)
        card = panel(column(*parts, row(self._leave, STRETCH, self._enter), spacing=14, margin=24), "card")
        card.setFixedWidth(CARD_WIDTH)
        self.setLayout(column(STRETCH, row(STRETCH, card, STRETCH), STRETCH))

    def ask_to_sign_in(self, url: str, leaving: str, message: str = "") -> None:
        """`leaving` is the text of the other button."""
        self.locked, account = None, ""
        try:
            address = read_address(url) if url else None
            url, account = (str(address.for_account("")), address.account) if address else ("", "")
        except RefusalError as refusal:  # it is not shown, since it may hold a password
            url, message = "", str(refusal)
        self.address.setText(url)
        self.address.setCursorPosition(0)
        self.account.setText(account)
        about = "Your lab's manager can give you its address and your account. The password is never kept."
        self._show("Sign in to a shared lab", about, "Sign in", leaving, message)

    def ask_to_unlock(self, lab: SharedLab, message: str) -> None:
        self.locked = lab
        about = f"{lab.actor.account} is signed in. Whatever was open is still there."
        self._show("OvScreen is locked", about, "Unlock", "Sign in as someone else", message)

    def _show(self, title: str, about: str, entering: str, leaving: str, message: str) -> None:
        self._jobs.drop(self)
        for part, text in ((self.title, title), (self.about, about), (self._enter, entering), (self._leave, leaving)):
            part.setText(text)
        for field in (self.address, self.account):
            self._form.setRowVisible(field, not self.locked)
        self._form.setRowVisible(self.password, not self.locked or self.locked.uses_password)
        self._say(message)

    def _say(self, message: str) -> None:
        self.message.setText(message)
        self._banner.setVisible(bool(message))
        self._enter.setEnabled(True)
        self.password.setText("")  # unlike clearing, it cannot be undone
        empty = (field for field in (self.address, self.account, self.password) if not field.text())
        next((field for field in empty if field.isVisibleTo(self)), self._enter).setFocus()

    def try_without_asking(self, url: str) -> None:
        """The password may be where libpq looks for it, or the server may want none."""
        self._attempt(lambda: sign_in(url), is_typed=False)

    def _submit(self) -> None:
        address, account, password, lab = self.address.text(), self.account.text(), self.password.text(), self.locked

        def enter() -> SharedLab:
            if not lab:
                return sign_in_as_typed(address, account, password)
            if lab.uses_password:
                lab.confirm_password(password)
            lab.refresh_actor()
            return lab

        if self._enter.isEnabled():
            self._enter.setEnabled(False)
            self._attempt(enter, is_typed=True)

    def _attempt(self, enter: Callable[[], SharedLab], is_typed: bool) -> None:
        def work(progress: Progress) -> SharedLab | RefusalError:
            try:
                return enter()
            except RefusalError as refusal:
                return refusal

        def done(outcome: SharedLab | RefusalError) -> None:
            if isinstance(outcome, SharedLab):
                self._say("")
                self.signed_in.emit(outcome)
            elif is_typed or not (isinstance(outcome, SignInError) and outcome.needs_password):
                self._say(str(outcome))

        self._jobs.start("Signing in", work, done, lambda: self._say(""), channel=self)

    def _give_up(self) -> None:
        self._jobs.drop(self)
        self._say("")
        self.left.emit()

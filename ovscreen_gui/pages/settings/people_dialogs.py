"""Share a lab, add a person to it, and change a role or a password."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from engine.core.progress import Progress
from engine.service.sharing import people
from engine.service.sharing.moving import share
from engine.service.sharing.people import Member, Role
from engine.service.sharing.signing_in import SharedLab, sign_in
from ovscreen_gui.widgets.builders import Choice
from ovscreen_gui.widgets.forms import FormDialog, address_field, secret_field
from ovscreen_gui.workspace import Workspace

PASSWORD_HINT = f"At least {people.SHORTEST_PASSWORD} characters"


def _roles(chosen: Role) -> Choice:
    choice = Choice("Role", {role.value: f"{role.title()}: {each.lower()}" for role, each in people.DUTIES.items()})
    choice.show_value(chosen.value)
    return choice


class ShareDialog(FormDialog):
    IF_STOPPED = "Stopped. The lab has not been moved."

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        about = (
            "The whole lab moves to an empty PostgreSQL database, and the copy on this computer is retired, so that "
            "there is only ever one. Your IT department makes the database, and has the account that owns it: see "
            "Help → Manual. The backups in the lab's folder are encrypted with its passphrase or, if it has none, "
            "deleted. You can then add the lab's people."
        )
        super().__init__(parent, workspace, "Share this lab", about, "Move the lab")
        self.address, self.account, self.password = address_field(), QLineEdit(maxLength=63), secret_field()
        self.add("Address", self.address)
        self.add("Owner's account", self.account)
        self.add("Password", self.password)
        self.keeps_backups = QCheckBox("Keep this computer's backups as they are, not encrypted")
        self.form.addRow(self.keeps_backups)

    def submit(self) -> None:
        lab, typed = self.workspace.own_lab, (self.address.text(), self.password.text(), self.account.text().strip())
        keeps_backups = self.keeps_backups.isChecked()

        def move(progress: Progress) -> tuple[SharedLab, str]:
            shared = sign_in(*typed)
            if not lab.database.exists:
                lab.change()
            return shared, share(lab, shared, progress, keeps_backups)

        self.attempt("Moving the lab", move, self._moved)

    def _moved(self, moved: tuple[SharedLab, str]) -> None:
        shared, of_backups = moved
        self.accept()
        self.workspace.open(shared)
        self.workspace.announced.emit(f"The lab is shared. Now add its people, with at least one manager. {of_backups}")


class AddPersonDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, lab: SharedLab) -> None:
        about = (
            "Each person's role can do all that those before it can. An account that the server has already keeps "
            "its own password, and needs none here."
        )
        super().__init__(parent, workspace, "Add a person", about, "Add")
        self._lab, self.account, self.role = lab, QLineEdit(maxLength=people.LONGEST_ACCOUNT), _roles(Role.VIEWER)
        self.password, self.again = secret_field(PASSWORD_HINT), secret_field()
        self.add("Account", self.account)
        self.add("Role", self.role)
        self.add("First password", self.password)
        self.add("Again", self.again)

    def submit(self) -> None:
        account, role, password = self.account.text().strip(), Role(self.role.currentData()), self.password.text()

        def add(progress: Progress) -> str:
            is_new = people.needs_password(self._lab, account)
            people.add_person(self._lab, account, role, password)
            return f"Added {account} as a {role}." + ("" if is_new else " That account keeps the password that it had.")

        if password != self.again.text():
            self.say("The two passwords differ.")
        else:
            self.attempt("Adding", add, self.finish)


class RoleDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, lab: SharedLab, member: Member) -> None:
        about = "It applies at once, even where that account is signed in."
        super().__init__(parent, workspace, f"Change the role of {member.account}", about, "Change")
        self._change, self._account = partial(people.change_role, lab, member.account), member.account
        self.role = _roles(member.role)
        self.add("Role", self.role)

    def submit(self) -> None:
        role = Role(self.role.currentData())
        told = f"{self._account} is now a {role}."
        self.attempt("Saving", lambda progress: self._change(role), lambda _: self.finish(told))


class PasswordDialog(FormDialog):
    """It first asks for the user's own, so that a window left open cannot be used to take an account."""

    def __init__(self, parent: QWidget, workspace: Workspace, lab: SharedLab, account: str) -> None:
        is_own = account == lab.actor.account
        title = "Change your password" if is_own else f"Give {account} a new password"
        super().__init__(parent, workspace, title, "The lab's server checks it. OvScreen does not keep it.", "Change")
        self._lab, self._account = lab, account
        self.own, self.password, self.again = secret_field(), secret_field(PASSWORD_HINT), secret_field()
        self.add("Present password" if is_own else "Your own password", self.own)
        self.add("New password", self.password)
        self.add("Again", self.again)
        self.show_only({self.own: lab.uses_password})

    def submit(self) -> None:
        lab, own, password = self._lab, self.own.text(), self.password.text()

        def change(progress: Progress) -> None:
            if lab.uses_password:
                lab.confirm_password(own)
            people.set_password(lab, self._account, password)

        if password != self.again.text():
            self.say("The two passwords differ.")
        else:
            self.attempt("Saving", change, lambda _: self.finish(f"{self._account} has a new password."))

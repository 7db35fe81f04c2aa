"""The people of a shared lab and their roles or, in a lab of one's own, the way to share it."""

from PySide6.QtWidgets import QCheckBox

from engine.service.lab import Permission
from engine.service.sharing import people
from engine.service.sharing.people import Member
from engine.service.sharing.second_person import require_second_person
from engine.service.sharing.signing_in import SharedLab
from ovscreen_gui.pages.lab_page import LabPage
from ovscreen_gui.pages.settings.people_dialogs import AddPersonDialog, PasswordDialog, RoleDialog, ShareDialog
from ovscreen_gui.widgets.builders import STRETCH, button, column, label, panel, row
from ovscreen_gui.widgets.dialogs import confirm
from ovscreen_gui.widgets.tables import Cell, TableView
from ovscreen_gui.workspace import Workspace

NOT_SHARED = (
    "This lab is a folder that only your account on this computer can open. Shared on your hospital's PostgreSQL "
    "server, it can be used from several computers at once, and each person signs in with her own account and role."
)
SECOND_PERSON = (
    "Whoever entered a Severe woman's latest results, or made the change that a report is amended for, cannot "
    "authorise that report."
)


class PeoplePage(LabPage):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._members: list[Member] = []
        sharing = row(button("Share this lab…", self.share, "primary"), STRETCH)
        self._alone = panel(column(label("Work as a team", "heading"), label(NOT_SHARED, "muted", wrap=True), sharing))
        self.table = TableView("People", shows_users_words=True)
        self.table.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.table.selectionModel().selectionChanged.connect(self._offer_changes)
        self._changes = (
            button("Change role…", self._change_role),
            button("Reset password…", self._reset_password),
            button("Remove…", self._remove),
        )
        add = button("Add a person…", self._add, "primary")
        self.second_person = QCheckBox("Require a second person to authorise an amended or a Severe report")
        self.second_person.clicked.connect(self._set_second_person)
        workspace.offer(Permission.PEOPLE, add, *self._changes)
        workspace.let_edit(Permission.CONFIGURE, self.second_person)
        actions = row(add, *self._changes, STRETCH, button("Change my password…", self.change_own_password))
        rule = column(self.second_person, label(SECOND_PERSON, "caption", wrap=True), spacing=2)
        self._together = panel(column(self.table, actions, rule, spacing=14))
        self._together.hide()
        self.setLayout(column(self._alone, self._together, STRETCH, margin=16))
        workspace.news_arrived.connect(self._lab_changed)

    @property
    def _lab(self) -> SharedLab | None:
        return lab if isinstance(lab := self._workspace.lab, SharedLab) else None

    @property
    def _selected(self) -> Member | None:
        return next((self._members[place] for place in self.table.selected_rows()), None)

    def _load(self) -> None:
        lab = self._lab
        self._alone.setVisible(not lab)
        self._together.setVisible(bool(lab))
        self.second_person.setChecked(self._workspace.overview.settings.second_person)
        if lab:
            self._workspace.jobs.start(
                "Listing the people",
                lambda progress: people.list_people(lab) if lab.database.exists else [],
                self._list,
                channel=self,
            )

    def _list(self, members: list[Member]) -> None:
        wanted = self._selected.account if self._selected else ""
        self._members = members
        rows = [
            [
                Cell(each.account),
                Cell(each.name),
                Cell(each.role.title()),
                Cell(
                    "Owns the database, for the IT department" if each.is_owner else people.DUTIES[each.role], "muted"
                ),
            ]
            for each in members
        ]
        self.table.fill_with(["Account", "Name", "Role", "Does"], rows)
        self.table.selectRow(next((place for place, each in enumerate(members) if each.account == wanted), 0))
        self._offer_changes()

    def _offer_changes(self) -> None:
        for change in self._changes:
            change.setEnabled(bool(self._selected and not self._selected.is_owner))

    def share(self) -> None:
        workspace = self._workspace
        if workspace.own_lab.is_shared:  # it is the demo that is in view
            workspace.leave_demo()
        else:
            workspace.in_own_lab(lambda: ShareDialog(self, workspace).open())

    def _add(self) -> None:
        if lab := self._lab:
            AddPersonDialog(self, self._workspace, lab).open()

    def _change_role(self) -> None:
        if (lab := self._lab) and (member := self._selected):
            RoleDialog(self, self._workspace, lab, member).open()

    def _reset_password(self) -> None:
        if (lab := self._lab) and (member := self._selected):
            PasswordDialog(self, self._workspace, lab, member.account).open()

    def change_own_password(self) -> None:
        if lab := self._lab:
            PasswordDialog(self, self._workspace, lab, lab.actor.account).open()

    def _remove(self) -> None:
        if not ((lab := self._lab) and (member := self._selected)):
            return
        account, consequence = member.account, "That account is shut out at once. What it did stays on record."
        if confirm(self, f"Remove {account} from the lab?", consequence, "Remove"):
            self._workspace.jobs.start("Removing", lambda progress: people.remove_person(lab, account), self._removed)

    def _removed(self, told: str) -> None:
        self._workspace.announced.emit(told)
        self._workspace.refresh()

    def _set_second_person(self, is_required: bool) -> None:
        lab, needs = self._workspace.lab, "now needs a" if is_required else "no longer needs a"
        self.second_person.setChecked(not is_required)  # until it has been stored
        told = f"An amended or a Severe report {needs} second person."
        self._workspace.perform("Saving", lambda progress: require_second_person(lab, is_required), told, refresh=True)

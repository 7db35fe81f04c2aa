"""The risk groups that a lab adds, each with its incidence, the source of that, and a protocol."""

from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from engine.core.formatting import listed, plain_number
from engine.domain.incidence import Incidence
from engine.service.lab import Permission
from engine.service.scoring.lab_rules import LONGEST_GROUP_NAME, remove_risk_group, save_risk_group
from ovscreen_gui.widgets.builders import STRETCH, Choice, button, clear, column, label, panel, row
from ovscreen_gui.widgets.dialogs import confirm
from ovscreen_gui.workspace import Workspace

USUAL_AGES = (30, 40, 50, 60, 70, 80)
ABOUT = (
    "OvScreen has figures for {genes}. For any other group, such as Lynch syndrome or a family history, enter "
    "published ones: at least two ages, the first with 0 if none is diagnosed by then. Her risk is never taken to be "
    "below the population’s, nor her protocol milder. A change applies to later results."
)
IF_REMOVED = "Its figures stay in the audit trail. If OvScreen has its own for that gene, those come back."


class RiskGroupEditor(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._wanted = workspace, ""
        self._shown: tuple[object, ...] = ()
        self.group, self.protocol = Choice("Risk group", {}, self._show), Choice("Protocol", {})
        self.name = QLineEdit(placeholderText="As in your files", maxLength=LONGEST_GROUP_NAME)
        self.source = QLineEdit(placeholderText="The paper or guideline; it is printed on her reports", maxLength=300)
        for field in (self.group, self.protocol, self.name):
            field.setFixedWidth(260)
        self.percent: dict[int, QLineEdit] = {}
        self._ages = row(spacing=4)
        form = QFormLayout()
        form.addRow("Risk group", self.group)
        form.addRow("Name", self.name)
        form.addRow("% diagnosed by age", self._ages)
        form.addRow("Source", self.source)
        form.addRow("Protocol", self.protocol)
        self.remove_button = button("Remove…", self._remove)
        actions = panel(row(self.remove_button, STRETCH, button("Save", self._save, "primary")))
        workspace.offer(Permission.CONFIGURE, actions)
        workspace.let_edit(Permission.CONFIGURE, self.source, self.protocol)
        self._about = label("", "caption", wrap=True)
        self.setLayout(column(form, self._about, actions, STRETCH, spacing=12, margin=16))
        workspace.follow(self._show_lab)

    @property
    def _incidence(self) -> Incidence:
        return self._workspace.overview.incidence

    def _show_lab(self) -> None:
        protocols = list(self._workspace.overview.protocols)
        stored = (self._incidence, protocols, self._workspace.lab.actor)
        if stored != self._shown:  # or what is being typed would be wiped
            self._shown = stored
            genes = list(self._workspace.overview.disease.incidence.cumulative_percent) or ["the population alone"]
            self._about.setText(ABOUT.format(genes=listed(genes, len(genes))))
            self.protocol.offer({name: name for name in protocols})
            self.group.offer({"": "A new group"} | {name: name for name in self._incidence.groups})
            self.group.show_value(self._wanted)
            self._show(self.group.currentData())

    def _show(self, name: str) -> None:
        self._wanted, group = name, self._incidence.groups.get(name)
        figures = self._incidence.cumulative_percent[name] if group else {}
        self.name.setText(name)
        may_edit = self._workspace.may(Permission.CONFIGURE)
        self.name.setReadOnly(bool(group) or not may_edit)
        self.source.setText(group.source if group else "")
        self.protocol.show_value(group.protocol if group else self._workspace.overview.disease.carriers_protocol)
        self.remove_button.setVisible(bool(group))
        clear(self._ages)
        self.percent = {
            age: QLineEdit(plain_number(figures[age]) if age in figures else "")
            for age in sorted({*USUAL_AGES, *figures})
        }
        for age, field in self.percent.items():
            field.setAccessibleName(f"Percentage diagnosed by {age}")
            field.setFixedWidth(58)
            field.setReadOnly(not may_edit)
            self._ages.addLayout(column(label(str(age), "caption"), field, spacing=2))
        self._ages.addStretch(1)

    def _save(self) -> None:
        percent = {
            age: field.text().strip().replace(",", ".") for age, field in self.percent.items() if field.text().strip()
        }
        self._wanted, lab = " ".join(self.name.text().split()), self._workspace.lab
        given = (self._wanted, percent, self.source.text(), self.protocol.currentData())
        self._workspace.perform(
            "Saving", lambda progress: save_risk_group(lab, *given), "Risk group saved.", refresh=True
        )

    def _remove(self) -> None:
        lab, name = self._workspace.lab, self.group.currentData()
        if confirm(self, f"Remove {name}?", IF_REMOVED, "Remove"):
            self._workspace.perform("Saving", lambda progress: remove_risk_group(lab, name), "Removed.", refresh=True)

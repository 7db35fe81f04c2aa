"""The lab's letterhead, protocol and markers."""

from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget

from engine import __version__
from engine.reports.wording import NOT_A_DEVICE
from engine.workflows.lab import Overview
from ovscreen_gui.tables import Cell, Table
from ovscreen_gui.widgets import STRETCH, button, column, label, panel, row, scrolling
from ovscreen_gui.workspace import Workspace


class SettingsPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.name = QLineEdit(placeholderText="As it should head each report", maxLength=120)
        self.address = QLineEdit(placeholderText="Address, telephone or e-mail", maxLength=240)
        self.paper, self.protocol = QComboBox(), QComboBox()
        self.paper.addItem("A4", "a4")
        self.paper.addItem("Letter", "letter")
        for choice in (self.paper, self.protocol):
            choice.setFixedWidth(160)
        self.save_button = button("Save", self._save, "primary")
        form = QFormLayout()
        form.addRow("Lab name", self.name)
        form.addRow("Contact", self.address)
        form.addRow("Paper", self.paper)
        about_protocol = label("For results imported from now on. Carriers always have their own.", "caption")
        form.addRow("Protocol", row(self.protocol, about_protocol, STRETCH))
        self.protocol.setAccessibleName("Protocol")

        self.markers = Table("Markers")
        self.marker_name = QLineEdit(placeholderText="Name, as in your files", maxLength=60)
        self.marker_unit = QLineEdit(placeholderText="Unit", maxLength=20)
        self.marker_is_log = QCheckBox("On a log scale, such as NPX")
        self.add_button = button("Add marker", self._add_marker)
        self.about = label(kind="caption", wrap=True)
        lab = column(label("Lab", "heading"), form, row(STRETCH, self.save_button), margin=16)
        adding = row(self.marker_name, self.marker_unit, self.marker_is_log, self.add_button)
        markers = column(label("Markers", "heading"), self.markers, adding, margin=16)
        content = panel(
            column(
                label("Settings", "title"),
                panel(lab, "card"),
                panel(markers, "card"),
                self.about,
                STRETCH,
                spacing=12,
            )
        )
        content.setMaximumWidth(900)
        self.setLayout(column(scrolling(content)))
        workspace.changed.connect(self._show_lab)

    def _show_lab(self, overview: Overview) -> None:
        settings = overview.settings
        self.name.setText(settings.name)
        self.address.setText(settings.address)
        self.paper.setCurrentIndex(self.paper.findData(settings.paper))
        self.protocol.clear()
        self.protocol.addItems(overview.protocols)
        self.protocol.setCurrentText(settings.protocol)
        self.markers.fill_with(
            ["Marker", "Unit", "LOINC", "Use", "Also known as"],
            [
                [
                    Cell(marker.name),
                    Cell(marker.unit),
                    Cell(marker.loinc),
                    Cell("Scored") if marker.name in overview.scored else Cell("Shown only", "muted"),
                    Cell(", ".join(marker.aliases), "muted"),
                ]
                for marker in overview.markers
            ],
        )
        self.about.setText(f"This lab is kept in {self._workspace.lab.folder}\nOvScreen {__version__}. {NOT_A_DEVICE}")

    def _save(self) -> None:
        lab = self._workspace.lab
        changes = {
            "name": self.name.text().strip(),
            "address": self.address.text().strip(),
            "paper": self.paper.currentData(),
            "protocol": self.protocol.currentText(),
        }
        self._workspace.perform("Saving", lambda progress: lab.change(**changes), "Settings saved.", refresh=True)

    def _add_marker(self) -> None:
        lab, name, unit = self._workspace.lab, self.marker_name.text().strip(), self.marker_unit.text()
        is_log = self.marker_is_log.isChecked()
        self._workspace.perform(
            "Saving",
            lambda progress: lab.add_marker(name, unit, log_scale=is_log),
            f"Added {name}.",
            refresh=True,
        )

"""The Settings page: the lab's letterhead, rules, markers and people, its safe keeping and its audit trail."""

from pathlib import Path
from typing import get_args

from PySide6.QtCore import QBuffer, QSize, Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QCheckBox, QFormLayout, QLabel, QLineEdit, QTabWidget, QWidget

from engine import __version__
from engine.core.errors import RefusalError
from engine.core.formatting import DateFormat, written_date
from engine.domain.protocol import CARRIERS_PROTOCOL
from engine.reports.wording import small_print
from engine.service.lab import Overview, Permission
from engine.service.reporting.documents import set_logo
from ovscreen_gui.pages.settings.audit import AuditViewer
from ovscreen_gui.pages.settings.backups_and_checks import BackupsAndChecks
from ovscreen_gui.pages.settings.people import PeoplePage
from ovscreen_gui.pages.settings.risk_groups import RiskGroupEditor
from ovscreen_gui.pages.settings.rule_editors import IncidenceEditor, ProtocolEditor
from ovscreen_gui.widgets.builders import STRETCH, Choice, Scrolling, button, column, label, panel, row
from ovscreen_gui.widgets.dialogs import ask_file_to_open
from ovscreen_gui.widgets.tables import Cell, TableView
from ovscreen_gui.workspace import Workspace

LOGO_PIXELS = QSize(430, 130)  # 300 to the inch, as a report prints it
EXAMPLE_DAY = 19_807.0  # a 25th, which cannot be taken for a month


def _small_png(path: Path) -> bytes:
    image = QImage(str(path))
    if image.isNull():
        raise RefusalError(f"{path.name} is not a picture that OvScreen can read.", "Choose a PNG or JPEG file.")
    buffer = QBuffer()
    image.scaled(LOGO_PIXELS, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation).save(
        buffer, "PNG"
    )  # type: ignore[call-overload]
    return bytes(buffer.data().data())


class LabSettings(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.name = QLineEdit(placeholderText="As it should head each report", maxLength=120)
        self.address = QLineEdit(placeholderText="Address, telephone or e-mail", maxLength=240)
        self.contact_name = QLineEdit(placeholderText="Whom letters say to ask for; else their sender", maxLength=80)
        self.copies_invitations = QCheckBox("Copy each invitation to her GP")
        self.signer = QLineEdit(
            placeholderText="As it should be printed on the reports that you authorise", maxLength=80
        )
        self.paper = Choice("Paper", {"a4": "A4", "letter": "Letter"})
        self.dates = Choice("Dates", {style: written_date(EXAMPLE_DAY, style) for style in get_args(DateFormat)})
        self.protocol = Choice("Protocol", {})
        for choice in (self.paper, self.dates, self.protocol):
            choice.setFixedWidth(160)
        self.second_opinion = QCheckBox("Print the second opinion on reports")
        self.logo, self.remove_logo = QLabel(), button("Remove", lambda: self._set_logo(None))
        self.about = label(kind="caption", wrap=True)
        form = QFormLayout()
        form.addRow("Lab name", self.name)
        form.addRow("Contact", self.address)
        form.addRow("Named contact", self.contact_name)
        logo_actions = panel(row(button("Choose…", self._choose_logo), self.remove_logo))
        form.addRow("Logo", row(self.logo, logo_actions, STRETCH))
        form.addRow("Paper", self.paper)
        form.addRow("Dates", self.dates)
        about_protocol = label("For results imported from now on. Carriers always have their own.", "caption")
        form.addRow("Protocol", row(self.protocol, about_protocol, STRETCH))
        form.addRow("Reports", self.second_opinion)
        form.addRow("Letters", self.copies_invitations)
        form.addRow("Your name", self.signer)
        self.setLayout(
            column(form, row(STRETCH, button("Save", self._save, "primary")), STRETCH, self.about, margin=16)
        )
        for field in (self.name, self.address, self.contact_name, self.signer):
            field.returnPressed.connect(self._save)
        workspace.offer(Permission.CONFIGURE, logo_actions)
        workspace.let_edit(Permission.CONFIGURE, self.name, self.address, self.paper, self.dates, self.protocol)
        workspace.let_edit(Permission.CONFIGURE, self.contact_name, self.copies_invitations)
        self._shown: tuple[object, ...] = ()
        workspace.follow(self._show_lab)

    def _show_lab(self, overview: Overview) -> None:
        settings, logo = overview.settings, QPixmap.fromImage(QImage.fromData(overview.logo))
        logo.setDevicePixelRatio(3)
        self.logo.setPixmap(logo)
        for part in (self.logo, self.remove_logo):
            part.setVisible(bool(overview.logo))
        software = f"OvScreen {__version__}. {small_print(overview.disease)}"
        self.about.setText(f"This lab is kept in {self._workspace.lab.place}\n{software}")
        protocols = [name for name in overview.protocols if name != CARRIERS_PROTOCOL]
        stored = (
            settings.name,
            settings.address,
            overview.display_name,
            settings.paper,
            settings.date_format,
            overview.protocol,
            protocols,
            settings.prints_second_opinion,
            settings.contact_name,
            settings.copies_invitations,
        )
        if stored == self._shown:  # so that choosing a logo does not wipe what is being typed
            return
        self._shown = stored
        self.name.setText(settings.name)
        self.address.setText(settings.address)
        self.second_opinion.setChecked(settings.prints_second_opinion)
        self.contact_name.setText(settings.contact_name)
        self.copies_invitations.setChecked(settings.copies_invitations)
        self.signer.setText(overview.display_name)
        self.protocol.offer({name: name for name in protocols})
        for choice, value in (
            (self.paper, settings.paper),
            (self.dates, settings.date_format),
            (self.protocol, overview.protocol),
        ):
            choice.show_value(value)

    def _save(self) -> None:
        lab, signer = self._workspace.lab, self.signer.text().strip()
        changes = {
            "name": self.name.text().strip(),
            "address": self.address.text().strip(),
            "contact_name": self.contact_name.text().strip(),
            "copies_invitations": self.copies_invitations.isChecked(),
            "paper": self.paper.currentData(),
            "date_format": self.dates.currentData(),
            "protocol": self.protocol.currentData(),
            "prints_second_opinion": self.second_opinion.isChecked(),
        }
        if not self._workspace.may(Permission.CONFIGURE):
            changes = {}
        self._workspace.perform(
            "Saving", lambda progress: lab.change(signer, **changes), "Settings saved.", refresh=True
        )

    def _choose_logo(self) -> None:
        if path := ask_file_to_open(self, "Choose a logo", (".png", ".jpg", ".jpeg")):
            self._set_logo(path)

    def _set_logo(self, path: Path | None) -> None:
        lab = self._workspace.lab
        self._workspace.perform(
            "Saving",
            lambda progress: set_logo(lab, path.name, _small_png(path)) if path else set_logo(lab, "", None),
            "Logo saved." if path else "Logo removed.",
            refresh=True,
        )


class MarkerSettings(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.markers = TableView("Markers")
        self.name = QLineEdit(placeholderText="Name, as in your files", maxLength=60)
        self.unit = QLineEdit(placeholderText="Unit", maxLength=20)
        self.is_log = QCheckBox("On a log scale, such as NPX")
        for field in (self.name, self.unit):
            field.returnPressed.connect(self._add)
        adding = panel(row(self.name, self.unit, self.is_log, button("Add marker", self._add)))
        workspace.offer(Permission.CONFIGURE, adding)
        self.setLayout(column(self.markers, adding, STRETCH, margin=16))
        workspace.follow(self._show_lab)

    def _show_lab(self, overview: Overview) -> None:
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

    def _add(self) -> None:
        lab, name = self._workspace.lab, self.name.text().strip()
        unit, is_log = self.unit.text(), self.is_log.isChecked()
        self._workspace.perform(
            "Saving", lambda progress: lab.add_marker(name, unit, log_scale=is_log), f"Added {name}.", refresh=True
        )


class SettingsPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.lab, self.markers = LabSettings(workspace), MarkerSettings(workspace)
        self.protocols, self.incidence = ProtocolEditor(workspace), IncidenceEditor(workspace)
        self.risk_groups = RiskGroupEditor(workspace)
        workspace.let_edit(Permission.CONFIGURE, self.lab.second_opinion)
        self.backups, self.audit = BackupsAndChecks(workspace), AuditViewer(workspace)
        self.people = PeoplePage(workspace)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.tabBar().setDrawBase(False)
        for title, tab in (
            ("Lab", self.lab),
            ("Protocols", self.protocols),
            ("Incidence", self.incidence),
            ("Risk groups", self.risk_groups),
            ("Markers", self.markers),
            ("People", self.people),
            ("Safe keeping", self.backups),
            ("Audit trail", self.audit),
        ):
            page = Scrolling(column(panel(column(tab), "card")))
            page.setMaximumWidth(2000 if tab is self.audit else 960)
            self.tabs.addTab(page, title)
        self.read_only = label("Only a manager can change the lab’s settings.", "muted")
        workspace.follow(lambda: self.read_only.setVisible(not workspace.may(Permission.CONFIGURE)))
        self.setLayout(column(row(label("Settings", "title"), self.read_only, STRETCH, spacing=16), self.tabs))

    def show_people(self) -> None:
        self.tabs.setCurrentIndex([self.tabs.tabText(place) for place in range(self.tabs.count())].index("People"))

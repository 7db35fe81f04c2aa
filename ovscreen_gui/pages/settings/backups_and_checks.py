"""Back up, restore and check the lab; export it without identifiers; print a validation record."""

import datetime as dt
import tempfile
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from engine.core.errors import RefusalError
from engine.core.progress import Progress
from engine.service.reporting.documents import printed_sheet
from engine.service.reporting.exports import export_visits
from engine.service.self_test import Finding, SelfTest, run_checks, validation_record
from engine.service.upkeep.backing_up import DAILY_BACKUPS_KEPT, SUFFIX, back_up, backups_folder
from engine.service.upkeep.checking import check_lab
from engine.service.upkeep.restoring import Losses, needs_passphrase, preview_restore, restore, unless_changed
from ovscreen_gui.widgets.builders import STRETCH, button, column, label, row
from ovscreen_gui.widgets.dialogs import TABLES, ask_file_to_open, ask_file_to_save
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.workspace import Workspace


def _secret(placeholder: str = "") -> QLineEdit:
    return QLineEdit(echoMode=QLineEdit.EchoMode.Password, placeholderText=placeholder)


class BackupDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        about = (
            "One file holds everything: results, reports, models, settings and the audit trail. Keep it on another "
            "disk. Without a passphrase, anyone who has the file can read it; with one, it is lost if the "
            "passphrase is."
        )
        super().__init__(parent, workspace, "Back up the lab", about, "Back up…")
        self.passphrase, self.again = _secret("Optional"), _secret()
        self.add("Passphrase", self.passphrase)
        self.add("Again", self.again)

    def submit(self) -> None:
        if self.passphrase.text() != self.again.text():
            self.say("The two passphrases differ.")
        elif path := ask_file_to_save(
            self, "Back up the lab", f"ovscreen-{dt.date.today()}{SUFFIX}", f"OvScreen backup (*{SUFFIX})"
        ):
            work = partial(back_up, self.workspace.lab, path, self.passphrase.text())
            self.attempt("Backing up", work, lambda _: self.finish(f"Saved {path}."))


class RestoreDialog(FormDialog):
    """Its button first says what the restore would take away, and then restores."""

    def __init__(self, parent: QWidget, workspace: Workspace, path: Path, is_locked: bool) -> None:
        about = (
            "The lab goes back to how it was when this backup was made. What it holds now is first kept in its "
            "backups folder."
        )
        super().__init__(parent, workspace, f"Restore the lab from {path.name}?", about, "Restore")
        self._path, self.passphrase = path, _secret()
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


class BackupsAndChecks(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.where = label(kind="muted", wrap=True)
        topics = (
            (
                "Backups",
                self.where,
                [
                    button("Back up…", self.back_up, "primary"),
                    button("Restore…", self.restore),
                    button("Check the lab", self._check),
                ],
            ),
            (
                "Sharing for research",
                label(
                    "Every visit and outcome, with codes and ages in place of IDs, names and dates. It can "
                    "be fitted and evaluated.",
                    "muted",
                    wrap=True,
                ),
                [button("Export pseudonymised…", self._export)],
            ),
            (
                "Validation",
                label(
                    "Runs known cases through this installation, and gives a record to sign and file.",
                    "muted",
                    wrap=True,
                ),
                [button("Run the self-test…", self._self_test)],
            ),
        )
        parts = [column(label(title, "heading"), about, row(*actions, STRETCH)) for title, about, actions in topics]
        self.setLayout(column(*parts, STRETCH, spacing=22, margin=16))
        workspace.changed.connect(self._show_lab)

    def _show_lab(self) -> None:
        self.where.setText(
            "The lab is backed up each day that it changes, and before an upgrade; the latest "
            f"{DAILY_BACKUPS_KEPT} daily backups are kept in {backups_folder(self._workspace.lab)}. "
            "Those would be lost with this disk, so back up to another one as well."
        )

    def back_up(self) -> None:
        self._workspace.leave_demo()  # or a file of simulated women would pass for the lab's backup
        BackupDialog(self, self._workspace).open()

    def restore(self) -> None:
        workspace = self._workspace
        workspace.leave_demo()
        if path := ask_file_to_open(self, "Restore a backup", (SUFFIX,), backups_folder(workspace.lab)):
            workspace.jobs.start(
                "Reading",
                lambda progress: needs_passphrase(path),
                lambda is_locked: RestoreDialog(self, workspace, path, is_locked).open(),
            )

    def _check(self) -> None:
        workspace = self._workspace
        workspace.jobs.start("Checking the lab", partial(check_lab, workspace.lab), workspace.announced.emit)

    def _export(self) -> None:
        if path := ask_file_to_save(self, "Export without identifiers", "ovscreen-pseudonymised.xlsx", TABLES):
            work = partial(export_visits, self._workspace.lab, path, pseudonymised=True)
            self._workspace.perform("Exporting", work, f"Saved {path}.")

    def _self_test(self) -> None:
        lab = self._workspace.lab

        def run(progress: Progress) -> list[Finding]:
            with tempfile.TemporaryDirectory() as scratch:
                checks, findings = SelfTest(Path(scratch)).checks, []
                for finding in run_checks(checks):
                    findings.append(finding)
                    progress("Running the self-test", len(findings) / len(checks))
            return findings

        def show(findings: list[Finding]) -> None:
            record = printed_sheet(lab, "Validation record", partial(validation_record, findings, lab))
            ReportPreview(self, self._workspace, record).open()

        self._workspace.jobs.start("Running the self-test", run, show)

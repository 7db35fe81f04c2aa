"""Back up, restore and check the lab; export it without identifiers; print a validation record."""

import tempfile
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine.core.progress import Progress
from engine.service.lab import Permission
from engine.service.reporting.documents import printed_sheet
from engine.service.reporting.exports import export_visits
from engine.service.self_test import SelfTest, SelfTestResult, run_checks, validation_record
from engine.service.upkeep import backing_up
from engine.service.upkeep.backup_series import backups_folder
from engine.service.upkeep.checking_the_backup import check_lab_and_backup
from engine.service.upkeep.restoring import needs_passphrase
from ovscreen_gui.pages.settings.backup_dialogs import BackupDialog, PassphraseDialog, RestoreDialog
from ovscreen_gui.widgets.builders import STRETCH, button, column, label, panel, row
from ovscreen_gui.widgets.dialogs import TABLES, ask_file_to_open, ask_file_to_save, ask_folder
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.workspace import Workspace


class BackupsAndChecks(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.where = label(kind="muted", wrap=True)
        self.schedule = label(kind="muted", wrap=True)
        self._passphrase = button("Set a passphrase…", self.set_passphrase)
        self._choose = button("Choose a folder…", self._choose_folder)
        self._stop = button("Stop", lambda: self._schedule(None))
        self._stop.hide()
        restore, setting_up = button("Restore…", self.restore), panel(row(self._passphrase, self._choose, self._stop))
        workspace.offer(Permission.RESTORE, restore)
        workspace.offer(Permission.CONFIGURE, setting_up)
        topics = (
            (
                "Backups",
                self.where,
                [
                    button("Back up…", self.back_up, "primary"),
                    restore,
                    button("Check the lab", self._check),
                ],
            ),
            ("Scheduled backups to another disk", self.schedule, [setting_up]),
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
        workspace.backups.checked.connect(self._show_backups)
        self._show_backups()

    def _show_backups(self) -> None:
        if not (status := self._workspace.backups.status):
            return
        daily = backups_folder(self._workspace.own_lab)
        self.where.setText(
            f"Last backup to another disk: {status.age}. The work of each of the last {backing_up.DAILY_BACKUPS_KEPT} "
            f"days is also kept in {daily}, but would be lost with this disk."
        )
        if self._workspace.own_lab.is_shared:
            self.where.setText(f"Last backup: {status.age}. A shared lab keeps no daily copy on anyone's computer.")
        if status.folder:
            days = backing_up.SCHEDULED_BACKUPS_KEPT
            about = f"This computer keeps an encrypted backup of each day's work in {status.folder}: the last {days}."
        elif not self._workspace.may(Permission.CONFIGURE):
            about = "This computer makes none. A manager sets them up."
        elif status.has_passphrase:
            about = "Choose a folder, and this computer keeps an encrypted backup of each day's work there."
        else:
            about = "They are encrypted, so first set the lab's passphrase, and print its recovery sheet."
        self.schedule.setText(about)
        self._passphrase.setText("Passphrase and recovery sheet…" if status.has_passphrase else "Set a passphrase…")
        self._choose.setEnabled(status.has_passphrase)
        self._stop.setVisible(status.folder is not None)

    def back_up(self) -> None:
        self._workspace.in_own_lab(lambda: BackupDialog(self, self._workspace).open())

    def set_passphrase(self) -> None:
        self._workspace.in_own_lab(lambda: PassphraseDialog(self, self._workspace).open())

    def _choose_folder(self) -> None:
        if folder := ask_folder(self, "A folder on another disk"):
            self._schedule(folder)

    def _schedule(self, folder: Path | None) -> None:
        work = partial(backing_up.schedule_backups, self._workspace.own_lab, folder)
        told = f"Backups now go to {folder}." if folder else "This computer makes no more scheduled backups."
        self._workspace.in_own_lab(lambda: self._workspace.perform("Backing up", work, told, refresh=True))

    def restore(self) -> None:
        workspace = self._workspace
        workspace.leave_demo()
        if workspace.is_signed_out:
            return
        if path := ask_file_to_open(self, "Restore a backup", (backing_up.SUFFIX,), backups_folder(workspace.lab)):
            workspace.jobs.start(
                "Reading",
                lambda progress: needs_passphrase(path),
                lambda is_locked: RestoreDialog(self, workspace, path, is_locked).open(),
            )

    def _check(self) -> None:
        workspace = self._workspace

        def passed(verdict: str) -> None:
            workspace.announced.emit(verdict)
            workspace.backups.read_status()

        work = partial(check_lab_and_backup, workspace.lab)
        workspace.jobs.start("Checking the lab", work, passed, workspace.backups.read_status)

    def _export(self) -> None:
        if path := ask_file_to_save(self, "Export without identifiers", "ovscreen-pseudonymised.xlsx", TABLES):
            work = partial(export_visits, self._workspace.lab, path, pseudonymised=True)
            self._workspace.jobs.start("Exporting", work, self._workspace.announced.emit)

    def _self_test(self) -> None:
        lab = self._workspace.lab

        def run(progress: Progress) -> list[SelfTestResult]:
            with tempfile.TemporaryDirectory() as scratch:
                checks, findings = SelfTest(Path(scratch)).checks, []
                for finding in run_checks(checks):
                    findings.append(finding)
                    progress("Running the self-test", len(findings) / len(checks))
            return findings

        def show(findings: list[SelfTestResult]) -> None:
            record = printed_sheet(lab, "Validation record", partial(validation_record, findings, lab))
            ReportPreview(self, self._workspace, record).open()

        self._workspace.jobs.start("Running the self-test", run, show)

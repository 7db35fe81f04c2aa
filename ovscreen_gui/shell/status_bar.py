"""The active model, the job in hand with its Cancel, the last backup's age, and who is signed in."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QStatusBar

from engine.core.formatting import shortened
from engine.service.lab import Overview
from ovscreen_gui.widgets.builders import button, label, panel, restyle, row, show_text
from ovscreen_gui.workspace import Workspace

QUIET_MILLISECONDS = 150  # a quicker job would only make the bar flicker


class StatusBar(QStatusBar):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(sizeGripEnabled=False)
        self._workspace, self._jobs = workspace, workspace.jobs
        self.model, self.caution = label(kind="caption"), label(kind="caution")
        self.backup, self.account = label(kind="caption"), label(kind="caption")
        self.stage = label(kind="caption")
        self.stage.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.stage.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedWidth(140)
        self.cancel = button("Cancel", self._jobs.cancel)
        content = row(
            self.model, self.caution, self.stage, self.bar, self.cancel, self.backup, self.account, grow=self.stage
        )
        content.setContentsMargins(10, 0, 10, 0)
        self.addWidget(panel(content), 1)
        self.setFixedHeight(30)
        self._delay = QTimer(self, singleShot=True, interval=QUIET_MILLISECONDS)
        self._delay.timeout.connect(self._show_job)
        self._jobs.changed.connect(self._job_changed)
        workspace.changed.connect(self._show_model)
        workspace.backups.checked.connect(self._show_backup)
        self._show_job()

    def _show_model(self, overview: Overview) -> None:
        self.model.setText(f"Model: {overview.model_name}.")
        self.caution.setText(overview.caution)
        actor = self._workspace.lab.actor
        show_text(self.account, f"·  {shortened(actor.account, 24)} ({actor.role})" if actor.role else "")
        self._show_backup()

    def _show_backup(self) -> None:
        status = None if self._workspace.in_demo else self._workspace.backups.status
        # The daily ones in the lab's own folder do not count, and a shared lab has none.
        where = "" if status and self._workspace.lab.is_shared else " to another disk"
        self.backup.setText(f"Last backup{where}: {status.age}" if status else "")
        restyle(self.backup, "kind", "caution" if self._workspace.backups.warning else "caption")

    def _job_changed(self) -> None:
        if self.bar.isVisible():
            self._show_job()
        elif not self._delay.isActive():
            self._delay.start()

    def _show_job(self) -> None:
        status = self._jobs.status
        stage, share = status or ("", 0.0)
        self.stage.setText(stage)
        self.bar.setRange(0, 100 if share else 0)  # with no range it shows only that work goes on
        self.bar.setValue(round(100 * share))
        for part in (self.bar, self.cancel):
            part.setVisible(status is not None)

"""The lab that the window has open, and the jobs that work on it. Pages share this and nothing else."""

import tempfile
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLineEdit, QWidget

from engine.core.errors import ConnectionLostError, LabMovedError, RefusalError, SignInError
from engine.core.folders import default_lab_folder, is_server_address
from engine.core.formatting import today
from engine.core.progress import Progress
from engine.service.lab import Lab, Overview, Permission
from engine.service.quality import Alert, recent_alerts
from engine.service.sharing.news import News
from engine.service.sharing.signing_in import SharedLab
from ovscreen_gui.backup_keeper import BackupKeeper
from ovscreen_gui.jobs import Jobs
from ovscreen_gui.link_keeper import LinkKeeper
from ovscreen_gui.news_watcher import NewsWatcher
from ovscreen_gui.widgets.rewording import speak_of

if TYPE_CHECKING:
    from engine.service.imports.reading import ImportOptions

MAKING_DEMO = "Making the demo"
# The parts of an overview that a change to one woman leaves alone.
_LAB_WIDE = [field.name for field in fields(Overview) if field.name not in ("worklist", "revision", "position")]


class Workspace(QObject):
    changed = Signal(Overview)
    women_changed = Signal(list)  # their IDs, after someone else's change. `overview` already shows it
    news_arrived = Signal()  # of any change by someone else
    switched = Signal()  # to another lab or another account, or to none
    sign_in_wanted = Signal(str, str)  # at this address, and why
    identity_wanted = Signal(object, object, object)
    unopened = Signal()
    alerted = Signal()
    announced = Signal(str)
    _briefed = Signal(Overview)
    overview: Overview  # once the lab has been opened

    def __init__(self, place: Path | str, parent: QObject) -> None:
        """`place` is a folder, or the address of a shared lab."""
        super().__init__(parent)
        self.jobs = Jobs(self)
        self._awaited = str(place) if is_server_address(place) else ""  # the lab that nobody has signed in to yet
        self.home = default_lab_folder() if self._awaited else Path(place)
        self.lab = self.own_lab = Lab(self.home)
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self.alerts: list[Alert] = []
        self.cohort_options: dict[str, ImportOptions] = {}  # how each file's columns were named for a fit or evaluation
        self._checked: tuple[object, ...] = ()  # the state of the lab that those are for
        self._shown_to = self.lab.actor
        self._shown_on: float | None = None  # the day on which the lab in view was read
        self.calendar = QTimer(self, interval=60_000)
        self.calendar.timeout.connect(self._refresh_on_a_new_day)
        self.calendar.start()
        self.backups = BackupKeeper(self.jobs)
        self.link = LinkKeeper(self)
        self.link.settings_changed.connect(self._refresh_for_the_link)
        self.watcher = NewsWatcher(self, lambda: self.overview)
        self.watcher.arrived.connect(self._show_news)
        self.watcher.recovered.connect(self._recovered)
        self.watcher.jobs.failed.connect(self.jobs.failed)

    @property
    def in_demo(self) -> bool:
        return self.lab is not self.own_lab

    @property
    def is_signed_out(self) -> bool:
        return bool(self._awaited)

    def may(self, permission: Permission) -> bool:
        """Whether to offer an act. Ask again at each `changed`: the lab, or the user's role in it, may be another."""
        return permission in self.lab.actor.permissions

    def follow(self, show: Callable[..., object]) -> None:
        """Call it at each `changed`. A page may be built after the lab has opened, so it is also briefed then."""
        self.changed.connect(show)
        self._briefed.connect(show, Qt.ConnectionType.SingleShotConnection)

    def brief_new_followers(self) -> None:
        self._briefed.emit(self.overview)

    def offer(self, permission: Permission, *parts: QWidget | QAction) -> None:
        """Show these only to someone who has the permission."""

        def show() -> None:
            for part in parts:
                part.setVisible(self.may(permission))

        self.follow(show)

    def let_edit(self, permission: Permission, *parts: QWidget) -> None:
        """Let everyone read these fields, and only someone who has the permission change them."""

        def allow() -> None:
            for part in parts:
                if isinstance(part, QLineEdit):
                    part.setReadOnly(not self.may(permission))
                else:
                    part.setEnabled(self.may(permission))

        self.follow(allow)

    def confirm_identity(self, parent: QWidget, then: Callable[[], object]) -> None:
        """Call `then` once the user has shown who she is. In a local lab, her system account has done so."""
        if isinstance(self.lab, SharedLab) and self.lab.uses_password:
            self.identity_wanted.emit(parent, self.lab, then)
        else:
            then()

    def refresh(self) -> None:
        self.refresh_then(lambda: None)

    def refresh_then(self, act: Callable[[], object]) -> None:
        if self._awaited and not self.in_demo:
            self.jobs.drop(self)
            self.sign_in_wanted.emit(self._awaited, "")
            return
        lab, is_in_view = self.lab, self.watcher.is_following(self.lab)

        def read(progress: Progress) -> Overview | RefusalError:
            try:
                lab.refresh_actor()
                return lab.overview()
            except LabMovedError as moved:
                return moved
            except (ConnectionLostError, SignInError) as refusal:
                if is_in_view:  # what is shown stays, under a banner or the lock
                    return refusal
                raise

        def opened(outcome: Overview | RefusalError) -> None:
            if isinstance(outcome, LabMovedError):
                self._await(outcome.address, "This lab has been shared. Sign in to it with your own account.")
            elif isinstance(outcome, RefusalError):
                self.watcher.take_refusal(outcome)
            else:
                self.watcher.follow(lab, outcome)
                self._opened(outcome)
                act()

        def stopped() -> None:
            self.watcher.stop()
            self.unopened.emit()

        self.jobs.start("Opening the lab", read, opened, stopped, self)

    def _refresh_on_a_new_day(self) -> None:
        """Women fall due overnight, in a window that nobody has closed."""
        if self._shown_on not in (None, today()):
            self._shown_on = None
            self.refresh()

    def _refresh_for_the_link(self) -> None:
        if not self.in_demo and self.link.status and self.link.status.settings != self.overview.settings.link:
            self.refresh()

    def _opened(self, overview: Overview) -> None:
        self.overview, self._shown_to, self._shown_on = overview, self.lab.actor, today()
        speak_of(overview.disease.people)
        self.changed.emit(overview)
        settings = overview.settings
        state = (
            self.lab,
            overview.records_stamp,
            settings.model,
            settings.protocol,
            settings.protocols,
            settings.incidence,
        )
        if state != self._checked:
            self._checked = ()
            self.jobs.start(
                "Checking quality", partial(recent_alerts, self.lab), partial(self._alert, state), channel=Alert
            )
        if not self.in_demo:
            self.backups.watch(self.lab)
            self.link.watch(self.lab)

    def _show_news(self, news: News) -> None:
        """Every page is drawn afresh only if it must be, as someone may be in the middle of using one."""
        is_lab_wide = any(getattr(news.overview, name) != getattr(self.overview, name) for name in _LAB_WIDE)
        if is_lab_wide or news.is_everything or self.lab.actor != self._shown_to:
            self._opened(news.overview)
        else:
            self.overview = news.overview
            if not news.patient_ids:
                self.backups.read_status()
        if news.patient_ids:
            self.women_changed.emit(news.patient_ids)
        self.news_arrived.emit()

    def _recovered(self) -> None:
        self.announced.emit("The lab's server is back.")
        self.refresh()

    def _leave_own_lab(self, lab: Lab, awaited: str) -> None:
        self.watcher.stop()
        self.link.forget()
        self.backups.forget()
        self.jobs.cancel()
        self.jobs.drop(self)
        if isinstance(self.own_lab, SharedLab):
            self.own_lab.close()
        self.lab = self.own_lab = lab
        self._awaited, self.alerts, self._shown_on = awaited, [], None
        self.alerted.emit()
        self.switched.emit()

    def open(self, lab: Lab) -> None:
        """Make another lab, or the same one under another account, the user's own."""
        self._leave_own_lab(lab, "")
        self.refresh()

    def sign_out(self) -> None:
        if self.own_lab.is_shared:
            self._await(self.own_lab.place, "")

    def _await(self, address: str, message: str) -> None:
        self._leave_own_lab(Lab(self.home), address)
        self.sign_in_wanted.emit(address, message)

    def _alert(self, state: tuple[object, ...], alerts: list[Alert]) -> None:
        self._checked, self.alerts = state, alerts
        self.alerted.emit()

    def perform(self, stage: str, work: Callable[[Progress], object], announcement: str, refresh: bool = False) -> None:
        """A job whose only outcome to show is a line of text and, if it changes the lab, fresh pages."""

        def done(_: object) -> None:
            self.announced.emit(announcement)
            if refresh:
                self.refresh()

        self.jobs.start(stage, work, done)

    def open_demo(self) -> None:
        from engine.service.demo import build_demo  # a real lab opens without the simulator

        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="ovscreen-demo-")
        folder = Path(tempfile.mkdtemp(dir=self._scratch.name))
        self.jobs.start(MAKING_DEMO, lambda progress: build_demo(folder, progress), self._switch, self.refresh, self)

    def leave_demo(self) -> None:
        """Or give it up, if it is still being made. Real results must never land in a lab that is thrown away."""
        if self.in_demo or self.jobs.has(MAKING_DEMO):
            self._switch(self.own_lab)

    def in_own_lab(self, act: Callable[[], object]) -> None:
        """Act once the user's own lab has been read afresh: simulated women must never pass for it."""
        self.lab = self.own_lab
        self.refresh_then(act)

    def _switch(self, lab: Lab) -> None:
        self.lab = lab
        self.watcher.stop()
        self.refresh()

    def close(self) -> None:
        self.calendar.stop()
        is_in_reach = not self.watcher.trouble
        self.watcher.stop()
        self.jobs.shut_down()
        self.watcher.jobs.shut_down()
        self.link.forget()
        self.link.jobs.shut_down()
        if is_in_reach:
            self.backups.finish()
        self.backups.forget()
        if isinstance(self.own_lab, SharedLab):
            self.own_lab.close()
        if self._scratch:
            self._scratch.cleanup()

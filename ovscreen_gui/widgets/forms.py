"""A dialog that asks for a few things, and keeps what was typed if they are refused."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFormLayout, QLabel, QLineEdit, QWidget

from engine.core.errors import CancelledError, RefusalError
from engine.core.formatting import long_date
from engine.core.progress import Progress
from engine.service.imports.remembered_answers import remember_date_order
from engine.service.imports.typed_dates import DATE_ORDER, DateOrderError
from engine.service.lab import Permission
from ovscreen_gui.widgets.builders import STRETCH, button, clear, column, label, panel, row
from ovscreen_gui.widgets.day_field import DayField
from ovscreen_gui.widgets.dialogs import Dialog
from ovscreen_gui.workspace import Workspace

Result = TypeVar("Result")
FORM_WIDTH = 680


def secret_field(placeholder: str = "") -> QLineEdit:
    return QLineEdit(echoMode=QLineEdit.EchoMode.Password, placeholderText=placeholder)


def address_field() -> QLineEdit:
    return QLineEdit(placeholderText="postgresql://SERVER:5432/DATABASE", maxLength=1000)


class FormDialog(Dialog):
    """A subclass adds its fields, and does its work in `submit`, through `attempt`."""

    IF_STOPPED = "Stopped. Nothing was changed."

    def __init__(self, parent: QWidget, workspace: Workspace, title: str, about: str, verb: str) -> None:
        super().__init__(parent, verb.removesuffix("…"))
        self.workspace, self._is_working = workspace, False
        self._cancelled = threading.Event()  # not the status bar's Cancel, which would stop every other job too
        self.about = label(about, "muted", wrap=True)
        self.form = QFormLayout(fieldGrowthPolicy=QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.message = label(wrap=True)
        self._days_offered = row()
        self.below_message = column(self.message, self._days_offered, margin=10)
        self._banner = panel(self.below_message, "banner")
        self._banner.hide()
        self.submit_button = button(verb, self._submit_if_dated, "primary")
        self.submit_button.setDefault(True)
        self._content = panel(
            column(label(title, "heading", wrap=True), self.about, self.form, self._banner, spacing=10)
        )
        self._cancel_button = button("Cancel", self.reject)
        buttons = row(STRETCH, self._cancel_button, self.submit_button)
        self.setLayout(column(self._content, buttons, spacing=14, margin=16))

    def add(self, caption: str, field: QWidget) -> None:
        field.setAccessibleName(caption)
        self.form.addRow(caption, field)

    def rename(self, field: QWidget, caption: str) -> None:
        field.setAccessibleName(caption)
        if isinstance(title := self.form.labelForField(field), QLabel):
            title.setText(caption)

    def show_only(self, shown: dict[QWidget, bool]) -> None:
        for field, is_shown in shown.items():
            self.form.setRowVisible(field, is_shown)
        self._fit()

    def say(self, text: str) -> None:
        clear(self._days_offered)
        self.message.setText(text)
        self._banner.setVisible(bool(text))
        self._fit()

    def _fit(self) -> None:
        """Qt's own adjustSize stops at two thirds of the screen, and squeezes the fields."""
        for part in (self._banner, self._content, self):
            part.ensurePolished()
            part.updateGeometry()
            if layout := part.layout():
                layout.invalidate()
        self.setFixedSize(FORM_WIDTH, self.heightForWidth(FORM_WIDTH))

    def showEvent(self, event: QShowEvent) -> None:
        self._use_order(self.workspace.overview.answers.get(DATE_ORDER, "") if self.findChildren(DayField) else "")
        self._fit()
        self.focus_first()
        super().showEvent(event)

    def focus_first(self) -> None:
        """On the first field. A question with none starts on Cancel, so that a stray Enter does no harm."""
        fields = [self.form.itemAt(place, QFormLayout.ItemRole.FieldRole) for place in range(self.form.rowCount())]
        for field in (item.widget() for item in fields if item):
            if field and field.isVisibleTo(self) and field.focusPolicy() & Qt.FocusPolicy.TabFocus:
                field.setFocus()
                return
        self._cancel_button.setFocus()

    def _submit_if_dated(self) -> None:
        for field in self.findChildren(DayField):
            if field.isVisibleTo(self) and field.problem:
                self.say(f"{field.accessibleName()}: {field.problem}")
                field.setFocus()
                if isinstance(refusal := field.refusal, DateOrderError):
                    for order, day in refusal.days.items():
                        self._days_offered.addWidget(
                            offer := button(long_date(day), partial(self._settle_order, order))
                        )
                        offer.show()  # or no room is made for it
                    self._fit()
                return
        self.submit()

    def _use_order(self, order: str) -> None:
        for field in self.findChildren(DayField):
            field.usual_order = order
            field.write_as_read()

    def _settle_order(self, order: str) -> None:
        """The lab remembers it, for forms and files, if she may answer for its files."""
        self._use_order(order)
        self.say("")
        if self.workspace.may(Permission.IMPORT):
            lab, told = self.workspace.lab, "The lab will remember the order of day and month."
            self.workspace.perform("Saving", lambda progress: remember_date_order(lab, order), told, refresh=True)

    def submit(self) -> None:
        raise NotImplementedError

    def attempt(self, stage: str, work: Callable[[Progress], Result], done: Callable[[Result], object]) -> None:
        def guarded(progress: Progress) -> Result | RefusalError:
            def watched(stage: str, done: float) -> None:
                progress(stage, done)
                if self._cancelled.is_set():
                    raise CancelledError

            try:
                return work(watched)
            except RefusalError as refusal:
                return refusal

        def finished(outcome: Result | RefusalError) -> None:
            self._set_working(False)
            if isinstance(outcome, RefusalError):
                self.refused(outcome)
            else:
                done(outcome)

        def stopped() -> None:
            self.finish(self.IF_STOPPED)

        self._cancelled.clear()
        self._set_working(True)
        self.say(f"{stage}…")
        self.workspace.jobs.start(stage, guarded, finished, stopped)

    def refused(self, refusal: RefusalError) -> None:
        self.say(str(refusal))
        self.focus_first()
        self.workspace.refresh()  # it may have been refused because the lab has changed

    def _set_working(self, is_working: bool) -> None:
        self._is_working = is_working
        self._content.setEnabled(not is_working)
        self.submit_button.setEnabled(not is_working)

    def finish(self, announcement: str) -> None:
        self.accept()
        self.workspace.announced.emit(announcement)
        self.workspace.refresh()

    def reject(self) -> None:
        if self._is_working:  # it closes once the work has stopped, or has turned out to be done
            self._cancelled.set()
            self.say("Stopping…")
        else:
            super().reject()

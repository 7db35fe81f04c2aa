"""A date that is typed as text, or picked from a calendar.

Qt's own field takes a date part by part, and silently makes another of "14 Oct 1962" or "03/02/2027".
"""

import math

from PySide6.QtCore import QDate, QLocale, Qt
from PySide6.QtGui import QIcon, QTextCharFormat
from PySide6.QtWidgets import QCalendarWidget, QLineEdit, QMenu, QWidgetAction

from engine.core.errors import RefusalError
from engine.core.formatting import DateFormat, today, written_date
from engine.service.imports.typed_dates import typed_day
from ovscreen_gui.widgets.theme import ICON

EPOCH = QDate(1970, 1, 1)
PATTERNS = {"long": "DD Mon YYYY", "dmy": "DD/MM/YYYY", "mdy": "MM/DD/YYYY", "iso": "YYYY-MM-DD"}


class DayField(QLineEdit):
    def __init__(self, date_format: DateFormat, day: float | None = None) -> None:
        """It starts at today, or empty if `day` is NaN."""
        super().__init__(placeholderText=PATTERNS[date_format], maxLength=40)
        self._format, self.usual_order = date_format, ""
        self.setFixedWidth(150)
        self.day = today() if day is None else day
        choose = self.addAction(QIcon(str(ICON.with_stem("chevron"))), QLineEdit.ActionPosition.TrailingPosition)
        choose.setToolTip("Choose from a calendar")
        choose.triggered.connect(self._offer_calendar)
        self.editingFinished.connect(self.write_as_read)

    @property
    def refusal(self) -> RefusalError | None:
        try:
            typed_day(self.text(), self._format, self.usual_order)
        except RefusalError as refusal:
            return refusal
        return None

    @property
    def problem(self) -> str:
        return str(self.refusal or "")

    @property
    def day(self) -> float:
        """NaN while it has a `problem`."""
        return math.nan if self.problem else typed_day(self.text(), self._format, self.usual_order)

    @day.setter
    def day(self, day: float) -> None:
        if (text := written_date(day, self._format)) != self.text():
            self.setText(text)

    def use_format(self, date_format: DateFormat) -> None:
        day, self._format = self.day, date_format
        if day == day:
            self.day = day

    def write_as_read(self) -> None:
        self.use_format(self._format)

    def _offer_calendar(self) -> None:
        menu, calendar = QMenu(self), QCalendarWidget()
        calendar.setLocale(QLocale(QLocale.Language.English, QLocale.Country.UnitedKingdom))
        calendar.setVerticalHeaderFormat(QCalendarWidget.VerticalHeaderFormat.NoVerticalHeader)
        for weekend in (Qt.DayOfWeek.Saturday, Qt.DayOfWeek.Sunday):  # Qt's red would read as a warning
            calendar.setWeekdayTextFormat(weekend, QTextCharFormat())
        calendar.setSelectedDate(EPOCH.addDays(int(today() if self.problem else self.day)))

        def take(date: QDate) -> None:
            self.day = float(EPOCH.daysTo(date))
            menu.close()

        calendar.clicked.connect(take)
        calendar.activated.connect(take)
        holder = QWidgetAction(menu)
        holder.setDefaultWidget(calendar)
        menu.addAction(holder)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(self.mapToGlobal(self.rect().bottomLeft()))

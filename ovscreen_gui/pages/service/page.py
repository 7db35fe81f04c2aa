"""The Service page: the service report for any period."""

import datetime as dt
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame

from engine.core.formatting import to_date, to_day, today
from engine.service.figures.report import ServiceReport, service_report
from engine.service.figures.tables import Figures
from ovscreen_gui.charts.view import ChartView
from ovscreen_gui.pages.lab_page import LabPage
from ovscreen_gui.widgets.builders import (
    STRETCH,
    Choice,
    Scrolling,
    button,
    clear,
    column,
    label,
    panel,
    row,
    show_text,
)
from ovscreen_gui.widgets.day_field import DayField
from ovscreen_gui.widgets.dialogs import ask_file_to_save
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.widgets.tables import Cell, TableView
from ovscreen_gui.workspace import Workspace

PERIODS = {
    "twelve": "The last 12 months",
    "month": "Last month",
    "quarter": "Last quarter",
    "year": "Last year",
    "so-far": "This year so far",
    "": "Other dates",
}
TYPING_MILLISECONDS = 500
CHART_HEIGHT = 130
WIDEST_TABLE = 860  # or the eye loses its line
MOST_COLUMNS_SIDE_BY_SIDE = 3


def period(name: str, now: dt.date) -> tuple[float, float]:
    def month_start(months_back: int) -> float:
        year, month = divmod(12 * now.year + now.month - 1 - months_back, 12)
        return to_day(dt.date(year, month + 1, 1))

    into_quarter, into_year = (now.month - 1) % 3, now.month - 1
    return {
        "twelve": (to_day(now) - 364, to_day(now)),
        "month": (month_start(1), month_start(0) - 1),
        "quarter": (month_start(into_quarter + 3), month_start(into_quarter) - 1),
        "year": (month_start(into_year + 12), month_start(into_year) - 1),
        "so-far": (month_start(into_year), to_day(now)),
    }[name]


class ServicePage(LabPage):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.report: ServiceReport | None = None
        self.tables: dict[str, TableView] = {}
        self.period = Choice("Period", PERIODS, self._choose)
        self.period.setMinimumContentsLength(14)
        self.first, self.last = (DayField("long", day) for day in period("twelve", dt.date.today()))
        self._typing = QTimer(self, singleShot=True, interval=TYPING_MILLISECONDS)
        self._typing.timeout.connect(self._load)
        for name, field in (("From", self.first), ("To", self.last)):
            field.setAccessibleName(name)
            field.textChanged.connect(self._dates_typed)
        self.about, self._cards = label(kind="muted", wrap=True), column(spacing=10)
        self._actions = [button("Save as a workbook…", self.export), button("Print…", self.preview, "primary")]
        self.setLayout(
            column(
                row(label("Service report", "title"), STRETCH, *self._actions),
                row(self.period, self.first, label("to", "muted"), self.last, self.about, grow=self.about),
                Scrolling(column(self._cards, STRETCH)),
            )
        )

    def _choose(self, name: str) -> None:
        if name:
            self.first.day, self.last.day = period(name, to_date(today()))
            self.period.show_value(name)
            self._load()

    def _dates_typed(self) -> None:
        self.period.show_value("")
        self._offer(None)
        self._typing.start()

    def _offer(self, report: ServiceReport | None) -> None:
        self.report = report
        for action in self._actions:
            action.setEnabled(report is not None)

    def _load(self) -> None:
        def stopped() -> None:
            self._is_stale = True
            self.about.setText("The count was stopped. Choose a period to run it.")

        workspace = self._workspace
        self._typing.stop()
        self._offer(None)
        for field in (each for each in (self.first, self.last) if not each.isModified()):
            field.blockSignals(True)
            field.use_format(workspace.overview.settings.date_format)
            field.blockSignals(False)
        clear(self._cards)
        workspace.jobs.drop(self)
        if problem := self.first.problem or self.last.problem:
            self.about.setText(problem)
            return
        if self.last.day < self.first.day:
            self.about.setText("The period ends before it begins.")
            return
        self.about.setText("Counting…")
        work = partial(service_report, workspace.lab, workspace.overview, self.first.day, self.last.day)
        workspace.jobs.start("Counting", work, self._show, stopped, self)

    def _card(self, figures: Figures) -> QFrame:
        table, about = TableView(figures.title), label(kind="caption", wrap=True)
        table.setSelectionMode(TableView.SelectionMode.NoSelection)
        rows = [list(map(Cell, line)) for line in figures.written]
        table.fill_with(figures.headers, rows, range(figures.figures_from, len(figures.headers)))
        table.widen_first_column()
        table.setMaximumWidth(WIDEST_TABLE)
        self.tables[figures.title] = table
        views = [ChartView(CHART_HEIGHT) for _ in figures.charts]
        parts = (label(figures.title, "heading"), about, *views, table, STRETCH)
        card = panel(column(*parts, spacing=4, margin=12), "card")
        for view, chart in zip(views, figures.charts, strict=True):
            view.setMaximumWidth(WIDEST_TABLE)
            view.show_charts([chart])
        show_text(about, figures.about)
        return card

    def _show(self, report: ServiceReport) -> None:
        self._offer(report)
        self.about.setText("It names no woman.")
        for each in (each for each in report.tables if each.charts):
            self._cards.addWidget(self._card(each))
        tables = [each for each in report.tables if each.rows and not each.charts]
        workload, *narrow = (self._card(each) for each in tables if len(each.headers) <= MOST_COLUMNS_SIDE_BY_SIDE)
        pair = row(spacing=10)
        pair.addWidget(workload, 6)
        pair.addWidget(narrow[0], 7)
        pair.addWidget(narrow[1], 5)
        self._cards.addLayout(pair)
        for each in (each for each in tables if len(each.headers) > MOST_COLUMNS_SIDE_BY_SIDE):
            self._cards.addWidget(self._card(each))

    def preview(self) -> None:
        if self.report:
            ReportPreview(self, self._workspace, self.report.printed(self._workspace.lab)).open()

    def export(self) -> None:
        report, kinds = self.report, "Excel workbook (*.xlsx)"
        if report and (path := ask_file_to_save(self, "Save the service report", "service-report.xlsx", kinds)):
            self._workspace.perform("Saving", partial(report.save, self._workspace.lab, path), f"Saved {path}.")

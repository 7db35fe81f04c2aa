"""The Quality page: alerts, agreement with the model, each marker by month, lot, site and platform, and conversions."""

from collections.abc import Callable
from functools import partial

from engine.core.formatting import counted
from engine.service.amendments.conversions import describe
from engine.service.lab import Permission
from engine.service.quality import GROUPINGS, Quality, as_observed, review_quality, shown
from engine.service.quality_review import (
    ABOUT_GROUPS,
    ABOUT_LIMITS,
    NO_ALERT,
    group_headers,
    group_line,
    printed_review,
)
from ovscreen_gui.charts.view import ChartView
from ovscreen_gui.pages.lab_page import LabPage
from ovscreen_gui.pages.quality.conversion_dialog import ConversionDialog, RemoveConversionDialog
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
from ovscreen_gui.widgets.printing import ReportPreview
from ovscreen_gui.widgets.tables import Cell, TableView
from ovscreen_gui.workspace import Workspace

NO_CONVERSION = (
    "Where a woman’s results change platform and there is no conversion, her baseline restarts, and a rise across "
    "the change is still flagged. For two analysers that agree, enter a slope of 1."
)


class QualityPage(LabPage):
    def __init__(self, workspace: Workspace, adapt: Callable[[], None]) -> None:
        super().__init__(workspace)
        self._adapt = adapt
        self.quality: Quality | None = None
        self.alerts, self.verdict = column(), label(kind="muted", wrap=True)
        self.marker = Choice("Marker", {}, self._show_marker)
        self.grouping = Choice("Grouped by", {name: f"By {name}" for name in GROUPINGS}, self._show_marker)
        self.charts, self.groups, self.no_groups = ChartView(), TableView("Groups of results"), label(kind="muted")
        self.groups.setMinimumHeight(230)
        self.basis, self.fit = label(kind="caption", wrap=True), TableView("The lab beside its model")
        self.conversions = TableView("Conversions")
        self.conversions.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.restarted = label()
        self.remove_button = button("Remove…", self._remove_conversion)
        self.add_button, self.adapt_button = (
            button("Add a conversion…", self._add_conversion),
            button("Adapt the model…", adapt),
        )
        self.print_button = button("Print a review…", self.preview, "primary")
        fit = column(
            row(label("Beside the model", "heading"), STRETCH, self.adapt_button),
            self.basis,
            self.fit,
            STRETCH,
            margin=12,
        )
        adding = row(
            label("Platform conversions", "heading"),
            STRETCH,
            self.remove_button,
            self.add_button,
        )
        self._results = panel(
            column(
                row(panel(fit, "card"), self.charts, spacing=12, grow=self.charts),
                row(label("Results", "heading"), self.grouping, self.no_groups, STRETCH),
                self.groups,
                label(f"{ABOUT_GROUPS} {ABOUT_LIMITS}", "caption", wrap=True),
            )
        )
        self.fit.setFixedWidth(450)
        self.basis.setMinimumWidth(450)
        conversions = panel(
            column(adding, label(NO_CONVERSION, "caption", wrap=True), self.restarted, self.conversions, margin=12),
            "card",
        )
        body = column(self.alerts, self.verdict, self._results, conversions, STRETCH, spacing=10)
        self.setLayout(column(row(label("Quality", "title"), STRETCH, self.marker, self.print_button), Scrolling(body)))

    def _lab_changed(self) -> None:
        conversions = self._workspace.overview.settings.conversions
        self.conversions.fill_with(
            ["Conversion", "From"], [[Cell(describe(c)), Cell(c.basis, "muted")] for c in conversions]
        )
        self.conversions.selectRow(0)
        may_convert = self._workspace.may(Permission.AMEND)
        self.conversions.setVisible(bool(conversions))
        self.remove_button.setVisible(bool(conversions) and may_convert)
        self.add_button.setVisible(may_convert)
        self.adapt_button.setVisible(self._workspace.may(Permission.CONFIGURE))
        super()._lab_changed()

    def _load(self) -> None:
        def stopped() -> None:
            self._is_stale = True
            show_text(self.verdict, "The check was stopped. Open this page again to run it.")

        clear(self.alerts)
        self._results.hide()
        self.print_button.setEnabled(False)
        show_text(self.verdict, "Checking the lab’s results…")
        self._workspace.jobs.start(
            "Checking quality", partial(review_quality, self._workspace.lab), self._show, stopped, self
        )

    def _show(self, quality: Quality) -> None:
        self.quality = quality
        for alert in quality.alerts:
            text = label(alert.text, wrap=True)
            actions = (
                [button("Adapt the model…", self._adapt)]
                if not alert.about and self.adapt_button.isVisibleTo(self._results)
                else []
            )
            actions += (
                [button("Add a conversion…", self._add_conversion)]
                if "platform" in alert.about[1:2] and self._workspace.may(Permission.AMEND)
                else []
            )
            self.alerts.addWidget(
                panel(row(label("Alert", "strong"), text, *actions, margin=10, spacing=12, grow=text), "banner")
            )
        self.print_button.setEnabled(bool(quality.markers))
        show_text(
            self.verdict,
            ""
            if quality.alerts
            else NO_ALERT
            if quality.markers
            else "Import some results, and they are checked here.",
        )
        show_text(
            self.restarted,
            (
                f"A baseline has restarted for {counted(quality.restarted, 'woman', 'women')}."
                if quality.restarted
                else ""
            ),
        )
        self.basis.setText(quality.agreement.basis)
        rows = [
            [
                Cell(each.what),
                Cell(as_observed(each), "severe" if each.disagrees else ""),
                Cell(shown(each, each.expected), "muted"),
            ]
            for each in quality.agreement.comparisons
        ]
        self.fit.fill_with(["", "This lab", "Expected"], rows, (1, 2))
        self.fit.setVisible(bool(rows))
        wanted = self.marker.currentData()
        self.marker.offer({name: name for name in quality.markers})
        self.marker.show_value(wanted)
        for part in (self.marker, self._results):
            part.setVisible(bool(quality.markers))
        self._show_marker()

    def _show_marker(self, *_: object) -> None:
        if self.quality is None or not self.quality.markers:
            return
        about, grouping = self.quality.markers[self.marker.currentData()], self.grouping.currentData()
        groups, style = about.summaries[grouping], self._workspace.overview.settings.date_format

        def cell(place: int, number: int) -> Cell:
            line = group_line(about, grouping, place, style)
            return Cell(line[number], "severe" if line[-1] else "")

        self.groups.fill(group_headers(about, grouping), len(groups), cell, range(1, 7))
        self.groups.setVisible(len(groups) > 0)
        self.no_groups.setText(
            ""
            if len(groups)
            else f"The lab’s files have had no {'dates' if grouping == 'month' else grouping + ' column'}."
        )
        self.charts.show_charts(about.charts)

    def preview(self) -> None:
        if self.quality and self.print_button.isEnabled():
            workspace = self._workspace
            ReportPreview(self, workspace, printed_review(workspace.lab, workspace.overview, self.quality)).open()

    def _add_conversion(self) -> None:
        markers = [*self._workspace.overview.scored, *(self.quality.markers if self.quality else ())]
        platforms = self.quality.platforms if self.quality else []
        ConversionDialog(self, self._workspace, list(dict.fromkeys(markers)), platforms).open()

    def _remove_conversion(self) -> None:
        conversion = self._workspace.overview.settings.conversions[self.conversions.chosen_row()]
        RemoveConversionDialog(self, self._workspace, conversion).open()

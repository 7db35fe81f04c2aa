"""One woman: her risk, what to do, why, and where each result came from."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from engine.core.formatting import listed, written_moment
from engine.pathway.calls import Need
from engine.pathway.worklist import SignOff
from engine.reports.patient import Badge, VisitLine
from engine.service.reporting.patients import Patient
from engine.triage.standing import Standing
from ovscreen_gui.pages.worklist.amend_dialog import AmendDialog
from ovscreen_gui.pages.worklist.patient_calls import PatientCalls
from ovscreen_gui.pages.worklist.patient_record import PatientRecord
from ovscreen_gui.pages.worklist.record_dialog import RecordDialog
from ovscreen_gui.pages.worklist.sign_dialogs import AuthoriseDialog
from ovscreen_gui.widgets.builders import (
    STRETCH,
    Scrolling,
    button,
    column,
    id_and_name,
    label,
    panel,
    restyle,
    row,
    show_text,
)
from ovscreen_gui.widgets.chart_view import ChartView
from ovscreen_gui.widgets.tables import Cell, Table, badge_cell
from ovscreen_gui.workspace import Workspace


class PatientView(QWidget):
    def __init__(self, workspace: Workspace, preview: Callable[[], None], save: Callable[[], None]) -> None:
        super().__init__()
        self._workspace = workspace
        self.shown: Patient | None = None
        self._scrolled_for = ""
        self.title, self.facts = label(kind="title", wrap=True), label(kind="muted", wrap=True)
        self.print_button, self.save_button = button("", preview), button("", save)
        self.authorise_button = button("Authorise…", self._authorise, "primary")
        self.report_state, self.record = label(wrap=True), PatientRecord(workspace)
        self.category, self.risk, self.prior = (label(kind="figure") for _ in range(3))
        self.sample, self.risk_caption, self.prior_caption = (label(kind="caption") for _ in range(3))
        self.action, self.explanation = label(kind="heading", wrap=True), label(wrap=True)
        figures = row(
            column(self.sample, self.category, spacing=0),
            column(self.risk_caption, self.risk, spacing=0),
            column(self.prior_caption, self.prior, spacing=0),
            STRETCH,
            spacing=36,
        )
        self.verdict = panel(column(figures, self.action, self.explanation, spacing=5, margin=12))
        self.cautions = label(kind="caution", wrap=True)
        self.timeline = ChartView(expected=3)
        self.timeline.setMinimumWidth(520)  # or a long key would push the whole page off the screen
        self.calls, self.visits = PatientCalls(workspace), Table("Her visits")
        self.method = label(kind="caption", wrap=True)

        identity = column(self.title, self.facts, spacing=0)
        body = column(
            self.verdict,
            self.cautions,
            self.calls,
            self.timeline,
            self.visits,
            self.record,
            self.method,
            STRETCH,
            spacing=10,
            grow=self.timeline,
        )
        heading = row(identity, button("Record…", self._record), button("Amend…", self._amend), grow=identity)
        report = row(
            self.report_state, self.save_button, self.print_button, self.authorise_button, grow=self.report_state
        )
        self.reading = Scrolling(body)
        self.setLayout(column(heading, self.reading, report))

    def _authorise(self) -> None:
        if self.shown:
            AuthoriseDialog(self, self._workspace, self.shown).open()

    def _record(self) -> None:
        if self.shown:
            RecordDialog(self, self._workspace, [self.shown.page.patient_id], self.shown.page.name).open()

    def _amend(self) -> None:
        if self.shown:
            visit = self.shown.page.visits[self.visits.chosen_row()]
            AmendDialog(self, self._workspace, self.shown, visit.time).open()

    def set_selected(self, count: int) -> None:
        self.print_button.setText(f"Print {count:,} reports…" if count > 1 else "Print…")
        self.save_button.setText(f"Save {count:,} PDFs…" if count > 1 else "Save PDF…")

    def show_patient(self, patient: Patient) -> None:
        self.shown, page = patient, patient.page
        if page.patient_id != self._scrolled_for:  # or her category could open out of sight
            self._scrolled_for = page.patient_id
            self.reading.to_top()
        self.record.show_patient(patient)
        self.calls.show_patient(patient)
        self.report_state.setText(_report_state(patient))
        restyle(self.report_state, "tone", "severe" if patient.sign_off == SignOff.AMENDED else "")
        self.authorise_button.setVisible(patient.sign_off != SignOff.ISSUED)
        facts = [*page.facts, *[("Outcome", patient.outcome)] * bool(patient.outcome)]
        facts += [("National number", patient.national_id)] if patient.national_id else []
        show_text(self.cautions, "\n".join(patient.cautions))
        self.title.setText(id_and_name(page.patient_id, page.name))
        self.facts.setText("  ·  ".join(f"{name}: {value}" for name, value in facts))
        self.sample.setText(f"Latest sample: {page.sample}")
        self.category.setText(f"{page.badge.shape} {page.badge.word}")
        restyle(self.category, "tone", page.badge.tone)
        restyle(self.verdict, "tint", _tint(patient))
        self.risk_caption.setText(page.risk_caption)
        self.risk.setText(page.risk or "Not given")
        show_text(self.prior_caption, page.prior and page.prior_caption)
        show_text(self.prior, page.prior)
        self.action.setText(page.instruction)
        show_text(self.explanation, " ".join([*page.explanation, page.outlook]).strip())
        self.timeline.show_charts(page.charts)
        headers = ["Sample", "Age", *page.markers, "Risk", "Category", "From"]
        numeric = range(1, len(headers) - 2)
        has_assays = any(visit.assay for visit in page.visits)
        headers += ["Platform and lot"] * has_assays + ["Notes"] * any(visit.notes for visit in page.visits)
        self.visits.fill_with(headers, [_cells(visit, has_assays) for visit in page.visits], numeric)
        self.method.setText("\n".join(f"{topic}: {text}" for topic, text in page.method))


def _tint(patient: Patient) -> str:
    """An open call never sits in a calmer box than the result that would raise it."""
    least = {Need.SCAN: Standing.ELEVATED, Need.ASSESSMENT: Standing.SEVERE}.get(patient.need, Standing.NORMAL)
    return Badge.of(max(patient.page.badge.standing, least)).tone


def _report_state(patient: Patient) -> str:
    if report := patient.current_report:
        signature = report.signature
        return (
            f"Report {report.number}, authorised by {signature.person} on "
            f"{written_moment(signature.at, patient.date_format)}"
        )
    if wrong := patient.wrong_reports:
        return f"Amended draft: report {listed([report.number for report in wrong], 2)} is now wrong"
    return "Draft report: not yet authorised"


def _cells(visit: VisitLine, has_assays: bool) -> list[Cell]:
    return [
        Cell(visit.when),
        Cell(visit.age),
        *(Cell(result, tip=visit.trace) for result in visit.results),
        Cell(visit.risk),
        badge_cell(visit.badge),
        Cell(visit.source, "muted", tip=visit.trace),
        *[Cell(visit.assay, "muted")] * has_assays,
        Cell(visit.notes, "muted"),
    ]

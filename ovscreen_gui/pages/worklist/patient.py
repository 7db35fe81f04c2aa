"""One woman: what she needs and why, her results, what the register says of her, and her timeline."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QTabWidget, QWidget

from engine.core.columns import known
from engine.core.errors import RefusalError
from engine.core.formatting import counted, listed, shortened, today, written_moment
from engine.domain.records import EventKind
from engine.pathway.calls import Need
from engine.pathway.worklist import SignOff
from engine.reports.actions import blood_test_beside, days_late, what_to_do
from engine.reports.clinic_wording import clinic_lines, overdue_clinic_steps, phone_numbers
from engine.reports.letters import Handover
from engine.reports.patient import VisitLine
from engine.reports.register_wording import register_lines
from engine.service.lab import Permission
from engine.service.reporting.patients import Patient
from engine.service.sharing.second_person import why_another_must_sign
from ovscreen_gui.pages.worklist.amend_dialog import AmendDialog
from ovscreen_gui.pages.worklist.close_call_dialog import CloseCallDialog
from ovscreen_gui.pages.worklist.her_charts import HerCharts
from ovscreen_gui.pages.worklist.papers_menu import PapersMenu
from ovscreen_gui.pages.worklist.record_choices import ANY_OUTCOME, ANY_PHONE_CALL, ANY_SURGERY
from ovscreen_gui.pages.worklist.record_dialog import RecordDialog
from ovscreen_gui.pages.worklist.severe_dialog import SevereDialog, steps_left
from ovscreen_gui.pages.worklist.sign_dialogs import AuthoriseDialog
from ovscreen_gui.pages.worklist.timeline_view import TimelineView
from ovscreen_gui.widgets.builders import (
    STRETCH,
    FactList,
    Scrolling,
    button,
    clear,
    column,
    fill_in_rows,
    id_and_name,
    label,
    panel,
    restyle,
    row,
    show_paragraphs,
    show_text,
    tooltip,
)
from ovscreen_gui.widgets.dialogs import show_error
from ovscreen_gui.widgets.lab_name import with_lab_name
from ovscreen_gui.widgets.rewording import keep_as_written
from ovscreen_gui.widgets.tables import Cell, TableView, badge_cell
from ovscreen_gui.workspace import Workspace

SIDE_WIDTH = 420
WIDTH_BESIDE_STEPS = SIDE_WIDTH + 184  # with the sidebar and the margins
HIGHEST_EXPLANATION = 290


class PatientView(QWidget):
    renamed = Signal(str)  # the ID that she now goes by

    def __init__(
        self,
        workspace: Workspace,
        preview: Callable[[], None],
        save: Callable[[], None],
        back: Callable[[], None],
        step: Callable[[int], None],
    ) -> None:
        super().__init__()
        self._workspace = workspace
        self.shown: Patient | None = None
        self.title, self.facts = label(kind="title", wrap=True), label(kind="muted", wrap=True)
        self.back_button = button("‹ Worklist", back)
        self.previous, self.next = button("‹ Previous", partial(step, -1)), button("Next ›", partial(step, 1))
        self.place = label(kind="caption")
        self._acts = {
            Permission.CONTACT: button("Record…", self._record),
            Permission.IMPORT: button("Enter a result…", self._enter_result),
            Permission.REGISTER: button("Edit details…", self._edit),
            Permission.AMEND: button("Amend…", self._amend),
        }
        self.print_button, self.save_button = button("Print…", preview), button("Save PDF…", save)
        self.write_button = button("Write", lambda: None)
        self._papers = PapersMenu(self, workspace, lambda: self.shown)
        self.write_button.setMenu(self._papers)
        self.authorise_button = button("Authorise…", self._authorise, "primary")
        self.report_state = label(wrap=True)

        self.action, self.explanation = label(kind="heading", wrap=True), label(wrap=True)
        self.category, self.risk, self.prior = (label(kind="figure") for _ in range(3))
        self.sample, self.risk_caption, self.prior_caption = (label(kind="caption") for _ in range(3))
        self._second_caption, self.second_risk = label("Second opinion", "caption"), label(kind="lesser_figure")
        self._second_caption.setToolTip("Another model's risk from the same results. It decides nothing.")
        self._results, self._steps = row(spacing=14), column(spacing=4)
        self._figures = panel(
            row(
                column(self.sample, self.category, spacing=0),
                self._results,
                column(self.risk_caption, self.risk, spacing=0),
                column(self._second_caption, self.second_risk, spacing=0),
                column(self.prior_caption, self.prior, spacing=0),
                STRETCH,
                spacing=14,
            )
        )
        self.prior_caption.setMinimumWidth(1)  # it is cut short before the window is made wider
        self.untold = label(kind="strong", wrap=True)
        restyle(self.untold, "tone", "severe")
        self.verdict = panel(column(self.action, self._figures, self.untold, self._steps, spacing=5, margin=10))
        self.cautions = label(kind="caution", wrap=True)
        self.charts, self.visits = HerCharts(workspace), TableView("Her visits")
        self.visits.when_empty = "She has given no sample yet."
        self.visits.setSelectionMode(TableView.SelectionMode.SingleSelection)
        self.kept_cells = TableView("The other cells of her rows", shows_users_words=True)
        self._kept = panel(column(label("Also in the files", "strong"), self.kept_cells))
        self.method = label(kind="caption", wrap=True)
        self.details, self.timeline = FactList(), TimelineView(workspace)
        self._details = panel(column(self.details, margin=12), "card")

        self._why = panel(column(self.cautions, self.explanation, spacing=4, margin=10), "card")
        self.why = Scrolling(column(self._why))
        self.reading = Scrolling(column(self.timeline, STRETCH))
        self._about = Scrolling(column(self._details, self._kept, self.method, STRETCH, spacing=10))
        self.tabs = QTabWidget()
        for tab, name in ((self.reading, "Timeline"), (self.visits, "Results"), (self._about, "Details")):
            self.tabs.addTab(tab, name)
        self.side = panel(column(self.why, self.tabs, grow=self.tabs))
        self.side.setFixedWidth(SIDE_WIDTH)
        body = column(self.verdict, self.charts, spacing=8, grow=self.charts)
        self._link_charts()
        identity = column(self.title, self.facts, spacing=0)
        heading = row(self.back_button, identity, *self._acts.values(), spacing=10, grow=identity)
        footing = row(
            *(self.previous, self.next, self.place, self.report_state),
            *(self.write_button, self.save_button, self.print_button, self.authorise_button),
            grow=self.report_state,
        )
        self.report_state.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        columns = row(body, self.side, spacing=10, grow=body)
        self.setLayout(column(heading, columns, footing, grow=columns))

    def _link_charts(self) -> None:
        """Choosing a visit in the charts, the table or the timeline chooses it in all three."""
        self.charts.enlarge_button.toggled.connect(self._enlarge)
        self.charts.view.visit_chosen.connect(self._choose_visit)
        self.charts.view.event_chosen.connect(self._choose_event)
        self.timeline.visit_chosen.connect(self._choose_visit)
        self.timeline.wants_showing.connect(self.reading.ensureWidgetVisible)
        self.visits.selectionModel().selectionChanged.connect(self._choose_selected_visit)

    def _choose_visit(self, visit: int) -> None:
        self.visits.selectRow(self.visits.cells.rows - 1 - visit)
        self._choose_selected_visit()

    def _choose_selected_visit(self) -> None:
        if selected := self.visits.selected_rows():
            visit = self.visits.cells.rows - 1 - selected[0]
            self.charts.view.choose_visit(visit)
            self.timeline.choose(lambda line: line.visit == visit)

    def _choose_event(self, key: int) -> None:
        self.tabs.setCurrentWidget(self.reading)
        self.timeline.choose(lambda line: line.event == key)

    def _enlarge(self, is_large: bool) -> None:
        for part in (self.verdict, self.side):
            part.setVisible(not is_large)
        self.charts.view.setFocus()

    def _fit_explanation(self) -> None:
        """Give it the height that it needs, so that only a very long one has to be scrolled."""
        self.why.setVisible(bool(self.explanation.text() or self.cautions.text()))
        self._why.ensurePolished()
        self.why.setFixedHeight(min(self._why.heightForWidth(SIDE_WIDTH - 8) + 4, HIGHEST_EXPLANATION))

    def focus_first(self) -> None:
        (self.next if self.next.isVisible() and self.next.isEnabled() else self.back_button).setFocus()

    def _authorise(self) -> None:
        if not (patient := self.shown):
            return
        workspace, lab = self._workspace, self._workspace.lab

        def offer(hindrance: str = "") -> None:
            if hindrance:
                show_error(self, RefusalError(hindrance, "Ask a colleague to sign it."))
            else:
                with_lab_name(self, workspace, lambda: AuthoriseDialog(self, workspace, patient).open())

        if workspace.overview.settings.second_person:  # she is told before she has written a comment and her password
            workspace.jobs.start(
                "Checking", lambda progress: why_another_must_sign(lab, patient.page.patient_id), offer
            )
        else:
            offer()

    def _act_on_a_severe(self) -> None:
        if patient := self.shown:
            with_lab_name(self, self._workspace, lambda: SevereDialog(self, self._workspace, patient).open())

    def _record(self, kind: str = "") -> None:
        if self.shown:
            RecordDialog(self, self._workspace, self.shown.listed, kind, self.shown).open()

    def _enter_result(self) -> None:
        from ovscreen_gui.pages.worklist.register_dialogs import ResultDialog  # it loads the importer

        if self.shown:
            ResultDialog(self, self._workspace, self.shown).open()

    def _edit(self) -> None:
        from ovscreen_gui.pages.worklist.register_dialogs import DetailsDialog  # it loads the importer

        if self.shown:
            DetailsDialog(self, self._workspace, self.shown, self.renamed.emit).open()

    def _amend(self) -> None:
        if self.shown:
            visits = self.shown.page.visits
            AmendDialog(
                self, self._workspace, self.shown, visits[self.visits.chosen_row()].time if visits else None
            ).open()

    def _close_call(self) -> None:
        if self.shown:
            CloseCallDialog(self, self._workspace, self.shown.page.patient_id, self.shown.page.name).open()

    def _offer_next_steps(self, patient: Patient) -> None:
        """What most often comes next for her is one click away."""
        her, may = patient.listed, self._workspace.may
        awaits_scan, awaits_assessment = patient.need == Need.SCAN, patient.need == Need.ASSESSMENT
        is_clinician, may_contact = may(Permission.ANSWER_CALLS), may(Permission.CONTACT)
        left = steps_left(patient, may)
        is_to_refer = awaits_assessment and not her.is_referred[0] and not left
        steps = (
            (her.is_urgent[0] and may_contact, "Record the phone call…", ANY_PHONE_CALL),
            (known(her.histology_due_day)[0] and is_clinician, "Record her histology…", ANY_OUTCOME),
            (is_to_refer and is_clinician, "Refer her…", EventKind.REFERRED),
            (awaits_assessment and is_clinician, "Record the assessment…", EventKind.ASSESSED),
            (awaits_scan and not her.booked_day[0] >= today() and may_contact, "Book her scan…", EventKind.SCAN_BOOKED),
            (awaits_scan and is_clinician, "Record her scan…", "scan"),
            (her.meeting_day[0] <= today() and is_clinician, "Record the decision…", EventKind.DECISION),
            (her.surgery_day[0] <= today() and may_contact, "Record her surgery…", ANY_SURGERY),
        )
        parts: list[QWidget] = [
            button(text, partial(self._record, kind)) for is_offered, text, kind in steps if is_offered
        ]
        show_text(self.untold, f"Nobody has been told. {phone_numbers(her, 0)}".strip() if her.is_urgent[0] else "")
        if patient.lacks_referral_letter and may(Permission.LETTERS):
            parts.insert(0, button("Write her referral…", partial(self._papers.hand_over, Handover.REFERRAL)))
        if left:
            parts.insert(0, button(f"{listed(left).capitalize()}…", self._act_on_a_severe, "primary"))
        if patient.has_call_to_close and is_clinician:
            parts.append(button("Close the request…", self._close_call))
        fill_in_rows(self._steps, parts, self.window().width() - WIDTH_BESIDE_STEPS)

    def _show_verdict(self, patient: Patient) -> None:
        page = patient.page
        self.action.setText(_instruction(patient))
        restyle(self.verdict, "tint", page.tone)
        self._figures.setVisible(bool(page.visits))
        self.sample.setText(f"Sample of {page.sample}" if patient.is_dated else page.sample)
        self.category.setText(f"{page.badge.shape} {page.badge.word}")
        restyle(self.category, "tone", page.badge.tone)
        clear(self._results)
        for marker, result in page.latest:
            self._results.addLayout(column(label(marker, "caption"), label(shortened(result, 12), "figure"), spacing=0))
        self.risk_caption.setText("Risk within 12 months")
        self.risk_caption.setToolTip(tooltip(page.risk_caption))
        self.risk.setText(page.risk or "Not given")
        show_text(self.second_risk, page.risk and page.visits[0].second_risk)
        self._second_caption.setVisible(bool(self.second_risk.text()))
        show_text(self.prior_caption, page.prior and page.prior_caption)
        self.prior_caption.setToolTip(tooltip(page.prior_caption))
        show_text(self.prior, page.prior)
        show_paragraphs(self.explanation, [*page.explanation, page.outlook])
        self._offer_next_steps(patient)

    def show_patient(self, patient: Patient, place: int, of: int) -> None:
        """`place` is hers among the `of` women whom Previous and Next go through."""
        page, may = patient.page, self._workspace.may
        if (
            self.shown is None or page.patient_id != self.shown.page.patient_id
        ):  # or her category could open out of sight
            for area in (self.why, self.reading, self._about):
                area.to_top()
            self.charts.enlarge_button.setChecked(False)
        self.shown = patient
        keep_as_written(patient.users_words)
        self.title.setText(id_and_name(page.patient_id, page.name))
        self.facts.setText(" · ".join(f"{name}: {value}" for name, value in page.facts))
        for permission, action in self._acts.items():
            action.setVisible(may(permission))
        self._show_verdict(patient)
        show_text(self.cautions, "\n".join(patient.cautions))
        self._fit_explanation()
        self.charts.show_patient(patient)
        self._show_tables(patient)
        show_paragraphs(self.method, [f"{topic}: {text}" for topic, text in page.method])
        lines = [
            *([("Outcome", patient.outcome)] if patient.outcome else []),
            *register_lines(patient.details, patient.date_format),
            *clinic_lines(patient.listed, patient.events, patient.date_format),
        ]
        lines += page.request if len(page.request) > 1 else []
        self.details.show_facts(lines)
        self._details.setVisible(bool(lines))
        self.timeline.show_patient(patient)

        self.place.setText(f"{place + 1:,} of {of:,}")
        for part in (self.previous, self.next, self.place):
            part.setVisible(of > 1)
        self.previous.setEnabled(place > 0)
        self.next.setEnabled(place < of - 1)
        self.report_state.setText(_report_state(patient))
        restyle(self.report_state, "tone", "severe" if patient.sign_off == SignOff.AMENDED else "")
        for action in (self.print_button, self.save_button):
            action.setVisible(bool(page.visits))
        self.authorise_button.setVisible(
            bool(page.visits) and patient.sign_off != SignOff.ISSUED and may(Permission.AUTHORISE)
        )

    def _show_tables(self, patient: Patient) -> None:
        page = patient.page
        headers = ["Sample", "Category", "Risk", *page.markers, "Second opinion", "Age", "From"]
        numeric = range(2, len(headers) - 1)
        has_assays = any(visit.assay for visit in page.visits)
        headers += (["Platform and lot"] if has_assays else []) + (
            ["Notes"] if any(visit.notes for visit in page.visits) else []
        )
        cells = [_cells(visit, has_assays) for visit in page.visits]
        self.visits.fill(headers, len(cells), lambda place, at: cells[place][at], numeric)
        has_second = any(visit.second_risk for visit in page.visits)
        for place, header in enumerate(headers):
            self.visits.setColumnHidden(place, header == "Second opinion" and not has_second)
        kept = [[Cell(when), Cell(header, "muted"), Cell(text, tip=text)] for when, header, text in patient.kept_cells]
        self.kept_cells.fill_with(["Sample", "Column", "As written"], kept)
        self._kept.setVisible(bool(kept))


def _instruction(patient: Patient) -> str:
    """Her report's words stand for the day of her sample. The screen's are for today."""
    her, late = patient.listed, days_late(patient.listed, 0, today())
    if her.waiting[0] or patient.need == Need.ASSESSMENT or not (late or known(her.booked_day)[0]):
        words = f"{patient.page.instruction} {blood_test_beside(her, 0, today(), patient.date_format)}".strip()
    else:
        words = what_to_do(her, 0, today(), patient.date_format).removesuffix(".") + "."
        words += f" She is {counted(late, 'day')} late." if late and not known(her.booked_day)[0] else ""
    return " ".join([words, *overdue_clinic_steps(her, 0, today(), patient.date_format)])


def _report_state(patient: Patient) -> str:
    if report := patient.current_report:
        signature = report.signature
        when = written_moment(signature.at, patient.date_format)
        return f"Report {report.number}, authorised by {signature.person} on {when}"
    if wrong := patient.wrong_reports:
        return f"Amended draft: report {listed([report.number for report in wrong], 2)} is now wrong"
    states = {SignOff.HISTORY: "Loaded as history: reported before", SignOff.NO_RESULT: ""}
    return states.get(patient.sign_off, "Draft report: not yet authorised")


def _cells(visit: VisitLine, has_assays: bool) -> list[Cell]:
    return [
        Cell(visit.when),
        badge_cell(visit.badge),
        Cell(visit.risk),
        *(Cell(result, tip=visit.trace) for result in visit.results),
        Cell(visit.second_risk),
        Cell(visit.age),
        Cell(visit.source, "muted", tip=visit.trace),
        *([Cell(visit.assay, "muted")] if has_assays else []),
        Cell(visit.notes, "muted"),
    ]

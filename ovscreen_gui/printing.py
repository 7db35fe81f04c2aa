"""Preview reports, print them through the system's dialog, or save them as PDF."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPageLayout, QPageSize, QPainter, QPixmap
from PySide6.QtPrintSupport import QAbstractPrintDialog, QPrintDialog, QPrinter
from PySide6.QtWidgets import QDialog, QLabel, QWidget

from engine.errors import CancelledError, RefusalError
from engine.formatting import counted
from engine.progress import Progress
from engine.reports.patient import PatientPage
from engine.workflows.lab import Lab
from engine.workflows.patients import open_patient, report_name, report_pages, save_report, save_reports
from ovscreen_gui.dialogs import ask_file_to_save, ask_folder
from ovscreen_gui.widgets import STRETCH, button, clear, column, label, panel, row, scrolling
from ovscreen_gui.workspace import Workspace

PRINT_DOTS, PREVIEW_DOTS = 300, 100
PAPERS = {"a4": QPageSize.PageSizeId.A4, "letter": QPageSize.PageSizeId.Letter}


def print_reports(printer: QPrinter, lab: Lab, patient_ids: Sequence[str], progress: Progress) -> None:
    painter = QPainter()
    if not painter.begin(printer):
        raise RefusalError("The printer did not accept the reports.", "Check that it is on, or save them as PDF.")
    try:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        paper = printer.paperRect(QPrinter.Unit.DevicePixel)
        two_sided = printer.duplex() != QPrinter.DuplexMode.DuplexNone
        sides = 0
        for done, patient_id in enumerate(patient_ids):
            progress("Printing", done / len(patient_ids))
            if two_sided and sides % 2:  # one sheet must never carry two women
                printer.newPage()
                sides += 1
            for content in report_pages(lab, patient_id, PRINT_DOTS):
                if sides:
                    printer.newPage()
                image = QImage.fromData(content).convertToFormat(QImage.Format.Format_RGB32)
                size = image.size().toSizeF().scaled(paper.size(), Qt.AspectRatioMode.KeepAspectRatio)
                painter.drawImage(QRectF(paper.topLeft(), size), image)
                sides += 1
    except CancelledError:
        printer.abort()
        raise
    finally:
        painter.end()


def save_as_pdf(parent: QWidget, workspace: Workspace, patient_ids: Sequence[str]) -> None:
    lab = workspace.lab
    if len(patient_ids) > 1:
        if folder := ask_folder(parent, f"Folder for {len(patient_ids):,} reports"):
            announcement = f"Saved {counted(len(patient_ids), 'report')} in {folder}."
            workspace.perform(
                "Writing reports",
                lambda progress: save_reports(lab, patient_ids, folder, progress),
                announcement,
            )
        return

    def choose(page: PatientPage) -> None:
        if path := ask_file_to_save(parent, "Save the report", report_name(page), "PDF (*.pdf)"):
            workspace.perform("Writing the report", lambda progress: save_report(lab, page, path), f"Saved {path}.")

    workspace.jobs.start("Preparing the report", lambda progress: open_patient(lab, patient_ids[0]), choose)


class ReportPreview(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, patient_ids: Sequence[str], paper: str) -> None:
        super().__init__(parent)
        self.setWindowTitle("Report preview")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._workspace, self._patient_ids, self._paper = workspace, patient_ids, paper
        self._shown = 0
        self.position = label(kind="muted")
        self.previous = button("‹ Previous", lambda: self._show(self._shown - 1))
        self.next = button("Next ›", lambda: self._show(self._shown + 1))
        many = f" all {len(patient_ids):,}" if len(patient_ids) > 1 else ""
        self.print_button = button(f"Print{many}…", self._print, "primary")
        self.save_button = button(f"Save{many} as PDF…", self._save)
        self.pages = column(spacing=12, margin=6)
        pages = scrolling(panel(row(STRETCH, self.pages, STRETCH)))
        pages.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        controls = row(
            self.previous,
            self.next,
            self.position,
            STRETCH,
            button("Close", self.reject),
            self.save_button,
            self.print_button,
        )
        self.setLayout(column(pages, controls, margin=12))
        for step in (self.previous, self.next):
            step.setVisible(bool(many))
        self.print_button.setDefault(True)
        self.resize(920, min(1000, self.screen().availableGeometry().height() - 60))
        self.finished.connect(lambda: workspace.jobs.drop(ReportPreview))
        self._show(0)

    def _show(self, position: int) -> None:
        self._shown = position
        self.previous.setEnabled(position > 0)
        self.next.setEnabled(position < len(self._patient_ids) - 1)
        self.position.setText("Drawing the report…")
        lab, patient_id, dots = (
            self._workspace.lab,
            self._patient_ids[position],
            PREVIEW_DOTS * self.devicePixelRatioF(),
        )
        self._workspace.jobs.start(
            "Drawing the report",
            lambda progress: report_pages(lab, patient_id, dots),
            self._drawn,
            self.reject,
            ReportPreview,
        )

    def _drawn(self, pages: list[bytes]) -> None:
        clear(self.pages)
        for content in pages:
            picture = QPixmap.fromImage(QImage.fromData(content))
            picture.setDevicePixelRatio(self.devicePixelRatioF())
            sheet = QLabel()
            sheet.setPixmap(picture)
            self.pages.addWidget(sheet)
        self.position.setText(
            f"Report {self._shown + 1:,} of {len(self._patient_ids):,} · {counted(len(pages), 'page')}"
        )

    def _print(self) -> None:
        printer = QPrinter(QPrinter.PrinterMode.HighResolution)
        printer.setDocName("Screening reports")  # a print queue is no place for a patient's ID
        printer.setPageSize(QPageSize(PAPERS[self._paper]))
        printer.setPageOrientation(QPageLayout.Orientation.Portrait)
        printer.setFullPage(True)
        dialog = QPrintDialog(printer, self)
        dialog.setOption(QAbstractPrintDialog.PrintDialogOption.PrintPageRange, False)
        if dialog.exec() == QDialog.DialogCode.Accepted:
            lab, patient_ids = self._workspace.lab, self._patient_ids
            announcement = f"Sent {counted(len(patient_ids), 'report')} to the printer."
            self._workspace.perform(
                "Printing", lambda progress: print_reports(printer, lab, patient_ids, progress), announcement
            )
            self.accept()

    def _save(self) -> None:
        self.accept()
        if parent := self.parentWidget():
            save_as_pdf(parent, self._workspace, self._patient_ids)

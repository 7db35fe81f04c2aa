"""Preview reports, print them through the system's dialog, or save them as PDF."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPageLayout, QPageSize, QPixmap
from PySide6.QtPrintSupport import QAbstractPrintDialog, QPrintDialog, QPrinter
from PySide6.QtWidgets import QDialog, QLabel, QWidget

from engine.core.formatting import counted
from engine.core.progress import Progress
from engine.service.reporting.documents import Batch, Document
from ovscreen_gui.widgets.builders import STRETCH, Scrolling, button, clear, column, label, row
from ovscreen_gui.widgets.dialogs import Dialog, ask_file_to_save, ask_folder
from ovscreen_gui.widgets.spooling import send_to_printer
from ovscreen_gui.workspace import Workspace

PREVIEW_DOTS = 100
MOST_PAGES_SHOWN = 6
PAPERS = {"a4": QPageSize.PageSizeId.A4, "letter": QPageSize.PageSizeId.Letter}


def save_as_pdf(parent: QWidget, workspace: Workspace, batch: Batch) -> None:
    def ended(announcement: str) -> None:
        workspace.announced.emit(announcement)
        if batch.is_logged:
            workspace.refresh()

    if len(batch) > 1:
        if folder := ask_folder(parent, f"Folder for {counted(len(batch), batch.noun)}"):
            workspace.jobs.start(
                f"Writing {batch.noun}s",
                partial(batch.save_in, folder),
                lambda paths: ended(f"Saved {counted(len(paths), batch.noun)} in {folder}."),
                lambda: ended(f"Stopped. Any {batch.noun}s already written are in {folder}."),
            )
        return

    def choose(document: Document) -> None:
        if path := ask_file_to_save(parent, "Save as PDF", document.name, "PDF (*.pdf)"):
            workspace.perform(
                "Writing the PDF", lambda progress: batch.save_as(path), f"Saved {path}.", batch.is_logged
            )

    workspace.jobs.start("Preparing the PDF", lambda progress: batch.makers[0](), choose)


class ReportPreview(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace, batch: Batch) -> None:
        super().__init__(parent, "Preview")
        self._workspace, self.batch = workspace, batch
        self._shown = 0
        self.position = label(kind="muted")
        self.previous = button("‹ Previous", lambda: self._show(self._shown - 1))
        self.next = button("Next ›", lambda: self._show(self._shown + 1))
        many = f" all {len(batch):,}" if len(batch) > 1 else ""
        self.print_button = button(f"Print{many}…", self._print, "primary")
        self.save_button = button(f"Save{many} as PDF…", self._save)
        self.pages = column(spacing=12, margin=6)
        pages = Scrolling(row(STRETCH, self.pages, STRETCH))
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
        self.resize_within_screen(920, 1000)
        pages.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # before there is a page to scroll
        pages.setFocus()
        self.finished.connect(lambda: workspace.jobs.drop(ReportPreview))
        self._show(0)

    def _show(self, position: int) -> None:
        self._shown = position
        self.previous.setEnabled(position > 0)
        self.next.setEnabled(position < len(self.batch) - 1)
        self.position.setText("Drawing the pages…")
        make, dots = self.batch.makers[position], PREVIEW_DOTS * self.devicePixelRatioF()

        def draw(progress: Progress) -> tuple[list[bytes], int]:
            document = make()
            return document.pictures(dots, MOST_PAGES_SHOWN), document.pages

        self._workspace.jobs.start("Drawing the pages", draw, self._drawn, self.reject, ReportPreview)

    def _drawn(self, drawn: tuple[list[bytes], int]) -> None:
        pages, total = drawn
        clear(self.pages)
        for content in pages:
            picture = QPixmap.fromImage(QImage.fromData(content))
            picture.setDevicePixelRatio(self.devicePixelRatioF())
            sheet = QLabel()
            sheet.setPixmap(picture)
            self.pages.addWidget(sheet)
        place = f"{self.batch.noun.title()} {self._shown + 1:,} of {len(self.batch):,} · " * (len(self.batch) > 1)
        self.position.setText(place + f"The first {len(pages)} of " * (len(pages) < total) + counted(total, "page"))
        if (wider := round(picture.deviceIndependentSize().width()) + 70 - self.width()) > 0:  # a list, across the page
            self.setGeometry(self.geometry().adjusted(-wider // 2, 0, wider // 2, 0))

    def _print(self) -> None:
        printer = QPrinter(QPrinter.PrinterMode.HighResolution)
        printer.setDocName("Screening reports")  # a print queue is no place for a patient's ID
        printer.setPageSize(QPageSize(PAPERS[self._workspace.overview.settings.paper]))
        printer.setPageOrientation(QPageLayout.Orientation.Portrait)
        printer.setFullPage(True)
        dialog = QPrintDialog(printer, self)
        dialog.setOption(QAbstractPrintDialog.PrintDialogOption.PrintPageRange, False)
        if dialog.exec() == QDialog.DialogCode.Accepted:
            send_to_printer(self._workspace, printer, self.batch)
            self.accept()

    def _save(self) -> None:
        self.accept()
        if parent := self.parentWidget():
            save_as_pdf(parent, self._workspace, self.batch)

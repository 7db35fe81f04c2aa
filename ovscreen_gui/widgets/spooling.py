"""Hand documents to a printer, and say truly how many it took."""

import sys
from collections.abc import Sequence
from contextlib import suppress

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QTransform
from PySide6.QtPrintSupport import QPrinter

from engine.core.errors import CancelledError, RefusalError
from engine.core.formatting import counted
from engine.core.progress import Progress, in_parallel, portion, silent
from engine.service.reporting.documents import Batch
from ovscreen_gui.workspace import Workspace

PRINT_DOTS = 300
DRAWN_AHEAD = 250  # documents, whose pictures take about 150 MB
ADVICE = "Check that it is on and has paper, and look at its queue before you print again. Or save them as PDF."


class PrintJob:
    """It begins with the first document, and is never aborted: Windows and macOS would print what they had anyway."""

    def __init__(self, printer: QPrinter) -> None:
        self._printer, self._painter = printer, QPainter()
        self._sides = self.documents = 0

    def _check(self, is_well: bool) -> None:
        if not is_well or self._printer.printerState() in (QPrinter.PrinterState.Error, QPrinter.PrinterState.Aborted):
            raise RefusalError("The printer did not take the pages.", ADVICE)

    def _start_side(self) -> None:
        self._check(self._printer.newPage() if self._sides else self._painter.begin(self._printer))
        self._painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self._painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        self._sides += 1

    def add(self, pictures: Sequence[bytes]) -> None:
        if self._sides % 2 and self._printer.duplex() != QPrinter.DuplexMode.DuplexNone:
            self._start_side()  # one sheet must never carry two women
        for content in pictures:
            self._start_side()
            image = QImage.fromData(content).convertToFormat(QImage.Format.Format_RGB32)
            if image.width() > image.height():  # a list, across the page
                image = image.transformed(QTransform().rotate(-90))
            paper = self._printer.paperRect(QPrinter.Unit.DevicePixel)
            size = image.size().toSizeF().scaled(paper.size(), Qt.AspectRatioMode.KeepAspectRatio)
            self._painter.drawImage(QRectF(paper.topLeft(), size), image)
        self.documents += 1

    def end(self) -> None:
        if self._painter.isActive():
            self._check(self._painter.end())


def print_batch(printer: QPrinter, batch: Batch, progress: Progress) -> int:
    """Return how many documents went. Pages are drawn first, so that Cancel during that wastes no paper."""
    job = PrintJob(printer)
    with batch.leaving("the printer") as gone:
        try:
            with suppress(CancelledError):
                for first in range(0, len(batch), DRAWN_AHEAD):
                    makers = batch.makers[first : first + DRAWN_AHEAD]
                    part = portion(progress, first / len(batch), (first + len(makers)) / len(batch))
                    drawn = in_parallel(
                        lambda make: make().pictures(PRINT_DOTS), makers, "Drawing the pages", portion(part, 0, 0.5)
                    )
                    for done, pictures in enumerate(drawn):
                        part("Sending to the printer", (1 + done / len(drawn)) / 2)
                        job.add(pictures)
        finally:
            job.end()
        gone += range(job.documents)
    return job.documents


def send_to_printer(workspace: Workspace, printer: QPrinter, batch: Batch) -> None:
    def tell(sent: int) -> None:
        if sent == len(batch):
            workspace.announced.emit(f"Sent to the printer: {batch.what}.")
        elif sent:
            workspace.announced.emit(f"Stopped. The printer already had the first {counted(sent, batch.noun)}.")
        else:
            workspace.announced.emit("Stopped. Nothing was printed.")
        if batch.is_logged:
            workspace.refresh()

    if batch.is_one_sided:
        printer.setDuplex(QPrinter.DuplexMode.DuplexNone)
    if sys.platform == "darwin" and printer.outputFileName():
        # For "Open in Preview", Qt opens this file as soon as the window is free.
        tell(print_batch(printer, batch, silent))
    else:
        workspace.jobs.start("Printing", lambda progress: print_batch(printer, batch, progress), tell)

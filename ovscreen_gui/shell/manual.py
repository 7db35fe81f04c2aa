"""The manual, read from the docs that ship with the program, so that it needs no network."""

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage, QTextCursor, QTextFrameFormat, QTextTable
from PySide6.QtWidgets import QLineEdit, QTextBrowser, QWidget

import resources
from ovscreen_gui.widgets.builders import column, row, sidebar
from ovscreen_gui.widgets.dialogs import Dialog
from ovscreen_gui.widgets.theme import colour

PAGES = {
    "guide": "User guide",
    "importing": "Importing",
    "link": "The link",
    "service": "Running a service",
    "register": "The register",
    "clinic": "The clinic",
    "letters": "Letters",
    "service-report": "The service report",
    "triage": "Risk and triage",
    "quality": "Assays and quality",
    "shared-lab": "A shared lab",
    "it-department": "For the IT department",
    "lab-folder": "The lab folder",
    "backups": "Backups",
    "diseases": "Diseases",
    "fitting": "Fitting",
    "evaluation": "Evaluation",
    "watch": "Watching the live model",
    "planner": "The planner",
    "papers": "The papers’ analyses",
    "python": "Python",
    "methods": "Change-point models",
    "earlier-models": "Earlier default models",
    "other-methods": "Other methods",
    "ensemble": "The ensemble",
    "validation": "Validation",
    "installing": "Installing",
    "commands": "Commands",
    "formats": "File formats",
}
PICTURE_WIDTH, PICTURE_SCALE = 760, 1.25  # at most, and how much larger than life they were taken


class _Page(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> QImage:
        """Only the manual's own pictures, made to fit: Qt would draw them coarsely, and wider than the page."""
        picture, sharpness = QImage(str(resources.MANUAL / "images" / QUrl(name).fileName())), self.devicePixelRatioF()
        width = round(min(picture.width() / PICTURE_SCALE, PICTURE_WIDTH) * sharpness)
        picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        picture.setDevicePixelRatio(sharpness)
        return picture


class Manual(Dialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "OvScreen manual")
        self.contents, self.text = sidebar("Pages of the manual", 180, self._show), _Page()
        self.contents.addItems(list(PAGES.values()))
        self.text.setOpenLinks(False)
        self.text.anchorClicked.connect(self._follow)
        self.search = QLineEdit(placeholderText="Find on this page", clearButtonEnabled=True)
        self.search.returnPressed.connect(self._find)
        reading = column(self.search, self.text, grow=self.text)
        self.setLayout(row(self.contents, reading, spacing=14, margin=14, grow=reading))
        self.resize_within_screen(1060, 720)
        self.contents.setCurrentRow(0)

    def _show(self, place: int) -> None:
        document = self.text.document()
        document.setDocumentMargin(14)
        self.text.setMarkdown((resources.MANUAL / f"{list(PAGES)[place]}.md").read_text(encoding="utf-8"))
        block = document.begin()
        while block.isValid():
            cursor, spacing = QTextCursor(block), block.blockFormat()
            if not cursor.currentTable():
                is_code = spacing.nonBreakableLines()
                spacing.setTopMargin(18 if spacing.headingLevel() else 0 if is_code else 8)
                spacing.setBottomMargin(2 if is_code else 8)
                spacing.setNonBreakableLines(False)
                cursor.setBlockFormat(spacing)
            block = block.next()
        for table in (frame for frame in document.rootFrame().childFrames() if isinstance(frame, QTextTable)):
            style = table.format()
            style.setCellPadding(6)
            style.setBorderBrush(colour("line"))
            style.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
            style.setBottomMargin(10)
            table.setFormat(style)

    def _follow(self, link: QUrl) -> None:
        """A link to anything but a page of the manual does nothing."""
        if (page := link.path().removesuffix(".md")) in PAGES:
            self.contents.setCurrentRow(list(PAGES).index(page))

    def _find(self) -> None:
        if not self.text.find(self.search.text()):
            self.text.moveCursor(QTextCursor.MoveOperation.Start)
            self.text.find(self.search.text())

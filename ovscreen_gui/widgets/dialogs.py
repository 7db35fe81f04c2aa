"""What every dialog shares; messages, confirmations and file choosers."""

from pathlib import Path

from PySide6.QtCore import QSize, QStandardPaths, Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QWidget

from engine.core.errors import RefusalError
from ovscreen_gui.shell import faults
from ovscreen_gui.widgets.tab_order import move_focus

TABLES = "Excel workbook (*.xlsx);;CSV (*.csv)"
_last_opened: dict[str, Path] = {}  # the folder, by the chooser's title
FRAME = QSize(20, 60)  # room for a title bar and borders


class Dialog(QDialog):
    def __init__(self, parent: QWidget | None, title: str) -> None:
        # A page may be disabled while it is open, and would take it along.
        super().__init__(parent.window() if parent else None)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

    def resize_within_screen(self, width: int, height: int) -> None:
        self.resize((self.screen().availableSize() - FRAME).boundedTo(QSize(width, height)))

    def focusNextPrevChild(self, forwards: bool) -> bool:
        return move_focus(self, forwards)


def _message(parent: QWidget, icon: QMessageBox.Icon, summary: str, advice: str) -> QMessageBox:
    # The informative text cannot be kept from being read as HTML, so the advice goes with the summary.
    box = QMessageBox(icon, "OvScreen", f"{summary}\n\n{advice}".strip(), parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    return box


def show_error(parent: QWidget, error: BaseException) -> QMessageBox:
    if isinstance(error, RefusalError):
        box = _message(parent, QMessageBox.Icon.Warning, error.summary, error.advice)
    else:
        box = _message(
            parent,
            QMessageBox.Icon.Critical,
            "OvScreen met a fault of its own, and stopped what it was doing.",
            f"What the lab had stored is safe. {faults.record(error)}",
        )
        box.setDetailedText(faults.describe(error))
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()
    return box


def inform(parent: QWidget, text: str) -> None:
    """Show something that must be read, and so must not fade as an announcement does."""
    box = _message(parent, QMessageBox.Icon.Information, text, "")
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def confirm(parent: QWidget, question: str, consequence: str, verb: str) -> bool:
    box = _message(parent, QMessageBox.Icon.Question, question, consequence)
    agree = box.addButton(verb, QMessageBox.ButtonRole.AcceptRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.exec()
    agreed = box.clickedButton() is agree
    box.deleteLater()
    return agreed


def _documents() -> Path:
    return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation))


def ask_file_to_open(parent: QWidget, title: str, suffixes: tuple[str, ...], start: Path | None = None) -> Path | None:
    kinds = f"Files ({' '.join('*' + suffix for suffix in suffixes)});;All files (*)"
    name, _ = QFileDialog.getOpenFileName(parent, title, str(start or _last_opened.get(title, _documents())), kinds)
    if name:
        _last_opened[title] = Path(name).parent
    return Path(name) if name else None


def ask_file_to_save(parent: QWidget, title: str, name: str, kinds: str) -> Path | None:
    chosen, kind = QFileDialog.getSaveFileName(parent, title, str(_documents() / name), kinds)
    if not chosen:
        return None
    path = Path(chosen)
    if f"*{path.suffix.lower()})" in kinds:
        return path
    # The dialog asked about the name as typed, not about the one with its ending.
    path = Path(chosen + kind[kind.index("*") + 1 : -1])
    return path if not path.exists() or confirm(parent, f"Replace {path.name}?", "", "Replace") else None


def ask_folder(parent: QWidget, title: str) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title, str(_documents()))
    return Path(name) if name else None

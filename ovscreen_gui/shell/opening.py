"""What the window shows while the engine loads."""

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QIcon, QPaintEvent
from PySide6.QtWidgets import QLabel, QProgressBar, QWidget

from ovscreen_gui.widgets.builders import STRETCH, column, label
from ovscreen_gui.widgets.theme import ICON


def first_size(window: QWidget) -> QSize:
    return window.screen().availableSize().boundedTo(QSize(1500, 940))


class Opening(QWidget):
    painted = Signal()  # once

    def __init__(self) -> None:
        super().__init__()
        self._was_painted = False
        logo = QLabel()
        logo.setPixmap(QIcon(str(ICON)).pixmap(52, 52))
        bar = QProgressBar(textVisible=False, maximum=0)
        bar.setFixedWidth(140)
        parts = (logo, label("Starting OvScreen…", "muted"), bar)
        layout = column(STRETCH, *parts, STRETCH, spacing=14)
        for part in parts:
            layout.setAlignment(part, Qt.AlignmentFlag.AlignHCenter)
        self.setLayout(layout)
        self.setWindowTitle("OvScreen")
        self.resize(first_size(self))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self._was_painted:
            self._was_painted = True
            QTimer.singleShot(0, self, self.painted.emit)

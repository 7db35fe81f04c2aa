"""Small builders that every page uses. Text put through them is never read as markup."""

import html
from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QListWidget,
    QMenu,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from engine.core.formatting import shortened

STRETCH = None
ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
Part = QWidget | QLayout | None


def label(text: str = "", kind: str = "", wrap: bool = False) -> QLabel:
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.setText(text)
    made.setProperty("kind", kind)
    made.setWordWrap(wrap)
    if wrap:
        made.setMinimumWidth(1)  # or one long word would widen the window
    return made


def show_text(target: QLabel, text: str) -> None:
    """An empty label takes no room."""
    target.setText(text)
    target.setVisible(bool(text))


def show_paragraphs(target: QLabel, paragraphs: Sequence[str]) -> None:
    """Set plain texts a little apart from each other."""
    target.setTextFormat(Qt.TextFormat.RichText)
    show_text(
        target,
        "".join(f"<p style='margin: 0 0 4px 0'>{html.escape(each, quote=False)}</p>" for each in paragraphs if each),
    )


def id_and_name(patient_id: str, name: str) -> str:
    return "  ·  ".join(filter(None, [patient_id, shortened(name, 80)]))


def tooltip(text: str) -> str:
    """Qt reads a tooltip as HTML whenever it looks like it."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


class _Button(QPushButton):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Qt would hand Enter to a dialog's default button, even from Cancel."""
        if event.key() not in ENTER:
            super().keyPressEvent(event)
        elif not event.isAutoRepeat():
            self.click()


def button(text: str, action: Callable[[], object], kind: str = "") -> QPushButton:
    made = _Button(text.replace("&", "&&"))
    made.setProperty("kind", kind)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: action())
    return made


def add_action(menu: QMenu, text: str, keys: QKeySequence.StandardKey | str, act: Callable[[], object]) -> QAction:
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(keys))
    action.triggered.connect(lambda: act())
    return action


def sidebar(name: str, width: int, chosen: Callable[[int], object]) -> QListWidget:
    made = QListWidget()
    made.setWordWrap(True)
    made.setObjectName("sidebar")
    made.setAccessibleName(name)
    made.setFixedWidth(width)
    made.currentRowChanged.connect(chosen)
    return made


def restyle(widget: QWidget, name: str, value: str) -> None:
    widget.setProperty(name, value)
    widget.style().polish(widget)


def _filled(layout: QBoxLayout, parts: tuple[Part, ...], spacing: int, margin: int, grow: Part) -> QBoxLayout:
    layout.setSpacing(spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, int(part is grow))
        else:
            layout.addWidget(part, int(part is grow))
    return layout


def row(*parts: Part, spacing: int = 8, margin: int = 0, grow: Part = None) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, spacing, margin, grow)


def column(*parts: Part, spacing: int = 8, margin: int = 0, grow: Part = None) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, spacing, margin, grow)


def panel(layout: QLayout, kind: str = "") -> QFrame:
    made = QFrame()
    made.setProperty("kind", kind)
    made.setLayout(layout)
    return made


class Scrolling(QScrollArea):
    """Tab stops on it only while there is something to scroll."""

    def __init__(self, content: QLayout) -> None:
        super().__init__(widgetResizable=True)
        content.setContentsMargins(0, 0, 4, 0)  # clear of the scroll bar
        self.setWidget(panel(content))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.verticalScrollBar().rangeChanged.connect(self._range_changed)

    def _range_changed(self, least: int, most: int) -> None:
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus if most > least else Qt.FocusPolicy.NoFocus)

    def to_top(self) -> None:
        self.verticalScrollBar().setValue(0)


def clear(layout: QLayout) -> None:
    while layout.count() and (item := layout.takeAt(0)):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif inner := item.layout():
            clear(inner)


def fill_in_rows(rows: QBoxLayout, parts: Sequence[QWidget], width: int) -> None:
    """Fill a column afresh, starting a new row whenever the next part would pass that width."""
    clear(rows)
    left = 0
    for part in parts:
        part.ensurePolished()
        if (needed := part.sizeHint().width()) > left:
            rows.addLayout(line := row(STRETCH, spacing=6))
            left = width
        line.insertWidget(line.count() - 1, part)
        left -= needed + line.spacing()


class FactList(QWidget):
    """Titles, each beside a text that wraps."""

    def __init__(self) -> None:
        super().__init__()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(4)
        self._grid.setHorizontalSpacing(10)
        self._grid.setColumnStretch(1, 1)
        self.shown: dict[str, str] = {}

    def show_facts(self, facts: Sequence[tuple[str, str]]) -> None:
        clear(self._grid)
        self.shown = dict(facts)
        for place, (title, text) in enumerate(facts):
            self._grid.addWidget(label(title, "muted"), place, 0, Qt.AlignmentFlag.AlignTop)
            self._grid.addWidget(label(text, wrap=True), place, 1)


class Choice(QComboBox):
    def __init__(
        self, name: str, choices: Mapping[str, str], chosen: Callable[[str], None] = lambda value: None
    ) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(9)
        self.setMaxVisibleItems(18)
        self.offer(choices)
        self.activated.connect(lambda: chosen(self.currentData()))

    def offer(self, choices: Mapping[str, str]) -> None:
        self.clear()
        for value, text in choices.items():
            self.addItem(text, value)

    def show_value(self, value: str) -> None:
        self.setCurrentIndex(max(self.findData(value), 0))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling past it must not change it


class Ticks(QWidget):
    """Check boxes in columns."""

    def __init__(self, columns: int, changed: Callable[[], object]) -> None:
        super().__init__()
        self.boxes: list[QCheckBox] = []
        self._columns, self._changed, self._grid = columns, changed, QGridLayout(self)
        self._grid.setContentsMargins(0, 4, 0, 4)
        self._grid.setHorizontalSpacing(14)

    def offer(self, choices: Sequence[tuple[str, bool]]) -> None:
        clear(self._grid)
        self.boxes = [QCheckBox(text.replace("&", "&&")) for text, _ in choices]
        for place, box in enumerate(self.boxes):
            self._grid.addWidget(box, *divmod(place, self._columns))
            box.setChecked(choices[place][1])
            box.toggled.connect(lambda: self._changed())

    def ticked(self) -> list[int]:
        return [place for place, box in enumerate(self.boxes) if box.isChecked()]

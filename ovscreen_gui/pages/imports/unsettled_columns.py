"""Columns that have no meaning yet, each with its values and a suggestion, to be settled in one step."""

from collections.abc import Iterable, Sequence

from PySide6.QtCore import QSize, Signal
from PySide6.QtWidgets import QFrame, QGridLayout

from engine.core.formatting import counted, shortened
from engine.domain.catalogue import Marker
from engine.service.imports.reading import FIELDS, IGNORE, Unsettled
from engine.service.imports.settling import MetColumn
from ovscreen_gui.widgets.builders import Choice, Scrolling, button, clear, column, label, row, tooltip

MOST_VALUES_SHOWN, FEWEST_ROWS_SHOWN, ROW_HEIGHT = 4, 3, 34
CONFIRM, SHOW_MORE = "Confirm these meanings", "Show more columns"
ABOUT = "Say what each holds. Until then, bulk signing and reassuring letters wait. The lab will remember."


def meanings_offered(markers: Iterable[Marker]) -> dict[str, str]:
    fields = {name: field.title for name, field in FIELDS.items()}
    return {IGNORE: "Ignore"} | {marker.name: marker.name for marker in markers} | fields


class _List(Scrolling):
    def sizeHint(self) -> QSize:
        """Ask for room for every row: a column that is out of sight would be confirmed unseen."""
        return QSize(super().sizeHint().width(), self.maximumHeight())


class UnsettledPanel(QFrame):
    settled = Signal(object)  # each column's label with its meaning

    def __init__(self, may_scroll: bool) -> None:
        super().__init__()
        self._may_scroll = may_scroll
        self.setProperty("kind", "banner")
        self.choices: dict[str, Choice] = {}
        self.heading, self._grid = label(kind="strong"), QGridLayout()
        self._grid.setColumnStretch(1, 1)
        self._grid.setVerticalSpacing(2)
        self._grid.setHorizontalSpacing(14)
        self._list = _List(self._grid)
        self._grid.setContentsMargins(8, 0, 4, 0)
        about = label(ABOUT, wrap=True)
        heading = column(self.heading, about, spacing=2)
        self._button = button(CONFIRM, self._go_on)
        self._bar = self._list.verticalScrollBar()
        for moved in (self._bar.rangeChanged, self._bar.valueChanged):
            moved.connect(self._word_the_button)
        top = row(heading, self._button, grow=heading)
        self.setLayout(column(top, self._list, spacing=6, margin=10, grow=self._list))
        self.hide()

    def show_columns(self, columns: Sequence[Unsettled | MetColumn], markers: Iterable[Marker]) -> None:
        """List first those for which a meaning is suggested. A choice that is not yet confirmed is kept."""
        columns = sorted(columns, key=lambda each: not each.suggestion)
        chosen = {name: choice.currentData() for name, choice in self.choices.items()}
        self.setVisible(bool(columns))
        if list(chosen) == [each.label for each in columns]:
            return
        clear(self._grid)
        self._list.to_top()
        self.choices, meanings = {}, meanings_offered(markers)
        self.heading.setText(f"{counted(len(columns), 'column has', 'columns have')} no meaning yet")
        for place, each in enumerate(columns):
            values = " · ".join(shortened(text, 24) for text in each.texts[:MOST_VALUES_SHOWN])
            name, shown = label(shortened(each.label, 28)), label(shortened(values, 44) or "No cells are kept", "muted")
            name.setToolTip(tooltip(each.label))
            shown.setToolTip(tooltip("; ".join(each.texts[: 5 * MOST_VALUES_SHOWN])))
            choice = self.choices[each.label] = Choice(f"Meaning of {each.label}", meanings)
            choice.setMinimumContentsLength(16)
            choice.show_value(chosen.get(each.label, each.suggestion))
            for number, part in enumerate((name, shown, choice)):
                self._grid.addWidget(part, place, number)
        self._list.setMaximumHeight(ROW_HEIGHT * len(columns))
        self._list.setMinimumHeight(
            ROW_HEIGHT * (min(len(columns), FEWEST_ROWS_SHOWN) if self._may_scroll else len(columns))
        )

    def forget(self) -> None:
        self.show_columns([], [])

    @property
    def _has_more_below(self) -> bool:
        return self._bar.value() < self._bar.maximum()

    def _word_the_button(self, *_: int) -> None:
        self._button.setText(SHOW_MORE if self._has_more_below else CONFIRM)

    def _go_on(self) -> None:
        if self._has_more_below:
            self._bar.setValue(self._bar.value() + max(self._bar.pageStep() - ROW_HEIGHT, ROW_HEIGHT))
        else:
            self.settled.emit({name: choice.currentData() for name, choice in self.choices.items()})

"""The options of a fit or an evaluation, as a form that shows those which the chosen methods use."""

from collections.abc import Collection
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from engine.core.options import Options
from engine.research.studies import FIT_OPTIONS, OPTIONS_OF_EVERY_FIT
from ovscreen_gui.widgets.builders import label
from ovscreen_gui.widgets.option_fields import field_for, value_of

CAPTION_WIDTH = 110


class FitOptions(QWidget):
    changed = Signal()

    def __init__(self, others: Options | None = None) -> None:
        """`others` are options of the owner's, which come first."""
        super().__init__()
        self._settings = {each.field: each for each in (*(others or ()), *FIT_OPTIONS) if each.option.caption}
        self.fields = {name: field_for(setting, self.changed.emit) for name, setting in self._settings.items()}
        self._captions = {name: label(setting.option.caption) for name, setting in self._settings.items()}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(12)
        for side in (0, 2):
            self._grid.setColumnMinimumWidth(side, CAPTION_WIDTH)
            self._grid.setColumnStretch(side + 1, 1)
        for part in (*self._captions.values(), *self.fields.values()):
            part.setParent(self)
        self.offer(())

    def offer(self, options: Collection[str]) -> None:
        self._offered = [name for name in self.fields if name in (*OPTIONS_OF_EVERY_FIT, *options)]
        for name, field in self.fields.items():
            for side, part in enumerate((self._captions[name], field)):
                self._grid.removeWidget(part)
                part.setVisible(name in self._offered)
                if name in self._offered:
                    line, pair = divmod(self._offered.index(name), 2)
                    self._grid.addWidget(part, line, 2 * pair + side)

    def given(self) -> dict[str, Any]:
        """Give what the form holds by keyword, as the commands and the Python API do."""
        return {self._settings[name].keyword: value_of(self.fields[name]) for name in self._offered}

"""The options of a fit or an evaluation, as a form that shows those which the chosen methods use."""

from collections.abc import Collection
from typing import Any, get_args

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDoubleSpinBox, QGridLayout, QLineEdit, QWidget

from engine.core.options import Options, Setting
from engine.research.studies import FIT_OPTIONS, OPTIONS_OF_EVERY_FIT
from ovscreen_gui.widgets.builders import Choice, label, tooltip

FIELD_HEIGHT, CAPTION_WIDTH = 30, 110
LARGEST_NUMBER = 2**31 - 1


class Number(QDoubleSpinBox):
    """Where the setting's default is no number, the box goes one step lower, and there says what that means."""

    def __init__(self, setting: Setting) -> None:
        decimals = 0 if setting.type is int else 2 if setting.limits(0)[1] <= 1 else 1
        super().__init__(decimals=decimals, singleStep=10**-decimals)
        self.setKeyboardTracking(False)
        (least, most), default = setting.limits(self.singleStep()), setting.declared.default
        self.setRange(least - self.singleStep() if default is None else least, min(most, LARGEST_NUMBER))
        self.setValue(self.minimum() if default is None else default)
        if default is None:
            self.setSpecialValueText(_capitalised(setting.option.unset))

    def chosen(self) -> float | None:
        return None if self.specialValueText() and self.value() == self.minimum() else self.value()


def _capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


class FitOptions(QWidget):
    changed = Signal()

    def __init__(self, others: Options | None = None) -> None:
        """`others` are options of the owner's, which come first."""
        super().__init__()
        self._settings = {each.field: each for each in (*(others or ()), *FIT_OPTIONS) if each.option.caption}
        self.fields = {name: self._field_for(setting) for name, setting in self._settings.items()}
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

    def _field_for(self, setting: Setting) -> Number | Choice | QLineEdit:
        option = setting.option
        field: Number | Choice | QLineEdit
        if setting.is_choice or setting.type is bool:
            values = get_args(setting.type) or ("no", "yes")
            unset = {"": _capitalised(option.unset)} if setting.declared.default is None else {}
            field = Choice("", unset | {value: option.choices.get(value, value.capitalize()) for value in values})
            field.show_value({False: "no", True: "yes"}.get(setting.declared.default, setting.declared.default))
            field.activated.connect(self.changed)
        elif setting.type in (int, float):
            field = Number(setting)
            field.valueChanged.connect(self.changed)
        else:
            field = QLineEdit(placeholderText=_capitalised(option.unset))
            field.textEdited.connect(self.changed)
        field.setAccessibleName(option.caption)
        field.setToolTip(tooltip(option.help) if option.help else "")
        field.setFixedHeight(FIELD_HEIGHT)
        return field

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
        given: dict[str, Any] = {}
        for name in self._offered:
            match field := self.fields[name]:
                case Number():
                    value: Any = field.chosen()
                case Choice():
                    value = field.currentData()
                case _:
                    value = field.text().strip()
            given[self._settings[name].keyword] = value
        return given

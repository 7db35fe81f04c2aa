"""A form's field for an option, made from the way that it is declared."""

from collections.abc import Callable
from typing import Any, get_args

from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit

from engine.core.options import Setting
from ovscreen_gui.widgets.builders import Choice, tooltip

FIELD_HEIGHT = 30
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


OptionField = Number | Choice | QLineEdit


def field_for(setting: Setting, changed: Callable[[], object] = lambda: None) -> OptionField:
    option = setting.option
    field: OptionField
    if setting.is_choice or setting.type is bool:
        values = get_args(setting.type) or ("no", "yes")
        unset = {"": _capitalised(option.unset)} if setting.declared.default is None else {}
        field = Choice("", unset | {value: option.choices.get(value, value.capitalize()) for value in values})
        field.show_value({False: "no", True: "yes"}.get(setting.declared.default, setting.declared.default))
        field.activated.connect(lambda _: changed())
    elif setting.type in (int, float):
        field = Number(setting)
        field.valueChanged.connect(lambda _: changed())
    else:
        field = QLineEdit(placeholderText=_capitalised(option.unset))
        field.textEdited.connect(lambda _: changed())
    field.setAccessibleName(option.caption)
    field.setToolTip(tooltip(option.help) if option.help else "")
    field.setFixedHeight(FIELD_HEIGHT)
    return field


def value_of(field: OptionField) -> Any:
    """Give what a field holds, as the commands and the Python API would be given it."""
    match field:
        case Number():
            return field.chosen()
        case Choice():
            return field.currentData()
    return field.text().strip()

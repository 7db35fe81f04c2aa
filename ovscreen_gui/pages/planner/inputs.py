"""All that a plan is given, as fields that can be changed."""

from typing import Any

from PySide6.QtWidgets import QFormLayout, QFrame, QLineEdit, QWidget

from engine.core.formatting import plain_number
from engine.core.options import Options, Setting
from engine.domain.incidence import Incidence
from engine.domain.records import POPULATION
from engine.research.planner.settings import INPUT_GROUPS, PLAN_OPTIONS
from ovscreen_gui.widgets.builders import STRETCH, Choice, column, label, panel, row
from ovscreen_gui.widgets.option_fields import FIELD_HEIGHT, Number, OptionField, field_for, value_of

FIELD_WIDTH = 170


class PlanInputs(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.risk_group = Choice("Risk group", {POPULATION: "Population"})
        self.risk_group.setFixedHeight(FIELD_HEIGHT)
        self.fields: dict[str, OptionField] = {}
        groups, upper, lower = list(INPUT_GROUPS.items()), row(spacing=10), row(spacing=10)
        for line, cards in ((upper, groups[:2]), (lower, groups[2:])):
            for title, options in cards:
                line.addWidget(self._card(title, options, has_room=line is upper), 1)
        self.setLayout(column(upper, lower, spacing=10))

    def _field(self, setting: Setting) -> OptionField:
        field = self.risk_group if setting.field == "risk_group" else field_for(setting)
        if isinstance(field, QLineEdit):
            field.setText(", ".join(map(plain_number, setting.declared.default)))
        if isinstance(field, Number) and setting.field.endswith("_cost"):
            field.setDecimals(2)
            field.setSingleStep(1)
        field.setFixedWidth(FIELD_WIDTH)
        self.fields[setting.field] = field
        return field

    def _card(self, title: str, options: Options, has_room: bool) -> QFrame:
        """Where there is room, each field has its help beside it. Elsewhere that is a tooltip."""
        form = QFormLayout()
        form.setVerticalSpacing(4)
        for setting in options:
            field = self._field(setting)
            told = label(setting.option.help if has_room else "", "caption", wrap=True)
            form.addRow(caption := label(setting.option.caption), row(field, told, grow=told))
            caption.setToolTip(field.toolTip())
        return panel(column(label(title, "heading"), form, STRETCH, spacing=6, margin=12), "card")

    def offer_groups(self, incidence: Incidence) -> None:
        chosen = self.risk_group.currentData()
        self.risk_group.offer({POPULATION: "Population"} | {name: name for name in incidence.cumulative_percent})
        self.risk_group.show_value(chosen)

    def given(self) -> dict[str, Any]:
        """Give what the fields hold, by keyword. A list that has been emptied has no items, and not its default."""
        values = {setting.keyword: value_of(self.fields[setting.field]) for setting in PLAN_OPTIONS}
        return {keyword: [] if value == "" else value for keyword, value in values.items()}

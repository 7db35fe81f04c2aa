"""What each column of a file is taken for, and the unit of each marker."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QWidget

from engine.core.formatting import shortened
from engine.service.imports.reading import IGNORE, ImportOptions, Preview
from engine.service.imports.settling import UNSETTLED
from ovscreen_gui.pages.imports.unsettled_columns import meanings_offered
from ovscreen_gui.widgets.builders import STRETCH, Choice, Scrolling, clear, column, label, tooltip

MOST_TESTS_LISTED = 100
LABEL_WIDTH, PANEL_WIDTH = 132, 352


class ColumnsPanel(QWidget):
    changed = Signal(object)  # a function from the options to new ones

    def __init__(self) -> None:
        super().__init__()
        self.roles: dict[str, Choice] = {}
        self.units: dict[str, Choice] = {}
        self._columns, self._units = QFormLayout(), QFormLayout()
        content = column(label("Columns", "heading"), self._columns, self._units, STRETCH)
        self.setLayout(column(Scrolling(content)))
        self.setFixedWidth(PANEL_WIDTH)

    def show_preview(self, seen: Preview) -> None:
        roles = dict(zip(seen.table.labels if seen.table is not None else [], seen.roles, strict=True))
        tests = dict(list(seen.tests.items())[:MOST_TESTS_LISTED])
        markers = {marker.name: marker.name for marker in seen.catalogue.markers}
        # Rebuilding would take the keyboard's focus away, so it is done only for a new set of columns.
        if set(self.roles) != {*roles, *tests}:
            clear(self._columns)
            meanings = {UNSETTLED: "Not settled"} | meanings_offered(seen.catalogue.markers)
            self.roles = {}
            for name in sorted(roles, key=lambda name: roles[name] == IGNORE):
                self.roles[name] = self._add(self._columns, name, name, meanings, self._set_role)
            if tests:
                self._columns.addRow(label("Tests", "heading"))
            for name in tests:
                self.roles[name] = self._add(self._columns, name, name, {IGNORE: "Ignore"} | markers, self._set_role)
        for name, role in (
            roles | tests | {each.label: UNSETTLED for each in seen.unsettled if each.label in roles}
        ).items():
            self.roles[name].show_value(role)

        measured = [m for m in seen.catalogue.markers if m.unit and m.name in {*roles.values(), *tests.values()}]
        if list(self.units) != [marker.name for marker in measured]:
            clear(self._units)
            if measured:
                self._units.addRow(label("Units", "heading"))
            self.units = {}
            for marker in measured:
                choices = {"": "As in the file"} | {unit: unit for unit in (marker.unit, *marker.conversions)}
                self.units[marker.name] = self._add(
                    self._units, marker.name, f"Unit of {marker.name}", choices, self._set_unit
                )
        for name, choice in self.units.items():
            choice.show_value(seen.options.units.get(name, ""))

    def forget(self) -> None:
        clear(self._columns)
        self.roles = {}

    def _add(
        self,
        form: QFormLayout,
        key: str,
        name: str,
        choices: Mapping[str, str],
        chosen: Callable[[str, str], None],
    ) -> Choice:
        choice = Choice(name, choices, lambda value: chosen(key, value))
        caption = label(shortened(key).replace("_", "_\u200b"), wrap=True)  # so that a long one breaks there
        caption.setToolTip(tooltip(key))
        caption.setFixedWidth(LABEL_WIDTH)
        form.addRow(caption, choice)
        return choice

    def _set_role(self, name: str, role: str) -> None:
        def given(options: ImportOptions) -> ImportOptions:
            roles = {**options.roles, name: role}
            return replace(options, roles={each: own for each, own in roles.items() if own != UNSETTLED})

        self.changed.emit(given)

    def _set_unit(self, marker: str, unit: str) -> None:
        def stated(options: ImportOptions) -> ImportOptions:
            return replace(options, units={name: u for name, u in {**options.units, marker: unit}.items() if u})

        self.changed.emit(stated)

"""Set or remove a conversion between two platforms."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QWidget

from engine.domain.records import Conversion
from engine.service.amendments.conversions import describe, entered, fitted, remove_conversion, set_conversion
from engine.service.amendments.editor import Amendment
from engine.service.imports.reading import SUFFIXES, open_upload
from ovscreen_gui.pages.worklist.amend_dialog import CheckedDialog
from ovscreen_gui.widgets.builders import Choice, button, label, panel, row
from ovscreen_gui.widgets.dialogs import ask_file_to_open
from ovscreen_gui.workspace import Workspace


class ConversionDialog(CheckedDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, markers: Sequence[str], platforms: Sequence[str]) -> None:
        about = (
            "A result on the new platform is scored as intercept + slope × result, so that it can be compared with her "
            "results on the old one. It is still reported as it was measured."
        )
        super().__init__(parent, workspace, "Convert between platforms", about, "Convert")
        self._fitted: Conversion | None = None
        self.marker = Choice("", {name: name for name in markers}, self.edited)
        self.platform, self.onto = QComboBox(editable=True), QComboBox(editable=True)
        for choice, place in ((self.platform, len(platforms) - 1 if len(platforms) > 1 else -1), (self.onto, 0)):
            choice.addItems(platforms)
            choice.setCurrentIndex(place)
            choice.editTextChanged.connect(self.edited)
        self.slope = QDoubleSpinBox(decimals=4, minimum=0, maximum=100, value=1)
        self.intercept = QDoubleSpinBox(decimals=4, minimum=-10_000, maximum=10_000, value=0)
        for number in (self.slope, self.intercept):
            number.setFixedWidth(150)
            number.valueChanged.connect(self.edited)
        about_pairs = label("A row a sample, under the two platforms’ names.", "caption")
        pairs = panel(row(button("Fit to paired samples…", self._fit_pairs), about_pairs, grow=about_pairs))
        fields = {"Marker": self.marker, "New platform": self.platform, "Old platform": self.onto, "": pairs}
        for caption, field in (
            fields | {"Slope": self.slope, "Intercept": self.intercept, "Reason": self.reason}
        ).items():
            self.add(caption, field)

    def edited(self, *_: object) -> None:
        self._fitted = None
        super().edited()

    @property
    def _names(self) -> tuple[str, str, str]:
        return self.marker.currentData(), self.platform.currentText(), self.onto.currentText()

    def _fit_pairs(self) -> None:
        def show(conversion: Conversion) -> None:
            self.slope.setValue(conversion.slope)
            self.intercept.setValue(conversion.intercept)
            self.edited()
            self._fitted = conversion
            self.say(f"{describe(conversion)}.\n{conversion.basis}.")

        if path := ask_file_to_open(self, "Samples run on both platforms", SUFFIXES):
            names = self._names
            self.attempt("Fitting", lambda progress: fitted(*names, open_upload(path, progress)), show)

    def amendment(self) -> Amendment:
        return partial(
            set_conversion, self._fitted or entered(*self._names, self.slope.value(), self.intercept.value())
        )


class RemoveConversionDialog(CheckedDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, conversion: Conversion) -> None:
        about = "Without it, each woman’s baseline restarts where she changes between these platforms."
        super().__init__(parent, workspace, f"Remove the conversion {describe(conversion)}", about, "Remove")
        self._conversion = conversion
        self.add("Reason", self.reason)

    def amendment(self) -> Amendment:
        return partial(remove_conversion, self._conversion)

"""A manager sets the link up."""

from PySide6.QtWidgets import QCheckBox, QLineEdit, QSpinBox, QWidget

from engine.core.formatting import names
from engine.service.link.setting_up import in_words, set_link
from ovscreen_gui.widgets.builders import column, panel
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.workspace import Workspace

_TEXTS = {  # each setting's caption and hint
    "id_authority": ("Authority of her ID", "As in PID-3, where messages give several identifiers"),
    "listen": ("Listen on", "HOST:PORT, such as 127.0.0.1:2575"),
    "inbox": ("Watched folder", "For messages and workbooks"),
    "send": ("Send reports to", "HOST:PORT"),
    "outbox": ("Folder for reports", "Each is written as a .hl7 file"),
    "screening": ("Screening requests", "Orders, requesters or locations, with commas between. Empty means all"),
    "certificate": ("TLS: our certificate", "A PEM file with its key"),
    "trust": ("TLS: their certificate", "A PEM file"),
    "allow": ("Allowed without TLS", "IP addresses, with commas between. This choice is audited"),
}
_LISTS = ("screening", "allow")
_TICKS = {
    "runs_in_window": "Run the link while this lab is open in the window",
    "attaches_pdf": "Put its PDF in each report",
    "holds_severe": "Hold a Severe report until someone has been told",
    "is_always_aa": "Always answer AA, whatever a message asks for",
    "takes_tests": "This lab is only for trying the link, so take test messages",
}


class SetUpDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        about = "Fill in the ways that your laboratory system uses. With none of them, the link is off."
        super().__init__(parent, workspace, "Set the link up", about, "Save")
        link = workspace.overview.settings.link
        self._shown = link.model_dump()
        self.texts, self.ticks = dict[str, QLineEdit](), {name: QCheckBox(text) for name, text in _TICKS.items()}
        for name, (caption, hint) in _TEXTS.items():
            text = ", ".join(self._shown[name]) if name in _LISTS else self._shown[name]
            self.texts[name] = QLineEdit(text, placeholderText=hint, maxLength=1000)
            self.add(caption, self.texts[name])
        self.silence = QSpinBox(minimum=1, maximum=24 * 366, suffix=" hours", value=link.silence_hours)
        self.add("Alert after silence of", self.silence)
        for name, tick in self.ticks.items():
            tick.setChecked(self._shown[name])
        if workspace.lab.is_shared:  # there it runs under a role of its own
            del self.ticks["runs_in_window"]
        elif not link.is_on:
            self.ticks["runs_in_window"].setChecked(True)
        self.form.addRow(panel(column(*self.ticks.values(), spacing=2)))

    def submit(self) -> None:
        given: dict[str, object] = {
            **{
                name: names(field.text()) if name in _LISTS else field.text().strip()
                for name, field in self.texts.items()
            },
            **{name: tick.isChecked() for name, tick in self.ticks.items()},
            "silence_hours": self.silence.value(),
        }
        lab, changes = self.workspace.lab, {name: value for name, value in given.items() if value != self._shown[name]}
        self.attempt("Saving", lambda progress: set_link(lab, **changes), lambda link: self.finish(in_words(link)))

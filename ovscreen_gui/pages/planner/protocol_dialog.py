"""Keep a strategy in the lab as a protocol."""

from PySide6.QtWidgets import QLineEdit, QWidget

from engine.domain.records import POPULATION
from engine.research.planner.saving import add_protocol, protocol_of
from engine.research.planner.strategies import Strategy
from ovscreen_gui.widgets.dialogs import confirm
from ovscreen_gui.widgets.forms import FormDialog
from ovscreen_gui.workspace import Workspace

LONGEST_NAME = 60


class ProtocolDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, strategy: Strategy, risk_group: str) -> None:
        overview = workspace.overview
        about = "It keeps the interval and the cut-offs, but not which markers are measured. "
        about += "Under a new name it changes nothing until it is chosen in Settings."
        if risk_group != POPULATION:
            about += (
                f" Under the name “{overview.disease.carriers_protocol}” it becomes the carriers’ protocol at once."
            )
        super().__init__(parent, workspace, f"Save “{strategy.name}” as a protocol", about, "Save")
        self._strategy = strategy
        self.name = QLineEdit(protocol_of(strategy).name, maxLength=LONGEST_NAME)
        self.add("Name", self.name)

    def submit(self) -> None:
        lab, name = self.workspace.lab, " ".join(self.name.text().split())
        consequence = "Every woman who follows it will be triaged by the new one from her next result."
        is_taken = name.casefold() in self.workspace.overview.protocols
        if not is_taken or confirm(self, f"Replace the protocol {name}?", consequence, "Replace"):
            self.attempt(
                "Saving",
                lambda progress: add_protocol(lab, self._strategy, name),
                lambda _: self.finish(f"The protocol {name} is in Settings."),
            )

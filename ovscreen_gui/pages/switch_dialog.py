"""Who would change category under another model, before it becomes the active one."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from engine.formatting import one_in
from engine.triage.standing import Standing
from engine.workflows.models import Switch
from ovscreen_gui.tables import Cell, Table, standing_cell
from ovscreen_gui.widgets import STRETCH, button, column, label, row


class SwitchDialog(QDialog):
    def __init__(self, parent: QWidget, switch: Switch) -> None:
        super().__init__(parent)
        self.setWindowTitle("Change the active model")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        moves = switch.moves

        def cell(her: int, number: int) -> Cell:
            if number == 0:
                return Cell(moves.patient_id[her])
            standing, risk = (moves.standing, moves.risk) if number < 3 else (moves.new_standing, moves.new_risk)
            return standing_cell(Standing(standing[her])) if number % 2 else Cell(one_in(risk[her]))

        self.table = Table("Women who would change category")
        self.table.fill(["ID", "Now", "Risk now", "Would be", "Risk would be"], len(moves), cell)
        consequence = (
            "It will score results imported from now on. Every stored risk, and the worklist, stay as they are."
        )
        self.setLayout(
            column(
                label(switch.summary, "heading", wrap=True),
                label(consequence, "muted", wrap=True),
                self.table,
                row(STRETCH, button("Cancel", self.reject), button("Make it active", self.accept, "primary")),
                margin=14,
                grow=self.table,
            )
        )
        self.resize(680, 520)

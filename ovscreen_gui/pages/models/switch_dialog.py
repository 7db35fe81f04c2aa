"""Who would change category under another model, before it becomes the active one."""

from PySide6.QtWidgets import QWidget

from engine.core.formatting import one_in
from engine.reports.wording import model_caution
from engine.service.scoring.models import Switch
from ovscreen_gui.widgets.builders import STRETCH, button, column, label, row, show_text
from ovscreen_gui.widgets.dialogs import Dialog
from ovscreen_gui.widgets.tables import Cell, TableView, standing_cell


class SwitchDialog(Dialog):
    def __init__(self, parent: QWidget, switch: Switch) -> None:
        super().__init__(parent, "Change the active model")
        moves = switch.moves

        def cell(her: int, number: int) -> Cell:
            if number == 0:
                return Cell(moves.patient_id[her])
            standing, risk = (moves.standing, moves.risk) if number < 3 else (moves.new_standing, moves.new_risk)
            return standing_cell(standing[her]) if number % 2 else Cell(one_in(risk[her]))

        self.table = TableView("Women who would change category")
        self.table.fill(["ID", "Now", "Risk now", "Would be", "Risk would be"], len(moves), cell)
        consequence = (
            "It will score results imported from now on. Every stored risk, and the worklist, stay as they are."
        )
        caution = label(kind="caution", wrap=True)
        self.setLayout(
            column(
                label(switch.summary, "heading", wrap=True),
                label(consequence, "muted", wrap=True),
                caution,
                self.table,
                row(STRETCH, button("Cancel", self.reject), button("Make it active", self.accept, "primary")),
                margin=14,
                grow=self.table,
            )
        )
        show_text(caution, model_caution(switch.model.card))
        self.resize_within_screen(680, 520)

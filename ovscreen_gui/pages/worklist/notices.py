"""What heads the worklist: Severe results that nobody has been told of, the last import's flags, and other alerts."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtWidgets import QFrame, QLabel, QPushButton, QWidget

from engine.core.formatting import counted, listed, shortened
from engine.pathway.worklist import Worklist
from engine.reports.actions import flag_line
from engine.reports.clinic_wording import phone_numbers
from engine.service.lab import Permission
from engine.triage.standing import Standing
from ovscreen_gui.pages.worklist.record_choices import ANY_PHONE_CALL
from ovscreen_gui.pages.worklist.record_dialog import RecordDialog
from ovscreen_gui.widgets.builders import STRETCH, button, clear, column, label, panel, restyle, row
from ovscreen_gui.workspace import Workspace

MOST_URGENT_SHOWN = 3
MOST_NAMED = 8


def _banner(text: QLabel, action: QPushButton) -> QFrame:
    banner = panel(row(text, action, margin=3, grow=text), "banner")
    action.setProperty("kind", "chip")
    text.setIndent(6)
    banner.hide()
    return banner


def _named(flagged: Worklist) -> str:
    parts = []
    for word, chosen in (
        ("Severe", flagged.standing == Standing.SEVERE),
        ("Elevated", flagged.standing != Standing.SEVERE),
    ):
        women = flagged.take(chosen)
        names = [
            f"{shortened(name, 40)} ({her})" if name else her
            for her, name in zip(women.patient_id, women.name, strict=True)
        ]
        parts += [f"{len(women):,} {word}: {listed(names, MOST_NAMED)}."] if len(women) else []
    return " ".join(parts) or "It flags nobody as Severe or Elevated."


class Notices(QWidget):
    def __init__(self, workspace: Workspace, go_to: Callable[[str], None], show_woman: Callable[[str], None]) -> None:
        super().__init__()
        self._workspace, self._go_to, self._show_woman = workspace, go_to, show_woman
        self.urgent_title, self._urgent_lines = label(kind="heading", wrap=True), column(spacing=2)
        restyle(self.urgent_title, "tone", "severe")
        self.urgent = panel(column(self.urgent_title, self._urgent_lines, spacing=2, margin=8))
        restyle(self.urgent, "tint", "severe")
        self.imported_text, self._held_text, self._alert_text = label(wrap=True), label(), label()
        for text in (self._held_text, self._alert_text):
            text.setMinimumWidth(1)  # or the two would widen the window
        self.imported = _banner(self.imported_text, button("Seen", lambda: self.imported.hide()))
        self.held = _banner(self._held_text, review := button("Review", partial(go_to, "Import")))
        workspace.offer(Permission.IMPORT, review)
        self.alert = _banner(self._alert_text, button("See why", partial(go_to, "Quality")))
        self.beside_title = row(self.held, self.alert, STRETCH, spacing=6)  # where they take no row from the list
        self.beside_title.setContentsMargins(8, 0, 0, 0)
        self.link_text = label(wrap=True)
        self.link = _banner(self.link_text, button("See the link", partial(go_to, "Link")))
        self.setLayout(column(self.urgent, self.imported, self.link, spacing=6))
        workspace.link.changed.connect(self._show_link)
        workspace.alerted.connect(self._show_alerts)

    def show_import(self, summary: str, flagged: Worklist) -> None:
        self.imported_text.setText(f"{summary} {_named(flagged)}")
        self.imported.show()

    def show_lab(self) -> None:
        overview = self._workspace.overview
        women, urgent = overview.worklist, np.flatnonzero(overview.worklist.is_urgent).tolist()
        title, more = (
            f"◆ {counted(len(urgent), 'Severe result')} that nobody has been told of",
            len(urgent) - MOST_URGENT_SHOWN,
        )
        self.urgent_title.setText(f"{title}: these, and {more:,} more at the top of the list" if more > 0 else title)
        clear(self._urgent_lines)
        for her in urgent[:MOST_URGENT_SHOWN]:
            line = flag_line(women, her, overview.settings.date_format).removesuffix(".")
            patient_id, text = women.patient_id[her], label(f"{line}. {phone_numbers(women, her)}".strip(), wrap=True)
            actions = [button("See her result", partial(self._show_woman, patient_id))]
            if women.waiting[her] and self._workspace.may(Permission.IMPORT):
                actions.append(button("Settle the held row", partial(self._go_to, "Import")))
            if self._workspace.may(Permission.CONTACT):
                actions.append(button("Record the phone call…", partial(self._record, women.take(np.array([her])))))
            for action in actions:
                action.setProperty("kind", "chip")
            self._urgent_lines.addLayout(row(text, *actions, grow=text))
        self.urgent.setVisible(bool(urgent))
        self.held.setVisible(bool(overview.held_rows))
        self._held_text.setText(f"{counted(len(overview.held_rows), 'row is', 'rows are')} held back and not scored.")

    def _record(self, her: Worklist) -> None:
        RecordDialog(self, self._workspace, her, ANY_PHONE_CALL).open()

    def _show_link(self) -> None:
        alerts = [] if self._workspace.in_demo else self._workspace.link.alerts
        self.link_text.setText(f"The link: {' '.join(alerts)}")
        self.link.setVisible(bool(alerts))

    def _show_alerts(self) -> None:
        alerts = self._workspace.alerts
        self._alert_text.setText(f"{counted(len(alerts), 'quality alert')}: recent risks may be wrong.")
        self.alert.setVisible(bool(alerts))

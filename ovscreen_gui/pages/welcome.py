"""What an empty lab offers."""

from collections.abc import Callable

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QLabel, QWidget

from engine.domain.disease import usual_disease
from engine.reports.wording import small_print
from engine.service.lab import Permission
from ovscreen_gui.widgets.builders import STRETCH, button, column, label, panel, row
from ovscreen_gui.widgets.theme import ICON
from ovscreen_gui.workspace import Workspace

Action = Callable[[], None]


class Welcome(QWidget):
    def __init__(
        self,
        workspace: Workspace,
        choose_file: Action,
        open_demo: Action,
        enrol: Action,
        save_template: Action,
        sign_in: Action,
    ) -> None:
        super().__init__()
        self.import_button = button("Import a file…", choose_file, "primary")
        self.demo_button = button("Open the demo", open_demo)
        self.template_button = button("Save a template…", save_template)
        offers = (
            (
                "Start with your results",
                "A workbook or CSV from the lab system. You see how every row is read before it is stored.",
                self.import_button,
            ),
            (
                "Look around first",
                "A simulated lab with women in every category, kept apart from your own data.",
                self.demo_button,
            ),
            (
                "Start a register",
                "Enrol women before their first sample, so that each is invited and none is forgotten.",
                button("Enrol a woman…", enrol),
            ),
            (
                "Type results in",
                "An empty workbook with the right columns, and a sheet that explains them.",
                self.template_button,
            ),
        )
        cards = [
            panel(
                column(
                    label(title, "heading"),
                    label(text, "muted", wrap=True),
                    STRETCH,
                    action,
                    spacing=10,
                    margin=18,
                ),
                "card",
            )
            for title, text, action in offers
        ]
        for card in cards:
            card.setFixedSize(220, 204)
        dropping = label("You can also drop a file anywhere on this window.", "caption")
        workspace.offer(Permission.IMPORT, cards[0], cards[3], dropping)
        workspace.offer(Permission.REGISTER, cards[2])
        joining = panel(
            row(label("Does your team have a lab already?"), button("Sign in to a shared lab…", sign_in), STRETCH)
        )
        workspace.changed.connect(lambda: joining.setVisible(not workspace.own_lab.is_shared))
        logo = QLabel()
        logo.setPixmap(QIcon(str(ICON)).pixmap(52, 52))
        heading = column(
            label("Welcome to OvScreen", "title"),
            label("Each woman’s risk of ovarian cancer over time, judged against her own baseline.", "muted"),
            spacing=2,
        )
        content = column(
            STRETCH,
            row(logo, heading, STRETCH, spacing=14),
            row(*cards, spacing=14),
            joining,
            column(dropping, label(small_print(usual_disease()), "caption", wrap=True)),
            STRETCH,
            spacing=22,
        )
        self.setLayout(row(STRETCH, content, STRETCH))

"""The window's pages. All but the worklist are loaded and built when first wanted, so that it opens sooner."""

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from engine.pathway.worklist import Worklist
from ovscreen_gui.charts.view import load_pyqtgraph
from ovscreen_gui.workspace import Workspace

if TYPE_CHECKING:
    from ovscreen_gui.pages.evaluation.page import EvaluationPage
    from ovscreen_gui.pages.imports.page import ImportPage
    from ovscreen_gui.pages.letters.page import LettersPage
    from ovscreen_gui.pages.link.page import LinkPage
    from ovscreen_gui.pages.models.page import ModelsPage
    from ovscreen_gui.pages.planner.page import PlannerPage
    from ovscreen_gui.pages.quality.page import QualityPage
    from ovscreen_gui.pages.recall.page import RecallPage
    from ovscreen_gui.pages.service.page import ServicePage
    from ovscreen_gui.pages.settings.page import SettingsPage

Page = TypeVar("Page", bound=QWidget)
# Each title, with the name of its page here and of its package.
LATER_PAGES = {
    "Import": "imports",
    "Recall": "recall",
    "Letters": "letters",
    "Quality": "quality",
    "Service": "service",
    "Models": "models",
    "Evaluation": "evaluation",
    "Planner": "planner",
    "Settings": "settings",
    "Link": "link",
}
PAGES = ("Worklist", *LATER_PAGES)


def load_later_pages() -> None:
    """For a job, so that the window does not wait for them."""
    load_pyqtgraph()
    for package in LATER_PAGES.values():
        import_module(f"ovscreen_gui.pages.{package}.page")


class Pages(QStackedWidget):
    imported = Signal(str, Worklist)  # the summary, and the women who were flagged

    def __init__(
        self, workspace: Workspace, home: QWidget, go_to: Callable[[str], None], show_woman: Callable[..., None]
    ) -> None:
        super().__init__()
        self._workspace, self._home, self._go_to, self._show_woman = workspace, home, go_to, show_woman
        self._later: list[QWidget] = []
        self._are_offered = False
        self.addWidget(home)

    def turn_to(self, title: str) -> None:
        self.setCurrentWidget(getattr(self, LATER_PAGES[title]) if title in LATER_PAGES else self._home)

    def offer(self, is_open: bool) -> None:
        """The later pages show or change a lab, so they wait until one is open."""
        self._are_offered = is_open
        for page in self._later:
            page.setEnabled(is_open)

    @property
    def unsaved(self) -> str:
        """What would be lost by quitting."""
        return " ".join(getattr(page, "unsaved", "") for page in self._later).strip()

    def _added(self, page: Page) -> Page:
        self._later.append(page)
        page.setEnabled(self._are_offered)
        self.addWidget(page)
        if self._are_offered:
            self._workspace.brief_new_followers()
        return page

    @cached_property
    def imports(self) -> "ImportPage":
        from ovscreen_gui.pages.imports.page import ImportPage

        page = ImportPage(self._workspace)
        page.wants_showing.connect(lambda: self._go_to("Import"))
        page.preview.stored.connect(self.imported)
        return self._added(page)

    @cached_property
    def recall(self) -> "RecallPage":
        from ovscreen_gui.pages.recall.page import RecallPage

        return self._added(RecallPage(self._workspace, self._show_woman))

    @cached_property
    def letters(self) -> "LettersPage":
        from ovscreen_gui.pages.letters.page import LettersPage

        return self._added(LettersPage(self._workspace, self._show_woman))

    @cached_property
    def quality(self) -> "QualityPage":
        from ovscreen_gui.pages.quality.page import QualityPage

        def adapt_model() -> None:
            self._go_to("Models")
            self.models.set_up_fit()

        return self._added(QualityPage(self._workspace, adapt_model))

    @cached_property
    def service(self) -> "ServicePage":
        from ovscreen_gui.pages.service.page import ServicePage

        return self._added(ServicePage(self._workspace))

    @cached_property
    def models(self) -> "ModelsPage":
        from ovscreen_gui.pages.models.page import ModelsPage

        return self._added(ModelsPage(self._workspace))

    @cached_property
    def evaluation(self) -> "EvaluationPage":
        from ovscreen_gui.pages.evaluation.page import EvaluationPage

        return self._added(EvaluationPage(self._workspace))

    @cached_property
    def planner(self) -> "PlannerPage":
        from ovscreen_gui.pages.planner.page import PlannerPage

        return self._added(PlannerPage(self._workspace))

    @cached_property
    def settings(self) -> "SettingsPage":
        from ovscreen_gui.pages.settings.page import SettingsPage

        return self._added(SettingsPage(self._workspace))

    @cached_property
    def link(self) -> "LinkPage":
        from ovscreen_gui.pages.link.page import LinkPage

        page = LinkPage(self._workspace)
        page.wants_settling.connect(lambda: self._go_to("Import"))
        return self._added(page)

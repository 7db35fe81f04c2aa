"""The window: a sidebar, the pages, the menus and the status bar."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QActionGroup, QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QStackedWidget

from engine.core.errors import RefusalError
from engine.pathway.worklist import Worklist
from engine.service.lab import Overview, Permission
from ovscreen_gui.pages.welcome import Welcome
from ovscreen_gui.pages.worklist.page import COLUMNS, WorklistPage
from ovscreen_gui.shell.backup_banner import BackupBanner
from ovscreen_gui.shell.clock_banner import ClockBanner
from ovscreen_gui.shell.connection_banner import ConnectionBanner
from ovscreen_gui.shell.opening import first_size
from ovscreen_gui.shell.pages import PAGES, Pages
from ovscreen_gui.shell.session import Session
from ovscreen_gui.shell.status_bar import StatusBar
from ovscreen_gui.shell.upgrade_banner import UpgradeBanner
from ovscreen_gui.widgets import theme
from ovscreen_gui.widgets.builders import STRETCH, add_action, button, column, label, panel, row, sidebar
from ovscreen_gui.widgets.dialogs import confirm, show_error
from ovscreen_gui.widgets.tab_order import move_focus
from ovscreen_gui.workspace import Workspace

PAGE_PERMISSIONS = {"Import": Permission.REGISTER}  # a clerk imports lists. Any other page is for every role
SIDEBAR_WIDTH = 112
ANNOUNCEMENT_MILLISECONDS = 8000
Key = QKeySequence.StandardKey


class MainWindow(QMainWindow):
    def __init__(self, place: Path | str) -> None:
        super().__init__()
        self.workspace = workspace = Workspace(place, self)
        self.session = Session(self, workspace, str(place))
        self.home = QStackedWidget()
        self.pages = pages = Pages(workspace, self.home, self.go_to, self._show_woman)
        self.worklist = WorklistPage(workspace, self.go_to)
        self.welcome = Welcome(
            workspace,
            lambda: pages.imports.choose_file(),
            self._open_demo,
            self.worklist.enrol,
            lambda: pages.imports.save_template(),
            self.session.connect_to_lab,
        )
        self._restore = button("Restore a backup…", lambda: pages.settings.backups.restore())
        again = row(STRETCH, button("Try again", workspace.refresh), self._restore, STRETCH)
        self.unopened = panel(
            column(STRETCH, row(STRETCH, label("The lab was not opened.", "heading"), STRETCH), again, STRETCH)
        )
        for state in (
            panel(row(STRETCH, label("Opening the lab…", "muted"), STRETCH)),
            self.welcome,
            self.worklist,
            self.unopened,
        ):
            self.home.addWidget(state)

        self.sidebar = sidebar("Pages", SIDEBAR_WIDTH, lambda place: pages.turn_to(PAGES[place]))
        self.sidebar.addItems(PAGES)
        self.sidebar.itemClicked.connect(lambda: self.worklist.show_list() if self.home.isVisible() else None)
        self.sidebar.setCurrentRow(0)
        about_demo = label("Demo lab: every woman here is simulated.", "caution", wrap=True)
        self.demo_notice = panel(column(about_demo, button("Leave", workspace.leave_demo), margin=8), "banner")
        self.demo_notice.hide()
        side = panel(column(self.sidebar, self.demo_notice, grow=self.sidebar))
        side.setFixedWidth(SIDEBAR_WIDTH)
        self.upgrade = UpgradeBanner(workspace)
        self.clock = ClockBanner(workspace)
        self.backup_warning = BackupBanner(workspace, pages)
        self.connection = ConnectionBanner(workspace)
        content = column(self.connection, self.clock, self.upgrade, self.backup_warning, self.pages, grow=self.pages)
        self._lab_or_sign_in = QStackedWidget()
        self._lab_or_sign_in.addWidget(panel(row(side, content, spacing=14, margin=12, grow=content)))
        self._lab_or_sign_in.addWidget(self.session.view)
        self.setCentralWidget(self._lab_or_sign_in)
        self.status = StatusBar(workspace)
        self.setStatusBar(self.status)
        self.announcement = label(kind="announcement", wrap=True)
        self.announcement.setParent(self)
        self.announcement.hide()
        self._fading = QTimer(self, singleShot=True, interval=ANNOUNCEMENT_MILLISECONDS)
        self._fading.timeout.connect(self.announcement.hide)
        self._add_menus()
        self._add_view_menu()
        self.setWindowTitle("OvScreen")
        self.setAcceptDrops(True)
        self.resize(first_size(self))

        workspace.changed.connect(self._show_lab)
        workspace.women_changed.connect(lambda: self._show_lab(workspace.overview))
        workspace.switched.connect(self._start_afresh)
        self.session.covered.connect(self._cover)
        workspace.unopened.connect(self._show_unopened)
        workspace.announced.connect(self._announce)
        workspace.jobs.failed.connect(partial(show_error, self))
        pages.imported.connect(self._show_import)

    @property
    def page_in_view(self) -> str:
        return PAGES[self.sidebar.currentRow()]

    def go_to(self, page: str) -> None:
        if self.session.is_covered or self.sidebar.isRowHidden(PAGES.index(page)):
            return
        self.sidebar.setFocus()  # or it would land on the page's first button
        self.sidebar.setCurrentRow(PAGES.index(page))

    def _add_menus(self) -> None:
        files, go = self.menuBar().addMenu("&File"), self.menuBar().addMenu("&Go")
        self._menus, pages = (files, go), self.pages
        self.workspace.offer(
            Permission.REGISTER,
            add_action(files, "&Import a file…", Key.Open, lambda: pages.imports.choose_file()),
            add_action(files, "Paste &cells", "Ctrl+Shift+V", lambda: pages.imports.paste()),
            add_action(files, "E&nrol a woman…", Key.New, self.worklist.enrol),
        )
        add_action(files, "Save a &template…", "", lambda: pages.imports.save_template())
        add_action(files, "Open the &demo", "", self._open_demo)
        files.addSeparator()
        worklist = self.worklist
        self._add_page_action(
            files,
            "&Print…",
            Key.Print,
            Worklist=worklist.preview,
            Recall=lambda: pages.recall.preview(),
            Letters=lambda: pages.letters.preview(),
            Quality=lambda: pages.quality.preview(),
            Service=lambda: pages.service.preview(),
            Link=lambda: pages.link.preview(),
        )
        self._add_page_action(
            files,
            "&Save the report…",
            Key.Save,
            Worklist=worklist.save,
            Evaluation=lambda: pages.evaluation.save(),
            Planner=lambda: pages.planner.save(),
        )
        self._add_page_action(
            files,
            "&Export…",
            "Ctrl+E",
            Worklist=worklist.export,
            Recall=lambda: pages.recall.export(),
            Service=lambda: pages.service.export(),
            Link=lambda: pages.link.export(),
        )
        files.addSeparator()
        add_action(files, "&Back up the lab…", "", lambda: pages.settings.backups.back_up())
        restore = add_action(files, "&Restore a backup…", "", lambda: pages.settings.backups.restore())
        self.workspace.offer(Permission.RESTORE, restore)
        files.addSeparator()
        self._while_alone = (
            add_action(files, "S&hare this lab…", "", self._share),
            add_action(files, "Sign in to a sh&ared lab…", "", self.session.connect_to_lab),
        )
        self._while_shared = (
            add_action(files, "&Lock", "Ctrl+L", self.session.lock),
            add_action(files, "Sign &out", "", self.workspace.sign_out),
        )
        self._offer_sharing()
        files.addSeparator()
        add_action(files, "&Quit", "Ctrl+Q", self.close)

        for number, page in enumerate(PAGES, 1):
            action = add_action(
                go, f"&{page}", f"Ctrl+{number % 10}" if number <= 10 else "", partial(self.go_to, page)
            )
            if page in PAGE_PERMISSIONS:
                self.workspace.offer(PAGE_PERMISSIONS[page], action)
        go.addSeparator()
        add_action(go, "&Find a woman", Key.Find, self._find)
        sorting = go.addMenu("S&ort the worklist by")
        for header in (each for each in COLUMNS if each != "Trend"):
            add_action(sorting, header, "", partial(self._sort, COLUMNS.index(header)))
        add_action(go, "Refres&h", Key.Refresh, self.workspace.refresh)
        add_action(go, "&Cancel the work in hand", "Ctrl+.", self.workspace.jobs.cancel)

    def _add_view_menu(self) -> None:
        view, choices = self.menuBar().addMenu("&View"), QActionGroup(self)
        for name, text in {"system": "Light or dark, as the &system is", "light": "&Light", "dark": "&Dark"}.items():
            action = choices.addAction(add_action(view, text, "", partial(theme.choose_appearance, name)))
            action.setCheckable(True)
            action.setChecked(name == theme.appearance())

    def _add_page_action(self, menu: QMenu, text: str, keys: Key | str, **acts: Callable[[], object]) -> None:
        """It acts on the page in view, and is off on a page that has no use for it."""
        action = add_action(menu, text, keys, lambda: acts[self.page_in_view]())
        self.sidebar.currentRowChanged.connect(lambda place: action.setEnabled(PAGES[place] in acts))

    def _offer_sharing(self) -> None:
        is_shared = self.workspace.own_lab.is_shared
        for action in (*self._while_alone, *self._while_shared):
            action.setVisible(is_shared == (action in self._while_shared))

    def _share(self) -> None:
        self.go_to("Settings")
        self.pages.settings.show_people()
        self.pages.settings.people.share()

    def _cover(self, is_covered: bool) -> None:
        self._lab_or_sign_in.setCurrentIndex(is_covered)
        self.announcement.hide()
        self.status.setVisible(not is_covered)
        self.setAcceptDrops(not is_covered)
        for menu in self._menus:
            menu.menuAction().setEnabled(not is_covered)

    def _start_afresh(self) -> None:
        """What the last lab or the last person had on show goes before the next is read."""
        self.pages.imports.close_file()
        self.worklist.notices.imported.hide()
        self.worklist.show_list()
        self.pages.offer(False)
        self._offer_sharing()
        self.home.setCurrentIndex(0)
        has_just_been_shared = self.page_in_view == "Settings" and self.pages.settings.people.isVisible()
        if not has_just_been_shared:
            self.sidebar.setCurrentRow(0)

    def _open_demo(self) -> None:
        self.pages.imports.close_file()
        self.worklist.notices.imported.hide()
        self._show_to_do()
        self.workspace.open_demo()

    def _find(self) -> None:
        self.go_to("Worklist")
        self.worklist.show_list()
        self.worklist.search.setFocus()
        self.worklist.search.selectAll()

    def _show_import(self, summary: str, flagged: Worklist) -> None:
        self.worklist.notices.show_import(summary, flagged)
        self._show_to_do()

    def _show_to_do(self) -> None:
        self.worklist.show_to_do()
        self._show_worklist()

    def _show_woman(self, patient_id: str, among: Sequence[str] = ()) -> None:
        came_from = self.page_in_view
        self.go_to("Worklist")
        self.worklist.show_woman(patient_id, came_from, among)

    def _sort(self, place: int) -> None:
        self.worklist.show_list()
        self.worklist.sort_by(place)
        self._show_worklist()

    def _show_worklist(self) -> None:
        self.go_to("Worklist")
        if self.worklist.isVisible():
            self.worklist.table.setFocus()

    def _show_unopened(self) -> None:
        self.pages.offer(False)
        self._restore.setVisible(self.workspace.may(Permission.RESTORE))
        self.home.setCurrentWidget(self.unopened)
        self.go_to("Worklist")

    def _show_lab(self, overview: Overview) -> None:
        self.pages.offer(True)
        for page, permission in PAGE_PERMISSIONS.items():
            self.sidebar.setRowHidden(PAGES.index(page), not self.workspace.may(permission))
        if self.sidebar.isRowHidden(self.sidebar.currentRow()):
            self.sidebar.setCurrentRow(0)
        self.home.setCurrentWidget(self.worklist if len(overview.worklist) or overview.held_rows else self.welcome)
        self.demo_notice.setVisible(self.workspace.in_demo)
        self.setWindowTitle(" – ".join(filter(None, [overview.settings.name, "OvScreen"])))

    def _announce(self, text: str) -> None:
        if self.session.is_covered:  # it may name a woman
            return
        notice = self.announcement
        notice.setText(text)
        notice.ensurePolished()
        width = min(notice.fontMetrics().horizontalAdvance(text) + 44, self.width() - 80)
        height = notice.heightForWidth(width)
        notice.setGeometry((self.width() - width) // 2, self.status.y() - height - 56, width, height)
        notice.show()
        notice.raise_()
        self._fading.start()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if self.workspace.may(Permission.REGISTER) and any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if len(paths) == 1:
            self.pages.imports.open_file(paths[0])
        else:
            show_error(self, RefusalError("Files are imported one at a time.", "Drop the first, and then the next."))

    def focusNextPrevChild(self, forwards: bool) -> bool:
        return move_focus(self, forwards)

    def closeEvent(self, event: QCloseEvent) -> None:
        unsaved = self.pages.unsaved
        if unsaved and self.isVisible() and not confirm(self, "Quit, and lose this work?", unsaved, "Quit"):
            event.ignore()
            return
        self.hide()  # a job may take a moment to stop
        self.session.close()
        self.workspace.close()
        super().closeEvent(event)

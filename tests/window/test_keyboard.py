"""The window with no pointer."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from support.files import LAB_FILES
from support.service import table, yearly

Key = Qt.Key


@pytest.fixture
def press(user):
    def run(*keys, window=user.window):
        for key in keys:
            user.qtbot.keyClick(window.focusWidget(), key)
            user.settle()
        return window

    with user.qtbot.waitActive(user.window):
        user.window.activateWindow()
    return run


def action(user, text):
    return next(each for each in user.window.findChildren(QAction) if each.text().replace("&", "") == text)


def test_tab_follows_the_page_and_comes_round_again(user, press):
    user.open(LAB_FILES / "ambiguous-dates.csv")
    names = []
    for _ in range(16):
        focus = user.window.focusWidget()
        names.append(focus.accessibleName() or focus.text())
        press(Key.Key_Tab)
    assert names[:9] == [
        "Day first",
        "Month first",
        "Rows of the file",
        user.preview.history.text(),
        "Cancel",
        "Pages",
        "Encoding",
        "Order of dates",
        "Patient ID",
    ]
    assert names[-1] == "Day first"
    press(Key.Key_Backtab, Key.Key_Return)
    assert (user.preview.equation.text(), user.preview.rows.table.hasFocus()) == ("12 rows = 12 new", True)


def test_enter_corrects_the_cell_that_held_a_row_back(user, press, text_file):
    user.open(text_file(table(yearly("ANN", "12 1I"))))
    user.qtbot.keyClicks(press(Key.Key_Return).focusWidget(), "11")
    press(Key.Key_Return)
    user.qtbot.waitUntil(lambda: user.preview.equation.text() == "2 rows = 2 new")


def test_enter_on_cancel_or_in_a_list_authorises_nothing(user, press, text_file):
    user.add(text_file(table(yearly("ANN", "12 12"))))
    user.click("Authorise Normals")
    user.name_the_lab()
    dialog = user.dialog()
    dialog.name.setText("A. Signer")
    for part in (dialog.table, user.button("Cancel", dialog)):
        part.setFocus()
        press(Key.Key_Return, window=dialog)
    assert user.column(user.worklist.table, "Report") == ["Draft"]


def test_a_stray_enter_does_not_restore_a_backup(user, press, lab):
    user.add(LAB_FILES / "clean.csv")
    before = lab.bytes()
    user.answer("getOpenFileName", (str(next(lab.folder.glob("backups/*"))), ""))
    action(user, "Restore a backup…").trigger()
    user.settle()
    press(Key.Key_Return, window=user.dialog())
    assert lab.bytes() == before


def test_her_page_is_scrolled_and_the_next_woman_starts_at_the_top(user, press):
    user.add(LAB_FILES / "clean.csv")
    user.worklist.table.setFocus()
    press(Key.Key_Return)
    user.worklist.patient.tabs.setFixedHeight(140)
    reading = user.worklist.patient.reading
    user.qtbot.waitUntil(lambda: reading.verticalScrollBar().maximum() > 0)
    reading.setFocus()
    press(Key.Key_PageDown)
    assert reading.verticalScrollBar().value() > 0
    user.button("Next").setFocus()
    press(Key.Key_Return)
    assert (reading.verticalScrollBar().value(), user.worklist.opened) == (0, "0004560")
    press(Key.Key_Escape)
    assert (user.worklist.table.hasFocus(), user.worklist.selected_ids()) == (True, ["0004560"])


def test_the_worklist_is_sorted_from_the_menu(user):
    user.add(LAB_FILES / "clean.csv")
    for is_reversed in (False, True):
        action(user, "ID").trigger()
        assert user.listed() == sorted(user.listed(), reverse=is_reversed)


def test_print_acts_on_the_page_in_view(user):
    user.add(LAB_FILES / "clean.csv")
    user.window.go_to("Settings")
    assert not action(user, "Print…").isEnabled()
    user.window.go_to("Recall")
    action(user, "Print…").trigger()
    user.settle()
    assert user.dialog().batch.what.startswith("Recall")

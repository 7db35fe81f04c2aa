"""What the window shows can be overtaken: by a restore, by the demo, or by a command."""

import pytest
from support.service import table, yearly

from engine.core.formatting import iso_date, today
from engine.core.progress import silent
from engine.service.lab import Lab
from engine.service.upkeep.backing_up import back_up
from engine.service.upkeep.restoring import restore


@pytest.fixture
def own_lab(user, service):
    service.paste(table(yearly("A", "12 12 400")))
    user.window.workspace.refresh()
    user.settle()
    return service.lab


def test_a_preview_from_before_a_restore_loses_no_row(user, own_lab, text_file, tmp_path):
    back_up(own_lab, tmp_path / "b.ovbackup", "", silent)
    user.add(text_file(table(yearly("B", "400")), "one.csv"))
    user.open(text_file(table(yearly("B", "400"), yearly("C", "10")), "two.csv"))
    restore(own_lab, tmp_path / "b.ovbackup", "", silent)
    user.click("Import")
    assert "Import it again" in user.error()
    user.click("Import")
    assert sorted(user.listed()) == ["A", "B", "C"]


def test_a_file_opened_while_the_demo_is_made_goes_to_the_lab(user, own_lab, text_file):
    user.window.workspace.open_demo()
    user.window.pages.imports.open_file(text_file(table(yearly("B", "400"))))
    user.settle()
    user.click("Import")
    assert sorted(own_lab.overview().worklist.patient_id) == ["A", "B"]


def test_a_backup_is_never_of_the_demo(user, own_lab, tmp_path):
    user.window.workspace.open_demo()
    user.settle()
    user.answer("getSaveFileName", (str(tmp_path / "b.ovbackup"), "OvScreen backup (*.ovbackup)"))
    user.window.pages.settings.backups.back_up()
    user.settle()
    user.dialog().unencrypted.setChecked(True)
    user.click("Back up", user.dialog())
    restore(other := Lab(tmp_path / "other"), tmp_path / "b.ovbackup", "", silent)
    assert list(other.overview().worklist.patient_id) == ["A"]


def test_a_recall_list_leaves_with_what_a_command_has_since_imported(user, own_lab, service, tmp_path):
    user.window.go_to("Recall")
    service.paste(table(yearly("LATER", "12 12 400")))
    user.answer("getSaveFileName", (str(tmp_path / "overdue.csv"), "CSV (*.csv)"))
    user.click("Export…")
    assert "LATER" in (tmp_path / "overdue.csv").read_text()


def test_a_call_that_a_colleague_has_just_answered_is_not_answered_differently(user, own_lab, service):
    user.show_woman("A")
    user.click("Record the assessment")
    dialog = user.dialog()
    user.choose_to_record("assessed")
    dialog.note.setText("Discharged")
    service.record("A", "investigating", "2022-04-01", note="CT booked")
    user.click("Record", dialog)
    assert "Someone has changed" in dialog.message.text()
    assert [event.kind for event in service.patient("A").events] == ["investigating"]


def test_a_window_left_open_overnight_lists_who_has_fallen_due(user, service, monkeypatch):
    service.paste(table(f"A,1955-01-01,{iso_date(today() - 400)},12\nA,1955-01-01,{iso_date(today() - 5)},45\n"))
    service.sign("A")
    service.record("A", "scan-booked", iso_date(today()), until=iso_date(today() + 1))
    workspace = user.window.workspace
    workspace.refresh()
    user.settle()
    assert user.window.worklist.table.cells.rows == 0
    later = today() + 2
    for module in ("ovscreen_gui.workspace", "ovscreen_gui.pages.worklist.page"):
        monkeypatch.setattr(f"{module}.today", lambda: later)
    workspace.calendar.timeout.emit()
    user.settle()
    assert user.window.worklist.table.cells.rows == 1

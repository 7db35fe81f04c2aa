"""Calls, undoing, the restore's warning and the clock, in the window."""

import datetime as dt

import pytest
from PySide6.QtWidgets import QLabel
from support.service import day, table, yearly

from engine.core.progress import silent
from engine.pathway.calls import Need
from engine.service.amendments import corrections, merging
from engine.service.upkeep.backing_up import back_up
from engine.store import audit


@pytest.fixture
def flagged(on_first_starter):
    on_first_starter.paste(table(yearly("A", "12 12 12 24"), yearly("B", "12", start=2019)))
    return on_first_starter


def test_amend_offers_to_close_the_call_whose_cause_it_takes_away(flagged, user):
    assert user.calls("A") == ["Her result of 1 Mar 2023. Open, due 12 Apr 2023."]
    user.click("Amend…")
    dialog = user.dialog()
    dialog.value.setText("12")
    dialog.reason.setText("Typed wrongly")
    assert not dialog.close_calls.isVisible()
    user.click("Check", dialog)
    assert dialog.close_calls.isVisible() and not dialog.close_calls.isChecked()
    dialog.close_calls.click()
    user.click("Amend", dialog)
    (state,) = user.calls("A")
    assert ("Closed" in state, "Typed wrongly" in state, flagged.needs("A")[0]) == (True, True, Need.ROUTINE)


@pytest.mark.parametrize("page", ["Worklist", "Recall"])
def test_a_call_whose_cause_has_gone_is_marked_and_can_be_closed(flagged, user, page):
    flagged.amend(corrections.correct_result, "A", day("2023-03-01"), "CA125", "12")
    user.window.workspace.refresh()
    user.settle()
    assert ["Open, though what raised it has changed" in text for text in user.calls("A")] == [True]
    if page == "Recall":
        user.window.go_to(page)
        user.click("Scan or assessment awaited")
        assert user.column(user.window.pages.recall.table, "Needs") == ["Test and scan: is it still needed?"]
        user.window.pages.recall.table.selectRow(0)
        user.settle()
    user.click("Close the request")
    user.dialog().reason.setText("The result was another woman's")
    user.click("Close it", user.dialog())
    assert flagged.needs("A")[0] == Need.ROUTINE


def test_a_merge_is_undone_from_her_page(flagged, request):
    flagged.amend(merging.merge_ids, "B", "A")
    user = request.getfixturevalue("user")
    user.show_woman("A")
    user.click("Amend…")
    dialog = user.dialog()
    user.choose(dialog.kind, "unmerge")
    dialog.reason.setText("Sisters")
    user.click("Check", dialog)
    user.click("Amend", dialog)
    assert user.listed() == ["A", "B"]


def test_an_earlier_import_is_undone_by_selecting_it(flagged, request, monkeypatch):
    flagged.paste(table(yearly("C", "12")))
    user = request.getfixturevalue("user")
    monkeypatch.setattr("ovscreen_gui.pages.imports.page.confirm", lambda *arguments: True)
    user.window.go_to("Import")
    user.window.pages.imports.history.selectRow(1)
    user.click("Undo the selected import")
    assert user.listed() == ["C"]


def test_a_restore_shows_what_it_takes_away_before_it_does(flagged, user, tmp_path):
    back_up(flagged.lab, backup := tmp_path / "lab.ovbackup", "", silent)
    flagged.record("B", "scan-abnormal", "2023-04-01")
    user.answer("getOpenFileName", (str(backup), ""))
    user.window.pages.settings.backups.restore()
    user.settle()
    assert "1 request for a scan or an assessment: B." in user.dialog().message.text()
    assert flagged.needs("B")[0] == Need.ASSESSMENT
    user.click("Restore", user.dialog())
    assert (flagged.needs("B")[0], flagged.patient("B").listed.cause_gone[0]) == (Need.ASSESSMENT, True)


def test_a_clock_behind_the_trail_has_a_banner_until_it_is_accepted(flagged, request):
    with pytest.MonkeyPatch.context() as wrong:
        wrong.setattr(audit, "now", lambda: dt.datetime(2099, 1, 1).astimezone())
        flagged.lab.change(name="North Lab")
    user = request.getfixturevalue("user")
    assert "2099" in user.window.clock.text.text()
    user.click("This clock is right")
    user.dialog().reason.setText("The ward's PC was ahead")
    user.click("Accept", user.dialog())
    assert not user.window.clock.isVisible()


def test_a_pregnancy_puts_off_her_scan_only_if_that_is_ticked(flagged, user):
    for is_ticked in (False, True):
        user.show_woman("A")
        user.click("Record…")
        dialog = user.dialog()
        user.choose_to_record("pregnancy")
        assert dialog.puts_off_scan.isVisible() and "stays due" in dialog.about.text()
        dialog.puts_off_scan.setChecked(is_ticked)
        user.click("Record", dialog)
        assert (flagged.needs("A")[1] == "2023-04-12") != is_ticked
    user.click("Authorise", user.show_woman("A"))
    user.name_the_lab()
    assert any("Pregnancy can raise CA125" in each.text() for each in user.dialog().findChildren(QLabel))


def test_her_histology_is_listed_until_it_is_recorded(flagged, request):
    flagged.record("A", "surgery", "2023-04-01")
    user = request.getfixturevalue("user")
    user.window.go_to("Recall")
    user.click("Histology awaited")
    assert user.column(user.window.pages.recall.table, "Needs") == ["Histology"]
    user.show_woman("A")
    user.click("Record her histology")
    user.choose(user.dialog().kind, "control")
    user.click("Record", user.dialog())
    assert "histology" not in flagged.patient("A").page.instruction


def test_a_step_for_a_severe_that_is_refused_keeps_the_earlier_ones(user, service, text_file):
    user.add(text_file(table(yearly("A", "12 900"))))
    service.lab.change(name="North Lab", second_person=True, display_name="A. Signer")
    user.window.workspace.refresh()
    user.settle()
    user.click("See her result")
    user.click("Tell, sign, refer and write")
    dialog = user.dialog()
    assert "GP" not in dialog.steps["Write"].text()
    user.click("Do what is ticked", dialog)
    assert (dialog.message.text().startswith("Say whom you told"), service.patient("A").events) == (True, ())
    dialog.whom.setText("Dr Oak")
    user.click("Do what is ticked", dialog)
    assert "A second person must authorise" in dialog.message.text()
    dialog.steps["Sign"].setChecked(False)
    user.click("Do what is ticked", dialog)
    assert sorted(event.kind for event in service.patient("A").events) == ["referred", "told"]
    assert user.dialog().batch.what == "1 referral letter"
    user.click("Close", user.dialog())
    user.click("Write her referral")
    user.click("Write it", user.dialog())
    assert user.dialog().batch.what == "1 referral letter"

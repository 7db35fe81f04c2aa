"""Settling columns, the women who wait, and the order of dates, in the window."""

from support.files import weekly_export
from support.service import day, table, yearly

from engine.service.imports.settling import unsettled_columns


def test_an_export_of_25_columns_is_settled_in_one_screen_and_asks_nothing_the_next_week(user, service, text_file):
    user.open(text_file(weekly_export(0)))
    panel = user.preview.unsettled
    suggested = {name: choice.currentData() for name, choice in panel.choices.items()}
    assert {name: meaning for name, meaning in suggested.items() if meaning} == {"Fam Var": "risk_group"}
    assert not any(choice.visibleRegion().isEmpty() for choice in panel.choices.values())
    user.click("Confirm these meanings")
    assert (panel.isVisible(), user.preview.questions.isVisible()) == (False, False)
    user.click("Import")
    assert dict(service.patient("RX4102").page.facts)["Risk group"] == "BRCA1 carrier"

    user.open(text_file(weekly_export(1)))
    assert (panel.isVisible(), user.preview.questions.isVisible()) == (False, False)
    assert user.preview.equation.text() == "12 rows = 12 new"
    user.click("Import")
    assert [service.patient(f"RX{4100 + n}").cautions for n in range(12)] == [[]] * 12


def test_columns_are_settled_later_and_a_reported_death_is_checked_on_the_import_page(user, service, text_file):
    user.add(text_file(table(yearly("A", "12", tail=",2024-01-01"), yearly("B", "13", tail=","), more=",Kuollut")))
    notices = []
    user.window.workspace.announced.connect(notices.append)
    user.click("Authorise Normals")
    assert "Say on the Import page what is meant by “Kuollut”" in notices[-1]
    user.window.go_to("Import")
    user.settle()
    waiting = user.window.pages.imports.waiting
    assert user.column(waiting.table, "ID") == ["A", "B"]
    assert waiting.unsettled.height() >= waiting.unsettled.minimumSizeHint().height()
    user.choose(waiting.unsettled.choices["Kuollut"], "death")
    user.click("Confirm these meanings")
    assert (unsettled_columns(service.lab), user.column(waiting.table, "ID")) == ([], ["A"])
    waiting.table.selectRow(0)
    user.click("It has been checked")
    user.dialog().note.setText("Her GP saw her today")
    user.click("Let her letters go", user.dialog())
    assert not waiting.table.isVisible()


def test_a_form_asks_the_order_of_a_date_once_and_files_then_follow_it(user, service, lab):
    for her in "AB":
        user.window.go_to("Worklist")
        user.click("Enrol a woman")
        dialog = user.dialog()
        dialog.fields["patient_id"].setText(her)
        user.choose(dialog.group, "population")
        dialog.born.setText("04/05/1984")
        if her == "A":
            user.click("Enrol", dialog)
            user.click("4 May 1984", dialog)
        user.click("Enrol", dialog)
        assert service.patient(her).listed.birth_day[0] == day("1984-05-04")
    assert lab.add("ID,DOB,Date,CA125\nA,04/05/1984,01/02/2026,12\n").status == 0


def test_no_column_is_confirmed_unseen_and_no_question_widens_the_window(user, service, text_file):
    service.paste(table(yearly("A", "12", tail=",BRCA1"), more=",Gene"))
    user.open(text_file(weekly_export(0)))
    panel = user.preview.unsettled
    assert user.preview.questions.isVisible()
    assert user.window.width() == 1366
    user.click("Show more columns")
    assert not list(panel.choices.values())[-1].visibleRegion().isEmpty()
    user.click("Confirm these meanings")
    assert not panel.isVisible()

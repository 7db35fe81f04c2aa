"""The worklist's views and search, Recall, history, bulk sign-off and the register's editors, in the window."""

import datetime as dt

import pytest
from PySide6.QtCore import Qt
from support.service import day, table, yearly

from engine.core.formatting import iso_date, today
from engine.pathway.worklist import SignOff
from ovscreen_gui.pages.service.page import period

WOMEN = (
    "ID,Name,DOB,NHS No,Sample ID,Sample date,CA125\n"
    "A1,Zoë Ash,1955-03-04,999 000 0018,S-771,2020-01-13,12\n"
    "A1,Zoë Ash,1955-03-04,999 000 0018,S-772,2021-01-13,12\n"
    "B2,Ann Roe,1955-04-03,999 000 0026,S-881,2021-01-13,14\n"
)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        *(
            (text, ["A1"])
            for text in ("Ash, Zoe", "4/3/1955", "04.03.1955", "1955-03-04", "4th March 1955", "ash 4 mar 1955")
        ),
        *((text, ["A1"]) for text in ("999 000 0018", "999-000-0018", "s-771")),
        *((text, []) for text in ("roe 4/3/1955", "S-999", "31/2/1955")),
    ],
)
def test_a_woman_is_found_by_any_of_her_identifiers(service, text, found):
    service.paste(WOMEN)
    women = service.lab.overview().worklist
    assert list(women.patient_id[women.find(text, "long")]) == found


def test_history_is_a_tick_and_the_worklist_opens_on_what_needs_doing(user, text_file):
    user.open(text_file(table(yearly("WELL", "12 12"), yearly("UP", "12 12 12 60"))))
    user.preview.history.click()
    user.settle()
    user.click("Import")
    assert (user.column(user.worklist.table, "ID"), user.column(user.worklist.table, "CA125")) == (["UP"], ["60"])
    user.qtbot.keyClicks(user.worklist.search, "well")
    user.settle()
    user.qtbot.keyClick(user.worklist.search, Qt.Key.Key_Return)
    user.settle()
    assert user.worklist.patient.report_state.text() == "Loaded as history: reported before"


def test_bulk_sign_off_shows_the_values_and_leaves_out_whoever_is_unticked(user, service, text_file):
    user.add(text_file(WOMEN))
    user.click("Authorise Normals")
    user.click("Save", user.dialog())
    assert user.dialog().message.text() == "Enter the lab’s name."
    user.name_the_lab()
    dialog = user.dialog()
    results = dict(zip(user.column(dialog.table, "ID"), user.column(dialog.table, "Result"), strict=True))
    assert results == {"A1": "CA125 12", "B2": "CA125 14"}
    tick = dialog.table.visualRect(dialog.table.cells.index(list(results).index("B2"), 0)).center()
    user.qtbot.mouseClick(dialog.table.viewport(), Qt.MouseButton.LeftButton, pos=tick)
    dialog.name.setText("A. Signer")
    user.click("Authorise 1 report", dialog)
    assert [service.patient(her).sign_off for her in results] == [
        SignOff.ISSUED if her == "A1" else SignOff.DRAFT for her in results
    ]


def test_recall_is_searched_and_sorted_and_speaks_of_today(user, text_file):
    late = "".join(
        f"LATE,1955-01-01,{iso_date(today() - 445 - 365 * n)},{value}\n" for n, value in enumerate((15.6, 12, 12, 12))
    )
    user.add(text_file(table(late, yearly("B", "12"), yearly("A", "12", 2019))))
    recall = user.window.pages.recall
    user.window.go_to("Recall")
    user.settle()
    assert (user.column(recall.table, "ID"), recall.her_facts.shown["What to do"]) == (
        ["LATE", "A", "B"],
        "Repeat the blood test now",
    )
    recall.table.horizontalHeader().setSortIndicator(0, Qt.SortOrder.DescendingOrder)
    user.settle()
    assert user.column(recall.table, "ID") == ["LATE", "B", "A"]
    recall.search.setText("b")
    user.settle()
    assert user.column(recall.table, "ID") == ["B"]


def test_the_status_of_a_row_stays_in_view(user, text_file):
    user.open(text_file(table(yearly("A", "12", tail=",x" * 30), more="".join(f",Field {n}" for n in range(30)))))
    rows = user.preview.rows.table
    rows.horizontalScrollBar().setValue(rows.horizontalScrollBar().maximum())
    status = rows.cells.index(0, 1)
    assert rows.visualRect(status).right() < 0 < rows.pinned.visualRect(status).right() <= rows.pinned.width()


def test_a_risk_group_is_added_and_she_is_put_in_it_under_a_new_id(user, text_file):
    user.add(text_file(WOMEN))
    user.show_settings("Risk groups")
    editor = user.window.pages.settings.risk_groups
    for field, text in (
        (editor.name, "Lynch"),
        (editor.source, "A test"),
        (editor.percent[40], "0"),
        (editor.percent[80], "11,5"),
    ):
        field.setText(text)
    user.click("Save")
    page = user.show_woman("B2")
    user.click("Edit details")
    dialog = user.dialog()
    user.choose(dialog.choices["risk_group"], "Lynch")
    dialog.fields["patient_id"].setText("B3")
    dialog.fields["consultant"].setText("Ms Elm")
    user.click("Save", dialog)
    assert (page.isVisible(), page.title.text()[:2], page.details.shown["Consultant"]) == (True, "B3", "Ms Elm")
    assert ("Risk group: Lynch" in page.facts.text(), page.prior.text()) == (True, "1 in 330")


def test_the_wording_is_edited_and_a_wrong_field_keeps_what_was_typed(user, service, text_file):
    user.add(text_file(WOMEN))
    user.window.go_to("Letters")
    user.click("Edit the wording")
    dialog = user.dialog()
    user.choose(dialog.letter, "reminder")
    dialog.text.setPlainText("Come, {nmae}")
    user.click("Save", dialog)
    assert "{nmae}" in dialog.message.text()
    dialog.text.setPlainText("")
    user.choose(dialog.field, "name")
    user.click("Save", dialog)
    assert service.lab.settings().letters == {"reminder": "{name}"}


def test_letters_are_narrowed_to_a_risk_group(user, service, text_file):
    rows = "A,1955-01-01,2020-03-01,12,PALB2\nB,1955-01-01,2020-03-01,12,BRIP1\n"
    user.add(text_file(f"patient_id,date_of_birth,sample_date,CA125,risk_group\n{rows}"))
    user.window.go_to("Letters")
    user.click("Reminders")
    page = user.window.pages.letters
    assert sorted(user.column(page.table, "Group")) == ["BRIP1", "PALB2"]
    user.choose(page.group, "BRIP1")
    assert (user.column(page.table, "ID"), page.print_button.text()) == (["B"], "Print 1 letter…")


def test_the_usual_periods():
    periods = [period(name, dt.date(2024, 2, 29)) for name in ("month", "quarter", "year", "so-far")]
    ends = [
        ("2024-01-01", "2024-01-31"),
        ("2023-10-01", "2023-12-31"),
        ("2023-01-01", "2023-12-31"),
        ("2024-01-01", "2024-02-29"),
    ]
    assert periods == [(day(first), day(last)) for first, last in ends]

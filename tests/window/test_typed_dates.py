"""A date in a form is stored as it was typed, or refused."""

import pytest
from PySide6.QtCore import QDate
from PySide6.QtWidgets import QCalendarWidget
from support.service import day

from engine.core.errors import RefusalError
from engine.service.imports.typed_dates import typed_day


@pytest.mark.parametrize(
    ("text", "style", "meant"),
    [
        *((text, "long", "1962-10-14") for text in ("14 Oct 1962", "14/10/1962", "10/14/62", "1962-10-14", "14101962")),
        ("14th October 62", "mdy", "1962-10-14"),
        ("03/02/2027", "dmy", "2027-02-03"),
        ("03/02/27", "mdy", "2027-03-02"),
        ("3.3.2027", "iso", "2027-03-03"),
    ],
)
def test_usual_spellings_are_read(text, style, meant):
    assert typed_day(text, style) == day(meant)


@pytest.mark.parametrize(
    ("text", "style", "words"),
    [
        ("03/02/2027", "long", "3 Feb 2027 or 2 Mar 2027"),
        ("10/14/1962", "dmy", "not a date"),
        ("31 Feb 2020", "long", "not a date"),
        ("14 Oct", "long", "not a date"),
        ("14102", "long", "not a date"),
        (" ", "long", "needs a date"),
    ],
)
def test_a_doubtful_date_is_refused(text, style, words):
    with pytest.raises(RefusalError, match=words):
        typed_day(text, style)


def test_a_woman_is_enrolled_with_the_birth_date_that_was_typed_and_never_with_none(user, service, qtbot):
    user.click("Enrol a woman")
    dialog = user.dialog()
    dialog.fields["patient_id"].setText("A")
    user.choose(dialog.group, "population")
    user.click("Enrol", dialog)
    assert dialog.message.text().startswith("Date of birth: It needs a date")
    qtbot.keyClicks(dialog.born, "14 Oct 1962")
    dialog.due.actions()[0].trigger()
    dialog.due.findChild(QCalendarWidget).clicked.emit(QDate.currentDate().addDays(3))
    due = dialog.due.day
    user.click("Enrol", dialog)
    her = service.patient("A").listed
    assert (her.birth_day[0], her.due_day[0], due) == (
        day("1962-10-14"),
        *[day(QDate.currentDate().toString("yyyy-MM-dd")) + 3] * 2,
    )
    for typed, found in (("14/10/62", [0]), ("14 oct 62", [0]), ("14/10/63", [])):
        assert her.find(typed, "long").tolist() == found

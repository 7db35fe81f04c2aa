"""A carrier, in the window: from her enrolment through a Severe result, a meeting and surgery to the service report."""

from support.service import day, text_of

from engine.core.formatting import iso_date, today
from engine.reports.pdf import count_pages


def record(user, kind, note="", **days):
    dialog = user.choose_to_record(kind)
    dialog.note.setText(note)
    for field, when in days.items():
        getattr(dialog, field).day = when
    user.click("Record", dialog)


def open_list(user, title):
    user.window.go_to("Recall")
    user.settle()
    user.click(title)
    return user.column(user.window.pages.recall.table, "ID")


def test_a_carrier_from_enrolment_to_her_line_in_the_report(user, service, text_file, printer):
    service.lab.change(name="North Lab")
    user.window.workspace.refresh()
    user.settle()
    user.click("Enrol a woman")
    dialog = user.dialog()
    typed = {
        "patient_id": "007",
        "name": "Ann Ash",
        "phone": "07700 900123",
        "gp": "Dr Oak",
        "gp_phone": "01632 960001",
    }
    for field, text in typed.items():
        dialog.fields[field].setText(text)
    dialog.born.day = day("1975-01-01")
    user.choose(dialog.group, "RAD51D")
    user.click("Enrol", dialog)
    assert open_list(user, "No consent recorded") == ["007"]
    user.click("Record…")
    record(user, "consent")
    assert open_list(user, "No consent recorded") == []

    rows = (f"007,{iso_date(today() - ago)},{value}\n" for ago, value in ((245, 12), (125, 13), (5, 900)))
    user.add(text_file("patient_id,sample_date,CA125\n" + "".join(rows)))

    # Four clicks, and a fifth in the system's dialog for printing.
    user.click("See her result")
    assert "01632 960001" in user.worklist.patient.untold.text()
    user.click("Tell, sign, refer and write")
    user.qtbot.keyClicks(user.dialog().focusWidget(), "Dr Oak")
    user.dialog().name.setText("A. Signer")
    user.click("Do what is ticked", user.dialog())
    papers = [text_of(make().pdf) for make in user.dialog().batch.makers]
    user.click("Print all 3", user.dialog())
    her = service.patient("007")
    assert (her.current_report.number in papers[0], "This is urgent" in papers[1]) == (True, True)
    assert ("specialist to see you" in papers[2], "She has been referred" in papers[2]) == (True, True)
    assert (bool(her.listed.is_urgent[0]), sorted(each.kind for each in her.letters)) == (False, ["referral", "result"])
    assert printer.exists()

    user.click("Record…")
    record(user, "discuss", "Operate?", booked=today())
    assert open_list(user, "For the meeting") == ["007"]
    user.click("Print the agenda")
    agenda = user.dialog().batch.makers[0]().pdf
    assert (count_pages(agenda), "Operate?" in text_of(agenda)) == (2, True)
    user.click("Close", user.dialog())
    user.click("Record…")
    record(user, "decision", "Remove both tubes and ovaries")
    assert (open_list(user, "For the meeting"), open_list(user, "Scan or assessment awaited")) == ([], ["007"])

    user.click("Open her page")
    user.click("Record…")
    record(user, "surgery-planned", booked=today())
    user.click("‹ Recall")
    assert (user.window.page_in_view, open_list(user, "Surgery planned")) == ("Recall", ["007"])
    user.click("Record…")
    record(user, "surgery")
    assert (open_list(user, "Surgery planned"), open_list(user, "Histology awaited")) == ([], ["007"])
    user.click("Record…")
    record(user, "control")

    user.window.go_to("Service")
    user.settle()
    table = user.window.pages.service.tables["By risk group"]
    assert {header: user.column(table, header)[0] for header in table.cells.headers} == {
        "Group": "RAD51D",
        "At the start": "0",
        "At the end": "0",
        "Joined": "1",
        "Left": "1",
        "Operations": "1",
        "Cancers": "0",
        "Deaths": "0",
        "False alarms": "1",
    }

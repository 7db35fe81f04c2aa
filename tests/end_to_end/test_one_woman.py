"""One woman, in the window, from her enrolment to her line in the service report."""

import pypdf
from support.service import text_of

from engine.core.formatting import iso_date, today
from engine.domain.records import EventKind

HEADER = "Hospital No,Name,DOB,Collected,CA125,Lab No\n"


def record(user, action, kind=None, note="", days_ago=0):
    user.click(action)
    dialog = user.dialog()
    if kind:
        user.choose_to_record(kind)
    dialog.day.day = today() - days_ago
    dialog.note.setText(note)
    return dialog


def send_letters(user, kind, folder):
    user.window.go_to("Letters")
    user.click(kind)
    user.click("Print 1 letter")
    if not user.window.workspace.overview.settings.name:
        user.name_the_lab()
    user.answer("getSaveFileName", (str(folder / "letter.pdf"), "PDF (*.pdf)"))
    user.click("Save as PDF", user.dialog())
    assert user.window.pages.letters.table.cells.rows == 0
    return text_of((folder / "letter.pdf").read_bytes())


def test_from_enrolment_to_the_service_report(user, text_file, printer, tmp_path):
    window, worklist = user.window, user.worklist
    user.click("Enrol a woman")
    dialog = user.dialog()
    for name, text in {
        "patient_id": "007",
        "name": "Ann Ash",
        "address": "1 High St, Exampleton",
        "gp": "Dr Oak",
    }.items():
        dialog.fields[name].setText(text)
    dialog.born.day, dialog.due.day = -3000, today() - 330
    user.click("Enrol", dialog)
    assert dialog.message.text() == "Choose her risk group."
    user.choose(dialog.group, "population")
    user.click("Enrol", dialog)
    assert (user.listed(), user.column(worklist.table, "Action")) == (["007"], ["First test, 330 days late"])
    assert "invite you for your first blood test" in send_letters(user, "Invitations", tmp_path)

    # Her first result is typed in, signed, and sent to her.
    page = user.show_woman("007")
    user.click("Enter a result")
    user.dialog().day.day = today() - 320
    user.dialog().results["CA125"].setText("12")
    user.click("Store", user.dialog())
    user.click("Authorise…")
    user.dialog().name.setText("A. Signer")
    user.click("Authorise", user.dialog())
    assert "Your result is normal" in send_letters(user, "Results", tmp_path)

    # Her next comes in a file, and is the first thing seen.
    born, taken = iso_date(-3000), iso_date(today() - 20)
    user.add(text_file(f'{HEADER}007,"ASH, Ann",{born},{taken},900,S2\n008,Bea Bay,{born},{taken},11,S3\n'))
    assert worklist.notices.urgent.isVisible() and worklist.notices.imported_text.text().endswith(
        "1 Severe: Ann Ash (007)."
    )
    assert user.column(worklist.table, "Action")[0] == "Phone her doctor now"
    dialog = record(user, "Record the phone call")
    assert not dialog.submit_button.isEnabled()  # until someone chooses whether anyone was reached
    dialog.kind.setCurrentIndex(dialog.kind.findData("told"))
    dialog.kind.activated.emit(dialog.kind.currentIndex())
    user.click("Record", dialog)
    assert "whoever was told" in dialog.message.text()
    dialog.note.setText("Dr Oak")
    user.click("Record", dialog)
    assert not worklist.notices.urgent.isVisible()

    user.show_woman("007")
    user.click("Authorise…")
    user.click("Authorise", user.dialog())
    user.click("Record", record(user, "Record…", "referred", note="CA125 of 900", days_ago=18))
    window.go_to("Letters")
    user.click("Results")
    assert (window.pages.letters.table.cells.rows, user.column(window.pages.letters.withheld, "ID")) == (0, ["007"])
    user.click("Write to her alone")
    user.click("Print…", user.dialog())
    assert len(pypdf.PdfReader(printer).pages) == 2

    user.show_woman("007")
    user.click("Record", record(user, "Record the assessment", EventKind.INVESTIGATING, "A mass; for surgery", 11))
    dialog = record(user, "Record the assessment", EventKind.DIAGNOSIS, days_ago=2)
    user.choose(dialog.site, "ovary")
    dialog.stage.setText("1c")
    dialog.histology.setText("High-grade serous")
    user.click("Record", dialog)
    assert page.action.text().endswith("recall is stopped.") and "stage IC" in page.details.shown["Outcome"]
    titles = [line.title.split()[0] for line in page.timeline.lines]
    assert {"Enrolled", "Letter", "Report", "Told", "Referred", "Clinical", "Assessed,", "Cancer", "◆", "○"} <= set(
        titles
    )

    window.go_to("Service")
    user.settle()

    def line(title, what):
        model = window.pages.service.tables[title].cells
        rows = ([model.cell(row, place).text for place in range(len(model.headers))] for row in range(model.rows))
        return next(row[1:] for row in rows if row[0] == what)

    assert line("Cancers by kind", "Ovary") == ["High-grade serous", "IC", "Found by screening", "1"]
    workload = ("Samples", "Women tested", "Reports issued", "Result letters sent", "Invitation letters sent")
    assert [line("Workload", what) for what in workload] == [["3"], ["2"], ["2"], ["2"], ["1"]]
    assert line("Attendance", "First test")[:2] == ["1", "1"]
    assert line("Time to scan and to assessment", "Time to assessment")[:2] == ["1", f"{20 - 11}.0"]
    assert line("Requests still open", "For assessment")[:3] == ["1", "0", "0"]
    user.click("Print…")
    user.answer("getSaveFileName", (str(tmp_path / "service.pdf"), "PDF (*.pdf)"))
    user.click("Save as PDF", user.dialog())
    text = text_of((tmp_path / "service.pdf").read_bytes())
    assert ("North Lab" in text, "Ash" in text, "007" in text) == (True, False, False)

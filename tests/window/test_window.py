"""The window, driven as a scientist would drive it."""

import pypdf
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtWidgets import QLabel
from support.files import CLEAN, HEADER, LAB_FILES, PUBLIC_DATA, needs_public_data, pdf_pages, save_workbook
from support.service import day

from engine.core.formatting import one_in, today
from engine.service.upkeep.audit_trail import search_trail
from engine.triage.standing import Standing
from ovscreen_gui.widgets.printing import ReportPreview


@needs_public_data
def test_real_results_go_from_first_launch_to_printed_reports(user, printer, tmp_path):
    user.answer("getOpenFileName", (str(PUBLIC_DATA / "nhanes-ca125.xlsx"), ""))
    user.click("Import a file")
    assert user.preview.equation.text() == "641 rows = 641 new"
    user.click("Import")
    assert len(user.listed()) == 641

    categories = [text[2:] for text in user.column(user.worklist.table, "Category")]
    assert categories == sorted(categories, key=lambda word: -Standing[word.upper()])
    assert categories.count("Normal") >= 0.75 * 641
    assert categories.count("Severe") <= 1

    user.choose(user.worklist.category, str(int(Standing.ELEVATED)))
    user.worklist.table.selectAll()
    user.settle()
    count = categories.count("Elevated")
    user.click(f"Print {count} reports")
    user.click("Print all", user.window.findChild(ReportPreview))
    assert [len(page.images) for page in pypdf.PdfReader(printer).pages] == [1] * count

    user.answer("getExistingDirectory", str(tmp_path / "reports"))
    user.click(f"Save {count} PDFs")
    assert sorted(path.name.split("_")[0] for path in (tmp_path / "reports").iterdir()) == sorted(user.listed())


def test_the_patient_page_gives_the_numbers_of_the_command_line(user, score, printer, tmp_path):
    user.add(LAB_FILES / "clean.xlsx")
    assert user.listed()[:2] == ["0234567", "0004560"]
    user.qtbot.keyClick(user.worklist.table, Qt.Key.Key_Down)
    user.qtbot.keyClick(user.worklist.table, Qt.Key.Key_Return)
    user.settle()
    page, rows = user.worklist.patient, score(CLEAN).of("0004560")
    assert (page.title.text(), page.category.text(), page.prior.text()) == ("0004560", "▲ Elevated", "1 in 1,900")
    assert page.risk.text() == one_in(float(rows[-1]["risk"]))
    assert page.shown.page.instruction == rows[-1]["action"] + ". Due 19 Jul 2023."
    assert page.action.text().endswith(f"now. She is {today() - day('2023-07-19'):,.0f} days late.")
    assert user.column(page.visits, "From") == [f"clean.xlsx, Results, row {row}" for row in (7, 6, 5)]
    assert "simulated data" in user.window.status.caution.text()

    user.answer("getSaveFileName", (str(tmp_path / "hers"), "PDF (*.pdf)"))
    user.click("Save PDF")
    assert page.risk.text() in pdf_pages(tmp_path / "hers.pdf")[0]
    user.click("Print…")
    user.click("Print…", user.window.findChild(ReportPreview))
    assert len(pypdf.PdfReader(printer).pages) == 1


def test_the_worklist_is_searched_filtered_and_sorted(user, text_file):
    user.add(text_file("ID,Name,Age,CA125\n10,Zoë Ash,60,12\n9,Ann Roe,60,90\n100,Bea Ash,60,9\n"))
    assert user.listed() == ["9", "10", "100"]
    user.qtbot.keyClicks(user.worklist.search, "ash zoe")
    assert user.listed() == ["10"]
    user.worklist.search.clear()
    user.choose(user.worklist.category, str(int(Standing.NORMAL)))
    assert user.listed() == ["10", "100"]
    user.choose(user.worklist.category, "")
    user.worklist.table.horizontalHeader().setSortIndicator(2, Qt.SortOrder.DescendingOrder)
    assert user.listed() == ["100", "10", "9"]
    user.qtbot.keyClicks(user.worklist.search, "%")
    user.settle()
    assert (user.listed(), user.worklist.table.when_empty) == ([], "No woman matches “%”.")


def test_a_question_is_asked_and_answered(user, lab):
    user.open(LAB_FILES / "ambiguous-dates.csv")
    assert not user.preview.import_button.isEnabled()
    user.click("Month first")
    user.click("Import")
    assert lab.export().rows[0]["sample_date"] == "2021-07-02"


def test_columns_are_mapped_by_hand_and_remembered(user, text_file):
    user.open(text_file("who,years,level\nA,60,12\n"))
    assert "list on the left" in user.preview.problem.text.text()
    for label, role in (("who", "patient_id"), ("years", "age"), ("level", "CA125")):
        user.choose(user.preview.columns.roles[label], role)
    user.click("Import")
    user.open(text_file("who,years,level\nA,61,13\n"))
    assert user.preview.equation.text() == "1 row = 1 new"


def test_held_rows_are_corrected_dismissed_and_returned_to(user, lab, score, text_file):
    bad = "A,1950-01-01,2020-01-01,1O,55\nB,1950-01-01,2020-01-01,-3,55\nC,1950-01-01,2020-01-01,unclear,55\n"
    user.open(text_file(CLEAN + bad))
    rows = user.preview.rows
    assert user.preview.equation.text() == "15 rows = 12 new + 3 held back"
    assert rows.cause.text() == "D14: “1O” is not a number."
    rows.table.cells.setData(rows.table.cells.index(0, 5), "10")
    user.settle()
    rows.table.selectRow(1)
    user.click("Dismiss row")
    user.click("Dismiss", user.dialog())
    assert user.dialog().message.text() == "Enter the reason."
    user.dialog().reason.setText("An analyser fault")
    user.click("Dismiss", user.dialog())
    assert user.preview.equation.text() == "15 rows = 13 new + 1 held back + 1 dismissed"
    user.click("Import")
    assert user.column(user.worklist.table, "Category")[user.listed().index("C")] == "■ Unresolved"
    assert "Dismissed row 15: An analyser fault." in [
        each.reason for each in search_trail(user.window.workspace.lab, "", "")
    ]

    user.click("Review")
    user.click("Correct or dismiss")
    rows.table.cells.setData(rows.table.cells.index(0, 5), "300")
    user.settle()
    user.click("Import")
    assert not user.worklist.notices.held.isVisible()
    assert lab.export().out == score(CLEAN + "A,1950-01-01,2020-01-01,10,55\nC,1950-01-01,2020-01-01,300,55\n").out


def test_a_change_is_confirmed_and_the_import_undone(user, lab, text_file, monkeypatch):
    user.add(text_file(CLEAN))
    before = lab.export().out
    user.open(text_file(CLEAN.replace("11.8", "18.1")))
    assert user.preview.rows.cause.text() == "D4: CA125 was 11.8 and is now 18.1."
    user.preview.accept_changes.click()
    user.settle()
    user.click("Import")
    assert "18.1" in lab.export().column("CA125")

    monkeypatch.setattr("ovscreen_gui.pages.imports.page.confirm", lambda *arguments: True)
    user.window.go_to("Import")
    user.click("Undo")
    assert lab.export().out == before


def test_cells_are_pasted_and_a_file_is_dropped(user):
    QGuiApplication.clipboard().setText(CLEAN.replace(",", "\t"))
    user.window.go_to("Import")
    user.click("Paste cells")
    user.click("Import")
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(str(LAB_FILES / "row-per-woman.xlsx"))])
    user.window.dropEvent(
        QDropEvent(
            QPointF(), Qt.DropAction.CopyAction, dropped, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        )
    )
    user.settle()
    assert user.preview.equation.text() == "4 rows = 4 already in the lab"
    assert not user.preview.import_button.isEnabled()


def test_an_unreadable_file_gets_a_message(user, lab):
    user.open(LAB_FILES / "web-page.xls")
    assert "web page" in user.error()
    assert not lab.folder.exists()


@needs_public_data
def test_every_public_file_opens_in_the_preview_or_names_its_cause(user):
    refused = []
    for path in sorted(path for path in PUBLIC_DATA.rglob("*.*") if path.suffix != ".md"):
        user.window.pages.imports.open_file(path)
        user.settle()
        if user.preview.seen is None:
            refused.append((path.name, user.error()))
        else:
            assert user.preview.equation.text() or user.preview.problem.text.text()
            user.window.grab()
    assert [(name, "password" in cause) for name, cause in refused] == [("pass_protected.xlsx", True)]


def test_markup_in_a_name_stays_text(user, text_file):
    user.add(text_file("ID,Name,Age,CA125\n<i>7</i>,<b>x</b> of the long family name,60,12\n"))
    assert user.show_woman("<i>7</i>").title.text().startswith("<i>7</i>  ·  <b>x</b>")
    marked = [label for label in user.window.findChildren(QLabel) if "<b>x" in label.text() or "<i>7" in label.text()]
    assert {label.textFormat() for label in marked} == {Qt.TextFormat.PlainText}
    assert "&lt;b&gt;" in user.worklist.table.cells.index(0, 1).data(Qt.ItemDataRole.ToolTipRole)


def test_the_demo_is_kept_apart_from_real_data(user, lab, text_file):
    user.click("Open the demo")
    user.click("Everyone")
    assert {text[2:] for text in user.column(user.worklist.table, "Category")} >= {
        "Severe",
        "Elevated",
        "Intermediate",
        "Normal",
        "No result",
    }
    assert not lab.folder.exists()
    user.add(text_file(HEADER + "REAL,1950-01-01,2020-01-01,12,55\n"))
    assert user.listed() == lab.export().column("patient_id") == ["REAL"]


def test_a_question_with_many_answers_fits_the_window(user, tmp_path):
    rows, width = [line.split(",") for line in CLEAN.splitlines()], user.window.width()
    sheets = {f"Results of month {month}": rows[:4] for month in range(1, 12)} | {"No header": rows[4:]}
    user.open(save_workbook(tmp_path / "months.xlsx", sheets))
    assert user.window.minimumSizeHint().width() <= width
    user.choose(user.preview.problem.answers[0], "Results of month 2")
    assert user.preview.equation.text() == "3 rows = 3 new"


def test_settings_reach_the_report(user, text_file, tmp_path):
    user.add(text_file(CLEAN))
    user.window.go_to("Settings")
    user.qtbot.keyClicks(user.window.pages.settings.lab.name, "North Lab")
    user.click("Save")
    user.answer("getSaveFileName", (str(tmp_path / "r.pdf"), "PDF (*.pdf)"))
    user.window.go_to("Worklist")
    user.click("Save PDF")
    assert "North Lab" in pdf_pages(tmp_path / "r.pdf")[0]


def test_a_model_is_fitted_inspected_exported_and_made_active(user, lab, ovscreen, tmp_path):
    ovscreen("simulate", "--preset", "case-control", "--out", tmp_path / "cohort.csv")
    user.add(LAB_FILES / "clean.xlsx")
    before, page = lab.export().column("risk"), user.window.pages.models
    user.window.go_to("Models")
    user.click("Fit a model")
    dialog = user.dialog()
    assert "too few women" in dialog.problem.text.text()

    user.answer("getOpenFileName", (str(tmp_path / "cohort.csv"), ""))
    user.click("Choose a file", dialog)
    user.choose(dialog.method, "changepoint-published")
    assert "224 women (44 cases, 180 controls)" in dialog.summary.text()
    place = user.column(dialog.priors, "Parameter").index("mu_gamma[CA125]")
    dialog.priors.cells.setData(dialog.priors.cells.index(place, 2), "-0.25")
    user.settle()
    user.qtbot.keyClicks(dialog.name, "Ours")
    user.click("Fit", dialog)
    assert user.column(page.table, "Status") == ["Active", "Second opinion", "Ready", "Ready"]
    assert (page.title.text(), page.trace.isVisible()) == ("Ours", True)
    assert page.selected.manifest.settings.priors["mu_gamma[CA125]"]["mean"] == -0.25
    assert "Starter" in user.window.status.model.text()

    user.answer("getSaveFileName", (str(tmp_path / "ours.ovmodel"), "OvScreen model (*.ovmodel)"))
    user.click("Export…")
    assert (tmp_path / "ours.ovmodel").read_bytes() == page.selected.content
    user.click("Make active")
    assert any("simulated" in each.text() for each in user.dialog().findChildren(QLabel))
    user.click("Make it active", user.dialog())
    assert ("Ours" in user.window.status.model.text(), lab.export().column("risk")) == (True, before)


def test_an_imported_model_that_has_not_converged_cannot_be_made_active(user, ovscreen, tmp_path):
    ovscreen("simulate", "--preset", "case-control", "--out", tmp_path / "cohort.csv")
    ovscreen("fit", tmp_path / "cohort.csv", "--iterations", 30, "--out", tmp_path / "m.ovmodel")
    user.window.go_to("Models")
    user.answer("getOpenFileName", (str(tmp_path / "m.ovmodel"), ""))
    user.click("Import…")
    assert user.column(user.window.pages.models.table, "Status") == [
        "Active",
        "Second opinion",
        "Not converged",
        "Ready",
    ]
    assert not user.window.pages.models.activate_button.isEnabled()

"""A screening service in the window: one whole week, and the pages and troubles that it does not reach."""

import csv
import re
from pathlib import Path

import numpy as np
import pypdf
import pytest
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QPushButton
from support.files import CLEAN
from support.service import text_of

from engine.core.errors import RefusalError
from engine.core.formatting import iso_date, long_date, today
from engine.pathway.worklist import SignOff
from ovscreen_gui.shell.application import claim

HEADER = "patient_id,name,date_of_birth,sample_date,CA125\n"


def rows(patient_id, values, last=7):
    """A year apart, the last that many days ago."""
    results = values.split()
    days = today() - last - 365 * np.arange(len(results))[::-1]
    return "".join(
        f"{patient_id},Ms {patient_id},1955-01-01,{iso_date(d)},{r}\n" for d, r in zip(days, results, strict=True)
    )


def test_a_whole_week(user, lab, text_file, printer, tmp_path):
    window, recall = user.window, user.window.pages.recall
    earlier = "".join(rows(name, "12 12 12", last=372) for name in ("ANN", "BEA", "CAT", "DOT")) + rows(
        "EVE", "12 12", 400
    )
    user.add(text_file(HEADER + earlier, "earlier.csv"))

    # Monday: the week's file, with a row that is held back and then corrected.
    week = text_file(HEADER + rows("ANN", "26") + rows("BEA", "11") + rows("CAT", "12") + rows("DOT", "1I"), "week.csv")
    user.add(week)
    assert user.listed()[:2] == ["ANN", "DOT"]
    user.click("Review")
    user.click("Correct or dismiss")
    cells = user.preview.rows.table.cells
    cells.setData(cells.index(0, cells.headers.index("CA125")), "11")
    user.settle()
    user.click("Import")

    # Sign-off: the flagged woman alone, and the Normals together.
    page = user.show_woman("ANN")
    assert "DRAFT" in text_of(user.saved_report(tmp_path / "draft.pdf"))
    user.click("Authorise…")
    user.name_the_lab()
    user.click("Authorise", user.dialog())
    assert "needs the name" in user.dialog().message.text()
    user.dialog().name.setText("A. Signer")
    user.click("Authorise", user.dialog())
    first, number = user.saved_report(tmp_path / "first.pdf"), page.shown.current_report.number
    assert (re.search("DRAFT", text_of(first)), "Elevated" in text_of(first)) == (None, True)
    user.click("‹ Worklist")
    user.click("Authorise Normals")
    assert sorted(user.column(user.dialog().table, "ID")) == ["BEA", "CAT", "DOT", "EVE"]
    user.click("Authorise", user.dialog())
    user.click("Print all 4", user.dialog())
    assert len(pypdf.PdfReader(printer).pages) == 4
    assert set(user.column(user.worklist.table, "Report")) == {"Issued"}

    # Tuesday: Ann's tube was Bea's.
    user.show_woman("ANN")
    user.click("Amend…")
    dialog = user.dialog()
    user.choose(dialog.kind, "swap")
    dialog.other.setText("BEA")
    user.click("Check", dialog)
    assert all(words in dialog.message.text() for words in ("2 issued reports", number, "BEA Ms BEA: Normal"))
    user.click("Amend", dialog)
    assert "needs a reason" in dialog.message.text()
    dialog.reason.setText("Labels exchanged at reception")
    dialog.close_calls.click()
    user.click("Amend", dialog)
    user.click("‹ Worklist")
    user.choose(user.worklist.report, str(int(SignOff.AMENDED)))
    assert user.listed() == ["BEA", "ANN"]
    user.worklist.table.selectRow(0)
    user.click("Open her page")
    for then in ("Next", "‹ Worklist"):
        user.click("Authorise…")
        user.click("Authorise", user.dialog())
        user.click(then)
    assert user.listed() == []
    user.choose(user.worklist.report, "")
    user.show_woman("ANN")
    amended = user.saved_report(tmp_path / "amended.pdf")
    assert all(words in text_of(amended) for words in (f"replaces report {number}", "Labels exchanged", "Normal"))
    assert not re.search(r"(?<![-0-9A-F])BEA", text_of(amended))  # a report's number may spell it
    assert "CA125 was 26, and is 11" in text_of(amended)
    [each for each in page.timeline.findChildren(QPushButton) if each.isVisible() and each.text() == "Reprint…"][
        1
    ].click()
    user.settle()
    user.answer("getSaveFileName", (str(tmp_path / "reprint.pdf"), "PDF (*.pdf)"))
    user.click("Save as PDF", user.dialog())
    assert (tmp_path / "reprint.pdf").read_bytes() == first
    user.open(week)
    assert user.preview.equation.text() == "4 rows = 4 already in the lab"
    user.click("Cancel", user.preview)

    # Wednesday: Bea's repeat is lower, and she stays listed until her scan is recorded.
    user.add(text_file(HEADER + rows("BEA", "11", last=0), "repeat.csv"))
    window.go_to("Recall")
    user.click("Scan or assessment")
    assert user.column(recall.table, "ID") == ["BEA"]
    recall.table.selectRow(0)
    user.click("Record…")
    user.choose_to_record("scan-normal")
    user.click("Record", user.dialog())
    assert user.column(recall.table, "ID") == []
    assert user.show_woman("BEA").action.text().startswith(f"Scan normal, {long_date(today())}: back to routine")

    # Thursday: Eve is overdue, and is chased.
    window.go_to("Recall")
    user.click("Overdue")
    user.answer("getSaveFileName", (str(tmp_path / "overdue.csv"), "CSV (*.csv)"))
    user.click("Export…")
    assert [row["name"] for row in csv.DictReader((tmp_path / "overdue.csv").read_text().splitlines())] == ["Ms EVE"]
    user.click("Print…")
    user.click("Print…", user.dialog())
    assert len(pypdf.PdfReader(printer).pages) == 1

    # Friday: a backup, a mistake, and the way back.
    before, backup = lab.export().out, tmp_path / "friday.ovbackup"
    user.show_settings("Safe keeping")
    user.click("Back up…")
    for field in (user.dialog().passphrase, user.dialog().again):
        field.setText("four plain words here")
    user.answer("getSaveFileName", (str(backup), "OvScreen backup (*.ovbackup)"))
    user.click("Back up…", user.dialog())
    user.click("Close", user.dialog())  # the recovery sheet
    user.add(text_file(CLEAN))
    user.show_settings("Safe keeping")
    user.answer("getOpenFileName", (str(backup), ""))
    user.click("Restore…")
    for passphrase in ("four plain words", "four plain words here"):
        assert len(user.listed()) == 9
        user.dialog().passphrase.setText(passphrase)
        user.click("Check", user.dialog())
    assert "1 import" in user.dialog().message.text()
    user.click("Restore", user.dialog())
    user.show_woman("ANN")
    assert (lab.export().out, user.saved_report(tmp_path / "restored.pdf")) == (before, amended)

    user.show_settings("Audit trail")
    kinds = set(user.column(window.pages.settings.audit.table, "Kind"))
    assert kinds >= {"Import", "Report", "Amendment", "Pathway", "Export", "Restore"}


def test_a_change_of_platform_raises_an_alert_that_paired_samples_settle(user, text_file):
    random = np.random.default_rng(1)
    levels = 14.4 * random.lognormal(0, 0.3, (70, 1)) * random.lognormal(0, 0.12, (70, 3)) * [1, 1, 1.3]
    lines = [
        f"W{her},1955-01-01,{2020 + year}-03-01,{level:.1f},{'New' if year == 2 else 'Old'}\n"
        for (her, year), level in np.ndenumerate(levels)
    ]
    user.add(text_file("patient_id,date_of_birth,sample_date,CA125,platform\n" + "".join(lines)))
    user.click("See why")
    page = user.window.pages.quality
    assert "platform “New” reads" in page.quality.alerts[0].text
    user.choose(page.grouping, "platform")
    assert user.column(page.groups, "Screens") == ["70", "140"]

    user.click("Add a conversion", page.alerts.itemAt(0).widget())
    dialog, old = user.dialog(), random.lognormal(3, 0.7, 40)
    pairs = "".join(f"{a:.1f},{b:.1f}\n" for a, b in zip(old, 1.3 * old * random.lognormal(0, 0.03, 40), strict=True))
    user.answer("getOpenFileName", (str(text_file("Old,New\n" + pairs, "pairs.csv")), ""))
    user.click("Fit to paired", dialog)
    assert dialog.slope.value() == pytest.approx(1 / 1.3, abs=0.03)
    dialog.reason.setText("New analyser")
    user.click("Check", dialog)
    user.click("Convert", dialog)
    assert (page.quality.alerts, user.window.workspace.alerts) == ([], [])
    assert "Passing-Bablok on 40 pairs" in user.column(page.conversions, "From")[0]


def test_the_editors_and_the_logo_reach_the_next_report(user, text_file, tmp_path):
    settings, logo = user.window.pages.settings, QImage(1200, 400, QImage.Format.Format_RGB32)
    logo.fill(0x336699)
    logo.save(str(tmp_path / "logo.jpg"))
    user.show_settings("Lab")
    user.answer("getOpenFileName", (str(tmp_path / "logo.jpg"), ""))
    user.click("Choose…")
    user.show_settings("Protocols")
    settings.protocols.steps["elevated"]["one_in"].setText("many")
    user.click("Save")
    assert "elevated.one_in" in user.error()
    settings.protocols.steps["elevated"]["one_in"].setText("450")
    user.click("Save")
    user.show_settings("Incidence")
    for field in settings.incidence.rates.values():
        field.setText("100")
    user.click("Save")
    user.add(text_file(HEADER + rows("ANN", "12")))
    text = text_of(user.saved_report(tmp_path / "report.pdf"))
    assert ("Elevated from 1 in 450" in text, user.show_woman("ANN").prior.text()) == (True, "1 in 1,000")
    assert b"/Image" in (tmp_path / "report.pdf").read_bytes()


def test_a_damaged_lab_offers_its_automatic_backup(user, lab, text_file):
    user.add(text_file(CLEAN))
    (lab.folder / "lab.sqlite").write_bytes(b"rubbish" * 999)
    user.window.workspace.refresh()
    user.settle()
    assert "damaged database" in user.error()
    user.answer("getOpenFileName", (str(next(lab.folder.glob("backups/*"))), ""))
    user.click("Restore a backup")
    assert "cannot tell what restoring takes away" in user.dialog().message.text()
    user.click("Restore", user.dialog())
    assert (len(user.listed()), user.worklist.isVisible()) == (4, True)


def test_a_second_window_on_a_lab_is_refused_until_the_first_has_gone(application, lab):
    first = claim(lab.folder)
    with pytest.raises(RefusalError, match="already open"):
        claim(lab.folder / ".." / lab.folder.name)
    first.unlock()
    assert claim(lab.folder).isLocked()


@pytest.mark.parametrize("left", ["", "4242\novscreen\nanother-host\n"])
def test_a_lock_that_a_power_cut_left_does_not_shut_the_lab(application, lab, left):
    lock = claim(lab.folder)
    lock.unlock()
    Path(lock.fileName()).write_text(left)
    assert claim(lab.folder).isLocked()

"""The worklist's order, filters, traces, notices and export, and the choice of light or dark."""

import csv

from PySide6.QtCore import QRectF
from PySide6.QtGui import QAction
from support.service import table

from engine.core.formatting import iso_date, today
from ovscreen_gui.charts.trace import trace_points
from ovscreen_gui.widgets import theme


def history(her, levels, days_ago=7, group=""):
    """Write yearly rows, of which the last is that many days old."""
    dates = [iso_date(today() - days_ago - 365 * years) for years in range(len(levels.split()))][::-1]
    return "".join(
        f"{her},1955-01-01,{date},{level},{group}\n" for date, level in zip(dates, levels.split(), strict=True)
    )


def test_a_current_flag_ranks_above_an_old_call_but_not_above_an_untold_severe(service):
    rows = (history("OLD", "12 12 400", 900), history("UNTOLD", "12 12 300", 900), history("NOW", "12 12 12 36"))
    rows += (history("RECENT", "12 12 400", 20), history("WELL", "12 12"), history("HELD", "12 1O.4"))
    service.paste(table(*rows, more=",risk_group"))
    for her in ("OLD", "RECENT"):
        service.record(her, "told", iso_date(today()))
    women = service.lab.overview().worklist
    assert women.patient_id.tolist() == ["UNTOLD", "RECENT", "NOW", "OLD", "HELD", "WELL"]
    assert women.to_do(today())[3] and women.levels[[2, 4]].tolist() == ["12 12 12 36", "12"]


def test_a_trace_rises_to_the_right_and_scatter_stays_flat():
    area = QRectF(0, 0, 70, 20)
    assert [(round(at.x()), round(at.y())) for at in trace_points([10, 100, 1000], area)] == [
        (50, 20),
        (60, 10),
        (70, 0),
    ]
    assert all(8 < at.y() < 12 for at in trace_points([12, 14, 11], area))


def test_another_markers_figure_does_not_line_up_with_the_results_of_others(user, text_file):
    user.add(text_file("patient_id,age,CA125,HE4\nA,60,12,620\nB,60,260,50\n"))
    user.listed()
    listing = user.worklist.table
    assert sorted(user.column(listing, "CA125")) == ["12, HE4 620", "260"]
    assert listing.cells.headers.index("CA125") not in listing.cells.numeric


def test_the_list_is_filtered_by_group_and_exported_as_it_shows(user, service, tmp_path):
    rows = [history(f"S{n}", "12 400") for n in range(5)] + [history("HELD", "12 1O.4")]
    service.paste(table(*rows, history("GENE", "9 10 11 12 13 12 11 10 9", group="BRCA1"), more=",risk_group"))
    user.window.workspace.refresh()
    user.settle()
    worklist = user.worklist
    worklist.notices.show_import("Imported.", user.window.workspace.overview.worklist)
    user.settle()
    assert worklist.notices.held.isVisible() and worklist.table.viewport().height() // worklist.table.rowHeight(0) >= 10

    user.choose(worklist.group, "BRCA1")
    assert (user.listed(), user.column(worklist.table, "Group")) == (["GENE"], ["BRCA1"])
    assert user.column(worklist.table, "Trend") == ["10, 11, 12, 13, 12, 11, 10, 9"]
    user.answer("getSaveFileName", (str(path := tmp_path / "shown.csv"), "CSV (*.csv)"))
    user.click("Export…")
    assert [row["patient_id"] for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())] == [
        "GENE"
    ] * 9
    assert user.window.announcement.text().startswith("Saved 9 visits of 1 woman to ")
    worklist.show_to_do()
    assert len(user.listed()) == 7


def test_dark_is_chosen_from_the_menu_and_remembered(user):
    light = theme.colour("window")
    actions = {each.text().replace("&", ""): each for each in user.window.findChildren(QAction)}
    actions["Dark"].trigger()
    dark, remembered = theme.colour("window"), theme.appearance()
    actions["Light or dark, as the system is"].trigger()
    assert (dark.lightness() < 50, remembered, theme.colour("window")) == (True, "dark", light)

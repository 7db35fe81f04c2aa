"""Her charts in the window: where things are drawn, and what the mouse and the keys do."""

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QGraphicsSimpleTextItem, QToolTip
from support.drawn_charts import KNOWN_CHART, KNOWN_SHARES, pixels_of, shares_drawn

from engine.reports.axes import Notation, number_axis
from engine.reports.chart import Chart, KeyEntry, Line, Mark, Point
from engine.reports.chart_marks import stacked
from ovscreen_gui.charts.items import Words
from ovscreen_gui.charts.view import ChartView
from ovscreen_gui.widgets import theme

Key, Button, NO_KEYS = Qt.Key, Qt.MouseButton, Qt.KeyboardModifier.NoModifier
LEVELS = (12, 13, 12, 30, 95)
RISING = "patient_id,date_of_birth,sample_date,CA125,HE4,lot\n" + "".join(
    f"W,1950-01-01,{2020 + year}-01-01,{level},55,<b>7\n" for year, level in enumerate(LEVELS)
)


def pixels(widget):
    return pixels_of(widget.grab().toImage())


def move(plot, where, held=Button.NoButton):
    event = QMouseEvent(QEvent.Type.MouseMove, where, plot.mapToGlobal(where), Button.NoButton, held, NO_KEYS)
    QApplication.sendEvent(plot.viewport(), event)


def place_of(plot, visit):
    point = [point for point in plot.chart.points if point.visit == visit][-1]
    return plot.at(point.x, point.y)


@pytest.fixture
def view(application, qtbot):
    qtbot.addWidget(made := ChartView())
    made.resize(700, 420)
    made.show()
    return made


@pytest.fixture
def page(user, text_file):
    user.add(text_file(RISING + "ONE,1950-01-01,2020-01-01,12,,\n"))
    return user.show_woman("W")


def test_points_are_drawn_where_their_values_say(view, qtbot):
    view.show_charts([KNOWN_CHART])
    qtbot.wait(1)
    assert shares_drawn(pixels(view.plots[0])) == pytest.approx(KNOWN_SHARES, abs=0.01)


def test_a_point_that_lies_on_a_marks_letter_can_still_be_chosen(view, qtbot):
    axis, scan = number_axis(0, 100), Mark(50, "S", "text", "A scan", event=7)
    view.show_charts([Chart("Low", axis, axis, points=[Point(50, 4, "●", "text", "", "4", 0)], marks=[scan])])
    qtbot.wait(1)
    (plot,) = view.plots
    assert (plot.marks_at(plot.at(50, 4)), plot.marks_at(plot.at(50, 1))) == ([], [scan])


def test_two_marks_of_one_day_are_each_seen_and_pointed_at(view, qtbot):
    axis = number_axis(0, 100)
    marks = stacked([Mark(50, "S!", "severe", "A scan"), Mark(50, "Op", "text", "Surgery")], axis)
    view.show_charts([Chart("One day", axis, axis, marks=marks)])
    qtbot.wait(1)
    (plot,) = view.plots
    signs = [item for item in plot.scene().items() if isinstance(item, Words)]
    boxes = [sign.deviceTransform(plot.viewportTransform()).mapRect(sign.rect()) for sign in signs]
    boxes.sort(key=lambda box: -box.top())
    assert [plot.marks_at(box.center()) for box in boxes] == [[mark] for mark in marks]


def test_nothing_of_the_last_chart_stays_in_the_next(view):
    axis = number_axis(0, 100)

    def written_after_showing(text):
        point, mark = Point(50, 50, "●", "text", text, text, 0), Mark(20, text, "text", "A scan")
        view.show_charts([Chart("Hers", axis, axis, points=[point], marks=[mark], margin_labels=[(50, text, "text")])])
        return [item.text() for item in view.plots[0].scene().items() if isinstance(item, QGraphicsSimpleTextItem)]

    assert [written_after_showing(text) for text in ("<b>12", "95")] == [["<b>12"] * 3, ["95"] * 3]


def test_a_curve_is_read_and_zoomed_both_ways(view, qtbot):
    across, up = (number_axis(0, 1, Notation.PERCENT, title=title) for title in ("False positives", ""))
    curve = Line([(0, 0), (0.1, 0.8), (1, 1)], "accent")
    view.show_charts([Chart("Sensitivity", across, up, [KeyEntry("—", "accent", "peb")], lines=[curve])])
    qtbot.wait(1)
    (plot,) = view.plots
    move(plot, plot.at(0.1, 0.8) + QPointF(3, 3))
    assert "peb\nSensitivity: 80%\nFalse positives: 10%" in QToolTip.text()
    qtbot.keyClicks(view, "++")
    assert [high - low for low, high in plot.box.viewRange()] == pytest.approx([1.04 / 2.25] * 2)
    QToolTip.hideText()


def test_her_higher_results_are_higher_and_her_later_ones_to_the_right(page, user, application):
    risk, ca125, he4 = page.charts.view.plots
    image, places = pixels(ca125), [place_of(ca125, visit) for visit in range(5)]
    assert max(image[round(at.y()), round(at.x())].max() for at in places) < 70  # each is a black dot
    assert np.diff([at.x() for at in places]).min() > 50
    assert np.argsort([-at.y() for at in places], kind="stable").tolist() == [0, 2, 1, 3, 4]
    assert place_of(risk, 4).y() < place_of(risk, 0).y() - 30
    assert {round(place_of(plot, 3).x()) for plot in (risk, ca125, he4)} == {round(places[3].x())}
    assert he4.viewport().visibleRegion().boundingRect() == he4.rect() and user.window.size().toTuple() == (1366, 700)
    assert ca125.box.height() > 100

    for scheme in (Qt.ColorScheme.Dark, Qt.ColorScheme.Light):
        theme.apply_colours(application, scheme)
        user.settle()
        top = risk.at(risk.chart.x.low + 30, 0.7)
        assert tuple(pixels(risk)[round(top.y()), round(top.x())]) == theme.colour("severe_tint").getRgb()[:3]
    assert [plot.chart.title[:4] for plot in user.show_woman("ONE").charts.view.plots] == ["Risk", "CA12"]
    assert not he4.isVisible()


def test_one_visit_is_chosen_in_the_charts_the_table_and_the_timeline(page, qtbot):
    view, timeline = page.charts.view, page.timeline

    def chosen():
        line = timeline.lines[timeline.chosen]
        return page.charts.when.text(), view.readings[1].split()[0], page.visits.selected_rows(), line.when

    assert view.readings[1:] == ["95 U/mL, lot <b>7", "55 pmol/L, lot <b>7"]
    move(view.plots[2], place_of(view.plots[2], 1))
    assert view.readings[1].startswith("13 U/mL") and "Normal" in view.readings[0] and timeline.chosen is None

    qtbot.mouseClick(view.plots[0].viewport(), Button.LeftButton, pos=place_of(view.plots[0], 3).toPoint())
    assert chosen() == ("1 Jan 2023, age 73", "30", [1], "1 Jan 2023")
    qtbot.keyClick(view, Key.Key_Left)
    assert chosen() == ("1 Jan 2022, age 72", "12", [2], "1 Jan 2022")
    page.visits.selectRow(3)
    assert chosen() == ("1 Jan 2021, age 71", "13", [3], "1 Jan 2021")
    qtbot.mouseClick(timeline.rows[[line.visit for line in timeline.lines].index(4)], Button.LeftButton)
    assert chosen() == ("1 Jan 2024, age 74", "95", [0], "1 Jan 2024")


def test_her_charts_zoom_and_move_together_and_take_the_whole_page(page, user, qtbot):
    view = page.charts.view
    risk, ca125, _ = view.plots
    whole, heights = risk.x_range, ca125.box.viewRange()[1]

    def shown():
        assert all(plot.x_range == pytest.approx(risk.x_range) for plot in view.plots)
        assert ca125.box.viewRange()[1] == pytest.approx(heights)
        return risk.x_range

    middle = place_of(ca125, 2)
    turn = (QPoint(), QPoint(0, 360), Button.NoButton, NO_KEYS, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(ca125.viewport(), QWheelEvent(middle, ca125.mapToGlobal(middle), *turn))
    left, right = shown()
    assert whole[0] < left < right < whole[1]
    QTest.mousePress(ca125.viewport(), Button.LeftButton, pos=middle.toPoint())
    for step in (20, 60):
        qtbot.wait(15)  # pyqtgraph skips a move that comes sooner
        move(ca125, middle + QPointF(step, 10), Button.LeftButton)
    QTest.mouseRelease(ca125.viewport(), Button.LeftButton, pos=(middle + QPointF(60, 10)).toPoint())
    assert shown()[0] < left - 30
    qtbot.keyClick(view, Key.Key_0)
    assert shown() == pytest.approx(whole)
    qtbot.keyClicks(view, "++")
    left, right = shown()
    assert right - left == pytest.approx((whole[1] - whole[0]) / 2.25) and left < risk.chart.points[-1].x < right
    qtbot.keyClick(view, Key.Key_Left, Qt.KeyboardModifier.ShiftModifier)
    assert shown()[0] < left

    before = ca125.size()
    user.click("Enlarge")
    assert ca125.width() > before.width() + 400 and ca125.height() > before.height() and page.title.isVisible()
    user.window.activateWindow()
    qtbot.waitUntil(view.hasFocus)
    qtbot.keyClick(view, Key.Key_Escape)
    assert page.isVisible() and page.verdict.isVisible()


def test_further_markers_are_shown_once_enlarged(user, text_file, qtbot):
    user.add(text_file("patient_id,age,CA125,HE4,glycodelin\nU,60,12,50,5\nU,61,14,50,6\n"))
    charts = user.show_woman("U").charts
    assert (len(charts.view.plots), charts.enlarge_button.text()) == (3, "Enlarge, for 1 more")
    user.window.activateWindow()
    qtbot.waitUntil(user.window.isActiveWindow)
    qtbot.keyClick(user.window.focusWidget(), Key.Key_F11)
    assert [point.x for point in charts.view.plots[3].chart.points] == [60, 61]


def test_what_if_is_marked_and_leaves_nothing_behind(page, user, lab, qtbot):
    charts, before = page.charts, lab.bytes()

    def stars():
        return [point.label for chart in charts.view.charts for point in chart.points if point.shape == "☆"]

    qtbot.keyClicks(charts.tried, "250")
    user.settle()
    assert charts.answer.isVisible() and len(stars()) == 2 and stars()[1] == "250"
    assert all(words in charts.answer.text() for words in ("not a result", "CA125 250 U/mL", "would read Severe"))
    for typed, read in (("12,5", "12.5"), ("1,200", "1200")):
        charts.tried.clear()
        qtbot.keyClicks(charts.tried, typed)
        user.settle()
        assert f"CA125 {read} U/mL" in charts.answer.text()
    for typed in ("1O0", "1.200"):
        charts.tried.clear()
        qtbot.keyClicks(charts.tried, typed)
        user.settle()
        assert (charts.tried.text(), stars(), charts.answer.isVisible()) == (typed, [], True)
        assert "type a number" in charts.answer.text()
    assert lab.bytes() == before
    user.show_woman("ONE")
    assert (charts.tried.text(), charts.answer.isVisible(), stars()) == ("", False, [])

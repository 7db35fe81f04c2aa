"""The Evaluation page, driven as a statistician would drive it."""

from PySide6.QtWidgets import QLabel

from ovscreen_gui.pages.evaluation.evaluation_dialog import EvaluationDialog
from ovscreen_gui.widgets.chart_view import ChartView


def set_up(user, cohort, methods):
    user.window.go_to("Evaluation")
    user.click("Evaluate…")
    dialog = user.window.findChild(EvaluationDialog)
    assert "no results" in dialog.problem.text.text()
    user.answer("getOpenFileName", (str(cohort), ""))
    user.click("Choose a file", dialog)
    for box in dialog.methods.boxes:
        box.setChecked(box.text() in methods)
    user.settle()
    assert "44 cases and 180 controls" in dialog.summary.text()
    return dialog


def test_an_evaluation_is_run_read_saved_and_turned_into_a_protocol(user, cohort, ovscreen, tmp_path):
    user.click("Evaluate", set_up(user, cohort, ("peb", "cutoff")))
    page = user.window.evaluation
    assert "simulated" in page.caution.text()
    for place in reversed(range(page.contents.count())):
        page.contents.setCurrentRow(place)
    page.contents.setCurrentRow(2)

    def keys():
        return " ".join(
            each.text()
            for view in page.findChildren(ChartView)
            if view.isVisible()
            for each in view.findChildren(QLabel)
        )

    user.qtbot.waitUntil(lambda: "cutoff" in keys())
    for box in page.drawn.boxes[2:]:
        box.setChecked(False)
    user.settle()
    user.qtbot.waitUntil(lambda: "peb" in keys() and "cutoff" not in keys())

    user.quits_anyway = False
    assert not user.window.close() and user.window.isVisible()
    user.answer("getExistingDirectory", str(tmp_path / "saved"))
    user.click("Save the report")
    ovscreen("evaluate", cohort, "--methods", "peb,cutoff", "--out", tmp_path / "typed")
    (saved,) = (tmp_path / "saved").iterdir()
    assert (saved / "metrics.csv").read_bytes() == (tmp_path / "typed" / "metrics.csv").read_bytes()
    user.click("Add its cut-offs")
    settings = user.window.workspace.overview.settings
    assert (list(settings.protocols), settings.protocol) == (["refer-10-percent"], "ukctocs")
    assert user.window.close() and user.warnings == ["The evaluation’s report has not been saved."]

"""The Evaluation page, driven as a statistician would drive it."""

import pytest
from PySide6.QtWidgets import QLabel

from engine.core.errors import RefusalError
from engine.service.scoring.models import activate, lab_models
from ovscreen_gui.charts.view import ChartView
from ovscreen_gui.pages.evaluation.evaluation_dialog import EvaluationDialog


def choose(user, choice, value):
    choice.show_value(value)
    choice.activated.emit(choice.currentIndex())
    user.settle()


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
    assert "Choose the study’s design" in dialog.summary.text() and not dialog.go_button.isEnabled()
    choose(user, dialog.design, "case-control")
    return dialog


def test_the_form_is_made_from_the_options_as_they_are_declared(user, cohort):
    dialog = set_up(user, cohort, ("cutoff",))
    fields = dialog.options.fields
    assert (fields["folds"].minimum(), fields["folds"].value(), fields["folds"].maximum()) == (2, 5, 100)
    assert fields["cutoffs"].isVisibleTo(dialog) and not fields["chains"].isVisibleTo(dialog)
    for name, typed in (("cutoffs", "CA125=30"), ("specificity", "95, 97")):
        fields[name].setText(typed)
    choose(user, fields["unmatched"], "yes")
    request = dialog.proposal.ready.request
    assert (request.fit.cutoffs, request.settings.specificity) == ({"CA125": 30}, [95, 97])
    assert request.settings.unmatched
    fields["specificity"].setText("20")
    choose(user, fields["unmatched"], "no")
    assert "“Specificity, %”" in dialog.problem.text.text()


def test_an_evaluation_is_run_read_saved_and_turned_into_a_protocol(user, cohort, ovscreen, tmp_path):
    user.click("Evaluate", set_up(user, cohort, ("peb", "cutoff")))
    page = user.window.pages.evaluation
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
    assert (list(settings.protocols), settings.protocol) == (["refer-10-percent"], "")
    lab = user.window.workspace.lab
    with pytest.raises(RefusalError, match="Make that model the active one"):
        lab.change(protocol="refer-10-percent")
    starter, *_, own = (m for m in lab_models(lab).models if m.card.method == "peb" or not m.card.name.count("LSTM"))
    activate(lab, own)
    lab.change(protocol="refer-10-percent")
    with lab.database.reading() as connection:
        assert lab.scorer(connection).rules.population.name == "refer-10-percent"
        assert lab.second_scorer(connection).rules.population.name == "ukctocs"
    with pytest.raises(RefusalError, match="Choose another protocol"):
        activate(lab, starter)
    assert user.window.close() and user.warnings == ["The evaluation’s report has not been saved."]


def test_the_active_model_is_validated_and_recalibrated(user, cohort):
    dialog = set_up(user, cohort, ("peb",))
    choose(user, dialog.scheme, "locked")
    user.click("Evaluate", dialog)
    user.click("Recalibrate it")
    active, *others = lab_models(user.window.workspace.lab).models
    assert [bool(model.card.recalibration) for model in (active, *others)].count(True) == 1
    assert (
        not active.card.recalibration
        and "Recall at routine screens was" in user.window.pages.evaluation.recalibrated.text()
    )
    assert any(name.startswith("same-recall") for name in user.window.workspace.overview.settings.protocols)
    user.click("Evaluate", set_up(user, cohort, ("peb",)))
    assert not user.window.pages.evaluation.recalibrate_button.isVisible()

"""Every long job is cancelled midway, started again, and then cut short by closing the window."""

import re
import threading
from functools import partial

import pypdf
import pytest
from support.service import table, yearly

from engine.core.errors import CancelledError
from engine.core.progress import silent
from engine.research.studies import METHODS
from engine.service.scoring.models import lab_models
from engine.service.upkeep.backing_up import back_up
from engine.service.upkeep.checking import check_lab
from ovscreen_gui.widgets.forms import FormDialog


class Brake:
    """Holds a job at a stage of its own, so that no test depends on how fast the machine is."""

    def __init__(self, jobs, monkeypatch):
        self.stage, self.cancelled = None, 0
        self.reached, self.released = threading.Event(), threading.Event()
        start = jobs.start
        monkeypatch.setattr(
            jobs, "start", lambda name, work, *rest, **more: start(name, partial(self.run, work), *rest, **more)
        )

    def hold_at(self, stage):
        self.reached.clear()
        self.released.clear()
        self.stage = stage

    def run(self, work, progress):
        was_held = False

        def held(stage, share):
            nonlocal was_held
            if self.stage and re.search(self.stage, stage):
                self.stage, was_held = None, True
                self.reached.set()
                while not self.released.wait(0.005):
                    progress(stage, share)
            progress(stage, share)

        try:
            return work(held)
        except CancelledError:
            self.cancelled += was_held
            raise


# Each brings the window to the brink of a job, and returns what starts it.


def reading(user, folder):
    user.answer("getOpenFileName", (str(folder.parent / "cohort.csv"), ""))
    user.window.go_to("Import")
    return user.button("Choose a file").click


def storing(user, folder):
    (path := folder.parent / "new.csv").write_text(table(yearly("NEW", "12")))
    if not user.preview.isVisible():
        user.open(path)
    return user.button("Import").click


def exporting(user, folder):
    user.answer("getSaveFileName", (str(folder / "visits.xlsx"), "Excel workbook (*.xlsx)"))
    return user.button("Export…").click


def writing_reports(user, folder):
    user.answer("getExistingDirectory", str(folder))
    user.worklist.table.selectAll()
    user.settle()
    return user.button("Save 224 PDFs").click


def authorising(user, folder):
    user.window.workspace.lab.change(name="North Lab")
    user.window.workspace.refresh()
    user.settle()
    user.click("Authorise Normals")
    user.dialog().name.setText("A. Signer")
    return user.button("Authorise", user.dialog()).click


def backing_up(user, folder):
    user.answer("getSaveFileName", (str(folder / "lab.ovbackup"), "OvScreen backup (*.ovbackup)"))
    user.show_settings("Safe keeping")
    user.click("Back up…")
    user.dialog().unencrypted.setChecked(True)
    return user.button("Back up…", user.dialog()).click


def restoring(user, folder):
    lab, path = user.window.workspace.lab, folder.parent / "earlier.ovbackup"
    if not path.exists():
        back_up(lab, path, "", silent)
        lab.change(name="Named since the backup")
    user.answer("getOpenFileName", (str(path), ""))
    user.show_settings("Safe keeping")
    user.click("Restore…")
    return user.button("Restore", user.dialog()).click


def checking_quality(user, folder):
    user.window.go_to("Worklist")
    return partial(user.window.go_to, "Quality")


def fitting(method, user, folder):
    user.window.go_to("Models")
    user.click("Fit a model")
    user.choose(user.dialog().method, method)
    return user.button("Fit", user.dialog()).click


def previewing_a_switch(user, folder):
    user.window.go_to("Models")
    user.settle()
    user.window.pages.models.table.selectRow(1)
    return user.button("Make active").click


def evaluating(user, folder):
    user.window.go_to("Evaluation")
    user.click("Evaluate…")
    user.dialog().design.show_value("case-control")
    for box in user.dialog().methods.boxes:
        box.setChecked(box.text() == "cutoff")
    user.settle()
    return user.button("Evaluate", user.dialog()).click


def saving_an_evaluation(user, folder):
    if not user.window.pages.evaluation.evaluation:
        evaluating(user, folder)()
        user.settle()
    user.answer("getExistingDirectory", str(folder))
    return user.button("Save the report").click


FIT_STAGES = {"adapt": "Burning in", "changepoint": "Burning in", "ensemble": "Ranking"}
JOBS = {
    "reading": (reading, "Checking the rows"),
    "storing": (storing, "Storing risks"),
    "exporting": (exporting, "Writing"),
    "writing reports": (writing_reports, "Writing reports"),
    "authorising": (authorising, "Authorising"),
    "backing up": (backing_up, "Writing the backup"),
    "restoring": (restoring, "Reading the backup"),
    "checking quality": (checking_quality, "Comparing lots"),
    **{
        f"fitting {method}": (partial(fitting, method), FIT_STAGES.get(method.partition("-")[0], "Fitting"))
        for method in ("adapt", *METHODS)
    },
    "previewing a switch": (previewing_a_switch, "Scoring"),
    "evaluating": (evaluating, "Fitting and testing"),
    "saving an evaluation": (saving_an_evaluation, "^Writing$"),
}


@pytest.mark.parametrize("job", JOBS)
def test_a_stopped_job_leaves_nothing_half_done(user, lab, cohort, tmp_path, monkeypatch, job):
    (set_up, stage), workspace, folder = JOBS[job], user.window.workspace, tmp_path / "out"
    folder.mkdir()
    lab.add(cohort)
    workspace.refresh()
    user.settle()
    brake, faults = Brake(workspace.jobs, monkeypatch), []
    workspace.jobs.failed.connect(faults.append)

    def state():
        overview = workspace.lab.overview()
        return overview.settings, overview.worklist.as_shown, len(lab_models(workspace.lab).models)

    def cancel():
        forms = [form for form in user.window.findChildren(FormDialog) if form.isVisible()]
        user.qtbot.waitUntil(user.window.status.cancel.isVisible)
        user.button("Cancel", forms[0] if forms else user.window.status).click()
        brake.released.set()
        user.settle()

    for times, stop in enumerate((cancel, user.window.close), 1):
        start, before = set_up(user, folder), state()
        brake.hold_at(stage)
        start()
        user.qtbot.waitUntil(brake.reached.is_set, timeout=120_000)
        stop()
        assert (brake.cancelled, faults, state()) == (times, [], before)
        assert "whole" in check_lab(workspace.lab, silent) and not list(tmp_path.rglob(".ovscreen-*"))
        assert all(path.suffix == ".pdf" and pypdf.PdfReader(path).pages for path in folder.iterdir())
    assert len(user.warnings) == job.startswith(("fitting", "evaluating", "saving an evaluation"))

"""For large_lab.py and service.py: use the window on a lab, and print how long each thing took, as JSON."""

import json
import statistics
import sys
import time
from itertools import pairwise
from pathlib import Path

BEGAN = time.perf_counter()


class User:
    def __init__(self, folder):
        from PySide6.QtCore import QTimer

        from ovscreen_gui.shell.application import Start, prepare

        self.application, self.beats = prepare(), []
        self.heart = QTimer(interval=5)
        self.heart.timeout.connect(lambda: self.beats.append(time.perf_counter()))
        self.heart.start()
        start = Start(self.application, folder, demo=False)
        self.wait(lambda: hasattr(start.window, "workspace"))
        self.window, self.jobs = start.window, start.window.workspace.jobs

    def wait(self, holds):
        from PySide6.QtCore import QEventLoop

        while not holds():
            self.application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        self.application.processEvents()

    def timed(self, act, seconds=0):
        """Until every job has ended: the time taken, and the GUI thread's longest stall."""
        self.beats[:] = [start := time.perf_counter()]
        act()
        self.wait(lambda: self.jobs.idle and time.perf_counter() >= start + seconds)
        beats = [*self.beats, time.perf_counter()]
        return beats[-1] - start, max(later - earlier for earlier, later in pairwise(beats))


def browse(folder):
    user = User(folder)
    worklist = user.window.worklist
    user.wait(lambda: worklist.table.cells.rows)
    opening = time.perf_counter() - BEGAN
    user.wait(lambda: user.jobs.idle)
    patient_ids = user.window.workspace.overview.worklist.patient_id[100:131]
    women = [user.timed(lambda her=her: worklist.show_woman(her))[0] for her in patient_ids][1:]
    worklist.show_list()
    searches = [
        user.timed(lambda number=number: worklist.search.setText(f"{number:05d}"))[0] for number in range(1, 400, 20)
    ]
    user.window.close()
    return {
        "opening the app": opening,
        "searching": statistics.mean(searches),
        "opening a woman": statistics.mean(women),
    }


def stalls(folder, trial, week, cohort):
    from engine.core.progress import silent
    from engine.service.imports.reading import open_upload
    from ovscreen_gui.pages.models.cohort_dialog import CohortDialog

    user = User(folder)
    window = user.window
    user.wait(lambda: user.jobs.idle)

    def importing(path):
        reading = user.timed(lambda: window.pages.imports.open_file(path))[1]
        return max(reading, user.timed(window.pages.imports.preview.import_button.click)[1])

    def running(page, set_up, choose):
        window.go_to(page)
        user.timed(set_up)
        dialog = next(each for each in window.findChildren(CohortDialog) if each.isVisible())
        choose(dialog)
        user.timed(lambda: dialog.use(open_upload(cohort, silent)))
        return user.timed(dialog.go_button.click)[1]

    longest = {
        "idle": user.timed(lambda: None, 3)[1],
        "importing the trial": importing(trial),
        "importing a week": importing(week),
        "a fit": running(
            "Models", window.pages.models.set_up_fit, lambda dialog: dialog.method.show_value("changepoint")
        ),
        "an evaluation": running(
            "Evaluation",
            window.pages.evaluation.start_button.click,
            lambda dialog: (dialog.design.show_value("case-control"), dialog.methods.boxes[0].click()),
        ),
    }
    window.workspace.close()  # closing the window would ask about the unsaved evaluation
    return longest


def pages(folder):
    user = User(folder)
    window, worklist = user.window, user.window.worklist
    user.wait(lambda: worklist.table.cells.rows and user.jobs.idle)
    acts = {
        "idle": lambda: None,
        "listing everyone": worklist.everyone.click,
        "sorting by name": lambda: worklist.sort_by(1),
        "searching": lambda: worklist.search.setText("number00"),
        "opening her page": worklist.open_selected,
        "the next woman's": worklist.patient.next.click,
        "refreshing": window.workspace.refresh,
        **{page: lambda page=page: window.go_to(page) for page in ("Recall", "Letters", "Quality", "Service")},
    }
    longest = {what: user.timed(act, 3 if what == "idle" else 0.3)[1] for what, act in acts.items()}
    window.close()
    return longest


def letters(folder, out, count=250):
    """Time finding, writing and logging letters, and making the same women's reports afresh."""
    from engine.core.formatting import today
    from engine.core.progress import silent
    from engine.reports.letters import LetterKind
    from engine.service.lab import Lab
    from engine.service.letters.owed import letters_owed
    from engine.service.letters.sending import letters_to_send
    from engine.service.reporting.documents import patient_reports
    from engine.service.reporting.signing import authorise, routine_drafts

    lab = Lab(folder)
    women = routine_drafts(lab)
    women = women.take(women.day.argsort()[:count])
    assert len(women) == count
    patient_reports(lab, women.patient_id[:4].tolist()).save_in(out / "warm", silent)
    start = time.perf_counter()
    patient_reports(lab, women.patient_id.tolist()).save_in(out / "reports", silent)
    reports = time.perf_counter() - start
    authorise(lab, women.as_shown, "A. Signer", "", silent)
    start = time.perf_counter()
    (owed,) = letters_owed(lab, [LetterKind.RESULT], today()).values()
    assert len(letters_to_send(lab, lab.overview(), owed, owed.letters).save_in(out / "letters", silent)) == count
    return {"letters": time.perf_counter() - start, "reports": reports}


if __name__ == "__main__":
    print(
        json.dumps(
            {"browse": browse, "stalls": stalls, "pages": pages, "letters": letters}[sys.argv[1]](
                *map(Path, sys.argv[2:])
            )
        )
    )

"""Record a scan, a review, a pause, a stop or an outcome."""

import math
from collections.abc import Sequence

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from engine.core.formatting import counted, today
from engine.core.progress import Progress
from engine.domain.records import EventKind
from engine.pathway.events import EVENT_WORDS, PAUSES, SCANS
from engine.service.follow_up.recording import NEED_A_REASON, record_event, record_outcome
from ovscreen_gui.widgets.builders import Choice, id_and_name
from ovscreen_gui.widgets.forms import DayField, FormDialog
from ovscreen_gui.workspace import Workspace

CONTROL = "control"
USUAL_PAUSE_DAYS = 365
STOPS_RECALL = "Her recall stops. A flagged result that arrives later puts her back on the lists."
PAUSES_RECALL = "Her tests and scans are put off until the date given. A clinical assessment is not."
EFFECTS: dict[str, str] = {
    "": "Choose what has happened.",
    EventKind.SCAN_NORMAL: "She returns to routine, unless her risk is still Elevated: then both tests are repeated. "
    "It does not answer a call for clinical assessment.",
    EventKind.SCAN_UNSATISFACTORY: "Both tests are repeated once; after that she needs clinical assessment.",
    EventKind.SCAN_ABNORMAL: "She is listed for clinical assessment until a review, surgery or diagnosis is recorded.",
    EventKind.REVIEW: "A clinician has assessed her, or decided that nothing more is needed. This closes her flag.",
    **dict.fromkeys(PAUSES, PAUSES_RECALL),
    **dict.fromkeys((EventKind.SURGERY, EventKind.WITHDRAWAL, EventKind.DEATH), STOPS_RECALL),
    EventKind.RESUME: "Any pause or stop ends, and whatever she needed before it is asked for again.",
    EventKind.DIAGNOSIS: "She counts as a case in fits and evaluations of this lab, and her recall stops.",
    CONTROL: "She counts as a control in fits and evaluations of this lab. Her recall does not change.",
}
WORDS = {str(kind): words for kind, words in EVENT_WORDS.items()} | {
    "": "Choose…",
    EventKind.DIAGNOSIS: "Outcome: cancer diagnosed",
    CONTROL: "Outcome: no cancer",
}
FOR_ONE_WOMAN = (*SCANS, EventKind.PREGNANCY, EventKind.SURGERY, EventKind.DEATH, EventKind.DIAGNOSIS, CONTROL)


class RecordDialog(FormDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, patient_ids: Sequence[str], name: str = "") -> None:
        is_one = len(patient_ids) == 1
        whose = id_and_name(patient_ids[0], name) if is_one else counted(len(patient_ids), "woman", "women")
        super().__init__(parent, workspace, f"Record for {whose}", "", "Record")
        self._patient_ids = patient_ids
        style = workspace.overview.settings.date_format
        kinds = {str(kind): WORDS[kind] for kind in EFFECTS if is_one or kind not in FOR_ONE_WOMAN}
        self.kind = Choice("", kinds, self._arrange)
        self.day, self.until = DayField(style), DayField(style, today() + USUAL_PAUSE_DAYS)
        self.sets_date = QCheckBox("Set when she is next due, in place of the routine interval")
        self.sets_date.toggled.connect(self._arrange)
        self.note = QLineEdit(maxLength=300)
        for caption, field in (
            ("What", self.kind),
            ("When", self.day),
            ("", self.sets_date),
            ("Next due", self.until),
            ("Note", self.note),
        ):
            self.add(caption, field)
        self._arrange()

    @property
    def _has_end(self) -> bool:
        kind = self.kind.currentData()
        return kind in PAUSES or (kind == EventKind.REVIEW and self.sets_date.isChecked())

    def _arrange(self, *_: object) -> None:
        kind = self.kind.currentData()
        self.about.setText(EFFECTS[kind])
        printed = "; printed on her reports" * (kind in (*SCANS, EventKind.REVIEW))
        self.note.setPlaceholderText(("The reason" if kind in NEED_A_REASON else "Optional") + printed)
        self.submit_button.setEnabled(bool(kind))
        self.say("")
        self.show_only({self.day: kind != CONTROL, self.sets_date: kind == EventKind.REVIEW, self.until: self._has_end})

    def submit(self) -> None:
        lab, kind, day, note = self.workspace.lab, self.kind.currentData(), self.day.day, self.note.text()
        patient_ids, until = self._patient_ids, self.until.day if self._has_end else math.nan

        def work(progress: Progress) -> None:
            if kind in (EventKind.DIAGNOSIS, CONTROL):
                record_outcome(lab, patient_ids[0], None if kind == CONTROL else day, note)
            else:
                record_event(lab, patient_ids, EventKind(kind), day, progress, until, note)

        self.attempt("Recording", work, lambda _: self.finish(f"Recorded: {WORDS[kind]}."))

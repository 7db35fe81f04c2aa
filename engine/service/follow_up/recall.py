"""Who is due, overdue or awaiting a scan."""

from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from engine.core.columns import Floats, Mask, known, objects
from engine.core.formatting import DateFormat, counted, quoted, written_date
from engine.core.outputs import Column, Days, check_table_path, write_table
from engine.core.progress import Progress
from engine.pathway.calls import Need
from engine.pathway.worklist import Worklist
from engine.reports.actions import NOTICE_DAYS, what_to_do
from engine.reports.pdf import Section, Sheet
from engine.service.lab import Lab, Overview
from engine.service.reporting.documents import Batch, printed_sheet
from engine.store.worklist import read_worklist, urgent_ids
from engine.triage.standing import Standing

USUAL_NOTICE_DAYS = NOTICE_DAYS
TITLES = {
    "urgent": "Severe, nobody told",
    "overdue": "Overdue",
    "due": "Due soon",
    "scan": "Scan or assessment awaited",
    "histology": "Histology awaited",
    "flagged": "Every open flag",
    "stopped": "Stopped or paused",
}
SORT_KEYS = {
    "ID": "patient_id",
    "Name": "name",
    "Born": "birth_day",
    "Category": "standing",
    "Needs": "need",
    "Last sample": "day",
    "Due": "due_day",
    "Days late": "due_day",
    "What to do": "",
}
HEADERS = tuple(SORT_KEYS)


def urgent_women(lab: Lab) -> Worklist:
    with lab.database.reading() as connection:
        return read_worklist(connection, urgent_ids(connection))


def _falls_on(name: str, due: Floats, today: float, within: int) -> Mask:
    return due < today if name == "overdue" else (due >= today) & (due <= today + within)


def _as_listed(women: Worklist, name: str, today: float, within: int) -> Worklist:
    """Show each woman with whichever of her dates puts her on this list."""
    if name in ("overdue", "due"):
        is_for_her_test = _falls_on(name, women.test_due_day, today, within)
        women = women.as_blood_tests(is_for_her_test & ~_falls_on(name, women.due_day, today, within))
        is_for_histology = ~_falls_on(name, women.due_day, today, within) & known(women.histology_due_day)
    else:
        is_for_histology = np.full(len(women), name == "histology")
    return replace(women, due_day=np.where(is_for_histology, women.histology_due_day, women.due_day))


def members(women: Worklist, today: float, within: int) -> dict[str, Mask]:
    """Say who is on each list. A flagged woman with no due date is due now."""
    is_called, is_flagged, is_paused = women.need > Need.STOPPED, women.need > Need.ROUTINE, women.paused_until > today
    days = (women.due_day, women.test_due_day, women.histology_due_day)
    is_undated = (is_flagged | (is_called & ~women.has_sample)) & ~known(women.due_day)
    return {
        "urgent": women.is_urgent,
        **{
            name: np.logical_or.reduce([_falls_on(name, each, today, within) for each in days]) | also
            for name, also in (("overdue", False), ("due", is_undated))
        },
        "scan": (women.need >= Need.SCAN) & ~is_paused,
        "histology": known(women.histology_due_day),
        "flagged": is_flagged,
        "stopped": ~is_called | is_paused,
    }


@dataclass(frozen=True)
class RecallList:
    """The most urgent need first, and then the longest wait."""

    title: str
    women: Worklist
    today: float
    date_format: DateFormat
    caution: str

    @classmethod
    def of(cls, overview: Overview, name: str, today: float, within: int = USUAL_NOTICE_DAYS) -> "RecallList":
        women = overview.worklist.take(members(overview.worklist, today, within)[name])
        women = _as_listed(women, name, today, within)
        order = np.lexsort((np.nan_to_num(women.due_day, nan=-np.inf), -women.need, ~women.is_urgent))
        title = f"Due within {counted(within, 'day')}" if name == "due" else TITLES[name]
        return cls(title, women.take(order), today, overview.settings.date_format, overview.caution)

    def instruction(self, her: int) -> str:
        return what_to_do(self.women, her, self.today, self.date_format)

    def searched(self, text: str, sort_by: str, reverse: bool) -> "RecallList":
        """Narrow it, and sort it under one of the `HEADERS`; with none, the most urgent stay first."""
        women = self.women
        shown = women.in_order(women.find(text, self.date_format), SORT_KEYS.get(sort_by, ""), reverse)
        return replace(
            self,
            women=women.take(shown),
            title=f"{self.title}, matching {quoted(text)}" if text.strip() else self.title,
        )

    def line(self, her: int) -> list[str]:
        """Give her line of the list, under the `HEADERS`."""
        women, late = self.women, self.today - self.women.due_day[her]
        born, sampled, due = (
            written_date(days[her], self.date_format) for days in (women.birth_day, women.day, women.due_day)
        )
        need = "Paused" if women.paused_until[her] > self.today else women.need_word(her)
        if women.cause_gone[her]:
            need += " (cause gone)"
        standing, days_late = Standing(women.standing[her]).word, f"{late:,.0f}" if late > 0 else ""
        return [
            women.patient_id[her],
            women.name[her],
            born,
            standing,
            need,
            sampled,
            due,
            days_late,
            self.instruction(her),
        ]

    def printed(self, lab: Lab) -> Batch:
        def sheet() -> Sheet:
            about = f"{counted(len(self.women), 'woman', 'women')}, on {written_date(self.today, self.date_format)}."
            shown = [header != "Name" or self.women.has_names for header in HEADERS]
            headers, *lines = (
                list(compress(line, shown)) for line in (HEADERS, *map(self.line, range(len(self.women))))
            )
            section = Section("", headers, lines)
            return Sheet(f"Recall: {self.title}", about, [section], self.caution, landscape=True)

        return printed_sheet(lab, f"Recall {self.title.lower()}", sheet)

    def save(self, lab: Lab, path: Path, progress: Progress) -> None:
        check_table_path(path)
        women = self.women
        columns: dict[str, Column] = {
            "patient_id": women.patient_id,
            "name": women.name,
            "date_of_birth": Days(women.birth_day),
            "category": objects(Standing(standing).word for standing in women.standing),
            "needs": objects(map(women.need_word, range(len(women)))),
            "last_sample": Days(women.day),
            "due": Days(women.due_day),
            "paused_until": Days(women.paused_until),
            "action": objects(map(self.instruction, range(len(women)))),
        }
        with lab.exporting(f"Recall list “{self.title}”, of {counted(len(women), 'woman', 'women')}, to {path}"):
            write_table(path, columns, progress, list(filter(None, [f"Recall: {self.title}", self.caution])))

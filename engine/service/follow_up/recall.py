"""Who is due, overdue or awaiting a scan."""

from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from engine.core.columns import Mask, known, objects
from engine.core.formatting import DateFormat, counted, written_date
from engine.core.outputs import Column, Days, check_table_path, write_table
from engine.core.progress import Progress
from engine.pathway.calls import Need
from engine.pathway.worklist import Worklist
from engine.reports.pdf import Section, Sheet
from engine.service.lab import Lab, Overview
from engine.service.reporting.documents import Batch, printed_sheet
from engine.triage.assessment import SETTLE_HELD_ROW
from engine.triage.standing import Standing

USUAL_NOTICE_DAYS = 28
TITLES = {
    "overdue": "Overdue",
    "due": "Due soon",
    "scan": "Scan or assessment awaited",
    "flagged": "Every open flag",
    "stopped": "Stopped or paused",
}
HEADERS = ("ID", "Name", "Born", "Category", "Needs", "Last sample", "Due", "Days late", "What to do")


def members(women: Worklist, today: float, within: int) -> dict[str, Mask]:
    """Say who is on each list. A flagged woman with no due date is due now."""
    is_called, is_flagged, is_paused = women.need > Need.STOPPED, women.need > Need.ROUTINE, women.paused_until > today
    is_soon = (women.due_day >= today) & (women.due_day <= today + within)
    return {
        "overdue": is_called & (women.due_day < today),
        "due": (is_called & is_soon) | (is_flagged & ~known(women.due_day)),
        "scan": (women.need >= Need.SCAN) & ~is_paused,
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
        women = overview.worklist
        chosen = np.flatnonzero(members(women, today, within)[name])
        order = np.lexsort((np.nan_to_num(women.due_day[chosen], nan=-np.inf), -women.need[chosen]))
        title = f"Due within {counted(within, 'day')}" if name == "due" else TITLES[name]
        return cls(title, women.take(chosen[order]), today, overview.settings.date_format, overview.caution)

    def instruction(self, her: int) -> str:
        women = self.women
        if women.waiting[her] and women.need[her] == Need.RESULT:
            return SETTLE_HELD_ROW
        return str(women.pathway[her] or women.action[her])

    def line(self, her: int) -> list[str]:
        """Give her line of the list, under the `HEADERS`."""
        women, late = self.women, self.today - self.women.due_day[her]
        born, sampled, due = (
            written_date(days[her], self.date_format) for days in (women.birth_day, women.day, women.due_day)
        )
        need = "Paused" if women.paused_until[her] > self.today else Need(women.need[her]).word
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
            "needs": objects(Need(need).word for need in women.need),
            "last_sample": Days(women.day),
            "due": Days(women.due_day),
            "paused_until": Days(women.paused_until),
            "action": objects(map(self.instruction, range(len(women)))),
        }
        with lab.exporting(f"Recall list “{self.title}”, of {counted(len(women), 'woman', 'women')}, to {path}"):
            write_table(path, columns, progress, list(filter(None, [f"Recall: {self.title}", self.caution])))

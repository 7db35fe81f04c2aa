"""Who is due, overdue or awaiting a scan, and who is on each of the clinic's lists."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from engine.core.columns import Floats, Mask, known, objects
from engine.core.errors import RefusalError
from engine.core.formatting import DateFormat, counted, listed, one_in, quoted, spelling_key, written_date
from engine.core.outputs import Column, Days, Reported, check_table_path, write_table
from engine.core.progress import Progress
from engine.domain.records import POPULATION, EventKind
from engine.pathway.calls import Need
from engine.pathway.worklist import Worklist
from engine.reports import clinic_wording
from engine.reports.actions import NOTICE_DAYS, short_action, what_to_do
from engine.reports.pdf import Printout, Section
from engine.service.follow_up.contacts import NOT_REACHED, Contact, Contacts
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
    "meeting": "For the meeting",
    "surgery": "Surgery planned",
    "review": "Yearly review due",
    "consent": "No consent recorded",
}
# Each of the clinic's lists, with the column of its date and the words for what to do.
CLINIC_LISTS = {
    "meeting": ("meeting_day", clinic_wording.meeting_step),
    "surgery": ("surgery_day", clinic_wording.surgery_step),
    "review": ("review_due_day", clinic_wording.review_step),
    "consent": ("consent_day", clinic_wording.consent_step),
}
_TO_RECORD = {"meeting": "The meeting’s decision", "surgery": "Her operation", "review": "Her review"}
SORT_KEYS = {
    "ID": "patient_id",
    "Name": "name",
    "Group": "risk_group",
    "Category": "standing",
    "Result": "result",
    "Risk": "risk",
    "Due": "due_day",
    "Days late": "due_day",
    "Her phone": "phone",
    "Last contact": "",  # this and the next are sorted by her `Contacts`
    "Reminders": "",
    "Needs": "",
}
HEADERS = tuple(SORT_KEYS)


def urgent_women(lab: Lab) -> Worklist:
    with lab.database.reading() as connection:
        return read_worklist(connection, urgent_ids(connection))


def _falls_on(name: str, due: Floats, today: float, within: int) -> Mask:
    return due < today if name == "overdue" else (due >= today) & (due <= today + within)


def _as_listed(women: Worklist, name: str, today: float, within: int) -> Worklist:
    """Show each woman with whichever of her dates puts her on this list."""
    if name in CLINIC_LISTS:
        return replace(women, due_day=getattr(women, CLINIC_LISTS[name][0]))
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
        "flagged": is_flagged | (is_called & (women.answer == EventKind.DECLINED.value)),
        "stopped": ~is_called | is_paused,
        "meeting": known(women.meeting_day),
        "surgery": known(women.surgery_day),
        "review": women.review_due_day <= today + within,
        "consent": ~known(women.consent_day) & ~women.is_stopped & (women.risk_group != POPULATION),
    }


def in_group(overview: Overview, risk_group: str) -> Mask:
    """Say who is in a risk group, however it is spelt. With none, that is everyone. An unknown one is refused."""
    groups = overview.worklist.risk_group
    if not risk_group:
        return np.ones(len(groups), dtype=bool)
    defined = overview.incidence.cumulative_percent
    names = list(dict.fromkeys([POPULATION, *defined, *sorted(set(groups.tolist()))]))
    if not (spellings := [name for name in names if spelling_key(name) == spelling_key(risk_group)]):
        raise RefusalError(f"The lab has no risk group {quoted(risk_group)}.", f"Use {listed(names, 20, 'or')}.")
    return np.asarray(np.isin(groups, spellings))


@dataclass(frozen=True)
class RecallList:
    """The most urgent need first, and then the longest wait."""

    name: str  # a key of the `TITLES`
    title: str
    women: Worklist
    today: float
    date_format: DateFormat
    caution: str
    contacts: Contacts = field(default_factory=Contacts)

    @classmethod
    def of(
        cls,
        overview: Overview,
        name: str,
        today: float,
        within: int = USUAL_NOTICE_DAYS,
        risk_group: str = "",
        contacts: Contacts | None = None,
    ) -> "RecallList":
        is_listed = members(overview.worklist, today, within)[name] & in_group(overview, risk_group)
        women = _as_listed(overview.worklist.take(is_listed), name, today, within)
        due = np.nan_to_num(women.due_day, nan=-np.inf)
        is_by_date = name in CLINIC_LISTS and name != "meeting"
        order = np.argsort(due, kind="stable") if is_by_date else np.lexsort((due, -women.need, ~women.is_urgent))
        title = f"Due within {counted(within, 'day')}" if name == "due" else TITLES[name]
        title = f"{title}, in the group {risk_group}" if risk_group else title
        style = overview.settings.date_format
        return cls(name, title, women.take(order), today, style, overview.caution, contacts or Contacts())

    def instruction(self, her: int) -> str:
        if self.name not in CLINIC_LISTS:
            return what_to_do(self.women, her, self.today, self.date_format)
        step = CLINIC_LISTS[self.name][1](self.women, her, self.today, self.date_format)
        return f"{step} {self.women.pathway[her]}".strip() if self.women.is_stopped[her] else step

    def last_contact(self, her: int) -> Contact:
        return self.contacts.latest.get(self.women.patient_id[her], Contact())

    def reminders(self, her: int) -> int:
        return self.contacts.reminders_since(self.women.patient_id[her], self.women.day[her])

    def searched(self, text: str, sort_by: str, reverse: bool) -> "RecallList":
        """Narrow it, and sort it under one of the `HEADERS`; with none, the most urgent stay first."""
        women, found = self.women, self.women.find(text, self.date_format)
        if sort_by == "Last contact":  # whoever has had none comes first
            days = np.array([self.last_contact(her).day for her in found.tolist()], dtype=float)
            found = found[np.argsort(np.nan_to_num(days, nan=-np.inf), kind="stable")]
        elif sort_by == "Reminders":
            found = found[np.argsort([-self.reminders(her) for her in found.tolist()], kind="stable")]
        return replace(
            self,
            women=women.take(women.in_order(found, SORT_KEYS.get(sort_by, ""), reverse)),
            title=f"{self.title}, matching {quoted(text)}" if text.strip() else self.title,
        )

    def _needs(self, her: int) -> str:
        women = self.women
        if women.is_urgent[her]:
            return "Phone her doctor"
        if women.cause_gone[her]:
            return short_action(women, her, self.today, self.date_format)
        if women.waiting[her] and women.need[her] == Need.RESULT and self.name not in _TO_RECORD:
            return "Settle held row"
        is_paused = self.name not in _TO_RECORD and women.paused_until[her] > self.today
        return "Paused" if is_paused else self._what_is_due(her)

    def _what_is_due(self, her: int) -> str:
        """Name what her date on this list is for, so that a meeting's day is never read as that of her scan."""
        return _TO_RECORD.get(self.name) or self.women.need_word(her)

    def line(self, her: int) -> dict[str, str]:
        """Give her line of the list, by its `HEADERS`."""
        women, late = self.women, self.today - self.women.due_day[her]
        contact = self.last_contact(her)
        return {
            "ID": women.patient_id[her],
            "Name": women.name[her],
            "Group": "Population" if women.risk_group[her] == POPULATION else women.risk_group[her],
            "Category": Standing(women.standing[her]).word,
            "Result": women.results_in_words(her, with_marker=not women.only_marker),
            "Risk": one_in(women.risk[her]),
            "Due": written_date(women.due_day[her], self.date_format),
            "Days late": f"{late:,.0f}" if late > 0 else "",
            "Her phone": women.phone[her],
            "Last contact": NOT_REACHED if contact.how == NOT_REACHED else written_date(contact.day, self.date_format),
            "Reminders": str(self.reminders(her) or ""),
            "Needs": self._needs(her),
        }

    def contact_so_far(self, her: int) -> str:
        """Say when and how the lab was last in touch, and how often she has been reminded."""
        contact, reminders = self.last_contact(her), self.reminders(her)
        last = f"{contact.how}, {written_date(contact.day, self.date_format)}." if contact.how else "None recorded."
        return f"{last} {counted(reminders, 'reminder')} sent." if reminders else last

    def _printed_line(self, her: int) -> list[str]:
        women, line, date = self.women, self.line(her), partial(written_date, style=self.date_format)
        born, late, reminders = date(women.birth_day[her]), line["Days late"], self.reminders(her)
        phones, contact = {"": women.phone[her], "GP ": women.gp_phone[her]}, self.last_contact(her)
        cells = (
            (line["Name"], line["ID"], born and f"Born {born}"),
            (line["Group"],),
            (line["Category"], line["Risk"]),
            (women.results_in_words(her), date(women.day[her])),
            (self._needs(her), line["Due"], late and f"{counted(int(self.today - women.due_day[her]), 'day')} late"),
            tuple(f"{whose}{number}" for whose, number in phones.items() if number),
            (contact.how, date(contact.day), counted(reminders, "reminder") if reminders else ""),
            (self.instruction(her),),
        )
        return ["\n".join(filter(None, parts)) for parts in cells]

    def printed(self, lab: Lab) -> Batch:
        def sheet() -> Printout:
            about = f"{counted(len(self.women), 'woman', 'women')}, on {written_date(self.today, self.date_format)}."
            headers = ["Woman", "Group", "Category", "Last sample", "Needs", "Phone", "Last contact", "What to do"]
            section = Section("", headers, list(map(self._printed_line, range(len(self.women)))))
            return Printout(f"Recall: {self.title}", about, [section], self.caution, landscape=True)

        return printed_sheet(lab, f"Recall {TITLES[self.name].lower()}", sheet)

    def save(self, lab: Lab, path: Path, progress: Progress) -> None:
        check_table_path(path)
        women, everyone = self.women, range(len(self.women))
        columns: dict[str, Column] = {
            "patient_id": women.patient_id,
            "name": women.name,
            "date_of_birth": Days(women.birth_day),
            "category": objects(Standing(standing).word for standing in women.standing),
            "needs": objects(map(self._what_is_due, everyone)),
            "last_sample": Days(women.day),
            "due": Days(women.due_day),
            "paused_until": Days(women.paused_until),
            "action": objects(map(lab.disease().people.reworded, map(self.instruction, everyone))),
            "risk_group": women.risk_group,
            "marker": women.marker,
            "result": Reported(women.result),
            "risk": women.risk,
            **{name: getattr(women, name) for name in ("phone", "email", "gp_phone", "gp_email")},
            "last_contact": Days(np.array([self.last_contact(her).day for her in everyone], dtype=float)),
            "last_contact_by": objects(self.last_contact(her).how for her in everyone),
            "reminders_sent": np.array(list(map(self.reminders, everyone)), dtype=np.int64),
            "other_results": women.other_results,
        }
        with lab.exporting(f"Recall list “{self.title}”, of {counted(len(women), 'woman', 'women')}, to {path}"):
            write_table(path, columns, progress, list(filter(None, [f"Recall: {self.title}", self.caution])))

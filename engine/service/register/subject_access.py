"""All that the lab holds on one woman, as a PDF and as data, with nothing on another."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from engine.core.columns import Mask, known
from engine.core.folders import close_if_empty
from engine.core.formatting import DateFormat, counted, today, written_date, written_moment
from engine.core.outputs import safe_stem, write_bytes
from engine.domain.details import CHANGES_UNDONE, Detail
from engine.domain.records import Particulars, Records
from engine.pathway.events import EVENT_WORDS
from engine.reports.amended import MOVED
from engine.reports.letters import WORDINGS
from engine.reports.pdf import Printout, Section, sheet_pdf
from engine.reports.register_wording import TITLES
from engine.reports.wording import small_print
from engine.service.lab import Lab
from engine.service.register.other_women import ANOTHER_WOMAN, Known, OtherWomen
from engine.service.reporting import case_history, held_rows
from engine.service.reporting.documents import issued_document, letterhead
from engine.service.reporting.patients import Patient, find_woman, open_patient
from engine.store import messages, other_cells, register
from engine.store.details import read_statements
from engine.store.entries_and_results import read_records
from engine.store.letters import read_content
from engine.store.register import Women

TITLE = "Your screening record"
WITH_OTHERS = "This dealt with other women's records too."
_DETAIL_TITLES: dict[str, str] = {
    **TITLES,
    Detail.CANCER_SITE: "Site of her cancer",
    Detail.SITE_DOUBTED: "The site of her cancer was doubted",
    Detail.STAGE: "Stage of her cancer",
    Detail.FOUND: "How her cancer was found",
    Detail.SAID_DEAD: "A file said that she had died",
    Detail.SAID_LEFT: "A file said that she had left",
    Detail.SAID_DIAGNOSED: "A file said that she was diagnosed",
    Detail.CORRECTION_UNDONE: "A backup was restored",
    Detail.SAMPLE_UNDONE: "A restore took away her sample of this day",
    Detail.FROM_DAMAGE: "A backup was restored",
    Detail.STOPPED_AGAIN: "A backup was restored",
    **{detail: f"A restore took away this {what}" for detail, what in CHANGES_UNDONE.items()},
    Detail.CHECKED: "What files said was checked",
}


@dataclass(frozen=True)
class _Gatherer:
    """Sets her record out as tables. Whatever a person or a file wrote goes through `others`."""

    connection: sa.Connection
    patient: Patient
    her: Women
    records: Records
    particulars: Particulars
    others: OtherWomen
    shared: set[int]  # the keys of the audit records that touched another woman too

    @property
    def may_be_anothers(self) -> Mask:
        return held_rows.may_be_anothers(self.records.entries, self.particulars, self.patient.listed)

    @property
    def was_mixed_up(self) -> bool:
        """Say whether an amendment involved another woman, so that a replaced result may be that woman's."""
        return any(amendment.key in self.shared for amendment in self.patient.amendments)

    def _when(self, entry: int, style: DateFormat) -> str:
        entries = self.records.entries
        age = f"Age {entries.age[entry]:g}" if known(entries.age)[entry] else ""
        return written_date(entries.day[entry], style) or age

    def _identity(self) -> Section:
        page = self.patient.page
        facts = [
            ("Name", page.name),
            ("ID", page.patient_id),
            ("Other IDs", ", ".join(sorted(self.her.key_of.keys() - {page.patient_id}))),
            *((title, self.others.taken_out(text)) for title, text in case_history.about_her(self.patient, True)),
            ("Next step", self.others.taken_out(case_history.next_step(self.patient))),
        ]
        return Section("About you", ["What", "Value"], [[title, text] for title, text in facts if text])

    def _results(self, style: DateFormat) -> Section:
        entries, results, rows = self.records.entries, self.records.results, []
        is_anothers = (results.reported == MOVED) | (results.replaced & self.was_mixed_up)
        shown = np.flatnonzero(~self.may_be_anothers[results.entry] & ~is_anothers)
        for result in shown[np.argsort(entries.time[results.entry[shown]], kind="stable")].tolist():
            entry = results.entry[result]
            state = "Held back" if entries.held[entry] else "Replaced" if results.replaced[result] else "Current"
            sample = (entries.sample_id[entry], entries.platform[entry], entries.lot[entry], entries.site[entry])
            written = (results.reported[result], results.raw[result], ", ".join(filter(None, sample)))
            reported, raw, about = map(self.others.taken_out, written)
            rows.append([self._when(entry, style), results.marker[result], reported, raw, state, about])
        headers = ["Sample", "Marker", "Result", "As written", "State", "Sample number, platform, lot and site"]
        return Section("Results", headers, rows)

    def _risks(self, style: DateFormat) -> Section:
        page = self.patient.page
        rows = [
            [
                written_date(visit.day, style) if visit.day else visit.when,
                visit.risk,
                visit.badge.word,
                visit.second_risk,
                self.others.taken_out(visit.notes),
            ]
            for visit in reversed(page.visits)
            if visit.time is not None
        ]
        about = " ".join(f"{topic}: {text}" for topic, text in page.method if topic != "Software")
        charts = () if self.may_be_anothers.any() else page.charts
        headers = ["Sample", "Risk within 12 months", "Category", "Second opinion", "Notes"]
        return Section("Risks", headers, rows, about, charts)

    def _other_cells(self, style: DateFormat) -> Section:
        entries, given = self.records.entries, self.particulars
        cells, rows = other_cells.read_kept_cells(self.connection, entries.origin), []
        for entry in np.flatnonzero(~self.may_be_anothers).tolist():
            own = {name.capitalize(): getattr(given, name)[entry] for name in ("requester", "location", "specimen")}
            own, as_written = own | {"Comment": given.comment[entry]}, cells.get(entries.origin[entry], {})
            own = {header: text for header, text in own.items() if text not in as_written.values()} | as_written
            rows += [(self._when(entry, style), header, text) for header, text in own.items() if text]
        cleared = [[when, *map(self.others.taken_out, texts)] for when, *texts in dict.fromkeys(rows)]
        return Section("What else the files said", ["Sample", "Column", "As written"], cleared)

    def _details(self, style: DateFormat) -> Section:
        stated = read_statements(self.connection, self.her).get(self.patient.page.patient_id, ())
        rows = [
            [written_date(each.day, style), _DETAIL_TITLES[each.detail], self.others.taken_out(each.value)]
            for each in stated
        ]
        return Section("Your details over time", ["From", "What", "Value"], rows)

    def _events(self, style: DateFormat) -> Section:
        rows = [
            [
                written_date(e.day, style),
                EVENT_WORDS[e.kind],
                written_date(e.until, style),
                self.others.taken_out(e.note),
            ]
            for e in self.patient.events
        ]
        return Section("Contacts, scans, meetings and other events", ["Date", "What", "For or until", "Note"], rows)

    def _calls(self) -> Section:
        rows = [[line.what, line.why, line.due, self.others.taken_out(line.state)] for line in self.patient.calls]
        return Section("Scans and assessments that were asked for", ["What", "Why", "Due", "State"], rows)

    def _reports(self, style: DateFormat) -> Section:
        rows = [
            [
                *(report.number, written_moment(report.signature.at, style), report.signature.who),
                *(f"{report.sample}: {report.verdict}", self.others.taken_out(report.signature.reason)),
            ]
            for report in self.patient.reports
        ]
        return Section("Reports", ["Number", "Authorised", "By", "Result", "Comment"], rows)

    def _letters(self, style: DateFormat) -> Section:
        rows = []
        for sent in self.patient.letters:
            for letter in json.loads(read_content(self.connection, sent.key)):
                words = " ".join(line for paragraph in letter["paragraphs"] for line in paragraph)
                to, words = map(self.others.taken_out, (", ".join(letter["to"]), words))
                rows.append([written_date(sent.day, style), WORDINGS[sent.wording][0], to, words])
        return Section("Letters", ["Sent", "Letter", "To", "Words"], rows)

    def _messages(self, style: DateFormat) -> Section:
        """Their results are among her own, or are held and may be another woman's."""
        rows = [
            [written_moment(each.at, style), each.direction, each.state]
            for each in messages.about(self.connection, self.her.key_of)
        ]
        return Section("Messages from and to the laboratory system", ["When", "Way", "State"], rows)

    def _trail(self, style: DateFormat) -> Section:
        rows = []
        for key, record in self.patient.trail.items():
            own = ". ".join(filter(None, [record.summary.removesuffix("."), record.reason]))
            what = WITH_OTHERS if key in self.shared else own
            rows.append([written_moment(record.at, style), record.who, record.kind, self.others.taken_out(what)])
        return Section("Who changed, printed or exported your record", ["When", "Who", "Kind", "What"], rows)

    def sections(self, style: DateFormat) -> Iterator[Section]:
        yield self._identity()
        yield from (table(style) for table in (self._risks, self._results, self._events))
        yield self._calls()
        yield from (table(style) for table in (self._reports, self._letters, self._details, self._other_cells))
        yield from (each for each in [self._messages(style)] if each.rows)
        yield self._trail(style)


def _typed(patient: Patient, particulars: Particulars) -> list[str]:
    """List the notes, reasons, comments and cells of her record. Her address, doctors and wards are no one's name."""
    places = [*(each.value for each in patient.details.values()), *particulars.requester, *particulars.location]
    return [
        *(event.note for event in patient.events),
        *(record.reason for record in patient.trail.values()),
        *particulars.comment,
        *(text for _, _, text in patient.kept_cells if not any(text in place for place in places)),
    ]


def _as_data(sections: list[Section]) -> bytes:
    tables = {each.heading: [dict(zip(each.headers, row, strict=True)) for row in each.rows] for each in sections}
    return json.dumps(tables, ensure_ascii=False, indent=1).encode()


def write_subject_access(lab: Lab, patient_id: str, folder: Path) -> str:
    """Write her record into the folder, and say what was written and what was left out."""
    patient = open_patient(lab, patient_id)
    patient = replace(patient, page=held_rows.page_without_causes(patient.page, patient.private_causes))
    with lab.database.reading() as connection:
        her = find_woman(connection, patient_id)
        records = read_records(connection, her).of_women([patient_id])
        particulars = other_cells.read_particulars(connection, records.entries.origin)
        others = OtherWomen(connection, Known(connection), her, records.results.reported, _typed(patient, particulars))
        shared = register.records_shared_with_others(connection, her)
        gatherer = _Gatherer(connection, patient, her, records, particulars, others, shared)
        sections, data = list(gatherer.sections(patient.date_format)), _as_data(list(gatherer.sections("iso")))
    # An issued report cannot be altered, and prints notes, reasons and held rows as they were.
    doubtful_rows = int(gatherer.may_be_anothers.sum())
    may_tell_of_another = others.found or others.came_under_her_id or doubtful_rows or gatherer.was_mixed_up
    reports = [] if may_tell_of_another else [issued_document(lab, report) for report in patient.reports]

    who = ", ".join(filter(None, [patient.page.name, f"ID {patient_id}"]))
    about = f"All that the lab held about {who}, on {written_date(today(), patient.date_format)}. "
    about += small_print(lab.disease())
    sheet, users_words = (
        Printout(TITLE, about, sections, patient.page.caution),
        map(others.taken_out, patient.users_words),
    )
    pdf = sheet_pdf(lab.disease().people.reworded_throughout(sheet, list(users_words)), letterhead(lab))
    stem = safe_stem(patient_id)
    files = {f"{stem}_record.pdf": pdf, f"{stem}_record.json": data} | {each.name: each.pdf for each in reports}
    with lab.exporting(f"All that is held on her, for her own access, to {folder}", [patient_id]):
        close_if_empty(folder)
        for name, content in files.items():
            write_bytes(folder / name, content)

    said = [f"Wrote her record as a PDF and as data, with {counted(len(reports), 'issued report')}, to {folder}."]
    if others.found:
        said.append(f"{ANOTHER_WOMAN} stands where its text named someone else.")
    if doubtful_rows:
        said.append(f"Left out, as possibly another woman's: {counted(doubtful_rows, 'held row')}.")
    if gatherer.was_mixed_up:
        said.append("Her replaced results are left out, as an amendment of hers involved another woman.")
    if may_tell_of_another and patient.reports:
        said.append("Her issued reports are listed but not copied, as they may tell of another woman.")
    return " ".join([*said, "Read its notes before you release it, for people whom the lab does not know."])

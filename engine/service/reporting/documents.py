"""PDFs that leave the lab: a woman's report, draft or issued, and any printed list."""

import datetime as dt
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import ClassVar

import typst

from engine.core.errors import RefusalError
from engine.core.folders import close_if_empty
from engine.core.formatting import counted, listed, to_day, written_date
from engine.core.outputs import safe_stem, unused_path, write_bytes
from engine.core.progress import Progress, in_parallel
from engine.domain.audit_records import AuditRecord
from engine.reports.issued import IssuedReport
from engine.reports.pdf import Issue, Letterhead, Printout, count_pages, pdf_pictures, report_pdf, sheet_pdf
from engine.service.lab import Lab
from engine.service.reporting.patients import open_to_report
from engine.service.reporting.report_contents import ReportContent
from engine.store import audit, reports
from engine.store.permissions import Permission
from engine.store.settings import change_settings, keep_definition, read_definition, read_settings

LARGEST_LOGO = 250_000  # bytes; every issued report carries it
MOST_ROWS_PRINTED = 3000


@dataclass(frozen=True)
class Document:
    name: str  # of its file
    pdf: bytes

    @property
    def pages(self) -> int:
        return count_pages(self.pdf)

    def pictures(self, dots_an_inch: float, most: int | None = None) -> list[bytes]:
        return pdf_pictures(self.pdf, min(self.pages, most or self.pages), dots_an_inch)

    def save(self, path: Path) -> Path:
        write_bytes(path, self.pdf)
        return path


@dataclass(frozen=True)
class Batch:
    """Documents that are each made only when wanted."""

    lab: Lab
    what: str  # for the audit trail
    makers: Sequence[Callable[[], Document]]
    patient_ids: Sequence[str] = ()
    noun: ClassVar[str] = "report"
    is_one_sided: ClassVar[bool] = False
    is_logged: ClassVar[bool] = False  # on each woman's record, as it goes out

    def __len__(self) -> int:
        return len(self.makers)

    @contextmanager
    def leaving(self, destination: object) -> Iterator[list[int]]:
        """Audit the batch as it goes out. Add to the list the place of each document, once it has surely gone."""
        with self.lab.exporting(f"{self.what} to {destination}", self.patient_ids):
            yield []

    def save_as(self, path: Path) -> None:
        if path.suffix.lower() != ".pdf":
            raise RefusalError(f"{path.name} is not the name of a PDF.", "End it with .pdf.")
        with self.leaving(path) as gone:
            self.makers[0]().save(path)
            gone.append(0)

    def save_in(self, folder: Path, progress: Progress, overwrite: bool = False) -> list[Path]:
        """Unless `overwrite` is set, a file already there is kept, and the new one numbered."""

        def save(place: int) -> Path:
            document = self.makers[place]()
            path = document.save(folder / document.name if overwrite else unused_path(folder / document.name))
            gone.append(place)
            return path

        with self.leaving(folder) as gone:
            close_if_empty(folder)
            return in_parallel(save, range(len(self)), f"Writing {self.noun}s", progress)


@dataclass(frozen=True)
class Bundle(Batch):
    """Several batches that are printed or saved as one. Each is checked, audited and logged in its own way."""

    noun: ClassVar[str] = "document"
    is_one_sided: ClassVar[bool] = True
    is_logged: ClassVar[bool] = True
    parts: Sequence[Batch] = field(kw_only=True)

    @classmethod
    def of(cls, lab: Lab, parts: Sequence[Batch]) -> "Bundle":
        makers = [make for part in parts for make in part.makers]
        return cls(lab, listed([part.what for part in parts]), makers, parts=parts)

    @contextmanager
    def leaving(self, destination: object) -> Iterator[list[int]]:
        with ExitStack() as stack:
            theirs = [stack.enter_context(part.leaving(destination)) for part in self.parts]
            owners = [(own, place) for own, part in zip(theirs, self.parts, strict=True) for place in range(len(part))]
            gone: list[int] = []
            try:
                yield gone
            finally:
                for own, place in map(owners.__getitem__, gone):
                    own.append(place)


def letterhead(lab: Lab) -> Letterhead:
    """Gather what heads each printed page of the lab."""
    with lab.database.reading() as connection:
        settings = read_settings(connection)
        logo = None if settings.logo is None else list(read_definition(connection, settings.logo))
    return Letterhead(settings.name, settings.address, settings.paper, logo)


def set_logo(lab: Lab, name: str, image: bytes | None) -> None:
    if image is not None:
        if not image.startswith((b"\x89PNG", b"\xff\xd8")) or len(image) > LARGEST_LOGO:
            raise RefusalError(f"A logo must be a PNG or JPEG picture of up to {LARGEST_LOGO // 1000} kB.")
        try:  # or every report would fail
            sheet_pdf(Printout("Trial", "", []), Letterhead("", "", "a4", list(image)))
        except typst.TypstError:
            raise RefusalError(f"{name} is damaged.", "Choose another picture.") from None
    with lab.database.changing(Permission.CONFIGURE) as change:
        change_settings(change, logo=None if image is None else keep_definition(change, "logo", name, image))


def report_name(patient: ReportContent, number: str = "") -> str:
    """Name her report's file. An issued one's has its number, so that no other is ever written over it."""
    return "_".join(filter(None, [safe_stem(patient.page.patient_id), patient.page.sample_key, number])) + ".pdf"


def _why(patient: ReportContent, change: AuditRecord) -> str:
    told = {amendment.key: amendment.summary for amendment in patient.amendments}
    others = {
        audit.Kind.IMPORT.value: "A later import added to or changed the results or details behind it.",
        audit.Kind.UNDO.value: "An import was undone.",
    }
    what = told.get(change.key) or others.get(change.kind, f"{change.summary}.")
    reason = patient.printed_reasons.get(change.key, change.reason)
    return f"{written_date(to_day(change.at), patient.date_format)}: {what}" + (f" Reason: {reason}" if reason else "")


def replacement_notice(patient: ReportContent) -> list[str]:
    """Say what her next report replaces, what has changed, and why."""
    if not (wrong := patient.wrong_reports):
        return []
    named = [
        f"{report.number} of {written_date(to_day(report.signature.at), patient.date_format)} ({report.verdict})"
        for report in wrong
    ]
    changes = sorted({change for report in wrong for change in report.changes}, key=lambda change: change.key)
    opening = f"This report replaces {'report' if len(wrong) == 1 else 'reports'} {listed(named, len(named))}."
    return [opening, *patient.changed_since_report, *(_why(patient, change) for change in changes)]


def issued_document(lab: Lab, report: IssuedReport) -> Document:
    """Give an issued report's frozen PDF."""
    with lab.database.reading() as connection:
        return Document(report.file_name, reports.read_pdf(connection, report))


def patient_document(lab: Lab, patient_id: str) -> Document:
    """Give her issued report, byte for byte, while it is the current one; otherwise a draft."""
    patient, now = open_to_report(lab, patient_id), dt.date.today()
    if report := patient.current_report:
        return issued_document(lab, report)
    issue = Issue(now, written_date(to_day(now), patient.date_format), replacement_notice(patient))
    return Document(report_name(patient), report_pdf(patient.page, letterhead(lab), issue))


def patient_reports(lab: Lab, patient_ids: Sequence[str]) -> Batch:
    """Give each of these women's reports, issued or draft."""
    makers = [partial(patient_document, lab, patient_id) for patient_id in patient_ids]
    return Batch(lab, counted(len(makers), "report"), makers, patient_ids)


def reprint(lab: Lab, report: IssuedReport) -> Batch:
    return Batch(lab, f"Report {report.number}", [partial(issued_document, lab, report)], [report.signature.patient_id])


def printed_sheet(lab: Lab, name: str, make: Callable[[], Printout]) -> Batch:
    @cache
    def document() -> Document:
        sheet = make()
        if lab.database.exists:
            sheet = lab.disease().people.reworded_throughout(sheet, sheet.users_words)
        if (rows := sum(len(section.rows) for section in sheet.sections)) > MOST_ROWS_PRINTED:
            raise RefusalError(
                f"There are {rows:,} rows, and up to {MOST_ROWS_PRINTED:,} can be printed.", "Export them instead."
            )
        return Document(f"{name.lower().replace(' ', '-')}-{dt.date.today()}.pdf", sheet_pdf(sheet, letterhead(lab)))

    return Batch(lab, name, [document])

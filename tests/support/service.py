"""A lab driven through its workflows, with dates written as text."""

import datetime as dt
import io
import math
from dataclasses import replace
from functools import partial

import pypdf

from engine.cli.labs import lab_at
from engine.core.formatting import iso_date, to_day
from engine.core.progress import silent
from engine.domain.records import EventKind
from engine.pathway.calls import Need
from engine.service.amendments.editor import amend
from engine.service.follow_up.recording import record_event
from engine.service.imports.reading import ImportOptions, paste_upload
from engine.service.imports.storing import commit_import, preview_import, reopen_held_rows
from engine.service.reporting.documents import patient_document
from engine.service.reporting.patients import open_patient
from engine.service.reporting.signing import authorise
from engine.store import schema

COLUMNS = "patient_id,date_of_birth,sample_date,CA125"


def day(text):
    return to_day(dt.date.fromisoformat(text))


def yearly(patient_id, values, start=2020, tail=""):
    """Rows for 1 March of each year."""
    return "".join(
        f"{patient_id},1955-01-01,{start + n}-03-01,{value}{tail}\n" for n, value in enumerate(values.split())
    )


def table(*rows, more=""):
    return f"{COLUMNS}{more}\n{''.join(rows)}"


def play(service, steps, marker="CA125"):
    """Each step is a month and day of 2023, with a result or an event."""
    for date, what in (step.split() for step in steps.split(", ")):
        if what[0].isalpha():
            service.record("A", what, f"2023-{date}")
        else:
            results = f"{what}," if marker == "CA125" else f"12,{what}"
            service.paste(table(f"A,1955-01-01,2023-{date},{results}\n", more=",HE4"))


def text_of(pdf):
    return " ".join(" ".join(page.extract_text() for page in pypdf.PdfReader(io.BytesIO(pdf)).pages).split())


def ask(lab, statement):
    """Read a lab of either kind in plain SQL."""
    with lab.database.backend.connect() as connection:
        return [
            tuple(row) for row in connection.exec_driver_sql(statement.replace("%", "%%" if lab.is_shared else "%"))
        ]


def contents(lab):
    """Every row of every table."""
    with lab.database.reading() as connection:
        return {
            name: [tuple(row) for row in connection.execute(each.select().order_by(*each.primary_key))]
            for name, each in schema.metadata.tables.items()
        }


class Service:
    def __init__(self, command_line):
        self.lab, self.export, self.bytes = lab_at(command_line.folder), command_line.export, command_line.bytes
        self.add, self.team = command_line.add, command_line.team

    @classmethod
    def of(cls, lab):
        """For a lab that is open already, without the command line."""
        service = cls.__new__(cls)
        service.lab = lab
        return service

    def sample(self, patient_id, date, value):
        self.paste(table(f"{patient_id},1955-01-01,{date},{value}\n"))

    def paste(self, text, **options):
        """Quicker than `add`, which runs the whole command."""
        commit_import(
            self.lab, preview_import(self.lab, paste_upload(text, silent), ImportOptions(**options), silent), silent
        )

    def dismiss_held_rows(self):
        rows = self.lab.overview().held_rows
        upload = reopen_held_rows(rows)
        options = replace(upload.options, dismissed=frozenset((row.sheet, row.row) for row in rows))
        commit_import(self.lab, preview_import(self.lab, upload, options, silent), silent)

    def patient(self, patient_id):
        return open_patient(self.lab, patient_id)

    def sign(self, patient_id, comment=""):
        authorise(self.lab, self.patient(patient_id).as_shown, "A. Signer", comment, silent)
        return self.patient(patient_id).current_report

    def report(self, patient_id):
        return patient_document(self.lab, patient_id).pdf

    def amend(self, amendment, *arguments, reason="A slip", close_calls=False):
        return amend(self.lab, partial(amendment, *arguments), reason, silent, close_calls=close_calls)

    def record(self, patient_id, kind, date, until=None, note="Seen in clinic", **choices):
        next_due = day(until) if until else math.nan
        record_event(self.lab, [patient_id], EventKind(kind), day(date), silent, next_due, note, **choices)

    def needs(self, patient_id):
        women = self.lab.overview().worklist
        her = women.patient_id.tolist().index(patient_id)
        return Need(women.need[her]), iso_date(women.due_day[her])

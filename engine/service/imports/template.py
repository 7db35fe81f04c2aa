"""An empty workbook in the input columns, for a lab to type into."""

from pathlib import Path

from engine.core.outputs import replacing
from engine.core.progress import Progress
from engine.importing.advice import TEMPLATE_NOTES

HEADERS = (
    "patient_id",
    "name",
    "date_of_birth",
    "sample_date",
    "CA125 (U/mL)",
    "HE4 (pmol/L)",
    "menopause",
    "risk_group",
    "national_id",
    "address",
    "gp",
)
AS_TEXT = ("patient_id", "national_id")  # so that what is typed there keeps its zeros


def save_template(path: Path, progress: Progress) -> None:
    from openpyxl import Workbook  # slow to load, and the page that offers this must open quickly
    from openpyxl.styles import Font

    book = Workbook()
    results, about = book.active, book.create_sheet("About")
    results.title, results.freeze_panes = "Results", "A2"
    results.append(HEADERS)
    for cell in results[1]:
        cell.font = Font(bold=True)
        column = results.column_dimensions[cell.column_letter]
        column.width = max(len(cell.value), 12) + 3
        if cell.value in AS_TEXT:
            column.number_format = "@"
    for line in TEMPLATE_NOTES:
        about.append([line])
    with replacing(path) as temporary:
        book.save(temporary)

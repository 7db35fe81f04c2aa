"""An empty workbook in the input columns, for a lab to type into."""

from pathlib import Path

from engine.core.outputs import replacing
from engine.core.progress import Progress
from engine.domain.disease import Disease
from engine.importing.advice import template_notes

AS_TEXT = ("patient_id", "national_id")  # so that what is typed there keeps its zeros


def _headers(disease: Disease) -> list[str]:
    markers = (disease.catalogue()[name] for name in disease.critical_rules.markers)
    return [
        *("patient_id", "name", "date_of_birth", "sample_date"),
        *(f"{marker.name} ({marker.unit})" if marker.unit else marker.name for marker in markers),
        *filter(disease.records, ("menopause", "risk_group", "national_id", "address", "gp")),
    ]


def save_template(path: Path, disease: Disease, progress: Progress) -> None:
    from openpyxl import Workbook  # slow to load, and the page that offers this must open quickly
    from openpyxl.styles import Font

    book = Workbook()
    results, about = book.active, book.create_sheet("About")
    results.title, results.freeze_panes = "Results", "A2"
    results.append(_headers(disease))
    for cell in results[1]:
        cell.font = Font(bold=True)
        column = results.column_dimensions[cell.column_letter]
        column.width = max(len(cell.value), 12) + 3
        if cell.value in AS_TEXT:
            column.number_format = "@"
    for line in template_notes(disease):
        about.append([line])
    with replacing(path) as temporary:
        book.save(temporary)

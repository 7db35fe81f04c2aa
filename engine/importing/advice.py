"""The options for reading a file, as a message names them to the command line, to Python or in the window."""

from collections.abc import Mapping

from engine.core.formatting import listed, quoted
from engine.core.options import Bare, known_as
from engine.domain.disease import Disease, bundled_diseases
from engine.importing.cell_parsers.fields import FIELDS

ANY_COLUMN = Bare("COLUMN")


def template_notes(disease: Disease) -> list[str]:
    """Give the lines of the template's second sheet, which an import knows to be harmless."""
    genes = "".join(f", or a gene such as {gene}" for gene in list(disease.incidence.cumulative_percent)[:1])
    optional = f"risk_group is population{genes}. It may be left empty."
    if disease.records("menopause"):
        optional = f"menopause is pre or post. risk_group is population{genes}. Both may be left empty."
    return [
        "Enter one row for each visit on the Results sheet.",
        f"patient_id, date_of_birth, sample_date and {disease.lead} are needed. A column named age can replace the two "
        "dates.",
        "Write a result beyond the measuring range as <2 or >5000. Leave a missing result empty.",
        optional,
        disease.people.reworded("national_id is printed on her report. address and gp are for her letters."),
    ]


def is_template_note(text: str) -> bool:
    return any(text in template_notes(disease) for disease in bundled_diseases().values())


def _choice_beside(choice: str, label: str) -> str:
    return f"the choice “{choice}” beside {'its column' if label is ANY_COLUMN else quoted(label)}"


def map_option(labels: Mapping[str, str]) -> str:
    """Say how to give each field or marker its column."""
    choices = [_choice_beside(FIELDS[role].title if role in FIELDS else role, label) for role, label in labels.items()]
    return known_as("map", value=labels, control=f"{listed(choices)} in the preview")


def ignore_option(label: str) -> str:
    return known_as("ignore", value=label, control=_choice_beside("Ignore", label))


def sheet_option() -> str:
    return known_as("sheet", control="the list of sheets at the top of the preview")

"""What leaves the lab of its held rows. Why one is held can name another woman, and only the lab can settle it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.columns import Mask, is_among, known
from engine.domain.records import Entries, Particulars
from engine.importing.cell_parsers.names import name_key
from engine.pathway.worklist import Worklist
from engine.reports.patient import PatientPage
from engine.triage.assessment import SETTLE_HELD_ROW

MAY_NOT_BE_HERS = "The row may be another woman's."
BEING_CHECKED = "The screening service is checking a result"
_SAY_WHOSE = ("patient_id", "name", "date_of_birth", "national_id", "sample_id")


def may_be_anothers(entries: Entries, particulars: Particulars, her: Worklist) -> Mask:
    """Say which rows are held under her ID with another name, birth or national number than hers."""
    names = np.array([bool(name) and name_key(name) != name_key(her.name[0]) for name in entries.name], bool)
    births = known(entries.birth_day) & (entries.birth_day != her.birth_day[0])
    numbers = known(particulars.national_id) & (particulars.national_id != her.national_id[0])
    return np.asarray(entries.held & (names | births | numbers))


def private_causes(entries: Entries, her: Worklist) -> list[str]:
    """List why rows are held, wherever the doubt is about whose they are."""
    is_in_doubt = may_be_anothers(entries, Particulars.of(len(entries)), her) | is_among(entries.held_role, _SAY_WHOSE)
    return sorted(set(entries.held_cause[entries.held & is_in_doubt].tolist()), key=len, reverse=True)


def without_causes(text: str, causes: Sequence[str]) -> str:
    for cause in causes:
        text = text.replace(cause, MAY_NOT_BE_HERS)
    return text.replace(SETTLE_HELD_ROW, BEING_CHECKED)


def page_without_causes(page: PatientPage, causes: Sequence[str]) -> PatientPage:
    return replace(
        page,
        instruction=without_causes(page.instruction, causes),
        explanation=[without_causes(text, causes) for text in page.explanation],
        visits=[replace(visit, notes=without_causes(visit.notes, causes)) for visit in page.visits],
    )

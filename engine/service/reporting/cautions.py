"""What whoever signs a woman's report must see first."""

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.formatting import quoted
from engine.domain.disease import Disease
from engine.domain.visits import Visits
from engine.reports.pdf import without_a_font
from engine.service.waiting import read_waits
from engine.store.register import Women
from engine.triage.sample_checks import doubted_samples

INSTALL_A_FONT = "Install a font for that script and open OvScreen again, or use another computer."


def cautions_for_signer(
    connection: sa.Connection, women: Women, visits: Visits, disease: Disease
) -> dict[str, list[str]]:
    """List, by ID, any doubt that the latest sample is hers, all that is not yet understood, and a missing font."""
    doubts = doubted_samples(visits, disease)
    is_reworded = disease.people.need_rewording  # quotation marks then keep a note as it was written
    remarks = {
        her: [f"“{wait.why}”" if wait.is_note and is_reworded else wait.why for wait in hers]
        for her, hers in read_waits(connection, women).items()
    }
    names = dict(zip(visits.rows.patient_id, visits.rows.name, strict=True))
    fonts = {
        her: [f"{_no_font(words)}. {INSTALL_A_FONT}"]
        for her, name in names.items()
        if (words := without_a_font(her, name))
    }
    kinds = (doubts, remarks, fonts)
    return {her: [text for kind in kinds for text in kind.get(her, [])] for her in sorted({*doubts, *remarks, *fonts})}


def _no_font(words: list[str]) -> str:
    return f"This computer has no font for {quoted(' '.join(words))}, which would print as empty boxes"


def refuse_unprintable(consequence: str, *texts: str) -> None:
    if words := without_a_font(*texts):
        raise RefusalError(f"{consequence}. {_no_font(words)}.", INSTALL_A_FONT)

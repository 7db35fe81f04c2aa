"""What whoever signs a woman's report must see first."""

import sqlalchemy as sa

from engine.domain.visits import Visits
from engine.store.other_cells import unseen_remarks
from engine.store.register import Women
from engine.triage.sample_checks import doubted_samples


def cautions_for_signer(connection: sa.Connection, women: Women, visits: Visits) -> dict[str, list[str]]:
    """List, by ID, any doubt that the latest sample is hers, and the comments that no signer has yet seen."""
    doubts, remarks = doubted_samples(visits), unseen_remarks(connection, women)
    return {her: [*doubts.get(her, []), *remarks.get(her, [])] for her in sorted({*doubts, *remarks})}

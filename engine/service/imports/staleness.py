"""A preview holds until something that it rests on changes. Work on other women leaves it as it is."""

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted
from engine.domain.audit_records import Position
from engine.importing.plan import Plan
from engine.store import audit, entries_and_results, other_cells, register
from engine.store.positions import since


def _changed_women(connection: sa.Connection, plan: Plan, keys: frozenset[int]) -> list[str]:
    """They are looked up afresh, since someone may have just added a woman whom the file takes to be new."""
    namesakes = other_cells.possible_matches(connection, plan.added.entries, plan.particulars.national_id)
    settled = plan.before.entries.patient_id[plan.settled]
    ids = {*plan.patient_ids, *plan.added.entries.patient_id, *settled, *plan.joined, *plan.joined.values(), *namesakes}
    women = register.find(connection, ids, with_lookalikes=True)
    return sorted({women.current_id[key] for key in keys.intersection(women.keys)})


def refuse_if_stale(connection: sa.Connection, plan: Plan, position: Position) -> None:
    """Refuse a plan that was made at `position`, if it might now be another."""
    changed = since(connection, position, audit.CHANGES_RECORDS)
    if not changed.kinds:
        return
    advice = "Nothing was stored. Import it again."
    # Rows with no ID are nobody's, so they count as one woman's.
    has_unidentified = "" in {*plan.patient_ids, *plan.before.entries.patient_id[plan.settled]}
    if (
        changed.is_replaced
        or audit.Kind.CONVERSION in changed.kinds
        or (has_unidentified and entries_and_results.unidentified_rows_changed_since(connection, position.key))
    ):
        raise RefusalError("The lab has changed since this file was checked.", advice)
    if names := _changed_women(connection, plan, changed.women):
        whose = listed(list(map(quoted, names)), 3)
        raise RefusalError(f"The lab has changed since this file was checked, for {whose}.", advice)

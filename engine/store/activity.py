"""The few columns of a whole lab that the service report and the recall lists read, and whose outcomes are recorded."""

from collections.abc import Iterable

import sqlalchemy as sa

from engine.core.columns import Array
from engine.core.progress import Progress
from engine.domain.facts import CASE
from engine.store.arrays import fetch, rows_where
from engine.store.audit import Kind
from engine.store.entries_and_results import IS_CURRENT, ORIGIN
from engine.store.register import Women
from engine.store.schema import (
    audit,
    audit_women,
    entries,
    events,
    imports,
    letters,
    particulars,
    reports,
    results,
    risks,
    troubled_rows,
)

_ALL = [sa.true()]


def visits(connection: sa.Connection, progress: Progress) -> dict[str, Array]:
    """Read each accepted visit that has a date, with its stored risk."""
    source = sa.func.coalesce(entries.c.source, entries.c.added_by).label("source")
    given = risks.c["risk", "category", "managed_as", "complete", "due_day"]
    scored_by = risks.c.added_by.label("scored_by")
    query = sa.select(*entries.c["woman_id", "day", "visit_type"], ORIGIN.label("origin"), source, scored_by, *given)
    query = query.join_from(risks, entries).where(risks.c.retired_by.is_(None), entries.c.held_cause == "")
    return fetch(connection, query.where(entries.c.day.is_not(None)), _ALL, progress)


def scorings(connection: sa.Connection) -> dict[str, Array]:
    """Read the time of each change that stored a risk."""
    return fetch(connection, sa.select(*audit.c["id", "at"]), [audit.c.id.in_(sa.select(risks.c.added_by))])


def replaced_risks(connection: sa.Connection) -> dict[str, Array]:
    """Read each full risk that a visit once had, with the times at which it was stored and replaced."""
    added, replaced = audit.alias(), audit.alias()
    times = added.c.at.label("added"), replaced.c.at.label("replaced")
    query = sa.select(ORIGIN.label("origin"), *risks.c["added_by", "risk", "managed_as", "complete"], *times)
    query = query.join_from(risks, entries).join(added, added.c.id == risks.c.added_by)
    query = query.join(replaced, replaced.c.id == risks.c.retired_by)
    return fetch(connection, query.where(entries.c.held_cause == ""), [risks.c.complete.is_(True)])


def stated_groups(connection: sa.Connection) -> dict[str, Array]:
    """Read every statement of a risk group. One that still stands was withdrawn by change 0."""
    changes = entries.c.added_by.label("stated_by"), sa.func.coalesce(entries.c.retired_by, 0).label("withdrawn_by")
    query = sa.select(*entries.c["woman_id", "risk_group"], ORIGIN.label("origin"), *changes)
    query = query.where(entries.c.held_cause == "", entries.c.woman_id.is_not(None))
    return fetch(connection, query, [entries.c.risk_group != ""])


def undated_visits(connection: sa.Connection) -> int:
    query = sa.select(sa.func.count()).select_from(risks.join(entries)).where(risks.c.retired_by.is_(None))
    return connection.execute(query.where(entries.c.held_cause == "", entries.c.day.is_(None))).scalar_one()


def arrivals(connection: sa.Connection) -> dict[str, Array]:
    """Read when each import was stored, and whether it was of history."""
    query = sa.select(imports.c.id, imports.c.is_history, audit.c.at).join(audit, audit.c.id == imports.c.id)
    return fetch(connection, query, _ALL)


def times_of_samples(connection: sa.Connection, first: float, last: float) -> dict[str, Array]:
    query = sa.select(*entries.c["woman_id", "day"], *particulars.c["minute_taken", "received"])
    query = query.select_from(entries.join(particulars, particulars.c.entry_id == ORIGIN))
    is_timed = sa.or_(particulars.c.minute_taken.is_not(None), particulars.c.received.is_not(None))
    return fetch(
        connection, query.where(IS_CURRENT, entries.c.held_cause == "", is_timed), [entries.c.day.between(first, last)]
    )


def samples_with_result(connection: sa.Connection, reported: str, first: float, last: float) -> dict[str, Array]:
    query = sa.select(*entries.c["woman_id", "day"]).join_from(results, entries).where(IS_CURRENT)
    query = query.where(results.c.retired_by.is_(None), results.c.reported == reported)
    return fetch(connection, query, [entries.c.day.between(first, last)])


def markers_measured(connection: sa.Connection, last: float) -> set[str]:
    """Give those with a result by that day, since a risk rests on her earlier results too."""
    query = sa.select(results.c.marker).distinct().join_from(results, entries).where(IS_CURRENT)
    query = query.where(results.c.retired_by.is_(None), results.c.value.is_not(None), entries.c.held_cause == "")
    return set(connection.scalars(query.where(entries.c.day <= last)))


def issued_reports(connection: sa.Connection) -> dict[str, Array]:
    replaced_by = sa.func.coalesce(reports.c.replaced_by, 0).label("replaced_by")
    query = sa.select(*reports.c["id", "woman_id", "time"], replaced_by, audit.c.at)
    return fetch(connection, query.join(audit, audit.c.id == reports.c.id), _ALL)


def audit_times(connection: sa.Connection, kind: str) -> dict[str, Array]:
    return fetch(connection, sa.select(*audit.c["id", "at"]), [audit.c.kind == kind])


def dismissals(connection: sa.Connection) -> dict[str, Array]:
    query = sa.select(audit.c.at).select_from(troubled_rows).join(imports, imports.c.id == troubled_rows.c.added_by)
    query = query.join(audit, audit.c.id == imports.c.id)
    return fetch(connection, query.where(imports.c.undone_by.is_(None)), [troubled_rows.c.dismissed.is_(True)])


def letters_sent(connection: sa.Connection) -> dict[str, Array]:
    return fetch(connection, sa.select(*letters.c["kind", "day"]), _ALL)


def _latest_of_each_kind(
    connection: sa.Connection, table: sa.Table, *conditions: sa.ColumnElement[bool]
) -> list[tuple[int, str, float, int]]:
    query = sa.select(table.c.woman_id, table.c.kind, sa.func.max(table.c.day), sa.func.max(table.c.added_by))
    rows = connection.execute(query.where(*conditions).group_by(*table.c["woman_id", "kind"]))
    return [(woman, kind, day, change) for woman, kind, day, change in rows]


def latest_events(connection: sa.Connection, kinds: Iterable[str]) -> list[tuple[int, str, float, int]]:
    """List each woman's key with each of these kinds that she has had, its latest day and its latest change."""
    return _latest_of_each_kind(connection, events, events.c.kind.in_(map(str, kinds)), events.c.retired_by.is_(None))


def latest_letters(connection: sa.Connection, kinds: Iterable[str]) -> list[tuple[int, str, float, int]]:
    """List the same of her letters."""
    return _latest_of_each_kind(connection, letters, letters.c.kind.in_(map(str, kinds)))


def days_of_letters(connection: sa.Connection, kind: str) -> list[tuple[int, float]]:
    """List each letter of that kind, as its woman's key and its day."""
    query = sa.select(letters.c.woman_id, letters.c.day).where(letters.c.kind == str(kind))
    return [(woman, day) for woman, day in connection.execute(query)]


def women_ever_called_cases(connection: sa.Connection) -> set[int]:
    query = sa.select(entries.c.woman_id).where(IS_CURRENT, entries.c.outcome == CASE, entries.c.woman_id.is_not(None))
    return set(connection.scalars(query.distinct()))


def women_with_results_since(connection: sa.Connection, key: int) -> set[int]:
    """Give the woman of each current result that was stored after this change."""
    query = sa.select(entries.c.woman_id).join_from(results, entries).where(entries.c.woman_id.is_not(None))
    query = query.where(results.c.added_by > key, results.c.retired_by.is_(None), entries.c.retired_by.is_(None))
    return set(connection.scalars(query.distinct()))


def latest_outcomes(connection: sa.Connection, women: Women) -> dict[str, int]:
    """Give, by ID, the latest change in which a person recorded her outcome, or another cancer."""
    query = sa.select(*audit_women.c["added_by", "woman_id"]).join(audit).where(audit.c.kind == Kind.OUTCOME.value)
    rows = sorted(rows_where(connection, query, women.conditions(audit_women.c.woman_id)))
    return {women.current_id[woman]: change for change, woman in rows}

"""Who may not authorise a report, where a lab wants a second person for an amended or a Severe one.

A shared lab's server holds the same rule, in `guard_second_person`.
"""

import sqlalchemy as sa

from engine.store.register import Women
from engine.store.schema import audit, entries, report_changes, reports, results


def _account_of_latest(connection: sa.Connection, changes: sa.Select[int]) -> str:
    return connection.scalar(sa.select(audit.c.account).where(audit.c.id == changes.scalar_subquery())) or ""


def who_entered_her_latest_results(connection: sa.Connection, her: Women) -> str:
    changes = sa.select(sa.func.max(results.c.added_by)).join_from(results, entries)
    current = (results.c.retired_by.is_(None), entries.c.retired_by.is_(None))
    return _account_of_latest(connection, changes.where(entries.c.woman_id.in_(list(her.keys)), *current))


def who_last_made_her_report_wrong(connection: sa.Connection, her: Women) -> str:
    """It is nobody unless she has a report to amend."""
    changes = sa.select(sa.func.max(report_changes.c.added_by)).join_from(report_changes, reports)
    standing = (report_changes.c.retired_by.is_(None), reports.c.replaced_by.is_(None))
    return _account_of_latest(connection, changes.where(reports.c.woman_id.in_(list(her.keys)), *standing))

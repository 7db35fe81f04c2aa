"""A position in the audit trail, and what has changed since one."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from engine.domain.audit_records import Position
from engine.store.audit import Kind
from engine.store.schema import answers, audit, audit_women, identifiers, settings


@dataclass(frozen=True)
class Since:
    kinds: frozenset[str]  # of the audit records
    women: frozenset[int]  # the key of each woman whom they touched

    @property
    def is_replaced(self) -> bool:
        """Whether anything at all may differ."""
        return not self.kinds.isdisjoint((Kind.RESTORE, Kind.SAFE_KEEPING))


def latest_position(connection: sa.Connection) -> Position:
    row = connection.execute(sa.select(audit.c.id, audit.c.seal).order_by(audit.c.id.desc()).limit(1)).first()
    return Position(*row or ())


def latest_keys(connection: sa.Connection) -> list[int]:
    """Give the highest keys of the identifiers, the settings and the answers. Each rises when one is added."""
    return [connection.scalar(sa.select(sa.func.max(table.c.id))) or 0 for table in (identifiers, settings, answers)]


def has_position(connection: sa.Connection, position: Position) -> bool:
    return (connection.scalar(sa.select(audit.c.seal).where(audit.c.id == position.key)) or "") == position.seal


def since(connection: sa.Connection, position: Position, kinds: Collection[Kind]) -> Since:
    """Find the records of these kinds after a position. If the trail no longer has it, the lab has been restored."""
    if not has_position(connection, position):
        return Since(frozenset({Kind.RESTORE}), frozenset())
    is_later = sa.and_(audit.c.id > position.key, audit.c.kind.in_([kind.value for kind in kinds]))
    found = frozenset(connection.scalars(sa.select(audit.c.kind).where(is_later).distinct()))
    linked = sa.select(audit_women.c.woman_id).join(audit).where(is_later, audit_women.c.added_by > position.key)
    return Since(found, frozenset(connection.scalars(linked.distinct()) if found else ()))

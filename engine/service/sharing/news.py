"""Keep up with what other people do in a lab."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from engine.core.errors import StaleError
from engine.core.formatting import listed, quoted
from engine.service.lab import Lab, Overview
from engine.store import register
from engine.store.audit import Kind
from engine.store.positions import since
from engine.store.worklist import read_worklist, with_fresh_rows

POLL_SECONDS = 1.0
_NEWS = [kind for kind in Kind if kind != Kind.EXPORT]


@dataclass(frozen=True)
class News:
    overview: Overview  # as `Lab.overview` would give it now
    patient_ids: list[str]  # of the women who have changed, with any that they had before a merge
    is_everything: bool  # after a restore or an upgrade, when anyone may have changed


def catch_up(lab: Lab, seen: Overview) -> News | None:
    """Bring an overview up to date, reading only the rows of the women who have changed. None if nothing has.

    It is cheap enough to call every `POLL_SECONDS`. It also renews `lab.actor` if a manager has changed anyone's role.
    """
    with lab.database.reading() as connection:
        changed = since(connection, seen.position, _NEWS)
        if not changed.kinds:
            return None
        patient_ids = sorted(register.with_keys(connection, changed.women).key_of)
        if changed.is_replaced:
            worklist = read_worklist(connection)
        else:
            worklist = with_fresh_rows(connection, seen.worklist, patient_ids)
        overview = lab.overview_with(connection, worklist)
    if Kind.PEOPLE in changed.kinds or changed.is_replaced:
        lab.refresh_actor()
    return News(overview, patient_ids, changed.is_replaced)


def as_seen(lab: Lab, seen: Mapping[str, str]) -> Lab:
    """Give the lab for one change, which is refused unless these women are still as the user saw them.

    `seen` is the `as_shown` of her page or of her rows of the worklist. Pass what this returns to `record_event`,
    `record_outcome` or `close_calls`, so that two people cannot answer one call differently, and nobody answers a
    result that she has not seen.
    """

    def refuse_if_changed(connection: sa.Connection) -> None:
        now = read_worklist(connection, seen).as_shown
        if changed := [quoted(her) for her, shown in seen.items() if now.get(her) != shown]:
            raise StaleError(
                f"Someone has changed the record of {listed(changed, 3)} since it was shown.",
                "Nothing was stored. Look at it again.",
            )

    guarded = copy.copy(lab)
    guarded.database = copy.copy(lab.database)
    guarded.database.precondition = refuse_if_changed
    return guarded

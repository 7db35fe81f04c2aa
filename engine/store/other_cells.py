"""The rest of each entry's row: her national number, its request, remarks, and every other cell as written."""

import datetime as dt
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from engine.core.columns import Ints, Objects, known
from engine.core.formatting import to_day
from engine.domain.logged_messages import TubeNote
from engine.domain.records import POPULATION, Entries, Particulars
from engine.importing.cell_parsers.names import is_nearly, name_key
from engine.importing.plan import Plan
from engine.store import messages, register
from engine.store.arrays import among, fetch, insert, positions_in, rows_where
from engine.store.changes import Change
from engine.store.details import last_checked
from engine.store.entries_and_results import IS_CURRENT, ORIGIN
from engine.store.register import Women
from engine.store.schema import audit, entries, identifiers, particulars, reports, results, worklist
from engine.triage.standing import Standing

_IS_ACCEPTED = sa.and_(IS_CURRENT, entries.c.held_cause == "")
_WITH_ENTRIES = entries.join(particulars, particulars.c.entry_id == ORIGIN)


def write_particulars(change: Change, plan: Plan) -> None:
    """Store those of the plan's entries, which must have their keys."""
    columns = plan.particulars.arrays() | {"cells": plan.origin.kept_as_written(plan.sources)}
    chosen = np.logical_or.reduce([known(column) for column in columns.values()])
    own = {name: column[chosen] for name, column in (columns | {"entry_id": plan.added.entries.key}).items()}
    insert(change.connection, particulars, int(chosen.sum()), own | {"added_by": change.key})


def read_particulars(connection: sa.Connection, origins: Ints) -> Particulars:
    """Read those of these entries, in this order."""
    query = sa.select(*particulars.c["entry_id", *(field.name for field in fields(Particulars))])
    found = fetch(connection, query, among(particulars.c.entry_id, origins.tolist()))
    positions = positions_in(found.pop("entry_id"), origins)
    return Particulars.join([Particulars(**found), Particulars.of(1)]).take(positions)


def national_ids(connection: sa.Connection, women: Women) -> dict[str, str]:
    """Give the national number that stands for each of these women who has one: the latest to reach the lab."""
    query = sa.select(entries.c.woman_id, particulars.c.national_id, particulars.c.entry_id).select_from(_WITH_ENTRIES)
    query = query.where(_IS_ACCEPTED, particulars.c.national_id != "")
    found = fetch(connection, query, women.conditions(entries.c.woman_id))
    order = np.argsort(found["entry_id"])
    return dict(zip(women.current_ids(found["woman_id"][order]), found["national_id"][order], strict=True))


def with_national_id(connection: sa.Connection, number: str) -> set[str]:
    return set(connection.scalars(sa.select(worklist.c.patient_id).where(worklist.c.national_id == number)))


def state_national_id(change: Change, entry: int, number: str) -> None:
    own = {"entry_id": entry, "added_by": change.key, "national_id": number, "cells": ""}
    insert(change.connection, particulars, 1, Particulars.of(1).arrays() | own)


def read_kept_cells(connection: sa.Connection, origins: Ints) -> dict[int, dict[str, str]]:
    query = sa.select(*particulars.c["entry_id", "cells"]).where(particulars.c.cells != "")
    rows = rows_where(connection, query, among(particulars.c.entry_id, origins.tolist()))
    return {row.entry_id: json.loads(row.cells) for row in rows}


def possible_matches(connection: sa.Connection, rows: Entries, national_ids: Objects) -> set[str]:
    """Find the IDs of women whom these rows could be of, though the rows have other IDs."""
    query = sa.select(entries.c.filed_under).join_from(particulars, entries)
    bare = {number.lstrip("0") for number in national_ids if number}  # Excel drops leading zeros
    numbers = among(particulars.c.national_id, (zeros + number for number in bare for zeros in ("", "0", "00", "000")))
    found = {row.filed_under for row in rows_where(connection, query, numbers)}

    told = known(rows.name) & known(rows.birth_day)
    names = defaultdict(set)
    for name, born in zip(rows.name[told], rows.birth_day[told].tolist(), strict=True):
        names[born].add(name)
    ids, births = set(rows.patient_id), among(worklist.c.birth_day, names)
    namesakes = rows_where(connection, sa.select(*worklist.c["patient_id", "name", "birth_day"]), births)
    for her, name, born in (each for each in namesakes if each.patient_id not in ids):
        if any(name_key(name) == name_key(each) or is_nearly(name, each) for each in names[born]):
            found.add(her)

    told = known(rows.sample_id) & known(rows.day)
    samples = set(zip(rows.sample_id[told], rows.day[told].tolist(), strict=True))
    query = sa.select(*entries.c["filed_under", "sample_id", "day"]).where(_IS_ACCEPTED, entries.c.sample_id != "")
    of_those_days = rows_where(connection, query, among(entries.c.day, {day for _, day in samples}))
    found |= {her for her, sample_id, day in of_those_days if (sample_id, day) in samples}

    # The second of two women who came under one ID goes by that ID, with her name or site in brackets.
    parted = sa.select(identifiers.c.value).where(identifiers.c.value.like("% (%)"))
    return found | {her for her in connection.scalars(parted) if her.partition(" (")[0] in ids}


def names_by_id(connection: sa.Connection) -> dict[str, str]:
    return {row.patient_id: row.name for row in connection.execute(sa.select(*worklist.c["patient_id", "name"]))}


def has_carriers(connection: sa.Connection) -> bool:
    query = sa.select(entries.c.id).where(_IS_ACCEPTED, entries.c.risk_group.not_in(["", POPULATION]))
    return connection.scalar(query.limit(1)) is not None


def risk_groups_in_use(connection: sa.Connection) -> list[str]:
    query = sa.select(entries.c.risk_group).distinct().where(IS_CURRENT, entries.c.risk_group != "")
    return sorted(connection.scalars(query))


def _last_read(connection: sa.Connection, women: Women) -> defaultdict[str, int]:
    """Give, by ID, the latest change by which her report was signed or she was checked."""
    signed = sa.select(*reports.c["woman_id", "id"])
    last_read = defaultdict(int, last_checked(connection, women))
    for key, report in rows_where(connection, signed, women.conditions(reports.c.woman_id)):
        last_read[women.current_id[key]] = max(last_read[women.current_id[key]], report)
    return last_read


def unread_remarks(connection: sa.Connection, women: Women) -> list[tuple[str, float, str, bool]]:
    """List the remarks that have come since her last report was signed, or she was checked.

    Each has her ID, a day, its words, and whether it came with a sample.
    """
    query = sa.select(*entries.c["woman_id", "is_visit"], *particulars.c["added_by", "remarks"], audit.c.at)
    query = query.select_from(_WITH_ENTRIES.join(audit, audit.c.id == particulars.c.added_by))
    query = query.where(_IS_ACCEPTED, particulars.c.remarks != "").order_by(entries.c.id)
    rows = rows_where(connection, query, women.conditions(entries.c.woman_id))
    remarked = register.with_keys(connection, {row.woman_id for row in rows})
    last_read = _last_read(connection, remarked)
    found: dict[tuple[str, str, bool], float] = {}
    for key, is_visit, added_by, remarks, at in rows:
        for remark in remarks.splitlines() if added_by > last_read[women.current_id[key]] else ():
            found.setdefault((women.current_id[key], remark, bool(is_visit)), to_day(dt.datetime.fromisoformat(at)))
    return [(her, day, remark, is_visit) for (her, remark, is_visit), day in found.items()]


class NoteOnHerTube(NamedTuple):
    patient_id: str
    day: float
    words: str
    is_unread: bool


def notes_on_their_tubes(connection: sa.Connection, women: Women) -> list[NoteOnHerTube]:
    """List the notes on other tests of their samples, whichever came first, and by whatever way."""
    first: dict[tuple[str, TubeNote], messages.KeptNote] = {}
    for each in messages.kept_notes(connection, women.key_of):
        first.setdefault((women.current_id[women.key_of[each.patient_id]], each.note), each)
    if not first:
        return []
    noted = register.find(connection, {her for her, _ in first})
    query = sa.select(*entries.c["woman_id", "sample_id", "added_by"]).where(_IS_ACCEPTED, entries.c.sample_id != "")
    rows = sorted(rows_where(connection, query, noted.conditions(entries.c.woman_id)), key=lambda row: row.added_by)
    stored_by = {(noted.current_id[row.woman_id], row.sample_id): row.added_by for row in rows}
    last_read = _last_read(connection, noted)
    return [
        NoteOnHerTube(her, to_day(kept.at), note.words, max(kept.after, stored_by[tube]) >= last_read[her])
        for (her, note), kept in first.items()
        if (tube := (her, note.sample_id)) in stored_by
    ]


def said_of_samples(connection: sa.Connection, sample_ids: Iterable[str]) -> list[tuple[float | None, str, str]]:
    """Give the day, the specimen and the comment that the lab has for each of these samples."""
    query = sa.select(entries.c.day, *particulars.c["specimen", "comment"]).select_from(_WITH_ENTRIES)
    rows = rows_where(connection, query.where(_IS_ACCEPTED), among(entries.c.sample_id, sample_ids))
    return [(row.day, row.specimen, row.comment) for row in rows]


def filed_samples(connection: sa.Connection, samples: set[tuple[str, float]]) -> set[tuple[str, float]]:
    """Give those of these samples, each an ID and a day, that the lab has under some woman."""
    query = sa.select(*entries.c["sample_id", "day"]).where(_IS_ACCEPTED, entries.c.sample_id != "")
    of_those_days = rows_where(connection, query, among(entries.c.day, {day for _, day in samples}))
    return samples & {(row.sample_id, row.day) for row in of_those_days}


def owners_of_samples(connection: sa.Connection, sample_ids: Iterable[str]) -> list[tuple[str, str]]:
    """List those of these samples that the lab has, each with its woman's ID."""
    query = sa.select(*entries.c["sample_id", "woman_id"]).where(_IS_ACCEPTED)
    rows = rows_where(connection, query, among(entries.c.sample_id, sample_ids))
    women = register.with_keys(connection, {row.woman_id for row in rows})
    return sorted({(row.sample_id, women.current_id[row.woman_id]) for row in rows})


def disputed_samples(connection: sa.Connection, women: Women) -> list[tuple[str, float, str]]:
    """List each sample of theirs that a held row gives to another woman, with the same date and result.

    Each has her ID, the day that the row came, and the sample's ID.
    """

    def with_results(*conditions: sa.ColumnElement[bool]) -> sa.Select[Any]:
        query = sa.select(*entries.c["woman_id", "sample_id", "day"], *results.c["marker", "value"], audit.c.at)
        query = query.select_from(entries.join(results, results.c.entry_id == entries.c.id))
        query = query.join(audit, audit.c.id == entries.c.added_by)
        return query.where(IS_CURRENT, results.c.retired_by.is_(None), results.c.value.is_not(None), *conditions)

    def sample(row: sa.Row[Any]) -> tuple[str, float | None, str, float]:
        return row.sample_id, row.day, row.marker, row.value

    claims = defaultdict(list)
    is_held = sa.and_(entries.c.held_cause != "", entries.c.sample_id != "", entries.c.woman_id.is_not(None))
    for row in connection.execute(with_results(entries.c.id.in_(sa.select(entries.c.id).where(is_held)))):
        claims[sample(row)].append(row)
    days = {day for _, day, _, _ in claims if day is not None}
    found = (
        (women.current_id[row.woman_id], to_day(dt.datetime.fromisoformat(claim.at)), row.sample_id)
        for row in rows_where(connection, with_results(_IS_ACCEPTED), among(entries.c.day, days))
        for claim in claims.get(sample(row), ())
        if row.woman_id in women.keys and women.current_id.get(claim.woman_id) != women.current_id[row.woman_id]
    )
    return list(dict.fromkeys(found))


def has_a_row_held_since(connection: sa.Connection, women: Women, change: int) -> bool:
    """Say whether a row of theirs has been held since that change, and still is."""
    is_held = sa.and_(IS_CURRENT, entries.c.held_cause != "", entries.c.added_by > change)
    return bool(rows_where(connection, sa.select(entries.c.id).where(is_held), women.conditions(entries.c.woman_id)))


def women_like(
    connection: sa.Connection, patient_ids: Iterable[str], national_ids: Iterable[str], birth_days: Iterable[float]
) -> list[sa.Row[Any]]:
    """Find the listed women who have any of these, with who each is, and whether her recall is stopped."""
    query = sa.select(*worklist.c["patient_id", "name", "birth_day", "national_id", "is_stopped"])
    conditions = among(worklist.c.patient_id, patient_ids) + among(worklist.c.national_id, national_ids)
    return rows_where(connection, query, conditions + among(worklist.c.birth_day, birth_days))


def ids_with_held_rows(connection: sa.Connection) -> set[str]:
    held = sa.select(entries.c.id).where(entries.c.held_cause != "")
    women = sa.select(entries.c.woman_id).where(entries.c.id.in_(held), IS_CURRENT)
    query = sa.select(identifiers.c.value).where(identifiers.c.is_main, identifiers.c.retired_by.is_(None))
    return set(connection.scalars(query.where(identifiers.c.woman_id.in_(women))))


def flagged_among(connection: sa.Connection, patient_ids: Iterable[str]) -> list[sa.Row[Any]]:
    """Find those of these who are urgent, Severe or Elevated, with who each is."""
    is_flagged = sa.or_(worklist.c.is_urgent, worklist.c.standing.in_([int(Standing.ELEVATED), int(Standing.SEVERE)]))
    query = sa.select(*worklist.c["patient_id", "name", "birth_day", "national_id", "day"]).where(is_flagged)
    return rows_where(connection, query, among(worklist.c.patient_id, patient_ids))

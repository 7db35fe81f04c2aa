"""A lab's settings, and its own copies of the models and rules that it has used."""

import hashlib
import json
import secrets
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

import sqlalchemy as sa

from engine.core.datafiles import explained
from engine.domain.disease import Disease, bundled_diseases, usual_disease
from engine.store import audit, schema
from engine.store.changes import Change
from engine.store.lab_settings import BackupKey, Settings
from engine.triage.rules import Rules, completed

_IN_FORCE = sa.select(*schema.settings.c["key", "value"]).where(schema.settings.c.retired_by.is_(None))
# What the audit trail calls a change to each. Conversions are recorded with the risks that they change.
_AUDITED = {
    "second_person": audit.Kind.SETTING,
    "model": audit.Kind.MODEL,
    "second_model": audit.Kind.MODEL,
    **dict.fromkeys(("protocol", "protocols", "incidence"), audit.Kind.PROTOCOL),
    **dict.fromkeys(
        (
            "name",
            "address",
            "contact_name",
            "copies_invitations",
            "paper",
            "logo",
            "date_format",
            "markers",
            "comment_phrases",
            "national_number",
            "letters",
            "link",
            "prints_second_opinion",
        ),
        audit.Kind.SETTING,
    ),
}


@lru_cache(4)
def _parsed(rows: tuple[tuple[str, str], ...]) -> Settings:
    return Settings.model_validate({key: json.loads(value) for key, value in rows})


def read_settings(connection: sa.Connection) -> Settings:
    return _parsed(tuple((key, value) for key, value in connection.execute(_IN_FORCE)))


def changes_in_force(connection: sa.Connection) -> dict[str, int]:
    """Give the change that stored each setting."""
    return {row.key: row.added_by for row in connection.execute(_IN_FORCE.add_columns(schema.settings.c.added_by))}


def read_backup_key(connection: sa.Connection) -> BackupKey | None:
    """Read this setting alone, as the others may be those of a lab that has yet to be upgraded."""
    table = schema.settings
    value = connection.scalar(sa.select(table.c.value).where(table.c.key == "backup_key", table.c.retired_by.is_(None)))
    return BackupKey.model_validate_json(value) if value else None


def name_of(key: str) -> str:
    return key.replace("_", " ").capitalize()


def _differences(path: str, was: object, now: object) -> Iterator[str]:
    if isinstance(was, dict) and isinstance(now, dict):
        for key in {**was, **now}:
            yield from _differences(f"{path} › {key}", was.get(key), now.get(key))
    elif was != now:
        before, after = (
            "none" if value in (None, "") else json.dumps(value, ensure_ascii=False) for value in (was, now)
        )
        yield f"{path}: {before} → {after}"


def _described(connection: sa.Connection, key: str, value: object) -> object:
    """What a stored value stands for."""
    if key == "incidence":
        bundled = {name: each.incidence.model_dump(mode="json") for name, each in bundled_diseases().items()}
        return bundled | (value if isinstance(value, dict) else {})
    if key == "protocol":
        return value or "the default"
    if key == "protocols" and isinstance(value, dict):
        in_full = (completed(each, disease) for disease in bundled_diseases().values() for each in disease.protocols)
        return {each.name: each.model_dump(mode="json") for each in in_full} | value
    if key not in ("model", "second_model", "logo") or value is None:
        return value
    table = schema.definitions
    name, digest = connection.execute(sa.select(table.c.name, table.c.sha256).where(table.c.id == value)).one()
    return f"{name} ({digest[:8]})"


def change_settings(change: Change, **changes: object) -> None:
    """Store the settings that differ, with their old and new values in the audit trail."""
    connection, table = change.connection, schema.settings
    before = read_settings(connection)
    changed = Settings.model_validate(before.model_dump() | changes)
    earlier = before.model_dump(mode="json")
    for key, value in changed.model_dump(mode="json", include=set(changes)).items():
        if value == earlier[key]:
            continue
        name, by = name_of(key), change.key
        was, now = (_described(connection, key, each) for each in (earlier[key], value))
        if key in _AUDITED and (summary := "; ".join(_differences(name, was, now))):
            by = change.note(_AUDITED[key], summary)
        by = by or change.note(audit.Kind.SETTING, f"{name}: saved")
        connection.execute(table.update().where(table.c.key == key, table.c.retired_by.is_(None)).values(retired_by=by))
        connection.execute(table.insert().values(added_by=by, key=key, value=json.dumps(value)))


def keep_pseudonym_key(change: Change) -> bytes:
    """Give the key for pseudonyms, making it if there is none. A lab gets it at once, so that every backup has it."""
    if not (key := read_settings(change.connection).pseudonym_key):
        change_settings(change, pseudonym_key=(key := secrets.token_hex(32)))
    return bytes.fromhex(key)


def set_active_model(change: Change, key: int) -> None:
    """Make a model the active one. A second opinion that is turned off stays off."""
    settings = read_settings(change.connection)
    is_off = settings.model is not None and settings.second_model == settings.model
    change_settings(change, model=key, second_model=key if is_off else settings.second_model)


def settle_upgrade(change: Change) -> None:
    """Note that someone has chosen a model, so the lab is neither told of its upgrade nor offered the starter again."""
    settings = read_settings(change.connection)
    if settings.upgrade and not settings.upgrade.settled:
        model = _described(change.connection, "model", settings.model) or "the starter"
        change.record(audit.Kind.MODEL, f"Answered the notice of the upgrade; the active model is {model}")
        change_settings(change, upgrade=settings.upgrade.model_copy(update={"settled": True}))


def keep_definition(change: Change, kind: Literal["model", "rules", "logo"], name: str, content: bytes) -> int:
    """Give the key of the lab's copy of this content, making one if it has none."""
    connection, table, digest = change.connection, schema.definitions, hashlib.sha256(content).hexdigest()
    query = sa.select(table.c.id).where(table.c.sha256 == digest)
    if connection.scalar(query) is None:
        connection.execute(table.insert().values(sha256=digest, kind=kind, name=name, content=content))
        if kind == "model":
            change.note(audit.Kind.MODEL, f"Added the model {name} ({digest[:8]})")
    return int(connection.execute(query).scalar_one())


def keep_rules(change: Change, rules: Rules) -> int:
    return keep_definition(change, "rules", rules.population.name, rules.model_dump_json().encode())


def read_rules(connection: sa.Connection, key: int, disease: Disease | None = None) -> Rules:
    """Read the rules that a risk was given under. `disease` is that of its model."""
    return _stored_rules(read_definition(connection, key), disease or usual_disease())


def _stored_rules(content: bytes, disease: Disease) -> Rules:
    """Up to lab format 0005, rules named no disease, had every disease's incidence, and lacked some critical rules."""
    with explained("The lab's stored protocol"):
        fields = json.loads(content)
        if "disease" in fields:
            return Rules.model_validate(fields)
        rules = Rules.model_validate(fields | {"disease": disease, "incidence": fields["incidence"][disease.name]})
    in_full = {whose: completed(getattr(rules, whose), disease) for whose in ("population", "carriers")}
    groups = {name: completed(protocol, disease) for name, protocol in rules.groups.items()}
    return rules.model_copy(update=in_full | {"groups": groups})


def has_damaged_definition(connection: sa.Connection) -> bool:
    rows = connection.execute(sa.select(*schema.definitions.c["sha256", "content"]))
    return any(hashlib.sha256(content).hexdigest() != digest for digest, content in rows)


def read_definition(connection: sa.Connection, key: int) -> bytes:
    query = sa.select(schema.definitions.c.content).where(schema.definitions.c.id == key)
    return bytes(connection.execute(query).scalar_one())


def read_models(connection: sa.Connection) -> list[bytes]:
    """Read the file of every model that the lab has kept, the latest first."""
    table = schema.definitions
    return list(
        connection.scalars(sa.select(table.c.content).where(table.c.kind == "model").order_by(table.c.id.desc()))
    )

"""A lab's settings, and its own copies of the models and rules that it has used."""

import hashlib
import json
from typing import Literal

import sqlalchemy as sa

from engine.catalogue import Marker
from engine.datafiles import Data
from engine.store import schema
from engine.triage.rules import DEFAULT_PROTOCOL


class Settings(Data):
    name: str = ""
    address: str = ""
    paper: Literal["a4", "letter"] = "a4"
    protocol: str = DEFAULT_PROTOCOL
    model: int | None = None  # fixed at the first import, so that a new release never switches it
    second_model: int | None = None  # likewise. The active model here means that there is no second opinion
    markers: list[Marker] = []
    mappings: dict[str, dict[str, str]] = {}  # the roles last given to the columns of each set of headers


def read_settings(connection: sa.Connection) -> Settings:
    rows = connection.execute(sa.select(schema.settings))
    return Settings.model_validate({key: json.loads(value) for key, value in rows})


def change_settings(connection: sa.Connection, **changes: object) -> None:
    changed = Settings.model_validate(read_settings(connection).model_dump() | changes)
    for key, value in changed.model_dump(mode="json", include=set(changes)).items():
        connection.execute(schema.settings.delete().where(schema.settings.c.key == key))
        connection.execute(schema.settings.insert().values(key=key, value=json.dumps(value)))


def keep_definition(connection: sa.Connection, kind: Literal["model", "rules"], name: str, content: bytes) -> int:
    table, digest = schema.definitions, hashlib.sha256(content).hexdigest()
    query = sa.select(table.c.id).where(table.c.sha256 == digest)
    if connection.scalar(query) is None:
        connection.execute(table.insert().values(sha256=digest, kind=kind, name=name, content=content))
    return int(connection.execute(query).scalar_one())


def read_definition(connection: sa.Connection, key: int) -> bytes:
    query = sa.select(schema.definitions.c.content).where(schema.definitions.c.id == key)
    return bytes(connection.execute(query).scalar_one())


def read_models(connection: sa.Connection) -> list[bytes]:
    """The latest first."""
    table = schema.definitions
    return list(
        connection.scalars(sa.select(table.c.content).where(table.c.kind == "model").order_by(table.c.id.desc()))
    )

"""Women get keys and identifiers; calls, fingerprints and seals are stored.

What needs models or triage is in `service/upkeep/upgrading.py`, which runs next in the same transaction.
Rows that are new here name the upgrade's audit record, which is made next.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

UPGRADE = "(SELECT coalesce(max(id), 0) + 1 FROM audit)"
HER_KEY = "(SELECT woman_id FROM identifiers WHERE kind = 'hospital' AND value = old.patient_id AND retired_by IS NULL)"
CATEGORY_OF_VERDICT = (
    "CASE WHEN verdict LIKE 'Normal%' THEN 1 WHEN verdict LIKE 'Intermediate%' THEN 2 "
    "WHEN verdict LIKE 'Elevated%' THEN 4 WHEN verdict LIKE 'Severe%' THEN 5 ELSE 3 END"
)
RETIRING = ("settings", "identifiers", "merges", "entries", "results", "risks", "events", "report_changes")
NEW_AND_FIXED = ("women", "audit_women", "seals", "regrades", "calls", "call_steps")


def _required(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _numbers(*names: str) -> list[sa.Column[float]]:
    return [sa.Column(name, sa.Float) for name in names]


def _naming(table: str, name: str, nullable: bool = False, primary_key: bool = False) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, sa.ForeignKey(f"{table}.id"), nullable=nullable, primary_key=primary_key)


def _added() -> list[sa.Column[int]]:
    return [sa.Column("id", sa.Integer, primary_key=True), _naming("audit", "added_by")]


def _lifetime() -> list[sa.Column[int]]:
    return [*_added(), _naming("audit", "retired_by", nullable=True)]


def _rebuild(name: str, *columns: sa.Column[Any], **sources: str) -> None:
    """Give a table these columns, each filled from its expression in `sources` or else from its old self."""
    op.create_table(f"new_{name}", *columns)
    names = ", ".join(f'"{column.name}"' for column in columns)
    values = ", ".join(sources.get(column.name, f'old."{column.name}"') for column in columns)
    op.execute(f"INSERT INTO new_{name} ({names}) SELECT {values} FROM {name} AS old")
    op.drop_table(name)
    op.rename_table(f"new_{name}", name)


def _refuse(table: str, name: str, when: str) -> None:
    op.execute(f"CREATE TRIGGER {table}_{name} BEFORE {when} BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END")


def _give_women_keys() -> None:
    """An ID that 0001 merged away had its rows moved, so it becomes one more identifier of the woman who was kept."""
    op.rename_table("women", "worklist")
    op.create_table("women", *_added())
    op.create_table(
        "identifiers",
        *_lifetime(),
        _naming("women", "woman_id"),
        *_required(sa.Text, "kind", "value", "match_key"),
        *_required(sa.Boolean, "is_main"),
    )
    op.create_index(
        "identifiers_once", "identifiers", ["kind", "value"], unique=True, sqlite_where=sa.text("retired_by IS NULL")
    )
    op.create_table("merges", *_lifetime(), _naming("women", "dropped_id"), _naming("women", "kept_id"))

    connection = op.get_bind()
    kept: dict[str, str] = {}
    for was, now in connection.execute(
        sa.text("SELECT was, now FROM amendments WHERE field = 'patient_id' ORDER BY id")
    ):
        kept = {old: now if later == was else later for old, later in kept.items()} | {was: now}
    ids = connection.execute(sa.text("SELECT DISTINCT patient_id, id_key FROM entries WHERE patient_id != ''")).all()
    if not ids:
        return
    keys = {her: key for key, her in enumerate(sorted(her for her, _ in ids if her not in kept), 1)}
    connection.execute(sa.text(f"INSERT INTO women VALUES (:key, {UPGRADE})"), [{"key": key} for key in keys.values()])
    connection.execute(
        sa.text(f"INSERT INTO identifiers VALUES (NULL, {UPGRADE}, NULL, :key, 'hospital', :her, :match, :is_main)"),
        [
            {"key": keys[kept.get(her, her)], "her": her, "match": match, "is_main": her not in kept}
            for her, match in ids
        ],
    )


def _file_rows_under_women() -> None:
    _rebuild(
        "entries",
        *_lifetime(),
        _naming("imports", "source", nullable=True),
        _naming("entries", "origin_id", nullable=True),
        _naming("women", "woman_id", nullable=True),
        *_required(sa.Text, "filed_under", "name", "risk_group", "menopause"),
        *_required(sa.Boolean, "is_visit"),
        *_numbers("birth_day", "day", "age", "diagnosis_day", "diagnosis_age"),
        *_required(sa.Text, "sample_id", "platform", "lot", "site", "outcome", "sheet"),
        *_required(sa.Integer, "row"),
        *_required(sa.Text, "held_cell", "held_role", "held_cause"),
        origin_id="NULL",
        woman_id=HER_KEY,
        filed_under="old.patient_id",
    )
    _rebuild(
        "events",
        *_lifetime(),
        _naming("women", "woman_id"),
        *_required(sa.Text, "kind", "note"),
        *_numbers("day", "time", "until"),
        woman_id=HER_KEY,
    )
    _rebuild(
        "amendments",
        *_added(),
        _naming("women", "woman_id"),
        *_required(sa.Text, "field", "was", "now", "told"),
        woman_id=HER_KEY,
    )
    _rebuild(
        "reports",
        _naming("audit", "id", primary_key=True),
        _naming("women", "woman_id"),
        sa.Column("number", sa.Text, nullable=False, unique=True),
        *_required(sa.Text, "patient_id", "basis", "sample", "verdict", "file_name", "sha256"),
        *_required(sa.Integer, "standing"),
        *_numbers("time"),
        *_required(sa.Text, "sources"),
        _naming("reports", "replaced_by", nullable=True),
        woman_id=HER_KEY,
        standing=CATEGORY_OF_VERDICT,
    )
    op.create_table("audit_women", *_added(), _naming("women", "woman_id"))
    op.execute(
        "INSERT INTO audit_women (added_by, woman_id) SELECT * FROM ("
        "SELECT added_by AS change, woman_id FROM entries UNION SELECT retired_by, woman_id FROM entries "
        "UNION SELECT added_by, woman_id FROM events UNION SELECT added_by, woman_id FROM amendments "
        "UNION SELECT id, woman_id FROM reports) WHERE change IS NOT NULL AND woman_id IS NOT NULL"
    )


def _add_calls() -> None:
    op.create_table(
        "calls",
        *_added(),
        _naming("women", "woman_id"),
        *_required(sa.Text, "call_for", "cause"),
        _naming("audit", "raised_by"),
        _naming("entries", "sample_id", nullable=True),
        _naming("audit", "scan_id", nullable=True),
    )
    op.create_table(
        "call_steps",
        *_added(),
        _naming("calls", "call_id"),
        *_required(sa.Text, "state", "answer"),
        _naming("audit", "answered_by", nullable=True),
        *_numbers("time", "due_day"),
    )
    op.create_table(
        "regrades",
        _naming("risks", "risk_id", primary_key=True),
        _naming("audit", "added_by"),
        *_required(sa.Integer, "category", "managed_as"),
        *_numbers("due_day"),
        *_required(sa.Text, "action", "notes"),
    )
    for name, kind in (("flagged_as", sa.Integer), ("fingerprint", sa.BigInteger), ("tells_of_held_row", sa.Boolean)):
        op.add_column("risks", sa.Column(name, kind, nullable=False, server_default="0"))
    op.execute("UPDATE risks SET tells_of_held_row = 1 WHERE instr(notes, 'Held back')")
    for name, kind in (("cause_gone", sa.Boolean), ("rules_id", sa.Integer)):
        op.add_column("worklist", sa.Column(name, kind, nullable=False, server_default="0"))


def _prepare_for_seals() -> None:
    op.add_column("audit", sa.Column("permission", sa.Text, nullable=False, server_default=""))
    op.create_table("seals", _naming("audit", "id", primary_key=True), *_required(sa.Text, "added", "retired"))
    _rebuild(
        "settings", *_lifetime(), *_required(sa.Text, "key", "value"), id="NULL", added_by=UPGRADE, retired_by="NULL"
    )
    _rebuild(
        "troubled_rows",
        _naming("entries", "entry_id", primary_key=True),
        _naming("audit", "added_by"),
        *_required(sa.Text, "signature", "cells"),
        *_required(sa.Boolean, "dismissed", "corrected"),
        added_by="(SELECT added_by FROM entries WHERE id = old.entry_id)",
    )
    # 0001 marked the rows of an undone import as retired by the import itself.
    for table in ("entries", "results", "risks", "report_changes"):
        op.execute(
            f"UPDATE {table} SET retired_by = (SELECT undone_by FROM imports WHERE id = {table}.retired_by) "
            "WHERE retired_by IN (SELECT id FROM imports WHERE undone_by IS NOT NULL)"
        )


def _add_indexes() -> None:
    for table in (*RETIRING, "women", "audit_women", "troubled_rows", "regrades", "amendments", "calls", "call_steps"):
        op.create_index(f"{table}_by_change", table, ["added_by"])
    for table, column in {**dict.fromkeys(RETIRING, "retired_by"), "reports": "replaced_by"}.items():
        op.create_index(f"{table}_by_retirement", table, [column], sqlite_where=sa.text(f"{column} IS NOT NULL"))
    for table in ("identifiers", "audit_women", "entries", "events", "amendments", "reports", "calls"):
        op.create_index(f"{table}_by_woman", table, ["woman_id"])
    op.create_index("identifiers_by_match", "identifiers", ["match_key"])
    op.create_index("entries_by_day", "entries", ["day"])
    op.create_index("amendments_by_field", "amendments", ["field"])
    op.create_index("call_steps_by_call", "call_steps", ["call_id"])


def _add_triggers() -> None:
    for table in (*NEW_AND_FIXED, "amendments"):
        _refuse(table, "no_update", f"UPDATE ON {table}")
    for table in (*NEW_AND_FIXED, "amendments", "settings", "identifiers", "merges", "entries", "events", "reports"):
        _refuse(table, "no_delete", f"DELETE ON {table}")
    frozen = "id, woman_id, number, patient_id, basis, sample, verdict, file_name, sha256, standing, time, sources"
    _refuse("reports", "no_update", f"UPDATE OF {frozen} ON reports")
    _refuse("reports", "replaced_once", "UPDATE ON reports WHEN OLD.replaced_by IS NOT NULL")


def upgrade() -> None:
    _give_women_keys()
    _file_rows_under_women()
    _add_calls()
    _prepare_for_seals()
    _add_indexes()
    _add_triggers()

"""The tables as they are today. A change here needs a migration, and a test holds the two together.

Nothing that an import stores is edited or deleted. A row names the import that added it and, once it no longer
stands, the import that retired it; undoing an import is the reverse of both.
"""

import sqlalchemy as sa

REVISION = "0001"
metadata = sa.MetaData()


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]


def _numbers(*names: str) -> list[sa.Column[float]]:
    return [sa.Column(name, sa.Float) for name in names]


def _lifetime() -> list[sa.Column[int]]:
    return [
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("added_by", sa.ForeignKey("imports.id"), nullable=False),
        sa.Column("retired_by", sa.ForeignKey("imports.id")),
    ]


settings = sa.Table("settings", metadata, sa.Column("key", sa.Text, primary_key=True), *_texts("value"))

# Every model, and every set of protocols with incidence, that a risk has been made with.
definitions = sa.Table(
    "definitions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("sha256", sa.Text, nullable=False, unique=True),
    *_texts("kind", "name"),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

imports = sa.Table(
    "imports",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    *_texts("file_name", "file_hash", "imported_at", "imported_by", "summary", "layout"),
    sa.Column("undone_at", sa.Text),
)

# Days are counted from 1 January 1970.
entries = sa.Table(
    "entries",
    metadata,
    *_lifetime(),
    *_texts("patient_id", "id_key", "name", "risk_group", "menopause"),
    sa.Column("is_visit", sa.Boolean, nullable=False),
    *_numbers("birth_day", "day", "age", "diagnosis_day", "diagnosis_age"),
    *_texts("sample_id", "platform", "lot", "site", "outcome", "sheet"),
    sa.Column("row", sa.Integer, nullable=False),
    *_texts("held_cell", "held_role", "held_cause"),
    sa.Index("entries_by_woman", "id_key"),
    sa.Index("entries_by_import", "added_by"),
)

# The cells of each entry that was held back, dismissed or corrected.
troubled_rows = sa.Table(
    "troubled_rows",
    metadata,
    sa.Column("entry_id", sa.ForeignKey("entries.id"), primary_key=True),
    *_texts("signature", "cells"),
    sa.Column("dismissed", sa.Boolean, nullable=False),
    sa.Column("corrected", sa.Boolean, nullable=False),
)

results = sa.Table(
    "results",
    metadata,
    *_lifetime(),
    sa.Column("entry_id", sa.ForeignKey("entries.id"), nullable=False),
    *_texts("marker", "qualifier", "flag", "reported", "raw", "column"),
    *_numbers("value"),
    sa.Index("results_by_entry", "entry_id"),
)

# One for each visit, under the first entry that describes it.
risks = sa.Table(
    "risks",
    metadata,
    *_lifetime(),
    sa.Column("entry_id", sa.ForeignKey("entries.id"), nullable=False),
    *_numbers("score", "risk", "prior", "due_day"),
    sa.Column("category", sa.Integer, nullable=False),
    sa.Column("managed_as", sa.Integer, nullable=False),
    sa.Column("complete", sa.Boolean, nullable=False),
    *_texts("action", "notes", "protocol", "software"),
    sa.Column("model_id", sa.ForeignKey("definitions.id"), nullable=False),
    sa.Column("rules_id", sa.ForeignKey("definitions.id"), nullable=False),
    *_numbers("second_risk"),
    sa.Column("second_category", sa.Integer, nullable=False),
    sa.Column("second_model_id", sa.ForeignKey("definitions.id"), nullable=False),
    sa.Index("risks_by_entry", "entry_id"),
)

# Each woman's latest standing. It is derived from the tables above, so that the worklist opens at once.
women = sa.Table(
    "women",
    metadata,
    sa.Column("patient_id", sa.Text, primary_key=True),
    *_texts("name"),
    sa.Column("standing", sa.Integer, nullable=False),
    sa.Column("waiting", sa.Boolean, nullable=False),
    *_numbers("age", "day", "risk", "due_day"),
)

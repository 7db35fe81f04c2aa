"""The tables as they are today. A change here needs a migration, and a test holds the two together.

No clinical record is edited or deleted. A row names the audit record of the change that added it and, once it no
longer stands, that of the change that retired it; undoing an import is the reverse of both.
"""

import sqlalchemy as sa

REVISION = "0002"
metadata = sa.MetaData()


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]


def _numbers(*names: str) -> list[sa.Column[float]]:
    return [sa.Column(name, sa.Float) for name in names]


def _lifetime() -> list[sa.Column[int]]:
    return [
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("added_by", sa.ForeignKey("audit.id"), nullable=False),
        sa.Column("retired_by", sa.ForeignKey("audit.id")),
    ]


settings = sa.Table("settings", metadata, sa.Column("key", sa.Text, primary_key=True), *_texts("value"))

# The name under which each of the operating system's accounts signs.
people = sa.Table("people", metadata, sa.Column("account", sa.Text, primary_key=True), *_texts("name"))

# Triggers refuse any change to a row, and each seal covers the one before.
audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    *_texts("at", "account", "person", "kind", "patient_id", "summary", "reason", "seal"),
    sa.Index("audit_by_kind", "kind"),
)

# Every model, logo, and set of protocols with incidence, that the lab has used.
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
    sa.Column("id", sa.ForeignKey("audit.id"), primary_key=True),
    *_texts("file_name", "file_hash", "summary", "layout"),
    sa.Column("undone_by", sa.ForeignKey("audit.id")),
)

# Days are counted from 1 January 1970.
entries = sa.Table(
    "entries",
    metadata,
    *_lifetime(),
    sa.Column("source", sa.ForeignKey("imports.id")),  # none if it was entered by hand
    *_texts("patient_id", "id_key", "name", "risk_group", "menopause"),
    sa.Column("is_visit", sa.Boolean, nullable=False),
    *_numbers("birth_day", "day", "age", "diagnosis_day", "diagnosis_age"),
    *_texts("sample_id", "platform", "lot", "site", "outcome", "sheet"),
    sa.Column("row", sa.Integer, nullable=False),
    *_texts("held_cell", "held_role", "held_cause"),
    sa.Index("entries_by_woman", "id_key"),
    sa.Index("entries_by_import", "added_by"),
    sa.Index("entries_by_day", "day"),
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
    sa.Column("amended", sa.Boolean, nullable=False),  # what retired it was an amendment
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
    sa.Column("raised_by", sa.ForeignKey("audit.id"), nullable=False),  # with which the visit reached its category
    *_texts("action", "notes", "protocol", "software"),
    sa.Column("model_id", sa.ForeignKey("definitions.id"), nullable=False),
    sa.Column("rules_id", sa.ForeignKey("definitions.id"), nullable=False),
    *_numbers("second_risk"),
    sa.Column("second_category", sa.Integer, nullable=False),
    sa.Column("second_model_id", sa.ForeignKey("definitions.id"), nullable=False),
    sa.Index("risks_by_entry", "entry_id"),
)

# Scans, reviews, pauses and stops. One audit record adds one.
events = sa.Table(
    "events",
    metadata,
    *_lifetime(),
    *_texts("patient_id", "kind", "note"),
    *_numbers("day", "time", "until"),
    sa.Index("events_by_woman", "patient_id"),
)

# What each amendment changed, for each woman that it touched. `field` is a marker or a column of `entries`.
amendments = sa.Table(
    "amendments",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("added_by", sa.ForeignKey("audit.id"), nullable=False),
    *_texts("patient_id", "field", "was", "now"),
    *_texts("told"),  # as her report puts it, naming no other woman
    sa.Index("amendments_by_woman", "patient_id"),
    sa.Index("amendments_by_field", "field"),
)

# Issued reports, each under the audit record of its signature. Triggers refuse all but setting `replaced_by`, once.
reports = sa.Table(
    "reports",
    metadata,
    sa.Column("id", sa.ForeignKey("audit.id"), primary_key=True),
    sa.Column("number", sa.Text, nullable=False, unique=True),
    *_texts("patient_id", "basis", "sample", "verdict", "file_name", "sha256"),
    *_numbers("time"),  # of the latest visit in it
    *_texts("sources"),  # JSON: the keys of its results, risks and events
    sa.Column("replaced_by", sa.ForeignKey("reports.id")),
    sa.Index("reports_by_woman", "patient_id"),
)
report_files = sa.Table(
    "report_files",
    metadata,
    sa.Column("report_id", sa.ForeignKey("reports.id"), primary_key=True),
    sa.Column("pdf", sa.LargeBinary, nullable=False),
)

# Each change that has made an issued report wrong.
report_changes = sa.Table(
    "report_changes",
    metadata,
    *_lifetime(),
    sa.Column("report_id", sa.ForeignKey("reports.id"), nullable=False),
    sa.Index("report_changes_by_report", "report_id"),
)

# Each woman's latest standing. It is derived from the tables above, so that the worklist opens at once.
women = sa.Table(
    "women",
    metadata,
    sa.Column("patient_id", sa.Text, primary_key=True),
    *_texts("name"),
    sa.Column("standing", sa.Integer, nullable=False),
    sa.Column("waiting", sa.Boolean, nullable=False),
    *_numbers("birth_day", "age", "day", "risk", "due_day", "paused_until"),
    sa.Column("need", sa.Integer, nullable=False),
    sa.Column("urgency", sa.Integer, nullable=False),
    sa.Column("sign_off", sa.Integer, nullable=False),
    *_texts("action", "pathway", "basis"),
)

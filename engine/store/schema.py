"""The tables as they are today. A change here needs a migration, and a test holds the two together.

No clinical record is edited or deleted. A row names the audit record of the change that added it and, once it no
longer stands, that of the change that retired it; undoing an import or a merge is the reverse of both. A table that
holds such rows belongs in `seals.SEALED`.
"""

import sqlalchemy as sa

REVISION = "0006"
metadata = sa.MetaData()


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]


def _numbers(*names: str) -> list[sa.Column[float]]:
    return [sa.Column(name, sa.Float) for name in names]


def _later_texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False, server_default="") for name in names]


def _later_truths(*names: str) -> list[sa.Column[bool]]:
    return [sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()) for name in names]


def _added_by() -> sa.Column[int]:
    return sa.Column("added_by", sa.ForeignKey("audit.id"), nullable=False)


def _added() -> list[sa.Column[int]]:
    return [sa.Column("id", sa.Integer, primary_key=True), _added_by()]


def _lifetime() -> list[sa.Column[int]]:
    return [*_added(), sa.Column("retired_by", sa.ForeignKey("audit.id"))]


def _woman(name: str = "woman_id") -> sa.Column[int]:
    return sa.Column(name, sa.ForeignKey("women.id"), nullable=False)


settings = sa.Table("settings", metadata, *_lifetime(), *_texts("key", "value"))

# The name under which each of the operating system's accounts signs.
people = sa.Table("people", metadata, sa.Column("account", sa.Text, primary_key=True), *_texts("name"))

# Triggers refuse any change to a row, and each seal covers the one before.
audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    *_texts("at", "account", "person", "kind", "patient_id", "summary", "reason", "seal"),
    *_texts("permission"),  # none in records from lab format 0001
    sa.Index("audit_by_kind", "kind"),
)
audit_women = sa.Table("audit_women", metadata, *_added(), _woman())

# For each audit record, a hash of the rows that it added and one of those that it retired.
seals = sa.Table(
    "seals", metadata, sa.Column("id", sa.ForeignKey("audit.id"), primary_key=True), *_texts("added", "retired")
)

women = sa.Table("women", metadata, *_added())
identifiers = sa.Table(
    "identifiers",
    metadata,
    *_lifetime(),
    _woman(),
    *_texts("kind", "value", "match_key"),
    sa.Column("is_main", sa.Boolean, nullable=False),  # she goes by it
    sa.Index("identifiers_once", "kind", "value", unique=True, sqlite_where=sa.text("retired_by IS NULL")),
    sa.Index("identifiers_by_match", "match_key"),
)
merges = sa.Table("merges", metadata, *_lifetime(), _woman("dropped_id"), _woman("kept_id"))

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
    *_later_truths("is_history"),  # its results had been reported and dealt with before
)

# A row of a file, or a form: a sample, facts about the woman, or both. Days are counted from 1 January 1970.
entries = sa.Table(
    "entries",
    metadata,
    *_lifetime(),
    sa.Column("source", sa.ForeignKey("imports.id")),  # none if it was entered by hand
    sa.Column("origin_id", sa.ForeignKey("entries.id")),  # the entry of which it is a corrected copy
    sa.Column("woman_id", sa.ForeignKey("women.id")),  # none for a held row with no ID
    *_texts("filed_under", "name", "risk_group", "menopause"),
    sa.Column("is_visit", sa.Boolean, nullable=False),
    *_numbers("birth_day", "day", "age", "diagnosis_day", "diagnosis_age"),
    *_texts("sample_id", "platform", "lot", "site", "outcome", "sheet"),
    sa.Column("row", sa.Integer, nullable=False),
    *_texts("held_cell", "held_role", "held_cause"),
    *(sa.Column(name, sa.Text, nullable=False, server_default="") for name in ("visit_type", "histology")),
    *_numbers("followed_to_day", "followed_to_age"),
    sa.Index("entries_by_day", "day"),
)

# The cells of each entry that was held back, dismissed or corrected.
troubled_rows = sa.Table(
    "troubled_rows",
    metadata,
    sa.Column("entry_id", sa.ForeignKey("entries.id"), primary_key=True),
    _added_by(),
    *_texts("signature", "cells"),
    sa.Column("dismissed", sa.Boolean, nullable=False),
    sa.Column("corrected", sa.Boolean, nullable=False),
    sa.Column("held_for", sa.Integer, nullable=False, server_default="0"),
    sa.Column("has_alarm", sa.Boolean, nullable=False, server_default=sa.false()),
)

# The rest of an entry's row, under the key that it was first stored with. `cells` is JSON, by header.
particulars = sa.Table(
    "particulars",
    metadata,
    sa.Column("entry_id", sa.ForeignKey("entries.id"), primary_key=True),
    _added_by(),
    *_texts("national_id", "remarks", "cells"),
    *_later_texts("requester", "location", "specimen", "comment"),
    *_numbers("minute_taken", "received"),  # from midnight; a day, with its fraction
    sa.Index("particulars_by_national_id", "national_id"),
)

# The register's statements about a woman, each from its day. The codes are those of `domain/details.py`.
details = sa.Table(
    "details",
    metadata,
    *_lifetime(),
    _woman(),
    *_texts("detail", "value"),
    *_numbers("day"),
    sa.Column("by_hand", sa.Boolean, nullable=False),
)

# Each letter that was printed or saved. `content` is JSON: its words, and its doctor's copy.
letters = sa.Table(
    "letters",
    metadata,
    *_added(),
    _woman(),
    *_texts("kind", "wording", "occasion", "content"),
    *_numbers("day"),
)

# The choices that the lab remembers, by the key of the import's question.
answers = sa.Table("answers", metadata, *_lifetime(), *_texts("question", "choice"))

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
    sa.Column("flagged_as", sa.Integer, nullable=False),
    sa.Column("fingerprint", sa.BigInteger, nullable=False),
    sa.Column("tells_of_held_row", sa.Boolean, nullable=False),
    sa.Index("risks_by_entry", "entry_id"),
)

# What an upgrade lists a risk as, where a new critical rule raises it. The risk itself is left as it was.
regrades = sa.Table(
    "regrades",
    metadata,
    sa.Column("risk_id", sa.ForeignKey("risks.id"), primary_key=True),
    sa.Column("added_by", sa.ForeignKey("audit.id"), primary_key=True),
    sa.Column("category", sa.Integer, nullable=False),
    sa.Column("managed_as", sa.Integer, nullable=False),
    *_numbers("due_day"),
    *_texts("action", "notes"),
    sa.Column("flagged_as", sa.Integer, nullable=False),  # 0 where it is the risk's own
)

# The codes are those of `pathway/calls.py`.
calls = sa.Table(
    "calls",
    metadata,
    *_added(),
    _woman(),
    *_texts("call_for", "cause"),
    sa.Column("raised_by", sa.ForeignKey("audit.id"), nullable=False),
    sa.Column("sample_id", sa.ForeignKey("entries.id")),
    sa.Column("scan_id", sa.ForeignKey("audit.id")),
)
call_steps = sa.Table(
    "call_steps",
    metadata,
    *_added(),
    sa.Column("call_id", sa.ForeignKey("calls.id"), nullable=False),
    *_texts("state", "answer"),
    sa.Column("answered_by", sa.ForeignKey("audit.id")),
    *_numbers("time", "due_day"),
    sa.Index("call_steps_by_call", "call_id"),
)

# Scans, referrals, reviews, contacts, pauses and stops. One audit record adds one.
events = sa.Table(
    "events",
    metadata,
    *_lifetime(),
    _woman(),
    *_texts("kind", "note"),
    *_numbers("day", "time", "until"),
    *_later_truths("puts_off_scan"),
)

# Her results as they stood when an event was recorded or a call closed. `levels` is JSON, by sample and marker.
results_seen = sa.Table(
    "results_seen",
    metadata,
    *_added(),
    _woman(),
    sa.Column("seen_by", sa.ForeignKey("audit.id"), nullable=False),  # it differs only where an upgrade added the row
    *_texts("levels"),
)

# What each amendment changed, for each woman that it touched. `field` is a marker or a column of `entries`.
amendments = sa.Table(
    "amendments",
    metadata,
    *_added(),
    _woman(),
    *_texts("field", "was", "now"),
    *_texts("told"),  # as her report puts it, naming no other woman
    sa.Index("amendments_by_field", "field"),
)

# Issued reports, each under the audit record of its signature. Triggers refuse all but setting `replaced_by`, once.
reports = sa.Table(
    "reports",
    metadata,
    sa.Column("id", sa.ForeignKey("audit.id"), primary_key=True),
    _woman(),
    sa.Column("number", sa.Text, nullable=False, unique=True),
    *_texts("patient_id", "basis", "sample", "verdict", "file_name", "sha256"),  # `verdict` is only for people to read
    sa.Column("standing", sa.Integer, nullable=False),
    *_numbers("time"),  # of the latest visit in it
    *_texts("sources"),  # JSON: the keys of its results, risks and events
    sa.Column("replaced_by", sa.ForeignKey("reports.id")),
)

# What each report says. `content` is a `ReportData`, as JSON.
report_data = sa.Table(
    "report_data",
    metadata,
    sa.Column("report_id", sa.ForeignKey("reports.id"), primary_key=True),
    _added_by(),  # its signature, or the upgrade that worked it out
    *_texts("content"),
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

# The link's log. It is no clinical record, so it is neither audited nor sealed: a message must be on disk before it is
# acknowledged, and a stranger's must be purged. The states are those of `domain/logged_messages.py`.
messages = sa.Table(
    "messages",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    *_texts("at", "changed_at"),  # in UTC
    sa.Column("report_id", sa.ForeignKey("reports.id")),  # of one that goes out
    *_texts("route", "sender", "control_id", "kind", "sha256"),
    sa.Column("reuses_id", sa.Boolean, nullable=False),
    *_texts("state", "patient_id", "outcome"),
    sa.Column("content", sa.LargeBinary, nullable=False),
    sa.Column("notes", sa.Text),  # JSON: the audit record that it followed, and its notes on other tests
    sa.Index("messages_with_notes", "patient_id", sqlite_where=sa.text("notes IS NOT NULL")),
    sa.Index("messages_by_control_id", "control_id"),
    sa.Index("messages_by_patient_id", "patient_id"),
    sa.Index("messages_by_state", "state"),
    sa.Index("messages_by_report_id", "report_id", sqlite_where=sa.text("report_id IS NOT NULL")),
)

# Each woman's latest standing. It is derived from the tables above, so that the worklist opens at once.
worklist = sa.Table(
    "worklist",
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
    sa.Column("cause_gone", sa.Boolean, nullable=False),
    sa.Column("rules_id", sa.Integer, nullable=False),  # that it was derived under
    *_later_texts("national_id", "sample_ids", "marker", "result"),
    *_numbers("booked_day"),
    *_later_truths("is_urgent", "is_stopped", "is_referred", "has_repeat"),
    *_later_texts("risk_group", "answer", "phone", "email", "gp_phone", "gp_email", "levels", "other_results"),
    *_numbers("level", "test_due_day", "histology_due_day"),
    *_numbers("meeting_day", "surgery_day", "tubes_day", "review_due_day", "consent_day"),
    *_later_truths("is_outside_ages"),
)


def _index_by_change_and_woman(table: sa.Table) -> None:
    for column, name in (("added_by", "change"), ("woman_id", "woman")):
        if column in table.c:
            sa.Index(f"{table.name}_by_{name}", table.c[column])
    for column in {"retired_by", "replaced_by"}.intersection(table.c.keys()):
        sa.Index(f"{table.name}_by_retirement", table.c[column], sqlite_where=table.c[column].is_not(None))


for _table in metadata.tables.values():
    _index_by_change_and_woman(_table)

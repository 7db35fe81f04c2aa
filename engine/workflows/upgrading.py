"""Bring a lab of format 0001 under the critical rules and, if it never chose a model, onto the new starters."""

from collections.abc import Callable
from pathlib import Path

import sqlalchemy as sa

from engine.columns import is_among, known
from engine.formatting import counted
from engine.methods.changepoint.parameters import DefaultParameters
from engine.store import audit, ledger
from engine.store.risks import read_risks, stored_for
from engine.store.settings import (
    Upgrade,
    change_settings,
    keep_definition,
    read_definition,
    read_settings,
    set_active_model,
)
from engine.store.worklist import read_worklist, write_standings
from engine.triage.earlier_risks import with_critical_rules
from engine.triage.pathway import Need
from engine.workflows.scorer import SECOND_OPINION, STARTER, Scorer, cached_model

WITHOUT_CRITICAL_RULES = "0001"


def is_format_1_changepoint(content: bytes) -> bool:
    card = cached_model(content, "The lab's model").card
    return isinstance(card, DefaultParameters) and card.is_format_1


def kept_starters(connection: sa.Connection) -> tuple[int, int]:
    """The keys of the bundled model and second opinion."""

    def kept(path: Path) -> int:
        content = path.read_bytes()
        return keep_definition(connection, "model", cached_model(content, path.name).card.name, content)

    return kept(STARTER), kept(SECOND_OPINION)


def _was_never_chosen(connection: sa.Connection, setting: str) -> bool:
    """The first import fixed it, and nobody changed it before or since. Format 0001 kept that only in these words."""
    changes = [each.key for each in audit.search(connection, kind=audit.Kind.MODEL) if each.summary.startswith(setting)]
    imports = ledger.history(connection)
    return len(changes) == 1 and bool(imports) and changes[0] > imports[-1].key


def _list_critical_results(connection: sa.Connection, scorer: Scorer, upgrade: int) -> int:
    """Returns how many women's latest results are critical and unanswered."""
    records = ledger.read_records(connection, None)
    visits, risks = scorer.visits(records), read_risks(connection, None)
    stored = stored_for(visits, risks)
    _, raised = with_critical_rules(visits, stored, stored.added_by, stored.raised_by, scorer.disease, scorer.rules)
    critical = set(visits.rows.patient_id[raised & known(visits.rows.patient_id)])
    # A held change can be critical too, and is in no visit.
    patient_ids = sorted(critical | set(visits.rows.patient_id[visits.rows.waiting]))
    if not patient_ids:
        return 0
    visits = scorer.visits(records.keep(is_among(records.entries.patient_id, patient_ids)))
    stored = stored_for(visits, risks)
    write_standings(
        connection, patient_ids, visits, stored, stored.added_by, stored.raised_by, scorer.disease, scorer.rules
    )
    women = read_worklist(connection, sorted(critical))
    listed = sorted(women.patient_id[women.need >= Need.SCAN])
    if listed:
        summary = f"Listed {counted(len(listed), 'woman', 'women')} with an unanswered critical result"
        audit.record(connection, audit.Kind.PATHWAY, summary, patient_id=", ".join(listed))
    return len(listed)


def follow_migration(connection: sa.Connection, revision: str, scorer_of: Callable[[sa.Connection], Scorer]) -> None:
    """In the transaction that migrated the lab from `revision`. `scorer_of` gives its active model."""
    if revision != WITHOUT_CRITICAL_RULES:
        return
    settings = read_settings(connection)
    key = audit.record(connection, audit.Kind.PROTOCOL, "Critical-result rules now apply, under every protocol")
    change_settings(connection, upgrade=Upgrade(key=key))
    upgrade = Upgrade(key=key, listed=_list_critical_results(connection, scorer_of(connection), key))
    if settings.model is not None and (content := read_definition(connection, settings.model)) != STARTER.read_bytes():
        second_is_default = settings.second_model != settings.model and _was_never_chosen(connection, "Second model: ")
        former = {"former_model": settings.model, "former_second": settings.second_model if second_is_default else None}
        if _was_never_chosen(connection, "Model: "):
            upgrade = upgrade.model_copy(update=former | {"model": "moved"})
            summary = "The lab had never chosen a model, so the upgrade moves it to the new starter for later results"
            audit.record(connection, audit.Kind.MODEL, summary)
            use_starters(connection, upgrade)
        elif is_format_1_changepoint(content):
            upgrade = upgrade.model_copy(update=former | {"model": "offered"})
    change_settings(connection, upgrade=upgrade)


def use_starters(connection: sa.Connection, upgrade: Upgrade) -> None:
    """A second opinion that the lab chose stays."""
    model, second = kept_starters(connection)
    set_active_model(connection, model)
    if upgrade.former_second is not None and read_settings(connection).second_model == upgrade.former_second:
        change_settings(connection, second_model=second)

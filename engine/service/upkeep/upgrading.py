"""Finish the upgrade of a lab of format 0001 and, if it never chose a model, move it onto the new starters."""

from collections.abc import Callable
from pathlib import Path

import sqlalchemy as sa

from engine.core.formatting import counted
from engine.methods.changepoint.parameters import DefaultParameters
from engine.service.scoring.scorer import SECOND_OPINION, STARTER, Scorer, cached_model
from engine.service.upkeep.upgrading_calls import list_afresh, make_calls
from engine.store import audit, entries_and_results
from engine.store.changes import Change
from engine.store.lab_settings import Upgrade
from engine.store.settings import change_settings, keep_definition, read_definition, read_settings, set_active_model

FIRST_FORMAT, FIRST_WITH_A_REGISTER = "0001", "0005"


def is_format_1_changepoint(content: bytes) -> bool:
    card = cached_model(content, "The lab's model").card
    return isinstance(card, DefaultParameters) and card.is_format_1


def kept_starters(change: Change) -> tuple[int, int]:
    """Keep the bundled model and second opinion in the lab, and give their keys."""

    def kept(path: Path) -> int:
        content = path.read_bytes()
        return keep_definition(change, "model", cached_model(content, path.name).card.name, content)

    return kept(STARTER), kept(SECOND_OPINION)


def _was_never_chosen(connection: sa.Connection, setting: str) -> bool:
    """The first import fixed it, and nobody changed it before or since. Format 0001 kept that only in these words."""
    changes = [each.key for each in audit.search(connection, kind=audit.Kind.MODEL) if each.summary.startswith(setting)]
    imports = entries_and_results.history(connection)
    return len(changes) == 1 and bool(imports) and changes[0] > imports[-1].key


def finish_upgrade(change: Change, revision: str, scorer_of: Callable[[sa.Connection], Scorer]) -> None:
    """Do what the migration from `revision` could not, in its transaction. `scorer_of` gives the active model."""
    if revision == FIRST_FORMAT:
        _finish_first_format(change, scorer_of)
    elif revision < FIRST_WITH_A_REGISTER:
        list_afresh(change, scorer_of(change.connection))


def _finish_first_format(change: Change, scorer_of: Callable[[sa.Connection], Scorer]) -> None:
    connection, settings = change.connection, read_settings(change.connection)
    change.seal_from = 1  # that format had no seals
    key = change.record(audit.Kind.PROTOCOL, "Critical-result rules now apply, under every protocol")
    critical = make_calls(change, scorer_of(connection))
    if critical:
        summary = f"Listed {counted(len(critical), 'woman', 'women')} with an unanswered critical result"
        change.note(audit.Kind.PATHWAY, summary, critical.values(), ", ".join(sorted(critical)))
    upgrade = Upgrade(key=key, listed=len(critical))
    if settings.model is not None and (content := read_definition(connection, settings.model)) != STARTER.read_bytes():
        second_is_default = settings.second_model != settings.model and _was_never_chosen(connection, "Second model: ")
        former = {"former_model": settings.model, "former_second": settings.second_model if second_is_default else None}
        if _was_never_chosen(connection, "Model: "):
            upgrade = upgrade.model_copy(update=former | {"model": "moved"})
            summary = "The lab had never chosen a model, so the upgrade moves it to the new starter for later results"
            change.note(audit.Kind.MODEL, summary)
            use_starters(change, upgrade)
        elif is_format_1_changepoint(content):
            upgrade = upgrade.model_copy(update=former | {"model": "offered"})
    change_settings(change, upgrade=upgrade)


def use_starters(change: Change, upgrade: Upgrade) -> None:
    """Move the lab to the bundled models. A second opinion that it chose stays."""
    model, second = kept_starters(change)
    set_active_model(change, model)
    if upgrade.former_second is not None and read_settings(change.connection).second_model == upgrade.former_second:
        change_settings(change, second_model=second)

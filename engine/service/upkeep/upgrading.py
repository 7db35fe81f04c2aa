"""Finish a lab's upgrade: apply the new rules and, if it never chose a model, move it onto the new starters."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Literal

import sqlalchemy as sa

from engine.core.formatting import counted
from engine.domain.disease import Disease, usual_disease
from engine.service.imports.known_columns import set_aside_earlier_columns
from engine.service.scoring.scorer import SECOND_OPINION, STARTER, Scorer, cached_model, model_digest
from engine.service.upkeep.upgrading_answers import prepare_answers, sites_to_check
from engine.service.upkeep.upgrading_calls import FIRST_FORMAT, apply_todays_rules
from engine.store import audit, entries_and_results
from engine.store.changes import Change
from engine.store.earlier_formats import changes_to
from engine.store.earlier_reports import add_earlier_data
from engine.store.lab_settings import Settings, Upgrade
from engine.store.settings import (
    change_settings,
    keep_definition,
    read_definition,
    read_settings,
    set_active_model,
)

FIRST_WITH_TODAYS_RULES = "0006"  # and with today's starters, and the data of each report
# The digests of what releases 0.1.0 and 0.2.0 gave a lab at its first import, by the setting's name.
EARLIER_DEFAULTS = {
    "model": {"f18486264bf3d0e9", "50ec477112a99b05"},
    "second_model": {"4e7b8ab66ae43b24", "31c660f39afbc524"},
}


def kept_starters(change: Change) -> tuple[int, int]:
    """Keep the bundled model and second opinion in the lab, and give their keys."""

    def kept(path: Path) -> int:
        content = path.read_bytes()
        return keep_definition(change, "model", cached_model(content, path.name).card.name, content)

    return kept(STARTER), kept(SECOND_OPINION)


def _was_never_chosen(
    connection: sa.Connection, setting: Literal["model", "second_model"], model: int | None, was_moved: bool
) -> bool:
    """Say whether the first import fixed an earlier release's default, and only an upgrade has changed it since."""
    if model is None or model_digest(read_definition(connection, model)) not in EARLIER_DEFAULTS[setting]:
        return False
    changes = changes_to(connection, setting)
    imports = entries_and_results.read_imports(connection)
    return len(changes) == (2 if was_moved else 1) and bool(imports) and min(changes) > imports[-1].key


def _with_its_models(connection: sa.Connection, upgrade: Upgrade, settings: Settings, scorer: Scorer) -> Upgrade:
    """Decide whether the lab is moved to the new starters, or offered them."""
    if settings.model is None or scorer.disease != usual_disease():
        return upgrade
    earlier = settings.upgrade or Upgrade(key=0)
    is_default = _was_never_chosen(connection, "model", settings.model, earlier.model == "moved")
    second, second_was_moved = settings.second_model, earlier.former_second not in (None, settings.second_model)
    second_is_default = second != settings.model and _was_never_chosen(
        connection, "second_model", second, second_was_moved
    )
    # To set cut-offs on a model is to choose it.
    has_cut_offs = any(protocol.model for protocol in (scorer.rules.population, scorer.rules.carriers))
    return upgrade.model_copy(
        update={
            "model": "moved" if is_default and not has_cut_offs else "offered",
            "former_model": settings.model,
            "former_second": second if second_is_default else None,
        }
    )


def _is_simulated(connection: sa.Connection, model: int) -> bool:
    return cached_model(read_definition(connection, model), "The lab's model").card.simulated


def _settle_protocol(change: Change, disease: Disease) -> str:
    """Keep a lab of another disease on the former default, if it has edited that. Otherwise name its new default."""
    settings, former = read_settings(change.connection), usual_disease().default_protocol
    if settings.protocol or disease.default_protocol == former:
        return ""
    if former in settings.protocols:
        change_settings(change, protocol=former)
        return ""
    change.note(audit.Kind.PROTOCOL, f"Later results follow the protocol {disease.default_protocol}, not {former}")
    return disease.default_protocol


def finish_upgrade(change: Change, revision: str, scorer_of: Callable[[sa.Connection], Scorer]) -> None:
    """Do what the migration from `revision` could not, in its transaction. `scorer_of` gives the active model."""
    if revision >= FIRST_WITH_TODAYS_RULES:
        return
    connection, settings, scorer = change.connection, read_settings(change.connection), scorer_of(change.connection)
    if revision == FIRST_FORMAT:
        change.seal_from = 1  # that format had no seals
    add_earlier_data(change, scorer.catalogue, cache(partial(_is_simulated, connection)))
    key = change.record(audit.Kind.PROTOCOL, "New critical-result rules now apply, under every protocol")
    new_protocol = _settle_protocol(change, scorer.disease)
    scorer = scorer_of(connection)  # under the protocol that it now has
    if to_check := sites_to_check(change, scorer.catalogue):
        summary = f"Named {counted(len(to_check), 'woman', 'women')} whose cancer's site a file gave, to be checked"
        change.note(audit.Kind.PATHWAY, summary, to_check.values(), ", ".join(sorted(to_check)))
    prepare_answers(change, scorer.catalogue)
    critical, recalled = apply_todays_rules(change, scorer, revision)
    if critical:
        summary = f"Listed {counted(len(critical), 'woman', 'women')} with an unanswered critical result"
        change.note(audit.Kind.PATHWAY, summary, critical.values(), ", ".join(sorted(critical)))
    for reason, women in recalled.items():
        summary = f"Listed {counted(len(women), 'woman', 'women')} {reason.words}"
        change.note(audit.Kind.PATHWAY, summary, women.values(), ", ".join(sorted(women)))
    ids = {reason.value: sorted(women) for reason, women in recalled.items()}
    upgrade = Upgrade(
        key=key,
        listed=len(critical),
        listed_ids=sorted(critical),
        recalled=ids,
        sites_to_check=sorted(to_check),
        new_protocol=new_protocol,
    )
    upgrade = _with_its_models(connection, upgrade, settings, scorer)
    if upgrade.model == "moved":
        summary = "The lab had never chosen a model, so the upgrade moves it to the new starter for later results"
        change.note(audit.Kind.MODEL, summary)
        use_starters(change, upgrade)
    change_settings(change, upgrade=upgrade)
    set_aside_earlier_columns(change, scorer.catalogue)


def use_starters(change: Change, upgrade: Upgrade) -> None:
    """Move the lab to the bundled models. A second opinion that it chose stays."""
    model, second = kept_starters(change)
    set_active_model(change, model)
    if upgrade.former_second is not None and read_settings(change.connection).second_model == upgrade.former_second:
        change_settings(change, second_model=second)

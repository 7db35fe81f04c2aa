"""What a lab is told after its upgrade, and its answer: the new starter, or the model that it had."""

import sqlalchemy as sa

from engine.errors import RefusalError
from engine.formatting import counted
from engine.store import ledger
from engine.store.settings import (
    Upgrade,
    change_settings,
    read_definition,
    read_settings,
    set_active_model,
    settle_upgrade,
)
from engine.workflows.lab import Lab
from engine.workflows.models import ModelFile
from engine.workflows.scorer import STARTER
from engine.workflows.upgrading import kept_starters, use_starters

__all__ = ["Upgrade"]

ABOUT_THE_MODEL = {
    "moved": "This lab had never chosen a model, so new results are now scored with the new starter.",
    "offered": "This lab's model is of an older form, which can understate the risk of a high or steeply rising CA125. "
    "A new starter is on offer; nothing has been switched.",
}


def notice(upgrade: Upgrade | None) -> str:
    """Empty if there is nothing to tell, or someone has answered."""
    if upgrade is None or upgrade.settled or not (upgrade.listed or upgrade.model in ABOUT_THE_MODEL):
        return ""
    women = counted(upgrade.listed, "woman", "women")
    listed = f", and have listed {women} with an unanswered critical result" if upgrade.listed else ""
    sentences = [
        f"OvScreen has been upgraded. Critical-result rules now apply{listed}.",
        ABOUT_THE_MODEL.get(upgrade.model),
        "Stored risks and issued reports are unchanged.",
    ]
    return " ".join(filter(None, sentences))


def untold_upgrade(lab: Lab) -> Upgrade | None:
    """For commands. News is repeated up to the first import that it bears on, and an offer until it is answered."""
    with lab.database.reading() as connection:
        upgrade = read_settings(connection).upgrade
        if upgrade is None or not notice(upgrade):
            return None
        has_imported = any(each.key > upgrade.key for each in ledger.history(connection))
    return upgrade if upgrade.model == "offered" or not has_imported else None


def _with_a_choice(connection: sa.Connection) -> tuple[Upgrade, int]:
    """The upgrade, and the model from before it."""
    upgrade = read_settings(connection).upgrade
    if upgrade is None or upgrade.former_model is None:
        raise RefusalError(
            "No upgrade has moved this lab to another model, or offered it one.",
            "Switch models on the Models page, or with ovscreen activate.",
        )
    return upgrade, upgrade.former_model


def other_model(lab: Lab) -> ModelFile:
    """The one to preview: the new starter or, if that is active, the model from before the upgrade."""
    starter = STARTER.read_bytes()
    with lab.database.reading() as connection:
        _, former = _with_a_choice(connection)
        content = read_definition(connection, former) if lab.scorer(connection).content == starter else starter
    return ModelFile.of(content, "The lab's model")


def use_new_starter(lab: Lab) -> None:
    with lab.database.writing() as connection:
        use_starters(connection, _with_a_choice(connection)[0])
        settle_upgrade(connection)


def use_former_model(lab: Lab) -> None:
    """With its second opinion, if the upgrade moved that too."""
    with lab.database.writing() as connection:
        upgrade, former = _with_a_choice(connection)
        settings = read_settings(connection)
        set_active_model(connection, former)
        has_moved = upgrade.former_second not in (None, settings.second_model)
        if has_moved and settings.second_model == kept_starters(connection)[1]:
            change_settings(connection, second_model=upgrade.former_second)
        settle_upgrade(connection)


def keep_active_model(lab: Lab) -> None:
    """Whichever that is, the lab is not told or asked again."""
    with lab.database.writing() as connection:
        settle_upgrade(connection)

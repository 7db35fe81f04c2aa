"""What a lab is told after its upgrade, and its answer: the new starter, or the model that it had."""

from dataclasses import replace

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.formatting import counted, listed
from engine.core.progress import Progress
from engine.service.lab import Lab
from engine.service.scoring.models import ModelFile, Switch, preview_switch
from engine.service.scoring.scorer import STARTER, model_digest
from engine.service.upkeep.upgrading import kept_starters, use_starters
from engine.service.upkeep.upgrading_answers import Recalled
from engine.store import entries_and_results
from engine.store.lab_settings import Upgrade
from engine.store.permissions import Permission
from engine.store.settings import change_settings, read_definition, read_settings, set_active_model, settle_upgrade

MOST_NAMED = 8
CHECK_THE_SITES = (
    "Check that the cancer was ovarian for {ids}: a file stopped their recall, and the earlier release took any site "
    "that mentioned the ovary, such as “Breast, ovaries normal”, for one."
)
NEW_PROTOCOL = "New results follow the protocol {name}, in place of the cut-offs for ovarian cancer."
ON_GOING_BACK = (
    "It gave the risks that were stored before the upgrade, so few of those differ. It can understate the risk of a "
    "CA125 that goes on rising."
)
ABOUT_THE_MODEL = {
    "moved": "This lab had never chosen a model, so new results are now scored with the new starter.",
    "offered": "This lab's model is from an earlier release, and can understate the risk of a CA125 that goes on "
    "rising. A new starter is on offer; nothing has been switched.",
}


def notice(upgrade: Upgrade | None) -> str:
    """Word the notice of an upgrade. It is empty if there is nothing to tell, or someone has answered."""
    if upgrade is None or upgrade.settled:
        return ""
    names_women = upgrade.listed or upgrade.recalled or upgrade.sites_to_check
    if not (names_women or upgrade.new_protocol or upgrade.model in ABOUT_THE_MODEL):
        return ""
    women, named = counted(upgrade.listed, "woman", "women"), listed(upgrade.listed_ids, MOST_NAMED)
    critical = f", and have listed {women} with an unanswered critical result ({named})" if upgrade.listed else ""
    recalled = [
        f"{counted(len(ids), 'woman', 'women')} {Recalled(reason).words} ({listed(ids, MOST_NAMED)})"
        for reason, ids in upgrade.recalled.items()
    ]
    sentences = [
        f"OvScreen has been upgraded. New critical-result rules now apply{critical}.",
        f"Back on the lists: {'; '.join(recalled)}." if recalled else "",
        CHECK_THE_SITES.format(ids=listed(upgrade.sites_to_check, MOST_NAMED)) if upgrade.sites_to_check else "",
        NEW_PROTOCOL.format(name=upgrade.new_protocol) if upgrade.new_protocol else "",
        ABOUT_THE_MODEL.get(upgrade.model),
        "Stored risks and issued reports are unchanged.",
    ]
    return " ".join(filter(None, sentences))


def untold_upgrade(lab: Lab) -> Upgrade | None:
    """Give the upgrade if a command should tell of it: news up to the next import, an offer until it is answered."""
    with lab.database.reading() as connection:
        upgrade = read_settings(connection).upgrade
        if upgrade is None or not notice(upgrade):
            return None
        has_imported = any(each.key > upgrade.key for each in entries_and_results.read_imports(connection))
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


def preview_other_model(lab: Lab, progress: Progress) -> Switch:
    """Preview the new starter or, if that is active, the model from before the upgrade.

    It says which, since every release's starter has the same name.
    """
    starter = STARTER.read_bytes()
    with lab.database.reading() as connection:
        _, former = _with_a_choice(connection)
        goes_back = lab.scorer(connection).content == starter
        content = read_definition(connection, former) if goes_back else starter
    switch = preview_switch(lab, ModelFile.of(content, "The lab's model"), progress)
    if goes_back:
        return replace(switch, called="the previous model", cautions=[*switch.cautions, ON_GOING_BACK])
    return replace(switch, called="the new starter")


def use_new_starter(lab: Lab) -> None:
    with lab.database.changing(Permission.CONFIGURE) as change:
        lab.scorer(change.connection).rules.check_model(model_digest(STARTER.read_bytes()))
        use_starters(change, _with_a_choice(change.connection)[0])
        settle_upgrade(change)


def use_former_model(lab: Lab) -> None:
    """Go back to the model from before the upgrade, with its second opinion if the upgrade moved that too."""
    with lab.database.changing(Permission.CONFIGURE) as change:
        upgrade, former = _with_a_choice(change.connection)
        settings = read_settings(change.connection)
        set_active_model(change, former)
        has_moved = upgrade.former_second not in (None, settings.second_model)
        if has_moved and settings.second_model == kept_starters(change)[1]:
            change_settings(change, second_model=upgrade.former_second)
        settle_upgrade(change)


def keep_active_model(lab: Lab) -> None:
    """Keep whichever model is active. The lab is not told or asked again."""
    with lab.database.changing(Permission.CONFIGURE) as change:
        settle_upgrade(change)

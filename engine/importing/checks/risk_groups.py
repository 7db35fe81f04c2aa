"""Her risk group, where it is not known: a carrier who is taken for the population would wait a year."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from engine.core.columns import Ints, Mask, any_in_group, distinct, group_by, is_among, known, map_distinct
from engine.core.formatting import quoted, spelling_key
from engine.domain.records import POPULATION, Entries
from engine.importing.cell_parsers import words
from engine.importing.incoming import (
    Incoming,
)
from engine.importing.questions import Question, question_key

ALL_NEW_WOMEN, ALWAYS = "new-women", "always-population"
POPULATION_FIGURES = "population-figures"


def ask_about_unknown_groups(incoming: Incoming, woman: Ints, defined: Sequence[str]) -> None:
    """Spell each group as the lab does, and ask once about any that has no incidence of its own."""
    entries = incoming.entries
    if not known(entries.risk_group).any() and not incoming.origin.has("risk_group"):
        return
    spellings = words.RISK_GROUP_WORDS | {spelling_key(group): group for group in defined}
    groups = map_distinct(entries.risk_group, lambda text: words.read_word(spellings, "", text)[0] or text)
    in_doubt = known(incoming.faults["risk_group"])
    choices = {POPULATION_FIGURES: "Keep it, on the population's figures"}
    choices |= {name: f"It means {name}" for name in (POPULATION, *defined)}
    for group in sorted(set(distinct(groups)[1]) - {"", *spellings.values()}):
        hers, cause = groups == group, f"{quoted(group)} is not a known risk group."
        advice = "Define it by adding its incidence in Settings, or use the population's figures, "
        advice += "which her report will then state."
        question = Question(question_key("group", group), f"{cause} {advice}", choices, choices)
        if (choice := incoming.questions.ask(question, np.flatnonzero(hers))) != POPULATION_FIGURES:
            groups[hers] = choice
        if not choice:
            incoming.hold(hers, "risk_group", cause)
            in_doubt |= hers
    entries.risk_group = groups
    # The group is the woman's, so every one of her risks would rest on it.
    is_hers = any_in_group(woman, in_doubt & ~incoming.is_note)
    incoming.hold(is_hers, "risk_group", "Another of her rows has an unknown risk group.")


def ask_for_risk_groups(
    incoming: Incoming, lab: Entries, read_groups: Callable[[], Sequence[str]], offered: Mask
) -> None:
    """In a lab that has carriers, ask for the group of each new woman who comes without one."""
    entries, questions = incoming.entries, incoming.questions
    is_stated = any_in_group(group_by(entries.patient_id), offered & known(entries.risk_group))
    is_new = ~is_among(entries.patient_id, lab.patient_id[~lab.held]) & known(entries.patient_id)
    rows = defaultdict(list)
    ungrouped = np.flatnonzero(offered & is_new & ~is_stated & ~incoming.holds.held)
    if not len(ungrouped) or not (groups := read_groups()):
        return
    for entry in ungrouped.tolist():
        rows[entries.patient_id[entry]].append(entry)

    choices = {POPULATION: "General population"} | {group: group for group in groups}
    together = Question(
        ALL_NEW_WOMEN,
        "This lab has carriers, and the file gives no risk group for some new women. Are they all of one group?",
        choices | {ALWAYS: "General population, now and whenever none is given"},
        [ALWAYS],
    )
    for_all = questions.answer_to(together).replace(ALWAYS, POPULATION)
    places = incoming.origin.places("risk_group" if incoming.origin.has("risk_group") else "patient_id")
    waiting = []
    for patient_id, own in rows.items():
        hers = np.array(own)
        question = Question(
            question_key("group-of", patient_id), f"What is the risk group of {quoted(patient_id)}?", choices
        )
        if choice := questions.ask(question, hers, for_all):
            # The population's is left unstated, so that a later list of carriers needs no confirming.
            entries.risk_group[hers] = "" if choice == POPULATION else choice
        else:
            incoming.holds.add(hers, places[hers], "She is new to a lab that has carriers, and has no risk group.")
            waiting.append(hers)
    questions.ask_of_all(together, waiting, fewest=1)

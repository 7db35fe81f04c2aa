"""Words that may say who she is, though they stand in no column for that: in a title, a heading or a comment."""

from collections.abc import Sequence

import numpy as np

from engine.core.columns import Ints, Mask, any_in_group, group_by, is_among, known
from engine.core.formatting import quoted, shortened
from engine.domain.records import POPULATION, Entries
from engine.importing.cell_parsers.genes import may_carry_a_gene
from engine.importing.incoming import IGNORED, POSSIBLE_RESULT, Aside, Incoming
from engine.importing.questions import Question, question_key

NOTHING = "nothing"


def ask_what_it_says(incoming: Incoming, aside: Aside, text: str, entries: Ints, question: Question) -> str:
    """Give the answer, and hold the entries while there is none."""
    if not (answer := incoming.questions.ask(question, entries)):
        cause = f"{quoted(aside.label)} says “{shortened(text, 300)}”, which may speak of her."
        incoming.holds.add(entries, np.full(len(entries), aside.place), cause)
    return answer


def ask_about_named_genes(incoming: Incoming, lab: Entries, groups: Sequence[str], offered: Mask) -> None:
    """Ask once about any words that name a gene, beside a woman who would be taken for the population."""
    entries, unsettled = incoming.entries, {each.place for each in incoming.unsettled}
    named = [
        (aside, text, own)
        for aside in incoming.asides
        if aside.kind not in (IGNORED, POSSIBLE_RESULT) and aside.place not in unsettled
        for text, own in aside.entries_by_text(may_carry_a_gene).items()
    ]
    if not named:
        return
    carriers = lab.patient_id[~lab.held & known(lab.risk_group) & (lab.risk_group != POPULATION)]
    is_stated = any_in_group(group_by(entries.patient_id), offered & known(entries.risk_group))
    is_open = offered & ~is_stated & ~is_among(entries.patient_id, carriers)
    choices = {group: f"She is in the group {group}" for group in groups} | {NOTHING: "It does not give her group"}
    for aside, text, own in named:
        if len(hers := own[is_open[own]]):
            told = f"{quoted(aside.label)} says “{shortened(text, 300)}”. Does that give her risk group?"
            question = Question(question_key("gene", aside.label, text), told, choices, choices)
            if (answer := ask_what_it_says(incoming, aside, text, hers, question)) in groups:
                entries.risk_group[hers] = answer

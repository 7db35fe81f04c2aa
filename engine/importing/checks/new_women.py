"""A new woman with no risk group, in a lab that has carriers: taken as the population's, she would wait a year."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from engine.core.columns import Mask, any_in_group, group_by, is_among, known
from engine.core.formatting import quoted
from engine.domain.records import POPULATION, Entries
from engine.importing.questions import Question, question_key
from engine.importing.values.parsing import Draft

ALL_NEW_WOMEN, ALWAYS = "new-women", "always-population"


def ask_for_risk_groups(draft: Draft, lab: Entries, read_groups: Callable[[], Sequence[str]], offered: Mask) -> None:
    entries, questions = draft.records.entries, draft.questions
    is_stated = any_in_group(group_by(entries.patient_id), offered & known(entries.risk_group))
    is_new = ~is_among(entries.patient_id, lab.patient_id[~lab.held]) & known(entries.patient_id)
    rows = defaultdict(list)
    ungrouped = np.flatnonzero(offered & is_new & ~is_stated & ~draft.holds.held)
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
    columns = draft.grid.columns("risk_group" if draft.grid.has("risk_group") else "patient_id")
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
            draft.holds.add(hers, columns[hers], "She is new to a lab that has carriers, and has no risk group.")
            waiting.append(hers)
    questions.ask_of_all(together, waiting, fewest=1)

"""A row that says male, offered to a model of ovarian cancer. It may be another's result, or a trans man's."""

from collections import defaultdict

import numpy as np

from engine.core.columns import Mask, Objects
from engine.core.formatting import quoted
from engine.importing.cell_parsers.known_words import is_one_of
from engine.importing.layout.column_kinds import SEX
from engine.importing.layout.grid import Grid, Holds
from engine.importing.layout.side_columns import SideColumn
from engine.importing.questions import Question, Questions, question_key
from engine.importing.values.statuses_and_comments import SCORE, SKIP

ALL_MALES = "males"
_CHOICES = {SCORE: "Rightly screened: score the results", SKIP: "Not screened: leave the results out"}


def ask_about_males(
    grid: Grid, holds: Holds, beside: list[SideColumn], ids: Objects, is_read: Mask, questions: Questions
) -> Mask:
    """Returns the entries to leave out."""
    skipped = np.zeros(len(grid), dtype=bool)
    rows, columns = defaultdict(list), np.zeros(len(grid), dtype=np.int64)
    for column in (column for column in beside if column.kind == SEX):
        for entries in column.entries_by_text(grid, lambda text: is_one_of(text, "male")).values():
            columns[entries] = column.index
            for entry in entries[is_read[entries]].tolist():
                rows[ids[entry]].append(entry)
    together = Question(ALL_MALES, "Several IDs are recorded as male. One answer will do for them all.", _CHOICES)
    waiting = []
    for patient_id, own in rows.items():
        entries = np.array(own)
        text = f"{quoted(patient_id)} is recorded as male. Is this someone who is screened for ovarian cancer?"
        question = Question(question_key("male", patient_id), text, _CHOICES, _CHOICES)
        choice = questions.ask(question, entries, questions.answer_to(together))
        skipped[entries] = choice == SKIP
        if not choice:
            holds.add(entries, columns[entries], "The sex is given as male, and the model is of ovarian cancer.")
            waiting.append(entries)
    questions.ask_of_all(together, waiting)
    return skipped

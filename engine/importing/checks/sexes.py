"""A row that says male, offered to a model of ovarian cancer. It may be another's result, or a trans man's."""

from collections import defaultdict

import numpy as np

from engine.core.formatting import quoted
from engine.importing.cell_parsers.known_words import is_one_of
from engine.importing.checks.statuses_and_comments import SCORE, SKIP
from engine.importing.incoming import (
    SEX,
    Incoming,
)
from engine.importing.questions import Question, question_key

ALL_MALES = "males"
_CHOICES = {SCORE: "Rightly screened: score the results", SKIP: "Not screened: leave the results out"}


def ask_about_males(incoming: Incoming) -> None:
    """Hold each ID that is recorded as male, or leave it out as the user has said."""
    ids, questions, is_read = (
        incoming.entries.patient_id,
        incoming.questions,
        incoming.is_offered & incoming.entries.is_visit,
    )
    rows, places = defaultdict(list), np.zeros(len(incoming), dtype=np.int64)
    for aside in (aside for aside in incoming.asides if aside.kind == SEX):
        for entries in aside.entries_by_text(lambda text: is_one_of(text, "male")).values():
            places[entries] = aside.place
            for entry in entries[is_read[entries]].tolist():
                rows[ids[entry]].append(entry)
    together = Question(ALL_MALES, "Several IDs are recorded as male. One answer will do for them all.", _CHOICES)
    waiting = []
    for patient_id, own in rows.items():
        entries = np.array(own)
        text = f"{quoted(patient_id)} is recorded as male. Is this someone who is screened for ovarian cancer?"
        question = Question(question_key("male", patient_id), text, _CHOICES, _CHOICES)
        choice = questions.ask(question, entries, questions.answer_to(together))
        incoming.skipped[entries] = choice == SKIP
        if not choice:
            incoming.holds.add(
                entries, places[entries], "The sex is given as male, and the model is of ovarian cancer."
            )
            waiting.append(entries)
    questions.ask_of_all(together, waiting)

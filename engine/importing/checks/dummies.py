"""A lab system's dummy patient, whose results are made up."""

import re
from collections import defaultdict

import numpy as np

from engine.core.columns import is_among, known, map_distinct
from engine.core.formatting import quoted, spelling_key
from engine.importing.cell_parsers.known_words import mentions
from engine.importing.checks.alarms import SCORE, SKIP
from engine.importing.incoming import Incoming
from engine.importing.questions import Question, question_key

MOST_CONTROLS = 20
_CHOICES = {SKIP: "A dummy: leave its rows out", SCORE: "A real woman: take her rows"}
_OF_A_CONTROL = re.compile(r"(?:i?qc|eqa|(?:uk ?)?neqas|calibrator|dummy)(?![a-z])", re.I)


def _is_a_dummys(name: str) -> bool:
    return bool(name) and (mentions(name, "dummy_names") or spelling_key(name).rstrip("0123456789") == "test")


def about_a_dummy(patient_id: str, cause: str = "") -> Question:
    return Question(question_key("dummy", patient_id), f"{cause} Is {quoted(patient_id)} one?", _CHOICES, _CHOICES)


def ask_about_dummies(incoming: Incoming) -> None:
    """Hold each ID whose name or spelling is a dummy's, or leave it out as the user has said."""
    ids, names = incoming.entries.patient_id, incoming.entries.name
    named = np.flatnonzero(known(names))
    suspects = set(ids[named[map_distinct(names[named], _is_a_dummys, bool)]]) - {""}
    controls = set(filter(_OF_A_CONTROL.match, set(ids)))
    suspects |= controls if len(controls) <= MOST_CONTROLS else set()  # or it is how this lab's IDs begin
    rows = defaultdict(list)
    for entry in np.flatnonzero(is_among(ids, suspects) & incoming.is_offered).tolist() if suspects else ():
        rows[ids[entry]].append(entry)
    for patient_id, own in rows.items():
        entries, cause = np.array(own), f"{quoted(max(names[own]) or patient_id)} may be a lab system's test patient."
        if (choice := incoming.questions.ask(about_a_dummy(patient_id, cause), entries)) == SKIP:
            incoming.skipped[entries] = True
        elif not choice:
            incoming.holds.add(entries, incoming.origin.places("patient_id")[entries], cause)

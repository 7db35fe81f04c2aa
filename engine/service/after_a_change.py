"""After any change to some women's records: rescore them, move their calls on, and list them afresh."""

import numpy as np

from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted, today
from engine.core.progress import Progress
from engine.domain.records import Records
from engine.pathway.journey import journeys
from engine.pathway.transitions import advance
from engine.service.lab import Lab
from engine.service.scoring.rescoring import rescore
from engine.service.worklist_rows import worklist_rows
from engine.store import entries_and_results
from engine.store.calls import changed, read_calls, write_calls
from engine.store.changes import Change
from engine.store.register import Women
from engine.store.risks import with_regrades
from engine.store.settings import keep_rules
from engine.store.worklist import write_worklist


def follow_through(
    change: Change, lab: Lab, women: Women, progress: Progress, records: Records | None = None, is_history: bool = False
) -> None:
    """Bring all that follows from these women's records into line with them. `records` saves reading those again.

    `is_history` says that the change loads results that were reported and dealt with before.
    """
    connection = change.connection
    scorer = lab.scorer(connection)
    visits = scorer.visits(records or entries_and_results.read_records(connection, women))
    rescored = rescore(change, (scorer, lab.second_scorer(connection)), women, visits, progress)
    risks, calls = with_regrades(connection, women, rescored.risks), read_calls(connection, women)

    theirs = list(journeys(visits, risks, risks.raised_by, scorer.rules, calls, women.merged_by))
    called = {her for her, hers in calls.items() if any(call.is_open for call in hers)}
    if unlisted := sorted(called - {journey.patient_id for journey in theirs}):
        raise RefusalError(
            f"That would leave {listed(list(map(quoted, unlisted)))} with an open call and no visit.",
            "Answer the call first, or retract the scan that raised it.",
        )
    raised, first_graded = (
        set(np.flatnonzero(mask).tolist()) for mask in (rescored.is_raised, rescored.is_first_graded)
    )
    moved, loaded_on = [], today() if is_history else None
    for journey in theirs:
        before = calls.get(journey.patient_id, [])
        calls[journey.patient_id] = advance(journey, before, change.key, raised, first_graded, loaded_on)
        moved += changed(before, calls[journey.patient_id])
    write_calls(change, women, moved)

    rules = (keep_rules(change, scorer.rules), scorer.rules)
    write_worklist(change, women.key_of, worklist_rows(connection, women, visits, risks, theirs, calls, rules))

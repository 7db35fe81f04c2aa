"""Bind an upgraded lab's answers to the results that they were given on, and find whom it had let go quiet."""

import json
from collections.abc import Iterator, Sequence
from enum import StrEnum

from engine.core.columns import known
from engine.core.formatting import DAYS_A_YEAR, long_date, today
from engine.domain.catalogue import Catalogue
from engine.domain.details import UNKNOWN_SITE, Detail, Statement
from engine.domain.facts import CASE
from engine.domain.records import EventKind, FirstOperations
from engine.domain.unsampled import facts_by_woman
from engine.importing.cell_parsers.headers import Vocabulary
from engine.pathway.calls import Call, CallState, Need
from engine.pathway.events import PAUSES
from engine.pathway.journey import Journey
from engine.pathway.next_step import is_urgent, next_step
from engine.store import activity, entries_and_results, register
from engine.store.calls import read_calls
from engine.store.changes import Change
from engine.store.details import add_statements
from engine.store.earlier_formats import reconstruct_seen
from engine.store.events import read_events
from engine.store.results_seen import add_seen
from engine.store.settings import change_settings


class Recalled(StrEnum):
    """Why an upgrade puts a woman back on a list."""

    WITHDRAWN = "withdrawn"
    WORSE = "worse"
    PHONED = "phoned"
    UNKNOWN_SITE = "unknown-site"
    PAUSED = "paused"
    HISTOLOGY = "histology"

    @property
    def words(self) -> str:
        return {
            Recalled.WITHDRAWN: "withdrawn with a request open",
            Recalled.WORSE: "with a result that became worse after its answer",
            Recalled.PHONED: "phoned about a Severe result that is still unanswered",
            Recalled.UNKNOWN_SITE: "stopped by a cancer of an unknown site",
            Recalled.PAUSED: "whose scan a pause had put off",
            Recalled.HISTOLOGY: "operated on in the last year, with no outcome recorded",
        }[self]


def _bind_answers(change: Change) -> None:
    connection, women = change.connection, register.everyone(change.connection)
    keys = {her: {event.key for event in events} for her, events in read_events(connection, women).items()}
    for her, calls in read_calls(connection, women).items():
        closed = {call.answered_by for call in calls if call.state == CallState.CLOSED and call.answered_by}
        keys[her] = keys.get(her, set()) | closed
    made = [
        (women.key_of[her], key, seen)
        for her in sorted(filter(keys.get, keys))
        for key, seen in reconstruct_seen(connection, register.find(connection, [her]), sorted(keys[her])).items()
    ]
    add_seen(change, made)


def _had_a_site(layout: str, catalogue: Catalogue) -> bool:
    described = json.loads(layout)
    vocabulary, roles = Vocabulary(catalogue, {}), described.get("roles", {})
    return any(
        roles.get(label, (meaning := vocabulary.meaning(label)) and meaning.role) == Detail.CANCER_SITE.value
        for label in described.get("labels", ())
    )


def _cases_from_sites(change: Change, catalogue: Catalogue) -> Iterator[tuple[str, int, float, bool]]:
    """Yield each case whom a file with a column of sites stopped: her ID, key and day, and whether a site was read."""
    connection = change.connection
    cases = register.with_keys(connection, activity.women_ever_called_cases(connection))
    records = entries_and_results.read_records(connection, cases)
    ids, facts = facts_by_woman(records.entries)
    layouts = entries_and_results.layouts(connection, set(facts.diagnosis_source.tolist()))
    with_sites = {key for key, layout in layouts.items() if _had_a_site(layout, catalogue)}
    for place in ((facts.outcome == CASE) & known(facts.diagnosis_day)).nonzero()[0].tolist():
        if facts.diagnosis_source[place] in with_sites:
            her = ids[place]
            has_site = Detail.CANCER_SITE in records.context.details.get(her, {})
            yield her, cases.key_of[her], float(facts.diagnosis_day[place]), has_site


def _doubt_unknown_sites(change: Change, catalogue: Catalogue) -> None:
    """Earlier releases took a site that they could not read for the screened one, and kept no word of it."""
    made = []
    for _, key, day, has_site in _cases_from_sites(change, catalogue):
        if not has_site:
            said = f"a file gave a cancer of {long_date(day)}, and its site was not understood"
            for detail, value in ((Detail.CANCER_SITE, UNKNOWN_SITE), (Detail.SAID_DIAGNOSED, said)):
                made.append((key, Statement(detail, value, day)))
    add_statements(change, made)


def sites_to_check(change: Change, catalogue: Catalogue) -> dict[str, int]:
    """Give the key, by ID, of each woman whose recall only a site from a file has stopped.

    Earlier releases read "Breast, ovaries normal" as "ovary" and kept only that, so a person has to tell them apart.
    """
    read = {her: key for her, key, _, has_site in _cases_from_sites(change, catalogue) if has_site}
    events = read_events(change.connection, register.find(change.connection, read))
    beyond_recall = (EventKind.SURGERY, EventKind.DEATH)
    return {her: key for her, key in read.items() if all(e.kind not in beyond_recall for e in events.get(her, ()))}


def prepare_answers(change: Change, catalogue: Catalogue) -> None:
    """Add to the record what today's pathway needs to know of the lab's earlier events and diagnoses."""
    _bind_answers(change)
    _doubt_unknown_sites(change, catalogue)
    change_settings(change, first_operations=FirstOperations(change.key, today() - DAYS_A_YEAR))


def reasons_to_recall(journey: Journey, calls: Sequence[Call]) -> Iterator[Recalled]:
    """Yield each reason for which she is on a list now, and an earlier release may have left her off it."""
    awaited = [call for call in calls if call.is_open]
    kinds = {event.kind for event in journey.events if not journey.has_ended(event)}
    is_paused = any(e.kind in PAUSES and e.until > today() and not journey.has_ended(e) for e in journey.events)
    reasons = {
        Recalled.WITHDRAWN: bool(awaited) and EventKind.WITHDRAWAL in kinds,
        Recalled.WORSE: any(map(journey.outgrown_answer, awaited)),
        Recalled.PHONED: any(e.kind == EventKind.PHONED for e in journey.events) and is_urgent(journey, calls, None),
        Recalled.UNKNOWN_SITE: journey.has_cancer_of_unknown_site,
        Recalled.PAUSED: is_paused and next_step(journey, calls).need == Need.SCAN,
        Recalled.HISTOLOGY: bool(journey.without_histology),
    }
    return (reason for reason, holds in reasons.items() if holds)

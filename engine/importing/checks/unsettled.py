"""Words under a label that has no meaning yet."""

from collections.abc import Callable, Mapping

import numpy as np

from engine.core.columns import Mask, group_by, known
from engine.core.formatting import quoted
from engine.importing.advice import ignore_option, map_option
from engine.importing.cell_parsers.fields import FIELDS
from engine.importing.checks.consistency import Comparison
from engine.importing.incoming import COMMENT, DEATH, POSSIBLE_RESULT, WITHDRAWAL, Incoming

KeptTexts = Callable[[], Mapping[int, Mapping[str, str]]]  # what a lab keeps as written, by an entry's origin and label


def hold_telling_words(incoming: Incoming) -> None:
    """With no lab to settle it later, hold each row whose unexplained words could change her risk."""
    asides = {aside.place: aside for aside in incoming.asides if aside.kind != POSSIBLE_RESULT}
    for each in (each for each in incoming.unsettled if each.suggestion not in (DEATH, WITHDRAWAL)):
        for text, entries in asides[each.place].entries_by_text(each.telling.__contains__).items():
            what = "a comment" if each.suggestion == COMMENT else f"her {FIELDS[each.suggestion].title.lower()}"
            cause = (
                f"{quoted(each.label)} says {quoted(text)}. Is that {what}? "
                f"Say so with {map_option({each.suggestion: each.label})}, or use {ignore_option(each.label)}."
            )
            incoming.holds.add(entries, np.full(len(entries), each.place), cause)


def with_new_unsettled_words(both: Comparison, is_stored: Mask, kept_texts: KeptTexts) -> Mask:
    """Find the entries that are new only in such words. They are stored too, for the meaning that will be given."""
    incoming, entries, start = both.incoming, both.records.entries, both.first_incoming
    is_new = np.zeros(len(entries), dtype=bool)
    if not (incoming.unsettled or incoming.unexplained) or not (both.passing & ~is_stored).any():
        return is_new
    visit, kept = group_by(both.woman, entries.time), kept_texts()
    written = {each.label: incoming.origin.written(np.arange(len(incoming)), each.place) for each in incoming.unsettled}
    for label, own in {**written, **incoming.unexplained}.items():
        earlier = np.array([kept.get(origin, {}).get(label, "") for origin in entries.origin[:start]], dtype=object)
        texts = np.concatenate([earlier, own])
        is_kept = both.in_lab | is_stored | is_new
        seen = set(zip(visit[is_kept].tolist(), texts[is_kept], strict=True))
        for entry in np.flatnonzero(both.passing & ~is_kept & known(texts)).tolist():
            is_new[entry] = (visit[entry], texts[entry]) not in seen
            seen.add((visit[entry], texts[entry]))
    return is_new

"""Words outside the columns that are not known to be harmless. Each is settled once, by name, as a column is."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from engine.core.columns import Array, Mask, Objects, known, map_distinct, objects, repeated
from engine.domain.details import Detail
from engine.importing.cell_parsers.addresses import (
    NAMES,
    WORDED_CONTACTS,
    can_replace,
    has_mixed_capitals,
    says_more_than_a_contact,
)
from engine.importing.cell_parsers.headers import Meaning
from engine.importing.cell_parsers.known_words import has_word, mentions
from engine.importing.cell_parsers.words import read_label
from engine.importing.incoming import (
    COMMENT,
    DEATH,
    DILUTION,
    NEARBY,
    NOWHERE,
    OUT_OF_PLACE,
    STATUS,
    UNEXPLAINED,
    WITHDRAWAL,
    Aside,
    Unsettled,
)
from engine.importing.layout.grid import Grid
from engine.importing.layout.side_columns import as_aside
from engine.importing.layout.unsettled_columns import commonest_texts, meaning_told_by
from engine.importing.options import IGNORE, Customs, ImportOptions
from engine.importing.readers.cells import cell_text

MOST_WORDS_OF_A_VALUE = 3
NAMES_LOOKED_AT = 200
_OUTCOMES = {"outcome": "outcome", "diagnosis_date": "diagnosis_day", "diagnosis_age": "diagnosis_age"}
_OUTCOMES |= {"followed_to": "followed_to_day", "followed_to_age": "followed_to_age"}


def _may_give_a_dilution(texts: Iterable[str]) -> bool:
    return any(
        mentions(text, "dilution_words") or DILUTION in map(meaning_told_by, [text, *text.split()]) for text in texts
    )


def with_given_meanings(
    asides: list[Aside], options: ImportOptions, customs: Customs
) -> tuple[list[Aside], dict[str, Objects]]:
    """Give the asides that are to be checked and, by label, each entry's words that still have no meaning."""
    checked, unexplained = [], dict[str, Objects]()
    for aside in asides:
        if aside.kind != UNEXPLAINED:
            checked.append(aside)
        elif meaning := options.roles.get(aside.label, customs.meaning_of(aside.label, ())):
            checked.append(replace(aside, kind=meaning if meaning in (DEATH, WITHDRAWAL, STATUS) else NEARBY))
        elif meaning is None and customs.is_a_lab:
            texts = unexplained.setdefault(aside.label, repeated("", len(aside.codes)))
            more = objects(aside.texts)[aside.codes]
            texts[known(texts) & known(more)] += "; "
            texts += more
        elif meaning is None and _may_give_a_dilution(aside.texts):
            checked.append(replace(aside, kind=STATUS))  # with no lab to settle it later, its rows are asked about now
    return checked, unexplained


def as_unsettled(unexplained: Mapping[str, Objects]) -> list[Unsettled]:
    """Sentences that differ from row to row are likely to be comments. A title says the same of all.

    One that may give a dilution is never offered to be ignored.
    """
    found = []
    for label, cells in unexplained.items():
        texts = commonest_texts(cells)
        is_prose = any(len(text.split()) > MOST_WORDS_OF_A_VALUE and text[:20] not in label for text in texts)
        found.append(
            Unsettled(label, NOWHERE, texts, COMMENT if is_prose or _may_give_a_dilution(texts) else IGNORE, [])
        )
    return found


def words_among_outcomes(grid: Grid, details: Mapping[str, Array], is_visit: Mask) -> Iterator[Aside]:
    """Find the words beside a sample that stand in place of an outcome or its dates, and were not understood."""
    for role, name in _OUTCOMES.items():
        if grid.has(role) and (is_unread := is_visit & ~known(details[name])).any():
            aside = as_aside(grid, int(grid.columns(role).max()), OUT_OF_PLACE, among=is_unread)
            yield replace(aside, texts=[text if has_word(read_label(text)[0]) else "" for text in aside.texts])


def words_among_contacts(grid: Grid, meanings: list[Meaning], stated: Mapping[Detail, Objects]) -> Iterator[Aside]:
    """Find what is written in place of her name, address, phone or email, or is added to one."""
    for index, role in enumerate(meaning.role for meaning in meanings):
        if role not in WORDED_CONTACTS:
            continue
        is_usual = np.zeros(len(grid), dtype=bool)
        if role == "address":
            is_usual = map_distinct(stated[Detail.ADDRESS], lambda address: can_replace(address, ""), bool)
        elif role in NAMES:
            names = {cell_text(cell) for cell in grid.cells[:NAMES_LOOKED_AT, index]} - {""}
            is_usual[:] = sum(map(has_mixed_capitals, names)) > max(1, len(names) / 2)
        for usual in np.unique(is_usual).tolist():
            aside = as_aside(grid, index, OUT_OF_PLACE, among=is_usual == usual)
            yield replace(
                aside, texts=[text if says_more_than_a_contact(role, text, usual) else "" for text in aside.texts]
            )

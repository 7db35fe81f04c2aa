"""A file that a person imports may cancel a sample, warn of it, or merge IDs. That waits in the link's log."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

import sqlalchemy as sa

from engine.core.formatting import listed
from engine.domain.logged_messages import BY_HAND, State
from engine.hl7.contents import MERGES, Patient, chosen_id, why_unsupported
from engine.hl7.other_news import is_news, is_only_progress, words_in
from engine.hl7.segments import Message
from engine.importing.layout.message_rows import notes_on_other_tests, speaks_only_of_its_sample
from engine.importing.layout.message_tests import Tests
from engine.importing.readers.messages import Messages, Received
from engine.service.link.early_news import (
    CAME_EARLY,
    Word,
    cancels_only_other_tests,
    casts_doubt,
    early_notes,
    kept_news,
    read_before,
    results_read,
    with_only_markers,
)
from engine.service.link.file_news import Heard, News, Noted
from engine.service.link.sorting import Register, merge_in_words, samples_named
from engine.store import messages, register


def _unread_words(source: Messages, tests: Tests) -> Iterator[tuple[Received, Patient]]:
    """Give what is said of samples that no marker's row carries."""
    yield from ((each, patient) for each in source.news for patient in each.patients)
    for each in source.received:
        sender = each.message.sender
        for patient in (her for her in each.patients if not her.is_refused):
            if orders := [order for order in patient.orders if speaks_only_of_its_sample(order, sender, tests)]:
                measured = {order.sample_id for order in with_only_markers(each.message, patient, tests).orders}
                said = replace(patient, orders=[order for order in orders if order.sample_id not in measured])
                if said.orders and (is_news(said) or any(order.observations for order in said.orders)):
                    yield each, said


def _women_doubted(connection: sa.Connection, news: Word, her: str, in_file: list[Word], tests: Tests) -> list[str]:
    said, results = news.patient, [*results_read(connection, her, tests), *in_file]
    samples, known = samples_named(connection, said, her)
    known = known.union(*(words_in(each.patient) for each in in_file if each.patient.numbers & said.numbers))
    if others := [owner for _, owner in samples if owner != her]:
        return others
    if cancels_only_other_tests(news, results, tests) or (is_only_progress(said) and words_in(said) <= known):
        return []
    is_doubted = (
        samples
        or any(casts_doubt(news, each, tests) for each in results)
        or (
            any(order.observations for order in said.orders)
            and any(each.patient.numbers & said.numbers for each in results)
        )
    )
    return [her] if is_doubted else []


def _moves(connection: sa.Connection, source: Messages, moves: list[Received], authority: str) -> Iterator[Heard]:
    """Give the merges, and whatever else may move records, of the lab's women or of those whom the file enrols."""
    if not moves:
        return
    known = Register(connection, [patient for each in moves for patient in each.patients], authority)
    sampled = (her for each in source.received for her in each.patients if her.orders and not her.is_refused)
    current = {her: her for her in map(known.id_in, sampled) if her} | known.current_id
    for number, message, patients in moves:
        where = f"It is message {number} of {source.name}."
        if message.kind in MERGES and not why_unsupported(message):
            merges = [merge for her in patients if (merge := merge_in_words(her, known.id_in(her), current))]
            if merges:
                women, told = zip(*merges, strict=True)
                yield Heard(message, list(women), " ".join([*told, where]), State.MERGE)
        else:
            named = (each.value for her in patients for each in (*her.identifiers, *her.former_identifiers))
            alike = (each for her in patients for each in known.concerned(her))
            if hers := sorted({*alike, *(current[each] for each in named if each in current)}):
                yield Heard(message, hers, f"It may move, join or delete the records of {listed(hers)}. {where}")


def _new_notes(connection: sa.Connection, noted: list[Noted], in_file: Collection[str]) -> Iterator[Noted]:
    """Give those of the lab's women, or of those whom the file enrols, that are not kept already."""
    named = {each.patient_id for each in noted} - {""}
    women = named.intersection([*in_file, *register.find(connection, named).key_of])
    kept = {(each.patient_id, each.note) for each in messages.kept_notes(connection, women)}
    for message, her, notes in noted:
        if her in women and (new := [note for note in notes if (her, note) not in kept]):
            kept.update((her, note) for note in new)
            yield Noted(message, her, new)


def _warned_of(connection: sa.Connection, results: dict[str, list[Word]], tests: Tests) -> Iterator[int]:
    """Give the messages that the link has read, and whose notes speak against one of these results."""
    marks = {her: set[str]().union(*(each.patient.numbers for each in hers)) for her, hers in results.items()}
    by_number = defaultdict[str, list[Received]](list)
    for message, patient in (each for hers in results.values() for each in hers):
        for number in patient.numbers:
            by_number[number].append(Received(0, message, [patient]))
    for read in read_before(connection, marks):
        same = (result for patient in read.patients for number in patient.numbers for result in by_number[number])
        yield from early_notes([read], [each for each in same if each.message.content != read.message.content], tests)


def with_what_the_link_has_read(connection: sa.Connection, source: Messages, authority: str) -> Messages:
    """A file may be older or newer than the link's messages on the same samples, or on her address."""
    women, marks = messages.women_with_kept_news(connection), defaultdict[str, set[str]](set)
    for each in source.received if women else ():
        for patient in each.patients:
            if (her := chosen_id(patient.identifiers, authority)[0]) in women:
                dates = (order.taken[:8] for order in patient.orders)
                marks[her] |= {*dates, *patient.numbers, "" if patient.orders else "ADT"} - {""}
    in_file = {each.message.content for each in source.received}
    earlier = [each for each in read_before(connection, marks) if each.message.content not in in_file]
    return replace(source, earlier=earlier)


def find_news(connection: sa.Connection, source: Messages, authority: str, takes_tests: bool, tests: Tests) -> News:
    """Set it against the lab's samples and the file's own results, before either is changed."""
    unread = [(each, said) for each, said in _unread_words(source, tests) if takes_tests or not each.message.is_a_test]
    kept = messages.women_with_kept_news(connection)
    noted = [
        Noted(each.message, chosen_id(patient.identifiers, authority)[0], notes)
        for each in (*source.received, *source.news)
        for patient in each.patients
        if (takes_tests or not each.message.is_a_test)
        and (notes := notes_on_other_tests(patient, each.message.sender, tests))
    ]
    moves = [each for each in source.moves if takes_tests or not each.message.is_a_test]
    if not (unread or kept or noted or moves):
        return News()
    in_file = defaultdict[str, list[Word]](list)
    for each in (each for each in source.received if takes_tests or each.message.is_live):
        for patient in each.patients:
            if (measured := with_only_markers(each.message, patient, tests)).orders:
                in_file[chosen_id(patient.identifiers, authority)[0]].append(Word(each.message, measured))
    found = register.find(connection, {chosen_id(said.identifiers, authority)[0] for _, said in unread} - {""})
    heard = list(_moves(connection, source, moves, authority))
    for (number, message, _), said in unread:
        written = chosen_id(said.identifiers, authority)[0]
        her = found.current_id[found.key_of[written]] if written in found.key_of else written
        if women := _women_doubted(connection, Word(message, said), her, in_file.get(written, []), tests):
            why = f"It is message {number} of {source.name}, and may cancel or correct a sample of {listed(women)}."
            heard.append(Heard(message, women, why))
        elif said.numbers and is_news(said) and (written in found.key_of or written in in_file):
            heard.append(Heard(message, [her], ""))
    raised = [
        key
        for key, her, words in kept_news(connection, kept & in_file.keys())
        if any(casts_doubt(news, result, tests) for news in words for result in in_file[her])
    ]
    raised += _warned_of(connection, {her: in_file[her] for her in kept & in_file.keys()}, tests)
    waiting = {each.message.content for each in heard if each.why}  # a person reads all of those
    noted = list(_new_notes(connection, [each for each in noted if each.message.content not in waiting], in_file))
    new = (each for each in heard if not messages.is_logged(connection, each.digest, *_heading(each.message)[:2]))
    return News(tuple(sorted(new, key=lambda each: not each.why)), tuple(dict.fromkeys(raised)), tuple(noted))


def _heading(message: Message) -> tuple[str, str, str]:
    return message.sender, message.control_id, message.kind


def log_news(connection: sa.Connection, news: News) -> None:
    for each in news.heard:
        state = each.waits_as if each.why else State.PASSED_OVER
        outcome = each.why or "It is kept, as it may speak of a result that has yet to come."
        content, women = each.message.content, ", ".join(dict.fromkeys(each.women))
        messages.add_incoming(connection, BY_HAND, each.digest, content, _heading(each.message), state, outcome, women)
    for message, her, notes in news.noted:
        digest = hashlib.sha256(f"{State.NOTED} {her}".encode() + message.content).hexdigest()
        outcome = "It has a note on another test, which is shown to whoever signs a result of that sample."
        messages.add_incoming(connection, BY_HAND, digest, b"", _heading(message), State.NOTED, outcome, her, notes)
    for key in news.raised:
        messages.mark(connection, key, State.FAILED, CAME_EARLY)

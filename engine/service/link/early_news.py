"""News of an order may come before the lab has its result. It is kept, and waits for a person once both have come."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa

from engine.domain.logged_messages import State
from engine.domain.records import are_two_samples
from engine.hl7.contents import Patient, numbers_in, patients_in
from engine.hl7.other_news import is_news, is_of_orders, is_only_progress, remarks_in, words_in
from engine.hl7.segments import Message, is_earlier, parse
from engine.importing.layout.message_rows import speaks_only_of_its_sample, warnings_in
from engine.importing.layout.message_tests import Tests
from engine.importing.readers.messages import Received
from engine.store import messages

CAME_EARLY = "It may cancel or correct a result that the lab had not yet stored when it came."


class Word(NamedTuple):
    """What one message says of one patient."""

    message: Message
    patient: Patient


def with_only_markers(message: Message, patient: Patient, tests: Tests) -> Patient:
    orders = [
        order
        for order in patient.orders
        if any(tests.of(message.sender, each.segment, 3).alike for each in order.observations)
    ]
    return replace(patient, orders=orders)


def _warns(news: Word, tests: Tests) -> bool:
    """A later result may answer a note on an order that was under way, but not one on a test that was finished."""
    finished = (order for order in news.patient.orders if order.observations or order.is_given_up)
    return any(warnings_in(order, news.message.sender, tests) for order in finished)


def results_read(connection: sa.Connection, her: str, tests: Tests) -> list[Word]:
    """Give her orders that have had a result of a marker, though it may still be held."""
    read, found = (each for each in messages.about(connection, [her]) if each.state == State.READ), []
    keys = [each.key for each in read if not is_of_orders(each.kind)]
    for message in map(parse, messages.contents(connection, keys).values()):
        for patient in patients_in(message):
            measured = with_only_markers(message, patient, tests)
            found += [Word(message, measured)] if measured.orders else []
    return found


def is_given_up_already(connection: sa.Connection, her: str, patient: Patient) -> bool:
    """A cancellation is often confirmed by a second message. That is no news if the lab has heard of no result."""
    keys = [each.key for each in messages.about(connection, [her]) if each.state == State.READ]
    read = [
        (message, each)
        for message in map(parse, messages.contents(connection, keys).values())
        for each in patients_in(message)
    ]
    same = [(message, each) for message, each in read if each.numbers & patient.numbers]
    given_up = set[str]().union(*(each.numbers for _, each in same if each.is_cancelling))
    return patient.numbers <= given_up and all(is_of_orders(message.kind) for message, _ in same)


def cancels_only_other_tests(news: Word, results: list[Word], tests: Tests) -> bool:
    """It must say nothing of the sample that they share. An order such as ROMA may yet have given a marker."""
    patient, of_markers = news.patient, {order.segment.first(4) for each in results for order in each.patient.orders}
    if not patient.is_cancelling or remarks_in(patient) or numbers_in(*patient.others):
        return False
    return bool(patient.orders) and all(
        tests.of(news.message.sender, order.segment, 4).is_another
        and not (order.segment.first(4) in of_markers or order.observations or numbers_in(*order.others))
        for order in patient.orders
    )


def casts_doubt(news: Word, result: Word, tests: Tests) -> bool:
    said, given = news.patient, result.patient
    if not said.numbers & given.numbers or cancels_only_other_tests(news, [result], tests):
        return False
    if _warns(news, tests) and not words_in(said) <= words_in(given):
        return True
    if not is_earlier([news.message.header.first(7)], [result.message.header.first(7)]):
        return not (is_only_progress(said) and remarks_in(said) <= remarks_in(given))
    # The result is its sender's last word. Still, a cancelled order should have none, unless she was bled again.
    pairs = [(old.sample_id, new.sample_id) for old in said.orders for new in given.orders]
    return said.is_cancelling and not (pairs and all(are_two_samples(*each) for each in pairs))


def kept_news(connection: sa.Connection, women: Collection[str]) -> Iterator[tuple[int, str, list[Word]]]:
    """Give the number of each kept message of these women, whose it is, and its news."""
    whose = {
        each.key: each.patient_id
        for each in messages.about(connection, women)
        # An order is read if some field of it is stored, such as a diagnosis. Its news is still to be heard.
        if each.state == State.PASSED_OVER or (each.state == State.READ and is_of_orders(each.kind))
    }
    for key, content in messages.contents(connection, whose).items():
        message = parse(content)
        yield key, whose[key], [Word(message, each) for each in patients_in(message) if is_news(each)]


def raise_early_news(connection: sa.Connection, women: Collection[str], tests: Tests) -> None:
    """Make each kept message of these women wait if it speaks against a result."""
    results_of = cache(lambda her: results_read(connection, her, tests))
    for key, her, said in kept_news(connection, women):
        if any(casts_doubt(news, result, tests) for news in said for result in results_of(her)):
            messages.mark(connection, key, State.FAILED, CAME_EARLY)


def read_before(connection: sa.Connection, marks: Mapping[str, set[str]]) -> list[Received]:
    """Find the messages of results that have been read of these women, and that have one of her marks in them."""
    whose = {
        each.key: each.patient_id
        for each in messages.about(connection, marks.keys() - {""})
        if each.state == State.READ and not is_of_orders(each.kind)
    }
    return [
        Received(key, message := parse(content), patients_in(message))
        for key, content in sorted(messages.contents(connection, whose).items())
        if any(mark.encode() in content for mark in marks[whose[key]])
    ]


def early_notes(earlier: Iterable[Received], now: Sequence[Received], tests: Tests) -> Iterator[int]:
    """An ORU with only a note was read by itself. Give its number if it speaks against a result that has now come."""
    for key, message, patients in earlier:
        for patient in patients:
            notes = [
                order
                for order in patient.orders
                if not order.observations or speaks_only_of_its_sample(order, message.sender, tests)
            ]
            said = replace(patient, orders=notes)
            if (
                notes
                and (remarks_in(said) or any(order.observations for order in notes))
                and any(
                    said.numbers & given.numbers
                    and (
                        is_earlier([result.message.header.first(7)], [message.header.first(7)])
                        or _warns(Word(message, said), tests)
                    )
                    and not words_in(said) <= words_in(given)
                    for result in now
                    for given in result.patients
                )
            ):
                yield key

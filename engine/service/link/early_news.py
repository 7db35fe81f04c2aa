"""News of an order may come before the lab has its result. It is kept, and waits for a person once both have come."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa

from engine.domain.logged_messages import State
from engine.domain.records import are_two_samples
from engine.hl7.contents import Patient, numbers_in, patients_in
from engine.hl7.other_news import is_of_orders, is_only_progress, remarks_in, words_in
from engine.hl7.segments import Message, is_earlier, parse
from engine.importing.layout.message_rows import is_without_a_result
from engine.importing.layout.message_tests import Tests
from engine.importing.readers.messages import Received
from engine.store import messages

CAME_EARLY = "It may cancel or correct a result that the lab had not yet stored when it came."


class Word(NamedTuple):
    """What one message says of one patient."""

    message: Message
    patient: Patient


def is_news(patient: Patient) -> bool:
    return bool(remarks_in(patient)) or not is_only_progress(patient)


def results_read(connection: sa.Connection, her: str, tests: Tests) -> list[Word]:
    """Give her orders that have had a result of a marker, though it may still be held."""
    read, found = (each for each in messages.about(connection, [her]) if each.state == State.READ), []
    keys = [each.key for each in read if not is_of_orders(each.kind)]
    for message in map(parse, messages.contents(connection, keys).values()):
        for patient in patients_in(message):
            orders = [
                order
                for order in patient.orders
                if any(tests.of(message.sender, each.segment, 3).alike for each in order.observations)
            ]
            found += [Word(message, replace(patient, orders=orders))] if orders else []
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


def _casts_doubt(news: Word, result: Word, tests: Tests) -> bool:
    said, given = news.patient, result.patient
    if not said.numbers & given.numbers or cancels_only_other_tests(news, [result], tests):
        return False
    if not is_earlier([news.message.header.first(7)], [result.message.header.first(7)]):
        return not (is_only_progress(said) and remarks_in(said) <= remarks_in(given))
    # The result is its sender's last word. Still, a cancelled order should have none, unless she was bled again.
    pairs = [(old.sample_id, new.sample_id) for old in said.orders for new in given.orders]
    return said.is_cancelling and not (pairs and all(are_two_samples(*each) for each in pairs))


def raise_early_news(connection: sa.Connection, women: Collection[str], tests: Tests) -> None:
    """Make each kept message of these women wait if it speaks against a result."""
    whose = {
        each.key: each.patient_id
        for each in messages.about(connection, women)
        # An order is read if some field of it is stored, such as a diagnosis. Its news is still to be heard.
        if each.state == State.PASSED_OVER or (each.state == State.READ and is_of_orders(each.kind))
    }
    results_of = cache(lambda her: results_read(connection, her, tests))
    for key, content in messages.contents(connection, whose).items():
        message = parse(content)
        said = [Word(message, each) for each in patients_in(message) if is_news(each)]
        if any(_casts_doubt(news, result, tests) for news in said for result in results_of(whose[key])):
            messages.mark(connection, key, State.FAILED, CAME_EARLY)


def raise_early_notes(
    connection: sa.Connection, earlier: Iterable[Received], now: Sequence[Received], tests: Tests
) -> None:
    """An ORU with only a note was read by itself. Make it wait if it was written after a result that has now come."""
    for key, message, patients in earlier:
        for patient in patients:
            notes = [
                order
                for order in patient.orders
                if not order.observations or is_without_a_result(order, message.sender, tests)
            ]
            said = replace(patient, orders=notes)
            if (
                notes
                and (remarks_in(said) or any(order.observations for order in notes))
                and any(
                    said.numbers & given.numbers
                    and is_earlier([result.message.header.first(7)], [message.header.first(7)])
                    and not words_in(said) <= words_in(given)
                    for result in now
                    for given in result.patients
                )
            ):
                messages.mark(connection, key, State.FAILED, CAME_EARLY)

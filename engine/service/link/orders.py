"""What a message of orders says of a marker's test: its request form's answers, and that it will have no result."""

import datetime as dt
from dataclasses import replace

from engine.core.formatting import to_day, today
from engine.hl7.contents import Observation, Order, Patient
from engine.hl7.other_news import has_no_result_yet, is_new, is_of_orders
from engine.hl7.segments import Message
from engine.hl7.unread_fields import Unread, in_words
from engine.importing.layout.message_rows import date_cell
from engine.importing.layout.message_tests import Tests
from engine.service.link.early_news import Word


def _is_an_answer(observation: Observation, sender: str, tests: Tests) -> bool:
    """A marker's own result is none, and nor is anything that may be a critical one."""
    segment = observation.segment
    test, value = tests.of(sender, segment, 3), in_words(segment, [5])
    if test.marker or any(map(tests.given_a_level_in, observation.notes)):
        return False
    is_of_something_else = test.is_another and not tests.is_named_in(value)
    return is_of_something_else or not tests.may_be_critical(
        test.alike, value, segment.first(6), segment.first(8), observation.notes
    )


def _as_a_field(answer: Observation) -> tuple[str, str]:
    code, name = answer.segment.components(3, 2)
    return f"OBX {code or name}".strip(), "; ".join(filter(None, [in_words(answer.segment, [5]), *answer.notes]))


def without_answers(message: Message, patient: Patient, tests: Tests) -> tuple[Patient, Unread]:
    """Take a form's answers out, and give each as a field. Those of a new order for another test are dropped."""
    if not is_of_orders(message.kind):
        return patient, ()
    orders, fields, sender = [], list[tuple[str, str]](), message.sender
    for order in patient.orders:
        answers = [
            each for each in order.observations if has_no_result_yet(order) and _is_an_answer(each, sender, tests)
        ]
        orders.append(replace(order, observations=[each for each in order.observations if each not in answers]))
        if tests.of(sender, order.segment, 4).alike or not is_new(order):
            fields += map(_as_a_field, answers)
    return replace(patient, orders=orders), tuple(each for each in fields if each[1])


def _was_taken(order: Order) -> bool:
    day = date_cell(order.taken[:8])
    return bool(order.sample_id) and isinstance(day, dt.date) and to_day(day) <= today()


def lost_samples(news: Word, results: list[Word], tests: Tests) -> list[Order]:
    """List the marker's orders that it gives up after her blood was taken, unless she has had a result since."""
    answered = [order for each in results for order in each.patient.orders]
    of_markers = {order.segment.first(4) for order in answered} - {""}
    return [
        order
        for order in news.patient.orders
        if order.is_given_up
        and not order.observations
        and _was_taken(order)
        and (order.segment.first(4) in of_markers or tests.of(news.message.sender, order.segment, 4).alike)
        and not any(each.taken[:8] >= order.taken[:8] or each.numbers & order.numbers for each in answered)
    ]

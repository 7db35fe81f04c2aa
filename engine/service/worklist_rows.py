"""Derive each woman's row of the worklist from her visits, stored risks and calls."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields

import numpy as np
import sqlalchemy as sa

from engine.core.columns import Array, Ints, Mask, Objects, is_among, known, map_distinct, objects, repeated
from engine.domain.details import CONTACT_DETAILS, FIRST_TEST_DAYS, Detail, standing_details
from engine.domain.protocol import Category
from engine.domain.records import POPULATION
from engine.domain.unsampled import unsampled
from engine.domain.visits import Visits
from engine.pathway.calls import Call, CallState, Cause, Need
from engine.pathway.clinic import DAYS_BETWEEN_REVIEWS, clinic_dates
from engine.pathway.events import REFERRALS, REPORTED_EVENTS
from engine.pathway.journey import Journey, own_needs
from engine.pathway.next_step import NextStep, is_urgent, next_step
from engine.pathway.worklist import MOST_LEVELS, SignOff, Worklist
from engine.service.held_alarms import held_alarm
from engine.service.other_results import other_results
from engine.store import audit, other_cells, reports
from engine.store.details import read_statements
from engine.store.permissions import Permission
from engine.store.register import Women
from engine.store.risks import StoredRisks
from engine.triage.assessment import SETTLE_HELD_ROW
from engine.triage.rules import Rules
from engine.triage.standing import Standing, standings

DAYS_TO_SETTLE = 7
# What she needs sets her place: a flag that has been dealt with sinks, and a scan still awaited does not.
_URGENCY_OF_NEED = np.array(
    [0, Standing.NORMAL, Standing.INTERMEDIATE, Standing.UNRESOLVED, Standing.ELEVATED, Standing.SEVERE]
)


def _to_report(visits: Visits, calls: Mapping[str, Sequence[Call]]) -> dict[str, str]:
    """The keys of whatever has been recorded that calls for a new report.

    A referral does only if it is news: one that follows a Severe result needs no second signature.
    """
    events, told = visits.records.context.events, {}
    for her in {*events, *calls}:
        hers = calls.get(her, ())
        flagged = [call for call in hers if call.need == Need.ASSESSMENT and call.cause != Cause.REFERRAL]
        keys = [
            event.key
            for event in events.get(her, ())
            if event.kind in REPORTED_EVENTS
            and not (event.kind in REFERRALS and any(_was_open_at(call, event.key) for call in flagged))
        ]
        closed = [call.answered_by for call in hers if call.state == CallState.CLOSED]
        told[her] = ",".join(map(str, [*keys, *closed]))
    return told


def _was_open_at(call: Call, change: int) -> bool:
    return call.raised_by < change and (call.answered_by is None or call.answered_by > change)


def _bases(visits: Visits, added_by: Ints, last: Ints, told: Mapping[str, str]) -> Objects:
    """The latest change to her risks, her scans, reviews and closed calls, whether a row is held, and her name."""
    rows = visits.rows
    scored = np.maximum.reduceat(added_by, visits.starts[:-1]) if len(last) else last
    return objects(
        f"{change}/{told.get(her, '')}/{waits:d}/{name}"
        for change, her, waits, name in zip(
            scored.tolist(), rows.patient_id[last], rows.waiting[last].tolist(), rows.name[last], strict=True
        )
    )


def _is_history(
    connection: sa.Connection, visits: Visits, last: Ints, raised_by: Ints, told: Mapping[str, str]
) -> Mask:
    """Her latest result came as history, and nothing has happened since that a report should tell of.

    What the register says of her is no such thing, since it may as well have come before her history.
    """
    entries, rows = visits.records.entries, visits.rows.take(last)
    is_as_loaded = entries.is_history[rows.entry]
    if len(raised := np.flatnonzero(is_as_loaded & ~np.isin(raised_by, entries.source[entries.is_history]))):
        is_new = entries.is_visit & ~entries.is_history
        new_results = set(zip(entries.patient_id[is_new], entries.source[is_new].tolist(), strict=True))
        amendments = audit.made_with(connection, set(raised_by[raised].tolist()), Permission.AMEND)
        for her, change in zip(raised.tolist(), raised_by[raised].tolist(), strict=True):
            is_as_loaded[her] = change not in amendments and (rows.patient_id[her], change) not in new_results
    return np.asarray(is_as_loaded & ~rows.waiting & ~is_among(rows.patient_id, filter(told.get, told)))


def _sign_offs(connection: sa.Connection, women: Women, patient_ids: Objects, bases: Objects, is_history: Mask) -> Ints:
    issued = reports.latest_bases(connection, women)
    wrong = {women.current_id.get(report.woman_id) for report in reports.reports_to_amend(connection)}
    is_issued = np.array([issued.get(her) == now for her, now in zip(patient_ids, bases, strict=True)], dtype=bool)
    states = {SignOff.AMENDED: is_among(patient_ids, wrong), SignOff.ISSUED: is_issued, SignOff.HISTORY: is_history}
    return np.select(list(states.values()), list(states), SignOff.DRAFT)


def _levels(visits: Visits, marker: str, women: Mask) -> list[str]:
    values = visits.assays[marker].value
    drawn = np.flatnonzero(visits.rows.accepted & known(values))
    texts = map_distinct(values[drawn], "{:.4g}".format).tolist()
    bounds = np.searchsorted(drawn, visits.starts)
    starts, stops = np.maximum(bounds[:-1], bounds[1:] - MOST_LEVELS)[women], bounds[1:][women]
    return [" ".join(texts[start:stop]) for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]


def _latest_results(visits: Visits, last: Ints) -> dict[str, Array]:
    marker, result = repeated("", len(last)), repeated("", len(last))
    level = np.full(len(last), np.nan)
    for name in [each.name for each in visits.catalogue.markers if each.name in visits.results and len(last)][::-1]:
        reported = visits.results[name].reported
        has_had = np.logical_or.reduceat(known(reported), visits.starts[:-1])
        marker[has_had], result[has_had] = name, reported[last[has_had]]
        level[has_had] = visits.results[name].value[last[has_had]]
    levels = repeated("", len(last))
    for name in set(marker.tolist()) - {""}:
        levels[marker == name] = _levels(visits, name, marker == name)
    return {"marker": marker, "result": result, "level": level, "levels": levels}


def _sample_ids(visits: Visits, patient_ids: Objects) -> Objects:
    entries, found = visits.records.entries, dict[str, dict[str, None]]()
    numbered = known(entries.sample_id)
    for her, number in zip(entries.patient_id[numbered], entries.sample_id[numbered], strict=True):
        found.setdefault(her, {})[number] = None
    return objects(" ".join(sorted(found.get(her, ()))) for her in patient_ids)


def _of_the_sampled(
    connection: sa.Connection, women: Women, visits: Visits, risks: StoredRisks, told: Mapping[str, str], rules: Rules
) -> Worklist:
    last, standing = standings(visits, risks, rules)
    rows, latest = visits.rows.take(last), risks.take(last)
    basis = _bases(visits, risks.added_by, last, told)
    is_history = _is_history(connection, visits, last, latest.raised_by, told)
    names = ("patient_id", "name", "waiting", "birth_day", "age", "day", "risk_group")
    own = {name: getattr(rows, name) for name in names}
    results = _latest_results(visits, last)
    is_flagged = (latest.managed_as > Category.NORMAL) | (standing >= Standing.ELEVATED)
    return Worklist.of(
        len(last),
        **own,
        **results,
        other_results=other_results(visits, last, results["marker"], is_flagged, rules.disease),
        sample_ids=_sample_ids(visits, rows.patient_id),
        standing=standing,
        risk=np.where(latest.complete & ~rows.waiting, latest.risk, np.nan),
        is_outside_ages=known(rows.age) & ~known(latest.prior) & ~latest.complete,
        need=own_needs(latest),
        due_day=latest.due_day,
        sign_off=_sign_offs(connection, women, rows.patient_id, basis, is_history),
        action=latest.action,
        basis=basis,
    )


def _of_the_unsampled(visits: Visits) -> Worklist:
    women = unsampled(visits)
    count = len(women.patient_id)
    return Worklist.of(
        count,
        patient_id=women.patient_id,
        name=women.facts.name,
        birth_day=women.facts.birth_day,
        risk_group=women.facts.risk_group,
        standing=np.full(count, Standing.NO_RESULT),
        sign_off=np.full(count, SignOff.NO_RESULT),
    )


def _date_held_rows(connection: sa.Connection, visits: Visits, rows: Worklist, is_called: Mask) -> None:
    """A held row is due to be settled no later than a week after the first of hers reached the lab.

    A woman who `is_called` keeps the date of her call.
    """
    entries = visits.records.entries
    if len(waiting := np.flatnonzero(rows.waiting & (~known(rows.due_day) | ~is_called))):
        held = sorted(zip(entries.source[entries.held].tolist(), entries.patient_id[entries.held], strict=True))
        first = {her: change for change, her in reversed(held)}
        days = audit.days_of(connection, set(first.values()))
        due = [days[first[her]] + DAYS_TO_SETTLE for her in rows.patient_id[waiting]]
        rows.due_day[waiting] = np.fmin(rows.due_day[waiting], due)


def _date_first_tests(connection: sa.Connection, visits: Visits, rows: Worklist) -> None:
    """A woman who came with a sample was given no date for her first test, and that sample may since have gone.

    She is then due as if she had been enrolled when the oldest row that is left of her reached the lab.
    """
    entries = visits.records.entries
    if len(undated := np.flatnonzero(~rows.has_sample & (rows.need == Need.ROUTINE) & ~known(rows.due_day))):
        first = [int(entries.source[entries.patient_id == her].min()) for her in rows.patient_id[undated]]
        days = audit.days_of(connection, set(first))
        rows.due_day[undated] = [days[change] + FIRST_TEST_DAYS for change in first]


def _add_contacts(connection: sa.Connection, women: Women, rows: Worklist, places: Mapping[str, int]) -> None:
    for her, statements in read_statements(connection, women, CONTACT_DETAILS).items():
        for detail, statement in standing_details(statements).items() if her in places else ():
            getattr(rows, detail)[places[her]] = statement.value


def _add_clinic_dates(visits: Visits, rows: Worklist, places: Mapping[str, int]) -> None:
    """Her first yearly review is due a year after her first sample or, before that, a year after she was enrolled."""
    context, reviewed = visits.records.context, np.full(len(rows), np.nan)
    for patient_id, events in context.events.items():
        if (her := places.get(patient_id)) is not None:
            dates = clinic_dates(events)
            rows.meeting_day[her], rows.surgery_day[her] = dates.meeting_day, dates.surgery_day
            rows.tubes_day[her], rows.consent_day[her] = dates.tubes_day, dates.consent_day
            reviewed[her] = dates.reviewed_day
    if not len(reviewable := np.flatnonzero((rows.risk_group != POPULATION) & ~rows.is_stopped)):
        return
    firsts = visits.starts[:-1]
    joined = dict(zip(visits.rows.patient_id[firsts], visits.rows.day[firsts].tolist(), strict=True))
    for patient_id, stated in context.details.items():
        if patient_id not in joined and Detail.FIRST_DUE in stated:
            joined[patient_id] = stated[Detail.FIRST_DUE][0].day
    since = np.array([joined.get(patient_id, np.nan) for patient_id in rows.patient_id[reviewable]])
    rows.review_due_day[reviewable] = np.fmax(since, reviewed[reviewable]) + DAYS_BETWEEN_REVIEWS


def set_step(rows: Worklist, her: int, step: NextStep) -> None:
    for field in fields(NextStep):
        getattr(rows, "pathway" if field.name == "words" else field.name)[her] = getattr(step, field.name)


def worklist_rows(
    connection: sa.Connection,
    women: Women,
    visits: Visits,
    risks: StoredRisks,
    journeys: Iterable[Journey],
    calls: Mapping[str, Sequence[Call]],
    rules: tuple[int, Rules],
) -> Worklist:
    """Derive a row for each woman in the records of `visits`. `rules` are given with their key."""
    sampled = _of_the_sampled(connection, women, visits, risks, _to_report(visits, calls), rules[1])
    rows = Worklist.join([sampled.take(known(sampled.patient_id)), _of_the_unsampled(visits)])
    places = {patient_id: place for place, patient_id in enumerate(rows.patient_id)}
    is_diagnosed = np.zeros(len(rows), dtype=bool)
    for journey in journeys:
        her, hers = places[journey.patient_id], calls.get(journey.patient_id, ())
        step, is_diagnosed[her] = next_step(journey, hers), journey.is_diagnosed
        set_step(rows, her, step)
        alarm = held_alarm(connection, visits, journey, rows.standing[her], rules[1])
        rows.is_urgent[her] = is_urgent(journey, hers, (alarm.since, alarm.day) if alarm else None)
        if alarm:
            action = SETTLE_HELD_ROW if step.need == Need.RESULT else rows.pathway[her] or rows.action[her]
            rows.pathway[her] = f"{alarm.doubt} {action}"
        rows.cause_gone[her] = any(call.state == CallState.CAUSE_GONE for call in hers)
    called = [her for her, hers in calls.items() if any(call.is_open for call in hers)]
    _date_held_rows(connection, visits, rows, is_among(rows.patient_id, called))
    _date_first_tests(connection, visits, rows)
    _add_contacts(connection, women, rows, places)
    _add_clinic_dates(visits, rows, places)
    rows.surgery_day[is_diagnosed] = np.nan  # any operation is now treatment, which her cancer team plans
    numbers = other_cells.national_ids(connection, women)
    rows.national_id = map_distinct(rows.patient_id, lambda her: numbers.get(her, ""))
    is_flagged = rows.waiting | (rows.need > Need.REPEAT)
    rows.urgency = np.maximum(_URGENCY_OF_NEED[rows.need], np.where(is_flagged, rows.standing, 0))
    rows.rules_id = np.full(len(rows), rules[0])
    return rows

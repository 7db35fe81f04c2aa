"""Read the messages that are on disk. Those of the lab's women take the same way in as a file's rows."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import sqlalchemy as sa

from engine.core.errors import RefusalError
from engine.core.formatting import counted, listed, long_date, quoted
from engine.domain.logged_messages import BY_HAND, THE_LINK, LoggedMessage, State, TubeNote
from engine.hl7.acknowledgements import Verdict
from engine.hl7.contents import (
    MERGES,
    Identifier,
    Order,
    Patient,
    chosen_id,
    deaths_among,
    patients_in,
    why_unsupported,
)
from engine.hl7.other_news import is_news, is_of_orders, is_only_progress, may_move_records, unread_news, words_in
from engine.hl7.segments import Message
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.layout.message_rows import Line, lines_of, notes_on_other_tests, speaks_only_of_its_sample
from engine.importing.layout.message_tests import Tests
from engine.importing.options import ImportOptions
from engine.importing.plan import Plan
from engine.importing.readers.cells import cell_text
from engine.importing.readers.messages import Messages, Received, number_in
from engine.importing.tally import FATE_NAMES, Fate
from engine.service.imports.reading import Upload
from engine.service.imports.remembered_answers import read_customs
from engine.service.imports.storing import import_unseen
from engine.service.lab import Lab
from engine.service.link.early_news import (
    CAME_EARLY,
    Word,
    cancels_only_other_tests,
    early_notes,
    is_given_up_already,
    raise_early_news,
    read_before,
    results_read,
)
from engine.service.link.orders import lost_samples, without_answers
from engine.service.link.receiving import NOT_LIVE, Arrival
from engine.service.link.sorting import Register, Whose, birth_day, merge_in_words, samples_named
from engine.store import messages
from engine.store.changes import Change
from engine.store.permissions import Permission

MOST_READ_TOGETHER = 1000


@dataclass
class _Reading:
    """What becomes of one message."""

    key: int
    received: Received | None = None  # with only the patients who go into the lab
    state: State = State.PASSED_OVER
    told: list[str] = field(default_factory=list)
    patient_ids: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    named: set[str] = field(default_factory=set)  # the orders and samples of which its news is not read
    kept_for: str = ""  # the woman whose result it may speak of, though that has yet to come
    notes: list[TubeNote] = field(default_factory=list)

    @property
    def women(self) -> str:
        return ", ".join(dict.fromkeys(filter(None, self.patient_ids))) or self.kept_for

    def wait(self, why: str, *women: str) -> None:
        """Keep it for a person. These women are not reassured meanwhile."""
        self.state = State.FAILED
        self.told += [why] if why else []
        self.patient_ids += women


def _in_short(lines: list[Line]) -> str:
    rows = [line.row for line in lines]
    return listed(
        [
            f"{row.test} {cell_text(row.result)} of {cell_text(row.sample_date)}" if row.test else "she may have died"
            for row in rows
        ]
    )


class _Sorter:
    def __init__(self, change: Change, lab: Lab, contents: dict[int, bytes]) -> None:
        connection = self._connection = change.connection
        customs, scorer = read_customs(connection), lab.scorer(connection)
        self._link, self._needed = customs.link, scorer.needed
        critical = [(scorer.catalogue[name], min(levels)) for name, levels in scorer.critical_levels.items()]
        self._tests = Tests(Vocabulary(scorer.catalogue, {}), customs.answers, critical)
        self._arrivals = {key: Arrival.of(content, self._link) for key, content in contents.items()}
        self._patients = {
            key: patients_in(each.message) if each.message else [] for key, each in self._arrivals.items()
        }
        everyone = [patient for patients in self._patients.values() for patient in patients]
        self._register = Register(connection, everyone, self._link.id_authority)

    def _merge(self, reading: _Reading, patient: Patient) -> None:
        if merge := merge_in_words(patient, self._register.id_in(patient), self._register.current_id):
            her, told = merge
            reading.state = State.MERGE
            reading.patient_ids.append(her)
            reading.told.append(told)

    def _hear_of_a_death(self, reading: _Reading, received: Received, patient: Patient) -> None:
        """Her letters must stop while a message waits for a person, under each ID that the lab has for her."""
        known = self._register
        for dead in deaths_among([patient]):
            her = known.id_in(dead)
            for hers in [her] if her in known.current_id else known.with_her_number(dead):
                if hers not in (line.row.patient_id for line in reading.lines if line.row.death):
                    received.patients.append(news := replace(dead, identifiers=[Identifier(hers)]))
                    reading.lines += lines_of(received, news, "", self._tests)
                    reading.patient_ids.append(hers)

    def _stranger(self, reading: _Reading, patient: Patient, lines: list[Line]) -> None:
        her, cause = chosen_id(patient.identifiers, self._link.id_authority)
        born = long_date(birth_day(patient))
        who = ", ".join(filter(None, [" ".join(patient.names[::-1]).strip(), born and f"born {born}"])) or "She"
        reading.state = State.STRANGER
        reading.patient_ids.append(her)
        reading.told.append(f"{who}: {_in_short(lines)}. {cause or f'{quoted(her)} is not enrolled.'}")

    def _sort_patient(self, reading: _Reading, received: Received, patient: Patient, enrols: bool) -> None:
        whose = self._register.whose(patient)
        lines = list(lines_of(received, patient, self._link.id_authority, self._tests))
        of_markers = [line for line in lines if self._needed.intersection(line.markers)]
        may_be_hers = whose == Whose.MAY_BE_OWN and (of_markers or any(line.is_unknown for line in lines))
        if whose == Whose.OWN or may_be_hers or (of_markers and enrols):
            received.patients.append(patient)
            reading.lines += lines
            reading.patient_ids.append(self._register.id_in(patient))
            if whose == Whose.MAY_BE_OWN and (alike := self._register.women_like(patient)):
                reading.told.append(f"She may be {listed(alike, last_joint='or')}.")
        elif telling := of_markers or [line for line in lines if line.row.death and whose == Whose.MAY_BE_OWN]:
            self._stranger(reading, patient, telling)
        if whose == Whose.MAY_BE_OWN:
            self._hear_of_a_death(reading, received, patient)

    def _cancels_no_result(self, message: Message, patient: Patient) -> bool:
        if not (patient.is_cancelling and self._register.whose(patient) == Whose.OWN):
            return False
        her = self._register.id_in(patient)
        return is_given_up_already(self._connection, her, patient) or cancels_only_other_tests(
            Word(message, patient), results_read(self._connection, her, self._tests), self._tests
        )

    def _lost_samples(self, message: Message, patient: Patient) -> list[Order]:
        if not (is_of_orders(message.kind) and patient.is_cancelling):
            return []
        her = self._register.id_in(patient)
        if is_given_up_already(self._connection, her, patient):
            return []
        return lost_samples(Word(message, patient), results_read(self._connection, her, self._tests), self._tests)

    def raise_early_news(self, readings: list[_Reading], earlier: Sequence[Received]) -> None:
        results = [each.received for each in readings if each.received and any(line.markers for line in each.lines)]
        for key in early_notes(earlier, results, self._tests):
            messages.mark(self._connection, key, State.FAILED, CAME_EARLY)
        women = {her for each in readings for her in (*each.patient_ids, each.kept_for)}
        raise_early_news(self._connection, women - {""}, self._tests)

    def _doubt_its_samples(self, reading: _Reading, message: Message, patient: Patient) -> bool:
        """What is not read of a sample may cancel or correct it, unless it only says how its order is getting on.

        Returns whether it names one of hers in that routine way.
        """
        reading.named |= patient.numbers
        her = self._register.current_id.get(self._register.id_in(patient), "")
        samples, said = samples_named(self._connection, patient, her)
        is_hers = all(owner == her for _, owner in samples)
        if patient.numbers and (not samples or (is_hers and self._cancels_no_result(message, patient))):
            reading.kept_for = her if is_news(patient) else reading.kept_for
            return False
        if is_hers and is_only_progress(patient) and words_in(patient) <= said:
            return bool(samples)
        for sample_id, owner in samples:
            reading.wait(f"It names the sample {quoted(sample_id)} of {owner}, and may cancel or correct it.", owner)
        return False

    def _take(self, reading: _Reading, message: Message, patient: Patient, lines: list[Line]) -> None:
        reading.received = reading.received or Received(reading.key, message, [])
        reading.received.patients.append(patient)
        reading.lines += lines
        reading.patient_ids.append(self._register.id_in(patient))

    def _look_through(self, reading: _Reading, message: Message, patient: Patient, is_refused: bool) -> None:
        """See to all that is not read of one who may be the lab's. Only what is known to be harmless is passed over."""
        whose, blank = self._register.whose(patient), Received(reading.key, message, [])
        patient, answers = without_answers(message, patient, self._tests)
        lines_of_hers = partial(lines_of, blank, authority=self._link.id_authority, tests=self._tests)
        is_of_her_sample, measured = False, {line.row.sample_id for line in reading.lines if line.markers}
        others = (each for each in patient.orders if each.sample_id not in measured)
        if is_refused or not patient.identifiers:
            is_of_her_sample = self._doubt_its_samples(reading, message, patient)
        elif orders := [each for each in others if speaks_only_of_its_sample(each, message.sender, self._tests)]:
            self._doubt_its_samples(reading, message, replace(patient, orders=orders, others=[]))
        if is_refused and any(order.observations for order in patient.orders):
            is_of_a_marker = any(line.markers for line in lines_of_hers(patient))
            if is_of_a_marker or not message.kind.startswith("ADT"):
                reading.wait("")
            critical = list(lines_of_hers(refused := replace(patient, is_refused=True)))
            if critical if whose == Whose.OWN else any(line.markers for line in critical):
                reading.wait("")
                self._take(reading, message, refused, critical)
        is_passed = reading.state in (State.PASSED_OVER, State.READ) and whose == Whose.OWN and not measured
        if is_passed and (lost := self._lost_samples(message, patient)):  # she needs another, as if an ORU had said so
            cancelled = replace(patient, orders=lost)
            self._take(reading, message, cancelled, list(lines_of_hers(cancelled)))
            reading.state = State.READ
        if is_passed and (unread := (*unread_news(message, patient, is_of_her_sample), *answers)):
            news = replace(patient, unread=unread)
            self._take(reading, message, news, list(lines_of_hers(news)))
            reading.state = State.READ

    def sort(self, key: int, enrols: bool, matched_to: str) -> _Reading:
        """Doubt never delays an alarm: a message that is refused still gives any result that may be critical."""
        reading, (_, message, verdict, _) = self._sort(key, enrols, matched_to), self._arrivals[key]
        if not message or (message.is_a_test and not self._link.takes_tests):
            return reading
        for patient in self._patients[key]:
            if may_move_records(message, patient) and (women := self._register.concerned(patient)):
                reading.wait(f"It may move, join or delete the records of {listed(women)}.", *women)
            is_stranger = self._register.whose(patient) == Whose.STRANGER
            if enrols or matched_to or not is_stranger:
                reading.notes += notes_on_other_tests(patient, message.sender, self._tests)
            if is_stranger:
                continue
            self._look_through(reading, message, patient, verdict == Verdict.REJECTED or not message.kind)
            if verdict == Verdict.ERROR and reading.state == State.PASSED_OVER:  # it may have been cut off
                reading.wait("")
            if reading.state == State.FAILED:
                reading.patient_ids += self._register.concerned(patient)
        if reading.received and (refusal := why_unsupported(message)) in reading.told:  # some of it is stored
            reading.told[reading.told.index(refusal)] = "The rest of the message is passed over."
        return reading

    def _sort(self, key: int, enrols: bool, matched_to: str) -> _Reading:
        (_, message, _, why), patients, reading = self._arrivals[key], self._patients[key], _Reading(key)
        reading.told += [why] if why else []
        if message is None or not message.kind or (why and not patients and not why_unsupported(message)):
            return replace(reading, state=State.FAILED)
        if is_unread := bool(why_unsupported(message)):
            if not (patients := deaths_among(patients)) or (message.is_a_test and not self._link.takes_tests):
                return reading
        elif not (message.is_live or self._link.takes_tests):
            return replace(reading, state=State.TEST if message.is_a_test else State.FAILED, told=[NOT_LIVE])
        received = Received(key, message, [])
        strangers = [each for each in patients if matched_to and self._register.whose(each) == Whose.STRANGER]
        if len(strangers) > 1:
            raise RefusalError("That message has several strangers, so they cannot all be one woman.", "Set it aside.")
        for patient in patients:
            if message.kind in MERGES and not is_unread:
                self._merge(reading, patient)
                self._hear_of_a_death(reading, received, patient)
            elif matched_to and (patient in strangers or len(patients) == 1):
                received.patients.append(hers := replace(patient, identifiers=[Identifier(matched_to)]))
                reading.lines += lines_of(received, hers, "", self._tests)
                reading.patient_ids.append(matched_to)
            else:
                self._sort_patient(reading, received, patient, enrols)
        if received.patients and reading.state == State.PASSED_OVER:
            reading.state = State.FAILED if why and not reading.lines else State.READ
        return replace(reading, received=received if reading.lines else None)


def _first_round(readings: list[_Reading]) -> list[_Reading]:
    """Leave for later whatever follows a second word on one sample, so that it is read as it would be by itself."""
    taken, seen, deferred = [], set[object](), set[object]()
    numbers = set[str]()  # of the samples that are yet to be stored
    for reading in readings:
        rows = [line.row for line in reading.lines]
        samples = {(row.patient_id, row.sample_date) for row in rows}
        samples |= {(row.patient_id, row.sample_id) for row in rows if row.sample_id}
        women = {row.patient_id for row in rows}
        if samples & seen or women & deferred or reading.named & numbers:
            deferred |= women
        else:
            taken.append(reading)
            seen |= samples
        numbers.update(*(her.numbers for her in (reading.received.patients if reading.received else ())))
    return taken


def _read_before(connection: sa.Connection, readings: list[_Reading]) -> list[Received]:
    """Find the messages of the same women that have the date or the number of one of these samples in them.

    An update of her details is set against her earlier updates.
    """
    marks = defaultdict[str, set[str]](set)
    for reading in readings:
        dates = {
            order.taken[:8] for her in (reading.received.patients if reading.received else ()) for order in her.orders
        }
        kinds = {"ADT" for line in reading.lines if line.is_an_update}
        for her in reading.patient_ids:
            marks[her] |= {*dates, *kinds, *(line.row.sample_id for line in reading.lines)} - {""}
    return read_before(connection, marks)


def _outcomes(plan: Plan) -> dict[int, list[str]]:
    """Say, by the number of each message, what became of its rows."""
    tally, added = plan.tally, plan.added
    fates, told = defaultdict[int, Counter[Fate]](Counter), defaultdict[int, list[str]](list)
    for entry, marker, reported in zip(added.results.entry, added.results.marker, added.results.reported, strict=True):
        if not added.entries.held_cause[entry]:
            told[number_in(added.entries.sheet[entry])].append(
                f"Stored {marker} {reported} of {long_date(added.entries.day[entry])}."
            )
    for sheet, fate, cause in zip(plan.incoming.sheet[tally.entries], tally.fates, tally.causes, strict=True):
        number = number_in(sheet)
        fates[number][Fate(fate)] += 1
        told[number] += [cause] if cause else []
    return {
        number: [f"{listed([counted(count, *FATE_NAMES[fate]) for fate, count in counts.items()])}.", *told[number]]
        for number, counts in fates.items()
    }


def _with_news(plan: Plan) -> set[int]:
    """Give the numbers of the messages that have a row which the lab had not seen."""
    fates = zip(plan.incoming.sheet[plan.tally.entries], plan.tally.fates, strict=True)
    return {number_in(sheet) for sheet, fate in fates if fate > Fate.IN_LAB}


def _is_as_it_was(reading: _Reading, was: LoggedMessage) -> bool:
    """One that waits is read again and again. The log must still say what its first reading stored."""
    is_same = (was.state, was.patient_id) == (reading.state, reading.women)
    return is_same and was.outcome.endswith(" ".join(reading.told))


def read_within(change: Change, lab: Lab, keys: Sequence[int], enrols: bool = False, matched_to: str = "") -> list[int]:
    """Read some messages, and store their rows and their outcomes together. Returns those left for a later round.

    A person may have said that a stranger is to be enrolled, or whose her results are.
    """
    connection = change.connection
    contents = messages.contents(connection, keys)
    sorter = _Sorter(change, lab, contents)
    readings = _first_round([sorter.sort(key, enrols, matched_to) for key in keys])
    outcomes, with_news, earlier = {}, set[int](), _read_before(connection, readings)
    if received := [each.received for each in readings if each.received]:
        digest = hashlib.sha256(b"".join(each.message.content for each in received)).hexdigest()
        options = ImportOptions(enrols=False, answers={"strangers": "enrol"} if enrols else {})
        source = Messages(THE_LINK, digest, received, earlier=earlier)
        plan = import_unseen(change, lab, Upload(source, options=options))
        outcomes, with_news = _outcomes(plan), _with_news(plan)
    without_news = [each.key for each in readings if each.received and each.key not in with_news]
    before = {each.key: each for each in messages.with_keys(connection, without_news)}
    for each in readings:
        if each.notes:
            messages.keep_notes(connection, each.key, each.notes)
        if each.key in before and _is_as_it_was(each, before[each.key]):
            continue
        told = [*(outcomes[each.key] if each.received else ()), *each.told]
        is_kept = each.state != State.PASSED_OVER
        told = told or ["" if is_kept else "It concerns neither the lab's women nor its markers."]
        messages.mark(connection, each.key, each.state, " ".join(told), each.women)
    messages.purge(connection, [each.key for each in readings if each.state == State.PASSED_OVER and not each.kept_for])
    sorter.raise_early_news(readings, earlier)
    return sorted(set(keys) - {each.key for each in readings})


class _UnreadableError(Exception):
    """The fault is with what was sent. Any `RefusalError` that is left is the database's, and will pass."""


@contextmanager
def as_unreadable() -> Iterator[None]:
    try:
        yield
    except RefusalError as refusal:
        raise _UnreadableError(str(refusal)) from None


def in_words(error: Exception) -> str:
    return str(error) if isinstance(error, _UnreadableError) else f"OvScreen met a fault ({type(error).__name__})."


def read_messages(lab: Lab, state: State, keys: Sequence[int]) -> list[int]:
    """Read those of these that are still in that state, and give those left for a later round.

    One that cannot be read waits for a person, and delays no other.
    """
    try:
        with lab.database.changing(Permission.RECEIVE) as change, as_unreadable():
            found = messages.with_keys(change.connection, keys)
            # Those that were set against other messages would seem harmless if they were read again by themselves.
            found = [each for each in found if each.outcome != CAME_EARLY and each.route != BY_HAND]
            still = [each.key for each in found if each.state == state]
            return read_within(change, lab, still)
    except RefusalError:
        raise
    except Exception as error:  # even a fault of OvScreen's own
        if half := len(keys) // 2:
            return read_messages(lab, state, keys[:half]) + list(keys[half:])
        with lab.database.changing(Permission.RECEIVE) as change:
            messages.mark(change.connection, keys[0], State.FAILED, f"It could not be read. {in_words(error)}")
        return []


def read_unread(lab: Lab) -> int:
    """Read the oldest of the messages that have not been. Returns how many it took up."""
    with lab.database.reading() as connection:
        keys = [each.key for each in messages.in_states(connection, [State.UNREAD], MOST_READ_TOGETHER)]
    if keys:
        read_messages(lab, State.UNREAD, keys)
    return len(keys)

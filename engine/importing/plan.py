"""Settle incoming results against a lab: what to store, what it puts right, and the tally of its rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from engine.core.columns import Ints, Mask, Objects, distinct, is_among, known, map_distinct, repeated
from engine.core.formatting import counted, today
from engine.domain.details import REPORTS, Statement
from engine.domain.records import Entries, Particulars, Records
from engine.importing.checks.alarms import Levels, sound_alarms, spare_known_strays
from engine.importing.checks.consistency import Comparison, check_identities, check_times
from engine.importing.checks.corrected_holds import settled_by
from engine.importing.checks.eligibility import hold_the_ineligible
from engine.importing.checks.last_years_dates import hold_last_years_dates
from engine.importing.checks.matching import file_the_nameless, match_women, part_by_site
from engine.importing.checks.mix_ups import check_mix_ups
from engine.importing.checks.new_details import ask_where_letters_go, new_statements
from engine.importing.checks.outlasted_diagnoses import doubt_outlasted_diagnoses
from engine.importing.checks.redated_samples import date_reruns
from engine.importing.checks.reruns import Novelty, compare
from engine.importing.checks.risk_groups import ask_for_risk_groups
from engine.importing.checks.screening import hold_other_requests, hold_strangers, leave_out_news_of_strangers
from engine.importing.checks.stages import HeldCodes, settle_stages
from engine.importing.checks.stray_words import ask_about_named_genes
from engine.importing.checks.unsettled import KeptTexts, with_new_unsettled_words
from engine.importing.checks.withdrawals import Voiding, offer_voiding
from engine.importing.incoming import Incoming, Origin
from engine.importing.options import ImportOptions
from engine.importing.questions import Question
from engine.importing.tally import Fate, RowTally


@dataclass(frozen=True)
class Holdings:
    """What a lab has on the women of a file. A signature recognises a troubled row when it comes again."""

    records: Records = field(default_factory=Records.empty)
    waiting: Mapping[str, int] = field(default_factory=dict)  # signature → key of the held entry
    dismissed: frozenset[str] = frozenset()
    corrected: frozenset[str] = frozenset()
    settled: frozenset[str] = frozenset()  # in any way
    merged: Mapping[str, str] = field(default_factory=dict)  # a former ID → hers now
    redated: Mapping[tuple[str, str, float], float] = field(default_factory=dict)  # ID, column, wrong day → right one
    stated: Mapping[str, Sequence[Statement]] = field(default_factory=dict)  # all that the register has had, by ID
    particulars: Particulars = field(default_factory=lambda: Particulars.of(0))  # of each of its entries
    # Those to offer for a new woman, if the lab has carriers. Finding out reads the whole lab, so it waits for one.
    risk_groups: Callable[[], Sequence[str]] | None = None
    held_for: HeldCodes = field(default_factory=dict)
    alarming: frozenset[int] = frozenset()  # the keys of the held entries that may be critical
    kept_texts: KeptTexts = dict
    screening: Sequence[str] = ()  # the orders, requesters and locations whose results are, if it has said
    diagnoses: Callable[[], Mapping[str, float]] = dict  # the day of each that has stopped her recall, by ID
    enrols: bool = False  # as a lab does, and a file that is only scored does not


@dataclass(frozen=True)
class Plan:
    tally: RowTally
    options: ImportOptions
    before: Records  # the lab's
    settled: Mask  # its held entries that this file puts right
    replaced: Mask  # its results that confirmed changes replace
    incoming: Entries  # all that were read, stored or not
    added: Records
    dismissed: Mask  # of the added entries, as are the next five
    corrected: Mask
    held_for: Ints
    has_alarm: Mask
    signatures: Objects
    sources: Ints  # each one's position among the incoming entries
    patient_ids: list[str]  # of every woman in the file, even one whose rows the lab had already
    particulars: Particulars  # of the added entries
    statements: list[tuple[int, Statement]]  # for the register, each with its added entry
    joined: Mapping[str, str]  # each new ID that is a known woman's, with the one that she goes by
    new_names: Mapping[str, str]  # by ID, for women whom the register names
    voidings: list[Voiding]
    learnt: Mapping[str, str]  # the answers that the lab is to remember

    @property
    def origin(self) -> Origin:
        return self.tally.origin

    @property
    def reported(self) -> set[str]:
        """The IDs of the women of whom it is news that they may have died, withdrawn or been diagnosed."""
        return {self.added.entries.patient_id[entry] for entry, each in self.statements if each.detail in REPORTS}

    @property
    def changes_nothing(self) -> bool:
        return not len(self.added.entries) and not (self.settled.any() or self.learnt or self.voidings or self.joined)

    @property
    def is_enrolment(self) -> bool:
        """It only lists women: it brings no sample or outcome, and puts nothing right."""
        new = self.added.entries
        has_outcome = known(new.outcome) | known(new.diagnosis_day) | known(new.diagnosis_age)
        settles_samples = self.before.entries.is_visit[self.settled].any()
        return not (new.is_visit.any() or has_outcome.any() or settles_samples or self.joined or self.voidings)

    def after(self) -> Records:
        """The records that stand once the plan is carried out."""
        kept = self.before.keep(~self.settled, ~self.replaced & ~self.before.results.replaced)
        return kept.followed_by(self.added.keep(~self.dismissed))


def _rows_among(incoming: Incoming, keys: set[tuple[str, int]]) -> Mask:
    entries = incoming.entries
    chosen = np.isin(entries.row, [row for _, row in keys])
    chosen[chosen] = [key in keys for key in zip(entries.sheet[chosen], entries.row[chosen].tolist(), strict=True)]
    return chosen


def _signatures(incoming: Incoming, wanted: Mask) -> Objects:
    signatures, ids = repeated("", len(wanted)), incoming.entries.patient_id
    for entry in np.flatnonzero(wanted).tolist():
        signatures[entry] = incoming.origin.signature(entry, ids[entry])
    return signatures


def _as_amended(incoming: Incoming, lab: Holdings) -> tuple[Incoming, int]:
    """With the IDs and dates that the lab has put right, since its other systems may go on sending the old ones."""
    given = incoming.entries
    if not (lab.merged or lab.redated):
        entries = replace(given, patient_id=given.patient_id.copy(), filed_under=given.patient_id.copy())
        return replace(incoming, entries=entries), 0
    ids = map_distinct(given.patient_id, lambda patient_id: lab.merged.get(patient_id, patient_id))
    entries = replace(given, patient_id=ids, filed_under=given.patient_id.copy())
    entries.birth_day, entries.day = given.birth_day.copy(), given.day.copy()
    differs = ids != given.patient_id
    for entry in np.flatnonzero(is_among(ids, (patient_id for patient_id, _, _ in lab.redated))).tolist():
        for name in ("birth_day", "day"):
            days = getattr(entries, name)
            if (right := lab.redated.get((ids[entry], name, days[entry]))) is not None:
                days[entry], differs[entry] = right, True
    return replace(incoming, entries=entries), int(differs.sum())


@dataclass(frozen=True)
class _Handled:
    """The entries that a person has put right or left out, now or when they came before."""

    corrected: Mask
    dismissed: Mask
    was_corrected: Mask
    was_dismissed: Mask

    @property
    def is_left_out(self) -> Mask:
        return self.dismissed | self.was_dismissed | self.was_corrected


def _recall_what_was_handled(incoming: Incoming, lab: Holdings) -> _Handled:
    """What the user did to a row stands when the row comes again, unless she is now editing it."""
    corrected = _rows_among(incoming, {key for key, _ in incoming.options.fixes})
    signatures = _signatures(incoming, np.full(len(incoming), bool(lab.dismissed or lab.corrected)))
    recurs = ~corrected & ~is_among(signatures, lab.waiting)
    return _Handled(
        corrected=corrected,
        dismissed=_rows_among(incoming, set(incoming.options.dismissed)),
        was_corrected=recurs & is_among(signatures, lab.corrected),
        was_dismissed=recurs & is_among(signatures, lab.dismissed),
    )


def _find_the_women(incoming: Incoming, lab: Holdings, offered: Mask) -> tuple[Records, dict[str, str], dict[str, str]]:
    """Returns the lab's records with any new IDs merged, those IDs, and the women who get new details."""
    records = lab.records
    part_by_site(incoming, records.entries, offered)
    joined, renamed = match_women(incoming, records.entries, lab.particulars.national_id, offered)
    if joined:
        ids = map_distinct(records.entries.patient_id, lambda patient_id: joined.get(patient_id, patient_id))
        records = replace(records, entries=replace(records.entries, patient_id=ids))
    if lab.enrols:
        ask_about_named_genes(incoming, records.entries, incoming.risk_groups, offered)
    if lab.risk_groups:
        ask_for_risk_groups(incoming, records.entries, lab.risk_groups, offered)
    return records, joined, renamed


def _check_against_the_lab(both: Comparison, lab: Holdings) -> tuple[Novelty, list[tuple[int, Statement]]]:
    """Hold what the lab's records contradict. Returns what is new in the rest, and their news for the register."""
    check_identities(both)
    date_reruns(both)
    check_times(both)
    check_mix_ups(both)
    hold_last_years_dates(both, lab.held_for)
    if lab.enrols:
        hold_the_ineligible(both)
    returns = ask_where_letters_go(both, lab.stated)
    novelty = compare(both, both.incoming.options.accept_changes)
    statements = new_statements(both, lab.stated)
    statements += [(entry, each) for entry, each in returns if not both.holds.held[both.first_incoming + entry]]
    if lab.enrols:
        statements += doubt_outlasted_diagnoses(both, novelty.adds | novelty.annotates, lab.records.context)
    stating = both.first_incoming + np.array([entry for entry, _ in statements], dtype=np.int64)
    novelty.annotates[stating] = True
    if lab.enrols:
        novelty.annotates[with_new_unsettled_words(both, novelty.adds | novelty.annotates, lab.kept_texts)] = True
    novelty.adds[novelty.annotates & ~both.records.entries.is_visit] = True
    return novelty, statements


@dataclass(frozen=True)
class _Troubled:
    """The incoming entries that are not accepted, and how each stands to the rows that the lab has held before."""

    held: Mask
    dismissed: Mask  # by this import
    skipped: Mask  # by an answer. They are not stored: another answer, or the row unhidden, must bring them in
    signatures: Objects
    is_waiting_already: Mask
    was_put_right: Mask
    is_outdated: Mask  # it was waiting, and is now held for another cause or found to be possibly critical

    @property
    def to_store(self) -> Mask:
        return ~self.is_waiting_already & (self.dismissed | (self.held & ~self.was_put_right))


def _graver_than_stored(incoming: Incoming, lab: Holdings, signatures: Objects, waits: Mask) -> Mask:
    stored, is_graver = lab.records.results, np.zeros(len(incoming), dtype=bool)
    keys = lab.records.entries.key[stored.entry]
    for result, alarm in incoming.alarms.items():
        if waits[entry := incoming.read.results.entry[result]]:
            is_graver[entry] |= not (stored.value[keys == lab.waiting[signatures[entry]]] >= alarm.value).any()
    return is_graver


def _held_for_another_cause(both: Comparison, lab: Holdings, signatures: Objects, waits: Mask, alarming: Mask) -> Mask:
    """Find the waiting rows whose stored cause an answer has removed. One with an alarm keeps it as it stands."""
    incoming, stored = both.incoming, lab.records.entries
    differs = np.zeros(len(incoming), dtype=bool)
    if waits.any() and (incoming.options.answers or incoming.questions.lasting):
        was = dict(zip(stored.key[stored.held].tolist(), stored.held_cause[stored.held], strict=True))
        for entry in np.flatnonzero(waits).tolist():
            key = lab.waiting[signatures[entry]]
            if alarming[entry] or key not in lab.alarming:
                differs[entry] = was.get(key, "") != both.holds.cause[both.first_incoming + entry]
    return differs


def _find_the_troubled(
    incoming: Incoming,
    both: Comparison,
    lab: Holdings,
    handled: _Handled,
    skipped: Mask,
    is_said_anew: Mask,
    alarming: Mask,
) -> _Troubled:
    start = both.first_incoming
    dismissed = both.dismissed[start:] & handled.dismissed & ~handled.was_dismissed
    held = (both.holds.held & both.offered)[start:]
    signatures = _signatures(incoming, held | dismissed | handled.corrected | (skipped & bool(lab.waiting)))
    held_as_it_came = held & ~handled.corrected
    waits = held_as_it_came & is_among(signatures, lab.waiting)
    was_put_right = handled.was_corrected | (
        held_as_it_came & ~waits & ~is_said_anew & is_among(signatures, lab.settled)
    )
    is_graver = _graver_than_stored(incoming, lab, signatures, waits)
    is_outdated = is_graver | _held_for_another_cause(both, lab, signatures, waits, alarming)
    return _Troubled(held, dismissed, skipped, signatures, waits & ~is_outdated, was_put_right, is_outdated)


def _entries_to_add(both: Comparison, novelty: Novelty, troubled: _Troubled) -> tuple[Records, Mask]:
    """Give the records to store, each held one with its cause and address, and say which incoming entries they are."""
    start, origin = both.first_incoming, both.incoming.origin
    entries, results = both.records.entries, both.records.results
    entries.held_cause[start:] = np.where(troubled.held | troubled.dismissed, both.holds.cause[start:], "")
    for entry in np.flatnonzero(troubled.to_store).tolist():
        place = both.holds.place[start + entry]
        entries.held_cell[start + entry] = origin.address(entry, place)
        entries.held_role[start + entry] = origin.field_at(entry, place)
    stored, of_lab = troubled.to_store | (novelty.adds | novelty.annotates)[start:], np.zeros(start, dtype=bool)
    their_results = novelty.fresh | np.concatenate([of_lab, troubled.to_store])[results.entry]
    return both.records.keep(np.concatenate([of_lab, stored]), their_results), stored


def _held_rows_settled(lab: Holdings, handled: _Handled, troubled: _Troubled, put_right: Mask) -> Mask:
    """Find the lab's held entries that these put right, or take the place of."""
    signatures, keys = troubled.signatures, lab.records.entries.key
    still_waiting = {lab.waiting[signature] for signature in signatures[troubled.is_waiting_already]}
    is_acted_on = troubled.dismissed | handled.corrected | troubled.skipped | troubled.is_outdated
    acted_on = {lab.waiting.get(each) for each in signatures[is_acted_on]}
    return (put_right | is_among(keys, acted_on)) & ~is_among(keys, still_waiting)


def _fates(both: Comparison, novelty: Novelty, handled: _Handled, troubled: _Troubled) -> Ints:
    start = both.first_incoming
    adds, repeats_lab = novelty.adds[start:], novelty.repeats_lab[start:]
    entries = both.records.entries
    in_the_lab = () if entries.is_visit[start:].all() else set(entries.patient_id[:start].tolist())
    conditions = {
        Fate.NOTE: both.incoming.is_note,
        Fate.OTHER_TEST: both.incoming.other_test,
        Fate.DISMISSED: troubled.dismissed | handled.was_dismissed | troubled.skipped,
        Fate.IN_LAB: troubled.was_put_right | (~troubled.held & ~adds & repeats_lab),
        Fate.CHANGED: known(novelty.change[start:]),
        Fate.HELD: troubled.held,
        Fate.DETAILS: adds & ~entries.is_visit[start:] & is_among(entries.patient_id[start:], in_the_lab),
        Fate.NEW: adds,
    }
    return np.select(list(conditions.values()), list(conditions), Fate.DUPLICATE)


def _open_questions(incoming: Incoming, fates: Ints) -> list[tuple[Question, int]]:
    """Those that still matter: one about rows that have been dismissed or corrected does not."""
    found = []
    for question, entries in incoming.questions.unanswered.values():
        waiting = (
            entries[fates[entries] == Fate.HELD] if question.holds_rows else entries[fates[entries] >= Fate.DETAILS]
        )
        if len(waiting):
            found.append((question, len(set(incoming.origin.rows[waiting].tolist()))))
    return sorted(found, key=lambda each: not each[0].holds_rows)


def _notices(rows: int, results: int, renamed: int, remarked: int) -> list[str]:
    notices = (
        (renamed, f"The name or national number of {counted(renamed, 'woman', 'women')} is changed."),
        (remarked, f"Rows with a comment or an unusual cell, for whoever signs to see: {remarked:,}."),
        (rows, f"The ID or a date in {counted(rows, 'row')} is read as the lab has amended it."),
        (
            results,
            f"The lab has corrected, voided or moved {counted(results, 'result')} of this file, and that stands.",
        ),
    )
    return [text for count, text in notices if count]


def _tally(both: Comparison, novelty: Novelty, fates: Ints, settles: int, notices: list[str]) -> RowTally:
    """Count by rows, each of which takes the worst fate of its entries."""
    incoming, start, rows = both.incoming, both.first_incoming, both.incoming.origin.rows
    worst = np.lexsort((-np.arange(len(fates)), fates, rows))[np.flatnonzero(np.diff(rows, append=-1))]
    changed = known(novelty.change[start:])
    causes = np.where(changed, novelty.change[start:], np.where(fates >= Fate.DISMISSED, both.holds.cause[start:], ""))
    places = np.where(changed, novelty.change_place[start:], both.holds.place[start:])
    return RowTally(
        origin=incoming.origin,
        entries=worst,
        fates=fates[worst],
        causes=causes[worst],
        codes=both.holds.code[start:][worst],
        places=places[worst],
        changes_confirmed=incoming.options.accept_changes,
        settles=settles,
        notices=[*incoming.notices, *notices],
        questions=_open_questions(incoming, fates),
        has_alarm=bool((fates[incoming.read.results.entry[list(incoming.alarms)]] == Fate.HELD).any()),
        is_of_messages=incoming.is_of_messages,
    )


def reconcile(incoming: Incoming, lab: Holdings, levels: Levels) -> Plan:
    """Say what is to become of each incoming entry, which has been checked by itself, given what the lab holds."""
    handled = _recall_what_was_handled(incoming, lab)
    amended, respelt = _as_amended(incoming, lab)
    sequels = settle_stages(amended, lab.records, lab.particulars.comment, lab.held_for, levels)
    leave_out_news_of_strangers(amended, lab.records)
    offered = ~(handled.is_left_out | incoming.is_note | incoming.other_test)
    spare_known_strays(amended, lab.records, today())
    before, joined, renamed = _find_the_women(amended, lab, offered & ~incoming.skipped)
    hold_other_requests(amended, lab.screening, lab.diagnoses)
    if not incoming.options.enrols:
        hold_strangers(amended, before, offered & ~incoming.skipped)
    voidings, is_answered = offer_voiding(amended, before, offered)
    handled = replace(handled, dismissed=handled.dismissed | is_answered)
    skipped = incoming.skipped & offered & ~handled.dismissed
    alarming = sound_alarms(amended, offered & ~handled.dismissed)
    if lab.enrols:
        file_the_nameless(amended, before.entries, lab.particulars.national_id, alarming)

    both = Comparison.of(amended, before, lab.particulars, handled.is_left_out | skipped)
    novelty, statements = _check_against_the_lab(both, lab)
    troubled = _find_the_troubled(incoming, both, lab, handled, skipped, sequels.is_said_anew, alarming)
    added, stored = _entries_to_add(both, novelty, troubled)
    settled = _held_rows_settled(lab, handled, troubled, settled_by(both, novelty, levels) | sequels.overtaken)

    remarked = int(known(incoming.particulars.remarks[stored & ~troubled.to_store]).sum())
    notices = _notices(respelt, novelty.superseded, len(renamed), remarked)
    options, positions = incoming.options, np.cumsum(stored) - 1
    return Plan(
        tally=_tally(both, novelty, _fates(both, novelty, handled, troubled), int(settled.sum()), notices),
        options=replace(options, answers=incoming.questions.for_this_once),
        before=before,
        settled=settled,
        replaced=novelty.replaced[: len(lab.records.results)],
        incoming=incoming.entries,
        added=added,
        dismissed=troubled.dismissed[stored],
        corrected=handled.corrected[stored],
        held_for=both.holds.code[both.first_incoming :][stored],
        has_alarm=alarming[stored],
        signatures=troubled.signatures[stored],
        sources=np.flatnonzero(stored),
        patient_ids=distinct(both.records.entries.patient_id[both.is_incoming])[1].tolist(),
        particulars=incoming.particulars.take(stored),
        statements=[(int(positions[entry]), statement) for entry, statement in statements],
        joined=joined,
        new_names={her: name for her, name in renamed.items() if name},
        voidings=voidings,
        learnt=incoming.questions.learnt,
    )

"""Settle a file against a lab: what to store, what it puts right, and the tally of its rows."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from engine.core.columns import Ints, Mask, Objects, distinct, is_among, known, map_distinct, repeated
from engine.core.formatting import counted
from engine.domain.details import Statement
from engine.domain.records import Particulars, Records
from engine.importing.checks.consistency import Comparison, check_identities, check_times
from engine.importing.checks.corrected_holds import settled_by
from engine.importing.checks.matching import match_women, part_by_site
from engine.importing.checks.mix_ups import check_mix_ups
from engine.importing.checks.new_details import hold_those_who_have_left, new_statements
from engine.importing.checks.new_women import ask_for_risk_groups
from engine.importing.checks.reruns import compare
from engine.importing.checks.withdrawals import Voiding, offer_voiding
from engine.importing.layout.mapping import ABSENT
from engine.importing.options import ImportOptions
from engine.importing.questions import Question
from engine.importing.readers.cells import cell_text
from engine.importing.tally import Fate, RowTally
from engine.importing.values.parsing import Draft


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


@dataclass(frozen=True)
class Plan:
    tally: RowTally
    options: ImportOptions
    before: Records  # the lab's
    settled: Mask  # its held entries that this file puts right
    replaced: Mask  # its results that confirmed changes replace
    added: Records
    dismissed: Mask  # of the added entries, as are the next three
    corrected: Mask
    signatures: Objects
    table_rows: Ints
    patient_ids: list[str]  # of every woman in the file, even one whose rows the lab had already
    particulars: Particulars  # of the added entries
    statements: list[tuple[int, Statement]]  # for the register, each with its added entry
    kept_columns: list[int]
    joined: Mapping[str, str]  # each new ID that is a known woman's, with the one that she goes by
    new_names: Mapping[str, str]  # by ID, for women whom the register names
    voidings: list[Voiding]
    learnt: Mapping[str, str]  # the answers that the lab is to remember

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


def _rows_among(draft: Draft, keys: set[tuple[str, int]]) -> Mask:
    entries = draft.records.entries
    chosen = np.isin(entries.row, [row for _, row in keys])
    chosen[chosen] = [key in keys for key in zip(entries.sheet[chosen], entries.row[chosen].tolist(), strict=True)]
    return chosen


def _signatures(draft: Draft, wanted: Mask) -> Objects:
    """Of the cells as they came, so that it does not depend on corrections or on where the row stands."""
    grid, signatures = draft.grid, repeated("", len(wanted))
    for entry in np.flatnonzero(wanted).tolist():
        texts = [str(grid.slot[entry]), *map(cell_text, grid.table.cells[grid.row[entry]])]
        if draft.records.entries.patient_id[entry] not in texts and not draft.options.fixes:
            texts.append(draft.records.entries.patient_id[entry])  # it was copied down a block
        signatures[entry] = hashlib.blake2b("\0".join(texts).encode(errors="replace"), digest_size=16).hexdigest()
    return signatures


def _as_amended(draft: Draft, lab: Holdings) -> tuple[Draft, int]:
    """With the IDs and dates that the lab has put right, since its other systems may go on sending the old ones."""
    given = draft.records.entries
    if not (lab.merged or lab.redated):
        entries = replace(given, patient_id=given.patient_id.copy(), filed_under=given.patient_id.copy())
        return replace(draft, records=replace(draft.records, entries=entries)), 0
    ids = map_distinct(given.patient_id, lambda patient_id: lab.merged.get(patient_id, patient_id))
    entries = replace(given, patient_id=ids, filed_under=given.patient_id.copy())
    entries.birth_day, entries.day = given.birth_day.copy(), given.day.copy()
    differs = ids != given.patient_id
    for entry in np.flatnonzero(is_among(ids, (patient_id for patient_id, _, _ in lab.redated))).tolist():
        for name in ("birth_day", "day"):
            days = getattr(entries, name)
            if (right := lab.redated.get((ids[entry], name, days[entry]))) is not None:
                days[entry], differs[entry] = right, True
    return replace(draft, records=replace(draft.records, entries=entries)), int(differs.sum())


def _find_the_women(draft: Draft, lab: Holdings, offered: Mask) -> tuple[Records, dict[str, str], dict[str, str]]:
    """Returns the lab's records with any new IDs merged, those IDs, and the women who get new details."""
    records = lab.records
    part_by_site(draft, records.entries, offered)
    joined, renamed = match_women(draft, records.entries, lab.particulars.national_id, offered)
    if joined:
        ids = map_distinct(records.entries.patient_id, lambda patient_id: joined.get(patient_id, patient_id))
        records = replace(records, entries=replace(records.entries, patient_id=ids))
    if lab.risk_groups:
        ask_for_risk_groups(draft, records.entries, lab.risk_groups, offered)
    return records, joined, renamed


def _open_questions(draft: Draft, fates: Ints) -> list[tuple[Question, int]]:
    """Those that still matter: one about rows that have been dismissed or corrected does not."""
    found = []
    for question, entries in draft.questions.unanswered.values():
        waiting = entries[fates[entries] == Fate.HELD] if question.holds_rows else entries[fates[entries] >= Fate.NEW]
        if len(waiting):
            found.append((question, len(set(draft.grid.row[waiting].tolist()))))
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


def reconcile(draft: Draft, lab: Holdings) -> Plan:
    options, grid = draft.options, draft.grid
    fixed = _rows_among(draft, {key for key, _ in options.fixes})
    chosen = _rows_among(draft, set(options.dismissed))
    # What the user did to a row stands when the row comes again, unless she is now editing it.
    signatures = _signatures(draft, np.full(len(grid), bool(lab.dismissed or lab.corrected)))
    recurs = ~fixed & ~is_among(signatures, lab.waiting)
    was_dismissed, was_corrected = (recurs & is_among(signatures, seen) for seen in (lab.dismissed, lab.corrected))
    amended, respelt = _as_amended(draft, lab)
    offered = ~(chosen | was_dismissed | was_corrected | draft.is_note | draft.other_test)
    before, joined, renamed = _find_the_women(amended, lab, offered & ~draft.skipped)
    voidings, is_answered = offer_voiding(amended, before, offered)
    chosen |= is_answered
    skipped = draft.skipped & offered & ~chosen  # not stored: another answer, or the row unhidden, must bring it in
    both = Comparison.of(amended, before, lab.particulars, chosen | was_dismissed | was_corrected | skipped)
    start = both.first_incoming
    check_identities(both)
    check_times(both)
    check_mix_ups(both)
    hold_those_who_have_left(both)
    novelty = compare(both, options.accept_changes)
    statements = new_statements(both, lab.stated)
    stating = start + np.array([entry for entry, _ in statements], dtype=np.int64)
    novelty.annotates[stating] = True
    novelty.adds[stating] |= ~both.records.entries.is_visit[stating]

    dismissed = both.dismissed[start:] & chosen & ~was_dismissed
    held = (both.holds.held & both.offered)[start:]
    signatures = _signatures(draft, held | dismissed | fixed | (skipped & bool(lab.waiting)))
    waits = held & ~fixed & is_among(signatures, lab.waiting)
    was_put_right = was_corrected | (held & ~fixed & ~waits & is_among(signatures, lab.settled))
    changed = known(novelty.change[start:])

    conditions = {
        Fate.NOTE: draft.is_note,
        Fate.OTHER_TEST: draft.other_test,
        Fate.DISMISSED: dismissed | was_dismissed | skipped,
        Fate.IN_LAB: was_put_right | (~held & ~novelty.adds[start:] & novelty.repeats_lab[start:]),
        Fate.CHANGED: changed,
        Fate.HELD: held,
        Fate.NEW: novelty.adds[start:],
    }
    fates = np.select(list(conditions.values()), list(conditions), Fate.DUPLICATE)
    causes = np.where(changed, novelty.change[start:], np.where(fates >= Fate.DISMISSED, both.holds.cause[start:], ""))
    columns = np.where(changed, novelty.change_column[start:], both.holds.column[start:])

    entries, results = both.records.entries, both.records.results
    aside = (held | dismissed) & ~waits & (dismissed | ~was_put_right)
    entries.held_cause[start:] = np.where(held | dismissed, both.holds.cause[start:], "")
    for entry in np.flatnonzero(aside).tolist():
        column = both.holds.column[start + entry]
        entries.held_cell[start + entry] = grid.table.address(grid.row[entry], column)
        entries.held_role[start + entry] = grid.role(entry, column)
    stored = aside | (novelty.adds | novelty.annotates)[start:]
    earlier = np.zeros(start, dtype=bool)
    added = both.records.keep(
        np.concatenate([earlier, stored]), novelty.fresh | np.concatenate([earlier, aside])[results.entry]
    )

    still_waiting = {lab.waiting[signature] for signature in signatures[waits]}
    acted_on = {lab.waiting.get(signature) for signature in signatures[dismissed | fixed | skipped]}
    settled = settled_by(both, novelty) | is_among(lab.records.entries.key, acted_on)
    settled &= ~is_among(lab.records.entries.key, still_waiting)

    worst = np.lexsort((-np.arange(len(fates)), fates, grid.row))[np.flatnonzero(np.diff(grid.row, append=-1))]
    remarked = int(known(draft.particulars.remarks[stored & ~aside]).sum())
    tally = RowTally(
        grid.table,
        grid.cells[:, :ABSENT],
        fates[worst],
        causes[worst],
        columns[worst],
        options.accept_changes,
        int(settled.sum()),
        [*draft.notices, *_notices(respelt, novelty.superseded, len(renamed), remarked)],
        _open_questions(draft, fates),
    )
    replaced = novelty.replaced[: len(lab.records.results)]
    lasting, places = draft.questions.lasting, np.cumsum(stored) - 1
    return Plan(
        tally=tally,
        options=replace(options, answers={key: each for key, each in options.answers.items() if key not in lasting}),
        before=before,
        settled=settled,
        replaced=replaced,
        added=added,
        dismissed=dismissed[stored],
        corrected=fixed[stored],
        signatures=signatures[stored],
        table_rows=grid.row[stored],
        patient_ids=distinct(entries.patient_id[both.incoming])[1].tolist(),
        particulars=draft.particulars.take(stored),
        statements=[(int(places[entry]), statement) for entry, statement in statements],
        kept_columns=draft.kept_columns,
        joined=joined,
        new_names={her: name for her, name in renamed.items() if name},
        voidings=voidings,
        learnt=draft.questions.learnt,
    )

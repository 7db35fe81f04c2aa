"""Which of a file's addresses, doctors and other details are news to the register."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from engine.core.columns import group_by, is_among, known, last_row, map_distinct
from engine.core.formatting import iso_date, listed, quoted, spelling_key, today
from engine.domain.details import FIRST_TEST_DAYS, Detail, Statement, in_force
from engine.importing.cell_parsers.addresses import can_replace, says_she_has_no_home
from engine.importing.cell_parsers.same_details import has_only_lines_of, is_said_by, may_be_said_by
from engine.importing.checks.consistency import Comparison
from engine.importing.checks.eligibility import is_known
from engine.importing.incoming import Incoming
from engine.importing.questions import Question, digest, question_key

BACK, NEW, KEEP = "back", "new", "keep"
_WHERE_LETTERS_GO = {Detail.ADDRESS: "address", Detail.GP: "GP"}


class _Doubt(NamedTuple):
    value: str
    what: str  # the file gives
    choices: dict[str, str]  # besides keeping the lab's


def _doubt(hers: Sequence[Statement], text: str, is_whole: bool) -> _Doubt | None:
    """Say what to ask, unless the text is plainly what stands or plainly a change. The last of `hers` stands."""
    now, what = hers[-1], _WHERE_LETTERS_GO[hers[-1].detail]
    if not is_whole:
        return (
            _Doubt(text, f"words in place of her {what}", {})
            if now.value and not has_only_lines_of(now, text)
            else None
        )
    if is_said_by(now, text):
        return None
    if old := [each.value for each in hers if is_said_by(each, text)]:
        return _Doubt(old[-1], f"her earlier {what}", {BACK: f"She is back at her earlier {what}"})
    if any(may_be_said_by(each, text) for each in hers):
        return _Doubt(text, f"what may be another {what}", {NEW: f"It is her new {what}"})
    if now.detail == Detail.ADDRESS and now.value and says_she_has_no_home(text):
        return _Doubt(text, "words in place of her address", {})
    return None


def ask_where_letters_go(both: Comparison, had: Mapping[str, Sequence[Statement]]) -> list[tuple[int, Statement]]:
    """Ask about her latest row if its address or GP is neither plainly hers nor plainly new, and list those taken.

    She may have moved, or a lab system may be sending an old one or a piece of one. Until someone says, it is a remark.
    """
    start, incoming, found = both.first_incoming, both.incoming, []
    ids, day = both.records.entries.patient_id[start:], np.nan_to_num(both.records.entries.day[start:], nan=today())
    for detail in (detail for detail in _WHERE_LETTERS_GO if had and detail in incoming.stated):
        is_whole = known(incoming.stated[detail])
        values = np.where(is_whole, incoming.stated[detail], incoming.fragments.get(detail, ""))
        rows = np.flatnonzero(both.passing[start:] & known(values) & is_among(ids, had))
        for her, row in {ids[row]: row for row in rows[np.lexsort((is_whole[rows], day[rows]))].tolist()}.items():
            if all(each.value == values[row] for each in had[her] if each.detail == detail):
                continue
            now = in_force(had[her])[detail][-1]
            hers = [*(each for each in had[her] if each.detail == detail), now]
            if day[row] < now.day or not (doubt := _doubt(hers, values[row], is_whole[row])):
                continue
            stands = quoted(now.value) if now.value else "none"
            text = f"{her}: the file gives {doubt.what}: {quoted(doubt.value)}. The lab has {stands}. "
            question = Question(
                question_key(detail, her),
                text + ("Which is it?" if doubt.choices else "If that is no longer right, change her details."),
                doubt.choices | {KEEP: "The lab's is right"},
                (KEEP,),
                holds_rows=False,
                seen=digest(doubt.value, now.value),
            )
            if (answer := incoming.questions.ask(question, np.array([row]))) in doubt.choices:
                found.append((row, Statement(detail, doubt.value, float(day[row]))))
            elif not answer:
                both.remark(start + row, f"A file gives {doubt.what}: {doubt.value}")
    return found


def new_statements(both: Comparison, had: Mapping[str, Sequence[Statement]]) -> list[tuple[int, Statement]]:
    """List each with its entry in the file. `had` is all that the lab has been told, by ID.

    One that she has had is no news, so a lab system that still sends her old address cannot bring it back unasked.
    """
    start, found = both.first_incoming, []
    entries, passing, woman = both.records.entries, both.passing[start:], both.woman[start:]
    day = np.nan_to_num(entries.day[start:], nan=today())
    for detail, values in both.incoming.stated.items():
        rows = np.flatnonzero(passing & known(values))
        rows = rows[np.argsort(day[rows], kind="stable")]
        keys = map_distinct(values[rows], spelling_key)
        is_latest = last_row(group_by(woman[rows], keys), np.ones(len(rows), bool)) == np.arange(len(rows))
        found += [
            (row, Statement(detail, values[row], float(day[row])))
            for row in rows[is_latest].tolist()
            if not any(
                each.detail == detail and may_be_said_by(each, values[row])
                for each in had.get(entries.patient_id[start + row], ())
            )
        ]
    _remark_on_rivals(both, found)
    return [*_usual_first_tests(both), *_without_doubtful_addresses(both.incoming, found, had)]


def _remark_on_rivals(both: Comparison, found: list[tuple[int, Statement]]) -> None:
    """Where one day has two addresses or GPs for her, only the order of the rows says which stands."""
    ids, latest = both.incoming.entries.patient_id, dict[tuple[str, Detail], Statement]()
    rivals = dict[tuple[str, Detail], tuple[int, str]]()
    for row, new in (each for each in found if each[1].detail in _WHERE_LETTERS_GO):
        key = (ids[row], new.detail)
        if (other := latest.get(key)) is None or other.day < new.day:
            rivals.pop(key, None)
        elif not (is_said_by(other, new.value) or is_said_by(new, other.value)):
            rivals[key] = (row, other.value)
        latest[key] = new
    for (_, detail), (row, value) in rivals.items():
        both.remark(both.first_incoming + row, f"The file also gives another {_WHERE_LETTERS_GO[detail]}: {value}")


def _without_doubtful_addresses(
    incoming: Incoming, found: list[tuple[int, Statement]], had: Mapping[str, Sequence[Statement]]
) -> list[tuple[int, Statement]]:
    ids, addresses = incoming.entries.patient_id, defaultdict[str, list[str]](list)
    kept, doubted = [], dict[str, None]()
    for row, statement in found:
        if statement.detail == Detail.ADDRESS:
            stored = (each.value for each in had.get(ids[row], ()) if each.detail == Detail.ADDRESS and each.value)
            earlier = [*stored, *addresses[ids[row]]]
            if not all(can_replace(statement.value, each) for each in earlier):
                doubted[f"{ids[row]} ({quoted(statement.value)})"] = None
                continue
            if earlier and not any(map(str.isdigit, statement.value.partition(",")[0])):
                # Such a first line may be a house's name, or may say in any words who now gets her post.
                incoming.particulars.remarks[row] += f"Her address has changed to: {statement.value}\n"
            addresses[ids[row]].append(statement.value)
        kept.append((row, statement))
    if doubted:
        incoming.notices.append(f"Her address is kept, as these words may be none: {listed(list(doubted))}.")
    return kept


def _usual_first_tests(both: Comparison) -> list[tuple[int, Statement]]:
    """A woman who is enrolled with no date for her first test gets one, or she could never become overdue."""
    start, passing = both.first_incoming, both.passing
    if both.records.entries.is_visit[passing].all():
        return []
    new = np.flatnonzero(~is_known(both) & (last_row(both.woman, passing) == np.arange(len(passing))))
    usual = Statement(Detail.FIRST_DUE, iso_date(today() + FIRST_TEST_DAYS), today())
    return [(entry - start, usual) for entry in new.tolist()]

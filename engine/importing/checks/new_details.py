"""Which of a file's addresses, doctors and other details are news to the register."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from engine.core.columns import group_by, is_among, known, last_row, map_distinct
from engine.core.formatting import fold, iso_date, listed, quoted, spelling_key, today
from engine.domain.details import FIRST_TEST_DAYS, Detail, Statement, in_force
from engine.importing.cell_parsers.addresses import can_replace
from engine.importing.checks.consistency import Comparison
from engine.importing.checks.eligibility import is_known
from engine.importing.incoming import Incoming
from engine.importing.questions import Question, digest, question_key

BACK, KEEP = "back", "keep"
_WHERE_LETTERS_GO = {Detail.ADDRESS: "address", Detail.GP: "GP"}


def _is_said_by(earlier: Statement, detail: Detail, text: str) -> bool:
    """Lab systems often hold only the first line of an address, or a doctor's name without her practice."""
    if earlier.detail != detail:
        return False
    whole = spelling_key(earlier.value)
    if spelling_key(text) == whole or detail not in (Detail.ADDRESS, Detail.GP, Detail.CONSULTANT):
        return spelling_key(text) == whole
    first_line, had = _words(text.partition(",")[0]), _words(earlier.value)
    begins_alike = detail != Detail.ADDRESS or had[: len(first_line)] == first_line
    # Each word must be there as often, or "Flat 2, 2 High St" would be part of "Flat 2, 5 High St".
    lines = dict.fromkeys(tuple(_words(line)) for line in text.split(","))
    return begins_alike and Counter(word for line in lines for word in line) <= Counter(had)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", fold(text))


def ask_about_returns(both: Comparison, had: Mapping[str, Sequence[Statement]]) -> list[tuple[int, Statement]]:
    """Ask about her latest row if it gives an address or a GP that she has left, and list those that she is back at.

    She may have moved back, or a lab system may still be sending the old one. Until someone says, it is a remark.
    """
    start, incoming, found = both.first_incoming, both.incoming, []
    ids, day = both.records.entries.patient_id[start:], np.nan_to_num(both.records.entries.day[start:], nan=today())
    for detail in (detail for detail in _WHERE_LETTERS_GO if detail in incoming.stated):
        values, what = incoming.stated[detail], _WHERE_LETTERS_GO[detail]
        movers = [her for her, hers in had.items() if sum(each.detail == detail for each in hers) > 1]
        rows = np.flatnonzero(both.passing[start:] & known(values) & is_among(ids, movers))
        for her, row in {ids[row]: row for row in rows[np.argsort(day[rows], kind="stable")].tolist()}.items():
            now = in_force(had[her])[detail][-1]
            old = [each.value for each in had[her] if _is_said_by(each, detail, values[row])]
            if not old or day[row] < now.day or _is_said_by(now, detail, values[row]):
                continue
            stands = quoted(now.value) if now.value else "none"
            text = (
                f"{her}: the file gives her earlier {what}, {quoted(old[-1])}, and the lab has {stands}. Which is it?"
            )
            choices = {BACK: f"She is back at her earlier {what}", KEEP: "The file is out of date"}
            question = Question(
                question_key(detail, her), text, choices, (KEEP,), holds_rows=False, seen=digest(old[-1], now.value)
            )
            if (answer := incoming.questions.ask(question, np.array([row]))) == BACK:
                found.append((row, Statement(detail, old[-1], float(day[row]))))
            elif not answer:
                incoming.particulars.remarks[row] += f"A file gives her earlier {what}: {old[-1]}\n"
                both.particulars.remarks[start + row] = incoming.particulars.remarks[row]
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
            if not any(_is_said_by(each, detail, values[row]) for each in had.get(entries.patient_id[start + row], ()))
        ]
    return [*_usual_first_tests(both), *_without_doubtful_addresses(both.incoming, found, had)]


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

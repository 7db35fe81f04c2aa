"""Doubt never delays an alarm: a row that may hold a critical level is urgent while it is held.

`note_alarms` finds such results before any is set aside. Only an answer about that very sample ends one.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from engine.core.columns import Floats, Ints, Mask, group_minimum, is_among, known, map_distinct
from engine.core.formatting import DAYS_A_YEAR, plain_number, quoted, shortened, spelling_key
from engine.domain.catalogue import Catalogue, Marker
from engine.domain.records import Records
from engine.importing.cell_parsers.known_words import has_word, is_one_of, mentions, says_only
from engine.importing.cell_parsers.numbers import says_no_result
from engine.importing.cell_parsers.possible_levels import level_in_comment, level_in_odd_cell, level_in_result
from engine.importing.checks.remarks import is_comment, is_routine
from engine.importing.incoming import (
    A_DOCUMENT,
    COMMENT,
    DILUTION,
    FLAG,
    IGNORED,
    NEARBY,
    ODD,
    POSSIBLE_RESULT,
    SIGN,
    STATUS,
    Alarm,
    Aside,
    Incoming,
)
from engine.importing.questions import HIGH, Question, digest, question_key

SCORE, SKIP, HOLD, RETEST = "score", "skip", "hold", "retest"
NO_RESULT, ABOVE_RANGE = "none", "above"
WOMEN_WITH_STANDARD_WORDING, WORDS_OF_STANDARD_WORDING = 5, 6
FEW_JOTTINGS = 2
_NO_HEADER = re.compile(r"Column [A-Z]{1,3}")
Levels = Mapping[str, Sequence[float]]
Claim = Callable[[str], float]  # the highest level that some words may be giving
_WEIGHED = (COMMENT, NEARBY, ODD, FLAG, STATUS, DILUTION, POSSIBLE_RESULT)

_ABOUT_ONE_SAMPLE = {
    RETEST: "The result is not valid: retest her",
    SKIP: "The result is not valid: leave it out",
    HOLD: "Hold it",
    SCORE: "The result stands as written: score it",
}


def about_one_sample(incoming: Incoming, entry: int, cause: str, results: Sequence[int]) -> Question:
    """Ask what becomes of one high sample. If it is critical, the answer holds only for the levels that were seen."""
    origin, her = incoming.origin, incoming.entries.patient_id[entry]
    when = origin.written(
        np.array([entry]), origin.places("sample_date" if origin.has("sample_date") else "age")[entry]
    )
    key = question_key(HIGH, her or f"row {incoming.entries.row[entry]}", when[0])
    seen = [incoming.alarms[result].words for result in results if result in incoming.alarms]
    told = " ".join([cause, *(f"Her {words}." for words in seen)])
    text = f"{shortened(her) or 'A row with no ID'}: {told} What becomes of it?"
    return Question(key, text, _ABOUT_ONE_SAMPLE, _ABOUT_ONE_SAMPLE, seen=digest(*seen) if seen else "")


def raise_alarms(incoming: Incoming, results: Ints, possible: Floats, levels: Levels) -> Ints:
    """Note each of these results whose `possible` value is critical, and give those."""
    markers, qualifiers = incoming.read.results.marker[results], incoming.read.results.qualifier[results]
    is_critical = possible >= map_distinct(markers, lambda name: min(levels.get(name, [math.inf])), float)
    is_critical &= is_among(markers, levels)
    for at in np.flatnonzero(is_critical).tolist():
        result, marker, value = int(results[at]), markers[at], float(possible[at])
        if value == math.inf:
            alarm = Alarm(max(levels[marker]), ">", f"{marker} may be above the measuring range")
        else:
            sign = ">" if qualifiers[at] == ">" else ""
            alarm = Alarm(value, sign, f"{marker} may be {sign}{plain_number(value)}")
        incoming.alarms[result] = max(alarm, incoming.alarms.get(result, alarm))
    return results[is_critical]


def _meaning_of_words(incoming: Incoming, text: str, entries: Ints) -> str:
    choices = {NO_RESULT: "There is no result", ABOVE_RANGE: "It is above the measuring range"}
    question = Question(question_key("words", text), f"What does {quoted(text)} mean, as a result?", choices, choices)
    earlier = incoming.questions.unanswered.get(question.key, (None, entries))[1]
    return incoming.questions.ask(question, np.union1d(earlier, entries))


def _ask_about_words(incoming: Incoming, unread: Ints, possible: Floats) -> None:
    """Words in place of a result are asked about once. They may say that there is none, or that it is off the scale."""
    read = incoming.read
    texts = read.results.reported[unread]
    for text in dict.fromkeys(texts[possible == 0]):
        if text != A_DOCUMENT and has_word(text) and text[0] not in "#=" and not any(map(str.isdigit, text)):
            meaning = _meaning_of_words(incoming, text, read.results.entry[unread[texts == text]])
            if meaning == NO_RESULT:
                read.causes[unread[texts == text]] = ""
            elif meaning == ABOVE_RANGE:
                possible[texts == text] = math.inf


def _in_the_results(incoming: Incoming, needed: set[str], levels: Levels) -> None:
    read, results = incoming.read, incoming.read.results
    high = np.flatnonzero(results.value >= min((min(each) for each in levels.values()), default=math.inf))
    high = high[results.qualifier[high] != "<"]
    raise_alarms(incoming, high, results.value[high], levels)
    unread = np.flatnonzero(known(read.causes) & ~known(results.value))
    unread = unread[is_among(results.marker[unread], needed)]
    possible = map_distinct(results.reported[unread], level_in_result, float)
    _ask_about_words(incoming, unread, possible)
    raise_alarms(incoming, unread, possible, levels)


class _Marker:
    """What each entry gives for one marker."""

    def __init__(self, incoming: Incoming, marker: Marker) -> None:
        results = incoming.read.results
        own = np.flatnonzero(results.marker == marker.name)
        self.name, self.spellings, self.value = marker.name, marker.spellings, np.full(len(incoming), np.nan)
        self.value[results.entry[own]] = results.value[own]
        wordy = own[~known(results.value[own])]
        self.has_words, self.has_failed = np.zeros((2, len(incoming)), dtype=bool)
        self.has_words[results.entry[wordy]] = True
        self.has_failed[results.entry[wordy]] = map_distinct(results.reported[wordy], _says_it_failed, bool)

    def is_named_in(self, text: str) -> bool:
        return any(key and key in spelling_key(text) for key in map(spelling_key, self.spellings))


def _says_it_failed(text: str) -> bool:
    return says_no_result(text) and not mentions(text, "result_to_come", "result_elsewhere")


def _spoken_of(incoming: Incoming, aside: Aside, text: str, markers: list[_Marker]) -> Iterator[tuple[_Marker, Mask]]:
    """Give each marker with the entries for which the text is about it: the one named, or in words, or the lead."""
    named = aside.markers or [each.name for each in markers if each.is_named_in(text)]
    is_open = ~known(incoming.tested)
    has_words = np.logical_or.reduce([each.has_words & ~each.has_failed for each in markers])
    for each in markers:
        by_default = (each.has_words & ~each.has_failed) | (~has_words & (each is markers[0]))
        yield each, (incoming.tested == each.name) | (is_open & (each.name in named if named else by_default))


def _is_standard_wording(incoming: Incoming, aside: Aside, text: str, entries: Ints) -> bool:
    """Such as "Refer if above 200", which a lab system puts beside every result."""
    if aside.kind in (DILUTION, POSSIBLE_RESULT) or len(text.split()) < WORDS_OF_STANDARD_WORDING:
        return False
    is_everyones = len(set(incoming.entries.patient_id[entries])) >= WOMEN_WITH_STANDARD_WORDING
    return is_everyones or is_routine(aside, text, incoming.questions, ask_of=entries)


def _doubt_the_result(incoming: Incoming, result: int, cause: str) -> None:
    read, chosen = incoming.read, np.array([result])
    entry = read.results.entry[result]
    choice = incoming.questions.ask(about_one_sample(incoming, entry, cause, [result]), np.array([entry]))
    if choice in (RETEST, SKIP):
        read.set_aside(chosen, "")
        read.results.reported[result] = "unsuitable" if choice == RETEST else "left out"
        incoming.skipped[entry] |= choice == SKIP and np.count_nonzero(read.results.entry == entry) == 1
    if choice in ("", HOLD):
        read.causes[result] = cause
    else:
        incoming.end_alarms(chosen)


def _may_head_results(aside: Aside) -> bool:
    """Tell a header such as "Text result", "Repeat" or "CA125 corrected" from "Previous CA125" or "CA125 lot"."""
    label = aside.label
    if says_only(label, "result_words", "result_fillers") or is_one_of(label, "result_fillers", "rerun_words"):
        return True
    of_another_thing = ("clerical_headers", "harmless_headers", "harmless_fillers", "other_specimens", "earlier_words")
    return bool(aside.markers) and not mentions(label, *of_another_thing, "range_words")


def _is_a_number(text: str) -> bool:
    return text.replace(".", "", 1).isdecimal()


def _is_a_margin(aside: Aside) -> bool:
    """Tell a column with no header in which a few rows have a number, as when a clerk jots a result beside a table."""
    if not _NO_HEADER.fullmatch(aside.label):
        return False
    has_digits = np.array([any(map(str.isdigit, text)) for text in aside.texts], dtype=bool)[aside.codes]
    return bool(has_digits.sum() <= max(FEW_JOTTINGS, len(has_digits) / 3))


def _claims(aside: Aside, is_weighed: bool, markers: list[_Marker]) -> tuple[Claim, Claim]:
    """Say how to read its words beside a number or a failed sample, and where they may stand in for the result."""
    names = tuple(name for each in markers for name in each.spellings)
    limits, numbers = (partial(level_in_comment, names=names, any_number=each) for each in (False, True))
    if aside.kind in (POSSIBLE_RESULT, DILUTION):
        return (level_in_result, level_in_result) if aside.kind == POSSIBLE_RESULT else (numbers, numbers)
    if aside.kind == ODD:
        in_the_cell = limits if aside.has_high_numbers else partial(level_in_odd_cell, names=names)
        return in_the_cell, in_the_cell
    if is_weighed and not aside.kind and _may_head_results(aside):
        return numbers, numbers
    if aside.kind in ("", IGNORED) and _is_a_margin(aside):
        in_the_margin = partial(level_in_odd_cell, names=names)
        return in_the_margin, in_the_margin
    has_number = np.logical_or.reduce([known(each.value) for each in markers])
    is_filled = np.array([bool(text) for text in aside.texts])[aside.codes]
    # A column that is filled only where there is no number may be where such results go.
    gives_results = aside.kind in (COMMENT, NEARBY) or (has_number.any() and not (is_filled & has_number).any())
    usual = (aside.texts[code] for code in np.flatnonzero(np.bincount(aside.codes[has_number])).tolist())
    is_of_words = has_number.any() and not any(map(_is_a_number, usual))

    def if_it_has_slipped(text: str) -> float:
        """Take a bare number in a column of words for a result that was typed in the wrong cell."""
        return numbers(text) if is_of_words and _is_a_number(text) else limits(text)

    in_its_place = level_in_result if aside.kind in (FLAG, SIGN) else numbers if gives_results else if_it_has_slipped
    is_idle = not (
        aside.kind or mentions(aside.label, "range_words")
    )  # such as a ward, where a clerk may type anything

    def if_a_marker_is_named(text: str) -> float:
        return limits(text) if is_idle and any(each.is_named_in(text) for each in markers) else 0.0

    return limits if is_weighed else if_a_marker_is_named, in_its_place


def _beside_the_results(
    incoming: Incoming, aside: Aside, is_weighed: bool, markers: list[_Marker], levels: Levels
) -> None:
    """One that is not `is_weighed`, as when the lab ignores it, is mostly heard only where a result is lacking."""
    is_sample, lowest = incoming.is_offered & incoming.entries.is_visit, min(min(each) for each in levels.values())
    is_flag = aside.kind == FLAG  # "QNS" flagged HH was too high to measure, with too little left to dilute
    is_lacking = {each.name: is_sample & ~known(each.value) & (~each.has_failed | is_flag) for each in markers}
    beside, in_its_place = _claims(aside, is_weighed, markers)
    is_open = ~known(incoming.tested)
    lacking = [is_lacking[name] & (is_open | (incoming.tested == name)) for name in is_lacking]
    heard = np.unique(aside.codes[np.logical_or.reduce(lacking)])
    texts = {text for code in heard if (text := aside.texts[code]) and in_its_place(text) >= lowest}
    # Only a text of several words can name a marker and give its level.
    texts |= {text for text in aside.texts if text and (is_weighed or " " in text) and beside(text) >= lowest}
    for text, own in aside.entries_by_text(texts.__contains__).items() if texts else ():
        for marker, is_meant in _spoken_of(incoming, aside, text, markers):
            critical = min(levels[marker.name])
            entries = own[(is_sample & is_meant & ~(marker.value >= critical))[own]]
            possible = np.where(is_lacking[marker.name][entries], in_its_place(text), beside(text))
            is_beside_a_number = (possible >= critical) & known(marker.value[entries])
            if is_beside_a_number.any() and _is_standard_wording(incoming, aside, text, entries[is_beside_a_number]):
                possible[is_beside_a_number] = 0
            for entry, value in zip(entries[possible >= critical], possible[possible >= critical], strict=True):
                results = incoming.results_of(np.array([entry]), marker.name, aside.place)
                for result in raise_alarms(incoming, results, np.full(len(results), value), levels).tolist():
                    # A row that is in doubt for its test, its shape or its dilution has a cause of its own.
                    causes = {POSSIBLE_RESULT: incoming.holds.cause[entry], DILUTION: incoming.read.causes[result]}
                    if not causes.get(aside.kind):
                        _doubt_the_result(incoming, result, f"{quoted(aside.label)} says “{shortened(text, 300)}”.")


def _follow_pointers(incoming: Incoming, comments: list[Aside], needed: set[str], levels: Levels) -> None:
    """Where a result says "see comment", the comment's words are the result, and are asked about as such."""
    read, results = incoming.read, incoming.read.results
    wordy = np.flatnonzero(~known(results.value) & ~known(read.causes))
    wordy = wordy[map_distinct(results.reported[wordy], lambda text: mentions(text, "result_elsewhere"), bool)]
    for result in (each for each in wordy.tolist() if results.marker[each] in needed and each not in incoming.alarms):
        said = (aside.texts[aside.codes[results.entry[result]]] for aside in comments)
        if (text := " ".join(filter(is_comment, said))) and not says_no_result(text):
            meaning = _meaning_of_words(incoming, text, results.entry[[result]])
            if meaning != NO_RESULT:
                read.causes[result] = f"Her result is in a comment, which says “{shortened(text, 300)}”."
            if meaning == ABOVE_RANGE:
                raise_alarms(incoming, np.array([result]), np.array([math.inf]), levels)


def note_alarms(incoming: Incoming, catalogue: Catalogue, needed: set[str], levels: Levels) -> None:
    """Find each result that is critical, or that may be: by its own words, or by those that stand beside it."""
    _in_the_results(incoming, needed, levels)
    if incoming.asides and levels:
        unsettled = {each.place for each in incoming.unsettled}
        markers = [_Marker(incoming, catalogue[name]) for name in levels]
        for aside in (aside for aside in incoming.asides if aside.kind in (*_WEIGHED, "", SIGN, IGNORED)):
            _beside_the_results(incoming, aside, aside.kind in _WEIGHED or aside.place in unsettled, markers, levels)
    _follow_pointers(incoming, [aside for aside in incoming.asides if aside.kind == COMMENT], needed, levels)


def spare_old_history(incoming: Incoming, woman: Ints, today: float) -> Mask:
    """In results that were dealt with before, only her latest can raise an alarm, and only if it is recent.

    Returns the results that are spared.
    """
    entries, entry = incoming.entries, incoming.read.results.entry
    if not incoming.options.is_history:
        return np.zeros(len(entry), dtype=bool)
    is_old = (-entries.time > group_minimum(woman, -entries.time)) & known(entries.patient_id)
    is_old |= entries.day < today - DAYS_A_YEAR
    alarming = np.array(list(incoming.alarms), dtype=np.int64)
    incoming.end_alarms(alarming[is_old[entry[alarming]]])
    return np.asarray(is_old[entry])


def spare_known_strays(incoming: Incoming, lab: Records, today: float) -> None:
    """Leave out each result from outside the table that is old history, or that the table or the lab has already."""
    for result, alarm in list(incoming.alarms.items()) if incoming.strays else ():
        if (entry := incoming.read.results.entry[result]) in incoming.strays:
            her, day = incoming.entries.patient_id[entry], incoming.entries.day[entry]
            is_known = day < today - DAYS_A_YEAR
            for records in (lab, incoming.records):
                own = np.flatnonzero(records.results.value >= alarm.value)
                theirs = records.results.entry[own[records.results.marker[own] == incoming.read.results.marker[result]]]
                theirs = np.setdiff1d(theirs, () if records is lab else incoming.strays)
                is_known |= ((records.entries.patient_id[theirs] == her) & (records.entries.day[theirs] == day)).any()
            if is_known:
                incoming.skipped[entry] = True
                incoming.end_alarms(np.array([result]))


def sound_alarms(incoming: Incoming, offered: Mask) -> Mask:
    """Give each held result the critical level that it may have, and say so in its cause. Returns those entries."""
    results, holds = incoming.read.results, incoming.holds
    is_alarming, is_held = np.zeros(len(incoming), dtype=bool), holds.held & offered & ~incoming.skipped
    for result, alarm in incoming.alarms.items():
        if is_held[entry := results.entry[result]]:
            is_alarming[entry] = True
            results.value[result], results.qualifier[result] = alarm.value, alarm.qualifier
            holds.cause[entry] += f" Her {alarm.words}, which is critical."
    return is_alarming

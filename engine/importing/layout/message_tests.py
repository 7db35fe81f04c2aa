"""Which marker an observation is of, by its code and its name."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from engine.domain.catalogue import Marker
from engine.hl7.segments import Segment
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.cell_parsers.known_words import has_word, mentions
from engine.importing.cell_parsers.possible_levels import level_in_comment, level_in_result
from engine.importing.options import SET_ASIDE, column_answer
from engine.importing.questions import question_key

_LOINC = re.compile(r"\d{3,6}-\d")


class Test(NamedTuple):
    """Any `name` but a marker's has its code and its sender, so that the lab is asked once for each."""

    name: str
    marker: str = ""
    loinc: str = ""
    alike: tuple[str, ...] = ()  # the markers that it is, or that its words or its code speak of
    is_ignored: bool = False
    is_another: bool = False  # for certain, so that it will never be taken for a marker


class Tests:
    def __init__(
        self, vocabulary: Vocabulary, answers: Mapping[str, str], critical: Sequence[tuple[Marker, float]] = ()
    ) -> None:
        self._vocabulary, self._answers, self._critical = vocabulary, answers, critical
        self._found: dict[tuple[str, ...], Test] = {}
        self.spellings: dict[str, None] = {}  # every code and name, any of which a user can map

    def of(self, sender: str, segment: Segment, field: int) -> Test:
        key = (sender, *segment.fields[field : field + 1])
        if key not in self._found:
            self._found[key] = self._read(sender, *segment.components(field, 5))
        return self._found[key]

    def under(self, test: Test, order: Test) -> Test:
        """Give the test as one that may be its order's marker, where nothing else in that order is."""
        if test.alike or test.is_ignored:
            return test
        return self._answered(f"{test.name or 'Unnamed'}, in an order for {order.marker}", (order.marker,))

    def of_its_document(self, order: Test) -> Test:
        """An index such as ROMA is another test, but its report gives the marker that it was worked out from."""
        if order.alike or order.is_ignored or not (self._critical and mentions(order.name, "indices_of_markers")):
            return order
        lead = self._critical[0][0].name
        return self._answered(f"{lead} in the document of {order.name}", (lead,))

    def is_named_in(self, text: str) -> bool:
        """Say whether some words speak of any marker."""
        return bool(self._vocabulary.markers_in(text))

    def given_a_level_in(self, text: str) -> list[str]:
        """List the markers that some words name, if those words may also give a result."""
        named = self._vocabulary.markers_in(text) if text else []
        return named if named and level_in_comment(text, self._vocabulary.spellings, any_number=True) else []

    def may_be_critical(self, alike: Sequence[str], result: str, unit: str, flag: str, beside: Sequence[str]) -> bool:
        """Pick out an observation for the checks to judge. An unknown test's words count only if they name a marker."""
        for marker, level in self._critical:
            if marker.name in alike:
                levels = [level_in_result(result)]
                levels += [level_in_comment(each, marker.spellings, any_number=not levels[0]) for each in beside]
                levels += [] if levels[0] else [level_in_result(flag)]
                if max(levels) >= level or (levels[0] and marker.factor_from(unit) != 1):
                    return True
            elif not alike and (self.is_named_in(result) or not has_word(result)) and level_in_result(result) >= level:
                return True
        return False

    def _answered(self, name: str, alike: tuple[str, ...]) -> Test:
        answer = self._answers.get(question_key("test", name), "")
        marker = self._vocabulary.marker(answer)[0]
        is_another = not (marker or alike) and (bool(answer) or mentions(name, "other_tests"))
        return Test(name, marker, alike=(marker,) if marker else alike, is_another=is_another)

    def _read(self, sender: str, code: str, text: str, _: str, other_code: str, other_text: str) -> Test:
        vocabulary = self._vocabulary
        codes, names = (list(filter(None, each)) for each in ((code, other_code), (text, other_text)))
        self.spellings |= dict.fromkeys([*codes, *names])
        for spelling in (*codes, *names):
            said = spelling if vocabulary.is_stated(spelling) else self._answers.get(column_answer(spelling), "")
            if marker := said and vocabulary.marker(said)[0]:
                return Test(marker, marker, alike=(marker,))
            if said in (spelling, SET_ASIDE):
                return Test(spelling, is_ignored=True)
        markers = {each: vocabulary.marker(each)[0] for each in (*codes, *names)}
        named = list(dict.fromkeys(filter(None, markers.values())))
        says_more = any(
            vocabulary.markers_in(each) or mentions(each, "other_tests", "other_specimens")
            for each in markers
            if not markers[each] and (each in names or mentions(each, "other_tests", "other_specimens"))
        )
        if len(named) == 1 and not says_more:
            return Test(named[0], named[0], next(filter(_LOINC.fullmatch, codes), ""), (named[0],))
        alike = tuple(dict.fromkeys([*named, *(marker for each in markers for marker in vocabulary.markers_in(each))]))
        coded = " or ".join(
            f"{each} for {markers[each]}" if markers[each] not in ("", each) else each for each in codes
        )
        parts = [" or ".join(names), coded and f"code {coded}"]
        name = ", ".join(filter(None, parts))
        return self._answered(f"{name}, from {sender}" if name and sender else name, alike)

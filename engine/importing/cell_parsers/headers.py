"""What a header, or the name of a test, means."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from engine.core.formatting import spelling_key
from engine.domain.catalogue import Catalogue
from engine.importing.cell_parsers.codings import without_coding, without_its_answers
from engine.importing.cell_parsers.fields import FIELDS, OTHER_SPELLINGS
from engine.importing.cell_parsers.genes import names_a_gene, only_gene, ticked_by
from engine.importing.cell_parsers.known_words import word_set, words_of
from engine.importing.options import IGNORE

STATED, EXACT, CLEAR, VAGUE = range(4)

_UNIT = re.compile(r"[(\[]?\s*\b([^\W\d_]{1,5}\s*(?:/|\bper\b)\s*[mdµμuм]?[lл]|[pn]M|NPX)\b\s*[)\]]?", re.I)
_BRACKETS = re.compile(r"\([^)]*\)|\[[^\]]*\]")
DATE_HINT = re.compile(r"\b(dd?|mm?m?|yy(yy)?)[-/. ](dd?|mm?m?)[-/. ](dd?|yy(yy)?)\b", re.I)
_ARITHMETIC = re.compile(r"\b1\s*:\s*\d|[*/]\s*\d|\d\s*[*/]\s*\w")
_SYMBOL = re.compile(r"[^\w\s.,:;#*/()\[\]'’\"®™\u2010-\u2014\u0300-\u036f-]")  # any but those that only part words
_PART_OF_A_FORMAT = re.compile(r"(?:([^\W\d])\1+)+|[^\W\d]")  # as in "TT.MM.JJJJ" and "Y/N"
# These only label a row, or have checks of their own that read the whole header.
_MAY_HAVE_ANY_NOTE = (
    *("sample_id", "platform", "lot", "site", "location", "requester", "test", "test_code", "flag"),
    *("comment", "result_status", "specimen_type", "void_flag", "valid_flag", "recorded_sex", "qualifier"),
    *("death", "withdrawal", "dilution"),
)
_LINKING_WORDS = ("of", "at", "and", "the")
_ABBREVIATIONS = {"dt": "date", "no": "number", "num": "number", "nr": "number", "dx": "diagnosis", "diag": "diagnosis"}
_STORAGE_AGE = ("age", "sample")  # how old the sample is, in any order but "age at sample"
_VISIT_WORD = r"(?:visit|screen|sample|round|year|timepoint|v|t)"
_TRAILING_NUMBER = re.compile(rf"(.+?){_VISIT_WORD}?$")
_LEADING_NUMBER = re.compile(rf"{_VISIT_WORD}?(\d{{1,4}})(?:st|nd|rd|th)?(\D.*)")
_SUFFIXES = re.compile(
    r"(ii)?((units|moles|mass)volume)?(in)?(serumorplasma|serum|plasma|serpl.cnc)?(results?|values?|levels?|conc|concentration)?$"
)
# Cyrillic and Greek capitals that look like Latin ones, once in lower case; then letters that look like digits.
_LOOK_ALIKES = str.maketrans(
    "\u0430\u0432\u0441\u0435\u043d\u043a\u043c\u0440\u0442\u0445\u03b1\u03b2\u03b5\u03b7\u03ba\u03c1\u03c4"
    "\u043e\u03bf\u0456\u03b9oil",
    "abcehkmptxabehkpt0011011",
)


def _shape(text: str) -> str:
    """The same for names that look alike."""
    return spelling_key(text).translate(_LOOK_ALIKES)


@dataclass(frozen=True)
class Meaning:
    role: str  # a field, a marker's name or IGNORE
    rank: int = CLEAR
    unit: str = ""
    visit: int | None = None  # the 2 of "CA125 2"
    about: str = ""  # the marker of "CA125 unit", or the gene of a tick box

    @property
    def is_marker(self) -> bool:
        return self.role != IGNORE and self.role not in FIELDS


def _field_spellings() -> Iterator[tuple[str, Meaning]]:
    """The clearest last."""
    for role, field in FIELDS.items():
        clear = f"{field.spellings}, {OTHER_SPELLINGS.get(role, '')}"
        for rank, spellings in ((VAGUE, field.vague_spellings), (CLEAR, clear), (EXACT, role)):
            yield from ((name, Meaning(role, rank)) for name in spellings.split(","))


@cache
def _fields_by_key() -> dict[str, Meaning]:
    return {spelling_key(name): meaning for name, meaning in _field_spellings()}


def _in_any_order(name: str) -> tuple[str, ...]:
    return tuple(sorted(_ABBREVIATIONS.get(word, word) for word in words_of(name) if word not in _LINKING_WORDS))


@cache
def _reworded_fields() -> dict[tuple[str, ...], Meaning]:
    """So "Collected Date" and "age_dx" are known by "date collected" and "age at diagnosis", which outrank them."""
    by_words = ((_in_any_order(name), meaning) for name, meaning in _field_spellings())
    return {
        words: Meaning(meaning.role, VAGUE) for words, meaning in by_words if len(words) > 1 and words != _STORAGE_AGE
    }


def is_a_name_of(role: str, label: str) -> bool:
    """Tell whether a header names that field by itself, whatever a person has said of it."""
    bare = re.sub(r"\d+", "", _BRACKETS.sub(" ", without_its_answers(without_coding(label))))
    meaning = _fields_by_key().get(spelling_key(bare)) or _reworded_fields().get(_in_any_order(bare))
    return meaning is not None and meaning.role == role


def is_unit(text: str) -> bool:
    return _UNIT.fullmatch(text) is not None


@lru_cache(maxsize=16)
def _meanings_by_key(catalogue_as_json: str) -> Mapping[str, Meaning]:
    """Give what each spelling of a field or a marker means. The catalogue comes as text, which can be a cache's key."""
    markers = Catalogue.model_validate_json(catalogue_as_json).markers
    names = dict(_fields_by_key())
    for marker in markers:
        for name in map(spelling_key, filter(None, [marker.name, marker.loinc, *marker.aliases])):
            names[name] = Meaning(marker.name)
            # With its slash lost to a script, a unit is just the end of the name: ca125_u_ml.
            for unit in filter(None, [marker.unit, *marker.conversions, "pg/mL", "ng/mL"]):
                names[name + spelling_key(unit)] = Meaning(marker.name, unit=unit)
            for suffix in (
                "unit",
                "units",
                "flag",
                "qualifier",
                "operator",
                "dilution",
                "diluted",
                "dilutionfactor",
            ):
                names[name + suffix] = replace(names[suffix], about=marker.name)
    # A marker's own name outranks another marker's alias.
    names |= {spelling_key(marker.name): Meaning(marker.name) for marker in markers}
    names.pop("", None)
    return names


class Vocabulary:
    def __init__(self, catalogue: Catalogue, roles: Mapping[str, str]) -> None:
        self._stated, self._catalogue = roles, catalogue
        self._names = _meanings_by_key(catalogue.model_dump_json())
        self._shapes = {
            _shape(name): marker.name for marker in catalogue.markers for name in (*marker.aliases, marker.name)
        }

    @property
    def lead(self) -> str:
        """The marker that advice gives as its example."""
        return self._catalogue.markers[0].name

    def meaning(self, label: str) -> Meaning | None:
        """None if the label is neither recognised nor mapped by the user."""
        plain = re.sub(r" \(column [A-Z]+\)$", "", label).replace("_", " ")
        found = _UNIT.search(plain)
        unit = found[1].replace(" per ", "/") if found else ""
        rest = DATE_HINT.sub("", _UNIT.sub(" ", without_coding(plain)))
        meaning = self._numbered(spelling_key(rest) or spelling_key(plain)) or self._without_notes(rest)
        meaning = meaning or _reworded_fields().get(_in_any_order(rest))
        is_numbered_result = meaning and meaning.visit is not None and (meaning.is_marker or meaning.role == "result")
        if is_numbered_result and _ARITHMETIC.search(rest):
            meaning = None  # "CA125 (1:10)" and "CA125 /100" give a factor, and not the number of a visit
        if meaning and (meaning.is_marker or meaning.role == "result") and self._has_a_strange_symbol(meaning, rest):
            meaning = None  # "%fPSA" is a share of another result, and "CA125 ±" is its error
        if not (meaning and meaning.is_marker) and only_gene(
            rest, "gene_header_fillers"
        ):  # a tick box, such as "BRCA1 carrier"
            meaning = Meaning("risk_group")
        if meaning and meaning.role == "risk_group":
            meaning = replace(meaning, about=ticked_by(plain))
        if meaning and unit:
            meaning = replace(meaning, unit=unit)
        role = self._stated.get(label)
        if role is None:
            return meaning
        number = re.search(r"[\W_](\d{1,3})\s*$", rest)
        return replace(meaning or Meaning(role, unit=unit, visit=number and int(number[1])), role=role, rank=STATED)

    def is_stated(self, name: str) -> bool:
        return name in self._stated

    def was_read_by_first_release(self, label: str) -> bool:
        """Say whether 0.1.0 knew this header. It kept no cell of any other."""
        meaning = self.meaning(label)
        is_later = meaning is None or meaning.role in ("death", "withdrawal", "dilution")
        return not (is_later or spelling_key(label).startswith(("gene", "operatorconcept")))

    def identity(self, meaning: Meaning) -> tuple[object, ...]:
        """The same for columns of different sheets that hold the same thing."""
        unit = self._catalogue[meaning.role].factor_from(meaning.unit) or spelling_key(meaning.unit)
        return meaning.role, unit, meaning.visit, meaning.about

    def marker(self, test: str) -> tuple[str, str]:
        """The marker that a test's name stands for and any unit in the name, or IGNORE."""
        meaning = self.meaning(test)
        is_plain = meaning and meaning.is_marker and (meaning.visit is None or meaning.rank == STATED)
        return (meaning.role, meaning.unit) if meaning and is_plain else (IGNORE, "")

    def markers_in(self, text: str) -> list[str]:
        """List the markers whose names are part of the text."""
        shape = _shape(text)
        return list(dict.fromkeys(marker for name, marker in self._shapes.items() if name and name in shape))

    @property
    def spellings(self) -> tuple[str, ...]:
        """Every marker's names and aliases."""
        return tuple(name for marker in self._catalogue.markers for name in marker.spellings)

    def spellings_of(self, marker: str) -> tuple[str, ...]:
        return self._catalogue[marker].spellings

    def without_markers(self, text: str) -> str:
        """Give the spelling key of what is left of the text without any marker's name."""
        key = spelling_key(text)
        for marker in self.markers_in(text):
            key = key.replace(spelling_key(marker), "")
        return key

    def _has_a_strange_symbol(self, meaning: Meaning, label: str) -> bool:
        marker = self._catalogue[meaning.role]
        return any(
            not any(symbol in words for words in (*marker.spellings, marker.unit, *marker.conversions))
            for symbol in _SYMBOL.findall(label)
        )

    def _without_notes(self, label: str) -> Meaning | None:
        """A note may make it another column: "Address (previous)" is not hers, and "CA125 (ascites)" is no CA125."""
        bare = _BRACKETS.sub(" ", label)
        if (meaning := self._numbered(spelling_key(bare))) and not meaning.is_marker:
            return meaning if all(self._leaves_it(meaning.role, note) for note in _BRACKETS.findall(label)) else None
        harmless = word_set("methods", "blood")
        meaning = meaning or self._numbered("".join(word for word in words_of(bare) if word not in harmless))
        if meaning is None or not meaning.is_marker:
            return None
        for note in _BRACKETS.findall(label):
            is_its_name = (named := self._lookup(spelling_key(note))) and named.role == meaning.role
            if not (is_its_name or set(words_of(note)) <= harmless | word_set("method_fillers")):
                return None
        return meaning

    def _leaves_it(self, role: str, note: str) -> bool:
        """Tell whether a note in a field's header only says how it is written, or names that field again."""
        named = self._lookup(spelling_key(note))
        if role in _MAY_HAVE_ANY_NOTE or (named and (named.role == role or (named.is_marker and role == "unit"))):
            return True
        if role == "risk_group" and (names_a_gene(note) or "choice=" in note):
            return True
        return all(
            role != "result"
            if word.isdecimal()
            else word in word_set("header_notes") or _PART_OF_A_FORMAT.fullmatch(word)
            for word in words_of(note)
        )

    def _numbered(self, key: str) -> Meaning | None:
        if meaning := self._lookup(key):
            return meaning
        for digits in range(1, 5):
            if key[-digits:].isdecimal() and (stem := _TRAILING_NUMBER.fullmatch(key[:-digits])):
                meaning = self._lookup(key[:-digits]) or self._lookup(stem[1])
                if meaning:
                    return replace(meaning, visit=int(key[-digits:]))
        leading = _LEADING_NUMBER.fullmatch(key)
        if leading and (meaning := self._lookup(leading[2])):
            return replace(meaning, visit=int(leading[1]))
        return None

    def _lookup(self, key: str) -> Meaning | None:
        if key in self._names:
            return self._names[key]
        core = _SUFFIXES.sub("", key)
        for prefix in ("", "serum", "plasma", "blood", "s", "p"):
            if (meaning := self._names.get(core.removeprefix(prefix))) and meaning.is_marker:
                return meaning
        marker = self._shapes.get(core.translate(_LOOK_ALIKES)) if core else None
        return Meaning(marker) if marker else None

"""Whom a lab screens, in words.

OvScreen's own sentences are written of a woman. For a disease that men have too, they are reworded as they are shown.
So is "blood test", for a disease with a marker that is not measured in blood.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

Content = TypeVar("Content")

_OF_A_WOMAN = re.compile(
    r"""
    “[^”]*”                             # a user's words, matched only to be passed over
    | (?<![\w/\\=-])                    # not in an option, an answer's key or a path
      (?: she | her | hers | herself | wom[ae]n
        | (?<![a-z][ ])                 # a capital is otherwise that of a name: Mai Her, Leeds Women's Hospital
          (?: (?:She|Hers?)(?=[ ][\w{]) | Wom[ae]n ) (?!(?:['’]s)?[ ][A-Z][a-z])
      )
      (?![\w/\\]|\.\w)
    """,
    re.VERBOSE,
)
_OF_BLOOD = re.compile(r"“[^”]*”|\b([Bb])lood ((?:test|result)s?)\b")
_AFTER_AN_OBJECT = re.compile(
    r"\s*$|[.,;:?!)…]| (?:a|about|after|again|alone|an|and|as|at|back|before|but|by|for|from|here|if|in|into|is|now|of"
    r"|off|on|or|out|over|since|so|that|the|through|to|too|under|unless|until|up|urgent|urgently|what|when|with|within|yet"
    r"|(?:Normal|Intermediate|Elevated|Severe)(?! result))\b(?!-)"
)


def _without_blood(found: re.Match[str]) -> str:
    initial, noun = found.groups()
    if not noun:
        return found[0]
    return noun.capitalize() if initial.isupper() else noun


@dataclass(frozen=True, eq=False)
class People:
    one: str
    several: str
    salutation: str  # for a letter to someone with no name
    pronouns: Mapping[str, str] = field(default_factory=dict)  # in place of a woman's, with "her" as a possessive
    as_object: str = "her"
    give_blood: bool = True
    as_written: tuple[str, ...] = ()  # the words of their disease's file, wherever a sentence quotes them

    @property
    def need_rewording(self) -> bool:
        return bool(self.pronouns) or not self.give_blood

    def keeping(self, texts: Iterable[str]) -> "People":
        """Give the same people, for whom these texts are never reworded."""
        kept = tuple(text.strip().removesuffix(".") for text in texts if self._may_change(text))
        return replace(self, as_written=self.as_written + kept) if kept else self

    def reworded(self, text: str, users_words: Iterable[str] = ()) -> str:
        """Give one of OvScreen's sentences as it is said of these people. Any `users_words` in it stay as they are."""
        if not self._may_change(text):
            return text
        quoted = (each for each in (*self.as_written, *users_words) if each in text)
        kept = sorted(filter(self._may_change, quoted), key=len)
        parts = re.split(rf"(?<!\w)({'|'.join(map(re.escape, kept[::-1]))})(?!\w)", text) if kept else [text]
        parts[::2] = [self._changed(part) for part in parts[::2]]
        return "".join(parts)

    def reworded_throughout(self, content: Content, users_words: Collection[str] = ()) -> Content:
        """Reword every text in a document of dataclasses, lists and tuples."""

        def reworded(part: Any) -> Any:
            match part:
                case str():
                    return self.reworded(part, users_words)
                case list() | tuple():
                    return getattr(part, "_make", type(part))(map(reworded, part))
                case dict():
                    return {key: reworded(each) for key, each in part.items()}
            return replace(part, **reworded(vars(part))) if hasattr(part, "__dataclass_fields__") else part

        return reworded(content) if self.need_rewording else content

    def _may_change(self, text: str) -> bool:
        return bool((self.pronouns and _OF_A_WOMAN.search(text)) or (not self.give_blood and _OF_BLOOD.search(text)))

    def _changed(self, text: str) -> str:
        text = _OF_A_WOMAN.sub(self._in_place_of, text) if self.pronouns else text
        return text if self.give_blood else _OF_BLOOD.sub(_without_blood, text)

    def _in_place_of(self, found: re.Match[str]) -> str:
        word = found[0]
        if word.startswith("“"):
            return word
        words = {"woman": self.one, "women": self.several, **self.pronouns}
        is_object = word == "her" and _AFTER_AN_OBJECT.match(found.string, found.end())
        said = self.as_object if is_object else words[word.lower()]
        return said.capitalize() if word[0].isupper() else said


WOMEN = People("woman", "women", "Madam")
MEN = People("man", "men", "Sir", {"she": "he", "her": "his", "hers": "his", "herself": "himself"}, "him")
# "The patient" keeps each verb right, where "they" would not.
PEOPLE = People(
    "person",
    "people",
    "Sir or Madam",
    {"she": "the patient", "her": "their", "hers": "theirs", "herself": "themselves"},
    "them",
)

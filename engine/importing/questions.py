"""Questions about some of a file's rows. The rest of the file is read meanwhile, and a lab may remember the answer."""

import hashlib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.columns import Ints
from engine.core.errors import RefusalError
from engine.core.formatting import listed, quoted

LONGEST_KEY_PART = 40
HIGH = "high"  # the topic of a question about one high sample


@dataclass(frozen=True)
class Question:
    key: str  # what an answer names it by
    text: str
    choices: Mapping[str, str]  # each code with its words
    lasting: Collection[str] = ()  # the choices that a lab remembers
    side_by_side: Sequence[tuple[str, str, str]] = ()  # a heading and two women's details, with the titles first
    holds_rows: bool = True
    seen: str = ""  # what the answer rests on. It is remembered for that alone

    @property
    def remembered_as(self) -> str:
        return f"{self.key}:{self.seen}" if self.seen else self.key


def digest(*texts: str) -> str:
    return hashlib.blake2b("\0".join(texts).encode(errors="replace"), digest_size=4).hexdigest()


def question_key(topic: str, *subjects: str) -> str:
    """Make a key that needs no quoting in a shell, and is the same for one subject in any file."""

    def part(subject: str) -> str:
        text = " ".join(subject.casefold().split())
        short = "-".join(re.findall(r"\w+", text))[:LONGEST_KEY_PART]
        return short if short == text.replace(" ", "-") else f"{short}-{digest(text)}".lstrip("-")

    return ":".join([topic, *map(part, subjects)])


def subjects_of(key: str) -> list[str]:
    """Give a key's topic and subjects as words again, as far as it keeps them."""
    return [re.sub(r"-[0-9a-f]{8}$", "", part).replace("-", " ") for part in key.split(":")]


class Questions:
    """Those that one reading of a file raises."""

    def __init__(self, given: Mapping[str, str], remembered: Mapping[str, str]) -> None:
        self._given = {key.casefold(): choice for key, choice in given.items()}
        self._remembered = remembered
        self.unanswered: dict[str, tuple[Question, Ints]] = {}  # with the entries that each is about
        self.lasting: dict[str, str] = {}  # the answers used that a lab would remember
        self._lasting_keys: set[str] = set()

    def answer_to(self, question: Question, otherwise: str = "") -> str:
        """Give the choice that has been made, if any. `otherwise` is one made for many such questions at once."""
        codes = {code.casefold(): code for code in question.choices}
        given = self._given.get(question.key, "")
        if given and given.casefold() not in codes:
            raise RefusalError(
                f"{quoted(given)} is no answer to {question.key}.",
                f"Use {listed(list(question.choices), last_joint='or')}.",
            )
        choice = codes.get((given or self._remembered.get(question.remembered_as) or otherwise).casefold(), "")
        if choice in question.lasting:
            self.lasting[question.remembered_as] = choice
            self._lasting_keys.add(question.key)
        return choice

    def ask(self, question: Question, entries: Ints, otherwise: str = "") -> str:
        """As `answer_to`, and put the question to the user if there is no answer."""
        if not (choice := self.answer_to(question, otherwise)):
            self.unanswered[question.key] = (question, entries)
        return choice

    def ask_of_all(self, question: Question, waiting: Sequence[Ints], fewest: int = 2) -> None:
        """Put first a question that answers many at once. `waiting` has the entries of each of those."""
        if len(waiting) >= fewest:
            self.unanswered = {question.key: (question, np.concatenate(waiting)), **self.unanswered}

    @property
    def for_this_once(self) -> dict[str, str]:
        """The answers given that a lab does not remember."""
        return {key: choice for key, choice in self._given.items() if key not in self._lasting_keys}

    @property
    def learnt(self) -> dict[str, str]:
        """The lasting answers that the lab does not have yet."""
        return {key: choice for key, choice in self.lasting.items() if self._remembered.get(key) != choice}

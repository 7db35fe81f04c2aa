"""Options, each declared once beside its setting. The commands, the Python API and the forms are made from that.

    chains: Annotated[int, Field(ge=1, le=32), Option(caption="Chains")] = 2

gives `--chains N`, the keyword `chains` and a spin box from 1 to 32.
"""

import json
import keyword
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from os import PathLike
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, get_args, get_origin

from engine.core.errors import RefusalError
from engine.core.formatting import names

if TYPE_CHECKING:
    from pydantic import BaseModel
    from pydantic.fields import FieldInfo

Caller = Literal["command", "python", "window"]
_caller: ContextVar[Caller] = ContextVar("caller", default="command")


@dataclass(frozen=True, eq=False)
class Option:
    """Marks a setting as one that people may give, and says how they give it."""

    help: str = ""
    name: str = ""  # where people know it by another than the setting's
    metavar: str = ""
    unset: str = ""  # what leaving it out means, where the default does not say
    caption: str = ""  # in a form, which offers only those that have one
    choices: Mapping[str, str] = field(default_factory=dict)  # the form's words for each value, or for "no" and "yes"
    is_repeatable: bool = False  # the command takes it once for each item of a list
    read: Callable[[Any], Any] | None = None  # turns what is given into the setting


@contextmanager
def called_from(caller: Caller) -> Iterator[None]:
    """Have messages name each option as that caller knows it."""
    token = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(token)


def _keyword(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


class Bare(str):
    """A value that a message shows to the command line without quotation marks, such as COLUMN."""


def _as_typed(name: str, value: str | Mapping[str, str] | None) -> str:
    if value is None:
        return _flag(name)
    items = [(f"{key}=", each) for key, each in value.items()] if isinstance(value, Mapping) else [("", value)]
    return " ".join(f"{_flag(name)} {key}" + (each if isinstance(each, Bare) else f'"{each}"') for key, each in items)


def known_as(name: str, caption: str = "", value: str | Mapping[str, str] | None = None, control: str = "") -> str:
    """Spell an option for a message, with any `value`. `control` says what to press, where a caption does not."""
    spellings = {
        "command": _as_typed(name, value),
        "python": _keyword(name) + ("" if value is None else f"={json.dumps(value, ensure_ascii=False)}"),
        "window": control or f"“{caption or name.replace('_', ' ')}”",
    }
    return spellings[_caller.get()]


def not_a_fraction(percent: float) -> float:
    if 0 < percent <= 1:
        raise ValueError(f"it is in per cent, so give {100 * percent:g} and not {percent:g}")
    return percent


def not_a_small_fraction(percent: float) -> float:
    """For a share that may well be 1%."""
    return percent if percent == 1 else not_a_fraction(percent)


def as_list(given: Any) -> list[Any]:
    """Take one item, several, or a mapping, whose items become "A=B"."""
    if isinstance(given, Mapping):
        return [f"{name}={each}" for name, each in given.items()]
    return [given] if isinstance(given, str | PathLike | int | float) else list(given)


def as_pairs(what: str, given: list[str] | None) -> list[tuple[str, str]]:
    """Split each "A=B"."""
    pairs = [
        (left.strip(), " ".join(right.split())) for left, _, right in (item.partition("=") for item in given or [])
    ]
    if not all(left and right for left, right in pairs):
        raise RefusalError(
            f"{what} takes two names joined by “=”.", "See --help." if _caller.get() == "command" else ""
        )
    return pairs


def as_mapping(what: str, given: list[str] | None) -> dict[str, str]:
    """Read pairs in which a name has one value, so that a second never silently replaces the first."""
    values: dict[str, str] = {}
    for name, value in as_pairs(what, given):
        if values.setdefault(name, value) != value:
            raise RefusalError(f"{name} is given twice, as {values[name]} and as {value}.", "Give it once.")
    return values


@dataclass(frozen=True)
class Setting:
    """A field of a settings class, with its option."""

    field: str
    option: Option
    declared: "FieldInfo"

    @property
    def name(self) -> str:
        return self.option.name or self.field

    @property
    def keyword(self) -> str:
        return _keyword(self.name)

    @property
    def flag(self) -> str:
        return _flag(self.name)

    @property
    def type(self) -> Any:
        """Its type, without any `| None`."""
        annotation = self.declared.annotation
        if get_origin(annotation) in (Union, UnionType):
            (annotation,) = (each for each in get_args(annotation) if each is not NoneType)
        return get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation

    @property
    def is_choice(self) -> bool:
        return get_origin(self.type) is Literal

    def limits(self, step: float) -> tuple[float, float]:
        """Give the least and the most that a number may be, when it moves in such steps."""
        least, most = -math.inf, math.inf
        for limit in self.declared.metadata:
            least = max(least, getattr(limit, "ge", least), getattr(limit, "gt", -math.inf) + step)
            most = min(most, getattr(limit, "le", most), getattr(limit, "lt", math.inf) - step)
        return least, most

    def value_of(self, given: Any) -> Any:
        """Turn what a person gave into the setting. A list may be text with commas, unless it is repeatable."""
        if self.option.is_repeatable:
            given = as_list(given)
        elif get_origin(self.type) is list:
            given = names(given) if isinstance(given, str) else as_list(given)
        return self.option.read(given) if self.option.read else given


@dataclass(frozen=True)
class Options:
    """The settings of some classes that are options, by field."""

    settings: Mapping[str, Setting]

    @classmethod
    def of(cls, *classes: "type[BaseModel]") -> "Options":
        return cls(
            {
                name: Setting(name, option, declared)
                for each in classes
                for name, declared in each.model_fields.items()
                for option in declared.metadata
                if isinstance(option, Option)
            }
        )

    def __iter__(self) -> Iterator[Setting]:
        return iter(self.settings.values())

    def only(self, *fields: str) -> "Options":
        return Options({name: self.settings[name] for name in fields})

    def read(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Pick these options out of what was given by keyword, and give them by field. None or "" is not given."""
        found = ((setting, given.get(setting.keyword)) for setting in self)
        return {
            setting.field: setting.value_of(value)
            for setting, value in found
            if value is not None and not (isinstance(value, str) and not value)
        }

    def known_as(self) -> dict[str, str]:
        """Spell each for a message, by field."""
        return {setting.field: known_as(setting.name, setting.option.caption) for setting in self}

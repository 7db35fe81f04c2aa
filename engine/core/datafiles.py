"""JSON files that a lab may write or edit: models, protocols, incidence and markers."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from engine.core.errors import RefusalError

LARGEST_DATA_FILE = 20_000_000


Shape = TypeVar("Shape", bound=BaseModel)


@contextmanager
def explained(source: str, known_as: Mapping[str, str] | None = None) -> Iterator[None]:
    """Turn a value that does not fit its schema into a refusal that names it, by any name in `known_as`."""
    try:
        yield
    except ValidationError as error:
        faults = []
        for fault in error.errors()[:3]:
            place = [str(part) for part in fault["loc"]]
            place[:1] = [(known_as or {}).get(name, name) for name in place[:1]]
            # Our own checks give whole causes, which pydantic's message would label with their type.
            cause = fault["ctx"]["error"] if fault["type"] == "value_error" else fault["msg"]
            faults.append(f"{'.'.join(place)}: {cause}".removeprefix(": "))
        raise RefusalError(f"{source} cannot be used ({'; '.join(faults)}).", "Correct it and try again.") from None


def parse_as(shape: type[Shape], content: bytes, source: str) -> Shape:
    with explained(source):
        return shape.model_validate_json(content.removeprefix(b"\xef\xbb\xbf"))


class Data(BaseModel):
    # A misspelt key must not fall back to a default unnoticed. Most runs use few kinds, so each is built when used.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, content: bytes, source: str) -> Self:
        return parse_as(cls, content, source)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.parse(read_limited(path, LARGEST_DATA_FILE), path.name)


class ReadableTable(Data):
    """A table for people to read."""

    title: str
    headers: list[str]
    rows: list[list[str]]
    note: str = ""


def read_limited(path: Path, limit: int) -> bytes:
    """A file's bytes, or a refusal that says why they cannot be had."""
    try:
        if path.is_dir():
            raise RefusalError(f"{path} is a folder.", "Choose a file.")
        if path.stat().st_size <= limit:
            with path.open("rb") as stream:
                content = stream.read(limit + 1)  # a pipe has no size to check beforehand
            if len(content) <= limit:
                return content
    except FileNotFoundError:
        raise RefusalError(f"{path} does not exist.", "Check the name and the folder.") from None
    except PermissionError:
        raise RefusalError(
            f"{path.name} is locked, or you may not read it.",
            "Close it in any other program, or save a copy in a folder of your own.",
        ) from None
    except OSError as error:
        raise RefusalError(f"{path.name} cannot be read: {error.strerror}.") from None
    raise RefusalError(
        f"{path.name} is larger than the limit of {limit // 1_000_000} MB.", "Split it into smaller files."
    )

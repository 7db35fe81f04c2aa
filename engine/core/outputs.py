"""Files written for the user: whole or not at all, private to her, with her text kept as text."""

import hashlib
import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
from pydantic_core import to_json

from engine.core.columns import Array, distinct, map_distinct, objects
from engine.core.errors import RefusalError
from engine.core.folders import discard, is_a_labs_own, make_private_folder, new_private_file, patiently
from engine.core.formatting import iso_date, to_date
from engine.core.progress import Progress

ROWS_AT_A_TIME = 2_000
WITHOUT_EXPONENT = (1e-4, 1e15)  # the sizes of number that both Python and JSON write in full
TABLE_SUFFIXES = (".csv", ".xlsx")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?")


class Days:
    """Marks a column of days as dates."""

    def __init__(self, days: Array) -> None:
        self.days = days


class Reported:
    """Marks a column of text in which plain numbers are to be numbers."""

    def __init__(self, texts: Array) -> None:
        self.texts = texts


Column = Array | Days | Reported


def check_replaceable(path: Path) -> None:
    if is_a_labs_own(path):
        raise RefusalError(f"{path} is one of a lab's own files.", "Choose another name, or another folder.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file that takes `path`'s place only once it has been written in full."""
    try:
        check_replaceable(path)
        make_private_folder(path.parent)
        temporary = new_private_file(path.parent, ".part")
        try:
            yield temporary
            patiently(lambda: temporary.replace(path))
        finally:
            discard(temporary)
    except OSError as error:
        raise RefusalError(
            f"{path} could not be written: {error.strerror}.",
            "Close it if it is open in another program, or choose another place.",
        ) from None


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def unused_path(path: Path) -> Path:
    """With a number added, if something already has that name."""
    numbered = (path.with_stem(f"{path.stem} ({number})") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], numbered) if not each.exists())


def safe_stem(text: str) -> str:
    """Part of a file name that cannot leave its folder, and differs for different texts on any file system."""
    if re.fullmatch(r"[A-Z0-9][A-Z0-9-]{0,59}", text):
        return text
    readable = re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:40]
    return f"{readable or 'id'}_{hashlib.sha256(text.encode()).hexdigest()[:10]}"


def check_table_path(path: Path) -> None:
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise RefusalError(f"{path.name} does not say what to write.", "End the name with .csv or .xlsx.")


def write_table(path: Path, columns: Mapping[str, Column], progress: Progress, about: Sequence[str] = ()) -> None:
    """`about` becomes a second sheet of a workbook."""
    check_table_path(path)
    with replacing(path) as temporary:
        if path.suffix.lower() == ".xlsx":
            write_workbook(temporary, {"Results": columns}, progress, about)
            return
        texts = {name: _csv_texts(column) for name, column in columns.items()}
        # Excel reads UTF-8 only after a byte-order mark, which scripts do not expect; add it only when needed.
        plain = "".join(texts).isascii() and all(column.is_ascii for column in texts.values())
        with temporary.open("w", encoding="utf-8" if plain else "utf-8-sig", newline="") as stream:
            _write_rows(stream, texts, progress)


def write_pieces(path: Path, pieces: Iterable[Mapping[str, Column]], is_ascii: bool, progress: Progress) -> None:
    """A CSV file of tables with the same columns, one beneath another, with only one in memory at a time."""
    encoding = "utf-8" if is_ascii else "utf-8-sig"
    with replacing(path) as temporary, temporary.open("w", encoding=encoding, newline="") as stream:
        for number, columns in enumerate(pieces):
            _write_rows(stream, {name: _csv_texts(column) for name, column in columns.items()}, progress, not number)


def write_csv(stream: TextIO, columns: Mapping[str, Column], progress: Progress) -> None:
    _write_rows(stream, {name: _csv_texts(column) for name, column in columns.items()}, progress)


def _defused(text: str) -> str:
    """A spreadsheet would run a CSV cell that starts like a formula."""
    return "'" + text if text.startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text) else text


def _csv_cell(text: str) -> str:
    """Quoted here, once for each distinct text, because csv.writer's doing so for every cell takes most of the time."""
    text = _defused(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


class _Texts(NamedTuple):
    """A column's cells, which are made a few rows at a time so that a whole file's are never in memory."""

    values: Array
    spell: Callable[[Array], list[str]]
    is_ascii: bool = True


def _float_texts(values: Array) -> list[str]:
    """As `repr` gives them. pydantic finds the same digits several times sooner, but writes exponents otherwise."""
    texts = to_json(values.tolist()).decode()[1:-1].split(",")
    for row in np.flatnonzero(~((abs(values) >= WITHOUT_EXPONENT[0]) & (abs(values) < WITHOUT_EXPONENT[1]))).tolist():
        if (text := texts[row]).startswith("0.0000") and text[7:] and text[6] != "0":  # as half of all risks are
            texts[row] = f"{text[6]}.{text[7:]}e-05"
        else:
            texts[row] = "" if math.isnan(values[row]) else repr(float(values[row]))
    return texts


def _csv_texts(column: Column) -> _Texts:
    values = column.days if isinstance(column, Days) else column.texts if isinstance(column, Reported) else column
    if values.dtype == np.float64 and not isinstance(column, Days):
        return _Texts(values, _float_texts)
    spell: Callable[[Any], str] = (
        iso_date if isinstance(column, Days) else _csv_cell if values.dtype == object else repr
    )
    codes, uniques = distinct(values)
    texts = objects(spell(value) if value == value else "" for value in uniques.tolist())
    return _Texts(codes, lambda some: texts[some].tolist(), "".join(texts).isascii())


def _write_rows(stream: TextIO, texts: dict[str, _Texts], progress: Progress, is_headed: bool = True) -> None:
    stream.write((",".join(map(_csv_cell, texts)) + "\n") * is_headed)
    count = len(next(iter(texts.values())).values)
    for start in range(0, count, ROWS_AT_A_TIME):
        progress("Writing", start / count)
        cells = (column.spell(column.values[start : start + ROWS_AT_A_TIME]) for column in texts.values())
        stream.write("\n".join(map(",".join, zip(*cells, strict=True))) + "\n")


def _sheet_cells(column: Column) -> Array:
    if isinstance(column, Days):
        return map_distinct(column.days, lambda day: None if day != day else to_date(day))
    if isinstance(column, Reported):
        return map_distinct(column.texts, lambda text: float(text) if _NUMBER.fullmatch(text) else text)
    return column


def write_workbook(
    path: Path, sheets: Mapping[str, Mapping[str, Column]], progress: Progress, about: Sequence[str]
) -> None:
    from engine.core.workbooks import as_workbook  # pandas is slow to load, and most commands write no workbook

    progress("Writing", 0.0)
    cells = {name: {header: _sheet_cells(each) for header, each in columns.items()} for name, columns in sheets.items()}
    content = as_workbook(cells, about)
    progress("Writing", 0.9)
    path.write_bytes(content)

"""A sheet of cells, whatever kind of file it came from."""

import datetime as dt
import re
from dataclasses import dataclass, field

from engine.core.columns import Objects
from engine.core.errors import RefusalError
from engine.core.formatting import plain_number

LARGEST_FILE = 500_000_000
LARGEST_UNPACKED = 1_000_000_000
MOST_ROWS = 5_000_000
MOST_CELLS = 60_000_000
MOST_COLUMNS = 6000  # that are not empty. A wide panel of proteins has 5,400

_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # as East Asian keyboards type digits
_EXCEL_LITERAL = re.compile(r'="(.*)"|\'([=+@\d-].*)')


@dataclass(frozen=True)
class Fault:
    """A cell that holds no value and must not pass for an empty one."""

    text: str
    cause: str
    spoils_row: bool = False


class Moment(dt.date):
    """A workbook's date that has a time of day. In all else it is that date."""

    minute = 0  # from midnight

    @classmethod
    def on(cls, date: dt.date, minute: int) -> "Moment":
        moment = cls(date.year, date.month, date.day)
        moment.minute = minute
        return moment


Cell = str | float | dt.date | Fault


@dataclass(frozen=True)
class Sheet:
    name: str
    cells: Objects  # rows by columns from A1, with "" for an empty cell
    hidden: bool = False
    merged: list[tuple[tuple[int, int], tuple[int, int]]] = field(default_factory=list)
    lengths: Objects | None = None  # cells on each line of a text file
    hidden_rows: list[int] = field(default_factory=list)
    struck_out: list[tuple[int, int]] = field(default_factory=list)  # the row and column of each such cell
    marked: dict[tuple[int, int], Fault] = field(default_factory=dict)  # struck out in part, or with a raised number
    notes: dict[tuple[int, int], str] = field(default_factory=dict)  # on cells, by row and column
    shown: dict[tuple[int, int], str] = field(default_factory=dict)  # numbers that a format shows with more to them
    open_column: int | None = None  # of a text file's last cell, if nothing shows whether that is whole
    lacks_line_end: bool = False  # of a text file's last line, as is the next
    ends_in_a_quote: bool = False
    separator: str = ""  # of a text file
    margins: list[str] = field(default_factory=list)  # the headers and footers of its printed pages
    is_grouped: bool = False  # each row has been given the ID in its heading, or none if that is in doubt
    values_only: str = ""  # its kind of workbook, such as ".xls", if that shows us nothing but the cells' values


@dataclass(frozen=True)
class Source:
    name: str
    digest: str
    sheets: list[Sheet]
    separator: str = ""
    from_1904: bool = False
    encoding: str = ""  # of a text file

    def __post_init__(self) -> None:
        for cells in (sheet.cells for sheet in self.sheets if sheet.cells.shape[1] > MOST_COLUMNS):
            if (filled := int((cells != "").any(axis=0).sum())) > MOST_COLUMNS:
                raise RefusalError(
                    f"{self.name} has {filled:,} columns, past the limit of {MOST_COLUMNS:,}.",
                    "Keep only those that are needed, and check that each row ends with a line end.",
                )


def tidy(text: str) -> str:
    """Without outer spaces, invisible characters, or the wrapping that keeps Excel from converting it."""
    if not (text.isascii() and text.isprintable()):
        text = _INVISIBLE.sub("", text).translate(_FULL_WIDTH)
    text = text.strip()
    if text.startswith(("=", "'")) and (literal := _EXCEL_LITERAL.fullmatch(text)):
        return literal[1] or literal[2] or ""
    return text


def cell_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, Fault):
        return cell.text
    return cell.isoformat() if isinstance(cell, dt.date) else plain_number(cell)


def column_letters(index: int) -> str:
    return (column_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def column_index(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1])) - 1


def check_size(name: str, rows: int, columns: int) -> None:
    if rows > MOST_ROWS or rows * columns > MOST_CELLS:
        raise RefusalError(
            f"{name} reaches row {rows:,} and column {column_letters(columns - 1)}, past the limit of "
            f"{MOST_ROWS:,} rows or {MOST_CELLS:,} cells.",
            "Delete any stray cell far from the table, or split the file.",
        )

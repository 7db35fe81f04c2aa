"""Excel and OpenDocument workbooks."""

import datetime as dt
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any
from xml.etree import ElementTree

import python_calamine as calamine

from engine.core.columns import Objects, objects, repeated
from engine.core.errors import RefusalError
from engine.core.progress import Progress
from engine.importing.readers.cells import LARGEST_UNPACKED, Cell, Fault, Moment, Sheet, Source, check_size, tidy
from engine.importing.readers.xlsx_extras import Package

ROWS_AT_A_TIME = 500
_DAMAGE = (
    calamine.CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    EOFError,
    KeyError,
    OSError,
    NotImplementedError,
)
_PLAIN = frozenset({str, float, int, dt.date, dt.datetime})
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
# In an .xls, the FilePass record follows the one that begins the workbook, or a WriteProtect after that.
_FILE_PASS = re.compile(rb"\x09\x08(?:\x10\x00\x00\x06.{14}|\x08\x00\x00\x05.{6})(?:\x86\x00\x00\x00)?\x2f\x00", re.S)


def read_workbook(name: str, digest: str, content: bytes, progress: Progress) -> Source:
    try:
        if not zipfile.is_zipfile(io.BytesIO(content)) and (_ENCRYPTED in content or _FILE_PASS.search(content)):
            raise calamine.PasswordError
        return _read(name, digest, content, progress)
    except calamine.PasswordError:
        raise RefusalError(
            f"{name} is protected by a password.",
            "Open it in Excel, save a copy without the password, and import the copy.",
        ) from None
    except BaseException as error:
        # A panic in the Rust reader has no class that can be imported.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        raise RefusalError(
            f"{name} is damaged, or is not a workbook.",
            "Export or copy it again. If Excel can open it, save it from there under a new name.",
        ) from None


def _unpack(name: str, content: bytes) -> dict[str, bytes]:
    """Reading every part also checks it against its checksum and stated size."""
    if not content.startswith(b"PK"):
        return {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if any(part.flag_bits & 1 for part in archive.infolist()):
            raise calamine.PasswordError
        size = sum(part.file_size for part in archive.infolist())
        if size > LARGEST_UNPACKED:
            raise RefusalError(
                f"{name} unpacks to {size / 1e9:.1f} GB, past the limit of {LARGEST_UNPACKED / 1e9:g} GB.",
                "Save the results as CSV, or split the workbook.",
            )
        return {part.filename.replace("\\", "/"): archive.read(part) for part in archive.infolist()}


def _kind(parts: dict[str, bytes]) -> str:
    """Tell the kind of a workbook that is not an .xlsx."""
    if not parts:
        return ".xls"
    return ".ods" if "content.xml" in parts else ".xlsb"


def _read(name: str, digest: str, content: bytes, progress: Progress) -> Source:
    parts = _unpack(name, content)
    if b"encryption-data" in parts.get("META-INF/manifest.xml", b""):
        raise calamine.PasswordError
    package = Package(parts) if "xl/workbook.xml" in parts else None
    sheets = []
    with calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        grids = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        for done, about in enumerate(grids):
            progress(f"Reading {name}", (done + 0.2) / len(grids))
            if package:
                package.check_extent(name, about.name)
            with_merges = package.has_merged_cells(about.name) if package else "content.xml" not in parts
            grid = book.get_sheet_by_name(about.name, load_merged_cells=with_merges)
            progress(f"Reading {name}", (done + 0.7) / len(grids))
            cells = _cells(name, grid, package)
            hidden = about.visible != calamine.SheetVisibleEnum.Visible
            merged = grid.merged_cell_ranges if with_merges else []
            sheet = Sheet(about.name, cells, hidden, merged, values_only="" if package else _kind(parts))
            if package:
                sheet.hidden_rows.extend(package.hidden_rows(about.name))
                sheet.struck_out.extend(package.struck_out_cells(about.name))
                sheet.marked.update(package.marked_cells(about.name))
                sheet.notes.update(package.notes(about.name))
                sheet.margins.extend(package.margins(about.name))
                sheet.shown.update(package.shown_with_suffixes(about.name, cells))
            sheets.append(sheet)
    return Source(name, digest, sheets, from_1904=bool(package and package.from_1904))


class _SharedCells(dict[object, Cell]):
    """Each distinct value is read once. That is not for TRUE, which equals 1, nor for errors, which have no hash."""

    def __missing__(self, value: object) -> Cell:
        cell = self[value] = _cell(value)
        return cell

    def of_any(self, value: object) -> Cell:
        return self[value] if type(value) in _PLAIN else _cell(value)


def _cells(name: str, grid: calamine.CalamineSheet, package: Package | None) -> Objects:
    formulas = package.unsaved_formulas(grid.name) if package else {}
    corners = [grid.end or (-1, -1), *formulas]
    height, width = (max(corner[axis] for corner in corners) + 1 for axis in (0, 1))
    check_size(name, height, width)
    cells = repeated("", height * width).reshape(height, width)
    if grid.start is not None:
        top, left = grid.start
        shared = _SharedCells()
        rows: Iterator[Any] = islice(grid.iter_rows(preserve_errors=True), top, None)
        for start in range(top, top + grid.height, ROWS_AT_A_TIME):
            values = list(chain.from_iterable(islice(rows, ROWS_AT_A_TIME)))
            read = objects(map(shared.__getitem__ if _PLAIN.issuperset(map(type, values)) else shared.of_any, values))
            block = read.reshape(-1, grid.width)
            cells[start : start + len(block), left : left + grid.width] = block
    for position, fault in formulas.items():
        cells[position] = fault
    if package:
        package.restore_signs(grid.name, cells)
        package.restore_padding(grid.name, cells)
    return cells


def _cell(value: object) -> Cell:
    if isinstance(value, str):
        return tidy(value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float | int):
        return float(value)
    if isinstance(value, dt.datetime):
        minute = 60 * value.hour + value.minute
        return Moment.on(value, minute) if minute else value.date()
    if isinstance(value, dt.date):
        return value
    if isinstance(value, calamine.CellError):
        if value.value == "#NULL!":  # how SPSS exports a missing value
            return ""
        return Fault(value.value, f"The cell shows the error {value.value}.")
    return str(value)

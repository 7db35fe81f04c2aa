"""Write a workbook with openpyxl, which left to itself puts each sheet in the system's temporary folder first."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.worksheet._write_only import WriteOnlyWorksheet
from openpyxl.worksheet._writer import WorksheetWriter
from openpyxl.writer.excel import ExcelWriter


class _Sheet(WriteOnlyWorksheet):  # type: ignore[misc]
    _writer: Any

    def _get_writer(self) -> None:
        if self._writer is None:
            self._writer = WorksheetWriter(self, io.BytesIO())
            self._writer.write_top()


class _Writer(ExcelWriter):  # type: ignore[misc]
    def write_worksheet(self, sheet: _Sheet) -> None:
        sheet._drawing, sheet._rels = None, sheet._writer._rels
        self._archive.writestr(sheet.path[1:], sheet._writer.out.getbuffer())
        self.manifest.append(sheet)


@contextmanager
def workbook_in_memory(path: Path) -> Iterator[Callable[[str], Any]]:
    """Give a function that adds a sheet, to which rows can be appended. The workbook is saved as the block ends."""
    book = Workbook(write_only=True)

    def new_sheet(name: str) -> _Sheet:
        book._add_sheet(sheet := _Sheet(book, name))
        return sheet

    try:
        yield new_sheet
    finally:
        for sheet in book.worksheets:
            sheet.close()
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        _Writer(book, archive).write_data()

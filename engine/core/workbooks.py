"""Write tables as a workbook. xlsxturbo does it in memory, so nothing passes through the system's temporary folder."""

import io
from collections.abc import Mapping, Sequence

import pandas as pd
import xlsxturbo
from xlsxturbo.types import SheetOptions

from engine.core.columns import Array, distinct
from engine.core.errors import RefusalError
from engine.core.formatting import plain_number, quoted

MOST_SHEET_ROWS, LONGEST_CELL = 1_048_575, 32_767
ROWS_MEASURED, WIDEST_COLUMN = 200, 60


def _check_fits(columns: Mapping[str, Array]) -> None:
    for name, column in columns.items():
        if len(column) > MOST_SHEET_ROWS:
            raise RefusalError(
                f"A sheet holds {MOST_SHEET_ROWS:,} rows, and there are {len(column):,}.", "Write a .csv file."
            )
        cells = distinct(column)[1].tolist() if column.dtype == object else []
        if any(isinstance(cell, str) and len(cell) > LONGEST_CELL for cell in cells):
            raise RefusalError(
                f"A cell holds {LONGEST_CELL:,} characters, and one in {quoted(name)} has more.", "Write a .csv file."
            )


def _width(name: str, column: Array) -> float:
    cells = column[:ROWS_MEASURED].tolist()
    shown = [plain_number(cell) if isinstance(cell, float) else str(cell) for cell in cells if cell == cell]
    return min(max(map(len, [name, *shown])) + 3, WIDEST_COLUMN)


def _sheet(name: str, columns: Mapping[str, Array]) -> tuple[pd.DataFrame, str, SheetOptions]:
    _check_fits(columns)
    frame = pd.DataFrame({header: pd.Series(column, dtype=column.dtype) for header, column in columns.items()})
    widths = {place: _width(*column) for place, column in enumerate(columns.items())}
    return frame, name, {"freeze_panes": True, "header_format": {"bold": True}, "column_widths": widths}


def as_workbook(sheets: Mapping[str, Mapping[str, Array]], about: Sequence[str]) -> bytes:
    """Make a sheet of each table, and a last one of `about`. Text stays text, even if it starts like a formula."""
    written = [_sheet(name, columns) for name, columns in sheets.items()]
    if about:
        written.append((pd.DataFrame({"about": list(about)}), "About", {"header": False}))
    xlsxturbo.dfs_to_xlsx(written, content := io.BytesIO(), compression_level=3)
    return content.getvalue()

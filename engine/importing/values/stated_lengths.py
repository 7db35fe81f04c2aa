"""What a file says of its own length: a count of its rows, or the number of its last page."""

import re
from collections.abc import Iterator

import numpy as np

from engine.core.columns import Mask
from engine.core.formatting import counted, quoted
from engine.importing.layout.grid import Grid
from engine.importing.values.lines_among_rows import words_in_row

_THINGS, _NUMBER = r"(?:row|record|result|sample|patient|wom[ae]n)s?", r"(\d{1,3}(?:,\d{3})+|\d{1,9})"
_COUNT = re.compile(
    rf"\W*(?:(?:total|number|no|of)\W+)*(?:{_THINGS}(?: count| exported| printed)?[\s:=]+{_NUMBER}"
    rf"|{_NUMBER} {_THINGS}(?: affected| selected| exported| printed)?)\W*",
    re.I,
)
_PAGE_OF_PAGES = re.compile(r"\b(?:page|seite|p[aá]gina):? (\d{1,4}) ?(?:of|von|sur|de|di|van|/) ?(\d{1,4})\b", re.I)
_CONTINUED = re.compile(r"\W*continued(?: overleaf| on (?:the )?next page)?\W*", re.I)


def _promises_more(line: str) -> bool:
    page = _PAGE_OF_PAGES.search(line)
    return int(page[1]) < int(page[2]) if page else bool(_CONTINUED.fullmatch(line))


def warnings_of_missing_rows(grid: Grid, is_note: Mask, results: int) -> Iterator[str]:
    """Warn where a title or a last line says that there is more than the file has."""
    table, last_row = grid.table, grid.row[~is_note].max(initial=-1)
    if table.is_extract:
        return
    ending = [words_in_row(grid, row) for row in np.unique(grid.row[grid.row > last_row])]
    rows = int(np.count_nonzero(~is_note))
    for line in dict.fromkeys([*(text for _, _, text in table.titles), *ending]):
        count = _COUNT.fullmatch(line)
        present = max(rows, results) if "result" in line.casefold() else rows
        if count and int((count[1] or count[2]).replace(",", "")) > present:
            yield f"The file may be cut short: it says {quoted(line)}, but has {counted(rows, 'row')}."
    paging = [line for line in ending if _PAGE_OF_PAGES.search(line) or _CONTINUED.fullmatch(line)]
    if paging and _promises_more(paging[-1]):
        yield f"The file may be cut short: it ends with {quoted(paging[-1])}."

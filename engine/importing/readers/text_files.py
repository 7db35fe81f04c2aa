"""CSV and other separated text."""

import codecs
import csv
import io
from functools import cache
from itertools import chain, islice

import numpy as np

from engine.core.columns import Objects, objects
from engine.core.errors import RefusalError
from engine.core.options import known_as
from engine.core.progress import Progress
from engine.importing.readers.cells import Sheet, Source, check_size, tidy

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
CODE_PAGES = {
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1252": "Western European",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp1258": "Vietnamese",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gb18030": "Chinese",
}
SEPARATORS = [",", ";", "\t", "|"]
SAMPLE_CHARACTERS = 20_000
ROWS_AT_A_TIME = 500  # few enough to be freed before the garbage collector looks at them
_END = "\ue000"  # read after the last line, so that a quotation which is never closed takes it in


def decode(name: str, content: bytes, encoding: str, code_page: str) -> tuple[str, str]:
    """Give the text and its encoding. `code_page` is the only one that the lab's files use besides Unicode."""
    import chardet  # slow to load, and a workbook never needs it

    offered = [*UNICODE, *([code_page] if code_page else CODE_PAGES)]
    chosen = encoding or chardet.detect(content, max_bytes=len(content), include_encodings=offered)["encoding"]
    if chosen is None:
        raise RefusalError(
            f"{name} is damaged, or is neither a workbook nor a text table.",
            "Export the results again as .xlsx or .csv.",
        )
    try:
        return content.decode(chosen), codecs.lookup(chosen).name
    except (UnicodeError, LookupError):
        option = known_as("encoding", control="the list of encodings at the top of the preview")
        raise RefusalError(
            f"{name} cannot be read as {chosen} text.",
            f"Save it as “CSV UTF-8” or as a workbook, or name its encoding with {option}.",
        ) from None


def _swallows_rows(row: list[str], separator: str, width: int) -> bool:
    """Whether a quoted cell runs over a line that looks like a whole row."""
    return any(line.count(separator) >= max(width - 1, 2) for cell in row for line in cell.split("\n")[1:])


def _unclosed_quote(name: str, row: int) -> RefusalError:
    return RefusalError(
        f"Row {row:,} of {name} has a quotation mark that is never closed, so the rows after it run together.",
        "Correct that row, or save the file as a workbook.",
    )


def _has_row_names(cells: Objects, lengths: list[int]) -> bool:
    """As R's write.table gives them: numbers down the first column, for which the header has no cell."""
    width = cells.shape[1]
    if len(lengths) < 3 or lengths[0] != width - 1 or not set(lengths[1:]) <= {0, width}:
        return False
    body = cells[1:][np.array(lengths[1:]) > 0]
    return all(map(str.isdecimal, body[:, 0])) and len(set(body[:, 0])) == len(body) and any(body[:, -1])


def _separator(sample: str) -> str:
    if not any(other in sample for other in SEPARATORS if other != ","):
        return ","
    import clevercsv  # slow to load

    dialect = clevercsv.Detector().detect(sample, delimiters=SEPARATORS)
    return str((dialect and dialect.delimiter) or ",")


def _widened(block: Objects, width: int) -> Objects:
    lacking = width - block.shape[1]
    return np.hstack([block, np.full((len(block), lacking), "", object)]) if lacking else block


def read_text(name: str, digest: str, text: str, progress: Progress) -> Source:
    lines = max(text.count("\n"), text.count("\r"), 1)
    check_size(name, lines, 1)
    separator = _separator(text[:SAMPLE_CHARACTERS].replace("\0", ""))
    # StringIO would take four bytes for each character.
    stream = io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), "utf-8")
    reader = csv.reader(chain(stream, [_END]), delimiter=separator, skipinitialspace=True)
    blocks: list[Objects] = []
    lengths: list[int] = []
    width = 1
    shared = cache(tidy)  # equal cells come to share one string, which keeps a large file small
    while True:
        rows: list[list[str]] = []
        line = reader.line_num
        try:
            rows.extend(islice(reader, ROWS_AT_A_TIME))
        except csv.Error:  # the cell outgrew the reader's limit
            raise _unclosed_quote(name, len(lengths) + len(rows) + 1) from None
        if reader.line_num - line > len(rows):
            for number, row in enumerate(rows, len(lengths) + 1):
                if _swallows_rows(row, separator, max(width, *map(len, rows))):
                    raise _unclosed_quote(name, number)
        if not rows:
            break
        lengths.extend(map(len, rows))
        width = max(width, *map(len, rows))
        check_size(name, len(lengths), width)
        padded = (row if len(row) == width else row + [""] * (width - len(row)) for row in rows)
        blocks.append(objects(map(shared, chain.from_iterable(padded))).reshape(len(rows), width))
        if len(blocks) % 50 == 0:
            progress(f"Reading {name}", min(len(lengths) / lines, 1.0))
    cells = np.concatenate([np.empty((0, width), object), *(_widened(block, width) for block in blocks)])
    ends_in_a_quote = cells[-1, 0] != _END
    if ends_in_a_quote:
        last, *swallowed = cells[-1, lengths[-1] - 1].removesuffix(_END).strip().split("\n")
        if swallowed:
            raise _unclosed_quote(name, len(lengths))
        cells[-1, lengths[-1] - 1] = last
    else:
        cells, lengths = cells[:-1], lengths[:-1]
    # R quotes its header. A decimal comma, or a last column with no name, would also add a cell to every row.
    if separator != "," and text.startswith('"') and _has_row_names(cells, lengths):
        cells[0], lengths[0] = ["", *cells[0, :-1]], width
    lacks_line_end = not text.endswith(("\n", "\r", "\x1a"))
    sheet = Sheet(
        "",
        cells,
        lengths=np.array(lengths),
        lacks_line_end=lacks_line_end,
        ends_in_a_quote=ends_in_a_quote,
        separator=separator,
    )
    return Source(name, digest, [sheet], separator)

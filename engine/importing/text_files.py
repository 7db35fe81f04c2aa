"""CSV and other separated text."""

import csv
import io
from itertools import islice

import chardet
import clevercsv
import numpy as np

from engine.columns import Objects, map_distinct
from engine.errors import RefusalError
from engine.importing.cells import Sheet, Source, check_size, tidy
from engine.progress import Progress

# A table of numbers gives a detector little to go on: offered every encoding, it reads "Hélène" as Chinese.
USUAL_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
SEPARATORS = [",", ";", "\t", "|"]
SAMPLE_CHARACTERS = 20_000
ROWS_AT_A_TIME = 100_000


def decode(name: str, content: bytes, encoding: str) -> str:
    chosen = encoding or chardet.detect(content, max_bytes=len(content), include_encodings=USUAL_ENCODINGS)["encoding"]
    if chosen is None:
        raise RefusalError(
            f"{name} is damaged, or is neither a workbook nor a text table.",
            "Export the results again as .xlsx or .csv.",
        )
    try:
        return content.decode(chosen)
    except (UnicodeError, LookupError):
        raise RefusalError(
            f"{name} cannot be read as {chosen} text.",
            "Save it as “CSV UTF-8” or as a workbook, or name its encoding with --encoding.",
        ) from None


def read_text(name: str, digest: str, text: str, progress: Progress) -> Source:
    check_size(name, max(text.count("\n"), text.count("\r")), 1)
    dialect = clevercsv.Detector().detect(text[:SAMPLE_CHARACTERS].replace("\0", ""), delimiters=SEPARATORS)
    separator = (dialect and dialect.delimiter) or ","
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True)
    blocks: list[Objects] = []
    lengths: list[int] = []
    width = 1
    stream_lines = max(text.count("\n"), text.count("\r"), 1)
    while True:
        rows: list[list[str]] = []
        try:
            rows.extend(islice(reader, ROWS_AT_A_TIME))
        except csv.Error:
            raise RefusalError(
                f"Row {len(lengths) + len(rows) + 1:,} of {name} has a quotation mark that is never closed, or is "
                "followed by more text, so its cells cannot be told apart.",
                "Correct that row, or save the file as a workbook.",
            ) from None
        if not rows:
            break
        lengths.extend(map(len, rows))
        width = max(width, *map(len, rows))
        check_size(name, len(lengths), width)
        block = np.array([row if len(row) == width else row + [""] * (width - len(row)) for row in rows], object)
        # Equal cells come to share one string, which keeps a large file small.
        blocks.append(map_distinct(block.ravel(), tidy).reshape(block.shape))
        progress(f"Reading {name}", min(len(lengths) / stream_lines, 1.0))
    padded = [np.pad(block, ((0, 0), (0, width - block.shape[1])), constant_values="") for block in blocks]
    cells = np.concatenate([np.empty((0, width), object), *padded])
    return Source(name, digest, [Sheet("", cells, lengths=np.array(lengths))], separator)

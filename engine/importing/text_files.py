"""CSV and other separated text."""

import csv
import io
from functools import cache
from itertools import chain, islice

import chardet
import clevercsv
import numpy as np

from engine.columns import Objects, objects
from engine.errors import RefusalError
from engine.importing.cells import Sheet, Source, check_size, tidy
from engine.progress import Progress

# A table of numbers gives a detector little to go on: offered every encoding, it reads "Hélène" as Chinese.
USUAL_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
SEPARATORS = [",", ";", "\t", "|"]
SAMPLE_CHARACTERS = 20_000
ROWS_AT_A_TIME = 500  # few enough to be freed before the garbage collector looks at them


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
    lines = max(text.count("\n"), text.count("\r"), 1)
    check_size(name, lines, 1)
    dialect = clevercsv.Detector().detect(text[:SAMPLE_CHARACTERS].replace("\0", ""), delimiters=SEPARATORS)
    separator = (dialect and dialect.delimiter) or ","
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True)
    blocks: list[Objects] = []
    lengths: list[int] = []
    width = 1
    shared = cache(tidy)  # equal cells come to share one string, which keeps a large file small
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
        padded = (row if len(row) == width else row + [""] * (width - len(row)) for row in rows)
        blocks.append(objects(map(shared, chain.from_iterable(padded))).reshape(len(rows), width))
        if len(blocks) % 50 == 0:
            progress(f"Reading {name}", min(len(lengths) / lines, 1.0))
    widened = [np.hstack([block, np.full((len(block), width - block.shape[1]), "", object)]) for block in blocks]
    cells = np.concatenate([np.empty((0, width), object), *widened])
    return Source(name, digest, [Sheet("", cells, lengths=np.array(lengths))], separator)

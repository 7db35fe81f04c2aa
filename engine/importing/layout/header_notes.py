"""What stands over, under or on the header of a result. It may be part of that header, so it must be understood."""

from collections.abc import Iterator

from engine.core.columns import known
from engine.importing.cell_parsers.dates import looks_like_a_date
from engine.importing.cell_parsers.headers import Vocabulary, is_unit
from engine.importing.cell_parsers.known_words import has_word, mentions
from engine.importing.cell_parsers.words import is_blank
from engine.importing.incoming import UNEXPLAINED
from engine.importing.layout.captions import Caption
from engine.importing.layout.sheets import Page
from engine.importing.readers.cells import cell_text


def _around(page: Page, column: int) -> Iterator[str]:
    cells, rows = page.sheet.cells, page.header.rows
    yield from (page.sheet.notes.get((row, column), "") for row in rows)
    yield from map(cell_text, cells[max(rows[0] - 1, 0) : rows[-1], column] if column else ())
    others = [at for at, meaning in enumerate(page.meanings) if meaning and not meaning.is_marker and at != column]
    yield from (cell_text(line[column]) for line in cells[rows[-1] + 1 :][:1] if not known(line[others]).any())


def _is_heard_elsewhere(text: str) -> bool:
    """Words are a title, in which "Mean" is harmless though it is not so over a result."""
    is_a_statistic = mentions(text, "closing_words") and not any(map(str.isdigit, text))
    return has_word(text) and not is_a_statistic


def notes_on_headers(page: Page, vocabulary: Vocabulary) -> Iterator[Caption]:
    """Give each such as "x100" or "%" for the lab to settle."""
    sheet = page.sheet
    for column, meaning in enumerate(page.meanings if page.header.rows else ()):
        if meaning and (meaning.is_marker or meaning.role == "result"):
            label = page.header.labels[column]
            for text in (" ".join(text.split()) for text in _around(page, column)):
                is_plain = is_blank(text) or not text.strip("-=_ ") or is_unit(text) or looks_like_a_date(text)
                is_in_the_label = text in label or vocabulary.meaning(f"{label} {text}") == meaning
                if not (is_plain or is_in_the_label or _is_heard_elsewhere(text)):
                    yield Caption(UNEXPLAINED, f"Title: {text}", text, sheet.name, 0, len(sheet.cells))

"""What python-calamine cannot see in an .xlsx: unsaved formulas, notes, number formats, and what is concealed.

openpyxl sees them, but takes twenty times as long over a sheet, so this searches the sheet's XML.
"""

import html
import posixpath
import re
from collections.abc import Iterator
from xml.etree import ElementTree

from engine.core.columns import Objects
from engine.importing.readers.cells import MOST_CELLS, Fault, check_size, column_index, tidy
from engine.importing.readers.rich_text import marked_cells, shared_runs
from engine.importing.readers.signed_formats import has_a_sign, has_a_suffix, limit_shown, with_suffix

_TAG = rb"<(?:\w+:)?"
_END = rb"</(?:\w+:)?"
_FORMULA_CELL = re.compile(
    _TAG + rb"c ([^>]*)>\s*" + _TAG + rb"f\b[^>]*?(?:/>|>([^<]*)" + _END + rb"f>)\s*(?:" + _TAG + rb"v>([^<]*))?"
)
_ADDRESS = re.compile(rb'\br="([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb' r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_FAR_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d')
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|([ -])|(0)')
_HIDDEN = re.compile(rb'hidden="(?:1|true)"')
_ROW_NUMBER = re.compile(_TAG + rb'row [^>]*?\br="(\d+)"')
_THREAD_PREFACE = re.compile(r"\[Threaded comment\].*?linkid=\d+", re.S)
_MARGIN = re.compile(_TAG + rb"(?:odd|even|first)(?:Header|Footer)\b[^>/]*>([^<]*)")
_MARGIN_CODE = re.compile(r'&(?:"[^"]*"|K\w{2}[\w+-]\w{3}|\d+|[A-Z])|_x000[AD]_')  # a font, a colour, or a field
_PERCENTAGES = {"9": "0%", "10": "0.00%"}  # built into Excel, so a workbook does not spell them out
LAST_ROW = 1_048_576


class Package:
    """The parts of an .xlsx or .xlsm, by path."""

    def __init__(self, parts: dict[str, bytes]) -> None:
        book = ElementTree.fromstring(parts["xl/workbook.xml"])
        links = ElementTree.fromstring(parts["xl/_rels/workbook.xml.rels"])
        targets = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")) for link in links}
        self._parts = parts
        self._paths = {
            sheet.get("name"): posixpath.normpath(targets.get(link, "")).lstrip("/")
            for sheet in book.iterfind(".//{*}sheet")
            for attribute, link in sheet.items()
            if attribute.endswith("}id")
        }
        self._sheets = {name: parts.get(path, b"") for name, path in self._paths.items()}
        self.from_1904 = _is_set(book, "workbookPr", "date1904")
        # Programs that cannot calculate save 0 for every formula, and ask Excel to work them out on opening.
        self._uncalculated = _is_set(book, "calcPr", "fullCalcOnLoad")
        styles = ElementTree.fromstring(parts.get("xl/styles.xml", b"<styleSheet/>"))
        self._padding, self._struck_out = dict(_padding_styles(styles)), _struck_out_styles(styles)
        self._shared_runs = shared_runs(parts.get("xl/sharedStrings.xml", b""))
        self._signed = {index: code for index, code in _format_codes(styles) if has_a_sign(code)}
        self._suffixed = {index: code for index, code in _format_codes(styles) if has_a_suffix(code)}

    def check_extent(self, name: str, sheet: str) -> None:
        """calamine allocates the whole rectangle, so one stray cell could exhaust the memory."""
        xml = self._sheets[sheet]
        widest = max((column_index(letters.decode()) for letters in set(_FAR_COLUMN.findall(xml))), default=0)
        if (widest + 1) * LAST_ROW > MOST_CELLS:
            rows = columns = 1
            for cell in _FILLED_CELL.finditer(xml):
                rows, columns = max(rows, int(cell[2])), max(columns, column_index(cell[1].decode()) + 1)
            check_size(name, rows, columns)

    def has_merged_cells(self, sheet: str) -> bool:
        xml = self._sheets[sheet]
        return xml.find(b"mergeCell", xml.rfind(b"sheetData>")) >= 0

    def unsaved_formulas(self, sheet: str) -> dict[tuple[int, int], Fault]:
        xml = self._sheets[sheet]
        if (b"</f>" if xml.rfind(b"</sheetData>") >= 0 else b":f>") not in xml:
            return {}
        faults = {}
        for attributes, formula, value in _FORMULA_CELL.findall(xml):
            gives_text = b't="str"' in attributes  # and empty text is a value
            unsaved = (not value and not gives_text) or (value == b"0" and self._uncalculated)
            if unsaved and (address := _ADDRESS.search(attributes)):
                faults[int(address[2]) - 1, column_index(address[1].decode())] = Fault(
                    "=" + formula.decode(errors="replace"),
                    "This is a formula with no saved value. Open the workbook in Excel and save it again.",
                )
        return faults

    def hidden_rows(self, sheet: str) -> list[int]:
        """By hand or by a filter."""
        xml = self._sheets[sheet]
        if xml.find(b"h", xml.find(b"sheetData") + len(b"sheetData"), xml.rfind(b"sheetData")) < 0:
            return []  # one byte is much the quickest to look for
        tags = (xml[xml.rfind(b"<", 0, at.start()) : xml.find(b">", at.end())] for at in _HIDDEN.finditer(xml))
        return [int(row[1]) - 1 for tag in tags if (row := _ROW_NUMBER.match(tag))]

    def struck_out_cells(self, sheet: str) -> list[tuple[int, int]]:
        if not self._struck_out:
            return []
        tags = re.compile(rb' r="([A-Z]+)(\d+)"[^>]* s="(?:%s)"' % b"|".join(b"%d" % s for s in self._struck_out))
        return [(int(row) - 1, column_index(letters.decode())) for letters, row in tags.findall(self._sheets[sheet])]

    def marked_cells(self, sheet: str) -> dict[tuple[int, int], Fault]:
        return marked_cells(self._sheets[sheet], self._shared_runs, self._struck_out)

    def notes(self, sheet: str) -> dict[tuple[int, int], str]:
        """Excel saves a threaded comment as a note too, after words of its own."""
        folder, name = posixpath.split(self._paths[sheet])
        found = {}
        for link in ElementTree.fromstring(self._parts.get(f"{folder}/_rels/{name}.rels", b"<Relationships/>")):
            if link.get("Type", "").endswith("/comments"):
                path = posixpath.normpath(posixpath.join("/", folder, link.get("Target", ""))).lstrip("/")
                for note in ElementTree.fromstring(self._parts.get(path, b"<comments/>")).iterfind(".//{*}comment"):
                    text = _THREAD_PREFACE.sub("", "".join(part.text or "" for part in note.iterfind(".//{*}t")))
                    if text.strip() and (cell := re.match(r"([A-Z]+)(\d+)", note.get("ref", ""))):
                        found[int(cell[2]) - 1, column_index(cell[1])] = " ".join(tidy(text).split())
        return found

    def margins(self, sheet: str) -> list[str]:
        """Give the words that are printed at the head and foot of each page."""
        xml = self._sheets[sheet]
        found = _MARGIN.findall(xml, max(xml.rfind(b"sheetData"), 0))
        return [tidy(_MARGIN_CODE.sub(" ", html.unescape(text.decode(errors="replace")))) for text in found]

    def _numbers_in_style(self, sheet: str, style: int, cells: Objects) -> Iterator[tuple[int, int, float]]:
        for letters, number in re.findall(rb' r="([A-Z]+)(\d+)"[^>]* s="%d"' % style, self._sheets[sheet]):
            row, column = int(number) - 1, column_index(letters.decode())
            if row < cells.shape[0] and column < cells.shape[1] and isinstance(value := cells[row, column], float):
                yield row, column, value

    def restore_signs(self, sheet: str, cells: Objects) -> None:
        """A 35 that its format shows as <35 becomes that text."""
        for style, code in self._signed.items():
            for row, column, value in self._numbers_in_style(sheet, style, cells):
                cells[row, column] = limit_shown(code, value) or value

    def shown_with_suffixes(self, sheet: str, cells: Objects) -> dict[tuple[int, int], str]:
        """Such as 4.8 that is shown as 480%, or 14 as "14 (x100)"."""
        return {
            (row, column): shown
            for style, code in self._suffixed.items()
            for row, column, value in self._numbers_in_style(sheet, style, cells)
            if (shown := with_suffix(code, value))
        }

    def restore_padding(self, sheet: str, cells: Objects) -> None:
        """A number shown as 0000123 becomes that text, as it may be an ID."""
        for style, pattern in self._padding.items():
            digits = pattern.count(None)
            for row, column, value in self._numbers_in_style(sheet, style, cells):
                if value.is_integer() and 0 <= value < 1e15:
                    text = f"{value:0{digits}.0f}"
                    places = iter([text[: len(text) - digits + 1], *text[len(text) - digits + 1 :]])
                    cells[row, column] = "".join(next(places) if part is None else part for part in pattern)


def _is_set(book: ElementTree.Element, tag: str, attribute: str) -> bool:
    return any(element.get(attribute) in ("1", "true") for element in book.iterfind(f"{{*}}{tag}"))


def _struck_out_styles(styles: ElementTree.Element) -> list[int]:
    fonts = {
        str(number)
        for number, font in enumerate(styles.iterfind("{*}fonts/{*}font"))
        if any(strike.get("val", "1") in ("1", "true") for strike in font.iterfind("{*}strike"))
    }
    return [index for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")) if style.get("fontId") in fonts]


def _format_codes(styles: ElementTree.Element) -> Iterator[tuple[int, str]]:
    codes = {f.get("numFmtId"): f.get("formatCode", "") for f in styles.iterfind("{*}numFmts/{*}numFmt")}
    for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        yield index, codes.get(number := style.get("numFmtId", "")) or _PERCENTAGES.get(number, "")


def _padding_styles(styles: ElementTree.Element) -> Iterator[tuple[int, list[str | None]]]:
    """Styles whose format is fixed digits and literal text, each as its parts with None for a digit."""
    for index, sections in _format_codes(styles):
        code = sections.split(";")[0]
        pattern = [None if zero else "".join(literal) for *literal, zero in _FORMAT_PART.findall(code)]
        if pattern.count(None) > 1 and not _FORMAT_PART.sub("", code):
            yield index, pattern

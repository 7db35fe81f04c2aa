"""Cells that a lab kept as written, laid out again so that a meaning given later meets every check."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from engine.core.columns import known, repeated
from engine.core.formatting import listed, quoted, to_date, today
from engine.domain.catalogue import Catalogue
from engine.domain.records import Records
from engine.importing.cell_parsers.dates import Calendar, DateColumn, choose_order, months_of, read_date
from engine.importing.cell_parsers.headers import Vocabulary
from engine.importing.incoming import DILUTION, SIGN
from engine.importing.layout.table import Table
from engine.importing.options import ImportOptions, column_answer
from engine.importing.readers.cells import Cell, column_letters
from engine.service.imports.known_columns import meaning_in
from engine.service.imports.reading import Upload
from engine.service.imports.remembered_answers import read_customs
from engine.store import entries_and_results, register
from engine.store.met_columns import ReadFile, kept_rows, read_files

# These say which row is which, so they cannot be given to rows that are stored already.
FRAMING_FIELDS = ("patient_id", "age", "test", "test_code", "result")
_REWRITE_RESULTS = {SIGN, DILUTION, "unit"}


class _Row(NamedTuple):
    entry: int  # among the records
    file: ReadFile
    cells: dict[str, str]


class StoredCells:
    """The kept cells to which some columns' new meanings apply. `meanings` go by `column_answer`."""

    def __init__(self, connection: sa.Connection, catalogue: Catalogue, meanings: Mapping[str, str]) -> None:
        self._catalogue, self._vocabulary = catalogue, Vocabulary(catalogue, {})
        self._usual_order = read_customs(connection).date_order
        files = {file.key: file for file in read_files(connection)}
        news = {key: own for key, file in files.items() if (own := self._new_meanings(file, meanings))}
        kept = [row for row in kept_rows(connection, news) if row.cells.keys() & news[row.source].keys()]
        women = register.with_keys(connection, {row.woman for row in kept})
        self._records = entries_and_results.read_records(connection, women) if kept else Records.empty()
        entry_of = {origin: entry for entry, origin in enumerate(self._records.entries.origin.tolist())}
        self._rows, self.meanings = list[_Row](), dict[str, str]()  # by label
        for row in kept:
            cells = {label: text for label, text in row.cells.items() if label in news[row.source]}
            self._rows.append(_Row(entry_of[row.origin], files[row.source], cells))
            self.meanings |= {label: news[row.source][label] for label in cells}

    def _new_meanings(self, file: ReadFile, meanings: Mapping[str, str]) -> dict[str, str]:
        given = {label: meanings.get(column_answer(label, file.labels)) for label in file.names}
        return {label: meaning for label, meaning in given.items() if meaning and meaning != file.meanings.get(label)}

    def _options(self, rows: Sequence[_Row], given: ImportOptions) -> ImportOptions:
        """With the answers that were given for their files."""
        layouts = list({row.file.key: row.file.layout for row in rows}.values())
        orders = {layout["date_order"] for layout in layouts} - {""}
        answers = {key: choice for layout in layouts for key, choice in layout.get("answers", {}).items()}
        return replace(
            given,
            date_order=given.date_order or (orders.pop() if len(orders) == 1 else ""),
            answers={**answers, **given.answers},
            restates_the_lab=True,
        )

    def sample_days(self, given: ImportOptions) -> Iterator[tuple[str, float, float]]:
        """Give her ID, the stored day and the right one, for each sample that a new column of sample dates moves."""
        entries = self._records.entries
        for label in (label for label, meaning in self.meanings.items() if meaning == "sample_date"):
            rows = [row for row in self._rows if label in row.cells and known(entries.day[[row.entry]])[0]]
            texts = [row.cells[label] for row in rows]
            calendar = Calendar(to_date(today()).year + 1, False, months_of(texts))
            column = DateColumn(label, texts, [read_date(text, calendar) for text in texts])
            days, _ = column.days(
                self._options(rows, given).date_order or choose_order(column, [column], self._usual_order)
            )
            moves = {
                (entries.patient_id[row.entry], float(entries.day[row.entry])): day
                for row, day in zip(rows, days, strict=True)
                if day == day and day != entries.day[row.entry]
            }
            yield from ((her, was, day) for (her, was), day in moves.items())

    def uploads(self, given: ImportOptions) -> Iterator[Upload]:
        """Give a table for each shape of row, with what the lab holds beside the cells that now have a meaning."""
        shapes: dict[tuple[bool, bool, bool], list[_Row]] = defaultdict(list)
        entries, tested = self._records.entries, dict[int, bool]()
        for row in self._rows:
            if any(self.meanings[label] != "sample_date" for label in row.cells):
                if row.file.key not in tested:
                    tested[row.file.key] = "test" in self._meanings_in(row.file)
                is_visit, is_dated = bool(entries.is_visit[row.entry]), bool(known(entries.day[[row.entry]])[0])
                shapes[is_visit, is_dated, is_visit and tested[row.file.key]].append(row)
        for (is_visit, is_dated, is_by_result), rows in shapes.items():
            time = "" if not is_visit else "sample_date" if is_dated else "age"
            table, roles = self._table(rows, time, is_by_result)
            rewrites = not _REWRITE_RESULTS.isdisjoint(roles.values())
            options = replace(self._options(rows, given), roles=roles, accept_changes=rewrites)
            yield Upload(table, options=options)

    def _meanings_in(self, file: ReadFile) -> list[str]:
        return [meaning_in(file, label, self._vocabulary) for label in file.labels]

    def _standing_results(self) -> dict[int, dict[str, str]]:
        results, found = self._records.results, defaultdict[int, dict[str, str]](dict)
        for index in np.flatnonzero(~results.replaced & known(results.value)).tolist():
            found[results.entry[index]][results.marker[index]] = results.reported[index]
        return found

    def _table(self, rows: Sequence[_Row], time: str, is_by_result: bool) -> tuple[Table, dict[str, str]]:
        entries, standing, lead = self._records.entries, self._standing_results(), self._catalogue.markers[0].name
        roles = {label: self.meanings[label] for row in rows for label in row.cells}
        roles = {label: meaning for label, meaning in roles.items() if meaning != "sample_date"}
        lines: list[dict[str, Cell]] = []
        for entry, _, cells in rows:
            line: dict[str, Cell] = {"patient_id": entries.patient_id[entry]}
            if time:
                line[time] = to_date(entries.day[entry]) if time == "sample_date" else float(entries.age[entry])
            marker, result = next(iter(standing[entry].items()), (lead, ""))
            line |= {"test": marker, "result": result} if is_by_result else standing[entry]
            lines.append(line | {label: text for label, text in cells.items() if label in roles})
        names = dict.fromkeys(
            [*(name for line in lines for name in line), *([lead] if time and not is_by_result else [])]
        )
        # In the order of the file, since a sign belongs to the result beside it.
        file = rows[0].file
        order = {meaning: place for place, meaning in enumerate(self._meanings_in(file))}
        order |= {label: place for place, label in enumerate(file.labels) if label in roles}
        labels = sorted(names, key=lambda name: order.get(name, len(file.labels)))
        sources = listed(list(dict.fromkeys(row.file.name for row in rows)), 2)
        table = Table(
            f"{listed(list(map(quoted, roles)), 3)} of {sources}",
            hashlib.sha256(ascii([roles, lines]).encode()).hexdigest(),
            labels,
            np.array([[line.get(label, "") for label in labels] for line in lines], dtype=object),
            repeated("", len(lines)),
            np.arange(2, len(lines) + 2),
            np.full(len(lines), bool(time)),
            {"": [column_letters(index) for index in range(len(labels))]},
            is_extract=True,
        )
        return table, roles

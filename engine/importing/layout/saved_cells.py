"""A table's held rows as JSON, and as a table again."""

import datetime as dt
import json
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np

from engine.core.columns import objects
from engine.importing.incoming import Unsettled
from engine.importing.layout.captions import Caption
from engine.importing.layout.message_rows import COLUMNS
from engine.importing.layout.table import Table
from engine.importing.options import SET_ASIDE, UNSETTLED, ImportOptions
from engine.importing.readers.cells import Cell, Fault, Moment, cell_text
from engine.importing.saved_rows import SavedRow


def encode_cells(cells: Iterable[Cell]) -> str:
    def encoded(cell: dt.date | Fault) -> dict[str, Any]:
        if isinstance(cell, Fault):
            return {"fault": astuple(cell)}
        return {"date": cell.isoformat()} | ({"minute": cell.minute} if isinstance(cell, Moment) else {})

    return json.dumps(list(cells), default=encoded)


def _decode_cells(text: str) -> list[Cell]:
    def decoded(cell: dict[str, Any]) -> Cell:
        if "fault" in cell:
            return Fault(*cell["fault"])
        date = dt.date.fromisoformat(cell["date"])
        return Moment.on(date, cell["minute"]) if "minute" in cell else date

    return list(json.loads(text, object_hook=decoded))


def describe_layout(
    table: Table, options: ImportOptions, meanings: Sequence[str], unsettled: Sequence[Unsettled]
) -> str:
    """Say how a file was read, and every correction that the user made to it. `meanings` are its columns' roles."""
    corrections = []
    for ((sheet, row), label), text in options.fixes.items():
        was = table.cells[(table.rows == row) & (table.sheets == sheet)][:, [name == label for name in table.labels]]
        corrections += [
            {"sheet": sheet, "row": row, "column": label, "was": cell_text(cell), "now": text} for cell in was.flat
        ]
    # The link makes an import of every few messages, so those that leave nothing to settle or learn are passed over.
    is_fixed = table.is_of_messages and len(table.letters) == 1 and not (unsettled or options.usual_words)
    return json.dumps(
        {
            "labels": table.labels,
            "meanings": {label: role or SET_ASIDE for label, role in zip(table.labels, meanings, strict=True)}
            | {each.label: UNSETTLED for each in unsettled},
            "suggestions": {each.label: each.suggestion for each in unsettled},
            "letters": table.letters,
            "separator": table.separator,
            "from_1904": table.from_1904,
            "roles": dict(options.roles),
            "units": dict(options.units),
            "date_order": options.date_order,
            "decimal": options.decimal,
            "doubted": sorted(options.doubted),
            "codes": sorted(options.codes),
            "recognised": dict(options.recognised),
            "usual_words": dict(options.usual_words),
            "answers": dict(options.answers),
            "is_history": options.is_history,
            "enrols": options.enrols,
            "is_fixed": is_fixed,
            "fixed_columns": len(COLUMNS) if table.is_of_messages else 0,
            "unread_places": [each for each in table.labels[len(COLUMNS) :] if table.place_in_messages(each)],
            "restates_the_lab": options.restates_the_lab,
            "accept_changes": options.restates_the_lab and options.accept_changes,
            "concealed": [[*key, way] for key, way in table.concealed.items()],
            "captions": table.captions,
            "corrections": corrections,
        }
    )


def reopen(rows: Sequence[SavedRow]) -> tuple[Table, ImportOptions]:
    """The rows of one file as a table again, with the answers that were given for that file."""
    layout = json.loads(rows[-1].layout)
    labels = layout["labels"]
    rows = [row for row in rows if row.layout == rows[-1].layout or json.loads(row.layout)["labels"] == labels]
    table = Table(
        rows[0].file_name,
        rows[0].file_hash,
        labels,
        np.array([_decode_cells(row.cells) for row in rows], dtype=object),
        objects(row.sheet for row in rows),
        np.array([row.row for row in rows]),
        np.array([row.is_visit for row in rows]),
        layout["letters"],
        layout["separator"],
        layout["from_1904"],
        is_extract=True,
        concealed={(sheet, row): way for sheet, row, way in layout.get("concealed", [])},
        captions=[Caption(*each) for each in layout.get("captions", [])],
    )
    answers = {name: layout[name] for name in ("roles", "units", "date_order", "decimal")}
    answers |= {name: layout.get(name, {}) for name in ("recognised", "answers")}  # 0.1.0 stored neither, nor codes
    answers |= {name: layout.get(name, False) for name in ("is_history", "restates_the_lab", "accept_changes")}
    doubted, codes = frozenset(layout["doubted"]), frozenset(layout.get("codes", []))
    return table, ImportOptions(
        **answers, enrols=layout.get("enrols", True), trust_dates="yes", doubted=doubted, codes=codes
    )

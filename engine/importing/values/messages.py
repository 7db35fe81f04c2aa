"""What only a message says of its rows: how far each result has got, who ordered it, and its sender's own units."""

from dataclasses import replace

import numpy as np

from engine.core.columns import distinct, known
from engine.core.formatting import quoted
from engine.domain.catalogue import Catalogue
from engine.importing.cell_parsers.numbers import read_result
from engine.importing.cell_parsers.units import in_catalogue_unit
from engine.importing.incoming import IDENTIFIER, IGNORED, ORDERED, PATIENT_CLASS, STAGE, Aside, Incoming, Stage
from engine.importing.layout.message_rows import LABELS
from engine.importing.layout.table import Table
from engine.importing.questions import Question, question_key

ANOTHER_UNIT = "another"
_KINDS = {LABELS[name]: ORDERED for name in ("order", "requester", "location")} | {
    LABELS["patient_class"]: PATIENT_CLASS
}


def _as_coded(aside: Aside) -> list[Aside]:
    """A lab system fills these from its own tables, so they are not searched for a clerk's words."""
    if aside.label == LABELS["result_status"]:
        stages = {stage.casefold(): stage.value for stage in Stage}
        return [
            replace(aside, texts=["" if text.casefold() in stages else text for text in aside.texts]),
            replace(aside, kind=STAGE, texts=[stages.get(text.casefold(), "") for text in aside.texts]),
        ]
    if aside.label in _KINDS:
        return [replace(aside, kind=_KINDS[aside.label])]
    return [] if aside.label in LABELS.values() and aside.kind in ("", IGNORED, IDENTIFIER) else [aside]


def _read_local_units(incoming: Incoming, catalogue: Catalogue) -> None:
    """Ask once what a unit that is not known stands for, and read its results again in that."""
    read, origin = incoming.read, incoming.origin
    unread = np.flatnonzero(known(read.causes))
    entries = read.results.entry[unread]
    texts, units, flags = (
        origin.written(entries, origin.labels.index(LABELS[name])) for name in ("result", "unit", "flag")
    )
    for name in distinct(read.results.marker[unread])[1]:
        marker, is_its = catalogue[name], read.results.marker[unread] == name
        for unit in (unit for unit in distinct(units[is_its])[1] if marker.factor_from(unit) is None):
            choices = {each: f"It is {each}" for each in (marker.unit, *marker.conversions)}
            choices[ANOTHER_UNIT] = "It is another unit"
            text = f"The messages give {name} in {quoted(unit)}. Which unit is that?"
            own = np.flatnonzero(is_its & (units == unit))
            choice = incoming.questions.ask(
                Question(question_key("unit", name, unit), text, choices, choices), entries[own]
            )
            for at in own.tolist() if choice not in ("", ANOTHER_UNIT) else ():
                reading, result = in_catalogue_unit(read_result(texts[at], "."), marker, choice, flags[at]), unread[at]
                if read.in_unknown_unit[result]:
                    for part in ("value", "qualifier", "flag", "reported"):
                        getattr(read.results, part)[result] = getattr(reading, part)
                    read.causes[result], read.in_unknown_unit[result] = reading.cause, False


def as_messages(incoming: Incoming, table: Table, catalogue: Catalogue) -> Incoming:
    _read_local_units(incoming, catalogue)
    entries, asides = incoming.entries, [each for aside in incoming.asides for each in _as_coded(aside)]
    updates = [
        entry for entry in np.flatnonzero(~entries.is_visit).tolist() if entries.sheet[entry] not in table.letters
    ]
    return replace(incoming, asides=asides, updates=updates)

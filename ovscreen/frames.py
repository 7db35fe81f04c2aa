"""Between DataFrames and the engine's tables. A DataFrame goes through the importer, as a sheet would."""

import datetime as dt
import hashlib
from collections.abc import Mapping
from numbers import Integral, Real

import numpy as np
import pandas as pd

from engine.core.columns import Array, Objects, first_row, known, last_known, map_distinct, objects
from engine.core.errors import RefusalError
from engine.core.formatting import plain_number
from engine.core.outputs import Column, Days, Reported
from engine.domain.visits import Visits, menopause_to_write
from engine.importing.cell_parsers.fields import FIELDS, LOOSELY_NAMED
from engine.importing.cell_parsers.words import is_blank
from engine.importing.options import IGNORE
from engine.importing.plan import Plan
from engine.importing.readers.cells import Cell, Sheet, Source, cell_text, check_size, tidy
from engine.importing.tally import Fate
from engine.service.imports.reading import Preview

NAME = "the DataFrame"
HELD = "held"  # where and why a row of the file was held back
_OF_THE_REGISTER = ("address", "gp", "consultant", "phone", "email", "gp_phone", "gp_email", "death", "withdrawal")
AS_WRITTEN = {*LOOSELY_NAMED, *_OF_THE_REGISTER, "recorded_sex"} - {"visit_type", "histology"}
EXACT_FLOATS = 1e15


def _cell(value: object) -> Cell:
    if isinstance(value, dt.date):
        return value.date() if isinstance(value, dt.datetime) else value
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, Real) and not (isinstance(value, Integral) and abs(int(value)) >= EXACT_FLOATS):
        number = float(str(value)) if isinstance(value, np.floating) else float(value)  # 12.3 stays so from float32
        return number if np.isfinite(number) else str(number)
    return tidy(str(value))


def _cells(column: pd.Series) -> Objects:
    codes, values = pd.factorize(column)
    values = values.to_numpy() if values.dtype == np.float32 else values
    return np.asarray(objects([*map(_cell, values), ""])[codes])


def as_source(frame: pd.DataFrame) -> Source:
    """Its header is row 1, so a message's row 2 is its first."""
    if frame.empty:
        raise RefusalError("The DataFrame is empty.")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    frame = frame.drop(columns=HELD, errors="ignore")
    check_size("The DataFrame", *frame.shape)
    cells = np.empty((len(frame) + 1, frame.shape[1]), dtype=object)
    digest = hashlib.sha256()
    for place, (name, column) in enumerate(frame.items()):
        cells[0, place], cells[1:, place] = tidy(str(name)), _cells(column)
        digest.update("\0".join(map_distinct(cells[:, place], cell_text)).encode(errors="replace"))
    return Source(NAME, digest.hexdigest(), [Sheet("", cells)])


def hold_again(frame: pd.DataFrame, plan: Plan) -> None:
    """Hold back the rows that `read` did: they now look sound, as what was wrong with them could not be read."""
    if HELD not in frame:
        return
    entries, marks = plan.added.entries, frame[HELD].fillna("").astype(str).to_numpy(dtype=object)
    own = np.flatnonzero(entries.sheet == "")
    for entry, mark in zip(own, marks[entries.row[own] - 2], strict=True):
        if mark:
            entries.held_cell[entry], _, entries.held_cause[entry] = (
                mark.partition(": ") if ": " in mark else ("Row", "", mark)
            )


def _series(column: Column) -> pd.Series:
    if isinstance(column, Days):
        return pd.Series(pd.to_datetime(column.days, unit="D")).astype("datetime64[us]")
    if not isinstance(column, Reported):
        return pd.Series(column, dtype="str").where(known(column)) if column.dtype == object else pd.Series(column)
    numbers = pd.to_numeric(pd.Series(column.texts), errors="coerce").astype(float)
    is_words = known(column.texts) & numbers.isna().to_numpy()
    return numbers.astype(object).mask(is_words, column.texts) if is_words.any() else numbers


def as_frame(columns: Mapping[str, Column]) -> pd.DataFrame:
    """Dates are datetimes, and a blank is missing. Results are numbers, but a limit or words stay text."""
    return pd.DataFrame({name: _series(column) for name, column in columns.items()})


def aligned_with(cohort: pd.DataFrame, scores: pd.DataFrame, plan: Plan, visits: Visits) -> pd.DataFrame:
    """Give each row of the cohort its visit's row of `scores`. One that is no visit, such as a note, is left blank."""
    entries, visit = visits.records.entries, np.full(len(cohort), -1)
    own = np.flatnonzero((entries.sheet == "") & (visits.of_entry >= 0))
    row = entries.row[own] - 2
    if len(np.unique(row)) < len(np.unique(np.column_stack([row, visits.of_entry[own]]), axis=0)):
        raise RefusalError("aligned=True needs each row to be of one visit.", "Reshape it first with ovscreen.read.")
    visit[row] = visits.of_entry[own]
    # A row that repeats another is stored once.
    copies = np.flatnonzero(plan.tally.fates == Fate.DUPLICATE)
    ids, day, age = (getattr(plan.incoming, name)[plan.tally.entries[copies]] for name in ("patient_id", "day", "age"))
    by_time = pd.Series(np.arange(len(visits)), [visits.rows.patient_id, visits.rows.time.round(3)])
    by_time = by_time[~by_time.index.duplicated()].reindex([ids, np.where(known(day), day, age).round(3)])
    visit[plan.incoming.row[plan.tally.entries[copies]] - 2] = by_time.fillna(-1).to_numpy(dtype=np.int64)
    return scores.reindex(visit).set_axis(cohort.index)


def _other_columns(seen: Preview, visits: Visits) -> dict[str, Column]:
    """Those that no score rests on, such as a stage, or a marker that OvScreen does not know until it is named."""
    plan, woman = seen.ready(), pd.factorize(visits.records.entries.patient_id)[0]
    others: dict[str, Column] = {}
    is_visit = visits.records.entries.is_visit
    for place, (label, role) in enumerate(zip(plan.origin.labels, seen.roles, strict=True)):
        if role in AS_WRITTEN or (role == IGNORE and label not in (*seen.options.roles, *FIELDS, HELD)):
            texts = map_distinct(plan.origin.written(plan.sources, place), lambda c: "" if is_blank(c) else c)
            own = first_row(visits.of_entry + 1, known(texts))[visits.rows.entry]
            hers = last_known(woman, np.where(is_visit, "", texts))[visits.rows.entry]
            own = np.where(own >= 0, texts[own], hers)
            # A code such as 007 is no number.
            others[label] = own if any(text[:1] == "0" and text[1:2].isdigit() for text in set(own)) else Reported(own)
    return others


def cohort_frame(seen: Preview, visits: Visits) -> pd.DataFrame:
    """A row for each visit, with the input columns that the file gave."""
    rows, facts, entries = visits.rows, visits.facts, visits.records.entries

    def of_visit(values: Array) -> Array:
        source = first_row(visits.of_entry + 1, known(values))[rows.entry]
        return np.asarray(values[np.where(source < 0, rows.entry, source)])

    def written(marker: str) -> Reported:
        own = visits.results[marker]
        # Such as one that is voided, which no rule may act on.
        is_disowned = known(rows.held) & ~rows.accepted & known(own.reported)
        words = np.where(is_disowned, "not counted: " + own.reported, own.reported)
        return Reported(np.where(known(own.value), own.qualifier + map_distinct(own.value, plain_number), words))

    who: dict[str, Column] = {
        "patient_id": rows.patient_id,
        "name": rows.name,
        "date_of_birth": Days(rows.birth_day),
        "sample_date": Days(rows.day),
        "age": rows.age,
    }
    details: dict[str, Column] = {
        "menopause": menopause_to_write(visits),
        "risk_group": np.where(known(entries.risk_group).any(), rows.risk_group, ""),
        **{name: of_visit(getattr(entries, name)) for name in ("sample_id", "platform", "lot", "site")},
        "visit_type": facts.visit_type,
        "outcome": np.where(facts.outcome_is_disputed, of_visit(entries.outcome), facts.outcome),
        "diagnosis_date": Days(facts.diagnosis_day),
        "diagnosis_age": facts.diagnosis_age,
        "histology": facts.histology,
        "followed_to": Days(facts.followed_to_day),
        "followed_to_age": facts.followed_to_age,
        HELD: rows.held,
    }
    results = as_frame({marker: written(marker) for marker in visits.results})
    tables = as_frame(who), as_frame(details | _other_columns(seen, visits))
    first, last = (table.dropna(axis="columns", how="all") for table in tables)
    return pd.concat([first, results, last], axis="columns")

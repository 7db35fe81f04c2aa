"""Work out, once, the data of the reports that releases 0.1.0 and 0.2.0 issued. Their own rows are left as they are.

Each named the results and risks that it rested on. What it said of her need, and of who she is, is only in its PDF.
"""

import json
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import sqlalchemy as sa

from engine.core.columns import Array, Ints, objects
from engine.core.formatting import to_date
from engine.domain.catalogue import Catalogue
from engine.domain.records import Entries
from engine.reports.issued import ReportData, ReportedModel, ReportedResult, ReportedSample, number_or_none
from engine.store.arrays import among, fetch, insert, rows_where
from engine.store.changes import Change
from engine.store.reports import as_json
from engine.store.schema import definitions, entries, report_data, reports, results, risks


def _all_results(connection: sa.Connection) -> dict[str, Array]:
    """Read every result, retired or not, in the order of their keys, with the time of its sample."""
    query = sa.select(*results.c["id", "marker", "reported", "value", "qualifier", "flag"], *entries.c["day", "age"])
    query = query.add_columns((entries.c.held_cause != "").label("is_held")).join_from(results, entries)
    found = fetch(connection, query.order_by(results.c.id), [sa.true()])
    return found | {"time": Entries.of(len(found["id"]), day=found["day"], age=found["age"]).time}


def _sample(found: dict[str, Array], places: Ints, catalogue: Catalogue) -> ReportedSample:
    """Describe the sample that has the results at these places."""
    if not len(places):
        return ReportedSample()
    day = number_or_none(found["day"][places[0]])
    return ReportedSample(
        date=None if day is None else to_date(day),
        age=number_or_none(found["age"][places[0]]),
        results=tuple(
            ReportedResult(
                marker=found["marker"][place],
                text=found["reported"][place],
                value=number_or_none(found["value"][place]),
                qualifier=found["qualifier"][place],
                unit=catalogue[found["marker"][place]].unit,
                flag=found["flag"][place],
                is_held=bool(found["is_held"][place]),
            )
            for place in places.tolist()
        ),
    )


def _risks(connection: sa.Connection, keys: list[int]) -> dict[int, sa.Row[Any]]:
    query = sa.select(*risks.c["id", "risk", "prior", "protocol", "software", "model_id"])
    query = query.add_columns(*definitions.c["name", "sha256"], entries.c.held_cause).join_from(risks, entries)
    query = query.join(definitions, definitions.c.id == risks.c.model_id)
    return {row.id: row for row in rows_where(connection, query, among(risks.c.id, keys))}


def add_earlier_data(change: Change, catalogue: Catalogue, is_simulated: Callable[[int], bool]) -> None:
    """Give each issued report its data. `is_simulated` is asked with the key of a model."""
    connection = change.connection
    if not (issued := connection.execute(sa.select(reports).order_by(reports.c.id)).all()):
        return
    found, replaced = _all_results(connection), defaultdict[int, list[str]](list)
    latest_risks = _risks(connection, [json.loads(report.sources)["risks"][-1] for report in issued])
    for report in issued:
        replaced[report.replaced_by].append(report.number)

    def data_of(report: sa.Row[Any]) -> ReportData:
        sources = json.loads(report.sources)
        latest, hers = latest_risks[sources["risks"][-1]], np.searchsorted(found["id"], sources["results"])
        markers, is_accepted = set(found["marker"][hers]), not latest.held_cause
        # A held row may or may not have been printed as her latest sample, so that is then left unknown.
        places = hers[found["time"][hers] == report.time] if is_accepted else hers[:0]
        return ReportData(
            patient_id=report.patient_id,
            sample=_sample(found, places, catalogue),
            lead_marker=next((each.name for each in catalogue.markers if each.name in markers), ""),
            category=report.standing,
            risk=latest.risk if "," in report.verdict else None,  # as in "Normal, 1 in 9,000"
            prior=latest.prior if is_accepted else None,
            model=ReportedModel(
                name=latest.name,
                sha256=latest.sha256,
                is_simulated=is_simulated(latest.model_id),
                protocol=latest.protocol,
                software=latest.software,
            ),
            replaces=tuple(replaced[report.id]),
        )

    columns = {
        "report_id": objects(report.id for report in issued),
        "added_by": change.key,
        "content": objects(as_json(data_of(report)) for report in issued),
    }
    insert(connection, report_data, len(issued), columns)

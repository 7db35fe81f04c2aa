"""What a lab has done, as the tables that the service report counts. Times are days, by the lab's own clock."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.core.columns import Array, Floats, known, map_distinct, objects
from engine.core.formatting import MINUTES_A_DAY, to_day
from engine.core.progress import Progress
from engine.domain.details import OF_HER_CANCER, Detail, in_force, standing_details
from engine.domain.disease import Disease
from engine.domain.facts import CASE
from engine.domain.records import Event
from engine.domain.unsampled import facts_by_woman
from engine.pathway.calls import Call
from engine.reports.amended import VOIDED
from engine.service.figures.symptomatic import how_found, is_symptomatic
from engine.service.lab import Lab
from engine.store import activity, audit, entries_and_results, register
from engine.store.calls import read_calls
from engine.store.details import read_statements
from engine.store.events import read_events
from engine.store.register import Women
from engine.store.worklist import read_worklist

ATTENDANCE_DAYS = 60


@dataclass(frozen=True)
class Activity:
    """Each table names a woman by the ID that she goes by, in its column `her`."""

    first: float
    last: float
    today: float
    visits: pd.DataFrame  # the lab's whole history, by woman and day
    replaced_risks: pd.DataFrame  # by the `origin` of their visit
    stated_groups: pd.DataFrame
    reports: pd.DataFrame
    letters: pd.DataFrame
    enrolments: pd.DataFrame
    cancers: pd.DataFrame
    amendments: Floats  # when each was made, as is the next
    dismissals: Floats
    imported_at: Mapping[int, float]  # by key; history is left out
    events: Mapping[str, Sequence[Event]]
    calls: Mapping[str, Sequence[Call]]
    risk_groups: Mapping[str, str]  # this and the next three are as they stand today
    stopped: Set[str]
    awaiting_histology: Set[str]
    cases: Set[str]
    voided: int  # samples of the period
    held: int  # rows, today
    undated: int  # visits
    disease: Disease

    def within(self, days: Array | pd.Series) -> Array:
        return np.asarray((days >= self.first) & (days < self.last + 1))

    def holds(self, day: float) -> bool:
        return self.first <= day < self.last + 1


def _days(stamps: Array) -> Floats:
    """An audit record's time begins with the local date and clock."""
    minutes = np.array([stamp[:16] for stamp in stamps], dtype="datetime64[m]")
    return np.asarray(minutes.astype(np.int64) / MINUTES_A_DAY)


def _by_woman(columns: dict[str, Array], women: Women) -> pd.DataFrame:
    return pd.DataFrame(columns).assign(her=pd.Series(women.current_ids(columns["woman_id"]), dtype=object))


def read_activity(lab: Lab, first: float, last: float, today: float, progress: Progress) -> Activity:
    with lab.database.reading() as connection:
        women, arrivals = register.everyone(connection), activity.arrivals(connection)
        is_live = ~arrivals["is_history"]
        imported_at = dict(zip(arrivals["id"][is_live].tolist(), _days(arrivals["at"][is_live]).tolist(), strict=True))
        visits = _by_woman(activity.visits(connection, progress), women)
        times = _by_woman(activity.times_of_samples(connection, first, last), women)
        times = times.groupby(["her", "day"], as_index=False)[["minute_taken", "received"]].min()
        visits = visits.merge(times, how="left", on=["her", "day"]).sort_values(["her", "day"], ignore_index=True)
        visits["is_history"] = visits["source"].isin(arrivals["id"][~is_live])
        visits["is_symptomatic"] = is_symptomatic(visits)
        scorings = activity.scorings(connection)
        visits["scored"] = visits.pop("scored_by").map(pd.Series(_days(scorings["at"]), index=scorings["id"]))
        issued, replaced = activity.issued_reports(connection), activity.replaced_risks(connection)
        voided = _by_woman(activity.samples_with_result(connection, VOIDED, first, last), women)

        progress("Reading the lab", 0.7)
        enrolled = read_statements(connection, women, [Detail.FIRST_DUE])
        enrolments = pd.DataFrame(
            {
                "her": pd.Series(list(enrolled), dtype=object),
                "day": np.array([hers[0].day for hers in enrolled.values()], dtype=float),
                "due_day": map_distinct(
                    objects(in_force(hers)[Detail.FIRST_DUE][-1].value for hers in enrolled.values()),
                    lambda text: to_day(np.datetime64(text).item()),
                    float,
                ),
            }
        )
        # A list of women often comes before their history, which then shows that they were not new.
        came = enrolments["her"].map(visits.drop_duplicates("her").set_index("her")["day"]).astype(float)
        was_not_new = (came < enrolments["day"]) & (came < enrolments["due_day"] - ATTENDANCE_DAYS)
        cases = register.with_keys(connection, activity.women_ever_called_cases(connection))
        ids, facts = facts_by_woman(entries_and_results.read_records(connection, cases).entries)
        stated = read_statements(connection, cases, OF_HER_CANCER)
        described = [standing_details(stated.get(her, ())) for her in ids]
        cancers = pd.DataFrame(
            {"her": ids, "day": facts.diagnosis_day, "histology": facts.histology}
            | {
                name.value: objects(each[name].value if name in each else "" for each in described)
                for name in OF_HER_CANCER
            }
        )
        listed = read_worklist(connection)
        return Activity(
            disease=lab.scorer(connection).disease,
            first=first,
            last=last,
            today=today,
            visits=visits,
            replaced_risks=pd.DataFrame(replaced | {when: _days(replaced[when]) for when in ("added", "replaced")}),
            stated_groups=_by_woman(activity.stated_groups(connection), women),
            reports=_by_woman(issued | {"at": _days(issued["at"])}, women),
            letters=pd.DataFrame(activity.letters_sent(connection)),
            enrolments=enrolments.assign(came=came)[~was_not_new],
            cancers=cancers.assign(found=how_found(cancers, visits))[facts.outcome == CASE],
            amendments=_days(activity.audit_times(connection, audit.Kind.AMENDMENT.value)["at"]),
            dismissals=_days(activity.dismissals(connection)["at"]),
            imported_at=imported_at,
            events=read_events(connection, women),
            calls=read_calls(connection, women),
            risk_groups=dict(zip(listed.patient_id, listed.risk_group, strict=True)),
            stopped=set(listed.patient_id[listed.is_stopped]),
            awaiting_histology=set(listed.patient_id[known(listed.histology_due_day)]),
            cases=set(ids[facts.outcome == CASE]),
            voided=len(voided.drop_duplicates(["her", "day"])),
            held=len(entries_and_results.held_rows(connection)),
            undated=activity.undated_visits(connection),
        )

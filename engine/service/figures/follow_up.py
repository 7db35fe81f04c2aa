"""What became of the women: attendance, scans and assessments, calls still open, and cancers."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from engine.core.formatting import DAYS_A_YEAR
from engine.domain.details import Found
from engine.domain.protocol import Category
from engine.domain.records import REVIEWS, Event, EventKind
from engine.pathway.calls import Call, CallState, Cause, Need
from engine.pathway.events import PAUSES, SCANS, STOPS
from engine.service.figures.activity import ATTENDANCE_DAYS, Activity
from engine.service.figures.tables import WAIT_HEADERS, Figure, Figures, percent, waits

SEEN_BY_A_CLINICIAN = (*REVIEWS, EventKind.INVESTIGATING, EventKind.SURGERY)
BY_SCREENING, BETWEEN_SCREENS, AT_SURGERY, OTHERWISE = ROUTES = (
    "Found by screening",
    "Found between screens",
    "Found at risk-reducing surgery",
    "Found in another way, or not under screening",
)
_ROUTE_OF = {Found.SCREENING: BY_SCREENING, Found.SURGERY: AT_SURGERY, Found.OTHER: OTHERWISE}


def _tests_due(lab: Activity) -> pd.DataFrame:
    """Each blood test that fell due in the period, with the day of the sample that followed."""
    visits = lab.visits
    came = visits["day"].shift(-1).where(visits["her"].shift(-1) == visits["her"])
    kind = visits["managed_as"].map({Category.NORMAL: "Routine test", Category.INTERMEDIATE: "Repeat test"})
    later = visits[["her", "day", "due_day"]].assign(came=came, kind=kind)[visits["complete"] & kind.notna()]
    due = pd.concat([lab.enrolments.assign(day=-np.inf, kind="First test"), later], ignore_index=True)
    return due[lab.within(due["due_day"]) & (due["due_day"] <= lab.today)]


def _excuses(events: Sequence[Event], kind: str, sampled: float, due: float) -> bool:
    """Say whether a stop, a pause or a review took away a test. One that was over before it fell due did not."""
    resumed = [event for event in events if event.kind == EventKind.RESUME and event.day <= due]
    for event in (event for event in events if event.day <= due + ATTENDANCE_DAYS):
        if event.kind in REVIEWS and event.day >= sampled and (kind == "Repeat test" or event.until > due):
            return True
        is_away = event.kind in STOPS or (event.kind in PAUSES and event.until > due)
        if is_away and not any(each.day >= event.day and each.key > event.key for each in resumed):
            return True
    return False


def attendance(lab: Activity) -> Figures:
    due, diagnosed = _tests_due(lab), lab.cancers.set_index("her")["day"].to_dict()
    limit = due["due_day"] + ATTENDANCE_DAYS
    is_in_time = due["came"] <= limit

    excused = [
        test.Index
        for test in due[~is_in_time].itertuples()
        if diagnosed.get(test.her, math.inf) <= test.due_day + ATTENDANCE_DAYS
        or _excuses(lab.events.get(test.her, ()), test.kind, test.day, test.due_day)
    ]
    fate = pd.Series(np.select([is_in_time, due["came"].notna(), limit >= lab.today], [0, 1, 2], 3), due.index).drop(
        excused
    )
    rows: list[tuple[Figure, ...]] = []
    for kind in ("First test", "Routine test", "Repeat test"):
        counts = np.bincount(fate[due["kind"][fate.index] == kind], minlength=4).tolist()
        rows.append((kind, sum(counts), *counts, percent(counts[0], sum(counts))))
    about = (
        f"Blood tests that fell due in the period. In time is up to {ATTENDANCE_DAYS} days after that. A woman "
        "who did not come because she was paused, stopped, reviewed or diagnosed is left out, as is the test that "
        "follows an Elevated or Severe result."
    )
    headers = ("Test", "Due", "Came in time", "Came late", "Still in time", "Has not come", "% in time")
    return Figures("Attendance", about, headers, rows)


def real_calls(calls: Sequence[Call]) -> Iterator[Call]:
    """Leave out those that turned out to have no cause."""
    return (call for call in calls if call.state not in (CallState.WITHDRAWN, CallState.CLOSED))


def _is_dated(call: Call) -> bool:
    """Where her samples have no dates, its time is her age."""
    return call.time > DAYS_A_YEAR


def _first_after(call: Call, events: Sequence[Event], kinds: Sequence[EventKind]) -> float:
    days = (
        each.day for each in events if each.kind in kinds and each.day >= call.time // 1 and each.key > call.raised_by
    )
    return min(days, default=math.nan)


def answered_on(lab: Activity, her: str, call: Call, diagnosed: dict[str, float]) -> float:
    """Give the day of its answer, or infinity while it is open."""
    if call.is_open:
        return math.inf
    answer = next((event for event in lab.events.get(her, ()) if event.key == call.answered_by), None)
    return answer.day if answer else diagnosed.get(her, call.time)


def _episodes(lab: Activity, need: Need) -> Iterator[tuple[str, Call, float]]:
    """Each call of that kind with the day of its answer, but not one that came while an earlier was still open."""
    diagnosed = lab.cancers.set_index("her")["day"].to_dict()
    for her, calls in lab.calls.items():
        open_until = -math.inf
        for call in sorted((call for call in real_calls(calls) if call.need == need), key=lambda call: call.time):
            answered = answered_on(lab, her, call, diagnosed)
            if call.time >= open_until and not (
                call.time == open_until and call.cause in (Cause.RESULT, Cause.REFERRAL)
            ):
                yield her, call, answered
            open_until = max(open_until, answered)


def waits_for_scans(lab: Activity) -> Figures:
    diagnosed, found = lab.cancers.set_index("her")["day"].to_dict(), dict[Need, list[float]]()
    for need, kinds in ((Need.SCAN, SCANS), (Need.ASSESSMENT, SEEN_BY_A_CLINICIAN)):
        found[need] = []
        for her, call, answered in (each for each in _episodes(lab, need) if lab.holds(each[1].time)):
            day = _first_after(call, lab.events.get(her, ()), kinds)
            if need == Need.ASSESSMENT and diagnosed.get(her, math.nan) >= call.time:
                day = float(np.fmin(day, diagnosed[her]))
            found[need].append(day - call.time if day <= answered else math.nan)
    kinds_recorded = Counter(event.kind for hers in lab.events.values() for event in hers if lab.holds(event.day))
    rows = [
        waits("Time to scan", found[Need.SCAN]),
        waits("Time to assessment", found[Need.ASSESSMENT]),
        *(
            (what, kinds_recorded[kind], math.nan, math.nan, math.nan)
            for what, kind in (("Referrals", EventKind.REFERRED), ("Missed appointments", EventKind.MISSED))
        ),
    ]
    about = (
        "From the sample, scan or referral of the period that called for it. Those that are still awaited are below."
    )
    return Figures("Time to scan and to assessment", about, ("What", *WAIT_HEADERS), rows)


def open_calls(lab: Activity) -> Figures:
    rows: list[tuple[Figure, ...]] = []
    for what, need in (("For a scan", Need.SCAN), ("For assessment", Need.ASSESSMENT)):
        episodes = list(_episodes(lab, need))
        at_end = {her for her, call, answered in episodes if _is_dated(call) and call.time < lab.last + 1 <= answered}
        now = {
            her: hers
            for her, calls in lab.calls.items()
            if (hers := [c for c in calls if c.is_open and c.need == need])
        }
        overdue = sum(any(not call.due_day >= lab.today for call in hers) for hers in now.values())
        dated = [call.time for hers in now.values() for call in hers if _is_dated(call)]
        longest = float(lab.today - min(dated)) if dated else math.nan
        rows.append(
            (what, sum(lab.holds(call.time) for _, call, _ in episodes), len(at_end), len(now), overdue, longest)
        )
    headers = (
        "Request",
        "Opened in the period",
        "Open at its end",
        "Open today",
        "Overdue today",
        "Longest wait, days",
    )
    about = "Two requests of one kind that are open together count once."
    return Figures("Requests still open", about, headers, rows)


def _route(lab: Activity, her: str, day: float, found: str, last_sample: float) -> str:
    """As it was recorded or, failing that, as her calls and samples show."""
    if found in _ROUTE_OF:
        return _ROUTE_OF[Found(found)]
    calls = [call for call in real_calls(lab.calls.get(her, ())) if call.time <= day]
    is_open = any(answered_on(lab, her, call, {her: day}) >= day - ATTENDANCE_DAYS for call in calls)
    if not found and is_open and any(call.cause != Cause.REFERRAL and day - call.time <= DAYS_A_YEAR for call in calls):
        return BY_SCREENING
    return BETWEEN_SCREENS if day - last_sample <= DAYS_A_YEAR + ATTENDANCE_DAYS else OTHERWISE


def _stage_group(stage: str) -> int:
    numeral = re.match(r"IV|I{1,3}", stage)
    return 2 if not numeral else 0 if numeral[0] in ("I", "II") else 1


def cancers(lab: Activity) -> list[Figures]:
    found = lab.cancers[lab.within(lab.cancers["day"])]
    samples = lab.visits[lab.visits["her"].isin(found["her"]) & ~lab.visits["is_symptomatic"]].merge(
        found[["her", "day"]], on="her", suffixes=("", "_found")
    )
    last_sample = samples[samples["day"] <= samples["day_found"]].groupby("her")["day"].max().to_dict()
    routes = [_route(lab, c.her, c.day, c.found, last_sample.get(c.her, math.nan)) for c in found.itertuples()]
    staged = Counter(zip(routes, map(_stage_group, found["stage"]), strict=True))
    rows: list[tuple[Figure, ...]] = [
        (route, routes.count(route), *(staged[route, group] for group in range(3))) for route in ROUTES
    ]
    about = (
        "Diagnosed in the period. Unless it was recorded how, a cancer was found by screening if a result or "
        f"a scan had called her within a year, and a request was open in the {ATTENDANCE_DAYS} days before. A sample "
        "that was taken for symptoms is no screen. Any other cancer within 14 months of a screen was found "
        "between screens."
    )
    if undated := int(lab.cancers["day"].isna().sum()):
        about += f" Cancers with no date of diagnosis are in no period; the lab has {undated:,}."
    kinds = Counter(
        (site.capitalize() or "Not recorded", histology or "Not recorded", stage or "Not recorded", route)
        for site, histology, stage, route in zip(
            found["cancer_site"], found["histology"], found["stage"], routes, strict=True
        )
    )
    return [
        Figures("Cancers", about, ("How", "Cancers", "Stage I or II", "Stage III or IV", "No stage"), rows),
        Figures(
            "Cancers by kind",
            "",
            ("Site", "Histology", "Stage", "How", "Cancers"),
            [(*kind, count) for kind, count in sorted(kinds.items())],
        ),
    ]

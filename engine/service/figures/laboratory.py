"""The laboratory's own figures: workload, turnaround, rejected samples, amendments and categories."""

import numpy as np
import pandas as pd

from engine.core.formatting import MINUTES_A_DAY
from engine.domain.protocol import Category
from engine.domain.records import EventKind
from engine.pathway.calls import CallState, Cause, Need
from engine.reports.letters import Handover, LetterKind
from engine.service.figures.activity import Activity
from engine.service.figures.tables import WAIT_HEADERS, Figure, Figures, percent, waits


def _samples(lab: Activity) -> pd.DataFrame:
    return lab.visits[lab.within(lab.visits["day"])]


def workload(lab: Activity) -> Figures:
    samples, letters = _samples(lab), lab.letters["kind"][lab.within(lab.letters["day"])]
    rows: list[tuple[Figure, ...]] = [
        ("Samples", len(samples)),
        ("Samples loaded as history", int(samples["is_history"].sum())),
        ("Women tested", samples["her"].nunique()),
        ("Women giving their first sample", int(lab.within(lab.visits.drop_duplicates("her")["day"]).sum())),
        ("Women enrolled before a first sample", int(lab.within(lab.enrolments["day"]).sum())),
        ("Reports issued", int(lab.within(lab.reports["at"]).sum())),
        *((f"{kind.capitalize()} letters sent", int((letters == kind).sum())) for kind in (*LetterKind, *Handover)),
    ]
    about = "A sample counts on the day that it was taken, and a report on the day that it was authorised."
    if lab.undated:
        about += f" Samples with no date are in no period; the lab has {lab.undated:,}."
    return Figures("Workload", about, ("What", "Number"), rows)


def _reported_at(lab: Activity, samples: pd.DataFrame) -> pd.Series:
    """When each sample was first in an issued report."""
    pairs = samples[["her", "day", "source"]].reset_index().merge(lab.reports, on="her")
    pairs = pairs[(pairs["time"] >= pairs["day"]) & (pairs["id"] > pairs["source"])]
    return pairs.groupby("index")["at"].min().reindex(samples.index).astype(float)


def _severe_to_phone(lab: Activity) -> list[float]:
    """NaN where nobody has recorded a call."""
    found = []
    for her, calls in lab.calls.items():
        phoned = [event for event in lab.events.get(her, ()) if event.kind in (EventKind.TOLD, EventKind.PHONED)]
        for call in calls:
            is_severe = call.cause == Cause.RESULT and call.need == Need.ASSESSMENT
            is_real = call.state not in (CallState.WITHDRAWN, CallState.CLOSED, CallState.CAUSE_GONE)
            if is_severe and is_real and lab.holds(call.time) and call.raised_by in lab.imported_at:
                told = min((e.day for e in phoned if e.key > call.raised_by and e.day >= call.time), default=np.nan)
                found.append(told - lab.imported_at[call.raised_by])
    return found


def turnaround(lab: Activity) -> Figures:
    samples = _samples(lab)
    samples = samples[~samples["is_history"]]
    reported, phoned = _reported_at(lab, samples), np.array(_severe_to_phone(lab))

    def since(start: pd.Series) -> pd.Series:
        return reported.where(start % 1 > 0, reported // 1) - start  # in whole days, where it has no time

    rows = [
        waits("Sample taken to report", since(samples["day"] + samples["minute_taken"].fillna(0) / MINUTES_A_DAY)),
        waits("Sample received to report", since(samples["received"].astype(float))),
        waits("Import to report", reported - samples["source"].map(lab.imported_at).astype(float)),
        waits("Import of a Severe result to the phone call", phoned),
        waits("Samples still without a report, so far", lab.today - samples["day"][reported.isna()]),
        ("Severe results with no phone call recorded", int(np.isnan(phoned).sum()), np.nan, np.nan, np.nan),
    ]
    about = "For the period's samples, to the first report that showed each. History is left out."
    return Figures("Turnaround", about, ("What", *WAIT_HEADERS), rows)


def rejections(lab: Activity) -> Figures:
    samples, issued = _samples(lab), lab.reports[lab.within(lab.reports["at"])]
    incomplete, amended = int((~samples["complete"]).sum()), int(issued["id"].isin(lab.reports["replaced_by"]).sum())
    rows: list[tuple[Figure, ...]] = [
        ("Rejected: samples that gave no full risk", incomplete, percent(incomplete, len(samples))),
        ("Samples with a voided result", lab.voided, percent(lab.voided, len(samples))),
        ("Rows dismissed at import", int(lab.within(lab.dismissals).sum()), np.nan),
        ("Rows held back today", lab.held, np.nan),
        ("Amendments", int(lab.within(lab.amendments).sum()), np.nan),
        ("Amended reports issued", amended, percent(amended, len(issued))),
    ]
    about = (
        "A sample gives no full risk if its result is missing, unusable or voided. Shares are of samples or reports."
    )
    return Figures("Rejected samples and amendments", about, ("What", "Number", "%"), rows)


def categories(lab: Activity) -> Figures:
    category = _samples(lab)["category"]
    counts = {
        level.word or "No category": int((category == level).sum()) for level in (*list(Category)[1:], Category.NONE)
    }
    rows: list[tuple[Figure, ...]] = [(word, count, percent(count, len(category))) for word, count in counts.items()]
    return Figures(
        "Categories",
        "Of the period's samples, repeats included, as they stand today.",
        ("Category", "Samples", "%"),
        rows,
    )

"""What a letter to her doctor says whatever its wording: the figures behind a flag, and who must do what."""

from collections.abc import Sequence

import numpy as np

from engine.core.columns import Floats, Mask, known
from engine.core.formatting import DateFormat, listed, one_in, two_figures, written_date
from engine.domain.protocol import Category
from engine.domain.records import POPULATION, Event, EventKind
from engine.pathway.calls import Need
from engine.pathway.worklist import Worklist
from engine.reports.history import History
from engine.reports.pregnancy import pregnancy_note
from engine.reports.register_wording import CARRIER_GROUPS
from engine.reports.wording import SET_BY_A_RULE, result_text, when

BY_HER_OWN_RESULTS = (
    "Her category rests on her own results over time, her age and her risk group. So a result within the usual "
    "reference range can be flagged."
)
NOT_REFERRED = "We have not referred her for this result."
_REFERRED = {
    EventKind.REFERRED: "She has been referred.",
    EventKind.INVESTIGATING: "She has been seen, and more tests or surgery are to come.",
}
_BY_AGE_ALONE = "for her age. Both use the general population's figures, and make no allowance for her risk group."
_ONLY_SYMPTOMS = "You need do nothing, unless she has the symptoms below."
_WE_DO = {
    Need.ROUTINE: "We will call her for her next blood test.",
    Need.REPEAT: "We will arrange her next blood test, and tell you its result.",
    Need.RESULT: "We will arrange another blood test, and tell you its result.",
    Need.SCAN: "We will arrange the scan and the repeat blood test, and tell you what follows.",
}
_OF_A_LIMIT = {">": "at least ", "<": "at most "}
_SCAN_WAS = {
    EventKind.SCAN_NORMAL: "normal",
    EventKind.SCAN_UNSATISFACTORY: "unsatisfactory",
    EventKind.SCAN_ABNORMAL: "abnormal",
}
MOST_EARLIER_FLAGS = 3
MOST_SCANS = 3


def _levels(history: History, marker: str) -> Floats:
    """Give her accepted results. A limit such as <35 says too little to be compared with anything."""
    return np.where(history.visits.rows.accepted, history.visits.scorable(marker), np.nan)


def _rise(history: History, marker: str) -> str:
    """Set her latest result against the baseline that her report shows or, if it shows none, her earlier median."""
    visits, values = history.visits, _levels(history, marker)
    if not known(values)[-1]:
        return ""
    if not len(earlier := np.flatnonzero(known(values[:-1]))):
        return f"This is her first {marker}, so she has no baseline yet."
    fit, unit, before = history.fits.get(marker), visits.catalogue[marker].unit, int(earlier[-1])
    baseline, basis = float(np.median(values[earlier])), ", the median of her earlier results"
    if fit and fit.is_own:
        baseline, basis = float(fit.baseline[-1]), ""
    change = f"{values[-1] - baseline:+.1f} from that"
    if baseline > 0 and not visits.catalogue[marker].log_scale:
        change = f"{two_figures(values[-1] / baseline)} times that"
        change = "about the same" if round(values[-1] / baseline, 1) == 1 else change
    bound, latest = _OF_A_LIMIT.get(visits.results[marker].qualifier[-1], ""), len(visits) - 1
    return (
        f"Her baseline {marker} is {f'{two_figures(baseline)} {unit}'.strip()}{basis}. Her latest result, "
        f"{result_text(visits, marker, latest)} ({when(history, latest)}), is {bound}{change}; the one before was "
        f"{result_text(visits, marker, before)} ({when(history, before)})."
    )


def _measured(history: History, marker: str) -> Mask:
    """Find the visits that have a result to tell of. One above the measuring range is, though it is not scored."""
    is_above = history.visits.rows.accepted & (history.visits.results[marker].qualifier == ">")
    return np.asarray(known(_levels(history, marker)) | is_above)


def _other_marker(history: History, marker: str) -> str:
    """Give the rise of a marker that does not lead or, where there is none to work out, its last result."""
    levels, measured = known(_levels(history, marker)), np.flatnonzero(_measured(history, marker))
    if levels[-1] and levels[:-1].any():
        return _rise(history, marker)
    if not len(measured):
        return ""
    visits, last = history.visits, int(measured[-1])
    result = f"{visits.results[marker].reported[last]} {visits.catalogue[marker].unit}".strip()
    return f"Her last {marker} was {result} ({when(history, last)})."


def _earlier_flags(history: History, markers: Sequence[str], is_unexplained: bool) -> str:
    """Give the results that her category or her call rests on, if her latest sample does not account for it."""
    visits, category = history.visits, history.assessed.category
    is_called_for_less = (is_unexplained or history.need >= Need.SCAN) and category[-1] < Category.ELEVATED
    if history.assessed.complete[-1] and not is_called_for_less:
        return ""
    measured = {marker: _measured(history, marker) for marker in markers}
    flags = []
    for visit in np.flatnonzero(history.assessed.flagged_as[:-1] > Category.NORMAL).tolist():
        if results := [f"{each} {result_text(visits, each, visit)}" for each in markers if measured[each][visit]]:
            flags.append(f"{listed(results, len(results))} ({when(history, visit)}, {Category(category[visit]).word})")
    return f"She was flagged earlier, with {'; '.join(flags[-MOST_EARLIER_FLAGS:])}." if flags else ""


def _risk(history: History) -> str:
    assessed = history.assessed
    if not assessed.complete[-1]:
        return "No risk can be given for this sample."
    basis = _BY_AGE_ALONE if history.group_lacks_figures else "for her age and risk group."
    return (
        f"Her risk of {history.disease.illness} within 12 months is put at {one_in(assessed.risk[-1])}, against "
        f"{one_in(history.usual_risk(assessed.prior)[-1])} {basis}"
    )


def _gene(group: str) -> str:
    if group == POPULATION:
        return "No risk gene is on our record for her."
    return f"She is a {group} carrier." if group in CARRIER_GROUPS else f"Her risk group is {group}."


def scans(events: Sequence[Event], style: DateFormat) -> list[str]:
    """Give a paragraph on her latest scans, and her last abnormal one however many have followed it."""
    had = sorted((event for event in events if event.kind in _SCAN_WAS), key=lambda event: event.time)
    abnormal = [event for event in had if event.kind == EventKind.SCAN_ABNORMAL][-1:]
    told = [event for event in had if event in (*abnormal, *had[-MOST_SCANS:])]
    said = " ".join(f"Her scan of {written_date(event.day, style)} was {_SCAN_WAS[event.kind]}." for event in told)
    return [said] if said else []


def findings(history: History, marker: str, instead_of_risk: str = "", is_unexplained: bool = False) -> list[str]:
    """Give her baseline, her rise, her risk and her gene, as paragraphs.

    `marker` is the one that leads, and any other that drives her risk or has rules follows it. A flag
    `is_unexplained` if she awaits or has declined what it called for.
    """
    driver = history.driver if history.fits else None
    can_flag = [marker, driver, *history.disease.critical_rules.markers]
    markers = [each for each in dict.fromkeys(can_flag) if each and each in history.visits.results]
    figures = [
        *(_rise(history, each) if each == marker else _other_marker(history, each) for each in markers),
        instead_of_risk or _risk(history),
        _earlier_flags(history, markers, is_unexplained),
    ]
    figures.append(_gene(history.visits.rows.risk_group[-1]))
    is_flagged_by_risk = history.assessed.complete[-1] and history.assessed.category[-1] > Category.NORMAL
    basis = SET_BY_A_RULE if history.is_set_by_a_rule else BY_HER_OWN_RESULTS if is_flagged_by_risk else ""
    parts = (figures, [basis, pregnancy_note(history)])
    return [paragraph for part in parts if (paragraph := " ".join(filter(None, part)))]


def duties(women: Worklist, her: int, is_reached: bool, has_declined: bool) -> list[str]:
    """Say what the lab does, and what her doctor is asked to do, a line for each."""
    need, ours, theirs = Need(women.need[her]), _WE_DO.get(women.need[her], ""), _ONLY_SYMPTOMS
    if need == Need.SCAN and women.has_repeat[her]:
        ours = "We will arrange the scan, and tell you what follows."
    if need < Need.SCAN and women.is_stopped[her]:
        ours, theirs = "We no longer call her for blood tests.", "Please phone us to agree whether she needs any more."
    elif need == Need.ASSESSMENT and women.is_referred[her]:
        ours, theirs = "She has been referred, and we await the result.", "Please encourage her to attend."
    elif need == Need.ASSESSMENT:
        ours, theirs = NOT_REFERRED, "Please refer her urgently to a specialist, or phone us today to agree who will."
    elif need == Need.RESULT and women.is_outside_ages[her] and known(women.level)[her]:
        ours = f"{NOT_REFERRED} No risk is given at her age, so one of our clinicians is to review the result."
    elif need > Need.ROUTINE and not has_declined:
        ours = f"{NOT_REFERRED} {ours}"
    if has_declined and need == Need.SCAN:
        theirs = "She declined an earlier assessment, which is still offered. Please talk it over with her."
    elif has_declined:
        theirs = "She has declined the scan or assessment that we advised. Please talk it over with her when you can."
    if not is_reached:
        ours = _REFERRED.get(women.answer[her], NOT_REFERRED)
        ours += " Unless we hear from you or from her, we may record her as lost to follow-up."
        theirs = "Please contact her urgently, and tell us how to reach her or arrange the next step yourself."
    return [f"Our part: {ours}", f"Your part: {theirs}"]


def still_awaited(women: Worklist, her: int) -> list[list[str]]:
    """Give the paragraphs that keep her open call in view, in a letter about a blood test."""
    said = "She still awaits {}, and this blood test does not take its place."
    if women.need[her] == Need.SCAN:
        return [[said.format("a scan")]]
    return [[said.format("assessment by a specialist")], duties(women, her, is_reached=True, has_declined=False)]

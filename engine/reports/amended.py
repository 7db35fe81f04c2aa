"""What has changed between an issued report and the one that replaces it."""

from collections.abc import Mapping

from engine.reports.patient import PatientPage

VOIDED, MOVED = "voided", "moved"  # what a result reads as, once it has been taken out of use
MOST_CHANGES_TOLD = 8


def _change(marker: str, was: str | None, now: str) -> str:
    if was is None:
        return f"{marker} {now} has been added"
    fate = {VOIDED: "has been voided", MOVED: "was not hers"}.get(now, f"is {now}")
    return f"{marker} was {was}, and {fate}"


def what_changed(page: PatientPage, reported: Mapping[tuple[float, str], str], time: float, verdict: str) -> list[str]:
    """`reported` is each result of the issued report by its time and marker; `time` and `verdict` are its latest's."""
    visits = [visit for visit in page.visits if visit.time is not None]
    now = {(visit.time, marker) for visit in visits for marker in visit.reported}
    redated = {(marker, text) for (when, marker), text in reported.items() if (when, marker) not in now}
    lines = []
    for visit in visits:
        assert visit.time is not None
        changes = [
            _change(marker, was, text)
            for marker, text in visit.reported.items()
            if (was := reported.get((visit.time, marker))) != text and (was or (marker, text) not in redated)
        ]
        if changes and visit.time <= time:
            lines.append(f"Sample of {visit.when}: {'; '.join(changes)}.")
    if (more := len(lines) - MOST_CHANGES_TOLD) > 0:
        lines[MOST_CHANGES_TOLD:] = [f"{more} earlier samples have changed too."]
    if visits and visits[0].time == time and page.verdict != verdict:
        lines.append(f"Her result was {verdict}, and is {page.verdict}.")
    return lines

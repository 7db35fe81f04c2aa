"""The words for how to reach a woman, and for what the clinic has in hand for her."""

import math
from collections.abc import Sequence
from functools import partial

from engine.core.formatting import DateFormat, counted, written_date
from engine.domain.records import POPULATION, Event
from engine.pathway.clinic import objection_to_research
from engine.pathway.worklist import Worklist

NO_PHONE = "The register has no phone number for her or her GP."


def how_to_reach(women: Worklist, her: int) -> str:
    """Give her GP's phone and email, and her own, or say that there is no number."""
    ways = {"Her GP": (women.gp_phone[her], women.gp_email[her]), "Herself": (women.phone[her], women.email[her])}
    sentences = [f"{whom}: {', '.join(filter(None, both))}." for whom, both in ways.items() if any(both)]
    return " ".join(sentences if women.gp_phone[her] or women.phone[her] else [NO_PHONE, *sentences])


def phone_numbers(women: Worklist, her: int) -> str:
    """Give the numbers alone, where there is little room."""
    numbers = {"Her GP": women.gp_phone[her], "Herself": women.phone[her]}
    return " ".join(f"{whom}: {number}." for whom, number in numbers.items() if number)


def meeting_step(women: Worklist, her: int, today: float, style: DateFormat) -> str:
    if not (date := written_date(women.meeting_day[her], style)):
        return ""
    if women.meeting_day[her] < today:
        return f"Record what the meeting of {date} decided, or put her on the next one’s list."
    return f"She is to be discussed at the meeting of {date}."


def surgery_step(women: Worklist, her: int, today: float, style: DateFormat) -> str:
    if not (date := written_date(women.surgery_day[her], style)):
        return ""
    if women.surgery_day[her] < today:
        return f"Her surgery was planned for {date}: record it, give it a new date, or cancel the plan."
    planned = f"Her surgery is planned for {date}."
    return planned if women.is_stopped[her] else f"{planned} Her tests go on until it is recorded."


def review_step(women: Worklist, her: int, today: float, style: DateFormat) -> str:
    if not (date := written_date(women.review_due_day[her], style)):
        return ""
    return f"Her yearly review {'has been due since' if women.review_due_day[her] < today else 'is due on'} {date}."


def consent_step(women: Worklist, her: int, today: float, style: DateFormat) -> str:
    return "Record her consent to surveillance." if math.isnan(women.consent_day[her]) else ""


def overdue_clinic_steps(women: Worklist, her: int, today: float, style: DateFormat) -> list[str]:
    """Ask about a meeting or an operation whose day has passed."""
    steps = ((women.meeting_day, meeting_step), (women.surgery_day, surgery_step))
    return [step(women, her, today, style) for days, step in steps if days[her] < today]


def clinic_lines(her: Worklist, events: Sequence[Event], style: DateFormat) -> list[tuple[str, str]]:
    """List the clinic's dates for one woman, each with its title."""
    date = partial(written_date, style=style)
    objection = objection_to_research(events)
    needs_consent = her.risk_group[0] != POPULATION and not her.is_stopped[0]
    lines = {
        "Consent": date(her.consent_day[0]) or ("Not recorded" if needs_consent else ""),
        "Next meeting": date(her.meeting_day[0]),
        "Surgery planned": date(her.surgery_day[0]),
        "Tubes removed": date(her.tubes_day[0]),
        "Yearly review due": date(her.review_due_day[0]),
        "Research": f"She objects, since {date(objection.day)}" if objection else "",
    }
    return [(title, text) for title, text in lines.items() if text]


def objectors_left_out(count: int) -> list[str]:
    """Say how many women research has not used, if there are any."""
    return [f"Left out for an objection to research: {counted(count, 'woman', 'women')}."] if count else []

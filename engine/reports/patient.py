"""One woman's page, in words and charts that need only be laid out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

from engine.core.columns import known
from engine.core.formatting import (
    MINUTES_A_DAY,
    DateFormat,
    iso_date,
    listed,
    one_in,
    time_of_day,
    to_date,
    written_date,
)
from engine.core.people import People
from engine.pathway.events import EVENT_WORDS, REPORTED_EVENTS
from engine.pathway.worklist import Worklist
from engine.reports import wording
from engine.reports.actions import tone_of
from engine.reports.chart import Chart
from engine.reports.climbs import time_rising
from engine.reports.history import History
from engine.reports.issued import ReportData, ReportedSample
from engine.reports.pregnancy import pregnancy_note
from engine.reports.register_wording import CARRIER_GROUPS, group_name
from engine.reports.repeats import change_at_repeat
from engine.reports.report_data import latest_sample, said_of
from engine.reports.risk_charts import SHAPES, risk_charts
from engine.triage.standing import Standing

NEAREST_BAND = " The population's table has no rate at her age, so that of the nearest band is used."
MOST_RESULTS_IN_HEADLINE = 2


@dataclass(frozen=True)
class Badge:
    shape: str
    word: str
    tone: str
    standing: Standing

    @classmethod
    def of(cls, standing: Standing) -> "Badge":
        return cls(SHAPES[standing], standing.word, standing.name.lower() if standing else "neutral", standing)


@dataclass(frozen=True)
class VisitLine:
    when: str
    age: str
    results: list[str]
    risk: str
    second_risk: str  # empty if no second opinion was given
    badge: Badge
    notes: str
    source: str  # its file and row
    trace: str  # each cell as it was written
    assay: str  # its platforms and lots
    time: float | None  # what names it among her visits; none if it is held back
    reported: dict[str, str]  # by marker
    day: float | None
    comment: str


@dataclass(frozen=True)
class PatientPage:
    patient_id: str
    name: str
    facts: list[tuple[str, str]]
    sample: str  # the latest: its date, or her age
    sample_key: str  # the same, for a file's name
    request: list[tuple[str, str]]  # its number, type and times, and who asked for it
    sample_comment: str
    latest: list[tuple[str, str]]  # its leading markers and their results
    tone: str  # of what she needs
    badge: Badge
    risk: str
    result_caption: str
    risk_caption: str
    prior: str
    prior_caption: str
    instruction: str  # the action, and when it is due
    explanation: list[str]
    pregnancy: str  # which the explanation has too
    outlook: str  # for the screen alone: on paper, far from the lab, a limit would pass for a safe level
    charts: list[Chart]
    marker_to_try: str  # whose next result the window lets a clinician try, if any
    events: list[str]  # her scans and reviews
    markers: list[str]
    visits: list[VisitLine]  # the latest first
    method: list[tuple[str, str]]
    symptoms: str
    caution: str
    sources: list[str]  # of the lab's own figures, which stay as they were written

    @property
    def verdict(self) -> str:
        return ", ".join(filter(None, [self.badge.word, self.risk]))

    def reworded(self, people: People, users_words: Sequence[str] = ()) -> "PatientPage":
        """Put OvScreen's own sentences as they are said of these people. What users wrote stays as it is."""
        said = partial(people.keeping(self.sources).reworded, users_words=users_words)
        return replace(
            self,
            facts=[(label, said(text) if label == "Risk group" else text) for label, text in self.facts],
            result_caption=said(self.result_caption),
            risk_caption=said(self.risk_caption),
            prior_caption=said(self.prior_caption),
            instruction=said(self.instruction),
            explanation=list(map(said, self.explanation)),
            outlook=said(self.outlook),
            charts=people.reworded_throughout(self.charts, users_words),
            visits=[replace(visit, notes=said(visit.notes)) for visit in self.visits],
            method=[(label, said(text)) for label, text in self.method],
            symptoms=said(self.symptoms),
        )


def age_in_years(age: float, birth_day: float = math.nan, day: float = math.nan) -> str:
    if math.isnan(age):
        return ""
    if math.isnan(birth_day + day):
        return str(int(age))
    born, then = to_date(birth_day), to_date(day)
    return str(then.year - born.year - ((then.month, then.day) < (born.month, born.day)))


def _visit_line(history: History, visit: int, markers: list[str]) -> VisitLine:
    visits, rows, entries = history.visits, history.visits.rows, history.visits.records.entries
    cells = {marker: visits.results[marker] for marker in markers if known(visits.results[marker].reported)[visit]}

    def place(entry: int) -> str:
        return ", ".join(filter(None, [entries.file_name[entry], entries.sheet[entry]]))

    def assay(marker: str) -> str:
        platform, lot = visits.assays[marker].platform[visit], visits.assays[marker].lot[visit]
        return ", ".join(filter(None, [platform, lot and f"lot {lot}"]))

    origins = dict.fromkeys([results.entry[visit] for results in cells.values()] or [rows.entry[visit]])
    return VisitLine(
        wording.when(history, visit),
        age_in_years(rows.age[visit], rows.birth_day[visit], rows.day[visit]),
        [wording.result_text(visits, marker, visit) or "–" for marker in markers],
        one_in(history.assessed.risk[visit]) or "–",
        one_in(history.second.risk[visit]) if history.second else "",
        Badge.of(Standing.of(history.assessed.category[visit])),
        history.assessed.notes[visit],
        "; ".join(f"{place(entry)}, row {entries.row[entry]}" for entry in origins),
        "\n".join(
            f"{marker}: “{results.raw[visit]}” in {place(results.entry[visit])}, cell "
            f"{results.column[visit]}{entries.row[results.entry[visit]]}"
            for marker, results in cells.items()
        ),
        "; ".join(filter(None, dict.fromkeys(assay(marker) for marker in cells))),
        float(rows.time[visit]) if rows.accepted[visit] else None,
        {marker: results.reported[visit] for marker, results in cells.items()},
        float(rows.day[visit]) if known(rows.day)[visit] else None,
        " ".join(said_of(history, visit, history.particulars.comment)),
    )


def _request(history: History, sample: ReportedSample, when: str) -> list[tuple[str, str]]:
    minute, received = sample.minute_taken, sample.received
    lines = {
        "Latest sample": (when, "" if minute is None else time_of_day(minute / MINUTES_A_DAY)),
        "Received": () if received is None else (history.date(received), time_of_day(received)),
        "Sample number": sample.numbers,
        "Sample type": sample.specimens,
        "Requested by": sample.requesters,
        "Location": sample.locations,
    }
    return [(label, ", ".join(filter(None, parts))) for label, parts in lines.items() if parts]


def page_before_a_sample(
    listed: Worklist, risk_group: str, today: float, style: DateFormat, people: People
) -> PatientPage:
    """`listed` is her row of the worklist."""
    due = written_date(listed.due_day[0], style)
    facts = {
        "National number": listed.national_id[0],
        "Date of birth": written_date(listed.birth_day[0], style),
        "Age": age_in_years(0, listed.birth_day[0], today) if known(listed.birth_day)[0] else "",
        "Risk group": group_name(risk_group),
    }
    blanks: dict[str, Any] = {field.name: "" if field.type is str else [] for field in fields(PatientPage)}
    own = {
        "patient_id": listed.patient_id[0],
        "name": listed.name[0],
        "facts": [(label, value) for label, value in facts.items() if value],
        "tone": tone_of(listed.need[0], Standing.NO_RESULT),
        "badge": Badge.of(Standing.NO_RESULT),
        "explanation": ["She has given no sample yet. Her risk appears here once a result is imported or entered."],
        "instruction": f"{listed.pathway[0]} Due {due}." if due else listed.pathway[0],
    }
    return PatientPage(**blanks | own).reworded(people)


def patient_page(history: History, data: ReportData) -> PatientPage:
    """Word what her report says, with the explanation, charts and earlier results that go with it."""
    visits, rows, assessed = history.visits, history.visits.rows, history.assessed
    last = len(visits) - 1
    latest = latest_sample(history)
    markers = [marker for marker, results in visits.results.items() if known(results.reported).any()]
    lines = [_visit_line(history, visit, markers) for visit in range(len(visits))]
    titles = [f"{marker} ({unit})" if (unit := visits.catalogue[marker].unit) else marker for marker in markers]
    group = rows.risk_group[last]
    incidence = history.rules.incidence
    lacks_rate = data.prior is not None and not incidence.has_rate_at(rows.age[latest])
    is_undefined = history.group_lacks_figures
    described = f"{group}; her risk uses the general population's figures" if is_undefined else group_name(group)
    as_hers = f"For her age, as a {group} carrier" if group in CARRIER_GROUPS else "For her age and risk group"
    facts = {
        "National number": data.national_id,
        "Date of birth": history.date(rows.birth_day[last]) if rows.accepted.any() else "",
        "Age at sample": lines[latest].age if rows.accepted.any() else "",
        "Risk group": described,
        "Menopause": wording.menopause(history, latest),
    }

    waits = rows.waiting[last]
    causes = {text.partition(": ")[2]: text for text in rows.held[known(rows.held)]}
    held = [f"Held back. {text}" for cause, text in causes.items() if cause not in assessed.notes[last]]
    by_rule = wording.SET_BY_A_RULE if history.is_set_by_a_rule else ""
    story = [change_at_repeat(history), *wording.explanation(history), wording.second_opinion(history)]
    story = [time_rising(history), *([] if waits else story)]
    card, second, pregnancy = history.model.card, history.second, pregnancy_note(history)
    page = PatientPage(
        patient_id=data.patient_id,
        name=data.name,
        facts=[(label, value) for label, value in facts.items() if value],
        sample=wording.when(history, latest),
        sample_key=iso_date(rows.day[latest]) or (f"age-{rows.age[latest]:.4g}" if lines[latest].age else "undated"),
        request=_request(history, data.sample, lines[latest].when),
        sample_comment=lines[latest].comment,
        latest=[pair for pair in zip(titles, lines[latest].results, strict=True) if pair[1] != "–"][
            :MOST_RESULTS_IN_HEADLINE
        ],
        tone=tone_of(history.need, history.standing),
        badge=Badge.of(data.category),
        risk="" if data.risk is None else one_in(data.risk),
        result_caption="Blood result",
        risk_caption=f"Her risk of {history.disease.illness} within 12 months",
        prior="" if data.prior is None else one_in(data.prior),
        prior_caption="For her age" if group == "population" or is_undefined else as_hers,
        instruction=data.action,
        explanation=list(
            filter(
                None, [assessed.notes[last], by_rule, *held[:3], *story, pregnancy, wording.superseded_action(history)]
            )
        ),
        pregnancy=pregnancy,
        outlook=wording.outlook(history),
        charts=risk_charts(history),
        marker_to_try=history.marker_to_try,
        events=[
            f"{history.date(event.day)}: {EVENT_WORDS[event.kind]}." + (f" {event.note}" if event.note else "")
            for event in history.events
            if event.kind in REPORTED_EVENTS
        ],
        markers=titles,
        visits=lines[::-1],
        method=[
            ("Method", f"{history.model.description} The result is set against the incidence at her age."),
            (
                "Model",
                f"{card.name} ({history.model_hash[:8]}), scoring {listed(history.model.markers)}. {card.trained_on}",
            ),
            *([("Second opinion", wording.second_model(second))] if second else []),
            ("Protocol", wording.protocol_summary(history)),
            ("Incidence", f"{incidence.source_for(group).removesuffix('.')}." + (NEAREST_BAND if lacks_rate else "")),
            ("Software", f"OvScreen {history.software}. {wording.small_print(history.disease)}"),
        ],
        symptoms=wording.symptoms(history.disease),
        caution=wording.page_caution(history),
        sources=[incidence.source_for(group), history.rules.protocol_for(group).source],
    )
    return page.reworded(history.disease.people, [event.note for event in history.events])

"""The Quality page on paper, as a review for someone to sign."""

from engine.core.formatting import DateFormat, counted, today, written_date
from engine.reports.pdf import Printout, Section
from engine.reports.wording import small_print
from engine.service.amendments.conversions import describe
from engine.service.lab import Lab, Overview
from engine.service.quality import GROUPINGS, MarkerQuality, Quality, arrow, as_change, as_observed, shown
from engine.service.reporting.documents import Batch, printed_sheet

ABOUT_GROUPS = (
    "Routine screens only, since a repeat is called because it was high. Change is the median for women with an "
    "earlier result, against their own mean. Shift marks a group that is about 12% or more out, beyond chance."
)
ABOUT_LIMITS = (
    "The band is three standard errors either side of the lab's usual level, for each month's number of screens."
)
MOST_GROUPS_PRINTED = 12
NO_ALERT = (
    "No alert: there is no firm evidence that a recent lot, site, platform or month is out of step with the rest. "
    "A month outside a chart's limits is still worth a look."
)


def group_headers(about: MarkerQuality, grouping: str) -> list[str]:
    figures = ["Screens", f"Median {about.marker.name}", "Returning", "Change", "Flagged", "Elevated or Severe"]
    return [grouping.title(), *figures, "Last sample", "Shift"]


def group_line(about: MarkerQuality, grouping: str, place: int, style: DateFormat) -> list[str]:
    """Its last cell is empty unless the group has shifted."""
    groups = about.summaries[grouping]
    shift = about.shifts.get((grouping, groups.group[place]))
    return [
        groups.group[place],
        f"{groups.results[place]:,}",
        f"{groups.median[place]:.3g}",
        f"{groups.returning[place]:,}",
        as_change(groups.change[place], about.marker),
        f"{groups.flagged[place]:.1%}",
        f"{groups.referred[place]:.1%}",
        written_date(groups.last_day[place], style),
        "" if shift is None else f"{arrow(shift)} {as_change(shift, about.marker)}",
    ]


def _of_marker(about: MarkerQuality, style: DateFormat) -> list[Section]:
    name = about.marker.name
    sections = [Section(f"{name} over time", [], [], ABOUT_LIMITS, about.charts)] if about.charts else []
    for grouping in (each for each in GROUPINGS if len(about.summaries[each])):
        count = len(about.summaries[grouping])
        lines = [group_line(about, grouping, place, style) for place in range(count)]
        lines = [line for place, line in enumerate(lines) if place < MOST_GROUPS_PRINTED or line[-1]]
        which = (
            f"The latest {MOST_GROUPS_PRINTED} of {count:,}, and any that has shifted." if len(lines) < count else ""
        )
        sections.append(Section(f"{name} by {grouping}", group_headers(about, grouping), lines, which, figures_from=1))
    return sections


def printed_review(lab: Lab, overview: Overview, quality: Quality) -> Batch:
    def sheet() -> Printout:
        style = overview.settings.date_format
        beside = [[each.what, as_observed(each), shown(each, each.expected)] for each in quality.agreement.comparisons]
        restarted = (
            f"A baseline has restarted for {counted(quality.restarted, 'woman', 'women')}." if quality.restarted else ""
        )
        sections = [
            Section("Alerts", [], [[alert.text] for alert in quality.alerts] or [[NO_ALERT]]),
            Section("Beside the model", ["", "This lab", "Expected"], beside, quality.agreement.basis, figures_from=1),
            *(section for about in quality.markers.values() for section in _of_marker(about, style)),
            Section(
                "Platform conversions",
                ["Conversion", "From"],
                [[describe(each), each.basis] for each in overview.settings.conversions],
                restarted,
            ),
            Section("Findings and actions", [], [[" "]] * 4),
        ]
        about = f"The lab's results on {written_date(today(), style)}, under “{overview.model_name}”. {ABOUT_GROUPS}"
        return Printout(
            "Quality review",
            about,
            sections,
            overview.caution,
            signatures=["Reviewed by", "Approved by"],
            footnote=small_print(overview.disease),
        )

    return printed_sheet(lab, "Quality review", sheet)

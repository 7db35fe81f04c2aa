"""A plan in words, tables and charts, for the window, the command and the PDF."""

import math
import string
from collections.abc import Mapping

from engine import __version__
from engine.core.datafiles import ReadableTable
from engine.core.formatting import counted, listed, plain_number, two_figures
from engine.domain.disease import usual_disease
from engine.domain.protocol import FlaggedStep
from engine.domain.records import POPULATION
from engine.reports.axes import Axis, number_axis
from engine.reports.chart import Chart, KeyEntry, Line, Point
from engine.reports.pdf import Printout, Section
from engine.reports.wording import small_print
from engine.research.planner.figures import WOMAN_YEARS, Estimate
from engine.research.planner.population import entry_ages
from engine.research.planner.running import Comparison, Tried
from engine.research.planner.settings import INPUT_GROUPS

TITLE = "Screening strategies compared"
CAUTION = (
    "These figures rest on simulated tumours. They say nothing about deaths: finding a cancer sooner may not save a "
    "life."
)
PRICES = {"cost": "Cost", "tests": "Blood tests", "scans": "Scans", "operations": "Operations"}
BESIDE_THE_BAR = "\N{NO-BREAK SPACE}" * 4  # moves a centred label off the error bar
FEW = 30  # events, below which an error is itself rough
CHART_HEIGHT = 62  # millimetres
SHAPES, TONES = "●■▲▼◆", [f"series{number}" for number in range(1, 8)]
UKCTOCS_YEARS, UKCTOCS_OPERATIONS, UKCTOCS_FOUND, UKCTOCS_MISSED = 296_911, 640, 133, 22


def _scaled(estimate: Estimate, name: str) -> Estimate:
    """Give a cost for one woman-year, which people can picture."""
    return Estimate(*(each / WOMAN_YEARS for each in estimate)) if name.endswith("cost") else estimate


def written(tried: Tried, name: str) -> str:
    """Write a figure and its error, to the decimal that the error allows."""
    value, error = _scaled(tried[name], name)
    if math.isnan(value):
        return "–"
    decimals = 0 if error >= 3 or not error else 1 if error >= 0.1 else 2
    sign = "+" if name.startswith("extra") and round(value, decimals) > 0 else ""
    return f"{sign}{value:z,.{decimals}f}±{error:,.{decimals}f}".replace("-", "−")


def _letters(comparison: Comparison) -> dict[str, str]:
    """Give each strategy's name the letter that stands for it on a chart."""
    letters = string.ascii_uppercase + string.ascii_lowercase
    return {each.strategy.name: letter for each, letter in zip(comparison.tried, letters, strict=False)}


def _table(comparison: Comparison, title: str, columns: Mapping[str, str], note: str) -> ReadableTable:
    rows = [
        [f"{letter}: {strategy}", *(written(each, name) for name in columns)]
        for each, (strategy, letter) in zip(comparison.tried, _letters(comparison).items(), strict=True)
    ]
    return ReadableTable(title=title, headers=["Strategy", *columns.values()], rows=rows, note=note)


def main_table(comparison: Comparison) -> ReadableTable:
    columns = {
        "tests": "Tests",
        "scans": "Scans",
        "operations": "Operations",
        "screen_detected": "Found",
        "interval_cancers": "Missed",
        "median_lead_months": "Lead, mo.",
        "cost": "Cost",
    }
    note = (
        "Counts are for 100,000 woman-years, and the cost is for one. ± is one Monte Carlo standard error. A missed "
        "cancer came with symptoms, and the lead is the median time from surgery to when they would have come. ×2 "
        "doubles the risks from which a woman is Intermediate and Elevated."
    )
    return _table(comparison, "Each strategy", columns, note)


def further_tables(comparison: Comparison) -> list[ReadableTable]:
    differences = {
        "extra_screen_detected": "Found",
        "extra_scans": "Scans",
        "extra_operations": "Operations",
        "extra_cost": "Cost",
    }
    harms = {
        "percent_found": "Cancers found, %",
        "assessments": "Assessments",
        "operations_without_cancer": "Operations, no cancer",
        "percent_of_operations_finding_cancer": "Operations finding one, %",
    }
    paired = "The women are the same, so their shared luck cancels. A difference under twice its error may be chance."
    return [
        _table(comparison, f"More or less than “{comparison.reference.strategy.name}”", differences, paired),
        _table(comparison, "Sensitivity and surgery", harms, "Counts are for each 100,000 woman-years."),
        *_beside_the_trials(comparison),
    ]


def _beside_the_trials(comparison: Comparison) -> list[ReadableTable]:
    """Give the reference strategy beside the trials of its kind, if there were any."""
    ours, is_population = comparison.reference, comparison.settings.risk_group == POPULATION
    if ours.strategy.months != (12 if is_population else 4):
        return []
    columns = {
        "scans": "Scans",
        "operations": "Operations",
        "screen_detected": "Found",
        "interval_cancers": "Missed",
        "percent_found": "Found, %",
        "percent_of_operations_finding_cancer": "PPV, %",
    }
    counts = (UKCTOCS_OPERATIONS, UKCTOCS_FOUND, UKCTOCS_MISSED)
    shares = (UKCTOCS_FOUND / (UKCTOCS_FOUND + UKCTOCS_MISSED), UKCTOCS_FOUND / UKCTOCS_OPERATIONS)
    ukctocs = [*(f"{WOMAN_YEARS * each / UKCTOCS_YEARS:.0f}" for each in counts), *(f"{100 * s:.0f}" for s in shares)]
    trials = (
        [["UKCTOCS (Menon 2015)†", "–", *ukctocs], ["NROSS", "2,000", "–", "–", "–", "74", "50"]]
        if is_population
        else [["ALDO: 8 cancers, modelled", "–", "–", "–", "–", "87.5", "75"]]
    )
    note = (
        "For comparison only: no input was fitted to these. The trials had other models, women and clinicians. PPV is "
        "the share of operations that found a cancer." + (" † Not checked against its source." if is_population else "")
    )
    rows = [[f"Simulated: {ours.strategy.name}", *(written(ours, name) for name in columns)], *trials]
    return [ReadableTable(title="Beside the trials", headers=["", *columns.values()], rows=rows, note=note)]


def _axis(estimates: list[Estimate], title: str) -> Axis:
    low, high = min(v - e for v, e in estimates), max(v + e for v, e in estimates)
    room = 0.08 * (high - low) or 1
    return number_axis(max(low - room, 0), high + 1.5 * room, title=title)


def frontier_chart(comparison: Comparison, price: str = "cost") -> Chart:
    """Draw the cancers found against what they take, with a line through the strategies that no other beats."""
    tried, letters = comparison.tried, _letters(comparison)
    rules = {each.strategy.rule: each.strategy.single_cutoff is not None for each in tried}
    signs = {
        rule: ("○" if is_single else SHAPES[place % len(SHAPES)], TONES[place % len(TONES)])
        for place, (rule, is_single) in enumerate(rules.items())
    }
    across, up = [_scaled(each[price], price) for each in tried], [each["screen_detected"] for each in tried]
    bars, points = [], []
    for each, x, y in zip(tried, across, up, strict=True):
        (shape, tone), name = signs[each.strategy.rule], each.strategy.name
        bars.append(Line([(x.value - x.error, y.value), (x.value + x.error, y.value)], tone))
        bars.append(Line([(x.value, y.value - y.error), (x.value, y.value + y.error)], tone))
        detail = f"{name}: finds {written(each, 'screen_detected')}; {PRICES[price].lower()} {written(each, price)}"
        points.append(Point(x.value, y.value, shape, tone, f"{letters[name]}{BESIDE_THE_BAR}", detail))
    path = [(_scaled(each[price], price).value, each["screen_detected"].value) for each in comparison.frontier(price)]
    return Chart(
        "Cancers found by screening, for each 100,000 woman-years",
        _axis(across, "Cost of a woman-year" if price == "cost" else f"{PRICES[price]} for each 100,000 woman-years"),
        _axis(up, ""),
        key=[*(KeyEntry(*sign, rule) for rule, sign in signs.items()), KeyEntry("—", "muted", "Frontier")],
        lines=[*bars, Line(path, "muted", heavy=True)],
        points=points,
        is_ruled=False,
    )


def who_was_simulated(comparison: Comparison) -> str:
    settings, (youngest, oldest) = comparison.settings, entry_ages(comparison.settings)
    women = "women" if settings.risk_group == POPULATION else f"{settings.risk_group} carriers"
    return (
        f"{counted(len(comparison.tried), 'strategy', 'strategies')} on the same {settings.women:,} simulated {women}, "
        f"aged {youngest} to {oldest} at entry, for {counted(settings.years, 'year')}, with the model "
        f"“{comparison.scorer.model.card.name}”."
    )


def findings(comparison: Comparison) -> list[str]:
    """Say in a few sentences what the figures show, and what they cannot support."""
    ours, letters, best = comparison.reference, _letters(comparison), comparison.frontier()
    told = [
        f"“{ours.strategy.name}” is the nearest to the protocol as it stands. In 100,000 woman-years it finds "
        f"{written(ours, 'screen_detected')} cancers and misses {written(ours, 'interval_cancers')}, with "
        f"{written(ours, 'scans')} scans and {written(ours, 'operations')} operations. A woman-year costs "
        f"{written(ours, 'cost')}.",
        f"The frontier runs through {listed([letters[each.strategy.name] for each in best], 48)}: nothing that "
        "costs less finds as many. Strategies whose errors overlap may change places with another seed.",
    ]
    if any(min(each.cancers, each.operations_without_cancer) < FEW for each in comparison.tried):
        told.append(
            f"Some strategies met fewer than {FEW} cancers, or operations without one, so even their errors are rough. "
            "Simulate more women."
        )
    if comparison.scorer.model.card.simulated:
        told.append("The model was itself fitted to simulated women, which flatters it beside a single cut-off.")
    return told


def _start(step: FlaggedStep) -> str:
    one_in = [f"1 in {round(step.one_in):,}"] if step.one_in else []
    return ", or ".join([*([f"{two_figures(step.times_prior)} × prior odds"] if step.times_prior else []), *one_in])


def _cut_offs(comparison: Comparison) -> Section:
    protocols = {each.strategy.multiple: each.strategy.protocol for each in comparison.tried}
    rows = [
        [f"×{multiple:g}", *(_start(step) for step in (protocol.intermediate, protocol.elevated))]
        for multiple, protocol in protocols.items()
        if protocol
    ]
    about = "Severe and the critical rules are the same in every strategy. A single cut-off calls her Elevated."
    if comparison.settings.risk_group != POPULATION:
        about += " A carrier is also flagged wherever another woman of her age would be, which limits higher cut-offs."
    return Section("Risk cut-offs", ["Multiple", "Intermediate from", "Elevated from"], rows, about)


def _inputs(comparison: Comparison) -> Section:
    settings = comparison.settings
    ages = dict(zip(("youngest", "oldest"), entry_ages(settings), strict=True))
    panels = dict.fromkeys("+".join(each.strategy.markers) for each in comparison.tried if each.strategy.protocol)
    values = dict(settings) | ages | {"panels": list(panels)}

    def spelt(value: object) -> str:
        if isinstance(value, list):
            return ", ".join(map(spelt, value)) or "none"
        return plain_number(value) if isinstance(value, float) else str(value)

    rows = [
        [group, "; ".join(f"{each.option.caption}: {spelt(values[each.field])}" for each in options)]
        for group, options in INPUT_GROUPS.items()
    ]
    model = comparison.scorer.model.card
    rows += [["Model", f"{model.name}. {model.trained_on}"], ["Software", f"OvScreen {__version__}"]]
    return Section("Inputs", [], rows)


METHOD = (
    "Each woman's results go through the triage and the pathway that a lab uses, which say when she is next tested, "
    "scanned or assessed. Her body, her results in any week and her luck are the same under every strategy. Tumours "
    "are simulated far more often than they occur, and weighted back.",
    "A cancer is found if screening leads to the operation that finds it, and missed if symptoms come first while she "
    "is in the programme, whether or not she has attended. Some that are found would have shown only after the "
    "programme's end, so found and missed add up to more in a strategy that finds them sooner. "
    "Operations are those that screening led to. The cost leaves out treatment, and is not discounted.",
    "The errors are those of the simulation alone. They leave out all doubt about the tumours' growth and the inputs, "
    "which is far larger.",
)


def _section(table: ReadableTable) -> Section:
    return Section(table.title, table.headers, table.rows, table.note, figures_from=1)


def printout(comparison: Comparison) -> Printout:
    def charts(heading: str, *prices: str) -> Section:
        about = "Each letter is a strategy in the table. The bars reach one standard error."
        return Section(
            heading, [], [], about, [frontier_chart(comparison, each) for each in prices], chart_height=CHART_HEIGHT
        )

    sections = [
        Section("", [], [], paragraphs=findings(comparison)),
        charts("The frontier", "cost"),
        _section(main_table(comparison)),
        *map(_section, further_tables(comparison)),
        charts("Scans and operations", "scans", "operations"),
        _cut_offs(comparison),
        _inputs(comparison),
        Section("Method", [], [], paragraphs=METHOD),
    ]
    return Printout(TITLE, who_was_simulated(comparison), sections, CAUTION, footnote=small_print(usual_disease()))

"""The parts on a screened population: workload, Russell's pictures, and cut-offs."""

from collections.abc import Callable
from itertools import pairwise, product

import numpy as np

from engine.core.columns import Ints, Mask, known
from engine.core.formatting import shortened
from engine.domain.protocol import Category
from engine.methods.training import FEWEST_CASES
from engine.reports.axes import Notation, named_axis, number_axis
from engine.reports.chart import Chart, KeyEntry, MarginLabel, Point, area_between, rectangle
from engine.research.evaluation.analyses.results import Result
from engine.research.evaluation.analyses.sample import Participants
from engine.research.evaluation.report.content import Evaluation, Figure, Part, cell
from engine.research.evaluation.report.rule import categories_in_words

LEVELS = [level for level in Category if level]
TONES = {level: f"{level.name.lower()}_fill" for level in LEVELS}
KEY = [KeyEntry("■", TONES[level], level.word) for level in LEVELS]
RIVER_YEARS = (4, 3, 2, 1, 0)
MOST_CASE_BARS = 60
MOST_BAR_YEARS = 8


def river(sample: Participants, category: Ints, side: Mask, title: str) -> Chart:
    """Each column is the category of her latest sample that long before the end, and a stream joins two columns."""
    columns = []
    for years in RIVER_YEARS:
        latest, hers = (
            sample.last_of(side & (category > 0) & (sample.years_to_end >= years - 0.01)),
            np.zeros_like(sample.patient_id, int),
        )
        hers[sample.cohort.woman[latest]] = category[latest]
        columns.append(hers)
    scale, gap, half = 0.86 / max(int(np.count_nonzero(columns[-1])), 1), 0.04, 0.018
    places, ease = np.linspace(0.04, 0.88, len(columns)), (1 - np.cos(np.linspace(0, np.pi, 16))) / 2
    counts = [np.bincount(hers, minlength=len(Category))[1:] for hers in columns]
    bases = [0.01 + np.cumsum(scale * count + gap) - scale * count - gap for count in counts]
    areas, points = [], []
    for number, (before, after) in enumerate(pairwise(columns)):
        leaving, arriving = bases[number].copy(), bases[number + 1].copy()
        for was, now in product(LEVELS, repeat=2):
            if width := scale * np.sum((before == was) & (after == now)):
                low = leaving[was - 1] + ease * (arriving[now - 1] - leaving[was - 1])
                x = np.linspace(places[number] + half, places[number + 1] - half, len(ease))
                areas.append(area_between(x, low, low + width, TONES[now], 0.4))
                leaving[was - 1] += width
                arriving[now - 1] += width
    for x, count, base in zip(places.tolist(), counts, bases, strict=True):
        for level in (level for level in LEVELS if count[level - 1]):
            low, high = base[level - 1], base[level - 1] + max(scale * count[level - 1], 0.004)
            areas.append(rectangle(x - half, x + half, low, high, TONES[level]))
            points.append(
                Point(
                    x + 3.2 * half,
                    (low + high) / 2,
                    "",
                    "text",
                    f"{count[level - 1]:,}",
                    f"{level.word}: {count[level - 1]:,}",
                )
            )
    names = {x: f"{years} y" if years else "Last" for x, years in zip(places.tolist(), RIVER_YEARS, strict=True)}
    across = named_axis(0, 1, names, "Before diagnosis, or before the last sample")
    return Chart(title, across, named_axis(0, 1, {}), KEY, areas, points=points)


def _case_bars(sample: Participants, category: Ints) -> Chart:
    """Each bar reaches back over her unbroken run of samples at that category or above."""
    column, groups = next(iter(sample.subgroups.items()), ("", np.full(len(sample.patient_id), "")))
    cases = []
    for last in sample.last_of(sample.of_case & (category > 0)).tolist():
        hers = np.arange(last - sample.cohort.lengths[last] + 1, last + 1)
        hers = hers[category[hers] > 0][::-1]
        lowest = np.minimum.accumulate(category[hers])
        reaches = [sample.years_to_end[hers[lowest >= level]].max(initial=-1) for level in LEVELS]
        cases.append((str(groups[sample.cohort.woman[last]]), reaches[:0:-1], reaches))
    cases = sorted(cases, key=lambda case: (case[0], -max(case[1])))[:: -(-len(cases) // MOST_CASE_BARS)]
    longest = min(max(max(reaches[0] for *_, reaches in cases), 1), MOST_BAR_YEARS)
    across = number_axis(-longest - 0.15, 0, Notation.BEFORE, title="Years before diagnosis")
    areas = []
    labels: dict[str, float] = {}
    for number, (group, _, reaches) in enumerate(cases):
        labels.setdefault(shortened(group, 14), -number)
        for level, years in zip(LEVELS, reaches, strict=True):
            if years >= 0:
                areas.append(rectangle(-max(float(years), 0.04), 0, -number - 0.38, -number + 0.38, TONES[level]))
    names = [MarginLabel(y, name, "muted") for name, y in labels.items() if name]
    title = f"Each case, by {column}" if names else "Each case"
    return Chart(title, across, named_axis(0.5 - len(cases), 0.5, {}), KEY, areas, margin_labels=names)


def _whose_cut_offs(sample: Participants, best: Result) -> str:
    if sample.of_population.all():
        return ""
    if ("cut-offs", "intermediate-one-in") in best.metrics:
        return " The new cut-offs leave carriers out: they are set on the population's screens, and are for it alone."
    return (
        " There are no new cut-offs: they would replace the population's protocol and not the carriers', and fewer "
        f"than {FEWEST_CASES} of these cancers are in the population. The planner compares cut-offs for carriers."
    )


def programme_part(evaluation: Evaluation) -> Part:
    if not (best := evaluation.screener) or not best.programme:
        return Part("")
    sample, settings, category, name = (
        evaluation.sample,
        evaluation.settings,
        best.triage.category[0],
        evaluation.name(best.arm),
    )
    rivers = [river(sample, category, sample.of_case, "Cases"), river(sample, category, ~sample.of_case, "Controls")]
    figures = [
        Figure("river", f"{name}: how categories change from year to year (after Russell et al. 2019).", rivers, 58)
    ]
    if not evaluation.is_serial:
        figures = []
    elif known(sample.years_to_diagnosis).any():
        caption = f"{name}: unbroken runs up to diagnosis in each category or above, for up to {MOST_CASE_BARS} cases."
        figures.append(Figure("cases", caption, [_case_bars(sample, category)], 70))
    workload = {
        "Cases flagged": cell("programme", "sensitivity", ".1%"),
        "Repeats a cancer found": cell("programme", "repeats-a-cancer", ",.0f"),
        "Scans a cancer found": cell("programme", "scans-a-cancer", ",.1f"),
        "False alarms each in 5 years": cell("programme", "false-alarms-in-5-years", ".2f"),
    }

    def cut_off(level: str) -> dict[str, Callable[[Result], str]]:
        return {
            "From a risk of 1 in": cell("cut-offs", f"{level}-one-in", ",.10g"),
            "Screens that reach it": cell("cut-offs", f"{level}-share", ".1%"),
            "Cases that reach it": cell("cut-offs", f"{level}-sensitivity", ".1%"),
        }

    tables = [
        *evaluation.table(
            "Share of routine screens in each category",
            {level.word: cell("programme", f"share-{level.name.lower()}", ".2%") for level in LEVELS},
        ),
        *evaluation.table(
            "Workload",
            workload,
            "An Intermediate screen counts as a repeat, and an Elevated or Severe one as a scan. "
            "Each cancer counts once, and is found if the last screen before it is flagged.",
        ),
        *evaluation.table(
            f"The Intermediate cut-off that refers {settings.referral_percent:g}% of screens", cut_off("intermediate")
        ),
        *evaluation.table(
            f"The Elevated cut-off that sends {settings.scanned:g}% to a scan",
            cut_off("elevated"),
            "They are by risk alone, and set on this cohort, so try them on another."
            + (
                f" Those of {name} are saved as a protocol, with the model that they hold for."
                if evaluation.adoptable
                else ""
            ),
        ),
    ]
    text = (
        f"{categories_in_words(evaluation)} The guards and critical rules apply too, and only routine screens count. "
        f"{evaluation.population}"
    )
    return Part("The screening programme", [text + _whose_cut_offs(sample, best)], figures, tables)

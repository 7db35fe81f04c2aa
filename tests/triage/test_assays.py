"""Changes of platform, conversions, and the quality alert."""

import itertools
import math
import statistics
from fractions import Fraction

import numpy as np
import pytest
from support.quality_runs import SimulatedLab, alerts_in_a_year, results_until_alert
from support.service import table, yearly

from engine.core.errors import RefusalError
from engine.core.progress import silent
from engine.quality.passing_bablok import passing_bablok
from engine.service.amendments.conversions import entered, fitted, remove_conversion, set_conversion
from engine.service.imports.reading import paste_upload
from engine.service.quality import Recent, agreement, review_quality
from engine.service.scoring.score_table import file_scorer


def across(old, new, platforms=("Old", "New")):
    later = 2015 + len(old.split())
    return table(
        yearly("A", old, 2015, f",{platforms[0]}"), yearly("A", new, later, f",{platforms[1]}"), more=",platform"
    )


def test_a_platforms_step_is_not_taken_for_a_rise(score):
    same, changed = (score(across("12 12 12 12", "15 15", names)).rows for names in (("Old", "OLD"), ("Old", "New")))
    assert changed[:4] == same[:4]
    assert [row["category"] for row in (same[4], *changed[4:])] == ["Intermediate", "Normal", "Normal"]
    assert "baseline restarts; it is 1.2 times her last" in changed[4]["notes"]


@pytest.mark.parametrize(
    ("old", "new", "least"),
    [
        ("8 8 8", "22", "Elevated"),
        ("6 6 6", "9.5", "Intermediate"),
        ("8 8 13", "10", "Intermediate"),
        ("12 12", "12 12 30", "Elevated"),
    ],
)
def test_a_rise_across_a_change_is_not_hidden(score, old, new, least):
    order = ["Normal", "Intermediate", "Elevated", "Severe"]
    assert order.index(score(across(old, new)).rows[-1]["category"]) >= order.index(least)


@pytest.mark.parametrize("seed", range(2))
def test_across_platforms_no_score_uses_a_later_visit(score, lab, seed):
    random = np.random.default_rng(seed)
    rows = [
        f"A,1955-01-01,{2015 + n}-03-01,{random.integers(8, 40)},{random.choice(['P', 'Q', 'R'])}\n" for n in range(7)
    ]
    whole = score(table(*rows, more=",platform"))
    for row in rows:
        lab.add(table(row, more=",platform"))
    assert lab.export().out == whole.out


@pytest.mark.parametrize("old", ["12 12 12", "30 28 33", "9 9 14"])
def test_a_higher_first_result_on_a_new_platform_never_lowers_her_risk(score, old):
    values = (8, 10, 12, 15, 18, 24, 30, 38, 50, 80)
    rows = (across(old, str(value)).replace("A,1955", f"W{value:02d},1955").partition("\n")[2] for value in values)
    risks = np.array(score(table(*rows, more=",platform")).column("risk")[3::4], dtype=float)
    assert np.all(risks[1:] >= 0.98 * risks[:-1])
    assert risks[-1] > 1 / 500


def test_markers_that_each_keep_their_own_platform_are_no_change(score):
    rows = "".join(f"A,{age},CA125,{value},P\nA,{age},HE4,55,Q\n" for age, value in ((60, 12), (61, 12), (62, 20)))
    header = "patient_id,age,test,result,"
    assert score(f"{header}platform\n{rows}").out == score(f"{header}other\n{rows}").out


def test_a_conversion_gives_the_risks_of_one_platform_and_can_be_removed(service, score, ovscreen):
    service.add(across("12 12 12", "17 27"))
    before, number = service.export().out, service.sign("A").number
    conversion = entered("CA125", "new", "Old", 0.5, 3.5)
    assert [report.number for report in service.amend(set_conversion, conversion).reports] == [number]
    one_platform = across("12 12 12", "12 17 22", ("Old", "Old"))
    assert service.export().column("risk") == score(one_platform).column("risk")[:5]
    assert service.export().column("CA125")[-1] == "27"
    assert "new platform" in [meaning for _, _, meaning in service.patient("A").page.charts[1].key]
    with pytest.raises(RefusalError, match="already converted"):
        service.amend(set_conversion, entered("CA125", "Old", "New", 2, 0))

    service.add(table("A,1955-01-01,2020-03-01,74,Third\n", more=",platform"))
    service.amend(set_conversion, entered("CA125", "Third", "New", 0.5, 0))
    assert service.export().column("risk") == score(one_platform).column("risk")
    assert ovscreen("undo", "--lab", service.lab.folder).status == 0
    service.amend(remove_conversion, conversion)
    assert service.export().out == before


def test_a_conversion_takes_no_guard_away(service):
    service.add(across("150 150 150", "210"))
    service.amend(set_conversion, entered("CA125", "New", "Old", 0.5, 0))
    assert service.export().rows[-1]["category"] == "Severe"


def slow_passing_bablok(x, y):
    """The paper's steps, in exact arithmetic."""
    points, slopes = [(Fraction(str(a)), Fraction(str(b))) for a, b in zip(x, y, strict=True)], []
    for (x1, y1), (x2, y2) in itertools.combinations(points, 2):
        if (x1, y1) != (x2, y2):
            slopes.append((y2 - y1) / (x2 - x1) if x1 != x2 else math.copysign(math.inf, y2 - y1))
    slopes = [None, *sorted(slope for slope in slopes if slope != -1)]
    n, total, offset = len(points), len(slopes) - 1, sum(slope < -1 for slope in slopes[1:])
    middle = [(total + 1) // 2] if total % 2 else [total // 2, total // 2 + 1]
    slope = statistics.mean(slopes[rank + offset] for rank in middle)
    first = round((total - 1.959964 * math.sqrt(n * (n - 1) * (2 * n + 5) / 18)) / 2)
    low, high = slopes[first + offset], slopes[total - first + 1 + offset]
    intercepts = [statistics.median(b - each * a for a, b in points) for each in (slope, high, low)]
    return [float(value) for value in (slope, low, high, *intercepts)]


def paired(seed, count=40):
    random = np.random.default_rng(seed)
    truth = random.lognormal(3, 0.7, count)
    return [(scale * truth * random.lognormal(0, 0.05, count)).round(seed % 2) for scale in (1.25, 1)]


@pytest.mark.parametrize("seed", range(6))
def test_passing_bablok_matches_its_slow_twin_and_is_symmetric(seed):
    x, y = paired(seed, 25 + 7 * seed)
    line = passing_bablok(x, y)
    figures = [line.slope, *line.slope_interval, line.intercept, *line.intercept_interval]
    assert figures == pytest.approx(slow_passing_bablok(x.tolist(), y.tolist()), abs=1e-8)
    assert passing_bablok(y, x).slope == pytest.approx(1 / line.slope, rel=1e-3)


@pytest.mark.parametrize(
    ("seed", "from_mcr"),  # R's mcr 1.3.3: method.reg = "PaBa", method.ci = "analytical", slope.measure = "tangent"
    [
        (0, [0.818182, 0.773585, 0.844444, -0.636364, -1.355556, 0.264151]),
        (2, [0.822479, 0.777778, 0.875, -0.899160, -2.25, 0.555556]),
    ],
)
def test_passing_bablok_matches_mcr(seed, from_mcr):
    line = passing_bablok(*paired(seed, 25 + 7 * seed))
    figures = [line.slope, *line.slope_interval, line.intercept, *line.intercept_interval]
    assert figures == pytest.approx(from_mcr, abs=1e-6)


def test_passing_babloks_interval_covers_the_true_slope():
    lines = [passing_bablok(*paired(seed)) for seed in range(1, 400, 2)]
    assert 0.9 <= np.mean([line.slope_interval[0] <= 0.8 <= line.slope_interval[1] for line in lines]) < 1
    assert np.mean([line.is_linear for line in lines]) >= 0.9


def test_paired_samples_are_found_by_their_headers_and_doubtful_ones_refused():
    def fit(header, x, y, tail=""):
        rows = "".join(f"S{n}\t{b}\t{a}\n" for n, (a, b) in enumerate(zip(x, y, strict=True)))
        return fitted("CA125", "New", "Old", paste_upload(f"{header}\n{rows}{tail}", silent))

    x, y = paired(1)
    conversion = fit("Sample\told\tNEW", x, y, "S\t>5000\t9\nS\t900\t9\n")
    assert (conversion.slope, "1 pair without two numbers" in conversion.basis) == (pytest.approx(0.8, abs=0.05), True)
    curve = np.linspace(5, 100, 80)
    for arguments, said in (
        (("Sample\ta\tb", x, y), "no columns headed"),
        (("Sample\tOld\tNew", x[:9], y[:9]), "9 pairs"),
        (("Sample\tOld\tNew", x, y[::-1]), "agree too poorly"),
        (("Sample\tOld\tNew", curve.round(2), (curve**2 / 100).round(2)), "straight line"),
    ):
        with pytest.raises(RefusalError, match=said):
            fit(*arguments)


@pytest.fixture(scope="module")
def simulated():
    return SimulatedLab.of(2000, seed=1)


@pytest.mark.parametrize(("year", "factor"), [(1, 1.2), (1, 0.8), (5, 1.2), (5, 0.8)])
def test_a_lot_that_is_a_fifth_out_is_named_within_200_results(simulated, year, factor):
    assert results_until_alert(simulated, simulated.first_row_of(year) - 250, factor)


def test_a_stable_year_raises_no_alert(simulated):
    assert alerts_in_a_year(simulated, 4, fit_checks=1, imports=13) == []


def test_last_years_bad_lot_does_not_put_the_blame_on_this_years(simulated):
    start = simulated.first_row_of(1)
    shifted = simulated.with_a_bad_lot(start, 1.3).records
    later = np.arange(len(shifted.entries)) >= start + 150
    shifted.entries.lot[later] = simulated.records.entries.lot[later]
    shifted.results.value[later[shifted.results.entry]] = simulated.records.results.value[later[shifted.results.entry]]
    assert SimulatedLab(shifted).recent(simulated.first_row_of(2.25), file_scorer()).shift_alerts() == []


def test_a_lab_that_does_not_fit_its_model_is_told_so_and_adapting_mends_it(service, fit, ovscreen, text_file):
    random = np.random.default_rng(3)
    levels = 24 * random.lognormal(0, 0.34, (300, 1)) * random.lognormal(0, 0.13, (300, 3))
    rows = (yearly(f"W{n}", " ".join(f"{value:.1f}" for value in hers), tail=",L1") for n, hers in enumerate(levels))
    path = text_file(table(*rows, more=",lot"))
    service.add(path)
    review = review_quality(service.lab, silent)
    (alert,) = review.alerts
    assert ("Median CA125" in alert.text, "adapt the model" in alert.text) == (True, True)
    lots = review.markers["CA125"].summaries["lot"]
    assert (lots.results[0], lots.returning[0], lots.median[0]) == (900, 600, pytest.approx(np.median(levels), abs=0.1))
    assert lots.flagged[0] == np.mean(np.array(service.export().column("category")) != "Normal")

    adapted = fit(path, "--adapt", "--markers", "CA125")
    assert ovscreen("activate", adapted.path, "--lab", service.lab.folder, "--yes").status == 0, adapted.err
    assert agreement(Recent.read(service.lab), silent).alerts == []

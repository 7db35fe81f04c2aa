"""What her charts hold, where paper draws it, and trying a result that she has not given."""

import numpy as np
import pytest
from PySide6.QtGui import QImage
from support.drawn_charts import KNOWN_CHART, KNOWN_SHARES, pixels_of, shares_drawn
from support.service import day, table, yearly

from engine.core.errors import RefusalError
from engine.core.formatting import iso_date
from engine.quality.agreement import AgreementCheck
from engine.reports.pdf import pictures
from engine.service.quality import as_observed
from engine.service.register.editing import edit_details
from engine.service.reporting.what_if import try_next_result


def test_paper_draws_points_where_their_values_say():
    figure = {"charts": [KNOWN_CHART], "height": 60, "caption": ""}
    (png,) = pictures("figure", {"figures": [figure], "caution": ""}, "png", 100)
    assert shares_drawn(pixels_of(QImage.fromData(png))) == pytest.approx(KNOWN_SHARES, abs=0.01)


def test_her_charts_are_in_days_and_units_and_mark_what_happened(service):
    said = ("pre,A,1", "pre,A,2", "post,A,2", "post,A,2", "post,A,2")
    rows = (yearly("A", level, 2020 + n, f",{said[n]}") for n, level in enumerate(["12", "13", "12", "30", "95"]))
    service.paste(
        table(*rows, yearly("B", "12", 2020, ",,A,1"), yearly("B", "12", 2021, ",,Z,9"), more=",menopause,platform,lot")
    )
    service.record("A", "pregnancy", "2020-04-01", "2020-12-01")
    service.record("A", "scan-abnormal", "2024-03-20")
    service.record("A", "referred", "2024-03-22", note="A mass")
    service.record("A", "surgery", "2024-09-01")
    risk, ca125 = service.patient("A").page.charts

    assert [(iso_date(point.x), point.y, point.visit) for point in ca125.points] == [
        (f"{2020 + n}-03-01", level, n) for n, level in enumerate((12, 13, 12, 30, 95))
    ]
    risks = [point.y for point in risk.points if point.tone != "second"]
    assert max(risks[:3]) < 0.002 and risks[4] > 0.02 and risk.x == ca125.x and risk.x.high > day("2024-09-01")
    assert [(mark.sign, iso_date(mark.x), mark.row) for mark in risk.marks] == [
        ("M", "2022-03-01", 0),
        ("S!", "2024-03-20", 0),
        ("R", "2024-03-22", 1),
        ("Op", "2024-09-01", 0),
    ]
    assert [(mark.sign, iso_date(mark.x)[:7]) for mark in ca125.marks if mark.sign] == [("L", "2020-08")]
    rise, pregnancy = ca125.spans
    assert day("2021-03-01") < rise.start < rise.end < day("2023-06-01")
    assert (iso_date(pregnancy.start), iso_date(pregnancy.end)) == ("2020-04-01", "2020-12-01")
    other = service.patient("B").page.charts
    assert [mark.sign for chart in other for mark in chart.marks] == ["P"] and not other[1].spans


@pytest.mark.parametrize("value", [12, 45])
def test_what_if_says_what_the_real_result_then_does(service, monkeypatch, value):
    service.paste(table(yearly("A", "12 13 12", 2023)))
    monkeypatch.setattr("engine.service.reporting.what_if.today", lambda: day("2025-04-01"))
    tried = try_next_result(service.lab, "A", value)
    assert iso_date(tried.outcome.moment) == "2026-03-01" and np.isfinite(tried.outcome.risk)
    service.sample("A", "2026-03-01", value)
    page = service.patient("A").page
    assert f"would read {page.verdict} (second opinion {page.visits[0].second_risk})." in tried.words
    assert not any(point.shape == "☆" for chart in page.charts for point in chart.points)


def test_nothing_is_tried_beside_a_held_row_or_once_recall_has_stopped(service):
    service.paste(table(yearly("A", "12 13 1O.4"), yearly("B", "12")))
    service.record("B", "surgery", "2020-04-01")
    assert [service.patient(her).page.marker_to_try for her in "AB"] == ["", ""]
    with pytest.raises(RefusalError, match="held row"):
        try_next_result(service.lab, "A", 12)


@pytest.mark.parametrize(
    ("born", "said"), [(1990, "Premenopausal"), (1973, "Premenopausal, recorded since; scored as")]
)
def test_a_woman_marked_pre_after_her_sample_is_called_so(service, born, said):
    service.paste(table(f"A,{born}-01-01,2024-03-01,12\n"))
    edit_details(service.lab, "A", {"menopause": "pre"}, day("2024-04-01"), "She told us")
    assert dict(service.patient("A").page.facts)["Menopause"].startswith(said)


def test_a_low_figure_points_down():
    figures = [as_observed(AgreementCheck("Median", level, 14, False, level != 15)) for level in (9, 15, 20)]
    assert [figure.strip("0123456789. ") for figure in figures] == ["▼", "", "▲"]

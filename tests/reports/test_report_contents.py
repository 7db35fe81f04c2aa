"""What an assessor looks for on a patient report, and on the quality review."""

import datetime as dt
import re

import numpy as np
import pytest
from support.files import save_workbook
from support.service import day, table, text_of, yearly

from engine.core.errors import RefusalError
from engine.importing.cell_parsers.times_of_day import minute_of_day
from engine.pathway.worklist import SignOff
from engine.quality.summaries import Summary, control_limits
from engine.service.amendments import corrections
from engine.service.reporting.signing import normals_to_look_at, routine_drafts

HEADERS = [
    "ID",
    "NHS Number",
    "DOB",
    "Collected",
    "CA125",
    "Lab No",
    "Specimen",
    "Received",
    "Requesting Clinician",
    "Location",
    "Comment",
]
TAKEN, RECEIVED = dt.datetime(2024, 3, 28, 9, 5), dt.datetime(2024, 4, 2, 14, 30)
NO_SCRIPT = (
    "\U00010900\U00010901 \U00013000\U00010d00\U00016b00\U0001e4d0"  # letters of scripts that few computers have
)


@pytest.mark.parametrize("kind", ["xlsx", "csv", "held at first"])
def test_a_report_carries_the_request(service, lab, tmp_path, ovscreen, kind):
    times = [TAKEN, RECEIVED] if kind != "csv" else ["28/03/2024 9:05", "02/04/2024 2:30 PM"]
    row = [
        "A",
        "999 000 0018",
        "1955-01-21",
        times[0],
        14 if kind != "held at first" else "1A",
        "S24-001",
        "Serum",
        times[1],
        "Dr Oak",
        "Clinic 4",
        "Sent by courier",
    ]
    lab.add(
        f"{','.join(HEADERS)}\n{','.join(map(str, row))}\n"
        if kind == "csv"
        else save_workbook(tmp_path / "r.xlsx", {"R": [HEADERS, row, ["B", *[""] * 1, "1960-01-21", TAKEN, 12]]})
    )
    for held in service.lab.overview().held_rows:
        ovscreen("held", "correct", held.key, "CA125=14", "--lab", lab.folder)
    ovscreen("letterhead", "--name", "North Lab", "--lab", lab.folder)
    text = text_of(service.report("A"))
    for words in (
        *("North Lab", "National number 9990000018", "Latest sample 28 Mar 2024, 09:05", "Received 2 Apr 2024, 14:30"),
        *("Sample number S24-001", "Sample type Serum", "Requested by Dr Oak", "Location Clinic 4"),
        "Comment on the sample: Sent by courier",
    ):
        assert words in text


@pytest.mark.parametrize(
    ("cell", "alone", "clock"),
    [
        *(("2024-03-01T09:05:59Z", False, 545), ("1 Mar 2024 12:15 am", False, 15), ("01MAR2024:14:30:00", False, 870)),
        *(
            ("202403010905", False, 545),
            (45352.375, False, 540),
            ("14h30", True, 870),
            (905.0, True, 545),
            (0.5, True, 720),
        ),
        *(
            ("2024-03-01 00:00:00", False, None),
            ("1.3.2024", False, None),
            (45352.0, False, None),
            ("25:00", True, None),
        ),
    ],
)
def test_times_of_day(cell, alone, clock):
    np.testing.assert_equal(minute_of_day(cell, alone), np.nan if clock is None else clock)


def test_a_location_that_names_another_fluid_is_still_not_scored(score):
    rows = [
        yearly(her, "12", tail=f",{place}")
        for her, place in zip("ABC", ("Serum", "Serum", "Ascitic fluid"), strict=True)
    ]
    assert score(table(*rows, more=",Location")).status == 3


@pytest.mark.parametrize("by", ["amendment", "import"])
def test_an_amended_report_says_what_changed(service, lab, by):
    service.paste(table(yearly("A", "17 18 81")))
    was = service.sign("A").verdict
    if by == "import":
        lab.add(table(yearly("A", "17 18 18")), "--accept-changes")
    else:
        service.amend(corrections.correct_result, "A", day("2022-03-01"), "CA125", "18")
    assert f"Sample of 1 Mar 2022: CA125 was 81, and is 18. Her result was {was}, and is Normal" in text_of(
        service.report("A")
    )


def test_the_colour_follows_what_she_needs_and_the_words_are_clinical(service):
    service.paste(table(yearly("SCANNED", "12 13"), yearly("ILL", "12 13 12 25 90"), yearly("GONE", "12")))
    service.record("SCANNED", "scan-abnormal", "2021-04-01")
    service.record("GONE", "death", "2021-04-01")
    pages = [service.patient(her).page for her in ("SCANNED", "ILL", "GONE")]
    assert [(page.badge.word, page.tone) for page in pages] == [
        ("Normal", "severe"),
        ("Severe", "severe"),
        ("Normal", "neutral"),
    ]
    assert not any(word in line for line in pages[1].explanation for word in ("LSTM", "case"))


def test_the_second_opinion_can_be_left_off_the_report_alone(service):
    service.paste(table(yearly("A", "12 13")))
    assert "second opinion" in text_of(service.report("A"))
    service.lab.change(prints_second_opinion=False)
    assert not re.search("second (opinion|model)", text_of(service.report("A")).lower())
    assert "second model" in " ".join(service.patient("A").page.explanation)


def test_a_name_prints_in_its_script_or_the_report_is_not_issued(service):
    names = {"GREEK": "Ελένη Παππά", "RUSSIAN": "Мария Иванова", "VIET": "Nguyễn Thị Hoa", "NOFONT": NO_SCRIPT}
    service.paste(table(*(yearly(her, "12", tail=f",{name}") for her, name in names.items()), more=",name"))
    assert (len(routine_drafts(service.lab)), list(normals_to_look_at(service.lab))) == (3, ["NOFONT"])
    with pytest.raises(RefusalError, match=r"was not issued\. This computer has no font for"):
        service.sign("NOFONT")
    assert service.patient("NOFONT").sign_off == SignOff.DRAFT
    for her in list(names)[:3]:
        service.sign(her)
        assert names[her] in text_of(service.report(her))


def test_a_steady_assay_seldom_crosses_its_control_limits_and_a_shifted_one_does():
    random, months, size = np.random.default_rng(3), 4000, 60
    levels = random.normal(2.6, 0.45, (months, size))
    levels[0] += 0.35
    columns = {
        "results": size,
        "returning": size,
        "spread": 0.45,
        "change_spread": 0.45,
        "referred": 0,
        "last_day": 0,
        "group": "",
    }
    summary = Summary(
        median=np.exp(np.median(levels, axis=1)),
        change=np.median(levels - 2.6, axis=1),
        flagged=(levels > 3.2).mean(axis=1),
        **{name: np.full(months, value) for name, value in columns.items()},
    )
    for name, (low, high) in control_limits(summary, is_log=False).items():
        is_out = (getattr(summary, name) < low) | (getattr(summary, name) > high)
        assert is_out[0] and 0 < is_out[1:].mean() < 0.005, name


def test_the_quality_review_has_its_charts_and_lines_to_sign(service, ovscreen, lab, tmp_path):
    service.paste(table(*(f"W{n},1955-01-01,2023-{1 + n % 4:02}-13,{10 + n % 7}\n" for n in range(40))))
    assert ovscreen("quality", "--lab", lab.folder, "--out", tmp_path / "q.pdf").status == 0
    text = text_of((tmp_path / "q.pdf").read_bytes())
    assert all(
        words in text for words in ("Quality review", "control limits", "2023-04 10", "Reviewed by", "simulated data")
    )


@pytest.mark.parametrize(("times", "printed"), [("0 1 2.5 0.25", "2023 "), ("9.30 1015 0 8.25", "2023, 08:25")])
def test_a_column_called_time_gives_a_time_of_day_only_if_it_is_a_clock(service, times, printed):
    rows = (f"A,1955-01-01,{2020 + year}-03-01,12,{time}\n" for year, time in enumerate(times.split()))
    service.paste(table(*rows, more=",Time"))
    assert f"Latest sample 1 Mar {printed}" in text_of(service.report("A"))

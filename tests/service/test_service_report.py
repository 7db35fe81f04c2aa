"""The service report's figures, against counts made here from what was put in."""

import datetime as dt
import random
import statistics
from collections import Counter

import openpyxl
import pytest
from support.service import day, table, text_of, yearly

from engine.core.formatting import iso_date, today, with_time
from engine.core.progress import silent
from engine.domain.records import EventKind
from engine.service.amendments import corrections, merging
from engine.service.follow_up.outcomes import Cancer, record_outcome
from engine.service.follow_up.recording import record_event
from engine.store import audit

pytestmark = pytest.mark.on_both_databases


@pytest.fixture
def figures(ovscreen, lab, tmp_path):
    """Gives each row of the workbook by its sheet and first cell."""

    def read(first, last):
        outcome = ovscreen(
            "service-report", "--from", first, "--to", last, "--out", tmp_path / "s.xlsx", "--lab", lab.folder
        )
        assert outcome.status == 0, outcome.err
        book = openpyxl.load_workbook(tmp_path / "s.xlsx")
        return {
            sheet.title: {row[0]: row[1:] for row in sheet.iter_rows(min_row=2, values_only=True)} for sheet in book
        }

    return read


def test_workload_categories_and_attendance_match_a_count_of_the_export(service, figures):
    draw, lines = random.Random(4), []
    for her in range(60):
        when, level = day("2019-01-01") + draw.randrange(900), draw.uniform(8, 20)
        for _ in range(draw.randint(1, 4)):
            value = draw.choice([f"{level:.1f}"] * 12 + [f"{1.7 * level:.1f}"] * 3 + ["300", "haemolysed"])
            lines.append(f"W{her},1955-01-01,{iso_date(when)},{value}\n")
            when += draw.choice([80, 100, 350, 380, 425, 426, 600])
    service.paste(table(*lines))
    visits, report = service.export().rows, figures("2020-03-01", "2021-06-30")

    def within(date):
        return "2020-03-01" <= date <= "2021-06-30"

    samples = [visit for visit in visits if within(visit["sample_date"])]
    firsts = {visit["patient_id"]: visit["sample_date"] for visit in reversed(visits)}
    assert [report["Workload"][what][0] for what in ("Samples", "Women tested", "Women giving their first sample")] == [
        len(samples),
        len({visit["patient_id"] for visit in samples}),
        sum(map(within, firsts.values())),
    ]
    categories = Counter(visit["category"] or "No category" for visit in samples)
    assert len(categories) == 5
    assert report["Categories"] == {
        word: (count, round(100 * count / len(samples), 1)) for word, count in categories.items()
    }
    unusable = sum(visit["CA125"] == "haemolysed" for visit in samples)
    assert report["Rejected samples and amendments"]["Rejected: samples that gave no full risk"][0] == unusable > 0

    kinds, fates = (
        {"Routine screening in 12 months": "Routine test", "Repeat the blood test in 3 months": "Repeat test"},
        Counter(),
    )
    for visit, following in zip(visits, [*visits[1:], {"patient_id": ""}], strict=True):
        if visit["action"] in kinds and visit["risk"] and within(visit["next_due"]):
            came = following["patient_id"] == visit["patient_id"]
            late = (
                came
                and (dt.date.fromisoformat(following["sample_date"]) - dt.date.fromisoformat(visit["next_due"])).days
            )
            fates[kinds[visit["action"]], "never" if not came else "in time" if late <= 60 else "late"] += 1
    for kind in kinds.values():
        in_time, late, never = (fates[kind, fate] for fate in ("in time", "late", "never"))
        assert report["Attendance"][kind][:5] == (in_time + late + never, in_time, late, 0, never)
    assert min(fates["Routine test", fate] for fate in ("in time", "late", "never")) > 0


def test_waits_open_calls_and_cancers(service, figures, ovscreen, lab, tmp_path):
    up, ill, well = "12 12 12 60", "12 12 12 900", "12 12 12 12"  # the last on 1 March 2023
    women = {
        "S10": up,
        "S20": up,
        "S60": up,
        "WAITS": up,
        "A9": ill,
        "FOUND": ill,
        "MISSED": well,
        "BREAST": well,
        "RRSO": well,
    }
    service.paste(table(*(yearly(her, values, tail=f",Ms {her}x") for her, values in women.items()), more=",name"))
    for her, kind, date in (
        ("S10", "scan-abnormal", "2023-03-11"),
        ("S10", "assessed", "2023-03-16"),
        ("S20", "scan-unsatisfactory", "2023-03-21"),
        ("S20", "review", "2023-03-22"),
        ("S60", "missed", "2023-03-30"),
        ("S60", "scan-abnormal", "2023-04-30"),
        ("A9", "referred", "2023-03-02"),
        ("A9", "assessed", "2023-03-10"),
        ("FOUND", "investigating", "2023-03-08"),
    ):
        service.record(her, kind, date)
    for her, cancer in (
        ("FOUND", Cancer(day("2023-04-20"), "ovary", "IC", "Serous")),
        ("MISSED", Cancer(day("2023-11-01"), "peritoneum", "4")),
        ("BREAST", Cancer(day("2023-06-01"), "breast")),
        ("RRSO", Cancer(day("2023-06-01"), "tube", found="surgery")),
    ):
        record_outcome(service.lab, her, cancer)

    march, year = figures("2023-03-01", "2023-03-31"), figures("2023-01-01", "2023-12-31")
    waits = march["Time to scan and to assessment"]
    assert waits["Time to scan"] == (3, statistics.median([10, 20, 60]), 60, 60)
    assert waits["Time to assessment"] == (3, statistics.median([5, 9, 7]), 9, 9)
    assert (waits["Referrals"][0], waits["Missed appointments"][0]) == (1, 1)
    assert march["Calls still open"]["For a scan"] == (5, 2, 1, 1, today() - day("2023-03-01"))
    assert march["Calls still open"]["For assessment"] == (3, 1, 1, 1, today() - day("2023-04-30"))
    assert [row[0] for row in march["Cancers"].values()] == [0, 0, 0, 0]
    assert list(year["Cancers"].values()) == [(1, 1, 0, 0), (1, 0, 1, 0), (1, 0, 0, 1), (0, 0, 0, 0)]
    assert year["Cancers by kind"]["Ovary"] == ("Serous", "IC", "Found by screening", 1)

    ovscreen(
        "service-report", "--from", "2023-01-01", "--to", "2023-12-31", "--out", tmp_path / "s.pdf", "--lab", lab.folder
    )
    for text in (text_of((tmp_path / "s.pdf").read_bytes()), repr(year)):
        assert ("simulated data" in text, [her for her in women if her in text]) == (True, [])


@pytest.mark.parametrize(
    ("date", "kind", "is_screen"),
    [
        ("2023-03-01", "", True),
        ("2023-03-01", "Symptomatic", False),
        ("2022-06-01", "", False),
        ("2022-06-01", "routine", True),
    ],
)
def test_a_sample_taken_for_symptoms_is_no_screen(service, figures, date, kind, is_screen):
    rows = yearly("A", "12 12 12", tail=","), f"A,1955-01-01,{date},900,{kind}\n"
    service.paste(table(*rows, more=",visit_type"))
    record_outcome(service.lab, "A", Cancer(day(date) + 30, "ovary"))
    report = figures("2020-01-01", "2023-12-31")
    assert [row[0] for row in report["Cancers"].values()] == [is_screen, not is_screen, 0, 0]
    (watched,) = report["Did the risks come true"].values()
    assert (watched[0], watched[-1]) == (3 + is_screen, not is_screen)


def test_turnaround_amendments_and_merged_ids(service, figures, monkeypatch):
    taken = iso_date(today() - 4)
    service.lab.settings()
    rows = [
        f"{her},1955-01-01,{taken} 09:00,{value},{taken} 15:00\n"
        for her, value in zip("ABCD", (12, 12, 900, 900), strict=True)
    ]
    service.paste(
        table(*rows, f"B2,1955-01-01,{iso_date(today() - 5)},12,\n", "X,1955-01-01,never,12,\n", more=",received")
    )
    service.dismiss_held_rows()
    service.amend(merging.merge_ids, "B2", "B")
    signed = with_time(service.sign("A").signature.at)
    service.amend(corrections.void_results, "A", today() - 4, [])
    service.sign("A")
    record_event(service.lab, ["C"], EventKind.TOLD, with_time(audit.now()), silent, note="Dr Oak")
    report = figures(iso_date(today() - 10), iso_date(today() + 1))
    turnaround, faults = report["Turnaround"], report["Rejected samples and amendments"]
    for what, hour in (("Sample taken to report", 9), ("Sample received to report", 15)):
        assert turnaround[what][:2] == (1, pytest.approx(signed - day(taken) - hour / 24, abs=0.051))
    assert [row[0] for row in list(turnaround.values())[2:]] == [1, 1, 4, 1]
    assert [row[0] for row in faults.values()] == [1, 1, 1, 0, 2, 1]
    assert (report["Workload"]["Women tested"], report["Workload"]["Reports issued"]) == ((4,), (2,))


def test_a_lab_with_no_samples_or_no_dates_and_a_period_back_to_front(service, figures, ovscreen, lab, tmp_path):
    ovscreen("enrol", "NEW", "--born", "1960-01-01", "--due", "2022-01-01", "--lab", lab.folder)
    assert figures("2022-01-01", "2022-12-31")["Attendance"]["First test"] == (1, 0, 0, 0, 1, 0)
    service.paste("patient_id,age,CA125\nA,60,900\n")
    report = figures("2022-01-01", "2022-12-31")
    assert report["Calls still open"]["For assessment"][2] == 1
    assert any("no date are in no period; the lab has 1" in line for line in report["About"])
    for first, out in (("2023-01-01", "s.pdf"), ("2022-01-01", "s.csv")):
        assert (
            ovscreen(
                "service-report", "--from", first, "--to", "2022-12-31", "--out", tmp_path / out, "--lab", lab.folder
            ).status
            == 2
        )


def test_only_what_took_a_test_away_excuses_it(service, figures):
    service.paste(table(*(yearly(her, "12") for her in ("BRIEF", "SEEN", "BACK", "AWAY", "GONE", "PUT-OFF"))))
    service.record("BRIEF", "pause", "2020-04-01", "2020-06-01")
    service.record("SEEN", "assessed", "2020-04-01")
    service.record("BACK", "withdrawal", "2020-04-01")
    service.record("BACK", "resume", "2020-05-01")
    service.record("AWAY", "pause", "2020-04-01", "2021-12-01")
    service.record("GONE", "withdrawal", "2020-02-01")
    service.record("PUT-OFF", "review", "2020-04-01", "2022-01-01")
    assert figures("2021-01-01", "2021-06-30")["Attendance"]["Routine test"] == (3, 0, 0, 0, 3, 0)


def test_a_listed_woman_with_a_history_is_no_enrolment_and_an_undated_call_is_in_no_period(service, figures):
    now = iso_date(today())
    service.paste(f"patient_id,date_of_birth,first_due\nOLD,1955-01-01,{now}\nNEW,1955-01-01,{now}\n")
    service.add(table(yearly("OLD", "12 12")), "--history")
    service.paste("patient_id,age,CA125\nAGED,60,900\n")
    report = figures(now, now)
    assert report["Workload"]["Women enrolled before a first sample"] == (1,)
    assert report["Attendance"]["First test"][:4] == (1, 0, 0, 1)
    assert report["Calls still open"]["For assessment"][:3] == (0, 0, 1)


def test_each_group_and_the_year_before_count_joiners_leavers_and_false_alarms(service, figures):
    histories = {
        "STAYS": ("12 12 12", "BRCA1"),
        "OPERATED": ("12 12 900", "BRCA1"),
        "CANCER": ("12 12 900", "BRCA1"),
        "AWAITED": ("12 12 900", "BRCA1"),
        "BENIGN": ("12 12 900", "PALB2"),
        "AWAY": ("12 12", "PALB2"),
        "DIED": ("12", "population"),
    }
    rows = [yearly(her, values, tail=f",{group}") for her, (values, group) in histories.items()]
    service.paste(table(*rows, yearly("NEW", "12", 2022, ",PALB2"), more=",risk_group"))
    for her, kind, date in (
        *((her, "surgery", "2022-04-01") for her in ("OPERATED", "CANCER", "AWAITED")),
        ("STAYS", "tubes-removed", "2022-05-01"),
        ("BENIGN", "referred", "2022-03-05"),
        ("BENIGN", "assessed", "2022-04-01"),
        ("AWAY", "withdrawal", "2021-06-01"),
        ("AWAY", "resume", "2022-06-01"),
        ("DIED", "death", "2021-02-01"),
        *(("DIED", "death", "2021-02-03"), ("CANCER", "surgery", "2022-04-02")),  # each entered a second time
        ("STAYS", "tubes-removed", "2022-05-01"),
        ("OPERATED", "tubes-removed", "2022-04-01"),  # with her ovaries
    ):
        service.record(her, kind, date)
    record_outcome(service.lab, "OPERATED", None)
    record_outcome(service.lab, "CANCER", Cancer(day("2022-04-10"), "ovary"))
    report = figures("2022-01-01", "2022-12-31")
    # At the start and the end; joined, left, operations, cancers, deaths and false alarms.
    assert report["By risk group"] == {
        "BRCA1": (4, 1, 0, 3, 4, 1, 0, 1),
        "PALB2": (1, 3, 2, 0, 0, 0, 0, 1),
        "Population": (0, 0, 0, 0, 0, 0, 0, 0),
        "All": (5, 4, 2, 3, 4, 1, 0, 2),
        "All, a year before": (7, 5, 0, 2, 0, 0, 1, 0),
    }
    compared = report["Against the year before"]
    assert [compared[what] for what in ("Samples", "Came back after leaving", "Left: withdrew")] == [
        *((6, 6, 0), (1, 0, 1), (0, 1, -1))
    ]

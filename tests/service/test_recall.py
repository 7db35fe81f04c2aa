"""The pathway after a flag, and the lists that nobody may fall off."""

import csv
import random

import pytest
from support.service import day, table, text_of, yearly

from engine.core.errors import RefusalError
from engine.pathway.calls import Need
from engine.service.amendments import corrections
from engine.service.follow_up.recall import members
from engine.service.follow_up.recording import retract_event

pytestmark = pytest.mark.on_both_databases
ELEVATED = "12 12 12 24"  # on 1 March 2023


def play(service, steps):
    """Each step is a month and day of 2023, with a result or an event."""
    for step in filter(None, steps.split(", ")):
        date, what, *until = step.split()
        if what.isdigit():
            service.sample("A", f"2023-{date}", what)
        else:
            service.record("A", what, f"2023-{date}", *until)


def lists(service, today):
    return {name for name, chosen in members(service.lab.overview().worklist, day(today), 28).items() if chosen.any()}


@pytest.mark.parametrize(
    ("steps", "need", "due"),
    [
        ("", Need.SCAN, "2023-04-12"),
        ("04-01 11", Need.SCAN, "2023-04-12"),
        ("04-01 11, 04-02 scan-normal", Need.ROUTINE, "2024-04-01"),
        ("04-01 scan-normal, 04-05 11", Need.ROUTINE, "2024-04-05"),
        ("04-01 scan-abnormal, 04-05 11", Need.ASSESSMENT, "2023-04-01"),
        ("04-01 26, 04-01 scan-normal", Need.SCAN, "2023-05-13"),
        ("04-01 11, 04-01 scan-unsatisfactory", Need.SCAN, "2023-05-13"),
        ("04-01 11, 04-01 scan-unsatisfactory, 05-10 scan-unsatisfactory", Need.ASSESSMENT, "2023-05-10"),
        ("04-01 26, 04-01 scan-normal, 05-10 27, 05-10 scan-normal", Need.ASSESSMENT, "2023-05-10"),
        ("04-01 26, 04-01 scan-normal, 05-10 10, 05-10 scan-normal", Need.ROUTINE, "2024-05-10"),
        ("04-01 scan-abnormal, 05-01 scan-normal", Need.ASSESSMENT, "2023-04-01"),
        ("04-01 scan-abnormal, 04-03 review", Need.ROUTINE, "2024-03-01"),
        ("04-03 review 2023-10-01", Need.ROUTINE, "2023-10-01"),
        ("02-01 scan-normal, 02-02 review", Need.SCAN, "2023-04-12"),
        ("04-01 surgery", Need.STOPPED, ""),
        ("04-01 death, 05-01 11", Need.STOPPED, ""),
        ("04-01 withdrawal, 05-01 resume", Need.SCAN, "2023-04-12"),
        ("04-01 pregnancy 2024-02-01", Need.SCAN, "2023-04-12"),
        ("04-01 withdrawal", Need.SCAN, "2023-04-12"),
        ("04-01 scan-abnormal, 04-02 pause 2024-02-01", Need.ASSESSMENT, "2023-04-01"),
        # A flag that the person recording could not have seen, or that came afterwards.
        ("04-10 review, 04-05 30", Need.SCAN, "2023-05-17"),
        ("04-10 review, 04-05 scan-abnormal", Need.ASSESSMENT, "2023-04-05"),
        ("04-10 withdrawal, 04-05 30", Need.SCAN, "2023-04-12"),
        ("04-01 pregnancy 2024-02-01, 04-05 30", Need.SCAN, "2023-04-12"),
        ("04-01 withdrawal, 04-05 30, 04-20 review", Need.STOPPED, ""),
    ],
)
def test_the_pathway_after_an_elevated_result(service, steps, need, due):
    service.paste(table(yearly("A", ELEVATED)))
    play(service, steps)
    assert service.needs("A") == (need, due)


def test_a_scan_stays_awaited_through_later_normals_unless_the_flag_came_as_history(service):
    service.paste(table(yearly("A", ELEVATED), yearly("B", f"{ELEVATED} 11")))
    service.sample("A", "2024-03-01", 11)
    assert [service.needs(name)[0] for name in "AB"] == [Need.SCAN, Need.ROUTINE]
    assert service.lab.overview().worklist.patient_id[0] == "A"
    assert "Arrange the scan that an earlier result called for" in text_of(service.report("A"))


@pytest.mark.parametrize("seed", range(2))
def test_no_run_of_results_holds_or_pauses_takes_a_flagged_woman_off_the_lists(service, seed):
    chance = random.Random(seed)
    service.paste(table(yearly("A", chance.choice([ELEVATED, "12 12 25 90"]))))
    for month in range(4, 11):
        date = f"2023-{month:02d}-01"
        if (what := chance.choice(["9", "11", "pending", "1O", "<35", "pause"])) == "pause":
            service.record("A", what, date, "2024-01-01")
        else:
            service.paste(table(f"A,1955-01-01,{date},{what}\n", f"B,1955-01-01,{date},12\n"))
        assert service.needs("A")[0] >= Need.SCAN
        assert {"scan", "overdue", "flagged"} <= lists(service, "2024-01-02")


def test_she_moves_between_the_lists_as_time_passes(service, ovscreen, tmp_path):
    service.paste(table(yearly("A", "12 12")))
    assert [lists(service, today) for today in ("2022-01-01", "2022-03-01", "2022-03-02")] == [
        set(),
        {"due"},
        {"overdue"},
    ]
    ovscreen("recall", "overdue", "--lab", service.lab.place, "--out", tmp_path / "list.csv")
    (row,) = csv.DictReader((tmp_path / "list.csv").read_text().splitlines())
    assert (row["patient_id"], row["due"], row["needs"]) == ("A", "2022-03-01", "Routine test")
    service.record("A", "pregnancy", "2022-02-01", "2023-01-01")
    assert [lists(service, today) for today in ("2022-06-01", "2023-01-02")] == [{"stopped"}, {"overdue"}]


def test_with_ages_alone_a_flag_is_due_now_until_it_is_closed(service):
    service.paste("ID,Age,CA125\nA,60,12\nA,61,12\nA,62,26\n")
    assert lists(service, "2020-01-01") == {"due", "scan", "flagged"}
    service.record("A", "review", "2020-01-01")
    assert lists(service, "2020-01-01") == set()
    service.paste("ID,Age,CA125\nA,63,90\n")
    assert "scan" in lists(service, "2020-01-01")


def test_an_amendment_that_raises_a_reviewed_result_reopens_it(service):
    service.paste(table(yearly("A", ELEVATED)))
    play(service, "04-01 review")
    service.amend(corrections.correct_birth_date, "A", day("1955-02-02"))
    assert service.needs("A")[0] == Need.ROUTINE
    service.amend(corrections.correct_result, "A", day("2022-03-01"), "CA125", "240")
    assert service.needs("A")[0] >= Need.SCAN


def test_a_retracted_scan_puts_her_back_and_its_report_is_amended(service):
    service.paste(table(yearly("A", ELEVATED)))
    play(service, "04-01 11, 04-01 scan-normal")
    number = service.sign("A").number
    impact = service.amend(retract_event, "A", service.patient("A").events[0].key)
    assert (service.needs("A")[0], [report.number for report in impact.reports]) == (Need.SCAN, [number])


@pytest.mark.parametrize(
    ("event", "category"), [("scan-normal", "Normal"), ("review", "Normal"), ("scan-abnormal", "Intermediate")]
)
def test_a_steady_high_level_stops_being_flagged_once_it_is_explained(service, on_first_starter, event, category):
    service.paste(table(yearly("A", "104 103 105 104 103 104 105 104", start=2016)))
    before = service.export().of("A")
    assert "at least Intermediate" in before[-1]["notes"]
    play(service, f"04-01 {event}")
    service.sample("A", "2024-03-01", 102)
    service.sample("A", "2025-03-01", 200)
    *earlier, steady, high = service.export().of("A")
    assert (earlier, steady["category"], high["category"] in ("Elevated", "Severe")) == (before, category, True)


def test_a_doubtful_event_is_refused(service):
    service.paste(table(yearly("A", ELEVATED)))
    play(service, "03-20 scan-normal")
    for event, said in (
        (("review", "2023-04-01", None, ""), "needs a reason"),
        (("withdrawal", "2023-04-01", None, " "), "needs a reason"),
        (("pregnancy", "2023-04-01"), "needs an end"),
        (("pause", "2023-04-01", "2123-01-01"), "within 2 years"),
        (("scan-normal", "2923-04-01"), "in the future"),
        (("scan-normal", "1923-04-01"), "before the birth"),
        (("scan-normal", "2023-03-20"), "already has a scan"),
    ):
        with pytest.raises(RefusalError, match=said):
            service.record("A", *event)

"""An amended lab must be the lab that the right file would have made, and must stay so when the wrong one returns."""

import random
from functools import partial

import pytest
from support.service import day, table, text_of, yearly

from engine.core.errors import RefusalError
from engine.core.progress import silent
from engine.pathway.calls import Need
from engine.pathway.worklist import SignOff
from engine.research.cohorts import select
from engine.research.studies import fit_settings
from engine.service.amendments import corrections, merging
from engine.service.amendments.editor import amend, try_amendment
from engine.service.follow_up.outcomes import Cancer, record_outcome

pytestmark = pytest.mark.on_both_databases
WRONG = table(yearly("A", "12 13 90"), yearly("B", "30 31 12"), yearly("C", "20", start=2019))
LAST = day("2022-03-01")
CASES = {
    "correct": ((corrections.correct_result, "A", LAST, "CA125", "9.0"), WRONG.replace(",90", ",9")),
    "swap": (
        (corrections.swap_samples, "A", LAST, "B", LAST),
        table(yearly("A", "12 13 12"), yearly("B", "30 31 90"), yearly("C", "20", start=2019)),
    ),
    "date": (
        (corrections.correct_sample_date, "A", day("2020-03-01"), day("2023-01-01")),
        WRONG.replace("2020-03-01,12", "2023-01-01,12"),
    ),
    "birth": ((corrections.correct_birth_date, "A", day("1975-01-01")), WRONG.replace("A,1955", "A,1975")),
    "merge": ((merging.merge_ids, "C", "A"), WRONG.replace("C,", "A,")),
}


@pytest.fixture
def wrong(service):
    service.paste(WRONG)
    return service


@pytest.mark.parametrize("case", CASES)
def test_an_amendment_gives_what_the_right_file_would_and_either_file_may_come_again(wrong, score, case):
    amendment, right = CASES[case]
    number, issued = wrong.sign("A").number, wrong.report("A")
    assert [report.number for report in wrong.amend(*amendment, reason="Checked the request form").reports] == [number]
    assert wrong.export().out == score(right).out

    before = wrong.bytes()
    resent = wrong.add(WRONG + "\n", name="cumulative.csv")
    assert (resent.status, wrong.add(right).status, wrong.bytes()) == (0, 0, before)
    assert "lab has" in resent.err

    assert wrong.patient("A").sign_off == SignOff.AMENDED
    wrong.sign("A")
    text = text_of(wrong.report("A"))
    assert all(words in text for words in ("Amended screening report", f"replaces report {number}", "request form"))
    first, second = wrong.patient("A").reports
    assert (first.replaced_by, wrong.patient("A").wrong_reports, wrong.report("A") != issued) == (second.key, [], True)


@pytest.mark.parametrize("seed", range(2))
def test_any_run_of_corrections_and_swaps_ends_where_a_right_file_would(service, score, seed):
    chance = random.Random(seed)
    values = {(name, year): chance.randrange(8, 150) for name in "ABC" for year in (2020, 2021, 2022)}

    def file():
        return table(*(f"{name},1955-01-01,{year}-03-01,{value}\n" for (name, year), value in values.items()))

    service.add(file())
    for _ in range(6):
        one, other = chance.sample(sorted(values), 2)
        at, other_at = (day(f"{year}-03-01") for _, year in (one, other))
        if one[0] == other[0]:
            values[one] += 1
            service.amend(corrections.correct_result, one[0], at, "CA125", str(values[one]))
        else:
            values[one], values[other] = values[other], values[one]
            service.amend(corrections.swap_samples, one[0], at, other[0], other_at)
    assert service.export().out == score(file()).out


def test_a_moved_sample_flags_its_owner_and_calls_the_other_back(wrong, score):
    impact = wrong.amend(corrections.move_sample, "A", LAST, "C", close_calls=True)
    assert wrong.export().of("C") == score(WRONG + "C,1955-01-01,2022-03-01,90\n").of("C")
    assert (wrong.export().of("A")[-1]["CA125"], wrong.needs("A")) == ("moved", (Need.RESULT, "2022-03-01"))
    assert impact.reports == []
    assert "C" not in wrong.patient("A").amendments[0].summary.replace("CA125", "")


def test_a_voided_result_is_kept_and_a_rerun_takes_its_place(wrong, score):
    wrong.amend(corrections.void_results, "A", LAST, [], reason="Clotted")
    assert (wrong.patient("A").page.badge.word, wrong.patient("A").page.risk) == ("Unresolved", "")
    assert "CA125 90 of 1 Mar 2022 was voided" in wrong.patient("A").amendments[0].summary
    wrong.add(WRONG)
    assert wrong.export().of("A")[-1]["CA125"] == "voided"
    wrong.sample("A", "2022-03-01", 14)
    assert wrong.export().out == score(WRONG.replace(",90", ",14")).out


def test_only_reports_that_show_the_changed_visit_are_listed(service):
    numbers = []
    for year in (2020, 2021, 2022):
        service.sample("A", f"{year}-03-01", 12)
        numbers.append(service.sign("A").number)
    for value in ("13", "14"):
        impact = service.amend(corrections.correct_result, "A", day("2021-03-01"), "CA125", value, reason=f"To {value}")
        assert [report.number for report in impact.reports] == numbers[1:]
    assert all(reason in text_of(service.report("A")) for reason in ("To 13", "To 14"))


def test_a_merge_brings_her_reports_and_events_and_later_rows_follow(wrong):
    number = wrong.sign("C").number
    wrong.record("C", "withdrawal", "2023-01-01")
    wrong.amend(merging.merge_ids, "C", "B")
    assert [report.number for report in wrong.patient("B").wrong_reports] == [number]
    assert len(wrong.patient("B").events) == 1
    wrong.sample("C", "2023-03-01", 95)
    assert (len(wrong.export().of("B")), wrong.needs("B")[0] >= Need.SCAN) == (5, True)
    with pytest.raises(RefusalError, match="merged into “B”"):
        wrong.patient("C")


def test_a_doubtful_amendment_is_refused_and_stores_nothing(wrong):
    wrong.paste(table("D,1956-01-01,2010-03-01,12\n"))
    before = wrong.bytes()
    for amendment, said in (
        ((corrections.correct_result, "A", LAST, "CA125", "9O"), "not a clear number"),
        ((corrections.correct_result, "A", LAST, "CA125", "1,250"), "not a clear number"),
        ((corrections.correct_result, "A", LAST, "CA125", "-3"), "above zero"),
        ((corrections.correct_result, "A", LAST, "CA125", "9000 U/L"), "in U/mL"),
        ((corrections.correct_result, "A", LAST, "HE4", "50"), "no HE4"),
        ((corrections.correct_result, "A", LAST, "", "50"), "It has CA125"),
        ((corrections.void_results, "A", LAST + 1, []), "no such sample"),
        ((corrections.move_sample, "A", LAST, "B"), "already has CA125"),
        ((corrections.move_sample, "A", LAST, "a"), "no results for the ID"),
        ((merging.merge_ids, "A", "A"), "her own ID"),
        ((merging.merge_ids, "A", "B"), "different CA125"),
        ((merging.merge_ids, "A", "D"), "different dates of birth"),
        ((corrections.correct_sample_date, "A", LAST, day("2921-01-01")), "cannot have given"),
        ((corrections.correct_sample_date, "A", LAST, day("2021-03-01")), "already has a sample"),
        ((corrections.correct_birth_date, "A", day("2021-01-01")), "fits her samples"),
    ):
        with pytest.raises(RefusalError, match=said):
            wrong.amend(*amendment)
    assert wrong.bytes() == before


def test_a_trial_stores_nothing_and_an_amendment_needs_a_reason_and_an_unchanged_lab(wrong):
    amendment, before = partial(corrections.void_results, "A", LAST, []), wrong.bytes()
    tried = try_amendment(wrong.lab, amendment, silent)
    with pytest.raises(RefusalError, match="needs a reason"):
        amend(wrong.lab, amendment, " ", silent, tried)
    assert ("→ Unresolved" in tried.moves[0], wrong.bytes()) == (True, before)
    wrong.sample("A", "2023-03-01", 12)
    with pytest.raises(RefusalError, match="has changed"):
        amend(wrong.lab, amendment, "Clotted", silent, tried)


def test_outcomes_and_amendments_reach_a_fit_of_the_lab(service):
    chance = random.Random(1)
    rows = (yearly(f"W{n}", f"{chance.randrange(9, 30)} {chance.randrange(9, 30)}", tail=",control") for n in range(40))
    service.add(table(*rows, more=",outcome"))
    for n in range(10):
        record_outcome(service.lab, f"W{n}", Cancer(day("2021-07-01")))
    service.add(table("W0,1955-01-01,2021-04-01,55,control\n", more=",outcome"))
    service.amend(corrections.correct_result, "W0", day("2021-04-01"), "CA125", "555")
    training = select(
        service.lab.scores(silent).visits, fit_settings(method="changepoint", markers=["CA125"]), is_wide=False
    ).training
    assert (training.is_case.sum(), training.is_control.sum(), training.cohort.results["CA125"].max()) == (10, 30, 555)
    assert service.needs("W0")[0] == Need.STOPPED


def test_a_row_held_for_the_labs_wrong_birth_date_goes_in_once_that_is_amended(wrong, ovscreen, score):
    later = table("A,1956-01-01,2023-03-01,95\n", "B,1955-01-01,2023-03-01,12\n")
    assert "If the lab's is wrong, amend it" in wrong.add(later).err
    arguments, before = ("amend", "birth", "A", "1956-01-01", "--lab", wrong.lab.place), wrong.bytes()
    tried = ovscreen(*arguments)
    assert (tried.status, "from 1 Jan 1955 to 1 Jan 1956" in tried.err, wrong.bytes()) == (2, True, before)
    assert (ovscreen(*arguments, "--reason", "Her passport").status, wrong.add(later).status) == (0, 0)
    assert wrong.export().out == score(WRONG.replace("A,1955", "A,1956") + later.partition("\n")[2]).out


def test_an_amended_report_prints_its_reason_without_the_other_woman(service):
    service.paste(table(yearly("RX1", "12 90", tail=",Ada Ash"), yearly("RX2", "12", tail=",Bea Birch"), more=",name"))
    service.sign("RX1")
    service.amend(corrections.move_sample, "RX1", day("2021-03-01"), "RX2", reason="The tube was Bea Birch's (RX2)")
    service.sign("RX1")
    text = text_of(service.report("RX1"))
    assert ("The tube was [another woman]" in text, "Birch" in text, "RX2" in text) == (True, False, False)

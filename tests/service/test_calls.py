"""A call for a scan or an assessment stays open, whatever is rescored, until a person answers or closes it."""

import random

import pytest
from support.service import ask, day, table, text_of, yearly

from engine.core.errors import RefusalError
from engine.core.progress import silent
from engine.pathway.calls import CallState, Need
from engine.pathway.worklist import SignOff
from engine.service.amendments import corrections, merging
from engine.service.follow_up.outcomes import Cancer, record_outcome
from engine.service.follow_up.recording import close_calls, retract_event
from engine.service.imports.storing import undo_import
from engine.service.reporting.signing import routine_drafts
from engine.service.upkeep.audit_trail import search_trail
from engine.service.upkeep.checking import check_lab
from engine.triage.standing import Standing

pytestmark = pytest.mark.on_both_databases
ELEVATED, FLAGGED_ON = "12 12 12 24", day("2023-03-01")


@pytest.fixture(autouse=True)
def whole_afterwards(on_first_starter):
    yield
    check_lab(on_first_starter.lab, silent)


def states(service, patient_id="A"):
    return [line.call.state for line in service.patient(patient_id).calls]


def awaiting(service):
    women = service.lab.overview().worklist
    return set(women.patient_id[women.need >= Need.SCAN])


def older_results(service):
    service.paste(table(yearly("A", "50", start=2023)))
    yield
    service.paste(table(yearly("A", "50 50", start=2021)))


def late_he4(service):
    service.paste(table(yearly("A", "12 12 12", tail=",50"), yearly("A", "18", start=2023, tail=","), more=",HE4"))
    yield
    service.paste(table("A,1955-01-01,2023-03-01,,40\n", more=",HE4"))


def accepted_change(service):
    service.paste(table(yearly("A", ELEVATED)))
    yield
    assert service.add(table(yearly("A", "12 12 12 12")), "--accept-changes").status == 0


def correction(service):
    service.paste(table(yearly("A", ELEVATED)))
    yield
    service.amend(corrections.correct_result, "A", FLAGGED_ON, "CA125", "12")


def merge(service):
    service.paste(table(yearly("B", "50", start=2023), yearly("A", "50 50 50 50", start=2019)))
    service.record("A", "review", "2022-04-01")
    yield
    service.amend(merging.merge_ids, "B", "A")


@pytest.mark.parametrize("story", [older_results, late_he4, accepted_change, correction, merge])
def test_a_call_outlasts_its_cause_until_someone_closes_it(service, ovscreen, story):
    steps, folder = story(service), service.lab.place
    next(steps)
    assert len(awaiting(service)) == 1
    next(steps, None)
    assert service.lab.overview().worklist.standing[0] < Standing.ELEVATED
    assert (awaiting(service), states(service)[-1]) == ({"A"}, CallState.CAUSE_GONE)
    assert "Authorised 0 reports" in ovscreen("authorise", "--normals", "--name", "A. Signer", "--lab", folder).err
    assert "what called for it has changed" in text_of(service.report("A"))

    service.sign("A")
    assert ovscreen("close-call", "A", "--reason", "It is her baseline", "--lab", folder).status == 0
    assert (awaiting(service), service.patient("A").sign_off) == (set(), SignOff.DRAFT)
    assert service.patient("A").calls[-1].state.endswith("It is her baseline")


def test_no_order_of_files_takes_anyone_off_the_list(service):
    draw, names = random.Random(1), [f"W{number}" for number in range(60)]
    rows = [row for name in names for row in yearly(name, f"{draw.choice([30, 50, 70])} " * 4).splitlines(True)]
    draw.shuffle(rows)
    called = set()
    for start in range(0, len(rows), 40):
        service.paste(table(*rows[start : start + 40]))
        assert called <= awaiting(service)
        called = awaiting(service)
    assert service.lab.overview().worklist.cause_gone.sum() > 10
    assert not called & set(routine_drafts(service.lab).patient_id)


def test_learning_that_she_is_a_carrier_keeps_her_scan(service):
    service.paste(table(yearly("A", "15 14 21")))
    need, due = service.needs("A")
    service.paste("patient_id,risk_group\nA,BRCA2\n")
    assert (need, service.needs("A"), states(service)) == (Need.SCAN, (need, due), [CallState.OPEN])


def test_a_call_that_has_its_cause_cannot_be_closed_and_none_can_without_a_reason(service):
    service.paste(table(yearly("A", ELEVATED)))
    with pytest.raises(RefusalError, match="no request that a correction has left"):
        close_calls(service.lab, "A", "Not needed")
    service.amend(corrections.void_results, "A", FLAGGED_ON, [])
    with pytest.raises(RefusalError, match="needs a reason"):
        close_calls(service.lab, "A", " ")
    assert awaiting(service) == {"A"}


def test_an_amendment_offers_to_close_the_call_and_it_opens_again_with_its_cause(service, ovscreen):
    service.paste(table(yearly("A", ELEVATED)))
    command = ("amend", "correct", "A", "2023-03-01", "CA125", "12", "--lab", service.lab.place)
    assert "Add --close-calls" in ovscreen(*command).err
    assert "closes that request" in ovscreen(*command, "--close-calls", "--reason", "A slip").err
    assert (service.needs("A")[0], states(service)) == (Need.ROUTINE, [CallState.CLOSED])
    service.amend(corrections.correct_result, "A", FLAGGED_ON, "CA125", "24")
    assert (service.needs("A")[0], states(service)) == (Need.SCAN, [CallState.OPEN])


def test_a_call_follows_a_corrected_date(service):
    service.paste(table(yearly("A", ELEVATED)))
    service.amend(corrections.correct_sample_date, "A", FLAGGED_ON, day("2023-03-11"))
    assert (service.needs("A"), states(service)) == ((Need.SCAN, "2023-04-22"), [CallState.OPEN])


def test_a_retracted_abnormal_scan_leaves_its_call_for_someone_to_close(service):
    service.paste(table(yearly("A", "12 12")))
    service.record("A", "scan-abnormal", "2021-04-01")
    impact = service.amend(retract_event, "A", service.patient("A").events[0].key)
    assert (impact.without_cause, service.needs("A")[0]) == (["A"], Need.ASSESSMENT)


def test_a_normal_scan_no_longer_answers_once_its_blood_is_another_womans(service):
    service.paste(table(yearly("A", ELEVATED), yearly("B", "12")))
    service.sample("A", "2023-04-01", 11)
    service.record("A", "scan-normal", "2023-04-01")
    assert awaiting(service) == set()
    service.amend(corrections.move_sample, "A", day("2023-04-01"), "B")
    assert awaiting(service) == {"A"}


@pytest.mark.parametrize(("he4", "need"), [(50, Need.RESULT), (450, Need.SCAN)])
def test_a_visit_with_no_full_risk_calls_her_after_a_review_only_by_its_own_results(service, he4, need):
    service.paste(table(yearly("A", "12 12 12 400")))
    service.record("A", "review", "2023-03-20")
    service.paste(table(f"A,1955-01-01,2023-06-01,,{he4}\n", more=",HE4"))
    assert service.needs("A")[0] == need


def test_a_flag_in_old_history_raises_no_call_until_it_is_her_latest(service):
    service.paste(table(yearly("A", f"{ELEVATED} 11")))
    assert states(service) == []
    service.amend(corrections.void_results, "A", day("2024-03-01"), [])
    assert awaiting(service) == {"A"}


def test_her_only_row_cannot_go_while_she_has_an_open_call(service):
    service.paste(table("A,1955-01-01,2023-03-01,1O\n", yearly("B", "12")))
    service.record("A", "scan-abnormal", "2023-04-01")
    with pytest.raises(RefusalError, match="open request and no visit"):
        service.dismiss_held_rows()
    assert awaiting(service) == {"A"}


def test_a_merge_says_that_she_was_elevated_and_can_be_undone(service, ovscreen):
    service.paste(table(yearly("E", "50", start=2023), yearly("N", "28 28 28 28", start=2019)))
    service.record("N", "review", "2022-04-01")
    issued, exported, folder = service.sign("E"), service.export().out, service.lab.place
    assert "\nE: Elevated, " in ovscreen("amend", "merge", "E", "N", "--lab", folder).err
    service.amend(merging.merge_ids, "E", "N", close_calls=True)
    while_merged = service.sign("N")
    assert ovscreen("amend", "unmerge", "E", "--reason", "Twins", "--lab", folder).status == 0
    assert (service.export().out, awaiting(service)) == (exported, {"E"})
    assert [report.number for report in service.patient("N").wrong_reports] == [while_merged.number]
    assert [report.number for report in service.patient("E").reports] == [issued.number]


def test_rows_that_came_under_each_id_go_back_to_it(service):
    first, later = table(yearly("A", "12 13"), yearly("B", "30", start=2022)), "B,1955-01-01,2023-03-01,31\n"
    service.paste(first)
    service.amend(merging.merge_ids, "B", "A")
    service.paste(table(later))
    service.amend(merging.undo_merge, "B")
    assert [row["CA125"] for row in service.export().of("B")] == ["30", "31"]
    with pytest.raises(RefusalError, match="has not been merged"):
        service.amend(merging.undo_merge, "B")


def test_undoing_a_merge_gives_no_stale_risk_to_a_woman_who_was_parted_earlier(service):
    service.paste(table(yearly("A", "30", start=2022), yearly("B", "12", start=2021), yearly("C", "11")))
    exported = service.export().out
    for her in "AB":
        service.amend(merging.merge_ids, her, "C")
    for her in "AB":
        service.amend(merging.undo_merge, her)
    assert service.export().out == exported
    assert ask(service.lab, "SELECT count(*) FROM risks WHERE retired_by IS NULL") == [(3,)]


def test_an_earlier_import_is_undone_with_its_calls_unless_something_rests_on_it(service, ovscreen):
    service.paste(table(yearly("A", ELEVATED)))
    service.paste(table(yearly("B", ELEVATED)))
    service.paste(table(yearly("B", ELEVATED), yearly("C", "12")))  # it only repeats B's rows
    _, second, first = (record.key for record in service.lab.overview().imports)
    with pytest.raises(RefusalError, match="imported or recorded for B"):
        undo_import(service.lab, second)
    undone = ovscreen("undo", "--import", first, "--lab", service.lab.place)
    assert "withdrew the open requests of 1 woman: A" in undone.err
    assert (awaiting(service), set(service.export().column("patient_id"))) == ({"B"}, {"B", "C"})
    assert search_trail(service.lab, "withdrew")[0].summary.endswith(": A")


def test_undoing_the_history_that_took_a_cause_away_brings_it_back(service):
    for _ in older_results(service):
        pass
    undo_import(service.lab)
    assert states(service) == [CallState.OPEN]


@pytest.mark.parametrize("source", ["list", "form", "row"])
def test_a_diagnosis_is_undone_by_no_visit_row_but_by_a_confirmed_list(service, source):
    service.paste(table(yearly("A", ELEVATED)))
    if source == "list":
        service.paste("patient_id,outcome,diagnosis_date\nA,case,2023-05-01\n")
    elif source == "row":
        service.paste(table("A,1955-01-01,2023-03-01,24,case,2023-05-01\n", more=",outcome,diagnosis_date"))
    else:
        record_outcome(service.lab, "A", Cancer(day("2023-05-01")))
    service.paste(table("A,1955-01-01,2023-04-01,25,control\n", more=",outcome"))
    assert (service.patient("A").facts.outcome[0], service.needs("A")[0]) == ("case", Need.STOPPED)
    assert "was case and is now control" in service.add("patient_id,outcome\nA,control\n").err
    service.add("patient_id,outcome\nA,control\n", "--accept-changes")
    assert (service.patient("A").facts.outcome[0], awaiting(service)) == ("control", {"A"})

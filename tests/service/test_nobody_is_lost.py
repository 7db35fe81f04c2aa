"""Late files, merges, conversions and undoing, none of which may hide a flag or leave a stale risk."""

import contextlib
import datetime as dt
import random

import pytest
from support.service import day, table, text_of, yearly

from engine.core.errors import RefusalError
from engine.domain.records import EventKind
from engine.pathway.calls import Need
from engine.pathway.worklist import SignOff
from engine.service.amendments import conversions, corrections, merging
from engine.service.follow_up.recording import retract_event
from engine.service.imports.storing import undo_import
from engine.triage.standing import Standing

ELEVATED = "12 12 12 24"  # on 1 March 2023


def on_platforms(*visits):
    rows = (f"A,1955-01-01,{2020 + n}-03-01,{visit}\n" for n, visit in enumerate(visits))
    return table(*rows, more=",platform")


def convert(service, platform, onto, slope):
    return service.amend(conversions.set_conversion, conversions.entered("ca-125", platform, onto, slope, 0))


def test_a_flag_on_the_lists_does_not_become_history_in_a_catch_up_file(service):
    service.paste(table(yearly("A", ELEVATED)))
    service.paste(table("A,1955-01-01,2023-04-10,26\n", "A,1955-01-01,2024-03-01,11\n"))
    assert service.needs("A") == (Need.SCAN, "2023-04-12")


def test_a_recent_flag_does_not_lapse_with_an_older_and_worse_one(service):
    visits = {"2024-03-01": 40, "2024-09-01": 90, "2025-02-15": 60, "2025-04-01": 12}
    service.paste(table(yearly("A", "14 14 14 14"), *(f"A,1955-01-01,{on},{value}\n" for on, value in visits.items())))
    assert [visit.badge.word for visit in service.patient("A").page.visits[:3]] == ["Normal", "Elevated", "Severe"]
    assert service.needs("A")[0] == Need.ASSESSMENT


def test_a_flag_is_not_history_while_she_stays_flagged(service):
    histories = {"A": "12 13 25 40 60 62 63 64", "B": "12 13 25 40 60 62 12 12", "C": "150 160 170 180 190"}
    service.paste(table(*(yearly(her, values, start=2016) for her, values in histories.items())))
    assert service.patient("A").page.badge.word == "Intermediate"
    assert [service.needs(her)[0] for her in histories] == [Need.ASSESSMENT, Need.ROUTINE, Need.SCAN]


def test_a_flag_that_came_after_a_stop_is_only_put_off_by_a_pause(service):
    service.paste(table(yearly("A", "12 12 12")))
    service.record("A", "withdrawal", "2022-06-01")
    service.sample("A", "2023-03-01", 24)
    service.record("A", "pause", "2023-03-05", until="2023-09-01", puts_off_scan=True)
    assert service.needs("A") == (Need.SCAN, "2023-09-01")


def test_whatever_was_recorded_before_it_a_new_flag_lists_her(service):
    draw, names = random.Random(1), [f"W{number}" for number in range(80)]
    kinds = [kind.value for kind in EventKind if kind != EventKind.DIAGNOSIS] + ["scan-normal", "review"] * 3

    def soon():
        return str(dt.date(2023, 4, 1) + dt.timedelta(draw.randrange(20)))

    service.paste(table(*(yearly(name, f"12 12 12 {draw.choice([12, 16, 24, 24, 300])}") for name in names)))
    for name in names:
        for kind in draw.choices(kinds, k=3):
            with contextlib.suppress(RefusalError):  # such as two scans on one day
                service.record(name, kind, soon(), until="2024-01-01" if kind in ("pause", "pregnancy") else None)
    service.paste(table(*(f"{name},1955-01-01,{soon()},30\n" for name in names)))
    women = service.lab.overview().worklist
    flagged = women.take(women.standing >= Standing.ELEVATED)
    assert len(flagged) > 40
    assert list(flagged.patient_id[(flagged.need < Need.SCAN) | (flagged.paused_until > 0)]) == []


def test_a_late_or_corrected_result_is_not_history(service):
    service.paste(table(yearly("A", "12 12 pending 12"), yearly("B", "12 12 14 12")))
    service.sample("A", "2022-03-01", 1400)
    impact = service.amend(corrections.correct_result, "B", day("2022-03-01"), "ca125", "1400")
    assert ([service.needs(name)[0] for name in "AB"], "assessment awaited" in impact.moves[0]) == (
        [Need.ASSESSMENT] * 2,
        True,
    )


@pytest.mark.parametrize("kind", ["withdrawal", "review"])
def test_a_merge_cannot_let_the_other_ids_record_cancel_her_flag(service, kind):
    service.paste(table(yearly("K", ELEVATED), yearly("D", "12", start=2019)))
    service.record("D", kind, "2023-06-01")
    service.amend(merging.merge_ids, "D", "K")
    service.amend(corrections.correct_birth_date, "K", day("1955-01-02"))
    assert service.needs("K")[0] >= Need.SCAN


def test_a_merge_into_an_id_whose_recall_has_stopped_cannot_drop_a_repeat(service):
    service.paste(table(yearly("K", "12 12 12 pending"), yearly("D", "12", start=2019)))
    service.record("D", "withdrawal", "2023-06-01")
    with pytest.raises(RefusalError, match="off the lists"):
        service.amend(merging.merge_ids, "K", "D")
    assert service.needs("K")[0] == Need.RESULT


def test_a_woman_who_has_died_is_not_recalled_by_a_correction_or_a_resumption(service):
    service.paste(table(yearly("A", ELEVATED)))
    service.record("A", "resume", "2023-06-10")
    service.record("A", "death", "2023-06-01")
    service.amend(corrections.correct_sample_date, "A", day("2023-03-01"), day("2023-03-02"))
    assert service.needs("A")[0] == Need.STOPPED


def test_a_report_that_wrongly_says_she_died_is_amended(service):
    service.paste(table(yearly("A", ELEVATED)))
    service.record("A", "death", "2023-06-01")
    service.sign("A")
    service.amend(retract_event, "A", service.patient("A").events[0].key)
    assert service.patient("A").sign_off == SignOff.AMENDED


def test_a_corrected_name_in_a_cumulative_file_makes_a_new_draft(service):
    service.paste(table(yearly("A", "12 13 12", tail=",Jane Smyth"), more=",name"))
    service.sign("A")
    service.paste(table(yearly("A", "12 13 12", tail=",Jane Smith"), more=",name"), answers={"names": "update"})
    assert (service.patient("A").sign_off, "Jane Smith" in text_of(service.report("A"))) == (SignOff.DRAFT, True)


def test_joining_two_spellings_of_a_platform_rescores_her_as_the_clean_file_does(service, score):
    visits = ("12,Roche", "13,Roche", "12,unknown", "15,Abbott")
    service.add(on_platforms(*visits, "21,Roche cobas"))
    with pytest.raises(RefusalError, match="no results on “Rosche”"):
        convert(service, "Roche cobas", "Rosche", 1)
    convert(service, "Roche cobas", "Roche", 1)
    assert service.export().column("risk") == score(on_platforms(*visits, "21,Roche")).column("risk")


def test_a_corrected_platform_is_a_change_that_must_be_confirmed(service, score):
    service.add(on_platforms("12,Roche", "13,Roche", "21,Abbott"))
    corrected = on_platforms("12,ROCHE", "13,Roche", "21,Roche")
    assert "was on Abbott and is now on Roche" in service.add(corrected, name="again.csv").err
    service.add(corrected, "--accept-changes", name="again.csv")
    assert service.export().column("risk") == score(corrected).column("risk")


def test_an_undo_applies_a_later_conversion_and_names_the_flags_that_it_removes(service, score):
    service.add(on_platforms("12,Roche", "13,Roche", "19,Abbott"))
    service.add(on_platforms("12,Roche", "13,Roche", "14,Roche"), "--accept-changes", name="again.csv")
    convert(service, "Abbott", "Roche", 1.2)
    undo_import(service.lab)
    expected = score(on_platforms("12,Roche", "13,Roche", "22.8,Roche")).rows[-1]["risk"]
    assert float(service.export().rows[-1]["risk"]) == pytest.approx(float(expected))
    assert "1 flagged woman off the lists: A" in undo_import(service.lab).summary

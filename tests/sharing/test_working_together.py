"""Several people in one lab: news, stale previews, races, and a connection that is lost."""

import contextlib
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import numpy as np
import pytest
from support.relay import Relay
from support.service import Service, ask, day, table, yearly
from support.shared_labs import PASSWORD

from engine.core.errors import ConnectionLostError, InDoubtError, RefusalError
from engine.core.progress import silent
from engine.domain.records import EventKind
from engine.service.amendments import conversions, corrections, merging
from engine.service.amendments.editor import amend, try_amendment
from engine.service.follow_up.recording import record_event
from engine.service.imports.reading import ImportOptions, paste_upload
from engine.service.imports.storing import commit_import, preview_import, undo_import
from engine.service.lab import Lab
from engine.service.reporting.signing import authorise, normals_to_look_at, routine_drafts
from engine.service.sharing.news import as_seen, catch_up
from engine.service.sharing.second_person import require_second_person, why_another_must_sign
from engine.service.sharing.signing_in import sign_in
from engine.service.upkeep.backing_up import back_up
from engine.service.upkeep.checking import check_lab
from engine.service.upkeep.restoring import restore
from engine.store import schema
from engine.store.postgresql import extract, server

FIRST = table(yearly("A", "12 13 620"), yearly("B", "12 13"), yearly("C", "14"))


def previewed(lab, text):
    return preview_import(lab, paste_upload(text, silent), ImportOptions(), silent)


def at_once(*acts):
    """Start them together, and give each one's refusal, or None."""
    start = threading.Barrier(len(acts))

    def attempt(act):
        start.wait()
        try:
            act()
        except RefusalError as refusal:
            return str(refusal)

    with ThreadPoolExecutor(len(acts)) as pool:
        return list(pool.map(attempt, acts))


@pytest.fixture
def scientist(team):
    service = team.service("scientist")
    service.paste(FIRST)
    return service


@pytest.fixture
def relay(team):
    with contextlib.closing(Relay(team.server.port)) as relay:
        yield relay


def test_a_colleagues_change_arrives_as_only_her_rows(team, scientist, tmp_path):
    viewer = team.lab("viewer")
    seen = viewer.overview()
    back_up(team.lab(), backup := tmp_path / "lab.ovbackup", "", silent)
    seen = ((news := catch_up(viewer, seen)) and news.overview) or seen
    assert catch_up(viewer, seen) is None
    seen.worklist.name[seen.worklist.patient_id == "A"] = "Not read again"

    scientist.sample("B", "2022-03-01", 900)
    news = catch_up(viewer, seen)
    assert (news.patient_ids, news.is_everything) == (["B"], False)
    assert "Not read again" in news.overview.worklist.name
    assert news.overview.worklist.patient_id.tolist() == viewer.overview().worklist.patient_id.tolist()
    assert catch_up(viewer, news.overview) is None

    restore(team.lab("manager"), backup, "", silent)
    news = catch_up(viewer, news.overview)
    assert news.is_everything and "Not read again" not in news.overview.worklist.name


def test_whoever_reads_during_a_restore_sees_the_lab_before_it_or_after(team, scientist, tmp_path):
    back_up(team.lab(), backup := tmp_path / "lab.ovbackup", "", silent)
    scientist.sample("D", "2022-03-01", 12)
    viewer, readings = team.lab("viewer"), []

    with ThreadPoolExecutor() as pool:

        def read_meanwhile(stage, done):
            if stage in ("Reading the backup", "Indexing the lab"):
                readings.append(pool.submit(lambda: "".join(sorted(viewer.overview().worklist.patient_id))))
                wait(readings, timeout=5 if stage == "Reading the backup" else 0.3)

        restore(team.lab("manager"), backup, "", read_meanwhile)
    assert list(dict.fromkeys(each.result() for each in readings)) == ["ABCD", "ABC"]


NAMED = "patient_id,name,date_of_birth,sample_date,CA125\n{},Ann Lee,1950-02-03,2022-03-01,12\n"


@pytest.mark.parametrize(
    ("mine", "meanwhile", "is_stale"),
    [
        (table(yearly("B", "14", 2022)), lambda s: s.sample("C", "2022-03-01", 15), False),
        (table(yearly("B", "14", 2022)), lambda s: s.record("A", "scan-normal", "2022-03-10"), False),
        (table(yearly("B", "14", 2022)), lambda s: s.sign("B"), False),
        (table(yearly("B", "14", 2022)), lambda s: s.sample("", "2022-03-01", 15), False),
        (table(yearly("B", "14", 2022)), lambda s: s.sample("B", "2022-03-01", 15), True),
        (table(yearly("B", "14", 2022)), lambda s: s.record("B", "review", "2021-04-01"), True),
        (table(yearly("B", "14", 2022)), lambda s: undo_import(s.lab), True),
        (table(yearly("0012", "14")), lambda s: s.sample("0012", "2020-03-01", 14), True),
        (table(yearly("0012", "14")), lambda s: s.sample("12", "2021-03-01", 14), True),
        (NAMED.format("N1"), lambda s: s.paste(NAMED.format("M7")), True),
        (table(yearly("", "14")), lambda s: s.sample("", "2020-03-01", 14), True),
        (
            table(yearly("B", "14", 2022, ",New"), more=",platform"),
            lambda s: s.amend(conversions.set_conversion, conversions.entered("CA125", "New", "Old", 0.5, 0)),
            True,
        ),
    ],
)
def test_a_preview_is_stale_only_when_what_it_rests_on_has_changed(service, mine, meanwhile, is_stale):
    service.paste(FIRST)
    seen = previewed(service.lab, mine)
    meanwhile(service)
    with pytest.raises(RefusalError, match="has changed since") if is_stale else contextlib.nullcontext():
        commit_import(service.lab, seen, silent)
    assert "whole" in check_lab(service.lab, silent)


def test_a_draft_and_a_tried_amendment_outlast_work_on_other_women(team, scientist):
    other, amendment = (
        team.service("manager"),
        partial(corrections.correct_result, "B", day("2021-03-01"), "CA125", "15"),
    )
    draft, tried = scientist.patient("C").as_shown, try_amendment(scientist.lab, amendment, silent)
    other.sample("A", "2022-05-01", 700)
    other.sign("A")
    amend(scientist.lab, amendment, "A slip", silent, tried)
    authorise(scientist.lab, draft, "A. Signer", "", silent)

    amendment = partial(corrections.void_results, "B", day("2021-03-01"), [])
    tried = try_amendment(scientist.lab, amendment, silent)
    other.sign("B")  # the trial said that it changes no issued report
    with pytest.raises(RefusalError, match="has changed since"):
        amend(scientist.lab, amendment, "Clotted", silent, tried)


def test_two_people_cannot_both_sign_one_report(team, scientist):
    seen, labs = scientist.patient("A").as_shown, (scientist.lab, team.lab("manager"))
    refusals = at_once(*(partial(authorise, lab, seen, "A. Signer", "", silent) for lab in labs))
    assert [("been issued" in each) for each in filter(None, refusals)] == [True]
    assert len(scientist.patient("A").reports) == 1


def test_two_people_cannot_answer_one_call_differently(team, scientist):
    seen = scientist.patient("A").as_shown
    answers = {"clinician": EventKind.REVIEW, "manager": EventKind.SCAN_ABNORMAL}
    refusals = at_once(
        *(
            partial(record_event, as_seen(team.lab(who), seen), ["A"], kind, day("2022-03-10"), silent, note="Seen")
            for who, kind in answers.items()
        )
    )
    assert [("Someone has changed" in each) for each in filter(None, refusals)] == [True]
    assert len(scientist.patient("A").events) == 1


def test_a_second_person_must_sign_a_severe_or_an_amended_report_once_a_manager_says_so(team, scientist, ovscreen):
    other = team.service("manager")
    scientist.sign("B")
    assert why_another_must_sign(scientist.lab, "A") == ""
    with pytest.raises(RefusalError, match="lacks the permission"):
        require_second_person(scientist.lab, True)
    assert "needs a second person" in ovscreen("second-person", "on", "--lab", team.url("manager")).err

    scientist.amend(corrections.correct_result, "B", day("2021-03-01"), "CA125", "12")
    assert routine_drafts(scientist.lab).patient_id.tolist() == ["C"]
    assert "A second person must" in normals_to_look_at(scientist.lab)["B"][0]
    for her, why in (("A", "you entered her latest results"), ("B", "you made the change")):
        assert why in why_another_must_sign(scientist.lab, her)
        with pytest.raises(RefusalError, match=why):
            scientist.sign(her)
        with pytest.MonkeyPatch.context() as altered, pytest.raises(RefusalError, match="second person must"):
            altered.setattr("engine.service.reporting.signing.refuse_if_left_for_another", lambda *_: None)
            scientist.sign(her)  # the server holds the rule too
        assert other.sign(her)
    assert scientist.sign("C")


def test_a_lost_connection_says_so_and_the_same_lab_carries_on(team, scientist, relay):
    service = Service.of(sign_in(relay.url(team, "scientist"), PASSWORD))
    seen = service.lab.overview()
    relay.go_down()
    for work in (service.lab.overview, partial(catch_up, service.lab, seen), partial(service.sign, "B")):
        with pytest.raises(ConnectionLostError, match="cannot be reached"):
            work()
    relay.is_up = True
    relay.cut_at(b"INSERT INTO report_files", after_sending=True)
    with pytest.raises(ConnectionLostError, match="Nothing has been changed"):
        service.sign("B")
    assert service.patient("B").reports == []
    assert service.sign("B")
    assert "whole" in check_lab(service.lab, silent)


@pytest.mark.parametrize("is_heard", [False, True])
def test_a_commit_whose_answer_is_lost_is_looked_up_and_never_doubled(team, scientist, relay, monkeypatch, is_heard):
    service = Service.of(sign_in(relay.url(team, "clinician"), PASSWORD))
    relay.cut_at(b"COMMIT\0", after_sending=is_heard)
    with contextlib.nullcontext() if is_heard else pytest.raises(ConnectionLostError, match="Nothing has been changed"):
        service.record("A", "scan-normal", "2022-03-10")
    assert len(scientist.patient("A").events) == is_heard

    monkeypatch.setattr(server, "RETURN_SECONDS", 0.1)
    relay.cut_at(b"COMMIT\0", after_sending=is_heard, stays_down=True)
    with pytest.raises(InDoubtError, match="look before you make the change again"):
        service.record("B", "scan-normal", "2022-03-10")


def test_every_table_is_in_a_womans_extract_or_left_out_on_purpose():
    assert sorted([*extract.conditions(), *extract.LEFT_OUT]) == sorted(schema.metadata.tables)


def test_a_woman_opens_in_a_few_round_trips_and_exactly_as_in_a_folder(team, scientist, relay, tmp_path):
    scientist.paste(table("B,1955-01-01,2022-03-01,1O\n", yearly("D", "14", 2018), yearly("E", "<5", 2017)))
    scientist.paste(table("A,1955-01-01,2022-04-20,<2,Haemolysed,Ward 4\n", more=",comment,ward"))
    scientist.sign("D")
    scientist.record("A", "scan-abnormal", "2022-03-10")
    scientist.sign("A")
    scientist.amend(corrections.correct_result, "A", day("2020-03-01"), "CA125", "15")
    scientist.amend(corrections.move_sample, "A", day("2021-03-01"), "C")
    for dropped, kept in ("ED", "DC"):
        scientist.amend(merging.merge_ids, dropped, kept)
    back_up(team.lab(), backup := tmp_path / "lab.ovbackup", "", silent)
    restore(local := Lab(tmp_path / "local"), backup, "", silent)
    far = Service.of(sign_in(relay.url(team, "viewer"), PASSWORD))
    for (her,) in ask(local, "SELECT patient_id FROM worklist"):
        before, page = relay.round_trips, far.patient(her)
        assert relay.round_trips - before <= 15
        with np.printoptions(threshold=10**6, precision=17):
            assert repr(page) == repr(Service.of(local).patient(her))
    for her, said in (("E", "merged into"), ("F", "no results"), ("a", "no results")):
        with pytest.raises(RefusalError, match=said):
            far.patient(her)


@pytest.mark.skipif(sys.platform != "linux", reason="It forks")
def test_eight_processes_lose_and_double_nothing_through_kills_and_restarts(postgresql):
    """It starts a server of its own. The fixture only skips it where there is none."""
    script = "from support.team_runs import run; run(seconds=8, seed=1)"
    paths = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=paths, timeout=600)
    assert (finished.returncode, "nothing lost or doubled" in finished.stdout) == (0, True), finished.stderr

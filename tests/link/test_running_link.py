"""The link at work on the loopback address, against the hl7 package's client and parser."""

import base64
import csv
import datetime as dt
import ipaddress
import socket
import ssl
import time
from contextlib import closing

import hl7
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from support.files import save_workbook
from support.messages import (
    Feed,
    Receiver,
    as_the_link,
    message,
    obr,
    obx,
    pid,
    result,
    running,
    send_over_mllp,
    wait_for,
)
from support.service import COLUMNS, day, table, yearly

from engine.core.errors import RefusalError
from engine.core.progress import silent
from engine.domain.link_settings import LinkSettings
from engine.domain.logged_messages import State
from engine.hl7 import mllp
from engine.pathway.calls import Need
from engine.service.amendments.corrections import correct_result
from engine.service.link import inbox, receiving, sending
from engine.service.link import running as link_running
from engine.service.link.log import search_log
from engine.service.link.setting_up import set_link
from engine.service.link.settling import set_aside
from engine.service.link.status import link_status
from engine.service.register.waiting_list import record_checked, waiting_women
from engine.service.upkeep.audit_trail import search_trail
from engine.service.upkeep.backing_up import back_up_automatically, schedule_backups
from engine.service.upkeep.backup_passphrase import key_pair, set_passphrase
from engine.service.upkeep.checking import check_lab
from engine.store import backup_encryption
from engine.store.permissions import Permission
from throwaway_server import free_port


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    for module, name, seconds in (
        (link_running, "PAUSE_SECONDS", 0.05),
        (link_running, "RETRY_SECONDS", 0.1),
        (inbox, "STILL_SECONDS", 0),
    ):
        monkeypatch.setattr(module, name, seconds)


@pytest.fixture
def ada(service):
    service.paste(table(yearly("A", "12 13", tail=",Łucja O|Neil"), more=",name"))
    return service


def states(lab):
    return [line.state for line in search_log(lab)[::-1]]


def observations(report):
    return {str(each[3][0][0]): each for each in report.segments("OBX")}


@pytest.mark.on_both_databases
def test_a_result_comes_in_and_its_report_and_amendment_go_back(ada, lab, ovscreen, tmp_path):
    ada.sign("A")  # before there is a link
    port, outbox = free_port(), tmp_path / "out"
    with closing(Receiver()) as system:
        flags = ("--listen", f"127.0.0.1:{port}", "--send", f"127.0.0.1:{system.port}", "--outbox", outbox, "--pdf")
        assert ovscreen("link", "set", "--id-authority", "CITY", *flags, "--lab", lab.folder).status == 0
        with running(as_the_link(ada)) as told:
            sent = result(4800, control_id="7")
            assert send_over_mllp(port, sent, sent, "Hello", result(12, mode="T")) == ["AA", "AA", "AE", "AR"]
            wait_for(lambda: ada.lab.overview().worklist.is_urgent[0])
            first = ada.sign("A")
            wait_for(lambda: states(ada.lab).count(State.SENT) == 2)
            ada.amend(correct_result, "A", day("2023-03-01"), "CA125", "14")
            second = ada.sign("A", "A slip & no more")
            wait_for(lambda: states(ada.lab).count(State.SENT) == 4)
    severe, amended = system.received
    assert system.control_ids == [first.number, second.number]
    assert [hl7.parse(each.read_bytes(), encoding="utf-8") for each in sorted(outbox.iterdir())] == [severe, amended]
    assert min(outbox.iterdir()).match(f"0000000???-{first.number}.hl7")
    assert [severe[field] for field in ("PID.F3.R1.C1", "PID.F3.R1.C4", "PID.F5.R1.C1", "OBR.F25")] == [
        "A",
        "CITY",
        "O|Neil",
        "F",
    ]
    assert [amended[field] for field in ("OBR.F3.R1.C1", "OBR.F25", "NTE2.F3")] == [
        first.number,
        "C",
        "A slip & no more",
    ]
    found = observations(severe)
    assert (str(found["CATEGORY"][5]), str(found["CATEGORY"][8])) == ("SEVERE^Severe^99OVS", "AA")
    assert float(str(found["RISK"][5])) == pytest.approx(100 * first.data.risk, rel=1e-3)
    assert (str(found["ACTION"][5][0][0]), "simulated data" in str(severe)) == ("ASSESSMENT", True)
    assert base64.b64decode(str(observations(amended)["PDF"][5][0][4])) == ada.report("A")
    assert not any(words in " ".join(told) for words in ("Neil", "4800"))
    assert ovscreen("link", "log", "--out", tmp_path / "log.csv", "--lab", lab.folder).status == 0
    rows = list(csv.DictReader((tmp_path / "log.csv").open(encoding="utf-8-sig")))
    assert [row["direction"] for row in rows] == ["in"] * 3 + ["out"] * 4


def test_only_the_answer_to_that_very_report_counts(ada, monkeypatch):
    monkeypatch.setattr(mllp, "ANSWER_SECONDS", 0.3)
    monkeypatch.setattr(sending, "RETRY_REFUSED", dt.timedelta(0))
    replies = [None, hl7.parse(result(1)).create_ack("AA"), "AE"]
    alerts = []

    def reply(report):
        alerts.extend(link_status(ada.lab).alerts)
        chosen = replies.pop(0) if replies else "CA"
        return report.create_ack(chosen) if isinstance(chosen, str) else chosen

    with closing(Receiver(reply)) as system:
        set_link(ada.lab, send=str(system.port))
        report = ada.sign("A")
        with running(ada.lab):
            wait_for(lambda: states(ada.lab) == [State.SENT])
    assert (len(system.received) >= 4, set(system.control_ids)) == (True, {report.number})
    assert (set(alerts), link_status(ada.lab).alerts) == ({"1 report has not been sent."}, [])


def test_a_severe_report_can_wait_until_someone_has_been_told(ada, tmp_path):
    link = set_link(ada.lab, outbox=tmp_path / "out", holds_severe=True)
    ada.sample("A", "2022-03-01", 4800)
    ada.sign("A")
    assert (sending.reports_to_send(ada.lab, link, sending.OUTBOX), len(link_status(ada.lab).alerts)) == ([], 1)
    ada.record("A", "told", "2022-03-02")
    assert len(sending.reports_to_send(ada.lab, link, sending.OUTBOX)) == 1
    ada.amend(correct_result, "A", day("2022-03-01"), "CA125", "14")
    assert sending.reports_to_send(ada.lab, link, sending.OUTBOX) == []  # it is known to be wrong


def test_a_normal_that_calls_for_an_assessment_is_flagged_and_can_wait_too(ada, tmp_path):
    link = set_link(ada.lab, outbox=tmp_path / "out", holds_severe=True)
    Feed(ada.lab).send(result(12), result(900, date="20230201"))
    ada.sign("A")
    assert sending.reports_to_send(ada.lab, link, sending.OUTBOX) == []
    ada.record("A", "told", "2023-03-02")
    (sent,) = sending.reports_to_send(ada.lab, link, sending.OUTBOX)
    found = observations(hl7.parse(sent.content))
    assert [str(found[code][8]) for code in ("CATEGORY", "ACTION")] == ["N", "A"]


@pytest.mark.on_both_databases
@pytest.mark.parametrize("news", ["correction", "deletion", "death"])
def test_an_unsent_normal_waits_for_news_that_came_after_it_was_signed(ada, tmp_path, news):
    link, feed = set_link(ada.lab, outbox=tmp_path / "out"), Feed(as_the_link(ada))
    feed.send(result(12))
    ada.sign("A")
    death = message(pid(more="|" * 22 + "Y"), kind="ADT^A03")
    feed.send({"correction": result(4800, "C"), "deletion": result(12, "W"), "death": death}[news])
    assert sending.reports_to_send(feed.lab, link, sending.OUTBOX) == []
    assert link_status(ada.lab).alerts == ["1 report has not been sent."]
    if news == "death":
        record_checked(ada.lab, "A", "She is alive")
    else:
        ada.sample("A", "2023-04-01", 4800)
        ada.sign("A")
    assert sending.reports_to_send(feed.lab, link, sending.OUTBOX)


def test_what_lies_in_the_inbox_is_read_before_any_report_leaves(ada, tmp_path, monkeypatch):
    monkeypatch.setattr(inbox, "STILL_SECONDS", 0.5)
    set_link(ada.lab, inbox=tmp_path / "in", outbox=tmp_path / "out")
    Feed(ada.lab).send(result(12))
    ada.sign("A")
    (tmp_path / "in" / "a.hl7").write_text(result(4800, "C"), newline="")
    with running(ada.lab):
        wait_for(lambda: any(each.report_key and each.outcome for each in search_log(ada.lab)))
    assert list((tmp_path / "out").iterdir()) == []


HER_SAMPLE = obr(sample="S1").replace("OBR|1||", "OBR|1|P1|")
DOUBTS = {
    "cancelled by an order": message(pid(), "ORC|CA||S1", kind="ORM^O01"),
    "cancelled by its placer": message(pid(), "ORC|CA|P1", kind="ORM^O01"),
    "corrected in another kind": message(pid(), HER_SAMPLE, obx(60, "C"), kind="OUL^R22"),
    "deleted with no patient": message(HER_SAMPLE, obx(12, "W")),
    "moved": message(pid("Z9", "Zebedee^Zoe", "19700202"), HER_SAMPLE, obx(12, "C")),
    "dated afresh": message(pid(), obr("20230220", sample="S1"), obx(12, "C")),
    "diagnosed": message(pid(), HER_SAMPLE, obx(12), "DG1|1||C56^Malignant neoplasm of ovary"),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_an_unsent_normal_waits_for_any_doubt_of_its_sample(ada, tmp_path, doubt):
    link, feed = set_link(ada.lab, outbox=tmp_path / "out"), Feed(ada.lab)
    feed.send(message(pid(), HER_SAMPLE, obx(12)))
    ada.sign("A")
    assert feed.send(message(pid(), "ORC|CA|P2|S2", kind="ORM^O01")).state == State.PASSED_OVER
    assert sending.reports_to_send(feed.lab, link, sending.OUTBOX)
    feed.send(DOUBTS[doubt])
    assert sending.reports_to_send(feed.lab, link, sending.OUTBOX) == []


@pytest.mark.on_both_databases
def test_she_waits_until_a_refused_message_about_her_sample_is_set_aside(ada, tmp_path):
    link, feed = set_link(ada.lab, outbox=tmp_path / "out"), Feed(as_the_link(ada))
    ordered = message(pid(), "ORC|NW|P1", kind="ORM^O01")
    line = feed.send(ordered, message(pid(), HER_SAMPLE, obx(12)), DOUBTS["cancelled by an order"])
    assert [each.state for each in feed.log] == [State.PASSED_OVER, State.READ, State.FAILED]
    assert [her.patient_id for her in waiting_women(ada.lab)] == ["A"]
    ada.sign("A")
    assert sending.reports_to_send(feed.lab, link, sending.OUTBOX) == []
    set_aside(ada.lab, [line.key], "It was sent in error")
    assert sending.reports_to_send(feed.lab, link, sending.OUTBOX)


@pytest.mark.parametrize("value", [41, 400])
def test_a_report_does_not_ask_its_reader_to_settle_a_held_row(ada, tmp_path, value):
    link = set_link(ada.lab, outbox=tmp_path / "out")
    Feed(ada.lab).send(result(14), result(value, "C"))
    ada.sign("A")
    (sent,) = sending.reports_to_send(ada.lab, link, sending.OUTBOX)
    assert (b"is checking a result." in sent.content, b"dismiss" in sent.content) == (True, False)


def test_each_report_on_one_sample_takes_the_place_of_the_one_before(ada, tmp_path):
    link, feed = set_link(ada.lab, outbox=tmp_path / "out"), Feed(ada.lab)
    found = []
    for sent in (result(14), result(41, "C"), result(13, date="20230601")):
        feed.send(sent)
        number = ada.sign("A").number
        (outgoing,) = sending.reports_to_send(ada.lab, link, sending.OUTBOX)
        sending.record_attempt(ada.lab, outgoing.line, State.SENT, "")
        found.append((number, *(hl7.parse(outgoing.content)[field] for field in ("OBR.F3.R1.C1", "OBR.F25"))))
    first, second, third = (each[0] for each in found)
    assert found == [(first, first, "F"), (second, first, "C"), (third, third, "F")]


def test_a_burst_is_not_read_a_message_at_a_time(ada, monkeypatch):
    rounds = []

    def slowly(lab):
        with lab.database.changing(Permission.RECEIVE, keep=False):
            rounds.append(time.sleep(0.1))
        return 1

    monkeypatch.setattr(link_running, "read_unread", slowly)
    set_link(ada.lab, listen=str(port := free_port()))
    with running(ada.lab):
        wait_for(lambda: rounds)
        send_over_mllp(port, *(result(12) for _ in range(40)))
        assert len(rounds) < 15


def test_a_sender_that_stalls_or_sends_too_much_holds_nobody_up(ada, monkeypatch):
    monkeypatch.setattr(mllp, "STALL_SECONDS", 2)
    monkeypatch.setattr(mllp, "LARGEST_FRAME", 10**6)
    set_link(ada.lab, listen=str(port := free_port()))
    with running(ada.lab), socket.create_connection(("127.0.0.1", port)) as stalled:
        stalled.sendall(b"\x0bMSH|^~\\&|")
        assert send_over_mllp(port, result(14) + "NTE|1||" + "a " * 150_000) == ["AA"]
        with socket.create_connection(("127.0.0.1", port)) as flooding, pytest.raises(ConnectionError):
            for _ in range(100):
                flooding.sendall(b"\x0b" + b"x" * 10**6)
        assert stalled.recv(10) == b""
        wait_for(lambda: states(ada.lab).count(State.FAILED) == 2)


def test_a_message_that_was_not_stored_is_rejected(ada, monkeypatch):
    def full(*_):
        raise RefusalError("The disk is full.")

    set_link(ada.lab, listen=str(port := free_port()))
    monkeypatch.setattr(receiving, "store", full)
    with running(ada.lab):
        assert (send_over_mllp(port, result(14)), states(ada.lab)) == (["AR"], [])


def test_the_inbox_reads_a_file_once_it_has_stopped_growing_and_again_if_it_grows(ada, tmp_path, monkeypatch):
    folder = tmp_path / "in"
    watcher = inbox.Inbox(ada.lab, set_link(ada.lab, inbox=folder))
    first, second = result(14), result(148, date="20230601")
    (folder / "a.hl7.tmp").write_text(result(15))
    (path := folder / "b.hl7").write_text(first + second[:-12], newline="")
    watcher.look()
    assert states(ada.lab) == []
    path.write_text(first, newline="")
    watcher.look()
    (folder / "read" / "b.hl7").write_text(first + second, newline="")
    watcher.look()
    assert states(ada.lab) == [State.UNREAD] * 2
    monkeypatch.setattr(inbox, "KEPT_SECONDS", 0)
    watcher.look()
    assert sorted(each.name for each in folder.rglob("*")) == ["a.hl7.tmp", "read"]
    monkeypatch.setattr(inbox, "ABANDONED_SECONDS", 0)
    (folder / ".DS_Store").write_text("icons")
    watcher.look()
    watcher.look()
    assert link_status(ada.lab).alerts == ["1 message waits for a person."]


def test_the_inbox_takes_a_workbook_and_enrols_nobody(ada, lab, tmp_path):
    link = set_link(ada.lab, inbox=(folder := tmp_path / "in"))
    rows = [COLUMNS.split(","), ["A", "1955-01-01", "2023-03-01", 14], ["Z", "1960-01-01", "2023-03-01", 15]]
    save_workbook(folder / "week.xlsx", {"Results": rows})
    (folder / "unclear.csv").write_text(table("A,1955-01-01,03/04/2023,4800\n"))
    for _ in range(2):  # as after a restart
        inbox.Inbox(ada.lab, link).look()
    read, failed = sorted(search_log(ada.lab), key=lambda line: line.state != State.READ)
    assert (failed.state, "critical" in failed.outcome, "1 new + 1 held back" in read.outcome) == (
        State.FAILED,
        True,
        True,
    )
    assert [row["patient_id"] for row in lab.export().rows if row["risk"]] == ["A"] * 3


def test_under_its_own_role_the_link_stores_a_files_results_and_leaves_its_outcomes_to_a_person(team, tmp_path):
    manager, link = team.service("manager"), team.lab("link")
    manager.paste("patient_id,date_of_birth\nA,1955-01-01\nB,1955-02-02\n")  # so the link's is the first import
    settings = set_link(manager.lab, inbox=(folder := tmp_path / "in"))
    rows = "A,1955-01-01,2023-03-01,4800,,\nB,1955-02-02,2023-03-01,14,case,2023-06-01\n"
    (folder / "week.csv").write_text(text := table(rows, more=",outcome,diagnosis_date"))
    inbox.Inbox(link, settings).look()
    (line,) = search_log(link)
    assert (line.state, "2 new" in line.outcome, "left out “outcome”" in line.outcome) == (State.FAILED, True, True)
    women = link.overview().worklist
    assert (women.is_urgent.tolist(), women.is_stopped.tolist()) == ([True, False], [False, False])
    manager.paste(text)
    assert link.overview().worklist.is_stopped.tolist() == [False, True]
    assert "whole" in check_lab(link, silent)


def test_under_its_own_role_the_link_completes_a_scans_answer_and_makes_the_scheduled_backup(
    team, tmp_path, monkeypatch
):
    monkeypatch.setattr(backup_encryption, "SCRYPT_COST", 2**10)
    manager, feed = team.service("manager"), Feed(team.lab("link"))
    manager.paste(table(yearly("A", "12 12 12 45")))
    set_link(manager.lab, listen="2575", id_authority="CITY")
    set_passphrase(manager.lab, key_pair(manager.lab, "four plain words here"))
    schedule_backups(manager.lab, tmp_path / "disk", silent)
    manager.record("A", "scan-normal", "2023-04-10")
    assert feed.her().need == Need.SCAN  # a second one, since her blood is still Elevated
    assert feed.send(result(12, date="20230410")).state == State.READ
    assert feed.her().need < Need.SCAN
    assert back_up_automatically(feed.lab, silent) == ""
    assert search_trail(feed.lab, kind="backup")[0].account == "link"


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--listen 0.0.0.0:2575", 2),
        ("--send lis.example:2575", 2),
        ("--listen 0.0.0.0:2575 --allow 0.0.0.0/0", 2),
        ("--listen 127.0.0.1:99999", 2),
        ("--listen 2575 --trust absent.pem --certificate absent.pem", 2),
        ("--listen 0.0.0.0:2575 --allow 192.0.2.7", 0),
    ],
)
def test_beyond_this_computer_it_needs_tls_or_an_audited_list(ada, lab, ovscreen, flags, status):
    assert ovscreen("link", "run", "--lab", lab.folder).status == 2
    assert ovscreen("link", "set", *flags.split(), "--lab", lab.folder).status == status
    assert (b"192.0.2.7" in lab.bytes(), ada.lab.settings().link.is_on) == (not status, not status)


def test_only_the_addresses_in_the_list_are_allowed():
    link = LinkSettings(listen="0.0.0.0:2575", allow=["192.0.2.0/28"])
    assert [link.allows(each) for each in ("192.0.2.7", "::ffff:192.0.2.7", "192.0.2.16")] == [True, True, False]
    assert not LinkSettings(send="localhost:2575").allows("192.0.2.7")


def certificate(path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={path.stem}")
    days = [dt.datetime.now(dt.UTC) + dt.timedelta(each) for each in (-1, 1)]
    made = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *days)
    made = made.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(made.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return str(path)


def test_with_tls_each_side_must_show_the_certificate_that_is_trusted(ada, tmp_path):
    ours, theirs, strangers = (certificate(tmp_path / f"{name}.pem") for name in ("ours", "theirs", "strangers"))
    port = free_port()
    # It sends to itself, and so meets a server whose certificate it does not trust.
    set_link(ada.lab, listen=str(port), send=str(port), certificate=ours, trust=theirs)
    ada.sign("A")

    def answer(shown):
        context = ssl.create_default_context(cafile=ours)
        if shown:
            context.load_cert_chain(shown)
        with context.wrap_socket(socket.create_connection(("127.0.0.1", port)), server_hostname="127.0.0.1") as line:
            try:
                line.sendall(b"\x0b" + result(14).encode() + b"\x1c\r")
                return line.recv(1000)
            except OSError:
                return b""

    with running(ada.lab):
        assert [b"MSA|AA" in answer(each) for each in (theirs, strangers, None)] == [True, False, False]
        wait_for(lambda: any("certificate" in line.outcome for line in search_log(ada.lab, "queued")))

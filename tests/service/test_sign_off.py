"""Issued reports, the audit trail, and what leaves the lab."""

import contextlib
import csv
import json
import re
import socket
import sqlite3

import pytest
from support.files import CLEAN, pdf_pages
from support.service import day, table, text_of, yearly
from support.studies import known_model

import resources
from engine.core.errors import RefusalError
from engine.core.formatting import to_day, today
from engine.core.progress import silent
from engine.domain.records import EventKind
from engine.pathway.calls import Need
from engine.pathway.worklist import SignOff
from engine.service.amendments import corrections
from engine.service.follow_up.recording import record_event
from engine.service.reporting.documents import set_logo
from engine.service.reporting.signing import authorise, find_report, routine_drafts
from engine.service.scoring.lab_rules import save_incidence, save_protocol
from engine.service.scoring.models import ModelFile, activate
from engine.service.upkeep.audit_trail import search_trail
from engine.store.permissions import system_account
from engine.triage.standing import Standing

pytestmark = pytest.mark.on_both_databases
OTHER_MODEL = resources.ROOT / "selftest" / "published-parameters.json"


def tamper(service, script):
    with contextlib.closing(sqlite3.connect(service.lab.database.backend.path)) as connection:
        connection.executescript(script)


def test_a_report_is_a_draft_until_signed_and_then_never_changes(service, ovscreen, tmp_path):
    service.add(CLEAN)
    assert "DRAFT" in text_of(service.report("0004560"))
    number = service.sign("0004560", "Phoned to the #clinic").number
    issued = service.report("0004560")
    assert "DRAFT" not in text_of(issued)
    assert re.search(rf"by A\. Signer \({service.lab.actor.account}\) on .*\d\d:\d\d\.", text_of(issued))
    assert re.search(r"Due \d+ \w+ \d{4}\. Comment: Phoned to the #clinic", text_of(issued))

    service.lab.change(name="Renamed", paper="letter", date_format="iso", protocol="nross", display_name="Another")
    ovscreen("activate", OTHER_MODEL, "--lab", service.lab.place, "--yes")
    service.add(CLEAN + "NEW,1950-01-01,2023-01-01,12,55\n")
    ovscreen("report", "--lab", service.lab.place, "--all", "--out", tmp_path / "out")
    written = {path.name: path for path in (tmp_path / "out").iterdir()}
    assert written.pop(f"0004560_2023-06-07_{number}.pdf").read_bytes() == issued
    assert ["DRAFT" in pdf_pages(path)[0] for path in written.values()] == [True] * 4


def test_what_a_report_says_is_frozen_as_numbers_and_codes(service):
    rows = "A,1955-01-01,2022-03-01,>5000,Ann Roe,S7,Ward 4\n"
    service.add(table(yearly("A", "12 13", tail=",Ann Roe,,"), rows, more=",name,sample_id,location"))
    first, listed = service.sign("A", "Phoned"), service.patient("A").listed
    data, (result,) = first.data, first.data.sample.results
    assert (data.patient_id, data.name, str(data.birth_date)) == ("A", "Ann Roe", "1955-01-01")
    assert (str(data.sample.date), data.sample.numbers, data.sample.locations) == ("2022-03-01", ("S7",), ("Ward 4",))
    assert (result.marker, result.qualifier, result.value, result.unit) == ("CA125", ">", 5000, "U/mL")
    assert (data.category, data.need, data.risk) == (Standing.SEVERE, Need.ASSESSMENT, listed.risk[0])
    assert (to_day(data.due), 0 < data.prior < 0.01, data.model.is_simulated) == (listed.due_day[0], True, True)
    assert (first.signature.person, first.signature.reason, data.replaces) == ("A. Signer", "Phoned", ())

    service.amend(corrections.correct_result, "A", day("2022-03-01"), "CA125", "14")
    second = service.sign("A").data
    assert (second.lead_result.value, second.category, second.replaces) == (14, Standing.NORMAL, (first.number,))
    assert find_report(service.lab, first.number).data == data


def test_a_new_visit_makes_a_new_draft_and_the_old_report_still_reprints(service, ovscreen, tmp_path):
    service.add(table(yearly("A", "12 13")))
    number, issued = service.sign("A").number, service.report("A")
    service.sample("A", "2022-03-01", 12)
    assert (service.patient("A").sign_off, service.patient("A").wrong_reports) == (SignOff.DRAFT, [])
    ovscreen("trace", number, "--lab", service.lab.place, "--out", tmp_path / "again.pdf")
    assert (tmp_path / "again.pdf").read_bytes() == issued


@pytest.mark.parametrize("row", ["A,1955-01-01,2020-09-01,30\n", "A,1955-01-01,2021-03-01,31\n"])
def test_an_import_that_changes_a_reported_risk_calls_for_an_amended_report(service, ovscreen, row):
    service.add(table(yearly("A", "12 13")))
    number, issued = service.sign("A").number, service.report("A")
    service.add(table(row), "--accept-changes")
    assert f"replaces report {number}" in text_of(service.report("A"))
    assert ovscreen("undo", "--lab", service.lab.place).status == 0
    assert service.report("A") == issued


@pytest.mark.parametrize("change", ["a result", "a stop"])
def test_what_has_changed_since_it_was_shown_is_not_signed(service, change):
    service.add(table(yearly("A", "12 13")))
    seen = service.patient("A").as_shown
    if change == "a result":
        service.sample("A", "2022-03-01", 90)
    else:
        record_event(service.lab, ["A"], EventKind.DEATH, today(), silent)
    with pytest.raises(RefusalError, match="since it was shown"):
        authorise(service.lab, seen, "A. Signer", "", silent)
    assert service.patient("A").reports == []


def test_only_routine_normals_are_signed_together(service, ovscreen):
    service.add(table(*(yearly(name, "12 12") for name in "ABHS"), yearly("E", "12 40"), yearly("W", "12 90")))
    service.add(table("H,1955-01-01,2022-03-01,1O\n", "S,1955-01-01,2022-03-01,40\n"))
    for date in ("2022-04-01", "2022-05-01"):
        service.sample("S", date, 11)
    service.sign("W")
    service.amend(corrections.correct_result, "W", day("2021-03-01"), "CA125", "12")
    assert [service.patient(name).page.badge.word for name in "SW"] == ["Normal"] * 2
    assert set(routine_drafts(service.lab).patient_id) == {"A", "B"}
    with pytest.raises(RefusalError, match="leaves out “E”"):
        authorise(service.lab, service.patient("A").as_shown | service.patient("E").as_shown, "A. Signer", "", silent)
    assert "Authorised 2 reports" in ovscreen("authorise", "--normals", "--lab", service.lab.place).err
    assert "been issued" in ovscreen("authorise", "--patient", "A", "--lab", service.lab.place).err


@pytest.mark.parametrize("later", ["report", "amendment", "event"])
def test_an_import_that_has_been_built_on_is_not_undone(service, ovscreen, later):
    service.paste(table(yearly("A", "12 13")))
    {
        "report": lambda: service.sign("A"),
        "amendment": lambda: service.amend(corrections.void_results, "A", day("2021-03-01"), []),
        "event": lambda: service.record("A", "withdrawal", "2021-06-01"),
    }[later]()
    before = service.bytes()
    assert ("cannot be undone" in ovscreen("undo", "--lab", service.lab.place).err, service.bytes()) == (True, before)


def test_a_report_traces_to_its_cells_model_and_signer_after_they_have_changed(service, ovscreen):
    service.add(table(yearly("A", "12 13.0")), name="march.csv")
    number = service.sign("A").number
    service.amend(corrections.correct_result, "A", day("2021-03-01"), "CA125", "31", reason="Digits exchanged")
    traced = ovscreen("trace", number.lower(), "--lab", service.lab.place).out
    with service.lab.database.reading() as connection:
        assert service.lab.scorer(connection).fingerprint in traced
    assert re.search(r"1 Mar 2021\tCA125 13\t“13.0”\tmarch.csv \(\w{8}\), cell D3", traced)
    assert ("A. Signer" in traced, "Digits exchanged" in traced) == (True, True)


@pytest.mark.in_a_folder_only
def test_data_models_protocols_reports_and_exports_are_all_audited(service, ovscreen, tmp_path):
    lab = service.lab
    service.add(CLEAN, name="week.csv")
    start = len(search_trail(lab))
    protocol = lab.overview().protocols["ukctocs"].model_dump()
    protocol["elevated"]["one_in"] = 400
    save_protocol(lab, protocol)
    ovscreen("activate", OTHER_MODEL, "--lab", lab.folder, "--yes")
    service.sign("0000123")
    service.export()
    ovscreen("report", "--lab", lab.folder, "--patient", "0004560", "--out", tmp_path)
    ovscreen("audit", "--lab", lab.folder, "--out", tmp_path / "audit.csv")
    records = list(csv.DictReader((tmp_path / "audit.csv").read_text(encoding="utf-8-sig").splitlines()))
    kinds = [record["kind"] for record in records[start:]]
    assert kinds == ["protocol", "model", "model", "setting", "report", "export", "export"]
    assert "ukctocs › elevated › one_in: 500.0 → 400.0" in records[start]["summary"]
    assert ("week.csv" in records[0]["summary"], records[-1]["patient_id"]) == (True, "0004560")
    assert {record["account"] for record in records} == {system_account()}
    assert [record.kind for record in search_trail(lab, "0004560")] == ["export"]
    assert search_trail(lab, "%") == []


@pytest.mark.in_a_folder_only
@pytest.mark.parametrize(
    ("statement", "trigger", "said"),
    [
        ("UPDATE audit SET account = 'other' WHERE id = 2", "audit_no_update", "at record 2"),
        ("DELETE FROM audit WHERE id = 2", "audit_no_delete", "at record 3"),
        ("UPDATE report_data SET content = '{}'", "report_data_no_update", "altered outside OvScreen"),
        ("UPDATE report_files SET pdf = x'00'", "report_files_no_update", "copy of report R1"),
    ],
)
def test_the_trail_and_reports_refuse_edits_and_show_those_that_are_forced(service, ovscreen, statement, trigger, said):
    service.add(table(yearly("A", "12")))
    service.sign("A")
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        tamper(service, statement)
    assert ovscreen("check", "--lab", service.lab.place).status == 0
    tamper(service, f"DROP TRIGGER {trigger}; {statement}")
    assert said in ovscreen("check", "--lab", service.lab.place).err


def test_a_pseudonymised_export_names_nobody_and_scores_the_same(service, ovscreen, tmp_path):
    rows = [yearly(f"MRN-{n}", f"12 13 {10 * n}", tail=f",Ann Roe{n},S{n},Leeds,case,2023-05-05") for n in range(1, 7)]
    rows.append("MRN-1,1955-01-01,2023-03-01,pending per Ann,Ann Roe1,,Leeds,case,2023-05-05\n")
    service.add(table(*rows, more=",name,lot,site,outcome,diagnosis_date"))
    paths = [tmp_path / "one.csv", tmp_path / "two.csv"]
    for path in paths:
        ovscreen("export", "--lab", service.lab.place, "--pseudonymised", "--out", path)
    text = paths[0].read_text()
    assert text == paths[1].read_text()
    assert not re.search(r"MRN|Ann|Leeds|\d{4}-\d\d-\d\d|\.csv", text)
    shared = list(csv.DictReader(text.splitlines()))
    assert {(row["outcome"], row["diagnosis_age"]) for row in shared} == {("case", "68.339")}
    again = [float(risk or 0) for risk in ovscreen("score", paths[0]).column("risk")]
    assert again == pytest.approx([float(row["risk"] or 0) for row in shared], rel=0.01)


def test_the_risk_for_her_age_follows_a_recalibration(service):
    service.add(table(yearly("A", "12")))
    recalibrated = known_model() | {"recalibration": {"intercept": 0.2, "slope": 0.8, "level": 3}}
    activate(service.lab, ModelFile.of(json.dumps(recalibrated).encode(), "local.json"))
    service.add(table(yearly("B", "12")))
    assert [service.patient(name).page.prior for name in "AB"] == ["1 in 2,100", "1 in 690"]


def test_edited_figures_are_used_from_then_on_and_not_credited_to_their_source(service):
    service.add(table(yearly("A", "12")))
    incidence = service.lab.overview().incidence.model_dump()
    save_incidence(service.lab, incidence | {"per_100000": {"30": "100"}})
    service.add(table(yearly("B", "12")))
    assert [service.patient(name).page.prior for name in "AB"] == ["1 in 2,100", "1 in 1,000"]
    assert "Edited by the lab from: Public Health" in text_of(service.report("B"))
    assert ["nearest band" in dict(service.patient(name).page.method)["Incidence"] for name in "AB"] == [False, True]
    with pytest.raises(RefusalError, match="BRCA1"):
        save_incidence(service.lab, incidence | {"cumulative_percent": {}, "groups": {}})
    protocol = service.lab.overview().protocols["nross"].model_dump()
    for change in ({"one_in": 9000}, {"weeks": 60}):
        with pytest.raises(RefusalError):
            save_protocol(service.lab, protocol | {"elevated": protocol["elevated"] | change})


def test_the_date_format_reaches_the_report_and_a_broken_logo_does_not(service):
    service.add(table(yearly("A", "12")))
    service.lab.change(date_format="mdy")
    with pytest.raises(RefusalError, match="damaged"):
        set_logo(service.lab, "logo.png", b"\x89PNG and no more")
    assert "Due 03/01/2021" in text_of(service.report("A"))


@pytest.mark.in_a_folder_only
def test_a_weeks_commands_open_no_socket_and_write_no_log(service, ovscreen, tmp_path, monkeypatch, caplog):
    opened, folder = [], service.lab.folder
    monkeypatch.setattr(socket.socket, "__init__", lambda *arguments, **options: opened.append(arguments))
    caplog.set_level("INFO")
    service.add(CLEAN)
    for command in (
        ["authorise", "--normals", "--name", "A. Signer"],
        ["recall", "overdue", "--out", tmp_path / "recall.pdf"],
        ["quality"],
        ["backup", "--out", tmp_path / "lab.ovbackup", "--no-passphrase"],
    ):
        assert ovscreen(*command, "--lab", folder).status == 0
    assert (opened, "0004560" in caplog.text) == ([], False)
    assert {path.suffix for path in folder.rglob("*.*")} == {".sqlite", ".ovbackup"}
    assert "0004560" in pdf_pages(tmp_path / "recall.pdf")[0]

"""Every column has a meaning, or is set aside, once. Until then, reassurance waits."""

import gzip
import shlex

import pytest
from support.files import TESTS, weekly_export
from support.service import table, yearly

from engine.domain.details import Detail

pytestmark = pytest.mark.on_both_databases


def with_column(header, cell, other=""):
    return table(yearly("A", "12 13", tail=f",{cell}"), yearly("B", "14 15", tail=f",{other}"), more=f",{header}")


def test_reassurance_waits_until_the_printed_command_is_run(lab, service, run, ovscreen, tmp_path):
    assert lab.add(weekly_export(1)).status == 0
    assert run("letters", "result", "--out", tmp_path / "out").status == 3
    outcome = run("authorise", "--normals", "--name", "A. Signer")
    assert (outcome.status, service.patient("RX4100").current_report) == (3, None)
    assert len(run("waiting").rows) == 12
    assert ovscreen(*shlex.split(outcome.err.rpartition("run: ovscreen ")[2].splitlines()[0])).status == 0
    assert dict(service.patient("RX4102").page.facts)["Risk group"] == "BRCA1 carrier"
    meanings = {row["column"]: row["meaning"] for row in run("columns").rows}
    assert (len(meanings), meanings["Fam Var"], meanings["Set"], meanings["DOB"]) == (
        25,
        "risk_group",
        "ignore",
        "date_of_birth",
    )
    assert (run("authorise", "--normals", "--name", "A. Signer").status, run("waiting").rows) == (0, [])
    assert service.patient("RX4100").current_report
    assert run("check").status == 0


def test_a_column_is_known_by_its_name_among_any_others(lab, run):
    lab.add(with_column("Osasto", "K4"), "--ignore", "Osasto")
    lab.add("ID,Age,OSASTO,CA125,Uusi\nC,60,K5,12,x1\n")
    assert [row["column"] for row in run("columns").rows if row["meaning"] == "unsettled"] == ["Uusi"]


def test_a_flag_is_raised_and_her_letter_goes_while_a_column_is_unsettled(lab, service, run, tmp_path):
    assert "Flagged: A" in lab.add(table("A,1955-01-01,2026-12-01,>150,K4\n", more=",Osasto")).err
    service.sign("A")
    assert "Wrote 1 letter" in run("letters", "result", "--out", tmp_path / "out").err


@pytest.mark.parametrize(
    ("cell", "meaning", "answers", "result"),
    [
        ("LT", "qualifier", [], "<13"),
        ("7", "qualifier", ["--answer", "sign:outo:7=above"], ">13"),
        ("1:10", "dilution", ["--answer", "dilution:outo=multiply"], "130"),
    ],
)
def test_a_meaning_given_later_rewrites_the_stored_results(lab, run, cell, meaning, answers, result):
    lab.add(table(yearly("A", "13", tail=f",{cell}"), yearly("B", "14 15", tail=","), more=",Outo"))
    assert run("columns", "--set", f"Outo={meaning}", *answers).status == 0
    assert lab.export().column("CA125") == [result, "14", "15"]


def test_a_later_meaning_gives_details_dates_and_doubts(lab, service, run):
    rows = "A,1955-01-01,2021-01-01,12,2021-02-15,040 123 4567,\nB,1955-01-01,2021-01-01,13,2021-01-01,,Wrong patient\n"
    lab.add(f"ID,DOB,Date,CA125,Otettu,Puhelin,Huom\n{rows}", "--answer", "cell:huom:wrong-patient=hold")
    run("columns", "--set", "Otettu=sample_date", "--set", "Puhelin=phone", "--set", "Huom=comment")
    assert lab.export().of("A")[0]["sample_date"] == "2021-02-15"
    assert service.patient("A").details[Detail.PHONE].value == "040 123 4567"
    assert [row.patient_id for row in service.lab.overview().held_rows] == ["B"]


@pytest.mark.parametrize(
    "listing",
    [
        "ID,Deceased\nA,Y\n",
        "ID,DOB,Status\nA,1955-01-01,Deceased\n",
        "ID,Date withdrawn\nA,2024-01-01\n",
        "ID,Cancer site\nA,Ovary\n",
        "ID,DOB,Histology\nA,1955-01-01,High-grade serous\n",
        "ID,DOB,Diagnosis\nA,1955-01-01,Ovarian cancer\n",
        "ID,DOB,Kuolinpäivä\nA,1955-01-01,2024-01-01\n",
    ],
)
def test_no_reminder_goes_while_a_source_says_that_she_may_have_gone(lab, run, tmp_path, listing):
    lab.add(table(yearly("A", "12"), yearly("B", "13")))
    assert lab.add(listing).status == 0
    run("letters", "reminder", "--out", tmp_path / "out")
    assert ([path.name[0] for path in tmp_path.glob("out/*")], run("waiting").column("patient_id")) == (["B"], ["A"])


def test_recording_the_death_ends_her_wait(lab, service, run):
    lab.add(table(yearly("A", "12")))
    lab.add("ID,Date of death\nA,2024-01-01\n")
    service.record("A", "death", "2024-01-01")
    assert run("waiting").rows == []


@pytest.mark.in_a_folder_only
def test_scoring_a_file_names_such_columns_and_asks_only_where_their_values_give_cause(score):
    quiet, telling = score(with_column("Outo", "K4", "K5")), score(with_column("Outo", "BRCA2"))
    assert (quiet.status, "no known meaning: “Outo”" in quiet.err) == (0, True)
    assert (telling.status, '--map risk_group="Outo"' in telling.err) == (3, True)


@pytest.mark.in_a_folder_only
def test_an_upgrade_sets_aside_the_columns_that_were_met_but_for_a_gene_or_a_death(lab, service, run):
    lab.folder.mkdir()
    (lab.folder / "lab.sqlite").write_bytes(
        gzip.decompress((TESTS / "upgrades" / "columns-0.2.0.ovbackup").read_bytes())
    )
    meanings = {row["column"]: row["meaning"] for row in run("columns").rows}
    assert [meanings[name] for name in ("Gene", "Osasto", "DEATHDATE")] == ["unsettled", "ignore", "unsettled"]
    outcome = run("authorise", "--normals", "--name", "A. Signer")
    assert (outcome.status, "--set Gene=risk_group --set DEATHDATE=death" in outcome.err) == (3, True)
    run("columns", "--set", "Gene=risk_group", "--set", "DEATHDATE=death")
    assert dict(service.patient("carrier").page.facts)["Risk group"] == "BRCA1 carrier"
    assert (run("waiting").column("patient_id"), run("check").status) == (["dead"], 0)


def test_a_code_that_is_explained_after_its_column_rewrites_the_result_too(lab, run):
    lab.add(table(yearly("A", "13", tail=",7"), more=",Outo"))
    assert [run("columns", "--set", "Outo=sign").status, run("held", "answer", "sign:outo:7=above").status] == [3, 0]
    assert lab.export().column("CA125") == [">13"]


def test_words_in_any_language_replace_no_address(lab, service):
    lab.add(table(yearly("A", "12", tail=",1 Oak Road,Otley"), more=",Address,Town"))
    outcome = lab.add(table(yearly("A", "13", 2021, ",Osoite puuttuu,Otley"), more=",Address,Town"))
    assert "Her address is kept" in outcome.err
    assert service.patient("A").details[Detail.ADDRESS].value == "1 Oak Road, Otley"


@pytest.mark.parametrize(
    ("header", "meaning", "question"),
    [
        ("Not deceased", "death", "code:not-deceased:n="),
        ("BRCA1 negative", "risk_group", "group:brca1-negative-n-"),
        ("BRCA1 tested", "risk_group", "group:brca1-tested-y-"),
    ],
)
def test_yes_and_no_are_asked_about_under_a_header_that_may_turn_them_round(lab, header, meaning, question):
    outcome = lab.add(f"ID,Age,CA125,{header}\nA,60,12,Y\nB,61,13,N\n", "--map", f"{meaning}={header}")
    assert question in outcome.err

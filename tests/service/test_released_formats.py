"""Labs and models that released versions wrote. Every later version must open them, and they are never remade."""

import csv
import hashlib
import json
import shutil

import pytest
from support.files import TESTS
from support.kill_runs import query
from support.service import Service, day, text_of

from engine.core.formatting import one_in
from engine.service.amendments import corrections
from engine.service.reporting.documents import issued_document
from engine.service.reporting.signing import find_report

RELEASES = sorted(path.parent for path in (TESTS / "formats").glob("*/expected.json"))
TRIGGERS = "SELECT name FROM sqlite_master WHERE type = 'trigger' ORDER BY name"


def test_there_is_a_released_format():
    assert RELEASES


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
@pytest.mark.parametrize("source", ["folder", "backup"])
def test_a_released_lab_opens_with_its_risks_and_reports_and_can_be_worked_in(
    lab, ovscreen, monkeypatch, release, source
):
    expected, service = json.loads((release / "expected.json").read_text(encoding="utf-8")), Service(lab)
    if source == "folder":
        shutil.copytree(release / "lab", lab.folder)
    else:
        monkeypatch.setenv("OVSCREEN_PASSPHRASE", expected["passphrase"])
        assert ovscreen("restore", release / "lab.ovbackup", "--lab", lab.folder).status == 0
    assert lab.export().rows == list(
        csv.DictReader((release / "export.csv").read_text(encoding="utf-8-sig").splitlines())
    )
    assert ovscreen("check", "--lab", lab.folder).status == 0
    assert {name for (name,) in query(lab.folder / "lab.sqlite", TRIGGERS)} >= set(expected["triggers"])
    for number, digest in expected["reports"].items():
        assert hashlib.sha256(issued_document(service.lab, find_report(service.lab, number)).pdf).hexdigest() == digest
    for number, verdict, sample in query(lab.folder / "lab.sqlite", "SELECT number, verdict, sample FROM reports"):
        report = find_report(service.lab, number)
        data, printed = report.data, text_of(issued_document(service.lab, report).pdf)
        assert (data.verdict, str(data.sample.date) in report.file_name) == (verdict, True), sample
        assert all(words in printed for words in (data.lead_result.text, one_in(data.prior), data.model.sha256[:8]))
        assert all(f"replaces report {replaced}" in printed for replaced in data.replaces)
    for patient_id, (need, due) in expected["needs"].items():
        assert service.needs(patient_id) == (need, due)
    for patient_id in set(lab.export().column("patient_id")):  # a woman who is only enrolled has no report
        assert patient_id in text_of(service.report(patient_id))
    service.sample("A", "2024-03-01", 12)
    assert len(service.amend(corrections.correct_result, "A", day("2020-03-01"), "CA125", "11").reports) == 1


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_released_model_gives_the_scores_that_it_gave(ovscreen, release):
    expected = json.loads((release / "expected.json").read_text(encoding="utf-8"))
    for name, risks in expected["models"].items():
        scored = ovscreen("score", release / "results.csv", "--model", release / name)
        assert list(map(float, scored.column("risk"))) == pytest.approx(risks, rel=1e-3)

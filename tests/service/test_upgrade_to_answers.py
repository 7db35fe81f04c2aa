"""A lab that release 0.2.0 made: each woman whom it had let go quiet is listed, once."""

import gzip

import pytest
from support.files import TESTS
from support.service import day

from engine.core.progress import silent
from engine.pathway.calls import Need
from engine.service.amendments import corrections
from engine.service.follow_up.outcomes import Cancer, record_outcome
from engine.service.follow_up.recall import urgent_women
from engine.service.upkeep import upgrading_answers
from engine.service.upkeep.checking import check_lab


@pytest.fixture
def old_lab(service, monkeypatch):
    """tests/upgrades/make_answers.py says who is in it. It has not been opened yet."""
    monkeypatch.setattr(upgrading_answers, "today", lambda: day("2027-01-01"))
    service.lab.folder.mkdir()
    backup = TESTS / "upgrades" / "answers-0.2.0.ovbackup"
    service.lab.database.backend.path.write_bytes(gzip.decompress(backup.read_bytes()))
    return service


def test_each_woman_whom_todays_rules_would_have_kept_is_listed(old_lab):
    notice = old_lab.export().err
    assert "1 woman withdrawn with a request open (withdrawn)" in notice
    assert "Check that the cancer was ovarian for ovary:" in notice
    assert old_lab.lab.settings().upgrade.recalled == {
        "withdrawn": ["withdrawn"],
        "worse": ["corrected", "joined"],
        "phoned": ["phoned"],
        "unknown-site": ["appendix"],
        "histology": ["operated"],
    }
    assert set(urgent_women(old_lab.lab).patient_id) == {"withdrawn", "corrected", "joined", "phoned", "appendix"}
    assert {old_lab.needs(her)[0] for her in ("left", "ovary", "case", "operated-long-ago")} == {Need.STOPPED}
    assert "whole" in check_lab(old_lab.lab, silent)


def test_they_can_be_answered_and_an_old_answer_is_bound_from_then_on(old_lab):
    old_lab.record("joined", "assessed", "2022-06-01")
    record_outcome(old_lab.lab, "appendix", Cancer(day("2022-04-01"), "other"))
    assert [old_lab.needs(her)[0] for her in ("joined", "appendix")] == [Need.ROUTINE, Need.ASSESSMENT]
    assert old_lab.patient("appendix").facts.outcome[0] == "control"
    old_lab.amend(corrections.correct_result, "assessed", day("2022-03-01"), "CA125", "316")
    assert (old_lab.needs("assessed")[0], "whole" in check_lab(old_lab.lab, silent)) == (Need.ASSESSMENT, True)

"""A virus scanner holds a new file, so that for a while it can be neither renamed nor deleted."""

from pathlib import Path

import pytest

from engine.cli.labs import lab_at
from engine.core import folders
from engine.core.errors import RefusalError
from engine.core.outputs import write_bytes


@pytest.fixture
def scanner(monkeypatch):
    def hold(method, times):
        usual, refusals = getattr(Path, method), iter(range(times))

        def held(path, *given, **more):
            if path.name.startswith(".ovscreen-") and path.exists() and next(refusals, None) is not None:
                raise PermissionError(13, "Access is denied")
            return usual(path, *given, **more)

        monkeypatch.setattr(Path, method, held)

    monkeypatch.setattr(folders, "SCANNER_WAITS", (0, 0, 0))
    return hold


def test_writing_waits_for_the_scanner_but_not_for_ever(scanner, tmp_path):
    scanner("replace", 3)
    write_bytes(path := tmp_path / "out" / "report.pdf", b"first")
    scanner("replace", 99)
    with pytest.raises(RefusalError, match="could not be written"):
        write_bytes(path, b"second")
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"first"]


def test_a_restore_that_is_done_is_reported_as_done(scanner, lab, ovscreen, tmp_path):
    def enrol(her):
        ovscreen("enrol", her, "--born", "1960-01-01", "--lab", lab.folder)

    enrol("KEPT")
    assert (
        ovscreen("backup", "--out", backup := tmp_path / "b.ovbackup", "--no-passphrase", "--lab", lab.folder).status
        == 0
    )
    enrol("LATER")
    scanner("unlink", 99)
    assert ovscreen("restore", backup, "--replace", "--lab", lab.folder).status == 0
    assert list(lab_at(lab.folder).overview().worklist.patient_id) == ["KEPT"]

"""Files written for the user: their text is kept, and none takes the place of a lab's own."""

import csv
import io
import os
import signal
import subprocess
import sys
import tempfile

import numpy as np
import pytest
from support.files import CLEAN, LAB_FILES

from engine.core.folders import data_folder, use_private_temporary_folder
from engine.core.outputs import write_csv
from engine.core.progress import silent


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".sqlite"}


@pytest.mark.parametrize("name", ["lab.sqlite", "LAB.sqlite", "lab.sqlite-journal", "backups/../lab.sqlite", "backup"])
@pytest.mark.parametrize("command", ["fit", "draws"])
def test_a_command_refuses_to_write_over_a_lab(lab, ovscreen, cohort, tmp_path, name, command):
    lab.add(CLEAN)
    before, files = lab.export().rows, files_of(lab.folder)
    out = next((lab.folder / "backups").iterdir()) if name == "backup" else lab.folder / name
    arguments = {
        "fit": ("fit", cohort, "--method", "peb", "--out", out),
        "draws": ("fit", cohort, "--out", tmp_path / "m.ovmodel", "--draws", out),
    }
    outcome = ovscreen(*arguments[command])
    assert (outcome.status, "own files" in outcome.err) == (2, True)
    assert (lab.export().rows, files_of(lab.folder)) == (before, files)


def test_a_backup_does_not_replace_an_automatic_one(lab, ovscreen):
    lab.add(CLEAN)
    files = files_of(lab.folder)
    outcome = ovscreen("backup", "--lab", lab.folder, "--out", next(lab.folder.glob("backups/*")), "--no-passphrase")
    assert (outcome.status, "own files" in outcome.err, files_of(lab.folder)) == (2, True, files)


def test_a_link_to_a_labs_folder_is_no_way_round(lab, ovscreen, cohort, tmp_path):
    lab.add(CLEAN)
    stored = lab.bytes()
    (tmp_path / "link").symlink_to(lab.folder / "backups")
    out = tmp_path / "link" / next((lab.folder / "backups").iterdir()).name
    assert (ovscreen("fit", cohort, "--method", "peb", "--out", out).status, lab.bytes()) == (2, stored)


def test_a_new_file_can_still_go_in_a_labs_folder(lab, ovscreen):
    lab.add(CLEAN)
    for out in (lab.folder / "friday.ovbackup", lab.folder / "backups" / "friday.ovbackup"):
        assert (ovscreen("backup", "--lab", lab.folder, "--out", out, "--no-passphrase").status, out.exists()) == (
            0,
            True,
        )


def test_any_text_comes_back_from_a_csv_as_it_was():
    texts, stream = ["plain", "a,b", 'say "no"', "two\nlines", "a\rb", "", " é "], io.StringIO(newline="")
    write_csv(stream, {'the "text", so': np.array(texts, dtype=object), "n": np.arange(7.0)}, silent)
    stream.seek(0)
    assert list(csv.reader(stream)) == [['the "text", so', "n"], *([text, f"{n}.0"] for n, text in enumerate(texts))]


KILLED_WHILE_EXPORTING = """
import os, signal, sys
from pathlib import Path
import numpy as np
from engine.core.outputs import write_table

def progress(stage, done):
    if done > 0.5:
        os.kill(os.getpid(), signal.SIGKILL)

write_table(Path(sys.argv[1]), {"name": np.array(["Ada Example"] * 6000, dtype=object)}, progress)
"""
posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows has neither modes nor SIGKILL")


@posix_only
def test_a_kill_while_a_workbook_is_written_leaves_no_name_anywhere(tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    command = [sys.executable, "-c", KILLED_WHILE_EXPORTING, tmp_path / "out" / "all.xlsx"]
    assert subprocess.run(command, env=os.environ | {"TMPDIR": str(temporary)}).returncode == -signal.SIGKILL
    assert (list(temporary.iterdir()), set(files_of(tmp_path).values())) == ([], {b""})


def test_no_command_of_a_lab_makes_a_temporary_file(lab, ovscreen, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    os.utime(temporary, (0, 0))  # even a file that is removed again would change this
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    monkeypatch.setenv("TMPDIR", str(temporary))
    lab.add(CLEAN)
    for command in (
        ["export", "--out", tmp_path / "all.xlsx"],
        ["recall", "overdue", "--out", tmp_path / "overdue.xlsx"],
        ["audit", "--out", tmp_path / "audit.xlsx"],
        ["report", "--patient", "0004560", "--out", tmp_path / "reports"],
        ["backup", "--out", tmp_path / "lab.ovbackup", "--no-passphrase"],
        ["restore", tmp_path / "lab.ovbackup", "--replace"],
    ):
        assert ovscreen(*command, "--lab", lab.folder).status == 0
    assert temporary.stat().st_mtime == 0


@posix_only
def test_the_window_spools_in_a_private_folder_and_clears_what_was_left_there(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setenv("TMPDIR", tempfile.gettempdir())
    use_private_temporary_folder()
    folder = data_folder() / "temporary"
    for name in ("old", "new"):
        (folder / name).touch()
    os.utime(folder / "old", (0, 0))
    use_private_temporary_folder()
    assert os.environ["TMPDIR"] == tempfile.gettempdir() == str(folder)
    assert ([each.name for each in folder.iterdir()], folder.stat().st_mode & 0o777) == (["new"], 0o700)


@posix_only
def test_a_folder_of_reports_is_private_unless_it_has_another_use(lab, ovscreen, tmp_path):
    lab.add(CLEAN)
    for name in ("empty", "in use"):
        (tmp_path / name).mkdir()
        (tmp_path / name).chmod(0o755)
    (tmp_path / "in use" / "notes.txt").touch()
    for name in ("new/week 1", "empty", "in use"):
        assert ovscreen("report", "--patient", "0004560", "--out", tmp_path / name, "--lab", lab.folder).status == 0
    modes = [(tmp_path / name).stat().st_mode & 0o777 for name in ("new", "new/week 1", "empty", "in use")]
    assert modes == [0o700, 0o700, 0o700, 0o755]


def test_every_number_is_written_as_python_spells_it():
    random = np.random.default_rng(1)
    edges = [0.0, -0.0, 1.0, 1e-4, 9.999e-5, 1e-5, 1e15, 1e15 - 1, 1e16, 5e-324, np.inf, -np.inf, np.nan]
    sizes = 10.0 ** random.integers(-9, 19, 9000)
    values = np.concatenate([edges, random.normal(size=9000) * sizes, random.uniform(0, 99, 999).round(3), sizes])
    write_csv(stream := io.StringIO(), {"row": np.arange(len(values)), "value": values}, silent)
    expected = [f"{row},{'' if np.isnan(value) else repr(value)}" for row, value in enumerate(values.tolist())]
    assert stream.getvalue().splitlines() == ["row,value", *expected]


@pytest.mark.skipif(os.name != "nt", reason="only Windows has access lists")
@pytest.mark.parametrize("name", ["new", "empty"])
def test_a_lab_on_windows_takes_no_access_from_the_folder_above(ovscreen, tmp_path, name):
    def access(path, *change):
        return subprocess.run(["icacls", path, *change], capture_output=True, check=True).stdout

    (tmp_path / "empty").mkdir()
    access(tmp_path, "/grant", "*S-1-1-0:(OI)(CI)R")  # Everyone
    assert ovscreen("import", LAB_FILES / "clean.csv", "--lab", tmp_path / name).status == 0
    for path in (tmp_path / name, tmp_path / name / "lab.sqlite"):
        assert access(path).count(b":(") == 4  # the user, the owner, the system and administrators

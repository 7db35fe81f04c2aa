"""Files written for the user: their text is kept, and none takes the place of a lab's own."""

import csv
import io

import numpy as np
import pytest
from support.files import CLEAN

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
    outcome = ovscreen("backup", "--lab", lab.folder, "--out", next((lab.folder / "backups").iterdir()))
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
        assert (ovscreen("backup", "--lab", lab.folder, "--out", out).status, out.exists()) == (0, True)


def test_any_text_comes_back_from_a_csv_as_it_was():
    texts, stream = ["plain", "a,b", 'say "no"', "two\nlines", "a\rb", "", " é "], io.StringIO(newline="")
    write_csv(stream, {'the "text", so': np.array(texts, dtype=object), "n": np.arange(7.0)}, silent)
    stream.seek(0)
    assert list(csv.reader(stream)) == [['the "text", so', "n"], *([text, f"{n}.0"] for n, text in enumerate(texts))]

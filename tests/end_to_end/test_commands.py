"""The commands' names, columns and exit statuses, which labs' scripts rely on."""

import datetime as dt
import subprocess
import sys

import openpyxl
import pytest
from support.files import CLEAN, LAB_FILES, TESTS, history

from engine.core.folders import default_lab_folder
from engine.core.progress import silent
from engine.domain.disease import usual_disease
from engine.service.imports.template import save_template

MAIN = TESTS.parent / "main.py"


def test_every_column_is_always_there(score):
    columns = "patient_id,sample_date,age,CA125,HE4,score,risk,category,action,next_due,notes"
    assert score(history("12")).out.splitlines()[0] == columns


def test_the_starters_caution_and_the_count_of_rows_go_to_standard_error(score):
    outcome = score(CLEAN)
    assert "12 rows" in outcome.err
    assert "simulated data" in outcome.err


def test_a_named_output_is_replaced_and_a_workbook_has_real_dates_and_numbers(score, tmp_path):
    path = tmp_path / "scores.xlsx"
    path.write_text("old")
    assert score(CLEAN, "--out", path).out == ""
    book = openpyxl.load_workbook(path)
    assert [cell.value for cell in book["Results"][2]][:4] == ["0000123", dt.datetime(2021, 2, 3), 62.894, 12.1]
    assert "simulated" in book["About"]["A1"].value


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["score", "absent.csv"], "does not exist"),
        (["score", "."], "is a folder"),
        (["score", "{file}", "--out", "scores.pdf"], ".csv or .xlsx"),
        (["score", "{file}", "--out", "{file}"], "is the file being read"),
        (["score", "{file}", "--out", "{file}/x.csv"], "could not be written"),
        (["score", "{file}", "--protocol", "mine"], "no protocol “mine”"),
        (["score", "{file}", "--model", "{file}"], "cannot be used"),
        (["score", "{file}", "--map", "age"], "joined by “=”"),
        (["score", "{file}", "--date-order", "ydm"], "dmy"),
        (["import", "{file}", "--lab", "{file}"], "cannot be used"),
        (["report", "--out", "reports"], "--patient ID or --all"),
        (["frobnicate"], "No such command"),
    ],
)
def test_misuse_is_refused_with_its_cause_and_nothing_is_written(
    ovscreen, text_file, tmp_path, monkeypatch, arguments, said
):
    monkeypatch.chdir(tmp_path)
    path = text_file(CLEAN)
    outcome = ovscreen(*(argument.format(file=path) for argument in arguments))
    assert (outcome.status, outcome.out) == (2, "")
    assert said in outcome.err
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], CLEAN)


def test_an_unknown_patient_is_refused_before_any_report_is_written(lab, ovscreen, tmp_path):
    lab.add(CLEAN)
    outcome = ovscreen(
        "report", "--lab", lab.folder, "--patient", "0000123", "--patient", "123", "--out", tmp_path / "r"
    )
    assert (outcome.status, (tmp_path / "r").exists()) == (2, False)


def test_the_template_can_be_filled_in_and_imported(ovscreen, tmp_path):
    path = tmp_path / "template.xlsx"
    save_template(path, usual_disease(), silent)
    book = openpyxl.load_workbook(path)
    book["Results"].append(["007", "Ann", dt.date(1960, 1, 1), dt.date(2020, 1, 1), "<2", 55, "post", "BRCA2"])
    book.save(path)
    outcome = ovscreen("score", path)
    assert (outcome.status, outcome.column("patient_id"), "ignored" in outcome.err) == (0, ["007"], False)


def test_with_no_display_the_demo_lists_the_worst_and_writes_their_reports_apart_from_real_data(ovscreen, tmp_path):
    outcome = ovscreen("demo")
    assert "simulated" in outcome.out
    assert "Severe" in outcome.out.splitlines()[3]
    assert len(list((tmp_path / "home" / "demo-reports").glob("SIM-*.pdf"))) == 10
    assert not default_lab_folder().exists()


def test_the_self_test_passes_from_another_folder(tmp_path):
    finished = subprocess.run([sys.executable, MAIN, "self-test"], cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert [line.split()[0] for line in finished.stdout.splitlines()] == ["ok"] * 8


def test_the_self_test_fails_when_the_kernels_are_wrong(monkeypatch, tmp_path):
    from engine.methods.changepoint import scale
    from engine.service.self_test import SelfTest

    monkeypatch.setattr(scale, "LOG_OFFSET", 3.0)
    with pytest.raises(AssertionError, match="a score is out"):
        SelfTest(tmp_path).kernels()


def test_scoring_loads_nothing_that_only_a_lab_a_fit_or_the_compiler_needs():
    probe = "import sys, ovscreen_gui.launcher as l; assert not l.run_command(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", probe, "score", LAB_FILES / "clean.csv"]
    for _ in range(2):  # the first may have to compile
        loaded = set(subprocess.check_output(command, text=True).split())
    assert "numba" in loaded
    assert not loaded & {"sqlalchemy", "typst", "onnxruntime", "sklearn", "openpyxl", "scipy.special"}


def test_commands_do_not_load_qt():
    probe = "import sys, ovscreen_gui.launcher as l; l.run_command(sys.argv[1:]); sys.exit('PySide6' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", probe, "score", LAB_FILES / "clean.csv"], capture_output=True).returncode
        == 0
    )

"""`import ovscreen`: the commands' numbers, in a process that stays the caller's."""

import io
import re
import subprocess
import sys
import typing

import numpy as np
import pandas as pd
import pytest
from support.files import LAB_FILES, TESTS, history

import ovscreen as api
import resources

UNTOUCHED = """
import gc, json, logging, multiprocessing, os, signal, sys, threading, warnings
import numba, numpy, pandas, scipy.linalg, threadpoolctl

def state():
    return dict(os.environ), list(warnings.filters), gc.get_threshold(), numpy.geterr(), list(sys.path), (
        logging.root.handlers[:], signal.getsignal(signal.SIGINT), numba.config.CACHE_LOCATOR_CLASSES, sys.excepthook,
        numpy.random.get_state()[1].tolist(), multiprocessing.get_start_method(allow_none=True),
        threading.active_count(),
        [each["num_threads"] for each in threadpoolctl.threadpool_info() if each["user_api"] == "blas"],
    )

before = state()
import ovscreen
assert state() == before, "importing"
cohort = ovscreen.simulate("case-control", women=80)
ovscreen.score(cohort, "starter-lstm")
ovscreen.score(cohort, ovscreen.fit(cohort, "ensemble", ["CA125", "HE4"]))  # with no __main__ guard
assert state() == before, "working"
assert not [name for name in sys.modules if name.startswith(("PySide6", "ovscreen_gui"))]
"""


def as_written(frame):
    return pd.read_csv(
        io.StringIO(frame.to_csv(index=False) if isinstance(frame, pd.DataFrame) else frame), dtype={"patient_id": str}
    )


def test_the_process_is_left_as_it_was(tmp_path, monkeypatch):
    for name in ("OPENBLAS_NUM_THREADS", "ORT_DISABLE_TELEMETRY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PYTHONPATH", str(TESTS.parent))
    (tmp_path / "script.py").write_text(UNTOUCHED)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", (resources.MANUAL / "python.md").read_text(encoding="utf-8"), re.S)
    exec(example, names := {})
    assert names["study"].is_validation and names["ratio"].lower < 1 < names["ratio"].upper
    assert (tmp_path / "validation" / "report.pdf").exists()


@pytest.mark.filterwarnings("ignore::ovscreen.HeldRowsWarning")
@pytest.mark.parametrize(
    "path", sorted([*LAB_FILES.iterdir(), *(TESTS / "field-cases").iterdir()]), ids=lambda p: p.name
)
def test_reading_and_scoring_any_file_gives_what_the_command_does(ovscreen, path):
    command = ovscreen("score", path)
    if command.status == 2:
        with pytest.raises(api.RefusalError) as refused:
            api.read(path)
        assert refused.value.summary in command.err
        return
    assert list(api.score(path)) == list(as_written(command.out))
    shown = ["patient_id", "sample_date", "score", "risk", "category", "action", "next_due"]
    for cohort in (path, api.read(path)):
        pd.testing.assert_frame_equal(as_written(api.score(cohort))[shown], as_written(command.out)[shown])


def test_a_held_row_is_warned_of_and_still_keeps_her_later_visits_from_a_score(text_file):
    with pytest.warns(api.HeldRowsWarning, match="1 row is held back") as told:
        cohort = api.read(text_file(history("12 1..3 900 14") + "B,60,<5\n"))
    assert told[0].filename == __file__ and cohort.held.notna().tolist() == [False, True, False, False, False]
    with pytest.warns(api.HeldRowsWarning):
        scores = api.score(cohort)
    assert scores.risk.notna().tolist() == [True, False, False, False, True]
    assert (scores.category[2], cohort.CA125[4]) == ("Severe", "<5")


def test_a_frame_of_ones_own_is_taken_in_any_usual_types_and_is_not_changed():
    plain = pd.DataFrame({"patient_id": ["7", "7"], "age": [60.0, 61.0], "CA125": [12.3, 45.6], "HE4": [50, np.nan]})
    own = pd.DataFrame(
        {
            "MRN": pd.array([7, 7], "Int64"),
            "Age": np.array([60, 61], np.int8),
            "Collected": pd.to_datetime(["2020-03-01 23:30", "2021-03-01 08:00"]).tz_localize("America/Chicago"),
            "marker": np.array([12.3, 45.6], np.float32),
            "HE4": pd.array([50, None], "Float64"),
            "Site": pd.Categorical(["A", None]),
        }
    ).set_index("MRN")
    copy = own.copy()
    scores = api.score(own, map={"CA125": "marker"})
    assert scores.score.tolist() == pytest.approx(api.score(plain).score.tolist(), abs=0.01)
    assert (scores.CA125.tolist(), str(scores.sample_date[0].date())) == ([12.3, 45.6], "2020-03-01")
    assert own.equals(copy)


def test_other_columns_come_through_for_subgroups_and_markers(text_file):
    rows = "patient_id,age,CA125,albumin,Stage,Code\nA,60,12,41.5,,007\nA,61,40,-3,III,008\n"
    cohort = api.read(text_file(rows))
    assert (cohort.albumin.tolist(), cohort.Stage[1], cohort.Code[0]) == ([41.5, -3], "III", "007")
    long = text_file("patient_id,age,test,result\nA,60,CA125,12\nA,60,IL6,-1.5\n")
    assert api.read(long, markers="all").IL6.tolist() == [-1.5]


def test_simulate_fit_and_evaluate_give_the_commands_numbers(ovscreen, evaluate, fit, cohort, tmp_path):
    table = api.simulate("case-control")
    pd.testing.assert_frame_equal(as_written(table), as_written(cohort.read_text()))
    api.fit(table, "changepoint-published", ["CA125"], seed=3, iterations=200).save(tmp_path / "own.ovmodel")
    typed = fit(cohort, "--method", "changepoint-published", "--markers", "CA125", "--seed", 3, "--iterations", 200)
    assert len({ovscreen("score", cohort, "--model", path).out for path in (typed.path, tmp_path / "own.ovmodel")}) == 1
    study = api.evaluate(table, ["mmt"], panels=[["CA125", "HE4"]], split=40, horizon=18, specificity=95)
    done = evaluate(
        cohort, "--methods", "mmt", "--panels", "CA125+HE4", "--split", 40, "--horizon", 18, "--specificity", 95
    )
    for name in ("metrics", "scores"):
        written = (done.folder / f"{name}.csv").read_text()
        pd.testing.assert_frame_equal(as_written(getattr(study, name)), as_written(written))


def test_a_refusal_has_the_commands_message(ovscreen, cohort, tmp_path):
    with pytest.raises(api.RefusalError) as refused:
        api.fit(cohort, "magic")
    assert str(refused.value) == ovscreen("fit", cohort, "--method", "magic", "--out", tmp_path / "m").err.strip()
    for call in (
        lambda: api.score(pd.DataFrame()),
        lambda: api.simulate(women=0),
        lambda: api.read(cohort, date_order="x"),
    ):
        with pytest.raises(api.RefusalError):
            call()
    with pytest.raises(TypeError, match="'fold'"):
        api.evaluate(cohort, fold=3)


def test_a_message_names_an_option_as_its_caller_does(ovscreen, cohort, tmp_path):
    assert "(--burn-in: Input should be" in ovscreen("fit", cohort, "--burn-in", -1, "--out", tmp_path / "m").err
    with pytest.raises(api.RefusalError, match=r"\(burn_in: Input should be"):
        api.fit(cohort, burn_in=-1)
    with pytest.raises(api.RefusalError, match="cannot go with split"):
        api.evaluate(cohort, models="starter", split=50)


def test_every_function_is_typed_and_explained():
    for name in set(api.__all__) - {"__version__"}:
        assert getattr(api, name).__doc__ and (
            name[0].isupper() or "return" in typing.get_type_hints(getattr(api, name))
        )


def test_aligned_scores_have_the_cohorts_index_and_order():
    cohort = pd.DataFrame(
        {"patient_id": [10, 2, 10, 2, 2, 7], "age": [61, 60, 60, 61, 60, 55], "CA125": [300, 12, 14, 13, 12, None]},
        index=list("uvwxyz"),
    )
    scores = api.score(cohort, aligned=True)
    assert scores.index.equals(cohort.index) and scores.CA125.equals(cohort.CA125)
    assert (scores.category["u"], scores.risk["v"]) == ("Severe", scores.risk["y"])
    with pytest.raises(api.RefusalError, match="needs a DataFrame"):
        api.score("cohort.csv", aligned=True)

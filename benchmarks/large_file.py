"""Reading and scoring a trial, each beside its peer: python benchmarks/large_file.py

It is also a part of scale.py. Given PATH VISITS, it only writes a cohort.
"""

import sys
import tempfile
from pathlib import Path

from measure import MAIN, Verdicts, note, ovscreen, run, timed

VISITS, FEW_VISITS = 347_000, 12
MOST_MEBIBYTES = 1024
MODELS = Path(__file__).parents[1] / "resources" / "models"
READ_SETUP = """
import chardet, pandas
from pathlib import Path
from engine.core.progress import silent
from engine.service.imports.reading import ImportOptions, open_upload, preview
from engine.service.scoring.score_table import file_scorer
scorer = file_scorer()
"""
WRITE_WITH_PANDAS = """
import pandas, sys
pandas.read_csv(sys.argv[1], parse_dates=["date_of_birth", "sample_date"]).to_excel(sys.argv[2], index=False)
"""
READ = "preview(open_upload(Path({path!r}), silent), ImportOptions(), scorer, silent).ready()"


def write_cohort(path: Path, visits: int) -> None:
    from engine.core.outputs import Days, write_table
    from engine.core.progress import silent
    from engine.simulation.presets import simulate

    table = simulate("screening", women=max(visits // 6, 100))
    del table["visit_type"], table["outcome"], table["diagnosis_date"]
    cut = {name: Days(c.days[:visits]) if isinstance(c, Days) else c[:visits] for name, c in table.items()}
    assert len(cut["CA125"]) == visits
    write_table(path, cut, silent)


def measure_small_file(verdicts: Verdicts, small: Path) -> None:
    # An installation compiles its bytecode and its kernels once.
    run(sys.executable, "-m", "compileall", "-q", *(MAIN.with_name(package) for package in ("engine", "ovscreen_gui")))
    ovscreen("score", small)
    pairs = [(run(sys.executable, "-c", "import pandas, numba"), ovscreen("score", small)) for _ in range(7)]
    peer, whole = (min(costs, key=lambda cost: cost.seconds) for costs in zip(*pairs, strict=True))
    note("importing pandas and numba, whole process", peer)
    note(f"ovscreen score on {FEW_VISITS} rows, whole process", whole)
    verdicts.check("score ÷ importing", whole.seconds / peer.seconds, high=2)


def measure_workbook(verdicts: Verdicts, workbook: Path, targets: dict[str, float]) -> None:
    opening = f"pandas.read_excel({str(workbook)!r}, engine='openpyxl')"
    peer = note(f"pandas.read_excel on {workbook.name}, openpyxl", timed("import pandas", opening))
    for model, target in targets.items():
        command = ("score", workbook, "--model", MODELS / f"{model}.ovmodel", "--out", workbook.with_name("scores.csv"))
        whole = note(f"ovscreen score with {model}, whole process", ovscreen(*command))
        verdicts.check("score ÷ openpyxl", whole.seconds / peer.seconds, high=target)
        verdicts.check("score, MiB", whole.mebibytes, high=MOST_MEBIBYTES)


def measure(verdicts: Verdicts, folder: Path) -> None:
    names = ("trial.xlsx", "pandas.xlsx", "trial.csv", "tenfold.csv", "few.csv")
    workbook, from_pandas, text, tenfold, small = (folder / name for name in names)
    # In other processes, because a child's peak memory starts from its parent's.
    for path, visits in ((workbook, VISITS), (text, VISITS), (tenfold, 10 * VISITS), (small, FEW_VISITS)):
        run(sys.executable, __file__, path, visits)
    run(sys.executable, "-c", WRITE_WITH_PANDAS, text, from_pandas)

    measure_small_file(verdicts, small)
    measure_workbook(verdicts, workbook, {"starter": 0.45, "starter-lstm": 0.45})
    measure_workbook(verdicts, from_pandas, {"starter": 0.45})

    bare = f"c.load_workbook({str(workbook)!r}).get_sheet_by_index(0, load_merged_cells=False).to_python()"
    peer = note("bare python-calamine read", timed("import python_calamine as c", bare, repeats=5))
    read = note("reading and checking the workbook", timed(READ_SETUP, READ.format(path=str(workbook)), repeats=5))
    verdicts.check("reading and checking ÷ calamine", read.seconds / peer.seconds, high=3)

    once = note("reading and checking it as CSV", timed(READ_SETUP, READ.format(path=str(text)), repeats=2))
    tenfold_cost = note("ten times as many rows", timed(READ_SETUP, READ.format(path=str(tenfold)), repeats=2))
    verdicts.check("growth of time", tenfold_cost.seconds / once.seconds, high=12)
    verdicts.check("growth of memory", tenfold_cost.mebibytes / once.mebibytes, high=12)
    once, tenfold_cost = (
        note(f"ovscreen score on {path.name}", ovscreen("score", path, "--out", folder / "scores.csv"))
        for path in (text, tenfold)
    )
    verdicts.check("growth of time", tenfold_cost.seconds / once.seconds, high=12)
    verdicts.check("growth of memory", tenfold_cost.mebibytes / once.mebibytes, high=12)


if __name__ == "__main__":
    if sys.argv[1:]:
        write_cohort(Path(sys.argv[1]), int(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            measure(verdicts := Verdicts(), Path(scratch))
        verdicts.finish()

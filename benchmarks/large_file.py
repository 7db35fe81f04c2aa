"""For scale.py: reading and scoring a trial, each beside its peer. As a script, it writes a cohort: PATH VISITS"""

import sys
from pathlib import Path

from measure import Verdicts, note, ovscreen, run, timed

VISITS = 347_000
MODELS = Path(__file__).parents[1] / "resources" / "models"
READ_SETUP = """
from pathlib import Path
from engine.core.progress import silent
from engine.service.imports.reading import ImportOptions, open_upload, preview
from engine.service.scoring.score_table import file_scorer
scorer = file_scorer()
"""
READ = "preview(open_upload(Path({path!r}), silent), ImportOptions(), scorer, silent).ready()"


def write_cohort(path: Path, visits: int) -> None:
    from engine.core.outputs import Days, write_table
    from engine.core.progress import silent
    from engine.simulation.presets import simulate

    table = simulate("screening", women=visits // 6)
    del table["visit_type"], table["outcome"], table["diagnosis_date"]
    cut = {name: Days(c.days[:visits]) if isinstance(c, Days) else c[:visits] for name, c in table.items()}
    assert len(cut["CA125"]) == visits
    write_table(path, cut, silent)


def measure(verdicts: Verdicts, folder: Path) -> None:
    workbook, text, tenfold, small = (folder / name for name in ("trial.xlsx", "trial.csv", "tenfold.csv", "few.csv"))
    # In other processes, because a child's peak memory starts from its parent's.
    for path, visits in ((workbook, VISITS), (text, VISITS), (tenfold, 10 * VISITS), (small, 600)):
        run(sys.executable, __file__, path, visits)
    ovscreen("score", small)  # the kernels compile once for an installation

    peer = note(
        "pandas.read_excel, openpyxl",
        timed("import pandas", f"pandas.read_excel({str(workbook)!r}, engine='openpyxl')"),
    )
    for model in ("starter", "starter-lstm"):
        command = ("score", workbook, "--model", MODELS / f"{model}.ovmodel", "--out", folder / "scores.csv")
        whole = note(f"ovscreen score with {model}, whole process", ovscreen(*command))
        verdicts.check("score ÷ openpyxl", whole.seconds / peer.seconds, high=0.5)
        verdicts.check("score, MiB", whole.mebibytes, high=1024)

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
    write_cohort(Path(sys.argv[1]), int(sys.argv[2]))

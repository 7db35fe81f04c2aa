"""Write this version's lab folder, backup and models to a new folder beside this file, for later versions to open.

Run `python tests/formats/make.py NAME` when a release changes a format. Leave the earlier folders as they are.
"""

import csv
import json
import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.kill_runs import query
from support.messages import Feed, result
from support.service import Service, day, table, yearly

from engine.service.amendments import corrections, merging
from engine.service.amendments.conversions import entered, set_conversion
from engine.service.follow_up.outcomes import Cancer, record_outcome
from engine.service.link.setting_up import set_link
from engine.service.scoring.lab_rules import save_protocol
from ovscreen_gui.launcher import run_command

PASSPHRASE = "a released format"
HISTORIES = {"A": "12 13 40", "B": "14 13 12", "C": "12 12 26", "D": "20", "E": "15 15"}


def ovscreen(*arguments, status=0):
    assert run_command(list(map(str, arguments))) == status


def make(out, scratch):
    """With imports, amendments, reports, calls, the register, a letter, an unsettled column and a message."""
    folder, results = scratch / "lab", out / "results.csv"
    service = Service(SimpleNamespace(folder=folder, export=None, bytes=None, add=None, team=None))
    rows = [yearly(name, values, tail=",Old") for name, values in HISTORIES.items()]
    results.write_text(
        table(*rows, "E,1955-01-01,2022-03-01,19,New\n", "F,1955-01-01,2019-03-01,21,Old\n", more=",platform")
    )
    (scratch / "held.csv").write_text(table("G,1955-01-01,2022-03-01,1O\n", "H,1955-01-01,2022-03-01,10\n"))
    service.lab.change(name="Example lab", date_format="iso")
    save_protocol(service.lab, service.lab.overview().protocols["nross"].model_dump() | {"name": "Ours"})
    ovscreen("import", results, "--lab", folder)
    ovscreen("import", scratch / "held.csv", "--lab", folder, status=3)
    for name in "AB":
        service.sign(name)
    service.amend(corrections.swap_samples, "A", day("2022-03-01"), "B", day("2022-03-01"))
    service.amend(merging.merge_ids, "F", "D")
    service.amend(set_conversion, entered("CA125", "New", "Old", 0.8, 0))
    service.sign("A", "An example comment")
    service.record("C", "scan-unsatisfactory", "2022-04-01")
    record_outcome(service.lab, "H", Cancer(day("2022-09-01")))
    ovscreen("enrol", "J", "--born", "1960-01-01", "--name", "Example, Jo", "--due", "2022-06-01", "--lab", folder)
    ovscreen("details", "J", "--address", "1 High St, Exampleton", "--gp", "Dr Oak", "--lab", folder)
    ovscreen("letters", "invitation", "--lab", folder, "--out", scratch / "letters")
    (scratch / "odd.csv").write_text(table("K,1955-01-01,2022-03-01,14,blue\n", more=",Rack colour"))
    ovscreen("import", scratch / "odd.csv", "--lab", folder)
    ovscreen("enrol", "L", "--born", "1956-01-01", "--lab", folder)
    set_link(service.lab, listen="2575")
    Feed(service.lab).send(result(4800, her="L", born="19560101"))
    service.record("L", "told", "2023-03-02")
    ovscreen("export", "--lab", folder, "--out", out / "export.csv")
    os.environ["OVSCREEN_PASSPHRASE"] = PASSPHRASE
    ovscreen("set-passphrase", "--lab", folder, "--sheet", scratch / "sheet.pdf")
    del os.environ["OVSCREEN_PASSPHRASE"]  # so that the backup is locked with the lab's key
    ovscreen("backup", "--lab", folder, "--out", out / "lab.ovbackup")
    (out / "lab").mkdir()
    shutil.copy(folder / "lab.sqlite", out / "lab")

    ovscreen("simulate", "--preset", "case-control", "--out", scratch / "cohort.csv")
    models = {}
    for method in ("changepoint", "lstm"):
        model = out / f"{method}.ovmodel"
        ovscreen("fit", scratch / "cohort.csv", "--method", method, "--markers", "CA125", "--out", model)
        ovscreen("score", results, "--model", model, "--out", scratch / "scores.csv")
        scores = csv.DictReader((scratch / "scores.csv").read_text(encoding="utf-8-sig").splitlines())
        models[model.name] = [float(row["risk"]) for row in scores]
    ask = partial(query, folder / "lab.sqlite")
    expected = {
        "passphrase": PASSPHRASE,
        "reports": dict(ask("SELECT number, sha256 FROM reports")),
        "triggers": [name for (name,) in ask("SELECT name FROM sqlite_master WHERE type = 'trigger'")],
        "needs": {name: service.needs(name) for name in "ABCDEGHJKL"},
        "models": models,
    }
    (out / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    destination = Path(__file__).resolve().parent / sys.argv[1]
    destination.mkdir()
    with tempfile.TemporaryDirectory() as temporary:
        os.chdir(temporary)  # so that the audit trail names no folder of the computer that made it
        Path("out").mkdir()
        make(Path("out"), Path())
        shutil.copytree("out", destination, dirs_exist_ok=True)
        os.chdir(destination)

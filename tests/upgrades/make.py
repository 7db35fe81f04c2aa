"""Write the lab beside this file. Run it with release 0.1.0 and its tests first on the path, and no later one."""

import os
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

from engine.progress import silent
from engine.workflows.follow_up import record_outcome
from engine.workflows.safe_keeping import back_up
from service_support import Service, day, table, yearly

from engine import __version__

HIGH = "12 13 12 900"  # on 1 March 2023
HISTORIES = {
    **dict.fromkeys(("open", "scanned", "reviewed", "withdrawn", "paused", "diagnosed", "no-ca125", "fallen"), HIGH),
    "repeat": "12 13 12 45",
    "history": "12 900 12 12",
    "steady": "12 13 12 13",
    "changed": "12 13 12 13",
}


def make(out):
    service = Service(SimpleNamespace(folder=Path("lab"), export=None, bytes=None, add=None))
    rows = [yearly(name, values, tail=",") for name, values in HISTORIES.items()]
    he4 = [f"he4,1955-01-01,{2020 + n}-03-01,12,{value}\n" for n, value in enumerate((420, 425, 420, 422))]
    service.paste(table(*rows, *he4, more=",HE4"))
    service.sample("repeat", "2023-04-12", 70)
    service.sample("fallen", "2023-04-12", 150)
    service.sample("changed", "2023-03-01", 1300)
    service.paste(table("no-ca125,1955-01-01,2023-04-12,,55\n", more=",HE4"))
    service.record("scanned", "scan-normal", "2023-03-20")
    service.record("reviewed", "review", "2023-03-20")
    service.record("withdrawn", "withdrawal", "2023-03-20")
    service.record("paused", "pause", "2023-03-20", until="2023-12-01")
    record_outcome(service.lab, "diagnosed", day("2023-03-20"))
    for name in ("scanned", "reviewed"):
        service.sign(name)
    back_up(service.lab, Path(out.name), "", silent)
    shutil.copyfile(out.name, out)


if __name__ == "__main__":
    destination = Path(__file__).resolve().with_name(f"critical-{__version__}.ovbackup")
    with tempfile.TemporaryDirectory() as temporary:
        os.chdir(temporary)  # so that the audit trail names no folder of the computer that made it
        make(destination)
        os.chdir(destination.parent)

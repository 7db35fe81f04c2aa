"""Write rises-0.2.0.ovbackup. Run it with release 0.2.0 and its tests first on the path, and no later one.

It is the lab of `make.py`, which that release has upgraded and then been given more women.
"""

import gzip
import os
import shutil
import tempfile
from pathlib import Path

from support.service import Service, table, yearly

from engine.core.progress import silent
from engine.service.lab import Lab
from engine.service.upkeep.backing_up import back_up

HERE = Path(__file__).resolve().parent
CLIMB = "18 18 50 102 125 152 185"  # the last on 1 March 2023
CLIMBERS = ("climbs", "climb-scanned", "climb-assessed", "climb-withdrawn", "climb-paused")


def make(out):
    Path("lab").mkdir()
    Path("lab", "lab.sqlite").write_bytes(gzip.decompress((HERE / "critical-0.1.0.ovbackup").read_bytes()))
    service = Service.of(Lab("lab"))
    young = "".join(
        f"{name},1996-01-01,{2022 + n}-03-01,{value},BRCA1\n"
        for name, values in {"leaps": (12, 180), "rises": (12, 60), "young": (12, 13)}.items()
        for n, value in enumerate(values)
    )
    service.paste(
        table(
            *(yearly(name, CLIMB, 2017, ",") for name in CLIMBERS),
            yearly("levels-off", f"{CLIMB} 190", 2016, ","),
            yearly("came-down", f"{CLIMB} 18 18", 2015, ","),
            yearly("severe-before", "12 13 25 40 60 61 60", 2017, ","),
            young,
            more=",risk_group",
        )
    )
    service.record("climb-scanned", "scan-normal", "2023-03-20")
    service.record("climb-assessed", "referred", "2023-03-10")
    service.record("climb-assessed", "assessed", "2023-03-20")
    service.record("climb-withdrawn", "withdrawal", "2023-03-20")
    service.record("climb-paused", "pause", "2023-03-20", until="2023-12-01")
    for name in ("climbs", "climb-assessed", "came-down", "young", "steady", "open"):
        service.sign(name)
    back_up(service.lab, Path(out.name), "", silent)
    shutil.copyfile(out.name, out)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.chdir(temporary)  # so that the audit trail names no folder of the computer that made it
        make(HERE / "rises-0.2.0.ovbackup")
        os.chdir(HERE)

"""Write columns-0.2.0.ovbackup. Run it with release 0.2.0 and its tests first on the path, and no later one.

That release knew none of the last three columns of its one file.
"""

import os
import shutil
import tempfile
from pathlib import Path

from support.service import Service, table, yearly

from engine.core.progress import silent
from engine.service.lab import Lab
from engine.service.upkeep.backing_up import back_up

HERE = Path(__file__).resolve().parent


def make(out):
    service = Service.of(Lab("lab"))
    rows = (yearly("carrier", "12 13", tail=",BRCA1,K4,"), yearly("dead", "14 15", tail=",,K5,2024-01-05"))
    service.paste(table(*rows, more=",Gene,Osasto,DEATHDATE"))
    back_up(service.lab, Path(out.name), "", silent)
    shutil.copyfile(out.name, out)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.chdir(temporary)  # so that the audit trail names no folder of the computer that made it
        make(HERE / "columns-0.2.0.ovbackup")
        os.chdir(HERE)

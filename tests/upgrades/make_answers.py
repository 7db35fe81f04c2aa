"""Write answers-0.2.0.ovbackup, and the same lab as its server dumps it.

Run it with release 0.2.0, its tests and its installer first on the path, and no later one.
"""

import os
import subprocess
import tempfile
from pathlib import Path

from support.service import day, table, yearly
from support.shared_labs import PASSWORD, make_team, running_server

from engine.core.progress import silent
from engine.service.amendments import corrections
from engine.service.follow_up.outcomes import Cancer, record_outcome
from engine.service.upkeep.backing_up import back_up

HERE = Path(__file__).resolve().parent
SEVERE = "withdrawn corrected joined assessed phoned phoned-assessed appendix ovary operated operated-long-ago case"


def work(service):
    service.paste(table(*(yearly(her, "12 13 210") for her in SEVERE.split()), yearly("left", "12 13")))
    for her in ("phoned", "phoned-assessed"):
        service.record(her, "phoned", "2022-03-02", note="No answer from GP")
    for her in ("corrected", "joined", "assessed", "phoned-assessed"):
        service.record(her, "assessed", "2022-03-10")
    for her in ("withdrawn", "left"):
        service.record(her, "withdrawal", "2022-03-10", note="Moved to Bristol")
    service.amend(corrections.correct_result, "corrected", day("2022-03-01"), "CA125", "21000")
    service.amend(corrections.correct_result, "assessed", day("2022-03-01"), "CA125", "215")
    service.sample("corrected", "2022-04-01", 22000)
    service.paste("patient_id,sample_date,HE4\njoined,2022-03-01,1400\n", accept_changes=True)
    service.paste(
        "patient_id,outcome,diagnosis_date,cancer_site\nappendix,case,2022-04-01,Appendix\novary,case,2022-04-01,Ovary\n"
    )
    record_outcome(service.lab, "case", Cancer(day("2022-04-01")))
    service.record("operated", "surgery", "2026-11-01")
    service.record("operated-long-ago", "surgery", "2022-04-01")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, running_server() as server:
        os.chdir(temporary)  # so that the audit trail names no folder of the computer that made it
        os.environ |= {"OVSCREEN_HOME": temporary, "PGPASSWORD": PASSWORD}
        team = make_team(server, "lab")
        work(service := team.service("scientist"))
        dump = [server.programs / "pg_dump", "--format=custom", "--file", HERE / "answers-0.2.0.pgdump", team.url()]
        subprocess.run(dump, check=True)
        back_up(service.lab, Path("lab.ovbackup"), "", silent)
        (HERE / "answers-0.2.0.ovbackup").write_bytes(Path("lab.ovbackup").read_bytes())
        os.chdir(HERE)

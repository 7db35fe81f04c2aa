"""Upgrade a trial's lab that release 0.1.0 made: python benchmarks/upgrade.py CHECKOUT_OF_0.1.0

Every woman has an issued report, which makes the lab over 2 GB. It takes about 4 minutes.
"""

import filecmp
import gzip
import hashlib
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from measure import Verdicts, note, ovscreen, run

HERE = Path(__file__).parent
VISITS = 368_000  # of 50,000 women
# One report is signed, and its PDF stands in for everyone else's: typesetting them all would take an hour.
ISSUE_REPORTS = """
import sys
from pathlib import Path
sys.path.insert(0, sys.argv[1])
from engine.progress import silent
from engine.store import audit, reports, worklist
from engine.workflows.lab import Lab
from engine.workflows.patients import open_patient
from engine.workflows.signing import authorise
lab = Lab(Path(sys.argv[2]))
women = lab.overview().worklist
authorise(lab, open_patient(lab, women.patient_id[0]).as_shown, "A. Signer", "", silent)
signed = open_patient(lab, women.patient_id[0])
with lab.database.writing() as connection:
    pdf = reports.read_pdf(connection, signed.current_report)
    for her, basis, day in zip(women.patient_id[1:], women.basis[1:], women.day[1:].tolist()):
        key = audit.record(connection, audit.Kind.REPORT, "Authorised a report", "", her)
        facts = dict(number=f"R{key}", patient_id=her, basis=basis, sample="", verdict="Normal", file_name="", time=day)
        reports.add_report(connection, key, pdf, signed.sources, [], **facts)
        worklist.mark_issued(connection, her)
"""


def ask(lab, statement):
    with closing(sqlite3.connect(lab / "lab.sqlite")) as connection:
        return connection.execute(statement).fetchall()


def measure(verdicts, folder, released):
    def old(*arguments):
        return run(sys.executable, released / "main.py", *arguments)

    def exports(command, name):
        for flags in ([], ["--pseudonymised"]):
            command("export", "--lab", lab, "--out", folder / f"{name}{len(flags)}.csv", *flags)

    lab, trial = folder / "lab", folder / "trial.xlsx"
    run(sys.executable, HERE / "large_file.py", trial, VISITS)
    imported = note("importing the trial with 0.1.0", old("import", trial, "--lab", lab))
    run(sys.executable, "-c", ISSUE_REPORTS, released, lab)
    exports(old, "before")
    needs, trail = dict(ask(lab, "SELECT patient_id, need FROM women")), ask(lab, "SELECT id, seal FROM audit")
    issued = ask(lab, "SELECT number, sha256 FROM reports ORDER BY id")
    print(f"        {len(needs):,} women, {len(issued):,} reports, {(lab / 'lab.sqlite').stat().st_size / 1e9:.1f} GB")
    with (lab / "lab.sqlite").open("rb") as file:
        digest = hashlib.file_digest(file, "md5").digest()

    upgraded = note("upgrading it", ovscreen("recall", "scan", "--lab", lab, "--out", folder / "scan.csv"))
    verdicts.check("the upgrade ÷ the import", upgraded.seconds / imported.seconds, high=2)
    verdicts.check("its memory, MiB", upgraded.mebibytes, high=1536)
    (backup,) = lab.glob("backups/*-before-upgrade-*")
    with gzip.open(backup) as unpacked:
        verdicts.check(
            "backups that are not the old lab's bytes", hashlib.file_digest(unpacked, "md5").digest() != digest, high=0
        )
    exports(ovscreen, "after")
    same = [filecmp.cmp(folder / f"before{n}.csv", folder / f"after{n}.csv", shallow=False) for n in range(2)]
    same.append(ask(lab, "SELECT id, seal FROM audit")[: len(trail)] == trail)
    same.append(ask(lab, "SELECT number, sha256 FROM reports ORDER BY id") == issued)
    verdicts.check("exports, pseudonyms, audit trail or reports that differ", same.count(False), high=0)
    now = dict(ask(lab, "SELECT patient_id, need FROM worklist"))
    verdicts.check("women who need less than before", sum(now.get(her, -1) < was for her, was in needs.items()), high=0)
    note("checking it, with each report's bytes", ovscreen("check", "--lab", lab))


if __name__ == "__main__":
    verdicts, (checkout,) = Verdicts(), sys.argv[1:] or sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        measure(verdicts, Path(scratch), Path(checkout))
    verdicts.finish()

"""Kill a process at random moments of its work on a lab, and see what is left. A benchmark makes 100 kills.

Run it as a script: each trial is a fork of one process that has loaded everything and started no threads.
"""

import contextlib
import gzip
import importlib
import os
import random
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from engine.core.outputs import write_table
from engine.core.progress import silent
from engine.pathway.calls import Need
from engine.service.imports.reading import ImportOptions, open_upload, preview
from engine.service.imports.storing import commit_import, preview_import
from engine.service.lab import Lab
from engine.service.reporting import signing
from engine.service.scoring.score_table import file_scorer, score_plan
from engine.service.upkeep import backing_up, checking, restoring
from engine.service.upkeep.backup_series import automatic_backups
from engine.simulation.presets import simulate
from engine.store import backups, revisions, schema

CLINICAL = ("entries", "results", "risks", "worklist", "calls", "call_steps")
FIRST_FORMAT = Path(__file__).parents[1] / "upgrades" / "critical-0.1.0.ovbackup"
SIGNED = 9
TRIAL_REVISION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "trial", "{parent}"

def upgrade():
    with op.batch_alter_table("entries", recreate="always") as entries:
        entries.add_column(sa.Column("trial", sa.Text))
    op.execute("UPDATE entries SET trial = filed_under")
"""


def later_migrations(folder):
    """Today's, and one more that rebuilds a table, as a later version's might."""
    shutil.copytree(revisions.MIGRATIONS, folder)
    (folder / "versions" / "trial.py").write_text(TRIAL_REVISION.format(parent=schema.REVISION))
    return folder


def query(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return connection.execute(statement).fetchall()


def contents(path):
    columns = {name: ", ".join(f'"{column.name}"' for column in schema.metadata.tables[name].c) for name in CLINICAL}
    return [query(path, f"SELECT {listed} FROM {name} ORDER BY 1") for name, listed in columns.items()]


def dump(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def add(lab, path):
    commit_import(lab, preview_import(lab, open_upload(path, silent), ImportOptions(), silent), silent)


def in_a_child(work, lifetime=None):
    """The commits that `work` reported, and the seconds that it ran for."""
    read, write = os.pipe()
    start = time.perf_counter()
    if not (child := os.fork()):
        try:
            work(lambda: os.write(write, b"."))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(write)
    if lifetime is not None:
        time.sleep(lifetime)
        os.kill(child, signal.SIGKILL)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in (0, -signal.SIGKILL)
    with open(read, "rb") as pipe:  # noqa: PTH123
        return len(pipe.read()), time.perf_counter() - start


class Trials:
    """Each kind of work, with the check of what it may leave."""

    def __init__(self, folder, women):
        self.folder, self.lab = folder, Lab(folder / "lab")
        self.path, self.backup = self.lab.database.backend.path, folder / "lab.ovbackup"
        self.files = [folder / f"{number}.csv" for number in range(3)]
        for number, path in enumerate(self.files):
            table = simulate("screening", women, seed=number)
            write_table(path, table | {"patient_id": table["patient_id"] + f"-{number}"}, silent)
        scorer = file_scorer()
        score_plan(preview(open_upload(self.files[0], silent), ImportOptions(), scorer, silent).ready(), scorer, silent)
        for name in ("alembic.command", "onnxruntime"):  # or most kills would fall while they load
            importlib.import_module(name)

        self.migrations, self.states = later_migrations(folder / "migrations"), []
        signing.REPORTS_AT_A_TIME = 3
        for number, path in enumerate(self.files):
            in_a_child(lambda committed, path=path: add(self.lab, path))
            self.states.append(contents(self.path))
            backups.write_backup(self.lab.database.backend, self.lab.folder, folder / f"state-{number}.ovbackup")
            shutil.copytree(self.lab.folder, folder / f"state-{number}")

    def reset(self):
        shutil.rmtree(self.lab.folder)
        shutil.copytree(self.folder / "state-0", self.lab.folder)
        shutil.copyfile(self.folder / "state-2.ovbackup", self.backup)
        shutil.rmtree(released := self.folder / "released", ignore_errors=True)
        released.mkdir()
        (released / "lab.sqlite").write_bytes(gzip.decompress(FIRST_FORMAT.read_bytes()))
        self.released = dump(released / "lab.sqlite")

    def backed_up(self, path):
        backups.read_backup(path, self.folder / "unpacked", "", silent)
        return contents(self.folder / "unpacked")

    def importing(self, committed):
        for path in self.files[1:]:
            add(self.lab, path)
            committed()

    def check_importing(self, commits):
        assert contents(self.path) in self.states[commits : commits + 2]
        assert query(self.path, "SELECT count(*) FROM imports") == query(
            self.path, "SELECT count(*) FROM audit WHERE kind = 'import'"
        )

    def signing(self, committed):
        seen = dict(list(signing.routine_drafts(self.lab).as_shown.items())[:SIGNED])
        signing.authorise(self.lab, seen, "A signer", "", lambda stage, done: done and committed())
        committed()

    def check_signing(self, commits):
        counted = ("reports", "report_files", "audit WHERE kind = 'report'", "worklist WHERE sign_off = 2")
        counts = {query(self.path, f"SELECT count(*) FROM {rows}")[0][0] for rows in counted}
        assert counts in ({3 * commits}, {3 * commits + 3})
        assert contents(self.path)[:3] == self.states[0][:3]

    def backing_up(self, committed):
        backing_up.back_up(self.lab, self.backup, "", silent)
        committed()
        backing_up.back_up_daily(self.lab, silent)

    def check_backing_up(self, commits):
        assert contents(self.path) == self.states[0]
        assert self.backed_up(self.backup) in [self.states[0], *[self.states[2]] * (not commits)]
        assert all(self.backed_up(path) == self.states[0] for path in automatic_backups(self.lab))

    def restoring(self, committed):
        restoring.restore(self.lab, self.backup, "", silent)
        committed()

    def check_restoring(self, commits):
        if contents(self.path) != self.states[0] or commits:
            assert contents(self.path) == self.states[2]
            assert [self.backed_up(path) for path in automatic_backups(self.lab)] == [self.states[0]]

    def migrating(self, committed):
        revisions.MIGRATIONS, schema.REVISION = self.migrations, "trial"
        self.lab.settings()
        committed()

    def check_migrating(self, commits):
        assert contents(self.path) == self.states[0]
        is_new = query(self.path, "SELECT * FROM alembic_version") == [("trial",)]
        assert is_new == ("trial" in [row[1] for row in query(self.path, "PRAGMA table_info(entries)")]) >= commits
        if is_new:
            assert query(self.path, "SELECT count(*) FROM entries WHERE trial IS NOT filed_under") == [(0,)]
            assert [self.backed_up(path) for path in automatic_backups(self.lab)] == [self.states[0]]
            with contextlib.closing(sqlite3.connect(self.path)) as connection, connection:
                connection.execute("UPDATE alembic_version SET version_num = ?", [schema.REVISION])

    def upgrading(self, committed):
        Lab(self.folder / "released").settings()
        committed()

    def check_upgrading(self, commits):
        path = self.folder / "released" / "lab.sqlite"
        if query(path, "SELECT * FROM alembic_version") == [("0001",)]:
            assert not commits and dump(path) == self.released
        released = Lab(path.parent)
        checking.check_lab(released, silent)
        assert (released.overview().worklist.need >= Need.SCAN).sum() == 8
        for backup in automatic_backups(released):
            backups.read_backup(backup, self.folder / "unpacked", "", silent)
            assert dump(self.folder / "unpacked") == self.released


def run(kills_of_each, women, seed):
    chance = random.Random(seed)
    with tempfile.TemporaryDirectory() as scratch:
        trials = Trials(Path(scratch), women)
        for name in ("importing", "signing", "backing_up", "migrating", "upgrading", "restoring"):
            work, check, seen = getattr(trials, name), getattr(trials, f"check_{name}"), Counter()
            trials.reset()
            commits, seconds = in_a_child(work)
            check(commits)
            while seen["kills"] < kills_of_each:
                trials.reset()
                done, _ = in_a_child(work, chance.uniform(0, seconds))
                seen["kills"] += 1
                seen["before its end"] += done < commits
                seen["within a transaction"] += any(trials.folder.glob("*/lab.sqlite-journal"))
                check(done)
                checking.check_lab(trials.lab, silent)
            print(
                f"{name}: nothing lost or half done after {', '.join(f'{n} {what}' for what, n in seen.items())}",
                flush=True,
            )


if __name__ == "__main__":
    run(*map(int, sys.argv[1:]))

"""Eight processes work one shared lab at once, while some are killed and the server is stopped or crashed.

Each act carries a token of its own, and each process writes down what it is about to do and what it was then told.
At the end the lab is held to those notes. benchmarks/team.py runs it for five minutes.
Each worker is a fork of one process that has loaded everything and holds no connection.
"""

import datetime as dt
import json
import math
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from engine.core.errors import ConnectionLostError, InDoubtError, RefusalError, StaleError
from engine.core.formatting import iso_date
from engine.core.progress import silent
from engine.domain.records import EventKind
from engine.service.amendments.corrections import correct_result
from engine.service.amendments.editor import amend, try_amendment
from engine.service.follow_up.recording import record_event
from engine.service.imports.reading import ImportOptions, paste_upload
from engine.service.imports.storing import commit_import, preview_import
from engine.service.reporting.patients import open_patient
from engine.service.reporting.signing import authorise
from engine.service.sharing.news import as_seen
from engine.service.sharing.people import Role, add_person
from engine.service.upkeep.checking import check_lab
from support.service import ask, day, table, yearly
from support.shared_labs import PASSWORD, Team, make_team, running_server

WORKERS = {f"scientist{n}": Role.SCIENTIST for n in range(6)} | {"consultant": Role.CLINICIAN, "chief": Role.MANAGER}
FIRST_DAY, DAYS = day("2016-01-01"), 3000
ANSWERS = (EventKind.SCAN_NORMAL, EventKind.SCAN_ABNORMAL, EventKind.SCAN_UNSATISFACTORY, EventKind.REVIEW)
# Where each kind of act leaves its token, once for each thing that it stored.
STORED = {
    "import": "SELECT split_part(sample_id, '/', 1), account FROM entries JOIN audit ON audit.id = added_by",
    "sign": "SELECT reason, account FROM reports JOIN audit USING (id) JOIN report_files ON report_id = id",
    "amend": "SELECT reason, account FROM results JOIN audit ON audit.id = added_by WHERE kind = 'amendment'",
    "record": "SELECT note, account FROM events JOIN audit ON audit.id = added_by",
}


class Worker:
    """Each act reads what a person would, and gives the step that stores it, how much it stores, and what was seen."""

    def __init__(self, lab, women, draw):
        self.lab, self.women, self.draw = lab, women, draw

    def woman(self):
        """Half of the work falls on three women, so that people often meet."""
        return self.draw.choice(self.women[:3] if self.draw.random() < 0.5 else self.women)

    def value(self):
        return f"{self.draw.choice([12, 13, 14, 15, 40, 300]) + self.draw.random():.3f}"

    def import_(self, token):
        rows = (
            f"{her},1955-01-01,{iso_date(FIRST_DAY + self.draw.randrange(DAYS))},{self.value()},{token}/{her}\n"
            for her in self.draw.sample(self.women, 3)
        )
        upload = paste_upload(table(*rows, more=",sample_id"), silent)
        seen = preview_import(self.lab, upload, ImportOptions(), silent)
        return partial(commit_import, self.lab, seen, silent), len(seen.ready().added.entries), None

    def sign(self, token):
        seen = open_patient(self.lab, self.woman()).as_shown
        return partial(authorise, self.lab, seen, self.lab.actor.account, token, silent), 1, seen

    def amend(self, token):
        amendment = partial(correct_result, self.woman(), day("2015-03-01"), "CA125", self.value())
        tried = try_amendment(self.lab, amendment, silent)
        return partial(amend, self.lab, amendment, token, silent, tried), 1, None

    def record(self, token):
        seen = open_patient(self.lab, her := self.woman()).as_shown
        kind, when = self.draw.choice(ANSWERS), FIRST_DAY + DAYS + self.draw.randrange(600)
        return partial(record_event, as_seen(self.lab, seen), [her], kind, when, silent, math.nan, token), 1, seen

    def act(self, name, token, note):
        store, count, seen = getattr(self, name.replace("import", "import_"))(token)
        note(token=token, act=name, account=self.lab.actor.account, count=count, seen=seen, told="nothing")
        try:
            store()
        except InDoubtError:
            return
        except RefusalError as refusal:
            note(token=token, told="lost" if isinstance(refusal, ConnectionLostError) else "refused")
            raise
        note(token=token, told="done")


def work(team, account, women, life, notes, stop):
    draw, lab = random.Random(life), None
    file = os.open(notes / f"{life}.jsonl", os.O_CREAT | os.O_WRONLY | os.O_APPEND)

    def note(**what):
        os.write(file, f"{json.dumps(what)}\n".encode())

    acts = ["record"] if WORKERS[account] == Role.CLINICIAN else list(STORED)
    for number in range(sys.maxsize):
        if stop.exists():
            return
        try:
            lab = lab or team.lab(account)  # and it is never opened again, whatever becomes of the server
            Worker(lab, women, draw).act(draw.choice(acts), f"t{life}x{number}", note)
        except ConnectionLostError:
            time.sleep(0.2)
        except RefusalError as refusal:
            is_expected = type(refusal) in (RefusalError, StaleError)
            if not is_expected or "may not" in str(refusal) or "damaged" in str(refusal):
                raise


def forked(task):
    if child := os.fork():
        return child
    try:
        task()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def prepare(server, women):
    """Make the lab, and work in it so that the kernels are loaded before any fork."""
    make_team(server, "lab")
    with closing(Team(server, "lab")) as team:
        service = team.service()
        for account, role in WORKERS.items():
            add_person(service.lab, account, role, PASSWORD)
        service.paste(table(*(yearly(her, "12 13", start=2014) for her in [*women, "warm1", "warm2", "warm3"])))
        for name in ("import", "amend", "record"):  # signing starts Typst's threads, which a fork would lack
            Worker(service.lab, ["warm1", "warm2", "warm3"], random.Random(0)).act(name, "warm", lambda **_: None)
    return Team(server, "lab")


def disturb(team, women, seconds, seed, notes):
    """Returns the count of each kind of trouble."""
    draw, stop, lives, troubles = random.Random(seed), notes / "stop", iter(range(seed * 10**4, sys.maxsize)), Counter()

    def start(account):
        return forked(partial(work, team, account, women, next(lives), notes, stop))

    def ended(child):
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    children, end = {account: start(account) for account in WORKERS}, time.monotonic() + seconds
    pause, statuses = min(seconds / 8, 5), []
    try:
        # The short form has its share of each, however slow the machine.
        while time.monotonic() < end or troubles.total() < 6:
            time.sleep(draw.uniform(0.5, 1.5) * pause)
            if troubles.total() % 6 in (2, 4):
                mode = "fast" if troubles.total() % 6 == 2 else "immediate"
                team.server.stop(mode)
                team.server.start()
                troubles["restarts" if mode == "fast" else "crashes"] += 1
                continue
            os.kill(children[account := draw.choice(list(WORKERS))], signal.SIGKILL)
            statuses.append(ended(children.pop(account)))
            children[account] = start(account)
            troubles["kills"] += 1
        time.sleep(pause)
        # However slow the machine, each kind of act gets the time to be done.
        while not all(kinds_told(read_notes(notes))[name, "done"] for name in STORED) and time.monotonic() < end + 240:
            time.sleep(0.5)
    finally:
        stop.touch()
        statuses += map(ended, children.values())
    assert set(statuses) <= {0, -signal.SIGKILL}, "a worker met a fault"
    return troubles


def read_notes(notes):
    """Give each act, by its token, with the last that its process was told."""
    acts = {}
    for path in notes.glob("*.jsonl"):
        for line in path.read_text().splitlines():
            with suppress(json.JSONDecodeError):  # a kill may have cut it short
                said = json.loads(line)
                acts[said["token"]] = acts.get(said["token"], {}) | said
    return acts


def kinds_told(acts):
    return Counter((act["act"], act["told"]) for act in acts.values())


def verify(lab, notes):
    acts = read_notes(notes)
    stored = Counter(
        (name, *row) for name, query in STORED.items() for row in ask(lab, query) if row[0] not in ("", "warm")
    )
    answered = Counter()
    for token, act in acts.items():
        count = stored.pop((act["act"], token, act["account"]), 0)
        allowed = {"done": [act["count"]], "nothing": [0, act["count"]]}.get(act["told"], [0])
        assert count in allowed, f"{count} stored of {act}"
        if count and act["seen"]:
            answered[act["act"], json.dumps(act["seen"])] += 1
    assert not stored, f"nobody asked for {stored}"
    assert max(answered.values()) == 1, "two people signed or answered what they had both seen"
    assert "whole" in check_lab(lab, silent)
    return kinds_told(acts)


def run(seconds, seed):
    women = [f"W{n:03}" for n in range(max(12, seconds // 2))]
    with tempfile.TemporaryDirectory() as scratch, running_server(settings={}) as server:
        os.environ["OVSCREEN_HOME"] = scratch
        team, started = prepare(server, women), dt.datetime.now()
        troubles = disturb(team, women, seconds, seed, Path(scratch))
        taken = (dt.datetime.now() - started).seconds
        with closing(team):
            told = verify(team.lab(), Path(scratch))
    assert all(told[name, "done"] for name in STORED), told
    print(f"{len(WORKERS)} processes for {taken} s, through {dict(troubles)}: nothing lost or doubled, and it checks")
    for outcome in ("done", "refused", "lost", "nothing"):
        print(f"  told {outcome}: {', '.join(f'{told[name, outcome]} {name}' for name in STORED)}")

"""Send messages and sign reports while the link, and any server, are killed at random."""

import random
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import closing, suppress

from hl7.client import MLLPClient
from hl7.exceptions import ParseException

from engine.core.errors import RefusalError
from engine.core.progress import silent
from engine.service.link.log import search_log
from engine.service.link.setting_up import set_link
from engine.store import schema
from support.files import TESTS
from support.messages import Receiver, acknowledgement_of, all_read, result, wait_for
from support.service import Service, ask, table
from throwaway_server import free_port

VISITS = 5  # for each woman


def start_link(lab):
    command = [sys.executable, TESTS.parent / "main.py", "link", "run", "--lab", lab.place]
    return subprocess.Popen(command, stderr=subprocess.DEVNULL)


def _send_until_acknowledged(port, texts, sent):
    while len(sent) < len(texts):
        with suppress(OSError, ParseException), MLLPClient("127.0.0.1", port) as client:
            while len(sent) < len(texts) and str(acknowledgement_of(client, texts[len(sent)])[1]) == "AA":
                sent.append(texts[len(sent)])
                time.sleep(0.01)
        time.sleep(0.05)


def run_with_kills(lab, count, kills, seed, kill_server=None):
    """Check that every acknowledged result is stored once, and every report delivered. Gives what was done."""
    chance, port, service = random.Random(seed), free_port(), Service.of(lab)
    women = [f"W{number}" for number in range(count // VISITS)]
    service.paste(table(*(f"{her},1955-01-01,2015-03-01,12\n" for her in women)))
    wanted = {
        (her, 2016 + visit): chance.choice([11, 12, 13, 14] * 9 + [900]) for visit in range(VISITS) for her in women
    }
    texts = [result(value, her=her, date=f"{year}0301") for (her, year), value in wanted.items()]
    sent, done = [], Counter()
    with closing(Receiver()) as system:
        set_link(lab, listen=str(port), send=str(system.port))
        link, sender = (
            start_link(lab),
            threading.Thread(target=_send_until_acknowledged, args=(port, texts, sent), daemon=True),
        )
        sender.start()
        try:
            for moment in sorted(chance.sample(range(1, count), kills)):
                wait_for(lambda moment=moment: len(sent) >= moment, 300)
                with suppress(RefusalError):  # her results have changed meanwhile
                    service.sign(chance.choice(women))
                time.sleep(chance.uniform(0, 0.3))
                if kill_server and chance.random() < 0.5:
                    kill_server()
                    done["kills of the server"] += 1
                else:
                    link.kill()
                    link.wait()
                    link = start_link(lab)
                    done["kills of the link"] += 1
            sender.join(600)
            wait_for(lambda: all_read(lab), 300)
            service.sign(next(her for her in women if service.patient(her).current_report is None))
            issued = {number for (number,) in ask(lab, f"SELECT number FROM {schema.reports.name}")}
            wait_for(lambda: set(system.control_ids) == issued, 300)
        finally:
            link.kill()
            link.wait()
    stored = ask(
        lab, "SELECT filed_under, day, value FROM results JOIN entries ON entries.id = entry_id WHERE day > 16600"
    )
    assert sorted((her, 1970 + int(day // 365.25), value) for her, day, value in stored) == sorted(
        (*key, value) for key, value in wanted.items()
    )
    assert Counter(line.state for line in search_log(lab) if line.direction == "in") == {"read": count}
    assert len(lab.scores(silent).visits) == count + len(women)
    return done | Counter(messages=count, reports=len(issued))

"""The link's speed against the hl7 package, and its safety under kills.

Name the parts to run: acknowledging, file, memory, worklist, kills. By default, all of them run.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from hl7.client import MLLPClient
from measure import Verdicts, note, ovscreen, run
from shared_lab import OWNER, PASSWORD, Team, running_server, write_lab
from support.link_kills import run_with_kills, start_link
from support.messages import all_read, result, send_over_mllp, wait_for
from support.service import Service, ask, table

from engine.core.formatting import to_date, today
from engine.pathway.calls import Need
from engine.service.lab import Lab
from engine.service.link.setting_up import set_link
from throwaway_server import free_port

IN_A_FILE, IN_A_BURST, VISITS, SEVERES = 20_000, 3000, 5, 8
PEER_SERVER = """
import asyncio, sys
from hl7.mllp import start_hl7_server
async def answer(reader, writer):
    try:
        while True:
            writer.writemessage((await reader.readmessage()).create_ack())
            await writer.drain()
    except asyncio.IncompleteReadError:
        writer.close()
async def main():
    async with await start_hl7_server(answer, "127.0.0.1", int(sys.argv[1])) as server:
        await server.serve_forever()
asyncio.run(main())
"""
PEER_PARSER = """
import hl7, sys
for each in hl7.split_file(open(sys.argv[1], newline="").read()):
    hl7.parse(each)
"""
# What a hospital's system sends for one sample.
MESSAGE = (
    "MSH|^~\\&|LIS|CITY|OVSCREEN|LAB|{date}140643||ORU^R01^ORU_R01|{number}|P|2.5.1\r"
    "PID|1||W{her}^^^CITY^MR~{nhs}^^^NHS^NH||Ash{letters}^Ada^^^Mrs^^L||{born:%Y%m%d}|F|||"
    "1 Elm Road^^Leeds^^LS1 1AA^GBR^H\r"
    "PV1|1|O|GYN^^^City Hospital|||||C006^Birch^Bea^^^Dr\r"
    "ORC|RE|P{number}|F{number}||CM||||{date}090000\r"
    "OBR|1|P{number}|F{number}|OVS^Ovarian surveillance^L|||{date}0900|||||||{date}1100||"
    "C006^Birch^Bea||||||{date}1400|||F\r"
    "OBX|1|NM|10334-1^Cancer Ag 125^LN||{ca125:.1f}|U/mL|0-35|N|||F|||{date}1400\r"
    "OBX|2|NM|55180-4^HE4^LN||{he4:.0f}|pmol/L|0-140|N|||F|||{date}1400\r"
    "SPM|1|^S{number}||SER^Serum^HL70487|||||||||||||{date}0900|{date}1100\r"
)


def born(her):
    return to_date(-7000 + her * 37 % 5000)


def messages(count, women):
    chance = np.random.default_rng(1)
    for number in range(count):
        her, date = number % women, f"{to_date(16_000 + 120 * (number // women)):%Y%m%d}"
        letters = "".join(chr(97 + int(digit)) for digit in str(her))
        levels = {"ca125": 13 * chance.lognormal(0, 0.12), "he4": 55 * chance.lognormal(0, 0.1)}
        who = {"her": her, "nhs": 4_000_000_000 + her, "letters": letters, "born": born(her)}
        yield MESSAGE.format(number=number, date=date, **who, **levels)


@contextmanager
def serving(process, port):
    def answers():
        with suppress(OSError):
            return send_over_mllp(port, result(12, her="Z", born="19000101"))

    try:
        wait_for(answers)
        time.sleep(8)  # as a link that has been running
        yield process
    finally:
        process.kill()
        process.wait()


def link_up(lab, women):
    port = free_port()
    Service.of(lab).paste(table(*(f"W{her},{born(her)},2012-01-01,13\n" for her in range(women))))
    set_link(lab, listen=str(port), id_authority="CITY")
    return port


def seconds_to_send(port, texts):
    start = time.perf_counter()
    with MLLPClient("127.0.0.1", port) as client:
        assert all(b"MSA|AA" in client.send_message(each) for each in texts)
    return time.perf_counter() - start


def acknowledging(verdicts, scratch):
    texts, port = list(messages(IN_A_BURST, IN_A_BURST // VISITS)), free_port()
    with serving(subprocess.Popen([sys.executable, "-c", PEER_SERVER, str(port)]), port):
        theirs = seconds_to_send(port, texts)
    with (scratch / "flushed").open("wb", buffering=0) as stream:
        start = time.perf_counter()
        for each in texts:
            stream.write(each.encode())
            os.fsync(stream.fileno())
    flush, peer = (1000 * each / len(texts) for each in (time.perf_counter() - start, theirs))
    print(f"        for a message, the hl7 package takes {peer:.2f} ms, and one flush of the disk {flush:.2f} ms")
    with running_server(settings={}) as server:
        server.make_database("lab", OWNER)
        with closing(Team(server, "lab")) as team:
            for where, lab in (("in a folder", Lab(scratch / "burst")), ("on a server", team.lab())):
                port = link_up(lab, IN_A_BURST // VISITS)
                with serving(start_link(lab), port):
                    ours = seconds_to_send(port, texts)
                    wait_for(lambda lab=lab: all_read(lab))
                verdicts.check(f"storing and acknowledging {where} ÷ that package's server", ours / theirs, high=2)


def file(verdicts, scratch):
    (path := scratch / "all.hl7").write_text("".join(messages(IN_A_FILE, IN_A_FILE // VISITS)), newline="")
    theirs = note("hl7 parses the file", run(sys.executable, "-c", PEER_PARSER, path))
    ours = note("import", ovscreen("import", path, "--id-authority", "CITY", "--lab", scratch / "file"))
    assert f"{2 * IN_A_FILE:,} new" in ours.output, ours.output
    verdicts.check(f"importing {IN_A_FILE:,} messages ÷ parsing them with hl7", ours.seconds / theirs.seconds, high=1.5)


def memory(verdicts, scratch):
    def mebibytes_after(texts):
        seconds_to_send(port, texts)
        wait_for(lambda: not ask(lab, "SELECT id FROM messages WHERE state = 'unread' LIMIT 1"), 3600)
        return int(Path(f"/proc/{link.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024

    port = link_up(lab := Lab(scratch / "memory"), IN_A_FILE)
    texts = list(messages(10 * IN_A_FILE, IN_A_FILE))
    with serving(start_link(lab), port) as link:
        early, late = mebibytes_after(texts[:IN_A_FILE]), mebibytes_after(texts[IN_A_FILE:])
    print(f"        the link's peak is {early:.0f} MiB after {IN_A_FILE:,} messages, and {late:.0f} MiB after them all")
    verdicts.check("its peak after ten times as many ÷ that", late / early, high=1.25)


def worklist(verdicts, scratch):
    from window_timings import User

    write_lab(scratch)
    lab, port, delays = Lab(scratch / "lab"), free_port(), []
    set_link(lab, listen=str(port))
    women = lab.overview().worklist
    women = women.take((women.need == Need.ROUTINE) & (women.age < 80) & (today() - women.birth_day < 88 * 365))
    with serving(start_link(lab), port):
        user = User(lab.folder)
        workspace = user.window.workspace
        user.wait(lambda: hasattr(workspace, "overview") and user.jobs.idle)
        for number, her in enumerate(women.patient_id[:SEVERES]):
            user.timed(lambda: None, 2 + number / SEVERES)  # at every phase of the window's asking
            start = time.perf_counter()
            send_over_mllp(port, result(4800, her=her, born="", date=f"{to_date(today()):%Y%m%d}"))
            user.wait(lambda her=her: her in (shown := workspace.overview.worklist).patient_id[shown.is_urgent])
            delays.append(time.perf_counter() - start)
        user.window.close()
    print(f"        {len(lab.overview().worklist):,} women; the median delay is {statistics.median(delays):.2f} s")
    verdicts.check("longest delay from a Severe message to the open worklist, s", max(delays), high=3)


def kills(verdicts, scratch):
    print("        in a folder:", dict(run_with_kills(Lab(scratch / "killed"), 5000, 20, seed=2)), flush=True)
    with running_server(settings={}) as server:
        server.make_database("lab", OWNER)

        def crash():
            server.stop("immediate")
            server.start()

        with closing(Team(server, "lab")) as team:
            print("        on a server:", dict(run_with_kills(team.lab(), 5000, 30, seed=3, kill_server=crash)))


def main():
    verdicts, parts = Verdicts(), {each.__name__: each for each in (acknowledging, file, memory, worklist, kills)}
    scratch = Path(tempfile.mkdtemp())
    os.environ |= {"OVSCREEN_HOME": str(scratch), "QT_QPA_PLATFORM": "offscreen", "PGPASSWORD": PASSWORD}
    try:
        for name in sys.argv[1:] or parts:
            parts[name](verdicts, scratch)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)  # a large lab's backup may still be under way
    verdicts.finish()


if __name__ == "__main__":
    main()

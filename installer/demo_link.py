"""Open the demo lab with a pretend laboratory system on the loopback address. Run it by dev.py.

The pretend system is the hl7 package's client and server. It sends a result now and then, and prints each report.
"""

import asyncio
import datetime as dt
import itertools
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from hl7.mllp import HL7StreamReader, HL7StreamWriter, open_hl7_connection, start_hl7_server

from engine.core.formatting import to_date
from engine.core.progress import silent
from engine.domain.link_settings import LOOPBACK
from engine.pathway.calls import Need
from engine.service.demo import build_demo
from engine.service.lab import Lab
from engine.service.link.setting_up import set_link
from throwaway_server import free_port

FIRST_SECONDS, THEN_SECONDS = 8, 30


def _results(lab: Lab) -> list[tuple[str, str]]:
    """Give a message for each of some women, with what it says. The first is Severe."""
    women = lab.overview().worklist
    women = women.take((women.need == Need.ROUTINE) & women.has_sample & (women.level < 30))
    now, found = dt.datetime.now(), []
    for number, (her, born, level) in enumerate(zip(women.patient_id, women.birth_day, women.level, strict=True)):
        value = level if number else 640
        segments = (
            f"MSH|^~\\&|PRETEND|DEMO|OVSCREEN||{now:%Y%m%d%H%M%S}||ORU^R01|D{number + 1}|P|2.5.1",
            f"PID|1||{her}^^^DEMO^MR||||{to_date(born):%Y%m%d}|F",
            f"OBR|1||S{number + 1}|OVS^Surveillance|||{now:%Y%m%d%H%M}{'|' * 18}F",
            f"OBX|1|NM|10334-1^CA125^LN||{value:g}|U/mL|||||F",
        )
        found.append((f"CA125 {value:g} for {her}", "\r".join(segments) + "\r"))
    return found


async def _take_reports(reader: HL7StreamReader, writer: HL7StreamWriter) -> None:
    with suppress(asyncio.IncompleteReadError, OSError, asyncio.CancelledError):
        while True:
            report = await reader.readmessage()
            print(f"Received report {report['MSH.F10']} for {report['PID.F3.R1.C1']}: {report['OBX.F5.R1.C2']}")
            writer.writemessage(report.create_ack())
            await writer.drain()


async def _send_results(port: int, results: list[tuple[str, str]]) -> None:
    for (words, message), seconds in zip(
        results, itertools.chain([FIRST_SECONDS], itertools.repeat(THEN_SECONDS)), strict=False
    ):
        while True:
            await asyncio.sleep(seconds)
            with suppress(OSError, asyncio.IncompleteReadError):  # until the window has started the link
                reader, writer = await open_hl7_connection(LOOPBACK, port, encoding="utf-8")
                writer.writeblock(message.encode())
                print(f"Sent {words}, which was answered {(await reader.readmessage())['MSA.F1']}")
                writer.close()
                break


async def _pretend(lab: Lab) -> None:
    port = free_port()
    async with await start_hl7_server(_take_reports, LOOPBACK, 0, encoding="utf-8") as server:
        theirs = server.sockets[0].getsockname()[1]
        set_link(
            lab, listen=f"{LOOPBACK}:{port}", send=f"{LOOPBACK}:{theirs}", id_authority="DEMO", runs_in_window=True
        )
        print("A Severe result is about to arrive. Open it and authorise its report, which then comes back here.")
        sending = asyncio.create_task(_send_results(port, _results(lab)))
        window = await asyncio.create_subprocess_exec(Path(sys.executable).with_name("ovscreen"), "--lab", lab.folder)
        await window.wait()
        sending.cancel()


def main() -> None:
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    with tempfile.TemporaryDirectory() as scratch, suppress(KeyboardInterrupt):
        asyncio.run(_pretend(build_demo(Path(scratch), silent)))


if __name__ == "__main__":
    main()

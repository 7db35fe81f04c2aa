"""HL7 messages as a laboratory system writes them, and a link that is worked step by step or run for real."""

import itertools
import socket
import threading
import time
from contextlib import closing, contextmanager, suppress

import hl7
from hl7.client import MLLPClient

from engine.domain.logged_messages import State
from engine.service.link import receiving
from engine.service.link.log import search_log
from engine.service.link.reading import read_unread
from engine.service.link.running import run_link
from engine.service.link.upkeep import Upkeep
from engine.store.messages import LogWriter

CA125, HE4 = "10334-1^Cancer Ag 125^LN", "55180-4^HE4^LN"
_numbers = itertools.count(1)


def header(kind="ORU^R01", control_id=None, mode="P", more=""):
    control_id = f"M{next(_numbers)}" if control_id is None else control_id
    return f"MSH|^~\\&|LIS|CITY|OVS|LAB|20991231235900||{kind}|{control_id}|{mode}|2.5.1{more}"


def pid(her="A", name="", born="19550101", more=""):
    identifiers = her if "^" in her or not her else f"{her}^^^CITY^MR"
    return f"PID|1||{identifiers}||{name}||{born}|F{more}"


def obr(date="20230301", status="F", order="OVS^Surveillance^L", requester="", sample=""):
    return f"OBR|1||{sample}|{order}|||{date}|||||||||{requester}|||||||||{status}"


def obx(value, status="F", test=CA125, kind="NM", unit="U/mL", flag=""):
    return f"OBX|1|{kind}|{test}||{value}|{unit}||{flag}|||{status}"


def message(*segments, **heading):
    return "\r".join([header(**heading), *segments]) + "\r"


def result(value, status="F", her="A", date="20230301", order_status=None, name="", born="19550101", **heading):
    of_order = order_status or {"P": "P", "C": "C", "X": "X", "I": "I"}.get(status, "F")
    return message(pid(her, name, born), obr(date, of_order), obx(value, status), **heading)


def as_the_link(service):
    """Give the lab as its link has it: on a server, under the role that is meant for it."""
    return service.team.lab("link") if service.team else service.lab


class Feed:
    """A link with no socket and no clock."""

    def __init__(self, lab):
        self.lab, self.upkeep = lab, Upkeep(lab)

    def send(self, *texts):
        """Store them all, read them, and give the last one's line of the log."""
        link = self.lab.settings().link
        arrivals = [receiving.Arrival.of(each if isinstance(each, bytes) else each.encode(), link) for each in texts]
        with closing(LogWriter(self.lab.database)) as writer:
            receiving.store(writer, "MLLP", arrivals)
        while read_unread(self.lab):
            continue
        return self.log[-1]

    @property
    def log(self):
        return search_log(self.lab)[::-1]

    def her(self, patient_id="A"):
        women = self.lab.overview().worklist
        return women.take(women.patient_id == patient_id)

    @property
    def held(self):
        return [row.cause for row in self.lab.overview().held_rows]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened"
        time.sleep(0.05)
    return found


@contextmanager
def running(lab):
    """Give what the link says, once it is running."""
    stop, told = threading.Event(), []
    thread = threading.Thread(target=run_link, args=(lab, stop, told.append))
    thread.start()
    try:
        wait_for(lambda: told or not thread.is_alive())
        yield told
    finally:
        stop.set()
        thread.join()


def acknowledgement_of(client, text):
    return hl7.parse(client.send_message(text).strip(b"\x0b\x1c\r")).segment("MSA")


def send_over_mllp(port, *texts):
    """With the hl7 package's client. Gives each MSA-1."""
    with MLLPClient("127.0.0.1", port) as client:
        return [str(acknowledgement_of(client, each)[1]) for each in texts]


def all_read(lab):
    return all(line.state != State.UNREAD for line in search_log(lab))


class Receiver:
    """A laboratory system that takes reports, reads them with the hl7 package, and answers as `reply` says."""

    def __init__(self, reply=lambda message: message.create_ack("AA"), port=0):
        self.reply, self.received = reply, []
        self._server = socket.create_server(("127.0.0.1", port))
        self.port = self._server.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            try:
                threading.Thread(target=self._converse, args=[self._server.accept()[0]], daemon=True).start()
            except OSError:
                return

    def _converse(self, connection):
        pending = b""
        with connection, suppress(OSError):
            while chunk := connection.recv(65536):
                *frames, pending = (pending + chunk).split(b"\x1c\r")
                for frame in frames:
                    self.received.append(hl7.parse(frame.lstrip(b"\x0b"), encoding="utf-8"))
                    if answer := self.reply(self.received[-1]):
                        connection.sendall(b"\x0b" + str(answer).encode() + b"\x1c\r")

    @property
    def control_ids(self):
        return [each["MSH.F10"] for each in self.received]

    def close(self):
        with suppress(OSError):
            self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

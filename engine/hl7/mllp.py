"""MLLP: a message between two marks on a TCP connection, and its answer likewise. asyncio does the waiting."""

import asyncio
import socket
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress

from engine.core.errors import RefusalError
from engine.hl7.acknowledgements import Answer, read_answer

START, END = b"\x0b", b"\x1c"
LARGEST_FRAME = 16_000_000
STALL_SECONDS = 10  # for a frame that has begun to end, and for a handshake
ANSWER_SECONDS = 30
FAILURES = (OSError, EOFError, asyncio.LimitOverrunError)  # a time-out and a fault of TLS are both OSErrors


def tls_context(purpose: ssl.Purpose, certificate: str, trust: str) -> ssl.SSLContext | None:
    """Make the context for one side, if the link has TLS. The other side must always show a certificate."""
    if not trust:
        return None
    try:
        context = ssl.create_default_context(purpose, cafile=trust)
        if certificate:
            context.load_cert_chain(certificate, password="")
    except OSError as error:
        raise RefusalError(
            f"The link's certificates cannot be used: {error.strerror}.",
            "Each must be a PEM file, and its own must include its key, with no passphrase.",
        ) from None
    context.verify_mode = ssl.CERT_REQUIRED
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # so that the other side's own certificate will do
    return context


async def _read_frame(reader: asyncio.StreamReader) -> bytes:
    """Wait for as long as the line is idle, and then only briefly for the rest. With no start mark, it is no frame."""
    while (first := await reader.readexactly(1)) in b"\r\n":
        continue
    if first != START:
        raise EOFError
    async with asyncio.timeout(STALL_SECONDS):
        frame = await reader.readuntil(END)
    return frame[:-1].rpartition(START)[2]  # a sender that starts again has given up what went before


async def _write_frame(writer: asyncio.StreamWriter, content: bytes, seconds: float) -> None:
    writer.write(START + content + END + b"\r")
    async with asyncio.timeout(seconds):
        await writer.drain()


async def listen(
    host: str,
    port: int,
    tls: ssl.SSLContext | None,
    allows: Callable[[str], bool],
    answer: Callable[[bytes], Awaitable[bytes]],
    dropped: Callable[[str], None],
) -> asyncio.Server:
    """Start a server that gives each frame its `answer`. `dropped` is told why a sender was cut off."""

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        peer = writer.get_extra_info("peername")[0]
        try:
            if not allows(peer):
                return dropped(f"{peer} is not one of the addresses that are allowed.")
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            while True:
                if reply := await answer(await _read_frame(reader)):
                    await _write_frame(writer, reply, STALL_SECONDS)
        except asyncio.LimitOverrunError:
            dropped(f"{peer} sent a message of more than {LARGEST_FRAME // 10**6} MB.")
        except TimeoutError:
            dropped(f"{peer} stalled for {STALL_SECONDS} seconds in the middle of a message.")
        except (*FAILURES, asyncio.CancelledError):  # it has gone, or the link is stopping
            pass
        finally:
            writer.transport.abort()

    handshake = STALL_SECONDS if tls else None
    return await asyncio.start_server(
        converse, host, port, limit=LARGEST_FRAME, ssl=tls, ssl_handshake_timeout=handshake
    )


class Client:
    """It connects when it first sends, and afresh after any failure, so that no late answer is taken for the next."""

    def __init__(self, host: str, port: int, tls: ssl.SSLContext | None, allows: Callable[[str], bool]) -> None:
        self._host, self._port, self._tls, self._allows = host, port, tls, allows
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def _exchange(self, content: bytes, control_id: str) -> Answer:
        if not self._streams or self._streams[0].at_eof():
            self.close()
            self._streams = await asyncio.open_connection(self._host, self._port, ssl=self._tls, limit=LARGEST_FRAME)
        reader, writer = self._streams
        if not self._allows(peer := writer.get_extra_info("peername")[0]):
            raise RefusalError(f"{peer} is not one of the addresses that are allowed.")
        await _write_frame(writer, content, ANSWER_SECONDS)
        while (answer := read_answer(await _read_frame(reader))).control_id != control_id:
            continue  # it answers another message
        return answer

    async def send(self, content: bytes, control_id: str) -> Answer:
        """Give the answer to this very message, or refuse with why there is none."""
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                return await self._exchange(content, control_id)
        except (*FAILURES, RefusalError) as error:
            self.close()
            why = f"it did not answer in {ANSWER_SECONDS} seconds" if isinstance(error, TimeoutError) else error
            why = "it closed the connection" if isinstance(error, EOFError) else why
            raise RefusalError(f"{self._host}:{self._port} did not take it: {str(why).rstrip('.')}.") from None

    def close(self) -> None:
        if self._streams:
            with suppress(*FAILURES):
                self._streams[1].close()
        self._streams = None

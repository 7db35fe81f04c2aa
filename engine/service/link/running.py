"""Run the link: listen, watch the inbox, read what has come, and send what has been signed, each at its own pace."""

import asyncio
import ssl
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack, closing, suppress
from functools import partial

from engine.core.errors import RefusalError
from engine.core.progress import silent
from engine.domain.link_settings import Endpoint, LinkSettings
from engine.domain.logged_messages import State
from engine.hl7 import mllp
from engine.hl7.segments import split
from engine.service.lab import Lab
from engine.service.link import receiving, sending
from engine.service.link.inbox import Inbox
from engine.service.link.reading import read_unread
from engine.service.link.receiving import Arrival
from engine.service.link.setting_up import in_words
from engine.service.link.upkeep import Upkeep
from engine.service.scoring.warm_up import load_kernels
from engine.service.upkeep.background_backup import keep_backed_up
from engine.store.messages import LogWriter
from engine.store.permissions import Permission

PAUSE_SECONDS = 0.5  # between looks at the lab and the inbox
RETRY_SECONDS = 2
BACKUP_SECONDS = 300  # which leaves time to make it, within ten minutes of the change
# Reading holds the lab's lock, and so delays acknowledgements. It waits for a lull in a burst, but never for long.
LULL_SECONDS, LONGEST_WAIT_SECONDS = 0.05, 1.5
Tell = Callable[[str], None]  # it is never given patient data


def _back_up(lab: Lab, tell: Tell) -> None:
    if trouble := keep_backed_up(lab, silent):
        tell(trouble)


class _Session:
    """The link under one set of settings."""

    def __init__(self, lab: Lab, link: LinkSettings, tell: Tell) -> None:
        self._lab, self._link, self._tell = lab, link, tell
        self._writer, self._storing = LogWriter(lab.database), ThreadPoolExecutor(1)
        self._arrived, self._busy_at, self._upkeep = asyncio.Event(), 0.0, Upkeep(lab)
        self._stored: Future[None] | None = None  # the latest to have come
        self._inbox = Inbox(lab, link) if link.inbox else None
        self._caught_up = asyncio.Event()  # what came while the link was stopped may hold a report back

    async def _answer(self, frame: bytes) -> bytes:
        arrivals = [Arrival.of(each, self._link) for each in split(frame).messages or [b""]]
        while True:
            self._stored = self._storing.submit(receiving.store, self._writer, sending.MLLP, arrivals)
            try:
                await asyncio.wrap_future(self._stored)
            except RefusalError as refusal:
                self._tell(f"A message was not stored. {refusal.summary}")
                if all(answers := [each.answer(self._link, is_stored=False) for each in arrivals]):
                    return b"".join(answers)
                await asyncio.sleep(RETRY_SECONDS)  # its sender wants no answer, and so would never send it again
            else:
                self._busy_at = time.monotonic()
                self._arrived.set()
                return b"".join(each.answer(self._link, is_stored=True) for each in arrivals)

    def _dropped(self, why: str) -> None:
        self._tell(f"A connection was dropped: {why}")
        self._storing.submit(receiving.log_fault, self._writer, sending.MLLP, f"A connection was dropped: {why}")

    def _is_in_a_lull(self) -> bool:
        """A sender that waits for its answer is not quiet. If it seemed so, each message would be read by itself."""
        if self._stored and not self._stored.done():
            self._busy_at = time.monotonic()
        return time.monotonic() >= self._busy_at + LULL_SECONDS

    async def _read(self) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._arrived.wait(), PAUSE_SECONDS)
        deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        while not self._is_in_a_lull() and time.monotonic() < deadline:
            await asyncio.sleep(LULL_SECONDS / 2)
        self._arrived.clear()
        is_all_stored = not self._inbox or self._inbox.has_caught_up
        if await asyncio.to_thread(read_unread, self._lab):
            self._busy_at = time.monotonic()  # its sender may have been kept waiting
            self._arrived.set()  # there may be more
        else:
            if is_all_stored:
                self._caught_up.set()
            await asyncio.to_thread(self._upkeep.catch_up)
        return True

    async def _send(self, route: str, deliver: Callable[[sending.Outgoing], Awaitable[tuple[State, str]]]) -> bool:
        await self._caught_up.wait()
        ready = await asyncio.to_thread(sending.reports_to_send, self._lab, self._link, route)
        for each in ready:
            try:
                state, outcome = await deliver(each)
            except RefusalError as refusal:
                await asyncio.to_thread(sending.note, self._lab, each.line, State.QUEUED, refusal.summary)
                raise
            await asyncio.to_thread(sending.record_attempt, self._lab, each.line, state, outcome)
        return bool(ready)

    @staticmethod
    async def _over_mllp(client: mllp.Client, outgoing: sending.Outgoing) -> tuple[State, str]:
        answer = await client.send(outgoing.content, outgoing.line.control_id)
        return (State.SENT, "Acknowledged.") if answer.is_accepted else (State.REFUSED, f"Refused: {answer.words}")

    async def _to_the_outbox(self, outgoing: sending.Outgoing) -> tuple[State, str]:
        return State.SENT, await asyncio.to_thread(sending.put_in_outbox, outgoing, self._link)

    async def _back_up(self) -> None:
        await asyncio.sleep(BACKUP_SECONDS)
        await asyncio.to_thread(_back_up, self._lab, self._tell)

    async def _for_ever(self, step: Callable[[], Awaitable[object]]) -> None:
        """Repeat a step, at once if it had work to do. A failure is told once, and the step is tried again."""
        told = ""
        while True:
            try:
                pause, trouble = 0 if await step() else PAUSE_SECONDS, ""
            except Exception as error:  # the words of any but a refusal might quote a message
                is_refusal = isinstance(error, RefusalError)
                pause, trouble = RETRY_SECONDS, str(error) if is_refusal else f"A fault: {type(error).__name__}."
            if trouble != told:
                self._tell(trouble or "That is working again.")
            told = trouble
            await asyncio.sleep(pause)

    async def _listen(self) -> asyncio.Server:
        link = self._link
        tls = mllp.tls_context(ssl.Purpose.CLIENT_AUTH, link.certificate, link.trust)
        try:
            return await mllp.listen(*Endpoint.of(link.listen), tls, link.allows, self._answer, self._dropped)
        except OSError as error:
            raise RefusalError(
                f"The link cannot listen on {link.listen}: {error.strerror}.",
                "Check that it is not running already, or choose another port.",
            ) from None

    async def _has_changed(self) -> bool:
        with suppress(RefusalError):  # the steps tell of that
            return (await asyncio.to_thread(self._lab.settings)).link != self._link
        return False

    async def run(self, stop: threading.Event) -> None:
        """Work until it is stopped, or until its settings change."""
        link, steps = self._link, list[Callable[[], Awaitable[object]]]([self._read, self._back_up])
        async with AsyncExitStack() as stack:
            stack.callback(self._storing.shutdown)
            stack.callback(self._storing.submit, self._writer.close)
            if link.listen:
                stack.callback((await self._listen()).close)
            if self._inbox:
                steps.append(partial(asyncio.to_thread, self._inbox.look))
            if link.send:
                tls = mllp.tls_context(ssl.Purpose.SERVER_AUTH, link.certificate, link.trust)
                client = stack.enter_context(closing(mllp.Client(*Endpoint.of(link.send), tls, link.allows)))
                steps.append(partial(self._send, sending.MLLP, partial(self._over_mllp, client)))
            if link.outbox:
                steps.append(partial(self._send, sending.OUTBOX, self._to_the_outbox))
            self._tell(f"The link is running. {in_words(link)}")
            for step in steps:
                stack.callback(asyncio.create_task(self._for_ever(step)).cancel)
            while not await asyncio.to_thread(stop.wait, RETRY_SECONDS) and not await self._has_changed():
                continue


def run_link(lab: Lab, stop: threading.Event, tell: Tell) -> None:
    """Receive and send until `stop` is set, or a manager turns the link off."""
    lab.actor.require(Permission.RECEIVE)
    if not lab.settings().link.is_on:
        raise RefusalError("The link is off.", "A manager sets it up, on the Link page or with ovscreen link set.")
    with lab.database.reading() as connection:
        model = lab.scorer(connection).model
    warming = threading.Thread(target=load_kernels, args=[model])  # so that the first result does not wait for them
    warming.start()
    try:
        while not stop.is_set() and (link := lab.settings().link).is_on:
            asyncio.run(_Session(lab, link, tell).run(stop))
            _back_up(lab, tell)
    finally:
        warming.join()
    tell("The link has stopped.")

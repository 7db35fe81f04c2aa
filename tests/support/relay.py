"""A relay on the loopback address in front of a test's own server, which counts round trips and can drop the line."""

import contextlib
import select
import socket
import threading
import time

HOST = "127.0.0.1"


class Relay:
    def __init__(self, port, delay=0.0):
        """`delay` is added to each round trip."""
        self._target, self._listener, self.delay = port, socket.create_server((HOST, 0)), delay
        self.port, self.round_trips, self.is_up = self._listener.getsockname()[1], 0, True
        self._cut_at, self._lets_it_through, self._stays_down = None, False, False
        self._sockets = []
        threading.Thread(target=self._accept, daemon=True).start()

    def url(self, team, account):
        return team.url(account).replace(f":{self._target}/", f":{self.port}/")

    def cut_at(self, words, after_sending, stays_down=False):
        """Drop the line when a client next says this, before or after the server has heard it."""
        self._cut_at, self._lets_it_through, self._stays_down = words, after_sending, stays_down

    def go_down(self):
        self.is_up = False
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.go_down()
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=[self._listener.accept()[0]], daemon=True).start()

    def _carry(self, client):
        with client, contextlib.suppress(OSError):
            if self.is_up:
                with socket.create_connection((HOST, self._target)) as server:
                    self._sockets.append(client)
                    for each in (client, server):
                        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._exchange(client, server)

    def _exchange(self, client, server):
        speaker = server
        while True:
            last, speaker = speaker, select.select([client, server], [], [])[0][0]
            if not (said := speaker.recv(2**20)):
                return
            if speaker is client and last is server:
                self.round_trips += 1
                time.sleep(self.delay)
            if speaker is client and self._cut_at and self._cut_at in said:
                self._cut_at, self.is_up = None, not self._stays_down
                if self._lets_it_through:
                    server.sendall(said)
                    select.select([server], [], [], 1)  # it may be waiting for the rest of a long message
                return
            (server if speaker is client else client).sendall(said)

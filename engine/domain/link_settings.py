"""How a lab's link to its laboratory system is set up."""

import ipaddress
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from engine.core.datafiles import Data

LOOPBACK = "127.0.0.1"


class Endpoint(NamedTuple):
    host: str
    port: int

    @classmethod
    def of(cls, text: str) -> "Endpoint":
        """Read HOST:PORT. A port alone is on the loopback address."""
        try:
            parts = urlsplit(f"//{':' if text.isdecimal() else ''}{text}")
            if parts.port and not (parts.path or parts.username):
                return cls(parts.hostname or LOOPBACK, parts.port)
        except ValueError:
            pass
        raise ValueError(f"“{text}” is not an address. Write it as HOST:PORT, such as {LOOPBACK}:2575")

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


class LinkSettings(Data):
    id_authority: str = ""  # that assigns the lab's IDs
    screening: list[str] = []  # the orders, requesters and locations whose results are screening. With none, all are
    listen: str = ""
    inbox: str = ""
    send: str = ""
    outbox: str = ""
    certificate: str = ""  # a PEM file with this side's certificate and key
    trust: str = ""  # a PEM file with the other side's certificate, or that of whoever signed it
    allow: list[str] = []  # the addresses that may be spoken to without TLS
    receiver: str = ""  # MSH-5 of a report
    is_always_aa: bool = False  # whatever MSH-15 and MSH-16 ask for
    takes_tests: bool = False  # a lab for trying the link, whose own messages are marked as tests
    runs_in_window: bool = False  # of a lab in a folder
    attaches_pdf: bool = False
    holds_severe: bool = False  # until someone has been told
    silence_hours: int = Field(default=72, ge=1, le=24 * 366)
    sends_after: int = 0  # the audit record with which sending was turned on

    @property
    def receives(self) -> bool:
        return bool(self.listen or self.inbox)

    @property
    def sends(self) -> bool:
        return bool(self.send or self.outbox)

    @property
    def is_on(self) -> bool:
        return self.receives or self.sends

    def allows(self, address: str) -> bool:
        """Say whether a connection with this IP address is let through."""
        peer = ipaddress.ip_address(address.partition("%")[0])
        peer = getattr(peer, "ipv4_mapped", None) or peer
        if self.allow:
            return peer.is_loopback or any(peer in ipaddress.ip_network(each, strict=False) for each in self.allow)
        return peer.is_loopback or bool(self.trust)

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if any(ipaddress.ip_network(each, strict=False).prefixlen == 0 for each in self.allow):
            raise ValueError("A list of addresses cannot allow them all")
        for text in filter(None, (self.listen, self.send)):
            if not (Endpoint.of(text).is_loopback or self.trust or self.allow):
                raise ValueError(
                    f"{text} is beyond this computer, so the link needs TLS with the other side's certificate, or a "
                    "list of the addresses that are allowed"
                )
        if self.trust and self.listen and not self.certificate:
            raise ValueError("To listen with TLS, the link needs a certificate of its own")
        if self.certificate and not self.trust:
            raise ValueError("TLS also needs the other side's certificate, to trust")
        return self

"""The certificate authorities that this computer trusts. libpq cannot read Windows' store, where a hospital's is."""

import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----")


def _of_windows() -> Iterator[bytes]:
    read: Callable[[str], list[Any]] = getattr(ssl, "enum_certificates", lambda store: [])  # no other system has it
    for store in ("ROOT", "CA"):
        with suppress(OSError):
            for content, form, uses in read(store):
                if form == "x509_asn" and (uses is True or ssl.Purpose.SERVER_AUTH.oid in uses):
                    yield content


def _in_files() -> Iterator[bytes]:
    usual = ssl.get_default_verify_paths()
    paths = [Path(usual.cafile)] if usual.cafile else []
    for path in (*paths, *(sorted(Path(usual.capath).glob("*")) if usual.capath else ())):
        with suppress(OSError, ValueError):
            yield from (ssl.PEM_cert_to_DER_cert(each.decode()) for each in _CERTIFICATE.findall(path.read_bytes()))


def system_authorities() -> str:
    """Give them as PEM. Python's own loading fails at one that is malformed, and lists none that are in a folder."""
    trial, sound = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), []
    for content in dict.fromkeys((*_of_windows(), *_in_files())):
        with suppress(ssl.SSLError, ValueError):
            trial.load_verify_locations(cadata=content)
            sound.append(ssl.DER_cert_to_PEM_cert(content))
    return "".join(sound)

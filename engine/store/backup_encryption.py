"""Encrypt a backup: under a passphrase of its own (format 1), or to the lab's public key (format 2)."""

import base64
import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from cryptography.cobblestone import Cobblestone256Decryptor, Cobblestone256Encryptor
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from engine.store.lab_settings import BackupKey

UNDER_PASSPHRASE = b"OvScreen encrypted backup 1\n"  # then the salt, the nonce, the cipher text and its tag
TO_LABS_KEY = b"OvScreen encrypted backup 2\n"  # then the salt, the file's own key under HPKE, and the cipher text
FIRST_LINE, SALT, NONCE, TAG, WRAPPED_KEY = 28, 16, 12, 16, 80  # bytes
HEADER = FIRST_LINE + SALT  # which both formats start with
SCRYPT_COST = 2**17
_HPKE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)


def _stretched(passphrase: str, salt: bytes) -> bytes:
    secret = unicodedata.normalize("NFC", passphrase).encode()  # keyboards differ in how they compose accents
    return hashlib.scrypt(secret, salt=salt, n=SCRYPT_COST, r=8, p=1, maxmem=2**28, dklen=32)


@dataclass(frozen=True)
class KeyPair:
    """What a lab's passphrase gives. The lab keeps `key`; the private half is only ever on the recovery sheet."""

    key: BackupKey
    recovery_code: str = field(repr=False)

    @classmethod
    def of(cls, passphrase: str, like: BackupKey | None = None) -> "KeyPair":
        """Derive a new pair or, if `like` was made from this passphrase, that one again."""
        salt = bytes.fromhex(like.salt) if like else os.urandom(SALT)
        private = _stretched(passphrase, salt)
        public = X25519PrivateKey.from_private_bytes(private).public_key().public_bytes_raw()
        groups = re.findall("....", base64.b32encode(private).decode().rstrip("="))
        return cls(BackupKey(salt=salt.hex(), public_key=public.hex()), " ".join(groups))


def sheet_number(salt: bytes) -> str:
    """Tells one passphrase's recovery sheet from another's."""
    return salt[:4].hex().upper()


def encrypted(chunks: Iterable[bytes], secret: str | BackupKey) -> Iterator[bytes]:
    if isinstance(secret, str):
        salt, nonce = os.urandom(SALT), os.urandom(NONCE)
        whole = Cipher(algorithms.AES(_stretched(secret, salt)), modes.GCM(nonce)).encryptor()
        yield UNDER_PASSPHRASE + salt + nonce
        yield from map(whole.update, chunks)
        yield whole.finalize() + whole.tag
        return
    header, file_key = TO_LABS_KEY + bytes.fromhex(secret.salt), Cobblestone256Encryptor.generate_key()
    stream = Cobblestone256Encryptor(file_key, header)
    yield header + _HPKE.encrypt(file_key, X25519PublicKey.from_public_bytes(bytes.fromhex(secret.public_key)), header)
    yield from map(stream.update, chunks)
    yield stream.finalize()


def _file_key(header: bytes, wrapped: bytes, secret: str) -> bytes:
    """`secret` is the recovery code, however it was spaced, or else the passphrase."""
    with suppress(ValueError, InvalidTag):
        private = base64.b32decode(re.sub(r"[\s-]", "", secret) + "====", casefold=True, map01="I")
        return _HPKE.decrypt(wrapped, X25519PrivateKey.from_private_bytes(private), header)
    return _HPKE.decrypt(wrapped, X25519PrivateKey.from_private_bytes(_stretched(secret, header[-SALT:])), header)


def decrypted(chunks: Iterator[bytes], secret: str) -> Iterator[bytes]:
    """Raises InvalidTag or ValueError, at the end if not before, unless the secret and every byte are right.

    The first chunk must hold all that comes before the cipher text.
    """
    first = next(chunks)
    header, rest = first[:HEADER], first[HEADER:]
    if header.startswith(TO_LABS_KEY):
        stream = Cobblestone256Decryptor(_file_key(header, rest[:WRAPPED_KEY], secret), header)
        yield stream.update(rest[WRAPPED_KEY:])
        yield from map(stream.update, chunks)
        yield stream.finalize()
        return
    whole = Cipher(algorithms.AES(_stretched(secret, header[-SALT:])), modes.GCM(rest[:NONCE])).decryptor()
    pending = rest[NONCE:]
    for chunk in chunks:
        yield whole.update(pending[:-TAG])
        pending = pending[-TAG:] + chunk
    yield whole.update(pending[:-TAG]) + whole.finalize_with_tag(pending[-TAG:])

"""Sign Windows binaries with the command in WINDOWS_SIGNING_COMMAND. NSIS runs this file on what it makes."""

import os
import shlex
import struct
import subprocess
import sys
from pathlib import Path

VARIABLE = "WINDOWS_SIGNING_COMMAND"
SUFFIXES = (".dll", ".exe", ".pyd")
# From a PE file's signature to its certificate table's entry, by the magic number of 32 and of 64 bits.
CERTIFICATE_ENTRY = {0x10B: 152, 0x20B: 168}


def is_on() -> bool:
    return bool(os.environ.get(VARIABLE))


def is_signed(binary: Path) -> bool:
    """Whether it holds a signature, whoever's that is."""
    content = binary.read_bytes()
    (header,) = struct.unpack_from("<I", content, 0x3C)
    (magic,) = struct.unpack_from("<H", content, header + 24)
    start, length = struct.unpack_from("<II", content, header + CERTIFICATE_ENTRY[magic])
    return bool(length and start + length <= len(content))


def unsigned_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES and not is_signed(path))


def sign(binary: Path) -> None:
    """The command keeps the terminal, where a hardware key may ask for its PIN. It may hold a secret: never show it."""
    quoted = f'"{binary}"' if os.name == "nt" else shlex.quote(str(binary))
    status = subprocess.run(f"{os.environ[VARIABLE].strip()} {quoted}", shell=True, check=False).returncode
    if status or not is_signed(binary):
        sys.exit(f"{VARIABLE} did not sign {binary}. It exited with {status}.")


def sign_all_in(folder: Path) -> None:
    """Smart App Control blocks any one that is unsigned. Those that their makers signed stay as they are."""
    for binary in unsigned_in(folder):
        sign(binary)


if __name__ == "__main__":
    sign(Path(sys.argv[1]))

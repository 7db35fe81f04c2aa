"""The one way that a function becomes a numba kernel."""

import hashlib
import re
import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from engine.core.errors import CancelledError
from engine.core.folders import cache_folder, discard, new_private_file

Function = TypeVar("Function", bound=Callable[..., Any])
TINY = 1e-300  # stands for zero where a logarithm is taken
SMALL = 1e-12  # stands for zero in a divisor or a variance
CHECKSUM_FILE = "checksum"


def source_hash() -> str:
    """Hash every module that imports this one, and the methods' modules that they take layouts or constants from."""
    methods = Path(__file__).parent
    sources = {path: path.read_bytes() for path in sorted(methods.rglob("*.py"))}
    users = {path for path, text in sources.items() if b"engine.methods.compiled" in text}
    names = re.findall(rb"^from engine\.methods\.([\w.]+)", b"".join(sources[path] for path in users), re.MULTILINE)
    used = users | {methods / f"{name.decode().replace('.', '/')}.py" for name in names}
    if not users:
        raise ImportError("The kernels' source is missing, so a cached kernel could not be told from an old one.")
    versions = f"{numba.__version__} {np.__version__}".encode()
    return hashlib.sha256(versions + b"".join(text for path, text in sources.items() if path in used)).hexdigest()[:16]


_CACHE = cache_folder() / "kernels" / source_hash()
_awaiting_checksum: set[Path] = set()


def _checksum(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.nb[ic]")))).digest()


@cache
def _checked_folder(module: str) -> Path:
    """Return the folder for a module's kernels, emptied if it is damaged, so that they are compiled again.

    numba trusts its files, which a power cut can leave empty or with holes.
    """
    folder = _CACHE / module.removeprefix("engine.methods.")
    with suppress(OSError):
        if (folder / CHECKSUM_FILE).read_bytes() == _checksum(folder):
            return folder
    shutil.rmtree(folder, ignore_errors=True)
    return folder


class _ChecksumWriter(event.Listener):  # type: ignore[misc]
    """Records the checksum of each folder that numba has saved a kernel in, as it lets go of its compiler's lock."""

    def on_start(self, started: Any) -> None:
        pass

    def on_end(self, ended: Any) -> None:
        with suppress(KeyError, OSError):  # nothing was saved, or the next launch will have to compile it again
            folder = _awaiting_checksum.pop()
            (folder / CHECKSUM_FILE).write_bytes(_checksum(folder))


event.register("numba:compiler_lock", _ChecksumWriter())


class SourceLocator:
    """Tells numba to keep kernels by the hash alone, wherever OvScreen is installed and whichever program runs.

    It is a locator as NUMBA_CACHE_LOCATOR_CLASSES takes them. numba's own miss a change to a kernel that another
    calls, and in a frozen build they go by the program.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.folder, self.line = _checked_folder(function.__module__), function.__code__.co_firstlineno

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "SourceLocator":
        return cls(function)

    def get_cache_path(self) -> str:
        return str(self.folder)

    def ensure_cache_path(self) -> None:
        """Make the folder, in which numba is about to save a kernel."""
        self.folder.mkdir(parents=True, exist_ok=True)
        _awaiting_checksum.add(self.folder)

    def get_source_stamp(self) -> str:
        return _CACHE.name

    def get_disambiguator(self) -> str:
        return str(self.line)


def _can_cache() -> bool:
    try:
        _CACHE.mkdir(parents=True, exist_ok=True)
        discard(new_private_file(_CACHE, ""))
    except OSError:
        return False
    return True


# For a thread pool: `parallel` is unsafe from two threads, and `fastmath` breaks NaN tests.
_OPTIONS = {"nogil": True, "cache": _can_cache(), "error_model": "numpy"}
_kernels_in: Counter[str] = Counter()


def _package(function: Callable[..., Any]) -> str:
    return str(function.__module__).rpartition(".")[0]


def _compiled(function: Function, inline: bool) -> Function:
    _kernels_in[_package(function)] += 1
    # numba reads this as it decorates. Left in place, it would take over the kernels of a program that imports ours.
    usual, numba.config.CACHE_LOCATOR_CLASSES = numba.config.CACHE_LOCATOR_CLASSES, f"{__name__}.SourceLocator"
    try:
        return cast(Function, numba.njit(**_OPTIONS, forceinline=inline)(function))
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = usual


def kernel(function: Function) -> Function:
    """Compile a function with `numba.njit` when it is first called, and keep the result for later launches."""
    return _compiled(function, inline=False)


def inline_kernel(function: Function) -> Function:
    """Make a `kernel` for an inner loop, where passing tuples of arrays to it would cost more than its work."""
    return _compiled(function, inline=True)


def record(floats: str, integers: str = "") -> np.dtype[np.void]:
    """A layout whose fields a kernel can read by name."""
    return np.dtype(
        [*((name, np.int64) for name in integers.split()), *((name, np.float64) for name in floats.split())]
    )


@contextmanager
def watching_compilation(package: str, report: Callable[[float], None]) -> Iterator[None]:
    """As any thread starts on each of a package's kernels, `report` gets the share of them that are compiled."""
    thread = threading.get_ident()
    finished: set[object] = set()

    class Watcher(event.Listener):  # type: ignore[misc]
        def on_start(self, started: Any) -> None:
            if _package(started.data["dispatcher"].py_func) != package:
                return
            try:
                report(len(finished) / _kernels_in[package])
            except CancelledError:
                if threading.get_ident() == thread:  # another's work is not this one's to cancel
                    raise

        def on_end(self, ended: Any) -> None:
            if _package(function := ended.data["dispatcher"].py_func) == package:
                finished.add(function)

    with event.install_listener("numba:compile", Watcher()):
        yield

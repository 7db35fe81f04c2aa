"""The one way that a function becomes a numba kernel."""

import hashlib
import io
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event
from numba.core.runtime import rtsys

from engine.core.errors import CancelledError
from engine.core.folders import cache_folder, discard, new_private_file

Function = TypeVar("Function", bound=Callable[..., Any])
TINY = 1e-300  # stands for zero where a logarithm is taken
SMALL = 1e-12  # stands for zero in a divisor or a variance
DIGEST_BYTES = hashlib.sha256().digest_size


def source_hash() -> str:
    """Of every module that imports this one, and of the methods' modules that they take layouts or constants from."""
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


class SourceLocator(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """Keeps kernels by the hash alone, wherever OvScreen is installed and whichever of its programs runs.

    numba's own locators miss a change to a kernel that another calls, and in a frozen build they go by the program.
    """

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "SourceLocator":
        locator = cls(function, file)
        locator._cache_path = str(_CACHE / function.__module__.removeprefix("engine.methods."))
        return locator

    def get_source_stamp(self) -> str:
        return _CACHE.name


class _CheckedFiles(caching.IndexDataCacheFile):  # type: ignore[misc]
    """numba trusts its files, which a power cut can leave empty or with holes. A damaged kernel is compiled again."""

    @contextmanager
    def _open_for_write(self, filepath: str) -> Iterator[io.BytesIO]:
        yield (content := io.BytesIO())
        with super()._open_for_write(filepath) as stream:
            stream.write(content.getvalue() + hashlib.sha256(content.getvalue()).digest())

    def _is_whole(self, path: str) -> bool:
        content = Path(path).read_bytes() if Path(path).exists() else b""
        return hashlib.sha256(content[:-DIGEST_BYTES]).digest() == content[-DIGEST_BYTES:]

    def _load_index(self) -> Any:
        return super()._load_index() if self._is_whole(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if self._is_whole(self._data_path(name)) else None


class _QuickCache(caching.FunctionCache):  # type: ignore[misc]
    """Loads a kernel without the compiler's library, which takes longer to import than a small file does to score.

    Compiled code needs only numba's runtime, unless it hashes text. The compiler imports the rest when it first runs.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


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


def _compiled(function: Function, allocates: bool, inline: bool = False) -> Function:
    _kernels_in[_package(function)] += 1
    # numba reads this as it decorates. Left in place, it would take over the kernels of a program that imports ours.
    usual, numba.config.CACHE_LOCATOR_CLASSES = numba.config.CACHE_LOCATOR_CLASSES, f"{__name__}.SourceLocator"
    try:
        compiled = numba.njit(**_OPTIONS, _nrt=allocates, forceinline=inline)(function)
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = usual
    if _OPTIONS["cache"] and not numba.config.DISABLE_JIT:
        compiled._cache._cache_file.__class__ = _CheckedFiles  # numba has no setting for either
        compiled._cache.__class__ = _QuickCache
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """It cannot make arrays. That lets numba leave out reference counts, which would double a sampler's time."""
    return _compiled(function, allocates=False)


def inline_kernel(function: Function) -> Function:
    """A `kernel` for an inner loop, where passing tuples of arrays to it would cost more than its work."""
    return _compiled(function, allocates=False, inline=True)


def allocating_kernel(function: Function) -> Function:
    return _compiled(function, allocates=True)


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

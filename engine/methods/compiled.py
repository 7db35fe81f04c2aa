"""The one way that a function becomes a numba kernel."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from engine.folders import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])


def _source_hash() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


# numba notices a change to a kernel's own file only, not to the kernels that it calls.
numba.config.CACHE_DIR = str(cache_folder() / "kernels" / _source_hash())


def kernel(function: Function) -> Function:
    """Compile for a thread pool. `parallel` is unsafe from two threads, and `fastmath` breaks NaN tests."""
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))

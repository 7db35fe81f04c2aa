"""The one way that a function becomes a numba kernel."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

from engine.folders import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])


def _source_hash() -> str:
    """Of every module that defines a kernel or a layout, and so imports this one."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(b"".join(text for text in sources if b"engine.methods.compiled" in text)).hexdigest()[:16]


# numba notices a change to a kernel's own file only, not to the kernels that it calls.
numba.config.CACHE_DIR = str(cache_folder() / "kernels" / _source_hash())


# For a thread pool: `parallel` is unsafe from two threads, and `fastmath` breaks NaN tests.
_OPTIONS = {"nogil": True, "cache": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """It cannot make arrays. That lets numba leave out reference counts, which would double a sampler's time."""
    return cast(Function, numba.njit(**_OPTIONS, _nrt=False)(function))


def allocating_kernel(function: Function) -> Function:
    return cast(Function, numba.njit(**_OPTIONS, _nrt=True)(function))


def record(floats: str, integers: str = "") -> np.dtype[np.void]:
    """A layout whose fields a kernel can read by name."""
    return np.dtype(
        [*((name, np.int64) for name in integers.split()), *((name, np.float64) for name in floats.split())]
    )

"""Let a method's workers load their libraries while this process loads its own and reads the file."""

from contextlib import AbstractContextManager, nullcontext

from engine.methods.ensemble.workers import WORKERS

WORKERS_OF_METHODS = {"ensemble": WORKERS}  # apart from the registry, which is what they must not wait for


def head_start(method: str) -> AbstractContextManager[object]:
    return WORKERS_OF_METHODS[method].running() if method in WORKERS_OF_METHODS else nullcontext()

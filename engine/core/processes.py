"""Other cores for work that holds the GIL, as scikit-learn's small fits do. Kernels need only threads."""

import gc
import importlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager

MOST_WORKERS = 4  # each loads its own libraries, at about 200 MiB
_stays_here = threading.Event()


@contextmanager
def in_this_process() -> Iterator[None]:
    """Use one thread in place of workers. A worker would start by running the caller's script again."""
    _stays_here.set()
    try:
        yield
    finally:
        _stays_here.clear()


def _start_worker(module: str) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to answer
    threading.Thread(target=end_with_parent, daemon=True).start()
    # Looking for cycles among a library's objects would slow its loading, the work and the worker's exit.
    gc.disable()
    importlib.import_module(module)
    gc.freeze()
    gc.enable()


class Workers:
    """Processes that have loaded a module. Threads share them, and they end when the last has finished."""

    def __init__(self, module: str, most: int = MOST_WORKERS) -> None:
        self._module, self._most, self._lock, self._users = module, most, threading.Lock(), 0
        self._pool: Executor

    @contextmanager
    def running(self) -> Iterator[Executor]:
        with self._lock:
            if not self._users and _stays_here.is_set():
                self._pool = ThreadPoolExecutor(1)
            elif not self._users:
                count = min(os.cpu_count() or 1, self._most)
                # A fork of a process that has threads can deadlock.
                spawn = multiprocessing.get_context("spawn")
                self._pool = ProcessPoolExecutor(count, spawn, _start_worker, (self._module,))
                for _ in range(count):  # a worker starts only when there is a task for it
                    self._pool.submit(os.getpid)
            self._users += 1
        try:
            yield self._pool
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._pool.shutdown(cancel_futures=True)

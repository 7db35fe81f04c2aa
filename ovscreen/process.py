"""The process is the caller's. What the engine and its libraries need of it lasts only as long as a call."""

import multiprocessing
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_ONE_CALL_AT_A_TIME = threading.RLock()  # each uses every core, and what is restored is the whole process's


@contextmanager
def restoring_the_process() -> Iterator[None]:
    """Put the environment and the filters for warnings back afterwards: loading a library may change either."""
    with _ONE_CALL_AT_A_TIME, warnings.catch_warnings():
        before = dict(os.environ)
        try:
            yield
        finally:
            for name in os.environ.keys() - before.keys():
                del os.environ[name]
            os.environ.update({name: value for name, value in before.items() if os.environ.get(name) != value})


@contextmanager
def working() -> Iterator[None]:
    """Run the engine as the program does, but in this process alone, so that a script needs no `__main__` guard."""
    with restoring_the_process(), ExitStack() as afterwards:
        import numpy as np
        import scipy.linalg  # noqa: F401  # its BLAS must be loaded for the limit to reach it
        from threadpoolctl import threadpool_limits

        from engine.core.processes import in_this_process

        # scikit-learn draws from numpy's own generator, and fixes how processes start, without needing either.
        afterwards.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        afterwards.callback(multiprocessing.set_start_method, multiprocessing.get_start_method(allow_none=True), True)
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        warnings.filterwarnings("ignore", module="sklearn")  # its learners' iterations are limited on purpose
        with threadpool_limits(1, "blas"), in_this_process():
            yield

"""Worker processes are shared, and none outlives its use."""

import multiprocessing
import os
import subprocess
import sys

from engine.core.processes import Workers

PARENT = """
import os, time
from engine.core.processes import Workers
with Workers("json").running() as pool:
    print(pool.submit(os.getpid).result(), flush=True)
    time.sleep(600)
"""


def test_workers_last_until_their_last_user_has_finished():
    workers = Workers("json")
    for _ in range(2):
        with workers.running() as outer:
            with workers.running() as inner:
                assert inner is outer
            assert outer.submit(os.getpid).result() != os.getpid()
        assert not multiprocessing.active_children()


def test_workers_end_when_their_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        # They hold the pipe too, so it closes only once they have gone.
        assert parent.communicate(timeout=60)[0] == b""

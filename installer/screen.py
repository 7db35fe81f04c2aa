"""A screen for checking the window on Linux, which nothing else draws on."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

DEBIAN_PACKAGES = ["xvfb"]
WIDTH, HEIGHT = 1500, 940


@contextmanager
def virtual_screen(*options: str) -> Iterator[dict[str, str]]:
    """Gives the environment variables that send a program's windows to it. It starts black."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", f"{WIDTH}x{HEIGHT}x24", "-br", "-noreset", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            yield {"DISPLAY": f":{int(server.stdout.readline())}"}
        finally:
            server.terminate()

"""The window, and the launcher that joins it to the command line."""

import os

# Work is split among threads. A library's own would fight with them, and change the last digits with the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

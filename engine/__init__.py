"""Everything OvScreen computes and stores. Nothing here imports Qt."""

import os

# Work is split among threads here. A library's own would fight with them, and change the last digits with the cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

__version__ = "0.1.0"

"""Everything OvScreen computes and stores. Nothing here imports Qt."""

__version__ = "0.3.0"

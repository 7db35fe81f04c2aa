"""Charts in the window. Only `plot` and `items` import pyqtgraph, which is loaded after the worklist shows."""

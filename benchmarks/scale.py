"""A national trial, as a file and as a lab: python benchmarks/scale.py PYTHON

PYTHON is an interpreter that has matplotlib, the peer for reports. It takes about 15 minutes.
"""

import sys
import tempfile
from pathlib import Path

import large_file
import large_lab
from measure import Verdicts

if __name__ == "__main__":
    verdicts, (python_with_matplotlib,) = Verdicts(), sys.argv[1:] or sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        large_file.measure(verdicts, Path(scratch))
        large_lab.measure(verdicts, Path(scratch), python_with_matplotlib)
    verdicts.finish()

"""The kernels' cache, seen from fresh processes that each run a scratch copy of the engine."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import engine

MODULES = {
    "constants": "FACTOR = 2\n",
    "inner": "from engine.methods.compiled import kernel\nfrom engine.methods.constants import FACTOR\n"
    "@kernel\ndef inner(x):\n    return FACTOR * x\n",
    "outer": "from engine.methods.compiled import kernel\nfrom engine.methods.inner import inner\n"
    "@kernel\ndef outer(x):\n    return inner(x) + 1\n",
}
LAUNCH = "from engine.methods.outer import outer; print(outer(10), len(outer.stats.cache_misses))"


class Copy:
    def __init__(self, folder):
        self.folder, self.cache = folder / "program", folder / "cache"
        for package in ("core", "methods"):
            (self.folder / "engine" / package).mkdir(parents=True)
        for name in (
            "__init__.py",
            "core/__init__.py",
            "core/errors.py",
            "core/folders.py",
            "core/folder_access.py",
            "methods/__init__.py",
            "methods/compiled.py",
        ):
            shutil.copy(Path(engine.__file__).parent / name, self.folder / "engine" / name)
        for name, text in MODULES.items():
            self.write(name, text)

    def write(self, name, text):
        (self.folder / "engine" / "methods" / f"{name}.py").write_text(text)

    def launch(self, before=""):
        """The answer, and whether it had to be compiled."""
        variables = os.environ | {"OVSCREEN_CACHE": str(self.cache), "PYTHONPATH": str(self.folder)}
        printed = subprocess.check_output([sys.executable, "-Bc", before + LAUNCH], cwd=self.folder, env=variables)
        answer, misses = map(int, printed.split())
        return answer, bool(misses)


@pytest.fixture
def copy(tmp_path):
    return Copy(tmp_path)


def test_a_change_to_a_called_kernel_or_its_constant_is_never_answered_from_the_cache(copy):
    assert copy.launch() == (21, True)
    copy.write("inner", MODULES["inner"].replace("FACTOR * x", "FACTOR + x"))
    assert copy.launch() == (13, True)
    copy.write("constants", "FACTOR = 3\n")
    assert copy.launch() == (14, True)


def test_a_second_launch_compiles_nothing_even_from_another_folder_and_program(copy):
    assert copy.launch() == (21, True)
    copy.folder = copy.folder.rename(copy.folder.with_name("moved"))
    assert copy.launch("import sys; sys.frozen, sys.executable = True, 'another program'; ") == (21, False)


def test_kernels_work_where_no_cache_can_be_written_and_are_kept_nowhere_else(copy):
    copy.cache.write_text("a file in the folder's place")
    assert copy.launch() == (21, True)
    assert not list(copy.folder.rglob("*.nbi"))


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_cache_that_a_power_cut_damaged_is_made_again(copy, suffix):
    copy.launch()
    emptied, holed = copy.cache.rglob(f"*.{suffix}")
    emptied.write_bytes(b"")
    content = holed.read_bytes()
    holed.write_bytes(content[:200] + bytes(100) + content[300:])
    assert [copy.launch(), copy.launch()] == [(21, True), (21, False)]


def test_kernels_are_kept_from_a_launch_that_never_shut_down(copy):
    assert copy.launch("import atexit, os, sys; atexit.register(lambda: (sys.stdout.flush(), os._exit(0))); ")[1]
    assert copy.launch() == (21, False)


def test_a_program_that_imports_the_kernels_keeps_its_own_where_numba_would(copy):
    (copy.folder / "theirs.py").write_text("import numba\n@numba.njit(cache=True)\ndef double(x):\n    return 2 * x\n")
    copy.launch("import engine.methods.outer, theirs; theirs.double(1); ")
    assert list(copy.folder.glob("__pycache__/theirs.*.nbi"))
    assert not list(copy.cache.rglob("theirs.*"))

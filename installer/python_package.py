"""The wheel, for those who install with pip."""

import sys
from pathlib import Path

from dev import ROOT
from toolchain import DIST, HOST, VERSION, System, announce, program_in, uv
from trial import expect


def build() -> Path:
    announce("Building the wheel")
    HOST.run(uv(), "build", "--wheel", "--python", sys.executable, "--out-dir", DIST, "--no-create-gitignore")
    return DIST / f"ovscreen-{VERSION}-py3-none-any.whl"


def check(wheel: Path, workbook: Path, scratch: Path) -> None:
    """With pip and no pins, as a user would. The git URL gives the last commit."""
    for name, source in {"wheel": str(wheel), "git": f"git+{ROOT.as_uri()}"}.items():
        announce(f"Installing from the {name} into a clean environment")
        folder = scratch / name
        HOST.run(sys.executable, "-m", "venv", folder)
        HOST.run(program_in(folder, "python"), "-m", "pip", "install", source, folder=scratch)
        places = {"OVSCREEN_HOME": str(folder / "home"), "OVSCREEN_CACHE": str(folder / "cache")}
        system, ovscreen = System({**places, "QT_QPA_PLATFORM": "offscreen"}), program_in(folder, "ovscreen")
        expect("Severe" in system.run(ovscreen, "demo", folder=scratch), "the demo listed no Severe woman")
        expect(any((folder / "home" / "demo-reports").glob("*.pdf")), "the demo wrote no report")
        print(system.run(ovscreen, "self-test", folder=scratch), end="", flush=True)
        script = "import ovscreen; print(ovscreen.score(ovscreen.simulate('case-control')).category.dropna().max())"
        expect(
            "Severe" in system.run(program_in(folder, "python"), "-c", script, folder=scratch), "the API did not score"
        )
        system.run(ovscreen, "import", workbook, "--lab", folder / "lab", folder=scratch)

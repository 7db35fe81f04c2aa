"""Data that ships with OvScreen: models, protocols, incidence, markers, templates, fonts and icons."""

from pathlib import Path

ROOT = Path(__file__).parent
# A build carries the docs in here; a checkout has them at its top.
MANUAL = ROOT / "docs" if (ROOT / "docs").is_dir() else ROOT.parent / "docs"

"""Data that ships with OvScreen: models, protocols, incidence, markers, templates, fonts and icons."""

from pathlib import Path

ROOT = Path(__file__).parent

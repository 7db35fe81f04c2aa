"""The .ovmodel file: a zip of a JSON manifest, plain arrays and ONNX graphs, so that opening one runs no code."""

import codecs
import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from pydantic import ConfigDict

from engine.core.columns import Array, Floats
from engine.core.datafiles import LARGEST_DATA_FILE, Data
from engine.core.errors import RefusalError
from engine.methods.contract import Stored
from engine.methods.diagnostics import Diagnostics
from engine.methods.training import FitSettings

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
SEEN_WOMEN = "seen_women"
SUFFIX, GRAPH_SUFFIX = ".ovmodel", ".onnx"


class TrainedOn(Data):
    source: str
    sha256: str
    women: int
    cases: int
    controls: int
    visits: int
    left_out: list[str]


class Manifest(Data):
    format_version: int = FORMAT_VERSION
    software: str
    method: str
    markers: list[str]
    units: dict[str, str]
    transform: Literal["log", "none"]
    seed: int
    settings: FitSettings  # with the method's own as extras, and every default filled in
    trained_on: TrainedOn
    diagnostics: Diagnostics
    parameters: dict[str, Any]  # as in a file of fixed parameters


class _NamesItsVersion(Data):
    model_config = ConfigDict(extra="ignore")
    format_version: int


def pack(manifest: Manifest, arrays: Mapping[str, Array], graphs: Mapping[str, bytes]) -> bytes:
    """The same model always gives the same bytes."""
    parts = {MANIFEST: manifest.model_dump_json(indent=1).encode()}
    parts |= {f"{name}{GRAPH_SUFFIX}": content for name, content in graphs.items()}
    for name, array in arrays.items():
        stream = io.BytesIO()
        np.save(stream, array, allow_pickle=False)
        parts[f"{name}.npy"] = stream.getvalue()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


@contextmanager
def _opened(content: bytes, source: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > 5 * LARGEST_DATA_FILE:
                raise RefusalError(f"{source} unpacks to more than a model can be.")
            yield archive
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError, OSError):
        raise RefusalError(f"{source} is damaged, or is not an OvScreen model.", "Copy or export it again.") from None


def read_manifest(content: bytes, source: str) -> Manifest | None:
    """None for a JSON file of fixed parameters."""
    if not content.startswith(b"PK") and not source.endswith(SUFFIX):
        return None
    with _opened(content, source) as archive:
        if archive.testzip():
            raise zipfile.BadZipFile
        text = archive.read(MANIFEST)
    if _NamesItsVersion.parse(text, source).format_version > FORMAT_VERSION:
        raise RefusalError(f"{source} was made by a newer version of OvScreen.", "Install that version to use it.")
    return Manifest.parse(text, source)


def read_stored(content: bytes, source: str) -> Stored:
    if (manifest := read_manifest(content, source)) is None:
        return Stored(content.removeprefix(codecs.BOM_UTF8), source)
    with _opened(content, source) as archive:
        names = (name for name in archive.namelist() if name.endswith(GRAPH_SUFFIX))
        graphs = {name.removesuffix(GRAPH_SUFFIX): archive.read(name) for name in names}
    return Stored(json.dumps(manifest.parameters).encode(), source, graphs)


def read_arrays(content: bytes, source: str) -> dict[str, Array]:
    """Give them all, as they are stored. Fixed parameters have none."""
    if not content.startswith(b"PK"):
        return {}
    with _opened(content, source) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        return {
            name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False) for name in names
        }


def read_array(content: bytes, source: str, name: str) -> Floats:
    with _opened(content, source):
        return np.asarray(read_arrays(content, source)[name], dtype=float)

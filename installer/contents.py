"""What goes into the frozen folder, and what is kept out of it."""

import re
import sys
import sysconfig
from pathlib import Path, PurePath

from dev import ROOT

# PyInstaller's: the name in the bundle, the file that it comes from, and its kind.
Entry = tuple[str, str, str]

FOLDER = "ovscreen-files"
SCIKIT_LEARN = ["decomposition", "ensemble", "gaussian_process", "linear_model", "naive_bayes", "neural_network", "svm"]
EXCLUDED_MODULES = [
    *("readline", "_gdbm", "_dbm"),  # they link GPL libraries
    *("curses", "_curses", "tkinter", "_tkinter", "PIL", "PyInstaller", "setuptools", "pkg_resources", "pip"),
    *("numba.np.ufunc.omppool", "numba.np.ufunc.tbbpool", "onnx.reference"),
    *("pyqtgraph.examples", "pyqtgraph.opengl", "pyqtgraph.jupyter"),
    *("PySide6.QtNetwork", "PySide6.QtTest", "PySide6.QtUiTools"),
]
# All are under the LGPL. Some of the rest of Qt is under the GPL alone, so it is allowed by name.
# pyqtgraph imports the two for OpenGL, though it draws without them.
QT_LIBRARIES = {"Core", "DBus", "Gui", "OpenGL", "OpenGLWidgets", "PrintSupport", "Svg", "Widgets", "XcbQpa"}
QT_PLUGINS = re.compile(
    r"(lib)?(q(windows|cocoa|xcb|offscreen|svg|svgicon|xdgdesktopportal)"
    r"|cupsprintersupport|(compose|ibus)platforminputcontextplugin)\."
)
# What Python needs, and the small parts of X11 that a desktop may lack. The desktop supplies the rest.
LINUX_LIBRARIES = re.compile(
    r"lib(python3[\d.]*|bz2|crypto|expat|ffi|lzma|mpdec|sqlite3|ssl|uuid|z|zstd"
    r"|xcb-(cursor|icccm|image|keysyms|render-util|shape|util|xkb))\.so"
)
# Windows 10 has the first three. The software renderer is for OpenGL, which the charts do not use.
WINDOWS_LIBRARIES_LEFT_OUT = re.compile(r"(api-ms-win-.*|ucrtbase|icu.*|opengl32sw)\.dll", re.IGNORECASE)
ONNX_RUNTIME_FOR_C = re.compile(r"onnxruntime\.dll|libonnxruntime\.so[\d.]*")  # the Python module has its own copy
VISUAL_C_RUNTIME = re.compile(r"(concrt|msvcp|vcomp|vcruntime)140(_\w+)?\.dll", re.IGNORECASE)
DATA_LEFT_OUT = re.compile(
    r"PySide6/(Qt/)?translations/|sklearn/datasets/(data|descr|images)/|.*/tests?/|.*\.(pyi|pxd|pyx|lib)$"
    r"|pyqtgraph/(examples|colors/maps)/"
    r"|babel/locale-data/.*_"  # only languages name the months, not their regions
)


def _own_files(package: str) -> list[Path]:
    files = (path for path in (ROOT / package).rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return sorted(path.relative_to(ROOT) for path in files)


def modules() -> list[str]:
    """All of OvScreen's, however they come to be imported."""
    sources = [path for package in ("engine", "ovscreen_gui") for path in _own_files(package) if path.suffix == ".py"]
    own = [".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in sources]
    return [*own, *(f"sklearn.{part}" for part in SCIKIT_LEARN)]


def data_files() -> list[tuple[str, str]]:
    own = [(str(ROOT / path), str(path.parent)) for path in _own_files("resources") if path.suffix != ".py"]
    manual = [(ROOT / "docs" / "*.md", "resources/docs"), (ROOT / "docs" / "images" / "*.png", "resources/docs/images")]
    return [*own, *((str(files), folder) for files, folder in manual)]


def is_from_a_package(source: str) -> bool:
    return Path(source).is_relative_to(sysconfig.get_path("platlib"))


def is_wanted(name: str, source: str) -> bool:
    path = PurePath(name)
    if "PySide6" in path.parts and "plugins" in path.parts:
        return bool(QT_PLUGINS.match(path.name))
    if library := re.fullmatch(r"(?:lib)?Qt6(\w+)\.(?:dll|so\.6)", path.name) or re.search(r"Qt(\w+)\.framework", name):
        return library[1] in QT_LIBRARIES
    if sys.platform == "linux" and path.name.startswith("lib") and not is_from_a_package(source):
        return bool(LINUX_LIBRARIES.match(path.name))
    return not (WINDOWS_LIBRARIES_LEFT_OUT.fullmatch(path.name) or ONNX_RUNTIME_FOR_C.fullmatch(path.name))


def _with_one_runtime(binaries: list[Entry]) -> list[Entry]:
    """Windows keeps whichever Visual C++ runtime loads first, and onnxruntime fails on an older one than its own."""
    import pefile

    def version(source: str) -> tuple[int, int]:
        with pefile.PE(source) as library:
            return library.VS_FIXEDFILEINFO[0].FileVersionMS, library.VS_FIXEDFILEINFO[0].FileVersionLS

    copies = [entry for entry in binaries if VISUAL_C_RUNTIME.fullmatch(PurePath(entry[0]).name)]
    # scikit-learn loads its own copies by their paths.
    kept = [entry for entry in binaries if entry not in copies or entry[0].startswith("sklearn")]
    newest = {Path(source).name.lower(): source for source in sorted((entry[1] for entry in copies), key=version)}
    # Wine has a runtime of its own, so running under it would not show that one is missing.
    for name, source, _ in kept:
        with pefile.PE(source, fast_load=True) as library:
            library.parse_data_directories(
                [pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]], import_dllnames_only=True
            )
            for needed in (each.dll.decode().lower() for each in getattr(library, "DIRECTORY_ENTRY_IMPORT", [])):
                if VISUAL_C_RUNTIME.fullmatch(needed) and needed not in newest:
                    sys.exit(f"{name} needs {needed}, which is neither in the bundle nor a part of Windows.")
    kept = [(name, newest.get(PurePath(name).name.lower(), source), kind) for name, source, kind in kept]
    return [*kept, *((name, source, "BINARY") for name, source in newest.items())]


def wanted_binaries(found: list[Entry]) -> list[Entry]:
    wanted = [entry for entry in found if is_wanted(*entry[:2])]
    return _with_one_runtime(wanted) if sys.platform == "win32" else wanted


def wanted_data(found: list[Entry], binaries: list[Entry]) -> list[Entry]:
    """A link is kept only with what it leads to."""
    libraries = {PurePath(name).name for name, _, _ in binaries}

    def is_kept(name: str, source: str, kind: str) -> bool:
        if ".framework" in name + source:
            return is_wanted(source if kind == "SYMLINK" and ".framework" in source else name, source)
        if kind == "SYMLINK":
            return PurePath(source).name in libraries
        return name.startswith(("engine", "resources")) or not DATA_LEFT_OUT.match(PurePath(name).as_posix())

    return [entry for entry in found if is_kept(*entry)]

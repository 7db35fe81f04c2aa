"""The licences of everything in the frozen folder, as one file. A package that is under the GPL stops the build."""

import json
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

from contents import Entry, is_from_a_package
from dev import ROOT
from toolchain import HERE, HOST, VERSION

LICENCE_FILE = re.compile(r"(licen[cs]e|copying|notice|thirdpartynotices)", re.IGNORECASE)
QT_PACKAGES = {"pyside6-essentials", "shiboken6"}
QT_TERMS = """\
Qt and Qt for Python are copyright The Qt Company Ltd and other contributors. OvScreen uses them, unchanged, under
version 3 of the GNU Lesser General Public License, which follows with the General Public License that it builds on.
They are separate shared libraries, in the PySide6 and shiboken6 folders, and you may replace them with your own.
Their source is at https://download.qt.io/official_releases/, and the notices of the code that they include are at
https://doc.qt.io/qt-6/licenses-used-in-qt.html."""
PSYCOPG_TERMS = """\
OvScreen uses Psycopg, unchanged, under version 3 of the GNU Lesser General Public License. It is in the psycopg and
psycopg_binary folders, and you may replace it with your own. Its source is at https://github.com/psycopg/psycopg.
It comes with PostgreSQL's libpq, whose licence is next, and with OpenSSL, under the Apache License 2.0. On some
systems it also comes with MIT Kerberos, OpenLDAP and the libraries that they need, each under its own licence."""

Notice = tuple[str, list[str]]


def _texts(paths: Iterable[Path]) -> list[str]:
    return [path.read_text(encoding="utf-8", errors="replace") for path in sorted(paths) if path.is_file()]


def is_gpl_only(terms: str) -> bool:
    """Of an SPDX expression, or of classifiers joined by OR."""
    return all(re.search(r"\bA?GPL", choice) for choice in terms.split(" OR "))


def _package_notice(package: metadata.Distribution) -> Notice:
    about = package.metadata
    classifiers = [line for line in about.get_all("Classifier", []) if line.startswith("License ::")]
    terms = "".join(about.get_all("License-Expression", [])) or " OR ".join(classifiers)
    terms = terms or "".join(about.get_all("License", [])).partition("\n")[0]
    # PyInstaller's licence makes an exception of the launcher, which is all of it that ships.
    if is_gpl_only(terms) and package.name.lower() != "pyinstaller":
        sys.exit(f"{package.name} is under the GPL ({terms}), and must not be bundled.")
    title = f"{package.name} {package.version}"
    if package.name.lower().replace("_", "-") in QT_PACKAGES:
        return title, [
            QT_TERMS,
            *_texts([HERE / "licences" / "LGPL-3.0.txt"]),
            *_texts([HERE / "licences" / "GPL-3.0.txt"]),
        ]
    if package.name.lower().replace("_", "-") == "psycopg-binary":  # psycopg itself is bundled as data, so not listed
        licences = ("PostgreSQL.txt", "LGPL-3.0.txt", "GPL-3.0.txt")
        return title, [PSYCOPG_TERMS, *(text for name in licences for text in _texts([HERE / "licences" / name]))]
    files = (
        file
        for file in package.files or []
        if any(map(LICENCE_FILE.match, file.parts)) and file.suffix not in (".py", ".pyc")
    )
    return title, _texts(Path(str(file.locate())) for file in files)


def _package_notices(entries: list[Entry]) -> Iterator[Notice]:
    owners = metadata.packages_distributions()
    tops = {re.split(r"[./\\]", name)[0] for name, source, _ in entries if source and is_from_a_package(source)}
    for name in sorted({"pyinstaller", *(owner for top in tops for owner in owners.get(top, []))}, key=str.lower):
        yield _package_notice(metadata.distribution(name))


def _python_notices(entries: list[Entry]) -> Iterator[Notice]:
    """Python's own, and those of the libraries that it takes from conda or from Debian."""
    base, library = Path(sys.base_prefix), Path(sysconfig.get_path("stdlib"))
    yield f"Python {sys.version.split()[0]}", _texts([*base.glob("LICENSE*.txt"), library / "LICENSE.txt"])
    sources = {Path(source) for _, source, kind in entries if kind == "BINARY" and not is_from_a_package(source)}
    for path in sorted(base.glob("conda-meta/*.json")):
        record = json.loads(path.read_text(encoding="utf-8"))
        if sources & {base / file for file in record["files"]}:
            licences = Path(record["extracted_package_dir"], "info", "licenses")
            yield f"{record['name']} {record['version']}", _texts(licences.rglob("*")) or [record["license"]]
    if shutil.which("dpkg-query"):
        patterns = [
            f"*/{source.name}"
            for source in sources
            if source.is_relative_to("/lib") or source.is_relative_to("/usr/lib")
        ]
        listing = HOST.run("dpkg-query", "--search", *patterns) if patterns else ""
        for name in sorted({line.partition(":")[0] for line in listing.splitlines()}):
            yield name, _texts([Path("/usr/share/doc", name, "copyright")])


def write(path: Path, entries: list[Entry]) -> None:
    font = ("Inter", _texts([ROOT / "resources" / "fonts" / "LICENSE.txt"]))
    parts = [f"OvScreen {VERSION} includes the work of others, under these licences."]
    for title, texts in (*_python_notices(entries), *_package_notices(entries), font):
        if not texts:
            sys.exit(f"No licence was found for {title}.")
        parts += [f"{'=' * 80}\n{title}\n{'=' * 80}", *dict.fromkeys(texts)]
    path.write_text("\n\n".join(parts), encoding="utf-8")

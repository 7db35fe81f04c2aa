"""The parts of the build that need no build: what is bundled, what is removed, and that its comparison can fail."""

import struct
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

import contents
import macos
import notices
import resources
import trial
import windows
import windows_signing
from dev import PINS, ROOT
from ovscreen_gui.shell.system_menus import LICENCES
from toolchain import NOTICES, System


def test_every_resource_and_migration_is_bundled_and_help_knows_where_the_licences_are():
    bundled = {source for source, _ in contents.data_files()}
    assert {str(path) for path in resources.ROOT.glob("*/*") if path.is_file() and path.suffix != ".pyc"} <= bundled
    assert "engine.store.migrations.versions.0001_first" in contents.modules()
    assert LICENCES == NOTICES


@pytest.mark.parametrize(
    ("name", "is_wanted"),
    [
        ("PySide6/Qt6Widgets.dll", True),
        ("PySide6/Qt/lib/QtGui.framework/Versions/A/QtGui", True),
        ("PySide6/Qt/plugins/platforms/libqcocoa.dylib", True),
        ("PySide6/plugins/platforms/qoffscreen.dll", True),
        ("PySide6/Qt6Lottie.dll", False),
        ("PySide6/Qt/lib/libQt6WaylandCompositor.so.6", False),
        ("PySide6/Qt/lib/QtQuickTimeline.framework/Versions/A/QtQuickTimeline", False),
        ("PySide6/plugins/platforminputcontexts/qtvirtualkeyboardplugin.dll", False),
        ("ucrtbase.dll", False),
        ("icuuc.dll", False),
    ],
)
def test_gpl_parts_of_qt_and_what_windows_supplies_stay_out(name, is_wanted):
    assert contents.is_wanted(name, name) is is_wanted


def test_a_licence_is_refused_only_if_it_leaves_no_choice_but_the_gpl():
    assert notices.is_gpl_only("GPL-2.0-or-later") and notices.is_gpl_only("MIT AND AGPL-3.0-only")
    assert notices.is_gpl_only("License :: OSI Approved :: GNU General Public License v3 (GPLv3)")
    assert not notices.is_gpl_only("LGPL-3.0-only OR GPL-2.0-only") and not notices.is_gpl_only("BSD-3-Clause")


def test_the_uninstaller_names_each_file_and_empties_a_folder_before_it_removes_it(tmp_path):
    (tmp_path / "a" / "b").mkdir(parents=True)
    (tmp_path / "a" / "b" / "$TEMP.txt").touch()
    assert windows.removals(tmp_path).splitlines() == [
        r'Delete "$INSTDIR\a\b\$$TEMP.txt"',
        r'RMDir "$INSTDIR\a\b"',
        r'RMDir "$INSTDIR\a"',
    ]


def test_risks_are_compared_relatively_and_missing_ones_never_agree(text_file):
    def table(risk, name):
        return text_file(f"patient_id,age,category,risk\n1,60,Normal,{risk}\n", name)

    assert trial.largest_difference(table(1.001e-9, "a"), table(1e-9, "b")) == pytest.approx(1e-3)
    for ours, theirs in (("", 0.1), ("", ""), ("nan", 0.1)):
        with pytest.raises(SystemExit):
            trial.largest_difference(table(ours, "a"), table(theirs, "b"))


def test_each_lower_bound_is_the_version_that_the_tests_run_on():
    pins = [Requirement(line) for line in PINS.read_text().splitlines()]
    for line in tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]:
        wanted = Requirement(line)
        (bound,) = (Version(each.version) for each in wanted.specifier if each.operator == ">=")
        pinned = (pin.specifier for pin in pins if pin.name == canonicalize_name(wanted.name))
        assert bound == min(Version(each.version) for specifier in pinned for each in specifier), line


# Where Microsoft's PE format puts the data directories in the optional header; the fifth is the certificate table.
DIRECTORIES = {0x10B: 96, 0x20B: 112}


def binary(path, magic=0x20B, signature=b""):
    content = bytearray(512)
    struct.pack_into("<I", content, 0x3C, 128)
    struct.pack_into("<4s20xH", content, 128, b"PE", magic)
    struct.pack_into("<II", content, 128 + 24 + DIRECTORIES[magic] + 4 * 8, 512 * bool(signature), len(signature))
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content + signature)
    return path


def sign_with(monkeypatch, script):
    monkeypatch.setenv(windows_signing.VARIABLE, f'"{sys.executable}" -c "import shutil, sys; {script}"')


def test_every_unsigned_binary_is_signed_and_a_makers_signature_stays(tmp_path, monkeypatch):
    folder, ours = tmp_path / "Zoë's & co", binary(tmp_path / "signed", signature=b"ours")
    unsigned = [binary(folder / "a.exe"), binary(folder / "b.DLL", 0x10B), binary(folder / "deep" / "c.pyd")]
    theirs = [binary(folder / f"{magic}.dll", magic, b"theirs") for magic in DIRECTORIES]
    (folder / "notes.txt").write_text("not a program")
    sign_with(monkeypatch, f"shutil.copy('{ours.as_posix()}', sys.argv[1])")
    assert windows_signing.unsigned_in(folder) == unsigned
    windows_signing.sign_all_in(folder)
    assert [path.read_bytes()[512:] for path in unsigned + theirs] == [b"ours"] * 3 + [b"theirs"] * 2
    assert (folder / "notes.txt").read_text() == "not a program"


@pytest.mark.parametrize("script", ["'secret'", "'secret'; sys.exit(1)"])
def test_a_command_that_signs_nothing_stops_the_build_and_is_not_shown(tmp_path, monkeypatch, script):
    sign_with(monkeypatch, script)
    with pytest.raises(SystemExit, match="did not sign") as stopped:
        windows_signing.sign(binary(tmp_path / "a.dll"))
    assert "'secret'" not in str(stopped.value)


def test_hdiutil_is_tried_again_only_while_it_is_busy_and_not_for_ever(monkeypatch):
    def run(*_):
        if failures:
            sys.exit(f"hdiutil: create failed - {failures.pop()}")

    monkeypatch.setattr(System, "run", run)
    monkeypatch.setattr(macos, "BUSY_WAITS", (0, 0))
    failures = ["Resource busy"] * 2
    macos.hdiutil("create")
    assert not failures
    for last in (["Resource busy"] * 3, ["No space left on device"]):
        failures = ["never reached", *last]
        with pytest.raises(SystemExit, match=last[0]):
            macos.hdiutil("create")
        assert failures == ["never reached"]

"""The parts of the build that need no build: what is bundled, what is removed, and that its comparison can fail."""

import pytest

import contents
import notices
import resources
import trial
import windows
from ovscreen_gui.shell.system_menus import LICENCES
from toolchain import NOTICES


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

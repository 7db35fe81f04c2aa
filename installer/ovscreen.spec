# One folder with a windowed and a console program, for every system. Run it through build.py.
import os
import sys
from pathlib import Path

sys.path.insert(0, SPECPATH)

import contents
import identity
import notices
from toolchain import CONSOLE, NOTICES, ROOT, VERSION, WINDOWED

scratch = Path(workpath)
analysis = Analysis(
    [str(ROOT / "main.py")],
    pathex=[str(ROOT)],
    hiddenimports=contents.modules(),
    datas=contents.data_files(),
    excludes=contents.EXCLUDED_MODULES,
    # The kernels' cache is keyed on their source, and Psycopg's licence lets a user replace it.
    module_collection_mode={"engine": "pyz+py", "psycopg": "py"},
)
binaries = contents.wanted_binaries(analysis.binaries)
data = contents.wanted_data(analysis.datas, binaries)
notices.write(Path(DISTPATH) / NOTICES, [*analysis.pure, *binaries])
data.append((NOTICES, str(Path(DISTPATH) / NOTICES), "DATA"))

icon = identity.draw_icon(Path(DISTPATH))
modules = PYZ(analysis.pure)
programs = [
    EXE(
        modules,
        analysis.scripts,
        [("X utf8", None, "OPTION")],  # or Windows would write to a pipe in its local code page
        name=name,
        console=name == CONSOLE,
        exclude_binaries=True,
        contents_directory=contents.FOLDER,
        upx=False,
        icon=None if sys.platform == "linux" else str(icon),
        version=identity.windows_version(name) if sys.platform == "win32" else None,
        # It makes UTF-8 the code page. libpq is given its certificates' paths in that, and opens them by the ANSI call.
        manifest=str(ROOT / "installer" / "ovscreen.manifest") if sys.platform == "win32" else None,
        codesign_identity=os.environ.get("MACOS_SIGNING_IDENTITY") or None,
        entitlements_file=str(ROOT / "installer" / "entitlements.plist") if sys.platform == "darwin" else None,
    )
    for name in (WINDOWED, CONSOLE)
]
folder = COLLECT(*programs, binaries, data, name="OvScreen", upx=False)
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="OvScreen.app",
        icon=str(icon),
        version=VERSION,
        bundle_identifier=identity.BUNDLE_IDENTIFIER,
        info_plist=identity.INFO_PLIST,
    )

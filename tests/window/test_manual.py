"""The manual in the window, and the links between the docs."""

import re

from PySide6.QtCore import QUrl

import resources
from ovscreen_gui.shell.manual import PAGES, Manual


def test_every_page_opens_and_a_link_leads_to_its_page(application, qtbot):
    qtbot.addWidget(manual := Manual(None))
    for place, page in enumerate(PAGES):
        manual.contents.setCurrentRow(place)
        title = (resources.MANUAL / f"{page}.md").read_text(encoding="utf-8").splitlines()[0]
        assert manual.text.toPlainText().startswith(title.removeprefix("# ").replace("`", ""))
    manual.text.anchorClicked.emit(QUrl("importing.md#columns"))
    manual.text.anchorClicked.emit(QUrl("../engine/core/columns.py"))
    assert manual.contents.currentItem().text() == "Importing"


def test_the_guide_shows_its_pictures_within_the_page(application, qtbot):
    qtbot.addWidget(manual := Manual(None))
    manual.resize(1060, 720)
    manual.show()
    document = manual.text.document()
    assert document.resource(document.ResourceType.ImageResource, QUrl("images/worklist.png")).width() > 500
    assert manual.text.horizontalScrollBar().maximum() == 0


def test_every_link_in_the_docs_leads_somewhere():
    broken = []
    for page in [*resources.MANUAL.glob("*.md"), resources.MANUAL.parent / "README.md"]:
        for name, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M) if section else []
            anchors = ["", *(re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings)]
            broken += [f"{page.name}: {name}#{section}"] * (not target.exists() or section not in anchors)
    assert broken == []

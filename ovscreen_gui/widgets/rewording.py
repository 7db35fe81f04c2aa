"""The window's sentences are written of a woman. In a lab that screens men too, they are reworded as they show."""

from collections.abc import Callable, Collection
from functools import partial

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QLabel, QLineEdit, QMenu, QTabBar, QWidget

from engine.core.people import WOMEN, People

SHOWS_USERS_WORDS = "shows_users_words"  # the property of a widget that is never reworded


class _Rewording(QObject):
    """Watches the application only once a lab has needed it, so that a lab of women pays nothing."""

    people = WOMEN
    users_words: Collection[str] = ()  # of the record in view, which stay as they were written

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.Paint) and isinstance(watched, QWidget):
            if watched.property(SHOWS_USERS_WORDS):
                return False
            for place, (text, set_text) in enumerate(_texts(watched)):
                written, shown = watched.property(key := f"reworded_{place}") or (text, text)
                written = written if text == shown else text
                if (now := worded(written)) != text:
                    watched.setProperty(key, [written, now])
                    set_text(now)
        return False


_rewording = _Rewording()


def _texts(widget: QWidget) -> list[tuple[str, Callable[[str], None]]]:
    """List what a widget shows that is not a user's entry, each with the way to change it."""
    texts: list[tuple[str, Callable[[str], None]]] = [
        (widget.toolTip(), widget.setToolTip),
        (widget.accessibleName(), widget.setAccessibleName),
        (widget.windowTitle(), widget.setWindowTitle),
    ]
    match widget:
        case QLabel() | QAbstractButton():
            texts.append((widget.text(), widget.setText))
        case QLineEdit():
            texts.append((widget.placeholderText(), widget.setPlaceholderText))
        case QComboBox():
            texts += [(widget.itemText(at), partial(widget.setItemText, at)) for at in range(widget.count())]
        case QTabBar():
            texts += [(widget.tabText(at), partial(widget.setTabText, at)) for at in range(widget.count())]
        case QMenu():
            texts += [(action.text(), action.setText) for action in widget.actions()]
    return texts


def worded(text: str) -> str:
    """Give one of OvScreen's sentences as it is said of the open lab's people."""
    return _rewording.people.reworded(text, _rewording.users_words)


def speak_of(people: People) -> None:
    if people is not _rewording.people and (application := QApplication.instance()):
        _rewording.people = people
        application.installEventFilter(_rewording)
        for widget in QApplication.allWidgets():
            widget.update()


def keep_as_written(users_words: Collection[str]) -> None:
    _rewording.users_words = users_words

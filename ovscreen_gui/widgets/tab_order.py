"""Tab moves as the eye reads. Qt's own order is that in which the widgets were made, and many are made late."""

from collections.abc import Iterator
from functools import cmp_to_key

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget


def _compare(first: QWidget, second: QWidget) -> int:
    one, other = first.geometry(), second.geometry()
    side_by_side = one.top() <= other.bottom() and other.top() <= one.bottom()
    return one.left() - other.left() if side_by_side else one.top() - other.top()


def _stops(parent: QWidget, focus: QWidget | None) -> Iterator[QWidget]:
    """With the `focus` among them, even if it is being hidden or disabled."""
    children = [child for child in parent.children() if isinstance(child, QWidget) and not child.isWindow()]
    shown = [child for child in children if child.isVisible() or (focus and child.isAncestorOf(focus))]
    for child in sorted(shown, key=cmp_to_key(_compare)):
        takes_tab = child.focusPolicy() & Qt.FocusPolicy.TabFocus and not child.focusProxy()
        if child is focus or (takes_tab and child.isEnabled() and child.isVisible()):
            yield child
        yield from _stops(child, focus)


def move_focus(window: QWidget, forwards: bool) -> bool:
    focus = window.focusWidget()
    stops = list(_stops(window, focus))[:: 1 if forwards else -1]
    place = stops.index(focus) if focus in stops else -1
    onward = stops[place + 1 :] + stops[: max(place, 0)]
    if onward:
        window.setAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)
        onward[0].setFocus(Qt.FocusReason.TabFocusReason if forwards else Qt.FocusReason.BacktabFocusReason)
    return bool(onward)

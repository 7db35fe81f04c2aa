"""The small trace in a worklist row. Qt draws it, since the worklist shows before pyqtgraph is loaded."""

import math
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from engine.pathway.worklist import MOST_LEVELS
from ovscreen_gui.widgets.theme import colour

TRACE_WIDTH = 72
LEAST_RANGE = math.log(4)  # so that ordinary scatter looks flat
DOT_RADIUS = 2.4


def trace_points(levels: Sequence[float], area: QRectF) -> list[QPointF]:
    """Space the levels evenly, with the latest at the right, on a log scale where they allow one."""
    heights = list(map(math.log, levels)) if min(levels) > 0 else list(levels)
    middle, span = (max(heights) + min(heights)) / 2, max(max(heights) - min(heights), LEAST_RANGE)
    step = area.width() / (MOST_LEVELS - 1)
    return [
        QPointF(area.right() - step * before, area.center().y() - (height - middle) / span * area.height())
        for before, height in zip(reversed(range(len(heights))), heights, strict=True)
    ]


def paint_trace(painter: QPainter, levels: Sequence[float], tone: str, cell: QRectF) -> None:
    points = trace_points(levels, cell.adjusted(DOT_RADIUS, 5, -DOT_RADIUS, -5))
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(colour("muted"), 1.2))
    painter.drawPolyline(points)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour(tone))
    painter.drawEllipse(points[-1], DOT_RADIUS, DOT_RADIUS)
    painter.restore()

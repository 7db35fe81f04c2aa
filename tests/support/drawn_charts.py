"""A chart whose points have known places, and a way to find them in a picture of it."""

import json

import numpy as np
from PySide6.QtGui import QImage

import resources
from engine.reports.axes import number_axis
from engine.reports.chart import Chart, Point, rectangle

TONES = ("series2", "series3", "series4")
KNOWN_CHART = Chart(
    "Known",
    number_axis(10, 20),
    number_axis(1, 10_000, logarithmic=True),
    areas=[rectangle(10, 20, 1, 10_000, "normal_fill")],
    points=[Point(x, y, "■", tone) for x, y, tone in zip((11, 14, 18), (10, 1000, 100), TONES, strict=True)],
    is_ruled=False,
)
KNOWN_SHARES = [0.1, 0.25, 0.4, 0.75, 0.8, 0.5]  # of each point, across from the left and then up from the bottom
PALETTE = json.loads((resources.ROOT / "palette.json").read_text(encoding="utf-8"))["light"]


def pixels_of(image):
    image = image.convertToFormat(QImage.Format.Format_RGBX8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[:, :, :3]


def where_coloured(picture, tone):
    """Give the rows and columns of the pixels of a tone, in an array of red, green and blue."""
    return np.nonzero((picture == tuple(bytes.fromhex(PALETTE[tone][1:]))).all(axis=2))


def shares_drawn(picture):
    rows, columns = where_coloured(picture, "normal_fill")
    shares = []
    for tone in TONES:
        down, across = (each.mean() for each in where_coloured(picture, tone))
        shares += [(across - columns.min()) / np.ptp(columns), (rows.max() - down) / np.ptp(rows)]
    return shares

"""Pictures of a fit: a parameter's chains, its prior against its posterior, and a network's loss."""

import numpy as np

from engine.core.columns import Floats
from engine.reports.axes import Axis, Notation, named_axis, number_axis
from engine.reports.chart import Chart, KeyEntry, Line, area_between, path_of

CHAIN_TONES = ("accent", "elevated", "unresolved", "normal")
BINS = 30


def _padded(low: float, high: float) -> Axis:
    room = 0.06 * (high - low) or 1.0
    return number_axis(low - room, high + room)


def trace_chart(name: str, traces: Floats, burn_in: int, iterations: int) -> Chart:
    steps = np.linspace(burn_in, iterations, traces.shape[1])
    lines = [Line(path_of(steps, chain), CHAIN_TONES[n % len(CHAIN_TONES)]) for n, chain in enumerate(traces)]
    across, values = number_axis(burn_in, iterations, Notation.WHOLE), _padded(traces.min(), traces.max())
    return Chart(f"{name}, by iteration", across, values, lines=lines)


def density_chart(traces: Floats, prior: Floats) -> Chart:
    """Each is scaled to its own peak, as a wide prior would otherwise lie flat along the axis."""
    samples = {"accent": traces.ravel()} | ({"muted": prior} if np.isfinite(prior).all() else {})
    spans = {
        tone: np.percentile(sample, (0.5, 99.5) if tone == "accent" else (0.5, 90)) for tone, sample in samples.items()
    }
    axis = _padded(min(span[0] for span in spans.values()), max(span[1] for span in spans.values()))
    areas, lines = [], []
    for tone, sample in samples.items():
        counts, edges = np.histogram(
            sample, BINS, (spans[tone][0], spans[tone][1]) if tone == "accent" else (axis.low, axis.high)
        )
        smooth = np.convolve(np.pad(counts, 3, mode="edge"), (1, 6, 15, 20, 15, 6, 1), mode="valid")
        x, y = (edges[1:] + edges[:-1]) / 2, smooth / max(smooth.max(), 1)
        lines.append(Line(path_of(x, y), tone, dashed=tone == "muted"))
        areas += [area_between(x, 0 * y, y, "accent_tint")] if tone == "accent" else []
    key = [KeyEntry("—", "accent", "posterior"), KeyEntry("- -", "muted", "prior")][: len(samples)]
    return Chart("Density", axis, named_axis(0, 1.1, {}), key, areas, lines)


def loss_chart(losses: list[float]) -> Chart:
    epochs, values = number_axis(1, len(losses), Notation.WHOLE), _padded(min(losses), max(losses))
    line = Line(list(enumerate(losses, 1)), "accent", heavy=True)
    return Chart("Training loss (cross-entropy), by epoch", epochs, values, lines=[line])

"""Pictures of a fit: a parameter's chains, its prior against its posterior, and a network's loss."""

import numpy as np

from engine.core.columns import Floats
from engine.reports.geometry import Axis, Chart, Line, area_between, path_of, round_ticks

CHAIN_TONES = ("accent", "elevated", "unresolved", "normal")
BINS = 30


def _padded(low: float, high: float) -> Axis:
    room = 0.06 * (high - low) or 1.0
    return Axis(low - room, high + room)


def trace_chart(name: str, traces: Floats, burn_in: int, iterations: int) -> Chart:
    steps, values = Axis(burn_in, iterations), _padded(float(traces.min()), float(traces.max()))
    across = np.linspace(0, 1, traces.shape[1])
    lines = [Line(path_of(across, values(chain)), CHAIN_TONES[n % len(CHAIN_TONES)]) for n, chain in enumerate(traces)]
    return Chart(f"{name}, by iteration", [], round_ticks(steps), round_ticks(values), [], [], lines, [])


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
        x, y = axis((edges[1:] + edges[:-1]) / 2), 0.9 * smooth / max(smooth.max(), 1)
        lines.append(Line(path_of(x, y), tone, dashed=tone == "muted"))
        areas += [area_between(x, 0 * y, y, "accent_tint")] if tone == "accent" else []
    key = [("—", "accent", "posterior"), ("- -", "muted", "prior")][: len(samples)]
    return Chart("Density", key, round_ticks(axis), [], [], areas, lines, [])


def loss_chart(losses: list[float]) -> Chart:
    epochs, values = Axis(1, len(losses)), _padded(min(losses), max(losses))
    line = Line(path_of(np.linspace(0, 1, len(losses)), values(losses)), "accent", heavy=True)
    whole = [(at, text) for at, text in round_ticks(epochs) if "." not in text]
    return Chart("Training loss (cross-entropy), by epoch", [], whole, round_ticks(values), [], [], [line], [])

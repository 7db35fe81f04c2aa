"""Conversions between platforms: entered, or fitted to samples that were run on both."""

import math

import numpy as np

from engine.core.datafiles import explained
from engine.core.errors import RefusalError
from engine.core.formatting import counted, listed, quoted, spelling_key
from engine.domain.assays import resolve
from engine.domain.records import Conversion
from engine.importing.cell_parsers.numbers import decimal_evidence, read_result
from engine.importing.readers.cells import Cell, Source, cell_text
from engine.quality.passing_bablok import passing_bablok
from engine.service.amendments.editor import Editor
from engine.service.imports.reading import Upload
from engine.store import audit, entries_and_results
from engine.store.settings import change_settings, read_settings

LARGEST_FACTOR = 5  # beyond it, a slope is a slip or a change of unit


def describe(conversion: Conversion) -> str:
    """Put a conversion into words."""
    offset = (
        f" {'−' if conversion.intercept < 0 else '+'} {abs(conversion.intercept):.4g}" if conversion.intercept else ""
    )
    return f"{conversion.marker} on {conversion.onto} = {conversion.slope:.4g} × {conversion.platform}{offset}"


def entered(
    marker: str, platform: str, onto: str, slope: float, intercept: float, basis: str = "Entered"
) -> Conversion:
    """Make a conversion from the figures that a user typed."""
    if not 1 / LARGEST_FACTOR <= slope <= LARGEST_FACTOR:
        raise RefusalError(f"A slope of {slope:g} is not that of two assays for one marker.", "It is usually near 1.")
    if not spelling_key(platform) or not spelling_key(onto) or spelling_key(platform) == spelling_key(onto):
        raise RefusalError("A conversion needs two different platforms.")
    with explained("The conversion"):
        return Conversion(
            marker=marker, platform=platform.strip(), onto=onto.strip(), slope=slope, intercept=intercept, basis=basis
        )


def _paired_cells(source: Source, platforms: tuple[str, str]) -> list[list[Cell]]:
    """Under the first row that names both platforms. Guessing which column is which could invert the slope."""
    wanted = list(map(spelling_key, platforms))
    for sheet in (sheet for sheet in source.sheets if not sheet.hidden):
        for number, row in enumerate(sheet.cells[:20]):
            labels = [spelling_key(cell_text(cell)) for cell in row]
            if all(labels.count(name) == 1 for name in wanted):
                pairs = sheet.cells[number + 1 :, [labels.index(name) for name in wanted]].tolist()
                return [pair for pair in pairs if any(map(cell_text, pair))]
    raise RefusalError(
        f"{source.name} has no columns headed {quoted(platforms[0])} and {quoted(platforms[1])}.",
        "Give each sample a row, with its two results under the platforms' names.",
    )


def fitted(marker: str, platform: str, onto: str, pairs: Upload) -> Conversion:
    """Fit a conversion to samples that were run on both platforms."""
    source = pairs.content
    assert isinstance(source, Source)
    entered(marker, platform, onto, 1, 0)
    cells = _paired_cells(source, (platform, onto))
    marks, doubtful = decimal_evidence(cell for pair in cells for cell in pair)
    if "," in doubtful and len(marks) != 1:
        raise RefusalError(
            f"{quoted(doubtful)} could be read in two ways.", "Write the results with no thousands mark."
        )
    readings = [read_result(cell, "," if marks == {","} else ".") for pair in cells for cell in pair]
    values = np.array([math.nan if reading.qualifier else reading.value for reading in readings]).reshape(-1, 2)
    usable = values[~np.isnan(values).any(axis=1)]
    line = passing_bablok(*usable.T)
    if not line.is_linear:
        raise RefusalError(
            "These pairs do not lie on one straight line (cusum test), so one conversion would not fit them all.",
            "Fit the range that matters for screening, or let baselines restart.",
        )
    (least, most), (low, high) = line.slope_interval, line.intercept_interval
    basis = (
        f"Passing-Bablok on {len(usable):,} pairs of {source.name}, from {usable[:, 0].min():g} to "
        f"{usable[:, 0].max():g}: "
        f"slope {least:.3g} to {most:.3g} and intercept {low:.3g} to {high:.3g} (95%)"
    )
    left_out = f"; {counted(len(values) - len(usable), 'pair')} without two numbers left out" * (
        len(usable) < len(values)
    )
    return entered(marker, platform, onto, line.slope, line.intercept, basis + left_out)


def _change(editor: Editor, marker: str, platform: str, new: Conversion | None, summary: str) -> None:
    before = read_settings(editor.connection).conversions
    after = [c for c in before if (c.marker, spelling_key(c.platform)) != (marker, spelling_key(platform))]
    if new and resolve(after, marker, new.onto)[0] == spelling_key(platform):
        raise RefusalError(f"{new.onto} is already converted to {platform}.", "Remove that conversion first.")
    if (after := [*after, *filter(None, [new])]) == before:
        raise RefusalError("That would change no conversion.")
    affected = [
        patient_ids
        for name, patient_ids in entries_and_results.women_by_platform(editor.connection).items()
        if resolve(before, marker, name) != resolve(after, marker, name)
    ]
    editor.begin(summary, sorted(set().union(*affected)), audit.Kind.CONVERSION)
    change_settings(editor.change, conversions=after)


def set_conversion(conversion: Conversion, editor: Editor) -> None:
    """Set a conversion, in the place of any other for that marker and platform. It is an amendment."""
    if not (marker := editor.lab.scorer(editor.connection).catalogue.find(conversion.marker)):
        raise RefusalError(f"The lab has no marker {quoted(conversion.marker)}.")
    conversion = conversion.model_copy(update={"marker": marker.name})
    others = {spelling_key(name): name for name in entries_and_results.women_by_platform(editor.connection)}
    is_in_use = bool(others.pop(spelling_key(conversion.platform), None))
    chained = {spelling_key(each.platform) for each in read_settings(editor.connection).conversions}
    # Onto a misspelt name, her results would be converted and her baseline would still restart.
    if others and spelling_key(conversion.onto) not in {*others, *chained}:
        raise RefusalError(
            f"The lab has no results on {quoted(conversion.onto)}.",
            f"Its other platforms are {listed(sorted(others.values()))}.",
        )
    summary = f"Set the conversion {describe(conversion)}. {conversion.basis}"
    summary += f". The lab has no results on {conversion.platform} yet" if not is_in_use else ""
    _change(editor, conversion.marker, conversion.platform, conversion, summary)


def remove_conversion(conversion: Conversion, editor: Editor) -> None:
    _change(editor, conversion.marker, conversion.platform, None, f"Removed the conversion {describe(conversion)}")

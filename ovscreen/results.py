"""What `fit` and `evaluate` give back."""

import base64
import html
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd

from engine.core.datafiles import ReadableTable
from engine.core.errors import RefusalError
from engine.core.outputs import write_bytes
from engine.core.progress import silent
from ovscreen.process import working

File = str | PathLike[str]

if TYPE_CHECKING:
    from engine.domain.protocol import Protocol
    from engine.research.evaluation.planning import Planned
    from engine.research.evaluation.report.content import Evaluation, Part
    from engine.research.evaluation.report.content import Figure as ReportFigure
    from engine.service.scoring.models import ModelFile


def _table(finding: ReadableTable) -> pd.DataFrame:
    return pd.DataFrame(finding.rows, columns=finding.headers)


@dataclass(frozen=True, repr=False)
class Model:
    """A model that cannot change. Get one from `fit`, `recalibrate` or `load_model`."""

    _file: "ModelFile"
    findings: list[str] = field(default_factory=list, compare=False)
    """Of a model that `recalibrate` has just given: what changed, with recall before and after."""
    _protocol: "Protocol | None" = field(default=None, compare=False)

    def __repr__(self) -> str:
        simulated = ", rests on simulation" if self.simulated else ""
        heading = f"<ovscreen.Model “{self.name}”: {self.method} on {', '.join(self.markers)}{simulated}>"
        return "\n".join([heading, *self.findings])

    @property
    def name(self) -> str:
        """What reports call it."""
        return self._file.card.name

    @property
    def method(self) -> str:
        """As `fit` names it."""
        return self._file.card.method

    @property
    def markers(self) -> list[str]:
        """Those that it scores."""
        return list(self._file.markers)

    @property
    def trained_on(self) -> str:
        """Whom it was fitted to, in words."""
        return self._file.card.trained_on

    @property
    def simulated(self) -> bool:
        """Whether it rests on simulated women."""
        return self._file.card.simulated

    @property
    def is_sound(self) -> bool:
        """Whether it converged, and tells cases from controls. Otherwise no lab can make it active."""
        return self._file.is_sound

    @property
    def verdict(self) -> str:
        """The same, in words."""
        manifest = self._file.manifest
        return manifest.diagnostics.verdict if manifest else "Fixed parameters have no diagnostics."

    @property
    def parameters(self) -> pd.DataFrame:
        """A change-point model's posterior, with R-hat and effective sample sizes. Empty for any other."""
        estimates = self._file.manifest.diagnostics.parameters if self._file.manifest else {}
        return pd.DataFrame([estimate.model_dump() for estimate in estimates.values()], index=list(estimates))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Those that `ovscreen fit` prints, such as coefficients, by title."""
        findings = self._file.manifest.diagnostics.findings if self._file.manifest else []
        return {finding.title: _table(finding) for finding in findings}

    def save(self, path: File) -> None:
        """Write it as a model file, for `load_model`, `--model` or the Models page."""
        self._file.save(Path(path))

    def save_protocol(self, path: File) -> None:
        """Write the cut-offs that keep recall as it was before `recalibrate`, for `protocol=` or `--protocol`."""
        if self._protocol is None:
            raise RefusalError("Only a model that recalibrate has just given has cut-offs to save.")
        with working():
            from engine.research.evaluation.cut_offs import write_protocol

            write_protocol(Path(path), self._protocol)


@dataclass(frozen=True, repr=False)
class Figure:
    """One of a report's figures. It shows itself in a notebook."""

    _figure: "ReportFigure"
    _caution: str

    def __repr__(self) -> str:
        return f"<ovscreen.Figure {self._figure.name}: {self.caption}>"

    def _drawn(self, kind: Literal["png", "svg"]) -> bytes:
        with working():
            from engine.research.evaluation.saving import draw

            return draw([self._figure], self._caution, kind)[0]

    def _repr_html_(self) -> str:
        picture = base64.b64encode(self._drawn("svg")).decode()
        return f'<img alt="{html.escape(self.caption)}" src="data:image/svg+xml;base64,{picture}">'

    @property
    def caption(self) -> str:
        """What the report says beneath it."""
        return self._figure.caption

    def save(self, path: File) -> None:
        """Write it as PNG or SVG, as the name ends."""
        if (suffix := Path(path).suffix.lower()) not in (".png", ".svg"):
            raise RefusalError(f"{Path(path).name} does not say what to write.", "End the name with .png or .svg.")
        write_bytes(Path(path), self._drawn("png" if suffix == ".png" else "svg"))


@dataclass(frozen=True, repr=False)
class Study:
    """A finished evaluation. In a notebook it shows itself as the report's first page."""

    _planned: "Planned" = field(compare=False)
    _done: "Evaluation" = field(compare=False)
    findings: list[str]
    """The report's first page, in sentences. Read them: they say what the figures cannot support."""

    def __repr__(self) -> str:
        return "\n".join(self.findings)

    def _repr_html_(self) -> str:
        first = self._parts[0]
        paragraphs = (
            f"<p><b>{html.escape(words)}</b></p>" if words == first.answer else f"<p>{html.escape(words)}</p>"
            for words in self.findings
        )
        figures = (self.figures[figure.name]._repr_html_() for figure in first.figures)
        return "".join([*paragraphs, *figures, *(_table(table).to_html(index=False) for table in first.tables)])

    @cached_property
    def _parts(self) -> "list[Part]":
        with working():
            from engine.research.evaluation.report.document import parts

            return parts(self._done)

    @property
    def is_validation(self) -> bool:
        """False if a locked model was fitted to some of these people."""
        return not self._done.not_a_validation

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """As in metrics.csv: method, panel, analysis, metric, estimate, lower and upper."""
        with working():
            from engine.research.evaluation.tables import metric_columns
            from ovscreen.frames import as_frame

            return as_frame(metric_columns(self._done))

    @cached_property
    def scores(self) -> pd.DataFrame:
        """As in scores.csv: a row for each method, panel, repeat and tested visit."""
        with working():
            from engine.research.evaluation.tables import score_pieces
            from ovscreen.frames import as_frame

            return pd.concat(map(as_frame, score_pieces(self._done)), ignore_index=True)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The report's tables as text, by title. `numbers` has their figures as numbers."""
        return {table.title: _table(table) for part in self._parts for table in part.tables}

    @cached_property
    def numbers(self) -> dict[str, pd.DataFrame]:
        """A table of numbers for each analysis, with a row for each method and panel.

        Each metric is a column. If it has an interval, `auc-lower` and `auc-upper` follow `auc`.
        """
        tables = {}
        for analysis, rows in self.metrics.groupby("analysis", sort=False):
            columns = {}
            for metric, own in rows.set_index(["method", "panel"]).groupby("metric", sort=False):
                columns[metric] = own.estimate
                if own.lower.notna().any():
                    columns |= {f"{metric}-lower": own.lower, f"{metric}-upper": own.upper}
            tables[str(analysis)] = pd.DataFrame(columns)
        return tables

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """The report's figures, by the names that their files have. The first is `headline`."""
        return {figure.name: Figure(figure, self._done.caution) for part in self._parts for figure in part.figures}

    def save(self, folder: File) -> None:
        """Write the folder that `ovscreen evaluate --out` does, in place of any earlier evaluation in it."""
        with working():
            from engine.research.evaluation.saving import save_evaluation

            save_evaluation(self._planned, self._done, Path(folder), silent)

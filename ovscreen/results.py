"""What `fit` and `evaluate` give back."""

from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from engine.core.datafiles import ReadableTable
from engine.core.progress import silent
from ovscreen.process import working

File = str | PathLike[str]

if TYPE_CHECKING:
    from engine.research.evaluation.planning import Planned
    from engine.research.evaluation.report.content import Evaluation
    from engine.service.scoring.models import ModelFile


def _table(finding: ReadableTable) -> pd.DataFrame:
    return pd.DataFrame(finding.rows, columns=finding.headers)


@dataclass(frozen=True, repr=False)
class Model:
    """A model that cannot change. Get one from `fit`, `recalibrate` or `load_model`."""

    _file: "ModelFile"

    def __repr__(self) -> str:
        simulated = ", rests on simulation" if self.simulated else ""
        return f"<ovscreen.Model “{self.name}”: {self.method} on {', '.join(self.markers)}{simulated}>"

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


@dataclass(frozen=True, repr=False)
class Study:
    """A finished evaluation."""

    _planned: "Planned" = field(compare=False)
    _done: "Evaluation" = field(compare=False)
    findings: list[str]
    """The report's first page, in sentences. Read them: they say what the figures cannot support."""

    def __repr__(self) -> str:
        return "\n".join(self.findings)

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
        """The report's tables as text, by title."""
        with working():
            from engine.research.evaluation.report.document import parts

            return {table.title: _table(table) for part in parts(self._done) for table in part.tables}

    def save(self, folder: File) -> None:
        """Write the folder that `ovscreen evaluate --out` does, in place of any earlier evaluation in it."""
        with working():
            from engine.research.evaluation.saving import save_evaluation

            save_evaluation(self._planned, self._done, Path(folder), silent)

"""The planner, as a function."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from engine.core.errors import RefusalError
from engine.core.formatting import quoted
from engine.core.options import called_from
from engine.core.progress import silent
from ovscreen.process import working
from ovscreen.results import File, Model

if TYPE_CHECKING:
    from engine.research.planner.running import Comparison


@dataclass(frozen=True, repr=False)
class Plan:
    """Strategies that have been compared on simulated women."""

    _comparison: "Comparison" = field(compare=False)
    findings: list[str]
    """The report's opening, in sentences. Read them: they say what the figures cannot support."""

    def __repr__(self) -> str:
        return "\n".join(self.findings)

    @cached_property
    def strategies(self) -> pd.DataFrame:
        """As in strategies.csv: a row for each strategy, with each figure and its Monte Carlo error."""
        with working():
            from engine.research.planner.saving import strategy_columns
            from ovscreen.frames import as_frame

            return as_frame(strategy_columns(self._comparison))

    def save(self, folder: File) -> None:
        """Write the folder that `ovscreen plan --out` does."""
        with working():
            from engine.research.planner.saving import save_plan

            save_plan(self._comparison, Path(folder), silent)

    def save_protocol(self, strategy: str, path: File) -> None:
        """Write the strategy of that name as a protocol file, for `score` or a lab's Settings."""
        with working():
            from engine.research.planner.saving import protocol_of, write_protocol

            named = {each.strategy.name: each.strategy for each in self._comparison.tried}
            if strategy not in named:
                raise RefusalError(f"There is no strategy {quoted(strategy)}.", "Use a name from `strategies`.")
            write_protocol(protocol_of(named[strategy]), Path(path))


def plan(
    *, model: Model | File | None = None, protocol: File | None = None, out: File | None = None, **given: Any
) -> Plan:
    """Compare screening strategies on simulated women, as `ovscreen plan` does. Its options are keywords here.

    For example, `plan(risk_group="BRCA1", intervals=[4, 6], women=5000)`. With `out`, the folder is written too.
    """
    with working(), called_from("python"):
        from engine.research.planner import report, saving
        from engine.research.planner.running import compare_strategies
        from engine.research.planner.settings import PLAN_OPTIONS, PlanSettings
        from engine.service.scoring.score_table import file_scorer

        if strangers := given.keys() - {setting.keyword for setting in PLAN_OPTIONS}:
            raise TypeError(f"plan() got an unexpected keyword argument '{min(strangers)}'")
        if out:
            saving.check_folder(Path(out))
        chosen = model._file.content if isinstance(model, Model) else Path(model or "starter")
        done = compare_strategies(PlanSettings.of(given), file_scorer(chosen, str(protocol or "")), silent)
        if out:
            saving.save_plan(done, Path(out), silent)
        return Plan(done, [report.who_was_simulated(done), *report.findings(done), report.CAUTION])

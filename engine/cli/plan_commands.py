"""The planner's command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from engine.cli.console import progress_bar, say, say_table
from engine.cli.declared_options import for_planning, takes_options

app = typer.Typer()


@app.command()
@takes_options(for_planning)
def plan(
    given: dict[str, Any],
    out: Annotated[Path, typer.Option(metavar="DIR")],
    model: Annotated[
        Path | None, typer.Option(metavar="M", help="A file, or starter-lstm.", show_default="starter")
    ] = None,
    protocol: Annotated[
        str, typer.Option(metavar="P", help="The population's, by name or file.", show_default="the disease's first")
    ] = "",
) -> int:
    """Compare screening strategies on simulated women, and write a report."""
    from engine.research.planner import report, saving
    from engine.research.planner.running import compare_strategies
    from engine.research.planner.settings import PlanSettings
    from engine.service.scoring.score_table import file_scorer

    settings = PlanSettings.of(given)
    saving.check_folder(out)
    with progress_bar() as progress:
        comparison = compare_strategies(settings, file_scorer(model, protocol), progress)
        saving.save_plan(comparison, out, progress)
    table = report.main_table(comparison)
    say(report.who_was_simulated(comparison))
    say_table(table.title, table.headers, table.rows)
    say("\n".join([table.note, *report.findings(comparison), report.CAUTION, f"Wrote {out}."]))
    return 0

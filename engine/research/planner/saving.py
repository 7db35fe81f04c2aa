"""A plan's folder, and its strategies as protocols."""

from pathlib import Path

import numpy as np

from engine.core.columns import objects
from engine.core.errors import RefusalError
from engine.core.formatting import quoted, to_date, today
from engine.core.outputs import Column, unused_path, write_bytes, write_table
from engine.core.progress import Progress
from engine.domain.protocol import Protocol
from engine.reports.pdf import Letterhead, sheet_pdf
from engine.research.planner.report import printout
from engine.research.planner.running import Comparison
from engine.research.planner.strategies import Strategy
from engine.service.lab import Lab
from engine.service.reporting.documents import letterhead
from engine.service.scoring.lab_rules import save_protocol

REPORT, STRATEGIES, PROTOCOLS = "report.pdf", "strategies.csv", "protocols"
NO_LETTERHEAD = Letterhead("", "", "a4")


def _file_of(protocol: Protocol) -> str:
    return f"{PROTOCOLS}/{protocol.name}.json"


def strategy_columns(comparison: Comparison) -> dict[str, Column]:
    """Give the table of strategies.csv. Each figure is followed by its Monte Carlo error."""
    tried, best = comparison.tried, {each.strategy.name for each in comparison.frontier()}
    rivals = [each.strategy for each in tried]
    columns: dict[str, Column] = {
        "strategy": objects(each.name for each in rivals),
        "interval_months": np.array([each.months for each in rivals]),
        "markers": objects("+".join(each.markers) for each in rivals),
        "multiple": np.array([each.multiple for each in rivals], dtype=float),
        "single_cutoff": np.array([each.single_cutoff for each in rivals], dtype=float),
    }
    for name in comparison.reference.figures:
        columns[name], columns[f"{name}_error"] = np.array([each[name] for each in tried]).round(3).T
    return columns | {
        "simulated_tests": np.array([each.tests for each in tried]),
        "simulated_cancers": np.array([each.cancers for each in tried]),
        "reference": objects("yes" if each is comparison.reference else "no" for each in tried),
        "on_frontier": objects("yes" if each.name in best else "no" for each in rivals),
        "protocol": objects(_file_of(each.protocol) if each.protocol else "" for each in rivals),
    }


def protocol_of(strategy: Strategy) -> Protocol:
    if strategy.protocol is None:
        raise RefusalError(
            f"{quoted(strategy.name)} cannot be a protocol, since a lab's categories rest on each woman's risk.",
            "Choose a strategy that has one.",
        )
    return strategy.protocol


def write_protocol(protocol: Protocol, path: Path) -> None:
    write_bytes(path, protocol.model_dump_json(indent=1, exclude_none=True).encode())


def check_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise RefusalError(f"{folder} is a file.", "Name a folder for the plan.")


def save_plan(comparison: Comparison, folder: Path, progress: Progress, lab: Letterhead = NO_LETTERHEAD) -> None:
    check_folder(folder)
    progress("Writing the report", 0.0)
    report = sheet_pdf(printout(comparison), lab)
    write_table(folder / STRATEGIES, strategy_columns(comparison), progress)
    write_bytes(folder / REPORT, report)
    for protocol in filter(None, (each.strategy.protocol for each in comparison.tried)):
        write_protocol(protocol, folder / _file_of(protocol))


def export_plan(lab: Lab, comparison: Comparison, parent: Path, progress: Progress) -> Path:
    """Save it under the lab's letterhead, in a new folder."""
    folder = unused_path(parent / f"plan-{to_date(today())}")
    save_plan(comparison, folder, progress, letterhead(lab))
    return folder


def add_protocol(lab: Lab, strategy: Strategy, name: str) -> None:
    """Keep a strategy's interval and cut-offs in the lab, under that name."""
    if not (name := " ".join(name.split())):
        raise RefusalError("A protocol needs a name.")
    save_protocol(lab, protocol_of(strategy).model_dump() | {"name": name}, strategy.scorer.disease)

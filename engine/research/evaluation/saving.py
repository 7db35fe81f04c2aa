"""An evaluation's folder: the report, the workbook, every score and metric, the figures and a protocol."""

import datetime as dt
import re
import shutil
from pathlib import Path

import numpy as np

from engine.core.columns import objects, repeated
from engine.core.formatting import long_date, today
from engine.core.outputs import Column, Reported, replacing, unused_path, write_bytes, write_table, write_workbook
from engine.core.progress import Progress
from engine.reports.pdf import Letterhead, pictures, typeset
from engine.research.evaluation.report.content import Evaluation, Part
from engine.research.evaluation.report.document import parts
from engine.service.lab import Lab
from engine.service.reporting.documents import letterhead
from engine.triage.protocol import Protocol
from engine.triage.rules import load_rules

NO_LETTERHEAD = Letterhead("", "", "a4")
FIGURE_DOTS_AN_INCH = 300


def score_columns(evaluation: Evaluation) -> dict[str, Column]:
    sample, pieces = evaluation.sample, []
    for result in evaluation.results:
        repeat, visit = np.nonzero(~np.isnan(result.outcome.score))
        pieces.append(
            {
                "method": repeated(result.arm.method, len(visit)),
                "panel": repeated(result.arm.panel, len(visit)),
                "repeat": repeat + 1,
                "fold": result.outcome.fold[repeat, visit],
                "patient_id": sample.patient_id[sample.cohort.woman[visit]],
                "age": sample.cohort.age[visit].round(3),
                "outcome": objects(["control", "case"])[sample.of_case[visit].astype(int)],
                "score": result.outcome.score[repeat, visit],
            }
        )
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def metric_columns(evaluation: Evaluation) -> dict[str, Column]:
    rows = [
        (r.arm.method, r.arm.panel, *key, *map(float, value))
        for r in evaluation.results
        for key, value in r.metrics.items()
    ]
    names = ("method", "panel", "analysis", "metric", "estimate", "lower", "upper")
    return {
        name: (objects if place < 4 else np.array)(column)
        for place, (name, column) in enumerate(zip(names, zip(*rows, strict=True), strict=True))
    }


def derived_protocol(evaluation: Evaluation) -> Protocol | None:
    """The evaluation's protocol, with the cut-offs that give the best method the chosen referral rate."""
    if not (best := evaluation.screener):
        return None
    used = evaluation.sample.rules.population
    fields = (load_rules().population if used.by_score else used).model_dump()
    intermediate, elevated = (best["cut-offs", f"{level}-one-in"].value for level in ("intermediate", "elevated"))
    if elevated >= intermediate:
        return None
    rate = f"{evaluation.settings.referral_percent:g}"
    fields |= {
        "name": f"refer-{rate}-percent",
        "source": f"Cut-offs at which {evaluation.name(best.arm)} refers {rate}% of screens in {evaluation.source}"
        + (", on simulation" if evaluation.caution else ""),
        "intermediate": fields["intermediate"] | {"one_in": intermediate, "times_prior": None},
        "elevated": fields["elevated"] | {"one_in": elevated, "times_prior": None},
        "severe": severe if (severe := fields["severe"]) and severe["one_in"] < elevated else None,
    }
    return Protocol.model_validate(fields)


def _sheets(evaluation: Evaluation, content: list[Part]) -> dict[str, dict[str, Column]]:
    """The contents name each table in full, since a sheet's name is short."""
    tables = [(part.title, table) for part in content for table in part.tables]
    names = [
        re.sub(r"[^\w ,%-]", "", f"{number} {table.title}")[:31].strip() for number, (_, table) in enumerate(tables, 1)
    ]
    sheets: dict[str, dict[str, Column]] = {
        "Contents": {
            "Sheet": objects(["Metrics", *names]),
            "Table": objects(["Every figure, as numbers", *(f"{part}. {table.title}" for part, table in tables)]),
            "Note": objects([evaluation.caution, *(table.note for _, table in tables)]),
        },
        "Metrics": metric_columns(evaluation),
    }
    for name, (_, table) in zip(names, tables, strict=True):
        columns = zip(table.headers, zip(*table.rows, strict=True), strict=True)
        sheets[name] = {
            header or " " * (place + 1): Reported(objects(cells)) for place, (header, cells) in enumerate(columns)
        }
    return sheets


def save_evaluation(evaluation: Evaluation, folder: Path, progress: Progress, lab: Letterhead = NO_LETTERHEAD) -> None:
    progress("Writing the report", 0.0)
    content = parts(evaluation)
    about = {"title": "Cohort evaluation", "source": evaluation.source, "date": long_date(today()), "lab": lab}
    report = typeset("evaluation", about | {"parts": content, "caution": evaluation.caution}, dt.date.today())
    figures = [figure for part in content for figure in part.figures]
    drawn: dict[str, bytes] = {}
    for kind in ("png", "svg"):
        progress("Drawing the figures", 0.0)
        images = pictures("figure", {"figures": figures, "caution": evaluation.caution}, kind, FIGURE_DOTS_AN_INCH)
        drawn |= {f"figure-{figure.name}.{kind}": image for figure, image in zip(figures, images, strict=False)}

    write_table(folder / "scores.csv", score_columns(evaluation), progress)
    write_table(folder / "metrics.csv", metric_columns(evaluation), progress)
    with replacing(folder / "results.xlsx") as temporary:
        write_workbook(
            temporary, _sheets(evaluation, content), progress, [*filter(None, [evaluation.caution]), *content[0].text]
        )
    write_bytes(folder / "report.pdf", report)
    # What an earlier evaluation left here would pass for part of this one.
    for stale in [
        *folder.glob("figures/figure-*.png"),
        *folder.glob("figures/figure-*.svg"),
        *folder.glob("protocol.json"),
    ]:
        stale.unlink()
    for name, image in drawn.items():
        write_bytes(folder / "figures" / name, image)
    if protocol := derived_protocol(evaluation):
        write_bytes(folder / "protocol.json", protocol.model_dump_json(indent=1, exclude_defaults=True).encode())


def export_evaluation(lab: Lab, evaluation: Evaluation, parent: Path, progress: Progress) -> Path:
    """Into a new folder, so that no earlier one is written over."""
    folder = unused_path(parent / f"evaluation-{dt.date.today()}")
    with lab.exporting(f"An evaluation of {evaluation.source} to {folder}"):
        try:
            save_evaluation(evaluation, folder, progress, letterhead(lab))
        except Exception:  # part of a folder would pass for the whole
            shutil.rmtree(folder, ignore_errors=True)
            raise
    return folder

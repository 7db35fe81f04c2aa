"""An evaluation's folder: the report, the workbook, every score and metric, the figures and a protocol."""

import datetime as dt
import re
import shutil
from pathlib import Path
from typing import Literal

from engine.core.columns import objects
from engine.core.errors import RefusalError
from engine.core.formatting import long_date, today
from engine.core.outputs import (
    Column,
    Reported,
    replacing,
    unused_path,
    write_bytes,
    write_pieces,
    write_table,
    write_workbook,
)
from engine.core.progress import Progress
from engine.reports.pdf import Letterhead, pictures, typeset
from engine.research.evaluation.cut_offs import cut_offs, write_protocol
from engine.research.evaluation.planning import Planned
from engine.research.evaluation.report.content import Evaluation, Figure, Part
from engine.research.evaluation.report.document import parts
from engine.research.evaluation.tables import metric_columns, score_pieces, training_pieces
from engine.service.lab import Lab
from engine.service.reporting.documents import letterhead

NO_LETTERHEAD = Letterhead("", "", "a4")
FIGURE_DOTS_AN_INCH = 300
TABLES = SCORES, TRAINING_SCORES, METRICS, WORKBOOK = "scores.csv", "training-scores.csv", "metrics.csv", "results.xlsx"
PROTOCOL, MODEL = "protocol.json", "protocol.ovmodel"


def check_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise RefusalError(f"{folder} is a file.", "Name a folder for the evaluation.")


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


def draw(figures: list[Figure], caution: str, kind: Literal["png", "svg"]) -> list[bytes]:
    return pictures("figure", {"figures": figures, "caution": caution}, kind, FIGURE_DOTS_AN_INCH)


def save_evaluation(
    planned: Planned, evaluation: Evaluation, folder: Path, progress: Progress, lab: Letterhead = NO_LETTERHEAD
) -> None:
    check_folder(folder)
    made = cut_offs(planned, evaluation, progress) if evaluation.adoptable else None
    progress("Writing the report", 0.0)
    content = parts(evaluation)
    about = {"title": "Cohort evaluation", "source": evaluation.source, "date": long_date(today()), "lab": lab}
    report = typeset("evaluation", about | {"parts": content, "caution": evaluation.caution}, dt.date.today())
    figures = [figure for part in content for figure in part.figures]
    drawn: dict[str, bytes] = {}
    for kind in ("png", "svg"):
        progress("Drawing the figures", 0.0)
        images = draw(figures, evaluation.caution, kind)
        drawn |= {f"figure-{figure.name}.{kind}": image for figure, image in zip(figures, images, strict=False)}

    texts = "".join(
        [*evaluation.sample.patient_id, *evaluation.sample.matched_set, *evaluation.units, *evaluation.sample.subgroups]
    )
    is_ascii = (texts + "".join(map("".join, evaluation.sample.subgroups.values()))).isascii()
    write_pieces(folder / SCORES, score_pieces(evaluation), is_ascii, progress)
    write_table(folder / METRICS, metric_columns(evaluation), progress)
    with replacing(folder / WORKBOOK) as temporary:
        write_workbook(
            temporary, _sheets(evaluation, content), progress, [*filter(None, [evaluation.caution]), *content[0].text]
        )
    write_bytes(folder / "report.pdf", report)
    # What an earlier evaluation left here would pass for part of this one.
    for stale in [
        *folder.glob("figures/figure-*.png"),
        *folder.glob("figures/figure-*.svg"),
        *folder.glob(PROTOCOL),
        *folder.glob(TRAINING_SCORES),
    ]:
        stale.unlink()
    for name, image in drawn.items():
        write_bytes(folder / "figures" / name, image)
    if evaluation.settings.scheme == "split":
        write_pieces(folder / TRAINING_SCORES, training_pieces(evaluation), is_ascii, progress)
    if made:
        write_protocol(folder / PROTOCOL, made.protocol)
    if made and made.model not in planned.locked.values():
        made.model.save(folder / MODEL)


def export_evaluation(lab: Lab, planned: Planned, evaluation: Evaluation, parent: Path, progress: Progress) -> Path:
    """Into a new folder, so that no earlier one is written over."""
    folder = unused_path(parent / f"evaluation-{dt.date.today()}")
    with lab.exporting(f"An evaluation of {evaluation.source} to {folder}"):
        try:
            save_evaluation(planned, evaluation, folder, progress, letterhead(lab))
        except Exception:  # part of a folder would pass for the whole
            shutil.rmtree(folder, ignore_errors=True)
            raise
    return folder

"""Known cases through every part of an installation. Each check raises if its part is wrong."""

import csv
import datetime as dt
from collections.abc import Callable
from pathlib import Path

import numpy as np

import resources
from engine.columns import objects
from engine.formatting import to_day
from engine.importing.options import ImportOptions
from engine.outputs import Column, Days, write_table
from engine.progress import silent
from engine.triage.protocol import Category
from engine.workflows.imports import commit_import, preview_import
from engine.workflows.lab import Lab
from engine.workflows.patients import report_pages, save_reports
from engine.workflows.reading import open_upload, preview
from engine.workflows.scores import Scores, file_scorer, score_plan

REFERENCE = resources.ROOT / "selftest"
KNOWN_HISTORIES = {
    "001": ([12, 13, 12, 13, 12], Category.NORMAL),
    "002": ([12, 13, 12, 13, 60], Category.ELEVATED),
    "003": ([12, 13, 12, 25, 90], Category.SEVERE),
}


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def _score(path: Path, model: Path | None = None) -> Scores:
    scorer = file_scorer(model)
    return score_plan(preview(open_upload(path, silent), ImportOptions(), scorer, silent).ready(), scorer, silent)


class SelfTest:
    """The checks run in order in a scratch folder, each on what the one before left."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.workbook = folder / "known.xlsx"
        self.lab = Lab(folder / "lab")

    @property
    def checks(self) -> dict[str, Callable[[], str]]:
        return {
            "kernels": self.kernels,
            "workbook": self.read_workbook,
            "database": self.database,
            "PDF": self.pdf,
        }

    def kernels(self) -> str:
        path = REFERENCE / "published-scores.csv"
        with path.open(newline="") as stream:
            rows = sorted(csv.DictReader(stream), key=lambda row: (row["patient_id"], float(row["age"])))
        expected = np.array([float(row["expected_score"]) for row in rows])
        errors = np.abs(_score(path, REFERENCE / "published-parameters.json").assessed.score - expected)
        expect(
            np.all(errors <= np.maximum(0.02, 0.002 * np.abs(expected))),
            f"a score is out by {errors.max():.3f}",
        )
        return f"{len(rows)} reference scores of the published model match"

    def read_workbook(self) -> str:
        values = [value for history, _ in KNOWN_HISTORIES.values() for value in history]
        days = [to_day(dt.date(year, 6, 15)) for year in range(2015, 2020)]
        table: dict[str, Column] = {
            "patient_id": np.repeat(objects(KNOWN_HISTORIES), len(days)),
            "date_of_birth": Days(np.full(len(values), to_day(dt.date(1955, 6, 15)))),
            "sample_date": Days(np.tile(days, len(KNOWN_HISTORIES))),
            "CA125": np.array(values, dtype=float),
        }
        write_table(self.workbook, table, silent)
        scores = _score(self.workbook)
        expect(scores.visits.results["CA125"].value.tolist() == values, "the results read are not those written")
        categories = scores.assessed.category[scores.visits.starts[1:] - 1].tolist()
        expect(
            categories == [category for _, category in KNOWN_HISTORIES.values()],
            "a history has the wrong category",
        )
        return f"{len(KNOWN_HISTORIES)} known histories are read back and get their categories"

    def database(self) -> str:
        upload = open_upload(self.workbook, silent)
        commit_import(self.lab, preview_import(self.lab, upload, ImportOptions(), silent), silent)
        stored = Lab.existing(self.lab.folder).scores(silent).assessed.risk
        expect(
            np.array_equal(stored, _score(self.workbook).assessed.risk),
            "the stored risks are not those scored",
        )
        again = preview_import(self.lab, upload, ImportOptions(), silent).ready()
        expect(again.changes_nothing, "a second import of the file would change the lab")
        return "risks are stored exactly, and a second import changes nothing"

    def pdf(self) -> str:
        paths = save_reports(self.lab, list(KNOWN_HISTORIES), self.folder / "reports", silent)
        expect(all(path.read_bytes().startswith(b"%PDF") for path in paths), "a report is not a PDF")
        expect(len(report_pages(self.lab, "002", 50)) == 1, "a short report is not one page")
        return f"{len(paths)} reports are written, and one is drawn for the printer"

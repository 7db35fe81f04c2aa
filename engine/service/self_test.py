"""Known cases through every part of an installation. Each check raises if its part is wrong."""

import csv
import datetime as dt
import platform
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numba
import numpy as np
import typst

import resources
from engine import __version__
from engine.core.columns import objects
from engine.core.formatting import to_day, written_moment
from engine.core.outputs import Column, Days, write_table
from engine.core.progress import silent
from engine.domain.protocol import Category
from engine.importing.options import ImportOptions
from engine.reports.pdf import Printout, Section
from engine.reports.wording import model_caution, small_print
from engine.service.amendments.corrections import correct_result
from engine.service.amendments.editor import amend
from engine.service.imports.reading import open_upload, preview
from engine.service.imports.storing import commit_import, preview_import
from engine.service.lab import Lab
from engine.service.reporting.documents import patient_document, patient_reports
from engine.service.reporting.patients import open_patient
from engine.service.reporting.signing import authorise
from engine.service.scoring.score_table import Scores, file_scorer, score_plan
from engine.service.scoring.scorer import SECOND_OPINION
from engine.service.upkeep.backing_up import back_up
from engine.service.upkeep.checking import check_lab
from engine.service.upkeep.restoring import restore
from engine.store.backups import SUFFIX
from engine.store.permissions import system_account
from engine.store.settings import read_settings
from engine.triage.standing import Standing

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
            "ONNX": self.network,
            "database": self.database,
            "PDF": self.pdf,
            "sign-off": self.sign_off,
            "backup": self.backup,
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

    def network(self) -> str:
        scores = _score(self.workbook, SECOND_OPINION)
        steady, *rising = scores.assessed.category[scores.visits.starts[1:] - 1].tolist()
        expect(steady == Category.NORMAL and min(rising) >= Category.ELEVATED, "a history has the wrong category")
        return "the starter LSTM tells the steady history from the rising ones"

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
        paths = patient_reports(self.lab, list(KNOWN_HISTORIES)).save_in(self.folder / "reports", silent)
        expect(all(path.read_bytes().startswith(b"%PDF") for path in paths), "a report is not a PDF")
        expect(len(patient_document(self.lab, "002").pictures(50)) == 1, "a short report is not one page")
        return f"{len(paths)} reports are written, and one is drawn for the printer"

    def sign_off(self) -> str:
        patient = open_patient(self.lab, "002")
        authorise(self.lab, patient.as_shown, "Self-test", "", silent)
        issued = patient_document(self.lab, "002")
        self.lab.change(name="Another letterhead")
        expect(patient_document(self.lab, "002") == issued, "an issued report changed")
        latest = patient.page.visits[0].time or 0.0
        impact = amend(self.lab, partial(correct_result, "002", latest, "CA125", "12"), "A known case", silent)
        expect(len(impact.reports) == 1, "a correction did not list the report that it changes")
        expect(open_patient(self.lab, "002").page.badge.standing == Standing.NORMAL, "a correction was not scored")
        return "an issued report stays the same, and a correction is scored and lists it"

    def backup(self) -> str:
        path, copy, passphrase = self.folder / f"known{SUFFIX}", Lab(self.folder / "restored"), "a known passphrase"
        back_up(self.lab, path, passphrase, silent)
        restore(copy, path, passphrase, silent)
        check_lab(copy, silent)
        ours, restored = (lab.scores(silent).assessed.risk for lab in (self.lab, copy))
        expect(np.array_equal(ours, restored), "the restored risks are not those backed up")
        return "an encrypted backup restores the same risks, with its audit trail whole"


@dataclass(frozen=True)
class SelfTestResult:
    part: str
    passed: bool
    words: str


def run_checks(checks: Mapping[str, Callable[[], str]]) -> Iterator[SelfTestResult]:
    """Run every check of the installation, and give each one's outcome."""
    for part, check in checks.items():
        try:
            yield SelfTestResult(part, True, check())
        except Exception as error:  # the other parts are still worth hearing about
            yield SelfTestResult(part, False, str(error) or type(error).__name__)


def validation_record(findings: Sequence[SelfTestResult], lab: Lab) -> Printout:
    """Typeset the checks for the lab's quality file. It names the `lab`'s model, though the checks use their own."""
    with lab.database.reading() as connection:
        scorer, style = lab.scorer(connection), read_settings(connection).date_format
    failed = sum(not finding.passed for finding in findings)
    facts = [
        ["Run", f"{written_moment(dt.datetime.now(), style)}, by the account {system_account()} on {platform.node()}"],
        ["Software", f"OvScreen {__version__}"],
        ["System", f"{platform.platform()}, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"],
        ["Libraries", ", ".join(f"{module.__name__} {module.__version__}" for module in (np, numba, typst))],
        ["The lab's model", f"{scorer.model.card.name}, SHA-256 {scorer.fingerprint}. {scorer.model.card.trained_on}"],
        ["The lab's protocol", f"{scorer.rules.population.name}. {scorer.rules.population.source}"],
    ]
    rows = [[finding.part, "Passed" if finding.passed else "FAILED", finding.words] for finding in findings]
    verdict = f"{failed} of {len(findings)} checks FAILED." if failed else f"All {len(findings)} checks passed."
    return Printout(
        "Validation record",
        f"{verdict} They show that this installation computes, stores and prints known cases as it should. They do not "
        f"show that its risks are right for this lab's women. {small_print(scorer.disease)}",
        [Section("Installation", [], facts), Section("Checks", ["Part", "Result", "What was found"], rows)],
        model_caution(scorer.model.card),
        signatures=("Run by", "Approved by"),
    )

"""Files and tables that several test modules use."""

import csv
import io
from pathlib import Path

import numpy as np
import openpyxl
import pypdf
import pytest

from engine.domain.cohort import Cohort
from engine.methods.training import Training

TESTS = Path(__file__).parents[1]
LAB_FILES = TESTS / "lab-files"
CLEAN = (LAB_FILES / "clean.csv").read_text()
HEADER = "patient_id,date_of_birth,sample_date,CA125,HE4\n"
PUBLIC_DATA = TESTS.parents[1] / "shared" / "data"
needs_public_data = pytest.mark.skipif(not PUBLIC_DATA.is_dir(), reason="../shared/data is absent")


def history(values, header="patient_id,age,CA125", patient_id="A", start=60.0, tail=""):
    """A table from "12 13 r30": a year between visits, but 12 weeks before an r, 6 before an s and 1 before a w."""
    lines, age = [header], start - 1
    for value in values.split():
        age += {"r": 12, "s": 6, "w": 1}.get(value[0], 52) / 52
        lines.append(f"{patient_id},{age:.3f},{value.lstrip('rsw')}{tail}")
    return "\n".join(lines) + "\n"


def one_woman(ages, premenopausal=False, **results):
    gaps = np.full(len(ages), np.nan)
    columns = {name: np.array(results.get(name, gaps), dtype=float) for name in {"CA125", "HE4", *results}}
    return Cohort(np.array([0, len(ages)]), np.array(ages, dtype=float), np.full(len(ages), premenopausal), columns)


def every_visit(cohort):
    return np.ones(len(cohort), dtype=bool)


def save_workbook(path, sheets, prepare=lambda book: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    prepare(book)
    book.save(path)
    return path


def pdf_pages(path):
    reader = pypdf.PdfReader(io.BytesIO(Path(path).read_bytes()))
    return [" ".join(page.extract_text().split()) for page in reader.pages]


def rewritten(path, change):
    rows = [changed for row in csv.DictReader(path.open()) if (changed := change(row))]
    with path.open("w", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def healthy_cohort(lengths, is_case, seed, kept=lambda ages, length, random: ages[:length]):
    """Nobody's CA125 rises, whatever her label. Each woman has eight annual visits, of which some are kept."""
    random = np.random.default_rng(seed)
    ages = [kept(random.uniform(50, 70) + np.cumsum(random.uniform(0.8, 1.2, 8)), n, random) for n in lengths]
    values = np.exp(np.repeat(random.normal(2.7, 0.35, len(lengths)), lengths) + random.normal(0, 0.15, sum(lengths)))
    cohort = Cohort(np.append(0, np.cumsum(lengths)), np.concatenate(ages), values < 0, {"CA125": values})
    diagnosis_age = np.where(is_case, cohort.age[cohort.last_visits] + 0.4, np.nan)
    return Training(cohort, is_case, ~is_case, diagnosis_age, np.zeros(len(is_case), dtype=int))


def weekly_export(week, women=12):
    """A lab system's export of 25 columns, in its own words. Its third woman carries BRCA1."""
    rows = []
    for n in range(women):
        day = f"2026-{3 + 4 * week:02d}-{10 + n % 15}"
        rows.append(
            {
                "Hosp No": f"RX{4100 + n}",
                "NHS No": f"48{1000 + 37 * n}7{200 + n}",
                "Surname": ["Ash", "Birch", "Cole", "Dale"][n % 4],
                "Forename": ["Ada", "Bea", "Cora"][n % 3],
                "DOB": f"19{58 + n}-04-{11 + n % 15}",
                "Sex": "F",
                "Lab No": f"B26.{week}{n:04d}",
                "Collected": f"{day} 09:{10 + n}",
                "Received": f"{day} 14:{10 + n}",
                "Auth DT": f"{day} 17:{10 + n}",
                "Src": ["GYOP", "GENCL"][n % 2],
                "Cons Code": f"C{4410 + n % 3}",
                "Pt Cat": "NHS",
                "Set": "OVSC",
                "Specimen": "Serum",
                "CA125 (kU/L)": f"{11 + n % 5}.{week + 1}",
                "HE4 (pmol/L)": 50 + n,
                "Ref Range": "0-35",
                "Status": "Final",
                "Analyser": "Cobas 2",
                "H Idx": (n * 7 + week) % 20,
                "Auth By": ["JB", "KL", "MN"][(n + week) % 3],
                "Clin Dets": ["Surveillance", "4 monthly", "FH"][(n + week) % 3],
                "Fam Var": "BRCA1 c.68_69del" if n == 2 else "",
                "Comment": "",
            }
        )
    stream = io.StringIO()
    writer = csv.DictWriter(stream, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return stream.getvalue()
